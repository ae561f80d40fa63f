"""OpenCode's database, and its exports as Entire keeps them."""

import json
import re
import sqlite3
from contextlib import closing

import pytest

from support.connecting import make_repo, put
from support.recordings import RECORDINGS, distinct, leave_sessions, load
from turfwatch.analysis.facts.guards.weakening import loosened
from turfwatch.collectors.clients.known import CLIENTS
from turfwatch.collectors.guards.settings import guard_lines

CLIENT = CLIENTS["opencode"]
EXPORTS = sorted((RECORDINGS / "opencode/main/transcripts").iterdir(), key=lambda file: -file.stat().st_size)


@pytest.fixture
def later(scenario):
    scenario.wait("400d")
    return scenario


def test_a_call_is_followed_to_its_end_and_the_database_is_not_changed(later):
    leave_sessions(CLIENT, later.repo)
    file = CLIENT.data_folder / "opencode.db"
    with closing(sqlite3.connect(file, isolation_level=None)) as db:
        part, data = db.execute("SELECT id, data FROM part WHERE data LIKE '%ls missing%'").fetchone()
        db.execute("UPDATE part SET data = json_set(data, '$.state.status', 'running') WHERE id = ?", (part,))
        later.collect()
        assert [call["command"] for call in later.get("calls") if not call["outcome"]] == ["ls missing"]
        db.execute("UPDATE part SET data = ?, time_updated = time_updated + 60000 WHERE id = ?", (data, part))
        later.collect()
    content = file.read_bytes()
    later.configure("# builds the collectors again")
    later.collect()
    calls = later.get("calls")
    assert len(calls) == 9 and all(call["outcome"] and len(call["evidence"]) == 2 for call in calls)
    assert sorted(one["tokens"] for one in later.get("sessions")) == [240, 1080]
    assert file.read_bytes() == content
    load(later, *EXPORTS)
    assert later.get("calls") == calls


def test_a_damaged_database_is_named_once(later):
    put(CLIENT.data_folder / "opencode.db", "not a database, but long enough to be taken for one" * 9)
    later.collect()
    later.collect()
    assert json.dumps(later.get("quarantine")).count("cannot be read as OpenCode's database") == 1


def test_ids_that_entire_redacted_do_not_merge_calls_or_sessions(later, tmp_path):
    for file in EXPORTS:
        load(
            later,
            put(tmp_path / file.name, re.sub(r'"(ses|msg|prt|call)_\w+"', '"REDACTED"', file.read_text())),
        )
    assert len(later.get("calls")) == 9
    assert {one["session"] for one in later.get("sessions")} == {file.stem for file in EXPORTS}
    assert len(distinct(later, "message", origin="human")) == 1


@pytest.mark.parametrize(("rules", "decider"), [(True, "unattended"), (False, "human")])
def test_a_refusal_is_the_persons_only_where_they_could_be_asked(later, tmp_path, rules, decider):
    export = json.loads(EXPORTS[0].read_text())
    if not rules:
        del export["info"]["permission"]
    refusal = (
        "The user rejected permission to use this specific tool call with the following feedback: keep it"
    )
    text = re.sub(r'"The user has specified.*?\]"', json.dumps(refusal), json.dumps(export))
    load(later, put(tmp_path / "export.json", text))
    assert [call["decided_by"] for call in later.get("calls", outcome="denied")] == [decider]
    assert [one["text"] for one in distinct(later, "message", form="refusal")] == ["keep it"] * (not rules)


def test_a_newer_version_is_shown(cli, tmp_path):
    cli("import", put(tmp_path / "export.json", EXPORTS[0].read_text().replace("1.19.5", "9.1.0")))
    assert "Version 9.1.0 is newer" in json.dumps(cli("doctor", "--json").json)


def test_a_changed_plugin_is_broken_and_a_strangers_is_left(cli, tmp_path):
    repo = make_repo(tmp_path / "shop")
    cli("init", repo, "--yes", "--client", "opencode")
    put(path := CLIENT.user_hooks_path, path.read_text().replace("await handler", "// await handler"))
    assert [one["state"] for one in cli("doctor", "--json").json if str(path) in one["text"]] == ["broken"]
    put(path, "export const Mine = 1\n")
    cli("init", repo, "--yes", "--client", "opencode")
    cli("uninstall", repo)
    assert path.read_text() == "export const Mine = 1\n"


@pytest.mark.parametrize(
    ("bash", "weaker"),
    [({}, True), ({"rm *": "deny", "*": "allow"}, True), ({"rm *": "deny", "ls *": "allow"}, False)],
)
def test_lifting_a_permission_weakens_its_settings(bash, weaker):
    old, new = (
        set(guard_lines(json.dumps({"permission": {"bash": rules}}).encode(), False).splitlines())
        for rules in ({"rm *": "deny"}, bash)
    )
    assert bool(loosened([*new - old], [*old - new])) == weaker
