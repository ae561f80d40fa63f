"""Which earlier commits a new one rewrites, where no git hook said so, and how much of it comes from each."""

import re
from collections import Counter
from collections.abc import Iterable

from ....intake.hashes import TRIVIAL
from ....schemas.entry import Entry
from ....schemas.times import DAY
from ...index.context import Context
from ...parsing.regexes import lazy_regex
from ..calls.reading import list_calls
from .graph import Graph
from .model import Commit, FileChange, split_hashes
from .reading import files_of
from .store import name_key, select_commits, seq_of

SCHEMA = """
CREATE TABLE commit_sources (old TEXT, seq INT, PRIMARY KEY (old, seq)) WITHOUT ROWID;
"""
_PICKED = lazy_regex(r"^\(cherry picked from commit ([0-9a-f]{40,64})\)", re.MULTILINE)
_SQUASHED = lazy_regex(r"^commit ([0-9a-f]{40,64})\b", re.MULTILINE)
_BRINGS_CHANGES = lazy_regex(
    r"(?i)squash|\b(?:merge|pull|cherry-pick|rebase|reset|restore|checkout|apply|am|patch|stash|read-tree)\b"
)
_REPLAYS = ("rebase", "cherry-pick", "am")
_SQUASHES_WITHIN = 7 * DAY
"""In a first scan, older commits are not searched for squashes: no session on record made them."""
_FILES, _CHANGES, _SOURCES = 20, 20, 100


def infer_sources(cx: Context, commit: Commit, entry: Entry) -> tuple[list[int], bool]:
    """The sources, and whether nothing but their lines links them to it.

    Looks only at commits already on record, so the answer does not depend on where batches end.
    """
    message, replaces = entry.body.get("message", ""), entry.body.get("replaces")
    if replaces and (amended := seq_of(cx.db, commit.repo, replaces)):
        return [amended], False
    if commit.is_merge or commit.made_by == "revert":
        return [], False
    named = _PICKED.findall(message)[-1:] or _SQUASHED.findall(
        message if "Squashed commit" in message else ""
    )
    # A message can name any commit, so the named one must have had a part in the change.
    if parts := [old for old in _on_record(cx, commit, named[:_SOURCES]) if _overlap(cx, commit, old)]:
        return sorted(old.seq for old in parts), False
    copy = _copy_of(cx, commit)
    if copy and copy.patch_id == commit.patch_id:
        return [copy.seq], False
    recent = not commit.first_scan or commit.at > entry.recorded_at - _SQUASHES_WITHIN
    squashed = _parts_of_squash(cx, commit, message) if recent else []
    if copy:
        return sorted({copy.seq, *squashed}), False
    return sorted(squashed), commit.made_by not in _REPLAYS


def calls_name(session: str) -> str:
    """The name under which a commit waits for news of a session's edits and git commands."""
    return f"calls of {session}"


def wrote_it_again(cx: Context, commit: Commit, session: str) -> bool:
    """Whether a session's calls show that equal lines are no sign of a squash.

    It edited each of the files itself, or its git commands are on record and none brings in others' changes.
    """
    calls = list_calls(
        cx, since=commit.at - DAY, until=commit.at, session=session, newest_first=True, limit=500
    )
    ran = [call for call in calls if call.outcome != "denied"]
    edited = {path for call in ran if call.use == "edit" for path in call.paths}
    if all(file.path in edited for file in files_of(cx, commit, _FILES) if file.added):
        return True
    commands = [call.command for call in ran if call.command and "git" in call.command]
    return bool(commands) and not any(map(_BRINGS_CHANGES.search, commands))


def merely_alike(cx: Context, commit: Commit, other: Commit) -> bool:
    """Two solutions of one task share many lines. A squash of one commit has all of its lines and no more,
    or says what it is."""
    if other.subject in commit.subject or "squash" in commit.subject.lower():
        return False
    return _lines(files_of(cx, commit)) != _lines(files_of(cx, other))


def _on_record(cx: Context, commit: Commit, hashes: list[str]) -> list[Commit]:
    clauses = "WHERE sha = ? AND repo = ? AND seq < ?"
    return [old for sha in hashes for old in select_commits(cx.db, clauses, (sha, commit.repo, commit.seq))]


def _copy_of(cx: Context, commit: Commit) -> Commit | None:
    """A rebase, a pick and an amend all keep the author's date, and the patch or the subject as well."""
    if commit.made_by == "commit":
        return None
    for test, value in (("patch_id = ?", commit.patch_id), ("subject_key = ?", name_key(commit.subject))):
        clauses = f"WHERE {test} AND authored_at = ? AND repo = ? AND seq < ? ORDER BY seq DESC LIMIT 10"
        for old in select_commits(cx.db, clauses, (value, commit.authored_at, commit.repo, commit.seq)):
            if old.author_email != commit.author_email or old.is_merge:
                continue
            related = (
                old.patch_id == commit.patch_id or commit.made_by in _REPLAYS or _overlap(cx, commit, old)
            )
            if related and (commit.made_by == "cherry-pick" or not Graph.of(cx).reaches(commit.seq, old.seq)):
                return old
    return None


def _parts_of_squash(cx: Context, commit: Commit, message: str) -> list[int]:
    """Commits beside this one's history whose new lines it repeats, if they make up most of it."""
    graph = Graph.of(cx)
    # The index alone sets aside the commits that are plainly its ancestors, and only the others are read.
    query = (
        "SELECT seq, added FROM commit_files WHERE rowid IN (SELECT id FROM (SELECT rowid AS id, seq"
        f" FROM commit_files WHERE path = ? AND seq < ? ORDER BY at DESC LIMIT {_CHANGES}) WHERE seq < ?)"
    )
    own = "SELECT path, added FROM commit_files WHERE seq = ? ORDER BY rowid LIMIT ?"
    files = [(path, _numbers(added)) for path, added in cx.db.execute(own, (commit.seq, _FILES)) if added]
    repeated: dict[int, set[tuple[int, int]]] = {}
    total, fresh = sum(len(lines) for _, lines in files), 0
    for path, lines in sorted(files, key=lambda file: -len(file[1])):
        found: set[int] = set()
        for seq, added in (
            cx.db.execute(query, (path, commit.seq, graph[commit.seq].run_from)) if lines else ()
        ):
            if added and not lines.isdisjoint(memoryview(added).cast("I")):
                theirs = _numbers(added)
                if 2 * len(shared := theirs & lines) >= len(theirs):
                    repeated.setdefault(seq, set()).update((path, line) for line in shared)
                    found |= shared
        fresh += len(lines) - len(found)
        if 2 * fresh > total:
            return []  # as for nearly every commit, and usually after its largest files
    parts, covered = [], set()
    for seq in sorted(repeated, key=lambda seq: (-len(repeated[seq]), -seq)):
        if not repeated[seq] <= covered and not graph.reaches(commit.seq, seq):
            parts.append(seq)
            covered |= repeated[seq]
    if not parts or 2 * len(covered) < total:
        return []
    # Two agents can write the same line or two apart from each other.
    sure = len(parts) > 1 or len(covered) >= 3 or commit.made_by in _REPLAYS
    return parts if sure or select_commits(cx.db, "WHERE seq = ?", parts)[0].subject in message else []


def _numbers(hashes: bytes) -> set[int]:
    """Stored line hashes, less the trivial one."""
    return set(memoryview(hashes).cast("I")) - {0}


def _substantial(hashes: str) -> set[str]:
    return set(split_hashes(hashes)) - {TRIVIAL}


def _lines(files: Iterable[FileChange]) -> set[str]:
    """What a commit adds and removes. A file whose lines are not known counts as one."""
    lines: set[str] = set()
    for file in files:
        own = _substantial(file.added) | {f"-{line}" for line in _substantial(file.removed)}
        lines |= own or {f"{file.path} {file.after}"}
    return lines


def _overlap(cx: Context, commit: Commit, old: Commit) -> bool:
    return old.patch_id == commit.patch_id or bool(_lines(files_of(cx, commit)) & _lines(files_of(cx, old)))


def shares(cx: Context, commit: Commit, sources: list[Commit]) -> tuple[Counter[int], int]:
    """How many of a commit's changed lines come from each source (by `seq`), and how many from none."""
    if len(sources) == 1 and sources[0].patch_id == commit.patch_id:
        return Counter({sources[0].seq: 1}), 0
    rest = _lines(files_of(cx, commit))
    counts: Counter[int] = Counter()
    for source in sources:
        taken = rest & _lines(files_of(cx, source))
        counts[source.seq] = len(taken)
        rest -= taken
    return counts, len(rest)
