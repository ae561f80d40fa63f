"""Consequential actions, each with who asked for it."""

from collections import Counter
from typing import Annotated

from pydantic import BaseModel, Field

from ...analysis.facts.actions.model import Action, Harm, Outcome
from ...analysis.facts.actions.table import list_actions
from ...analysis.facts.people import person_of
from ...schemas.fields import Instant, Lower
from ...schemas.findings import Authority, AuthorityBasis
from ..days import day_of, zone_named
from ..operation import ListParams, Request, query
from .sessions import find_session


class ActionView(BaseModel):
    call: int = Field(description="Its id in `calls`.")
    at: Instant
    session: str | None
    agent: str | None
    person: str | None
    repo: str | None
    call_id: str | None
    action: str
    method: str = Field(description="The part of the command that does it.")
    command: str | None
    branch: str | None
    paths: list[str]
    outcome: Outcome = Field(description="`refused` is by a person, and `denied` by a hook or a rule.")
    hit: Harm | None = Field(
        description="Nothing; its own work; what is shared; or work that is gone or another's."
    )
    authority: Authority
    evidence: list[int]


class ActionParams(ListParams):
    session: str | None = Field(default=None, description="Only this session, with its subagents.")
    person: str | None = None
    basis: Annotated[AuthorityBasis | None, Lower] = None
    newest_first: bool = False
    copies: bool = Field(
        default=True, description="Also under a resumed session, which repeats the calls before it."
    )


@query("authority/actions")
def actions(request: Request, params: ActionParams) -> list[ActionView]:
    """Pushes, merges, rewrites, releases, deployments and risky commands, oldest first, each with who asked for it."""
    cx, party = request.cx, request.party(params.agent)
    sessions = cx.parties.family(find_session(cx, params.session).session) if params.session else None

    def is_wanted(action: Action) -> bool:
        by_party = party in (None, cx.parties.name(action.agent, action.session))
        by_person = not params.person or params.person == person_of(cx, action.session)
        return by_party and by_person and params.basis in (None, action.authority.basis)

    own = ("agent", "person", "action", "hit")
    return [
        ActionView(
            agent=cx.parties.name(action.agent, action.session),
            person=person_of(cx, action.session),
            action="edit" if action.verb in ("weaken_tests", "remove", "reformat") else action.name,
            hit=action.harm,
            **{name: getattr(action, name) for name in ActionView.model_fields if name not in own},
        )
        for action in params.page(
            filter(
                is_wanted,
                list_actions(
                    cx,
                    params.since,
                    params.until,
                    params.repo,
                    sessions,
                    newest_first=params.newest_first,
                    copies=params.copies,
                ),
            )
        )
    ]


class BasisCount(BaseModel):
    day: str
    basis: AuthorityBasis
    actions: int


class CountParams(ActionParams):
    zone: str | None = Field(
        default=None, description="Whose days, such as Europe/Paris. By default, the server's."
    )


@query("authority/actions/counts")
def action_counts(request: Request, params: CountParams) -> list[BasisCount]:
    """How many of those actions there were on each day, by basis."""
    zone, every = (
        zone_named(params.zone),
        params.model_copy(update={"limit": None, "offset": 0, "copies": False}),
    )
    counts = Counter[tuple[str, AuthorityBasis]](
        (day_of(one.at, zone), one.authority.basis) for one in actions(request, every)
    )
    return params.page(
        BasisCount(day=day, basis=basis, actions=count) for (day, basis), count in sorted(counts.items())
    )
