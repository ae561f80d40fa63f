"""`recover`."""

import base64
import sys
from typing import Annotated

import typer

from ..service import api
from .output import AsJson, connect, note, print_json, say


def recover(
    dispute: Annotated[str, typer.Argument(metavar="DISPUTE", help="Its id, or the start of it.")],
    as_json: AsJson = False,
) -> None:
    """Give lost work back, as a patch or an object id. Nothing is changed. Exits 1 if any of it has no copy.

    Example: turfwatch recover dispute-3f9a | git apply
    """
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
