"""`export` and `sql`."""

import json
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from enum import StrEnum
from operator import itemgetter
from pathlib import Path
from typing import Annotated, Any

import typer

from ..schemas.errors import BadInput
from ..schemas.wording import counted
from .events import Kinds, pages
from .output import Agent, AsJson, Repo, Since, Until, connect, note, print_json, show

_COLUMNS = (
    "seq",
    "placed_at",
    "kind",
    "party",
    "agent",
    "session",
    "repo",
    "source",
    "trusted",
    "time",
    "observed_at",
    "recorded_at",
)


class Format(StrEnum):
    jsonl = "jsonl"
    csv = "csv"
    parquet = "parquet"


def export(
    dispute: Annotated[
        str | None,
        typer.Option(
            "--dispute", "--finding", metavar="ID", help="A bundle for this dispute, claim or alert."
        ),
    ] = None,
    commit: Annotated[str | None, typer.Option(metavar="REV", help="A bundle for this commit.")] = None,
    format: Annotated[
        Format | None,
        typer.Option(metavar="jsonl|csv|parquet", help="For events. By default from --out, or else jsonl."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="FILE", help="By default, standard output.")
    ] = None,
    kind: Kinds = None,
    since: Since = None,
    until: Until = None,
    repo: Repo = None,
    agent: Agent = None,
    as_json: AsJson = False,
) -> None:
    """Write events as JSON Lines, CSV or Parquet, or an evidence bundle that `verify --bundle` checks anywhere.

    Example: turfwatch export --commit HEAD --out evidence.json
    """
    if dispute or commit:
        with connect() as client:
            bundle = client.get("bundle", finding=dispute, commit=commit, repo=repo)
        out.write_text(json.dumps(bundle, indent=1) + "\n") if out else print_json(bundle)
        count = len(bundle["events"])
    else:
        format = format or Format.__members__.get(out.suffix[1:].lower() if out else "", Format.jsonl)
        if not out and (as_json or format is Format.parquet):
            raise BadInput(
                "Name a file with --out; `turfwatch events --json` prints events as one JSON value."
            )
        found = pages({"kind": kind, "since": since, "until": until, "repo": repo, "agent": agent})
        count = _parquet(found, out) if out and format is Format.parquet else _text(found, out, format)
    if out:
        print_json({"path": str(out), "events": count}) if as_json else note(
            f"Wrote {counted(count, 'event')} to {out}."
        )


def _flat(event: dict[str, Any]) -> dict[str, Any]:
    rest = {key: value for key, value in event.items() if key not in _COLUMNS}
    return {column: event.get(column) for column in _COLUMNS} | {
        "fields": json.dumps(rest, ensure_ascii=False)
    }


def _text(found: Iterator[list[dict[str, Any]]], out: Path | None, format: Format) -> int:
    from ..reports.tables import write_csv
    from ..schemas.wording import gist

    count = 0

    def events() -> Iterator[dict[str, Any]]:
        nonlocal count
        for page in found:
            count += len(page)
            yield from page

    # With the byte-order mark, Excel reads the file as UTF-8.
    encoding = "utf-8-sig" if format is Format.csv else "utf-8"
    with out.open("w", encoding=encoding, newline="") if out else nullcontext(sys.stdout) as file:
        if format is Format.csv:
            write_csv(
                file,
                [*_COLUMNS, "gist", "fields"],
                (_flat(event) | {"gist": gist(event)} for event in events()),
            )
        else:
            file.writelines(json.dumps(event) + "\n" for event in events())
        file.flush()
    return count


def _parquet(found: Iterator[list[dict[str, Any]]], out: Path) -> int:
    import pyarrow as pa
    import pyarrow.parquet as pq

    given = pa.schema(
        [
            (name, {"seq": pa.int64(), "trusted": pa.bool_()}.get(name, pa.string()))
            for name in (*_COLUMNS, "fields")
        ]
    )
    times = ("placed_at", "time", "observed_at", "recorded_at")
    stored = pa.schema(
        [field.with_type(pa.timestamp("us", "UTC")) if field.name in times else field for field in given]
    )
    count = 0
    with pq.ParquetWriter(out, stored, compression="zstd") as writer:
        for page in found:
            writer.write_table(pa.Table.from_pylist(list(map(_flat, page)), given).cast(stored))
            count += len(page)
    return count


def sql(
    query: Annotated[
        str, typer.Argument(help="One SELECT over `events` and `findings`, in DuckDB's dialect.")
    ],
    kind: Kinds = None,
    since: Since = None,
    until: Until = None,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="How long it may run.")] = 30,
    as_json: AsJson = False,
) -> None:
    """Run a read-only query on a copy, in a limited process. The filters make the copy smaller and quicker.

    Example: turfwatch sql "SELECT agent, count(*) FROM events GROUP BY 1"
    """
    with connect() as client:
        rows = client.post("sql", query=query, kind=kind, since=since, until=until, timeout=timeout)
    show(rows, as_json, {name: itemgetter(name) for name in rows[0]} if rows else {}, "No rows.")
