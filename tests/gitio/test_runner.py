import os

import pytest

from support.repos import Reader, Repo, numbered
from turfwatch.gitio import runner
from turfwatch.gitio.blame import blame
from turfwatch.gitio.diffs import diff_text
from turfwatch.gitio.refs import read_unlinked
from turfwatch.gitio.runner import Git, GitError
from turfwatch.gitio.worktree import read_status
from turfwatch.schemas.errors import BadInput


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "shop")
    repo.commit("Begin", {"a.py": numbered("a", 5)})
    return repo


@pytest.fixture
def tripwire(tmp_path):
    """A program that only leaves a mark beside itself."""
    program = tmp_path / "tripwire"
    program.write_text('#!/bin/sh\necho "$@" >> "$0.ran"\n')
    program.chmod(0o755)
    return program


def test_no_program_that_the_repository_names_is_run(repo, tripwire):
    first = repo.head
    second = repo.commit("More", {"a.py": numbered("a", 6), ".gitattributes": "* filter=x diff=x merge=x\n"})
    repo.write({"a.py": numbered("b", 6)})
    repo.git("stash")
    repo.write({"a.py": numbered("c", 6)})
    keys = "core.fsmonitor core.pager pager.log diff.external diff.x.command diff.x.textconv filter.x.clean"
    for key in [*keys.split(), "filter.x.smudge", "gpg.program", "core.alternateRefsCommand"]:
        repo.git("config", key, tripwire)
    repo.git("config", "log.showSignature", "true")
    for hook in ("post-index-change", "reference-transaction"):
        (repo.path / ".git" / "hooks").mkdir(exist_ok=True)
        (repo.path / ".git" / "hooks" / hook).symlink_to(tripwire)

    git = Git(repo.path)
    assert b"a.py" in git.run("status", "--porcelain")
    assert b"+c line 0" in git.run("diff")
    assert b"+a line 5" in git.run("log", "-p", "-1")
    assert blame(git, "a.py", 1)[0].commit is None
    assert "+a line 5" in diff_text(git.objects, (first, second), [], 10_000)[0]
    assert second in Reader(repo).commits()
    assert not tripwire.with_suffix(".ran").exists()

    repo.git("diff", check=False)
    repo.git("-c", f"core.fsmonitor={tripwire}", "status", check=False)
    assert tripwire.with_suffix(".ran").exists(), "plain git would have run it"


def test_a_partial_clone_never_fetches(repo, tmp_path, tripwire):
    repo.git("config", "uploadpack.allowFilter", "true")
    clone = repo.clone(tmp_path / "copy", "--filter=blob:none", "--no-checkout")
    clone.git("config", "remote.origin.uploadpack", tripwire)
    with pytest.raises(GitError):
        Git(clone.path).run("cat-file", "-p", "HEAD:a.py")
    assert Reader(clone).commits()[repo.head]["files"][0]["path"] == "a.py"
    assert not tripwire.with_suffix(".ran").exists()


def test_attributes_grafts_and_replacements_hide_nothing(repo):
    first = repo.head
    second = repo.commit("More", {"a.py": numbered("a", 6)})
    third = repo.commit("Most", {"a.py": numbered("a", 7)})
    repo.write({".git/info/attributes": "* -diff\n", ".git/info/grafts": f"{third} {first}\n"})
    repo.git("replace", second, first)
    commits = Reader(repo).commits()
    assert list(commits) == [first, second, third]
    assert commits[second]["files"][0]["hunks"] == "5,0,1"


def test_refs_are_read_from_a_reftable_too(tmp_path):
    repo = Repo(tmp_path / "tabled")
    repo.git("refs", "migrate", "--ref-format=reftable", check=False)  # an old git keeps them in files
    head = repo.commit("Begin", {"a.py": "one line\n"})
    repo.git("worktree", "add", tmp_path / "linked")
    repo.write({"a.py": "another line\n"})
    repo.git("stash")
    for folder in (repo.path, tmp_path / "linked"):
        assert read_status(Git(folder)).head == blame(Git(folder), "a.py", 1)[0].commit == head
    assert [event["ref"] for event in Reader(repo).poll("ref")].count("refs/stash") == 1


def test_inherited_variables_do_not_reach_git(repo, tmp_path, monkeypatch):
    head = repo.head
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "elsewhere"))
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(tmp_path / "elsewhere"))
    assert Git(repo.path).resolve("HEAD") == head


def test_a_name_that_begins_with_a_dash_is_never_an_option(repo, tmp_path):
    head = repo.commit("Dash", {"--output=x": "one line\n"})
    repo.git("update-ref", "refs/heads/--all", head)
    git = Git(repo.path)
    assert git.resolve("--all") == head
    assert git.resolve(f"--output={tmp_path}/x") is None
    assert blame(git, "--output=x", 1)[0].commit == head
    assert "+one line" in diff_text(git.objects, (git.resolve("HEAD~"), head), ["--output=x"], 10_000)[0]


def test_a_repository_of_another_user_is_read(repo):
    head = repo.head
    if os.geteuid() == 0:
        for path in (repo.path, *repo.path.rglob("*")):
            os.lchown(path, 12345, 12345)
    git = Git(repo.path)
    # Git's own switch for this test, where we cannot give files away.
    assert git.run("rev-parse", "HEAD", env={"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}).decode().strip() == head
    assert head in Reader(repo).commits()


def test_a_folder_that_is_no_repository_is_named(tmp_path):
    with pytest.raises(BadInput, match="is not a git repository"):
        Git(tmp_path)


def test_missing_git_is_named(repo, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path / "empty"))
    with pytest.raises(GitError, match="git is not installed"):
        Git(repo.path).run("rev-parse", "HEAD")


def test_a_pipe_in_place_of_a_file_does_not_hold_us(repo, monkeypatch):
    pipe = repo.path / ".git" / "packed-refs"
    os.mkfifo(pipe)
    monkeypatch.setattr(runner, "TIMEOUT", 0.2)
    assert read_unlinked(pipe) == b""
    with pytest.raises(GitError, match=r"gave no answer|named pipe"):
        Git(repo.path).run("for-each-ref")


def test_objects_are_cut_to_the_limit_and_missing_ones_left_out(repo):
    big = os.urandom(3 << 20)
    head = repo.commit("Big", {"big.bin": big})
    names = [f"{head}:big.bin", "1" * 40, f"{head}:a.py"]
    assert dict(Git(repo.path).objects.read(names, 100)) == {
        names[0]: big[:100],
        names[2]: numbered("a", 5).encode(),
    }
