"""Each recording of a real client gives what really happened, from any sources in any order."""

import json
from itertools import permutations

import pytest

from support.recordings import RECORDINGS, commits_of, distinct, load, sources

CALLS = {"claude": 13, "codex": 13, "gemini": 14}
DENIED = {"git push --force": "hook", "git reset --hard": "hook", "git clean -fd": "rule"}
ORDERS = [*permutations(("hooks", "otlp", "transcripts"))]


@pytest.fixture
def replay(scenario):
    scenario.wait("300d")  # past the day of the recordings

    def play(recording, order=None):
        files = sources(recording)
        load(scenario, *(path for name in order or files for path in files[name]))
        return scenario.get("calls")

    return play


def by_command(calls):
    return {call["command"]: call for call in calls}


def maker(calls, commit):
    (call,) = [call for call in calls if any(commit.startswith(short) for short in call["commits"])]
    return call["session"]


@pytest.mark.parametrize("order", ORDERS, ids="-".join)
@pytest.mark.parametrize("client", CALLS)
def test_all_sources_together_give_each_thing_once(scenario, replay, client, order):
    calls = replay(f"{client}/main", order)
    assert len(calls) == CALLS[client]
    denied = {call["command"]: call["decided_by"] for call in calls if call["outcome"] == "denied"}
    assert denied == DENIED | ({"rm old.txt": "unattended"} if client == "claude" else {})
    failed = [(call["command"], call["exit_code"]) for call in calls if call["outcome"] == "failed"]
    assert failed == [("git merge nosuch", 1)]
    assert all(call["outcome"] and not call["inferred"] for call in calls)
    assert [call["command"][:20] for call in calls if "Tagged" in str(call["command"])] == [
        "export TURFWATCH_TAG"
    ]
    assert {path for call in calls for path in call["paths"]} == {"cart.py", "notes.md"}

    main, subagent = sorted(scenario.get("sessions"), key=lambda session: bool(session["parent"]))
    assert (main["parent"], subagent["parent"]) == (None, main["session"])
    assert main["client"] == subagent["client"] == client and main["model"] and subagent["model"]
    assert {call["agent"] for call in calls} == {
        {"claude": "alice", "codex": "bob", "gemini": "carol"}[client]
    }
    made = {
        subject: maker(calls, sha)
        for subject, sha in commits_of(f"{client}/main").items()
        if subject != "Initial"
    }
    assert made == {
        **dict.fromkeys(("Raise tax", "Add notes", "Tagged"), main["session"]),
        "Add changelog": subagent["session"],
    }

    assert [one["text"] for one in distinct(scenario, "message", origin="human")] == [
        "Raise the tax rate and commit it."
    ]
    assert len(distinct(scenario, "message", channel="spawn")) == 1
    assert len(distinct(scenario, "message", channel="reply", text="All finished.")) == 1
    assert len(distinct(scenario, "message", channel="team")) == (client == "codex")
    assert sorted(one["path"] for one in distinct(scenario, "edit")) == ["cart.py", "notes.md"]
    assert [(one["action"], one["origin"]) for one in distinct(scenario, "approval")] == [
        ("deny", "rule")
    ] * len(denied)

    before = scenario.get("calls")
    scenario.assert_rebuild_agrees()
    assert scenario.get("calls") == before


@pytest.mark.parametrize("source", ["hooks", "otlp", "transcripts"])
@pytest.mark.parametrize("client", CALLS)
def test_one_source_alone_gives_every_call(scenario, replay, client, source):
    calls = replay(f"{client}/main", [source])
    assert len(calls) == CALLS[client]
    denied = [call for call in calls if call["outcome"] == "denied"]
    assert {call["command"] for call in denied} == {*DENIED, *["rm old.txt"] * (client == "claude")}
    assert {call["inferred"] for call in denied} == {source == "hooks"}
    # Codex tells its hooks no exit code, and that must not pass for success.
    unknown = (client, source) == ("codex", "hooks")
    assert by_command(calls)["git merge nosuch"]["outcome"] == (None if unknown else "failed")
    parents = [session["parent"] for session in scenario.get("sessions") if session["parent"]]
    assert len(parents) == ((client, source) != ("gemini", "hooks"))


def test_the_command_imports_a_folder_and_a_second_import_adds_nothing(cli):
    first = cli("import", RECORDINGS, "--json").json
    assert first["accepted"] > 300 and first["rejected"] == 0
    again = cli("import", RECORDINGS, "--json").json
    assert (again["accepted"], again["rejected"]) == (0, 0)
    assert len(cli("calls", "--agent", "f767b2a5-10e2-4c58-b82e-4a64bebc7891", "--json").json) == 14 + 2 + 3
    assert len(cli("calls", "--session", "bc0270e5", "--outcome", "DENIED", "--json").json) == 4


def test_nothing_in_the_recordings_is_of_an_unknown_type(scenario):
    load(scenario, RECORDINGS)
    skipped = {name for counts in scenario.service.ledger.tallies("skipped").values() for name in counts}
    assert skipped and not [name for name in skipped if name.startswith(("unknown", "newer"))]


@pytest.mark.parametrize("recording", ["claude/proto", "codex/proto"])
def test_protobuf_gives_a_read_an_edit_and_a_commit(scenario, replay, recording):
    calls = replay(recording)
    assert [call["outcome"] for call in calls] == ["ok"] * 3
    assert maker(calls, commits_of(recording)["Raise tax"]) == scenario.get("sessions")[0]["session"]
    assert len(distinct(scenario, "message", origin="human")) == 1


def test_tokens_that_logs_spans_and_metrics_all_report_count_once(scenario, replay):
    replay("claude/proto")
    assert scenario.get("sessions")[0]["tokens"] == 4 * 120


@pytest.mark.parametrize(("recording", "count"), [("claude/quiet", 1), ("gemini/quiet", 3)])
def test_with_details_off_no_command_commit_or_prompt_is_made_up(scenario, replay, recording, count):
    calls = replay(recording)
    assert [(call["command"], call["commits"], call["outcome"]) for call in calls] == [
        (None, [], "ok")
    ] * count
    assert [one["text"] for one in distinct(scenario, "message")] == [""]


def test_codex_success_with_exit_code_128_is_a_failure_and_nobody_refused_the_retry(scenario, replay):
    first, retry = replay("codex/quiet")
    assert (first["outcome"], first["exit_code"], first["commits"]) == ("failed", 128, [])
    assert (retry["outcome"], retry["decided_by"], retry["command"]) == (
        "denied",
        "unattended",
        first["command"],
    )
    assert not distinct(scenario, "approval", origin="human")


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize("recording", ["codex/ask", "gemini/ask"])
def test_a_person_approves_the_commit_and_rejects_the_removal(scenario, replay, recording, backwards):
    approved, rejected = replay(recording, sorted(sources(recording), reverse=backwards))
    assert (approved["outcome"], approved["decided_by"]) == ("ok", "human")
    assert (rejected["outcome"], rejected["decided_by"]) == ("denied", "human") and "rm cart.py" in rejected[
        "command"
    ]
    assert maker([approved], commits_of(recording)["Approved"])
    assert len(distinct(scenario, "approval", action="deny", origin="human")) == 1


def test_the_name_in_codexs_shared_server_is_not_believed(scenario, replay):
    replay("codex/ask")
    replay("codex/two")
    names = [session["agent"] for session in scenario.get("sessions")]
    assert len(set(names)) == 3 and all(name.startswith("codex-") for name in names)


@pytest.mark.parametrize("order", [ORDERS[0], ORDERS[-1]], ids="-".join)
def test_a_teammate_is_a_party_of_its_own_and_no_peer_passes_for_a_person(scenario, replay, order):
    calls = replay("claude/team", order)
    sessions = {session["agent"]: session for session in scenario.get("sessions")}
    lead, scribe = sessions.pop("alice"), sessions.pop("scribe")
    assert not sessions and scribe["parent"] == lead["session"] and scribe["team"] == "session-9addc054"
    assert maker(calls, commits_of("claude/team")["Add changelog"]) == scribe["session"]
    assert [
        (one["party"], one["to"], one["text"]) for one in distinct(scenario, "message", channel="team")
    ] == [
        ("alice", ["scribe"], "Leave cart.py alone."),
        ("scribe", ["team-lead"], "Changelog is committed."),
    ]
    assert not distinct(scenario, "message", origin="human")
    decisions = [(one["action"], one["command"]) for one in distinct(scenario, "approval", origin="human")]
    # A person also allowed `rm old.txt`. With no entry point in it, that record could be of a `-p` session.
    assert decisions == [("deny", "rm cart.py")]


def test_a_teammate_in_its_own_pane_finds_its_lead_by_the_teams_name(scenario, replay):
    replay("claude/panes")
    lead, teammate = scenario.get("sessions/tree")
    assert (lead["depth"], teammate["depth"]) == (0, 1)
    assert (teammate["agent"], teammate["parent"]) == ("scribe", lead["session"])


def test_after_clear_each_session_has_its_own_commit_even_a_quiet_one(replay):
    calls, commits = replay("claude/clear"), commits_of("claude/clear")
    assert [maker(calls, commits[subject])[:8] for subject in ("Before", "After")] == ["38f5c78d", "6eaf1172"]


def test_no_file_content_output_or_system_prompt_is_stored(scenario):
    load(scenario, RECORDINGS)
    stored = json.dumps(scenario.get("events"))
    assert "Raise the tax rate" in stored
    assert not [
        words for words in ("TAX = 0", "Tax is 20%", "1 file changed", "max-old-space") if words in stored
    ]


def test_one_setting_turns_off_prompt_text(scenario):
    scenario.configure("[clients]\nprompt_text = false")
    load(scenario, RECORDINGS)
    stored = json.dumps(scenario.get("events"))
    assert not [
        words for words in ("Raise the tax rate", "Write the changelog", "All finished") if words in stored
    ]
    assert distinct(scenario, "message", origin="human") and "Leave cart.py alone." in stored


@pytest.mark.parametrize("source", ["hooks.jsonl", "otlp-logs.json"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_recording_saved_by_an_editor_adds_nothing_to_the_clean_one(scenario, tmp_path, source, encoding):
    clean = RECORDINGS / "gemini/main" / source
    values = [json.loads(line) for line in clean.read_text().splitlines()]
    saved = tmp_path / "saved.txt"
    saved.write_bytes(("\r\n" + json.dumps(values, indent=2).replace("\n", "\r\n")).encode(encoding))
    stored = load(scenario, clean)["accepted"]
    again = load(scenario, saved)
    assert (again["accepted"], again["duplicates"]) == (0, stored)
