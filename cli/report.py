"""`turfwatch report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..intake.home import home_path
from ..schemas.errors import BadInput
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
    print_json,
    say,
    show,
    when,
    write_out,
)
from .signals import stop_on_signal

if TYPE_CHECKING:
    from ..schemas.reports import Run

_BY_SUFFIX = {".html": "html", ".htm": "html", ".md": "md", ".markdown": "md", ".txt": "md", ".json": "json"}


def report(
    run: Annotated[
        str | None, typer.Argument(help="Fetch this scheduled report instead of making one.")
    ] = None,
    since: Since = None,
    until: Until = None,
    format: Annotated[
        str | None,
        typer.Option(metavar="html|md|json", help="By default, as the file's name says, or Markdown."),
    ] = None,
    out: Annotated[Path | None, typer.Option("--out", "-o", metavar="FILE", help="Write it here.")] = None,
    schedule: Annotated[
        bool, typer.Option("--schedule", help="Keep the configured schedules until stopped.")
    ] = False,
    runs: Annotated[
        bool, typer.Option("--runs", help="List the scheduled runs and their deliveries.")
    ] = False,
    repo: Repo = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Write an anomaly report on the last 24 hours, or on the period given.

    Example: turfwatch report --since yesterday --out morning.html
    """
    if schedule:
        if since or until or out or format or run:
            raise BadInput(
                "--schedule takes no other option; its settings are under [reports] in config.toml."
            )
        _keep_schedule()
    elif runs:
        with connect() as client:
            rows = client.call(api.REPORTS, since=since, until=until, limit=limit)
        columns: Columns[Run] = {
            "run": lambda row: row.id,
            "when": lambda row: when(row.at),
            "headline": lambda row: row.headline,
            "sent": _deliveries,
        }
        show(rows, as_json, columns, "No scheduled report has run yet. `turfwatch serve` runs them.")
    else:
        by_name = out and _BY_SUFFIX.get(out.suffix.lower(), "html")
        format = {"markdown": "md"}.get(format or "", format) or (
            "json" if as_json and not out else by_name or "md"
        )
        if as_json and not out and format.lower() != "json":
            raise BadInput(f"--json prints JSON, so --format {format} needs --out FILE.")
        with connect() as client:
            if run:
                made = client.call(api.REPORTS_FILE, id=run, format=format)
            else:
                made = client.call(
                    api.REPORT_RENDERED, since=since, until=until, repo=repo, agent=agent, format=format
                )
        write_out(made.content, out)
        if out and as_json:
            print_json({"out": str(out), "format": made.format})


def _deliveries(run: "Run") -> list[str]:
    return [f"{one.target}: {one.state}" + (f" ({one.error})" if one.error else "") for one in run.deliveries]


def _keep_schedule() -> None:
    from ..service.schedule import follow_server

    home, stop = Path(home_path()), stop_on_signal()
    say(f"Keeping the report schedule for {home}.")
    follow_server(home, stop, say)
