import mmap
import os
import random
import subprocess
from pathlib import Path

import pytest

from support.running import eventually
from turfwatch.collectors.base import Setup
from turfwatch.collectors.worktree import crowds, notify, sources
from turfwatch.collectors.worktree.snapshots import blob_ids_of, drop_snapshots, read_snapshot
from turfwatch.gitio.runner import Runner
from turfwatch.intake.hashes import blob_id, line_hashes
from turfwatch.schemas.config import Config
from turfwatch.schemas.events import check_event
from turfwatch.schemas.times import DAY, SECOND

BASE = b"first line\nsecond line\n"
MORE = BASE + b"third line\n"


class Watched:
    """A real repository, and a collector on it that keeps its position as the runner would."""

    def __init__(self, folder, *init_flags):
        self.root, self.home, self.now, self.position = (
            folder / "shop",
            folder / "home",
            1_800_000_000 * SECOND,
            {},
        )
        self.root.mkdir()
        self.git("init", "-q", "-b", "main", *init_flags)
        self.write("src/a.py", BASE)
        self.write(".gitignore", b"node_modules/\n*.log\n")
        self.commit()
        self.collector = None
        self.restart()

    def git(self, *args, cwd=None):
        env = {"PATH": os.environ["PATH"], "HOME": str(self.home), "GIT_CONFIG_NOSYSTEM": "1"}
        argv = ["git", "-c", "user.name=operator", "-c", "user.email=operator@example.com", *args]
        return subprocess.run(argv, cwd=cwd or self.root, env=env, check=True, capture_output=True).stdout

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "work")

    def write(self, path, content):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(content)

    def restart(self, **settings):
        if self.collector:
            self.collector.close()
        config = Config.model_validate(
            {"repos": [{"path": str(self.root), "name": "shop"}], "work": settings}
        )
        (self.collector,) = sources.collectors(Setup(self.home, config, lambda: self.now))
        self.collector.resume(self.position)
        return self.poll(live=False)

    def poll(self, live=True):
        self.now += SECOND
        self.records = []
        for batch in self.collector.poll(live=live):
            self.records += batch.records
            self.position.update(batch.position)
            for key in [key for key, value in self.position.items() if value is None]:
                del self.position[key]
        events = [check_event(record.event, own=True) for record in self.records]
        return {file["path"]: file for event in events for file in event["files"]}

    def states(self):
        return {path: file["state"] for path, file in self.poll().items()}


@pytest.fixture
def shop(tmp_path):
    watched = Watched(tmp_path)
    yield watched
    watched.collector.close()


@pytest.fixture
def git_runs(monkeypatch):
    runs, stream = [], Runner.stream
    monkeypatch.setattr(Runner, "stream", lambda self, *a, **k: runs.append(a) or stream(self, *a, **k))
    return runs


def test_an_edit_has_blob_ids_line_hashes_and_a_snapshot(shop):
    shop.write("src/a.py", b"first line\nnew line\n")
    assert shop.poll()["src/a.py"] == {
        "path": "src/a.py",
        "state": "dirty",
        "before": blob_id(BASE),
        "after": shop.git("hash-object", "src/a.py").decode().strip(),
        "added": line_hashes([b"new line"]),
        "removed": line_hashes([b"second line"]),
    }
    assert shop.records[0].observed_at == shop.now
    assert read_snapshot(shop.home, blob_id(b"first line\nnew line\n")) == b"first line\nnew line\n"


@pytest.mark.parametrize(
    ("command", "states"),
    [
        ("reset --hard", {"src/a.py": "reverted"}),
        ("checkout -- src", {"src/a.py": "reverted"}),
        ("clean -fd", {"new/b.py": "reverted"}),
        ("stash -u", {"src/a.py": "reverted", "new/b.py": "reverted"}),
        ("commit -am more", {"src/a.py": "committed"}),
        ("add -A", {}),
        ("checkout -b other", {}),
    ],
)
def test_what_git_does_to_uncommitted_work_is_seen(shop, command, states):
    shop.write("src/a.py", MORE)
    shop.write("new/b.py", b"a new file\n")
    assert shop.states() == {"src/a.py": "dirty", "new/b.py": "dirty"}
    shop.git(*command.split())
    assert shop.states() == states


def test_a_soft_reset_changes_no_file(shop):
    shop.write("src/a.py", MORE)
    shop.commit()
    shop.poll()
    shop.git("reset", "--soft", "HEAD~1")
    assert shop.poll() == {}


def test_a_change_while_we_were_down_is_backlog_and_is_reported_once(shop):
    shop.write("src/a.py", MORE)
    shop.poll()
    seen_at = shop.now
    shop.git("reset", "--hard")
    assert shop.restart()["src/a.py"]["removed"] == line_hashes([b"third line"])
    assert (shop.records[0].observed_at, shop.records[0].after) == (None, seen_at)
    assert shop.restart() == {}


def test_linked_worktrees_are_followed_from_their_making_to_their_removal(shop):
    other = shop.root.parent / "other"
    shop.git("worktree", "add", "-q", str(other))
    shop.poll()
    (other / "src/a.py").write_bytes(MORE)
    assert shop.states() == {"src/a.py": "dirty"}
    assert (shop.records[0].event["worktree"], shop.records[0].event["branch"]) == (str(other), "other")
    shop.git("worktree", "remove", "--force", str(other))
    assert shop.states() == {"src/a.py": "removed"}
    assert list(shop.position) == [str(shop.root)]


def test_a_moved_worktree_loses_nothing(shop):
    other = shop.root.parent / "other"
    shop.git("worktree", "add", "-q", str(other))
    (other / "src/a.py").write_bytes(MORE)
    shop.poll()
    shop.git("worktree", "move", str(other), str(other.with_name("moved")))
    assert "removed" not in shop.states().values()


def test_idle_polls_and_writes_to_ignored_files_run_no_git(shop, git_runs):
    shop.write("node_modules/left/index.js", b"x")
    shop.write("app.log", b"x")
    shop.poll(), shop.poll()
    git_runs.clear()
    shop.write("node_modules/left/index.js", b"y")
    shop.write("app.log", b"y")
    assert (shop.poll(), shop.poll(), git_runs) == ({}, {}, [])


def test_files_in_a_folder_made_later_are_seen(shop):
    (shop.root / "deep/er").mkdir(parents=True)
    shop.poll(), shop.poll()
    shop.write("deep/er/c.py", b"some text\n")
    assert shop.states() == {"deep/er/c.py": "dirty"}


def test_with_no_watches_left_it_polls(shop, monkeypatch):
    def refuse(self, folder, tag):
        raise OSError(28, "no inotify watches are left")

    monkeypatch.setattr(notify.Inotify, "watch", refuse)
    shop.restart()
    shop.poll()
    shop.write("src/a.py", MORE)
    assert shop.states() == {"src/a.py": "dirty"}
    assert shop.collector.interval >= 2


def test_with_no_inotify_of_our_own_it_hears_through_watchdog(shop, monkeypatch):
    monkeypatch.setattr(notify, "_HAS_INOTIFY", False)
    shop.restart()
    shop.poll(), shop.poll()
    assert shop.collector.interval < 2
    for path in ("src/a.py", "src/new/deep/b.py", "src/new/deep/c.py"):
        shop.write(path, MORE)
        assert eventually(shop.states) == {path: "dirty"}
        shop.poll()


@pytest.mark.skipif(not Path("/proc/sys/fs/inotify").exists(), reason="inotify")
def test_when_the_kernel_drops_notices_everything_is_looked_at(shop):
    shop.write("app.log", b"x")
    shop.write("other.log", b"x")
    shop.poll(), shop.poll()
    room = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    with open(shop.root / "app.log", "ab", 0) as one, open(shop.root / "other.log", "ab", 0) as other:
        for _ in range(min(room, 100_000) // 2 + 1):
            one.write(b"x"), other.write(b"x")
    shop.write("src/a.py", MORE)
    assert shop.states() == {"src/a.py": "dirty"}


def test_a_write_through_a_memory_map_is_seen(shop):
    shop.poll(), shop.poll()
    with open(shop.root / "src/a.py", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[:5] = b"other"
    assert shop.states() == {"src/a.py": "dirty"}


def test_a_checkout_that_is_swapped_for_another_is_watched_anew(shop):
    shop.poll(), shop.poll()
    old = shop.root.rename(shop.root.with_name("old"))
    shop.git("clone", "-q", str(old), str(shop.root), cwd=old)
    shop.poll(), shop.poll()
    shop.write("src/a.py", MORE)
    assert shop.states() == {"src/a.py": "dirty"}


def test_a_half_finished_git_command_is_waited_for(shop):
    (shop.root / ".git/index.lock").touch()
    shop.write("src/a.py", MORE)
    assert shop.poll() == {}
    assert any(shop.poll() for _ in range(5)), "a lock left behind must not blind us"


def test_the_repository_is_not_changed_and_its_programs_are_not_run(shop):
    mark = shop.root.parent / "ran"
    shop.write(".gitattributes", b"* filter=mark\n")
    shop.git("config", "filter.mark.clean", f"touch {mark}; cat")
    shop.git("config", "core.fsmonitor", f"touch {mark}")
    shop.write("src/a.py", BASE.upper())
    index = (shop.root / ".git/index").stat()
    assert "src/a.py" in shop.poll()
    assert not mark.exists()
    assert (shop.root / ".git/index").stat().st_mtime_ns == index.st_mtime_ns


def test_nothing_outside_the_checkout_is_read(shop):
    outside = shop.root.parent / "outside"
    outside.mkdir()
    (outside / "a.py").write_bytes(b"private text\n")
    (shop.root / "link").symlink_to(outside / "a.py")
    (shop.root / "src/a.py").unlink()
    (shop.root / "src").rmdir()
    (shop.root / "src").symlink_to(outside)
    (shop.root / ".git/worktrees/forged").mkdir(parents=True)
    (shop.root / ".git/worktrees/forged/gitdir").write_text(f"{outside}/.git\n")
    os.mkfifo(shop.root / "pipe")
    files = shop.poll()
    assert files["link"]["after"] == blob_id(os.fsencode(outside / "a.py"))
    assert files["src/a.py"]["after"] is None
    assert list(shop.position) == [str(shop.root)]
    assert not list(shop.home.glob("snapshots/*"))


def test_odd_names_survive_a_restart(shop):
    names = ["-rf", "two\nlines", "*.py", os.fsdecode(b"caf\xe9")]
    for name in names:
        shop.write(name, b"some text\n")
    assert len(shop.poll()) == 4
    shop.commit()
    assert [file["state"] for file in shop.restart().values()] == ["committed"] * 4


def test_a_repository_with_sha256_ids(tmp_path):
    shop = Watched(tmp_path, "--object-format=sha256")
    shop.write("src/a.py", MORE)
    assert shop.poll()["src/a.py"]["after"] == shop.git("hash-object", "src/a.py").decode().strip()
    shop.collector.close()


def test_a_flood_of_untracked_files_does_not_hide_tracked_ones(shop, monkeypatch):
    monkeypatch.setattr(crowds, "MAX_FOLLOWED", 5)
    for n in range(9):
        shop.write(f"build/{n}.o", b"output")
    shop.poll()
    shop.write("src/a.py", MORE)
    assert shop.states() == {"src/a.py": "dirty"}
    assert shop.records[0].event["unfollowed"] == 5


def test_formatting_is_marked_cosmetic(shop):
    shop.write("src/a.py", b"first\n  line second line\n")
    assert shop.poll()["src/a.py"]["cosmetic"] is True


def test_secrets_and_large_or_ignored_files_are_never_copied(shop):
    shop.restart(snapshot_file_kib=1, never_snapshot=["private/"])
    shop.write(".env.local", b"COLOUR=green\n")
    shop.write("deploy/Server.PEM", b"some text\n")
    shop.write("private/notes.md", b"some notes\n")
    shop.write("src/settings.py", b"KEY = 'ghp_" + b"a1B2" * 9 + b"'\n")
    shop.write("big.txt", b"many words\n" * 200)
    shop.write("app.log", b"ignored\n")
    files = shop.poll()
    assert len(files) == 5
    assert "added" not in files[".env.local"]
    copies = [read_snapshot(shop.home, copy.name) for copy in shop.home.glob("snapshots/*")]
    assert copies == [b"KEY = '[redacted]'\n"]


def test_a_test_with_a_stand_in_password_is_copied_exactly(shop):
    shop.write("tests/test_login.py", content := b'log_in(user="ada", password="testpass")\n')
    assert read_snapshot(shop.home, shop.poll()["tests/test_login.py"]["after"]) == content


def test_snapshots_stay_under_the_cap_and_the_oldest_go(shop):
    shop.restart(snapshot_total_mib=1)
    versions = [random.Random(n).randbytes(200_000) for n in range(9)]
    for version in versions:
        shop.write("data.bin", version)
        shop.poll()
        assert sum(copy.stat().st_size for copy in shop.home.glob("snapshots/*")) <= 2**20
    assert read_snapshot(shop.home, blob_id(versions[0])) is None
    assert read_snapshot(shop.home, blob_id(versions[-1])) == versions[-1]


def test_retention_spares_what_is_still_uncommitted(shop):
    for content in (MORE, MORE * 2):
        shop.write("src/a.py", content)
        shop.poll()
    for _ in range(2):
        shop.now += 4 * DAY
        shop.poll()
    assert [copy.name for copy in shop.home.glob("snapshots/*")] == [blob_id(MORE * 2)]


def test_a_leap_of_the_clock_expires_copies_only_once_it_has_lasted_a_day(shop):
    for content in (MORE, MORE * 2):
        shop.write("src/a.py", content)
        shop.poll()
    kept = []
    for step in (365 * DAY, DAY // 2, DAY // 2):
        shop.now += step
        shop.poll()
        kept.append(read_snapshot(shop.home, blob_id(MORE)))
    assert kept == [MORE, MORE, None]


def test_turning_snapshots_off_deletes_them(shop):
    shop.write("src/a.py", MORE)
    shop.poll()
    shop.restart(snapshots=False)
    shop.write("src/a.py", MORE * 2)
    assert shop.poll()
    assert not (shop.home / "snapshots").exists()


def test_erasure_drops_the_snapshots_of_an_event_and_nothing_else(shop):
    shop.write("src/a.py", MORE)
    shop.poll()
    (shop.home / "config.toml").touch()
    assert drop_snapshots(shop.home, {"../config.toml", *blob_ids_of(shop.records[0].event)}) == 1
    assert read_snapshot(shop.home, blob_id(MORE)) is None
    assert (shop.home / "config.toml").exists()
