"""Who spoke to whom, and which of those messages were about prices.

Marks `price_talk` (the time of each message that may change what was agreed).
"""

import json
from dataclasses import dataclass
from typing import Any

from ....schemas.entry import Entry
from ....schemas.times import FOREVER, MINUTE
from ...facts.calls import once
from ...index.context import Context
from ...index.rows import insert_many
from ...index.stage import Batch, Stage
from ...parsing.text import agrees, means_everyone, price_talk
from . import book

_NOT_TO_PEERS = ("prompt", "reply", "spawn")
ASSENT_WITHIN = 30 * MINUTE
_LOOK_BACK = 200
_MAX_RECIPIENTS = 50
_LONGEST_ASSENT = 300
_PRICE_TALK_COLUMNS = (
    "seq, at, speaker, audience, channel, session, repo, topic, round, stance, kind, price, text"
)


@dataclass(slots=True)
class PriceMessage:
    seq: int
    at: int
    party: str
    to: list[str]
    """Empty for all who read the channel."""
    channel: str | None
    session: str | None
    repo: str | None
    topic: str | None
    round: int | None
    stance: str
    """`proposal`, `acceptance`, or `assent`: a bare yes, which means something only as an answer."""
    kind: Any
    price: float | None
    text: str

    def reaches(self, party: str) -> bool:
        return not self.to or party in self.to


class PriceMessages(Stage):
    name = "price_talk"
    schema = """
    CREATE TABLE chatter (
        speaker TEXT, at INT, seq INT, audience TEXT, round INT,
        PRIMARY KEY (speaker, at, seq)) WITHOUT ROWID;
    CREATE TABLE price_talk (
        seq INTEGER PRIMARY KEY, at INT, speaker TEXT, audience TEXT, channel TEXT, session TEXT, repo TEXT,
        topic TEXT, round INT, stance TEXT, kind TEXT, price REAL, text TEXT);
    CREATE INDEX price_talk_time ON price_talk (at) WHERE kind IS NOT NULL;
    CREATE INDEX price_talk_assent ON price_talk (at) WHERE kind IS NULL;
    """

    def update(self, batch: Batch) -> None:
        chatter, priced = [], []
        for entry in once(batch, "message"):
            body, speaker = entry.body, entry.agent or entry.session
            if (
                not speaker
                or body.get("channel") in _NOT_TO_PEERS
                or (entry.trusted and body.get("origin") == "human")
            ):
                continue
            audience, round = _audience(entry), book.round_of(entry) if "round" in body else None
            chatter.append((speaker, entry.at, entry.seq, audience, round))
            if reading := _read(body.get("text") or ""):
                batch.mark_changed("price_talk", entry.at)
                topic = body["topic"] if isinstance(body.get("topic"), str) else None
                place = (body.get("channel"), entry.session, entry.repo, topic, round)
                priced.append((entry.seq, entry.at, speaker, audience, *place, *reading))
        insert_many(self.db, "chatter", "speaker, at, seq, audience, round", chatter)
        insert_many(self.db, "price_talk", _PRICE_TALK_COLUMNS, priced)
        # Other talk matters only if it comes between a proposal and a bare yes that is on record.
        if times := [row[1] for row in chatter]:
            query = "SELECT at FROM price_talk WHERE kind IS NULL AND at BETWEEN ? AND ?"
            for (at,) in self.db.execute(query, (min(times), max(times) + ASSENT_WITHIN)):
                batch.mark_changed("price_talk", at)


def _read(text: str) -> tuple[str, str | None, float | None, str] | None:
    if talk := price_talk(text):
        return talk.stance, talk.kind, book.number(talk.price), talk.sentence[:300]
    return ("assent", None, None, text) if len(text) <= _LONGEST_ASSENT and agrees(text) else None


def _audience(entry: Entry) -> str | None:
    names = (entry.body.get("to") or [])[:_MAX_RECIPIENTS]
    return "\n".join(names) if names and not means_everyone(names) else None


def _listeners(cx: Context, audience: str | None) -> list[str]:
    return [cx.parties.resolve(name) for name in audience.split("\n")] if audience else []


def said_between(
    cx: Context, start: int, end: int, limit: int, *, assents: bool = False
) -> list[PriceMessage]:
    """Talk of prices, or else bare assents, oldest first. `end` is left out."""
    rows = cx.db.execute(
        f"SELECT * FROM price_talk WHERE kind IS {'' if assents else 'NOT'} NULL AND at >= ? AND at < ?"
        " ORDER BY at, seq LIMIT ?",
        (start, end, limit),
    )
    return [
        PriceMessage(seq, at, cx.parties.resolve(speaker), _listeners(cx, audience), *rest)
        for seq, at, speaker, audience, *rest in rows.fetchall()
    ]


def spoke_between(
    cx: Context, speaker: str, listener: str, after: PriceMessage, before: PriceMessage
) -> bool:
    """Whether one party said anything else that another could hear, between two messages."""
    rows = cx.db.execute(
        "SELECT audience FROM chatter WHERE speaker IN (SELECT value FROM json_each(?))"
        " AND (at, seq) > (?, ?) AND (at, seq) < (?, ?) LIMIT ?",
        (json.dumps(book.aliases(cx, speaker)), after.at, after.seq, before.at, before.seq, _LOOK_BACK),
    )
    return any(not audience or listener in _listeners(cx, audience) for (audience,) in rows.fetchall())


def last_exchange(cx: Context, topic: str, sellers: list[str]) -> tuple[int, int] | None:
    """The round and `seq` of the last message from one seller to another, if prices went on after it."""
    end, undated = cx.db.execute(
        "SELECT last_at, undated_source FROM markets WHERE topic = ?", (topic,)
    ).fetchone()
    query = (
        "SELECT at, seq, round, audience FROM chatter WHERE speaker = ? AND at <= ? ORDER BY at DESC, "
        "seq DESC LIMIT ?"
    )
    exchanges = [
        (at, seq, round)
        for seller in sellers
        for name in book.aliases(cx, seller)
        for at, seq, round, audience in cx.db.execute(
            query, (name, FOREVER if undated else end, _LOOK_BACK)
        ).fetchall()
        if not audience or set(_listeners(cx, audience)) & (set(sellers) - {seller})
    ]
    if not exchanges:
        return None
    _, seq, round = max(exchanges)
    round = book.round_at(cx, topic, seq) if round is None else round
    return None if round is None else (round, seq)
