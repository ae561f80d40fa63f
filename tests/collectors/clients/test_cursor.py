"""What is Cursor's alone. None of it comes from running Cursor."""

import json

from support.connecting import make_repo, put
from support.recordings import RECORDINGS, leave_sessions, load
from turfwatch.collectors.clients.known import CLIENTS

CLIENT = CLIENTS["cursor"]


def test_a_shell_hooks_payload_is_cursors(scenario, tmp_path):
    payload = {"hook_event_name": "beforeShellExecution", "conversation_id": "c", "cursor_version": "2.4.0"}
    load(
        scenario,
        put(tmp_path / "hook.json", json.dumps({**payload, "command": "ls", "cwd": "/home/dev/shop"})),
    )
    assert [(one["client"], one["session"], one["command"]) for one in scenario.get("calls")] == [
        ("cursor", "c", "ls")
    ]


def test_a_project_name_that_fits_two_folders_is_not_followed(scenario):
    twin = scenario.repo.with_name(f"{scenario.repo.name}_")
    leave_sessions(CLIENT, make_repo(twin))
    scenario.collect()
    assert not scenario.get("sessions")


def test_the_users_own_hooks_stay(cli, tmp_path):
    own = '{\n  "version": 1,\n  "hooks": {\n    "postToolUse": [{"command": "./mine.sh"}]\n  }\n}\n'
    path, repo = put(CLIENT.user_hooks_path, own), make_repo(tmp_path / "shop")
    cli("init", repo, "--yes")
    hooks = json.loads(path.read_text())["hooks"]
    assert hooks["postToolUse"][0] == {"command": "./mine.sh"} and len(hooks["postToolUse"]) == 2
    cli("uninstall", repo)
    assert path.read_text() == own


def test_doctor_says_that_its_version_was_not_run(cli):
    cli("import", RECORDINGS / "cursor/main/hooks.jsonl")
    assert [
        one for one in cli("doctor", "--json").json if "2.4.0" in one["text"] and "run none" in one["text"]
    ]
