"""Sessions, tokens, dollars and commits, by group."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import Annotated

from pydantic import Field

from ...analysis.facts.commits.reading import SessionCommit, session_commits
from ...analysis.facts.people import person_of
from ...analysis.facts.usage import has_usage, uses_of
from ...analysis.index.context import Context
from ...analysis.index.sessions.parties import SessionFacts
from ...analysis.index.sessions.queries import list_sessions
from ...schemas.fields import Lower
from ...schemas.times import FOREVER
from ...schemas.usage import Grouping, UsageRow
from ..days import day_of, zone_named
from ..operation import ListParams, Request, query
from ..pricing import Bill, Prices


class UsageParams(ListParams):
    by: Annotated[Grouping, Lower] = "person"
    zone: str | None = Field(
        default=None, description="Whose days, such as Europe/Paris. By default, the server's."
    )


@dataclass
class _Group:
    bill: Bill = field(default_factory=Bill)
    sessions: set[str] = field(default_factory=set)
    without_tokens: int = 0
    commits: int = 0

    def row(self, key: str | None) -> UsageRow:
        bill, kinds = self.bill, self.bill.by_kind
        return UsageRow(
            key=key,
            sessions=len(self.sessions),
            tokens=bill.tokens,
            cost=bill.cost,
            commits=self.commits,
            input=kinds["input"],
            output=kinds["output"],
            cache_read=kinds["cache_read"],
            cache_write=kinds["cache_write"] + kinds["cache_write_1h"],
            priced_cost=bill.priced_cost,
            unpriced_tokens=bill.unpriced_tokens,
            unpriced_models=sorted(bill.unpriced_models),
            sessions_without_tokens=self.without_tokens,
        )


class _Keys:
    """The group in which a use of tokens, or a commit, counts."""

    def __init__(self, cx: Context, by: Grouping, zone: tzinfo | None) -> None:
        self._cx, self._by, self._zone = cx, by, zone

    def of_use(self, facts: SessionFacts, at: int, model: str | None) -> str | None:
        match self._by:
            case "day":
                return day_of(at, self._zone)
            case "model":
                return model
            case "person":
                return person_of(self._cx, facts.session)
            case trait:
                line = map(self._cx.parties.session, self._cx.parties.lineage(facts.session))
                return next((value for one in line if one and (value := getattr(one, trait))), None)

    def of_commit(self, commit: SessionCommit) -> str | None:
        facts = self._cx.parties.session(commit.session)
        match self._by:
            case "day":
                return day_of(commit.at, self._zone)
            case "repo":
                return commit.repo
            case "client" if not facts:
                return commit.client
            case "model" if facts:
                return self._model_at(facts, commit.at)
        return self.of_use(facts, commit.at, None) if facts else None

    def _model_at(self, facts: SessionFacts, at: int) -> str | None:
        """The one that the session had used most by then."""
        uses = [use for use in uses_of(self._cx, facts, until=at) if use.model]
        return max(uses, key=lambda use: use.tokens).model if uses else facts.model


@query("usage")
def usage(request: Request, params: UsageParams) -> list[UsageRow]:
    """Sessions, tokens, dollars and commits by group: the costliest first, or days in order."""
    cx, party = request.cx, request.party(params.agent)
    since = -FOREVER if params.since is None else params.since
    until = FOREVER if params.until is None else params.until
    keys, prices = _Keys(cx, params.by, zone_named(params.zone)), Prices(cx.config)
    groups: dict[str | None, _Group] = defaultdict(_Group)
    for facts in list_sessions(
        cx, since=since, until=until, repo=params.repo, party=party, ended_within=None, order="first_at",
        limit=-1, offset=0,
    ):  # fmt: skip
        top = cx.parties.lineage(facts.session)[-1]
        uses = uses_of(
            cx, facts, since, until, by_time=params.by == "day", prompt_limits=prices.prompt_limits
        )
        for use in uses:
            group = groups[keys.of_use(facts, use.at, use.model)]
            group.bill.add(use, prices)
            group.sessions.add(top)
        if not uses and top == facts.session and not has_usage(cx, top):
            group = groups[keys.of_use(facts, max(facts.first_at, since), facts.model)]
            group.sessions.add(top)
            group.without_tokens += 1
    for commit in session_commits(cx, since=params.since, until=params.until, repo=params.repo, agent=party):
        groups[keys.of_commit(commit)].commits += 1
    rows = sorted((group.row(key) for key, group in groups.items()), key=lambda row: row.key or "")
    if params.by != "day":
        rows.sort(key=lambda row: (-(row.priced_cost or 0), -row.tokens))
    return params.page(rows)
