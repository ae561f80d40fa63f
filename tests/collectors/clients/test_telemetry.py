"""Telemetry that the recordings leave out."""

import json

import pytest

from support.recordings import otlp_logs
from turfwatch.collectors.clients.otlp import records_of
from turfwatch.collectors.clients.otlp.items import json_items, request_items
from turfwatch.collectors.clients.reading import Reading
from turfwatch.schemas.config import Config
from turfwatch.schemas.errors import TooLarge


def events(request, reading=None):
    return [record.event for record in records_of(json_items("logs", request), reading or Reading(Config()))]


def test_only_claudes_own_voice_is_its_reply():
    sources = ("generate_session_title", "agent:custom", "repl_main_thread")
    reply = {"event.name": "assistant_response", "session.id": "s"}
    request = otlp_logs("claude-code", *({**reply, "query_source": one, "response": one} for one in sources))
    assert [event["text"] for event in events(request)] == ["repl_main_thread"]


def test_the_thread_in_which_codex_writes_a_title_is_not_a_session():
    def thread(name, policy, prompt):
        start = {
            "event.name": "codex.conversation_starts",
            "approval_policy": policy,
            "sandbox_policy": "read-only",
        }
        usage = {
            "event.name": "codex.sse_event",
            "event.kind": "response.completed",
            "input_token_count": "5",
        }
        records = (start, {"event.name": "codex.user_prompt", "prompt": prompt}, usage)
        return [{**record, "conversation.id": name} for record in records]

    helper = thread("helper", "never", "Generate a concise, single-line task title of at most 36 characters")
    request = otlp_logs("codex-app-server", *helper, *thread("real", "on-request", "Fix it."))
    assert [event["session"] for event in events(request)] == ["real"] * 3


def test_a_long_command_is_taken_whole_from_the_parameters():
    command = "x" * 6000 + "; git push --force"
    record = {
        "event.name": "tool_result", "session.id": "s", "tool_name": "Bash", "tool_use_id": "c",
        "success": "true", "tool_input": '{"command": "xxx…[6028 chars]"}',
        "tool_parameters": f'{{"full_command": "{command}"}}',
    }  # fmt: skip
    assert [event["command"] for event in events(otlp_logs("claude-code", record))] == [command]


def test_unknown_records_and_newer_versions_are_counted():
    reading = Reading(Config())
    records = [{"event.name": name, "session.id": "s"} for name in ("daydream", "daydream", "plugin_loaded")]
    assert not events(otlp_logs("claude-code", *records, **{"service.version": "3.0.0"}), reading)
    assert reading.skipped == {
        "unknown claude telemetry daydream": 2,
        "claude telemetry plugin_loaded": 1,
        "newer version of claude 3.0.0": 1,
    }


def test_json_numbers_in_every_spelling_that_protobuf_allows():
    values = [{"intValue": "12"}, {"intValue": "1.2e1"}, {"intValue": 12}, {"doubleValue": "12.0", "new": 1}]
    log = {"attributes": [{"key": str(n), "value": value} for n, value in enumerate(values)]}
    (item,) = json_items("logs", {"resourceLogs": [{"scopeLogs": [{"logRecords": [log]}]}]})

    assert list(item.attributes.values()) == [12] * 4


def test_spans_with_no_id_of_their_own_are_not_taken_for_repeats():
    spans = [{"traceId": "ab" * 16, "name": f"execute_tool {tool}"} for tool in ("ls", "rm")]
    requests = ({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]} for span in spans)
    records = [next(records_of(json_items("traces", request), Reading(Config()))) for request in requests]

    assert records[0].key != records[1].key and "call_id" not in records[0].event


def test_a_large_resource_is_not_read_for_any_number_of_records():
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": "x" * 10**6}}]}
    request = {"resourceLogs": [{"resource": resource, "scopeLogs": [{"logRecords": [{}] * 1000}]}]}

    with pytest.raises(TooLarge, match="so large a resource"):
        list(request_items("logs", json.dumps(request).encode(), True))
