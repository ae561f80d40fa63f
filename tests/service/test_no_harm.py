"""Under default settings nothing leaks, nothing is erased by a slip, and authority never widens."""

import json
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import httpx
import pytest

from support.alerts import call, tell
from turfwatch.collectors.guards import sources as guard_sources
from turfwatch.collectors.worktree import snapshots
from turfwatch.ledger import drafts, sql, sql_child
from turfwatch.ledger.store import Ledger
from turfwatch.ledger.verify import verify_log
from turfwatch.schemas.delivery import Reject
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


def test_secrets_that_were_kept_beside_the_events_go_too(scenario, cli, home, monkeypatch):
    line = "redis-cli -h db -a Zq08xK9mPw2v ping\n"
    with monkeypatch.context() as before:
        for module in (guard_sources, snapshots):
            before.setattr(module, "redact", lambda text, **_: text)
        before.setattr(snapshots.Snapshots, "is_secret", lambda *_: False)
        (hook := scenario.repo / ".git/hooks/pre-commit").parent.mkdir(exist_ok=True)
        hook.write_text(f"#!/bin/sh\n{line}")
        hook.chmod(0o755)
        (scenario.repo / "ping.sh").write_text(f"set -e\n{line}")
        (scenario.repo / ".dev.vars").write_text("WORD xK9\n")
        scenario.git(None, "status")
    scenario.service.ledger.quarantine.keep("bus", [Reject("line 1", "not an event", line)], scenario.now)

    def copies():
        return [snapshots.read_snapshot(home, file.name) or b"" for file in (home / "snapshots").iterdir()]

    assert sum(b"xK9" in copy for copy in copies()) == 2 and "xK9" in (home / "quarantine.jsonl").read_text()
    assert cli("erase", "--secrets").status == 0
    assert b"xK9" not in stored(home) + b"".join(copies())
    assert "xK9" not in str(scenario.service.ledger.database.rows("FROM state"))
    assert b"set -e\nredis-cli -h db -a [redacted] ping\n" in copies()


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


def test_an_erasure_reaches_the_ledger_that_a_restore_set_aside_and_outlasts_a_restore(cli, home, tmp_path):
    cli("import", "-", stdin=json.dumps({"kind": "message", "agent": "ada", "text": "the word is swordfish"}))
    cli("backup", tmp_path / "old.tar")
    cli("restore", tmp_path / "old.tar")
    (message,) = cli("events", "--kind", "message", "--json").json
    cli("erase", message["seq"], "--reason", "a password")
    cli("restore", tmp_path / "old.tar")
    ledgers = [home, *home.glob("before-restore-*")]
    assert len(ledgers) == 3
    for folder in ledgers:
        with closing(Ledger(folder)) as ledger:
            assert "swordfish" not in str(ledger.database.rows("FROM log"))
            assert verify_log(ledger, ledger.keys.signer.verifier).erased == [message["seq"]]


def test_an_index_that_is_deleted_under_the_server_is_derived_again(server, home):
    server.http.post("/api/v1/events", json=[call("git commit -n")]).raise_for_status()
    before = server.get("alerts")
    for rebuild in (True, False):
        for file in home.glob("index.sqlite*"):
            file.unlink()
        assert not rebuild or server.post("rebuild")
        assert server.get("alerts") == before and len(before) == 1
        health = server.get("health")
        assert sum(source["events"] for source in health["sources"]) == 1 and not health["problems"]
    server.process.terminate()
    assert server.process.wait(60) == 0


def test_the_servers_log_holds_no_lasting_token_and_a_sign_in_can_be_ended(server, cli):
    assert not any(token in server.log.read_text() for token in server.tokens.values())

    def browser(link):
        client = httpx.Client(base_url=server.url, trust_env=False)
        client.get(link)
        return client

    def is_in(client, **options):
        return client.get("/api/v1/alerts", **options).status_code == 200

    first, second = browser(server.sign_in), browser(server.sign_in)
    assert is_in(first) and not is_in(second) and first.get(server.sign_in).status_code == 303
    ((name, cookie),) = first.cookies.items()
    assert not is_in(server.client(cookie))
    first.post("/signout")
    assert not is_in(second, headers={"Cookie": f"{name}={cookie}"})

    third = browser(cli("open", "--json").json["link"])
    assert is_in(third)
    assert cli("token", "revoke", "local").status == 0
    assert not is_in(third) and not is_in(server.http) and cli("alerts").status == 0


def test_a_query_is_held_to_its_memory_where_the_system_sets_no_limit():
    hungry = [sys.executable, "-c", "import time; held = b'x' * (200 << 20); time.sleep(60)"]
    with subprocess.Popen(hungry) as child:
        assert sql.wait_within(child, 50, 100 << 20)
    assert child.returncode == -signal.SIGKILL


def test_a_query_runs_where_the_memory_limit_is_refused():
    refusing = (
        "import resource, runpy, sys\n"
        "def limit(which, _): \n"
        "    if which == resource.RLIMIT_DATA: raise ValueError('current limit exceeds maximum limit')\n"
        "resource.setrlimit = limit; runpy.run_path(sys.argv[1], run_name='__main__')"
    )
    request = json.dumps({"setup": "SELECT 1", "query": "SELECT 7", "rows": 1, "bytes": 1000})
    answer = subprocess.check_output(
        [sys.executable, "-c", refusing, sql_child.__file__], input=request.encode()
    )
    assert json.loads(answer)["rows"] == [[7]]
