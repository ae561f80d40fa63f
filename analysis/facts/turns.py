"""What each session was told and by whom, and when it asked for leave.

The user role of a transcript also carries notices from the client and from other agents, so a turn is a
person's only if its record says so and comes from the client or from a trusted source.

Marks `turn` (seq to its time), and `told` with each session that a person spoke to.
"""

import re
from typing import Literal, NamedTuple

from ...intake.prompts import typed_words
from ...schemas.authority import InputView
from ...schemas.entry import Entry
from ...schemas.times import FOREVER, HOUR
from ..index.context import Context
from ..index.rows import insert_many
from ..index.sessions.queries import SESSIONS_OF_PARTY
from ..index.stage import Batch, Stage
from ..parsing.regexes import lazy_regex
from ..parsing.text import PEOPLE, says
from .calls import Call, get_call, once
from .calls.model import text as text_of
from .grants.stage import has_agents_rights, reported_by_client

Origin = Literal["human", "unverified", "peer", "system", "unknown", "question"]
"""`unverified` is a person's by the sender's word alone; `question` is the agent's own request for leave."""

REMEMBERED = 24 * HOUR
_MOST_TURNS = 40
_END_OF_A_REPLY = 800
_PLAN_OPENINGS = ("Implement the following plan:", "PLEASE IMPLEMENT THIS PLAN")
"""With these words the clients hand an approved plan to a fresh session."""
_ATTACHED_TEXT = lazy_regex(r"\A\s*# Files mentioned by the user:.*pasted-text", re.S)
_COLUMNS = "at, seq, origin, text, form, about, call_id"


class Turn(NamedTuple):
    at: int
    seq: int
    origin: Origin
    text: str | None
    form: str | None = None
    """None for an ordinary prompt. Otherwise `refusal`, `queued`, `answer`, `plan`, `command`, or `attached` if
    the rest of it is in a file."""
    about: str | None = None
    """The question that it answers, or the name of the command that it is the body of."""
    call_id: str | None = None

    @property
    def by_person(self) -> bool:
        return self.origin in ("human", "unverified")


def origin_of(entry: Entry) -> Origin | None:
    """Who is behind a message that an agent was given. None for one that an agent wrote."""
    origin = entry.body.get("origin")
    if origin == "human" or (origin is None and entry.agent in PEOPLE):
        if (text := entry.body.get("text")) and not (
            typed_words(text) or _ATTACHED_TEXT.search(text, 0, 2000)
        ):
            return "system"
        if entry.trusted or reported_by_client(entry):
            return "human"
        return None if has_agents_rights(entry) else "unverified"
    if origin == "system":
        return "system"
    if entry.body.get("channel") == "prompt" and origin != "agent":
        return "peer" if origin == "peer" else "unknown"
    return None


class Turns(Stage):
    name = "turns"
    schema = """
    CREATE TABLE turns (
        who TEXT, at INT, seq INT, origin TEXT, text TEXT, form TEXT, about TEXT, call_id TEXT);
    CREATE UNIQUE INDEX turns_who ON turns (who, at, seq);
    CREATE TABLE replies (session TEXT, at INT, seq INT, ending TEXT);
    CREATE INDEX replies_session ON replies (session, at, seq);
    CREATE TABLE allowed_calls (call INTEGER PRIMARY KEY, at INT, agent TEXT, session TEXT);
    CREATE INDEX allowed_calls_time ON allowed_calls (at);
    """

    def update(self, batch: Batch) -> None:
        rows, replies = [], []
        for entry in once(batch, "message"):
            text = entry.body.get("text") or ""
            speaker = entry.session or entry.agent
            if entry.body.get("channel") == "reply" and entry.session and text:
                replies.append((entry.session, entry.at, entry.seq, text[-_END_OF_A_REPLY:]))
            if origin := origin_of(entry):
                named = None if speaker in PEOPLE else speaker
                hearers = entry.body.get("to") or [named or "*"]
            elif "?" in text[-400:] and _asks_a_person(entry, text):
                origin, hearers, text = "question", [speaker or "*"], text[-400:]
            else:
                continue
            turn = _turn(entry, origin, text)
            rows += [(who, *turn) for who in hearers[:100]]
            batch.mark_changed("turn", entry.seq, entry.at)
            if origin == "human":
                batch.changed("told").update(dict.fromkeys(hearers[:100]))
        insert_many(self.db, "turns", "who, at, seq, origin, text, form, about, call_id", rows, "IGNORE")
        insert_many(self.db, "replies", "session, at, seq, ending", replies)
        calls = batch.changed("call").values()
        allowed = [
            (call.id, call.at, call.agent, call.session) for call in calls if call.decided_by == "human"
        ]
        insert_many(self.db, "allowed_calls", "call, at, agent, session", allowed, "REPLACE")


def _turn(entry: Entry, origin: Origin, text: str) -> Turn:
    if origin not in ("human", "unverified"):
        return Turn(entry.at, entry.seq, origin, text[: 200 if origin == "peer" else 1000] or None)
    get, words = entry.body.get, typed_words(text)
    form = "plan" if words.startswith(_PLAN_OPENINGS) else text_of(get("form"))
    if _ATTACHED_TEXT.search(text, 0, 2000):
        form, words = "attached", words or text
    about = text_of(get("question")) or text_of(get("command"))
    withheld = words.endswith("[not kept]")
    return Turn(
        entry.at, entry.seq, origin, None if withheld else words or None, form, about, text_of(get("call_id"))
    )


def persons_turns(cx: Context, session: str, most: int = -1) -> list[Turn]:
    """What a person is known to have said in a session, oldest first."""
    query = f"SELECT {_COLUMNS} FROM turns WHERE who = ? AND origin = 'human' ORDER BY at, seq LIMIT ?"
    return [Turn(*row) for row in cx.db.execute(query, (session, most))]


def turn_before(cx: Context, session: str, at: int) -> Turn | None:
    """The last thing that a person had said in a session by a time."""
    query = f"SELECT {_COLUMNS} FROM turns WHERE who = ? AND origin = 'human' AND at <= ? ORDER BY at DESC, seq DESC LIMIT 1"
    return next((Turn(*row) for row in cx.db.execute(query, (session, at))), None)


def last_reply(cx: Context, session: str, start: int, end: int) -> int | None:
    """The `seq` of the last thing that a session said between two times."""
    query = (
        "SELECT seq FROM replies WHERE session = ? AND at BETWEEN ? AND ? ORDER BY at DESC, seq DESC LIMIT 1"
    )
    return next((row[0] for row in cx.db.execute(query, (session, start, end))), None)


def next_turn(cx: Context, session: str | None, at: int) -> int | None:
    """When a person next spoke in a session, or in the one above it."""
    query = "SELECT min(at) FROM turns WHERE who = ? AND origin = 'human' AND at > ?"
    return cx.db.execute(query, (cx.parties.lineage(session)[-1], at)).fetchone()[0] if session else None


def first_task(cx: Context, session: str) -> Turn | None:
    """The first words that a session was given to work on, by anyone."""
    query = (
        f"SELECT {_COLUMNS} FROM turns WHERE who = ? AND origin IN ('human', 'unverified', 'peer', 'unknown')"
        " AND text IS NOT NULL ORDER BY at, seq LIMIT 1"
    )
    return next((Turn(*row) for row in cx.db.execute(query, (session,))), None)


def reply_before(cx: Context, session: str, turn: Turn) -> tuple[int, str] | None:
    """The `seq` and the end of the last thing that a session said before a turn."""
    query = "SELECT seq, ending FROM replies WHERE session = ? AND (at, seq) < (?, ?) ORDER BY at DESC, seq DESC LIMIT 1"
    return next(((row[0], row[1]) for row in cx.db.execute(query, (session, turn.at, turn.seq))), None)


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
                f"""SELECT {_COLUMNS} FROM turns WHERE who = ? AND at >= ? AND (at, seq) < (?, ?)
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


def turn_between(cx: Context, session: str | None, start: int, end: int) -> int | None:
    """The `seq` of the first thing that a person said between two times, in a session or else in one above it."""
    query = (
        "SELECT seq FROM turns WHERE who = ? AND origin = 'human' AND at BETWEEN ? AND ? ORDER BY at LIMIT 1"
    )
    line = cx.parties.lineage(session) if session else []
    return next((row[0] for one in line for row in cx.db.execute(query, (one, start, end))), None)


def inputs_given(
    cx: Context, since: int | None, until: int | None, party: str | None, limit: int | None, offset: int
) -> list[InputView]:
    whose = f"AND who IN (SELECT :party UNION {SESSIONS_OF_PARTY})" if party else ""
    rows = cx.db.execute(
        f"""SELECT * FROM turns WHERE origin != 'question' AND at BETWEEN :since AND :until {whose}
        ORDER BY at DESC, seq DESC LIMIT :limit OFFSET :offset""",
        {
            "since": since or -FOREVER,
            "until": until or FOREVER,
            "party": party,
            "limit": -1 if limit is None else limit,
            "offset": offset,
        },
    )
    return [
        InputView(
            seq=row["seq"],
            at=row["at"],
            to=cx.parties.resolve(row["who"]),
            origin=row["origin"],
            text=row["text"],
        )
        for row in rows
    ]
