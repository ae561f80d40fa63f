"""What every command shares: its options, and printing in which agents' text stays text."""

import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from ..schemas.errors import BadInput, TurfwatchError
from ..schemas.times import iso
from ..service import api, connection
from ..service.client import Client
from .progress import ProgressBar, clear

SCREENFUL = 50
_WIDEST_CELL = 40
_NARROWEST_TEXT = 45
_named: dict[str, str | None] = {}
"""What `--repo` and `--agent` name, until `connect` has checked it."""


def _repo(repo: str | None) -> str | None:
    """The server has another working folder, so a relative path is made absolute here."""
    is_path = repo and (repo.startswith((".", "/")) or os.path.exists(os.path.join(repo, ".git")))
    _named["repo"] = os.path.abspath(repo) if repo and is_path and os.path.isdir(repo) else repo
    return _named["repo"]


def _agent(agent: str | None) -> str | None:
    _named["agent"] = agent
    return agent


AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]
Since = Annotated[
    str | None, typer.Option(metavar="TIME", help="From this time: 2h, yesterday, 2026-03-04T09:00Z.")
]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Up to this time.")]
Repo = Annotated[
    str | None,
    typer.Option(metavar="REPO", callback=_repo, help="Only this repository, by name or path."),
]
Agent = Annotated[
    str | None, typer.Option(metavar="NAME", callback=_agent, help="Only this agent, by name or session id.")
]
Limit = Annotated[int | None, typer.Option(min=0, metavar="N", help="At most this many rows.")]

T = TypeVar("T")
Columns = Mapping[str, Callable[[T], object]]
"""Each heading, with the function that gives a row's cell."""

# Control characters, which can drive a terminal, and the marks that reorder text on screen.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOURS = {
    "red": "critical high contradicted no_record forbidden self_issued revoked failed fail down",
    "yellow": "medium exceeds_scope expired needs_review undecided denied",
    "green": "backed verified witnessed matched live",
}
_COLOUR_OF = {word: colour for colour, words in _COLOURS.items() for word in words.split()}


@contextmanager
def connect() -> Iterator[Client]:
    """The operations, with the service up or down. Long work shows a progress bar."""
    named = {option: name for option in list(_named) if (name := _named.pop(option))}
    with ProgressBar() as bar, connection.connect(progress=bar.update) as opened:
        yield opened
        # A misspelt filter matches nothing, which would pass for an all-clear.
        with suppress(TurfwatchError):
            for sentence in opened.call(api.UNKNOWN, **named) if named else ():
                note(sentence)


def folder_meant(repo: str | None) -> str:
    """Where a path or a revision is read from: the folder given as `--repo`, or else the current one."""
    return repo if repo and os.path.isabs(repo) else os.getcwd()


def screenful(limit: int | None, as_json: bool) -> int | None:
    """The limit on a list that may be very long. A terminal gets only its newest rows, unless more are asked for."""
    return SCREENFUL if limit is None and not as_json and sys.stdout.isatty() else limit


def note_if_cut(shown: int, limit: int | None, as_json: bool) -> None:
    if shown >= SCREENFUL and screenful(limit, as_json) != limit:
        note(f"These are the newest {SCREENFUL}; --limit or a pipe gives more.")


def safe(value: object) -> str:
    """Text for a terminal: escapes are shown, not obeyed. Newlines and tabs stay."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), str(value))


def one_line(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, list | tuple):
        return ", ".join(map(one_line, value)) or "-"
    return " ".join(safe(value).split()) or "-"


def when(moment: int | str | None) -> str:
    """A time in the local zone, with the zone's name. An event and `details` hold theirs as RFC 3339."""
    if moment is None or moment == "":
        return "-"
    text = iso(moment) if isinstance(moment, int) else moment
    try:
        return datetime.fromisoformat(text).astimezone().strftime("%Y-%m-%d %H:%M:%S %Z")
    except (ValueError, OverflowError):
        return safe(text)


def say(text: object = "", *, colour: str | None = None, bold: bool = False, err: bool = False) -> None:
    """Print a line safely. Colour goes only to a terminal, and never with NO_COLOR."""
    _write(_styled(safe(text), colour, bold), err)


def note(text: object) -> None:
    """A remark on standard error, so that it never mixes with results."""
    say(text, err=True)


def print_diff(diff: str, indent: str = "") -> None:
    for line in diff.splitlines():
        say(indent + line, colour={"+": "green", "-": "red"}.get(line[:1]))


def print_json(value: Any) -> None:
    _write(json.dumps(value, indent=2 if sys.stdout.isatty() else None))


def write_out(content: str, out: Path | None) -> None:
    data = content.encode(errors="backslashreplace")
    if out is None or str(out) == "-":
        sys.stdout.flush()
        sys.stdout.buffer.write(data)  # every format has made agents' text safe already
        sys.stdout.buffer.flush()
        return
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_bytes(data)
    except OSError as error:
        raise BadInput(f"Cannot write {out}: {error.strerror}.") from None
    note(f"Wrote {out}.")


def show(rows: Sequence[T], as_json: bool, columns: Columns[T], empty: str) -> None:
    """Print a list: as JSON, or as a table, or as a sentence that says why it is empty."""
    if as_json:
        print_json(rows)
    elif rows:
        table(rows, columns)
    else:
        note(empty)


def table(rows: Iterable[T], columns: Columns[T]) -> None:
    """In a pipe each row is one line, with nothing cut.

    On a terminal the last column wraps: beside the others if there is room for it, or else below them.
    """
    lines = [[one_line(pick(row)) for pick in columns.values()] for row in rows]
    lines.insert(0, [heading.upper() for heading in columns])
    terminal, screen = sys.stdout.isatty(), shutil.get_terminal_size().columns
    *widths, longest = (max(map(len, column)) for column in zip(*lines, strict=True))
    widths = [min(_WIDEST_CELL, width) for width in widths]
    indent = sum(widths) + 2 * len(widths)
    below = terminal and widths and screen - indent < min(longest, _NARROWEST_TEXT)
    for number, (*cells, last) in enumerate(lines):
        is_heading = number == 0
        if terminal:
            cells = [cell if len(cell) <= _WIDEST_CELL else f"{cell[: _WIDEST_CELL - 1]}…" for cell in cells]
        padded = [
            _styled(cell.ljust(width), _COLOUR_OF.get(cell), is_heading)
            for cell, width in zip(cells, widths, strict=True)
        ]
        if not below:
            _write("  ".join([*padded, _styled(_wrapped(last, indent), None, is_heading)]))
            continue
        _write("  ".join(padded).rstrip())
        if not is_heading and last != "-":
            _write(f"    {_wrapped(last, 4)}")


def facts(pairs: Mapping[str, object]) -> None:
    """Labelled lines, as in a case file. Those with no value are left out."""
    shown = {label: value for label, value in pairs.items() if value not in (None, "", [])}
    width = max(map(len, shown), default=0) + 2
    for label, value in shown.items():
        text = one_line(value)
        heading = _styled(safe(label).ljust(width), None, True)
        _write(f"  {heading}{_styled(_wrapped(text, width + 2), _COLOUR_OF.get(text), False)}")


def _wrapped(text: str, indent: int) -> str:
    """On a terminal, with each further line indented. A path or an id stays whole, to be copied."""
    if not sys.stdout.isatty():
        return text
    from textwrap import wrap

    room = max(20, shutil.get_terminal_size().columns - indent)
    return f"\n{' ' * indent}".join(wrap(text, room, break_long_words=False, break_on_hyphens=False))


def _styled(text: str, colour: str | None, bold: bool) -> str:
    return (
        typer.style(text, fg=colour, bold=bold or None)
        if (colour or bold) and not os.environ.get("NO_COLOR")
        else text
    )


def _write(text: str, err: bool = False) -> None:
    clear()
    typer.echo(text, err=err)
