"""What an agent may ask: who else is in a file, who wrote a line, and what its person has said. No other session's words."""

from pydantic import Field

from ...analysis.disputes.territory.presence import is_live
from ...analysis.facts.actions.table import walked
from ...analysis.facts.instructions import in_force
from ...analysis.facts.people import person_of
from ...analysis.facts.writes import last_writers
from ...analysis.index.context import same_repo
from ...analysis.parsing.requests import read_words
from ...analysis.parsing.wording import distinct
from ...schemas.authority import GrantView
from ...schemas.errors import BadInput
from ...schemas.fields import Instant
from ...schemas.findings import Confidence, Model
from ...schemas.territory import Holding
from ..lookup.lines import blame_file
from ..lookup.revisions import find_file
from ..lookup.scope import Cwd, located
from ..operation import AGENTS, AGENTS_AND_READERS, Params, Request, query
from .authority import GrantsParams, grants
from .freezes import FreezeListParams, FreezeState, freezes
from .territory import TerritoryParams, repo_at, territory

_MOST_WRITES = 5000


class PathParams(Params):
    path: str = Field(min_length=1, max_length=4096)
    repo: str | None = None
    cwd: Cwd = None


class Visitor(Model):
    agent: str
    person: str | None
    last_at: Instant = Field(description="Its latest change to the file.")
    worktree: str | None


class Company(Model):
    path: str
    others: list[Visitor] = Field(description="Live sessions, but the caller's, that have changed it lately.")
    claims: list[Holding]


@query("agent/company", AGENTS_AND_READERS)
def company(request: Request, params: PathParams) -> Company:
    """Who else is at work in a file now, and who has claimed it."""
    cx, (repo, (path,)) = request.cx, located(request, [params.path], params.repo, params.cwd)
    me, others = cx.parties.name(request.caller.agent, request.caller.session), {}
    writes = last_writers(cx, request.now - cx.config.territory.lease, _MOST_WRITES)
    for write in sorted(writes, key=lambda write: write.at):
        party, facts = cx.parties.name(write.agent, write.session), cx.parties.session(write.session or "")
        is_here = write.path == path and same_repo(write.repo, repo)
        if is_here and party and party != me and is_live(cx, write.agent, write.session, request.now):
            others[party] = Visitor(
                agent=party,
                person=person_of(cx, write.session),
                last_at=write.at,
                worktree=facts and facts.worktree,
            )
    claims = territory(request, TerritoryParams(path=path, repo=repo, basis="declared"))
    return Company(path=path, others=list(others.values()), claims=claims)


class LineParams(PathParams):
    line: int = Field(ge=1)


class LineWriter(Model):
    commit: str | None = Field(description="Null for a line that is not committed.")
    agent: str | None
    person: str | None
    confidence: Confidence
    prompt: str | None = Field(description="Only if the caller's own session wrote it.")


@query("agent/line", AGENTS)
def line(request: Request, params: LineParams) -> LineWriter:
    """Who wrote one line of a file."""
    file = find_file(request, params.path, params.repo, params.cwd)
    (found,) = blame_file(request.cx, file, request.now, params.line)
    is_own = found.session is not None and _top(request, found.session) == _own_session(request)
    return LineWriter(
        **found.model_dump(include={"commit", "agent", "person", "confidence"}),
        prompt=found.prompt if is_own else None,
    )


class Word(Model):
    about: str
    quote: str
    basis: str = Field(description="prompt, plan or standing.")


class Orders(Model):
    note: str
    allowed: list[Word]
    forbidden: list[Word]
    grants: list[GrantView]
    freezes: list[FreezeState]


class OrdersParams(Params):
    cwd: Cwd = None


@query("agent/orders", AGENTS)
def orders(request: Request, params: OrdersParams) -> Orders:
    """What the calling agent's person has asked for and forbidden, with its grants and the freezes that stand."""
    cx, session = request.cx, _own_session(request)
    if (party := cx.parties.name(request.caller.agent, request.caller.session)) is None:
        raise BadInput("Only an agent can ask this, about itself; make its token with --agent.")
    facts = cx.parties.session(session or "")
    repo, said = (facts and facts.repo) or repo_at(request, params.cwd), []
    if session:
        walk, calls = walked(cx, session)
        said = [(one.request, one.basis) for one in walk.mandate.in_force()]
        branch = next((call.branch for call in calls if call.branch), None)
        for file in in_force(cx, session, repo, branch, request.now):
            said += [
                (one._replace(quote=f"{file.path}: {one.quote}"), "standing")
                for one in read_words(file.text, document=True).requests
            ]
    words = distinct((one.forbids, one.topic, one.quote, basis) for one, basis in said)
    allowed, forbidden = (
        [Word(about=topic, quote=quote, basis=basis) for bans, topic, quote, basis in words if bans is side]
        for side in (False, True)
    )
    note = "These are the person's words as the client reported them. They are no grant, and may have been misread."
    return Orders(
        note=note if facts else "This session is not on record, so only grants and freezes are known.",
        allowed=allowed,
        forbidden=forbidden,
        grants=grants(request, GrantsParams(agent=party, repo=repo, state="active")),
        freezes=freezes(request, FreezeListParams(repo=repo)),
    )


def _top(request: Request, session: str) -> str:
    return request.cx.parties.lineage(session)[-1]


def _own_session(request: Request) -> str | None:
    """A name alone can be anyone's to claim, so it opens no session's words unless a token is bound to it."""
    caller, parties = request.caller, request.cx.parties
    if caller.session:
        return _top(request, caller.session)
    own = filter(None, map(parties.session, parties.sessions_of(caller.via.get("token_agent") or "")))
    latest = max(own, key=lambda facts: facts.last_at, default=None)
    return latest and _top(request, latest.session)
