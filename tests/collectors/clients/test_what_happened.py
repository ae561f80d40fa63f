"""Reports of a client that look like a person's word, or like a change, and are not."""

import json

import pytest

from support.recordings import distinct, load, otlp_logs, otlp_spans
from turfwatch.intake import spool
from turfwatch.intake.hashes import blob_id, line_hashes
from turfwatch.intake.hook import client_record

PUSH = {"tool_name": "Bash", "tool_input": {"command": "git push"}, "tool_use_id": "t1"}


def hook(scenario, event, **fields):
    scenario.wait(0.3)
    payload = {"session_id": "s", "cwd": str(scenario.repo), "hook_event_name": event, **fields}
    spool.write(
        str(scenario.home), {**client_record("claude", json.dumps(payload).encode()), "at": scenario.now}
    )
    scenario.collect()


def read(scenario, folder, *values):
    (file := folder / "records.jsonl").write_text("".join(json.dumps(value) + "\n" for value in values))
    load(scenario, file)


def call_rows(tool, given, **more):
    use = {"type": "tool_use", "id": "t1", "name": tool, "input": given}
    result = {"type": "tool_result", "tool_use_id": "t1", "content": "Done."}
    return [
        {"type": "assistant", "sessionId": "s", "message": {"content": [use]}},
        {"type": "user", "sessionId": "s", "message": {"content": [result]}, **more},
    ]


@pytest.mark.parametrize(
    ("source", "origin"),
    [
        *((source, "system") for source in ("schedule_wakeup", "loop_wakeup", "system", "poll_event")),
        *((source, "human") for source in ("user", "sdk", None)),
    ],
)
def test_a_prompt_that_nobody_typed_is_no_persons(scenario, tmp_path, source, origin):
    hook(scenario, "UserPromptSubmit", prompt="Push it.", source=source)
    row = {"type": "user", "sessionId": "t", "promptSource": source, "message": {"content": "Push it."}}
    read(scenario, tmp_path, row)
    assert [one["origin"] for one in distinct(scenario, "message")] == [origin, origin]


def decision(source, entrypoint):
    record = {"event.name": "tool_decision", "session.id": "s", "tool_name": "Bash", "tool_use_id": "t1"}
    record |= {"decision": "reject" if source == "user_reject" else "accept", "source": source}
    return otlp_logs("claude-code", record | ({"app.entrypoint": entrypoint} if entrypoint else {}))


@pytest.mark.parametrize(
    ("source", "entrypoint", "decider"),
    [
        ("user_temporary", "cli", "human"),
        ("user_permanent", "cli", "human"),
        ("user_temporary", "sdk-cli", "rule"),
        ("user_temporary", "claude-vscode", "rule"),
        ("user_temporary", None, None),
        ("user_reject", "sdk-py", "rule"),
        ("user_reject", "claude-vscode", "human"),
    ],
)
def test_telemetry_shows_a_person_only_where_one_must_have_been_asked(
    scenario, tmp_path, source, entrypoint, decider
):
    read(scenario, tmp_path, decision(source, entrypoint))
    assert [call["decided_by"] for call in scenario.get("calls")] == [decider]
    assert len(distinct(scenario, "approval", origin="human")) == (decider == "human")


@pytest.mark.parametrize(("entrypoint", "decider"), [(None, "human"), ("sdk-cli", "rule")])
def test_a_permission_prompt_shows_a_person_unless_a_program_answered(
    scenario, tmp_path, entrypoint, decider
):
    hook(scenario, "PreToolUse", **PUSH)
    hook(scenario, "PermissionRequest", **{**PUSH, "tool_use_id": None})
    hook(scenario, "PostToolUse", **PUSH, tool_response={"stdout": ""})
    read(scenario, tmp_path, decision("user_temporary", entrypoint))
    assert [call["decided_by"] for call in scenario.get("calls")] == [decider]


@pytest.mark.parametrize(
    ("entrypoint", "reason", "decider"),
    [("claude-vscode", None, "human"), ("claude-vscode", "rule", "rule"), ("sdk-cli", None, "rule")],
)
def test_a_transcript_tells_a_yes_from_a_later_match(scenario, tmp_path, entrypoint, reason, decider):
    allowed = {"decision": "accept", "source": "user_temporary", "reasonType": reason}
    rows = call_rows("Bash", {"command": "git push"}, entrypoint=entrypoint, permissionDecision=allowed)
    read(scenario, tmp_path, *rows)
    assert [call["decided_by"] for call in scenario.get("calls")] == [decider]


def test_a_refusal_that_the_hook_reports_is_not_inferred(scenario):
    hook(scenario, "PreToolUse", **PUSH)
    hook(scenario, "PermissionDenied", **PUSH, reason="It pushes to main.")
    (call,) = scenario.get("calls")
    assert (call["outcome"], call["decided_by"], call["inferred"]) == ("denied", "rule", False)


@pytest.mark.parametrize("staged", [True, False])
@pytest.mark.parametrize("source", ["hook", "transcript"])
def test_an_edit_that_is_held_for_review_changed_nothing(scenario, tmp_path, source, staged):
    given = {"file_path": str(scenario.repo / "tax.py"), "content": "TAX = 1\n"}
    response = {"type": "create", "staged": staged}
    if source == "hook":
        hook(scenario, "PostToolUse", tool_name="Write", tool_input=given, tool_response=response)
    else:
        read(scenario, tmp_path, *call_rows("Write", given, toolUseResult=response))
    assert len(scenario.get("events", kind="edit")) == (not staged)
    assert [call["outcome"] for call in scenario.get("calls")] == ["failed" if staged else "ok"]


def test_an_edit_that_the_person_altered_is_recorded_as_written(scenario, tmp_path):
    given = {"file_path": str(scenario.repo / "tax.py"), "old_string": "= 1", "new_string": "= 2"}
    response = {"originalFile": "TAX = 1\n", "oldString": "= 1", "newString": "= 3", "userModified": True}
    read(scenario, tmp_path, *call_rows("Edit", given, toolUseResult=response))
    (edit,) = scenario.get("events", kind="edit")
    assert (edit["after"], edit["added"]) == (blob_id(b"TAX = 3\n", "sha1"), line_hashes([b"TAX = 3"]))


@pytest.mark.parametrize(
    "requests", [[[0, 1, 2, 3, 4]], [[0, 1], [2, 4], [3]], [[3], [2], [0, 1, 4]]], ids=str
)
def test_a_span_belongs_to_the_session_that_a_span_above_it_names(server, requests):
    whole = otlp_spans(
        "my-app",
        {"name": "execute_tool shell", "gen_ai.tool.call.arguments": '{"command": "make"}', "parent": 3},
        {"name": "chat m", "gen_ai.usage.input_tokens": 7, "parent": 4},
        {"name": "step", "parent": 4},
        {"name": "invoke_agent", "gen_ai.conversation.id": "c-1", "gen_ai.agent.name": "planner"},
        {"name": "execute_tool stray", "parent": 9},
    )
    scope = whole["resourceSpans"][0]["scopeSpans"][0]
    spans = scope["spans"]
    for numbers in requests * 2:
        scope["spans"] = [spans[number] for number in numbers]
        server.http.post("/v1/traces", json=whole).raise_for_status()
    calls = {(call["tool"], call["command"], call["session"]) for call in server.get("calls")}
    assert calls == {("shell", "make", "c-1"), ("stray", None, None)} and len(server.get("calls")) == 2
    assert [(one["agent"], one["tokens"]) for one in server.get("sessions")] == [("planner", 7)]
