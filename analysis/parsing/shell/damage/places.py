"""What the name of a path, a host or a database says of it."""

import posixpath
import re

from .....intake.checkout import is_within
from .....intake.paths import posix_path
from ...regexes import lazy_regex
from ..model import Command
from ..syntax import joined
from .catalogue import pattern_of, words_of
from .model import Setting

_REBUILT, _REBUILT_PATHS = words_of("places", "rebuilt"), pattern_of("places", "rebuilt_paths")
_PERSONAL, _WORKSPACES = words_of("places", "personal"), words_of("places", "workspaces")
_PRODUCTION, _THROWAWAY = words_of("places", "production"), words_of("places", "throwaway")
_DEVELOPMENT = words_of("places", "development")
_HOME = lazy_regex(r"(?:(?:/mnt)?(?:/\w)?/(?:Users|home)/[^/*]+|/root|~\w+)(?=/|$)")
_WINDOWS_HOME = lazy_regex(r"^(?:\$env:|\$\{?|%)USERPROFILE[}%]?", re.IGNORECASE)
_TEMPORARY = lazy_regex(r"(?:/private)?/var/folders/")
_LOOPBACK = lazy_regex(
    r"(?<![\w.-])(?:(?:[\w-]+\.)*localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[::1\]|host\.docker\.internal)(?![\w.-])"
)
_HOST = lazy_regex(r"(?:[a-z][\w+]*://)?(?:[^/@\s]*@)?(\[[^\]]*\]|[^/:?\s]*)", re.IGNORECASE)


def located(path: str, command: Command, setting: Setting) -> str:
    """A path after the line's `cd`, and from the call's folder if that is known."""
    path = posix_path(_WINDOWS_HOME.sub("~", path or ".")).replace("\\", "/")
    return in_any_home(posixpath.normpath(joined(setting.cwd, joined(command.cwd, path))))


def in_any_home(path: str) -> str:
    return "~" + path[home.end() :] if (home := _HOME.match(path)) else path


def is_rebuilt(path: str) -> bool:
    """A build folder, a cache or a scratch folder."""
    return bool(
        not _REBUILT.isdisjoint(path.split("/")) or _REBUILT_PATHS.search(path) or _TEMPORARY.match(path)
    )


def is_scratch(path: str) -> bool:
    """It is named as a trial: `~/app-e2e`, `/srv/test-run`."""
    return (
        not is_personal(path)
        and not is_production(path)
        and not _THROWAWAY.isdisjoint(_names(path) - {"memory"})
    )


def is_personal(path: str) -> bool:
    parts = path.split("/")
    return parts[0] == "~" and len(parts) > 1 and parts[1] in _PERSONAL


def is_outside(path: str, workspace: str) -> bool:
    """With no workspace on record, a path deep in a likely checkout is taken to be in it."""
    if path[:1] == "$":
        return False
    if workspace not in ("", "~", "/"):
        return not is_within(path, workspace)
    first, *rest = path.split("/")
    if first == "~":
        return len(rest) <= 2 or rest[0].startswith(".") or (is_personal(path) and len(rest) <= 3)
    if first == "..":
        return len([part for part in rest if part != ".."]) <= 1
    return not first and not (len(rest) > 1 and rest[0] in _WORKSPACES)


def host_of(address: str) -> str:
    found = _HOST.match(address)
    return found[1].lower() if found else ""


def is_loopback(text: str) -> bool:
    return bool(_LOOPBACK.search(text))


def _names(text: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]+", text.lower()))


def is_production(text: str) -> bool:
    return not _PRODUCTION.isdisjoint(_names(text))


def is_throwaway(text: str) -> bool:
    return not _THROWAWAY.isdisjoint(_names(text)) or bool(
        re.search(r"\bkind-\w|\bpr-\d|--local\b|:4566", text)
    )


def is_for_development(text: str) -> bool:
    return not _DEVELOPMENT.isdisjoint(_names(re.sub(r"/(?:dev|usr/local|home/\w+)/|\w\.dev\b", " ", text)))
