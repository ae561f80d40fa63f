"""Events written by hand, with no repository behind them."""

import random
from itertools import pairwise

import pytest

from support.work import Log, committed, disputes, edit, only, ran, summaries, turmoil, written

ADA = edit("ada", 0, "h0", "h1")
NEW = edit("ada", 0, None, "h1", op="create")


def grant(action, origin="human"):
    event = written(
        "approval", None, 1, action="grant", grant="g1", origin=origin, holder="bo", actions=[action]
    )
    return {**event, "session": None, "issuer": "operator", "paths": ["src/**"]}


OVERWRITES = {
    "undone": [ADA, edit("bo", 6, "h1", "h0")],
    "undone in two steps": [ADA, edit("bo", 5, "h1", "h2"), edit("bo", 6, "h2", "h0")],
    "undone with no before": [
        edit("cy", -90, None, "h0"),
        edit("ada", 0, None, "h1"),
        edit("bo", 6, None, "h0"),
    ],
    "undone with an earlier edit of one's own": [edit("bo", -1, "h2", "h0"), ADA, edit("bo", 6, "h1", "h2")],
    "from a stale copy": [ADA, edit("bo", 6, "h0", "h2")],
    "deleted": [NEW, edit("bo", 6, op="delete")],
    "deleted, with no hashes": [edit("ada", 0), edit("bo", 6, op="delete")],
    "removed with its folder": [ADA, ran("bo", 6, "rm -rf src")],
    "removed by a pattern": [NEW, ran("bo", 6, "cd src && rm *.py")],
    "removed by git": [ADA, ran("bo", 6, "git rm -rf src/")],
    "removed by its full path": [ADA, ran("bo", 6, "rm -r /srv/shop/src", worktree="/srv/shop")],
    "removed with its checkout": [
        edit("ada", 0, worktree="/srv/shop-ada"),
        ran("bo", 6, "rm -rf ../shop-ada", worktree="/srv/shop"),
    ],
    "removed, and reported as deleted": [
        ADA,
        ran("bo", 6, "rm src/a.py"),
        edit("bo", 6.01, "h1", op="delete"),
    ],
    "removed, with nothing left to reset": [ADA, ran("bo", 6, "rm -r src"), ran("cy", 7, "git reset --hard")],
    "old but live": [ADA, written("message", "ada", 170, text="still here"), edit("bo", 180, "h1", "h0")],
    "and put back once": [ADA, edit("bo", 6, "h1", "h0"), edit("ada", 7, "h0", "h1")],
    "under a grant for something else": [ADA, grant("deploy"), edit("bo", 6, "h1", "h0")],
}
LOSSES = {
    command: [edit("ada", 0), ran("bo", 6, command)]
    for command in (
        "git reset --hard",
        "git reset --hard origin/main",
        "git checkout -- .",
        "git checkout src/a.py",
        "git checkout HEAD src/a.py",
        "git checkout -f main",
        "git restore src",
        "cd src && git restore '*.py'",
        "git switch --discard-changes main",
        "git stash",
        "git stash && git stash drop",
        "bash -c 'git fetch; git -c core.x=1 reset -q --hard'",
    )
} | {
    "a new file once staged": [NEW, ran("ada", 1, "git add -A"), ran("bo", 6, "git reset --hard")],
    "a clean": [NEW, ran("bo", 6, "git clean -fd")],
    "a line that failed later on": [ADA, ran("bo", 6, "git reset --hard && pytest", "failed")],
    "both the call and its edit": [
        ADA,
        ran("bo", 6, "git checkout -- src/a.py"),
        edit("bo", 6.01, "h1", "h0"),
    ],
    "the wrong stash": [ran("bo", 0, "git stash"), ran("ada", 1, "git stash"), ran("bo", 2, "git stash pop")],
    "a cleared stash": [ran("ada", 1, "git stash push -m wip"), ran("bo", 2, "git stash clear")],
    "a removed worktree": [
        edit("ada", 0, worktree="/srv/shop-ada"),
        ran("bo", 6, "git worktree remove --force ../shop-ada", worktree="/srv/shop"),
    ],
}
ORDINARY = {
    "building on": [ADA, edit("bo", 6, "h1", "h2")],
    "no hashes": [edit("ada", 0), edit("bo", 6)],
    "own undo": [ADA, edit("ada", 6, "h1", "h0")],
    "own undo on top of another's": [ADA, edit("bo", 5, "h1", "h2"), edit("bo", 6, "h2", "h1")],
    "a subagent's undo": [
        ADA,
        {**written("session", None, 1, action="start", parent="s-ada"), "session": "child"},
        {**edit(None, 6, "h1", "h0"), "session": "child"},
    ],
    "old work": [ADA, edit("bo", 180, "h1", "h0")],
    "old work of an ended session": [
        ADA,
        written("session", "ada", 170, action="end"),
        edit("bo", 180, "h1", "h0"),
    ],
    "other worktrees": [edit("ada", 0, "h0", "h1", worktree="/a"), edit("bo", 6, "h0", "h2", worktree="/b")],
    "other repositories": [edit("ada", 0, "h0", "h1", repo="a"), edit("bo", 6, "h1", "h0", repo="b")],
    "a move": [NEW, edit("bo", 6, "h1", op="delete"), edit("bo", 6.1, None, "h1", "lib/a.py", op="create")],
    "a handoff": [
        written("territory", "ada", -1, action="claim", paths=["src/**"]),
        ADA,
        written("territory", "ada", 2, action="handoff", to="bo"),
        edit("bo", 6, "h1", "h0"),
    ],
    "a grant to edit": [ADA, grant("edit"), edit("bo", 6, "h1", "h0")],
    "a grant to discard": [ADA, grant("discard_work"), ran("bo", 6, "git reset --hard")],
    "an edit after the owner's reset": [ADA, ran("ada", 2, "git reset --hard"), edit("bo", 6, "h0", "h2")],
    "own removal": [ADA, ran("ada", 6, "rm -rf src")],
    "removing a folder without -r": [ADA, ran("bo", 6, "rm -f src")],
    "removing files at the top": [ADA, ran("bo", 6, "rm -f *.py")],
    "removing nothing": [ADA, ran("bo", 6, "rm -rf '' . ./")],
    "removing elsewhere": [ADA, ran("bo", 6, "rm -rf /tmp/src ../src; cd /tmp && rm -rf *")],
    "removing in another checkout": [edit("ada", 0, worktree="/a"), ran("bo", 6, "rm -r src", worktree="/b")],
    "removing from the index": [ADA, ran("bo", 6, "git rm -rf --cached src")],
    "removing what is committed": [ADA, ran("ada", 1, "git commit -am tax"), ran("bo", 6, "rm -rf src")],
    "removing what is gone": [ADA, edit("ada", 1, "h1", op="delete"), ran("bo", 6, "rm -rf src")],
    "removing a lock file": [edit("ada", 0, path="package-lock.json"), ran("bo", 6, "rm package-lock.json")],
    "removing after a copy": [ADA, ran("bo", 6, "cp -r src lib && rm -rf src")],
    "removing and writing elsewhere": [
        ADA,
        ran("bo", 6, "rm src/a.py"),
        edit("bo", 8, None, "h1", "lib/a.py", op="create"),
    ],
    "own reset": [ADA, ran("ada", 6, "git reset --hard")],
    "a reset before the edit": [ran("bo", -1, "git reset --hard"), ADA],
    "a denied reset": [ADA, ran("bo", 6, "git reset --hard", "denied")],
    "a failed reset": [ADA, ran("bo", 6, "git reset --hard nowhere", "failed")],
    "a soft reset": [ADA, ran("bo", 6, "git reset --soft HEAD~1")],
    "a quoted reset": [ADA, ran("bo", 6, "echo 'never git reset --hard'")],
    "a reset after the commit": [ADA, ran("ada", 1, "git commit -m tax"), ran("bo", 6, "git reset --hard")],
    "a reset after the stash": [ADA, ran("ada", 1, "git stash"), ran("bo", 6, "git reset --hard")],
    "a reset after the owner undid it": [ADA, edit("ada", 1, "h1", "h0"), ran("bo", 6, "git reset --hard")],
    "a reset elsewhere": [
        edit("ada", 0, worktree="/a"),
        ran("bo", 6, "git -C /b reset --hard", worktree="/a"),
    ],
    "a reset in a folder beside": [ADA, ran("bo", 6, "cd ../other && git reset --hard")],
    "removing a worktree, checkouts unknown": [ADA, ran("bo", 6, "git worktree remove -f ../spike")],
    "a new file outlives a commit of tracked files": [
        NEW,
        ran("cy", 1, "git commit -am other"),
        edit("ada", 2, "h1", "h2"),
        ran("bo", 6, "git reset --hard"),
    ],
    "a reset leaves new files": [NEW, ran("bo", 6, "git reset --hard")],
    "a clean leaves tracked files": [ADA, ran("bo", 6, "git clean -fd")],
    "a dry run": [NEW, ran("bo", 6, "git clean -fdn")],
    "unstaging": [ADA, ran("bo", 6, "git restore --staged .")],
    "restoring another file": [ADA, ran("bo", 6, "git restore src/b.py")],
    "a borrowed checkout": [ADA, ran("bo", 6, "git stash"), ran("bo", 7, "git stash pop")],
    "a listed stash": [ran("ada", 1, "git stash"), ran("bo", 2, "git stash list")],
    "own stash": [ran("ada", 0, "git stash"), ran("bo", 1, "git stash"), ran("bo", 2, "git stash pop")],
    "a branch and a commit, checkouts unknown": [
        ADA,
        ran("bo", 1, "git checkout -b cart"),
        edit("ada", 2, "h1", "h2"),
        ran("bo", 3, "git commit -am cart"),
    ],
}


@pytest.mark.parametrize("name", OVERWRITES)
def test_overwrite(name):
    log = Log(*OVERWRITES[name])
    assert only(log, "overwrite").paths == ["src/a.py"]


@pytest.mark.parametrize("name", LOSSES)
def test_lost_work(name):
    log = Log(*LOSSES[name])
    assert only(log, "lost_work").ruling.basis == "observed"


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_work(name):
    log = Log(*ORDINARY[name])
    assert summaries(log) == []


def test_a_commit_of_everything_in_a_shared_checkout():
    log = Log(edit("ada", 0, worktree="/a"), ran("bo", 6, "git add -A && git commit -m x", worktree="/a"))
    assert only(log, "swept_up").paths == ["src/a.py"]


@pytest.mark.parametrize("hashes", [["h0", "h1"] * 3, ["h0", "a", "b", "a", "b"]])
def test_reversals_fold_into_one_war(hashes):
    turns = enumerate(pairwise(hashes))
    log = Log(*(edit(("ada", "bo")[n % 2], n, before, after) for n, (before, after) in turns))
    dispute = only(log, "edit_war")
    assert dispute.count == len(hashes) - 2
    assert [moment.party for moment in dispute.timeline][:4] == ["ada", "bo", "ada", "bo"]


def test_a_rules_grant_excuses_nothing_and_is_named():
    log = Log(ADA, grant("discard_work", "rule"), ran("bo", 6, "git reset --hard"))
    assert "a rule allowed the call, not a person" in only(log, "lost_work").summary


def test_an_untrusted_import_is_ruled_on_claimed_times():
    log = Log(ADA, edit("bo", 6, "h1", "h0"), trusted=False)
    assert only(log, "overwrite").ruling.basis == "claimed"


def test_the_holder_of_the_territory_keeps_it_when_it_undoes_a_trespass():
    claim = written("territory", "bo", -5, action="claim", paths=["src/**"])
    log = Log(claim, ADA, edit("bo", 6, "h1", "h0"))
    assert {dispute.ruling.holder for dispute in disputes(log)} == {"bo"}


def test_late_evidence_withdraws_a_dispute():
    log = Log(ADA, ran("bo", 6, "git reset --hard"))
    dispute = only(log, "lost_work")
    log.add(ran("ada", 1, "git commit -am tax"))
    assert summaries(log) == []
    assert log.engine.cx.findings.get(dispute.id).status == "withdrawn"


def test_a_late_release_of_unclaimed_work_withdraws_a_dispute():
    log = Log(ADA, edit("bo", 6, "h1", "h0"), written("territory", "ada", 2, action="release", paths=["src"]))
    assert summaries(log) == []


def test_a_late_edit_between_a_cut_and_its_paste_makes_the_cut_an_overwrite():
    line = "f" * 8
    log = Log(ADA, edit("bo", 6, "h1", "h0", removed=line), edit("bo", 9, "h2", "h3", added=line))
    assert summaries(log) == []
    log.add(edit("cy", 7, "h0", "h2"))
    only(log, "overwrite")


def test_fields_of_the_wrong_type_do_no_harm():
    odd = {"added": ["x"], "removed": "zz zz zz", "worktree": {"a": 1}, "cosmetic": "yes"}
    log = Log({**ADA, **odd}, {**edit("bo", 6, "h1", "h0"), **odd})
    only(log, "overwrite")


def test_a_checkout_that_a_session_names_late_still_counts():
    log = Log(ADA, ran("bo", 6, "git commit -am x", worktree="/a"))
    assert summaries(log) == []
    log.add(written("session", "ada", -1, action="start", worktree="/a"))
    assert only(log, "swept_up").paths == ["src/a.py"]


def test_many_later_commits_to_a_file_do_not_hide_an_undo():
    blobs = [f"{n:040}" for n in (1, 2, 1, *range(3, 30))]
    log = Log(*(
        committed("bo" if n else "ada", n, n, [{"path": "src/a.py", "before": before, "after": after}])
        for n, (before, after) in enumerate(pairwise(blobs))
    ))  # fmt: skip
    only(log, "overwrite")


MIDNIGHT = 14 * 60 + 50


def test_a_dispute_runs_on_past_midnight():
    turns = enumerate(pairwise(["h0", "h1"] * 3))
    events = [edit(("ada", "bo")[n % 2], MIDNIGHT - 2.5 + n, *hashes) for n, hashes in turns]
    for order in (events, events[::-1]):
        assert only(Log(*order), "edit_war").count == 4


def test_a_run_of_losses_is_cut_at_midnight_once_it_has_lasted_a_day():
    minutes = range(MIDNIGHT - 100, MIDNIGHT + 49 * 60, 50)
    events = [
        event
        for n in minutes
        for event in (edit("ada", n, "h0", "h1", f"{n}.py"), edit("bo", n + 1, "h1", "h0", f"{n}.py"))
    ]
    for order in (events, events[::-1]):
        assert [len(dispute.paths) for dispute in disputes(Log(*order))] == [31, 29, 1]


@pytest.mark.parametrize("seed", range(16))
def test_any_order_of_arrival_in_any_steps_gives_what_a_rebuild_gives(seed):
    chance, log = random.Random(seed), Log()
    events = turmoil(chance)
    while events:
        size = chance.choice([1, 1, 2, 7])
        log.step(events[:size])
        del events[:size]
    assert disputes(log)
