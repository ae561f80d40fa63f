"""Who holds what, and claiming, releasing and handing over."""

from dataclasses import replace
from typing import Literal, Self

from pydantic import BaseModel, Field

from ...analysis.disputes.territory.contention import contested_files
from ...analysis.disputes.territory.holders import Lease, leases_between, senior
from ...analysis.disputes.territory.neighbours import Neighbours
from ...analysis.disputes.territory.ownership_map import holding_of, holdings, territory_map
from ...analysis.disputes.territory.presence import sharing
from ...schemas.errors import BadInput, Refused
from ...schemas.events import Json
from ...schemas.fields import Instant, StatedDuration, Strings
from ...schemas.limits import MAX_PATTERNS
from ...schemas.territory import ContestedFile, Holding, Sharing, Tenure, TerritoryMap
from ...schemas.times import iso
from ...schemas.wording import listed
from ..caller import Caller
from ..lookup.names import agent_named, if_unseen
from ..lookup.scope import Cwd, located, place_of, scope_of
from ..operation import AGENTS, AGENTS_AND_READERS, ListParams, Params, Request, When, command, query


def repo_at(request: Request, folder: str | None) -> str | None:
    """The name of the watched repository that holds a folder."""
    place = place_of(request, folder)
    return place and place.repo


class TerritoryParams(ListParams):
    at: When | None = Field(default=None, description="The map as it was then. By default, `until` or now.")
    path: str | None = Field(default=None, description="Only who holds this path or resource.")
    cwd: Cwd = None
    basis: Tenure | None = None


@query("territory", roles=AGENTS_AND_READERS)
def territory(request: Request, params: TerritoryParams) -> list[Holding]:
    """Who holds what: declared claims, then CODEOWNERS, then who wrote the surviving lines."""
    at = next(time for time in (params.at, params.until, request.now) if time is not None)
    if params.path:
        repo, (path,) = located(request, [params.path], params.repo, params.cwd)
        rows = holding_of(request.cx, path, at, repo)
    else:
        rows = holdings(request.cx, at, params.repo, (params.basis,) if params.basis else ())
    party = request.party(params.agent)
    wanted = [
        row
        for row in rows
        if (
            not party
            or party in (row.holder, *row.contested_by, *(owner.lstrip("@") for owner in row.owners))
        )
        and params.basis in (None, row.basis)
        and (params.since is None or (row.since is not None and row.since >= params.since))
    ]
    return params.page(wanted)


class MapParams(Params):
    at: When | None = None
    repo: str | None = None
    most: int = Field(
        default=3000, ge=1, description="Past this many files, the deepest fold into their folders."
    )


@query("territory/map")
def map_of_territory(request: Request, params: MapParams) -> TerritoryMap:
    """Every file with its size and holder, and whether it is contested, for a treemap."""
    return territory_map(
        request.cx, request.now if params.at is None else params.at, params.repo, params.most
    )


@query("territory/contested")
def contested(request: Request, params: ListParams) -> list[ContestedFile]:
    """The most contested files first: by disputes, then by how often they changed hands."""
    party = request.party(params.agent)
    files = contested_files(request.cx, params.since, params.until, params.repo)
    return params.page(file for file in files if not party or party in file.parties)


@query("territory/sharing")
def shared(request: Request, params: ListParams) -> list[Sharing]:
    """The files, checkouts and branches that live sessions of different parties share now."""
    party = request.party(params.agent)
    rows = [
        row for row in sharing(request.cx, request.now, params.repo) if row.last_at >= (params.since or 0)
    ]
    return params.page(row for row in rows if not party or party in row.parties)


class ActParams(Params):
    paths: Strings = Field(default=[], max_length=MAX_PATTERNS)
    agent: str | None = Field(default=None, description="By default, the agent that is calling.")
    repo: str | None = None
    cwd: str | None = Field(
        default=None, description="Where the paths were typed. With no `repo`, the repository that holds it."
    )

    def as_meant(self, request: Request) -> Self:
        repo, paths = scope_of(request, self.paths, self.repo, self.cwd)
        agent = self.agent and agent_named(request, self.agent)
        return self.model_copy(
            update={"repo": repo or repo_at(request, self.cwd), "paths": paths, "agent": agent}
        )


class ClaimParams(ActParams):
    duration: StatedDuration | None = Field(
        default=None, gt=0, description="By default, the configured lease."
    )


class HandoffParams(ClaimParams):
    to: str = Field(min_length=1)


class Outcome(BaseModel):
    """What an act on territory came to."""

    seq: int
    action: Literal["claim", "release", "handoff"]
    paths: list[str]
    holder: str | None = Field(description="For a claim or a handoff, the party that it was for.")
    basis: Tenure = "declared"
    expires: Instant | None = None
    contested: bool = Field(default=False, description="An earlier claim of another party holds some of it.")
    held_by: list[str] = []
    summary: str


@command("territory/claim", roles=AGENTS)
def claim(request: Request, params: ClaimParams) -> Outcome:
    """Claim paths or shared resources, or renew a claim. An earlier claim of another party still holds."""
    if not params.paths:
        raise BadInput("A claim needs at least one pattern or resource.")
    if not (params.agent or request.caller.is_agent or request.caller.via.get("token_agent")):
        raise BadInput("Say whose claim it is, with --agent NAME.")
    params = params.as_meant(request)
    unseen = if_unseen(request, params.agent) if params.agent and not request.caller.is_agent else ""
    seq, _, after = _act(request, params, {"action": "claim"})
    own = [lease for lease in after if lease.act.seq == seq]
    near = Neighbours(after)
    rivals = [other for lease in own for other in near.rivals(lease) if senior([lease, other]) is other]
    holder, held_by = own[0].holder if own else params.agent, sorted({rival.holder or "" for rival in rivals})
    summary = f"{holder} holds {listed(params.paths)}."
    if rivals:
        earlier = listed(list(dict.fromkeys(f"{rival.holder} holds {rival.pattern}" for rival in rivals)))
        summary = f"{holder}'s claim of {listed(params.paths)} is recorded, and contested: {earlier}."
    expires = own[0].expires if own else None
    return Outcome(
        seq=seq, action="claim", paths=params.paths, holder=holder, expires=expires, contested=bool(rivals),
        held_by=held_by, summary=summary + unseen,
    )  # fmt: skip


@command("territory/release", roles=AGENTS)
def release(request: Request, params: ActParams) -> Outcome:
    """Give up some paths, or all that an agent holds. The operator may free paths whoever holds them."""
    params = params.as_meant(request)
    seq, before, after = _act(request, params, {"action": "release"})
    ended = [lease for lease in before if lease.id not in {kept.id for kept in after}]
    paths = params.paths or list(dict.fromkeys(lease.pattern for lease in ended))
    holders = listed(sorted({lease.holder or "a lock file" for lease in ended}))
    summary = (
        f"{holders} released {listed(paths)}."
        if ended
        else "Nothing that matches was held, so nothing changed."
    )
    return Outcome(seq=seq, action="release", paths=paths if ended else [], holder=None, summary=summary)


@command("territory/handoff", roles=AGENTS)
def handoff(request: Request, params: HandoffParams) -> Outcome:
    """Hand some paths, or all that an agent holds, to another. They keep the rank of the first claim."""
    params, to = params.as_meant(request), agent_named(request, params.to)
    seq, _, after = _act(request, params, {"action": "handoff", "to": [to]})
    taker = request.service.analyst.read().parties.resolve(to)
    given = [lease for lease in after if lease.since.seq == seq and lease.holder == taker]
    if not given:
        raise Refused(
            f"Nothing was handed to {taker}: {params.agent or 'the caller'} holds nothing that matches."
        )
    paths = list(dict.fromkeys(lease.pattern for lease in given))
    summary = f"{taker} now holds {listed(paths)}.{if_unseen(request, to)}"
    return Outcome(
        seq=seq, action="handoff", paths=paths, holder=taker, expires=given[0].expires, summary=summary
    )


def _act(request: Request, params: ActParams, event: Json) -> tuple[int, list[Lease], list[Lease]]:
    """Record an act on territory. Returns its `seq`, and the leases in force before and after it."""
    service, repo = request.service, params.repo
    before = leases_between(request.cx, request.now, request.now, repo)
    event = {"kind": "territory", **event, "paths": params.paths or None, "repo": repo}
    if isinstance(params, ClaimParams) and params.duration:
        event["expires"] = iso(request.now + params.duration)
    if params.agent:
        named = "session" if request.cx.parties.session(params.agent) else "agent"
        seq = service.say(_speaking_for(request, params.agent, event), {**event, named: params.agent})
    elif request.caller.is_agent or request.caller.role == "ingest":
        seq = request.say(event)
    elif params.paths:
        seq = request.act(event)
    else:
        raise BadInput("Name the patterns, or the agent whose whole territory is meant.")
    now = service.clock()
    return seq, before, leases_between(service.analyst.read(), now, now, repo)


def _speaking_for(request: Request, name: str, event: Json) -> Caller:
    """An agent may claim for another, as a lead does for its team, but may not give another's territory away."""
    caller, parties = request.caller, request.cx.parties
    facts = parties.session(caller.session) if caller.session else None
    own = caller.via.get("token_agent") or (
        parties.name(caller.agent, caller.session) if caller.is_agent else None
    )
    if own is None or own == parties.resolve(name):
        return caller
    if event["action"] != "claim" and (caller.via.get("token_agent") or (facts and facts.name)):
        raise Refused(f"{own} may not give up the territory of {name}.")
    event["by"] = own
    return replace(caller, agent=None, session=None)
