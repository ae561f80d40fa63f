"""Authorship that git-ai, Entire and Agent Trace recorded, joined to the commits that it is about."""

import re
from typing import NamedTuple, cast

import orjson

from ....schemas.entry import Entry
from ....schemas.git import Contributor, NoteEvent
from ...index.context import Context
from ...index.rows import insert_many, insert_one
from .graph import Graph
from .model import Commit
from .ownership import LineIndex
from .signals import Signal, identities
from .store import FILES, name_key, seq_of

SCHEMA = """
CREATE TABLE commit_notes (key INT, seq INT, note BLOB, PRIMARY KEY (key, seq)) WITHOUT ROWID;
CREATE TABLE traced_edits (path INT, base TEXT, at INT, seq INT, contributors BLOB);
CREATE INDEX traced_edits_path ON traced_edits (path, at);
"""
_MOST = 50


class Noted(NamedTuple):
    signal: Signal
    seq: int | None


def add_note(cx: Context, entry: Entry) -> tuple[list[str], list[int]]:
    """Returns the checkpoint ids, and the commits, whose attribution this may change."""
    note, repo = cast(NoteEvent, entry.body), entry.repo or ""
    contributors, paths, sha = note.get("contributors", []), note.get("paths", []), note.get("commit", "")
    if note.get("format") == "agent-trace":
        index, at = LineIndex(cx, repo), entry.at if entry.time is None else entry.time
        ids = [index.path_id(path) for path in paths]
        rows = [(id, sha, at, entry.seq, orjson.dumps(contributors)) for id in ids]
        insert_many(cx.db, "traced_edits", "path, base, at, seq, contributors", rows)
        since = f"SELECT seq FROM commit_files WHERE path = ? AND at >= ? - 1000000 ORDER BY at LIMIT {_MOST}"
        return [], [row[0] for id in ids for row in cx.db.execute(since, (id, at))]
    subject = note.get("checkpoint") or sha
    kept = orjson.dumps((contributors, paths if "checkpoint" in note else []))
    insert_one(cx.db, "commit_notes", key=name_key(f"{repo} {subject}"), seq=entry.seq, note=kept)
    return (
        ([subject], []) if "checkpoint" in note else ([], [seq] if (seq := seq_of(cx.db, repo, sha)) else [])
    )


def notes_on(cx: Context, commit: Commit, checkpoints: list[str]) -> list[Noted]:
    found = []
    if note := _latest(cx, commit.repo, commit.commit):
        found += _signals("its git-ai note", *note[:2])
    for checkpoint in checkpoints:
        note = _latest(cx, commit.repo, checkpoint)
        if note is None:
            found.append(Noted(Signal("its Entire-Checkpoint trailer"), None))
        elif not note[2] or _paths(cx, commit) & set(note[2]):  # an id can be pasted into any message
            found += _signals("its Entire checkpoint", *note[:2])
    return found + _traced(cx, commit)


def _latest(cx: Context, repo: str, subject: str) -> tuple[int, list[Contributor], list[str]] | None:
    query = "SELECT seq, note FROM commit_notes WHERE key = ? ORDER BY seq DESC LIMIT 1"
    if row := cx.db.execute(query, (name_key(f"{repo} {subject}"),)).fetchone():
        contributors, paths = orjson.loads(row[1])
        return row[0], contributors, paths
    return None


def _paths(cx: Context, commit: Commit) -> set[str]:
    return {row[0] for row in cx.db.execute(f"SELECT p.path FROM {FILES} WHERE f.seq = ?", (commit.seq,))}


def _signals(where: str, seq: int, contributors: list[Contributor]) -> list[Noted]:
    known = identities()
    return [
        Noted(Signal(where, known.of_tool(who.get("tool", "")), None, _session(who), who.get("model")), seq)
        for who in contributors
        if who.get("tool", "").lower() not in known.people
    ]


def _session(who: Contributor) -> str | None:
    """Entire's older records put the date before the client's id."""
    return re.sub(r"^\d{4}-\d\d-\d\d-(?=[0-9a-f]{8}-)", "", who.get("session", "")) or None


def _traced(cx: Context, commit: Commit) -> list[Noted]:
    """A trace names HEAD at the time of the edit.

    The edit is in the first later commit that changes the file.
    """
    traced = (
        "SELECT path FROM commit_files f WHERE seq = ? AND EXISTS (SELECT 1 FROM traced_edits t"
        " WHERE t.path = f.path)"
        f" LIMIT {_MOST}"
    )
    edits = (
        "SELECT base, seq, contributors FROM traced_edits WHERE path = ? AND at <= ?"
        f" ORDER BY at DESC LIMIT {_MOST}"
    )
    found: list[Noted] = []
    for (path,) in cx.db.execute(traced, (commit.seq,)).fetchall():
        graph = Graph.of(cx)
        node = graph[commit.seq]
        previous = LineIndex(cx, commit.repo).last_change(node.parent, path)
        for base, seq, contributors in cx.db.execute(edits, (path, commit.claimed + 999_999)).fetchall():
            id = seq_of(cx.db, commit.repo, base)
            since_previous = id and (not previous or graph[id].depth >= previous[0].depth)
            if id and since_previous and graph.at_depth(node, graph[id].depth).id == id:
                found += _signals("an Agent Trace record", seq, orjson.loads(contributors))
    return found
