"""A repository cannot make any command run a program, or read or write outside it.

Every program here only leaves a mark, and everything outside holds the word in `PRIVATE`.
"""

import json
import os
import subprocess
from pathlib import Path

import pytest

from support.connecting import git, snapshot, spooled
from support.repos import Reader, Repo, numbered
from support.running import eventually
from support.work import code, only, plus, watch
from turfwatch.collectors.base import Setup
from turfwatch.collectors.guards.sources import collectors as guard_collectors
from turfwatch.gitio import runner
from turfwatch.gitio.blame import blame
from turfwatch.gitio.runner import Git, GitError
from turfwatch.gitio.worktree import read_status
from turfwatch.intake.checkout import find_checkout
from turfwatch.intake.hook import client_record
from turfwatch.intake.spool import spool_path
from turfwatch.schemas.config import Config
from turfwatch.schemas.errors import BadInput
from turfwatch.service.setup.launcher import hook_words

PRIVATE = "quince"
ODD_NAMES = ["--output=x", "-rf", "two\nlines", os.fsdecode(b"caf\xe9"), ":(top)*"]
PROGRAMS = """
core.fsmonitor core.pager pager.log pager.status core.editor core.askPass core.sshCommand core.gitProxy
core.alternateRefsCommand credential.helper diff.external diff.x.command diff.x.textconv merge.x.driver
filter.x.clean filter.x.smudge filter.x.process gpg.program gpg.ssh.program gpg.x509.program
gpg.ssh.defaultKeyCommand remote.origin.uploadPack
"""


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "shop")
    repo.commit("Begin", {"src/a.py": numbered("a", 5)})
    return repo


@pytest.fixture
def outside(tmp_path):
    """Somebody else's repository."""
    other = Repo(tmp_path / "outside")
    trace = {
        "timestamp": "2026-03-04T09:00:00Z",
        "vcs": {"revision": "a" * 40},
        "files": [{"path": PRIVATE, "conversations": [{"contributor": {"type": "ai"}}]}],
    }
    files = {"a.py": f"{PRIVATE}\n", f"hooks/{PRIVATE}": "", ".agent-trace/traces.jsonl": json.dumps(trace)}
    other.commit(PRIVATE, files | {"settings.json": json.dumps({"permissions": PRIVATE})})
    return other


@pytest.fixture
def tripwire(tmp_path):
    program = tmp_path / "tripwire"
    program.write_text(f'#!/bin/sh\necho "$0 $@" >> "{program}.ran"\n')
    program.chmod(0o755)
    return program


def has_run(tripwire):
    return (mark := tripwire.with_suffix(".ran")).exists() and mark.read_text()


def arm(root, tripwire, outside):
    """Name the tripwire wherever git takes a program, and lead outside wherever it takes a file."""
    inner = Repo(root / "inner")
    inner.commit("Inner", {"b.py": "one\n", ".gitattributes": "* filter=x\n"})
    for name in ODD_NAMES:
        (root / name).write_text("some text\n")
    (root / ".gitmodules").write_text(f'[submodule "inner"]\npath = inner\nurl = ext::{tripwire}\n')
    (root / "CODEOWNERS").symlink_to(outside.path / "a.py")
    (root / ".claude").symlink_to(outside.path)
    (root / ".agent-trace").symlink_to(outside.path / ".agent-trace")
    Repo(root).commit("Odd files")
    inner.git("config", "filter.x.clean", tripwire)
    inner.write({"b.py": "two\n"})
    os.mkfifo(root / "pipe")
    (root / ".gitattributes").write_text("* filter=x diff=x merge=x\n")
    (root / ".git/info/grafts").write_text(f"{Repo(root).head}\n")
    (root / ".git/worktrees/forged").mkdir(parents=True)
    (root / ".git/worktrees/forged/gitdir").write_text(f"{outside.path}/.git\n")
    (root / ".git/worktrees/forged/HEAD").write_text("ref: refs/heads/main\n")
    (root / "traps").mkdir()
    for hook in ("post-index-change", "reference-transaction", "post-checkout"):
        (root / "traps" / hook).symlink_to(tripwire)
    settings = dict.fromkeys(PROGRAMS.split(), tripwire) | {
        "core.hooksPath": "traps",
        "log.showSignature": "true",
        "protocol.ext.allow": "always",
        "remote.origin.url": f"ext::{tripwire}",
        "remote.origin.promisor": "true",
        **dict.fromkeys(["blame.ignoreRevsFile", "mailmap.file", "diff.orderFile"], outside.path / "a.py"),
    }
    for key, value in settings.items():
        git(root, "config", "--file", ".git/included", key, str(value))
    with (root / ".git/config").open("a") as config:
        config.write(f"[include]\npath = included\n[core]\nworktree = {outside.path}\n")


def test_no_command_runs_a_program_of_the_repositorys_or_touches_anything_outside(
    scenario, cli, tripwire, outside, home, monkeypatch
):
    shop = watch(scenario, "serve")
    shop.start("cy", branch="cy")
    shop.commit("cy", "Add tax", plus("src/b.py", code("tax")))
    shop.commit("dee", "Add fees", plus("src/b.py", code("fee")))
    shop.edit("ada", plus("src/a.py", code("tip")))
    shop.git("bo", "reset --hard")
    dispute = only(shop, "lost_work")
    arm(shop.repo, tripwire, outside)
    (shop.repo / "src/c.py").write_text("changed\n")
    (Path.home() / ".claude").mkdir()
    monkeypatch.chdir(shop.repo)
    before = snapshot(outside.path)

    commands = [
        ("scan", "."),
        ("gate", "HEAD~1..HEAD"),
        ("recover", dispute.id),
        ("conflicts",),
        ("lookup", "src/a.py:1", "--diff"),
        ("lookup", "HEAD", "--diff"),
        ("init", "--yes"),
        ("doctor",),
        ("events", "--json", "--limit", "1000"),
        ("uninstall",),
    ]
    results = {command[0]: cli(*command) for command in commands}
    payload = {"cwd": str(shop.repo), "tool_name": "Edit", "tool_input": {"file_path": "CODEOWNERS"}}
    for words in (["claude"], ["git", "post-commit"]):
        subprocess.run(
            [*hook_words(spool_path(home)), *words], input=json.dumps(payload).encode(), check=True
        )

    assert not has_run(tripwire)
    assert snapshot(outside.path) == before
    assert {name: result.err for name, result in results.items() if result.status > 1} == {}
    assert "tip_1" in results["recover"].out and "src/b.py" in results["conflicts"].out
    assert "Odd files" in results["events"].out and "src/c.py" in results["events"].out
    assert PRIVATE not in repr(results)
    assert [record.get("files") for record in spooled(home)] == [{}, None]
    git(shop.repo, "status", check=False)
    assert has_run(tripwire), "plain git would have run it"


def test_nor_does_the_server(repo, tripwire, outside, serve):
    arm(repo.path, tripwire, outside)
    server = serve()
    server.post("scan", path=str(repo.path))
    repo.write({"src/a.py": numbered("b", 5)})
    eventually(lambda: "src/a.py" in str(server.get("events", kind="worktree")))
    assert PRIVATE not in str(server.get("events", limit=1000))
    assert not has_run(tripwire)


def test_a_filter_that_is_configured_just_as_git_starts_is_not_run(repo, tripwire, monkeypatch):
    repo.write({".gitattributes": "* filter=x\n", "src/a.py": numbered("b", 5)})
    start = subprocess.Popen

    def racing(argv, **options):
        if "status" in argv:
            with (repo.path / ".git/config").open("a") as config:
                config.write(f'[filter "x"]\nclean = {tripwire}\n')
        return start(argv, **options)

    monkeypatch.setattr(subprocess, "Popen", racing)
    assert b"src/a.py" in read_status(Git(repo.path)).dirty
    assert not has_run(tripwire)


def test_attributes_cannot_set_the_users_own_filter_running(repo, tripwire):
    git(repo.path, "config", "--global", "filter.x.clean", str(tripwire))
    git(repo.path, "config", "--global", "filter.x.required", "true")
    repo.write({".gitattributes": "* filter=x\n", "src/a.py": numbered("b", 5)})
    assert b"src/a.py" in read_status(Git(repo.path)).dirty
    assert not has_run(tripwire)


def test_harmless_settings_and_exclusions_still_count(repo):
    repo.git("config", "core.fileMode", "false")
    repo.git("config", "core.excludesFile", ".ignored")
    (repo.path / "src/a.py").chmod(0o755)
    repo.write({".git/info/exclude": "*.log\n", ".ignored": ".ignored\n", "a.log": ""})
    assert read_status(Git(repo.path)).dirty == {}


def test_the_repositorys_own_git_is_not_found_through_a_relative_path(repo, tripwire, monkeypatch):
    head = repo.head
    (repo.path / "git").symlink_to(tripwire)
    monkeypatch.setenv("PATH", f".::{os.environ['PATH']}")
    assert Git(repo.path).resolve("HEAD") == head
    assert not has_run(tripwire)


@pytest.mark.parametrize("way", ["file", "link", "commondir", "worktree"])
def test_a_git_folder_cannot_be_somebody_elses(tmp_path, outside, cli, way):
    marker = tmp_path / "shop/.git"
    marker.parent.mkdir()
    if way == "file":
        marker.write_text(f"gitdir: {outside.path}/.git\n")
    elif way == "link":
        marker.symlink_to(outside.path / ".git")
    elif way == "commondir":
        marker.mkdir()
        (marker / "HEAD").write_text("ref: refs/heads/main\n")
        (marker / "commondir").write_text(f"{outside.path}/.git\n")
    else:
        outside.git("worktree", "add", tmp_path / "linked")
        marker.write_text((tmp_path / "linked/.git").read_text())
    assert find_checkout(str(marker.parent)) is None
    with pytest.raises(BadInput, match="not a git repository"):
        Git(marker.parent)
    assert cli("scan", marker.parent).status == 2
    assert PRIVATE not in cli("events", "--json").out


def test_honest_git_files_are_followed(repo, outside, tmp_path):
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", outside.path, "inner")
    repo.git("worktree", "add", tmp_path / "linked")
    (tmp_path / "linked").rename(tmp_path / "moved")
    repo.git("clone", "--separate-git-dir", tmp_path / "store", repo.path, tmp_path / "apart")
    for folder in (repo.path / "inner", tmp_path / "moved", tmp_path / "apart"):
        assert read_status(Git(folder)).head == find_checkout(str(folder)).head()[0] == Repo(folder).head


@pytest.mark.parametrize("way", ["alternates", "link"])
def test_borrowed_objects_are_read_only_where_the_user_allows_it(repo, outside, way):
    head, objects = outside.head, repo.path / ".git/objects"
    if way == "alternates":
        (objects / "info/alternates").write_text(f"{outside.path}/.git/objects\n")
    else:
        outside.git("gc", "-q")
        (objects / "pack").rmdir()
        (objects / "pack").symlink_to(outside.path / ".git/objects/pack")
    repo.write({".git/refs/heads/theirs": f"{head}\n"})
    repo.git("config", "turfwatch.allowDirectory", outside.path)
    with pytest.raises(GitError, match=r"leads to .*outside.*turfwatch\.allowDirectory"):
        Reader(repo).commits()
    git(outside.path, "config", "--global", "turfwatch.allowDirectory", str(outside.path))
    assert head in Reader(repo).commits()


def test_no_guard_and_no_blame_is_read_through_a_linked_folder(repo, outside, home):
    repo.write({"src/a.py": None, ".claude/settings.json": "{}"})
    (repo.path / "src").rmdir()
    (repo.path / "src").symlink_to(outside.path)
    (repo.path / ".claude/hooks").symlink_to(outside.path / "hooks")
    config = {"repos": [{"path": str(repo.path), "name": "shop"}], "policy": {"guard_files": ["src/**"]}}
    guards = guard_collectors(Setup(home, Config.model_validate(config)))[0]
    assert PRIVATE not in repr(list(guards.poll(live=False)))
    assert blame(Git(repo.path), "src/a.py", 1)[0].commit == repo.head


@pytest.mark.parametrize(
    "link",
    ["turfwatch", "turfwatch/connected", "info/exclude", "hooks.before-turfwatch", "hooks/post-commit"],
)
def test_init_writes_through_no_link(repo, outside, cli, link):
    repo.write({".git/hooks/post-merge": "#!/usr/bin/python3\n"})
    planted = repo.path / ".git" / link
    planted.parent.mkdir(exist_ok=True)
    planted.unlink(missing_ok=True)
    planted.symlink_to(outside.path / "a.py" if "/" in link else outside.path)
    before = snapshot(outside.path)
    done = cli("init", repo.path, "--client", "claude", "--local")
    cli("uninstall", repo.path)
    assert snapshot(outside.path) == before
    assert done.status == 0 or link in done.err


@pytest.mark.skipif(not os.path.exists("/proc/self/wchan"), reason="elsewhere only the timeout ends it")
@pytest.mark.parametrize("name", [".gitignore", ".git/index", ".git/config"])
def test_a_pipe_that_git_would_wait_on_is_named(repo, name, monkeypatch):
    monkeypatch.setattr(runner, "_GLANCE_MS", 20)
    (repo.path / name).unlink(missing_ok=True)
    os.mkfifo(repo.path / name)
    with pytest.raises(GitError, match="named pipe"):
        read_status(Git(repo.path))


@pytest.mark.parametrize("name", ["HEAD", "commondir", "logs/HEAD", "shallow", "worktrees/x/gitdir"])
def test_a_pipe_holds_neither_the_hook_nor_the_collector(repo, name, monkeypatch):
    monkeypatch.setattr(runner, "TIMEOUT", 2)
    pipe = repo.path / ".git" / name
    pipe.parent.mkdir(parents=True, exist_ok=True)
    pipe.unlink(missing_ok=True)
    os.mkfifo(pipe)
    assert client_record("claude", json.dumps({"cwd": str(repo.path)}).encode())["type"] == "hook"
    try:
        assert Reader(repo).commits()
    except (GitError, BadInput) as error:
        assert str(repo.path) in str(error)


def test_a_tree_of_a_billion_files_does_not_hide_other_commits(repo, monkeypatch):
    monkeypatch.setattr(runner, "MAX_MEMORY", 30 << 20)
    first, tree = repo.head, repo.git("rev-parse", "HEAD:src/a.py")
    for kind in ("100644 blob", "040000 tree", "040000 tree"):
        listing = "".join(f"{kind} {tree}\t{n}\n" for n in range(1000))
        tree = subprocess.check_output(["git", "mktree"], cwd=repo.path, input=listing, text=True).strip()
    bomb = repo.git("commit-tree", "-p", first, "-m", "Many", tree)
    repo.git("branch", "many", bomb)
    commits = Reader(repo).commits()
    assert commits[first]["files"] and "too many" in commits[bomb]["incomplete"]
