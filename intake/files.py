"""Reading files that an agent controls, without hanging on a pipe or filling memory."""

import os
import stat


def read_file(path: str, limit: int = 65536, *, tail: bool = False) -> "bytes | None":
    """Up to `limit` bytes from the start, or the end, of a regular file. None if there is no such file."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
    except (OSError, ValueError):
        return None
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            return None
        if tail and status.st_size > limit:
            os.lseek(descriptor, -limit, os.SEEK_END)
        return os.read(descriptor, limit)
    except OSError:
        return None
    finally:
        os.close(descriptor)


def read_text(path: str) -> str:
    """A small file's text without its line end, or nothing."""
    return os.fsdecode(read_file(path) or b"").strip()
