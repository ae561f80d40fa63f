"""Finds how each ref has moved since the last look.

The values of the refs say what changed. Reflogs add the steps in between, with reasons and dates. Anyone can
edit a reflog or turn it off, so a change that it does not account for is still a move, with no reason.
"""

import re
from dataclasses import dataclass, field
from heapq import merge

from ...gitio.commits import peel
from ...gitio.refs import Head, LogEntry, Reflog, read_heads, read_refs
from ...gitio.runner import Git
from ...schemas.events import Json
from .instants import written_at

BRANCHES, REMOTES, TAGS = "refs/heads/", "refs/remotes/", "refs/tags/"
_PREFIXES = (BRANCHES, REMOTES, TAGS, "refs/stash", "refs/notes/", "refs/entire/checkpoints/")
# Entire keeps transcripts and snapshots on branches of its own. They are records, not work.
_ENTIRE = re.compile(
    r"refs/(?:heads|remotes/[^/]+)/entire/(?:checkpoints/v\d+|[0-9a-f]{7,}(?:-[0-9a-f]{6})?)"
)
_USUAL_DEFAULTS = ("main", "master", "trunk")
_CHECKOUT = re.compile(r"checkout: moving from (\S+) to (\S+)")
_MAKES = re.compile(
    r"(?P<amend>commit \(amend\))"
    r"|(?P<merge>commit \(merge\)|(?:merge|pull).*: Merge made by )"
    r"|(?P<cherry_pick>commit \(cherry-pick\)|cherry-pick(?!: fast-forward))"
    r"|(?P<rebase>(?:rebase|pull)[^:]*\((?:pick|reword|edit|squash|fixup|continue|merge)\): (?!fast-forward))"
    r"|(?P<commit>commit)|(?P<revert>revert)|(?P<am>am: )"
)


@dataclass
class Move:
    ref: str
    old: str | None
    new: str | None
    entry: LogEntry | None = None
    worktree: str | None = None
    branch: str | None = None
    old_branch: str | None = None
    written: int | None = None
    """When the reflog was last written, if this is its last entry."""

    @property
    def reason(self) -> str:
        return self.entry.reason if self.entry else ""

    @property
    def made_by(self) -> str | None:
        """The command that made the new commit, if this move made it."""
        match = _MAKES.match(self.reason)
        return match.lastgroup.replace("_", "-") if match and match.lastgroup else None


@dataclass
class RefScan:
    """One look at a repository's refs."""

    values: dict[str, str]
    """The object that each ref names, notes and stores included."""
    heads: list[Head]
    default: str | None
    tips: dict[str, str] = field(default_factory=dict)
    """The commit of each branch, tag and HEAD."""
    moves: list[Move] = field(default_factory=list)
    """Oldest first."""
    position: Json = field(default_factory=dict)


def known_tips(position: Json) -> set[str]:
    return {
        state["commit"]
        for key, state in position.items()
        if key.startswith(("refs/", "HEAD ")) and state["commit"]
    }


def look(git: Git, position: Json, protected: list[str]) -> RefScan:
    """The position has a key for each ref, and `HEAD <worktree>` for each HEAD."""
    values, links = read_refs(git, *_PREFIXES)
    heads = read_heads(git, values)
    seen = RefScan(values, heads, _default_branch(values, links, heads[0], protected))
    work = {
        ref: id
        for ref, id in values.items()
        if ref.startswith((BRANCHES, REMOTES, TAGS)) and not _ENTIRE.fullmatch(ref)
    }
    changed = {ref: id for ref, id in work.items() if position.get(ref, {}).get("value") != id}
    moved_heads = [
        head.commit for head in heads if head.commit and head.commit != _state(position, head).get("commit")
    ]
    commits = peel(git.objects, list({*changed.values(), *moved_heads})) if changed or moved_heads else {}
    first = "looked_at" not in position
    trails = []
    for head in heads:
        commit = commits.get(head.commit or "") if head.commit in moved_heads else head.commit
        trails.append(_head_moves(git, seen, head, commit, _state(position, head), first))
    for ref, id in work.items():
        old = position.get(ref, {})
        commit = commits.get(id) if ref in changed else old["commit"]
        log = Reflog.of(git, git.common_dir, ref)
        if ref in changed or (ref.startswith(BRANCHES) and log.size() != old.get("size", 0)):
            trail, state = _follow(ref, log, old, commit, first)
            trails.append([move for move in trail if move.old != move.new])
            seen.position[ref] = state | {"value": id}
        if commit:
            seen.tips[ref] = commit
    seen.moves = list(merge(*trails, key=lambda move: move.entry.seconds if move.entry else float("inf")))
    _add_deletions(seen, position, {*work, *(f"HEAD {head.name}" for head in heads)})
    return seen


def _state(position: Json, head: Head) -> Json:
    return position.get(f"HEAD {head.name}", {})


def _default_branch(
    values: dict[str, str], links: dict[str, str], main: Head, protected: list[str]
) -> str | None:
    """A checkout is often on some agent's branch, so HEAD is the last resort."""
    upstream = links.get(f"{REMOTES}origin/HEAD", "")
    names = [upstream.removeprefix(f"{REMOTES}origin/"), *_USUAL_DEFAULTS, *protected]
    choices = [f"{prefix}{name}" for name in names for prefix in (BRANCHES, f"{REMOTES}origin/")]
    return next((ref for ref in (*choices, main.branch) if ref in values), "HEAD" if main.commit else None)


def _follow(ref: str, log: Reflog, old: Json, commit: str | None, first: bool) -> tuple[list[Move], Json]:
    """The steps from a ref's saved state to its commit, and the state to save."""
    size, at = log.size(), old.get("commit")
    mark = tuple(old["mark"]) if old.get("mark") else None
    entries, found = log.after(mark)  # type: ignore[arg-type]
    # Git writes the log before the ref, so the log may be a step ahead. That step waits for the next look.
    while entries and entries[-1].new != commit:
        entries.pop()
        size = -1
    state = {"commit": commit, "mark": list(entries[-1].mark) if entries else old.get("mark"), "size": size}
    if first:
        entries = []
    elif old.get("mark") and not found:
        # The ref was deleted and made anew, or its log was rewritten, or moved to a reftable.
        anew = bool(entries) and entries[0].old is None and all(entry.new != at for entry in entries)
        last = max((n for n, entry in enumerate(entries) if entry.old == at), default=len(entries))
        entries = entries if anew else entries[last:]
    moves = []
    for entry in entries:
        if entry.old != at and (entry.old or at):
            moves.append(Move(ref, at, entry.old))
        moves.append(Move(ref, entry.old, entry.new, entry))
        at = entry.new
    if moves and size >= 0:
        moves[-1].written = written_at(log.file)
    return moves + ([Move(ref, at, commit)] if at != commit else []), state


def _head_moves(
    git: Git, seen: RefScan, head: Head, commit: str | None, old: Json, first: bool
) -> list[Move]:
    key, log = f"HEAD {head.name}", Reflog.of(git, head.git_dir, "HEAD")
    branch = head.branch and head.branch.removeprefix(BRANCHES)
    if commit:
        seen.tips[key] = commit
    if old and (old["commit"], old["branch"], old["size"]) == (commit, branch, log.size()):
        return []
    moves, state = _follow("HEAD", log, old, commit, first)
    seen.position[key] = state | {"branch": branch}
    if not moves and old and commit and old["branch"] != branch:
        moves = [Move("HEAD", commit, commit)]
    current = old.get("branch") if old else branch
    for move in moves:
        move.worktree, move.old_branch = head.name, current
        current = move.branch = branch if move is moves[-1] else _branch_after(move, current, seen)
    return moves


def _branch_after(move: Move, current: str | None, seen: RefScan) -> str | None:
    if checkout := _CHECKOUT.match(move.reason):
        target = checkout[2]
        detached = re.search(r"^[0-9a-f]{7,}$|^HEAD|[~^]", target) or f"{REMOTES}{target}" in seen.values
        return None if detached or f"{TAGS}{target}" in seen.values else target
    if back := re.search(r"\((?:finish|abort)\): returning to refs/heads/(\S+)", move.reason):
        return back[1]
    return None if "(start): " in move.reason else current


def _add_deletions(seen: RefScan, position: Json, present: set[str]) -> None:
    for key, old in position.items():
        if key.startswith(("refs/", "HEAD ")) and key not in present:
            seen.position[key] = None
            ref, _, worktree = key.partition(" ")
            if old["commit"]:
                seen.moves.append(
                    Move(ref, old["commit"], None, None, worktree or None, None, old.get("branch"))
                )
