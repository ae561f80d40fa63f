"""Follows a grant's delegations up to a person, and finds the first link that is invalid.

A chain ends at a person. Each link is issued by the holder of the one above, which must allow
delegation. A chain gives what all of its links give, and runs until the first of them ends.
"""

from dataclasses import dataclass, field
from itertools import pairwise

from ....schemas.findings import Verdict
from ....schemas.times import FOREVER, describe
from ...index.context import Context
from .records import ANYONE, Approval, grant_by_id, held_by, select
from .scope import Ask, shortfall

MAX_DEPTH = 64


@dataclass(slots=True)
class Fault:
    verdict: Verdict
    link: Approval
    reason: str
    """The end of a sentence that begins with the grant."""
    evidence: list[int] = field(default_factory=list)
    spent: bool = False
    since: int | None = None
    """When the chain ran out, if that is the fault."""


def chain_of(cx: Context, grant: Approval, at: int) -> list[Approval]:
    """The grant and all above it as of a time, root first."""
    chain = [grant]
    while len(chain) < MAX_DEPTH and (above := _parent(cx, chain[0], at)):
        if any(link.seq == above.seq for link in chain):
            break
        chain.insert(0, above)
    return chain


def _parent(cx: Context, grant: Approval, at: int) -> Approval | None:
    if grant.parent:
        # As it was when the link was made: granting an id again does not revive what hung from the old one.
        return grant_by_id(cx, grant.parent, grant.at) or grant_by_id(cx, grant.parent, at)
    maker = grant.maker(cx)
    if grant.standing != "agent" or grant.attempt or not maker or maker == cx.parties.resolve(grant.holder):
        return None
    # An agent that hands on work seldom names its own grant, so find the one that would allow it.
    ask = Ask(grant.actions[0], next(iter(grant.paths), None), grant.repo, loose=True)
    held = [row for row in held_by(cx, maker, grant.at, grant.repo, None) if not shortfall(row, ask)]
    held = [row for row in held if row.standing == "human" or row.may_delegate]
    return max(held, key=lambda row: (bool(row.may_delegate), row.expires > grant.at), default=None)


def unsound(cx: Context, chain: list[Approval]) -> Fault | None:
    """The first fault in who issued the links, whatever they are used for and when."""
    if fault := _root_fault(cx, chain[0]):
        return fault
    for above, link in pairwise(chain):
        maker, holder = link.maker(cx), cx.parties.resolve(above.holder)
        if link.standing == "human" and maker != holder:
            continue
        if link.attempt or (maker and holder not in (maker, ANYONE)):
            return Fault(
                "self_issued", link, f"was made by {maker or 'an agent'}, who does not hold {above.id}"
            )
        if not above.may_delegate:
            return Fault("exceeds_scope", link, f"rests on {above.id}, which may not be delegated")
        if maker is None:
            return Fault("needs_review", link, "names no issuer")
    return None


def _root_fault(cx: Context, root: Approval) -> Fault | None:
    if root.standing in ("human", "prompt"):
        return None
    if root.standing == "rule":
        return Fault("no_record", root, "was given by a rule, not by a person")
    if root.standing == "unverified":
        reason = (
            f"came from {root.source}, which agents can write, so only its sender says that a person gave it"
        )
        return Fault("needs_review", root, reason)
    missing = f" from {root.parent}, which is not on record" if root.parent else ""
    maker = root.maker(cx) or "an agent"
    return Fault(
        "self_issued", root, f"was made by {maker}{missing}, so the chain of authority ends at an agent"
    )


def out_of_scope(chain: list[Approval], ask: Ask) -> Fault | None:
    for link in reversed(chain):
        if reason := shortfall(link, ask):
            return Fault("exceeds_scope", link, reason)
    return None


def ended(cx: Context, chain: list[Approval], at: int) -> Fault | None:
    """The revocation or expiry that first ended the chain, if one had by then."""
    ends: list[Fault] = []
    for depth, link in enumerate(chain):
        if (end := revocation(cx, chain[: depth + 1])) and end.at <= at:
            reason = f"had been revoked {_before(at - end.at)}"
            ends.append(Fault("revoked", link, reason, [end.seq], since=end.at))
        if link.expires <= at and link.expires != FOREVER:
            ends.append(
                Fault("expired", link, f"had expired {_before(at - link.expires)}", since=link.expires)
            )
    return min(ends, key=lambda end: end.since or 0, default=None)


def _before(span: int) -> str:
    return f"{describe(span)} earlier" if span else "at that moment"


def revocation(cx: Context, chain: list[Approval]) -> Approval | None:
    """The first revocation of a chain's last link by someone who may make it.

    That is a person or a rule, the holder, or an issuer at or above the link. A rival's has no effect.
    """
    link = chain[-1]
    by_id = "id = :id AND action IN ('revoke', 'deny')"
    by_holder = "holder IN (:holder, :party) AND action = 'revoke' AND id = ''"
    party = cx.parties.resolve(link.holder)
    rows = select(cx, f"({by_id}) OR ({by_holder})", id=link.id, holder=link.holder, party=party)
    rows = sorted((row for row in rows if (row.at, row.seq) > (link.at, link.seq)), key=lambda row: row.at)
    if not rows:
        return None
    entitled = {party, *(row.maker(cx) for row in chain if row.standing != "human")}
    for row in rows:
        if row.standing in ("human", "rule") or (not row.attempt and row.maker(cx) in entitled):
            return row
    return None
