"""`serve` in a repository, with no setting up: its existing sessions appear, and nothing of other projects."""

import os
from pathlib import Path

from support.running import eventually
from support.sessions import FOLDER, edit, sh, transcript, user
from turfwatch.collectors.clients.transcripts.choosing import Found, in_order
from turfwatch.gitio import scratch
from turfwatch.schemas.times import DAY, now


def repository(path):
    (path / "src/app").mkdir(parents=True)
    for name in ("page", "layout"):
        (path / f"src/app/{name}.tsx").write_text(f"// {path.name}\n")
    for command in (["init", "-b", "main"], ["add", "-A"], ["commit", "-m", f"Start {path.name}"]):
        scratch.run(path, *command, at=now())
    return scratch.run(path, "rev-parse", "--short", "HEAD", at=now()).strip()


def session(number, folder, words, *steps):
    file = Path.home() / ".claude/projects" / str(folder).replace("/", "-") / f"{number}.jsonl"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(transcript([user(words), *steps], number).replace(FOLDER, str(folder)))
    os.utime(file, (1e9, 1e9))


def test_it_finds_this_repositorys_sessions_and_no_others(tmp_path, home, serve):
    shop, other = tmp_path / "shop", tmp_path / "other"
    sha, _ = repository(shop), repository(other)
    scratch.run(shop, "worktree", "add", str(tmp_path / "tax"), at=now())
    template = edit("src/app/page.tsx"), edit("src/app/layout.tsx")
    session(1, shop, "In the checkout")
    session(2, tmp_path / "tax", "In a worktree")
    session(3, shop / ".claude/worktrees/gone", "In a removed worktree")
    session(4, "/Users/ann/old-place", "Before it was moved", sh("git log --oneline", f"\n{sha} Start shop"))
    session(5, other, "Secret of another project", *template)
    session(6, "/Users/ann/deleted", "Secret of one from the same template", *template)
    session(7, "/Users/ann/clients/shop", "Secret of one with the same name")
    before = sorted([*Path.home().rglob("*"), *(shop / ".git").rglob("*")])

    server = serve(cwd=shop / "src")

    eventually(lambda: len(server.get("sessions")) >= 4 and not server.get("progress"))
    assert {(one["title"], one["repo"]) for one in server.get("sessions")} == {
        (title, "shop")
        for title in ("In the checkout", "In a worktree", "In a removed worktree", "Before it was moved")
    }
    assert server.get("health")["connect_with"] == f"turfwatch init {shop}"
    server.stop()
    assert [file for file in home.rglob("*") if file.is_file() and b"Secret of" in file.read_bytes()] == []
    assert sorted([*Path.home().rglob("*"), *(shop / ".git").rglob("*")]) == before


def test_a_repository_that_was_forgotten_stays_so(tmp_path, serve, cli):
    repository(tmp_path / "shop")
    cli("scan", tmp_path / "shop")
    cli("forget", tmp_path / "shop")
    assert "No repository is connected" in serve(cwd=tmp_path / "shop").log.read_text()


def test_the_last_week_comes_first_and_a_copy_follows_its_original():
    files = [Found(f"day {n}", 1, None, n * DAY, n * DAY + 1) for n in range(1, 21)]
    files.append(Found("resumed", 2, None, 2 * DAY, 21 * DAY))
    order = [file.path.removeprefix("day ") for file in in_order(files)]
    assert order[:10] == ["2", "resumed", "20", "19", "18", "17", "16", "14", "15", "1"]
