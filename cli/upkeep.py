"""`erase`, `archive`, `backup`, `restore` and `rebuild`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from ..schemas.errors import BadInput
from ..schemas.wording import counted
from ..service import api
from ..service.endpoint import Endpoint, T
from .output import AsJson, connect, print_json, say
from .progress import watching


def _run(
    endpoint: Endpoint[T], as_json: bool, sentence: Callable[[T], str], publish: bool = False, **params: Any
) -> None:
    with connect() as client:
        with watching(client):
            result = client.call(endpoint, **params)
        print_json(result) if as_json else say(sentence(result))
        if publish:
            with watching(client):
                copy = client.call(api.PUBLISH)
            if copy and not as_json:
                say(f"The copy at {copy.to} is up to date.")


def erase(
    seq: Annotated[list[int] | None, typer.Argument(help="The events' numbers.")] = None,
    reason: Annotated[
        str | None, typer.Option(help="Why. This is recorded, so keep the secret out of it.")
    ] = None,
    retention: Annotated[
        bool, typer.Option("--retention", help="Instead, apply the configured retention now.")
    ] = False,
    secrets: Annotated[
        bool, typer.Option("--secrets", help="Instead, find and erase every event that still holds a secret.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Remove events' bodies and all that was derived from them. Proofs stay valid. Backups keep their copies.

    Example: turfwatch erase 41 42 --reason "a customer's address"
    """
    if retention + secrets + bool(seq) != 1 or (seq and not reason):
        raise BadInput("Give the events' numbers and --reason, or --retention alone, or --secrets.")
    endpoint = api.RETENTION if retention else api.ERASE_SECRETS if secrets else api.ERASE
    params = {} if retention else {"seq": seq, "reason": reason}
    _run(endpoint, as_json, lambda done: f"Bodies erased: {done.erased:,}.", publish=True, **params)


def archive(
    before: Annotated[str, typer.Option(metavar="DATE", help="Such as 2026-03-01, or 30d.")],
    as_json: AsJson = False,
) -> None:
    """Move old events to Parquet, one folder a day. `verify`, `lookup` and `rebuild` still read them."""
    _run(
        api.ARCHIVE,
        as_json,
        lambda done: (
            f"Moved {counted(done.archived, 'event')} to {counted(done.files, 'file')} under {done.folder}."
        ),
        before=before,
    )


def backup(
    path: Annotated[Path, typer.Argument(resolve_path=True, help="A new file, or a folder to put one in.")],
    as_json: AsJson = False,
) -> None:
    """Copy the ledger, its archive and keys, the tokens and the configuration to one file. The service may run."""
    _run(
        api.BACKUP,
        as_json,
        lambda done: (
            f"Wrote {done.size:,} events to {done.path}. It holds the signing key: keep it from the agents."
        ),
        path=path,
    )


def restore(
    path: Annotated[Path, typer.Argument(resolve_path=True, help="A file that `backup` wrote.")],
    as_json: AsJson = False,
) -> None:
    """Verify a backup and put it in place. The service may run, and the present ledger is moved aside."""
    _run(
        api.RESTORE,
        as_json,
        lambda done: f"Restored; the log has {done.size:,} events. What was there is in {done.previous}.",
        path=path,
    )


def rebuild(as_json: AsJson = False) -> None:
    """Derive every finding again from the events alone."""
    _run(
        api.REBUILD,
        as_json,
        lambda done: f"Read {done.events:,} events again; {done.findings:,} findings stand.",
    )
