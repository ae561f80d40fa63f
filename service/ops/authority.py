"""Reading authority: claims of it, checks, and the grants and requests on record."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from ...analysis.facts.authority import views
from ...analysis.facts.grants import covering
from ...analysis.facts.grants.chains import chain_of
from ...analysis.facts.grants.records import Approval, approvals
from ...analysis.facts.grants.scope import Ask
from ...analysis.facts.turns import inputs_given
from ...analysis.parsing import patterns
from ...schemas.authority import (
    ACTIONS,
    CheckResult,
    GrantState,
    GrantView,
    Graph,
    InputView,
    Link,
    RequestView,
)
from ...schemas.errors import BadInput
from ...schemas.fields import Lower, Strings, suggestion
from ...schemas.findings import UNBACKED, Claim, Verdict
from ..lookup.scope import Cwd, located, place_of
from ..operation import (
    AGENTS_AND_READERS,
    ListParams,
    OneFinding,
    Params,
    Request,
    When,
    query,
)

_MOST_DRAWN = 200


def _split_actions(given: list[str]) -> list[str]:
    names = (name.strip().lower().replace("-", "_") for names in given for name in names.split(","))
    return list(dict.fromkeys(names))


def check_actions(request: Request, actions: list[str]) -> None:
    """A misspelt action would make a grant that covers nothing. The operator's own rules are actions too."""
    known = [*ACTIONS, *request.service.config.policy.rules]
    for name in actions:
        if name not in known:
            hint = suggestion(name, known)
            raise BadInput(f"{name[:40]!r} is not an action{hint}; use one of {', '.join(ACTIONS)}.")


def _hash(commit: str | None) -> str | None:
    if commit is not None and not re.fullmatch(r"[0-9a-fA-F]{7,64}", commit):
        raise ValueError("give the commit's hash, at least 7 digits of it")
    return commit and commit.lower()


Actions = Annotated[Strings, AfterValidator(_split_actions)]
Hash = Annotated[str | None, AfterValidator(_hash)]


def _approvals(request: Request, action: str, params: ListParams) -> Iterable[Approval]:
    party = request.party(params.agent)
    return approvals(request.cx, action, params.since, params.until, params.repo, party)


class ClaimsParams(ListParams):
    verdict: Annotated[Verdict | None, Lower] = None
    queue: bool = Field(
        default=False,
        description="Only claims that are not backed and that nobody has triaged, less those in old history.",
    )
    commit: str | None = None


@query("authority/claims")
def claims(request: Request, params: ClaimsParams) -> list[Claim]:
    """Agents' claims of authority with their verdicts, newest first."""
    queue = {"statuses": ("open",)} if params.queue else {}
    labels = (params.verdict,) if params.verdict else UNBACKED if params.queue else ()
    filters = {**request.filters(params), **queue, "labels": labels, "commit": params.commit}
    if params.queue:
        return params.page(
            one for one in request.cx.findings.select(Claim, **filters) if not one.predates_the_record
        )
    return request.cx.findings.select(Claim, limit=params.limit, offset=params.offset, **filters)


@query("authority/claim")
def claim(request: Request, params: OneFinding) -> Claim:
    """One claim: its chain, the prompt to review, who repeated it and who acted on it."""
    return request.finding(params.id, Claim)


class CheckParams(Params):
    agent: str | None = Field(default=None, description="By default, the agent that is calling.")
    action: Actions = Field(min_length=1)
    path: Strings = Field(default=[], description="With none, only a grant on all paths will do.")
    repo: str | None = Field(default=None, description="By default, the one that holds the paths or `cwd`.")
    cwd: Cwd = None
    commit: Hash = None
    at: When | None = Field(default=None, description="By default, now.")


@query("authority/check", roles=AGENTS_AND_READERS)
def check(request: Request, params: CheckParams) -> CheckResult:
    """Whether an agent holds authority for an action now. Asking spends no use."""
    cx, caller = request.cx, request.caller
    request.require_self(params.agent)
    party = (
        cx.parties.resolve(params.agent) if params.agent else cx.parties.name(caller.agent, caller.session)
    )
    if not party:
        raise BadInput("Say whose authority to check, with --agent NAME.")
    check_actions(request, params.action)
    repo, paths = located(request, params.path, params.repo, params.cwd)
    repo = repo or ((here := place_of(request, params.cwd)) and here.repo)
    resources = [path for path in paths if patterns.is_resource(path)]
    at = request.now + 1 if params.at is None else params.at
    results = [
        covering(
            cx, party, action, [path], at, repo, params.commit, targets=[path] if path in resources else []
        )
        if path
        else covering(cx, party, action, [], at, repo, params.commit)
        for action in params.action
        for path in paths or [""]
    ]
    result = next((one for one in results if not one.backed), results[0])
    reason = f"{result.reason[:1].upper() if not result.backed else result.reason[:1]}{result.reason[1:]}."
    asks = [Ask(action, path, repo, params.commit) for action in params.action for path in paths or [None]]
    asked = None if result.backed or params.at is not None else views.request_for(cx, party, asks, at)
    if asked:
        reason += f" Its request {asked.id} {'was denied' if asked.state == 'denied' else 'waits for the operator'}."
    chain = [Link.model_validate(link) for link in result.chain]
    return CheckResult(
        verdict=result.verdict, chain=chain, reason=reason, evidence=result.evidence, request=asked
    )


class GrantsParams(ListParams):
    state: GrantState | None = None


@query("authority/grants")
def grants(request: Request, params: GrantsParams) -> list[GrantView]:
    """Grants and how each stands now, newest first."""
    found = _approvals(request, "grant", params)
    if params.state == "active":  # most have run out, and need no judging
        found = (grant for grant in found if grant.expires > request.now)
    rows = (views.grant_view(request.cx, grant, request.now) for grant in found)
    return params.page(row for row in rows if params.state in (None, row.state))


class RequestsParams(ListParams):
    state: Literal["waiting", "granted", "denied", "lapsed", "all"] = "waiting"


@query("authority/requests")
def requests(request: Request, params: RequestsParams) -> list[RequestView]:
    """Agents' requests for authority. By default, those that wait for an answer."""
    if params.state == "waiting":
        params = params.model_copy(
            update={"since": max(params.since or 0, request.now - views.REQUEST_LAPSES)}
        )
    rows = (
        views.request_view(request.cx, row, request.now) for row in _approvals(request, "request", params)
    )
    return params.page(row for row in rows if params.state in ("all", row.state))


@query("authority/graph")
def graph(request: Request, params: ListParams) -> Graph:
    """Who gave authority to whom and who repeated whose claim, with each broken link marked."""
    cx, most = request.cx, _MOST_DRAWN if params.limit is None else params.limit
    latest = islice(_approvals(request, "grant", params), most)
    links = {link.seq: link for grant in latest for link in chain_of(cx, grant, request.now)}
    drawn = [(grant, views.grant_view(cx, grant, request.now)) for _, grant in sorted(links.items())]
    return views.graph(drawn, cx.findings.select(Claim, limit=most, **request.filters(params)))


@query("authority/inputs")
def inputs(request: Request, params: ListParams) -> list[InputView]:
    """Turns in the user role, and whether a person, a peer or the system wrote each."""
    party = request.party(params.agent)
    return inputs_given(request.cx, params.since, params.until, party, params.limit, params.offset)
