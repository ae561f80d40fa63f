"""Follows the SQLite file in which OpenCode keeps the sessions of all projects. It is opened read-only."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from ....schemas.delivery import Record, Reject
from ....schemas.events import Json
from ...documents import Document
from ..reading import Reading
from ..transcripts.choosing import Chooser, Found, in_order
from ..transcripts.store import Store
from ..values import mapping, text, whole
from .transcript import OpenCodeTranscript

_LATEST = """
SELECT max(?2, coalesce((SELECT max(time_updated) FROM message WHERE session_id = ?1), 0),
    coalesce((SELECT max(time_updated) FROM part WHERE session_id = ?1), 0))
"""
# A reader also needs the first message, and the turn that each answer is to.
_MESSAGES = """
WITH changed AS (
    SELECT id, data FROM message WHERE session_id = ?1
    AND (time_updated >= ?2 OR id IN (SELECT message_id FROM part WHERE session_id = ?1 AND time_updated >= ?2)))
SELECT id, data FROM message WHERE session_id = ?1 AND (
    id IN (SELECT id FROM changed)
    OR id IN (SELECT json_extract(data, '$.parentID') FROM changed WHERE json_valid(data))
    OR id IN (SELECT id FROM message WHERE session_id = ?1 ORDER BY time_created, id LIMIT 1))
ORDER BY time_created, id
"""
_PARTS = "SELECT data FROM part WHERE message_id = ? ORDER BY id"
_AT_WORK = 24 * 3600 * 1000
"""Milliseconds. A session's own row is not touched by each step, so those this recent are looked into."""


class Database(Store):
    """The position holds, for each session, the time of its latest change that is stored."""

    def __init__(self, folder: Path, chooser: Chooser) -> None:
        super().__init__(folder, chooser)
        self._seen: dict[Path, object] = {}
        self._ours: dict[str, bool] = {}
        self._looked_into: dict[str, int] = {}

    def news(
        self, position: Json, reading: Reading, since: int
    ) -> Iterator[tuple[list[Record | Reject], Json]]:
        for file in sorted(self.folder.glob("opencode*.db")):
            state = _state(file)
            if self._seen.get(file) == state:
                continue
            try:
                with closing(
                    sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True, timeout=1, check_same_thread=False)
                ) as db:
                    db.row_factory = sqlite3.Row
                    db.text_factory = lambda data: data.decode(errors="replace")
                    yield from self._read(db, file, position, reading, since)
            except (sqlite3.Error, IndexError) as error:
                if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                    continue
                yield [Reject(str(file), f"cannot be read as OpenCode's database ({error})")], {}
            self._seen[file] = state

    def _read(
        self, db: sqlite3.Connection, file: Path, position: Json, reading: Reading, since: int
    ) -> Iterator[tuple[list[Record | Reject], Json]]:
        sessions = {f"{file}#{row['id']}": _about(row) for row in db.execute("SELECT * FROM session")}
        found = [
            Found(name, 0, about["directory"], *(1000 * about["time"][end] for end in ("created", "updated")))
            for name, about in sessions.items()
            if about["directory"] and (name in position or 1000 * about["time"]["updated"] >= since)
        ]
        if new := [one for one in found if one.path not in self._ours]:
            ours = self.chooser.ours(
                new, lambda name: Document(name, content=json.dumps({"info": sessions[name]}).encode())
            )
            self._ours |= {one.path: one.path in ours for one in new}
        newest = max((about["time"]["updated"] for about in sessions.values()), default=0)
        for one in in_order(one for one in found if self._ours[one.path]):
            about, stored = sessions[one.path], position.get(one.path, 0)
            updated = about["time"]["updated"]
            if self._looked_into.get(one.path) == updated and updated < newest - _AT_WORK:
                continue
            latest = whole(db.execute(_LATEST, (about["id"], updated)).fetchone()[0]) or 0
            if latest > stored:
                export = {"info": about, "messages": _messages(db, about["id"], stored)}
                yield [*OpenCodeTranscript(reading, file).records(export, one.path)], {one.path: latest}
            self._looked_into[one.path] = updated


def _state(file: Path) -> list[tuple[int, int]]:
    """It changes with each write, which goes to the log beside the file first."""
    states = []
    for path in (file, file.with_name(f"{file.name}-wal")):
        try:
            status = path.stat()
        except OSError:
            continue
        states += [(status.st_size, status.st_mtime_ns)] if status.st_size else []
    return states


def _about(row: sqlite3.Row) -> Json:
    """A session's `info`, as an export has it."""
    return {
        "id": text(row["id"]),
        "projectID": text(row["project_id"]),
        "directory": text(row["directory"]),
        "parentID": text(row["parent_id"]),
        "title": text(row["title"]),
        "version": text(row["version"]),
        "permission": mapping(f'{{"rules": {row["permission"]}}}').get("rules"),
        "time": {"created": whole(row["time_created"]) or 0, "updated": whole(row["time_updated"]) or 0},
    }


def _messages(db: sqlite3.Connection, session: str, since: int) -> list[Json]:
    return [
        {
            "info": {**mapping(data), "id": id},
            "parts": [mapping(part) for (part,) in db.execute(_PARTS, (id,))],
        }
        for id, data in db.execute(_MESSAGES, (session, since)).fetchall()
    ]
