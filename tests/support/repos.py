"""Scratch repositories, and the git collector on its own."""

import subprocess
from pathlib import Path

import orjson

from turfwatch.collectors.base import Setup
from turfwatch.collectors.git.collector import GitCollector
from turfwatch.gitio import scratch
from turfwatch.schemas.config import Config
from turfwatch.schemas.times import SECOND, parse_time

FIXTURES = Path(__file__).parents[1] / "fixtures" / "git"


def numbered(word, count, start=0):
    return "".join(f"{word} line {n}\n" for n in range(start, start + count))


def new_key(folder, name, kind="ed25519"):
    """The path of a private SSH key, and its public half."""
    subprocess.run(["ssh-keygen", "-q", "-t", kind, "-N", "", "-f", folder / name], check=True)
    return folder / name, (folder / f"{name}.pub").read_text()


def signing_with(key):
    return ["-c", "gpg.format=ssh", "-c", f"user.signingkey={key}", "-c", "commit.gpgsign=true"]


class Repo:
    """A repository whose clock moves a second with each git command."""

    def __init__(self, path, *init):
        self.path, self.now = Path(path), parse_time("2026-03-04T09:00:00Z")
        if not self.path.exists():
            self.path.mkdir()
            self.git("init", "-q", *init)

    def git(self, *args, **options):
        self.now += SECOND
        return scratch.run(self.path, *map(str, args), at=self.now, **options).strip()

    def write(self, files):
        for name, content in files.items():
            file = self.path / name
            if content is None:
                file.unlink()
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, message, files=None, *flags):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", *flags, "-m", message)
        return self.head

    @property
    def head(self):
        return self.git("rev-parse", "HEAD")

    def clone(self, path, *flags):
        self.git("clone", "-q", *flags, f"file://{self.path}", path)
        copy = Repo(path)
        copy.now = self.now
        return copy


class Reader:
    """Polls as the runner does, with a new collector each time and the position passed through JSON."""

    def __init__(self, repo, position=None):
        self.repo, self.position, self.records = repo, dict(position or {}), []

    def batches(self, live=True):
        setup = Setup(self.repo.path, Config(), clock=lambda: self.repo.now)
        collector = GitCollector(setup, "shop", self.repo.path)
        collector.resume(self.position)
        return collector.poll(live=live)

    def poll(self, kind=None, live=True):
        self.records = []
        for batch in self.batches(live):
            self.records += batch.records
            merged = self.position | orjson.loads(orjson.dumps(batch.position))
            self.position = {key: value for key, value in merged.items() if value is not None}
        return [record.event for record in self.records if kind in (None, record.event["kind"])]

    def commits(self, **options):
        return {event["commit"]: event for event in self.poll("commit", **options)}

    def moves(self, ref, **options):
        return [event for event in self.poll("ref", **options) if event["ref"] == ref]
