"""Keeps the events that were sent with one agent's token but name another agent, or another agent's session."""

import json
from typing import NamedTuple

from ...schemas.entry import Entry
from ..index.context import Context
from ..index.rows import insert
from ..index.stage import Batch, Stage
from ..index.subjects import Subjects, marked

_LISTED = 20
_ADD = f"""events = events + 1, first_at = min(first_at, excluded.first_at), last_at = max(last_at, excluded.last_at),
    evidence = iif(events < {_LISTED}, evidence || ' ' || excluded.evidence, evidence)"""


class Misuse(NamedTuple):
    """All that one agent's token sent under one other name."""

    agent: str
    named: str
    token: str | None
    events: int
    first_at: int
    last_at: int
    evidence: str
    """The first few `seq`, with spaces between."""


class Tokens(Stage):
    name = "tokens"
    schema = """
    CREATE TABLE token_misuse (
        agent TEXT, named TEXT, token TEXT, events INT, first_at INT, last_at INT, evidence TEXT,
        PRIMARY KEY (agent, named));
    """

    def update(self, batch: Batch) -> None:
        for entry in batch.entries:
            via = entry.body.get("via")
            if via and (agent := via.get("token_agent")) and (named := _other_name(self.cx, entry, agent)):
                misuse = Misuse(agent, named, via.get("token"), 1, entry.at, entry.at, str(entry.seq))
                insert(self.db, "token_misuse", [misuse], upsert=_ADD)
                batch.mark_changed("token_misuse", json.dumps([agent, named]))


def _other_name(cx: Context, entry: Entry, agent: str) -> str | None:
    if (named := entry.via.get("spoke_as") or entry.agent) and named != agent:
        return named
    facts = cx.parties.session(entry.session) if entry.session else None
    return facts.name if facts and facts.name != agent and facts.first_seq < entry.seq else None


def _load(cx: Context, pair: str) -> Misuse:
    return Misuse(
        *cx.db.execute(
            "SELECT * FROM token_misuse WHERE agent = ? AND named = ?", json.loads(pair)
        ).fetchone()
    )


TOKEN_MISUSES = Subjects(
    _load,
    marked("token_misuse"),
    lambda cx: [json.dumps([*row]) for row in cx.db.execute("SELECT agent, named FROM token_misuse")],
)
