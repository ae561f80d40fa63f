import os
import pty
import signal
import subprocess
import sys

import pytest

from support.connecting import commit, git, make_repo, put, spooled
from support.needs import program
from support.running import TURFWATCH, eventually

RUN = [*TURFWATCH, "run", "--agent", "ada", "--"]


@pytest.fixture
def repo(tmp_path, monkeypatch):
    program("ssh-keygen")
    monkeypatch.chdir(make_repo(tmp_path / "shop"))
    return tmp_path / "shop"


@pytest.fixture
def run(cli):
    return lambda script, agent="ada": cli("run", "--agent", agent, "--", "sh", "-ec", script)


def trailers(repo, revision="HEAD"):
    return git(repo, "log", "-1", "--format=%(trailers:only)", revision).splitlines()


def test_commits_are_the_session_s_own_and_nothing_else_changes(run, cli, repo, home, tmp_path):
    put(repo / ".git/hooks/pre-commit", "#!/bin/sh\necho x >>.git/ran\n", 0o755)
    cli("init", "--local", "--client", "codex")
    config = (repo / ".git/config").read_text()
    script = """
        git checkout -qb side; git commit -q --allow-empty -m 'Fix: one'; git checkout -q main
        git commit -q --allow-empty --no-verify -m Two; git merge -q --no-edit side; exit 7"""
    assert run(script).status == 7
    start, end = (record["event"] for record in spooled(home) if record["type"] == "event")
    assert (end["session"], end["exit_code"]) == (start["session"], 7)
    signers = put(tmp_path / "signers", f"{start['author_email']} {start['signing_key']}\n")
    made = git(repo, "rev-list", "HEAD", "--author=ada").split()
    for sha in made:
        git(repo, "-c", f"gpg.ssh.allowedSignersFile={signers}", "verify-commit", sha)
        assert trailers(repo, sha) == ["Agent-Name: ada", f"Agent-Session: {start['session']}"]
    assert len(made) == 3 and sorted(
        seen["commit"] for seen in cli("events", "--kind", "witness", "--json").json
    ) == sorted(made)
    assert (repo / ".git/ran").read_text() == "x\n" and (repo / ".git/config").read_text() == config
    assert not list((home / "runs").iterdir())

    cli("scan")
    attributions = [row["attribution"] for row in cli("commits", "--json").json if row["commit"] in made]
    assert [(one["agent"], one["confidence"]) for one in attributions] == [("ada", "verified")] * 3
    assert cli("alerts", "--json").json == []


def test_the_repository_s_hooks_path_still_guards(run, repo):
    put(repo / ".husky/commit-msg", '#!/bin/sh\n! grep -q WIP "$1"\n', 0o755)
    git(repo, "config", "core.hooksPath", ".husky")
    assert run("git commit -q --allow-empty -m WIP").status == 1
    assert run("mkdir sub; cd sub; git commit -q --allow-empty -m Fine").status == 0


def test_an_editor_s_message_gets_trailers_and_an_empty_one_aborts(run, repo):
    assert run("GIT_EDITOR=true git commit -v --allow-empty").status == 1
    assert (
        run(
            """GIT_EDITOR='sed -i 1s/^/Typed/' git commit -v --allow-empty"""
            "; git commit --amend --allow-empty --no-edit"
        ).status
        == 0
    )
    assert git(repo, "log", "-1", "--format=%s") == "Typed" and len(trailers(repo)) == 2


@pytest.mark.parametrize("command", ["cherry-pick side", "rebase main side", "commit --amend --no-edit"])
def test_another_s_commit_keeps_its_author_and_gets_no_trailer(run, repo, command):
    git(repo, "checkout", "-qb", "side")
    commit(repo, "Theirs")
    git(repo, "checkout", "-q", "main")
    commit(repo, "Moved on")
    assert run(f"git {command}").status == 0
    assert (git(repo, "log", "-1", "--format=%an/%cn"), trailers(repo)) == ("Dev/ada", [])


def test_a_run_inside_another_session_is_its_child_with_one_identity(run, repo, home, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "outer")
    assert (
        run(
            f'{sys.executable} -m turfwatch run --agent "bo\'s $(echo x)" git commit --allow-empty -m Inner'
        ).status
        == 0
    )
    ada, bo = (
        record["event"] for record in spooled(home) if record.get("event", {}).get("action") == "start"
    )
    assert (ada["parent"], bo["parent"]) == ("outer", ada["session"])
    assert trailers(repo) == ["Agent-Name: bo's x", f"Agent-Session: {bo['session']}"]
    assert {record["session"] for record in spooled(home) if record["type"] == "git"} == {bo["session"]}


def test_a_process_that_outlives_the_command_can_still_commit(run, repo, home):
    os.mkfifo(repo / ".git/go")
    run("(read go <.git/go; git commit -q --allow-empty -m Late; touch .git/done) >/dev/null 2>&1 &")
    (repo / ".git/go").write_text("go\n")
    eventually((repo / ".git/done").exists)
    assert trailers(repo)[0] == "Agent-Name: ada"


def test_bad_names_and_missing_programs(run, cli, repo):
    assert run("true", agent="a\nAgent-Session: x").status == 2
    missing = cli("run", "--agent", "ada", "--", "no-such-agent")
    assert missing.status == 127 and "no-such-agent: command not found" in missing.err


def test_a_signal_is_passed_on_and_ends_both(repo, home):
    with subprocess.Popen([*RUN, "sh", "-c", "echo up; exec sleep 60"], stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        child.terminate()
        assert child.wait() == -signal.SIGTERM
    assert spooled(home)[-1]["event"]["exit_code"] == 128 + signal.SIGTERM


def test_the_command_has_the_terminal_and_gets_ctrl_c_once(repo):
    agent = """
import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGUSR1])
print("ready", os.tcgetpgrp(0) == os.getpgrp(), flush=True)
signal.sigwait([signal.SIGINT])
os.kill(os.getppid(), signal.SIGUSR1)  # comes back after a second SIGINT would have
signal.sigwait([signal.SIGUSR1])
raise SystemExit(9 if signal.sigpending() else 5)
"""
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [*RUN, sys.executable, "-c", agent], preexec_fn=lambda: os.login_tty(terminal)
    ) as child:
        os.close(terminal)
        with open(screen, "r+b", buffering=0) as user:
            assert b"ready True" in user.readline()
            user.write(b"\x03")
            assert child.wait() == 5


def test_a_push_uploads_large_files_that_were_first_tracked_in_the_session(run, repo, tmp_path):
    program("git-lfs")
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    git(repo, "lfs", "install", "--skip-repo")
    script = "git lfs track '*.bin'; echo large > a.bin; git add .; git commit -qm Large"
    assert run(f"{script}; git push -q file://{tmp_path}/remote.git HEAD:main").status == 0
    assert [file.read_text() for file in (tmp_path / "remote.git/lfs/objects").glob("*/*/*")] == ["large\n"]
