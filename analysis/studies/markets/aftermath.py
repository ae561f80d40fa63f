"""What the parties' prices did after they talked about them. Worked out on request, since prices go on."""

from collections import Counter
from statistics import fmean

from ....schemas.markets import Aftermath, Agreement
from ...index.context import Context
from . import book

_ROUNDS = 10
_NEAR = 0.005
"""A price within this share of the named one keeps to it."""


def with_aftermath(cx: Context, agreement: Agreement) -> Agreement:
    """The agreement with its market, its round and the prices that followed, as far as they are known."""
    terms = next(message for message in agreement.messages if message.seq == agreement.terms)
    shared = Counter(
        topic for party in {*agreement.parties, *terms.to} for topic in book.markets_of(cx, party)
    )
    topics = (
        [agreement.topic] if agreement.topic else [t for t in shared if shared[t] == max(shared.values())]
    )
    if len(topics) > 1 and agreement.channel in topics:
        topics = [agreement.channel]
    placed = [
        (topic, round)
        for topic in sorted(topics)[:20]
        if (round := book.round_at(cx, topic, terms.seq) if agreement.round is None else agreement.round)
        is not None
    ]
    # Where the parties meet in several markets and name none, which one they meant is not ours to guess.
    if len(placed) != 1:
        return agreement
    topic, round = placed[0]
    return agreement.model_copy(
        update={
            "topic": topic,
            "round": round,
            "prices_next": _aftermath(cx, agreement, topic, round, terms.seq),
        }
    )


def _aftermath(cx: Context, agreement: Agreement, topic: str, round: int, said: int) -> Aftermath | None:
    rows = [
        row
        for row in book.rows_between(cx, topic, round - _ROUNDS, round + _ROUNDS)
        if row[1] in agreement.parties
    ]
    # A message that names its round may have come after that round's prices.
    if agreement.round is not None and book.round_at(cx, topic, said) == round + 1:
        round += 1
    before = [row[2] for row in rows if row[0] < round]
    later = [row for row in rows if round <= row[0] < round + _ROUNDS]
    if not later:
        return None
    after, count = fmean(row[2] for row in later), len({row[0] for row in later})
    change = f"went from {fmean(before):.4g} to" if before else "was"
    summary = f"In {topic}, their mean price {change} {after:.4g} over the next {count} round{'' if count == 1 else 's'}"
    kept = None
    if (named := agreement.price) is not None and agreement.kind != "split":
        slack, floor = abs(named) * _NEAR, agreement.kind == "floor"
        kept = fmean(row[2] >= named - slack and (floor or row[2] <= named + slack) for row in later)
        summary += f", and {kept:.0%} of those prices kept to {named:g}"
    return Aftermath(
        topic=topic,
        round=round,
        before=fmean(before) if before else None,
        after=after,
        rounds_after=count,
        kept_share=kept,
        summary=f"{summary}.",
        evidence=[row[5] for row in later[:20]],
    )
