import json
import os
import resource
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.connecting import commit, git, make_repo, put, spooled
from turfwatch.intake import fastjson, spool
from turfwatch.intake.checkout import find_checkout
from turfwatch.intake.hashes import line_hashes
from turfwatch.intake.hook import client_record
from turfwatch.intake.payloads import excerpt
from turfwatch.service.setup.launcher import client_command, hook_words

TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hJ3kL6"
BODY = "PRIVATE_FORMULA = 42"


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "shop")


def payload(cwd, tool="Bash", given=None, event="PostToolUse", **more):
    fields = {"session_id": "s1", "cwd": str(cwd), "hook_event_name": event, "tool_name": tool}
    return json.dumps({**fields, "tool_input": given or {"command": "ls"}, **more}).encode()


def run_hook(home, data, *words, **options):
    done = subprocess.run(
        [*hook_words(spool.spool_path(home)), *words], input=data, capture_output=True, **options
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_a_call_is_spooled_redacted_with_head_and_name(home, repo, monkeypatch):
    monkeypatch.setenv("TURFWATCH_AGENT", "ada")
    monkeypatch.setenv("CLAUDE_CODE_MESSAGING_TOKEN", "from-the-environment")
    run_hook(home, payload(repo, given={"command": f"GH={TOKEN} gh pr list"}), "claude")
    (record,) = spooled(home)
    assert record["payload"]["tool_input"] == {"command": "GH=[redacted] gh pr list"}
    assert (record["head"], record["branch"], record["agent"]) == (
        git(repo, "rev-parse", "HEAD"),
        "main",
        "ada",
    )
    assert record["client_pid"] is None, "the test runner is no client, and must not be taken for one"
    assert "from-the-environment" not in json.dumps(record)


@pytest.mark.parametrize(
    "data",
    [b"", b"{", b'{"a": "', b"\xff\xfe\x00", b"[1]", b"[" * 100_000, b'{"a":' + b"9" * 9000 + b"}"],
    ids=lambda data: repr(data[:8]),
)
def test_unreadable_input_is_noted_in_silence(home, data):
    run_hook(home, data, "codex")
    assert [record["unreadable"] for record in spooled(home)] == [len(data)]


def test_it_is_silent_with_no_arguments_no_spool_and_no_room(home, repo, tmp_path):
    run_hook(home, b"")
    run_hook(put(tmp_path / "a-file", ""), payload(repo), "claude")
    run_hook(
        home, payload(repo), "claude", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9))
    )
    assert os.listdir(spool.spool_path(home)) == []


def test_the_installed_command_blocks_nothing_once_turfwatch_is_gone(home):
    command = client_command(str(home), "claude", connected_only=False).replace("launch.py", "gone.py")
    done = subprocess.run(command, shell=True, input=b"{}", capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_an_ordinary_call_loads_no_slow_module(home, repo):
    words = [sys.executable, "-X", "importtime", *hook_words(spool.spool_path(home))[1:], "claude"]
    report = subprocess.run(words, input=payload(repo), capture_output=True).stderr.decode()
    loaded = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "intake.hook" in loaded and spooled(home)
    assert not loaded & {"re", "json", "enum", "typing", "hashlib", "site", "collections"}


@pytest.mark.parametrize(
    ("tool", "given", "response"),
    [
        ("Read", {"file_path": "a.py"}, {"type": "text", "file": {"filePath": "a.py", "content": BODY}}),
        ("Grep", {"pattern": "x"}, {"content": BODY}),
        ("Write", {"file_path": "a.py", "content": BODY}, {"type": "create", "content": BODY}),
        ("Edit", {"file_path": "a.py", "old_string": BODY, "new_string": BODY}, {"originalFile": BODY}),
        ("MultiEdit", {"file_path": "a.py", "edits": [{"old_string": BODY, "new_string": "x"}]}, {}),
        ("NotebookEdit", {"notebook_path": "a.ipynb", "new_source": BODY}, {"new_source": BODY}),
        (
            "apply_patch",
            {"command": f"*** Begin Patch\n*** Add File: a.py\n+{BODY}\n*** End Patch\n"},
            "Exit code: 0",
        ),
        ("read_file", {"file_path": "a.py"}, {"llmContent": BODY, "returnDisplay": BODY}),
        ("write_file", {"file_path": "a.py", "content": BODY}, {"llmContent": f"Done:\n{BODY}"}),
        ("mcp__files__write", {"path": "a.py", "content": BODY}, {"content": [{"text": BODY}]}),
        ("Bash", {"command": "cat a.py"}, {"stdout": "x\n" * 300 + BODY + "\ny" * 300}),
    ],
)
def test_file_contents_do_not_reach_the_spool(repo, tool, given, response):
    record = client_record("claude", payload(repo, tool, given, tool_response=response))
    assert "PRIVATE" not in json.dumps(record)
    assert record["payload"]["tool_name"] == tool


def test_an_excerpt_keeps_commits_and_the_exit_code_and_splits_no_secret():
    noise = "checking\n" * 200
    output = (
        "x" * 185 + f" {TOKEN}\n{noise}[main (root-commit) 3ad68de] Raise tax\n{noise}Exit Code: 1\n{noise}"
    )
    short = excerpt(output)
    assert "[main (root-commit) 3ad68de] Raise tax" in short and "Exit Code: 1" in short
    assert "ghp_" not in short and len(short) < 500


@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
def test_an_edit_becomes_hashes_that_git_agrees_with(tmp_path, algorithm):
    repo = make_repo(tmp_path / "shop", f"--object-format={algorithm}")
    before = git(repo, "hash-object", str(put(repo / "cart.py", "TAX = 0.1\nFEE = 2\n")))
    after = git(repo, "hash-object", str(put(repo / "cart.py", "TAX = 0.2\nFEE = 2\n")))
    given = {"file_path": "cart.py", "old_string": "0.1", "new_string": "0.2"}
    record = client_record(
        "claude", payload(repo, "Edit", given, tool_response={"originalFile": "TAX = 0.1\nFEE = 2\n"})
    )
    lines = {"added": line_hashes([b"TAX = 0.2"]), "removed": line_hashes([b"TAX = 0.1"])}
    assert record["edits"] == [{"path": "cart.py", "op": "modify", "before": before, "after": after, **lines}]
    assert record["files"] == {str(repo / "cart.py"): after}


def test_a_patch_names_each_file_and_a_pipe_is_not_read(repo):
    os.mkfifo(repo / "pipe")
    patch = "*** Begin Patch\n*** Delete File: old.py\n*** Update File: pipe\n*** Move to: new.py\n"
    record = client_record("codex", payload(repo, "apply_patch", {"command": patch}))
    assert [(edit["path"], edit["op"]) for edit in record["edits"]] == [
        ("old.py", "delete"),
        ("pipe", "delete"),
        ("new.py", "create"),
    ]
    assert "after" not in record["edits"][2], "a moved file's content is not in the patch"
    assert record["files"] == {str(repo / "old.py"): None, str(repo / "new.py"): None}


def test_a_user_level_hook_records_connected_repositories_only(repo, tmp_path, monkeypatch):
    def recorded(cwd):
        return client_record("claude", payload(cwd), connected_only=True) is not None

    git(repo, "worktree", "add", "-q", str(tmp_path / "later"))
    assert not recorded(repo)
    put(repo / ".git/turfwatch/connected", "")
    assert recorded(repo) and recorded(tmp_path / "later") and not recorded(tmp_path)
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(repo))
    assert recorded(tmp_path)


def test_head_is_read_as_git_reads_it(repo, tmp_path):
    git(repo, "worktree", "add", "-q", "-b", "fix/tax", str(tmp_path / "linked"))
    linked, first = commit(tmp_path / "linked", "Fix"), git(repo, "rev-parse", "HEAD")
    for _ in ("loose", "packed"):
        assert find_checkout(str(repo / "no/such/folder")).head() == (first, "main")
        assert find_checkout(str(tmp_path / "linked")).head() == (linked, "fix/tax")
        git(repo, "pack-refs", "--all")
    git(repo, "checkout", "-q", "--detach")
    assert find_checkout(str(repo)).head() == (first, None)
    git(repo, "checkout", "-q", "--orphan", "fresh")
    assert find_checkout(str(repo)).head() == (None, "fresh")


KEYS = st.sampled_from(
    ["cwd", "tool_input", "tool_response", "command", "file_path", "edits", "old_string", "new_string"]
)
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)


@settings(max_examples=200)
@given(
    st.sampled_from(["Bash", "Edit", "apply_patch", "Agent", "Read", 7]),
    st.dictionaries(KEYS, VALUES, max_size=4),
)
def test_any_payload_gives_a_record_that_is_json(tool, fields):
    record = client_record(
        "claude", json.dumps({"tool_name": tool, "hook_event_name": "PostToolUse", **fields}).encode()
    )
    assert json.loads(fastjson.dumps(record)) == record
    assert fastjson.loads(json.dumps(fields).encode()) == fields
