"""The stage that finds `overwrite`, `edit_war`, `swept_up` and `lost_work`.

Each cause (a change, a commit, a call, a ref move) is judged from the tables alone. A new fact has the causes
after it judged again, and the few before it that look ahead.
"""

from collections.abc import Iterable, Iterator
from typing import TypeVar

import orjson

from ...schemas.times import HOUR
from ..calls import once
from ..commits import commits_between, files_of, get_commit, get_move, ref_moves
from ..context import Context
from ..stage import Stage, Step
from ..territory.rulings import ruled_subjects
from . import acts, branches, changes, committed, discards, hands, losses, stashes, sweeps, switches
from .acts import Act
from .disputes import PUT_BACK, disputes_of
from .explain import SLACK, explain
from .hands import Hand
from .losses import Loss
from .overwrites import judge_path
from .pending import COARSE, LOOK_AHEAD

Span = tuple[int, int]
Key = TypeVar("Key")

# The topics under which this stage reopens spans for itself.
_FACTS, _CALLS, _COMMITS, _POPS = "work", "work_calls", "work_commits", "work_pops"
_MOST_FILES = 500


class Work(Stage):
    name = "work"
    schema = hands.SCHEMA + changes.SCHEMA + acts.SCHEMA + switches.SCHEMA + losses.SCHEMA

    def update(self, step: Step) -> None:
        subjects = losses.save(self.cx, step, _Judging(self.cx, step).run())
        subjects |= ruled_subjects(self.cx, step, self.name)
        for span in step.windows("grants", "territory", "new_session", _POPS):
            query = "SELECT DISTINCT subject FROM work_losses WHERE at BETWEEN ? AND ?"
            subjects.update(row[0] for row in self.db.execute(query, span))
        for subject in sorted(subjects):
            self.publish(step, subject, disputes_of(self.cx, subject))


class _Judging:
    """The work of one step."""

    def __init__(self, cx: Context, step: Step) -> None:
        self._cx, self._step = cx, step
        self._live = cx.config.work.live
        self._paths: dict[str, Span] = {}
        self._hands: dict[Hand, Span] = {}
        """With `_paths`: when each has something new."""
        self._acts: dict[int, list[Act]] = {}

    def run(self) -> dict[str, list[Loss]]:
        """The losses of every cause that this step may have changed."""
        self._take_changes()
        self._take_calls()
        self._take_git()
        self._explain()
        causes = {*self._due_causes(), *self._switches_followed(), *self._standing_causes()}
        judged: dict[str, list[Loss]] = {}
        for cause in causes:
            kind, key = cause.split(":", 1)
            judged[cause] = [] if kind == "change" else self._judge(kind, key)
            for change in changes.select(self._cx, "WHERE id = ?", key) if kind == "change" else ():
                _widen(self._paths, change.path, change.at)
        for path, span in self._paths.items():
            judged |= {f"change:{change.id}": found for change, found in judge_path(self._cx, path, *span)}
        return judged

    def _take_changes(self) -> None:
        cx, step = self._cx, self._step
        changed = changes.record(cx, once(step, "edit", "worktree"))
        for span in step.windows("party"):
            step.reopen(_FACTS, *span)
            changed += cx.db.execute("SELECT path, at, hand FROM work_changes WHERE at BETWEEN ? AND ?", span)
        for path, at, hand in changed:
            _widen(self._paths, path, at)
            _widen(self._hands, hands.get_hand(cx, hand), at)
        self._reopen(_FACTS, (row[1] for row in changed))

    def _take_calls(self) -> None:
        calls = self._step.touched("call").values()
        self._acts = acts.record(self._cx, calls)
        new = [act for some in self._acts.values() for act in some]
        self._reopen(_FACTS, (call.started_at for call in calls if call.id in self._acts))
        self._reopen(_CALLS, (call.started_at for call in calls))
        for act in new:
            if act.verb == "switch":  # it ends the one before
                _widen(self._hands, act.hand, act.at)
            if act.verb in ("pop", "apply"):
                self._step.reopen(_POPS, act.at - PUT_BACK, act.at + SLACK)
        switches.record(self._cx, [(f"call:{a.call}", a.worktree, a.at) for a in new if a.verb == "switch"])

    def _take_git(self) -> None:
        cx, step = self._cx, self._step
        for commit in step.touched("commit").values():
            step.reopen(_COMMITS, commit.at, commit.at)
            if commit.worktree:
                _widen(self._hands, Hand(commit.repo, commit.worktree, commit.party, None), commit.at)
            if changes.any_between(cx, commit.at - COARSE, commit.at + self._live):
                for file in files_of(cx, commit, _MOST_FILES):
                    _widen(self._paths, file.path, commit.at - COARSE)
        moves = [
            move for move in step.touched("ref").values() if not move.first_scan or move.ref == stashes.STASH
        ]
        for move in moves:
            # A stash entry seen at a scan may belong to any call since the scan before.
            since = move.after if move.ref == stashes.STASH and move.after is not None else move.at
            step.reopen(_FACTS, min(since, move.at), move.at)
        switches.record(cx, [(f"ref:{m.seq}", m.worktree, m.at) for m in moves if switches.is_switch(m)])

    def _explain(self) -> None:
        for span in self._ahead(_FACTS, _CALLS, before=SLACK):
            watched = changes.select(self._cx, "WHERE seen IS NOT NULL AND at BETWEEN ? AND ?", *span)
            for change in explain(self._cx, watched):
                _widen(self._paths, change.path, change.at)
                _widen(self._hands, change.hand, change.at)
                self._step.reopen(_FACTS, change.at, change.at)

    def _judge(self, kind: str, key: str) -> list[Loss]:
        cx = self._cx
        if kind == "call":
            judges = (discards.judge_act, stashes.judge_act, switches.judge_act)
            its_acts = self._acts.get(int(key)) or acts.acts_of(cx, int(key))
            return [loss for act in its_acts for judge in judges for loss in judge(cx, act)]
        if kind == "commit":
            sha, repo = key.split(":", 1)
            commit = self._step.touched("commit").get((repo, sha)) or get_commit(cx, repo, sha)
            return [*committed.judge_commit(cx, commit), *sweeps.judge_commit(cx, commit)] if commit else []
        if not (move := get_move(cx, int(key))):
            return []
        if move.ref == stashes.STASH:
            return stashes.judge_removal(cx, move)
        return switches.judge_move(cx, move) + branches.judge_move(cx, move)

    def _due_causes(self) -> Iterator[str]:
        """The calls, commits and ref moves in which a new fact may show a loss."""
        cx, recent = self._cx, self._cx.config.work.recent
        yield from (f"call:{id}" for id in self._acts)
        for span in self._ahead(_FACTS, before=SLACK):
            calls = cx.db.execute("SELECT DISTINCT call FROM work_acts WHERE at BETWEEN ? AND ?", span)
            yield from (f"call:{row[0]}" for row in calls)
            for move in ref_moves(cx, *span):
                if move.dropped or move.ref == stashes.STASH or switches.is_switch(move):
                    yield f"ref:{move.seq}"
        for span in _merged(
            self._ahead(_FACTS, before=COARSE) + self._ahead(_COMMITS, before=0, reach=recent)
        ):
            yield from (f"commit:{commit.commit}:{commit.repo}" for commit in commits_between(cx, *span))

    def _switches_followed(self) -> Iterator[str]:
        checkouts: dict[str | None, Span] = {}
        for hand, span in self._hands.items():
            for at in span:
                _widen(checkouts, hands.checkout_of(self._cx, hand.worktree, hand.session), at)
        for worktree, span in checkouts.items():
            yield from switches.causes_before(self._cx, worktree, *span)

    def _standing_causes(self) -> Iterator[str]:
        """The causes of losses that a new fact may take back or change."""
        db, step = self._cx.db, self._step
        query = "SELECT cause, actor FROM work_losses WHERE at BETWEEN ? AND ?"
        spans = self._ahead(_FACTS, _COMMITS, _CALLS, before=SLACK) + step.windows("session_end")
        unstashed = (m.at for m in step.touched("ref").values() if m.ref == stashes.STASH and not m.new)
        for span in _merged(spans + [(at - self._cx.config.work.recent, at) for at in unstashed]):
            yield from (cause for cause, _ in db.execute(query, span))
        # What was removed may have been added again since: by its remover, or in any commit.
        busy = {None, *(self._cx.parties.name(hand.agent, hand.session) for hand in self._hands)}
        for span in self._ahead(_FACTS, _COMMITS, before=LOOK_AHEAD + SLACK, reach=0):
            for cause, actor in db.execute(query, span):
                if actor in busy if cause.startswith("change:") else step.touched("commit"):
                    yield cause
        if sessions := step.touched("session"):
            query = "SELECT cause FROM work_losses WHERE dormant IN (SELECT value FROM json_each(?))"
            yield from (row[0] for row in db.execute(query, (orjson.dumps(list(sessions)).decode(),)))

    def _ahead(self, *topics: str, before: int, reach: int | None = None) -> list[Span]:
        """From just before each new fact to the end of the time in which it can matter."""
        reach = self._live if reach is None else reach
        return _merged([(start - before, end + reach) for start, end in self._step.windows(*topics)])

    def _reopen(self, topic: str, times: Iterable[int]) -> None:
        """One span for each hour in which these times fall, so that a step of 10,000 events makes few."""
        hours: dict[int, Span] = {}
        for at in times:
            _widen(hours, at // HOUR, at)
        for span in hours.values():
            self._step.reopen(topic, *span)


def _widen(spans: dict[Key, Span], key: Key, at: int) -> None:
    span = spans.get(key)
    if span is None:
        spans[key] = (at, at)
    elif not span[0] <= at <= span[1]:
        spans[key] = (min(span[0], at), max(span[1], at))


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        else:
            merged.append((start, end))
    return merged


STAGES: list[type[Stage]] = [Work]
