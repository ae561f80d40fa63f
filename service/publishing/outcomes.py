"""How publishing last went at each target, kept in the home so that `status` can say it with no server."""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from ...intake.atomic import write_atomically
from ...ledger.reader import Selection
from ...ledger.store import Ledger

FILE = "published.json"


class Outcome(BaseModel, defer_build=True):
    size: int | None = None
    """Of the log, at the last run that finished."""
    problem: str | None = None


def _load(home: Path) -> dict[str, Outcome]:
    with suppress(OSError, ValidationError):
        text = (home / FILE).read_bytes()
        return TypeAdapter(dict[str, Outcome]).validate_json(text)
    return {}


def record(home: Path, to: str, *, size: int | None = None, problem: str | None = None) -> None:
    known = _load(home)
    outcome = Outcome(size=size or known.get(to, Outcome()).size, problem=problem)
    if outcome != known.get(to):
        write_atomically(home / FILE, TypeAdapter(dict[str, Outcome]).dump_json(known | {to: outcome}))


def erased_since(ledger: Ledger, size: int) -> bool:
    return ledger.read.count(Selection(kinds=["erasure"], after=size)) > 0


def publishing_problems(ledger: Ledger, configured: str | None) -> list[str]:
    problems = []
    for to, outcome in _load(ledger.home).items():
        if to == configured and outcome.problem:
            problems.append(outcome.problem)
        if outcome.size and erased_since(ledger, outcome.size):
            mend = (
                "run `turfwatch publish`"
                if to == configured
                else f"publish to it once more, or delete it and {ledger.home / FILE}"
            )
            problems.append(f"The copy at {to} may still hold what was erased; {mend}.")
    return problems
