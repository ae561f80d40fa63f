"""What every command shares: its options, and printing in which agents' text stays text."""

import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Annotated, Any

import typer

from ..service import door
from ..service.door import Door
from .progress import ProgressBar, clear


def _name_or_path(repo: str | None) -> str | None:
    """The server has another working folder, so a relative path is made absolute here."""
    is_path = repo and (repo.startswith((".", "/")) or os.path.exists(os.path.join(repo, ".git")))
    return os.path.abspath(repo) if repo and is_path and os.path.isdir(repo) else repo


AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]
Since = Annotated[
    str | None, typer.Option(metavar="TIME", help="From this time: 2h, yesterday, 2026-03-04T09:00Z.")
]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Up to this time.")]
Repo = Annotated[
    str | None,
    typer.Option(metavar="REPO", callback=_name_or_path, help="Only this repository, by name or path."),
]
Agent = Annotated[str | None, typer.Option(metavar="NAME", help="Only this agent, by name or session id.")]
Limit = Annotated[int | None, typer.Option(min=0, metavar="N", help="At most this many rows.")]

Row = Mapping[str, Any]
Columns = Mapping[str, str | Callable[[Any], object]]
"""Each heading, with the field or the function that gives its cell."""

# Control characters, which can drive a terminal, and the marks that reorder text on screen.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOURS = {
    "red": "critical high contradicted no_record self_issued revoked failed fail down",
    "yellow": "medium exceeds_scope expired needs_review undecided denied",
    "green": "backed verified witnessed live",
}
_COLOUR_OF = {word: colour for colour, words in _COLOURS.items() for word in words.split()}


@contextmanager
def connect() -> Iterator[Door]:
    """The operations, with the service up or down. Long work shows a progress bar."""
    with ProgressBar() as bar, door.connect(progress=bar.update) as opened:
        yield opened


def safe(value: object) -> str:
    """Text for a terminal: escapes are shown, not obeyed. Newlines and tabs stay."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), str(value))


def one_line(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, list | tuple):
        return ", ".join(map(one_line, value)) or "-"
    return " ".join(safe(value).split()) or "-"


def when(moment: str | None) -> str:
    """An RFC 3339 time in the local zone, with the zone's name."""
    if not moment:
        return "-"
    try:
        return datetime.fromisoformat(moment).astimezone().strftime("%Y-%m-%d %H:%M:%S %Z")
    except (ValueError, OverflowError):
        return safe(moment)


def say(text: object = "", *, colour: str | None = None, bold: bool = False, err: bool = False) -> None:
    """Print a line safely. Colour goes only to a terminal, and never with NO_COLOR."""
    _write(_styled(safe(text), colour, bold), err)


def note(text: object) -> None:
    """A remark on standard error, so that it never mixes with results."""
    say(text, err=True)


def print_json(value: Any) -> None:
    _write(json.dumps(value, indent=2 if sys.stdout.isatty() else None))


def show(rows: Sequence[Row], as_json: bool, columns: Columns, empty: str) -> None:
    """Print a list: as JSON, or as a table, or as a sentence that says why it is empty."""
    if as_json:
        print_json(rows)
    elif rows:
        table(rows, columns)
    else:
        note(empty)


def table(rows: Iterable[Row], columns: Columns) -> None:
    """On a terminal the last column wraps. In a pipe each row is one line, with nothing cut."""
    lines = [
        [one_line(pick(row) if callable(pick) else row.get(pick)) for pick in columns.values()]
        for row in rows
    ]
    lines.insert(0, [heading.upper() for heading in columns])
    terminal = sys.stdout.isatty()
    widths = [min(40, max(map(len, column))) for column in list(zip(*lines, strict=True))[:-1]]
    indent = sum(widths) + 2 * len(widths)
    screen = shutil.get_terminal_size().columns
    for number, (*cells, last) in enumerate(lines):
        if terminal:
            cells = [cell if len(cell) <= 40 else f"{cell[:39]}…" for cell in cells]
            last = _wrapped(last, indent, screen)
        padded = [
            _styled(cell.ljust(width), _COLOUR_OF.get(cell), not number)
            for cell, width in zip(cells, widths, strict=True)
        ]
        _write("  ".join([*padded, _styled(last, None, not number)]))


def facts(pairs: Mapping[str, object]) -> None:
    """Labelled lines, as in a case file. Those with no value are left out."""
    shown = {label: value for label, value in pairs.items() if value not in (None, "", [])}
    width = max(map(len, shown), default=0) + 2
    for label, value in shown.items():
        text = one_line(value)
        wrapped = (
            _wrapped(text, width + 2, shutil.get_terminal_size().columns) if sys.stdout.isatty() else text
        )
        _write(
            f"  {_styled(safe(label).ljust(width), None, True)}{_styled(wrapped, _COLOUR_OF.get(text), False)}"
        )


def _wrapped(text: str, indent: int, screen: int) -> str:
    from textwrap import wrap

    if (
        screen - indent < 30 and len(text) > screen - indent
    ):  # too narrow beside the other columns, so it goes below
        return "".join(f"\n    {line}" for line in wrap(text, max(20, screen - 4)))
    return f"\n{' ' * indent}".join(wrap(text, max(1, screen - indent)))


def _styled(text: str, colour: str | None, bold: bool) -> str:
    return (
        typer.style(text, fg=colour, bold=bold or None)
        if (colour or bold) and not os.environ.get("NO_COLOR")
        else text
    )


def _write(text: str, err: bool = False) -> None:
    clear()
    typer.echo(text, err=err)
