import random
from array import array
from itertools import count

import pytest

from support.repos import Repo, numbered
from turfwatch.analysis.facts.commits import (
    codeowners_at,
    files_of,
    get_commit,
    is_ancestor,
    line_owner,
    removed_lines,
    surviving_lines,
)
from turfwatch.analysis.facts.commits.ownership import pack, unpack


def index(scenario):
    return scenario.service.analyst.read()


def removed(scenario, sha):
    cx = index(scenario)
    return {(one.path, one.owner.party): one.count for one in removed_lines(cx, get_commit(cx, None, sha))}


def random_history(repo, chance):
    """Edits, renames, reverts and merges on three branches.

    No line is written twice, so blame has one answer.
    """
    fresh = (f"line number {n}\n" for n in count())
    repo.commit("Files", {f"f{n}": "".join(next(fresh) for _ in range(30)) for n in range(3)})
    branches = ["main", "one", "two"]
    for name in branches[1:]:
        repo.git("branch", name)
    for step in range(30):
        repo.git("checkout", "-q", chance.choice(branches))
        file, act = chance.choice(sorted(repo.path.glob("f*"))), chance.random()
        if act < 0.3:
            repo.git(
                "merge",
                "--no-edit",
                "-X",
                chance.choice(["ours", "theirs"]),
                chance.choice(branches),
                check=False,
            )
        elif act < 0.37 and repo.git("log", "-1", "--format=%s") == "Edit":
            repo.git("revert", "--no-edit", "HEAD", check=False)
        else:
            lines = file.read_text().splitlines(keepends=True)
            at = chance.randrange(len(lines))
            lines[at : at + chance.randrange(3)] = [next(fresh) for _ in range(chance.randrange(4))]
            repo.commit("Edit", {file.name: None, f"f{step + 3}" if act > 0.9 else file.name: "".join(lines)})
        repo.git("reset", "-q", "--hard")
    return branches


@pytest.mark.parametrize("seed", range(3))
def test_every_line_has_the_owner_that_git_blame_gives(scenario, seed):
    repo = Repo(scenario.repo)
    branches = random_history(repo, random.Random(seed))
    scenario.collect()
    cx = index(scenario)
    for branch in branches:
        tip = get_commit(cx, "shop", repo.git("rev-parse", branch))
        for path in repo.git("ls-tree", "--name-only", branch).split():
            blamed = [
                row.split()[0] for row in repo.git("blame", "--root", "-ls", branch, "--", path).splitlines()
            ]
            assert [line_owner(cx, tip, path, n + 1).commit for n in range(len(blamed))] == blamed
        reached = set(repo.git("rev-list", branch).split())
        every = [get_commit(cx, "shop", sha) for sha in repo.git("rev-list", "--branches").split()]
        assert {commit.commit for commit in every if is_ancestor(cx, commit, tip)} == reached
    assert surviving_lines(cx, "shop").keys() == set(repo.git("ls-tree", "--name-only", "main").split())


@pytest.mark.parametrize("owners", [[], [7] * 3, [7] * 5000, list(range(5000))])
def test_owners_come_back_from_each_way_of_packing_them(owners):
    assert unpack(pack(array("I", owners))).tolist() == owners


def test_lines_keep_their_writer_through_a_rename_and_a_formatter(scenario):
    scenario.commit("ada", "Write", {"a.py": numbered("ada", 6)})
    scenario.commit("bo", "Move and add", {"a.py": None, "b.py": numbered("ada", 6) + numbered("bo", 2)})
    scenario.commit("cy", "Indent", {"b.py": numbered("  ada", 6) + numbered("  bo", 2)})
    before = scenario.now
    cut = scenario.commit("cy", "Cut", {"b.py": numbered("  ada", 3) + "  bo line 1\n"})
    assert removed(scenario, cut) == {("b.py", "ada"): 3, ("b.py", "bo"): 1}
    assert surviving_lines(index(scenario), "shop", path="b.py") == {"b.py": {"ada": 3, "bo": 1}}
    assert surviving_lines(index(scenario), "shop", before)["b.py"] == {"ada": 6, "bo": 2}


def test_lines_keep_their_writer_while_a_file_is_too_large_to_hash(scenario):
    small = numbered("ada", 6)
    scenario.commit("ada", "Write", {"data.jsonl": small})
    grown = scenario.commit("bo", "Grow", {"data.jsonl": small + numbered("bo" * 500, 300)})
    shrunk = scenario.commit("cy", "Shrink", {"data.jsonl": small})
    cut = scenario.commit("cy", "Cut", {"data.jsonl": numbered("ada", 2)})
    assert removed(scenario, shrunk) == {("data.jsonl", "bo"): 300}
    assert removed(scenario, cut) == {("data.jsonl", "ada"): 4}
    (file,) = files_of(index(scenario), get_commit(index(scenario), "shop", grown))
    assert (file.packed_hunks, file.added) == (None, "")


@pytest.mark.parametrize(("options", "lost"), [("-s ours", 2), ("-X ours", 1)])
def test_a_merge_that_throws_away_one_sides_lines_removed_them(scenario, options, lost):
    scenario.commit(None, "Base", {"a.py": numbered("base", 10)})
    scenario.start("ada", branch="ada")
    scenario.commit("ada", "Both ends", {"a.py": "ada top\n" + numbered("base", 10) + "ada end\n"})
    scenario.commit("bo", "Top", {"a.py": "bo top\n" + numbered("base", 10)})
    scenario.git("bo", f"merge --no-edit {options} ada")
    assert removed(scenario, scenario.git(None, "rev-parse HEAD").strip()) == {("a.py", "ada"): lost}


def test_a_clean_merge_is_nobodys_change(scenario):
    scenario.commit(None, "Base", {"a.py": numbered("base", 10)})
    scenario.start("ada", branch="ada")
    scenario.commit("ada", "End", {"a.py": numbered("base", 9) + "ada end\n", "b.py": "ada only\n"})
    scenario.commit("bo", "Top", {"a.py": "bo top\n" + numbered("base", 10)})
    scenario.git("cy", "merge --no-edit ada")
    cx = index(scenario)
    assert files_of(cx, get_commit(cx, "shop", scenario.git(None, "rev-parse HEAD").strip())) == []
    shares = surviving_lines(cx, "shop")
    assert (shares["a.py"]["ada"], shares["a.py"]["bo"], shares["b.py"]) == (1, 1, {"ada": 1})


def test_codeowners_count_only_once_they_reach_the_default_branch(scenario):
    scenario.commit(None, "Owners", {"CODEOWNERS": "* @ada\n"})
    scenario.start("bo", branch="bo")
    scenario.commit("bo", "All mine", {"CODEOWNERS": "* @bo\n"})
    before = scenario.now - 1
    assert codeowners_at(index(scenario), "shop").text == "* @ada\n"
    scenario.git(None, "merge --no-ff --no-edit bo")
    assert [codeowners_at(index(scenario), "shop", at).text for at in (before, scenario.now)] == [
        "* @ada\n",
        "* @bo\n",
    ]
    assert codeowners_at(index(scenario), "shop", 0) is None
