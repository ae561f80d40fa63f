"""Every version of a file on record, committed or not: who made it, and what became of it."""

from dataclasses import dataclass
from typing import Literal

from ....schemas.times import FOREVER
from ...facts.calls import get_call
from ...facts.commits import Commit, changes_to
from ...facts.commits.writers import authorship
from ...index.context import Context, same_repo
from . import refs
from .changes import WorkChange, latest_changes, same_blob

_MOST_RENAMES = 20


@dataclass(slots=True)
class Version:
    blob: str
    path: str
    at: int
    seq: int
    made: Literal["edit", "command", "saved", "found", "commit"]
    """`saved` is a change that the watcher saw and no call explains. `found` was there before any change."""
    agent: str | None = None
    session: str | None = None
    worktree: str | None = None
    commit: Commit | None = None
    stash: str | None = None
    ended_by: WorkChange | None = None
    """The change that took it out of its checkout."""
    ending_command: str | None = None


def versions_of(cx: Context, repo: str, path: str, limit: int) -> list[Version]:
    """Newest first, through renames. Content that comes back is listed once, as it was first made."""
    versions: dict[str, Version] = {}
    names, until = [(path, FOREVER)], FOREVER
    commits = []
    while len(names) <= _MOST_RENAMES:
        found = changes_to(cx, repo, names[-1][0], end=until, limit=limit)
        commits += found
        if not found or not (old := found[-1][1].old_path) or any(old == name for name, _ in names):
            break
        names.append((old, until := found[-1][0].at))
    for name, end in reversed(names):
        changes = [
            one for one in latest_changes(cx, name, end, 3 * limit) if same_repo(one.editor.repo, repo)
        ]
        for change in changes:
            _take_change(cx, versions, change)
    for commit, file in reversed(commits):
        if not file.after:
            continue
        version = versions.get(file.after)
        if version is None or version.made == "found" or (version.at > commit.at and not version.commit):
            writer = authorship(cx, commit).writer
            version = Version(
                file.after, file.path, commit.at, commit.seq, "commit", writer.agent, writer.session
            )
            versions[file.after] = version
        version.commit = version.commit or commit
    for push in refs.on_stash(cx, repo, -FOREVER, FOREVER):
        for file in push.files if push.new else ():
            if file["path"] == path and (blob := file.get("after")):
                versions.setdefault(blob, Version(blob, path, push.at, push.seq, "found")).stash = push.new
    return sorted(versions.values(), key=lambda one: (one.at, one.seq, one.made != "found"), reverse=True)[
        :limit
    ]


def _take_change(cx: Context, versions: dict[str, Version], change: WorkChange) -> None:
    seen = change.seen
    if seen and seen.state == "committed":
        return
    if change.before and not same_blob(change.before, change.after):
        before = Version(change.before, change.path, change.at, change.seq, "found", worktree=change.worktree)
        before = versions.setdefault(change.before, before)
        if before.ended_by is None or (change.party and not before.ended_by.party):
            call = (
                get_call(cx, seen.source) if seen and seen.source and seen.by in ("git", "command") else None
            )
            before.ended_by, before.ending_command = change, call and call.command
    if not change.after or change.cleans:
        return
    if known := versions.get(change.after):
        if (
            known.ended_by
            and change.at > known.ended_by.at
            and same_blob(known.ended_by.after, change.before)
        ):
            known.ended_by = known.ending_command = None  # it came back
        return
    # Being the only call that was running is no proof of having made it.
    by = seen.by if seen else "edit"
    made = "edit" if by == "edit" else "command" if by in ("command", "git") else "saved"
    who = (None, None) if made == "saved" else (change.party, change.session)
    versions[change.after] = Version(
        change.after, change.path, change.at, change.seq, made, *who, change.worktree
    )
