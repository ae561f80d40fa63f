"""A change of branch under a party that was working in the same checkout."""

from collections.abc import Iterator
from typing import NamedTuple

from ....schemas.times import FOREVER
from ...facts.calls import calls_between
from ...facts.commits import RefMove, commits_between, ref_moves
from ...index.context import Context
from ...index.rows import insert_one
from ...index.spans import Span
from ...parsing.wording import distinct
from . import acts, changes
from .acts import WorkAct
from .changes import WorkChange
from .editors import checkout_of, may_be_shared, name_key
from .explain import SLACK
from .losses import Loss, Side
from .refs import is_switch

SCHEMA = """
CREATE TABLE work_switches (cause TEXT PRIMARY KEY, place INT, at INT) WITHOUT ROWID;
CREATE INDEX work_switches_place ON work_switches (place, at);
CREATE INDEX work_switches_time ON work_switches (at);
"""
_MOST_CHANGES = 300


class _Switch(NamedTuple):
    side: Side
    repo: str | None
    worktree: str
    branch: str | None
    call: int | None
    move: RefMove | None


def judge_move(cx: Context, move: RefMove) -> list[Loss]:
    if not is_switch(move) or not move.worktree or move.branch == move.old_branch:
        return []
    side, call = Side.of_move(move), move.call
    if not move.party:
        start = move.at if move.after is None else min(move.at, move.after)
        near = acts.acts_in(cx, move.repo, move.worktree, start - SLACK, move.at + SLACK)
        fitting = [act for act in near if act.verb == "switch" and act.move.target == move.branch]
        if len({act.party for act in fitting}) != 1:
            return []  # most likely the party itself
        side.party, side.session, call = fitting[-1].party, fitting[-1].editor.session, fitting[-1].call
    return _judge(cx, _Switch(side, move.repo, move.worktree, move.branch, call, move))


def judge_act(cx: Context, act: WorkAct) -> list[Loss]:
    """With only the call to go by, the checkout must be known: agents in their own switch all the time."""
    if act.verb != "switch" or not act.ran or not act.worktree:
        return []
    if not may_be_shared(cx, act.party, act.worktree, act.at, act.at + cx.config.work.recent):
        return []
    earlier = acts.latest_in(cx, act.editor.repo, act.worktree, act.at - cx.config.work.live, act.at)
    last = next(
        (other for other in earlier if other.verb == "switch" and other.ran and other.rank < act.rank), None
    )
    if last and last.move.target == act.move.target:
        return []
    return _judge(
        cx, _Switch(Side.of_act(act), act.editor.repo, act.worktree, act.move.target, act.call, None)
    )


def record(cx: Context, cause: str, worktree: str | None, at: int) -> None:
    """Note a switch. It matters only once someone works in the checkout."""
    if worktree:
        insert_one(cx.db, "work_switches", "REPLACE", cause=cause, place=name_key(worktree), at=at)


def causes_before(cx: Context, checkouts: dict[str | None, Span]) -> Iterator[str]:
    """The switches that work done in these checkouts, at these times, may have followed."""
    recent = cx.config.work.recent
    for worktree, (start, end) in checkouts.items():
        place = "place = :place" if worktree else "+cause LIKE 'ref:%'"
        # Each switch ends the one before, but a call and a ref move may both show it, and a call may fail.
        query = f"SELECT cause, at FROM work_switches WHERE {place} AND at BETWEEN :start AND :end ORDER BY at DESC"
        rows = cx.db.execute(
            query, {"place": name_key(worktree), "start": start - recent, "end": end}
        ).fetchall()
        yield from (cause for cause, at in rows if at >= start)
        yield from [cause for cause, at in rows if at < start][:3]


def _judge(cx: Context, switch: _Switch) -> list[Loss]:
    side, recent = switch.side, cx.config.work.recent
    if not side.party:
        return []
    end = side.at + recent
    commits = commits_between(cx, side.at, end, switch.repo) if switch.move else []
    made_here = [c for c in commits if (c.worktree, c.branch) == (switch.worktree, switch.branch)]
    made_here = [c for c in made_here if c.is_agent and c.committer.agent == c.party != side.party]
    if not made_here and not may_be_shared(cx, side.party, switch.worktree, side.at, end):
        return []
    end = min(end, _next_switch(cx, switch))
    earlier = changes.changes_in(cx, switch.repo, switch.worktree, side.at - recent, side.at, _MOST_CHANGES)
    later = changes.changes_in(cx, switch.repo, switch.worktree, side.at + 1, end, _MOST_CHANGES)
    edits = _here(cx, [change for change in later if change.party not in (None, side.party)], switch)
    earlier = _here(cx, earlier, switch)
    after = [(Side.of_change(edit), edit.path) for edit in edits if edit.is_work]
    after += [(Side.of_commit(commit), None) for commit in made_here if side.at < commit.at <= end]
    losses = []
    for party in dict.fromkeys(work.party for work, _ in after):
        works = [(work, path) for work, path in after if work.party == party]
        active = _last_activity(cx, switch, works[0][0], earlier)
        if active and not _came_back(cx, switch, active):
            how = "The checkout's HEAD moved" if switch.move else "The command changes branch"
            how += ", and the other party is on record in that checkout both before and after."
            loss = Loss("switch", switch.repo, None, active, side, how, proven=False)
            loss.evidence = [work.seq for work, _ in works[:20]]
            loss.facts = {
                "branch": switch.branch,
                "old_branch": switch.move and switch.move.old_branch,
                "worktree": switch.worktree,
                "paths": distinct(path for _, path in works),
                "commits": [work.commit for work, _ in works if work.commit],
            }
            losses.append(loss.by_call(cx, switch.call))
    return losses


def _next_switch(cx: Context, switch: _Switch) -> int:
    start, end = switch.side.at, switch.side.at + cx.config.work.recent
    later = acts.acts_in(cx, switch.repo, switch.worktree, start, end)
    times = [act.at for act in later if act.verb == "switch" and act.ran and act.call != switch.call]
    moves = (move for move in ref_moves(cx, start, end, switch.repo, "HEAD") if is_switch(move))
    times += [
        move.at for move in moves if move.worktree == switch.worktree and move.old_branch == switch.branch
    ]
    return min(times, default=FOREVER)


def _came_back(cx: Context, switch: _Switch, active: Side) -> bool:
    """Whether the switch only restores the branch on which the party was last at work."""
    moves = ref_moves(cx, active.at, switch.side.at, switch.repo, "HEAD")
    left = next((move for move in moves if is_switch(move) and move.worktree == switch.worktree), None)
    return left is not None and left.old_branch == switch.branch


def _here(cx: Context, edits: list[WorkChange], switch: _Switch) -> list[WorkChange]:
    """Those in the switch's checkout. One that names none is, if the repository had no other at work."""
    live, unplaced = cx.config.work.live, [edit.at for edit in edits if not edit.worktree]
    if not (switch.move and unplaced):
        return [edit for edit in edits if edit.worktree == switch.worktree]
    moves = ref_moves(cx, min(unplaced) - live, max(unplaced), switch.repo, "HEAD")
    elsewhere = [move.at for move in moves if move.worktree != switch.worktree]
    return [
        edit
        for edit in edits
        if edit.worktree == switch.worktree
        or not (edit.worktree or any(edit.at - live <= at <= edit.at for at in elsewhere))
    ]


def _last_activity(cx: Context, switch: _Switch, later: Side, earlier: list[WorkChange]) -> Side | None:
    """What shows the party at work in the checkout just before."""
    at, start = switch.side.at, switch.side.at - cx.config.work.recent
    sides = [Side.of_change(c) for c in earlier if c.party == later.party]
    for call in calls_between(cx, start, at, repo=switch.repo, party=later.party):
        if checkout_of(cx, call.worktree, call.session) == switch.worktree:
            sides.append(Side(later.party, call.session, call.id, call.at))
    facts = cx.parties.session(later.session) if later.session else None
    if facts and start <= facts.first_at < at and facts.worktree == switch.worktree:
        sides.append(Side(later.party, facts.session, facts.first_seq, facts.first_at))
    # A session that began after the switch found the checkout on that branch.
    sides = [side for side in sides if side.session == later.session or not (side.session and later.session)]
    return max(sides, key=lambda side: (side.at, side.seq), default=None)
