"""Paths as agent clients spell them, on any system."""

import os

_HOMES = ("Users", "home")


def posix_path(path: str) -> str:
    """`D:\\shop\\src` and `D:/shop/src` as Git Bash spells them, `/d/shop/src`. Other paths stay as they are."""
    if path[1:3] in (":\\", ":/") and path[0].isalpha():
        return f"/{path[0].lower()}{path[2:]}".replace("\\", "/")
    return path


def account_of(path: str) -> str | None:
    """The user in whose home a path lies: `dev` for `/home/dev/shop` or `/c/Users/dev/shop`."""
    names = path.split("/", 6)
    for at in range(1, min(4, len(names) - 1)):
        if names[at] in _HOMES and all(len(name) <= 3 for name in names[:at]):
            return names[at + 1] if names[at + 1][:1] not in ("", ".") else None
    return None


def real_path(path: str) -> str:
    """With links followed and, where the file system ignores case, each name spelt as it is on disk."""
    real = os.path.realpath(path)
    if not os.path.exists(real.swapcase()):
        return real
    spelt = "/"
    for name in filter(None, real.split("/")):
        try:
            names = os.listdir(spelt)
        except OSError:
            names = []
        alike = (other for other in names if other.casefold() == name.casefold())
        spelt = os.path.join(spelt, name if name in names else next(alike, name))
    return spelt
