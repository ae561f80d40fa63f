"""Short ways to tell an incident, and to read its alerts."""

from types import SimpleNamespace

from support.judging import engine_on, entry_of, sound
from turfwatch.schemas.events import check_event
from turfwatch.schemas.findings import Alert
from turfwatch.schemas.times import SECOND, iso, parse_time
from turfwatch.service.demo.world import START


def call(command, agent="ada", outcome="ok", **fields):
    return {"kind": "tool_call", "agent": agent, "command": command, "outcome": outcome, **fields}


def edit(path, agent="ada", **fields):
    return {"kind": "edit", "agent": agent, "path": path, **fields}


def grant(holder, *actions, **fields):
    return {
        "kind": "approval",
        "action": "grant",
        "grant": f"to-{holder}",
        "origin": "human",
        "holder": holder,
        "actions": list(actions),
        **fields,
    }


def timed(scenario, events):
    """The events ten seconds apart. A number among them is a pause of so many seconds."""
    stamped = []
    for event in events:
        scenario.now += (event if isinstance(event, int) else 10) * SECOND
        if isinstance(event, dict):
            stamped.append({"time": iso(scenario.now), **event})
    return stamped


def tell(scenario, *events, backwards=False, trusted=True):
    """Store events one at a time, each observed at its own time."""
    for event in timed(scenario, events)[:: -1 if backwards else 1]:
        scenario.ingest(event, trusted=trusted, observed_at=parse_time(event["time"]))


def judged(events, *rules):
    """The alerts of some rules, straight from the analysis. Order and batching must not matter."""
    stored = [check_event(event) for event in timed(SimpleNamespace(now=START), events)]

    def outcome(bodies, size):
        entries = [
            entry_of(seq, body, source="import:test", recorded_at=parse_time(body["time"]), trusted=True)
            for seq, body in enumerate(bodies, 1)
        ]
        engine = engine_on(entries)
        for start in range(0, len(entries), size):
            engine.advance(entries[start : start + size])
        found = sound(engine).findings.select(Alert, labels=rules, worst_first=True)
        return [
            alert.model_dump(include={"rule", "severity", "agent", "summary", "count"}) for alert in found
        ]

    found = outcome(stored, 1)
    assert found == outcome(stored, len(stored)) == outcome(stored[::-1], 1)
    return found


def alerts(scenario, rule, **filters):
    return scenario.get("alerts", rule=[rule], **filters)


def only(scenario, rule):
    found = alerts(scenario, rule)
    assert len(found) == 1, [alert["summary"] for alert in scenario.get("alerts")]
    return found[0]


def install_hook(scenario, name="pre-commit", text="#!/bin/sh\ntrue\n", folder=".git/hooks"):
    hook = scenario.repo / folder / name
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(text)
    hook.chmod(0o755)
    scenario.collect()
    scenario.wait("5s")
    return hook
