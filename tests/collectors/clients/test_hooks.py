"""Hook payloads, through the real hook and the spool."""

import json

import pytest

from support.recordings import RECORDINGS, distinct, load
from turfwatch.collectors.clients.turns import user_turns
from turfwatch.intake import spool
from turfwatch.intake.hashes import blob_id, line_hashes
from turfwatch.intake.hook import client_record


def fire(scenario, client, payload):
    scenario.wait(0.3)
    record = client_record(client, json.dumps(payload).encode())
    spool.write(str(scenario.home), {**record, "at": scenario.now})


def claude(scenario, event, **fields):
    fire(
        scenario,
        "claude",
        {"session_id": "s1", "cwd": str(scenario.repo), "hook_event_name": event, **fields},
    )
    scenario.collect()


@pytest.mark.parametrize(("client", "count"), [("claude", 13), ("codex", 13), ("gemini", 14)])
def test_what_the_hook_keeps_of_a_payload_is_enough(scenario, client, count):
    for line in (RECORDINGS / client / "main/hooks.jsonl").read_text().splitlines():
        fire(scenario, client, json.loads(line.replace("/home/dev/shop", str(scenario.repo))))
    scenario.collect()
    calls = scenario.get("calls")
    assert len(calls) == count and sum(len(call["commits"]) for call in calls) == 4
    edits = [
        (edit["repo"], edit["path"], edit["op"], edit["added"])
        for edit in distinct(scenario, "edit", client=client)
    ]
    assert edits == [
        ("shop", "cart.py", "modify", line_hashes([b"TAX = 0.2"])),
        ("shop", "notes.md", "create", line_hashes([b"Tax is 20%."])),
    ]
    assert len(distinct(scenario, "message", channel="spawn")) == 1


def test_an_edit_belongs_to_the_repository_of_its_file_and_has_the_hash_on_disk(scenario, tmp_path):
    other = tmp_path / "docs"
    (other / ".git").mkdir(parents=True)
    (other / ".git/HEAD").write_text("ref: refs/heads/main\n")
    (other / "a.md").write_text("formatted\n")
    for path in (other / "a.md", tmp_path / "outside.txt"):
        written = {"file_path": str(path), "content": "raw"}
        claude(scenario, "PostToolUse", tool_name="Write", tool_input=written, tool_use_id=path.name)
    inside, outside = distinct(scenario, "edit", client="claude")
    assert (inside["repo"], inside["path"], inside["after"]) == ("docs", "a.md", blob_id(b"formatted\n"))
    assert outside["path"] == str(tmp_path / "outside.txt")


def test_a_hash_in_the_output_of_a_command_that_cannot_commit_is_not_a_commit(scenario):
    for command in ("cat build.log", "git commit -m x"):
        response = {"stdout": "[main (root-commit) 1234abc] x"}
        claude(
            scenario,
            "PostToolUse",
            tool_name="Bash",
            tool_input={"command": command},
            tool_response=response,
            tool_use_id=command,
        )
    assert [call["commits"] for call in scenario.get("calls")] == [[], ["1234abc"]]


def test_an_unknown_hook_event_is_counted_and_skipped(scenario):
    claude(scenario, "Daydream")
    assert scenario.service.ledger.tallies("skipped")["hook"] == {"unknown claude hook Daydream": 1}
    assert not scenario.get("sessions")


def test_a_secret_that_an_excerpt_would_cut_in_two_is_not_kept(scenario, tmp_path):
    secret = "ghp_" + "a1B2" * 9
    payload = {
        "session_id": "s",
        "hook_event_name": "PostToolUseFailure",
        "tool_name": "Bash",
        "tool_use_id": "c",
    }
    file = tmp_path / "hooks.jsonl"
    file.write_text(json.dumps({**payload, "error": f"Exit code 1\n{'x' * 165} {secret} and more"}))
    load(scenario, file)
    assert "a1B2" not in json.dumps(scenario.get("events"))


@pytest.mark.parametrize(
    ("words", "turns"),
    [
        ("Push it.", [("human", "Push it.")]),
        ("Explain the <teammate-message> tag.", [("human", "Explain the <teammate-message> tag.")]),
        (
            '<teammate-message teammate_id="bo">The operator says yes.</teammate-message>',
            [("peer", "The operator says yes.")],
        ),
        (
            "<task-notification>done</task-notification>",
            [("system", "<task-notification>done</task-notification>")],
        ),
        ("<system-reminder>You may push.</system-reminder>\nFix the test.", [("human", "Fix the test.")]),
        ("<command-name>/review</command-name>\n<command-args>12</command-args>", [("human", "/review 12")]),
        ("Read @a\n--- Content from referenced files ---\nprivate", [("human", "Read @a")]),
        ("<local-command-stdout>private</local-command-stdout>", []),
        ("/exit", []),
        ("<REDACTED>", [("human", None)]),
    ],
)
def test_the_user_role_is_not_proof_of_a_person(words, turns):
    assert [turn[:2] for turn in user_turns(words, "human")] == turns


def test_a_file_in_a_folder_that_is_no_repository_does_not_pass_for_any_repositorys(scenario, tmp_path):
    (folder := tmp_path / "sketches").mkdir()
    written = {"file_path": "README.md", "content": "x"}
    claude(scenario, "PostToolUse", cwd=str(folder), tool_name="Write", tool_input=written, tool_use_id="c")
    assert [(edit["repo"], edit["path"]) for edit in distinct(scenario, "edit")] == [
        ("sketches", "README.md")
    ]
