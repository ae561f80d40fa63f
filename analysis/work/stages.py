"""The stage that finds `overwrite`, `edit_war`, `swept_up` and `lost_work`.

Each cause (a change, a commit, a call, a ref move) is judged from the tables alone. A new fact has the causes
after it judged again, and the few before it that look ahead.
"""

from collections.abc import Iterator

import orjson

from ...schemas.times import SECOND
from ..calls import once
from ..commits import commits_between, files_of, get_commit, get_move, ref_moves
from ..context import Context
from ..stage import Stage, Step
from ..territory.rulings import ruled_subjects
from . import acts, branches, changes, committed, discards, losses, stashes, sweeps, switches
from .disputes import PUT_BACK, disputes_of
from .explain import SLACK, explain
from .losses import Loss
from .overwrites import MOVE_WINDOW, judge_path
from .pending import COARSE

Span = tuple[int, int]

_NEW, _WATCHED, _COMMITS = "work", "work_watched", "work_commits"


class Work(Stage):
    name = "work"
    schema = changes.SCHEMA + acts.SCHEMA + losses.SCHEMA

    def update(self, step: Step) -> None:
        judging = _Judging(self.cx, step)
        judging.take_facts()
        subjects = losses.save(self.cx, step, judging.judge()) | ruled_subjects(self.cx, step, self.name)
        spans = step.windows("grants", "territory")
        spans += [(start - PUT_BACK, end) for start, end in step.windows("work_unstash")]
        for span in spans:
            query = "SELECT DISTINCT subject FROM work_losses WHERE at BETWEEN ? AND ?"
            subjects.update(row[0] for row in self.db.execute(query, span))
        for subject in sorted(subjects):
            self.publish(step, subject, disputes_of(self.cx, subject))


class _Judging:
    """The work of one step."""

    def __init__(self, cx: Context, step: Step) -> None:
        self._cx, self._step = cx, step
        self._live = cx.config.work.live
        self._paths: dict[str, list[int]] = {}
        """The span of time over which each path is to be judged."""
        self._losses: dict[str, list[Loss]] = {}

    def take_facts(self) -> None:
        cx, step = self._cx, self._step
        for path, at in changes.record(cx, once(step, "edit", "worktree")):
            self._touch(path, at)
        self._reopen(_NEW, [at for span in self._paths.values() for at in span])
        for call in acts.record(cx, step.touched("call").values()):
            step.reopen(_NEW, call.started_at, call.ended_at or call.at)
            self._losses[f"call:{call.id}"] = []
            if "stash" in (call.command or ""):
                step.reopen("work_unstash", call.at, call.at)
        self._reopen(
            _WATCHED, [at for call in step.touched("call").values() for at in (call.started_at, call.at)]
        )
        for commit in step.touched("commit").values():
            step.reopen(_COMMITS, commit.at, commit.at)
            if changes.any_between(cx, commit.at - COARSE, commit.at + self._live):
                for file in files_of(cx, commit, 500):
                    self._touch(file.path, commit.at - COARSE)
        for move in step.touched("ref").values():
            step.reopen(_NEW, move.at, move.at)
        for start, end in step.windows("party", "new_session"):
            step.reopen(_NEW, start, end)
            for path, at in cx.db.execute(
                "SELECT path, at FROM work_changes WHERE at BETWEEN ? AND ?", (start, end)
            ):
                self._touch(path, at)
        for start, end in self._ahead(_NEW, _WATCHED, before=SLACK):
            for change in explain(
                cx, changes.select(cx, "WHERE seen IS NOT NULL AND at BETWEEN ? AND ?", start, end)
            ):
                self._touch(change.path, change.at)
                step.reopen(_NEW, change.at, change.at)

    def judge(self) -> dict[str, list[Loss]]:
        causes = {*self._due_causes(), *self._standing_causes()}
        for cause in [cause for cause in causes if cause.startswith("change:")]:
            for change in changes.select(self._cx, "WHERE id = ?", int(cause[7:])):
                self._touch(change.path, change.at)
        for path, (start, end) in self._paths.items():
            for change, found in judge_path(self._cx, path, start, end):
                self._losses[f"change:{change.id}"] = found
        for cause in causes:
            if not cause.startswith("change:"):
                self._losses[cause] = self._judge(*cause.split(":", 1))
        return self._losses

    def _judge(self, kind: str, key: str) -> list[Loss]:
        cx = self._cx
        if kind == "call":
            judges = (discards.judge_act, stashes.judge_act, switches.judge_act)
            return [loss for act in acts.acts_of(cx, int(key)) for judge in judges for loss in judge(cx, act)]
        if kind == "commit":
            sha, repo = key.split(":", 1)
            commit = get_commit(cx, repo, sha)
            return [*committed.judge_commit(cx, commit), *sweeps.judge_commit(cx, commit)] if commit else []
        if not (move := get_move(cx, int(key))):
            return []
        if move.ref == stashes.STASH:
            return stashes.judge_removal(cx, move)
        return switches.judge_move(cx, move) + branches.judge_move(cx, move)

    def _due_causes(self) -> Iterator[str]:
        """The calls, commits and ref moves in which a new fact may show a loss."""
        cx, recent = self._cx, self._cx.config.work.recent
        taking = (
            "SELECT DISTINCT call FROM work_acts WHERE at BETWEEN ? AND ? AND verb NOT IN ('stage', 'bring')"
        )
        for span in self._ahead(_NEW, before=SLACK):
            yield from (f"call:{row[0]}" for row in cx.db.execute(taking, span))
        for span in _merged(self._ahead(_NEW, before=COARSE) + self._ahead(_COMMITS, before=0, reach=recent)):
            yield from (f"commit:{commit.commit}:{commit.repo}" for commit in commits_between(cx, *span))
        for span in self._ahead(_NEW, before=SLACK):
            yield from (f"ref:{m.seq}" for m in ref_moves(cx, *span) if m.dropped or m.ref == stashes.STASH)
        # A switch matters only once someone edits after it.
        switching = (
            "SELECT DISTINCT call FROM work_acts WHERE at BETWEEN ? AND ? AND verb = 'switch' AND place != 0"
        )
        for span in self._ahead(_NEW, _COMMITS, before=recent):
            yield from (f"call:{row[0]}" for row in cx.db.execute(switching, span))
            yield from (f"ref:{m.seq}" for m in ref_moves(cx, *span, ref="HEAD") if switches.is_switch(m))

    def _standing_causes(self) -> Iterator[str]:
        """The causes of losses that a new fact may take back or change."""
        db, step = self._cx.db, self._step
        spans = self._ahead(_NEW, _COMMITS, _WATCHED, before=MOVE_WINDOW + SECOND) + step.windows(
            "session_end"
        )
        for move in step.touched("ref").values():
            if move.ref == stashes.STASH and move.after is not None:
                spans.append((move.after - SLACK, move.at))
        for span in spans:
            yield from (
                row[0] for row in db.execute("SELECT cause FROM work_losses WHERE at BETWEEN ? AND ?", span)
            )
        if sessions := step.touched("session"):
            query = "SELECT cause FROM work_losses WHERE dormant IN (SELECT value FROM json_each(?))"
            yield from (row[0] for row in db.execute(query, (orjson.dumps(list(sessions)).decode(),)))

    def _ahead(self, *topics: str, before: int, reach: int | None = None) -> list[Span]:
        """From just before each new fact to the end of the time in which it can matter."""
        reach = self._live if reach is None else reach
        return _merged([(start - before, end + reach) for start, end in self._step.windows(*topics)])

    def _reopen(self, topic: str, times: list[int]) -> None:
        """One window for each run of these times, so that a step of 10,000 events makes few."""
        runs: dict[int, tuple[int, int]] = {}
        for at in times:
            start, end = runs.get(at // self._live, (at, at))
            runs[at // self._live] = (min(start, at), max(end, at))
        for start, end in runs.values():
            self._step.reopen(topic, start, end)

    def _touch(self, path: str, at: int) -> None:
        span = self._paths.setdefault(path, [at, at])
        span[:] = min(span[0], at), max(span[1], at)


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        else:
            merged.append((start, end))
    return merged


STAGES: list[type[Stage]] = [Work]
