import shutil
import sys
from pathlib import Path

import pytest

from support.connecting import commit, git, make_repo, put, snapshot
from turfwatch.collectors.base import Setup
from turfwatch.collectors.spool import SpoolCollector
from turfwatch.schemas.config import Config

CLAUDE = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "s1"}
HOOKS = ("pre-commit", "prepare-commit-msg", "post-commit", "post-rewrite")
SHELL = '#!/usr/bin/env sh\nset -eu\n. "$(dirname "$0")/helper"\nnote "$(basename "$0")" "$(cat)"\n'
HELPER = 'note() { echo "$1 $2" >>"$HOME/ran"; }\n'
PYTHON = f"""#!{sys.executable} -IS
import os, sys
assert os.path.exists(os.path.join(os.path.dirname(sys.argv[0]), "helper"))
print(os.path.basename(sys.argv[0]), sys.stdin.read().strip(), file=open(os.environ["HOME"] + "/ran", "a"))
"""


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "it's a shop")


@pytest.fixture
def init(cli, repo):
    return lambda: cli("init", repo, "--local", "--no-scan", "--client", "claude", "--json").json["changes"]


def witnesses(home):
    return [
        record.event
        for batch in SpoolCollector(Setup(home, Config())).poll(live=False)
        for record in batch.records
    ]


def fill(folder, script):
    put(folder / "helper", HELPER)
    for hook in HOOKS:
        put(folder / hook, script, 0o755)


def shell_scripts(repo):
    fill(repo / ".git/hooks", SHELL)


def other_programs(repo):
    fill(repo / ".git/hooks", PYTHON)


def links_to_one_script(repo):
    put(repo / "tools/hook", SHELL, 0o755)
    put(repo / ".git/hooks/helper", HELPER)
    for hook in HOOKS:
        (repo / ".git/hooks" / hook).symlink_to("../../tools/hook")


def tracked_hooks_path(repo):
    fill(repo / ".husky", SHELL)
    git(repo, "config", "core.hooksPath", ".husky")


def global_hooks_path(repo):
    fill(Path.home() / "hooks", SHELL)
    git(repo, "config", "--global", "core.hooksPath", "~/hooks")


def linked_hooks_folder(repo):
    fill(repo / "tools", SHELL)
    shutil.rmtree(repo / ".git/hooks")
    (repo / ".git/hooks").symlink_to("../tools")


@pytest.mark.parametrize(
    "arrange",
    [
        shell_scripts,
        other_programs,
        links_to_one_script,
        tracked_hooks_path,
        global_hooks_path,
        linked_hooks_folder,
    ],
)
def test_existing_hooks_run_as_before_and_come_back_whole(cli, init, repo, home, arrange):
    arrange(repo)
    git(repo, "add", ".")
    git(repo, "commit", "-qm", "Hooks", "--allow-empty")
    ran = Path.home() / "ran"
    ran.unlink()
    before = snapshot(repo, Path.home())
    assert init() and not init()
    assert git(repo, "status", "--porcelain") == ""

    old = git(repo, "rev-parse", "HEAD")
    git(repo, "commit", "-q", "--amend", "--allow-empty", "-m", "Amended", env=CLAUDE)
    new = git(repo, "rev-parse", "HEAD")
    assert ran.read_text().splitlines() == [
        "pre-commit ",
        "prepare-commit-msg ",
        "post-commit ",
        f"post-rewrite {old} {new}",
    ]
    assert [(seen["commit"], seen["session"], seen.get("rewrites")) for seen in witnesses(home)] == [
        (new, "s1", None),
        (new, "s1", [[old, new]]),
    ]
    ran.unlink()
    cli("uninstall", repo)
    assert snapshot(repo, Path.home()) == before


@pytest.mark.parametrize("folder", [".git/hooks", ".githooks"])
def test_a_refusing_hook_still_refuses_and_a_disabled_one_stays_off(init, repo, folder):
    put(repo / folder / "prepare-commit-msg", '#!/bin/sh\n! grep -q WIP "$1"\n', 0o755)
    put(repo / folder / "post-commit", "#!/bin/sh\ntouch woken\n", 0o644)
    git(repo, "config", "core.hooksPath", folder)
    init()
    assert git(repo, "commit", "--allow-empty", "-m", "WIP", check=False).returncode == 1
    commit(repo, "Fine")
    assert not (repo / "woken").exists()


def test_the_chain_follows_a_later_hooks_path_and_fails_safe_when_the_repository_moves(
    init, repo, home, tmp_path
):
    tracked_hooks_path(repo)
    init()
    put(repo / "newer/pre-commit", "#!/bin/sh\necho x >>newer/ran\n", 0o755)
    git(repo, "config", "core.hooksPath", "newer")
    assert [commit(repo, "One")] == [seen["commit"] for seen in witnesses(home)]
    commit(moved := repo.rename(tmp_path / "moved"), "Two")
    assert (moved / "newer/ran").read_text() == "x\nx\n"


def test_every_way_to_make_a_commit_is_witnessed_and_a_fast_forward_is_not(init, repo, home, tmp_path):
    git(repo, "worktree", "add", "-q", "-b", "side", str(side := tmp_path / "side"))
    init()
    codex = {"CODEX_SESSION_ID": "root", "CODEX_THREAD_ID": "scribe", "CODEX_TOOL_CALL_ID": "exec-1"}
    first = commit(side, "First", None, "--no-verify", env=codex)
    (seen,) = witnesses(home)
    assert (seen["commit"], seen["session"], seen["call_id"], seen["client"]) == (
        first,
        "scribe",
        "exec-1",
        "codex",
    )
    assert (seen["repo"], seen["worktree"], seen["branch"]) == (repo.name, str(side), "side")

    git(repo, "merge", "-q", "side", env=CLAUDE)
    assert witnesses(home) == []
    picked, _ = commit(side, "Picked"), commit(repo, "By a person")
    assert ["session" in seen for seen in witnesses(home)] == [False, False]

    patch = put(tmp_path / "patch", git(side, "format-patch", "-1", "--stdout") + "\n")
    for words, reason in [
        (["cherry-pick", picked], "cherry-pick"),
        (["am", patch], "am"),
        (["merge", "side"], "merge"),
    ]:
        git(repo, *words, env=CLAUDE)
        (seen,) = witnesses(home)
        assert (seen["commit"], seen["reason"], seen["session"]) == (
            git(repo, "rev-parse", "HEAD"),
            reason,
            "s1",
        )
        git(repo, "reset", "-q", "--hard", "HEAD^")

    git(side, "rebase", "-q", "main", env=CLAUDE)
    assert witnesses(home)[-1]["rewrites"] == [[picked, git(side, "rev-parse", "HEAD")]]
