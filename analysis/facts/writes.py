"""One table of who wrote where: edits, the files of commits, and calls that use a shared resource.

Marks `write` ((seq, path) to `Write`) for each that is new or whose commit was attributed anew.
"""

import json
import posixpath
import re
import sqlite3
from collections.abc import Iterator
from typing import Literal, NamedTuple

import orjson

from ...schemas.entry import Entry
from ...schemas.times import DAY, HOUR, SECOND
from ..index.context import SAME_REPO, Context
from ..index.rows import insert, insert_one
from ..index.sessions.parties import SessionFacts
from ..index.sessions.queries import BY_PARTY
from ..index.stage import Batch, Stage
from ..parsing import shell
from ..parsing.patterns import is_resource, normal
from ..parsing.regexes import lazy_regex
from .calls import Call, once
from .calls.model import use_of
from .calls.table import name_hash
from .clock import Stamp
from .commits import TRIVIAL, Commit, FileChange, files_of, get_commit, split_hashes

_REDIRECT = lazy_regex(r"(?<=[^2&])>[^&]")
_WRITER = lazy_regex(r"\b(?:tee|rm|mv|cp) ")
_IN_PLACE = lazy_regex(r"-\w{0,9}[iI]")
NOT_WORK = lazy_regex(
    r"^(?:/|\.\./|\.\.?$|\.git/)|[$*]|\.(?:log|out|tmp|pid|pyc)$|__pycache__|node_modules|_cache\b|^(?:build|dist)\b"
)
_USUAL_REST = (None, None, 0, None)
"""The last fields of a stamp that was observed on this host."""
BY_CALL = ("call", "call delete")
"""The `op` of a write that only a tool call shows."""
_ONLY_LOOKS = lazy_regex(r"read|get|list|status|view|show|describe|search|grep", re.IGNORECASE)


SAME_EDIT = 10 * SECOND
"""An editing call and an `edit` event of its path that are this close are one edit."""
Kind = Literal["edit", "use", "commit", "carried", "history"]
"""`carried` is a commit's change that was made before, by the commit that it was rebased or picked from.
`history` is a commit of a first scan, or one that no agent is known to have made: it trespasses on nothing.
"""


class Write(NamedTuple):
    at: int
    seq: int
    path: str
    kind: Kind
    agent: str | None
    session: str | None
    repo: str | None
    op: str | None
    """`create`, `modify`, `delete`, or one of `BY_CALL`."""
    blob: int
    """A hash of the id of the content that it left, or 0."""
    sha: str | None
    until: int | None
    """For a write that was not seen live but is bounded by two looks: the latest that it can have been."""
    packed: str

    @property
    def stamp(self) -> Stamp:
        observed, lead, *rest = orjson.loads(self.packed)
        return Stamp(self.at, self.seq, observed, None if lead is None else self.at - lead, *rest)

    @classmethod
    def of(cls, row: sqlite3.Row) -> "Write":
        return cls(*row[: len(cls._fields)])


COLUMNS = """at INT, seq INT, path TEXT, kind TEXT, agent TEXT, session TEXT, repo TEXT, op TEXT, blob INT,
    sha TEXT, until INT, packed TEXT"""


class Writes(Stage):
    name = "writes"
    # Blobs are indexed within their hour, so that new rows go to a few pages however long the log is.
    schema = f"""
    CREATE TABLE writes ({COLUMNS}, PRIMARY KEY (at, seq, path)) WITHOUT ROWID;
    CREATE INDEX writes_blob ON writes (at / {HOUR}, blob) WHERE blob AND sha IS NULL;
    CREATE INDEX writes_bounded ON writes (until) WHERE until IS NOT NULL;
    CREATE TABLE written_commits (seq INTEGER PRIMARY KEY, at INT);
    """

    def update(self, batch: Batch) -> None:
        writes = [_from_event(entry, entry.body["path"], "edit") for entry in once(batch, "edit")]
        writes += _from_calls(batch)
        for commit in batch.changed("commit").values():
            writes += self._from_commit(commit)
        kept = batch.changed("write")
        kept.update({(write.seq, write.path): write for write in writes if write.path[0] != "/"})
        insert(self.db, "writes", kept.values(), "REPLACE")

    def _from_commit(self, commit: Commit) -> list[Write]:
        """Its writes, in place of any that it had."""
        stamp, seq = _commit_stamp(commit), commit.seq
        placed = "SELECT at FROM written_commits WHERE seq = ?1"
        self.db.execute(f"DELETE FROM writes WHERE at = ({placed}) AND seq = ?1", (seq,))
        insert_one(self.db, "written_commits", "REPLACE", seq=seq, at=stamp.at)
        live = commit.is_agent and not commit.first_scan
        sources = self._carried_lines(commit) if live else {}
        may_carry = commit.is_merge or sources
        whose = (commit.party, commit.attribution.session, commit.repo)
        rest = (commit.commit, _until(stamp) if live else None, _pack(stamp))
        writes = []
        for change in files_of(self.cx, commit):
            kind = "commit" if live else "history"
            if live and may_carry and _is_carried(commit, change, sources):
                kind = "carried"
            blob = name_hash(change.after) if live and change.after else 0
            writes.append(Write(stamp.at, seq, change.path, kind, *whose, change.op, blob, *rest))
            if change.old_path and change.old_path != change.path:
                writes.append(Write(stamp.at, seq, change.old_path, kind, *whose, "delete", 0, *rest))
        return writes

    def _carried_lines(self, commit: Commit) -> dict[str, set[str]]:
        lines: dict[str, set[str]] = {}
        for sha in commit.rewritten_from:
            source = get_commit(self.cx, commit.repo, sha)
            for change in files_of(self.cx, source) if source else ():
                lines.setdefault(change.path, set()).update(_lines(change.added))
        return lines


def edits_held_by(cx: Context, commit: Write) -> list[Write]:
    """The edits of the day before a commit that left the file as the commit has it, newest first."""
    start, end = commit.at - DAY, commit.at + 2 * SECOND
    rows = cx.db.execute(
        f"SELECT * FROM writes INDEXED BY writes_blob WHERE at / {HOUR} IN (SELECT value FROM json_each(?))"
        " AND blob = ? AND blob AND sha IS NULL AND at BETWEEN ? AND ? AND path = ? ORDER BY at DESC LIMIT 20",
        (str([*range(start // HOUR, end // HOUR + 1)]), commit.blob, start, end, commit.path),
    )
    return [*map(Write.of, rows)]


def _from_calls(batch: Batch) -> Iterator[Write]:
    """Agent clients report an edit beside each editing call. Other senders may give only the call."""
    calls: dict[int, Call] = {}
    for entry in batch.events("tool_call"):
        get = entry.body.get
        if get("phase") == "pre" or get("outcome") in ("denied", "failed"):
            continue
        if paths := get("paths"):
            if not (tool := get("tool")):
                calls = calls or {
                    seq: call for call in batch.changed("call").values() for seq in call.evidence
                }
            named = tool or (calls[entry.seq].tool if entry.seq in calls else None)
            edits = use_of(named) == "edit" and "seen_by" not in entry.body
            for path in paths[:1000]:
                if not is_resource(path):
                    if path and edits:
                        yield _from_event(entry, path, "edit")
                elif not _ONLY_LOOKS.match(tool or ""):
                    yield _from_event(entry, path, "use")
        if (command := get("command")) and _may_write(command):
            yield from (_from_event(entry, path, "edit", op) for path, op in _by_shell(entry, command))


def _may_write(command: str) -> bool:
    """Whether a line is worth parsing. Looking for a word is far quicker than any pattern."""
    if ">" in command and _REDIRECT.search(command):
        return True
    if ("sed " in command or "perl " in command) and _IN_PLACE.search(command):
        return True
    named = "rm " in command or "mv " in command or "cp " in command or "tee " in command
    return named and _WRITER.search(command) is not None


def _by_shell(entry: Entry, command: str) -> list[tuple[str, str]]:
    """The files of its checkout that a finished command spells out as changed, and how. One source a call is read."""
    get = entry.body.get
    if get("seen_by") not in (None, "hook") or get("exit_code") or get("phase") == "ask":
        return []
    cwd, root = (value if isinstance(value := get(key), str) else "" for key in ("cwd", "worktree"))
    root = root or cwd
    changed = {}
    for write in shell.writes(command):
        if write.how not in ("touch", "chmod", "disable") and write.path[0] != "~":
            path = posixpath.normpath(posixpath.join(cwd or root, write.path))
            op = "call delete" if write.how in ("delete", "move") else "call"
            changed[path.removeprefix(f"{root}/") if root else path] = op
    return [(path, op) for path, op in changed.items() if not NOT_WORK.search(path)][:100]


def _from_event(entry: Entry, path: str, kind: Kind, by_call: str = "call") -> Write:
    stamp, get = Stamp.of(entry), entry.body.get
    op, blob = (get("op"), get("after")) if entry.kind == "edit" else (by_call, None)
    return Write(
        entry.at, entry.seq, normal(path), kind, entry.agent, entry.session, entry.repo, op,
        name_hash(blob) if blob else 0, None, _until(stamp), _pack(stamp),
    )  # fmt: skip


def _pack(stamp: Stamp) -> str:
    """A stamp, less what the row has already and what is usual."""
    lead = None if stamp.claimed is None else stamp.at - stamp.claimed
    rest = () if stamp[5:] == _USUAL_REST else stamp[5:]
    return orjson.dumps((stamp.observed, lead, stamp.lane, *rest)).decode()


def _until(stamp: Stamp) -> int | None:
    return None if stamp.earliest is None else stamp.latest


def _commit_stamp(commit: Commit) -> Stamp:
    if not commit.fetched:
        return commit.stamp
    # It was made elsewhere, so its arrival says nothing of when.
    latest = commit.stamp.bounds[1]
    return Stamp(min(commit.claimed, latest), commit.seq, False, commit.claimed, latest=latest)


def _is_carried(commit: Commit, change: FileChange, sources: dict[str, set[str]]) -> bool:
    if commit.is_merge:
        return not _lines(change.added + change.removed)
    return change.path in sources and _lines(change.added) <= sources[change.path]


def _lines(hashes: str) -> set[str]:
    return set(split_hashes(hashes)) - {TRIVIAL}


def edits_between(cx: Context, start: int, end: int, most: int | None = None) -> Iterator[Write]:
    """Newest first."""
    query = (
        "SELECT * FROM writes WHERE at BETWEEN ? AND ? AND kind = 'edit' ORDER BY at DESC, seq DESC LIMIT ?"
    )
    return map(Write.of, cx.db.execute(query, (start, end, most or -1)))


def writes_of_event(cx: Context, at: int, seq: int) -> list[Write]:
    return _select(cx, "at = ? AND seq = ?", at, seq)


def _select(cx: Context, clauses: str, *values: object) -> list[Write]:
    return [*map(Write.of, cx.db.execute(f"SELECT * FROM writes WHERE {clauses}", values))]


def latest_writes(cx: Context, kinds: tuple[Kind, ...], start: int, end: int) -> Iterator[Write]:
    """Of some kinds, between two times, newest first. They are read as they are asked for."""
    query = (
        "SELECT * FROM writes WHERE at BETWEEN ? AND ? AND kind IN (SELECT value FROM json_each(?))"
        " ORDER BY at DESC, seq DESC, path"
    )
    return map(Write.of, cx.db.execute(query, (start, end, json.dumps(kinds))))


def edits_by(cx: Context, party: str, start: int, end: int, most: int, *, latest: bool) -> list[Write]:
    """A party's first, or latest, edits between two times. One that is reported as a call too counts once."""
    by_call = "coalesce(op, '') GLOB 'call*'"
    reported = f"""SELECT 1 FROM writes e WHERE at BETWEEN d.at - {SAME_EDIT} AND d.at + {SAME_EDIT} AND path = d.path
        AND kind = 'edit' AND NOT {by_call} AND (session = d.session OR agent = d.agent)"""
    query = f"""SELECT * FROM writes d WHERE kind = 'edit' AND at BETWEEN :start AND :end AND {BY_PARTY}
        AND NOT ({by_call} AND EXISTS ({reported})) ORDER BY at {"DESC" if latest else ""} LIMIT {most}"""
    return [*map(Write.of, cx.db.execute(query, {"party": party, "start": start, "end": end}))]


def first_code_edit(cx: Context, repo: str | None, after: tuple[int, int], end: int) -> Write | None:
    """By anyone, after a time and a `seq`, of anything but Markdown."""
    where = "(at, seq) > (?, ?) AND at <= ? AND kind = 'edit' AND path NOT LIKE '%.md' AND coalesce(repo = ?, true)"
    return next(iter(_select(cx, f"{where} ORDER BY at, seq LIMIT 1", *after, end, repo)), None)


def first_write_at(cx: Context) -> int | None:
    return cx.db.execute("SELECT min(at) FROM writes").fetchone()[0]


def earlier_writes_around(cx: Context, start: int, end: int, before_seq: int) -> list[Write]:
    """The live writes that are placed between two times, or may have been made then."""
    placed = _select(cx, "at BETWEEN ? AND ? AND seq < ? AND kind != 'history'", start, end, before_seq)
    return placed + _select(cx, "until >= ? AND +at <= ?", start, end)


def writes_in(cx: Context, session: SessionFacts) -> list[Write]:
    return _select(
        cx, "at BETWEEN ? AND ? AND session = ?", session.first_at, session.last_at, session.session
    )


def last_writers(cx: Context, since: int, most: int) -> list[Write]:
    """Among the latest live writes, each session's last to each file."""
    recent = f"SELECT * FROM writes WHERE at >= ? AND kind != 'history' ORDER BY at DESC LIMIT {most}"
    query = f"SELECT *, max(at) FROM ({recent}) GROUP BY path, agent, session, repo"
    return [*map(Write.of, cx.db.execute(query, (since,)))]


def original_writes(cx: Context, repo: str | None, start: int, end: int, most: int) -> list[Write]:
    """The latest in a repository that no rebase carried, newest first. It reads at most ten times as many."""
    newest = (
        f"SELECT * FROM writes WHERE at BETWEEN :start AND :end ORDER BY at DESC, seq DESC LIMIT {10 * most}"
    )
    query = f"SELECT * FROM ({newest}) WHERE {SAME_REPO} AND kind != 'carried' LIMIT {most}"
    return [*map(Write.of, cx.db.execute(query, {"start": start, "end": end, "repo": repo}))]
