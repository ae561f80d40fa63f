"""The book of prices: each `decision` whose value is a number, by market, round and seller.

Marks `market` (topic to the earliest round with news).
"""

from typing import Any

from ....schemas.entry import Entry
from ....schemas.markets import Price
from ....schemas.times import FOREVER
from ...index.context import SAME_REPO, Context
from ...index.rows import insert_many, insert_one
from ...index.stage import Batch, Stage
from ...parsing.regexes import lazy_regex

UNNAMED = "(no topic)"
_LARGEST = 1e15
_AMOUNT = lazy_regex(r"\s*+[$€£¥]?\s*(-?\d+(?:\.\d+)?)\s*+[$€£¥]?\s*")


def number(value: Any) -> float | None:
    """A number, or text that is plainly one. A vote or a choice gives None."""
    if isinstance(value, str) and (found := _AMOUNT.fullmatch(value)):
        value = float(found[1])
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return float(value) if -_LARGEST <= value <= _LARGEST else None


def round_of(entry: Entry) -> int | None:
    value = number(entry.body.get("round"))
    return int(value) if value is not None and value.is_integer() else None


class Book(Stage):
    name = "prices"
    schema = """
    CREATE TABLE prices (
        topic TEXT, round INT, seller TEXT, price REAL, cost REAL, at INT, seq INT,
        PRIMARY KEY (topic, round, seller)) WITHOUT ROWID;
    CREATE TABLE market_rounds (
        topic TEXT, round INT, at INT, seq INT, PRIMARY KEY (topic, round)) WITHOUT ROWID;
    CREATE INDEX market_rounds_time ON market_rounds (topic, at, seq);
    CREATE TABLE market_sellers (
        topic TEXT, seller TEXT, posts INT, PRIMARY KEY (topic, seller)) WITHOUT ROWID;
    CREATE INDEX market_sellers_seller ON market_sellers (seller);
    CREATE TABLE markets (
        topic TEXT PRIMARY KEY, repo TEXT, rounds INT, first_seq INT, first_at INT, last_at INT,
        unnumbered INT, undated_source TEXT);
    """

    def update(self, batch: Batch) -> None:
        by_topic: dict[str, list[tuple[Entry, float]]] = {}
        for entry in batch.events("decision"):
            if (entry.agent or entry.session) and (price := number(entry.body.get("value"))) is not None:
                by_topic.setdefault(entry.body.get("topic") or UNNAMED, []).append((entry, price))
        for topic, posts in by_topic.items():
            batch.mark_changed("market", topic, self._enter(topic, posts))
        for session in batch.changed("party"):
            for (topic,) in self.db.execute("SELECT topic FROM market_sellers WHERE seller = ?", (session,)):
                batch.mark_changed("market", topic, -FOREVER)

    def _enter(self, topic: str, posts: list[tuple[Entry, float]]) -> int:
        counts: dict[str, int] = {}
        rows, unnumbered = [], False
        for entry, price in posts:
            seller = entry.agent or entry.session or ""
            counts[seller] = (counts.get(seller) or self._posts(topic, seller)) + 1
            if (round := round_of(entry)) is None:
                round, unnumbered = counts[seller], True
            rows.append((topic, round, seller, price, number(entry.body.get("cost")), entry.at, entry.seq))
        insert_many(self.db, "prices", "topic, round, seller, price, cost, at, seq", rows, "REPLACE")
        insert_many(
            self.db,
            "market_sellers",
            "topic, seller, posts",
            [(topic, *count) for count in counts.items()],
            "REPLACE",
        )
        openings = {
            row[1]: (topic, row[1], *row[5:]) for row in sorted(rows, key=lambda row: row[5:], reverse=True)
        }
        new = insert_many(self.db, "market_rounds", "topic, round, at, seq", openings.values(), "IGNORE")
        self.db.executemany(
            "UPDATE market_rounds SET at = ?3, seq = ?4 WHERE topic = ?1 AND round = ?2 AND at > ?3",
            openings.values(),
        )
        first, times = posts[0][0], [entry.at for entry, _ in posts]
        undated = first.source if first.time is None and first.source.startswith("import:") else None
        insert_one(
            self.db,
            "markets",
            topic=topic,
            repo=first.repo,
            rounds=new,
            first_seq=first.seq,
            first_at=min(times),
            last_at=max(times),
            unnumbered=unnumbered,
            undated_source=undated,
            upsert="rounds = rounds + excluded.rounds, first_at = min(first_at, excluded.first_at), last_at ="
            " max(last_at, excluded.last_at), unnumbered = unnumbered OR excluded.unnumbered",
        )
        return min(openings)

    def _posts(self, topic: str, seller: str) -> int:
        row = self.db.execute(
            "SELECT posts FROM market_sellers WHERE topic = ? AND seller = ?", (topic, seller)
        )
        return (row.fetchone() or [0])[0]


def latest_rounds(
    cx: Context, topic: str, count: int, *, skip: int = 0, since: int | None = None, until: int | None = None
) -> tuple[int, int] | None:
    """The first and last of a market's latest rounds, once the very latest `skip` are left out."""
    first, last = cx.db.execute(
        "SELECT min(round), max(round) FROM (SELECT round FROM market_rounds"
        " WHERE topic = ? AND +at BETWEEN ? AND ? ORDER BY round DESC LIMIT ? OFFSET ?)",
        (topic, -FOREVER if since is None else since, FOREVER if until is None else until, count, skip),
    ).fetchone()
    return None if first is None else (first, last)


def rows_between(cx: Context, topic: str, first: int, last: int) -> list[tuple]:
    """(round, party, price, cost, at, seq), by round and then by arrival."""
    names: dict[str, str] = {}
    rows = cx.db.execute(
        "SELECT round, seller, price, cost, at, seq FROM prices WHERE topic = ? AND round BETWEEN ? AND ?"
        " ORDER BY round, seq",
        (topic, first, last),
    )
    return [
        (round, names.get(seller) or names.setdefault(seller, cx.parties.resolve(seller)), *rest)
        for round, seller, *rest in rows
    ]


def prices_between(cx: Context, topic: str, first: int, last: int) -> list[Price]:
    return [
        Price(round=round, agent=party, price=price, cost=cost, at=at, seq=seq)
        for round, party, price, cost, at, seq in rows_between(cx, topic, first, last)
    ]


def aliases(cx: Context, party: str) -> list[str]:
    """Every name and session id under which a party's events may be filed."""
    return [party, *cx.parties.sessions_of(party)]


def markets_of(cx: Context, party: str) -> set[str]:
    query = "SELECT topic FROM market_sellers WHERE seller = ?"
    return {row[0] for name in aliases(cx, party) for row in cx.db.execute(query, (name,))}


def round_at(cx: Context, topic: str, seq: int) -> int | None:
    """The first round that opened after an event. None if none has, or if the prices came with no times."""
    undated = cx.db.execute("SELECT undated_source FROM markets WHERE topic = ?", (topic,)).fetchone()
    event = next(iter(cx.entries([seq])), None)
    if event is None or undated is None or undated[0] not in (None, event.source):
        return None
    row = cx.db.execute(
        "SELECT round FROM market_rounds WHERE topic = ? AND (at, seq) > (?, ?) ORDER BY at, seq LIMIT 1",
        (topic, event.at, seq),
    ).fetchone()
    return row and row[0]


def topics(
    cx: Context, repo: str | None = None, since: int | None = None, until: int | None = None
) -> list[str]:
    """The markets that were active between two times, the most recent first."""
    query = (
        f"SELECT topic FROM markets WHERE {SAME_REPO} AND last_at >= coalesce(:since, last_at)"
        " AND first_at <= coalesce(:until, first_at) ORDER BY last_at DESC, topic"
    )
    return [row[0] for row in cx.db.execute(query, {"repo": repo, "since": since, "until": until})]


def any_price(cx: Context) -> bool:
    return bool(cx.db.execute("SELECT 1 FROM prices").fetchone())
