"""The findings table: what stands, what was withdrawn, and what the operator said of each."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

from ....schemas.findings import SEVERITIES, Alert, Claim, Dispute, Finding, Status
from ....schemas.fleet import Episode, Spread, Statement
from ....schemas.markets import Agreement
from ....schemas.wording import search_terms
from ..rows import insert_many, insert_one

F = TypeVar("F", bound=Finding)

MODELS: dict[str, type[Finding]] = {
    model.TYPE: model for model in (Alert, Dispute, Claim, Episode, Spread, Statement, Agreement)
}

SCHEMA = """
CREATE TABLE IF NOT EXISTS findings (
    id TEXT PRIMARY KEY, stage TEXT, subject TEXT, type TEXT, label TEXT, rank INT,
    at INT, last_at INT, repo TEXT, data TEXT, withdrawn_by INT);
CREATE INDEX IF NOT EXISTS findings_subject ON findings (stage, subject);
CREATE INDEX IF NOT EXISTS findings_time ON findings (type, last_at);
CREATE TABLE IF NOT EXISTS finding_links (
    finding TEXT, kind TEXT, value TEXT, PRIMARY KEY (kind, value, finding)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS finding_links_owner ON finding_links (finding);
CREATE TABLE finding_status (finding TEXT PRIMARY KEY, status TEXT, note TEXT, at INT, until INT);
"""

# A finding that recurs after it was closed is open again; a mute runs out.
_STATUS = """CASE
    WHEN withdrawn_by IS NOT NULL THEN 'withdrawn'
    WHEN s.status IS NULL OR s.until <= :now THEN 'open'
    WHEN s.status IN ('acknowledged', 'resolved', 'false') AND f.last_at > s.at THEN 'open'
    ELSE s.status END"""
_FROM = "findings f LEFT JOIN finding_status s ON s.finding = f.id"
_SELECT = f"SELECT type, data, withdrawn_by, note, {_STATUS} AS status FROM {_FROM}"

_HOLDS_EVERY_WORD = """NOT EXISTS (SELECT 1 FROM json_each(:words) word WHERE NOT EXISTS (
    SELECT 1 FROM json_tree(data) part WHERE part.type = 'text' AND instr(lower(part.atom), lower(word.value))))"""

KEPT = ("findings", "finding_links")
"""When all is derived again, these tables stay, so that what is not found again is shown as withdrawn."""
WITHDRAW_ALL = "UPDATE findings SET withdrawn_by = coalesce(withdrawn_by, {seq})"

STANDING: tuple[Status, ...] = ("open", "acknowledged", "resolved", "false", "muted", "allowed")


class Findings:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def replace(self, stage: str, subject: str, findings: Iterable[Finding], seq: int) -> list[Finding]:
        """Make these the findings of a subject. Returns those that are new, changed or withdrawn."""
        before = {
            row["id"]: row
            for row in self._db.execute(
                "SELECT id, type, data FROM findings WHERE stage = ? AND subject = ? AND withdrawn_by IS NULL",
                (stage, subject),
            )
        }
        changed = []
        for finding in findings:
            data = finding.model_dump_json()
            old = before.pop(finding.id, None)
            if old is None or old["data"] != data:
                self._write(stage, subject, finding, data)
                changed.append(finding)
        for gone in before.values():
            self._db.execute("UPDATE findings SET withdrawn_by = ? WHERE id = ?", (seq, gone["id"]))
            changed.append(_parse(gone).model_copy(update={"status": "withdrawn"}))
        return changed

    def _write(self, stage: str, subject: str, finding: Finding, data: str) -> None:
        severity = getattr(finding, "severity", None)
        rank = SEVERITIES.index(severity) if severity else 0
        last_at = max(finding.at, finding.last_at or finding.at)
        insert_one(
            self._db,
            "findings",
            "REPLACE",
            id=finding.id,
            stage=stage,
            subject=subject,
            type=finding.TYPE,
            label=finding.label,
            rank=rank,
            at=finding.at,
            last_at=last_at,
            repo=finding.repo,
            data=data,
        )
        links = {
            "party": [*finding.parties, getattr(finding, "agent", None)],
            "session": finding.sessions,
            "commit": finding.commits,
            "path": finding.paths,
        }
        self._db.execute("DELETE FROM finding_links WHERE finding = ?", (finding.id,))
        insert_many(
            self._db,
            "finding_links",
            "finding, kind, value",
            [(finding.id, kind, value) for kind, values in links.items() for value in values if value],
            "IGNORE",
        )

    def set_status(self, finding: str, status: Status, note: str, at: int, until: int | None = None) -> None:
        """Note the operator's word on a finding, which need not have been found yet."""
        insert_one(
            self._db,
            "finding_status",
            "REPLACE",
            finding=finding,
            status=status,
            note=note,
            at=at,
            until=until,
        )

    def get(self, finding: str, now: int = 0) -> Finding | None:
        row = self._db.execute(f"{_SELECT} WHERE id = :id", {"id": finding, "now": now}).fetchone()
        return row and _with_status(row)

    def ids_starting(self, start: str, model: type[Finding] = Finding) -> list[str]:
        """Up to two ids that begin so, with or without the word before their dash. A whole id is the only answer."""
        if self._db.execute("SELECT 1 FROM findings WHERE id = ?", (start,)).fetchone():
            return [start]
        query = """SELECT id FROM findings f WHERE instr(id, :start) IN (1, instr(id, '-') + 1)
            AND (:type IS NULL OR :type = (SELECT type FROM findings WHERE id = f.id)) LIMIT 2"""
        values = {"start": start, "type": getattr(model, "TYPE", None)}
        return [row[0] for row in self._db.execute(query, values)]

    def select(
        self,
        model: type[F],
        *,
        limit: int | None = None,
        offset: int = 0,
        worst_first: bool = False,
        **filters: Any,
    ) -> list[F]:
        """Findings of one type, newest first. See `_where` for the filters."""
        where, values = _where(model, **filters)
        order = "rank DESC, last_at DESC, id" if worst_first else "last_at DESC, id"
        rows = self._db.execute(
            f"{_SELECT} WHERE {where} ORDER BY {order} LIMIT :limit OFFSET :offset",
            {**values, "limit": -1 if limit is None else limit, "offset": offset},
        )
        return [finding for row in rows if isinstance(finding := _with_status(row), model)]

    def ids(self, model: type[Finding], label: str | None = None) -> list[str]:
        """Of the standing findings of one type, and perhaps one label."""
        query = (
            "SELECT id FROM findings WHERE type = ? AND coalesce(label = ?, true) AND withdrawn_by IS NULL"
        )
        return [row[0] for row in self._db.execute(query, (model.TYPE, label))]

    def subject_of(self, finding: str, stage: str) -> str | None:
        row = self._db.execute(
            "SELECT subject FROM findings WHERE id = ? AND stage = ?", (finding, stage)
        ).fetchone()
        return row and row[0]

    def names_party(self, party: str) -> bool:
        return bool(
            self._db.execute(
                "SELECT 1 FROM finding_links WHERE kind = 'party' AND value = ?", (party,)
            ).fetchone()
        )

    def stored(self) -> Iterator[dict[str, Any]]:
        """Every finding, withdrawn or not, with its `data` as plain JSON."""
        rows = self._db.execute("SELECT id, type, label, at, repo, data, withdrawn_by FROM findings")
        return ({**row, "data": json.loads(row["data"])} for row in rows)

    def types(self) -> list[str]:
        query = "SELECT 1 FROM findings WHERE type = ? AND withdrawn_by IS NULL"
        return [type for type in MODELS if self._db.execute(query, (type,)).fetchone()]

    def standing(self) -> int:
        return self._db.execute("SELECT count(*) FROM findings WHERE withdrawn_by IS NULL").fetchone()[0]

    def count(self, model: type[Finding], **filters: Any) -> dict[str, int]:
        """How many findings of one type there are under each label."""
        where, values = _where(model, **filters)
        rows = self._db.execute(f"SELECT label, count(*) FROM {_FROM} WHERE {where} GROUP BY 1", values)
        return dict(map(tuple, rows))


def _where(
    model: type[Finding],
    *,
    since: int | None = None,
    until: int | None = None,
    repo: str | None = None,
    agent: str | None = None,
    session: str | None = None,
    commit: str | None = None,
    path: str | None = None,
    words: str | None = None,
    labels: Sequence[str] = (),
    least_severity: str | None = None,
    statuses: Sequence[str] = STANDING,
    now: int = 0,
) -> tuple[str, dict[str, Any]]:
    def linked(kinds: str, name: str) -> str:
        return f"id IN (SELECT finding FROM finding_links WHERE kind IN ({kinds}) AND value = :{name})"

    rank = SEVERITIES.index(least_severity) if least_severity in SEVERITIES else None
    optional = {
        "since": (since, "last_at >= :since"),
        "until": (until, "f.at <= :until"),
        "repo": (repo, "(repo IS NULL OR repo = :repo)"),
        "agent": (agent, linked("'party', 'session'", "agent")),
        "session": (session, linked("'session'", "session")),
        "commit": (commit, linked("'commit'", "commit")),
        "path": (path, linked("'path'", "path")),
        "words": (words and json.dumps(search_terms(words)), _HOLDS_EVERY_WORD),
        "rank": (rank, "rank >= :rank"),
    }
    values: dict[str, Any] = {name: value for name, (value, _) in optional.items() if value is not None}
    # A link names few findings, so let it lead the search; `+` keeps SQLite off the index on type.
    narrow = commit is not None or session is not None or path is not None
    clauses = ["+type = :type" if narrow else "type = :type", *(optional[name][1] for name in values)]
    for name, column, choices in (("label", "label", labels), ("status", _STATUS, statuses)):
        if choices:
            clauses.append(f"{column} IN ({', '.join(f':{name}{n}' for n in range(len(choices)))})")
            values |= {f"{name}{n}": choice for n, choice in enumerate(choices)}
    return " AND ".join(clauses), {**values, "type": model.TYPE, "now": now}


def _parse(row: sqlite3.Row) -> Finding:
    return MODELS[row["type"]].model_validate_json(row["data"])


def _with_status(row: sqlite3.Row) -> Finding:
    finding = _parse(row)
    finding.status = row["status"]
    if row["withdrawn_by"] is not None:
        finding.status_note = (
            f"Withdrawn: it no longer holds with the evidence up to event {row['withdrawn_by']}."
        )
    elif row["status"] != "open":
        finding.status_note = row["note"]
    return finding
