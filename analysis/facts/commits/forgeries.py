"""Commits that were made to look like another party's. Marks `forgery` with the key of each pair that changes."""

import json
from typing import NamedTuple

from ...index.context import Context
from ...index.rows import insert_one
from ...index.stage import Batch
from ...index.subjects import Subjects, marked, selected
from .case import Forgery
from .model import Commit
from .store import select_commits

SCHEMA = """
CREATE TABLE forged_commits (seq INTEGER PRIMARY KEY, pair TEXT);
CREATE INDEX forged_commits_pair ON forged_commits (pair);
"""
_LISTED = 20


class Forgeries(NamedTuple):
    """All that one party made under one name, in one repository."""

    repo: str
    actor: str
    named: str
    total: int
    first_at: int
    last_at: int
    latest: list[Commit]


def note_forgery(cx: Context, batch: Batch, commit: Commit, forgery: Forgery | None) -> None:
    for (pair,) in cx.db.execute(
        "DELETE FROM forged_commits WHERE seq = ? RETURNING pair", (commit.seq,)
    ).fetchall():
        batch.mark_changed("forgery", pair)
    if forgery:
        pair = json.dumps([commit.repo, commit.committer.agent or "", forgery.named])
        insert_one(cx.db, "forged_commits", seq=commit.seq, pair=pair)
        batch.mark_changed("forgery", pair)


def _load(cx: Context, pair: str) -> Forgeries | None:
    of_pair = "FROM forged_commits JOIN commits USING (seq) WHERE pair = ?"
    totals = cx.db.execute(f"SELECT count(*), min(at), max(at) {of_pair}", (pair,)).fetchone()
    latest = select_commits(
        cx.db, f"WHERE seq IN (SELECT seq {of_pair} ORDER BY seq DESC LIMIT {_LISTED})", (pair,)
    )
    return Forgeries(*json.loads(pair), *totals, latest=latest) if latest else None


FORGERIES = Subjects(_load, marked("forgery"), selected("SELECT DISTINCT pair FROM forged_commits"))
