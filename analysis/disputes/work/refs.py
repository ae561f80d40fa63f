"""The few ref moves that can take work, kept apart from the many that commits make."""

from collections.abc import Iterable

from ...facts.commits import RefMove, get_move
from ...index.context import Context
from ...index.rows import insert_one

SCHEMA = """
CREATE TABLE work_refs (seq INTEGER PRIMARY KEY, at INT, stash INT);
CREATE INDEX work_refs_time ON work_refs (at, stash);
CREATE TABLE work_checkouts (repo TEXT, worktree TEXT, first_seq INT, PRIMARY KEY (repo, worktree)) WITHOUT ROWID;
"""
STASH = "refs/stash"


def is_switch(move: RefMove) -> bool:
    return move.ref == "HEAD" and not move.first_scan and move.reason.startswith("checkout: moving")


def record(cx: Context, moves: Iterable[RefMove]) -> None:
    for move in moves:
        if move.dropped or move.ref == STASH or is_switch(move):
            insert_one(cx.db, "work_refs", "REPLACE", seq=move.seq, at=move.at, stash=move.ref == STASH)
        if move.ref == "HEAD" and move.worktree:
            insert_one(
                cx.db,
                "work_checkouts",
                repo=move.repo,
                worktree=move.worktree,
                first_seq=move.seq,
                upsert="first_seq = excluded.first_seq WHERE first_seq > excluded.first_seq",
            )


def between(cx: Context, start: int, end: int) -> list[int]:
    """The `seq` of each such move between two times."""
    return [
        row[0] for row in cx.db.execute("SELECT seq FROM work_refs WHERE at BETWEEN ? AND ?", (start, end))
    ]


def on_stash(cx: Context, repo: str | None, start: int, end: int) -> list[RefMove]:
    """The entries that were added to a stash or left it between two times, oldest first."""
    query = "SELECT seq FROM work_refs WHERE at BETWEEN ? AND ? AND stash ORDER BY at, seq"
    moves = (get_move(cx, row[0]) for row in cx.db.execute(query, (start, end)).fetchall())
    return [move for move in moves if move and repo in (None, move.repo)]


def has_several_checkouts(cx: Context, repo: str | None, seq: int) -> bool:
    """Whether that was on record of a repository before an event. With no name, of any."""
    query = (
        "SELECT 1 FROM work_checkouts WHERE coalesce(?, repo) = repo AND first_seq < ?"
        " GROUP BY repo HAVING count(*) > 1"
    )
    return bool(cx.db.execute(query, (repo, seq)).fetchone())


def is_only_checkout(cx: Context, repo: str, worktree: str, seq: int) -> bool:
    """Whether no other checkout of a repository was on record before an event."""
    query = "SELECT 1 FROM work_checkouts WHERE repo = ? AND worktree != ? AND first_seq < ?"
    return not cx.db.execute(query, (repo, worktree, seq)).fetchone()
