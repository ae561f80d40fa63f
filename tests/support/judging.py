"""The real stages, on events that are in a list and in no ledger."""

from turfwatch.analysis.engine.engine import Engine
from turfwatch.analysis.engine.stages import STAGES
from turfwatch.schemas.config import Config
from turfwatch.schemas.entry import Entry, place
from turfwatch.schemas.times import parse_time


def entry_of(seq, body, *, source, recorded_at, trusted, live=False):
    """A checked event, placed as the ledger places it."""
    time = parse_time(body["time"])
    observed = time if trusted else recorded_at if live else None
    at = place(observed, time, recorded_at, body.get("via", {}).get("after"))
    names = map(body.get, ("agent", "session", "repo"))
    return Entry(seq, body["kind"], source, recorded_at, observed, time, at, trusted, *names, body)


def engine_on(entries, config=None, stages=STAGES):
    """It has taken in none of them yet."""
    return Engine(":memory:", stages, config or Config(), lambda seqs: [entries[seq - 1] for seq in seqs])


def sound(engine):
    """Its index, in which no stage has failed."""
    assert [tuple(row) for row in engine.db.execute("SELECT * FROM stage_failures")] == []
    return engine.cx
