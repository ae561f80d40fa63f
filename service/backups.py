"""Backups: one tar file with the ledger, its archive and keys, the tokens and the configuration."""

import os
import shutil
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from ..analysis.facts.coverage import ENDED
from ..intake.atomic import sync
from ..ledger import rewrite
from ..ledger.store import Ledger
from ..ledger.verify import Tampered, verify_log
from ..schemas.delivery import Batch, Record
from ..schemas.errors import BadInput, Refused
from ..schemas.times import to_datetime
from .erasure import SET_ASIDE
from .tokens import Tokens

if TYPE_CHECKING:
    from .core import Service

_LEDGER = ("ledger.duckdb", "ledger.duckdb.wal", "keys/ledger.json", "archive")
_SETTINGS = ("config.toml", "repos.json", "github.json", "keys/tokens.json", "quarantine.jsonl")
"""Restored only where the home has none: an old list of tokens would bring revoked ones back."""


def backup(service: "Service", target: Path) -> None:
    home = service.home
    with service.ledger.rewriting, tempfile.TemporaryDirectory(dir=home, prefix=".work-") as work:
        service.ledger.seal()
        archived = rewrite.snapshot(service.ledger, copy := Path(work) / "ledger.duckdb")
        draft = target.with_name(f".{target.name}.part")
        try:
            with (
                open(
                    os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW, 0o600), "wb"
                ) as file,
                tarfile.open(fileobj=file, mode="w", dereference=True) as tar,
            ):
                tar.add(copy, copy.name)
                for path in [*archived, *(home / name for name in ("keys/ledger.json", *_SETTINGS))]:
                    if path.exists():
                        tar.add(path, str(path.relative_to(home)))
            sync(draft)
            draft.replace(target)
        except OSError as error:
            draft.unlink(missing_ok=True)
            raise BadInput(f"Cannot write {target}: {error.strerror}.") from None


def restore(service: "Service", source: Path) -> Path:
    """Put a backup in place once it verifies. Returns the folder that now holds what was there."""
    home = service.home
    with service.ledger.rewriting, tempfile.TemporaryDirectory(dir=home, prefix=".work-") as work:
        _unpack(source, fresh := Path(work))
        with closing(Ledger(fresh)) as candidate:
            try:
                verify_log(candidate, candidate.keys.signer.verifier, progress=service.progress)
            except Tampered as fault:
                raise Refused(f"{source} does not verify, so nothing was changed. {fault}") from None
            made_at = candidate.read.entries([candidate.size])[0].recorded_at
        aside = Path(tempfile.mkdtemp(dir=home, prefix=f"{SET_ASIDE}{to_datetime(service.clock()):%Y%m%d}-"))
        with service.ledger.replaced():
            for name in _LEDGER:
                _move(home / name, aside / name)
            for name in [*_LEDGER, *(name for name in _SETTINGS if not (home / name).exists())]:
                _move(fresh / name, home / name)
    service.tokens = Tokens(home / "keys")
    service.tokens.local()
    service.analyst.rebuild(forget=True)
    _record_gap(service, made_at)
    if service.runner:
        service.runner.renew()
    return aside


def _record_gap(service: "Service", since: int) -> None:
    """What was recorded since the backup is no longer in the log, so that time counts as blind."""
    event = {"kind": "coverage", "collector": "the log"}
    start = Record({**event, "state": "down", "error": "a backup was restored"}, since)
    service.ingest(Batch("service", [start, Record({**event, "state": ENDED}, service.clock())], own=True))


def _move(source: Path, target: Path) -> None:
    if source.exists():
        target.parent.mkdir(exist_ok=True, mode=0o700)
        source.replace(target)


def _unpack(source: Path, folder: Path) -> None:
    """Only plain files of known names are taken, whatever else the archive holds."""
    try:
        with tarfile.open(source) as tar:
            for member in tar:
                parts = Path(member.name).parts
                known = member.name in (*_LEDGER, *_SETTINGS) or (
                    parts[:1] == ("archive",) and ".." not in parts
                )
                if known and member.isfile() and (content := tar.extractfile(member)):
                    (folder / member.name).parent.mkdir(parents=True, exist_ok=True, mode=0o700)
                    with open(os.open(folder / member.name, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
                        shutil.copyfileobj(content, file)
    except (tarfile.TarError, EOFError):
        raise BadInput(f"{source} is not a turfwatch backup, or is cut short.") from None
    except OSError as error:
        raise BadInput(f"Cannot unpack {source}: {error.strerror}.") from None
    if not ((folder / "ledger.duckdb").is_file() and (folder / "keys/ledger.json").is_file()):
        raise BadInput(f"{source} is not a turfwatch backup: it holds no ledger.")
