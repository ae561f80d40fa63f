"""Counts the uses of grants that have a limited number.

A use is one action in the grant's scope, by its holder or by anyone it was delegated to. When several
grants would cover an action, it spends the oldest that has a use left. A claim spends nothing.
"""

from collections import defaultdict
from math import inf

from ....schemas.times import DAY, MINUTE
from ...index.context import Context
from .chains import Fault, chain_of, ended, out_of_scope, unsound
from .gated import GatedAction, gated_actions_by
from .records import ANYONE, HELD_BY, Approval, select

_MOST_ACTIONS = 5000
"""Actions of one holder that are read, from the time of the grant."""
_MOST_GRANTS = 50


def used_up(cx: Context, party: str | None, chain: list[Approval], at: int, call: int | None) -> Fault | None:
    """The link whose uses were all spent before a time. `call` is being judged, so it spends none."""
    for link in chain:
        if link.uses is not None and len(uses := uses_of(cx, party, link, at, call)) >= link.uses:
            times = {0: "no uses", 1: "one use"}.get(link.uses, f"{link.uses} uses")
            reason = f"allowed {times}" + (f", spent by event {uses[-1].seq}" if uses else "")
            since = uses[-1].at if uses else link.at
            return Fault(
                "exceeds_scope", link, reason, [gated.seq for gated in uses[-20:]], spent=True, since=since
            )
    return None


def uses_left(cx: Context, party: str, grant: Approval, at: int) -> float:
    """How many more actions a grant's chain allows. Infinite if no link has a number of uses."""
    chain = chain_of(cx, grant, at)
    return min(
        (link.uses - len(uses_of(cx, party, link, at)) for link in chain if link.uses is not None),
        default=inf,
    )


def uses_of(
    cx: Context, party: str | None, grant: Approval, at: int, call: int | None = None
) -> list[GatedAction]:
    """The actions that spent a grant before a time. For a grant to anyone, only `party`'s are counted."""
    chains: dict[str, list[list[Approval]]] = defaultdict(list)
    for leaf in _competing(cx, party, grant, at):
        holder = party if leaf.holder == ANYONE else cx.parties.resolve(leaf.holder)
        if holder and not unsound(cx, chain := chain_of(cx, leaf, at)):
            chains[holder].append(chain)
    # Most grants are spent soon after they are made, so a short span is read before a long one.
    span = MINUTE
    while True:
        end = min(grant.at + span, at - 1)
        gated_actions = [
            gated for holder, held in chains.items() for gated in _gated_actions(cx, holder, held, end)
        ]
        uses = _allot(cx, grant, chains, [gated for gated in gated_actions if gated.seq != call])
        if len(uses) == grant.uses or end == at - 1:
            return uses
        span *= 8


def _allot(
    cx: Context, grant: Approval, chains: dict[str, list[list[Approval]]], gated_actions: list[GatedAction]
) -> list[GatedAction]:
    spent: dict[int, list[GatedAction]] = defaultdict(list)
    for gated in sorted(gated_actions, key=lambda gated: gated[:2]):
        if len(spent[grant.seq]) == grant.uses:
            break
        for chain in chains[gated.party or ""]:
            limited = [link for link in chain if link.uses is not None]
            if any(spent[link.seq] and spent[link.seq][-1].seq == gated.seq for link in limited):
                break  # `git commit && git push` is one call, and one use
            if all(len(spent[link.seq]) < (link.uses or 0) for link in limited) and _covers(cx, chain, gated):
                for link in limited:
                    spent[link.seq].append(gated)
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


def _gated_actions(cx: Context, holder: str, chains: list[list[Approval]], end: int) -> list[GatedAction]:
    start = min(chain[-1].at for chain in chains)
    actions = {action for chain in chains for action in chain[-1].actions}
    gated_actions = gated_actions_by(cx, holder, start, end, _MOST_ACTIONS, actions=actions)
    return [gated for gated in gated_actions if gated.action != "other"]


def _covers(cx: Context, chain: list[Approval], gated: GatedAction) -> bool:
    in_scope = chain[-1].at <= gated.at and not any(out_of_scope(chain, ask) for ask in gated.asks())
    return in_scope and not ended(cx, chain, gated.at)
