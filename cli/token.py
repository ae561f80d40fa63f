"""`token`."""

from typing import TYPE_CHECKING, Annotated

import typer

from ..service import api
from .output import AsJson, Columns, connect, note, print_json, say, show, when

if TYPE_CHECKING:
    from ..service.ops.tokens import TokenView

app = typer.Typer(help="Make, list and revoke access tokens.", no_args_is_help=True)


@app.command()
def create(
    role: Annotated[
        str, typer.Option(metavar="ROLE", help="ingest, collector, auditor, member, viewer or operator.")
    ],
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="It can then speak only as this agent.")
    ] = None,
    person: Annotated[
        str | None, typer.Option(metavar="NAME", help="For a member: whose sessions' words it may read.")
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="Whose it is. Their acts are logged under this name.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Make a token, and print it.

    Example: turfwatch token create --role ingest --agent ada
    """
    with connect() as client:
        made = client.call(api.CREATE_TOKEN, role=role, agent=agent, person=person, name=name)
    if as_json:
        print_json(made)
    else:
        say(made.token)
        note(f"It is not shown again. To revoke it: turfwatch token revoke {made.id}")


@app.command("list")
def list_tokens(as_json: AsJson = False) -> None:
    """Every token that was made."""
    with connect() as client:
        rows = client.call(api.TOKENS)
    columns: Columns[TokenView] = {
        "id": lambda row: row.id,
        "name": lambda row: row.name,
        "role": lambda row: row.role,
        "for": lambda row: row.agent or row.person,
        "made": lambda row: when(row.created_at),
        "revoked": lambda row: when(row.revoked_at),
    }
    show(rows, as_json, columns, "No token has been made.")


@app.command()
def revoke(
    id: Annotated[str, typer.Argument(help="Its id or name, or the token.")], as_json: AsJson = False
) -> None:
    """Revoke a token at once."""
    with connect() as client:
        result = client.call(api.TOKENS_REVOKE, id=id)
    print_json(result) if as_json else say(f"Revoked {result.revoked}.")
