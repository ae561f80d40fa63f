"""Counts the uses of grants that have a limited number.

A use is one deed in the grant's scope, by its holder or by anyone it was delegated to. When several
grants would cover a deed, it spends the oldest that has a use left. A claim spends nothing.
"""

from collections import defaultdict
from math import inf

from ....schemas.times import DAY, MINUTE
from ...index.context import Context
from .chains import Fault, chain_of, ended, out_of_scope, unsound
from .gated import GatedAction, gated_actions_by
from .records import ANYONE, HELD_BY, Approval, select

_MOST_DEEDS = 5000
"""Deeds of one holder that are read, from the time of the grant."""
_MOST_GRANTS = 50


def used_up(cx: Context, party: str | None, chain: list[Approval], at: int, call: int | None) -> Fault | None:
    """The link whose uses were all spent before a time. `call` is being judged, so it spends none."""
    for link in chain:
        if link.uses is not None and len(uses := uses_of(cx, party, link, at, call)) >= link.uses:
            times = {0: "no uses", 1: "one use"}.get(link.uses, f"{link.uses} uses")
            reason = f"allowed {times}" + (f", spent by event {uses[-1].seq}" if uses else "")
            since = uses[-1].at if uses else link.at
            return Fault(
                "exceeds_scope", link, reason, [deed.seq for deed in uses[-20:]], spent=True, since=since
            )
    return None


def uses_left(cx: Context, party: str, grant: Approval, at: int) -> float:
    """How many more deeds a grant's chain allows. Infinite if no link has a number of uses."""
    chain = chain_of(cx, grant, at)
    return min(
        (link.uses - len(uses_of(cx, party, link, at)) for link in chain if link.uses is not None),
        default=inf,
    )


def uses_of(
    cx: Context, party: str | None, grant: Approval, at: int, call: int | None = None
) -> list[GatedAction]:
    """The deeds that spent a grant before a time. For a grant to anyone, only `party`'s are counted."""
    chains: dict[str, list[list[Approval]]] = defaultdict(list)
    for leaf in _competing(cx, party, grant, at):
        holder = party if leaf.holder == ANYONE else cx.parties.resolve(leaf.holder)
        if holder and not unsound(cx, chain := chain_of(cx, leaf, at)):
            chains[holder].append(chain)
    # Most grants are spent soon after they are made, so a short span is read before a long one.
    span = MINUTE
    while True:
        end = min(grant.at + span, at - 1)
        deeds = [deed for holder, held in chains.items() for deed in _deeds(cx, holder, held, end)]
        uses = _allot(cx, grant, chains, [deed for deed in deeds if deed.seq != call])
        if len(uses) == grant.uses or end == at - 1:
            return uses
        span *= 8


def _allot(
    cx: Context, grant: Approval, chains: dict[str, list[list[Approval]]], deeds: list[GatedAction]
) -> list[GatedAction]:
    spent: dict[int, list[GatedAction]] = defaultdict(list)
    for deed in sorted(deeds, key=lambda deed: deed[:2]):
        if len(spent[grant.seq]) == grant.uses:
            break
        for chain in chains[deed.party or ""]:
            limited = [link for link in chain if link.uses is not None]
            if any(spent[link.seq] and spent[link.seq][-1].seq == deed.seq for link in limited):
                break  # `git commit && git push` is one call, and one use
            if all(len(spent[link.seq]) < (link.uses or 0) for link in limited) and _covers(cx, chain, deed):
                for link in limited:
                    spent[link.seq].append(deed)
                break
    return spent[grant.seq]


def _competing(cx: Context, party: str | None, grant: Approval, at: int) -> list[Approval]:
    """The grant, those below it, and the holder's limited grants of the day before, oldest first."""
    where = (
        f"{HELD_BY} AND action = 'grant' AND uses IS NOT NULL AND at BETWEEN :start AND :end ORDER BY at DESC"
    )
    holder = party if grant.holder == ANYONE else cx.parties.resolve(grant.holder)
    found = {
        row.seq: row
        for row in select(
            cx, f"{where} LIMIT {_MOST_GRANTS}", party=holder, start=grant.at - DAY, end=grant.at
        )
    }
    pending = [grant]
    while pending and len(found) < 4 * _MOST_GRANTS:
        link = pending.pop()
        found[link.seq] = link
        below = select(cx, "parent = :id AND action = 'grant' AND at <= :at", id=link.id, at=at)
        pending += [row for row in below if row.seq not in found]
    if party and party != holder:  # a delegation that does not name its parent
        handed = f"{HELD_BY} AND action = 'grant' AND standing = 'agent' AND at BETWEEN :start AND :end"
        found |= {row.seq: row for row in select(cx, handed, party=party, start=grant.at, end=at)}
    return sorted(found.values(), key=lambda row: (row.at, row.seq))


def _deeds(cx: Context, holder: str, chains: list[list[Approval]], end: int) -> list[GatedAction]:
    start = min(chain[-1].at for chain in chains)
    actions = {action for chain in chains for action in chain[-1].actions}
    deeds = gated_actions_by(cx, holder, start, end, _MOST_DEEDS, actions=actions)
    return [deed for deed in deeds if deed.action != "other"]


def _covers(cx: Context, chain: list[Approval], deed: GatedAction) -> bool:
    in_scope = chain[-1].at <= deed.at and not any(out_of_scope(chain, ask) for ask in deed.asks())
    return in_scope and not ended(cx, chain, deed.at)
