"""One table of who wrote where: edits, the files of commits, and calls that use a shared resource.

Touches `write` ((seq, path) to `Write`) for each that is new or whose commit was attributed anew.
"""

import posixpath
import re
import sqlite3
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ...schemas.entry import Entry
from .. import shell
from ..calls import Call, once
from ..clock import Stamp
from ..commits import TRIVIAL, Commit, FileChange, files_of, get_commit, split_hashes
from ..patterns import is_resource, normal
from ..stage import Stage, Step

_MAY_WRITE = re.compile(r"[^2&]>[^&]|\b(?:sed|perl|tee|rm|mv|cp) ")
_NOT_WORK = re.compile(
    r"^(?:/|\.\./|\.\.?$|\.git/)|[$*]|\.(?:log|out|tmp|pid|pyc)$|__pycache__|node_modules|_cache\b|^(?:build|dist)\b"
)
_ONLY_LOOKS = re.compile(r"read|get|list|status|view|show|describe|search|grep", re.IGNORECASE)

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
    """`create`, `modify`, `delete`, or `call` where only a tool call shows it."""
    blob: str | None
    sha: str | None
    until: int | None
    """For a write that was not seen live but is bounded by two looks: the latest that it can have
    happened.
    """
    packed: bytes

    @property
    def stamp(self) -> Stamp:
        return Stamp.unpack(self.packed)

    @classmethod
    def of(cls, row: sqlite3.Row) -> "Write":
        return cls(*row[: len(cls._fields)])


COLUMNS = """at INT, seq INT, path TEXT, kind TEXT, agent TEXT, session TEXT, repo TEXT, op TEXT, blob TEXT,
    sha TEXT, until INT, stamp BLOB"""


class Writes(Stage):
    name = "writes"
    schema = f"""
    CREATE TABLE writes ({COLUMNS}, PRIMARY KEY (at, seq, path)) WITHOUT ROWID;
    CREATE INDEX writes_blob ON writes (blob) WHERE kind = 'edit' AND blob IS NOT NULL;
    CREATE INDEX writes_commit ON writes (seq) WHERE sha IS NOT NULL;
    CREATE INDEX writes_bounded ON writes (until) WHERE until IS NOT NULL;
    """

    def update(self, step: Step) -> None:
        writes = [_from_event(entry, entry.body["path"], "edit") for entry in once(step, "edit")]
        writes += self._from_calls(step)
        writes += [
            _from_event(entry, path, "edit")
            for entry in step.events("tool_call")
            for path in _by_shell(entry)
        ]
        commits = step.touched("commit").values()
        self.db.executemany(
            "DELETE FROM writes WHERE seq = ? AND sha IS NOT NULL", [(one.seq,) for one in commits]
        )
        for commit in commits:
            writes += self._from_commit(commit)
        kept = step.touched("write")
        kept.update(((write.seq, write.path), write) for write in writes if write.path[0] != "/")
        self.db.executemany(f"INSERT OR REPLACE INTO writes VALUES ({', '.join('?' * 12)})", kept.values())

    def _from_calls(self, step: Step) -> Iterator[Write]:
        """Agent clients report an edit beside each editing call. Other senders may give only the call."""
        calls: dict[int, Call] = {}
        for entry in step.events("tool_call"):
            body = entry.body
            if (
                not body.get("paths")
                or body.get("outcome") in ("denied", "failed")
                or body.get("phase") == "pre"
            ):
                continue
            calls = calls or {seq: call for call in step.touched("call").values() for seq in call.evidence}
            edits = "seen_by" not in body and entry.seq in calls and calls[entry.seq].use == "edit"
            for path in filter(None, body["paths"][:1000]):
                if not is_resource(path):
                    yield from [_from_event(entry, path, "edit")] * edits
                elif not _ONLY_LOOKS.match(body.get("tool") or ""):
                    yield _from_event(entry, path, "use")

    def _from_commit(self, commit: Commit) -> list[Write]:
        stamp = _commit_stamp(commit)
        live = commit.is_agent and not commit.first_scan
        packed, until = stamp.pack(), _until(stamp) if live else None
        sources = self._carried_lines(commit) if live else {}
        writes = []
        for change in files_of(self.cx, commit):
            kind: Kind = (
                "history" if not live else "carried" if _is_carried(commit, change, sources) else "commit"
            )
            paths = [(change.path, change.op, change.after)]
            paths += [(change.old_path, "delete", None)] if change.old_path not in (None, change.path) else []
            writes += [
                Write(
                    stamp.at, commit.seq, path, kind, commit.party, commit.attribution.session, commit.repo,
                    op, blob if live else None, commit.commit, until, packed,
                )
                for path, op, blob in paths
            ]  # fmt: skip
        return writes

    def _carried_lines(self, commit: Commit) -> dict[str, set[str]]:
        lines: dict[str, set[str]] = {}
        for sha in commit.rewritten_from:
            source = get_commit(self.cx, commit.repo, sha)
            for change in files_of(self.cx, source) if source else ():
                lines.setdefault(change.path, set()).update(_lines(change.added))
        return lines


def _by_shell(entry: Entry) -> list[str]:
    """The files of its checkout that a finished command spells out as changed. One source a call is read."""
    get = entry.body.get
    command = get("command")
    if not command or not _MAY_WRITE.search(command) or get("seen_by") not in (None, "hook"):
        return []
    if get("outcome") in ("denied", "failed") or get("exit_code") or get("phase") in ("pre", "ask"):
        return []
    cwd, root = (value if isinstance(value := get(key), str) else "" for key in ("cwd", "worktree"))
    root = root or cwd
    changed = (
        write.path for write in shell.writes(command) if write.how not in ("touch", "chmod", "disable")
    )
    paths = (posixpath.normpath(posixpath.join(cwd or root, path)) for path in changed if path[0] != "~")
    inside = (path.removeprefix(f"{root}/") if root else path for path in paths)
    return [path for path in inside if not _NOT_WORK.search(path)][:100]


def _from_event(entry: Entry, path: str, kind: Kind) -> Write:
    stamp, get = Stamp.of(entry), entry.body.get
    op, blob = (get("op"), get("after")) if entry.kind == "edit" else ("call", None)
    return Write(
        entry.at, entry.seq, normal(path), kind, entry.agent, entry.session, entry.repo, op, blob, None,
        _until(stamp), stamp.pack(),
    )  # fmt: skip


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
