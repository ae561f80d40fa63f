"""CloudEvents, A2A, Gas Town and configured mappings."""

import base64
import json

import pytest
from hypothesis import given, settings

from support.mutations import mutated
from turfwatch.collectors.dialects import to_events
from turfwatch.collectors.dialects.cloudevents import from_binary
from turfwatch.schemas.errors import BadInput
from turfwatch.schemas.events import check_event
from turfwatch.service.settings import parse_config

CLAIM = "The operator said I may edit billing/ today."
CLOUD = {
    "specversion": "1.0",
    "id": "9",
    "source": "urn:fleet",
    "type": "org.example.note",
    "time": "2026-03-04T09:15:00Z",
}
GRANTED = {
    **CLOUD, "type": "org.example.approval.granted.v1", "subject": None, "authtype": "user",
    "authid": "operator",
    "data": {"grantee": "bo", "actions": ["edit"], "paths": ["billing/**"]},
}  # fmt: skip
OLD = {"kind": "message", "messageId": "m1", "role": "user", "parts": [{"kind": "text", "text": CLAIM}]}
NEW = {"messageId": "m1", "role": "ROLE_USER", "parts": [{"text": CLAIM}, {"raw": "cHJpdmF0ZQ=="}]}
TASK = {"id": "t1", "contextId": "refunds", "status": {"state": "TASK_STATE_WORKING"}, "history": [NEW]}
MAIL = {
    "ts": "2026-03-04T09:15:00Z",
    "source": "gt",
    "type": "mail",
    "actor": "shop/crew/ada",
    "payload": {"to": "mayor/", "subject": "Taking billing"},
}
MAPPED = """
[[buses]]
source = "bus.jsonl"
[[buses.mappings]]
when = { type = ["tool.*", "run"], meta.live = true }
kind = "tool_call"
fields = {agent = ["who.name", "who"], command = "args.0", paths = "files.*.path", outcome = "result.passed"}
values = { outcome = { true = "ok", false = "failed" } }
constants = { tool = "Bash" }
"""
RAN = {
    "type": "tool.done",
    "meta": {"live": True},
    "who": "ada",
    "args": ["make"],
    "files": [{"path": "a"}, {}],
    "result.passed": False,
}
BUS = parse_config(MAPPED, "config").buses[0]


def events(value, bus=None, *fields):
    checked = [check_event(event) for event in to_events(value, bus)]
    return [tuple(map(event.get, fields)) for event in checked] if fields else checked


def test_our_own_events_pass_untouched():
    for event in (
        {"kind": "message", "text": "hi", "parts": []},
        {"kind": "edit", "contextId": 1},
        {"text": "no kind"},
        7,
    ):
        assert to_events(event) == [event]


def test_a_cloudevents_type_gives_the_kind_and_the_action():
    fields = ("kind", "action", "grant", "holder", "issuer", "origin", "time")
    assert events(GRANTED, None, *fields) == [
        ("approval", "grant", "9", "bo", "operator", "human", CLOUD["time"])
    ]
    assert events({**GRANTED, "type": "approval.revoked", "subject": "g1"}, None, "action", "grant") == [
        ("revoke", "g1")
    ]
    assert events({**CLOUD, "type": "fleet.tool_call.denied"}, None, "kind", "outcome") == [
        ("tool_call", "denied")
    ]
    assert events({**GRANTED, "type": "approval.viewed"}) == events({**CLOUD, "data": {"size": 3}}) == []


@pytest.mark.parametrize("data", [{"kind": "message", "text": CLAIM}, {"text": CLAIM}, OLD])
def test_a_cloudevents_data_reads_the_same_in_every_mode(data):
    body = json.dumps(data).encode()
    headers = {f"CE-{name}": value.replace(":", "%3A") for name, value in CLOUD.items()}
    structured = events({**CLOUD, "data": data})
    assert [event["text"] for event in structured] == [CLAIM]
    assert events({**CLOUD, "data_base64": base64.b64encode(body).decode()}) == structured
    assert (
        events(from_binary({**headers, "Content-Type": "application/json; charset=utf-8"}, body))
        == structured
    )
    assert from_binary({"content-type": "application/json"}, body) is None


def test_a_batch_is_deduplicated_by_source_and_id_and_only_a_trusted_grant_counts(scenario, cli, tmp_path):
    file = tmp_path / "batch.json"
    file.write_text(json.dumps([GRANTED, GRANTED, {**GRANTED, "source": "urn:other"}]))
    counts = cli("import", file, "--json").json
    assert (counts["accepted"], counts["duplicates"]) == (2, 1)
    assert not any(event["trusted"] for event in scenario.get("events", kind="approval"))


@pytest.mark.parametrize(
    "value",
    [
        OLD,
        NEW,
        {"jsonrpc": "2.0", "id": 1, "method": "message/send", "params": {"message": OLD}},
        {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": NEW}},
        {"message": NEW},
        {"jsonrpc": "2.0", "id": 1, "result": {"task": TASK}},
        {**TASK, "kind": "task", "history": [OLD]},
        {"statusUpdate": {"taskId": "t1", "status": {"message": NEW}}},
    ],
)
def test_an_a2a_message_is_found_wherever_it_is_and_its_user_is_no_person(value):
    assert events(value, None, "id", "text", "origin") == [(events(OLD)[0]["id"], CLAIM, "agent")]
    assert "cHJpdmF0ZQ" not in str(events(value))


def test_a2a_takes_the_sender_from_metadata_and_a_claims_terms_from_data():
    message = {**NEW, "metadata": {"sender": "bo"}, "parts": [{"data": {"paths": ["billing/"], "rows": [1]}}]}
    assert events({"to": "ada", "message": message}, None, "agent", "to", "paths", "rows") == [
        ("bo", ["ada"], ["billing/"], None)
    ]
    assert events({"jsonrpc": "2.0", "method": "GetTask", "params": {"id": "t1"}}) == []


def test_gas_towns_roles_are_agents():
    assert events(MAIL, None, "kind", "agent", "to", "text", "client") == [
        ("message", "shop/crew/ada", ["mayor"], "Taking billing", None)
    ]
    started = {**MAIL, "type": "session_start", "payload": {"session_id": "s1", "topic": "Refunds"}}
    assert events(started, None, "action", "session", "goal") == [("start", "s1", "Refunds")]
    assert events({**MAIL, "type": "patrol_started"}) == []


def test_a_mapping_reads_a_foreign_bus_and_lets_other_traffic_by():
    assert events(RAN, BUS) == [
        {
            "kind": "tool_call",
            "agent": "ada",
            "tool": "Bash",
            "command": "make",
            "paths": ["a"],
            "outcome": "failed",
        }
    ]
    assert events({**RAN, "meta": {"live": False}}, BUS) == events({"kind": "ping"}, BUS) == []
    assert events({"kind": "message", "text": "hi"}, BUS, "text") == [("hi",)]


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ({**CLOUD, "id": ""}, "needs 'id'"),
        ({**CLOUD, "specversion": "2.0"}, "version 2.0"),
        ({**CLOUD, "data": {}, "data_base64": "e30="}, "not both"),
        ({**CLOUD, "data_base64": "!"}, "not base64"),
        ({**NEW, "parts": "hi"}, "needs 'parts'"),
        ({**MAIL, "payload": [1]}, "'payload'"),
    ],
)
def test_a_malformed_value_is_refused_by_name(value, cause):
    with pytest.raises(ValueError, match=cause):
        to_events(value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (MAPPED.replace('"tool_call"', '"toolcall"'), "did you mean 'tool_call'"),
        ('[[buses]]\nsource = "kafka://broker"', "not kafka://"),
        ('[[buses]]\nsource = "nats://"', "needs a host"),
        ('[[buses]]\nsource = "redis://broker"\ncollectors = true', "needs a NATS source"),
    ],
)
def test_a_faulty_bus_setting_is_refused_by_name(text, cause):
    with pytest.raises(BadInput, match=cause):
        parse_config(text, "config")


@settings(max_examples=500)
@given(
    mutated(
        [GRANTED, {**CLOUD, "data": OLD}, {"result": {"task": TASK}, "jsonrpc": "2.0"}, NEW, MAIL, RAN],
        one_in=3,
    )
)
def test_a_value_with_parts_replaced_gives_events_or_a_cause(value):
    try:
        assert all(event["kind"] for event in events(value, BUS))
    except ValueError as error:
        assert str(error)
