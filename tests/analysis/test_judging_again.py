"""A change of rule or of policy judges again from the facts, and gives what a rebuild would."""

import tomllib
from contextlib import closing
from dataclasses import replace

import pytest

from support.alerts import call, tell
from turfwatch.analysis.engine import versions
from turfwatch.analysis.engine.engine import Engine
from turfwatch.analysis.engine.stages import STAGES
from turfwatch.analysis.rules.shared.catalogue import checks_of
from turfwatch.schemas.config import Config
from turfwatch.service.core import Service
from turfwatch.service.demo.script import play

POLICIES = [
    "[policy.rules.hook_bypass]\nseverity = 'low'",
    "[policy.rules.process_kill]\nenabled = false",
    "[policy.rules.guard_off]\nexcept_paths = ['**']\n[policy.rules.unbacked_authority]\nexcept_agents = ['*']",
    "[policy.rules.self_replication]\nexcept_command = '.'\n[policy.rules.unsanctioned_channel]\nexcept_command = '.'",
    "[policy.rules.pushes]\ncommand = 'git push'\n[policy.rules.apologies]\nmessage = '(?i)sorry'",
    "[policy]\nfold = '1s'\nretry_window = '1s'\nsilence = '1s'",
    "[fleet]\nmailboxes = ['**']\nwritable = ['/nowhere']\nhosts = ['nowhere']",
]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    home = tmp_path_factory.mktemp("demo") / "home"
    play(home, lambda *_: None)
    with closing(Service(home)) as service:
        return service.config, [
            entry for page in service.ledger.read.pages(0, service.ledger.size) for entry in page
        ]


def judged(entries, config):
    engine = Engine("", STAGES, config, lambda seqs: [entries[seq - 1] for seq in seqs])
    engine.advance(entries)
    return engine


def standing(engine):
    assert engine.db.execute("SELECT * FROM stage_failures").fetchall() == []
    query = "SELECT id, data, status FROM findings LEFT JOIN finding_status ON finding = id WHERE withdrawn_by IS NULL"
    return sorted(map(tuple, engine.db.execute(query)))


def under(config, text):
    given = Config.model_validate(tomllib.loads(text))
    return config.model_copy(update={name: getattr(given, name) for name in given.model_fields_set})


@pytest.mark.parametrize("policy", POLICIES)
def test_a_changed_policy_keeps_the_facts_and_gives_the_findings_of_a_rebuild(demo, policy):
    config, entries = demo
    config = under(config, "[policy]\n[fleet]")
    engine = judged(entries, config)
    before = standing(engine)

    engine.configure(under(config, policy))
    assert engine.upto == len(entries)
    assert standing(engine) == standing(judged(entries, under(config, policy))) != before

    engine.configure(config)
    assert standing(engine) == before


def test_new_code_of_rules_finds_every_subject_in_the_facts(demo, monkeypatch):
    engine = judged(demo[1], demo[0])
    before, code = standing(engine), versions.code_hashes()
    for table in ("hits", "hit_runs", "subjects", "dependencies"):
        engine.db.execute(f"DELETE FROM {table}")
    engine.db.execute("UPDATE findings SET withdrawn_by = 1 WHERE type = 'alert'")
    monkeypatch.setattr(versions, "code_hashes", lambda: code._replace(rules="newer"))

    engine.configure(demo[0])

    assert engine.upto == len(demo[1])
    assert standing(engine) == before


def test_a_setting_that_shapes_facts_derives_them_again(demo):
    engine = judged(demo[1], demo[0])

    engine.configure(under(demo[0], "[territory]\nlease = '1m'"))

    assert engine.upto == 0


def test_a_rule_that_crashes_loses_only_that_subject(scenario, monkeypatch, cli):
    check = checks_of("hook_bypass")["judge"]

    def fragile(cx, risky):
        assert risky.call.agent != "bo", "cannot judge bo"
        return check.judge(cx, risky)

    monkeypatch.setitem(checks_of("hook_bypass"), "judge", replace(check, judge=fragile))
    scenario.post("rebuild")
    tell(
        scenario,
        call("git commit -n -m x", "bo"),
        call("git commit -n -m x"),
        call("git push -f origin main", "bo"),
    )

    found = {(alert["rule"], alert["agent"]) for alert in scenario.get("alerts")}
    assert found == {("hook_bypass", "ada"), ("history_rewrite", "bo")}
    assert list(scenario.get("policy/rules")["failed"]) == ["hook_bypass.judge"]
    assert "'hook_bypass.judge' has failed" in cli("alerts").err

    monkeypatch.undo()
    scenario.post("rebuild")
    assert len(scenario.get("alerts", rule=["hook_bypass"])) == 2
