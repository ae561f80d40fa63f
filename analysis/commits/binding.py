"""Which tool call made a commit.

The evidence, strongest first: the call reported the hash; HEAD went from the commit's parent to the commit
during the call; the command spells out the commit's subject; it was the only call that could have made it
then. Calls of different sessions with equal evidence bind nothing.
"""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from ...schemas.times import FOREVER, MINUTE, SECOND
from ..context import Context, same_repo
from .gitcalls import GitUse, any_uses, subject_key, uses_during, uses_with_key
from .model import Commit
from .store import name_key

NEAR = 10 * SECOND
"""How far a commit may lie from a call that has one time and no duration."""
_EDGE = 2 * SECOND  # git's dates are whole seconds, and a watcher takes a moment
_SAME_SUBJECT = 2 * MINUTE
_MOST = 200
_VERBS = {
    "commit": {"commit"},
    "amend": {"commit"},
    "rebase": {"rebase", "pull"},
    "cherry-pick": {"cherry-pick", "commit"},
    "revert": {"revert"},
    "merge": {"merge", "pull", "commit"},
    "am": {"am"},
}


class Strength(IntEnum):
    SCRIPT = 1
    TIME = 2
    SCRIPT_REPORTED = 3
    SUBJECT = 4
    HEAD = 5
    HEAD_AND_SUBJECT = 6
    REPORTED = 7


_HOW = {
    Strength.SCRIPT: "HEAD moved to it during that session's command",
    Strength.TIME: "that session alone ran a git command that could have made it then",
    Strength.SCRIPT_REPORTED: "that session's tool call reported its hash",
    Strength.SUBJECT: "that session ran git commit with its message at the time",
    Strength.HEAD: "HEAD moved to it during that session's git command",
    Strength.HEAD_AND_SUBJECT: "HEAD moved to it while that session ran git commit with its message",
    Strength.REPORTED: "that session's tool call reported its hash",
}


class Match(NamedTuple):
    strength: Strength
    use: GitUse

    @property
    def how(self) -> str:
        return _HOW[self.strength]


def matches(cx: Context, commit: Commit) -> list[Match]:
    """Every call that may have made a commit, the best first. `commit.stamp` must be the collector's own."""
    found = {use.id: use for use in _candidates(cx, commit)} if any_uses(cx.db) else {}
    rated = (Match(strength, use) for use in found.values() if (strength := _rate(cx, commit, use)))
    return sorted(rated, key=lambda match: (-match.strength, match.use.id))


def first_made_by(cx: Context, commit: Commit) -> list[GitUse]:
    """For a rewrite of a commit that is not on record: the calls that gave its subject at
    its author's date."""
    if (at := commit.authored_at) is None:
        return []
    uses = uses_with_key(cx.db, subject_key(commit.subject), at - NEAR, at + NEAR)
    return [use for use in uses if not use.failed and same_repo(use.repo, commit.repo)]


def _moments(commit: Commit) -> set[int]:
    """A commit that came from elsewhere was not made when it arrived."""
    return {commit.claimed} if commit.fetched else {commit.at, commit.claimed}


def _candidates(cx: Context, commit: Commit) -> Iterator[GitUse]:
    yield from uses_with_key(cx.db, name_key(commit.commit[:7]), -FOREVER, FOREVER)
    moments = sorted(_moments(commit))
    close = moments[-1] - moments[0] <= NEAR
    for first, last in [(moments[0], moments[-1])] if close else zip(moments, moments, strict=True):
        yield from uses_with_key(
            cx.db, subject_key(commit.subject), first - _SAME_SUBJECT, last + _SAME_SUBJECT
        )
        yield from uses_during(cx.db, first - NEAR, last + NEAR)


def _during(commit: Commit, use: GitUse, margin: int) -> bool:
    return any(use.start - margin <= moment <= use.finish + margin for moment in _moments(commit))


def _margin(use: GitUse) -> int:
    return NEAR if use.start == use.finish else _EDGE


def _rate(cx: Context, commit: Commit, use: GitUse) -> Strength | None:
    if use.head_before == commit.commit:
        return None
    able = bool(set(use.makers) & _verbs_that_make(commit))
    during = _during(commit, use, _margin(use))
    if any(map(commit.commit.startswith, use.reported)):
        known_before = commit.stamp.bounds[1] < use.start - _SAME_SUBJECT
        if able and not known_before:
            return Strength.REPORTED
        if _during(commit, use, NEAR) and not use.movers:
            return Strength.SCRIPT_REPORTED
    elif use.reported and len(use.subjects) == len(use.reported):
        return None  # it made other commits, and said which
    same_place = same_repo(use.repo, commit.repo) and same_repo(use.worktree, commit.worktree)
    if not same_place or (use.head_before and use.head_before == use.head_after):
        return None
    arrived = use.head_before is not None and use.head_after == commit.commit
    if not able:
        script = arrived and during and not (use.makers or use.movers or commit.fetched)
        return Strength.SCRIPT if script else None
    named = commit.subject in use.subjects
    # A hook may add to the message, as with a ticket's number.
    if use.subjects and not any(subject in commit.subject for subject in use.subjects):
        return None
    # A merge or a rebase can also fast-forward, to a commit that someone else made earlier.
    if arrived and (during or use.makers == ["commit"]) and not (commit.fetched and use.makers != ["commit"]):
        return Strength.HEAD_AND_SUBJECT if named else Strength.HEAD
    if named and _during(commit, use, _margin(use) if use.failed else _SAME_SUBJECT):
        return Strength.SUBJECT
    plain = during and not commit.fetched and not (use.failed and use.makers == ["commit"])
    return Strength.TIME if plain and (use.makers != ["commit"] or _only_commit(cx, commit, use)) else None


def _verbs_that_make(commit: Commit) -> set[str]:
    if commit.made_by in _VERBS:
        return _VERBS[commit.made_by]
    if commit.is_merge:
        return _VERBS["merge"]
    rewritten = commit.authored_at != commit.claimed
    return {"commit", "revert", *(("rebase", "cherry-pick", "am") if rewritten else ())}


def _only_commit(cx: Context, commit: Commit, use: GitUse) -> bool:
    """One `git commit` makes one commit. If two appeared during it, time alone does not say which."""
    if use.head_before and use.head_after:
        return True
    query = "SELECT count(*) FROM commits WHERE claimed BETWEEN ? AND ? AND repo = ? AND seq != ?"
    span = (use.start - _margin(use), use.finish + _margin(use))
    return not cx.db.execute(query, (*span, commit.repo, commit.seq)).fetchone()[0]


def commits_concerned(cx: Context, use: GitUse) -> set[int]:
    """The commits for which this call may be evidence."""
    by_hash = "SELECT seq FROM commits WHERE sha >= :sha AND sha < :sha || 'g' LIMIT 10"
    by_subject = (
        "SELECT seq FROM commits WHERE subject_key = :key AND (authored_at BETWEEN :start AND :finish"
        " OR claimed BETWEEN :start AND :finish OR at BETWEEN :start AND :finish)"
    )
    by_time = " UNION ".join(
        f"SELECT * FROM (SELECT seq FROM commits WHERE {time} BETWEEN :start AND :finish LIMIT {_MOST})"
        for time in ("at", "claimed")
    )
    wide = {"start": use.start - _SAME_SUBJECT, "finish": use.finish + _SAME_SUBJECT}
    searches = [(by_hash, {"sha": sha}) for sha in (*use.reported, use.head_after) if sha]
    searches += [(by_subject, {"key": name_key(subject), **wide}) for subject in use.subjects]
    if use.makers and not (use.reported and len(use.subjects) == len(use.reported)):
        searches.append((by_time, {"start": use.start - _margin(use), "finish": use.finish + _margin(use)}))
    return {row[0] for query, values in searches for row in cx.db.execute(query, values)}


def weak_rivals(cx: Context, commit: Commit) -> list[GitUse]:
    """The calls around a commit that are bound by time alone, to a commit that this one may now rival."""
    uses = uses_during(cx.db, commit.claimed - NEAR, commit.claimed + NEAR)
    return [
        use
        for use in uses
        if use.makers == ["commit"] and not ((use.head_before and use.head_after) or use.reported)
    ]
