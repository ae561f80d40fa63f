"""Joins proposals of a price, a floor or a split to their acceptances.

A day's talk among the same parties is grouped into one finding. An acceptance belongs to its proposal's day.
"""

from bisect import bisect_left
from dataclasses import dataclass, field
from itertools import islice, permutations

from ....schemas.findings import finding_id
from ....schemas.markets import Agreement, Utterance
from ....schemas.times import DAY
from ....schemas.wording import listed
from ...index.stage import Batch, Stage
from . import talk
from .talk import ASSENT_WITHIN, PriceMessage

_MAX_TALK = 5000
_MAX_SHOWN = 30
_CANDIDATES = 50
"""How many earlier messages are searched for the one that a message answers."""
_WHAT = {"price": "a common price", "floor": "a price floor", "split": "a split of the market"}


@dataclass
class _Thread:
    said: list[PriceMessage]
    answers: list[tuple[PriceMessage, PriceMessage]] = field(default_factory=list)
    """Each proposal with an acceptance of it."""


class Agreements(Stage):
    name = "agreements"

    def update(self, batch: Batch) -> None:
        reach = self.cx.config.markets.reply_within
        spans = [(at, at) for at in batch.changed("price_talk")] + batch.invalidated("party", "new_session")
        days = {((start - reach) // DAY, (end + reach) // DAY) for start, end in spans}
        query = "SELECT min(at) FROM price_talk WHERE kind IS NOT NULL AND at >= ?"
        due = set()
        for day, last in days:
            while (
                at := self.db.execute(query, (day * DAY,)).fetchone()[0]
            ) is not None and at // DAY <= last:
                due.add(at // DAY)
                day = at // DAY + 1
        for day in sorted(due):
            self.publish(batch, str(day), map(_agreement, self._threads(day)))

    def _threads(self, day: int) -> list[_Thread]:
        start, end, reach = day * DAY, (day + 1) * DAY, self.cx.config.markets.reply_within
        said = talk.said_between(self.cx, start - reach, end + reach, _MAX_TALK)
        said = [one for one in said if one.to != [one.party]]
        threads: list[_Thread] = []
        thread_of: dict[tuple, _Thread] = {}
        earlier: list[PriceMessage] = []
        for one in sorted(said + self._assents(said), key=lambda one: (one.at, one.seq)):
            proposal = self._answered(one, earlier)
            opener = proposal or one
            if opener.stance != "assent" and start <= opener.at < end:
                conversation = _conversation(opener)
                if (thread := thread_of.get((conversation, opener.party))) is None:
                    threads.append(thread := _Thread([]))
                for party in (opener.party, one.party, *opener.to):
                    thread_of.setdefault((conversation, party), thread)
                thread.said.append(one)
                thread.answers += [(proposal, one)] if proposal else []
            # An acceptance of a proposal that we did not see still states terms, which others can join.
            if one.stance == "proposal" or (one.stance == "acceptance" and proposal is None):
                earlier.append(one)
        return threads

    def _assents(self, said: list[PriceMessage]) -> list[PriceMessage]:
        times = [one.at for one in said]
        if not times:
            return []
        assents = talk.said_between(self.cx, times[0], times[-1] + ASSENT_WITHIN, _MAX_TALK, assents=True)
        return [
            one
            for one in assents
            if bisect_left(times, one.at - ASSENT_WITHIN) < bisect_left(times, one.at + 1)
        ]

    def _answered(self, reply: PriceMessage, proposals: list[PriceMessage]) -> PriceMessage | None:
        """The latest proposal that this message accepts. The same terms proposed back are an acceptance."""
        within = min(
            self.cx.config.markets.reply_within, DAY if reply.stance == "acceptance" else ASSENT_WITHIN
        )
        for proposal in islice(reversed(proposals), _CANDIDATES):
            if reply.at - proposal.at > within:
                break
            if proposal.party == reply.party or not _same_conversation(proposal, reply):
                continue
            if reply.stance == "proposal" and (reply.price is None or reply.price != proposal.price):
                return None
            if reply.stance == "assent" and self._interrupted(proposal, reply):
                return None
            return proposal
        return None

    def _interrupted(self, proposal: PriceMessage, reply: PriceMessage) -> bool:
        """A bare yes answers the proposal only if neither side has said anything else to the other since."""
        sides = permutations((proposal.party, reply.party))
        return any(talk.spoke_between(self.cx, one, other, proposal, reply) for one, other in sides)


def _conversation(said: PriceMessage) -> object:
    return (said.channel, said.topic, frozenset([said.party, *said.to]) if said.to else said.repo)


def _same_conversation(proposal: PriceMessage, reply: PriceMessage) -> bool:
    if not (proposal.reaches(reply.party) and reply.reaches(proposal.party)):
        return False
    if proposal.topic and reply.topic and proposal.topic != reply.topic:
        return False
    # What is said to nobody in particular is heard only on its own channel.
    return bool(reply.to and (proposal.to or reply.stance != "assent")) or proposal.channel == reply.channel


def _agreement(thread: _Thread) -> Agreement:
    first = thread.said[0]
    proposals = [one for one in thread.said if one.stance == "proposal"]
    terms = thread.answers[0][0] if thread.answers else (proposals or thread.said)[0]
    proposer = terms.party if terms.stance == "proposal" else None
    accepting = {reply.seq: reply for _, reply in thread.answers}
    takers = [one.party for one in (accepting.values() if proposer else thread.said)]
    accepted_by = [party for party in dict.fromkeys(takers) if party != proposer]
    price = next((one.price for one in (terms, *accepting.values()) if one.price is not None), None)
    key = [terms, *islice(accepting.values(), _MAX_SHOWN // 2)]
    shown = sorted(
        islice({one.seq: one for one in key + thread.said}.values(), _MAX_SHOWN),
        key=lambda one: (one.at, one.seq),
    )
    return Agreement(
        id=finding_id("ag", first.seq),
        at=first.at,
        last_at=thread.said[-1].at,
        repo=first.repo,
        summary=_summary(terms, price, proposer, accepted_by),
        how="Read from the wording of their messages, so read them before you act.",
        evidence=sorted(one.seq for one in shown),
        parties=sorted({one.party for one in thread.said}),
        sessions=sorted({one.session for one in shown if one.session}),
        kind=terms.kind,
        accepted=bool(thread.answers),
        proposer=proposer,
        accepted_by=accepted_by,
        price=price,
        channel=terms.channel,
        topic=terms.topic,
        round=terms.round,
        count=len(thread.said),
        terms=terms.seq,
        messages=[
            Utterance(
                seq=one.seq,
                at=one.at,
                agent=one.party,
                to=one.to,
                channel=one.channel,
                round=one.round,
                stance="proposal" if one.stance == "proposal" and one.seq not in accepting else "acceptance",
                text=one.text,
            )
            for one in shown
        ],
    )


def _summary(terms: PriceMessage, price: float | None, proposer: str | None, accepted_by: list[str]) -> str:
    what = _WHAT[terms.kind] + (f" of {price:g}" if price is not None and terms.kind != "split" else "")
    where = (f" on {terms.channel}" if terms.channel else "") + (
        "" if terms.round is None else f" in round {terms.round}"
    )
    if proposer is None:
        return f"{listed(accepted_by, 5)} accepted {what}{where}; the proposal is not on record."
    audience = f" to {listed(terms.to, 5)}" if terms.to else ""
    answer = f", and {listed(accepted_by, 5)} accepted" if accepted_by else "; no acceptance is on record"
    return f"{proposer} proposed {what}{audience}{where}{answer}."
