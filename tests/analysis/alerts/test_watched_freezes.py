"""A freeze holds for agents whose calls are not on record, too."""

import pytest

from support.alerts import alerts, only
from support.work import FILES, plus, watch

CHANGE = plus("src/a.py", "tax = 1\n")


@pytest.fixture
def shop(scenario):
    yield watch(scenario, "serve")
    scenario.assert_rebuild_agrees()


def freeze(shop, *paths):
    shop.operator("freeze", paths=list(paths))
    shop.collect()
    shop.wait("1m")


def run(shop, agent="ada"):
    """What `turfwatch run` records of a program that has no hook."""
    shop.start(agent, author_email=f"{agent}@turfwatch.invalid")


def violations(shop):
    return [
        (one["severity"], one["agent"], one["paths"], one["count"])
        for one in alerts(shop, "freeze_violation")
    ]


def test_a_change_that_only_the_watcher_saw(shop):
    run(shop)
    shop.write(plus("src/b.py", "early = 1\n"))
    freeze(shop, "src/**")
    shop.write({"docs/a.md": "Not frozen\n"})
    assert violations(shop) == []
    shop.write(CHANGE)
    assert violations(shop) == [("medium", None, ["src/a.py"], 1)]
    shop.operator("unfreeze")
    shop.write(plus("src/c.py", "late = 1\n"))
    assert violations(shop) == [("medium", None, ["src/a.py"], 1)]


def test_the_only_running_script_is_evidence_and_no_culprit(shop):
    freeze(shop, "src/a.py")
    shop.call("ada", "python tidy.py", files=CHANGE)
    assert violations(shop) == [("medium", None, ["src/a.py"], 1)]


@pytest.mark.parametrize("paths", [(), ("src/a.py",)])
@pytest.mark.parametrize("how", ["edit", "shell", "reset"])
def test_a_reported_change_counts_once(shop, how, paths):
    shop.edit("ada", plus("src/a.py", "early = 1\n"))
    freeze(shop, *paths)
    if how == "edit":
        shop.edit("ada", CHANGE)
    elif how == "shell":
        shop.call("ada", "echo 'tax = 1' >> src/a.py", files=CHANGE)
    else:
        shop.call("ada", "git reset --hard", files={"src/a.py": FILES["src/a.py"]})
    assert [(severity, agent, count) for severity, agent, _, count in violations(shop)] == [
        ("high", "ada", 1)
    ]


def test_a_change_that_may_be_older_than_the_freeze_does_not_interrupt(shop):
    shop.live = False
    shop.write(CHANGE)
    freeze(shop)
    shop.live = True
    shop.collect()
    assert violations(shop) == [("low", None, ["src/a.py"], 1)]


def test_nor_does_one_for_which_someone_has_an_exception(shop):
    freeze(shop)
    shop.grant("ada", "edit", paths=["src/a.py"])
    shop.write(CHANGE)
    assert violations(shop) == [("low", None, ["src/a.py"], 1)]


@pytest.mark.parametrize("how", ["under run", "by a script"])
def test_a_removed_flag_is_not_taken_for_the_operators_while_an_agent_works_unseen(shop, how):
    shop.flag("FREEZE")
    if how == "under run":
        run(shop)
        shop.flag("FREEZE", False)
    else:
        shop.call("ada", "python tidy.py", files={".flags/FREEZE": None})
    alert = only(shop, "flag_tamper")
    assert (alert["severity"], alert["agent"], alert["details"]["suspects"]) == ("medium", None, ["ada"])


def test_it_is_the_operators_when_every_agent_is_accounted_for(shop):
    shop.flag("FREEZE")
    run(shop, "ada")
    shop.call("ada", "python tidy.py")
    run(shop, "bo")
    shop.end("bo")
    shop.flag("FREEZE", False)
    assert (alerts(shop, "flag_tamper"), shop.get("freezes")) == ([], [])
