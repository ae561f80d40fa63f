"""Git and the tools around it work in a watched repository as they do in an unwatched twin."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.connecting import commit, git, make_repo, put, spooled
from support.needs import program, use_new_git
from support.running import TURFWATCH

CLAUDE = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "s1"}
NOTE = 'echo {} >>"$RAN"'
PRE_COMMIT = """\
default_install_hook_types: [pre-commit, prepare-commit-msg, post-commit, pre-push, pre-rebase, post-rewrite]
repos:
- repo: local
  hooks:
  - {id: note, name: note, language: system, always_run: true, entry: sh -c 'echo checked >>"$RAN"'}
"""
LEFTHOOK = "".join(
    f"{hook}:\n  commands:\n    note:\n      run: {NOTE.format(hook)}\n"
    for hook in ("pre-commit", "commit-msg", "post-commit", "post-checkout")
)
# For each tool: the files that the project has for it, and the commands that set it up in a clone.
TOOLS = {
    "lfs": ({}, "git lfs install; git lfs track '*.bin'"),
    "lfs on first use": ({}, "git lfs track '*.bin'"),
    "husky": (
        {f".husky/{hook}": NOTE.format(hook) for hook in ("pre-commit", "post-commit", "pre-push")},
        "husky",
    ),
    "pre-commit": ({".pre-commit-config.yaml": PRE_COMMIT}, "pre-commit install"),
    "lefthook": ({"lefthook.yml": LEFTHOOK}, "lefthook install"),
    "submodule": ({}, "git submodule add -q ../library lib; git -C lib commit -q --allow-empty -m Inner"),
    "sparse": ({"far/away.txt": "x"}, "git sparse-checkout set --sparse-index near"),
    "reftable": ({}, "git refs migrate --ref-format=reftable"),
}
WORK = """
    git checkout -qb "side-$1"; echo "large $1" >"$1.bin"; git add -A; git commit -qm "Large $1"
    git commit -q --amend -m "Large file $1"
    git checkout -q main; git commit -q --allow-empty --no-verify -m "Main $1"
    git rebase -q main "side-$1"; git checkout -q main; git merge -q --no-ff -m "Merge $1" "side-$1"
    echo more >>cart.py; git stash -q; git stash drop -q; git push -q origin main
"""


class Twin:
    def __init__(self, folder, files):
        self.folder, self.repo = folder, make_repo(folder / "shop")
        make_repo(folder / "library")
        git(folder, "init", "-q", "--bare", "remote.git")
        git(self.repo, "remote", "add", "origin", f"file://{folder}/remote.git")
        for name, text in files.items():
            put(self.repo / name, f"{text}\n")
        git(self.repo, "add", ".")
        git(self.repo, "commit", "-q", "--allow-empty", "-m", "Tools")
        put(folder / "ran", "")

    def run(self, script, word="", under=()):
        env = os.environ | CLAUDE | {"RAN": str(self.folder / "ran")}
        command = [*under, "sh", "-ec", script, "sh", word]
        done = subprocess.run(command, cwd=self.repo, env=env, capture_output=True, text=True, input="")
        assert done.returncode == 0, done.stdout + done.stderr

    def state(self):
        remote = self.folder / "remote.git"
        return {
            "hooks that ran": (self.folder / "ran").read_text().split(),
            "pushed": sorted(git(remote, "log", "--format=%s", "main").splitlines()),
            "files": git(remote, "ls-tree", "-r", "--name-only", "main"),
            "large files": sorted(file.read_text() for file in remote.glob("lfs/objects/*/*/*")),
            "status": git(self.repo, "status", "--porcelain"),
        }


@pytest.fixture(params=["old git", "new git"])
def twins(request, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    if request.param == "new git":
        use_new_git(monkeypatch)
    for key, value in {
        "user.name": "Dev",
        "user.email": "d@example.com",
        "protocol.file.allow": "always",
    }.items():
        git(tmp_path, "config", "--global", key, value)

    def make(tool):
        if tool == "reftable":
            use_new_git(monkeypatch)
        if tool.startswith("lfs"):
            program("git-lfs")
            git(tmp_path, "lfs", "install", "--skip-repo")
        if tool in ("husky", "pre-commit", "lefthook"):
            program(tool)
        return [Twin(tmp_path / name, TOOLS[tool][0]) for name in ("plain", "watched")]

    return make


def unwitnessed(cli, twin, word):
    seen = {event["commit"] for event in cli("events", "--kind", "witness", "--json").json}
    made = git(twin.repo, "log", "--format=%H %s", f"--grep= {word}$").splitlines()
    assert len(made) == 3
    return [line for line in made if line.split()[0] not in seen]


@pytest.mark.parametrize("order", ["tool first", "init first"])
@pytest.mark.parametrize("tool", TOOLS)
def test_a_tool_works_the_same_after_init_and_after_uninstall(cli, twins, tool, order):
    plain, watched = twins(tool)
    init = ("init", watched.repo, "--local", "--client", "claude")
    assert order == "tool first" or cli(*init).status == 0
    for twin in (plain, watched):
        twin.run(TOOLS[tool][1])
    assert order == "init first" or cli(*init).status == 0
    for twin in (plain, watched):
        twin.run(WORK, "one")
    assert watched.state() == plain.state()
    assert unwitnessed(cli, watched, "one") == []
    assert [check for check in cli("doctor", "--json").json if check["state"] == "broken"] == []
    cli("scan", watched.repo)
    assert cli("inbox", "--json").json == []

    assert cli("uninstall", watched.repo).status == 0
    for twin in (plain, watched):
        twin.run(WORK, "two")
    assert watched.state() == plain.state() and spooled(Path(os.environ["TURFWATCH_HOME"])) == []
    assert bool(plain.state()["large files"]) == tool.startswith("lfs")


@pytest.mark.parametrize("tool", TOOLS)
def test_a_tool_that_is_set_up_under_run_works_the_same_then_and_afterwards(cli, twins, tool):
    plain, watched = twins(tool)
    plain.run(TOOLS[tool][1] + WORK, "one")
    watched.run(TOOLS[tool][1] + WORK, "one", under=[*TURFWATCH, "run", "--agent", "ada", "--"])
    assert watched.state() == plain.state()
    assert unwitnessed(cli, watched, "one") == []
    assert "Agent-Name: ada" in git(watched.repo, "log", "-1")
    for twin in (plain, watched):
        twin.run(WORK, "two")
    assert watched.state() == plain.state()


def test_large_files_are_uploaded_when_they_are_adopted_behind_a_hooks_path(cli, twins):
    plain, watched = twins("lfs on first use")
    for twin in (plain, watched):
        git(twin.repo, "config", "core.hooksPath", ".githooks")
    cli("init", watched.repo, "--local", "--client", "claude")
    for twin in (plain, watched):
        twin.run("echo .githooks >.gitignore; git lfs track '*.bin'" + WORK, "one")
    assert watched.state() == plain.state() and plain.state()["large files"] == ["large one\n"]
    assert sorted(os.listdir(watched.repo / ".githooks")) == sorted(os.listdir(plain.repo / ".githooks"))


@pytest.mark.parametrize("hooks_path", [None, ".githooks"])
def test_a_rebase_starts_the_hook_once_but_a_commit_by_hand_in_it_is_witnessed(cli, twins, home, hooks_path):
    repo = twins("sparse")[1].repo
    if hooks_path:
        git(repo, "config", "core.hooksPath", hooks_path)
    git(repo, "checkout", "-qb", "side")
    for number in range(5):
        commit(repo, f"Step {number}")
    git(repo, "checkout", "-q", "main")
    commit(repo, "Moved on")
    cli("init", repo, "--local", "--no-scan", "--client", "claude")
    git(repo, "rebase", "-q", "main", "side", env=CLAUDE)
    assert [(record["hook"], len(record["rewrites"])) for record in spooled(home)] == [("post-rewrite", 5)]

    git(repo, "rebase", "-qi", "HEAD~3", env={"GIT_SEQUENCE_EDITOR": "sed -i 1abreak"})
    by_hand = commit(repo, "By hand", env=CLAUDE)
    git(repo, "rebase", "--abort")
    git(repo, "rebase", "-q", "main")  # nothing to do, so no `post-rewrite` follows
    afterwards = commit(repo, "Afterwards", env=CLAUDE)
    witnessed = cli("events", "--kind", "witness", "--json").json
    assert [(seen["commit"], seen["session"]) for seen in witnessed[-2:]] == [
        (by_hand, "s1"),
        (afterwards, "s1"),
    ]


def test_a_hook_on_refs_that_is_added_later_runs(cli, twins):
    repo = twins("sparse")[1].repo
    git(repo, "config", "core.hooksPath", ".githooks")
    cli("init", repo, "--local", "--no-scan", "--client", "claude")
    put(repo / ".githooks/reference-transaction", "#!/bin/sh\nexit 1\n", 0o755)
    assert git(repo, "commit", "--allow-empty", "-m", "Refused", check=False).returncode != 0
