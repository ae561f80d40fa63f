"""Turns moves of refs, and changes to the stash, into `ref` events."""

from collections.abc import Iterator
from contextlib import suppress

from ...gitio.commits import BrokenHistory, merge_base, read_commits, walk
from ...gitio.diffs import changes
from ...gitio.refs import Reflog, read_stash
from ...gitio.runner import Git, Objects
from ...schemas.events import Json
from ...schemas.git import FileRecord, RefEvent
from ...schemas.times import SECOND, iso
from .files import Differ, bound, diffed, file_records
from .ids import digest
from .moves import TAGS, Move, RefScan

LISTED_COMMITS = 200
STASH = "refs/stash"


def move_event(
    objects: Objects, move: Move, seen: RefScan, parents: dict[str, list[str]], turn: int
) -> RefEvent:
    """`turn` counts the looks that found something. It tells apart equal moves that left no reflog entry."""
    when = (move.entry.seconds, move.entry.mark) if move.entry else turn
    fields = {
        "kind": "ref",
        "id": digest(move.ref, move.worktree, move.old, move.new, when),
        "ref": move.ref,
        "old": move.old,
        "new": move.new,
        "reason": move.reason,
        "worktree": move.worktree,
        "branch": move.branch,
        "old_branch": move.old_branch,
        "default": move.ref == seen.default and move.worktree in (None, seen.heads[0].name),
    }
    with suppress(BrokenHistory):
        fields |= _reach(objects, move, seen, parents)
    return RefEvent(**{name: value for name, value in fields.items() if value})  # type: ignore[typeddict-item]


def _reach(objects: Objects, move: Move, seen: RefScan, parents: dict[str, list[str]]) -> Json:
    """Which commits a move gained, dropped and lost."""
    old, new = move.old, move.new
    if old is None or old == new:
        return {}
    if new and parents.get(new) == [old]:
        return {} if move.ref == "HEAD" else {"gained": [new]}
    # HEAD on a branch loses nothing that the branch does not. Nor does one step of a rebase.
    if move.ref == "HEAD" and (
        move.old_branch or not (new is None or move.reason.startswith(("checkout", "reset")))
    ):
        return {}
    tips = set(seen.tips.values())
    if move.ref == "HEAD" or new is None:
        lost = [] if old in tips else list(walk(objects, [old], tips, LISTED_COMMITS))
        return {"dropped": lost, "lost": lost}
    dropped = list(walk(objects, [old], [new], LISTED_COMMITS))
    if dropped and merge_base(objects, [old, new]) == old:
        dropped = []  # the walk goes by dates, and stops early among commits that predate their parents
    pruned = not dropped and not objects.sizes([old])  # only what no ref reaches is pruned
    return {
        "forced": bool(dropped) or pruned,
        "gained": []
        if pruned or move.ref.startswith(TAGS)
        else list(walk(objects, [new], [old], LISTED_COMMITS)),
        "dropped": [old] if pruned else dropped,
        "lost": [old] if pruned else list(walk(objects, dropped[:1], tips, LISTED_COMMITS)),
    }


def stash_events(git: Git, seen: RefScan, position: Json, turn: int) -> Iterator[RefEvent]:
    """One event for each entry that came or went. Dropping an older entry changes only the reflog."""
    old = position.get("stash", {"mark": [None, 0], "entries": {}})
    mark = [seen.values.get(STASH), Reflog.of(git, git.common_dir, STASH).size()]
    if mark == old["mark"]:
        return
    entries = {id: message[:300] for id, message in read_stash(git).items()} if mark[0] else {}
    seen.position["stash"] = {"mark": mark, "entries": entries}
    for id, message in old["entries"].items():
        if id not in entries:
            yield RefEvent(kind="ref", id=digest(STASH, id, None, turn), ref=STASH, old=id, reason=message)
    for commit in read_commits(git.objects, [id for id in entries if id not in old["entries"]]):
        event = RefEvent(kind="ref", id=digest(STASH, None, commit.id, turn), ref=STASH, new=commit.id)
        event["reason"] = entries[commit.id]
        if commit.committer.seconds is not None:
            event["time"] = iso(commit.committer.seconds * SECOND)
        if files := _stashed(git.objects, commit.id, commit.parents):
            event["files"] = files
        # The message names the branch, and a branch is checked out in at most one worktree.
        branch = event["reason"].partition(":")[0].removeprefix("WIP on ").removeprefix("On ")
        heads = [head for head in seen.heads if head.branch == f"refs/heads/{branch}" or len(seen.heads) == 1]
        if len(heads) == 1:
            event["worktree"] = heads[0].name
        if branch != "(no branch)" and " " not in branch:
            event["branch"] = branch
        yield event


def _stashed(objects: Objects, id: str, parents: list[str]) -> list[FileRecord]:
    """An entry's first parent is HEAD, and its third holds the untracked files."""
    spans = [*((parent, id) for parent in parents[:1]), *((None, untracked) for untracked in parents[2:3])]
    files = [file for found in changes(objects, spans).values() for file in found]
    differ = Differ(objects)
    differ.read(diffed(files))
    records = file_records(differ, files)
    bound(records)
    return records
