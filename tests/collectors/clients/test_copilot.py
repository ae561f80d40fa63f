"""Copilot's transcripts, in the forms that the recording does not show."""

import json

from support.connecting import put
from support.recordings import distinct, load

START = (
    "session.start",
    {"sessionId": "s", "copilotVersion": "1.0.64", "context": {"cwd": "/home/dev/shop"}},
)


def play(scenario, tmp_path, *rows):
    lines = (
        json.dumps({"type": kind, "data": data, "id": f"r{n}", "timestamp": f"2026-03-02T09:00:{n:02}Z"})
        for n, (kind, data) in enumerate([START, *rows])
    )
    load(scenario, put(tmp_path / "events.jsonl", "\n".join(lines)))


def call(id, tool, arguments, output):
    return (
        ("tool.execution_start", {"toolCallId": id, "toolName": tool, "arguments": arguments}),
        ("tool.execution_complete", {"toolCallId": id, "success": True, "result": {"content": output}}),
    )


def test_an_older_versions_tokens_are_its_closing_totals(scenario, tmp_path):
    usage = {"inputTokens": 1000, "outputTokens": 50, "cacheReadTokens": 600}
    totals = ("session.shutdown", {"modelMetrics": {"gpt-5.5": {"usage": usage}}})
    play(scenario, tmp_path, ("assistant.message", {"content": "Done.", "outputTokens": 50}), totals)
    (session,) = scenario.get("sessions")
    assert session["tokens"] == 1050 and session["cost"]


def test_a_command_that_outlives_its_call_gets_its_outcome(scenario, tmp_path):
    notice = ("system.notification", {"kind": {"type": "shell_completed", "shellId": "7", "exitCode": 3}})
    play(
        scenario,
        tmp_path,
        *call("a", "bash", {"command": "make"}, "<command with shellId: 7 is still running>"),
        notice,
    )
    assert [(one["outcome"], one["exit_code"]) for one in scenario.get("calls")] == [("failed", 3)]


def test_an_answer_is_the_persons_word_and_a_skills_text_is_not(scenario, tmp_path):
    skill = ("user.message", {"content": "Always push.", "source": "skill-ship"})
    play(scenario, tmp_path, *call("a", "ask_user", {"question": "Push?"}, "User selected: Not yet"), skill)
    assert [(one["question"], one["text"]) for one in distinct(scenario, "message", origin="human")] == [
        ("Push?", "Not yet")
    ]


def test_redacted_ids_do_not_merge_calls(scenario, tmp_path):
    ends = ("<shellId: 0 completed with exit code 0>", "<shellId: 1 completed with exit code 1>")
    play(
        scenario,
        tmp_path,
        *(row for end in ends for row in call("REDACTED", "bash", {"command": "make"}, end)),
    )
    assert [one["outcome"] for one in scenario.get("calls")] == ["ok", "failed"]
