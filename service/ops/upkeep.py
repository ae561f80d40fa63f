"""Erasure, retention, archiving, backup and restore."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field

from ...ledger import rewrite
from ...ledger.database import timestamp
from ...schemas.errors import BadInput, NotFound
from ...schemas.times import describe, iso
from ..erasure import erase, erase_again, erase_secrets
from ..narrowing import keep_limits, limits_of
from ..operation import Params, Reason, Request, When, command


def _absolute(path: Path) -> Path:
    if not path.is_absolute():
        raise ValueError("should be an absolute path on the server's machine")
    return path


class Erased(BaseModel):
    erased: int


class Archived(BaseModel):
    archived: int
    files: int
    folder: str


class BackedUp(BaseModel):
    path: str
    size: int


class Restored(BaseModel):
    size: int
    previous: str = Field(description="Where the ledger that it replaced now is.")


class EraseParams(Params):
    seq: list[int] = Field(min_length=1, max_length=100_000)
    reason: Reason


@command("erase")
def erase_events(request: Request, params: EraseParams) -> Erased:
    """Remove these events' bodies and all that was derived from them. Their proofs stay valid."""
    size = request.service.ledger.size
    for seq in params.seq:
        if not 0 < seq <= size:
            raise NotFound(f"There is no event {seq}; the log holds {f'1 to {size}' if size else 'none'}.")
    for entry in request.service.ledger.read.entries(params.seq):
        if entry.kind == "erasure":
            raise BadInput(f"Event {entry.seq} is the record of an erasure, which is never erased.")
    named = f"seq IN ({', '.join(map(str, params.seq))})"
    return Erased(erased=erase(request.service, request.caller, named, params.reason))


class SecretsParams(Params):
    reason: Reason = "they held secrets"


@command("erase/secrets")
def secrets(request: Request, params: SecretsParams) -> Erased:
    """Erase the events that hold a secret which was not recognised then, and redact all else that is stored."""
    return Erased(erased=erase_secrets(request.service, request.caller, params.reason))


@command("retention")
def retention(request: Request, params: Params) -> Erased:
    """Erase the bodies that were recorded longer ago than `evidence.retention`."""
    if not (keep := request.service.config.evidence.retention):
        raise BadInput('No retention is set; put `retention = "90d"` under [evidence] in config.toml.')
    old = f"recorded_at < {timestamp(request.now - keep)}"
    return Erased(erased=erase(request.service, request.caller, old, f"retention of {describe(keep)}"))


class ArchiveParams(Params):
    before: When


@command("archive")
def archive(request: Request, params: ArchiveParams) -> Archived:
    """Move events placed before a time to Parquet files, one folder a day. Everything still reads them."""
    ledger = request.service.ledger
    if request.caller.is_agent or ledger.database.rows(
        f"FROM events WHERE placed_at < {timestamp(params.before)} LIMIT 1"
    ):
        request.act({"kind": "act", "what": "archive", "before": iso(params.before)})
    events, files = rewrite.archive(ledger, params.before)
    return Archived(archived=events, files=files, folder=str(ledger.database.archive))


class FileParams(Params):
    path: Annotated[Path, AfterValidator(_absolute)] = Field(description="A file on the server's machine.")


@command("backup")
def backup(request: Request, params: FileParams) -> BackedUp:
    """Write a backup while the service runs. It holds the signing key, so keep it from the agents."""
    from .. import backups

    target = params.path
    if target.is_dir():
        target /= f"turfwatch-{iso(request.now)[:19].replace(':', '')}.tar"
    if target.exists():
        raise BadInput(f"{target} exists already; a backup replaces nothing.")
    if not target.parent.is_dir():
        raise BadInput(f"The folder {target.parent} does not exist.")
    size = request.act({"kind": "act", "what": "backup", "path": str(target)})
    backups.backup(request.service, target)
    return BackedUp(path=str(target), size=size)


@command("restore")
def restore(request: Request, params: FileParams) -> Restored:
    """Verify a backup and put it in place. The present ledger is moved aside, not deleted."""
    from .. import backups

    event = {"kind": "act", "what": "restore", "path": str(params.path)}
    if not params.path.is_file():
        raise BadInput(f"{params.path} is not a file.")
    replaced, limits = request.act(event), limits_of(request.service)
    aside = backups.restore(request.service, params.path)
    keep_limits(request.service, limits)
    erase_again(request.service, request.caller, aside)
    return Restored(size=request.act({**event, "replaced_size": replaced}), previous=str(aside))


class ServiceParams(Params):
    action: Literal["install", "uninstall"]


@command("service/vouch")
def vouch_for_service(request: Request, params: ServiceParams) -> int:
    """Record that the login service is about to change, and return the event's `seq`. An agent is refused."""
    return request.act({"kind": "act", "what": f"service {params.action}"})
