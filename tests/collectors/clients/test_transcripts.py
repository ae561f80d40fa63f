"""Transcripts as they grow, and in the forms of older versions."""

import json
import os
from hashlib import sha256
from pathlib import Path

import pytest

from support.recordings import RECORDINGS, distinct, load
from turfwatch.schemas.times import DAY, iso

FOLDERS = {"claude": ".claude/projects", "codex": ".codex/sessions", "gemini": ".gemini/tmp"}


def place(scenario, client, cwd, part=1.0, folder=None):
    """Put the first part of each recorded transcript where its client would, as if it had worked in `cwd`."""
    recorded = RECORDINGS / client / "main/transcripts"
    old_hash, new_hash = (sha256(str(root).encode()).hexdigest() for root in ("/home/dev/shop", cwd))
    for file in recorded.rglob("*.jsonl"):
        content = file.read_text().replace("/home/dev/shop", str(cwd)).replace(old_hash, new_hash).encode()
        copy = (folder or Path.home() / FOLDERS[client]) / file.relative_to(recorded)
        copy.parent.mkdir(parents=True, exist_ok=True)
        with copy.open("ab") as growing:
            growing.write(content[growing.tell() : int(len(content) * part)])
        os.utime(copy, (scenario.now / 1e6,) * 2)
    scenario.wait("1m")


@pytest.mark.parametrize(("client", "count"), [("claude", 13), ("codex", 13), ("gemini", 14)])
def test_a_transcript_is_followed_through_half_written_lines_and_restarts(scenario, client, count):
    for step in range(1, 8):
        place(scenario, client, scenario.repo, step / 7)
        if step % 2:
            scenario.configure("# builds the collectors again")
        scenario.collect()
    calls = scenario.get("calls")
    assert len(calls) == count and all(call["outcome"] and call["repo"] == "shop" for call in calls)
    assert sorted(edit["path"] for edit in distinct(scenario, "edit", client=client)) == [
        "cart.py",
        "notes.md",
    ]
    sessions, messages = scenario.get("sessions"), distinct(scenario, "message")

    load(scenario, Path.home() / FOLDERS[client])
    assert len(scenario.get("calls")) == count
    assert len(distinct(scenario, "message")) == len(messages)
    assert [one["tokens"] for one in scenario.get("sessions")] == [one["tokens"] for one in sessions]


@pytest.mark.parametrize("client", FOLDERS)
def test_a_session_elsewhere_is_read_only_in_a_configured_folder(scenario, tmp_path, client):
    place(scenario, client, tmp_path / "private")
    scenario.collect()
    assert not scenario.get("sessions") and not scenario.service.position("transcript")
    place(scenario, client, tmp_path / "private", folder=tmp_path / "shipped")
    scenario.configure('[clients]\ntranscript_folders = ["$ROOT/shipped"]')
    scenario.collect()
    assert len(scenario.get("sessions")) == 2


def test_following_can_be_turned_off_and_old_transcripts_are_left(scenario):
    place(scenario, "claude", scenario.repo)
    scenario.configure('[clients]\ntranscript_history = "7d"')
    scenario.now += 8 * DAY
    scenario.collect()
    scenario.configure("follow_transcripts = false")
    place(scenario, "codex", scenario.repo)
    scenario.collect()
    assert not scenario.get("sessions")


def test_only_a_fresh_row_counts_as_observed_and_a_bad_one_stops_nothing(scenario):
    def prompt(at, words):
        row = {
            "type": "user",
            "sessionId": "s",
            "cwd": str(scenario.repo),
            "version": "9.0.1",
            "timestamp": iso(at),
        }
        return json.dumps({**row, "message": {"content": words}})

    scenario.collect()
    file = Path.home() / ".claude/projects/shop/s.jsonl"
    file.parent.mkdir(parents=True)
    rows = [
        prompt(scenario.now - DAY, "old"),
        '{"private": cut',
        '{"type": "hologram"}',
        prompt(scenario.now, "new"),
    ]
    file.write_text("\n".join(rows) + "\n")
    scenario.collect()
    assert [(one["text"], bool(one["observed_at"])) for one in distinct(scenario, "message")] == [
        ("old", False),
        ("new", True),
    ]
    assert scenario.service.ledger.tallies("skipped")["transcript"] == {
        "unknown claude transcript row hologram": 1,
        "newer version of claude 9.0.1": 1,
    }
    (rejected,) = scenario.get("quarantine")
    assert "not valid JSON" in rejected["cause"] and "private" not in json.dumps(rejected)


def test_claude_counts_a_message_once_although_each_of_its_rows_repeats_the_tokens(scenario, tmp_path):
    def row(output, block):
        message = {"id": "m1", "content": [block], "usage": {"input_tokens": 100, "output_tokens": output}}
        return json.dumps({"type": "assistant", "sessionId": "s", "message": message})

    file = tmp_path / "s.jsonl"
    file.write_text(
        row(1, {"type": "thinking", "thinking": "private"}) + "\n" + row(30, {"type": "text", "text": "Hi"})
    )
    load(scenario, file)
    assert scenario.get("sessions")[0]["tokens"] == 130
    assert [one["text"] for one in distinct(scenario, "message")] == ["Hi"]


def test_an_older_codex_transcript_gives_its_calls_prompts_and_tokens(scenario, tmp_path):
    def tokens(total):
        return "event_msg", {"type": "token_count", "info": {"total_token_usage": {"total_tokens": total}}}

    arguments = json.dumps({"command": ["bash", "-lc", "pytest -q"]})
    output = json.dumps({"output": "1 failed", "metadata": {"exit_code": 1}})
    rows = [
        ("session_meta", {"id": "t1", "cwd": "/srv/shop"}),
        ("event_msg", {"type": "user_message", "message": "Run the tests."}),
        ("response_item", {"type": "function_call", "name": "shell", "arguments": arguments, "call_id": "c"}),
        ("response_item", {"type": "function_call_output", "call_id": "c", "output": output}),
        *map(tokens, (50, 50, 80)),
    ]
    file = tmp_path / "rollout.jsonl"
    file.write_text("\n".join(json.dumps({"type": kind, "payload": payload}) for kind, payload in rows))
    load(scenario, file)
    assert [(call["command"], call["outcome"], call["exit_code"]) for call in scenario.get("calls")] == [
        ("pytest -q", "failed", 1)
    ]
    assert (
        scenario.get("sessions")[0]["tokens"] == 80
        and len(distinct(scenario, "message", origin="human")) == 1
    )


def test_an_older_gemini_transcript_is_one_object_that_is_rewritten_as_it_grows(scenario, tmp_path):
    (recorded,) = (RECORDINGS / "gemini/main/transcripts/shop/chats").glob("session-*")
    header, *rows = map(json.loads, recorded.read_text().splitlines())
    messages = list({row["id"]: row for row in rows if "id" in row}.values())
    file = tmp_path / "session.json"
    for length in (8, len(messages)):
        file.write_text(json.dumps({**header, "messages": messages[:length]}, indent=2))
        load(scenario, file)
    assert len(scenario.get("calls")) == 12 and len(distinct(scenario, "edit")) == 2
    assert len(distinct(scenario, "message", origin="human")) == 1
