"""The git collector.

A look yields other tools' notes, then new commits (parents first), then ref moves. The position goes with
the last batch, and every event's id depends only on the repository. So a look that is cut short, or made by
two readers at once, repeats events that the ledger then drops, and misses none.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ...gitio.commits import BrokenHistory, read_commits, walk
from ...gitio.refs import read_shallow
from ...gitio.runner import Git
from ...schemas.delivery import Batch, Record
from ...schemas.errors import BadInput
from ...schemas.events import Json
from ...schemas.git import CommitEvent, RefEvent
from ...schemas.times import MINUTE, SECOND, iso, parse_time
from ..base import Collector, Setup, Watch
from ..places import find_checkout
from .arrivals import Arrivals
from .commits import CommitReader
from .documents import read_documents
from .instants import object_written_at, within_second
from .moves import Move, RefScan, known_tips, look
from .notes import TRACES, read_notes
from .refs import move_event, stash_events

_WORTH_PROGRESS = 250
_EVENTS_AT_ONCE = 5_000
_BATCH_WEIGHT = 200
"""A batch of fewer events and files than this waits for more, so that a commit and its
ref move arrive together."""
_SAVE_EVERY = MINUTE
"""How often a live look that finds nothing saves its time. After a crash, that time bounds what we missed."""


class GitCollector(Collector):
    def __init__(self, setup: Setup, name: str, path: Path) -> None:
        super().__init__(setup, f"git:{name}")
        self.repo = name
        self._path = path
        self._protected = [
            b for repo in setup.config.repos if repo.name == name for b in repo.protected_branches
        ]
        self._watches: list[Watch] = []

    @cached_property
    def _git(self) -> Git:
        if not self._path.is_dir() or not (checkout := find_checkout(self._path)):
            raise BadInput(f"{self._path} is not a git repository.")
        git = Git(checkout.root)
        # A linked worktree may be removed while the repository lives on.
        return git if git.git_dir == git.common_dir else Git(checkout.main)

    def watches(self) -> list[Watch]:
        return self._watches

    def poll(self, *, live: bool) -> Iterator[Batch]:
        now, before = self.setup.clock(), self.last_look("looked_at")
        first = before is None
        seen = look(self._git, self.position, self._protected)
        self._watch(seen)

        def records(events: Iterable[Mapping[str, Any]], *, history: bool = first) -> list[Record]:
            if history:
                return [Record({**event, "repo": self.repo, "first_scan": True}) for event in events]
            return [
                Record({**event, "repo": self.repo}, now if live else None, None if live else before)
                for event in events
            ]

        shallow = read_shallow(self._git)
        known = known_tips(self.position)
        if shallow != self.position.get("shallow", []):
            seen.position["shallow"] = shallow
            for events in self._commits(self._deepened(shallow, seen), shallow, history=True):
                yield Batch(self.source, records(events, history=True), own=True)
        skipped: Counter[str] = Counter()
        parents = self._walk(sorted({move.new for move in seen.moves if move.new} - known), known, skipped)
        arrivals = Arrivals(parents, seen, first=first, bare=self._git.bare)
        groups = chain(
            _in_groups(read_notes(self._git.objects, seen, self.position, skipped)),
            self._commits(arrivals, shallow, history=first),
            _in_groups(self._documents(seen, parents, known)),
            _in_groups(self._ref_events(seen, parents)),
        )
        batch = Batch(self.source, own=True)
        for events in groups:
            if _weight(batch) >= _BATCH_WEIGHT:
                yield batch
                batch = Batch(self.source, own=True)
            batch.records += records(events)
        changed = {key: value for key, value in seen.position.items() if value != self.position.get(key)}
        if batch.records:
            changed["turn"] = self.position.get("turn", 0) + 1
        if changed or first or not live or now - before >= _SAVE_EVERY:
            batch.position, batch.skipped = changed | {"looked_at": now}, skipped
            yield batch

    def _walk(self, tips: list[str], known: set[str], skipped: Counter[str]) -> dict[str, list[str]]:
        """One branch with a missing ancestor must not blind us to the others."""
        try:
            return walk(self._git.objects, tips, known)
        except BrokenHistory:
            if len(tips) == 1:
                skipped["ref whose history has a missing commit"] += 1
                return {}
            first, second = (self._walk(half, known, skipped) for half in (tips[::2], tips[1::2]))
            return {id: parents for id, parents in second.items() if id not in first} | first

    def _deepened(self, shallow: list[str], seen: RefScan) -> Arrivals:
        """The history that has appeared behind the old edge of a shallow clone.

        It is as old as the first scan.
        """
        edge = [id for id in self.position.get("shallow", []) if id not in shallow]
        behind = [parent for commit in read_commits(self._git.objects, edge) for parent in commit.parents]
        return Arrivals(walk(self._git.objects, behind), seen, first=True, bare=self._git.bare)

    def _commits(
        self, arrivals: Arrivals, shallow: list[str], *, history: bool
    ) -> Iterator[list[CommitEvent]]:
        total, done = len(arrivals.order), 0
        self._tell(done, total)
        for events in CommitReader(self._git.objects, set(shallow), history=history).events(arrivals.order):
            dated = events if history else map(self._with_fraction, events)
            yield [event | arrivals.facts[event.get("commit", "")] for event in dated]
            self._tell(done := done + len(events), total)

    def _tell(self, done: int, total: int) -> None:
        if total > _WORTH_PROGRESS:
            self.setup.progress(f"Reading the commits of {self.repo}", done, total)

    def _documents(self, seen: RefScan, parents: dict[str, list[str]], known: set[str]) -> Iterator[Json]:
        if self.position.get("documents"):
            tips = {move.new for move in seen.moves if move.new in parents}
            return read_documents(self._git.objects, sorted(filter(None, tips)), known)
        seen.position["documents"] = True
        return read_documents(self._git.objects, sorted({*seen.tips.values(), *known}), ())

    def _with_fraction(self, event: CommitEvent) -> CommitEvent:
        if "time" in event:
            written = object_written_at(self._git.common_dir, event.get("commit", ""))
            event["time"] = iso(within_second(parse_time(event["time"]), written))
        return event

    def _ref_events(self, seen: RefScan, parents: dict[str, list[str]]) -> Iterator[RefEvent]:
        turn, moves = self.position.get("turn", 0), seen.moves
        if seen.default != self.position.get("default"):
            seen.position["default"] = seen.default
            if (tip := seen.tips.get(seen.default or "")) and all(move.ref != seen.default for move in moves):
                moves = [*moves, Move(seen.default or "", tip, tip)]
        yield from stash_events(self._git, seen, self.position, turn)
        last: dict[tuple[str, str | None], int] = {}
        for move in moves:
            event = move_event(self._git.objects, move, seen, parents, turn)
            if move.entry:
                made = (
                    object_written_at(self._git.common_dir, move.new) if move.made_by and move.new else None
                )
                # A step with no file of its own to date it still follows the step before it.
                written = move.written or made or last.get((move.ref, move.worktree))
                last[move.ref, move.worktree] = at = within_second(move.entry.seconds * SECOND, written)
                event["time"] = iso(at)
            yield event

    def _watch(self, seen: RefScan) -> None:
        common = self._git.common_dir
        trees = [Watch(common / name, recursive=True) for name in ("refs", "logs", "worktrees", "reftable")]
        traces = [head.worktree / TRACES.parent for head in seen.heads if head.present]
        watches = [Watch(common), *trees, *(Watch(folder) for folder in traces if folder.is_dir())]
        self._watches = [watch for watch in watches if not watch.folder.is_symlink()]


def _in_groups(events: Iterator[Mapping[str, Any]]) -> Iterator[list[Mapping[str, Any]]]:
    while group := list(islice(events, _EVENTS_AT_ONCE)):
        yield group


def _weight(batch: Batch) -> int:
    return sum(1 + len(record.event.get("files", ())) for record in batch.records)
