"""`register`."""

from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..schemas.errors import BadInput
from ..service import api
from .output import AsJson, Columns, connect, facts, print_json, say, show, when

if TYPE_CHECKING:
    from ..schemas.registration import Registration


def register(
    file: Annotated[Path | None, typer.Argument(help="TOML or JSON settings, or a plan in prose.")] = None,
    listing: Annotated[bool, typer.Option("--list", help="List the sealed plans.")] = False,
    as_json: AsJson = False,
) -> None:
    """Seal an analysis plan or thresholds in the ledger.

    A result is pre-registered only if its settings were sealed before its data arrived. Settings that the
    file leaves out are sealed as they are configured now. Sealing changes no setting.

    Example: turfwatch register plan.toml
    """
    if listing == (file is not None):
        raise BadInput("Give a file to seal, or --list.")
    if file is None:
        _list(as_json)
        return
    text, digest = read_plan(file)
    with connect() as client:
        plan = client.call(api.REGISTER, name=file.name, text=text, sha256=digest)
    if as_json:
        print_json(plan)
        return
    say(f"Sealed {plan.name} as event {plan.seq}.")
    facts(
        {
            "SHA-256": plan.sha256,
            "Fixes the settings of": list(plan.settings),
            "Proof": f"turfwatch prove {plan.seq}",
        }
    )


def _list(as_json: bool) -> None:
    with connect() as client:
        plans = client.call(api.REGISTRATIONS)
    columns: Columns[Registration] = {
        "event": lambda plan: plan.seq,
        "sealed": lambda plan: when(plan.at),
        "by": lambda plan: plan.by,
        "settings": lambda plan: list(plan.settings),
        "name": lambda plan: plan.name,
    }
    show(plans, as_json, columns, "No plan is sealed.")


def read_plan(file: Path) -> tuple[str, str]:
    """The text, and the hash of the bytes. A binary or very long file has no text."""
    from ..collectors.documents import Document
    from ..collectors.texts import decode
    from ..schemas.registration import MAX_PLAN

    data = Document(str(file), file).data()
    text = decode(data[: 4 * MAX_PLAN + 4])
    if not text.strip():
        raise BadInput(f"{file} is empty.")
    readable = "\0" not in text and len(text) <= MAX_PLAN
    return (text if readable else ""), sha256(data).hexdigest()
