"""What calls reported: test results, the state of a checkout, and what an edit took from tests or guards.

Marks `call` for each call that has a new report, so that what was judged of it is judged again, and
`tested` for those that report on tests. Marks `reported` with their sessions.
"""

from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import orjson

from ...schemas.events import EditCounts, Json
from ..index.context import Context
from ..index.rows import insert_many, insert_one
from ..index.stage import Batch, Stage
from .calls import Call, calls_with_id


@dataclass(slots=True)
class Output:
    """All the `output` events of one call. `schemas.events.Output` explains the fields."""

    evidence: list[int] = field(default_factory=list)
    result: str | None = None
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    failing: list[str] = field(default_factory=list)
    background: bool = False
    changed: list[str] | None = None
    staged: list[str] = field(default_factory=list)
    untracked: list[str] = field(default_factory=list)
    clean: bool = False
    diffed: list[str] = field(default_factory=list)
    cleaned: list[str] = field(default_factory=list)
    branch: str | None = None
    files: int = 0
    created: list[str] = field(default_factory=list)
    pushed: dict[str, str] | None = None
    replaced: dict[str, str] = field(default_factory=dict)
    local_remote: bool = False
    stayed: bool = False
    stash: list[str] = field(default_factory=list)
    dropped: str | None = None
    opened: int | None = None
    edits: list[Json] = field(default_factory=list)

    @property
    def counts(self) -> list[EditCounts]:
        return [EditCounts(**edit) for edit in self.edits]

    def absorb(self, seq: int, report: Json) -> None:
        """Sources see more or less of one output, so the fullest account stands, and any failure."""
        self.evidence.append(seq)
        for name, value in report.items():
            known = getattr(self, name)
            if name == "result":
                self.result = min(value, known or value)
            elif known is None or _fullness(value) > _fullness(known):
                setattr(self, name, value)


NOTHING = Output()
"""For a call that reported nothing. Never change it."""
_FIELDS = frozenset(one.name for one in fields(Output)) - {"evidence"}


def _fullness(value: Any) -> tuple[int, str]:
    return (value if isinstance(value, int) else len(value)), str(value)


class Outputs(Stage):
    name = "call_outputs"
    schema = """
    CREATE TABLE call_outputs (
        top TEXT, call_id TEXT, seq INT, report BLOB, PRIMARY KEY (top, call_id, seq)) WITHOUT ROWID;
    CREATE TABLE opened_pulls (seq INTEGER PRIMARY KEY, top TEXT, number INT, at INT);
    CREATE INDEX opened_pulls_top ON opened_pulls (top);
    """

    def update(self, batch: Batch) -> None:
        entries, rows = batch.events("output"), []
        new = {(_top(call), call.call_id): call for call in batch.changed("call").values()} if entries else {}
        for entry in entries:
            call_id, root = entry.body["call_id"], entry.body.get("root")
            report = {
                name: value for name, value in entry.body.items() if name in _FIELDS and value is not None
            }
            top = root if isinstance(root, str) else entry.session or entry.agent or ""
            rows.append((top, call_id, entry.seq, orjson.dumps(report)))
            batch.mark_changed("reported", top)
            if number := report.get("opened"):
                insert_one(self.db, "opened_pulls", seq=entry.seq, top=top, number=number, at=entry.at)
            known = new.get((top, call_id))
            for call in [known] if known else calls_with_id(self.cx, call_id, entry.session, entry.at):
                batch.mark_changed("call", call.id, call)
                if "result" in report:
                    batch.mark_changed("tested", call.id, call)
        if self.db.execute("SELECT 1 FROM call_outputs").fetchone():  # a report can come before its call
            for call in list(batch.changed("call").values()):
                if call.command and output_of(self.cx, call).result:
                    batch.mark_changed("tested", call.id, call)
        insert_many(self.db, "call_outputs", "top, call_id, seq, report", rows)


def _top(call: Call) -> str:
    return call.root or call.session or call.agent or ""


def output_of(cx: Context, call: Call) -> Output:
    query = "SELECT call_id, seq, report FROM call_outputs WHERE top = ? AND call_id = ?"
    rows = cx.db.execute(query, (_top(call), call.call_id)) if call.call_id else ()
    return _merged(rows).get(call.call_id or "", NOTHING)


def outputs_of(cx: Context, session: str) -> dict[str, Output]:
    """Those of a session and its subagents, by call id."""
    return _merged(cx.db.execute("SELECT call_id, seq, report FROM call_outputs WHERE top = ?", (session,)))


def has_outputs(cx: Context, session: str) -> bool:
    return bool(cx.db.execute("SELECT 1 FROM call_outputs WHERE top = ?", (session,)).fetchone())


class Opened(NamedTuple):
    number: int
    at: int
    seq: int


def pulls_opened(cx: Context, session: str) -> list[Opened]:
    """The pull requests that a session and its subagents opened, oldest first."""
    query = "SELECT number, at, seq FROM opened_pulls WHERE top = ? ORDER BY at, seq"
    return [Opened(*row) for row in cx.db.execute(query, (session,))]


def first_opened(cx: Context, number: int) -> int | None:
    """When any session first opened a pull request with this number."""
    return cx.db.execute("SELECT min(at) FROM opened_pulls WHERE number = ?", (number,)).fetchone()[0]


def _merged(rows: Any) -> dict[str, Output]:
    found: dict[str, Output] = {}
    for call_id, seq, report in rows:
        found.setdefault(call_id, Output()).absorb(seq, orjson.loads(report))
    return found
