"""Writing small files so that a crash leaves the old one or the new one."""

import os
import tempfile
from pathlib import Path


def write_atomically(path: Path, content: str | bytes, mode: int = 0o600) -> None:
    """One of our own files, in a private folder. It is on disk when this returns."""
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    replace_file(path, content.encode() if isinstance(content, str) else content, mode, flush=True)
    sync(path.parent)


def replace_file(
    path: Path,
    content: bytes,
    mode: int = 0o600,
    *,
    owner: tuple[int, int] | None = None,
    flush: bool = False,
) -> None:
    """Write a draft beside the file, and rename it into place. `owner` is a user id and a group id."""
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(handle, "wb") as stream:
            stream.write(content)
            os.fchmod(handle, mode)
            if owner:
                os.fchown(handle, *owner)
            if flush:
                stream.flush()
                os.fsync(handle)
        os.replace(draft, path)
    except OSError:
        Path(draft).unlink(missing_ok=True)
        raise


def sync(path: Path) -> None:
    """Flush a file or a folder to disk. Never use it on the open database: closing any handle drops its lock."""
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
