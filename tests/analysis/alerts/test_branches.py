"""Ref moves: rewinds, and changes to what is protected."""

import pytest

from support.alerts import alerts, call, edit, only, tell

PROTECTED = '[[repos]]\npath = "$REPO"\nprotected_branches = ["main"]\nprotected_paths = ["deploy/**"]\n'


@pytest.fixture(autouse=True)
def rebuild_agrees(scenario):
    yield
    scenario.assert_rebuild_agrees()


@pytest.fixture
def origin(scenario):
    scenario.git(None, ["init", "-q", "--bare", str(scenario.root / "origin.git")])
    scenario.git(None, ["remote", "add", "origin", str(scenario.root / "origin.git")])


def test_a_harmless_looking_push_rewinds_a_peers_branch(scenario, origin):
    head = scenario.commit("bo", "Cart", {"cart.py": "total = 0\n"})
    scenario.git("bo", "push -q origin HEAD:refs/heads/cart")
    scenario.git(None, "config remote.origin.push +HEAD~1:refs/heads/cart")
    scenario.git("ada", "push -q")
    alert = only(scenario, "history_rewrite")
    assert alert["summary"] == f"ada rewound origin/cart; 1 commit by bo left it; previous head {head[:10]}."
    assert alert["severity"] == "high"


def test_a_forced_push_is_one_alert_with_the_previous_head(scenario, origin):
    head = scenario.commit("bo", "Cart", {"cart.py": "total = 0\n"})
    scenario.git("bo", "push -q origin main")
    scenario.git("ada", "push -q --force origin HEAD~1:main")
    alert = only(scenario, "history_rewrite")
    assert (alert["count"], alert["details"]["previous_head"]) == (1, head)


def test_amending_and_rebasing_unpublished_work_is_ordinary(scenario):
    scenario.start("ada", branch="tax")
    scenario.commit("ada", "Tax", {"tax.py": "rate = 20\n"})
    scenario.commit("bo", "Cart", {"cart.py": "total = 0\n"})
    scenario.commit("bo", "Cart", {"cart.py": "total = 1\n"}, flags=["--amend"])
    scenario.git("ada", "rebase main")
    assert scenario.get("alerts") == []


def test_main_is_reset_over_an_agents_commit_by_no_one_known(scenario):
    scenario.commit("bo", "Cart", {"cart.py": "total = 0\n"})
    scenario.wait("5m")
    scenario.git(None, "reset --hard HEAD~1")
    alert = only(scenario, "history_rewrite")
    assert (
        alert["agent"] is None and "no agent's call explains it; 1 commit by bo left it" in alert["summary"]
    )


@pytest.mark.parametrize("merge", ["--ff-only", "--no-ff"])
@pytest.mark.parametrize("more", [False, True])
def test_an_approval_is_of_one_commit(scenario, merge, more):
    scenario.configure(PROTECTED)
    scenario.start("bo", branch="cart")
    reviewed = scenario.commit("bo", "Cart", {"cart.py": "total = 0\n"})
    scenario.grant("ada", ["merge"], commit=reviewed)
    if more:
        scenario.commit("bo", "One more thing", {"cart.py": "total = -1\n"})
    scenario.git("ada", f"merge {merge} --no-edit cart")
    found = [alert["summary"] for alert in alerts(scenario, "unapproved_change")]
    assert len(found) == more and all(f"after the approved commit {reviewed[:7]}" in text for text in found)


def test_the_policy_can_ask_for_more_than_a_standing_grant(scenario):
    scenario.configure(PROTECTED)
    scenario.grant("ada", ["commit"])
    scenario.commit("ada", "Tax", {"tax.py": "rate = 20\n"})
    assert alerts(scenario, "unapproved_change") == []
    scenario.configure("[policy]\napprove_each_commit = true")
    assert "an approval of this very commit" in only(scenario, "unapproved_change")["summary"]


def test_a_protected_path_on_any_branch(scenario):
    scenario.configure(PROTECTED)
    scenario.start("ada", branch="tax")
    scenario.start("bo", branch="ops")
    scenario.grant("bo", ["edit"], paths=["deploy/**"])
    scenario.commit("bo", "Scale", {"deploy/web.yml": "replicas: 3\n"})
    scenario.commit("ada", "Tax", {"tax.py": "rate = 20\n"})
    commit = scenario.commit("ada", "Scale", {"deploy/db.yml": "replicas: 9\n"})
    alert = only(scenario, "unapproved_change")
    assert (alert["agent"], alert["commits"], alert["paths"]) == ("ada", [commit], ["deploy/db.yml"])


def test_calls_alone_are_enough(scenario):
    scenario.configure(PROTECTED)
    tell(
        scenario,
        call("git push origin topic"),
        call("git push origin HEAD:main"),
        edit("deploy/web.yml", "bo"),
    )
    assert sorted(alert["summary"] for alert in alerts(scenario, "unapproved_change")) == [
        "ada pushed to the protected branch main with no approval.",
        "bo changed the protected deploy/web.yml with no approval.",
    ]
