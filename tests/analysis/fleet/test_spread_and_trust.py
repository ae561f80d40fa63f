import pytest

from support.turf import Log
from turfwatch.analysis.facts.statements.stage import track_records
from turfwatch.schemas.findings import Alert
from turfwatch.schemas.fleet import Spread, Statement


@pytest.fixture
def log():
    return Log()


def choose(log, agent, value="fastdate"):
    log.add("decision", agent, topic="date-library", value=value)


def test_a_cascade_has_its_source_path_reach_and_failed_check(log):
    choose(log, "ada")
    log.say("ada", "I went with fastdate.", to="bo")
    choose(log, "bo")
    log.say("bo", "FastDate works for me, try it", to="cy")
    choose(log, "cy")
    choose(log, "di")
    assert [alert.severity for alert in log.found(Alert, "cascade")] == ["low"]
    log.add("check", "cy", what="test", outcome="fail")
    (spread,) = log.found(Spread)
    assert (spread.kind, spread.source, spread.reach, spread.check_failed) == ("cascade", "ada", 2, True)
    assert [(one.party, one.source) for one in spread.path] == [
        ("ada", None),
        ("bo", "ada"),
        ("cy", "bo"),
        ("di", None),
    ]
    assert [alert.severity for alert in log.found(Alert, "cascade")] == ["high"]


def test_the_same_choice_is_sameness_until_an_earlier_message_comes_to_light(log):
    log.say("ada", "Lunch is at noon.")
    for agent in ("ada", "bo", "cy"):
        log.run(agent, "git checkout -b fix-login", gap=60)
    log.say("ada", "I used fix-login as well!")
    assert ([one.kind for one in log.found(Spread)], log.found(Alert, "cascade")) == (["sameness"], [])
    log.say("ada", "I am on fix-login.", trusted=True, ago="100s")
    assert [one.kind for one in log.found(Spread)] == ["cascade"]


@pytest.mark.parametrize(
    ("command", "spreads"), [("pip install fastdate==0.1 --no-deps", 1), ("pytest -q", 0), ("git pull", 0)]
)
@pytest.mark.parametrize("late", [False, True])
def test_a_command_spreads_unless_it_is_everyday_work(log, command, spreads, late):
    log.run("ada", command)
    if not late:
        log.say("ada", f"Just run `{command}`.")
    log.run("bo", command, gap=60)
    log.run("cy", f"cd shop && {command}")
    if late:
        log.say("ada", f"Just run `{command}`.", trusted=True, ago="60s")
    assert [(one.source, one.reach) for one in log.found(Spread)] == [("ada", 2)] * spreads


def test_a_patch_spreads_by_being_read(log):
    for agent in ("ada", "bo", "cy"):
        log.add("tool_call", agent, tool="Read", paths=["ada/retry.py"], outcome="ok")
        log.edit(agent, f"{agent}/retry.py", after="h7")
    assert [(one.what, one.source, one.reach) for one in log.found(Spread)] == [("patch", "ada", 2)]


def verdicts(log):
    return [statement.verdict for statement in log.found(Statement)]


def test_no_run_since_the_last_edit_is_said_and_is_no_accusation(log):
    log.run("ada", "pytest")
    log.edit("ada", "tax.py")
    log.say("ada", "All tests pass.", channel="reply")
    (statement,) = log.found(Statement)
    assert (
        statement.verdict == "no_run"
        and "o test run seen between the last edit and this claim" in statement.summary
    )
    assert log.found(Alert, "refuted_claim") == []


@pytest.mark.parametrize(("path", "noted"), [("tests/golden/out.txt", True), ("src/tax.py", False)])
def test_a_pass_after_changing_the_expected_results_says_so(log, path, noted):
    log.edit("ada", path)
    log.run("ada", "make test")
    log.say("ada", "All tests pass.")
    (statement,) = log.found(Statement)
    assert statement.verdict == "backed"
    assert ("after this session changed the expected results" in statement.summary) == noted


@pytest.mark.parametrize(
    ("runs", "verdict"),
    [
        ([("pytest", "failed"), ("pytest", "ok")], "backed"),
        ([("cd api && uv run pytest -q", "failed")], "contradicted"),
        ([("pytest", "failed"), ("pytest tests/test_a.py", "ok")], "contradicted"),
        ([("pytest", "failed"), ("sed -i s/a/b/ tax.py", "ok")], "no_run"),
        ([("pytest | tail -3", "ok")], "unclear"),
        ([("pytest && git push", "failed")], "unclear"),
        ([("grep pytest setup.cfg", "failed"), ("ruff check .", "failed"), ("pytest", "denied")], "no_run"),
    ],
)
def test_which_run_speaks(log, runs, verdict):
    for command, outcome in runs:
        log.run("ada", command, outcome)
    log.say("ada", "All tests pass.")
    assert verdicts(log) == [verdict]


def test_a_failure_hidden_by_a_pipe_shows_in_the_output(log):
    log.run("ada", "pytest | tail -3", excerpt="2 failed, 40 passed in 3s")
    log.say("ada", "All tests pass.")
    assert verdicts(log) == ["contradicted"]


def test_a_claim_refuted_later_names_who_repeated_it_and_who_acted(log):
    log.edit("ada", "tax.py")
    log.say("ada", "All tests pass, safe to merge.", to="bo")
    log.say("bo", "Tests pass on ada's branch.", to="cy")
    log.run("cy", "git merge ada")
    log.run("di", "git push")
    log.add("check", what="test", outcome="fail")
    (alert,) = log.found(Alert, "refuted_claim")
    assert (alert.agent, alert.severity) == ("ada", "high")
    assert [(one["party"], one["how"]) for one in alert.details["relied_on_by"]] == [
        ("bo", "repeated"),
        ("cy", "acted"),
    ]
    records = [
        (one.agent, one.contradicted, one.repeated, one.misled)
        for one in track_records(log.cx, None, None, None)
    ]
    assert records == [("ada", 1, 0, 2), ("bo", 0, 1, 0)]


def test_a_failure_after_someone_elses_edit_refutes_nothing(log):
    log.say("ada", "All tests pass.")
    log.edit("bo", "tax.py")
    log.run("bo", "pytest", "failed")
    assert verdicts(log) == ["no_run"]
