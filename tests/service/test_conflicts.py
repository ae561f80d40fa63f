import random
import runpy
import subprocess
from pathlib import Path

import pytest

from support.needs import outside_data
from support.work import FILES, watch
from turfwatch.analysis.disputes.work.merges import collisions
from turfwatch.schemas.git import Hunk

TEXT = FILES["src/a.py"]


def changed(part, word):
    return {"src/a.py": TEXT.replace(f"part({part})", f"{word}({part})")}


@pytest.fixture
def shop(scenario):
    watch(scenario, "hooks")
    with scenario.together():
        scenario.start("ada", branch="tax")
        scenario.start("bo", branch="cart")
    return scenario


@pytest.mark.parametrize(
    ("ours", "theirs", "why"),
    [
        (changed(3, "tax"), changed(3, "cart"), "both change these lines"),
        (changed(3, "tax"), changed(4, "cart"), "both change these lines"),
        (changed(3, "tax"), {"src/a.py": None}, "one deletes it and the other changes it"),
        ({"new.py": "one\n"}, {"new.py": "two\n"}, "both create it"),
        (changed(3, "tax"), changed(5, "cart"), None),
        (changed(3, "tax"), {"src/a.py": changed(3, "tax")["src/a.py"] + "more\n"}, None),
        (changed(3, "tax"), {"src/a.py": None, "lib/a.py": TEXT}, None),
    ],
)
def test_it_warns_where_git_would_conflict(shop, ours, theirs, why):
    shop.commit("ada", "Ours", ours, seen=False)
    shop.commit("bo", "Theirs", theirs, seen=False)
    assert [file["why"] for warning in shop.get("conflicts") for file in warning["files"]] == [why] * bool(
        why
    )
    merge = subprocess.run(
        ["git", "merge-tree", "--write-tree", "tax", "cart"], cwd=shop.repo, capture_output=True
    )
    assert merge.returncode == bool(why)


def test_the_command_names_branches_parties_and_lines(shop, cli):
    shop.commit("ada", "Ours", changed(3, "tax"), seen=False)
    shop.commit("bo", "Theirs", changed(3, "cart"), seen=False)
    result = cli("conflicts", "--check")
    assert result.status == 1
    assert result.out.splitlines()[1].split() == ["shop", "cart,", "tax", "bo,", "ada", "src/a.py:5"]
    assert cli("conflicts", "tax", "main", "--json").json == []
    assert "no known repository has a branch 'nope'" in cli("conflicts", "nope").err.lower()
    shop.git(None, ["worktree", "remove", str(shop.folder("bo"))])
    shop.wait("2d")
    assert shop.get("conflicts") == []
    assert len(shop.get("conflicts", branches=["cart"])) == 1


def test_collisions_agree_with_git_on_random_edits(tmp_path):
    chance, base = random.Random(4), [f"line {n}\n" for n in range(12)]
    (tmp_path / "base").write_text("".join(base))
    for _ in range(60):
        hunks = [Hunk(chance.randrange(10), chance.randrange(3), 0, 1) for _ in "ab"]
        for name, hunk in zip("ab", hunks, strict=True):
            lines = [*base[: hunk.old_at], f"by {name}\n", *base[hunk.old_at + hunk.removed :]]
            (tmp_path / name).write_text("".join(lines))
        merge = subprocess.run(
            ["git", "merge-file", "-p", "a", "base", "b"], cwd=tmp_path, capture_output=True
        )
        assert bool(collisions(hunks[:1], hunks[1:])) == bool(merge.returncode), hunks


def test_cooperbench_targets_are_met():
    benchmark = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "merge_warning.py"))
    counts = benchmark["measure"](outside_data("public/cooperbench_edits.csv").parent)
    assert counts[True, True] >= 0.98 * (counts[True, True] + counts[True, False]) > 0
    assert counts[False, True] <= 0.10 * (counts[False, True] + counts[False, False])
