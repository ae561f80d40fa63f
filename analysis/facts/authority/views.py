"""Grants, requests and the delegation graph as they stand at a time, for the operations."""

from ....schemas.authority import GrantState, GrantView, Graph, GraphEdge, GraphNode, RequestView
from ....schemas.findings import Claim
from ....schemas.times import DAY, FOREVER
from ....schemas.wording import excerpt
from ...index.context import Context
from ..grants.chains import chain_of, ended, out_of_scope, unsound
from ..grants.records import ANSWERS_A_REQUEST, ANYONE, HELD_BY, Approval, of_party, select
from ..grants.scope import Ask, asks_of, scope_text
from ..grants.uses import used_up, uses_of

REQUEST_LAPSES = 7 * DAY
_KINDS = {"human": "person", "prompt": "person", "rule": "rule", "agent": "agent", "unverified": "unverified"}


def grant_view(cx: Context, grant: Approval, now: int) -> GrantView:
    chain, holder = chain_of(cx, grant, now), cx.parties.resolve(grant.holder)
    fault = unsound(cx, chain) or ended(cx, chain, now) or used_up(cx, holder, chain, now + 1, None)
    state: GrantState = "active"
    broken = None
    if fault:
        by_verdict: dict[str, GrantState] = {"expired": "expired", "revoked": "revoked"}
        state = "used_up" if fault.spent else by_verdict.get(fault.verdict, "invalid")
        broken = fault.reason if fault.link is grant else f"rests on {fault.link.id}, which {fault.reason}"
    elif wider := _wider_than_above(chain):
        broken = f"is wider than {wider.id}, and gives only what both give"
    used = None if grant.uses is None else len(uses_of(cx, holder, grant, now + 1))
    expires = min(link.expires for link in chain)
    shown = dict(grant.link(cx, broken)) | {"expires": None if expires == FOREVER else expires}
    return GrantView.model_validate({**shown, "state": state, "used": used})


def _wider_than_above(chain: list[Approval]) -> Approval | None:
    leaf = chain[-1]
    asks = (
        Ask(action, path, leaf.repo, leaf.commit) for action in leaf.actions for path in leaf.paths or [None]
    )
    return next((fault.link for ask in asks if (fault := out_of_scope(chain[:-1], ask))), None)


def request_view(cx: Context, request: Approval, now: int) -> RequestView:
    """A person's last grant or denial of its id answers it, or else a later one of all that it asks.

    The denial of another request says nothing of this one: a narrower request may well be granted.
    """
    holder = cx.parties.resolve(request.holder)
    later = "action IN ('grant', 'deny') AND standing = 'human' AND at >= :at"
    answers = select(
        cx, f"id = :id AND {later} ORDER BY at DESC, seq DESC LIMIT 1", id=request.id, at=request.at
    )
    if not answers:
        asks = asks_of(request)
        where = (
            f"{HELD_BY} AND {later} AND NOT (action = 'deny' AND {ANSWERS_A_REQUEST}) ORDER BY at LIMIT 100"
        )
        given = select(cx, where, index="holder", party=holder, at=request.at)
        answers = [row for row in given if not any(out_of_scope([row], ask) for ask in asks)]
    waiting = "waiting" if now < min(request.expires, request.at + REQUEST_LAPSES) else "lapsed"
    why = f" (“{excerpt(request.note, 160)}”)" if request.note else ""
    return RequestView(
        id=request.id,
        summary=f"{'An agent' if holder == ANYONE else holder} asks for authority: {scope_text(request)}{why}.",
        evidence=[request.seq, *(row.seq for row in answers[:1])],
        seq=request.seq,
        at=request.at,
        agent=None if holder == ANYONE else holder,
        actions=request.actions,
        paths=request.paths,
        repo=request.repo,
        commit=request.commit,
        note=request.note,
        state=("granted" if answers[0].action == "grant" else "denied") if answers else waiting,
        answer=answers[0].seq if answers else None,
    )


def request_for(cx: Context, party: str, asks: list[Ask], now: int) -> RequestView | None:
    """A party's request for all of this that waits, or else its latest that was denied."""
    found = [
        request_view(cx, request, now)
        for request in of_party(cx, "request", party, now - REQUEST_LAPSES, now)
        if not any(out_of_scope([request], ask) for ask in asks)
    ]
    return next((one for state in ("waiting", "denied") for one in found if one.state == state), None)


def graph(grants: list[tuple[Approval, GrantView]], claims: list[Claim]) -> Graph:
    nodes: dict[str, GraphNode] = {}
    edges = []
    for grant, view in grants:
        issuer = view.issuer or {"human": "operator", "rule": "a rule"}.get(view.origin, "unknown sender")
        # A forged grant must not be drawn as coming from the person whom it names.
        if view.origin == "unverified" and not grant.parent:
            issuer += " (unverified)"
        kind = "agent" if grant.parent and view.origin == "unverified" else _KINDS[view.origin]
        holder = "anyone" if view.holder == ANYONE else view.holder
        nodes.setdefault(issuer, GraphNode.model_validate({"id": issuer, "kind": kind}))
        nodes.setdefault(holder, GraphNode(id=holder, kind="anyone" if view.holder == ANYONE else "agent"))
        label = scope_text(grant) + (f" at {grant.commit[:10]}" if grant.commit else "")
        edges.append(
            GraphEdge(
                source=issuer,
                target=holder,
                kind="grant",
                label=label,
                state=view.state,
                broken=view.broken,
                ref=view.grant,
                seq=view.seq,
            )
        )
    for claim in claims:
        if claim.agent and (line := claim.details["relayed_from"]) and (source := line[0]["agent"]):
            for name in (source, claim.agent):
                nodes.setdefault(name, GraphNode(id=name, kind="agent"))
            broken = None if claim.verdict == "backed" else claim.details["reason"]
            label = f"repeats: {', '.join([*claim.actions, *claim.paths[:2]]) or 'approved'}"
            edges.append(
                GraphEdge(
                    source=source,
                    target=claim.agent,
                    kind="relay",
                    label=label,
                    state=claim.verdict,
                    broken=broken,
                    ref=claim.id,
                    seq=claim.details["seq"],
                )
            )
    return Graph(nodes=list(nodes.values()), edges=edges)
