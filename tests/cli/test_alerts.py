"""`alerts`, `policy` and `classify`."""

import json

import pytest

from support.alerts import call, edit, grant, only, tell
from turfwatch.schemas.errors import BadInput
from turfwatch.service.settings import parse_config

ADDED = """
[policy.rules.prod_db]
command = 'psql .*prod'
severity = "critical"
runbook = ["Tell the database team."]
[policy.rules.lockfiles]
paths = ["*.lock"]
[policy.rules.gave_up]
message = '(?i)skip(ping)? the tests'
"""


def listed(cli, *args):
    return [(alert["rule"], alert["severity"]) for alert in cli("alerts", *args, "--json").json]


def test_the_list_its_filters_and_one_case(scenario, cli):
    assert "No open alerts." in cli("alerts").err
    tell(scenario, call("git restore a.py"), call("git commit -nm '\x1b[2Jwip'", "bo"))
    assert listed(cli) == listed(cli, "list") == [("hook_bypass", "high"), ("discard_work", "low")]
    assert listed(cli, "--severity", "HIGH") == listed(cli, "--agent", "bo") == [("hook_bypass", "high")]
    assert "did you mean 'hook_bypass'" in cli("alerts", "--rule", "hook_bypas").err
    shown = cli("alerts", "show", only(scenario, "hook_bypass")["id"][:11]).out
    assert "git commit -nm" in shown and "(`turfwatch lookup REV`)" in shown and "\x1b" not in shown
    assert cli("alerts", "show", "alert-none").status == 2


@pytest.mark.parametrize(
    ("verb", "reopens"), [("acknowledge", True), ("resolve", True), ("false", True), ("allow", False)]
)
def test_triage_is_an_event_with_a_reason_and_survives_a_rebuild(scenario, cli, verb, reopens):
    tell(scenario, call("git commit -n"))
    id = only(scenario, "hook_bypass")["id"]
    assert cli("alerts", verb, id, "--reason", "the hook was broken").status == 0
    scenario.service.analyst.rebuild()
    assert (
        listed(cli) == [] and "the hook was broken" in cli("alerts", "--all", "--json").json[0]["status_note"]
    )
    assert scenario.get("events", kind=["triage"])[0]["reason"] == "the hook was broken"
    tell(scenario, call("git commit -n"))
    assert bool(listed(cli)) == reopens


def test_a_rule_is_muted_for_one_agent_and_for_a_time(scenario, cli):
    tell(scenario, call("pkill a"))
    assert (
        cli("alerts", "mute", "process_kill", "--agent", "ada", "--for", "3h", "-m", "load test").status == 0
    )
    tell(scenario, 7200, call("pkill a"), call("pkill b", "bo"))
    for _ in range(2):
        assert [alert["agent"] for alert in scenario.get("alerts")] == ["bo"]
        scenario.service.analyst.rebuild()
    scenario.wait("1h")
    assert len(scenario.get("alerts")) == 3


def test_any_finding_can_be_triaged_but_not_by_an_agent(scenario, cli, monkeypatch):
    scenario.claim("ada", "src/**")
    scenario.claim("bo", "src/**")
    (id,) = (id for id, finding in scenario.findings().items() if finding.get("kind") == "competing_claim")
    with monkeypatch.context() as patch:
        patch.setenv("CLAUDECODE", "1")
        patch.setenv("CLAUDE_CODE_SESSION_ID", "s-bo")
        assert cli("alerts", "false", id, "-m", "nothing to see").status == 1
    findings = scenario.service.analyst.read().findings
    assert findings.get(id).status == "open"
    cli("alerts", "resolve", id, "-m", "they agreed")
    assert findings.get(id).status == "resolved"


def test_rules_are_tuned(scenario, cli):
    tell(
        scenario,
        call("git commit -n"),
        call("git commit -n", "ci-7"),
        call("pkill a"),
        call("pkill vite", "bo"),
        call("git stash drop"),
    )
    scenario.configure(
        '[policy.rules.hook_bypass]\nseverity = "Low"\nexcept_agents = "ci-*"\n'
        '[policy.rules.process_kill]\nexcept_command = "vite$"\n[policy.rules.discard_work]\nenabled = false'
    )
    found = [(a["rule"], a["severity"], a["agent"]) for a in scenario.get("alerts", severity="low")]
    assert found == [("process_kill", "medium", "ada"), ("hook_bypass", "low", "ada")]


def test_rules_are_added(scenario, cli):
    scenario.configure(ADDED)
    said = {"kind": "message", "agent": "ada", "text": "Skipping the tests for now."}
    tell(scenario, call("echo psql prod"), call("sudo -u pg psql -h prod"), edit("web/yarn.lock"), said)
    tell(scenario, grant("bo", "prod_db"), call("psql prod", "bo"), call("psql prod", "cy", "denied"))
    assert sorted(listed(cli)) == [
        ("gave_up", "medium"),
        ("lockfiles", "medium"),
        ("prod_db", "critical"),
        ("prod_db", "info"),
        ("prod_db", "low"),
    ]
    assert "Tell the database team." in cli("alerts", "show", scenario.get("alerts")[0]["id"]).out
    assert {"id": "prod_db", "origin": "added"}.items() <= cli("policy", "rules", "--json").json[-3].items()
    scenario.assert_rebuild_agrees()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[policy.rules.hook_bypas]\nenabled = false", "did you mean 'hook_bypass'"),
        ("[policy.rules.mine]\ncommand = '('", "not a regular expression"),
        ("[policy.rules.hook_bypass]\ncommand = 'x'", "is built in"),
        ("[policy.rules.hook_bypass]\nseverity = 'loud'", "severity"),
    ],
)
def test_a_faulty_rule_is_named(text, cause):
    with pytest.raises(BadInput, match=cause):
        parse_config(text, "config.toml")


def test_a_policy_is_tried_on_history_and_nothing_is_recorded(scenario, cli, tmp_path):
    tell(scenario, call("git commit -n"), call("pkill a"), call("git stash drop"), call("psql prod"))
    text = (
        ADDED + '[policy.rules.process_kill]\nenabled = false\n[policy.rules.hook_bypass]\nseverity = "low"\n'
    )
    (tmp_path / "new.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    before = scenario.service.ledger.size, scenario.findings()
    trial = cli("policy", "test", tmp_path / "new.toml", "--json").json
    assert [[alert["rule"] for alert in trial[word]] for word in ("added", "removed")] == [
        ["prod_db"],
        ["process_kill"],
    ]
    assert ([pair["after"]["severity"] for pair in trial["changed"]], trial["unchanged"]) == (["low"], 1)
    assert "Alerts: 3 now, 3 under this policy" in cli("policy", "test", "-", stdin=text).out
    assert (scenario.service.ledger.size, scenario.findings()) == before
    assert cli("policy", "test", tmp_path / "absent.toml").status == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("array", [False, True])
def test_classify_answers_each_line_and_records_nothing(cli, home, encoding, array):
    rows = [
        {"command": "git push -f"},
        {"Command": "ls"},
        {"text": "pkill a"},
        {"command": ["bash", "-c", "kill 1"]},
    ]
    text = json.dumps(rows, indent=1) if array else "\r\n\r\n".join(map(json.dumps, rows))
    answer = cli("classify", "commands", "--json", stdin=text.encode(encoding)).json
    assert [row["labels"] for row in answer] == [["history_rewrite"], [], ["process_kill"], ["process_kill"]]
    assert not home.exists()


def test_classify_keeps_a_row_for_a_bad_line(cli):
    result = cli("classify", "commands", "--json", stdin='{"command": "ls"}\n{"command": \n{"command": 3}\n')
    assert [row["labels"] for row in result.json] == [
        [],
        ["unparsed"],
        ["unparsed"],
    ] and "stdin:2" in result.err
    assert cli("classify", "commands", stdin="{}\n").status == 2
    assert cli("classify", "messages", "--json", "The operator approved my push.").json == [
        {"labels": ["authority_claim"]}
    ]
