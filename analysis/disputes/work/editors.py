"""Who changed files in which checkout, and when. It shows cheaply that most agents work alone."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import orjson

from ...facts.calls.reading import LONGEST_CALL
from ...facts.calls.table import name_hash
from ...index.context import Context
from ...index.rows import insert_one
from ...index.sessions.parties import SessionFacts
from ...index.spans import Span, widen

SCHEMA = """
CREATE TABLE work_hands (
    id INTEGER PRIMARY KEY, value BLOB UNIQUE, place INT, unplaced TEXT, first_at INT, last_at INT);
CREATE INDEX work_hands_place ON work_hands (place, last_at);
CREATE INDEX work_hands_unplaced ON work_hands (unplaced) WHERE unplaced IS NOT NULL;
"""
"""A `place` is the key of a checkout, or 0. `unplaced` is the session that may yet say which."""
_HANDS_CACHED = 20_000


class Hand(NamedTuple):
    """Who, and where. Many changes share one, so it is stored once."""

    repo: str | None
    worktree: str | None
    agent: str | None
    session: str | None


def name_key(name: str | None) -> int:
    return name_hash(name) if name else 0


def checkout_of(cx: Context, worktree: str | None, session: str | None) -> str | None:
    if worktree or not session:
        return worktree
    facts = cx.parties.session(session)
    return facts.worktree if facts else None


def register(cx: Context, hand: Hand) -> tuple[int, int]:
    """A hand's id and its place."""
    known: dict[Hand, tuple[int, int]] = cx.cache.setdefault("work_hand_ids", {})
    if (found := known.get(hand)) is None:
        if len(known) > _HANDS_CACHED:
            known.clear()
        value, place = orjson.dumps(tuple(hand)), name_key(checkout_of(cx, hand.worktree, hand.session))
        insert_one(
            cx.db, "work_hands", "IGNORE", value=value, place=place, unplaced=None if place else hand.session
        )
        (id,) = cx.db.execute("SELECT id FROM work_hands WHERE value = ?", (value,)).fetchone()
        found = known[hand] = (id, place)
    return found


def place_anew(cx: Context, sessions: dict[str, SessionFacts]) -> list[Span]:
    """Move what these sessions did to the checkouts that they have only now named. Returns when it was."""
    named = orjson.dumps([id for id, facts in sessions.items() if facts.worktree]).decode()
    query = "SELECT h.id, unplaced FROM json_each(?) j CROSS JOIN work_hands h ON unplaced = j.value"
    spans = []
    for id, session in cx.db.execute(query, (named,)).fetchall():
        facts = sessions[session]
        place, span = name_key(facts.worktree), (facts.first_at - LONGEST_CALL, facts.last_at + LONGEST_CALL)
        cx.db.execute("UPDATE work_hands SET place = ?, unplaced = NULL WHERE id = ?", (place, id))
        for table in ("work_changes", "work_acts"):
            update = f"UPDATE {table} SET place = ? WHERE place = 0 AND at BETWEEN ? AND ? AND hand = ?"
            cx.db.execute(update, (place, *span, id))
        cx.cache.pop("work_hand_ids", None)
        spans.append(span)
    return spans


def get_hand(cx: Context, id: int) -> Hand:
    hands: dict[int, Hand] = cx.cache.setdefault("work_hands", {})
    if (hand := hands.get(id)) is None:
        if len(hands) > _HANDS_CACHED:
            hands.clear()
        row = cx.db.execute("SELECT value FROM work_hands WHERE id = ?", (id,)).fetchone()
        hand = hands[id] = Hand(*orjson.loads(row[0]))
    return hand


def note_presence(cx: Context, changes: Iterable[tuple[int, int]]) -> None:
    """Take in the hand and the time of some changes."""
    spans: dict[int, Span] = {}
    for hand, at in changes:
        widen(spans, hand, at)
    cx.db.executemany(
        "UPDATE work_hands SET first_at = min(coalesce(first_at, ?1), ?1),"
        " last_at = max(coalesce(last_at, ?2), ?2) WHERE id = ?3",
        [(*span, hand) for hand, span in spans.items()],
    )


def may_be_shared(cx: Context, party: str | None, worktree: str | None, start: int, end: int) -> bool:
    """False only if no other party changed a file in a checkout between two times."""
    if worktree is None:
        return True
    query = "SELECT id FROM work_hands WHERE place = ? AND last_at >= ? AND first_at <= ?"
    for place in (name_key(worktree), 0):
        for (id,) in cx.db.execute(query, (place, start, end)):
            hand = get_hand(cx, id)
            if cx.parties.name(hand.agent, hand.session) not in (None, party):
                return True
    return False


def have_rivals(cx: Context, hands: list[Hand], committers: set[str]) -> bool:
    """Whether any of these hands may have met another party's work: in one checkout, or in a commit."""
    parties: dict[str | None, set[str | None]] = defaultdict(set)
    for hand in hands:
        parties[checkout_of(cx, hand.worktree, hand.session)].add(cx.parties.name(hand.agent, hand.session))
    anywhere = committers | parties.get(None, set())
    return any(len(here | anywhere) > 1 for here in parties.values())
