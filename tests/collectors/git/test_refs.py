import shutil

import pytest

from support.repos import Reader, Repo
from turfwatch.intake.hashes import blob_id
from turfwatch.schemas.times import DAY

MAIN = "refs/heads/main"


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "shop")
    repo.commit("Begin", {"a.py": "one line\n"})
    return repo


@pytest.fixture
def reader(repo):
    reader = Reader(repo)
    reader.poll()
    return reader


def steps(events):
    return [(event.get("old"), event.get("new")) for event in events]


def test_each_step_between_two_looks_is_a_move_and_an_amended_commit_is_not_missed(repo, reader):
    base, first = repo.head, repo.commit("First")
    second = repo.commit("Second", {}, "--amend")
    events = reader.poll()
    assert [(e["commit"], e.get("replaces")) for e in events if e["kind"] == "commit"] == [
        (first, None),
        (second, first),
    ]
    moves = [event for event in events if event.get("ref") == MAIN]
    assert steps(moves) == [(base, first), (first, second)]
    assert [move.get("forced") for move in moves] == [None, True]
    assert (
        moves[1]["lost"] == [first] and moves[1]["reason"] == "commit (amend): Second" and moves[1]["default"]
    )


def test_commits_that_another_branch_holds_are_dropped_but_not_lost(repo, reader):
    kept = repo.commit("Kept")
    repo.git("branch", "backup")
    lost = repo.commit("Lost")
    reader.poll()
    repo.git("reset", "-q", "--hard", "HEAD~2")
    [move] = reader.moves(MAIN)
    assert (move["forced"], move["dropped"], move["lost"]) == (True, [lost, kept], [lost])
    repo.git("branch", "-D", "backup")
    [move] = reader.moves("refs/heads/backup")
    assert (move.get("new"), move["lost"]) == (None, [kept])


def test_a_fast_forward_lists_what_the_branch_gained(repo, reader):
    repo.git("checkout", "-qb", "side")
    made = [repo.commit("One"), repo.commit("Two")]
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "side")
    events = reader.poll()
    [move] = [event for event in events if event.get("ref") == MAIN]
    assert move["gained"] == made[::-1] and "forced" not in move
    assert {event["branch"] for event in events if event["kind"] == "commit"} == {"side"}


@pytest.mark.parametrize("tampering", ["off", "expired"])
def test_a_move_is_seen_without_its_reflog(repo, reader, tampering):
    base, gone = repo.head, repo.commit("Gone")
    reader.poll()
    if tampering == "off":
        repo.git("config", "core.logAllRefUpdates", "false")
        shutil.rmtree(repo.path / ".git" / "logs")
    repo.git("reset", "-q", "--hard", base)
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "-q", "--prune=now")
    [move] = reader.moves(MAIN)
    assert (move["old"], move["new"], move["forced"], move["lost"]) == (gone, base, True, [gone])


def test_packing_refs_and_expiring_logs_moves_nothing(repo, reader):
    repo.commit("One")
    reader.poll()
    repo.git("reflog", "delete", "main@{1}", "HEAD@{1}")
    repo.git("pack-refs", "--all")
    assert reader.poll() == []
    head = repo.commit("Two")
    assert [move["new"] for move in reader.moves(MAIN)] == [head]


def test_a_branch_deleted_and_made_again_between_looks(repo, reader):
    base = repo.head
    repo.git("checkout", "-qb", "side")
    gone = repo.commit("Gone")
    repo.git("checkout", "-q", "main")
    reader.poll()
    repo.git("branch", "-D", "side")
    repo.git("branch", "side")
    moves = reader.moves("refs/heads/side")
    assert steps(moves) == [(gone, None), (None, base)] and moves[0]["lost"] == [gone]


def test_each_worktree_has_its_own_head(repo, reader, tmp_path):
    repo.git("worktree", "add", "-q", "-b", "side", tmp_path / "linked")
    reader.poll()
    linked = Repo(tmp_path / "linked")
    linked.git("checkout", "-q", "--detach")
    stray = linked.commit("On no branch")
    repo.git("reset", "-q", "--hard")
    found = {
        (move["worktree"], move["reason"][:8], move.get("old_branch"), move.get("branch"))
        for move in reader.moves("HEAD")
    }
    assert found == {
        (str(linked.path), "checkout", "side", None),
        (str(linked.path), "commit: ", None, None),
        (str(repo.path), "reset: m", "main", "main"),
    }
    repo.git("worktree", "remove", linked.path)
    [move] = reader.moves("HEAD")
    assert (move["worktree"], move["lost"]) == (str(linked.path), [stray])


def test_each_stash_entry_comes_and_goes_on_its_own(repo, reader):
    repo.write({"a.py": "changed\n", "new.py": "untracked\n"})
    repo.git("stash", "-u", "-m", "older")
    repo.write({"a.py": "changed again\n"})
    repo.git("stash")
    older, newer = reader.moves("refs/stash")
    assert {file["path"]: file["after"] for file in older["files"]} == {
        "a.py": blob_id(b"changed\n"),
        "new.py": blob_id(b"untracked\n"),
    }
    assert (older["reason"], older["branch"], older["worktree"]) == ("On main: older", "main", str(repo.path))
    repo.git("stash", "drop", "stash@{1}")
    assert steps(reader.moves("refs/stash")) == [(older["new"], None)]
    repo.git("stash", "pop")
    assert steps(reader.moves("refs/stash")) == [(newer["new"], None)]


def test_two_readers_give_the_same_ids_and_repeated_moves_differ(repo, reader):
    other = Reader(repo, reader.position)
    repo.commit("One")
    repo.git("tag", "v1")
    ids = [event["id"] for event in reader.poll()]
    assert ids == [event["id"] for event in other.poll(live=False)]
    for command in (["-d", "v1"], ["v1"], ["-d", "v1"]):
        repo.git("tag", *command)
        ids += [event["id"] for event in reader.poll()]
    assert len(ids) == len(set(ids)) == 7


def test_the_default_branch_is_not_whatever_is_checked_out(repo):
    repo.git("checkout", "-qb", "agent-work")
    assert [event["ref"] for event in Reader(repo).poll("ref") if event.get("default")] == [MAIN]


def test_a_fast_forward_over_commits_that_predate_their_parent_drops_nothing(repo, reader):
    for number in range(10):
        repo.commit(f"Base {number}")
    reader.poll()
    repo.git("checkout", "-qb", "side")
    repo.now -= DAY
    for number in range(8):
        repo.commit(f"Early {number}")
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--ff-only", "side")
    [move] = reader.moves(MAIN)
    assert "forced" not in move and "dropped" not in move
