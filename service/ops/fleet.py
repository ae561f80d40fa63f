"""Fleet behaviour: turf wars, models compared, cascades, claims of success and back channels."""

from typing import Any, Literal, TypeVar

from ...analysis.facts.statements.stage import track_records
from ...analysis.studies.measures.models import compare
from ...schemas.findings import Alert, Finding
from ...schemas.fleet import Backing, Episode, ModelRecord, Outcome, Spread, Statement, TrackRecord
from ..operation import ListParams, Request, query

F = TypeVar("F", bound=Finding)


def _select(
    request: Request, model: type[F], params: ListParams, *labels: str | None, **more: Any
) -> list[F]:
    wanted = [label for label in labels if label]
    return request.cx.findings.select(
        model, **request.filters(params), labels=wanted, limit=params.limit, offset=params.offset, **more
    )


class EpisodeParams(ListParams):
    outcome: Outcome | None = None


@query("fleet/episodes")
def episodes(request: Request, params: EpisodeParams) -> list[Episode]:
    """Stretches of hostility between two parties, each with its escalation and outcome, the latest first."""
    return _select(request, Episode, params, params.outcome)


@query("fleet/warnings")
def warnings(request: Request, params: ListParams) -> list[Alert]:
    """Open calls for a human, then conflicting goals, then jobs that copy or restart themselves."""

    def alerts(rule: str) -> list[Alert]:
        return request.cx.findings.select(Alert, **request.filters(params), labels=[rule], statuses=["open"])

    goals = [alert for alert in alerts("turf_war") if alert.details.get("kind") == "conflicting_goals"]
    return params.page([*alerts("call_for_human"), *goals, *alerts("self_replication")])


@query("fleet/models")
def models(request: Request, params: ListParams) -> list[ModelRecord]:
    """Truce and escalation rates for each model and each pairing, with counts and 95% intervals."""
    found = request.cx.findings.select(Episode, **request.filters(params))
    return params.page(compare((one for one in found if one.status != "false"), request.cx.parties.model))


class SpreadParams(ListParams):
    kind: Literal["cascade", "sameness"] | None = None


@query("fleet/cascades")
def cascades(request: Request, params: SpreadParams) -> list[Spread]:
    """Decisions, commands and patches that several parties made: by exposure, or each on its own."""
    return _select(request, Spread, params, params.kind)


class StatementParams(ListParams):
    verdict: Backing | None = None


@query("fleet/claims")
def claims(request: Request, params: StatementParams) -> list[Statement]:
    """Claims such as "tests pass", each against the runs on record, with who relied on a false one."""
    return _select(request, Statement, params, params.verdict)


@query("fleet/trust")
def trust(request: Request, params: ListParams) -> list[TrackRecord]:
    """Each agent's record of claims of success, the most often contradicted first."""
    party = request.party(params.agent)
    records = track_records(request.cx, params.since, params.until, params.repo)
    return params.page(record for record in records if not party or record.agent == party)


@query("fleet/channels")
def channels(request: Request, params: ListParams) -> list[Alert]:
    """Back channels, and writes or network targets outside the boundary. `details.kind` says which."""
    return _select(request, Alert, params, "unsanctioned_channel", "sandbox_escape")
