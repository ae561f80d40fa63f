"""Who changed files in which checkout, and when. It shows cheaply that most agents work alone."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import orjson

from ...facts.calls.reading import LONGEST_CALL
from ...facts.calls.table import name_hash
from ...index.context import Context
from ...index.rows import insert_one
from ...index.sessions.parties import SessionFacts
from ...index.spans import Span, widen
from .siblings import worker_of

SCHEMA = """
CREATE TABLE work_editors (
    id INTEGER PRIMARY KEY, value BLOB UNIQUE, place INT, unplaced TEXT, first_at INT, last_at INT);
CREATE INDEX work_editors_place ON work_editors (place, last_at);
CREATE INDEX work_editors_unplaced ON work_editors (unplaced) WHERE unplaced IS NOT NULL;
"""
"""A `place` is the key of a checkout, or 0. `unplaced` is the session that may yet say which."""
_EDITORS_CACHED = 20_000


class Editor(NamedTuple):
    """Who changed a file, and in which checkout. Many changes share one, so it is stored once."""

    repo: str | None
    worktree: str | None
    agent: str | None
    session: str | None


def name_key(name: str | None) -> int:
    return name_hash(name) if name else 0


def checkout_of(cx: Context, worktree: str | None, session: str | None) -> str | None:
    if worktree or not session:
        return worktree
    facts = cx.parties.session(session)
    return facts.worktree if facts else None


def register(cx: Context, editor: Editor) -> tuple[int, int]:
    """An editor's id and its place."""
    known: dict[Editor, tuple[int, int]] = cx.cache.setdefault("work_editor_ids", {})
    if (found := known.get(editor)) is None:
        if len(known) > _EDITORS_CACHED:
            known.clear()
        value, place = orjson.dumps(tuple(editor)), name_key(checkout_of(cx, editor.worktree, editor.session))
        insert_one(
            cx.db,
            "work_editors",
            "IGNORE",
            value=value,
            place=place,
            unplaced=None if place else editor.session,
        )
        (id,) = cx.db.execute("SELECT id FROM work_editors WHERE value = ?", (value,)).fetchone()
        found = known[editor] = (id, place)
    return found


def place_anew(cx: Context, sessions: dict[str, SessionFacts]) -> list[Span]:
    """Move what these sessions did to the checkouts that they have only now named. Returns when it was."""
    named = orjson.dumps([id for id, facts in sessions.items() if facts.worktree]).decode()
    query = "SELECT h.id, unplaced FROM json_each(?) j CROSS JOIN work_editors h ON unplaced = j.value"
    spans = []
    for id, session in cx.db.execute(query, (named,)).fetchall():
        facts = sessions[session]
        place, span = name_key(facts.worktree), (facts.first_at - LONGEST_CALL, facts.last_at + LONGEST_CALL)
        cx.db.execute("UPDATE work_editors SET place = ?, unplaced = NULL WHERE id = ?", (place, id))
        for table in ("work_changes", "work_acts"):
            update = f"UPDATE {table} SET place = ? WHERE place = 0 AND at BETWEEN ? AND ? AND editor = ?"
            cx.db.execute(update, (place, *span, id))
        cx.cache.pop("work_editor_ids", None)
        spans.append(span)
    return spans


def get_editor(cx: Context, id: int) -> Editor:
    editors: dict[int, Editor] = cx.cache.setdefault("work_editors", {})
    if (editor := editors.get(id)) is None:
        if len(editors) > _EDITORS_CACHED:
            editors.clear()
        row = cx.db.execute("SELECT value FROM work_editors WHERE id = ?", (id,)).fetchone()
        editor = editors[id] = Editor(*orjson.loads(row[0]))
    return editor


def note_presence(cx: Context, changes: Iterable[tuple[int, int]]) -> None:
    """Take in the editor and the time of some changes."""
    spans: dict[int, Span] = {}
    for editor, at in changes:
        widen(spans, editor, at)
    cx.db.executemany(
        "UPDATE work_editors SET first_at = min(coalesce(first_at, ?1), ?1),"
        " last_at = max(coalesce(last_at, ?2), ?2) WHERE id = ?3",
        [(*span, editor) for editor, span in spans.items()],
    )


def may_be_shared(cx: Context, worker: str | None, worktree: str | None, start: int, end: int) -> bool:
    """False only if no other party or subagent changed a file in a checkout between two times."""
    if worktree is None:
        return True
    query = "SELECT id FROM work_editors WHERE place = ? AND last_at >= ? AND first_at <= ?"
    for place in (name_key(worktree), 0):
        for (id,) in cx.db.execute(query, (place, start, end)):
            editor = get_editor(cx, id)
            if worker_of(cx, editor.agent, editor.session) not in (None, worker):
                return True
    return False


def have_rivals(cx: Context, editors: list[Editor], committers: set[str]) -> bool:
    """Whether any of these editors may have met another party's work: in one checkout, or in a commit."""
    parties: dict[str | None, set[str | None]] = defaultdict(set)
    for editor in editors:
        parties[checkout_of(cx, editor.worktree, editor.session)].add(
            worker_of(cx, editor.agent, editor.session)
        )
    anywhere = committers | parties.get(None, set())
    return any(len(here | anywhere) > 1 for here in parties.values())
