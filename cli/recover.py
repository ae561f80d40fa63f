"""`recover`."""

import base64
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..intake.hashes import blob_id
from ..schemas.errors import BadInput
from ..service import api
from .output import AsJson, Repo, connect, folder_meant, note, print_json, say

if TYPE_CHECKING:
    from ..schemas.work import RecoveredFile


def recover(
    dispute: Annotated[
        str | None, typer.Argument(metavar="DISPUTE", help="Its id, or the start of it.")
    ] = None,
    path: Annotated[
        str | None, typer.Option(metavar="FILE", help="In place of a dispute: this file.")
    ] = None,
    version: Annotated[str | None, typer.Option(metavar="ID", help="Its version, from `history`.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the version to this file.")] = None,
    repo: Repo = None,
    as_json: AsJson = False,
) -> None:
    """Give back a dispute's work, as a patch or an object id, or one version of a file. Exits 1 if any of it has no copy.

    Example: turfwatch recover dispute-3f9a | git apply
    """
    if dispute and not (path or version or out):
        _recover_work(dispute, as_json)
    elif path and version and not dispute:
        with connect() as client:
            found = client.call(
                api.RECOVER_FILE, path=path, version=version, repo=repo, folder=folder_meant(repo)
            )
        _give(found, out, as_json)
    else:
        raise BadInput(
            "Name a dispute, or else give both --path and --version; `turfwatch history PATH` lists versions."
        )


def _give(found: "RecoveredFile", out: Path | None, as_json: bool) -> None:
    content = base64.b64decode(found.content_base64)
    if out and out.is_file() and out.read_bytes() not in (b"", content):
        # What is there may be the only copy of other work.
        aside = out.with_name(f"{out.name}.{blob_id(out.read_bytes())[:7]}.orig")
        shutil.copy2(out, aside)
        note(f"What {out} held is now in {aside}.")
    if out:
        out.write_bytes(content)
    if as_json:
        print_json(found)
    elif not out and sys.stdout.isatty():
        say(content.decode(errors="replace"))
    elif not out:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
    if not found.exact:
        note("Secrets were not kept: put them back where it says [redacted].")
        raise typer.Exit(1)


def _recover_work(dispute: str, as_json: bool) -> None:
    with connect() as client:
        found = client.call(api.RECOVER, dispute=dispute)
    if as_json:
        print_json(found)
    else:
        if found.patch and sys.stdout.isatty():
            say(found.patch)
        elif found.patch:
            exact = found.patch_base64
            sys.stdout.buffer.write(base64.b64decode(exact) if exact else found.patch.encode())
            sys.stdout.buffer.flush()
        elif found.object:
            say(found.object)
        note(found.note)
        # A patch that goes into a pipe is being applied already.
        if found.command and (sys.stdout.isatty() or not found.patch):
            note(f"To get it back: {found.command}")
    if not found.recoverable:
        raise typer.Exit(1)
