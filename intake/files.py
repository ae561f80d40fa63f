"""Reading files that an agent controls, without hanging on a pipe or filling memory."""

import os
import stat


def read_file(
    path: "str | os.PathLike[str]", limit: int = 65536, *, start: int = 0, follow: bool = True
) -> "bytes | None":
    """Up to `limit` bytes of a regular file. None if there is no such file.

    A negative `start` counts from the end. Without `follow`, a symbolic link is no file.
    """
    try:
        descriptor = os.open(
            path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY | (0 if follow else os.O_NOFOLLOW)
        )
    except (OSError, ValueError):
        return None
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            return None
        return os.pread(descriptor, limit, start if start >= 0 else max(0, status.st_size + start))
    except OSError:
        return None
    finally:
        os.close(descriptor)


def read_text(path: str) -> str:
    """One of git's one-line files, without its line end. Nothing if it is absent or a link."""
    return os.fsdecode((read_file(path, 8192, follow=False) or b"").partition(b"\0")[0]).strip()
