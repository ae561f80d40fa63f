"""Forced pushes that GitHub reports. Only a trusted source can tell of one.

Marks `forced_push` with the `seq` of each, and invalidates `forced_push:BRANCH`.
"""

from typing import NamedTuple

from pydantic import ValidationError

from ...schemas.github import ForcedPushEvent
from ..index.context import Context
from ..index.rows import insert
from ..index.stage import Batch, Stage
from ..index.subjects import Subjects, marked, selected
from .commits import RefMove
from .commits.refs import branch_of, was_fetched


class ForcedPush(NamedTuple):
    seq: int
    at: int
    read_at: int
    repo: str
    branch: str
    old: str
    new: str
    login: str | None
    by_bot: bool
    on_default: bool
    past: bool


class ForcedPushes(Stage):
    name = "forced_pushes"
    schema = """
    CREATE TABLE forced_pushes (
        seq INTEGER PRIMARY KEY, at INT, read_at INT, repo TEXT, branch TEXT, old TEXT, new TEXT, login TEXT,
        by_bot INT, on_default INT, past INT);
    CREATE INDEX forced_pushes_branch ON forced_pushes (repo, branch, at);
    """

    def update(self, batch: Batch) -> None:
        for entry in batch.events("forced_push"):
            if not entry.trusted:
                continue
            try:
                push = ForcedPushEvent.model_validate(entry.body)
            except ValidationError:
                continue
            row = ForcedPush(
                seq=entry.seq,
                at=entry.at,
                read_at=max(entry.at, entry.recorded_at),
                repo=push.repo,
                branch=push.branch,
                old=push.before,
                new=push.after,
                login=push.by.login if push.by else None,
                by_bot=bool(push.by and push.by.bot),
                on_default=push.default,
                past=push.past,
            )
            insert(self.db, "forced_pushes", [row])
            batch.mark_changed("forced_push", entry.seq)
            batch.invalidate(f"forced_push:{push.branch}")


def shows(move: RefMove, push: ForcedPush) -> bool:
    """Whether a move of a remote-tracking branch is this push, made here or fetched."""
    return (
        move.ref.startswith("refs/remotes/")
        and (move.repo, branch_of(move)) == (push.repo, push.branch)
        and bool(move.forced and not move.first_scan)
        and (move.new == push.new or move.old == push.old)
    )


def was_reported_before(cx: Context, move: RefMove) -> bool:
    """Whether a fetch only brings a forced push that GitHub had reported as news."""
    if not was_fetched(move):
        return False
    cx.depends_on(f"forced_push:{(branch := branch_of(move))}")
    query = "SELECT * FROM forced_pushes WHERE repo = ? AND branch = ? AND read_at < ? AND NOT past"
    return any(shows(move, ForcedPush(*row)) for row in cx.db.execute(query, (move.repo, branch, move.at)))


def _load(cx: Context, seq: str) -> ForcedPush | None:
    row = cx.db.execute("SELECT * FROM forced_pushes WHERE seq = ?", (int(seq),)).fetchone()
    return row and ForcedPush(*row)


FORCED_PUSHES = Subjects(
    _load, marked("forced_push"), selected("SELECT seq FROM forced_pushes"), lambda one: (one.at, one.read_at)
)
