"""How many lines of some files each party wrote."""

import sqlite3
from collections.abc import Callable
from typing import NamedTuple

from .ownership import NOBODY, Owners
from .store import author_in

_MANY_COMMITS = 5_000
"""Past this, reading all of a narrow index costs less than looking up each commit's row."""


def lines_by_party(db: sqlite3.Connection, files: dict[str, Owners]) -> dict[str, dict[str, int]]:
    return lines_by(files, lambda seqs: _parties(db, seqs))


def lines_by(files: dict[str, Owners], labels: Callable[[list[int]], list[str]]) -> dict[str, dict[str, int]]:
    """`labels` gives one for each commit, by its `seq`.

    A whole tree has millions of lines, so they are counted as arrays, a run of one commit at a time.
    """
    shares: dict[str, dict[str, int]] = {path: {} for path in files}
    if not files:
        return shares
    import numpy as np

    owners = np.concatenate([np.frombuffer(lines, np.uint32) for lines in files.values()])
    ends = np.cumsum([len(lines) for lines in files.values()]) - 1
    owners[ends] = NOBODY  # a file's last item is no line; this also ends each run within its file
    last_lines = np.flatnonzero(owners[:-1] != owners[1:])
    lengths = np.diff(last_lines, prepend=-1)
    commits, commit_of_run = np.unique(owners[last_lines], return_inverse=True)
    parties = labels(commits.tolist())
    names = sorted(set(parties))
    places = {name: place for place, name in enumerate(names)}
    party_of_run = np.array([places[party] for party in parties], np.int64)[commit_of_run]
    cells, cell_of_run = np.unique(
        ends.searchsorted(last_lines) * len(names) + party_of_run, return_inverse=True
    )
    paths = list(files)
    for cell, count in zip(cells.tolist(), np.bincount(cell_of_run, lengths).tolist(), strict=True):
        file, party = divmod(cell, len(names))
        if names[party]:
            shares[paths[file]][names[party]] = int(count)
    return shares


def _parties(db: sqlite3.Connection, seqs: list[int]) -> list[str]:
    if len(seqs) > _MANY_COMMITS:
        rows = db.execute("SELECT seq, party FROM commits INDEXED BY commits_party")
    else:
        query = "SELECT seq, party FROM commits WHERE seq IN (SELECT value FROM json_each(?))"
        rows = db.execute(query, (str(seqs),))
    found = dict(map(tuple, rows))
    return [found.get(seq) or "" for seq in seqs]


class Maker(NamedTuple):
    agent: str | None
    session: str | None
    author: str
    author_email: str


def makers(db: sqlite3.Connection, seqs: list[int]) -> dict[int, Maker]:
    """Who wrote each commit. For thousands, this is far quicker than loading them."""
    query = """SELECT seq, iif(confidence = 'unknown', NULL, party), session, facts FROM commits
        WHERE seq IN (SELECT value FROM json_each(?))"""
    return {
        seq: Maker(agent, session, *author_in(facts))
        for seq, agent, session, facts in db.execute(query, (str(seqs),))
    }
