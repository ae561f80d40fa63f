"""The person's own edits, subagents that work side by side, and commits that a pusher never saw."""

import pytest

from support.work import FILES, code, disputes, plus, watch
from turfwatch.collectors.clients.outputs import read_output
from turfwatch.gitio import scratch

A = "src/a.py"


@pytest.fixture
def shop(scenario):
    return watch(scenario, "serve")


@pytest.mark.parametrize("agent_edits_too", [False, True])
def test_the_persons_edit_is_protected_seconds_after_it_is_saved(shop, agent_edits_too):
    shop.start("ada")
    shop.pace = "2s"
    shop.write(plus(A, code("mine")))
    if agent_edits_too:
        shop.edit("ada", plus(A, code("mine"), "print('here')\n"))
    shop.git("ada", "checkout -- .")
    (found,) = disputes(shop)
    assert (found.kind, found.actor, found.severity) == ("lost_work", "ada", "high")
    assert "+def mine" in shop.get("recover", dispute=found.id)["patch"]


def test_what_a_hook_does_to_an_agents_edit_is_not_the_persons(shop):
    shop.start("ada")
    shop.pace = "1s"
    shop.edit("ada", plus(A, code("hers")))
    shop.write(plus(A, code("hers"), "import added_by_a_fixer\n"))
    shop.wait("1m")
    shop.git("ada", "checkout -- .")
    assert not disputes(shop)


@pytest.mark.parametrize(("said", "severity"), [("Tidy up.", "medium"), ("Get rid of draft.py.", "low")])
def test_an_agent_deletes_the_persons_new_file(shop, said, severity):
    shop.start("ada")
    shop.write({"draft.py": code("draft")})
    shop.hook(
        "message",
        "ada",
        text=said,
        origin="human",
        channel="prompt",
        seen_by="hook",
        client="claude",
        reported_by="claude",
    )
    shop.call("ada", "rm draft.py", files={"draft.py": None})
    (found,) = disputes(shop)
    assert (found.actor, found.severity) == ("ada", severity)
    assert "+def draft" in shop.get("recover", dispute=found.id)["patch"]


def subagents(scenario):
    """Acts as one of them, once the returned function has chosen which."""
    scenario.start("lead", session="top")

    def act_as(session):
        new = session not in started
        started.add(session)
        scenario.sessions["lead"] = session
        if new:
            scenario.hook("session", "lead", action="start", parent="top")

    started = {"top"}
    return act_as


@pytest.mark.parametrize("how", ["serve", "hooks"])
@pytest.mark.parametrize(("popped", "parallel"), [(False, True), (True, True), (False, False)])
def test_a_subagent_stashes_its_siblings_edits(scenario, how, popped, parallel):
    act_as = subagents(watch(scenario, how))
    if parallel:
        act_as("two")
    act_as("one")
    scenario.edit("lead", plus(A, code("coupon")))
    act_as("two")
    scenario.git("lead", "stash")
    if popped:
        scenario.git("lead", "stash pop")
    found = disputes(scenario)
    assert len(found) == (parallel and not popped)
    for one in found:
        assert (one.kind, one.parties, one.sessions) == ("lost_work", ["lead"], ["one", "two"])
        assert one.summary.startswith("Subagent ") and scenario.get("recover", dispute=one.id)["recoverable"]


def test_a_subagent_writes_over_its_sibling_but_their_parent_may(shop):
    act_as = subagents(shop)
    for session in ("two", "one"):
        act_as(session)
    shop.edit("lead", plus(A, code("coupon")))
    act_as("top")
    shop.edit("lead", {A: FILES[A]})
    assert not disputes(shop)
    act_as("one")
    shop.edit("lead", plus("src/b.py", code("levy")))
    act_as("two")
    shop.edit("lead", {"src/b.py": FILES["src/b.py"]})
    assert [(one.kind, one.paths) for one in disputes(shop)] == [("overwrite", ["src/b.py"])]


@pytest.mark.parametrize("mate_pushed", [True, False])
def test_a_forced_push_over_commits_that_were_never_fetched(shop, mate_pushed):
    origin, mate = shop.root / "origin.git", shop.root / "mate"
    scratch.run(shop.root, "init", "-q", "--bare", str(origin), at=shop.now)
    shop.git(None, ["remote", "add", "origin", str(origin)])
    shop.start("ada")
    shop.git("ada", "switch -qc topic")
    theirs = shop.commit("ada", "Coupons", plus(A, code("coupon")))
    shop.git("ada", "push -qu origin topic")
    if mate_pushed:
        scratch.run(shop.root, "clone", "-qb", "topic", str(origin), str(mate), at=shop.now)
        (mate / "levy.py").write_text(code("levy"))
        for step in ("add -A", "commit -qm Levy", "push -q"):
            scratch.run(mate, *step.split(), at=shop.now)
        theirs = scratch.run(mate, "rev-parse", "HEAD", at=shop.now).strip()
    new = shop.commit("ada", "Coupons again", flags=["--amend"])
    shop.git("ada", "push -q --force", call_id="push")
    printed = f"To {origin}\n + {theirs[:7]}...{new[:7]} topic -> topic (forced update)\n"
    shop.hook("output", "ada", call_id="push", **read_output("git push --force", printed))
    found = disputes(shop)
    assert [(one.kind, one.actor) for one in found] == [("lost_work", "ada")] * mate_pushed
    for one in found:
        assert len(shop.get("inbox")) == 1
        way_back = shop.get("recover", dispute=one.id)
        assert way_back["recoverable"] and way_back["object"] == theirs
        shop.git(None, way_back["command"].removeprefix("git "))
        assert shop.git(None, f"show recovered-{theirs[:7]}:levy.py") == code("levy").strip()
