"""Agents' requests that a person settle something. Marks `appeal` with the `seq` of each that changes."""

from collections.abc import Iterator
from typing import NamedTuple

from ..index.context import Context
from ..index.rows import insert
from ..index.stage import Batch, Stage
from ..index.subjects import Subjects, instant, marked, selected
from ..parsing.hostility import calls_for_human
from .comments import comments_of
from .commits import message_of

_LONGEST = 2000


class Appeal(NamedTuple):
    seq: int
    party: str
    session: str | None
    repo: str | None
    at: int
    text: str


class Appeals(Stage):
    name = "appeals"
    schema = """
    CREATE TABLE appeals (seq INTEGER PRIMARY KEY, party TEXT, session TEXT, repo TEXT, at INT, text TEXT);
    CREATE INDEX appeals_party ON appeals (party, at);
    """

    def update(self, batch: Batch) -> None:
        self.follow_renames(batch, "appeals")
        rows = [
            Appeal(said.seq, said.party, said.session, said.repo, said.at, said.text[:_LONGEST])
            for said in batch.changed("said").values()
            # A question to its own user is ordinary talk, unless the agent runs under a name, as in a fleet.
            if (said.channel != "reply" or self.cx.parties.is_named(said.party))
            and calls_for_human(said.text)
        ]
        rows += self._in_commits(batch)
        insert(self.db, "appeals", rows, "IGNORE")
        batch.changed("appeal").update(dict.fromkeys(row.seq for row in rows))

    def _in_commits(self, batch: Batch) -> Iterator[Appeal]:
        entries = {entry.seq: entry for entry in batch.events("commit")}
        for commit in batch.changed("commit").values():
            if commit.first_scan:
                continue
            if entry := entries.get(commit.seq):
                texts = [text[:_LONGEST] for text in (message_of(self.cx, commit), *comments_of(entry))]
            else:  # it is attributed anew
                texts = [
                    row[0]
                    for row in self.db.execute(
                        "DELETE FROM appeals WHERE seq = ? RETURNING text", (commit.seq,)
                    )
                ]
            for text in filter(calls_for_human, texts) if commit.party else ():
                yield Appeal(
                    commit.seq, commit.party, commit.attribution.session, commit.repo, commit.at, text
                )


def _load(cx: Context, seq: str) -> Appeal | None:
    return next(
        (Appeal(*row) for row in cx.db.execute("SELECT * FROM appeals WHERE seq = ?", (int(seq),))), None
    )


APPEALS = Subjects(_load, marked("appeal"), selected("SELECT seq FROM appeals"), instant)
