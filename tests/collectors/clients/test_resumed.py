"""A session that is read again: under other options, compressed, or as the start of a resumed copy."""

import json
import os
from pathlib import Path

import cramjam
import pytest

from support.recordings import RECORDINGS, distinct, load, sources
from support.sessions import edit, say, sh, transcript, user
from turfwatch.collectors.clients.claude.transcript import ClaudeTranscript
from turfwatch.schemas.times import SECOND, iso

ORIGINAL, COPY = "bc0270e5-823d-49fa-897a-bac55091e6de", "00000000-0000-4000-8000-00000000c0b1"


def totals(scenario):
    tokens = sum(session["tokens"] or 0 for session in scenario.get("sessions"))
    kinds = ("edit", "approval", "output")
    return len(scenario.get("calls")), tokens, [len(scenario.get("events", kind=kind)) for kind in kinds]


def claude_files(folder, session, cwd="/home/dev/shop", more=""):
    recorded = RECORDINGS / "claude/main/transcripts"
    for file in recorded.rglob("*.jsonl"):
        copy = folder / str(file.relative_to(recorded)).replace(ORIGINAL, session)
        copy.parent.mkdir(parents=True, exist_ok=True)
        rows = file.read_text() + (more if file.stem == ORIGINAL else "")
        copy.write_text(rows.replace(ORIGINAL, session).replace("/home/dev/shop", str(cwd)))
        yield copy


ONE_MORE_CALL = json.dumps({
    "type": "assistant", "sessionId": ORIGINAL, "timestamp": "2026-12-25T12:00:00Z",
    "message": {
        "id": "msg_more", "usage": {"input_tokens": 7},
        "content": [{"type": "tool_use", "id": "toolu_more", "name": "Bash", "input": {"command": "ls"}}],
    },
}) + "\n"  # fmt: skip


@pytest.mark.parametrize("options", [("--repo", "other"), ("--agent", "ada")])
@pytest.mark.parametrize("client", ["claude", "codex", "gemini"])
def test_a_second_import_with_options_adds_nothing(scenario, cli, client, options):
    folder = sources(f"{client}/main")["transcripts"][0]
    cli("import", folder)
    before = totals(scenario)
    assert cli("import", folder, *options, "--json").json["accepted"] == 0
    assert totals(scenario) == before and before[0] > 10


def test_a_resumed_copy_adds_only_what_it_went_on_to_do(scenario, tmp_path):
    load(scenario, *claude_files(tmp_path / "first", ORIGINAL))
    calls, tokens, others = totals(scenario)
    load(scenario, *claude_files(tmp_path / "second", COPY, "/home/dev/shop/src", ONE_MORE_CALL))
    assert totals(scenario) == (calls + 1, tokens + 7, others)
    assert [call["command"] for call in scenario.get("calls", session=COPY)] == ["ls"]
    assert {one["parent"] for one in scenario.get("sessions")} == {None, ORIGINAL}


@pytest.mark.parametrize("way", ["import", "follow"])
def test_read_together_the_original_keeps_its_calls_whatever_the_names(scenario, way):
    folder = Path.home() / ".claude/projects"
    for age, session, more in ((60, ORIGINAL, ""), (0, COPY, ONE_MORE_CALL)):
        for file in claude_files(folder, session, scenario.repo, more):
            os.utime(file, (scenario.now / 1e6 - age,) * 2)
    scenario.wait("1m")
    if way == "import":
        load(scenario, folder)
    else:
        scenario.collect()
    assert len(scenario.get("calls")) == 14 and len(scenario.get("calls", session=COPY)) == 1


def test_what_the_person_forbade_still_holds_in_the_copy(sessions, tmp_path):
    steps = [user("Fix the tax. Never push."), edit("tax.py"), say("Fixed.")]
    (tmp_path / "first.jsonl").write_text(transcript(steps))
    resumed = transcript([*steps, user("Now the docs."), sh("git push")]).replace("00000001-", "00000009-")
    (tmp_path / "second.jsonl").write_text(resumed)
    sessions.read(tmp_path / "first.jsonl").read(tmp_path / "second.jsonl")
    assert len(sessions.get("calls")) == 2 and sessions.bases() == [("push", "forbidden")]


@pytest.mark.parametrize("resumed", [True, False])
def test_a_copy_that_commits_the_originals_work_sweeps_nothing_up(scenario, tmp_path, resumed):
    text = "RATE_OF_TAX = 20\nRATE_OF_DUTY = 5\n"
    commit = scenario.commit(None, "Tax", {"tax.py": text})

    def rows(name, seconds, tool, given, output):
        blocks = (
            "Go on.",
            [{"type": "tool_use", "id": name, "name": tool, "input": given}],
            [{"type": "tool_result", "tool_use_id": name, "content": output}],
        )
        return [
            {"type": "assistant" if n == 1 else "user", "uuid": f"{name}-{n}", "message": {"content": content},
             "timestamp": iso(scenario.now + (seconds + 3 * n) * SECOND), "toolUseResult": {"type": "create"}}
            for n, content in enumerate(blocks)
        ]  # fmt: skip

    looks = rows("looks", -200, "Bash", {"command": "ls"}, "")
    writes = rows("writes", -100, "Write", {"file_path": str(scenario.repo / "tax.py"), "content": text}, "")
    commits = rows(
        "commits", -5, "Bash", {"command": "git add -A; git commit -m Tax"}, f"[main {commit[:7]}] Tax"
    )
    for session, said in (("first", writes), ("second", (writes if resumed else looks) + commits)):
        lines = (json.dumps({**row, "sessionId": session, "cwd": str(scenario.repo)}) for row in said)
        (tmp_path / f"{session}.jsonl").write_text("\n".join(lines))
    scenario.wait("1m")
    load(scenario, tmp_path / "first.jsonl", tmp_path / "second.jsonl")
    assert [one["kind"] for one in scenario.get("disputes")] == ([] if resumed else ["swept_up"])


def test_what_was_stored_under_each_sessions_own_keys_is_not_stored_again(scenario, cli, monkeypatch):
    folder = sources("claude/main")["transcripts"][0]
    with monkeypatch.context() as before:
        before.setattr(ClaudeTranscript, "identity", lambda *_: None)
        cli("import", folder)
    stored = totals(scenario)
    for options in ((), ("--repo", "other")):
        cli("import", folder, *options)
        assert totals(scenario) == stored


def test_two_sessions_that_do_the_same_at_other_times_are_no_copies(sessions):
    for day in (2, 3):
        file = Path(f"{day}.jsonl")
        file.write_text(transcript([sh("ls")], day=day).replace("00000001-", f"0000000{day}-"))
        sessions.read(file)
    assert len(sessions.get("calls")) == 2


def codex_turn(number, total):
    call = {"call_id": f"call_{number}", "name": "exec_command", "arguments": '{"cmd": "ls"}'}
    tokens = {"total_token_usage": {"total_tokens": total}, "last_token_usage": {"total_tokens": 100}}
    return [
        ("event_msg", {"type": "task_started", "turn_id": f"{number:08}-0000-7000-8000-000000000000"}),
        ("response_item", {"type": "function_call", **call}),
        *[("event_msg", {"type": "agent_message", "message": "Working."})] * 2,
        ("event_msg", {"type": "token_count", "info": tokens}),
    ]


@pytest.mark.parametrize("copied", [codex_turn(1, 100), []], ids=["copies its past", "refers to it"])
def test_a_codex_fork_counts_only_its_own_calls_and_tokens(scenario, tmp_path, copied):
    def write(header, hour, rows):
        lines = (
            json.dumps({"timestamp": f"2026-03-02T{hour}:00:{n:02}Z", "type": kind, "payload": payload})
            for n, (kind, payload) in enumerate(
                [("session_meta", {"cwd": "/home/dev/shop", **header}), *rows]
            )
        )
        (file := tmp_path / f"{hour}.jsonl").write_text("\n".join(lines))
        return file

    load(scenario, write({"id": "first"}, 10, codex_turn(1, 100)))
    load(scenario, write({"id": "fork", "forked_from_id": "first"}, 11, copied + codex_turn(2, 200)))
    counts = {one["session"]: (one["calls"], one["tokens"]) for one in scenario.get("sessions")}
    assert counts == {"first": (1, 100), "fork": (1, 100)}
    assert len(distinct(scenario, "message", channel="reply")) == 4


@pytest.mark.parametrize("way", ["import", "sessions", "archived_sessions"])
def test_a_compressed_codex_transcript_reads_like_the_plain_one(scenario, tmp_path, way):
    packed, plain = Path.home() / ".codex" / way, tmp_path / "plain"
    for folder in (packed, plain):
        folder.mkdir(parents=True)
    for file in (RECORDINGS / "codex/main/transcripts").rglob("*.jsonl"):
        content = file.read_bytes().replace(b"/home/dev/shop", bytes(scenario.repo))
        (plain / file.name).write_bytes(content)
        (copy := packed / f"{file.name}.zst").write_bytes(bytes(cramjam.zstd.compress(content)))
        os.utime(copy, (scenario.now / 1e6,) * 2)
    scenario.wait("1m")
    if way == "import":
        load(scenario, packed)
    else:
        scenario.collect()
    assert len(scenario.get("calls")) == 13
    assert load(scenario, plain)["accepted"] == 0


def test_a_compressed_file_that_is_cut_short_is_named(cli, tmp_path):
    content = next((RECORDINGS / "codex/main/transcripts").rglob("*.jsonl")).read_bytes()
    (file := tmp_path / "cut.jsonl.zst").write_bytes(bytes(cramjam.zstd.compress(content))[:-50])
    refused = cli("import", file)
    assert refused.status == 2 and f"Cannot read {file}" in refused.err
