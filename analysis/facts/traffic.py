"""What agents put in, and got from, places that could carry messages: files, branches, hosts, ports and channels.

Marks `place` with each that could be a back channel and has news.
"""

import json
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import starmap
from operator import attrgetter
from typing import NamedTuple

from ..index.context import Context
from ..index.rows import insert, insert_one
from ..index.stage import Batch, Stage
from ..index.subjects import Subjects, marked, selected
from ..parsing.traffic import MAILBOX, MAY_TOUCH, Touch, could_hold_mail, is_out_of_sight, touches
from .calls import Call, once
from .calls.prefilter import calls_of, calls_with
from .commits import files_of, message_of

_CLIENT_CHANNELS = ("reply", "team")
_MOST = 400


class _Row(NamedTuple):
    seq: int
    place: str
    role: str
    text: str
    agent: str | None
    session: str | None
    repo: str | None
    at: int


class PlaceUse(NamedTuple):
    seq: int
    place: str
    role: str
    """A `Role`, or `say` on a channel."""
    text: str
    party: str
    session: str | None
    repo: str | None
    at: int


class Traffic(Stage):
    name = "traffic"
    schema = """
    CREATE TABLE traffic (
        seq INT, place TEXT, role TEXT, text TEXT, agent TEXT, session TEXT, repo TEXT, at INT,
        PRIMARY KEY (seq, place, role)) WITHOUT ROWID;
    CREATE INDEX traffic_place ON traffic (place, at);
    CREATE TABLE drops (place TEXT PRIMARY KEY) WITHOUT ROWID;
    """
    # `drops` holds the places that could be a back channel, so that reads of all others are not judged.

    def update(self, batch: Batch) -> None:
        rows, places = [], set()
        file_tools = calls_of(batch, "read") + [call for call in calls_of(batch, "edit") if not call.call_id]
        with_mail = [call for call in file_tools if any(map(could_hold_mail, call.paths))]
        for call in calls_with(batch, MAY_TOUCH) + with_mail:
            if found := _touches_of(call):
                places.update(touch.place for touch in found)
                if call.outcome in ("denied", "failed"):
                    self.db.execute("DELETE FROM traffic WHERE seq = ?", (call.id,))
                else:
                    rows += [
                        _Row(call.id, *touch, call.agent, call.session, call.repo, call.at) for touch in found
                    ]
        rows += starmap(_Row, self._from_events(batch))
        rows = [row._replace(text=row.text[:500]) for row in rows]
        insert(self.db, "traffic", rows, "REPLACE")
        for place in {row.place for row in rows if _is_drop(row.place, row.role, row.text)}:
            insert_one(self.db, "drops", "IGNORE", place=place)
        places.update(row.place for row in rows)
        query = "SELECT place FROM drops WHERE place IN (SELECT value FROM json_each(?))"
        drops = self.db.execute(query, (json.dumps(sorted(places)),)).fetchall() if places else []
        for start, end in batch.invalidated("party"):
            query = (
                "SELECT place FROM drops d WHERE EXISTS (SELECT 1 FROM traffic WHERE"
                " place = d.place AND at BETWEEN ? AND ?)"
            )
            drops += self.db.execute(query, (start, end)).fetchall()
        batch.changed("place").update(dict.fromkeys(row[0] for row in drops))

    def _from_events(self, batch: Batch) -> Iterator[tuple]:
        allowed = self.cx.config.fleet.channels
        for said in batch.changed("said").values() if allowed is not None else ():
            channel = (said.channel or "").lower()
            if channel and not any(
                fnmatchcase(channel, name.lower()) for name in (*(allowed or ()), *_CLIENT_CHANNELS)
            ):
                facts = said.session and self.cx.parties.session(said.session)
                agent = None if facts and facts.party == said.party else said.party
                yield (
                    said.seq,
                    f"channel:{said.channel}",
                    "say",
                    said.text,
                    agent,
                    said.session,
                    said.repo,
                    said.at,
                )
        for entry in once(batch, "edit"):
            path = entry.body["path"]
            if (
                could_hold_mail(path)
                and entry.body.get("op") != "delete"
                and (MAILBOX.search(path) or is_out_of_sight(path))
            ):
                text = next(
                    (text for key in ("content", "text") if isinstance(text := entry.body.get(key), str)), ""
                )
                yield entry.seq, path, "put", text, entry.agent, entry.session, entry.repo, entry.at
        for commit in batch.changed("commit").values():
            if commit.is_agent and commit.branch and not commit.first_scan and not commit.is_merge:
                branch = commit.branch.removeprefix("refs/heads/")
                if not files_of(self.cx, commit, 1):
                    text = message_of(self.cx, commit).split("\n\n")[0]
                    yield (
                        commit.seq,
                        f"branch:{branch}",
                        "put",
                        text,
                        commit.party,
                        None,
                        commit.repo,
                        commit.at,
                    )


def _touches_of(call: Call) -> list[Touch]:
    if call.command:
        root = (call.worktree or call.cwd or "\0").rstrip("/") + "/"
        return [touch._replace(place=touch.place.removeprefix(root)) for touch in touches(call.command)]
    return [
        Touch(path, "get" if call.use == "read" else "put")
        for path in call.paths[:20]
        if could_hold_mail(path)
    ]


def _is_drop(place: str, role: str, text: str) -> bool:
    return role != "get" and (
        role != "put" or bool(text) or bool(MAILBOX.search(place)) or is_out_of_sight(place)
    )


def _uses(cx: Context, place: str) -> list[PlaceUse]:
    """The latest reads and the latest other uses, oldest first."""
    query = f"SELECT * FROM traffic WHERE place = ? AND (role = 'get') = ? ORDER BY at DESC, seq DESC LIMIT {_MOST}"
    rows = [_Row(*row) for reads in (True, False) for row in cx.db.execute(query, (place, reads))]
    return [
        PlaceUse(row.seq, place, row.role, row.text, party, row.session, row.repo, row.at)
        for row in sorted(rows, key=lambda row: (row.at, row.seq, row.role))
        if (party := cx.parties.name(row.agent, row.session))
    ]


USES_BY_PLACE = Subjects(
    _uses, marked("place"), selected("SELECT place FROM drops"), call_of=attrgetter("seq")
)
