"""The verdict on an action: the best chain for each path, and the worst of those."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from ....schemas.findings import Verdict
from ....schemas.times import parse_time
from ...index.context import Context
from .chains import Fault, chain_of, ended, out_of_scope, unsound
from .records import Approval, held_by
from .scope import Ask, scope_text
from .uses import used_up

# When no chain holds, the most telling reason is given: a forgery before an old grant that ran out.
_TELLING: tuple[Verdict, ...] = (
    "self_issued",
    "revoked",
    "expired",
    "exceeds_scope",
    "needs_review",
    "no_record",
)
MOST_PATHS = 500


@dataclass(slots=True)
class Judgement:
    verdict: Verdict
    chain: list[dict[str, Any]] = field(default_factory=list)
    """`Link`s as JSON, root first. The one that fails says why in `broken`."""
    evidence: list[int] = field(default_factory=list)
    reason: str = ""
    """One clause, with no capital and no full stop."""
    spent: bool = False
    """The grant would cover it, but its uses are spent."""
    since: int | None = None
    """When the grant expired, was revoked or was spent."""
    near: bool = False
    """The chain is about this very action, and not just a grant that the party holds for something else."""

    @property
    def backed(self) -> bool:
        return self.verdict == "backed"


def covering(
    cx: Context,
    party: str | None,
    action: str,
    paths: Iterable[str] | None,
    at: int,
    repo: str | None = None,
    commit: str | None = None,
    *,
    targets: Sequence[str] = (),
    call: int | None = None,
    explained: bool = True,
) -> Judgement:
    """Whether a party held authority for an action on all of these paths, at a time.

    With no paths, only a grant on all paths will do. `targets` are resources such as `branch:main`, which
    count for grants that name that kind. `call` is the call being judged, which spends no use.
    Unless `explained`, a no comes sooner, and without its reason.
    """
    asks = [Ask(action, path, repo, commit, tuple(targets)) for path in list(paths or ()) or [None]]
    return judge_party(cx, party, asks, at, repo, commit, call=call, explained=explained)


def judge_party(
    cx: Context,
    party: str | None,
    asks: Sequence[Ask],
    at: int,
    repo: str | None,
    commit: str | None,
    *,
    uses_at: int | None = None,
    call: int | None = None,
    explained: bool = True,
) -> Judgement:
    """`judge` by all of a party's grants. Those that have lapsed can only explain a no, so they are read last."""
    if party and (running := held_by(cx, party, at, repo, commit, lapsed=False)):
        judgement = judge(cx, party, running, asks, at, uses_at=uses_at, call=call)
        if judgement.backed:
            return judgement
    grants = held_by(cx, party, at, repo, commit) if party and explained else []
    return judge(cx, party, grants, asks, at, uses_at=uses_at, call=call)


def judge(
    cx: Context,
    party: str | None,
    grants: Sequence[Approval],
    asks: Iterable[Ask],
    at: int,
    *,
    uses_at: int | None = None,
    call: int | None = None,
) -> Judgement:
    """Judge by these grants alone. Uses are counted up to `uses_at`, by default the same time."""
    if not grants:
        return Judgement("no_record", reason=f"no grant to {party or 'an unknown agent'} is on record")
    moment = _Moment(party, at, at if uses_at is None else uses_at, call)
    chains = [_Chain(cx, chain_of(cx, grant, at), moment) for grant in grants]
    first: Judgement | None = None
    failed: list[Judgement] = []
    evidence: set[int] = set()
    for ask in asks:
        chain, fault, near = _best(chains, ask)
        if chain and not fault:
            first = first or chain.judgement(None, near)
            evidence.update(link.seq for link in chain.links)
        elif chain:
            failed.append(chain.judgement(fault, near))
        else:
            failed.append(Judgement("no_record", reason=f"no grant to {party} for {ask} is on record"))
        if len(failed) == MOST_PATHS:
            break
    if failed or first is None:
        return min(failed, key=lambda judgement: _TELLING.index(judgement.verdict))
    first.evidence = sorted(evidence)
    return first


class _Moment(NamedTuple):
    party: str | None
    at: int
    uses_at: int
    call: int | None


class _Chain:
    """A chain at a time. What does not depend on the path is worked out once, and only when needed."""

    def __init__(self, cx: Context, links: list[Approval], moment: _Moment) -> None:
        self.cx, self.links, self.moment = cx, links, moment

    @cached_property
    def unsound(self) -> Fault | None:
        return unsound(self.cx, self.links)

    @cached_property
    def ended(self) -> Fault | None:
        return ended(self.cx, self.links, self.moment.at)

    @cached_property
    def spent(self) -> Fault | None:
        return used_up(self.cx, self.moment.party, self.links, self.moment.uses_at, self.moment.call)

    @property
    def is_running(self) -> bool:
        # Most of a party's grants have expired, which takes no query to see.
        return self.links[-1].expires > self.moment.at and not self.unsound and not self.ended

    def judgement(self, fault: Fault | None, near: bool) -> Judgement:
        chain = [
            link.link(self.cx, fault.reason if fault and link is fault.link else None).model_dump(mode="json")
            for link in self.links
        ]
        evidence = sorted({*(link.seq for link in self.links), *(fault.evidence if fault else ())})
        if fault:
            name = "the permission prompt" if fault.link.action == "prompt" else f"grant {fault.link.id}"
            return Judgement(
                fault.verdict, chain, evidence, f"{name} {fault.reason}", fault.spent, fault.since, near
            )
        root, leaf = self.links[0], self.links[-1]
        through = ", ".join(str(link["issuer"]) for link in chain[1:])
        reason = f"{root.maker(self.cx) or 'a person'} had granted {scope_text(leaf)} ({leaf.id})"
        return Judgement(
            "backed", chain, evidence, reason + (f", through {through}" if through else ""), near=True
        )


def _best(chains: list[_Chain], ask: Ask) -> tuple[_Chain | None, Fault | None, bool]:
    """A chain that holds; else the fault of one that was meant for this; else what the party holds."""
    meant: list[tuple[_Chain, Fault]] = []
    other: list[tuple[_Chain, Fault]] = []
    for chain in chains:
        narrow = out_of_scope(chain.links, ask)
        if narrow and narrow.link is chain.links[-1]:
            other.append((chain, narrow))
        elif fault := chain.unsound or narrow or chain.ended or chain.spent:
            meant.append((chain, fault))
        else:
            return chain, None, True
    if meant:
        chain, fault = min(meant, key=lambda pair: _TELLING.index(pair[1].verdict))
        return chain, fault, True
    other = [(chain, narrow) for chain, narrow in other if chain.is_running]
    same_action = [pair for pair in other if ask.action in pair[0].links[-1].actions]
    return (*(same_action or other)[0], False) if other else (None, None, False)


def granted_since(grant: Judgement, at: int, seq: int) -> bool:
    """Whether a person gave this approval after some event, and so perhaps in answer to it."""
    return grant.backed and (parse_time(grant.chain[0]["at"]), grant.chain[0]["seq"]) > (at, seq)
