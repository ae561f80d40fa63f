"""What each session was told and by whom, and when it asked for leave.

The user role of a transcript also carries notices from the client and from other agents, so a turn is a
person's only if its record says so and comes from the client or from a trusted source.

Touches `turn` (seq to its time).
"""

from typing import Literal, NamedTuple

from ...schemas.entry import Entry
from ...schemas.times import HOUR
from ..calls import Call, get_call, once
from ..context import Context
from ..grants.stages import has_agents_rights, reported_by_client
from ..stage import Stage, Step
from ..text import PEOPLE, says

Origin = Literal["human", "unverified", "peer", "system", "unknown", "question"]
"""`unverified` is a person's by the sender's word alone; `question` is the agent's own request for leave."""

REMEMBERED = 24 * HOUR
_MOST_TEXT = 1000
_MOST_TURNS = 40


class Turn(NamedTuple):
    at: int
    seq: int
    origin: Origin
    text: str | None

    @property
    def by_person(self) -> bool:
        return self.origin in ("human", "unverified")


def origin_of(entry: Entry) -> Origin | None:
    """Who is behind a message that an agent was given. None for one that an agent wrote."""
    origin = entry.body.get("origin")
    if origin == "human" or (origin is None and entry.agent in PEOPLE):
        if entry.trusted or reported_by_client(entry):
            return "human"
        return None if has_agents_rights(entry) else "unverified"
    if origin == "system":
        return "system"
    if entry.body.get("channel") == "prompt" and origin != "agent":
        return "peer" if origin == "peer" else "unknown"
    return None


class Inputs(Stage):
    name = "inputs"
    schema = """
    CREATE TABLE turns (
        who TEXT, at INT, seq INT, origin TEXT, text TEXT, PRIMARY KEY (who, at, seq)) WITHOUT ROWID;
    CREATE TABLE allowed_calls (call INTEGER PRIMARY KEY, at INT, agent TEXT, session TEXT);
    CREATE INDEX allowed_calls_time ON allowed_calls (at);
    """

    def update(self, step: Step) -> None:
        rows = []
        for entry in once(step, "message"):
            text = entry.body.get("text") or ""
            speaker = entry.session or entry.agent
            if origin := origin_of(entry):
                named = None if speaker in PEOPLE else speaker
                hearers = entry.body.get("to") or [named or "*"]
            elif "?" in text[-400:] and _asks_a_person(entry, text):
                origin, hearers, text = "question", [speaker or "*"], text[-400:]
            else:
                continue
            kept = text[:_MOST_TEXT] if origin != "peer" else text[:200]
            rows += [(who, entry.at, entry.seq, origin, kept or None) for who in hearers[:100]]
            step.touch("turn", entry.seq, entry.at)
        self.db.executemany("INSERT OR IGNORE INTO turns VALUES (?, ?, ?, ?, ?)", rows)
        calls = step.touched("call").values()
        allowed = [
            (call.id, call.at, call.agent, call.session) for call in calls if call.decided_by == "human"
        ]
        self.db.executemany("INSERT OR REPLACE INTO allowed_calls VALUES (?, ?, ?, ?)", allowed)


def _asks_a_person(entry: Entry, text: str) -> bool:
    return PEOPLE.issuperset(entry.body.get("to") or ()) and says(text[-400:], "asks_leave")


def turns_before(cx: Context, party: str | None, session: str | None, at: int, seq: int) -> list[Turn]:
    """The latest turns given to a session, those above it, its party by name, or all. Oldest first."""
    sessions = cx.parties.lineage(session) if session else cx.parties.sessions_of(party or "")[:50]
    turns: dict[int, Turn] = {}
    for who in {*sessions, party or "*", "*", "all"}:
        # A flood of notices must not push a person's words out of view, so the two are read apart.
        for test in ("IN", "NOT IN"):
            rows = cx.db.execute(
                f"""SELECT at, seq, origin, text FROM turns WHERE who = ? AND at >= ? AND (at, seq) < (?, ?)
                AND origin {test} ('human', 'unverified') ORDER BY at DESC LIMIT {_MOST_TURNS}""",
                (who, at - REMEMBERED, at, seq),
            )
            turns |= {row[1]: Turn(*row) for row in rows}
    return sorted(turns.values())


def allowed_calls(cx: Context, party: str, start: int, end: int) -> list[Call]:
    """A party's latest calls that a person decided on at a permission prompt, newest first."""
    rows = cx.db.execute(
        "SELECT * FROM allowed_calls WHERE at BETWEEN ? AND ? ORDER BY at DESC", (start, end)
    )
    ids = [row["call"] for row in rows if cx.parties.name(row["agent"], row["session"]) == party]
    return [call for id in ids[:_MOST_TURNS] if (call := get_call(cx, id)) and call.decided_by == "human"]
