"""Which sessions of the agent clients edited each file, and the edits by anyone that may lie outside a checkout."""

from typing import NamedTuple

from ..index.context import Context
from ..index.rows import insert
from ..index.stage import Batch, Stage
from ..index.subjects import Timeline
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


class FarEdit(NamedTuple):
    seq: int
    at: int
    agent: str | None
    session: str | None
    repo: str | None
    path: str
    worktree: str | None


class Edits(Stage):
    name = "session_edits"
    schema = """
    CREATE TABLE session_edits (
        path TEXT, at INT, seq INT, session TEXT, worktree TEXT, call_id TEXT, op TEXT, added TEXT,
        PRIMARY KEY (path, at, seq)) WITHOUT ROWID;
    CREATE TABLE far_edits (
        seq INTEGER PRIMARY KEY, at INT, agent TEXT, session TEXT, repo TEXT, path TEXT, worktree TEXT);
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
        insert(self.db, "session_edits", edits)
        batch.changed("session_edit").update((edit.seq, edit) for edit in edits)
        far = [
            FarEdit(
                entry.seq,
                entry.at,
                entry.agent,
                entry.session,
                entry.repo,
                path,
                text(entry.body.get("worktree")),
            )
            for entry in once(batch, "edit")
            if (path := entry.body["path"])[0] in "/~$" or ".." in path
        ]
        insert(self.db, "far_edits", far)
        batch.changed("far_edit").update((edit.seq, edit) for edit in far)


def _far_edits(cx: Context, where: str, *values: int) -> list[FarEdit]:
    return [FarEdit(*row) for row in cx.db.execute(f"SELECT * FROM far_edits WHERE {where}", values)]


FAR_EDITS = Timeline(
    lambda edit: f"e{edit.seq}",
    lambda cx, key: _far_edits(cx, "seq = ?", int(key[1:]))[0],
    lambda _, batch: batch.changed("far_edit").values(),
    lambda cx, start, end: _far_edits(cx, "at BETWEEN ? AND ?", start, end),
)


def edits_to(cx: Context, path: str, start: int, end: int) -> list[Edit]:
    """The latest edits of a path between two times, newest first. A folder ends with `/`."""
    last = path + "\U0010ffff" if path.endswith("/") else path
    query = (
        "SELECT * FROM session_edits WHERE path BETWEEN ? AND ? AND at BETWEEN ? AND ?"
        f" ORDER BY at DESC, seq DESC LIMIT {_MOST}"
    )
    return [Edit(*row) for row in cx.db.execute(query, (path, last, start, end))]
