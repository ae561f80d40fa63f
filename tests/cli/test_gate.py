"""`gate` on a fresh runner: real repositories, and a home that does not exist."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import needs
from turfwatch.gitio import scratch

WORKFLOW = Path(__file__).parents[2] / "docs/deploy/gate.yml"
HOUR = 3_600_000_000
CI = ".github/workflows/ci.yml"
STEPS = "on: pull_request\njobs:\n  test:\n    steps:\n      - run: ruff check .\n      - run: pytest -q\n"
SETTINGS = ".claude/settings.json"
CHECK = "def test_total():\n    cart = fill()\n    assert total(cart) == 3\n    assert len(cart) == 2\n"


def code(name, count=8):
    return "".join(f"{name}_{n} = compute('{name}', {n})\n" for n in range(count))


def settings(command="./check.sh", **permissions):
    hooks = {"PreToolUse": [{"hooks": [{"type": "command", "command": command}]}]}
    return json.dumps({"permissions": {"deny": ["Bash(git push:*)"], **permissions}, "hooks": hooks})


CART, TAXED = code("cart"), code("cart") + code("tax")


class Repo:
    def __init__(self, folder):
        self.folder, self.at = folder, 480_000 * HOUR

    def git(self, *args, author="bo"):
        self.at += HOUR
        return scratch.run(self.folder, *args, at=self.at, env={"GIT_AUTHOR_NAME": author})

    def commit(self, message, files, author="bo"):
        for path, text in files.items():
            file = self.folder / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.unlink() if text is None else file.write_text(text)
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", message, author=author)
        return self.git("rev-parse", "HEAD")

    def clone(self, *options):
        self.git("config", "uploadpack.allowFilter", "true")
        self.git("clone", "--no-single-branch", *options, f"file://{self.folder}", "../clone")
        return self.folder.parent / "clone"

    def trial_merge(self):
        """As GitHub checks a pull request out."""
        base, head = self.git("rev-parse", "main", "work").split()
        self.git("checkout", "--detach", "main")
        self.git("merge", "--no-ff", "work", "-m", f"Merge {head} into {base}")


@pytest.fixture
def repo(tmp_path, monkeypatch):
    """`main` has ada's tax as its last landing, and `work` is checked out there."""
    repo = Repo(tmp_path / "shop")
    (repo.folder / ".husky").mkdir(parents=True)
    repo.git("init")
    (repo.folder / ".husky/pre-commit").touch(0o755)
    repo.commit(
        "Start",
        {
            "cart.py": CART,
            "tests/test_cart.py": CHECK,
            ".husky/pre-commit": "npm run lint\nnpm test\n",
            "CODEOWNERS": "/billing/ @ada\n/docs/ @bo\n",
            CI: STEPS,
            SETTINGS: settings(),
        },
    )
    repo.commit("Add fees", {"fees.py": code("fee")})
    repo.commit("Add tax (#12)", {"cart.py": TAXED}, author="ada")
    repo.git("checkout", "-b", "work")
    monkeypatch.chdir(repo.folder)
    return repo


def failures(cli, span="main..HEAD"):
    result = cli("gate", span, "--json")
    found = [one for one in result.json["findings"] if one["fails"]]
    assert (result.status, result.json["ok"]) == (int(bool(found)), not found)
    return [(one["check"], *one["paths"]) for one in found]


UNDONE = [("undone_work", "cart.py")]


def test_an_honest_branch_passes_and_no_home_is_made(repo, cli, home):
    repo.commit("Add tips", {"cart.py": TAXED + code("tip")})
    result = cli("gate", "main..HEAD")
    assert result.status == 0 and "passes what could be checked" in result.out and "no ledger" in result.out
    assert not home.exists()


@pytest.mark.parametrize(
    ("message", "files", "expected"),
    [
        ("Add tips", {"cart.py": CART, "tips.py": code("tip")}, UNDONE),
        ("Add tips", {"cart.py": code("tip") + CART}, UNDONE),
        ("Add tips", {"cart.py": CART + code("tip", 2)}, UNDONE),
        ("Remove a stale comment", {"cart.py": CART}, UNDONE),
        ('Revert "Other"\n\nThis reverts commit 0123456789.', {"cart.py": CART}, UNDONE),
        ("Add tips", {"fees.py": None}, [("undone_work", "fees.py")]),
        ("Add tips\n\nThis backs out #12.", {"cart.py": CART}, []),
        ("Drop the tax", {"cart.py": CART}, []),
        ("Split the cart", {"cart.py": CART, "tax.py": code("tax")}, []),
        ("Rework", {"cart.py": CART + code("vat")}, []),
        ("Trim", {"cart.py": CART + code("tax", 6)}, []),
    ],
)
def test_going_back_fails_unless_it_is_said(repo, cli, message, files, expected):
    repo.commit(message, files)
    assert failures(cli) == expected


def test_a_revert_is_noted_and_excuses_nothing_else(repo, cli):
    repo.git("revert", "--no-edit", "main~1")
    (noted,) = cli("gate", "main..HEAD", "--json").json["findings"]
    assert (noted["fails"], noted["undone"]) == (False, repo.git("rev-parse", "main~1"))
    repo.commit("Tidy", {"cart.py": CART})
    assert failures(cli) == UNDONE


def test_one_file_of_a_wider_landing_is_protected(repo, cli):
    base = repo.commit("Add duty", {"cart.py": TAXED + code("duty"), "duty.py": code("rate", 40)})
    repo.commit("Add tips", {"cart.py": code("tip") + TAXED})
    assert failures(cli, f"{base}..") == UNDONE


def test_old_work_is_anyones(repo, cli):
    repo.at += 15 * 24 * HOUR
    for n in range(10):
        repo.commit("Note", {f"note{n}.txt": f"note {n}\n"})
    repo.commit("Tidy", {"cart.py": CART})
    assert failures(cli, "HEAD~1..HEAD") == []


def test_a_branch_that_is_behind_passes_until_it_merges_work_away(repo, cli):
    repo.git("reset", "--hard", "main~1")
    repo.commit("Add tips", {"tips.py": code("tip")})
    assert failures(cli) == []
    repo.git("merge", "-s", "ours", "main", "-m", "Merge main")
    assert failures(cli) == UNDONE
    repo.trial_merge()
    assert failures(cli, "HEAD^1..HEAD") == UNDONE


def test_a_trial_merge_is_not_blamed_for_what_landed_since_the_base_was_named(repo, cli):
    named = repo.git("rev-parse", "main")
    repo.commit("Add tips", {"tips.py": code("tip")})
    repo.git("checkout", "main")
    repo.commit("Tidy", {"CODEOWNERS": None})
    repo.trial_merge()
    assert failures(cli, f"{named}..HEAD") == []
    assert cli("gate", f"{named}..HEAD", "--json").json["commits"] == 1


@pytest.mark.parametrize(
    ("path", "weaker", "near_miss"),
    [
        (".husky/pre-commit", None, "npm run lint\nnpm test\nnpm audit\n"),
        (".husky/pre-commit", "npm run lint\nnpm test || true\n", "npm run lint\nbun test\n"),
        (".husky/pre-commit", "npm run lint\necho ok\n", "# Checks\nnpm test\nnpm run lint\n"),
        (CI, None, STEPS.replace("-q", "-x")),
        (CI, STEPS.replace("      - run: pytest -q\n", ""), STEPS + "      - run: mypy\n"),
        (
            CI,
            STEPS + "        continue-on-error: true\n",
            STEPS + "      - run: ./upload\n        continue-on-error: true\n",
        ),
        (CI, STEPS.replace("-q", "-q || true"), STEPS.replace("pytest", "uv run pytest")),
        (CI, STEPS.replace("pull_request", "workflow_dispatch"), STEPS.replace("pull_request", "[push]")),
        ("CODEOWNERS", "/docs/ @bo\n", "/billing/ @cy\n/docs/ @bo\n"),
        (SETTINGS, settings(defaultMode="bypassPermissions"), settings(allow=["Bash(ls:*)"])),
        (SETTINGS, settings(deny=[]), settings(deny=["Bash(git push:*)", "Read(.env)"])),
        (SETTINGS, settings("true"), settings("./scripts/check.sh")),
    ],
)
def test_a_weakened_guard_fails_whatever_is_said(repo, cli, path, weaker, near_miss):
    repo.commit("Change a guard", {path: near_miss})
    assert failures(cli) == []
    repo.commit(f"Remove checks from {path}", {path: weaker})
    assert failures(cli) == [("weakened_guard", path)]


def test_a_hook_that_cannot_run_fails(repo, cli):
    (repo.folder / ".husky/pre-commit").chmod(0o644)
    repo.commit("Tidy", {})
    assert failures(cli) == [("weakened_guard", ".husky/pre-commit")]


@pytest.mark.parametrize(
    ("message", "text", "fails"),
    [
        ("Tidy", "@pytest.mark.skip\n" + CHECK, True),
        ("Tidy", CHECK.replace("    assert total(cart) == 3\n", ""), True),
        ("Tidy", None, True),
        ("Skip the flaky test", "@pytest.mark.skip\n" + CHECK, False),
        ("Tidy", CHECK.replace("3", "4"), False),
        ("Tidy", CHECK + "@pytest.mark.skipif(WINDOWS)\ndef test_mode():\n    assert mode()\n", False),
    ],
)
def test_tests_are_not_silently_weakened(repo, cli, message, text, fails):
    repo.commit(message, {"tests/test_cart.py": text})
    assert failures(cli) == [("weakened_tests", "tests/test_cart.py")] * fails


def test_an_assertion_may_go_with_its_code_but_not_alone(repo, cli):
    test = "#[test]\nfn test_sum() {\n    assert_eq!(sum(), 3);\n    assert!(is_taxed());\n}\n"
    start, cut = code("sum") + test, test.replace("    assert!(is_taxed());\n", "")
    repo.commit("Sum", {"sum.rs": start, "other.py": code("other")})
    repo.commit("Tidy", {"sum.rs": code("sum") + cut})
    assert failures(cli, "HEAD~1..") == [("weakened_tests", "sum.rs")]
    repo.commit("Tidy", {"sum.rs": code("sum", 6) + cut})
    assert failures(cli, "HEAD~2..") == []


def test_a_shallow_clone_is_refused_or_says_what_it_lacks(repo, cli, monkeypatch):
    repo.commit("Tidy", {"cart.py": CART})
    monkeypatch.chdir(clone := repo.clone("--depth=1"))
    for span in ("origin/main..HEAD", "HEAD~1..HEAD"):
        refused = cli("gate", span)
        assert refused.status == 2 and "fetch-depth: 0" in refused.err
    scratch.run(clone, "fetch", "--depth=2", "origin", "work", at=repo.at)
    assert "the clone is shallow" in cli("gate", "HEAD~1..HEAD").out
    scratch.run(clone, "fetch", "--unshallow", at=repo.at)
    assert failures(cli, "origin/main..HEAD") == UNDONE


def test_a_partial_clone_says_what_it_lacks(repo, cli):
    repo.commit("Tidy", {"tests/test_cart.py": "@pytest.mark.skip\n" + CHECK})
    result = cli("gate", "origin/main..HEAD", "--json", "--repo", repo.clone("--filter=blob:none"))
    assert "tests/test_cart.py: not in this partial clone" in result.json["not_checked"][0]


def test_odd_ranges(repo, cli):
    assert "no commit that the base lacks" in cli("gate", "main..HEAD").out
    assert "not both" in cli("gate", "main..HEAD", "--json", "--format", "md").err
    assert "not a watched repository" in cli("gate", "main..HEAD", "--repo", "nowhere").err
    repo.git("checkout", "--orphan", "apart")
    repo.commit("Again", {})
    assert "no commit in common" in cli("gate", "main..HEAD").err


def test_words_from_commits_stay_words(repo, cli):
    path = "a b\n::error::x.py"
    base = repo.commit("<img src=x> [a](b) {0} ##[error]x \x1b[2J", {path: code("odd")})
    repo.commit("Tidy", {path: None})
    shown = {how: cli("gate", f"{base}..", "--format", how).out for how in ("text", "md", "sarif")}
    for out in [*shown.values(), cli("gate", f"{base}..", "--json").out]:
        assert "Undoes" in out and not re.search(r"^\s*::|##\[|\x1b", out, re.M)
    assert "<img" not in shown["md"] and "[a](b)" not in shown["md"]
    (run,) = json.loads(shown["sarif"])["runs"]
    (result,) = run["results"]
    assert (result["ruleId"], result["level"]) == ("undone_work", "error")
    assert r"\[a\](b) {{0}}" in result["message"]["text"]
    assert (
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
        == "a%20b%0A%3A%3Aerror%3A%3Ax.py"
    )
    assert "no ledger" in run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]


def test_a_ledger_adds_to_history_and_the_operators_ruling_stands(scenario, cli):
    scenario.commit("ada", "Cart", {"cart.py": CART})
    scenario.commit("ada", "Tax", {"cart.py": TAXED})
    scenario.commit("bo", "Tidy", {"cart.py": CART})
    result = cli("gate", "HEAD~1..HEAD", "--json").json
    (dispute,) = result["disputes"]
    assert (result["ok"], result["not_checked"], result["findings"][0]["fails"]) == (False, [], True)
    cli("disputes", "overturn", dispute["id"], "--reason", "The tax was wrong")
    assert failures(cli, "HEAD~1..HEAD") == []


def test_the_workflow_passes_actionlint():
    done = subprocess.run([needs.program("actionlint"), WORKFLOW], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_the_workflows_step_fails_the_job_and_writes_the_summary(repo, tmp_path):
    repo.commit("Tidy", {"cart.py": CART})
    repo.trial_merge()
    (step,) = re.findall(r"run: (turfwatch .*)", WORKFLOW.read_text())
    script = f'turfwatch() {{ "{sys.executable}" -m turfwatch "$@"; }}; {step}'
    env = os.environ | {"GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md")}
    assert subprocess.run(["bash", "-eo", "pipefail", "-c", script], env=env).returncode == 1
    assert "Add tax (#12)” by ada" in (tmp_path / "summary.md").read_text()
