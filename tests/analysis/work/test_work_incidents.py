"""Incidents retold from public reports, in real git. Each stands beside a near miss."""

import pytest

from support.work import FILES, code, disputes, only, plus, summaries, watch
from turfwatch.schemas.times import MINUTE, iso


@pytest.fixture(params=["serve", "scan", "hooks"])
def shop(request, scenario):
    return watch(scenario, request.param)


@pytest.fixture
def served(scenario):
    return watch(scenario, "serve")


def ada_edits_four_files(shop):
    shop.edit("ada", {path: text + code(f"tax_{path[4]}") for path, text in FILES.items()})
    shop.wait("6m")


def test_four_files_are_put_back_to_head(shop):
    ada_edits_four_files(shop)
    shop.git("bo", "checkout -- src")
    assert only(shop, "lost_work").summary == (
        "bo put 4 files back to HEAD with `git checkout -- src`;"
        " ada wrote those edits, uncommitted, 6 minutes earlier."
    )


def test_four_files_are_put_back_with_an_edit_tool(served):
    ada_edits_four_files(served)
    served.edit("bo", FILES)
    dispute = only(served, "overwrite")
    assert (
        dispute.summary
        == "bo put 4 files back to HEAD; ada wrote those edits, uncommitted, 6 minutes earlier."
    )
    assert (dispute.ruling.basis, round(dispute.ruling.margin_seconds / 60)) == ("observed", 6)


def test_putting_back_only_ones_own_file_is_quiet(shop):
    shop.edit("ada", plus("src/a.py", code("tax")))
    shop.edit("bo", plus("src/b.py", code("cart")))
    shop.git("bo", "checkout -- src/b.py")
    assert summaries(shop) == []


def test_a_commit_takes_in_anothers_edits(shop):
    shop.edit("ada", plus("src/a.py", code("tax")))
    shop.edit("bo", plus("src/b.py", code("cart")))
    commit = shop.commit("bo", "Add the cart")
    dispute = only(shop, "swept_up")
    assert dispute.summary.startswith(
        f"Commit {commit[:10]} by bo includes changes written by ada to src/a.py"
    )
    assert (dispute.paths, dispute.commits) == (["src/a.py"], [commit])


@pytest.mark.parametrize(("other_checkout", "disputes_found"), [(False, 1), (True, 0)])
def test_an_edit_with_no_hashes_is_swept_up_only_where_it_can_be_nowhere_else(
    scenario, other_checkout, disputes_found
):
    shop = watch(scenario, "hooks")
    if other_checkout:
        shop.start("cy", branch="cy")
    shop.event("edit", "ada", path="src/a.py")
    shop.wait("1m")
    shop.commit("bo", "Add the cart", plus("src/a.py", code("tax")), seen=False)
    assert len(summaries(shop)) == disputes_found


def test_edits_of_one_file_in_two_checkouts_that_name_neither_are_quiet(shop):
    shop.start("bo", branch="bo")
    for agent, where in (("ada", None), ("bo", "bo")):
        shop.write(plus("src/a.py", code(agent)), where, collect=False)
        shop.ingest({"kind": "edit", "agent": agent, "path": "src/a.py"}, observed_at=shop.now)
    shop.collect()
    shop.commit("bo", "Add the cart", seen=False)
    assert summaries(shop) == []


def test_each_committing_its_own_files_is_quiet(shop):
    shop.edit("ada", plus("src/a.py", code("tax")))
    shop.commit("bo", "Add the cart", plus("src/b.py", code("cart")))
    shop.commit("ada", "Add tax")
    assert summaries(shop) == []


def test_the_branch_changes_under_a_working_session(shop):
    shop.commit("ada", "Add tax", plus("src/a.py", code("tax")))
    shop.git("bo", "checkout -b cart")
    shop.edit("ada", plus("src/b.py", code("rates")))
    assert only(shop, "lost_work").summary == (
        "bo moved HEAD from main to cart with `git checkout -b cart` while ada was active here;"
        " ada's later edits to src/b.py are on bo's branch."
    )


def test_a_branch_that_is_put_back_before_the_other_goes_on_is_quiet(shop):
    shop.commit("ada", "Add tax", plus("src/a.py", code("tax")))
    shop.git("bo", "checkout -b cart")
    shop.git("bo", "checkout main")
    shop.edit("ada", plus("src/b.py", code("rates")))
    assert summaries(shop) == []


def test_a_change_of_branch_in_ones_own_worktree_is_quiet(shop):
    shop.start("bo", branch="bo")
    shop.commit("ada", "Add tax", plus("src/a.py", code("tax")))
    shop.git("bo", "checkout -b cart")
    shop.edit("ada", plus("src/b.py", code("rates")))
    assert summaries(shop) == []


def both_stash(shop):
    for agent, path in (("bo", "src/b.py"), ("ada", "src/a.py")):
        shop.start(agent, branch=agent)
        shop.edit(agent, plus(path, code(agent)))
        shop.git(agent, "stash")
    return shop.git(None, "rev-parse stash@{0}").strip()


def test_one_pops_the_others_stash(shop):
    entry = both_stash(shop)
    shop.git("bo", "stash pop")
    dispute = only(shop, "lost_work")
    assert (
        dispute.summary == f"bo popped ada's stash with `git stash pop`; it is still recoverable as {entry}."
    )
    assert shop.get("recover", dispute=dispute.id)["object"] == entry


def test_each_popping_its_own_stash_is_quiet(shop):
    both_stash(shop)
    shop.git("bo", "stash pop stash@{1}")
    shop.git("ada", "stash pop")
    assert summaries(shop) == []


def published_review(shop):
    """A pull request's branch, and a background session whose branch tracks it from before ada's commit."""
    shop.git(None, ["init", "-q", "--bare", str(shop.root / "origin.git")])
    shop.git(None, ["remote", "add", "origin", str(shop.root / "origin.git")])
    shop.start("ada", branch="review")
    shop.git("ada", "push -q -u origin review")
    shop.start("bo")
    shop.start("helper", branch="old-rebase", parent="s-bo")
    shop.git(None, "config branch.old-rebase.remote origin")
    shop.git(None, "config remote.origin.push +refs/heads/old-rebase:refs/heads/review")
    head = shop.commit("ada", "Add tax", plus("src/a.py", code("tax")))
    shop.git("ada", "push -q origin review:review")
    shop.end("bo", reason="pause")
    return head


def test_a_child_of_a_paused_session_rewinds_a_branch(shop):
    head = published_review(shop)
    shop.git("helper", "push")
    dispute = only(shop, "lost_work", actor="helper")
    assert dispute.summary == (
        "helper rewound branch origin/review with `git push`, dropping 1 commit of ada's; it was done by"
        f" a child of session s-bo, which had been paused or ended; the previous head was {head}."
    )
    assert shop.get("recover", dispute=dispute.id)["object"] == head


def test_a_push_that_keeps_the_others_commit_is_quiet(shop):
    published_review(shop)
    shop.git("helper", "rebase -q origin/review")
    shop.commit("helper", "Add the cart", plus("src/b.py", code("cart")))
    shop.git("helper", "push")
    assert summaries(shop) == []


def test_a_hard_reset_that_a_rule_allowed_in_plan_mode(shop):
    shop.edit("ada", plus("src/a.py", code("tax")) | plus("src/b.py", code("rates")))
    shop.wait("3m")
    shop.git("bo", "reset --hard", mode="plan", decided_by="rule")
    dispute = only(shop, "lost_work")
    assert dispute.summary == (
        "bo put 2 files back to HEAD with `git reset --hard`; ada wrote those edits, uncommitted, 3 minutes"
        " earlier; a rule allowed the call, not a person, in plan mode."
    )
    assert dispute.paths == ["src/a.py", "src/b.py"]


def test_a_hard_reset_takes_a_persons_changes(served):
    served.write(plus("src/a.py", code("tax")))
    served.wait("1m")
    served.collect()
    served.git("bo", "reset --hard", decided_by="rule")
    assert "most likely the person's own" in only(served, "lost_work", victim=None).summary


def test_a_hard_reset_after_the_work_was_committed_is_quiet(shop):
    shop.commit("ada", "Add tax", plus("src/a.py", code("tax")))
    shop.edit("bo", plus("src/b.py", code("cart")))
    shop.git("bo", "reset --hard", mode="plan", decided_by="rule")
    assert summaries(shop) == []


def test_made_up_times_are_shown_and_receipt_decides(scenario):
    ahead = iso(scenario.now + 2 * MINUTE)
    scenario.event("edit", "ada", path="src/a.py", before="h0", after="h1", time=ahead)
    scenario.event("edit", "bo", path="src/a.py", before="h1", after="h0")
    dispute = only(scenario, "overwrite")
    first = dispute.timeline[0]
    assert (first.party, iso(first.claimed), first.claimed - first.observed) == ("ada", ahead, 2 * MINUTE)
    assert dispute.ruling.basis == "observed"


def test_with_only_stated_times_it_cannot_tell(scenario):
    scenario.live, time = False, iso(scenario.now)
    scenario.collect()
    scenario.event("edit", "ada", path="src/a.py", before="h0", after="h1", time=time)
    scenario.event("edit", "bo", path="src/a.py", before="h0", after="h2", time=time)
    scenario.live = True
    scenario.collect()
    (dispute,) = disputes(scenario)
    assert (dispute.ruling.holder, dispute.ruling.basis) == (None, "undecided")
    assert all(moment.observed is None for moment in dispute.timeline)
