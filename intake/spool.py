"""The spool: a folder in which hooks leave records for the service.

Format, version 1. A file is named `<microseconds, 17 digits>-<32 hex digits>.jsonl` and holds one or
more records, one JSON object a line. Every record has `v`, `type`, `id` and `at` (microseconds).

A file is written under a name that ends in `.part` and then renamed, so a reader sees all of it or
none, and writers need no lock. The reader deletes a file only once its events are stored; if it dies
in between, the ledger drops the repeats by `id`. A writer needs no more than permission to add to the
folder, and the names cannot be guessed, so a folder of mode 1733 hides one agent's records from another.
"""

import os
import time

from .fastjson import dumps
from .home import home_path

VERSION = 1
SUFFIX = ".jsonl"
UNFINISHED = ".part"
NO_PROMPTS = "no-prompts"
"""A marker that the service keeps in the folder while prompt text is turned off."""


def spool_path(home: "str | os.PathLike[str]") -> str:
    """The spool of a home. `$TURFWATCH_SPOOL` moves that of this process's own home, and no other's."""
    chosen = os.environ.get("TURFWATCH_SPOOL")
    if chosen and os.path.realpath(home) == os.path.realpath(home_path()):
        return os.path.abspath(os.path.expanduser(chosen))
    return os.path.join(home, "spool")


def write(home: "str | os.PathLike[str]", record: dict) -> None:
    """Add one record, which is already redacted. Raises OSError if it cannot be kept."""
    add(spool_path(home), [record])


def add(folder: str, records: "list[dict]") -> None:
    """Add records to a spool folder, filling in `v`, `id` and `at` where they are missing."""
    if not records:
        return
    now, unique = time.time_ns() // 1000, os.urandom(16).hex()
    whole = [{"v": VERSION, "id": f"{unique}.{n}", "at": now, **record} for n, record in enumerate(records)]
    content = "".join([dumps(record) + "\n" for record in whole]).encode("ascii")
    stem = os.path.join(folder, f"{whole[0]['at']:017d}-{unique}")
    try:
        _create(stem, content)
    except FileNotFoundError:
        make_folder(folder)
        _create(stem, content)


def make_folder(folder: str) -> None:
    """Create the spool, and the home around it, for this user alone."""
    os.makedirs(os.path.dirname(folder), mode=0o700, exist_ok=True)
    os.makedirs(folder, mode=0o700, exist_ok=True)


def _create(stem: str, content: bytes) -> None:
    descriptor = os.open(stem + UNFINISHED, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
            # The service may be another user. It is the folder that keeps everyone else out.
            os.fchmod(descriptor, 0o644)
        os.rename(stem + UNFINISHED, stem + SUFFIX)
    except OSError:
        os.unlink(stem + UNFINISHED)
        raise


def waiting(folder: str) -> "list[str]":
    """The names of the finished files, oldest first."""
    try:
        return sorted(name for name in os.listdir(folder) if name.endswith(SUFFIX))
    except FileNotFoundError:
        return []
