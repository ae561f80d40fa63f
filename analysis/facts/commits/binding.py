"""Which tool call made a commit.

The evidence, strongest first: the call reported the hash; HEAD went from the commit's parent to the commit
during the call; the command spells out the commit's subject; it was the only call that could have made it
then. Calls of different sessions with equal evidence bind nothing.
"""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import Any, NamedTuple

from ....schemas.times import FOREVER, MINUTE, SECOND
from ...index.context import Context, same_repo
from .gitcalls import NEAR, GitUse, any_uses, subject_key, uses_during, uses_with_key
from .model import Commit
from .spans import SAME_PLACE
from .store import name_key, place_key

_SAME_SUBJECT = 2 * MINUTE
_MOST = 200
_BY_TIME = (
    f"SELECT seq FROM commits WHERE {{}} BETWEEN :start AND :finish AND {SAME_PLACE}"
    f" AND (made_by IS NULL OR instr(:kinds, quote(made_by))) LIMIT {_MOST}"
)
_BY_SUBJECT = " UNION ALL ".join(
    f"SELECT seq FROM commits WHERE subject_key = :key AND {time} BETWEEN :start AND :finish"
    for time in ("authored_at", "at", "claimed IS NOT authored_at AND claimed")
)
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
    SUBJECT_AND_TIME = 5
    HEAD = 6
    HEAD_AND_SUBJECT = 7
    REPORTED = 8


_HOW = {
    Strength.SCRIPT: "HEAD moved to it during that session's command",
    Strength.TIME: "that session alone ran a git command that could have made it then",
    Strength.SCRIPT_REPORTED: "that session's tool call reported its hash",
    Strength.SUBJECT: "that session ran git commit with its message within two minutes of it",
    Strength.SUBJECT_AND_TIME: "that session ran git commit with its message at the time",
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
    if not any_uses(cx.db):
        return []
    found = _rated(cx, commit, uses_with_key(cx.db, name_key(commit.commit[:7]), -FOREVER, FOREVER))
    if not any(match.strength == Strength.REPORTED for match in found.values()):
        found |= _rated(cx, commit, _at_the_time(cx, commit))
    return sorted(found.values(), key=lambda match: (-match.strength, match.use.id))


def _rated(cx: Context, commit: Commit, uses: Iterable[GitUse]) -> dict[int, Match]:
    return {use.id: Match(strength, use) for use in uses if (strength := _rate(cx, commit, use))}


def first_made_by(cx: Context, commit: Commit) -> list[GitUse]:
    """For a rewrite of a commit that is not on record: the calls that gave its subject at
    its author's date."""
    if (at := commit.authored_at) is None:
        return []
    uses = uses_with_key(cx.db, subject_key(commit.subject), at - NEAR, at + NEAR)
    return [use for use in uses if not use.failed and same_repo(use.repo, commit.repo)]


def committed_then(cx: Context, commit: Commit, session: str) -> list[GitUse]:
    """A session's calls that ran `git commit` at a commit's author date, whatever message it has since been given."""
    if (at := commit.authored_at) is None:
        return []
    uses = uses_during(cx.db, at - SECOND, at + SECOND, None, "told", "moves", "makes", "timed")
    return [use for use in uses if use.session == session and "commit" in use.makers and not use.failed]


def _moments(commit: Commit) -> set[int]:
    """A commit that came from elsewhere was not made when it arrived."""
    return {commit.claimed} if commit.fetched else {commit.at, commit.claimed}


def _at_the_time(cx: Context, commit: Commit) -> Iterator[GitUse]:
    moments = sorted(_moments(commit))
    close = moments[-1] - moments[0] <= NEAR
    for first, last in [(moments[0], moments[-1])] if close else zip(moments, moments, strict=True):
        yield from uses_with_key(
            cx.db, subject_key(commit.subject), first - _SAME_SUBJECT, last + _SAME_SUBJECT
        )
        yield from uses_during(cx.db, first - NEAR, last + NEAR, commit.worktree, "makes", "timed")


def _during(commit: Commit, use: GitUse, margin: int) -> bool:
    return any(use.start - margin <= moment <= use.finish + margin for moment in _moments(commit))


def _rate(cx: Context, commit: Commit, use: GitUse) -> Strength | None:
    if use.head_before == commit.commit:
        return None
    able = bool(set(use.makers) & _verbs_that_make(commit))
    during = _during(commit, use, use.margin)
    if any(map(commit.commit.startswith, use.reported)):
        known_before = commit.stamp.bounds[1] < use.start - _SAME_SUBJECT
        if able and not known_before:
            return Strength.REPORTED
        if _during(commit, use, NEAR) and not use.movers:
            return Strength.SCRIPT_REPORTED
    elif use.told_all:
        return None  # it made other commits, and said which
    same_place = same_repo(use.repo, commit.repo) and same_repo(use.worktree, commit.worktree)
    if not same_place or (use.head_before and use.head_before == use.head_after):
        return None
    arrived = use.arrived_at == commit.commit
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
    if named and during:
        return Strength.SUBJECT_AND_TIME
    if named and not use.failed and _during(commit, use, _SAME_SUBJECT):
        return Strength.SUBJECT
    # A call that has not ended may only be waiting for permission.
    plain = during and not (commit.fetched or use.running) and not (use.failed and use.makers == ["commit"])
    return Strength.TIME if plain and (use.makers != ["commit"] or _only_commit(cx, commit, use)) else None


def _verbs_that_make(commit: Commit) -> set[str]:
    if commit.made_by in _VERBS:
        return _VERBS[commit.made_by]
    if commit.is_merge:
        return _VERBS["merge"]
    rewritten = commit.authored_at != commit.claimed
    return {"commit", "revert", *(("rebase", "pull", "cherry-pick", "am") if rewritten else ())}


def _only_commit(cx: Context, commit: Commit, use: GitUse) -> bool:
    """One `git commit` makes one commit. If two appeared during it, time alone does not say which."""
    if use.role != "timed":
        return True
    query = "SELECT count(*) FROM commits WHERE claimed BETWEEN ? AND ? AND repo = ? AND seq != ?"
    span = (use.start - use.margin, use.finish + use.margin)
    return not cx.db.execute(query, (*span, commit.repo, commit.seq)).fetchone()[0]


def commits_concerned(cx: Context, use: GitUse) -> set[int]:
    """The commits for which this call may be evidence."""
    by_hash = "SELECT seq FROM commits WHERE sha >= :sha AND sha < :sha || 'g' LIMIT 10"
    wide = {"start": use.start - _SAME_SUBJECT, "finish": use.finish + _SAME_SUBJECT}
    searches: list[tuple[str, dict[str, Any]]] = [
        (by_hash, {"sha": sha}) for sha in {*use.reported, use.arrived_at} if sha
    ]
    searches += [(_BY_SUBJECT, {"key": name_key(subject), **wide}) for subject in use.subjects]
    if use.role in ("makes", "timed"):
        kinds = " ".join(f"'{kind}'" for kind, verbs in _VERBS.items() if verbs & set(use.makers))
        span = {"start": use.start - use.margin, "finish": use.finish + use.margin}
        values = span | {"place": place_key(use.worktree), "kinds": kinds}
        searches += [(_BY_TIME.format(time), values) for time in ("at", "claimed")]
    return {row[0] for query, values in searches for row in cx.db.execute(query, values)}


def weak_rivals(cx: Context, commit: Commit) -> list[GitUse]:
    """The calls around a commit that are bound by time alone, to a commit that this one may now rival."""
    return uses_during(cx.db, commit.claimed - NEAR, commit.claimed + NEAR, None, "timed")
