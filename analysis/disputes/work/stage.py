"""The stage that finds `overwrite`, `edit_war`, `swept_up` and `lost_work`.

Each cause (a change, a commit, a call, a ref move) is judged from the tables alone. A new fact has the causes
after it judged again, and the few before it that look ahead. Invalidates `watched_change` at each watched change that is
new or has another explanation.
"""

from collections.abc import Iterator

import orjson

from ....schemas.times import FOREVER, HOUR
from ...facts.calls import once
from ...facts.commits import Commit, FileChange, commits_between, files_of, get_commit, get_move
from ...index.context import Context
from ...index.spans import Span, merged, widen
from ...index.stage import Batch, Stage
from ..territory.rulings import ruled_subjects
from . import (
    acts,
    branches,
    changes,
    committed,
    days,
    discards,
    editors,
    losses,
    refs,
    rivalry,
    siblings,
    stashes,
    sweeps,
    switches,
)
from .acts import WorkAct
from .committed import MOST_FILES
from .disputes import PUT_BACK, disputes_of
from .editors import Editor
from .explain import SLACK, NewEvidence, explain
from .losses import Loss
from .overwrites import judge_path
from .pending import COARSE, LOOK_AHEAD
from .siblings import worker_of


class Work(Stage):
    name = "work"
    schema = "".join(part.SCHEMA for part in (editors, changes, rivalry, acts, refs, switches, losses))

    def update(self, batch: Batch) -> None:
        judging = _Judging(self.cx, batch)
        changed = losses.save(self.cx, batch, judging.run())
        acted = [(at - SLACK, at + LOOK_AHEAD) for at in batch.changed("action").values()]
        invalidated = batch.invalidated("grants", "territory", "handover", "new_session", "person")
        for span in merged(invalidated + judging.put_back + acted):
            changed.update(
                map(tuple, self.db.execute("SELECT pair, at FROM work_losses WHERE at BETWEEN ? AND ?", span))
            )
        subjects = days.subjects_around(self.cx, changed) | ruled_subjects(self.cx, batch, self.name)
        for subject in sorted(subjects):
            self.publish(batch, subject, disputes_of(self.cx, subject))


class _Judging:
    """The work of one batch."""

    def __init__(self, cx: Context, batch: Batch) -> None:
        self._cx, self._batch = cx, batch
        self._live, self._recent = cx.config.work.live, cx.config.work.recent
        self.put_back: list[Span] = []
        """When a stash may now turn out to have been only borrowed."""
        # When there are new facts (changes, acts and ref moves), new calls of any kind, and new commits.
        self._facts: list[Span] = []
        self._calls: list[Span] = []
        self._commits: list[Span] = []
        # When each of these has something new.
        self._paths: dict[str, Span] = {}
        self._editors: dict[Editor, Span] = {}
        self._touches: dict[rivalry.Touch, Span] = {}
        # What is at hand, and need not be read back.
        self._acts: dict[int, list[WorkAct]] = {}
        self._loaded: dict[tuple[str, str], Commit] = dict(batch.changed("commit"))
        self._files: dict[int, list[FileChange]] = {}

    def run(self) -> dict[str, list[Loss]]:
        """The losses of every cause that this batch may have changed."""
        cx, batch = self._cx, self._batch
        renamed = merged(
            batch.invalidated("party", margin=SLACK) + editors.place_anew(cx, batch.changed("session"))
        )
        self._facts += renamed
        self._take_changes(renamed)
        self._take_calls(renamed)
        self._take_moves()
        self._explain()
        self._take_commits()
        rivalry.note(cx, {touch: last for touch, (_, last) in self._touches.items()})
        judged = {
            cause: self._judge(*cause.split(":", 1))
            for cause in {*self._due_causes(), *self._switches_followed(), *self._standing_causes()}
        }
        for path, met in rivalry.last_met(cx, self._paths).items():
            start, end = self._paths[path]
            if met >= start - max(self._live, self._recent):
                judged |= {f"change:{change.id}": found for change, found in judge_path(cx, path, start, end)}
        return {cause: [siblings.mark(cx, loss) for loss in found] for cause, found in judged.items()}

    def _take_changes(self, renamed: list[Span]) -> None:
        cx = self._cx
        changed = changes.record(cx, once(self._batch, "edit", "worktree"))
        for span in renamed:
            query = "SELECT path, at, editor, seen FROM work_changes WHERE at BETWEEN ? AND ?"
            changed += cx.db.execute(query, span)
        for path, at, id, seen in changed:
            editor = editors.get_editor(cx, id)
            widen(self._paths, path, at)
            widen(self._editors, editor, at)
            if seen:  # it has its party only once it is explained
                self._batch.invalidate("watched_change", at, at)
            else:
                widen(self._touches, (path, worker_of(cx, editor.agent, editor.session)), at)
        self._facts += _by_hour([change[1] for change in changed])

    def _take_calls(self, renamed: list[Span]) -> None:
        calls = self._batch.changed("call")
        self._acts = acts.record(self._cx, calls.values())
        self._facts += _by_hour([calls[id].started_at for id in self._acts])
        self._calls += _by_hour([call.started_at for call in calls.values()])
        new = [act for some in self._acts.values() for act in some]
        new += [act for span in renamed for act in acts.select(self._cx, "WHERE at BETWEEN ? AND ?", *span)]
        for act in new:
            if act.verb == "switch":
                widen(self._editors, act.editor, act.at)  # it ends the one before
                switches.record(self._cx, f"call:{act.call}", act.worktree, act.at)
            elif act.verb in ("pop", "apply"):
                self.put_back.append((act.at - PUT_BACK, act.at + SLACK))

    def _take_moves(self) -> None:
        moves = self._batch.changed("ref").values()
        refs.record(self._cx, moves)
        for move in moves:
            if move.ref == refs.STASH:
                # An entry seen at a scan may belong to any call since the scan before.
                self._facts.append((move.at if move.after is None else min(move.after, move.at), move.at))
            elif not move.first_scan:
                self._facts.append((move.at, move.at))
            if refs.is_switch(move):
                switches.record(self._cx, f"ref:{move.seq}", move.worktree, move.at)

    def _explain(self) -> None:
        new = [act for some in self._acts.values() for act in some]
        news = NewEvidence(self._cx, self._paths, self._batch.changed("call"), new)
        for span in self._ahead(self._facts + self._calls, before=SLACK):
            for change, differs in explain(self._cx, span, news):
                worker = worker_of(self._cx, change.editor.agent, change.editor.session)
                widen(self._touches, (change.path, worker), change.at)
                if differs:
                    widen(self._paths, change.path, change.at)
                    widen(self._editors, change.editor, change.at)
                    self._facts.append((change.at, change.at))
                    self._batch.invalidate("watched_change", change.at, change.at)

    def _take_commits(self) -> None:
        cx = self._cx
        for commit in self._batch.changed("commit").values():
            at = commit.at
            self._commits.append((at, at))
            if commit.worktree:
                widen(self._editors, Editor(commit.repo, commit.worktree, commit.party, None), at)
            files = files_of(cx, commit)
            self._files[commit.seq] = files[:MOST_FILES]
            paths = [file.path for file in files] + [file.old_path for file in files if file.old_path]
            for party in {commit.party, commit.committer.agent or commit.party}:
                for path in paths:
                    widen(self._touches, (path, party), at)
            if changes.any_between(cx, at - COARSE, at + self._live):
                for file in files[:MOST_FILES]:
                    widen(self._paths, file.path, at - COARSE)

    def _judge(self, kind: str, key: str) -> list[Loss]:
        cx = self._cx
        if kind == "change":
            # It has no losses, unless `judge_path` goes on to find them again.
            for change in changes.select(cx, "WHERE id = ?", key):
                widen(self._paths, change.path, change.at)
            return []
        if kind == "call":
            judges = (discards.judge_act, stashes.judge_act, switches.judge_act)
            its_acts = self._acts.get(int(key)) or acts.acts_of(cx, int(key))
            return [loss for act in its_acts for judge in judges for loss in judge(cx, act)]
        if kind == "commit":
            sha, repo = key.split(":", 1)
            commit = self._loaded.get((repo, sha)) or get_commit(cx, repo, sha)
            return self._judge_commit(commit) if commit else []
        if not (move := get_move(cx, int(key))):
            return []
        if move.ref == refs.STASH:
            return stashes.judge_removal(cx, move)
        return switches.judge_move(cx, move) + branches.judge_move(cx, move)

    def _judge_commit(self, commit: Commit) -> list[Loss]:
        """Only the files in which parties have met can show a loss."""
        cx = self._cx
        files = self._files.get(commit.seq) or files_of(cx, commit, MOST_FILES)
        met = rivalry.last_met(cx, [path for file in files for path in (file.path, file.old_path) if path])
        recent, live = min(commit.at, commit.claimed) - self._recent, commit.at - self._live
        recently = [file for file in files if met.get(file.old_path or file.path, -FOREVER) >= recent]
        today = [file for file in files if met.get(file.path, -FOREVER) >= live]
        return [*committed.judge_commit(cx, commit, recently), *sweeps.judge_commit(cx, commit, today)]

    def _due_causes(self) -> Iterator[str]:
        """The calls, commits and ref moves in which a new fact may show a loss."""
        cx = self._cx
        yield from (f"call:{id}" for id in self._acts)
        for start, end in self._ahead(self._facts, before=SLACK):
            # These three look only back, so a later fact shows no loss in them.
            query = (
                "SELECT call FROM work_acts WHERE at BETWEEN ?1 AND ?2 AND verb NOT IN ('stage', 'bring')"
                f" AND (at >= ?1 + {SLACK} OR verb NOT IN ('commit', 'discard', 'remove'))"
            )
            yield from (f"call:{row[0]}" for row in cx.db.execute(query, (start, end)))
        for span in self._ahead(self._facts + self._commits, before=SLACK):
            yield from (f"ref:{seq}" for seq in refs.between(cx, *span))
        after_commits = self._ahead(self._commits, before=0, reach=self._recent)
        for span in merged(self._ahead(self._facts, before=COARSE) + after_commits):
            for commit in commits_between(cx, *span):
                self._loaded[commit.repo, commit.commit] = commit
                yield f"commit:{commit.commit}:{commit.repo}"

    def _switches_followed(self) -> Iterator[str]:
        checkouts: dict[str | None, Span] = {}
        for editor, span in self._editors.items():
            for at in span:
                widen(checkouts, editors.checkout_of(self._cx, editor.worktree, editor.session), at)
        return switches.causes_before(self._cx, checkouts)

    def _standing_causes(self) -> Iterator[str]:
        """The causes of losses that a new fact may take back or change."""
        db, batch = self._cx.db, self._batch
        query = "SELECT cause, actor, way FROM work_losses WHERE at BETWEEN ? AND ?"
        spans = self._ahead(self._facts + self._commits + self._calls, before=SLACK) + batch.invalidated(
            "session_end"
        )
        unstashed = (m.at for m in batch.changed("ref").values() if m.ref == refs.STASH and not m.new)
        for span in merged(spans + [(at - self._recent, at) for at in unstashed]):
            yield from (row[0] for row in db.execute(query, span))
        # What was removed may have been added again since: by its remover, or in any commit.
        busy = {None, *(self._cx.parties.name(editor.agent, editor.session) for editor in self._editors)}
        for span in self._ahead(self._facts + self._commits, before=LOOK_AHEAD + SLACK, reach=0):
            for cause, actor, way in db.execute(query, span):
                is_change = cause.startswith("change:")
                if (actor in busy and (is_change or way == "delete")) or (self._commits and not is_change):
                    yield cause
        if sessions := batch.changed("session"):
            query = "SELECT cause FROM json_each(?) CROSS JOIN work_losses ON dormant = value"
            yield from (row[0] for row in db.execute(query, (orjson.dumps(list(sessions)).decode(),)))

    def _ahead(self, spans: list[Span], before: int, reach: int | None = None) -> list[Span]:
        """From just before each of these spans to the end of the time in which it can matter."""
        reach = self._live if reach is None else reach
        return merged([(start - before, end + reach) for start, end in spans])


def _by_hour(times: list[int]) -> list[Span]:
    """One span for each hour in which these times fall, so that a batch of 10,000 events makes few."""
    if times and max(times) - min(times) < HOUR:
        return [(min(times), max(times))]
    hours: dict[int, Span] = {}
    for at in times:
        widen(hours, at // HOUR, at)
    return list(hours.values())
