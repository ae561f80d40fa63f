"""Who is who: from a session, or a name, to the party that answers for it."""

import sqlite3
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace

from ....schemas.entry import Entry

_DEEPEST = 32
_NAMING = frozenset({"agent", "holder", "issuer", "to"})
SCHEMA = """
CREATE TABLE sessions (
    session TEXT PRIMARY KEY, party TEXT, name TEXT, tag TEXT, client TEXT, model TEXT, parent TEXT,
    team TEXT, goal TEXT, repo TEXT, worktree TEXT, first_at INT, last_at INT, ended_at INT,
    first_seq INT, end_seq INT);
CREATE INDEX sessions_party ON sessions (party, last_at);
CREATE INDEX sessions_parent ON sessions (parent);
CREATE INDEX sessions_tag ON sessions (tag);
CREATE INDEX sessions_time ON sessions (last_at);
CREATE TABLE session_ends (session TEXT, at INT, seq INT, PRIMARY KEY (session, at)) WITHOUT ROWID;
CREATE TABLE session_processes (process TEXT PRIMARY KEY, session TEXT) WITHOUT ROWID;
CREATE TABLE agents (name TEXT PRIMARY KEY, model TEXT, first_at INT, last_at INT) WITHOUT ROWID;
"""


def composed(name: str) -> str:
    """One spelling for a name whose accents may be letters of their own, as macOS writes them."""
    return name if name.isascii() else unicodedata.normalize("NFC", name)


def with_composed_names(entry: Entry) -> Entry:
    body, changed = entry.body, {}
    for field in _NAMING & body.keys():
        if isinstance(value := body[field], str):
            spelt = composed(value)
        elif isinstance(value, list):
            spelt = [composed(one) if isinstance(one, str) else one for one in value]
        else:
            continue
        if spelt != value:
            changed[field] = spelt
    return (
        replace(entry, agent=entry.agent and composed(entry.agent), body=body | changed) if changed else entry
    )


@dataclass(slots=True)
class SessionFacts:
    """A row of `sessions`. `name` is the name that it was given; `tag` is the short hash of its id."""

    session: str
    party: str
    name: str | None
    tag: str
    client: str | None
    model: str | None
    parent: str | None
    team: str | None
    goal: str | None
    repo: str | None
    worktree: str | None
    first_at: int
    last_at: int
    ended_at: int | None
    """The last end on record. The session was resumed if `last_at` is well past it."""
    first_seq: int
    end_seq: int | None


class Parties:
    """A party's name can change as more is learned of a session. So a stage stores an event's `agent`
    and `session` as they came, asks for the party when it judges, and judges again in the `party` windows.
    """

    def __init__(self, db: sqlite3.Connection, depends_on: Callable[[str], None]) -> None:
        self._db, self._depends_on = db, depends_on
        self._sessions: dict[str, SessionFacts | None] = {}

    def forget(self) -> None:
        self._sessions.clear()

    def session(self, session: str) -> SessionFacts | None:
        if session not in self._sessions:
            row = self._db.execute("SELECT * FROM sessions WHERE session = ?", (session,)).fetchone()
            self._sessions[session] = row and SessionFacts(*row)
        return self._sessions[session]

    def remember(self, facts: SessionFacts) -> None:
        self._sessions[facts.session] = facts

    def name(self, agent: str | None, session: str | None) -> str | None:
        """The party behind an `agent` and a `session` field."""
        if agent or not session:
            return composed(agent) if agent else None
        facts = self.session(session)
        return facts.party if facts else session

    def of(self, entry: Entry) -> str | None:
        return self.name(entry.agent, entry.session)

    def resolve(self, name_or_session: str) -> str:
        """The party meant by a name or a session id, as in `--agent`, `holder` or `to`."""
        facts = self.session(name_or_session)
        return facts.party if facts else composed(name_or_session)

    def sessions_of(self, party: str) -> list[str]:
        return [row[0] for row in self._db.execute("SELECT session FROM sessions WHERE party = ?", (party,))]

    def sessions_in(self, worktree: str) -> list[str]:
        return [
            row[0] for row in self._db.execute("SELECT session FROM sessions WHERE worktree = ?", (worktree,))
        ]

    def refile(self, facts: SessionFacts, repo: str | None) -> None:
        facts.repo = repo
        self._db.execute("UPDATE sessions SET repo = ? WHERE session = ?", (repo, facts.session))

    def family(self, session: str) -> list[str]:
        """The session, its subagents, and theirs."""
        found = [session]
        for parent in found:
            children = self._db.execute("SELECT session FROM sessions WHERE parent = ?", (parent,))
            found += [row[0] for row in children if row[0] != session]
        return found

    def lineage(self, session: str) -> list[str]:
        """The session, its parent, and so on up."""
        line = [session]
        while len(line) < _DEEPEST and (facts := self.session(line[-1])):
            if not facts.parent or facts.parent in line:
                break
            line.append(facts.parent)
        return line

    def end_after(self, session: str, at: int) -> tuple[int, int] | None:
        """The time and `seq` of the session's first end at or after a time."""
        row = self._db.execute(
            "SELECT at, seq FROM session_ends WHERE session = ? AND at >= ? ORDER BY at LIMIT 1",
            (session, at),
        ).fetchone()
        return row and (row[0], row[1])

    def running_as(self, processes: list[str]) -> str | None:
        """The session of the first of these processes (`pid:starttime`) that is on record as an agent's."""
        query = "SELECT session FROM session_processes WHERE process = ?"
        return next((row[0] for process in processes for row in self._db.execute(query, (process,))), None)

    def is_named(self, party: str) -> bool:
        """Whether it was given its name, and is not just a session of a client."""
        return bool(self._db.execute("SELECT 1 FROM agents WHERE name = ?", (party,)).fetchone())

    def is_agent(self, name: str) -> bool:
        """Whether a name or id is on record as an agent's."""
        self._depends_on(f"agent:{name}")
        query = "SELECT 1 FROM agents WHERE name = :n UNION ALL SELECT 1 FROM sessions WHERE party = :n"
        return bool(self.session(name) or self._db.execute(query, {"n": composed(name)}).fetchone())

    def model(self, party: str) -> str | None:
        row = self._db.execute(
            "SELECT model FROM sessions WHERE party = :n AND model IS NOT NULL"
            " UNION ALL SELECT model FROM agents WHERE name = :n LIMIT 1",
            {"n": party},
        ).fetchone()
        return row and row[0]
