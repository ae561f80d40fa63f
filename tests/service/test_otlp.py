"""The OTLP receiver, in a real server."""

import gzip
import json

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import (
    ExportLogsServiceRequest,
    ExportLogsServiceResponse,
)

from support.recordings import RECORDINGS, otlp_logs, otlp_spans
from support.running import Server
from turfwatch.collectors.clients.otlp.items import MAX_PARTS, MAX_RECORDS
from turfwatch.schemas.limits import MAX_REQUEST

JSON, PROTOBUF = "application/json", "application/x-protobuf"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    started = Server(tmp_path_factory.mktemp("otlp") / "home")
    started.ingest = started.client(started.token("ingest"))
    yield started
    started.ingest.close()
    started.stop()


def send(server, signal, body, media=JSON, **headers):
    content = json.dumps(body) if isinstance(body, dict) else body
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return server.ingest.post(f"/v1/{signal}", content=content, headers={"content-type": media, **named})


def test_every_recorded_request_is_accepted_in_its_own_type_and_a_retry_adds_nothing(server):
    counts = []
    for _ in range(2):
        for file in sorted(RECORDINGS.rglob("otlp-*")):
            signal, media = file.name[5:].partition(".")[0], PROTOBUF if ".pb" in file.name else JSON
            data, encoding = file.read_bytes(), "gzip" if file.suffix == ".gz" else "identity"
            chunks = (data[at : at + 1000] for at in range(0, len(data), 1000))
            answer = send(server, signal, chunks, media, content_encoding=encoding)
            assert (answer.status_code, answer.headers["content-type"]) == (200, media)
            assert answer.content == (b"{}" if media == JSON else b"")
        counts.append(server.get("events/count", source="otlp"))
    assert counts[0] == counts[1] > 100
    assert [
        len(server.get("calls", session=session)) for session in ("bc0270e5", "01a2acc5-af6b", "f767b2a5")
    ] == [12, 11, 12]
    assert all(event["observed_at"] and not event["trusted"] for event in server.get("events", source="otlp"))


def test_spans_of_the_genai_conventions_become_calls_messages_and_tokens(server):
    common = {"gen_ai.conversation.id": "conv-1", "gen_ai.agent.name": "planner"}
    tool = {**common, "name": "execute_tool shell", "gen_ai.operation.name": "execute_tool"}
    turns = [
        {"role": "system", "parts": [{"type": "text", "content": "private"}]},
        {"role": "user", "parts": [{"type": "text", "content": "Go on."}]},
    ]
    request = otlp_spans(
        "my-app",
        {**tool, "gen_ai.tool.call.arguments": '{"command": "make"}', "gen_ai.tool.call.result": "private"},
        {**tool, "gen_ai.tool.name": "fetch", "status": {"code": 2}},
        {**common, "name": "chat m", "gen_ai.request.model": "m", "gen_ai.usage.input_tokens": 7,
         "gen_ai.input.messages": json.dumps(turns)},
        {"name": "GET /health"},
    )  # fmt: skip
    assert send(server, "traces", request).json() == {}
    calls = server.get("calls", agent="planner")
    assert [(call["tool"], call["command"], call["outcome"], call["seconds"]) for call in calls] == [
        ("shell", "make", "ok", 0.25), ("fetch", None, "failed", 0.25),
    ]  # fmt: skip
    assert [(one["model"], one["tokens"]) for one in server.get("sessions", agent="planner")] == [("m", 7)]
    events = server.get("events", agent="planner")
    assert [(one["text"], one["origin"]) for one in events if one["kind"] == "message"] == [
        ("Go on.", "unknown")
    ]
    assert "private" not in json.dumps(events)


def test_a_token_made_for_an_agent_names_its_spans(server):
    with server.client(server.token("ingest", agent="ada")) as ada:
        ada.post(
            "/v1/traces", json=otlp_spans("her-app", *[{"name": "other"}] * 8, {"name": "execute_tool ls"})
        ).raise_for_status()
    assert [call["tool"] for call in server.get("calls", agent="ada")] == ["ls"]


def test_a_record_that_cannot_be_stored_is_a_partial_success(server):
    good, bad = (
        {"turfwatch.event": json.dumps({"kind": kind, "agent": "partial"})} for kind in ("message", "commit")
    )
    answer = send(server, "logs", otlp_logs("sdk", good, bad, {"event.name": "unmapped"}))
    assert answer.status_code == 200 and answer.json()["partialSuccess"]["rejectedLogRecords"] == "1"
    assert "record 2" in answer.json()["partialSuccess"]["errorMessage"]
    assert server.get("events/count", agent="partial") == 1

    request = ExportLogsServiceRequest()
    record = request.resource_logs.add().scope_logs.add().log_records.add()
    record.attributes.add(key="turfwatch.event").value.string_value = "{}"
    answer = send(server, "logs", request.SerializeToString(), PROTOBUF)
    assert ExportLogsServiceResponse.FromString(answer.content).partial_success.rejected_log_records == 1


@pytest.mark.parametrize(
    ("body", "media"),
    [(b"", PROTOBUF), (b"{}", JSON), (b'{"resourceLogs": null, "new": 1}', f"{JSON}; charset=utf-8")],
)
def test_an_empty_request_succeeds(server, body, media):
    assert send(server, "logs", body, media).status_code == 200


def many_records():
    request = ExportLogsServiceRequest()
    request.resource_logs.add().scope_logs.add().MergeFromString(b"\x12\x00" * (MAX_RECORDS + 1))
    return request.SerializeToString()


@pytest.mark.parametrize(
    ("make", "media", "status", "words"),
    [
        (lambda: b"\x0a\xff", PROTOBUF, 400, "not an OTLP logs request"),
        (lambda: b"{", JSON, 400, "not valid JSON"),
        (lambda: b"[]", JSON, 400, "is an object"),
        (lambda: b'{"resourceLogs": [1]}', JSON, 400, "'resourceLogs' should be a list of objects"),
        (lambda: b'{"resourceSpans": []}', JSON, 400, "/v1/traces"),
        (lambda: b"[" * 10**5, JSON, 400, "not valid JSON"),
        (lambda: b"\x1f\x8b\x08", PROTOBUF, 400, "gzip"),
        (lambda: gzip.compress(b" " * (MAX_REQUEST + 1), 1), JSON, 413, "after gzip"),
        (lambda: b"\x0a\x00" * MAX_PARTS, PROTOBUF, 413, "parts"),
        (many_records, PROTOBUF, 413, "records"),
        (lambda: b"{}", "text/plain", 415, "application/x-protobuf"),
    ],
)
def test_a_refusal_is_a_status_that_names_the_cause(server, make, media, status, words):
    answer = send(server, "logs", make(), media)
    assert answer.status_code == status
    assert words in (answer.json()["message"] if media == JSON else Status.FromString(answer.content).message)


def test_only_a_token_that_may_write_is_let_in(server):
    for token, status in (("nonsense", 401), (server.token("viewer"), 403)):
        with server.client(token) as client:
            answer = client.post("/v1/logs", json={})
            assert answer.status_code == status and answer.json()["message"]


def test_a_binary_cloudevent_is_read_by_the_events_route(server):
    headers = {
        "ce-specversion": "1.0",
        "ce-id": "1",
        "ce-source": "urn:a",
        "ce-type": "chat.message",
        "ce-agentid": "cloud",
    }
    answer = server.ingest.post(
        "/api/v1/events", content="Hello", headers={**headers, "content-type": "text/plain"}
    )
    assert answer.json()["accepted"] == 1
    assert [event["text"] for event in server.get("events", agent="cloud")] == ["Hello"]
