"""The first stage: keeps the table of sessions, and names the party of each.

Marks `session` (id to `SessionFacts`) for every session with a new event, and `party` (id to the
old name) when a known session changes party. Invalidates `party` over the life of such a session, and
`session_end` from each end onward.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import fields
from hashlib import sha256
from itertools import chain, starmap
from operator import attrgetter

from ....schemas.entry import Entry
from ....schemas.times import FOREVER
from ..rows import insert_many, insert_one
from ..stage import Batch, Stage
from . import naming
from .parties import SCHEMA, SessionFacts

_COLUMNS = [field.name for field in fields(SessionFacts)]
_ROW = attrgetter(*_COLUMNS)
# These name a session without showing it at work: the name may be the subject of an act, or forged.
_NOT_ACTIVITY = frozenset({"commit", "note", "ref", "coverage", "ruling", "triage", "token", "config"})
_TRAITS = ("client", "model", "worktree", "root")


class Sessions(Stage):
    name = "sessions"
    schema = SCHEMA + naming.SCHEMA

    def update(self, batch: Batch) -> None:
        seen: dict[str, SessionFacts] = batch.changed("session")
        named: dict[str, list[Entry]] = defaultdict(list)
        for entry in batch.entries:
            if entry.kind in _NOT_ACTIVITY:
                continue
            if entry.session:
                if (facts := seen.get(entry.session)) is None:
                    facts = seen[entry.session] = self.cx.parties.session(entry.session) or self._new(entry)
                self._learn(batch, facts, entry)
            if entry.agent and (entry.session or entry.kind != "approval"):
                named[entry.agent].append(entry)
        insert_many(
            self.db,
            "agents",
            "name, model, first_at, last_at",
            starmap(_agent_row, named.items()),
            upsert="model = coalesce(model, excluded.model), first_at = min(first_at, excluded.first_at),"
            " last_at = max(last_at, excluded.last_at)",
        )
        for session, names in naming.note_names(self.db, chain.from_iterable(named.values())).items():
            if names != {seen[session].name}:
                seen[session].name = naming.name_of(self.db, session)
        self._rename(batch, list(seen.values()))
        self._save(seen.values())

    def _save(self, sessions: Iterable[SessionFacts]) -> None:
        insert_many(self.db, "sessions", ", ".join(_COLUMNS), map(_ROW, sessions), "REPLACE")

    def _new(self, entry: Entry) -> SessionFacts:
        session = entry.session or ""
        digest = sha256(session.encode(errors="replace")).hexdigest()
        # Two sessions must never share a name by chance, so a later one takes more digits.
        taken = "SELECT 1 FROM sessions WHERE tag = ?"
        tag = next(
            digest[:n] for n in range(4, 65, 2) if not self.db.execute(taken, (digest[:n],)).fetchone()
        )
        facts = SessionFacts(
            session, "", None, tag, None, None, None, None, None, None, None, entry.at, entry.at, None,
            entry.seq, None,
        )  # fmt: skip
        self._save([facts])
        self.cx.parties.remember(facts)
        return facts

    def _learn(self, batch: Batch, facts: SessionFacts, entry: Entry) -> None:
        if entry.at > facts.last_at:
            facts.last_at = entry.at
        elif entry.at < facts.first_at:
            facts.first_at = entry.at
        facts.repo = facts.repo or entry.repo
        if entry.kind != "session" and entry.body.keys().isdisjoint(_TRAITS):
            return
        facts.client = facts.client or _text(entry, "client")
        facts.model = facts.model or _text(entry, "model")
        facts.worktree = facts.worktree or _text(entry, "worktree")
        # A subagent's events name the top session as `root`, which serves until its own parent is known.
        if facts.parent is None and (root := _text(entry, "root")) not in (None, facts.session):
            facts.parent = root
        if entry.kind != "session":
            return
        if (parent := _text(entry, "parent")) not in (None, facts.session):
            facts.parent = parent
        facts.team = facts.team or _text(entry, "team")
        facts.goal = _text(entry, "goal") or facts.goal
        # Only the agent's own process counts: those above it, such as the terminal, are the operator's too.
        if process := _text(entry, "client_pid"):
            insert_one(self.db, "session_processes", "REPLACE", process=process, session=facts.session)
        if entry.body.get("action") == "end":
            insert_one(self.db, "session_ends", "IGNORE", session=facts.session, at=entry.at, seq=entry.seq)
            if facts.ended_at is None or entry.at > facts.ended_at:
                facts.ended_at, facts.end_seq = entry.at, entry.seq
            batch.mark_changed("session_end", facts.session, facts)
            batch.invalidate("session_end", entry.at, FOREVER)

    def _rename(self, batch: Batch, pending: list[SessionFacts]) -> None:
        while pending:
            facts = pending.pop()
            party = self._party(facts)
            if party == facts.party:
                continue
            if facts.party:
                batch.changed("party").setdefault(facts.session, facts.party)
            # Events may have named this id as a holder or a recipient before it was known as a session.
            batch.invalidate("party" if facts.party else "new_session", facts.first_at, facts.last_at)
            facts.party = party
            batch.mark_changed("session", facts.session, facts)
            children = self.db.execute("SELECT session FROM sessions WHERE parent = ?", (facts.session,))
            pending += [child for row in children.fetchall() if (child := self.cx.parties.session(row[0]))]

    def _party(self, facts: SessionFacts) -> str:
        """The nearest given name up the line of parents, or else the name of the topmost known session."""
        line = [
            known for id in self.cx.parties.lineage(facts.session) if (known := self.cx.parties.session(id))
        ]
        return next(
            (known.name for known in line if known.name), f"{line[-1].client or 'agent'}-{line[-1].tag}"
        )


def _agent_row(name: str, entries: list[Entry]) -> tuple[str, str | None, int, int]:
    times = [entry.at for entry in entries]
    model = next((entry.body["model"] for entry in entries if "model" in entry.body), None)
    return name, model, min(times), max(times)


def _text(entry: Entry, field: str) -> str | None:
    value = entry.body.get(field)
    return value if isinstance(value, str) and value else None
