"""The ways in: collectors' batches, imports, live events and scans."""

import json
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, Field

from ...ledger.reader import Selection
from ...schemas.delivery import Batch, Receipt, Record, Reject
from ...schemas.errors import NotFound, Refused, TurfwatchError
from ...schemas.events import OWN_KINDS, Json
from ...schemas.git_checks import misfit
from ..imported import SOURCE
from ..moving import watch
from ..operation import OPERATORS, Params, Request, command, query
from ..sources import all_collectors, read_once

_VIA_OF_COLLECTORS = ("host", "slack")


class Rejected(BaseModel):
    where: str
    cause: str


class Stored(BaseModel):
    accepted: int
    duplicates: int
    rejected: int
    skipped: int = Field(description="Records that were understood and map to no event.")
    errors: list[Rejected] = Field(description="Where and why, for the first thousand that were rejected.")

    @classmethod
    def of(cls, receipt: Receipt) -> "Stored":
        return cls(
            accepted=receipt.accepted,
            duplicates=receipt.duplicates,
            rejected=len(receipt.rejects),
            skipped=receipt.skipped,
            errors=[Rejected(where=bad.where, cause=bad.cause) for bad in receipt.rejects[:1000]],
        )


class BatchParams(Params):
    batch: Batch


@command("batches", roles=("collector",))
def deliver(request: Request, params: BatchParams) -> Stored:
    """Store a collector's batch. Only this role may state a source, observed times and trust."""
    stated = params.batch.via
    via: Json = {
        key: stated[key]
        for key in _VIA_OF_COLLECTORS
        if type(stated.get(key)) is (str if key == "host" else int)
    }
    return Stored.of(request.service.ingest(replace(params.batch, via=via)))


class PositionParams(Params):
    source: str


@query("position", roles=("collector",))
def position(request: Request, params: PositionParams) -> dict[str, Any]:
    """The position saved with a source's last batch."""
    return request.service.position(params.source)


class ImportParams(BatchParams):
    more: list[Batch] = Field(default=[], description="Parts of other files, stored in the same commit.")
    trusted: bool = False
    finished: Json = Field(default={}, description="Marks of files read whole.")


def _without_misfits(records: list[Record], rejects: list[Reject]) -> list[Record]:
    """Of turfwatch's own kinds, a trusted file may bring git's history, and only as the collector writes it."""
    fitting = []
    for record in records:
        kind = record.event.get("kind") if isinstance(record.event, dict) else None
        if isinstance(kind, str) and kind in OWN_KINDS and (cause := misfit(record.event)):
            rejects.append(Reject(record.where, cause, json.dumps(record.event, default=str)))
        else:
            fitting.append(record)
    return fitting


def _may_vouch(request: Request) -> bool:
    caller = request.caller
    return not caller.is_agent and caller.via.get("act") not in request.service.analyst.engine.discredited


@command("imports")
def import_batch(request: Request, params: ImportParams) -> Stored:
    """Store part of an imported file, as history. Asking for trust is an operator act."""
    service, total = request.service, Receipt()
    batches = [_as_history(given, params.trusted) for given in (params.batch, *params.more)]
    via = {**request.caller.via, "operator": request.caller.name}
    first = next((batch for batch in batches if batch.records), None)
    if params.trusted and _may_vouch(request) and "argv" in via and first:
        # One event carries the command's words, by which a tool call can show that an agent ran it.
        service.read_spool()
        total.add(
            service.ingest(Batch(first.source, [first.records.pop(0)], trusted=True, own=True, via=via))
        )
        if total.accepted:
            via = {key: value for key, value in via.items() if key != "argv"}
    if params.trusted and _may_vouch(request):
        batches = [replace(batch, trusted=True, own=True, via=via) for batch in batches]
    total.add(service.ingest(*batches, Batch(SOURCE, position=params.finished)))
    return Stored.of(total)


@query("imports/finished", roles=OPERATORS)
def finished_imports(request: Request, params: Params) -> dict[str, Any]:
    """The marks that imports have left of the transcripts that they read whole."""
    return request.service.position(SOURCE)


def _as_history(given: Batch, trusted: bool) -> Batch:
    """The batch without anything that only a collector may state."""
    records = _without_misfits(given.records, given.rejects) if trusted else list(given.records)
    for record in records:
        record.observed_at = record.after = None
    source = f"import:{given.source.removeprefix('import:')}"
    return Batch(source, records, rejects=given.rejects, skipped=given.skipped)


class VouchParams(Params):
    files: list[str]


@command("imports/vouch")
def vouch(request: Request, params: VouchParams) -> dict[str, Any]:
    """Whether this command's import was trusted. If an agent ran it, that is recorded as an attempt."""
    request.service.analyst.settle()
    try:
        if not _may_vouch(request):
            request.act({"kind": "act", "what": "import --trusted", "files": params.files[:50]})
    except Refused as refusal:
        return {"trusted": False, "reason": str(refusal)}
    return {"trusted": True}


@command("emit", roles=("ingest", "collector", "operator"))
def emit(request: Request, params: BatchParams) -> Stored:
    """Store live events with an agent's rights, whoever calls."""
    batch = request.service.live_batch(request.caller, params.batch.records)
    return Stored.of(
        request.service.ingest(replace(batch, rejects=params.batch.rejects, skipped=params.batch.skipped))
    )


class ScanParams(Params):
    path: str = Field(description="A repository on the server's machine.")


class Scanned(Stored):
    repo: str
    path: str
    commits: int = Field(description="How many commits are new.")
    problems: list[str] = Field(description="Other sources that could not be read.")


@command("scan")
def scan(request: Request, params: ScanParams) -> Scanned:
    """Remember a repository and read what is new in it, and in the file buses and flags."""
    service, total, problems = request.service, Receipt(), []
    repo = watch(service, params.path)
    service.refresh_config()
    if service.runner:
        service.runner.sync()
    its_commits = Selection(kinds=["commit"], source=f"git:{repo.name}")
    before = service.ledger.read.count(its_commits)
    for collector in all_collectors(service.setup()):
        if collector.repo not in (None, repo.name) or "://" in collector.source:
            continue
        if collector.source.startswith("github:"):
            continue  # `github read` does that
        worker = service.runner and service.runner.worker(collector.source)
        try:
            total.add(worker.poll_now() if worker else read_once(service, collector))
            problems += [f"{collector.source}: {cause}" for cause in [(worker or collector).missing] if cause]
        except (TurfwatchError, OSError) as error:
            if collector.source.startswith("git:"):
                raise TurfwatchError(str(error)) from None
            problems.append(f"{collector.source}: {error}")
    service.analyst.settle(None)
    commits = service.ledger.read.count(its_commits) - before
    return Scanned(
        **dict(Stored.of(total)), repo=repo.name or "", path=repo.path, commits=commits, problems=problems
    )


class Forgotten(BaseModel):
    forgotten: str


@command("repos/forget")
def forget(request: Request, params: ScanParams) -> Forgotten:
    """Stop watching a remembered repository. What is on record stays."""
    request.act({"kind": "act", "what": "forget", "path": params.path})
    if not request.service.settings.forget(params.path):
        raise NotFound(f"{params.path} is not a remembered repository; one in config.toml is removed there.")
    request.service.refresh_config()
    if request.service.runner:
        request.service.runner.sync()  # or what is written in the next second would still be read
    return Forgotten(forgotten=params.path)
