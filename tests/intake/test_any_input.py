"""What agents can write: a hook's input, spool records, settings files, and names that inotify reports."""

import json
import os
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.mutations import mutated
from turfwatch.collectors.base import Setup
from turfwatch.collectors.guards.settings import guard_lines
from turfwatch.collectors.spool import SpoolCollector
from turfwatch.collectors.worktree.notify import Inotify
from turfwatch.intake import fastjson, spool
from turfwatch.intake.hook import client_record
from turfwatch.schemas.config import Config
from turfwatch.service.setup import telemetry
from turfwatch.service.setup.journal import Journal
from turfwatch.service.setup.plan import Plan
from turfwatch.service.setup.settings_file import SettingsFile

quick = settings(max_examples=60 * int(os.environ.get("TURFWATCH_TEST_FUZZ", "1")))
CALL = {"session_id": "s", "cwd": "/nowhere", "hook_event_name": "PostToolUse", "tool_use_id": "1"}
PAYLOADS = [
    CALL
    | {
        "tool_name": "Bash",
        "tool_input": {"command": "ls", "workdir": "a"},
        "tool_response": {"stdout": "x"},
    },
    CALL
    | {"tool_name": "MultiEdit", "tool_response": {"originalFile": "a\n", "type": "update"}, "error": "no"}
    | {"tool_input": {"file_path": "a.py", "edits": [{"old_string": "a", "new_string": "b"}]}},
    CALL
    | {"tool_name": "apply_patch", "tool_input": {"command": "*** Update File: a\n*** Move to: \ud83d\n+b"}},
    CALL | {"tool_name": "Agent", "tool_input": {"prompt": "<a>", "more": {"message": "x"}}, "prompt": "Go"},
]
SETTINGS = {
    "hooks": {"Stop": [{"matcher": "", "hooks": [{"type": "command", "command": "lint"}]}], "Other": []},
    "env": {"OTEL_LOGS_EXPORTER": "otlp", "OTEL_EXPORTER_OTLP_HEADERS": "x"},
    "telemetry": {"enabled": True},
    "permissions": {"allow": ["Bash(ls)"]},
}
PIECES = ["/*", "*/", "//", '"', "\\", ",", "\n", "\r\n", "{", "]", "\ufeff", " ", "\\ud83d", "9" * 5000]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("input")


@quick
@given(mutated(PAYLOADS, one_in=4), st.booleans())
def test_any_payload_gives_a_record_that_leaves_the_spool(folder, payload, prompts):
    record = client_record("claude", json.dumps(payload).encode(), connected_only=False, prompts=prompts)
    assert json.loads(fastjson.dumps(record))["type"] == "hook"
    spool.write(folder, record)
    (batch,) = SpoolCollector(Setup(folder, Config())).poll(live=True)
    assert not [reject.cause for reject in batch.rejects if "malformed" in reject.cause]
    assert not spool.waiting(spool.spool_path(folder))


@st.composite
def settings_text(draw):
    text = json.dumps(draw(mutated([SETTINGS], one_in=4)), indent=draw(st.sampled_from([None, 1, "\t"])))
    for piece in draw(st.lists(st.sampled_from([*PIECES, "/* a */", "// a\n"]), max_size=2)):
        at = draw(st.integers(0, len(text)))
        text = text[:at] + piece + text[at:]
    return text


@quick
@given(settings_text())
def test_any_settings_file_is_refused_or_gets_our_hooks_and_loses_them_again(folder, text):
    guard_lines(text.encode(), False).encode()
    guard_lines(text.encode(), True).encode()
    (path := folder / "settings.json").write_bytes(text.encode())
    plan = Plan(Journal())
    try:
        file = SettingsFile(path)
        before = json.dumps(file.settings.value)
        file.note_what_is_there(plan)
        for client in telemetry.SECTIONS:
            telemetry.obstacle(client, file.settings, telemetry.Receiver("http://127.0.0.1:1", "tw_a"))
        file.put_hooks(plan, ("Stop", "SessionEnd"), "intake/launch.py")
    except ValueError:
        return
    assert file.hook_commands().keys() == {"Stop", "SessionEnd"}
    file.take_hooks(plan)
    assert json.dumps(file.settings.value) == before


@pytest.mark.parametrize("piece", ["/*a", '"\\', ", ", "["])
def test_a_settings_file_of_one_piece_repeated_is_only_unreadable(folder, piece):
    (path := folder / "settings.json").write_text(text := "{" + piece * 300_000)
    assert guard_lines(text.encode(), False) == "unreadable = true\n"
    with pytest.raises(ValueError, match="not valid JSON"):
        SettingsFile(path)


@pytest.mark.skipif(sys.platform != "linux", reason="inotify")
@settings(quick, max_examples=quick.max_examples // 6)
@given(st.sets(st.binary(min_size=1, max_size=255).map(lambda name: name.translate(None, b"/\0.") + b"x")))
def test_inotify_gives_each_name_whole(folder, names):
    notifier, root = Inotify(), os.fsencode(folder)
    notifier.watch(root, "tag")
    for name in (names := {name[-255:] for name in names}):
        os.mkdir(root + b"/" + name)
        os.rmdir(root + b"/" + name)
    heard = {notice.name for notice in notifier.notices()}
    notifier.close()
    assert heard == names
