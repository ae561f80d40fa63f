"""Under default settings nothing leaks, nothing is erased by a slip, and authority never widens."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from support.alerts import call, tell
from turfwatch.ledger import drafts
from turfwatch.service.core import Service

# Every word that begins with Zq is a made-up secret.
FORMS = (Path(__file__).parents[1] / "fixtures/secrets.txt").read_text().replace("\\\n", "\\\0").splitlines()


def stored(home):
    return b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file())


def test_no_ordinary_form_leaves_its_secret_in_the_home(cli, home, tmp_path):
    texts = [form.replace("\0", "\n") for form in FORMS]
    events = [event for text in texts for event in (call(text), {"kind": "message", "text": text})]
    (file := tmp_path / "events.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
    assert cli("import", file, "--json").json["accepted"] == len(events)
    assert "xK9" not in cli("events", "--json").out and b"xK9" not in stored(home)
    assert "history_rewrite" in {alert["rule"] for alert in cli("alerts", "--json").json}


def test_secrets_that_were_stored_in_clear_can_be_found_and_erased(scenario, cli, monkeypatch):
    with monkeypatch.context() as before:
        before.setattr(drafts, "may_hold_secret", lambda _: False)
        tell(scenario, call("redis-cli -h db -a Zq08xK9mPw2v ping"), call("git status"))
    assert cli("erase", "--secrets", "--json").json == {"erased": 1}
    assert "xK9" not in (events := cli("events", "--json").out) and "git status" in events
    assert cli("erase", "--secrets", "--json").json == {"erased": 0}


def test_erasing_a_hooks_change_also_forgets_its_text(scenario, cli):
    hook = scenario.repo / ".git/hooks/pre-commit"
    for text in ("#!/bin/sh\nlint\n", "#!/bin/sh\nunlock swordfish\n"):
        hook.parent.mkdir(exist_ok=True)
        hook.write_text(text)
        hook.chmod(0o755)
        scenario.git(None, "status")
    held = [event["seq"] for event in scenario.get("events") if "swordfish" in json.dumps(event)]
    assert held and cli("erase", *held, "--reason", "a password").status == 0
    assert "swordfish" not in str(scenario.service.ledger.database.rows("FROM state"))


def may_push(cli):
    return cli("authority", "check", "--agent", "ada", "--action", "push").status == 0


def test_erasing_a_revocation_or_a_freeze_lifts_neither(scenario, cli):
    grant = cli("authority", "grant", "--to", "ada", "--action", "push", "--json").json["grant"]
    revoked = cli("authority", "revoke", grant, "--reason", "private words", "--json").json["seq"]
    frozen = cli("freeze", "src/**", "--reason", "private words", "--json").json["evidence"][0]
    assert cli("erase", revoked, frozen, "--reason", "private").status == 0
    assert not may_push(cli) and "private words" not in cli("events", "--json").out
    assert [one["paths"] for one in scenario.get("freezes")] == [["src/**"]]


def test_a_restore_brings_back_no_revoked_grant_and_lifts_no_freeze(cli, tmp_path):
    grant = cli("authority", "grant", "--to", "ada", "--action", "push", "--json").json["grant"]
    cli("backup", tmp_path / "old.tar")
    assert may_push(cli)
    cli("authority", "revoke", grant)
    cli("freeze")
    assert cli("restore", tmp_path / "old.tar").status == 0
    assert not may_push(cli) and len(cli("freeze", "--list", "--json").json) == 1


@pytest.mark.parametrize(
    ("value", "cause"), [("90", "has no unit"), ('"90"', "has no unit"), ('"6M"', "minutes or months")]
)
def test_an_ambiguous_retention_is_refused(cli, home, value, cause):
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text(f"[evidence]\nretention = {value}\n")
    refused = cli("erase", "--retention")
    assert refused.status == 2 and cause in refused.err


@pytest.mark.parametrize("command", [("freeze",), ("authority", "grant", "--to", "ada", "--action", "push")])
def test_a_typed_duration_needs_its_unit(scenario, cli, command):
    assert "has no unit" in cli(*command, "--for", "2").err
    assert cli(*command, "--for", "2h").status == 0


def test_a_timeline_says_when_its_start_is_cut_off(scenario, cli):
    tell(scenario, *(call(f"echo {number}", session="s-1") for number in range(5)))
    assert "Earlier steps are left out" in cli("sessions", "s-1", "--limit", "2").err
    assert cli("sessions", "s-1").err == ""


@pytest.mark.parametrize("command", ["alerts", "rebuild"])
def test_a_damaged_index_is_derived_again(cli, home, tmp_path, command):
    (file := tmp_path / "events.jsonl").write_text(json.dumps(call("git commit -n")))
    cli("import", file)
    index = (home / "index.sqlite").read_bytes()
    with sqlite3.connect(home / "index.sqlite") as db:
        pages = [
            row[0] for row in db.execute("SELECT rootpage FROM sqlite_master WHERE tbl_name = 'findings'")
        ]
    db.close()
    damaged = bytearray(index)
    for page in pages:
        damaged[(page - 1) * 4096 : page * 4096] = bytes(4096)
    (home / "index.sqlite").write_bytes(damaged)
    assert cli(command).status == 0
    assert [alert["rule"] for alert in cli("alerts", "--json").json] == ["hook_bypass"]


def test_playing_the_demo_again_keeps_what_was_decided_in_it(cli, home):
    cli("demo", "--no-serve")
    cli("alerts", "resolve", cli("alerts", "--json").json[0]["id"], "--reason", "my own words")
    assert "with your decisions" in cli("demo", "--no-serve").out
    (earlier,) = home.glob("earlier-demo-*")
    with closing(Service(earlier)) as service:
        assert "my own words" in str(list(service.ledger.read.matching("kind = 'triage'")))
