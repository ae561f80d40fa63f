"""The tokens that each session used, and when. Prices are applied by whoever asks.

Several sources may report the same tokens, with no id in common. So each source's reports are kept as an
account of their own, and one account is chosen when the question is asked.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...schemas.entry import Entry
from ...schemas.times import FOREVER, MINUTE
from ..index.context import Context
from ..index.rows import insert
from ..index.sessions.parties import SessionFacts
from ..index.stage import Batch, Stage
from .calls.model import text

KINDS = ("input", "output", "cache_read", "cache_write", "cache_write_1h")
_MOST = 2**40
"""More than any one report can truly hold. It keeps sums within SQLite's integers."""
_SLOT = 15 * MINUTE
"""Every zone's day begins on a quarter of an hour."""
_RUNNING = "running totals"
_RELAYED = "relayed"
"""What a parent's transcript repeats of a subagent's."""
_BY_REQUEST = ("transcript", "otlp", "span")
"""Sources that report each request to a model, the most detailed first."""
_FULL_ENOUGH = 0.9
_POOLED = ("claude", "gemini")
"""Their telemetry may report a subagent's tokens as its parent's, so one account is chosen for both."""
_CACHE_WITHIN_INPUT = ("codex", "gemini")


class _Report(NamedTuple):
    session: str
    source: str
    at: int
    seq: int
    model: str | None
    """Null for the session's own, and empty where that cannot be assumed."""
    input: int
    output: int
    cache_read: int
    cache_write: int
    cache_write_1h: int
    tokens: int


class _Account(NamedTuple):
    session: str
    source: str
    pool: str
    tokens: int


class Usage(Stage):
    name = "usage"
    schema = """
    CREATE TABLE usage_reports (
        session TEXT, source TEXT, at INT, seq INT, model TEXT, input INT, output INT, cache_read INT,
        cache_write INT, cache_write_1h INT, tokens INT, PRIMARY KEY (session, source, at, seq)) WITHOUT ROWID;
    CREATE TABLE usage_accounts (
        session TEXT, source TEXT, pool TEXT, tokens INT, PRIMARY KEY (session, source)) WITHOUT ROWID;
    CREATE INDEX usage_accounts_pool ON usage_accounts (pool);
    """

    def update(self, batch: Batch) -> None:
        reports: list[_Report] = []
        sums: Counter[tuple[str, str, str]] = Counter()
        for entry in batch.events("session"):
            if "tokens" in entry.body and (report := _report(entry)):
                reports.append(report)
                root = text(entry.body.get("root")) if entry.body.get("client") in _POOLED else None
                key = report.session, report.source, root or report.session
                sums[key] = max(sums[key], report.tokens) if key[1] == _RUNNING else sums[key] + report.tokens
        insert(self.db, "usage_reports", reports)
        insert(
            self.db,
            "usage_accounts",
            [_Account(*key, tokens) for key, tokens in sums.items()],
            upsert="pool = min(pool, excluded.pool),"
            f" tokens = iif(source = '{_RUNNING}', max(tokens, excluded.tokens), tokens + excluded.tokens)",
        )


def _report(entry: Entry) -> _Report | None:
    body = entry.body
    given = body["tokens"] if isinstance(body["tokens"], dict) else {"total": body["tokens"] or 0}
    total = given.get("total") or sum(given.values())
    if not entry.session or not 0 < total < _MOST:
        return None
    medium = text(body.get("seen_by"))
    counts = [given.get(kind, 0) for kind in KINDS]
    if min(counts) < 0 or sum(counts) > total:
        counts = [0] * len(KINDS)  # they overlap, and nothing says how
    elif medium and "cache_read" not in given and body.get("client") in _CACHE_WITHIN_INPUT:
        counts[0] = 0  # an unknown share of it was cached
    if body.get("action") != "usage":
        source = _RUNNING
    elif body.get("relayed"):
        source = _RELAYED
    else:
        source = medium or ("import" if entry.source.startswith("import:") else entry.source)
    model = text(body.get("billed_model")) or text(body.get("model")) or ("" if medium else None)
    return _Report._make((entry.session, source, entry.at, entry.seq, model, *counts, total))


class Use(NamedTuple):
    """A sum of one session's tokens, of one model."""

    at: int
    model: str | None
    prompt: int
    """The input of the longest of its requests, or 0 where requests are not reported one by one."""
    counts: tuple[int, ...]
    """Of each of `KINDS`."""
    tokens: int
    """With those whose kind is not known."""


def uses_of(
    cx: Context,
    facts: SessionFacts,
    since: int = -FOREVER,
    until: int = FOREVER,
    *,
    by_time: bool = False,
    prompt_limits: Sequence[int] = (),
) -> list[Use]:
    """What a session used between two times. Both ends count.

    No sum has requests from both sides of one of `prompt_limits`, nor, with `by_time`, from two days of any zone.
    """
    if not (source := _chosen_source(cx, facts.session)):
        return []
    if source == _RUNNING:
        return [use for use in _increases(cx, facts) if since <= use.at <= until]
    prompt = "input + cache_read + cache_write + cache_write_1h"
    groups = ["model", *(f"{prompt} > {limit:d}" for limit in prompt_limits), *[f"at / {_SLOT}"] * by_time]
    query = (
        f"SELECT min(at), model, max({prompt}), sum(tokens), {', '.join(f'sum({kind})' for kind in KINDS)}"
        f" FROM usage_reports WHERE session = ? AND source = ? AND at BETWEEN ? AND ? GROUP BY {', '.join(groups)}"
    )
    by_request = source in (*_BY_REQUEST, _RELAYED)
    return [
        Use(at, _model(facts, model), longest if by_request else 0, tuple(counts), tokens)
        for at, model, longest, tokens, *counts in cx.db.execute(query, (facts.session, source, since, until))
    ]


def has_usage(cx: Context, session: str) -> bool:
    """Whether any source has reported tokens of a session."""
    return bool(cx.db.execute("SELECT 1 FROM usage_accounts WHERE session = ?", (session,)).fetchone())


def _model(facts: SessionFacts, reported: str | None) -> str | None:
    return facts.model if reported is None else reported or None


def _chosen_source(cx: Context, session: str) -> str | None:
    """The most detailed account that is nearly as full as the fullest, or else the fullest."""
    pool = "SELECT min(pool) FROM usage_accounts WHERE session = ?"
    query = (
        f"SELECT session, source, tokens FROM usage_accounts WHERE pool = ({pool}) ORDER BY tokens, source"
    )
    fullest = {
        (member, "transcript" if source == _RELAYED else source): (source, tokens)
        for member, source, tokens in cx.db.execute(query, (session,))
    }
    totals: Counter[str] = Counter()
    for (_, source), (_, tokens) in fullest.items():
        totals[source] += tokens
    if not totals:
        return None
    most = max(totals, key=lambda source: (totals[source], source != _RUNNING, source))
    best = next((source for source in _BY_REQUEST if totals[source] >= _FULL_ENOUGH * totals[most]), most)
    return fullest[session, best][0] if (session, best) in fullest else None


def _increases(cx: Context, facts: SessionFacts) -> Iterator[Use]:
    query = (
        f"SELECT at, model, tokens, {', '.join(KINDS)} FROM usage_reports WHERE session = ? AND source = ?"
        " ORDER BY at, tokens"
    )
    so_far, before = 0, [0] * len(KINDS)
    for at, model, tokens, *counts in cx.db.execute(query, (facts.session, _RUNNING)):
        if tokens > so_far:
            added = [now - then for now, then in zip(counts, before, strict=True)]
            if min(added) < 0 or sum(added) > tokens - so_far:
                added = [0] * len(KINDS)
            yield Use(at, _model(facts, model), 0, tuple(added), tokens - so_far)
            so_far, before = tokens, counts
