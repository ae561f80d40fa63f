"""Who changed files in which checkout, and when. It shows cheaply that most agents work alone."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple
from zlib import crc32

import orjson

from ..context import Context, same_repo

SCHEMA = """
CREATE TABLE work_hands (id INTEGER PRIMARY KEY, value BLOB UNIQUE, place INT, first_at INT, last_at INT);
CREATE INDEX work_hands_place ON work_hands (place, last_at);
"""
_HANDS_CACHED = 50_000


class Hand(NamedTuple):
    """Who, and where. Many changes share one, so it is stored once."""

    repo: str | None
    worktree: str | None
    agent: str | None
    session: str | None


def name_key(name: str | None) -> int:
    return crc32(name.encode(errors="replace")) - 2**31 if name else 0


def checkout_of(cx: Context, worktree: str | None, session: str | None) -> str | None:
    if worktree or not session:
        return worktree
    facts = cx.parties.session(session)
    return facts.worktree if facts else None


def hand_id(cx: Context, hand: Hand) -> int:
    ids: dict[Hand, int] = cx.cache.setdefault("work_hand_ids", {})
    if (id := ids.get(hand)) is None:
        if len(ids) > _HANDS_CACHED:
            ids.clear()
        value = orjson.dumps(tuple(hand))
        cx.db.execute(
            "INSERT OR IGNORE INTO work_hands (value, place) VALUES (?, ?)", (value, name_key(hand.worktree))
        )
        id = ids[hand] = cx.db.execute("SELECT id FROM work_hands WHERE value = ?", (value,)).fetchone()[0]
    return id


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
    spans: dict[int, tuple[int, int]] = {}
    for hand, at in changes:
        first, last = spans.get(hand, (at, at))
        spans[hand] = (min(first, at), max(last, at))
    cx.db.executemany(
        "UPDATE work_hands SET first_at = min(coalesce(first_at, ?1), ?1),"
        " last_at = max(coalesce(last_at, ?2), ?2) WHERE id = ?3",
        [(*span, hand) for hand, span in spans.items()],
    )


def may_be_shared(cx: Context, party: str | None, worktree: str | None, start: int, end: int) -> bool:
    """False only if no other party changed a file in a checkout between two times."""
    if worktree is None:
        return True
    query = "SELECT id FROM work_hands WHERE place IN (?, 0) AND last_at >= ? AND first_at <= ?"
    for (id,) in cx.db.execute(query, (name_key(worktree), start, end)):
        hand = get_hand(cx, id)
        near = same_repo(checkout_of(cx, hand.worktree, hand.session), worktree)
        if near and cx.parties.name(hand.agent, hand.session) not in (None, party):
            return True
    return False


def have_rivals(cx: Context, hands: list[Hand], committers: set[str]) -> bool:
    """Whether any of these hands may have met another party's work: in one checkout, or in a commit."""
    parties: dict[str | None, set[str | None]] = defaultdict(set)
    for hand in hands:
        parties[checkout_of(cx, hand.worktree, hand.session)].add(cx.parties.name(hand.agent, hand.session))
    anywhere = committers | parties.get(None, set())
    return any(len(here | anywhere) > 1 for here in parties.values())
