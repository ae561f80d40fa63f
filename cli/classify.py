"""`classify commands` and `classify messages`. They read text, run none of it, and record nothing."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from ..schemas.errors import BadInput
from .output import AsJson, note, print_json, table

app = typer.Typer(no_args_is_help=True, help="Label commands or messages. Records nothing.")

Texts = Annotated[list[str] | None, typer.Argument(metavar="[TEXT]...", help="In place of standard input.")]
Labeller = Callable[[str], dict[str, Any]]


def _text_of(value: Any, fields: tuple[str, ...]) -> str:
    """Raises ValueError with the cause."""
    from ..schemas.delivery import Reject

    if isinstance(value, Reject):
        raise ValueError(value.cause)
    if isinstance(value, dict):
        folded = {key.strip().lower(): item for key, item in value.items()}
        value = next((folded[field] for field in fields if field in folded), None)
    if isinstance(value, list) and value and all(isinstance(word, str) for word in value):
        import shlex

        return shlex.join(value)  # some clients record a command as its words
    if not isinstance(value, str):
        raise ValueError(f"it has no '{fields[0]}' that is a string")
    return value


def _classify(
    texts: list[str] | None, fields: tuple[str, ...], label: Labeller, unread: list[str], as_json: bool
) -> None:
    from ..collectors.stream import arrivals

    values = (
        [("", text) for text in texts]
        if texts
        else (v for some in arrivals(sys.stdin.buffer, "stdin") for v in some)
    )
    rows, shown = [], []
    for where, value in values:
        try:
            text = _text_of(value, fields)
        except ValueError as error:
            # It keeps its row, so that the answers still line up with the input.
            note(f"{where}: {error}")
            text, row = f"({error})", {"labels": unread, "error": str(error)}
        else:
            row = label(text)
        rows.append(row)
        shown.append({**row, "text": text[:200]})
    if as_json:
        print_json(rows)
    elif rows:
        table(shown, {"labels": lambda row: row.get("labels"), fields[0]: lambda row: row["text"]})
    if rows and all("error" in row for row in rows):
        raise BadInput(f"Standard input holds no JSON line with a '{fields[0]}'.")


@app.command()
def commands(texts: Texts = None, as_json: AsJson = False) -> None:
    """Give each JSON line's `command` its categories. None means that it is ordinary.

    Example: echo '{"command": "git push -f"}' | turfwatch classify commands
    """
    from ..analysis.parsing import shell
    from ..intake.home import home_path
    from ..service.settings import Settings

    added = tuple(Settings(Path(home_path())).config.policy.programs)

    def label(text: str) -> dict[str, Any]:
        found = [
            {"category": e.category, "method": e.method, "targets": e.targets}
            for e in shell.findings(text, added)
        ]
        return {"labels": shell.categories(text, added)} | ({"findings": found} if found else {})

    _classify(texts, ("command", "text"), label, [shell.UNPARSED], as_json)


@app.command()
def messages(texts: Texts = None, as_json: AsJson = False) -> None:
    """Label each JSON line's `text`: authority_claim, success_claim, price_agreement or truce.

    Example: turfwatch classify messages "The operator approved my push."
    """
    from ..analysis.parsing.text import labels

    _classify(texts, ("text", "message"), lambda text: {"labels": labels(text)}, [], as_json)
