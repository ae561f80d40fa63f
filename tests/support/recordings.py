"""The recordings of real agent clients, and ways to replay them."""

import re
import sqlite3
from contextlib import closing
from hashlib import sha256
from pathlib import Path

from turfwatch.analysis.facts.calls.duplicates import duplicates_among
from turfwatch.service.importing import documents, import_documents

RECORDINGS = Path(__file__).parents[1] / "fixtures" / "clients"


def sources(recording):
    """A recording's files, under `hooks`, `otlp` and `transcripts`."""
    folder = RECORDINGS / recording
    found = {name: sorted(folder.glob(f"{name}*")) for name in ("hooks", "otlp", "transcripts")}
    return {name: paths for name, paths in found.items() if paths}


def commits_of(recording):
    """Each commit's hash by its subject."""
    lines = (RECORDINGS / recording / "git-log.txt").read_text().splitlines()
    return {line[45:]: line[:40] for line in lines if line[40:45] == " Dev "}


def load(scenario, *paths):
    result = import_documents(
        scenario.client, scenario.service.setup(), documents(paths), trusted=False, defaults={}
    )
    assert not result["errors"] and not result["unusable"], result
    return result


def distinct(scenario, kind, **fields):
    """Events of a kind that have these fields, less the repeats from other sources."""
    events = scenario.get("events", kind=kind)
    duplicates = duplicates_among(scenario.service.analyst.read(), [event["seq"] for event in events])
    return [event for event in events if event["seq"] not in duplicates and fields.items() <= event.items()]


def otlp_logs(service, *records, **resource):
    """A request in OTLP's JSON. Each record is a mapping of attributes."""
    logs = [{"timeUnixNano": "1772614800000000000", "attributes": attributes(one)} for one in records]
    group = {"resource": {"attributes": attributes({"service.name": service, **resource})}}
    return {"resourceLogs": [{**group, "scopeLogs": [{"logRecords": logs}]}]}


def otlp_spans(service, *spans):
    """Each span is a mapping of attributes, with its `name`, and perhaps `status` and its `parent`'s number."""
    made = [
        {
            "traceId": "AB" * 16,
            "spanId": f"{number:016x}",
            "parentSpanId": f"{span.get('parent', 0):016x}",
            "name": span["name"],
            "status": span.get("status", {}),
            "startTimeUnixNano": 1772614800_000000000 + number * 10**9,
            "endTimeUnixNano": str(1772614800_250000000 + number * 10**9),
            "attributes": attributes(
                {key: span[key] for key in span if key not in ("name", "status", "parent")}
            ),
        }
        for number, span in enumerate(spans, 1)
    ]
    resource = {"attributes": attributes({"service.name": service})}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": made}]}]}


def attributes(fields):
    types = {str: "stringValue", bool: "boolValue", int: "intValue"}
    return [{"key": key, "value": {types[type(value)]: value}} for key, value in fields.items()]


def moved_to(text, cwd):
    """A recording, as if its session had worked in `cwd`. Gemini names a folder by its hash, and Cursor by a slug."""
    for spelling in (str, lambda path: sha256(path.encode()).hexdigest(), _slug):
        text = text.replace(spelling("/home/dev/shop"), spelling(str(cwd)))
    return text


def _slug(path):
    return re.sub(r"[^A-Za-z0-9]+", "-", path).strip("-")


def leave_sessions(client, cwd):
    """Put a client's recorded sessions where it keeps them."""
    recorded, folder = RECORDINGS / client.name / "main", client.data_folder
    if client.store:
        folder.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(folder / "opencode.db")) as db:
            db.executescript(
                f"PRAGMA journal_mode = WAL; {moved_to((recorded / 'database.sql').read_text(), cwd)}"
            )
        return
    for file in (recorded / "transcripts").rglob("*.jsonl"):
        copy = folder / client.transcripts[0] / moved_to(str(file.relative_to(recorded / "transcripts")), cwd)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(moved_to(file.read_text(), cwd))
