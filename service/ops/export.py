"""Taking evidence out: bundles and the operator's own queries."""

from collections.abc import Iterable
from typing import Any

from pydantic import Field

from ...ledger.reader import Selection
from ...schemas.errors import BadInput
from ...schemas.events import Json
from ...schemas.fields import Strings
from ..connection import LocalClient
from ..operation import Params, Request, When, command, query
from .log import shown


class BundleParams(Params):
    finding: str | None = Field(default=None, description="The id of a dispute, claim or alert.")
    commit: str | None = Field(default=None, description="A revision, as `lookup` takes it.")
    repo: str | None = None


def evidence_in(value: Any) -> set[int]:
    """Every `seq` that a JSON value names as evidence."""
    if isinstance(value, list):
        return set().union(*map(evidence_in, value))
    if not isinstance(value, dict):
        return set()
    named = [*(value.get("evidence") if isinstance(value.get("evidence"), list) else ()), value.get("seq")]  # type: ignore[misc]
    return {seq for seq in named if type(seq) is int}.union(*map(evidence_in, value.values()))


@query("bundle", opaque=True)
def bundle(request: Request, params: BundleParams) -> dict[str, Any]:
    """A finding or a commit with its evidence and proofs, which `verify --bundle` checks with no ledger."""
    if params.finding and not params.commit:
        about: Json = request.privacy.shown(request.finding(params.finding)).model_dump(mode="json")
    elif params.commit and not params.finding:
        about = LocalClient(request.service, request.caller).get(
            "lookup", rev=params.commit, repo=params.repo
        )
    else:
        raise BadInput("A bundle is of one finding or of one commit.")
    return bundle_of(request, about)


def bundle_of(request: Request, about: Json) -> Json:
    """An event is sealed whole, so one with words that the caller may not read is left out."""
    from ...ledger.bundle import make_bundle

    return make_bundle(request.service.ledger, readable(request, evidence_in(about)), about)


def readable(request: Request, seqs: Iterable[int]) -> list[int]:
    if request.caller.reads_all_words:
        return list(seqs)
    events = shown(request.cx_now, request.service.ledger.read.entries(seqs))
    return [event["seq"] for event in events if request.privacy.shown(event) == event]


class SqlParams(Params):
    query: str = Field(max_length=1_000_000)
    since: When | None = None
    until: When | None = None
    kind: Strings = []
    timeout: float = Field(default=30, gt=0, le=3600)


@command("sql")
def sql(request: Request, params: SqlParams) -> list[dict[str, Any]]:
    """One SELECT over the tables `events` and `findings`, in a limited child process."""
    from ...ledger.sql import run_query

    findings = (
        {
            **row,
            "placed_at": row["at"],
            "withdrawn": row["withdrawn_by"] is not None,
            "summary": row["data"]["summary"],
        }
        for row in request.cx.findings.stored()
    )
    where = Selection(params.kind, since=params.since, until=params.until).sql
    return run_query(request.service.ledger, params.query, where, findings, params.timeout)
