"""Who made a change that the watcher saw. If the record allows more than one answer, nobody is named."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import orjson

from ....schemas.times import SECOND
from ...facts.calls import Call, calls_running
from ...facts.calls.effects import may_write
from ...facts.calls.reading import list_calls
from ...index.context import Context, same_repo
from ...index.spans import Span
from ...parsing.shell import writes
from . import acts
from .acts import WorkAct
from .changes import HISTORY, By, Seen, WorkChange, changes_of, comparable, same_blob, select
from .editors import Editor, checkout_of, name_key, note_presence, register

SLACK = 20 * SECOND
"""A call or an edit may be reported this long before or after its effect."""

_MOST_CALLS = 2000


class _Clue(NamedTuple):
    by: By
    seq: int
    agent: str | None
    session: str | None
    start: int
    end: int
    carried: bool = False
    exact: bool = False
    """A reported edit left this very content."""
    timed: bool = False
    """The call was seen to begin."""


_NO_CLUE = _Clue(None, 0, None, None, 0, 0)


class NewEvidence:
    """What a batch brought that can alter an explanation.

    Each watched change is open to new calls for `SLACK`, which on a busy fleet is hundreds of batches.
    """

    def __init__(self, cx: Context, paths: Iterable[str], calls: dict[int, Call], new: list[WorkAct]) -> None:
        self.paths = set(paths)
        self._cx, self._calls = cx, calls
        self._moves_files = any(act.verb not in ("stage", "commit") for act in new)

    def bears_on(self, change: WorkChange) -> bool:
        assert change.seen
        if change.path in self.paths or self._moves_files or change.seen.source in self._calls:
            return True
        name = "" if change.op == "delete" else posixpath.basename(change.path)  # its folder may be named
        return any(
            same_repo(worktree, change.worktree) and (began <= change.at or name in words)
            for worktree, (began, words) in self._by_checkout.items()
        )

    @cached_property
    def _by_checkout(self) -> dict[str | None, tuple[int, str]]:
        """When the first of the calls began, and all that they name."""
        groups = defaultdict(list)
        for call in self._calls.values():
            groups[checkout_of(self._cx, call.worktree, call.session)].append(call)
        return {
            worktree: (
                min(min(call.at, call.started_at) for call in calls),
                " ".join(words for call in calls for words in (call.command or "", *call.paths)),
            )
            for worktree, calls in groups.items()
        }


def explain(cx: Context, span: Span, news: NewEvidence) -> list[tuple[WorkChange, bool]]:
    """Explain afresh the watched changes of a span on which the news bears.

    Returns each as it now is, and whether its explanation is different.
    """
    clauses = (
        "INDEXED BY work_changes_seen WHERE seen IS NOT NULL AND at BETWEEN ? AND ?"
        " AND (settled IS NOT 1 OR +key IN (SELECT value FROM json_each(?)))"
    )
    by_event: dict[int, list[WorkChange]] = defaultdict(list)
    for change in filter(news.bears_on, select(cx, clauses, *span, str([*map(name_key, news.paths)]))):
        by_event[change.seq].append(change)
    explained, rows = [], []
    for changes in by_event.values():
        window = _Window(cx, changes[0])
        for change in changes:
            assert change.seen
            clue, suspects = window.explain(change, change.seen)
            clue = clue or _NO_CLUE
            seen = Seen(
                *change.seen[:4], clue.by, clue.seq or None, suspects, change.seen.foreign or clue.carried
            )
            editor = Editor(change.editor.repo, change.editor.worktree, clue.agent, clue.session)
            settled = clue.exact or seen.state == "committed"
            differs = (seen, editor) != (change.seen, change.editor)
            change.seen, change.editor, change.party = seen, editor, cx.parties.name(clue.agent, clue.session)
            explained.append((change, differs))
            if differs or settled:
                rows.append((register(cx, editor)[0], orjson.dumps(tuple(seen)), settled, change.id))
    cx.db.executemany("UPDATE work_changes SET editor = ?, seen = ?, settled = ? WHERE id = ?", rows)
    note_presence(
        cx, [(register(cx, change.editor)[0], change.at) for change, differs in explained if differs]
    )
    return explained


class _Window:
    """What was going on in a checkout between one look of the watcher and the next."""

    def __init__(self, cx: Context, change: WorkChange) -> None:
        assert change.seen
        self._cx = cx
        self._repo, self._worktree = change.editor.repo, change.worktree
        self._start = max(change.seen.since or 0, change.at - cx.config.work.live)
        self._end = change.at

    def explain(self, change: WorkChange, seen: Seen) -> tuple[_Clue | None, tuple[str, ...]]:
        if seen.state == "committed":
            return None, ()
        start = self._start - 2 * SLACK
        history = changes_of(self._cx, change.path, start, self._end + SLACK)
        if len(history) == HISTORY and history[0].at > self._start:  # later ones crowd out its own edit
            history = changes_of(self._cx, change.path, start, min(history[0].at - 1, self._end)) + history
        history = [other for other in history if other.shares_checkout(self._repo, self._worktree)]
        edits = [edit for edit in history if not edit.seen and edit.at >= self._start - SLACK]
        if exact := [edit for edit in edits if same_blob(edit.after, change.after)]:
            return _of_edit(min(exact, key=lambda edit: abs(edit.at - change.at)), exact=True), ()
        looks = [other.at for other in history if other.seen and other.id < change.id]
        tiers = [list(self._git_clues(change)), [*self._named_clues(change), *_edit_clues(change, edits)]]
        if not change.cleans:
            tiers.reverse()
        for clues in tiers:
            if within := [clue for clue in clues if clue.start <= self._end and clue.end >= self._start]:
                return self._only(within)
        # What came before the last change that we saw is spent on that one.
        near = [clue for clues in tiers for clue in clues if clue.start > max(looks, default=0)]
        # What was seen to begin after the watcher saw the change cannot have caused it.
        near = [clue for clue in near if not (seen.live and clue.timed and clue.start > self._end + SECOND)]
        if self._running:  # a git command that began later did not bring what a running call may have written
            near = [clue for clue in near if not (clue.carried and clue.start > self._end)]
        if near:
            return min(near, key=lambda clue: max(self._start - clue.end, clue.start - self._end)), ()
        clue, suspects = self._only(self._running) if self._running else (None, ())
        # Between two scans, that only one party ran commands says too little. Nor does it ever show who threw
        # work away: a person may have, while the tests ran.
        takes_away = change.cleans or change.op == "delete"
        return (clue, suspects) if seen.live and not takes_away else (None, self._parties(self._running))

    def _parties(self, clues: list[_Clue]) -> tuple[str, ...]:
        return tuple(sorted({self._cx.parties.name(clue.agent, clue.session) or "" for clue in clues}))

    def _only(self, clues: list[_Clue]) -> tuple[_Clue | None, tuple[str, ...]]:
        parties = self._parties(clues)
        return (
            (max(clues, key=lambda clue: (clue.start, clue.seq)), ())
            if len(parties) == 1
            else (None, parties)
        )

    @cached_property
    def _calls(self) -> list[Call]:
        cx, repo = self._cx, self._repo
        calls = calls_running(cx, self._start, repo=repo, margin=SLACK)
        start, end = self._start - SLACK, self._end + SLACK
        calls += list_calls(cx, since=start, until=end, repo=repo, newest_first=True, limit=_MOST_CALLS)[::-1]
        return [call for call in {call.id: call for call in calls}.values() if call.outcome != "denied"]

    @cached_property
    def _calls_here(self) -> list[Call]:
        cx = self._cx
        return [c for c in self._calls if same_repo(checkout_of(cx, c.worktree, c.session), self._worktree)]

    @cached_property
    def _acts(self) -> list[tuple[WorkAct, Call]]:
        calls = {call.id: call for call in self._calls}
        start = min((call.started_at for call in self._calls), default=self._start)
        found = acts.acts_in(self._cx, self._repo, self._worktree, start, self._end + SLACK)
        return [(act, calls[act.call]) for act in found if act.call in calls]

    @cached_property
    def _running(self) -> list[_Clue]:
        clues = (self._of_call("running", call) for call in self._calls_here if may_write(call))
        return [clue for clue in clues if clue.start <= self._end and clue.end >= self._start]

    def _of_call(self, by: By, call: Call, carried: bool = False) -> _Clue:
        end = max(self._end, call.started_at) if call.ended_at is None else call.ended_at
        return _Clue(
            by, call.id, call.agent, call.session, call.started_at, end, carried, timed=call.seen_to_start
        )

    def _git_clues(self, change: WorkChange) -> Iterator[_Clue]:
        for act, call in self._acts:
            move = act.move
            if change.cleans:
                # A file that is staged but not yet in HEAD counts as tracked.
                fits = act.verb in ("discard", "stash") and (move.tracked or change.op == "delete")
            else:
                restores = act.verb == "discard" and move.tracked and bool(move.paths)
                fits = restores or act.verb in ("pop", "apply", "bring")
            if fits and move.names(change.path):
                yield self._of_call("git", call, carried=not change.cleans)

    def _named_clues(self, change: WorkChange) -> Iterator[_Clue]:
        for call in self._calls_here:
            if call.use != "read" and any(_covers(path, change) for path in _written(call)):
                yield self._of_call("command", call)


def _of_edit(edit: WorkChange, *, exact: bool = False) -> _Clue:
    return _Clue("edit", edit.seq, edit.editor.agent, edit.editor.session, edit.at, edit.at, exact=exact)


def _edit_clues(change: WorkChange, edits: list[WorkChange]) -> Iterator[_Clue]:
    """The edits that are not shown to have left something else."""
    for edit in edits:
        if not comparable(edit.after, change.after) and (edit.op == "delete") == (change.op == "delete"):
            yield _of_edit(edit)


def _written(call: Call) -> list[str]:
    paths = [write.path for write in writes(call.command)] if call.command else []
    folder = call.cwd or ""
    named = call.paths if call.use != "shell" or (not paths and may_write(call)) else []
    return [*named, *(posixpath.normpath(posixpath.join(folder, path)) for path in paths)]


def _covers(path: str, change: WorkChange) -> bool:
    path = path.removeprefix(f"{change.worktree}/")
    return path == change.path or (change.op == "delete" and change.path.startswith(f"{path}/"))
