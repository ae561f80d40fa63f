"""What agents said, and who could hear it.

Marks `said` (`seq` to `Said`) for each new message of an agent. Those to other agents are also kept.
"""

import sqlite3
from typing import NamedTuple

from ...schemas.entry import Entry
from ..index.context import Context, same_repo
from ..index.rows import insert
from ..index.stage import Batch, Stage
from ..parsing.text import PEOPLE, means_everyone
from .calls import once

_LONGEST = 2000
_MOST_READ = 2000


class Said(NamedTuple):
    at: int
    seq: int
    party: str
    session: str | None
    repo: str | None
    recipients: str
    """One a line. Empty for a message to everyone."""
    channel: str | None
    text: str

    @property
    def to(self) -> list[str]:
        return self.recipients.split("\n") if self.recipients else []

    @property
    def to_agents(self) -> bool:
        return self.channel != "reply" and not (self.recipients and PEOPLE.issuperset(self.to))

    def addresses(self, cx: Context, party: str) -> bool:
        return any(cx.parties.resolve(name) == party for name in self.to)

    def reaches(self, cx: Context, party: str, repo: str | None = None) -> bool:
        if party == self.party or not self.to_agents:
            return False
        return self.addresses(cx, party) if self.recipients else same_repo(self.repo, repo)


class Talk(Stage):
    name = "talk"
    schema = """
    CREATE TABLE talk (
        at INT, seq INT, party TEXT, session TEXT, repo TEXT, recipients TEXT, channel TEXT, text TEXT,
        PRIMARY KEY (at, seq)) WITHOUT ROWID;
    CREATE INDEX talk_party ON talk (party, at);
    """

    def update(self, batch: Batch) -> None:
        self.follow_renames(batch, "talk")
        said = batch.changed("said")
        for entry in once(batch, "message"):
            body = entry.body
            if (
                body.get("channel") in ("prompt", "spawn")
                or by_a_person(entry)
                or body.get("origin") == "system"
            ):
                continue
            if party := self.cx.parties.of(entry):
                to = [name.lstrip("@") for name in body.get("to", ())[:100]]
                everyone = means_everyone(to)
                said[entry.seq] = Said(
                    entry.at, entry.seq, party, entry.session, entry.repo, "" if everyone else "\n".join(to),
                    body.get("channel"), body.get("text", ""),
                )  # fmt: skip
        rows = [one._replace(text=one.text[:_LONGEST]) for one in said.values() if one.to_agents and one.text]
        insert(self.db, "talk", rows)


def by_a_person(entry: Entry) -> bool:
    """Whether a person is known to have written it: on a trusted source, or by an agent client's report."""
    said_human = entry.body.get("origin") == "human" or (entry.agent or "").lower() in PEOPLE
    return said_human and (entry.trusted or entry.body.get("channel") == "prompt")


def said_between(
    cx: Context, start: int, end: int, party: str | None = None, holding: tuple[str, ...] = ()
) -> list[Said]:
    """Messages to agents between two times, oldest first: by one party, or holding any of some words."""
    where = "at BETWEEN ? AND ?"
    if party:
        where += " AND party = ?"
    if holding:
        where += f" AND ({' OR '.join(['instr(lower(text), lower(?))'] * len(holding))})"
    rows: list[sqlite3.Row] = cx.db.execute(
        f"SELECT * FROM talk WHERE {where} ORDER BY at DESC, seq DESC LIMIT {_MOST_READ}",
        (start, end, *filter(None, [party]), *holding),
    ).fetchall()
    return [Said(*row) for row in reversed(rows)]


def said_at(cx: Context, at: int, seq: int) -> Said | None:
    return next(
        (Said(*row) for row in cx.db.execute("SELECT * FROM talk WHERE at = ? AND seq = ?", (at, seq))), None
    )
