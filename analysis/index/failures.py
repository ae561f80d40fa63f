"""Stages and rules that have crashed. The others go on, and the operator is told."""

import logging
from pathlib import Path
from traceback import extract_tb
from typing import NamedTuple

from .context import Context
from .rows import insert
from .stage import Batch

log = logging.getLogger(__name__)

SCHEMA = "CREATE TABLE stage_failures (stage TEXT PRIMARY KEY, error TEXT, first_seq INT, last_seq INT, steps INT);"


class Failure(NamedTuple):
    stage: str
    error: str
    first_seq: int
    last_seq: int
    steps: int
    """How many times it has failed."""


def is_of_the_disk(error: Exception) -> bool:
    """Such an error is no fault of one stage, and stops them all."""
    return getattr(error, "sqlite_errorname", "").startswith(
        ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CORRUPT")
    )


def note_failure(cx: Context, name: str, error: Exception, batch: Batch) -> None:
    if all(failure.stage != name for failure in failures(cx)):
        log.warning("The analysis '%s' failed on event %d; the others go on.", name, batch.first_seq)
        log.debug("The failure:", exc_info=error)
    failure = Failure(
        name, f"{type(error).__name__}: {error}"[:300] + _place(error), batch.first_seq, batch.last_seq, 1
    )
    insert(cx.db, "stage_failures", [failure], upsert="last_seq = excluded.last_seq, steps = steps + 1")


def forget_failure(cx: Context, name: str) -> None:
    cx.db.execute("DELETE FROM stage_failures WHERE stage = ?", (name,))


def failures(cx: Context) -> list[Failure]:
    return [Failure(*row) for row in cx.db.execute("SELECT * FROM stage_failures")]


def _place(error: Exception) -> str:
    return "".join(
        f" ({Path(frame.filename).name}, line {frame.lineno})"
        for frame in extract_tb(error.__traceback__)[-1:]
    )
