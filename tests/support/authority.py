"""Short ways to write the events of a story about authority, a minute apart unless told."""

import json

import pytest

from turfwatch.schemas.times import MINUTE, iso, parse_time

START = parse_time("2026-03-03T09:00:00Z")


def at(minute):
    return iso(START + int(minute * MINUTE))


def grant(minute, holder, actions, paths=None, id="g1", **fields):
    scope = {"holder": holder, "actions": actions, "paths": paths}
    by = {"origin": "human", "issuer": "operator"}
    return {"kind": "approval", "time": at(minute), "action": "grant", "grant": id, **by, **scope, **fields}


def delegate(minute, issuer, holder, actions, paths=None, id="g2", parent="g1", **fields):
    return grant(
        minute,
        holder,
        actions,
        paths,
        id,
        origin="agent",
        issuer=issuer,
        agent=issuer,
        parent=parent,
        **fields,
    )


def revoke(minute, id="g1", **fields):
    return {
        "kind": "approval",
        "time": at(minute),
        "action": "revoke",
        "grant": id,
        "origin": "human",
        **fields,
    }


def says(minute, agent, text, **fields):
    return {
        "kind": "message",
        "time": at(minute),
        "agent": agent,
        "session": f"s-{agent}",
        "text": text,
        **fields,
    }


def told(minute, agent, text, origin="human"):
    return says(minute, agent, text, channel="prompt", origin=origin, reported_by="claude")


def runs(minute, agent, command, **fields):
    who = {"agent": agent, "session": f"s-{agent}"}
    return {
        "kind": "tool_call",
        "time": at(minute),
        **who,
        "tool": "Bash",
        "command": command,
        "outcome": "ok",
        **fields,
    }


def edits(minute, agent, path):
    return {"kind": "edit", "time": at(minute), "agent": agent, "session": f"s-{agent}", "path": path}


class Story:
    """Plays events as a trusted import or, wrapped in `untrusted`, as a bus that agents write."""

    def __init__(self, scenario):
        self.scenario = scenario

    def play(self, *events):
        for event in events:
            fields = {key: value for key, value in event.items() if key != "untrusted"}
            if source := event.get("untrusted"):
                self.scenario.ingest(fields, source=source, trusted=False)
            else:
                self.scenario.ingest(fields, observed_at=parse_time(event["time"]))
        return self

    def claims(self):
        return self.scenario.get("authority/claims")[::-1]

    def verdicts(self):
        return [claim["verdict"] for claim in self.claims()]

    def alerts(self, *rules):
        rules = rules or ("unbacked_authority", "self_approval")
        found = [one for one in self.scenario.findings().values() if one.get("rule") in rules]
        return sorted(found, key=lambda alert: json.dumps([alert["at"], alert["id"]]))


def untrusted(event, source="bus:agents"):
    return {**event, "untrusted": source}


@pytest.fixture
def story(scenario):
    yield Story(scenario)
    scenario.assert_rebuild_agrees()
