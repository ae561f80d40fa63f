"""Gives git's whole-second dates their fraction, from the files that git wrote at that moment.

Without it, a commit made just after a grant, a claim or a freeze would be placed before it. Anyone can set a
file's time, so it never moves an event out of the second that the event states.
"""

from pathlib import Path

from ...schemas.times import SECOND


def written_at(file: Path) -> int | None:
    try:
        return file.stat().st_mtime_ns // 1000
    except OSError:
        return None


def object_written_at(common_dir: Path, id: str) -> int | None:
    """None once the object is packed."""
    return written_at(common_dir / "objects" / id[:2] / id[2:])


def within_second(stated: int, written: int | None) -> int:
    """Git reads the clock before it writes, so the file may date from the next second."""
    if written is None or not stated <= written < stated + 2 * SECOND:
        return stated
    return min(written, stated + SECOND - 1)
