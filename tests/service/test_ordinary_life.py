"""Identity and time survive a moved folder, a removed worktree, a submodule, a reftable and a wrong clock."""

import json
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from support.connecting import commit, git, make_repo, put, spooled
from support.needs import use_new_git
from turfwatch.intake import identity, paths, spool
from turfwatch.schemas import times
from turfwatch.service import upkeep
from turfwatch.service.caller import Caller
from turfwatch.service.core import Service
from turfwatch.service.setup.launcher import hook_words

CLAUDE = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "s1"}
OPERATOR = Caller("operator", "dev")


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "shop")


def write(home, folder, name, agent="bo"):
    """An agent writes a file, and the installed hook reports it."""
    file = put(folder / name, f"by {agent}\n")
    payload = {
        "hook_event_name": "PostToolUse",
        "session_id": f"session-of-{agent}",
        "cwd": str(folder),
        "tool_name": "Write",
        "tool_use_id": os.urandom(4).hex(),
        "tool_input": {"file_path": str(file), "content": file.read_text()},
        "tool_response": {"type": "create"},
    }
    command = [*hook_words(spool.spool_path(home)), "claude", "--connected"]
    subprocess.run(command, input=json.dumps(payload), text=True, env=os.environ | {"TURFWATCH_AGENT": agent})


def edits(cli):
    return [(one["repo"], one["path"]) for one in cli("events", "--kind", "edit", "--json").json]


@pytest.mark.parametrize("place", ["../task-7", ".worktrees/7"])
def test_work_in_a_worktree_that_is_removed_before_it_is_read_belongs_to_its_repository(
    cli, repo, home, place
):
    cli("init", repo, "--yes", "--client", "claude")
    cli("territory", "claim", "src/**", "--agent", "ada", "--repo", "shop")
    git(repo, "worktree", "add", "-qb", "task", place)
    write(home, worktree := (repo / place).resolve(), "src/tax.py")
    git(worktree, "add", ".")
    git(worktree, "commit", "-qm", "Tax", env=CLAUDE)
    git(repo, "worktree", "remove", "--force", place)
    cli("scan", repo)
    assert edits(cli) == [("shop", "src/tax.py")]
    assert {event.get("repo") for event in cli("events", "--json").json} == {"shop", None}
    assert "trespass" in [dispute["kind"] for dispute in cli("disputes", "--json").json]


def test_a_moved_repository_is_the_same_one(cli, repo, home, tmp_path):
    cli("init", repo, "--yes", "--client", "claude")
    commit(repo, "Before")
    cli("scan", repo)
    refs = len(cli("events", "--kind", "ref", "--json").json)
    moved = repo.rename(tmp_path / "shop2")
    write(home, moved, "early.py")
    assert "If it was moved" in cli("doctor").out
    scanned = cli("init", moved, "--yes", "--client", "claude", "--json").json["scanned"]
    assert (scanned["repo"], scanned["commits"], scanned["problems"]) == ("shop", 0, [])
    assert len(cli("events", "--kind", "ref", "--json").json) == refs
    assert edits(cli) == [("shop", "early.py")] and len(cli("commits", "--json").json) == 2
    assert cli("alerts", "--json").json == [] and cli("doctor").status == 0
    assert cli("lookup", "HEAD", "--repo", moved).status == 0
    cli("uninstall", moved)
    assert not (Path.home() / ".claude/settings.json").exists()


def test_uninstall_in_a_moved_repository_turns_everything_off(cli, repo, home, tmp_path):
    cli("init", repo, "--yes", "--client", "claude")
    assert cli("uninstall", repo.rename(tmp_path / "shop2")).status == 0
    assert not (Path.home() / ".claude/settings.json").exists()
    assert json.loads((home / "repos.json").read_text()) == {}


def test_another_project_does_not_take_the_place_of_one_that_is_gone(cli, repo, tmp_path):
    commit(repo, "Only here")
    cli("scan", repo)
    repo.rename(tmp_path / "away")
    assert cli("scan", make_repo(tmp_path / "blog"), "--json").json["repo"] == "blog"


def test_a_session_in_a_submodule_is_recorded(cli, repo, home, tmp_path):
    git(
        repo,
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        "-q",
        str(make_repo(tmp_path / "lib")),
        "lib",
    )
    cli("init", repo, "--yes", "--client", "claude")
    write(home, repo / "lib", "inner.py")
    write(home, make_repo(repo / "scratch"), "not-ours.py")
    assert edits(cli) == [("shop", "lib/inner.py")]
    assert "submodule lib are recorded, but its commits are not read" in cli("doctor").out
    cli("init", repo / "lib", "--yes", "--client", "claude")
    assert "submodule" not in cli("doctor").out.replace(str(tmp_path), "")


def test_in_a_reftable_with_the_service_down_every_commit_is_witnessed_and_kept(cli, tmp_path, monkeypatch):
    use_new_git(monkeypatch)
    repo = make_repo(tmp_path / "shop", "--ref-format=reftable")
    git(repo, "worktree", "add", "-qb", "side", str(side := tmp_path / "side"))
    cli("init", repo, "--local", "--client", "claude")
    made = [commit(where, f"Step {n}", env=CLAUDE) for n, where in enumerate([repo, repo, side, side])]
    for where in (repo, side):
        git(where, "reset", "-q", "--hard", "HEAD^")
    cli("scan", repo)
    found = {row["commit"]: row["attribution"] for row in cli("commits", "--json").json}
    assert [(found[one]["session"], found[one]["confidence"]) for one in made] == [("s1", "witnessed")] * 4
    lost = [one for event in cli("events", "--kind", "ref", "--json").json for one in event.get("lost", [])]
    assert sorted(lost) == sorted(made[1::2])
    assert cli("scan", repo, "--json").json["accepted"] == 0


def test_a_folder_is_one_place_however_its_case_is_typed(tmp_path, monkeypatch):
    (tmp_path / "Code/Shop").mkdir(parents=True)
    assert paths.real_path(f"{tmp_path}/code/shop") == f"{tmp_path}/code/shop"
    monkeypatch.setattr(os.path, "exists", lambda path: True)  # as a file system that ignores case answers
    assert paths.real_path(f"{tmp_path}/code/shop") == f"{tmp_path}/Code/Shop"


def test_without_proc_the_hook_still_knows_its_ancestors(home, repo):
    """It starts with no installed package on its path."""
    script = (
        "import sys; sys.path.append(sys.argv[1]); import intake.identity, intake.hook;"
        "intake.identity.PROC = '/absent'; intake.hook.main([sys.argv[2], 'git', 'post-commit'])"
    )
    package = Path(identity.__file__).parents[1]
    subprocess.run([sys.executable, "-I", "-S", "-c", script, package, spool.spool_path(home)], cwd=repo)
    (record,) = spooled(home)
    assert [id.split(":")[0] for id in record["pids"]] == [
        str(one.pid) for one in identity.ancestors(os.getpid())
    ]


def test_without_proc_codexs_shared_server_is_noticed(monkeypatch, tmp_path):
    monkeypatch.setattr(identity, "PROC", "/absent")
    monkeypatch.setenv("TURFWATCH_AGENT", "whoever started it")
    (codex := tmp_path / "codex").symlink_to("/bin/sh")
    with subprocess.Popen([codex, "-c", "echo; read line", "app-server"], stdin=-1, stdout=-1) as server:
        server.stdout.readline()
        assert identity.given_identity("codex", identity.ancestors(server.pid)) == (None, None)


def a_year_ahead(home):
    return closing(Service(home, clock=lambda: times.now() + 365 * times.DAY))


def test_one_scan_with_the_clock_a_year_ahead_moves_no_later_event(cli, repo, home):
    cli("scan", repo)
    with a_year_ahead(home) as service:
        commit(repo, "Meanwhile")
        service.call(OPERATOR, "POST", "scan", {"path": str(repo)})
    cli("territory", "claim", "src/**", "--agent", "ada", "--repo", "shop")
    put(repo / "src/tax.py", "x = 1\n")
    git(repo, "add", ".")
    git(repo, "commit", "-qm", "Tax\n\nAgent-Name: bo")
    cli("scan", repo)
    assert len(cli("commits", "--until", times.iso(times.now()), "--json").json) == 3
    assert [dispute["kind"] for dispute in cli("report", "--format", "json").json["disputes"]] == ["trespass"]
    assert cli("verify").status == 0


def test_a_clock_that_leaps_ahead_makes_retention_erase_nothing(cli, repo, home):
    cli("scan", repo)
    (home / "config.toml").write_text('[evidence]\nretention = "90d"\n')
    with a_year_ahead(home) as service:
        upkeep.apply_retention(service)
        assert service.call(OPERATOR, "POST", "verify", {}).erased == []
    with closing(Service(home, clock=lambda: times.now() + 367 * times.DAY)) as service:
        upkeep.apply_retention(service)  # by now the date has held for two days
        assert service.call(OPERATOR, "POST", "verify", {}).erased


def test_an_editors_terminal_is_the_operators(cli, monkeypatch):
    grant = ("authority", "grant", "--to", "ada", "--action", "push")
    monkeypatch.setattr(identity, "ancestors", lambda pid=None: [])  # whatever runs these tests
    monkeypatch.setenv("CLAUDECODE", "1")
    assert cli(*grant).status == 0 and cli("alerts", "--json").json == []
    monkeypatch.setenv("CLAUDE_CODE_CHILD_SESSION", "1")
    assert cli(*grant).status == 1
