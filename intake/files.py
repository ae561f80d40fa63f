"""Reading files that an agent controls, without hanging on a pipe or filling memory."""

import os
import stat

_READ = os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY


def open_no_follow(path: "str | bytes | os.PathLike[str]", *, dir_fd: "int | None" = None) -> int:
    """A descriptor for reading. A symbolic link raises OSError, and a pipe does not block."""
    return os.open(path, _READ | os.O_NOFOLLOW, dir_fd=dir_fd)


def read_file(
    path: "str | os.PathLike[str]", limit: int = 65536, *, start: int = 0, follow: bool = True
) -> "bytes | None":
    """Up to `limit` bytes of a regular file. None if there is no such file.

    A negative `start` counts from the end. Without `follow`, a symbolic link is no file.
    """
    try:
        descriptor = os.open(path, _READ) if follow else open_no_follow(path)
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
