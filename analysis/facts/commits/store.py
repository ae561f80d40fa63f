"""The tables of commits and their files, and how a `commit` event goes into them."""

import sqlite3
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b
from typing import Any, cast

import orjson

from ....schemas.entry import Entry
from ....schemas.findings import Attribution
from ....schemas.git import HASH_WIDTH, CommitEvent, FileRecord, Person
from ....schemas.times import parse_time
from ...index.context import Context
from ...index.rows import insert_many, insert_one
from ..clock import Stamp
from .graph import Graph
from .model import Commit, FileChange
from .ownership import LineIndex, Owners, pack
from .signals import Signal, Signals, read_signals

SCHEMA = """
CREATE TABLE commits (
    seq INTEGER PRIMARY KEY, repo TEXT, sha TEXT, at INT, claimed INT, authored_at INT, subject_key INT,
    patch_id TEXT, facts BLOB, party TEXT, session TEXT, client TEXT, confidence TEXT,
    committer TEXT, verdict BLOB, made_by TEXT, place INT);
CREATE UNIQUE INDEX commits_sha ON commits (sha, repo);
CREATE INDEX commits_time ON commits (at);
CREATE INDEX commits_claimed ON commits (claimed);
CREATE INDEX commits_subject ON commits (subject_key, authored_at);
CREATE INDEX commits_subject_time ON commits (subject_key, at);
CREATE INDEX commits_subject_claimed ON commits (subject_key, claimed) WHERE claimed IS NOT authored_at;
CREATE INDEX commits_patch ON commits (patch_id) WHERE patch_id IS NOT NULL;
CREATE INDEX commits_party ON commits (party, at);
CREATE INDEX commits_committer ON commits (committer, at) WHERE committer IS NOT NULL;
CREATE TABLE commit_claims (seq INTEGER PRIMARY KEY, message TEXT, claims BLOB);
CREATE TABLE commit_files (
    seq INT, path INT, at INT, old_path TEXT, op TEXT, before BLOB, after BLOB, hunks TEXT,
    added BLOB, removed BLOB, cosmetic INT, removed_owners BLOB);
CREATE INDEX commit_files_commit ON commit_files (seq);
CREATE INDEX commit_files_path ON commit_files (path, at, seq);
CREATE TABLE commit_names (name INT, seq INT, PRIMARY KEY (name, seq)) WITHOUT ROWID;
CREATE TABLE codeowners (seq INTEGER PRIMARY KEY, path TEXT, text TEXT);
CREATE TABLE git_repos (repo TEXT PRIMARY KEY, latest INT) WITHOUT ROWID;
"""
_COMMIT_FILES_COLUMNS = (
    "seq, path, at, old_path, op, before, after, hunks, added, removed, cosmetic, removed_owners"
)
COMMIT_COLUMNS = "c.seq, c.repo, c.sha, c.authored_at, c.patch_id, c.facts, c.verdict"
FILE_COLUMNS = "p.path, f.old_path, f.op, f.before, f.after, f.hunks, f.added, f.removed, f.cosmetic"
FILES = "commit_files f JOIN repo_paths p ON p.id = f.path"
_UNKNOWN = Attribution()
_NOBODY = Person(name="", email="")
_SUBJECT_LENGTH = 300


@dataclass(slots=True)
class CommitClaims:
    """What a commit's own event says of who made it, and from what."""

    stamp: Stamp
    signals: Signals
    fingerprint: str | None
    signature: str | None
    committer_name: str
    committer_email: str
    incomplete: str | None
    sources: list[int]
    """The earlier commits that it appears to rewrite."""
    by_lines: bool = False
    """Only their lines link it to `sources`."""

    def pack(self) -> bytes:
        return orjson.dumps(self, default=tuple)

    @classmethod
    def unpack(cls, packed: bytes) -> "CommitClaims":
        kept = orjson.loads(packed)
        signals = Signals(
            **kept["signals"] | {"found": [Signal(*signal) for signal in kept["signals"]["found"]]}
        )
        return cls(**kept | {"stamp": Stamp(*kept["stamp"]), "signals": signals})


@lru_cache(maxsize=4096)
def name_key(name: str) -> int:
    """A name as a number, to keep indexes small. Whoever reads a match checks it."""
    return int.from_bytes(blake2b(name.encode(errors="replace"), digest_size=6).digest())


def place_key(worktree: str | None) -> int | None:
    return name_key(worktree) if worktree else None


def seq_of(db: sqlite3.Connection, repo: str, sha: str) -> int | None:
    row = db.execute("SELECT seq FROM commits WHERE sha = ? AND repo = ?", (sha, repo)).fetchone()
    return row and row[0]


def add_commit(cx: Context, entry: Entry) -> Commit:
    """Store a new commit with its files, as yet unattributed."""
    event = cast(CommitEvent, entry.body)
    repo, sha, message = entry.repo or "", event.get("commit", ""), event.get("message", "")
    author = event.get("author") or _NOBODY
    commit = Commit(
        entry.seq, repo, sha, event.get("parents", []), entry.source, Stamp.of(entry),
        event.get("first_scan", False), event.get("fetched", False), subject_of(message),
        event.get("branch"), event.get("worktree"), author["name"], author["email"],
        parse_time(author["time"]) if "time" in author else None, event.get("patch_id"), event.get("made_by"),
        (), _UNKNOWN, _UNKNOWN,
    )  # fmt: skip
    facts = (
        commit.parents, commit.source, commit.first_scan, commit.fetched, commit.subject, commit.branch,
        commit.worktree, commit.author, commit.author_email, commit.made_by,
    )  # fmt: skip
    insert_one(
        cx.db,
        "commits",
        seq=entry.seq,
        repo=repo,
        sha=sha,
        at=commit.at,
        claimed=commit.claimed,
        authored_at=commit.authored_at,
        subject_key=name_key(commit.subject),
        patch_id=commit.patch_id,
        facts=orjson.dumps(facts),
        verdict=pack_verdict(commit),
        made_by=commit.made_by,
        place=place_key(commit.worktree),
    )
    _add_files(cx, commit, event)
    return commit


def read_claims(commit: Commit, entry: Entry) -> CommitClaims:
    event = cast(CommitEvent, entry.body)
    signature, committer = event.get("signature") or {}, event.get("committer") or _NOBODY
    return CommitClaims(
        commit.stamp, read_signals(commit.author, commit.author_email, event.get("message", "")),
        signature.get("fingerprint"), signature.get("format"), committer["name"], committer["email"],
        event.get("incomplete"), [],
    )  # fmt: skip


def subject_of(message: str) -> str:
    return message.lstrip().partition("\n")[0].strip()[:_SUBJECT_LENGTH]


def _add_files(cx: Context, commit: Commit, event: CommitEvent) -> None:
    parents = [seq_of(cx.db, commit.repo, parent) for parent in commit.parents]
    latest = cx.db.execute("SELECT latest FROM git_repos WHERE repo = ?", (commit.repo,)).fetchone()
    insert_one(cx.db, "git_repos", "REPLACE", repo=commit.repo, latest=commit.seq)
    node = Graph.of(cx).add(commit.seq, parents, "codeowners" in event, latest and latest[0])
    if (owners := event.get("codeowners")) is not None:
        insert_one(cx.db, "codeowners", seq=commit.seq, path=owners.get("path"), text=owners.get("text"))
    index = LineIndex(cx, commit.repo)
    files = event.get("files", [])
    changes = list(zip(files, index.replay(node, parents, files, event.get("taken", [])), strict=True))
    if commit.is_merge:
        changes = _work_of_merge(index, parents, event)
    at = commit.at
    rows = [
        (
            commit.seq, index.path_id(file["path"]), at, file.get("old_path"), file.get("op"),
            _bytes(file.get("before")), _bytes(file.get("after")),
            _hashed_hunks(file), _bytes(file.get("added")),
            _bytes(file.get("removed")), file.get("cosmetic", False), pack(gone) if gone else None,
        )
        for file, gone in changes
    ]  # fmt: skip
    insert_many(cx.db, "commit_files", _COMMIT_FILES_COLUMNS, rows)


def _hashed_hunks(file: FileRecord) -> str | None:
    """Hunks with no hashes tell whose lines went, but nothing that later stages could compare."""
    hunks = file.get("hunks")
    return hunks if not hunks or file.get("added") or file.get("removed") else None


def _work_of_merge(
    index: LineIndex, parents: list[int | None], event: CommitEvent
) -> list[tuple[FileRecord, Owners]]:
    """What the merge did itself: lines that no parent has, and one side's new lines that it left out."""
    merged = {file["path"]: file for file in event.get("files", [])}
    work = {path: (file, Owners("I")) for path, file in merged.items() if _is_own_work(file)}
    for lines in event.get("discarded", []):
        path = lines["path"]
        file, gone = work.get(path) or (merged.get(path) or FileRecord(path=path), Owners("I"))
        file = cast(FileRecord, {**file, "removed": file.get("removed", "") + lines["removed"]})
        work[path] = file, gone + index.discarded_owners(parents, lines)
    return list(work.values())


def _is_own_work(file: FileRecord) -> bool:
    return bool(file.get("added")) or file.get("op") == "delete"


def _bytes(digits: str | None) -> bytes | None:
    try:
        return bytes.fromhex(digits) if digits and len(digits) % HASH_WIDTH == 0 else None
    except ValueError:  # redaction took some of it
        return None


def load_file(row: Any) -> FileChange:
    path, old_path, op, before, after, hunks, added, removed, cosmetic = row[:9]
    return FileChange(
        path, old_path, op or "modify", before and before.hex(), after and after.hex(), hunks,
        added.hex() if added else "", removed.hex() if removed else "", bool(cosmetic),
    )  # fmt: skip


def save_claims(db: sqlite3.Connection, seq: int, message: str, claims: CommitClaims) -> None:
    insert_one(db, "commit_claims", seq=seq, message=message, claims=claims.pack())


def load_claims(db: sqlite3.Connection, seq: int) -> CommitClaims:
    return CommitClaims.unpack(
        db.execute("SELECT claims FROM commit_claims WHERE seq = ?", (seq,)).fetchone()[0]
    )


def pack_verdict(commit: Commit) -> bytes:
    committer = None if commit.committer == commit.attribution else vars(commit.committer)
    return orjson.dumps(
        (
            tuple(commit.stamp),
            commit.rewritten_from,
            vars(commit.attribution),
            committer,
            commit.cowriters,
            commit.clients,
        )
    )


def list_under(db: sqlite3.Connection, commit: Commit, writer: Attribution) -> None:
    """Set the columns by which commits are listed and counted."""
    party, maker = writer.agent or commit.author or commit.author_email, commit.committer.agent
    query = (
        "UPDATE commits SET party = ?, session = ?, client = ?, confidence = ?, committer = ? WHERE seq = ?"
    )
    db.execute(
        query,
        (
            party,
            writer.session,
            writer.client,
            writer.confidence,
            None if maker == party else maker,
            commit.seq,
        ),
    )


def save_verdict(db: sqlite3.Connection, commit: Commit, before: Commit) -> None:
    db.execute("UPDATE commits SET verdict = ? WHERE seq = ?", (pack_verdict(commit), commit.seq))
    list_under(db, commit, commit.attribution)
    if commit.at != before.at:
        for table in ("commits", "commit_files"):
            db.execute(f"UPDATE {table} SET at = ? WHERE seq = ?", (commit.at, commit.seq))


def load_commit(row: Any) -> Commit:
    seq, repo, sha, authored_at, patch_id, facts, verdict = row[:7]
    facts = orjson.loads(facts)
    parents, source, first_scan, fetched, subject, branch, worktree, author, email, made_by = facts
    stamp, rewritten_from, writer, committer, cowriters, clients = orjson.loads(verdict)
    attribution = Attribution(**writer)
    return Commit(
        seq, repo, sha, parents, source, Stamp(*stamp), first_scan, fetched,
        subject, branch, worktree, author, email,
        authored_at, patch_id, made_by, tuple(rewritten_from), attribution,
        Attribution(**committer) if committer else attribution, tuple(cowriters), tuple(clients),
    )  # fmt: skip


def select_commits(db: sqlite3.Connection, clauses: str, values: Any = ()) -> list[Commit]:
    return [
        load_commit(row) for row in db.execute(f"SELECT {COMMIT_COLUMNS} FROM commits c {clauses}", values)
    ]


def commit_at(db: sqlite3.Connection, seq: int) -> Commit:
    return select_commits(db, "WHERE seq = ?", (seq,))[0]


def commits_at(db: sqlite3.Connection, seqs: list[int]) -> dict[int, Commit]:
    found = select_commits(db, "WHERE seq IN (SELECT value FROM json_each(?))", (str(seqs),))
    return {commit.seq: commit for commit in found}


def author_in(facts: bytes) -> list[str]:
    """The name and the address, from a row's `facts`."""
    return orjson.loads(facts)[7:9]
