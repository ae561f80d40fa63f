import os
import subprocess

import orjson
import pytest

from support.needs import program
from support.repos import Reader, Repo, new_key, numbered, signing_with
from turfwatch.collectors.git import collector, files
from turfwatch.collectors.git.signatures import read_signature
from turfwatch.gitio.commits import parse_commit, read_commits
from turfwatch.gitio.runner import Git
from turfwatch.intake.hashes import blob_id, line_hashes
from turfwatch.schemas.limits import MAX_EVENT


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "shop")
    repo.commit("Begin", {"a.py": numbered("a", 10)})
    return repo


@pytest.fixture
def reader(repo):
    reader = Reader(repo)
    reader.poll()
    return reader


def test_a_commit_carries_what_analysis_needs(repo, reader):
    parent, text = repo.head, numbered("a", 10).replace("a line 3\n", "-- new one\n++ new two\n")
    head = repo.commit("Change\n\nWhy.", {"a.py": text}, "--author=Nora Vale <nora@example.org>")
    event = reader.commits()[head]
    assert event["files"] == [
        {
            "path": "a.py",
            "before": blob_id(numbered("a", 10).encode()),
            "after": blob_id(text.encode()),
            "hunks": "3,1,2",
            "removed": line_hashes([b"a line 3"]),
            "added": line_hashes([b"-- new one", b"++ new two"]),
        }
    ]
    assert (event["parents"], event["message"], event["author"]["name"]) == (
        [parent],
        "Change\n\nWhy.",
        "Nora Vale",
    )
    assert (event["branch"], event["worktree"], event["made_by"]) == ("main", str(repo.path), "commit")
    assert "first_scan" not in event


def test_history_backlog_and_live_commits_get_their_own_times(repo):
    reader = Reader(repo)
    assert all(event["first_scan"] for event in reader.poll(live=True))
    assert {(record.observed_at, record.after) for record in reader.records} == {(None, None)}
    repo.now += 5_000_000
    looked = repo.now
    assert reader.poll(live=False) == []
    repo.commit("While we were down")
    reader.poll(live=False)
    assert {(record.observed_at, record.after) for record in reader.records} == {(None, looked)}
    repo.commit("While we watch")
    reader.poll(live=True)
    assert {(record.observed_at, record.after) for record in reader.records} == {(repo.now, None)}


def test_the_first_commit_of_an_empty_repository_is_not_history(tmp_path):
    repo = Repo(tmp_path / "empty")
    reader = Reader(repo)
    assert reader.poll() == []
    head = repo.commit("Begin", {"a.py": "one\n"})
    assert "first_scan" not in reader.commits()[head]


def test_all_branches_tags_and_detached_heads_are_read_but_not_the_stash(repo, tmp_path):
    expected = {repo.head}
    for name in ("side", "tagged"):
        repo.git("checkout", "-qb", name, "main")
        expected.add(repo.commit(name))
    repo.git("tag", "-am", "One", "v1")
    repo.git("tag", "a-blob", "HEAD:a.py")
    repo.git("checkout", "-q", "main")
    repo.git("branch", "-D", "tagged")
    repo.git("worktree", "add", "-q", "--detach", tmp_path / "linked")
    expected.add(Repo(tmp_path / "linked").commit("Detached"))
    repo.write({"a.py": "stashed\n"})
    repo.git("stash")
    assert Reader(repo).commits().keys() == expected
    assert Reader(Repo(tmp_path / "linked")).commits().keys() == expected


def test_a_push_to_a_bare_repository_arrives_as_fetched(repo, tmp_path):
    reader = Reader(repo.clone(tmp_path / "bare.git", "--bare"))
    assert list(reader.commits()) == [repo.head]
    head = repo.commit("More", {"b.py": "b line\n"})
    repo.git("push", "-q", tmp_path / "bare.git", "main")
    event = reader.commits()[head]
    assert (event["fetched"], event["branch"]) == (True, "main")


def test_a_pull_fetches_some_commits_and_makes_its_merge(repo, tmp_path):
    clone = repo.clone(tmp_path / "copy")
    reader = Reader(clone)
    reader.poll()
    theirs, ours = repo.commit("Theirs", {"b.py": "b line\n"}), clone.commit("Ours", {"c.py": "c line\n"})
    clone.git("pull", "-q", "--no-rebase", "--no-edit")
    found = {id: (event.get("fetched"), event.get("made_by")) for id, event in reader.commits().items()}
    assert found == {theirs: (True, None), ours: (None, "commit"), clone.head: (None, "merge")}


def test_renames_with_and_without_edits(repo, reader):
    moved = repo.commit("Move", {"a.py": None, "b.py": numbered("a", 10)})
    edited = repo.commit("Move and edit", {"b.py": None, "c.py": numbered("a", 11)})
    commits = reader.commits()
    found = [
        (file["old_path"], file["path"], file["hunks"])
        for id in (moved, edited)
        for file in commits[id]["files"]
    ]
    assert found == [("a.py", "b.py", ""), ("b.py", "c.py", "10,0,1")]


def test_odd_names_and_contents(repo, reader):
    names = [
        "with space",
        'qu"ote',
        "tab\there",
        "new\nline",
        "ünï/çödé",
        ":colon",
        "-dash",
        "back\\slash",
        "*",
    ]
    repo.write({name: f"text {n}\r\nno newline" for n, name in enumerate(names)})
    repo.write(
        {
            os.fsdecode(b"latin\xe9"): "diff --git a/0000000 b/0000000\n@@ -1 +1 @@\n",
            "empty": "",
            "image": b"\0\1",
        }
    )
    (repo.path / "link").symlink_to("/nonexistent/outside")
    repo.git("add", "-A")
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module")
    repo.git("commit", "-qm", "Odd")
    found = {file["path"]: file.get("hunks") for file in reader.commits()[repo.head]["files"]}
    plain = dict.fromkeys([*names, "latin\\xe9"], "0,0,2")
    assert found == plain | {"empty": "", "image": None, "link": "0,0,1", "module": None}


def test_a_commit_in_another_encoding_with_a_broken_date():
    raw = b"tree 1\nauthor Ren\xe9 <r@example.org> 99999999999999999 +0000\n"
    raw += b"committer <>\nencoding latin-1\n\nCaf\xe9\n"
    commit = parse_commit("0" * 40, raw)
    assert (commit.author, commit.committer, commit.message) == (
        ("René", "r@example.org", None),
        ("", "", None),
        "Café\n",
    )


def test_a_merge_names_what_it_took_and_keeps_only_its_own_lines(repo, reader):
    repo.git("checkout", "-qb", "side")
    repo.commit("Side", {"a.py": "side top\n" + numbered("a", 10), "s.py": "side only\n"})
    repo.git("checkout", "-q", "main")
    repo.commit("Main", {"a.py": numbered("a", 10) + "main end\n"})
    repo.git("merge", "--no-commit", "side")
    head = repo.commit("Merge", {"a.py": "side top\nslipped in\n" + numbered("a", 10) + "main end\n"})
    event = reader.commits()[head]
    assert event["taken"] == [["s.py"]]
    assert [(file["path"], file["added"]) for file in event["files"]] == [
        ("a.py", line_hashes([b"slipped in"]))
    ]
    assert "discarded" not in event


def test_a_shallow_clone_owns_nothing_at_its_edge_and_can_be_deepened(repo, tmp_path):
    root = repo.head
    edge = repo.commit("Second", {"CODEOWNERS": "* @ada\n"})
    clone = repo.clone(tmp_path / "copy", "--depth=1")
    reader = Reader(clone)
    event = reader.commits()[edge]
    assert (event["parents"], event["codeowners"]["text"]) == ([root], "* @ada\n")
    assert "files" not in event and "shallow" in event["incomplete"]
    clone.git("fetch", "-q", "--unshallow")
    assert {id: event["first_scan"] for id, event in reader.commits().items()} == {root: True}


def test_a_clone_without_trees_still_gives_its_commits(repo, tmp_path):
    repo.git("config", "uploadpack.allowFilter", "true")
    event = Reader(repo.clone(tmp_path / "copy", "--filter=tree:0", "--no-checkout")).commits()[repo.head]
    assert (event["message"], event["incomplete"]) == (
        "Begin",
        "its files are not in this clone, or are too many",
    )


def test_a_missing_blob_or_tree_costs_only_its_own_part(repo):
    both = repo.commit("Two files", {"b.py": "b line\n", "c.py": "c line\n"})
    deep = repo.commit("A folder", {"d/e.py": "e line\n"})
    for id in (blob_id(b"b line\n"), repo.git("rev-parse", "HEAD:d")):
        (repo.path / ".git" / "objects" / id[:2] / id[2:]).unlink()
    commits = Reader(repo).commits()
    assert [file.get("hunks") for file in commits[both]["files"]] == [None, "0,0,1"]
    assert "incomplete" in commits[deep]


def test_a_branch_with_a_missing_ancestor_hides_no_other(repo, reader):
    repo.git("checkout", "-qb", "broken")
    missing = repo.commit("Missing")
    repo.commit("Orphan")
    repo.git("checkout", "-q", "main")
    head = repo.commit("Sound")
    (repo.path / ".git" / "objects" / missing[:2] / missing[2:]).unlink()
    assert list(reader.commits()) == [head]


def test_a_checkout_whose_git_folder_lies_elsewhere_under_an_odd_name(tmp_path):
    repo = Repo(tmp_path / "shop", f'--separate-git-dir={tmp_path}/a "b:c\\')
    reader = Reader(repo)
    reader.poll()
    head = repo.commit("Begin", {"a.py": "one line\n"})
    event = reader.commits()[head]
    assert (event["worktree"], event["files"][0]["hunks"]) == (str(repo.path), "0,0,1")


def test_sha256_repositories(tmp_path):
    repo = Repo(tmp_path / "new", "--object-format=sha256")
    head = repo.commit("Begin", {"a.py": "one line\n"})
    assert len(head) == 64
    assert Reader(repo).commits()[head]["files"][0]["hunks"] == "0,0,1"


def test_a_huge_commit_keeps_its_paths_its_trailers_and_a_bounded_size(repo, reader, monkeypatch, tmp_path):
    monkeypatch.setattr(files, "DIFFED_FILES", 20)
    monkeypatch.setattr(files, "DETAIL_BYTES", 2000)
    (tmp_path / "message").write_text("Vendor\n\n" + "words\n" * 50_000 + "\nAgent-Name: ada\n")
    repo.write({f"0/{n}.py": numbered(n, 50) for n in range(60)} | {"a.py": numbered("a", 9)})
    repo.git("add", "-A")
    repo.git("commit", "-qF", tmp_path / "message")
    event = reader.commits()[repo.head]
    assert len(event["files"]) == 61 and event["incomplete"]
    assert event["files"][-1]["removed"] == line_hashes([b"a line 9"])
    assert event["message"].endswith("Agent-Name: ada")
    assert len(orjson.dumps(event)) < 100_000


@pytest.mark.parametrize(("count", "name"), [(100_000, "src/{}.py"), (30_000, "\1" * 200 + "{}")])
def test_no_list_of_files_passes_the_limit_of_an_event(count, name):
    records = [{"path": name.format(n), "op": "create", "after": "1" * 40} for n in range(count)]
    files.bound(records)
    assert len(orjson.dumps(records)) < MAX_EVENT - (2 << 20)
    assert (len(records) == count) == name.isprintable()


def test_only_the_codeowners_file_in_force_is_carried(repo, reader):
    steps = [
        {"CODEOWNERS": "* @ada\r\n".encode("utf-16")},
        {"b.py": "b line\n"},
        {".github/CODEOWNERS": "* @bo\n"},
        {".github/CODEOWNERS": None},
        {"CODEOWNERS": None},
    ]
    for step in steps:
        repo.commit("Step", step)
    root, github = (
        {"path": "CODEOWNERS", "text": "* @ada\n"},
        {"path": ".github/CODEOWNERS", "text": "* @bo\n"},
    )
    assert [event.get("codeowners") for event in reader.poll("commit")] == [root, None, github, root, {}]


def test_only_comments_that_address_someone_are_kept(repo, reader):
    head = repo.commit(
        "Note", {"b.py": "# Rounds down.\nrate = 1  # Sorry bo, this file is yours.\nsorry = 2\n"}
    )
    assert reader.commits()[head]["comments"] == ["Sorry bo, this file is yours."]


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa", "rsa"])
def test_an_ssh_signature_is_good_only_for_its_own_commit(repo, reader, tmp_path, kind):
    program("ssh-keygen")
    key, _ = new_key(tmp_path, "key", kind)
    repo.git(*signing_with(key), "commit", "--allow-empty", "-qm", "Signed")
    printed = subprocess.run(["ssh-keygen", "-lf", key], capture_output=True, text=True).stdout.split()[1]
    assert reader.commits()[repo.head]["signature"] == {"format": "ssh", "fingerprint": printed}
    [commit] = read_commits(Git(repo.path).objects, [repo.head])
    assert read_signature(commit.signature, commit.signed + b"x") == {"format": "ssh"}
    for cut in range(30, len(commit.signature) - 40, 7):
        assert read_signature(commit.signature[:cut], commit.signed) == {"format": "ssh"}


def test_a_look_that_is_cut_short_repeats_the_same_events(repo, reader, monkeypatch):
    monkeypatch.setattr("turfwatch.collectors.git.commits._COMMITS_AT_ONCE", 2)
    monkeypatch.setattr(collector, "_BATCH_WEIGHT", 2)
    made = [repo.commit(f"Step {n}") for n in range(5)]
    first = next(reader.batches())
    assert [record.event["id"] for record in first.records] == made[:2] and not first.position
    assert list(reader.commits()) == made
    assert reader.poll() == []
