"""Who changed a watched file. A session is named only when a call or an edit of its own names that file."""

from collections.abc import Callable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from ...schemas.entry import Entry
from ...schemas.times import DAY, MINUTE, SECOND
from ..index.context import Context, same_repo
from ..index.sessions.queries import begun_between
from ..index.stage import Batch
from ..parsing import shell
from .activity import Activity, activities_between, new_activities
from .calls import calls_running
from .calls.effects import may_write
from .calls.reading import list_calls
from .commits.witnesses import is_under_run

BEFORE, AFTER = 5 * MINUTE, 30 * SECOND
"""How long before a change was seen its call may have begun, and how long after it may be reported."""
_SEEN_WITHIN = 2 * SECOND
_MOST_ACTIVITIES = 3000
_NEAR, _SLACK = 15 * SECOND, 2 * SECOND


def from_flag_files(source: str) -> bool:
    """On this host, or on another (`flags@web1`)."""
    return source.partition("@")[0] == "flags"


@dataclass(slots=True)
class WatchedChange:
    """A file that was seen to change, and the span in which a call could explain it.

    JSON-safe as `astuple`.
    """

    seq: int
    at: int
    start: int
    end: int
    path: str
    file: str | None
    """The absolute path, where it is known."""
    repo: str | None
    removed: bool
    agent: str | None = None
    session: str | None = None

    @classmethod
    def of(cls, entry: Entry) -> "WatchedChange":
        """From a `flag` or `guard` event.

        One that was not seen live may date from any time since the last look.
        """
        body = entry.body
        start, end = entry.at - BEFORE, entry.at + AFTER
        if entry.observed_at is None and isinstance(looked := entry.via.get("after"), int):
            start, end = max(looked - AFTER, entry.recorded_at - 7 * DAY), entry.recorded_at + AFTER
        file = body.get("file") if isinstance(body.get("file"), str) else None
        # A lock file names its holder, and anyone can write any name in it.
        named = (None, None) if from_flag_files(entry.source) else (entry.agent, entry.session)
        removed = body.get("op") in ("cleared", "removed")
        return cls(entry.seq, entry.at, start, end, body["path"], file, entry.repo, removed, *named)


@dataclass(slots=True)
class Explanation:
    party: str | None = None
    """None when no call explains the change, or when calls of several parties do."""
    agent: str | None = None
    session: str | None = None
    activity: Activity | None = None
    suspects: list[str] = field(default_factory=list)
    """Every party with a call that would explain it."""
    evidence: list[int] = field(default_factory=list)
    how: str = "No call or edit on record names this file at that time."


def explain_change(
    cx: Context, change: WatchedChange, also: Callable[[Activity], bool] | None = None
) -> Explanation:
    """`also` accepts an activity that changes the thing without naming its file, as `git config` does."""
    if named := cx.parties.name(change.agent, change.session):
        return Explanation(
            named, change.agent, change.session, None, [named], [], "The event names the agent."
        )

    def explaining(start: int, end: int) -> list[Activity]:
        found = activities_between(cx, max(start, change.start), min(end, change.end), most=_MOST_ACTIVITIES)
        ran = (activity for activity in found if activity.outcome != "denied")
        return [d for d in ran if (changes_file(d, change) or (also and also(d))) and d.party(cx)]

    # A call that was under way when the change was seen is the best explanation, and the quickest to find.
    activities = [
        activity
        for activity in explaining(change.at - _NEAR, change.at + _SLACK)
        if _under_way(activity, change.at)
    ]
    activities = activities or explaining(change.start, change.end)
    suspects = sorted({activity.party(cx) or "" for activity in activities})
    if len(suspects) != 1:
        evidence = sorted({seq for activity in activities[:10] for seq in activity.evidence})
        how = f"Calls of {' and '.join(suspects)} could each explain it, so none is blamed."
        return Explanation(suspects=suspects, evidence=evidence, how=how) if activities else Explanation()
    activity = min(
        activities, key=lambda activity: (activity.call is None, abs(activity.at - change.at), activity.key)
    )
    how = f"The change was seen in the file, and {activity.shown()} by {suspects[0]} explains it."
    return Explanation(
        suspects[0], activity.agent, activity.session, activity, suspects, list(activity.evidence), how
    )


def changes_file(activity: Activity, change: WatchedChange) -> bool:
    if not _may_name(activity.command or " ".join(activity.paths), change.path):
        return False
    return any(
        _reaches(activity, write, change)
        for write in activity.writes()
        if write.how == "edit" or (write.how in ("delete", "move")) == change.removed
    )


def _may_name(command: str, path: str) -> bool:
    *folders, name = path.rsplit("/", 2)
    return (
        name in command
        or bool(folders and folders[-1] and folders[-1] in command)
        or ("*" in command and "rm " in command)
    )


def _reaches(activity: Activity, write: shell.FileWrite, change: WatchedChange) -> bool:
    """Whether a written path, which may be a glob or a removed folder, is or holds the changed file."""
    path, worktree = write.path, activity.call and activity.call.worktree
    if path[0] in "~$":  # the rest of it must end the real path
        patterns, names = ["*/" + path.partition("/")[2]], [change.file or "", "/" + change.path]
    elif path[0] == "/":
        patterns, names = [path], [change.file or change.path]
        if change.file is None and change.path[0] != "/" and path.endswith("/" + change.path):
            return True
    elif not same_repo(activity.repo, change.repo):
        return False
    elif worktree and change.file and not change.path.startswith(".git/"):
        patterns, names = [f"{worktree}/{path}"], [change.file]
    else:
        patterns, names = [path, *([f"*/{path}"] if change.path[0] == "/" else [])], [change.path]
    if write.how in ("delete", "move", "disable"):
        patterns += [pattern + "/*" for pattern in patterns]
    return any(name == pattern or _globs(name, pattern) for name in names for pattern in patterns)


def _globs(name: str, pattern: str) -> bool:
    if pattern.count("*") > 4 or pattern in ("*/", "*//*"):
        return False
    # The shell's `*` matches no name that begins with a dot, so `rm *` spares `.flags/`.
    stem = pattern.partition("*")[0]
    hidden = name[len(stem) :].startswith(".") and stem[-1:] in ("", "/") and not pattern.startswith("*/")
    return not hidden and fnmatchcase(name, pattern)


def _under_way(activity: Activity, at: int) -> bool:
    start, end = (
        (activity.call.started_at, activity.call.ended_at) if activity.call else (activity.at, activity.at)
    )
    return start - _SLACK <= at and (end is None or at <= end + _SLACK)


def may_be_explained(change: WatchedChange, batch: Batch) -> bool:
    """Whether a batch has a call or an edit that names the file, at the time of its change."""
    return any(
        change.start <= one.at <= change.end and changes_file(one, change) for one in new_activities(batch)
    )


def at_work_unseen(cx: Context, change: WatchedChange, live: bool) -> list[str]:
    """The parties that were then running a program, or were under `turfwatch run` with no call on record."""
    start, end = (change.at - _SEEN_WITHIN, change.at) if live else (change.start, change.end)
    calls = calls_running(cx, start, repo=change.repo)
    calls += list_calls(cx, since=start, until=end, repo=change.repo, limit=200)
    parties = {
        cx.parties.name(call.agent, call.session)
        for call in calls
        if call.outcome != "denied" and may_write(call)
    }
    for facts in begun_between(cx, start - cx.config.work.live, end):
        live = (facts.ended_at or start) >= start and same_repo(facts.repo, change.repo)
        if (
            live
            and is_under_run(cx, facts.session)
            and not list_calls(cx, since=facts.first_at, until=end, party=facts.party, limit=1)
        ):
            parties.add(facts.party)
    return sorted(filter(None, parties))
