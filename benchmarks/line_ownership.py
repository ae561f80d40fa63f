"""Whose lines each commit removed: the line-ownership index against `git blame`, on a real repository.

python benchmarks/line_ownership.py REPO [SAMPLE]

Both sides are measured in CPU seconds, git's included. The index is charged for reading the
whole history, merges too. The other side runs `git diff`, then one `git blame -L` a file, on a seeded sample
of commits.
"""

import gc
import os
import random
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from turfwatch.analysis.engine.engine import connect
from turfwatch.analysis.facts.commits import Commit, commits_between, files_of
from turfwatch.analysis.facts.commits.ownership import NOBODY, unpack
from turfwatch.analysis.facts.commits.stage import Commits
from turfwatch.analysis.facts.commits.store import FILES, add_commit, commit_at
from turfwatch.analysis.index.context import Context
from turfwatch.collectors.git.commits import CommitReader
from turfwatch.collectors.git.moves import look
from turfwatch.gitio.commits import walk
from turfwatch.gitio.refs import read_shallow
from turfwatch.gitio.runner import Git
from turfwatch.schemas import times
from turfwatch.schemas.config import Config
from turfwatch.schemas.entry import Entry


@dataclass
class Result:
    commits: int
    index_rate: float
    blame_rate: float
    """With `index_rate`: commits per CPU second."""
    sampled: int
    lines: int
    """Removed by the sampled commits, in files whose lines are recorded."""
    agreeing: int
    ownerless: int
    """Of those that do not agree: the index names no owner, as their file was once too large."""
    unrecorded: int
    """Removed from files too large to compare. Blame is not charged for these."""

    @property
    def speedup(self) -> float:
        return self.index_rate / self.blame_rate

    @property
    def agreement(self) -> float:
        return self.agreeing / max(self.lines, 1)

    def __str__(self) -> str:
        return (
            f"index {self.index_rate:,.0f} commits/s over {self.commits:,};"
            f" blame {self.blame_rate:.1f} commits/s over {self.sampled}; {self.speedup:.1f} times;"
            f" {self.agreement:.2%} of {self.lines:,} removed lines agree, {self.ownerless:,} have no owner;"
            f" {self.unrecorded:,} more are in files too large to record"
        )


def cpu() -> float:
    return sum(os.times()[:4])


def build_index(repo: Path, folder: Path) -> Context:
    """What a first scan does for the index: read each commit's diff, store its files, and replay it."""
    cx = Context(connect(folder / "index.sqlite"), Config(), lambda seqs: [])
    cx.db.executescript(f"PRAGMA cache_size = -65536; {Commits.schema} BEGIN;")  # as the service has it
    checkout, now, seqs = Git(repo), times.now(), count(1)
    ids = list(walk(checkout.objects, look(checkout, {}, []).tips.values()))[::-1]
    reader = CommitReader(checkout.objects, read_shallow(checkout), history=True)
    for event in chain.from_iterable(reader.events(ids)):
        entry = Entry(next(seqs), "commit", "git", now, None, now, now, False, None, None, "repo", event)
        add_commit(cx, entry)
    cx.db.commit()
    return cx


def indexed_owners(cx: Context, commit: Commit) -> dict[str, list[str | None]]:
    query = f"SELECT p.path, removed_owners FROM {FILES} WHERE f.seq = ? AND removed_owners IS NOT NULL"
    owners = {path: unpack(packed) for path, packed in cx.db.execute(query, (commit.seq,))}
    hashes = {id: commit_at(cx.db, id).commit for ids in owners.values() for id in set(ids) if id != NOBODY}
    return {path: [hashes.get(id) for id in ids] for path, ids in owners.items()}


def git(repo: Path, *args: str) -> bytes:
    return subprocess.run(
        ["git", "-c", "core.quotePath=false", *args], cwd=repo, capture_output=True, check=True
    ).stdout


def blamed_owners(repo: Path, commit: Commit, left_out: list[str]) -> dict[str, list[str]]:
    excluded = [f":(literal,exclude){path}" for path in left_out]
    patch = git(repo, "diff", "-U0", "-M", commit.parents[0], commit.commit, "--", *excluded)
    owners = {}
    for section in (b"\n" + patch).split(b"\ndiff --git ")[1:]:
        hunks = re.findall(rb"\n@@ -(\d+)(?:,(\d+))? ", section)
        if ranges := [f"-L{int(start)},+{int(size or 1)}" for start, size in hunks if size != b"0"]:
            names = re.search(rb'\n--- "?a/(.*?)"?\t?\n\+\+\+ (?:"?b/(.*?)"?\t?|/dev/null)\n', section)
            old, new = names[1].decode(), (names[2] or names[1]).decode()
            rows = git(repo, "blame", "--root", "-ls", *ranges, commit.parents[0], "--", old).split(b"\n")[
                :-1
            ]
            owners[new] = [row.split()[0].decode() for row in rows]
    return owners


def unrecorded_lines(repo: Path, commit: Commit, paths: list[str]) -> int:
    total = 0
    for path in paths:
        try:
            counts = git(
                repo, "diff", "--numstat", commit.parents[0], commit.commit, "--", f":(literal){path}"
            ).split()
            total += int(counts[1])
        except (subprocess.CalledProcessError, IndexError, ValueError):
            continue  # binary, or missing from the clone
    return total


def measure(repo: Path, sample: int = 200, seed: int = 1) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        thresholds, start = gc.get_threshold(), cpu()
        gc.set_threshold(50_000, 20, 100)  # as the command has them
        cx = build_index(repo, Path(folder))
        indexing = cpu() - start
        gc.set_threshold(*thresholds)
        commits = commits_between(cx, -times.FOREVER, times.FOREVER)
        plain = [commit for commit in commits if len(commit.parents) == 1]
        blaming = sampled = lines = agreeing = ownerless = unrecorded = 0
        for commit in random.Random(seed).sample(plain, min(sample, len(plain))):
            found = indexed_owners(cx, commit)
            opaque = [f for f in files_of(cx, commit) if f.packed_hunks is None and f.path not in found]
            left_out = [path for file in opaque for path in (file.path, file.old_path) if path]
            start = cpu()
            try:
                expected = blamed_owners(repo, commit, left_out)
            except subprocess.CalledProcessError:
                continue  # blame cannot pass a blob that the clone lacks
            blaming, sampled = blaming + cpu() - start, sampled + 1
            for path, owners in expected.items():
                lines += len(owners)
                ownerless += found.get(path, []).count(None)
                agreeing += sum(
                    ours == theirs for ours, theirs in zip(found.get(path, ()), owners, strict=False)
                )
            unrecorded += unrecorded_lines(repo, commit, left_out)
        cx.db.close()
    return Result(
        len(commits),
        len(commits) / indexing,
        sampled / max(blaming, 0.01),
        sampled,
        lines,
        agreeing,
        ownerless,
        unrecorded,
    )


if __name__ == "__main__":
    print(measure(Path(sys.argv[1]), *map(int, sys.argv[2:])))
