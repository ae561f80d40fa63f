"""Which sessions of the agent clients edited each file."""

from typing import NamedTuple

from ..index.context import Context
from ..index.rows import insert_many
from ..index.stage import Batch, Stage
from .calls import once
from .calls.model import text

_MOST = 50


class Edit(NamedTuple):
    path: str
    at: int
    seq: int
    session: str
    worktree: str | None
    call_id: str | None
    op: str
    added: str
    """Line hashes, for a Markdown file only: it may hold instructions."""


class Edits(Stage):
    name = "session_edits"
    schema = """
    CREATE TABLE session_edits (
        path TEXT, at INT, seq INT, session TEXT, worktree TEXT, call_id TEXT, op TEXT, added TEXT,
        PRIMARY KEY (path, at, seq)) WITHOUT ROWID;
    """

    def update(self, batch: Batch) -> None:
        edits = [
            Edit(
                body["path"], entry.at, entry.seq, entry.session, text(body.get("worktree")), text(body.get("call_id")),
                body.get("op", "modify"), body.get("added", "") if body["path"].endswith((".md", ".mdc")) else "",
            )
            for entry in once(batch, "edit")
            if "seen_by" in (body := entry.body) and entry.session
        ]  # fmt: skip
        insert_many(self.db, "INSERT INTO session_edits", edits)
        batch.changed("session_edit").update((edit.seq, edit) for edit in edits)


def edits_to(cx: Context, path: str, start: int, end: int) -> list[Edit]:
    """The latest edits of a path between two times, newest first. A folder ends with `/`."""
    last = path + "\U0010ffff" if path.endswith("/") else path
    query = (
        "SELECT * FROM session_edits WHERE path BETWEEN ? AND ? AND at BETWEEN ? AND ?"
        f" ORDER BY at DESC, seq DESC LIMIT {_MOST}"
    )
    return [Edit(*row) for row in cx.db.execute(query, (path, last, start, end))]
