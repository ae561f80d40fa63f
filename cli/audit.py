"""`turfwatch audit`."""

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..schemas.errors import BadInput
from ..schemas.wording import excerpt, landing_name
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
    print_json,
    say,
    screenful,
    table,
    when,
    write_out,
)

if TYPE_CHECKING:
    from ..schemas.audit import Audit, FolderRow, LandingRow, PersonRow


class Format(StrEnum):
    text = "text"
    md = "md"
    csv = "csv"


def audit(
    branch: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default, the default branch.")
    ] = None,
    format: Annotated[
        Format | None, typer.Option(metavar="text|md|csv", help="By default from --out, or else text.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="FILE", help="Write the Markdown or CSV here.")
    ] = None,
    bundle: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write it signed, with its evidence.")
    ] = None,
    person: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only landings with this person's work.")
    ] = None,
    since: Since = None,
    until: Until = None,
    repo: Repo = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """What landed on a branch, with who asked for, tested, reviewed and merged each. Exceptions come first.

    Example: turfwatch audit --since 2026-06-01 --until 2026-07-01 --bundle june.json
    """
    if out:
        format = format or (Format.csv if out.suffix.lower() == ".csv" else Format.md)
    if format is Format.text and out:
        raise BadInput("--out writes md or csv; for text, redirect the output.")
    if as_json and not out and format not in (None, Format.text):
        raise BadInput(f"--json prints JSON, so --format {format} needs --out FILE.")
    which = {
        "branch": branch,
        "person": person,
        "since": since,
        "until": until,
        "repo": repo,
        "agent": agent,
        "limit": limit,
    }
    with connect() as client:
        if bundle:
            write_out(json.dumps(client.call(api.AUDIT_BUNDLE, **which)) + "\n", bundle)
        if format in (Format.md, Format.csv):
            # With the byte-order mark, Excel reads the file as UTF-8.
            mark = "\ufeff" if out and format is Format.csv else ""
            write_out(mark + client.call(api.AUDIT_RENDERED, format=str(format), **which).content, out)
        if as_json:
            print_json(client.get("audit", **which))
        elif format in (None, Format.text):
            _show(client.call(api.AUDIT_SUMMARY, **which | {"limit": screenful(limit, as_json)}))


def _show(audit: "Audit") -> None:
    say(f"{', '.join(audit.branches)}: {audit.headline}" if audit.branches else audit.headline, bold=True)
    landings: Columns[LandingRow] = {
        "landed": lambda row: when(row.landed_at)[:16],
        "landing": landing_name,
        "commits": lambda row: len(row.commits),
        "people": lambda row: row.persons,
        "tests": lambda row: row.tests,
        "oversight": lambda row: row.oversight,
        "what": _what,
    }
    people: Columns[PersonRow] = {
        "person": lambda row: row.person,
        "landings": lambda row: row.landings,
        "agent commits": lambda row: row.agent_commits,
        "with a session": lambda row: row.with_session,
        "last heard from": lambda row: when(row.last_heard_at) if row.last_heard_at else "never",
    }
    folders: Columns[FolderRow] = {
        "lines": lambda row: f"{row.lines:,}",
        "by agents": lambda row: f"{row.agent_share:.0%}",
        "reviewed": lambda row: f"{row.reviewed_share:.0%}",
        "folder": lambda row: f"{row.repo}: " * (len(audit.branches) > 1) + row.folder,
    }
    for title, rows, columns in (
        ("Exceptions", [row for row in audit.landings if row.exceptions], landings),
        ("Landings", [row for row in audit.landings if not row.exceptions], landings),
        ("People", audit.people, people),
        ("Folders", audit.folders, folders),
    ):
        if rows:
            say(f"\n{title}", bold=True)
            table(rows, columns)  # pyright: ignore[reportArgumentType]
    if more := audit.total - len(audit.landings):
        note(f"There are {more:,} more landings; --limit or a pipe gives them.")


def _what(row: "LandingRow") -> str:
    parts = (
        row.subject.rstrip(".") + ".",
        row.asked and f"Asked of {row.agents[0]}: “{excerpt(row.asked)}”",
        f"[{'; '.join([*row.exceptions, row.oversight_how])}]",
    )
    return " ".join(filter(None, parts))
