"""The recordings of real agent clients, and ways to replay them."""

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
