"""Reading commits and line ownership, for later stages and for operations."""

from collections import defaultdict
from collections.abc import Callable
from itertools import groupby
from typing import Any, NamedTuple

from ....schemas.findings import Confidence
from ....schemas.git import HASH_WIDTH
from ....schemas.times import FOREVER
from ...index.context import Context
from ...index.stage import Batch
from ...index.subjects import Timeline
from . import store
from .graph import Graph
from .model import Codeowners, Commit, FileChange, Removal
from .ownership import NOBODY, LineIndex, unpack
from .shares import lines_by, lines_by_party
from .store import COMMIT_COLUMNS, FILE_COLUMNS, FILES, commit_at, select_commits

_IN_REPO = "(:repo IS NULL OR c.repo = :repo)"
_MOST_RELATIVES = 200
_MOST_LISTED = 20_000


def repos(cx: Context) -> list[str]:
    """The repositories that the git collector has reported on."""
    return [row[0] for row in cx.db.execute("SELECT repo FROM git_repos")]


_SHORTEST = 7
"""Git's shortest usual hash."""


def commits_starting(cx: Context, repo: str | None, prefix: str, limit: int = 10) -> list[Commit]:
    clauses = f"WHERE sha >= :prefix AND sha < :prefix || 'g' AND {_IN_REPO} ORDER BY sha, repo LIMIT :limit"
    return select_commits(cx.db, clauses, {"prefix": prefix.lower(), "repo": repo, "limit": limit})


def get_commit(cx: Context, repo: str | None, sha: str) -> Commit | None:
    """By a full hash, or by a prefix that only one commit has."""
    cx.depends_on(f"commit:{sha[:_SHORTEST].lower()}")
    found = commits_starting(cx, repo, sha) if len(sha) >= 4 else []
    return found[0] if len({commit.commit for commit in found}) == 1 else None


def commits_between(
    cx: Context, start: int, end: int, repo: str | None = None, party: str | None = None, *, limit: int = -1
) -> list[Commit]:
    """Commits placed between two times, oldest first. Both ends count."""
    clauses = (
        f"WHERE at BETWEEN :start AND :end AND {_IN_REPO} {'AND party = :party' if party else ''}"
        f" ORDER BY at, seq LIMIT {limit}"
    )
    return select_commits(cx.db, clauses, {"start": start, "end": end, "repo": repo, "party": party})


def list_commits(cx: Context, *, limit: int | None = None, offset: int = 0, **filters: Any) -> list[Commit]:
    """Newest first. The filters are those of `_where`."""
    where, values = _where(**filters)
    clauses = f"WHERE {where} ORDER BY at DESC, seq DESC LIMIT :limit OFFSET :offset"
    return select_commits(
        cx.db, clauses, values | {"limit": -1 if limit is None else limit, "offset": offset}
    )


def count_commits(cx: Context, **filters: Any) -> list[tuple[str | None, Confidence, int]]:
    """How many commits there are of each client and confidence, the most first."""
    where, values = _where(**filters)
    query = (
        f"SELECT client, confidence, count(*) FROM commits c WHERE {where} GROUP BY 1, 2"
        " ORDER BY 3 DESC, 1, 2"
    )
    return [tuple(row) for row in cx.db.execute(query, values)]


class SessionCommit(NamedTuple):
    session: str
    client: str | None
    repo: str
    at: int


def session_commits(cx: Context, **filters: Any) -> list[SessionCommit]:
    """One for each commit whose session is known."""
    where, values = _where(**filters)
    query = f"SELECT session, client, repo, at FROM commits c WHERE {where} AND session NOTNULL"
    return [SessionCommit(*row) for row in cx.db.execute(query, values)]


def agents_in_commits(cx: Context) -> list[str]:
    """Those that the latest commits name, the most recent first."""
    latest = f"SELECT party, confidence, at FROM commits ORDER BY at DESC LIMIT {_MOST_LISTED}"
    query = f"SELECT party FROM ({latest}) WHERE confidence != 'unknown' GROUP BY 1 ORDER BY max(at) DESC"
    return [row[0] for row in cx.db.execute(query)]


def agents_of_commits(cx: Context, seqs: list[int]) -> dict[int, str]:
    query = "SELECT seq, party FROM commits WHERE seq IN (SELECT value FROM json_each(?)) AND confidence != 'unknown'"
    return dict(map(tuple, cx.db.execute(query, (str(seqs),))))


def commits_of_party(cx: Context, party: str) -> list[int]:
    """The `seq` of each that it wrote or committed."""
    return [
        row[0]
        for row in cx.db.execute("SELECT seq FROM commits WHERE party = ?1 OR committer = ?1", (party,))
    ]


def commit_dates(cx: Context, repo: str, most: int) -> list[int]:
    """Times that cut a repository's commits into equal parts, newest first."""
    query = "SELECT max(at) FROM (SELECT at, ntile(?) OVER (ORDER BY at) part FROM commits WHERE repo = ?) GROUP BY part"
    return sorted((row[0] for row in cx.db.execute(query, (most, repo))), reverse=True)


def _where(**filters: Any) -> tuple[str, dict[str, Any]]:
    tests = {
        "since": "at >= :since",
        "until": "at <= :until",
        "repo": "repo = :repo",
        "agent": "(party = :agent OR committer = :agent)",
        "session": "session = :session",
        "sessions": "session IN (SELECT value FROM json_each(:sessions))",
        "client": "client = :client",
        "confidence": "confidence = :confidence",
        "path": "seq IN (SELECT seq FROM commit_files WHERE path IN (SELECT p.id FROM git_repos r"
        " CROSS JOIN repo_paths p ON p.repo = r.repo AND p.path = :path))",
    }
    values = {name: value for name, value in filters.items() if value is not None}
    return " AND ".join(["true", *(tests[name] for name in values)]), values


def message_of(cx: Context, commit: Commit) -> str:
    return cx.db.execute("SELECT message FROM commit_claims WHERE seq = ?", (commit.seq,)).fetchone()[0]


def files_of(cx: Context, commit: Commit, limit: int = -1) -> list[FileChange]:
    """For a merge, only its own work: lines that no parent has, and one side's new lines that it left out."""
    query = f"SELECT {FILE_COLUMNS} FROM {FILES} WHERE f.seq = ? ORDER BY f.rowid LIMIT ?"
    return [store.load_file(row) for row in cx.db.execute(query, (commit.seq, limit))]


def count_files(cx: Context, commit: Commit) -> int:
    return cx.db.execute("SELECT count(*) FROM commit_files WHERE seq = ?", (commit.seq,)).fetchone()[0]


def paths_of(cx: Context, commit: Commit) -> list[str]:
    return [row[0] for row in cx.db.execute(f"SELECT p.path FROM {FILES} WHERE f.seq = ?", (commit.seq,))]


def paths_like(cx: Context, repo: str | None, typed: str, most: int) -> list[tuple[str, str]]:
    """Each repository and file, or folder, whose path ends with what was typed; or that an absolute path ends with."""
    name, found = typed.strip("/").removeprefix("./"), {}
    query = """SELECT repo, path FROM repo_paths WHERE (:repo IS NULL OR repo = :repo)
        AND (instr('/' || path || '/', '/' || :name || '/') OR substr(:name, -length(path) - 1) = '/' || path)
        ORDER BY length(path) LIMIT 5000"""
    for its_repo, path in cx.db.execute(query, {"repo": repo, "name": name}):
        end = f"/{path}/".find(f"/{name}/")
        found[its_repo, path if end < 0 else path[: end + len(name) + 1]] = None
    return list(found)[:most]


def lines_added(cx: Context, commits: list[Commit]) -> dict[str, int]:
    """By path, how many lines some commits added. Each file that they changed counts for at least one."""
    query = (
        f"SELECT p.path, sum(max(1, coalesce(length(added), 0) / {HASH_WIDTH // 2})) FROM {FILES}"
        " WHERE f.seq IN (SELECT value FROM json_each(?)) GROUP BY f.path"
    )
    return dict(map(tuple, cx.db.execute(query, (str([commit.seq for commit in commits]),))))


def changes_to(
    cx: Context, repo: str | None, path: str, start: int = -FOREVER, end: int = FOREVER, limit: int = 100
) -> list[tuple[Commit, FileChange]]:
    """The commits that changed a path between two times, newest first."""
    query = (
        f"SELECT {FILE_COLUMNS}, {COMMIT_COLUMNS} FROM {FILES} JOIN commits c ON c.seq = f.seq"
        " WHERE f.path = ? AND f.at BETWEEN ? AND ? ORDER BY f.at DESC, f.seq DESC, f.rowid DESC LIMIT ?"
    )
    ids = (LineIndex(cx, name).find_path(path) for name in ([repo] if repo else repos(cx)))
    rows = [row for id in ids if id for row in cx.db.execute(query, (id, start, end, limit))]
    changes = [(store.load_commit(row[9:]), store.load_file(row)) for row in rows]
    return sorted(changes, key=lambda change: change[0].stamp[:2], reverse=True)[:limit]


def removed_lines(cx: Context, commit: Commit, *, since: int = -FOREVER) -> list[Removal]:
    """Whose lines a commit removed, file by file.

    With `since`, only the lines of commits placed from then on.
    """
    query = (
        f"SELECT p.path, removed, removed_owners FROM {FILES} WHERE f.seq = ? AND removed_owners IS NOT NULL"
    )
    owners: dict[int, Commit | None] = {NOBODY: None}
    removals = []
    for path, removed, packed in cx.db.execute(query, (commit.seq,)).fetchall():
        runs: dict[int, list[slice]] = defaultdict(list)
        end = 0
        for id, run in groupby(unpack(packed)):
            start, end = end, end + HASH_WIDTH * len(list(run))
            runs[id].append(slice(start, end))
        hashes = removed.hex() if removed else ""
        for id, spans in runs.items():
            if id not in owners:
                owners[id] = next(iter(select_commits(cx.db, "WHERE seq = ? AND at >= ?", (id, since))), None)
            if owner := owners[id]:
                count = sum(span.stop - span.start for span in spans) // HASH_WIDTH
                removals.append(Removal(path, owner, count, "".join([hashes[span] for span in spans])))
    return removals


def line_owner(cx: Context, commit: Commit, path: str, line: int) -> Commit | None:
    """The commit that wrote a line (from 1) of a file as it stands in another commit."""
    owners = LineIndex(cx, commit.repo).owners(commit.seq, path)
    owner = owners[line - 1] if owners and 0 < line < len(owners) else NOBODY
    return commit_at(cx.db, owner) if owner else None


def default_tip(cx: Context, repo: str, at: int | None = None) -> int | None:
    """The `seq` of the commit at which the default branch stood. Before we watched, git's dates tell."""
    moves = (
        "SELECT c.seq FROM default_tips t JOIN commits c ON c.sha = t.sha AND c.repo = t.repo"
        " WHERE t.repo = ?"
    )
    seen = f"{moves} AND t.at <= ? ORDER BY t.at DESC, t.seq DESC LIMIT 1"
    if row := cx.db.execute(seen, (repo, FOREVER if at is None else at)).fetchone():
        return row[0]
    if not (row := cx.db.execute(f"{moves} ORDER BY t.at, t.seq LIMIT 1", (repo,)).fetchone()):
        return None
    graph = Graph.of(cx)

    def later(id: int) -> bool:
        return bool(cx.db.execute("SELECT at > ? FROM commits WHERE seq = ?", (at, id)).fetchone()[0])

    node = graph[row[0]]
    while later(node.id):
        if node.parent is None:
            return None
        node = graph[node.jump if later(node.jump) else node.parent]
    return node.id


def surviving_lines(
    cx: Context, repo: str, at: int | None = None, path: str | None = None
) -> dict[str, dict[str, int]]:
    """For each file on the default branch, how many of its lines each party wrote.

    Empty for a binary file.
    """
    tip = default_tip(cx, repo, at)
    if tip is None:
        return {}
    index = LineIndex(cx, repo)
    if path is not None:
        return lines_by_party(cx.db, {path: owners} if (owners := index.owners(tip, path)) else {})
    return lines_by_party(cx.db, dict(index.tree(tip)))


def lines_under(
    cx: Context, repo: str, folder: str, at: int | None, labels: Callable[[list[int]], list[str]]
) -> dict[str, dict[str, int]]:
    """For each file in a folder of the default branch, its lines by the label of the commit that wrote them."""
    tip = default_tip(cx, repo, at)
    return lines_by(dict(LineIndex(cx, repo).tree(tip, folder)), labels) if tip else {}


def lines_before(cx: Context, commit: Commit, paths: list[str]) -> dict[str, dict[str, int]]:
    """The same, for some files as a commit found them."""
    index, parent = LineIndex(cx, commit.repo), Graph.of(cx)[commit.seq].parent
    return lines_by_party(cx.db, {path: owners for path in paths if (owners := index.owners(parent, path))})


def codeowners_at(cx: Context, repo: str, at: int | None = None) -> Codeowners | None:
    """The file in force on the default branch. A copy on another branch has no say."""
    tip = default_tip(cx, repo, at)
    query = "SELECT o.path, o.text, seq, c.at FROM codeowners o JOIN commits c USING (seq) WHERE seq = ?"
    row = tip and cx.db.execute(query, (Graph.of(cx)[tip].codeowners,)).fetchone()
    return Codeowners(*row) if row and row[0] else None


def is_ancestor(cx: Context, older: Commit, newer: Commit) -> bool:
    """A commit is its own ancestor."""
    return older.repo == newer.repo and Graph.of(cx).reaches(newer.seq, older.seq)


def rewrites_of(cx: Context, repo: str | None, prefix: str) -> list[Commit]:
    """The commits made straight from one with this hash, which need not be on record itself."""
    clauses = (
        "WHERE seq IN (SELECT seq FROM commit_sources WHERE old >= :prefix AND old < :prefix || 'g')"
        f" AND {_IN_REPO} ORDER BY seq LIMIT {_MOST_RELATIVES}"
    )
    return select_commits(cx.db, clauses, {"prefix": prefix, "repo": repo})


def successors(cx: Context, commit: Commit) -> list[Commit]:
    """Its amended, rebased, picked and squashed forms, and theirs, oldest first."""
    found: dict[int, Commit] = {}
    waiting = [commit]
    while waiting and len(found) < _MOST_RELATIVES:
        later = [new for new in rewrites_of(cx, commit.repo, waiting.pop().commit) if new.seq not in found]
        found |= {new.seq: new for new in later}
        waiting += later
    return [found[seq] for seq in sorted(found) if seq != commit.seq]


def predecessors(cx: Context, commit: Commit) -> list[Commit]:
    """The commits on record that it was made from, and theirs, oldest first."""
    found: dict[int, Commit] = {}
    waiting = list(commit.rewritten_from)
    while waiting and len(found) < _MOST_RELATIVES:
        if (old := get_commit(cx, commit.repo, waiting.pop())) and old.seq not in found:
            found[old.seq] = old
            waiting += old.rewritten_from
    return [found[seq] for seq in sorted(found) if seq != commit.seq]


def same_patch(cx: Context, repo: str, patch_id: str | None) -> list[Commit]:
    clauses = f"WHERE patch_id = ? AND repo = ? ORDER BY seq LIMIT {_MOST_RELATIVES}"
    return select_commits(cx.db, clauses, (patch_id, repo))


def equivalents(cx: Context, commit: Commit) -> list[Commit]:
    """The other commits that hold its change: its later forms, and those with the same patch."""
    found = {one.seq: one for one in (*same_patch(cx, commit.repo, commit.patch_id), *successors(cx, commit))}
    return [found[seq] for seq in sorted(found) if seq != commit.seq]


def note_changed(batch: Batch, commit: Commit) -> None:
    batch.mark_changed("commit", (commit.repo, commit.commit), commit)
    batch.invalidate(f"commit:{commit.commit[:_SHORTEST]}")
    batch.invalidate("commits", commit.at, commit.at)


def _by_key(cx: Context, key: str) -> Commit | None:
    commit = commit_at(cx.db, int(key[1:]))
    return get_commit(cx, commit.repo, commit.commit)


COMMITS = Timeline(
    lambda commit: f"k{commit.seq}",
    _by_key,
    lambda _, batch: batch.changed("commit").values(),
    commits_between,
)


def latest_date_before(cx: Context, commit: Commit, within: int) -> int:
    """The latest time, from a commit's own on, of the commits that were recorded no later than it."""
    query = "SELECT max(at) FROM commits WHERE at BETWEEN ? AND ? AND +seq <= ?"
    return cx.db.execute(query, (commit.at, commit.at + within, commit.seq)).fetchone()[0]
