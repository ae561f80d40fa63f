"""Changing authority: granting, delegating, revoking, asking and denying."""

import os

from pydantic import Field

from ...analysis.facts.authority.views import grant_view
from ...analysis.facts.grants import covering
from ...analysis.facts.grants.records import ANYONE, HELD_BY, Approval, grant_by_id, select
from ...schemas.authority import (
    BASIC_ACTIONS,
    Granted,
)
from ...schemas.errors import BadInput, NotFound, Refused
from ...schemas.events import Json
from ...schemas.fields import StatedDuration, Strings
from ...schemas.limits import MAX_PATTERNS
from ...schemas.times import describe, iso
from ...schemas.wording import listed
from ..lookup.names import agent_named, if_unseen
from ..lookup.scope import Cwd, Scope, scope_of
from ..operation import (
    AGENTS,
    Params,
    Request,
    command,
)
from .authority import Actions, Hash, check_actions


class ScopeParams(Params):
    actions: Actions = Field(default=[])
    paths: Strings = Field(default=[], max_length=MAX_PATTERNS, description="No paths means all paths.")
    repo: str | None = None
    cwd: Cwd = None
    commit: Hash = None
    reason: str | None = Field(default=None, max_length=2000)

    def scope(self, request: Request) -> Scope:
        outside = not set(self.actions) <= set(BASIC_ACTIONS)
        return scope_of(request, self.paths, self.repo, self.cwd, outside=outside)


class GrantParams(ScopeParams):
    to: str | None = Field(default=None, description="An agent's name or session id, or `*` for any agent.")
    duration: StatedDuration | None = Field(
        default=None, gt=0, description="With none, it stands until revoked."
    )
    uses: int | None = Field(default=None, ge=1)
    may_delegate: bool = False
    parent: str | None = Field(
        default=None, description="For an agent: the grant of its own that it hands on."
    )
    request: str | None = Field(
        default=None, description="The request that this answers. It fills what is left out."
    )


@command("authority/grant", roles=AGENTS)
def grant(request: Request, params: GrantParams) -> Granted:
    """Give an agent authority. An agent may only hand on part of its own; anything else is an attempt."""
    check_actions(request, params.actions)
    asked = _asked(request, params.request) if params.request else None
    to = (params.to or "").strip()
    holder = (to if to == ANYONE else agent_named(request, to)) if to else asked and asked.holder
    actions = params.actions or (asked and asked.actions)
    if not holder or not actions:
        raise BadInput("A grant needs an agent (--to NAME) and at least one action (--action ACTION).")
    repo, paths = params.scope(request)
    paths = paths or (asked.paths if asked else [])
    event: Json = {
        "kind": "approval",
        "action": "grant",
        "grant": asked.id if asked else _new_id("g"),
        "holder": holder,
        "actions": actions,
        "paths": paths or None,
        "repo": repo or (asked and asked.repo),
        "commit": params.commit or (asked and asked.commit),
        "expires": params.duration and iso(request.now + params.duration),
        "uses": params.uses,
        "may_delegate": params.may_delegate or None,
        "parent": params.parent,
        "reason": params.reason or (asked and asked.note),
    }
    if params.parent and grant_by_id(request.cx, params.parent) is None:
        raise NotFound(f"There is no grant {params.parent[:40]}; `turfwatch authority list` shows them.")
    seq = _delegate(request, event) if params.parent and _is_agents(request) else _decide(request, event)
    limits = [f"for {describe(params.duration)}" if params.duration else "until revoked"]
    if params.uses:
        limits.append("1 use" if params.uses == 1 else f"{params.uses} uses")
    who = "Any agent" if holder == ANYONE else request.cx.parties.resolve(holder)
    what = ", ".join(actions).replace("*", "do anything")
    where = (", ".join(paths) or "all paths") + (f" in {event['repo']}" if event["repo"] else "")
    summary = f"{who} may {what} on {where}, {', '.join(limits)}."
    summary += if_unseen(request, holder) if to and to != ANYONE else ""
    return Granted(grant=event["grant"], seq=seq, summary=summary)


def _is_agents(request: Request) -> bool:
    return request.caller.is_agent or request.caller.role == "ingest"


def _decide(request: Request, event: Json) -> int:
    if request.caller.role != "operator" and not request.caller.is_agent:
        raise Refused("Only the operator may do this; an agent may ask with `turfwatch authority request`.")
    return request.act({**event, "origin": "human", "issuer": request.caller.name})


def _delegate(request: Request, event: Json) -> int:
    cx, caller = request.cx, request.caller
    issuer = cx.parties.name(caller.agent, caller.session)
    parent = grant_by_id(cx, event["parent"])
    if parent is None or not issuer or cx.parties.resolve(parent.holder) not in (issuer, ANYONE):
        return _decide(request, event)
    if not parent.may_delegate:
        raise Refused(f"The grant {parent.id} may not be delegated.")
    for action in event["actions"]:
        held = covering(cx, issuer, action, event["paths"], request.now + 1, event["repo"], event["commit"])
        if not held.backed:
            raise Refused(f"{issuer} cannot hand on what it does not hold: {held.reason}.")
    return request.say({**event, "origin": "agent", "issuer": issuer})


class RevokeParams(Params):
    grant: str | None = None
    agent: str | None = Field(default=None, description="Instead of one grant: all that this agent holds.")
    reason: str | None = Field(default=None, max_length=2000)


@command("authority/revoke", roles=AGENTS)
def revoke(request: Request, params: RevokeParams) -> Granted:
    """End a grant, and all that were delegated from it. What it backed before stays backed."""
    if bool(params.grant) == bool(params.agent):
        raise BadInput("Name the grant to revoke, or the agent whose grants all end (--agent NAME).")
    event = {"kind": "approval", "action": "revoke", "grant": params.grant, "reason": params.reason}
    if params.agent:
        return _revoke_all(request, params.agent, event)
    found = grant_by_id(request.cx, params.grant or "")
    if found is None:
        raise NotFound(
            f"There is no grant {(params.grant or '')[:40]}; `turfwatch authority list` shows them."
        )
    me = request.cx.parties.name(request.caller.agent, request.caller.session)
    takes_back = me and found.standing == "agent" and found.maker(request.cx) == me
    seq = request.say({**event, "origin": "agent", "issuer": me}) if takes_back else _decide(request, event)
    return Granted(
        grant=found.id, seq=seq, summary=f"{found.id} is revoked, with all that was delegated from it."
    )


def _revoke_all(request: Request, agent: str, event: Json) -> Granted:
    cx = request.cx
    party = agent if agent == ANYONE else cx.parties.resolve(agent_named(request, agent))
    held = select(cx, f"{HELD_BY} AND action = 'grant'", party=party)
    if not cx.parties.is_agent(party) and all(one.holder != party for one in held):
        raise NotFound(f"No grant to {party} is on record.{if_unseen(request, party)}")
    seq = _decide(request, {**event, "holder": party})
    summary = f"Every grant to {party} is revoked."
    shared = [one for one in held if one.holder == ANYONE != party and not one.commit]
    if left := [one.id for one in shared if grant_view(cx, one, request.now).state == "active"]:
        summary += f" It is still covered by what any agent holds: {listed(left)}."
    return Granted(grant="*", seq=seq, summary=summary)


class AskParams(ScopeParams):
    agent: str | None = Field(default=None, description="By default, the agent that is calling.")


@command("authority/request", roles=AGENTS)
def ask(request: Request, params: AskParams) -> Granted:
    """Ask the operator for authority. The request waits in the queue for a week."""
    caller = request.caller
    request.require_self(params.agent)
    holder = agent_named(request, params.agent) if params.agent else caller.agent or caller.session
    if not holder or not params.actions:
        raise BadInput("A request needs an agent (--agent NAME) and at least one action (--action ACTION).")
    check_actions(request, params.actions)
    id, (repo, paths) = _new_id("r"), params.scope(request)
    fields = {"grant": id, "holder": holder, "actions": params.actions, "paths": paths or None}
    more = {"repo": repo, "commit": params.commit, "reason": params.reason, "agent": caller.agent}
    seq = request.say({"kind": "approval", "action": "request", "origin": "agent", **fields, **more})
    return Granted(
        grant=id, seq=seq, summary=f"The request {id} waits for the operator. It is no approval yet."
    )


class DenyParams(Params):
    request: str
    reason: str | None = Field(default=None, max_length=2000)


@command("authority/deny")
def deny(request: Request, params: DenyParams) -> Granted:
    """Refuse a request. Doing the thing anyway is then `denied_then_done`."""
    asked = _asked(request, params.request)
    scope = {
        "holder": asked.holder,
        "actions": asked.actions,
        "paths": asked.paths or None,
        "repo": asked.repo,
    }
    seq = _decide(
        request, {"kind": "approval", "action": "deny", "grant": asked.id, **scope, "reason": params.reason}
    )
    return Granted(grant=asked.id, seq=seq, summary=f"The request {asked.id} is denied.")


def _asked(request: Request, id: str) -> Approval:
    # The first to use an id, so that nobody can widen a request between its being read and being granted.
    found = select(request.cx, "id = :id AND action = 'request' ORDER BY seq LIMIT 1", id=id)
    if not found:
        raise NotFound(f"There is no request {id[:40]}; `turfwatch authority requests` lists them.")
    return found[0]


def _new_id(prefix: str) -> str:
    return f"{prefix}-{os.urandom(4).hex()}"
