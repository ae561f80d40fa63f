"""`events` and `quarantine`."""

import json
import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..schemas.wording import excerpt
from ..service import api
from .output import (
    Agent,
    AsJson,
    Columns,
    Limit,
    Repo,
    Since,
    Until,
    connect,
    note,
    note_if_cut,
    one_line,
    print_json,
    say,
    screenful,
    show,
    when,
)

if TYPE_CHECKING:
    from ..service.ops.log import Quarantined

_PAGE = 5000

Kinds = Annotated[
    list[str] | None, typer.Option("--kind", metavar="K", help="Only this kind. May be repeated.")
]


def _line(event: dict[str, Any]) -> str:
    from ..schemas.wording import gist

    cells = (
        when(event["placed_at"]),
        event["kind"].ljust(10),
        one_line(event["party"]).ljust(14),
        one_line(gist(event)),
    )
    return f"{event['seq']:>7}  " + "  ".join(cells)


def pages(filters: dict[str, Any], limit: int | None = None) -> Iterator[list[dict[str, Any]]]:
    with connect() as client:
        if limit is not None:
            yield client.get("events", **filters, limit=limit, newest_first=True)[::-1]
            return
        while page := client.get("events", **filters, limit=_PAGE):
            yield page
            filters = {**filters, "after": page[-1]["seq"]}
            if len(page) < _PAGE:
                return


def _follow(filters: dict[str, Any], limit: int | None, as_json: bool) -> None:
    first: int | None = 10 if limit is None else limit
    with connect() as client:
        last = max((event["seq"] for event in client.get("events", limit=1, newest_first=True)), default=0)
    while True:
        for page in pages(filters, first):
            for event in page:
                print(json.dumps(event), flush=True) if as_json else say(_line(event))
                last = max(last, event["seq"])
        filters, first = {**filters, "after": last}, None
        time.sleep(0.5)


def events(
    kind: Kinds = None,
    count: Annotated[bool, typer.Option("--count", help="Print only how many there are.")] = False,
    words: Annotated[
        str | None, typer.Option("--grep", metavar="TEXT", help="Only events that hold this text.")
    ] = None,
    seq: Annotated[
        list[int] | None, typer.Option(metavar="N", help="Exactly this event, whole. May be repeated.")
    ] = None,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Go on printing new events; with --json, one a line.")
    ] = False,
    since: Since = None,
    until: Until = None,
    repo: Repo = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """The audit log, oldest first. With --limit, the newest so many.

    Example: turfwatch events --kind message --agent ada --since 2h
    """
    filters = {"kind": kind, "words": words, "since": since, "until": until, "repo": repo, "agent": agent}
    if count or seq:
        with connect() as client:
            print_json(client.get("evidence", seq=seq) if seq else client.get("events/count", **filters))
    elif follow:
        _follow(filters, limit, as_json)
    elif as_json:
        opening = "["
        for page in filter(None, pages(filters, limit)):
            sys.stdout.write(opening + json.dumps(page)[1:-1])
            opening = ", "
        print("[]" if opening == "[" else "]", flush=True)
    else:
        shown = 0
        for page in pages(filters, screenful(limit, as_json)):
            shown += len(page)
            for event in page:
                say(_line(event))
        if not shown:
            note("No event matches. `turfwatch status` shows which sources are connected.")
        note_if_cut(shown, limit, as_json)


def quarantine(limit: Limit = 100, as_json: AsJson = False) -> None:
    """Input that was rejected, with its place and cause, newest first. Secrets in it are redacted."""
    with connect() as client:
        rows = client.call(api.QUARANTINE, limit=limit)
    columns: Columns[Quarantined] = {
        "time": lambda row: when(row.at),
        "where": lambda row: row.where,
        "cause": lambda row: f"{row.cause}: {excerpt(row.text)}",
    }
    show(rows, as_json, columns, "Nothing has been rejected.")
