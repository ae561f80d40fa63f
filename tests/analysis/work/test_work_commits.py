"""Commits alone: trailers name the agents, and no hook sees anything."""

import pytest

from support.work import FILES, OLD, code, disputes, only, plus, summaries, watch
from turfwatch.schemas.times import iso

TAX = code("tax", 10)


@pytest.fixture
def shop(request, scenario):
    watch(scenario, "scan")
    scenario.live = getattr(request, "param", "history") == "scan"
    scenario.first = commit(scenario, "ada", plus("src/a.py", TAX))
    return scenario


def commit(shop, agent, files, message="Tidy up", **options):
    shop.wait("2m")
    return shop.commit(agent, message, files, seen=False, **options)


def scanned(shop):
    shop.live = True
    shop.collect()
    return shop


@pytest.mark.parametrize(
    "files",
    [
        plus("src/a.py"),
        plus("src/a.py", code("levy", 10)),
        plus("src/a.py", "# nothing here\n") | plus("src/b.py", code("cart", 40)),
        {"src/a.py": None},
    ],
    ids=["undone", "rewritten", "removed within other work", "deleted"],
)
@pytest.mark.parametrize("shop", ["history", "scan"], indirect=True)
def test_a_commit_takes_recent_work(shop, files):
    second = commit(shop, "bo", files)
    dispute = only(scanned(shop), "overwrite")
    assert (dispute.commits, dispute.paths) == ([shop.first, second], ["src/a.py"])
    assert f"ada committed that work in {shop.first[:10]}, 2 minutes earlier" in dispute.summary


@pytest.mark.parametrize(
    "files",
    [
        plus("src/a.py", TAX, code("cart")),
        plus("src/a.py", TAX.replace("part(3)", "share(3)")),
        {"src/a.py": code("new", 12) + TAX},
        plus("src/a.py", TAX.replace("(", "(\n        ").replace(")", ",\n    )")),
        plus("src/a.py") | plus("src/b.py", TAX),
        {"src/a.py": None, "lib/a.py": FILES["src/a.py"] + TAX},
        {"src/a.py": TAX + OLD},
    ],
    ids=["built on", "lightly changed", "old code", "formatted", "moved", "renamed", "reordered"],
)
def test_ordinary_commits_are_quiet(shop, files):
    commit(shop, "bo", files, "Revert ada's work")
    assert summaries(scanned(shop)) == []


def test_old_work_and_ones_own_may_go(shop):
    commit(shop, "ada", plus("src/a.py", code("levy", 10)))
    shop.wait("2h")
    commit(shop, "bo", plus("src/a.py"))
    assert summaries(scanned(shop)) == []


def test_follow_ups_and_generated_files_are_quiet(shop):
    commit(
        shop,
        "ada",
        {"uv.lock": code("pinned"), "src/big.py": code("big", 60)} | plus("src/b.py", code("use", 3)),
    )
    commit(shop, "bo", {"uv.lock": code("newer")} | plus("src/b.py", code("call", 3)))
    assert summaries(scanned(shop)) == []


def test_bringing_back_what_another_just_deleted(shop):
    commit(shop, "ada", {"src/b.py": None})
    commit(shop, "bo", plus("src/b.py"))
    assert only(scanned(shop), "overwrite").paths == ["src/b.py"]


def test_a_backdated_commit_is_still_recent(shop):
    scanned(shop)
    commit(shop, "bo", plus("src/a.py"), date="2020-01-01T00:00:00Z")
    assert [d.ruling.holder for d in disputes(shop) if d.kind == "overwrite"] == ["ada"]


def test_a_late_scan_does_not_make_work_old(shop):
    scanned(shop)
    made = iso(shop.now)
    shop.wait("3h")
    shop.collect()
    commit(shop, "bo", plus("src/a.py"), date=made)
    only(shop, "overwrite")


@pytest.mark.parametrize("shop", ["history", "scan"], indirect=True)
def test_a_war_of_reverts_is_one_dispute(shop):
    for agent, text in [("bo", ""), ("ada", TAX), ("bo", ""), ("ada", TAX)]:
        commit(shop, agent, plus("src/a.py", text))
    dispute = only(scanned(shop), "edit_war")
    assert (dispute.count, len(dispute.commits)) == (4, 5)


def test_a_war_of_rival_versions(shop):
    scanned(shop)
    for agent, text in [("bo", code("levy", 10)), ("ada", TAX), ("bo", code("levy", 10))]:
        commit(shop, agent, plus("src/a.py", text))
    assert only(shop, "edit_war").count == 3


def on_a_branch(shop):
    shop.git(None, "checkout -q -b rates")
    head = commit(scanned(shop), "ada", plus("src/b.py", code("rates")))
    shop.git(None, "checkout -q main")
    return head


@pytest.mark.parametrize("command", ["branch -D rates", "branch -f rates main"])
def test_an_unmerged_branch_goes_and_nobody_is_blamed(shop, command):
    head = on_a_branch(shop)
    shop.git(None, command)
    dispute = only(shop, "lost_work", actor=None)
    assert dispute.summary.endswith(f"the previous head was {head}; no recorded call shows who.")
    assert dispute.parties == ["ada"]


@pytest.mark.parametrize(
    "commands",
    [
        ["merge -q --no-ff -m Merge rates"],
        ["merge -q --squash rates", "commit -qm Squash"],
        ["cherry-pick rates"],
    ],
)
def test_deleting_a_branch_whose_work_has_landed_is_quiet(shop, commands):
    on_a_branch(shop)
    commit(shop, "bo", {"src/b.py": "# a header\n" + FILES["src/b.py"]})
    for command in [*commands, "branch -D rates"]:
        shop.git(None, command)
    assert summaries(shop) == []


@pytest.mark.parametrize(
    ("resolved", "found"),
    [(code("cart"), 1), (code("levy") + code("cart"), 0), (code("both"), 0)],
    ids=["own side", "both sides", "written anew"],
)
def test_a_merge_that_takes_its_own_side_overwrites_the_other(shop, resolved, found):
    scanned(shop).start("bo", branch="bo")
    commit(shop, "ada", plus("src/b.py", code("levy")))
    commit(shop, "bo", plus("src/b.py", code("cart")))
    shop.git(None, ["-C", str(shop.folder("bo")), "merge", "--no-commit", "-X", "ours", "main"])
    merge = commit(shop, "bo", plus("src/b.py", resolved), "Merge main")
    assert len(disputes(shop)) == found
    if found:
        dispute = only(shop, "overwrite", actor="bo")
        assert merge in dispute.commits and "levy" in shop.get("recover", dispute=dispute.id)["patch"]
