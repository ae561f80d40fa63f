"""The collector of `worktree` events, one source for each repository.

An event lists the files of one checkout that changed between `since` and now. A file's `state` is `dirty`
(it differs from HEAD), `committed`, `reverted` (put back to HEAD, or deleted if it was new), `replaced`
(by another commit's version) or `removed` (with the whole checkout).

While nothing happens, a poll is one read of an empty queue. A checkout that cannot be watched is polled.
"""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ...gitio.layout import linked_worktrees
from ...gitio.runner import Git, GitError, decode
from ...schemas.delivery import Batch, Record
from ...schemas.errors import BadInput
from ...schemas.events import Json
from ...schemas.times import MINUTE, iso
from ..base import Collector, Setup
from ..places import find_checkout
from .checkout import CheckoutState, WatchedCheckout
from .files import folders_of
from .lines import Contents
from .notify import Notifier, new_notifier
from .snapshots import Snapshots

MAX_WATCHES = 20_000
"""Folders watched in one checkout. Watches are a limit shared with the user's editors and agents."""

_QUICK, _POLLED = 0.5, 2.0
_REST_WATCHED, _REST_POLLED = 3, 20
"""Rest for so many times as long as a poll took."""
_SWEEP = 5 * MINUTE
"""Look this often even with no notice: a network file system sends none."""
_MOST_DEFERRALS = 4
_FILES_PER_EVENT = 200


@dataclass(eq=False)
class _Followed:
    checkout: WatchedCheckout
    watches: set[int] = field(default_factory=set)
    """Empty while it is polled."""
    stale: bool = True
    folders_changed: bool = True
    looked_at: int = 0
    deferrals: int = 0


class WorktreeCollector(Collector):
    interval = _QUICK

    def __init__(self, setup: Setup, name: str, path: str) -> None:
        super().__init__(setup, f"worktree:{name}")
        self.repo = name
        self._path = path
        self._followed: dict[str, _Followed] = {}
        self._notifier: Notifier[tuple[_Followed, bytes | None]] | None = None

    @cached_property
    def _snapshots(self) -> Snapshots:
        return Snapshots(self.setup.home, self.setup.config.work)

    @cached_property
    def _contents(self) -> Contents:
        return Contents(self._snapshots)

    def poll(self, *, live: bool) -> Iterator[Batch]:
        began, now = time.monotonic(), self.setup.clock()
        yield from self._find_checkouts(now, live)
        self._hear()
        failure = None
        for key, followed in self._followed.items():
            if now - followed.looked_at >= _SWEEP:
                followed.stale = followed.folders_changed = True
            if live and followed.watches and not followed.stale:
                followed.checkout.last.at = now
                continue
            try:
                yield from self._look(key, followed, live)
            except GitError as error:  # one broken checkout must not blind us to the others
                failure = error if followed.checkout.root.is_dir() else failure
        if failure:
            raise failure
        looks = [followed.checkout.last for followed in self._followed.values()]
        self._snapshots.tidy(now, (blob for look in looks for blob, _ in look.files.values() if blob))
        polled = any(not followed.watches for followed in self._followed.values())
        least, rest = (_POLLED, _REST_POLLED) if polled else (_QUICK, _REST_WATCHED)
        self.interval = min(60.0, max(least, rest * (time.monotonic() - began)))

    def close(self) -> None:
        if self._notifier:
            self._notifier.close()

    def _find_checkouts(self, now: int, live: bool) -> Iterator[Batch]:
        found = {decode(os.fsencode(root)): (root, git_dir) for root, git_dir in _checkouts(self._path)}
        for key in self._followed.keys() - found.keys():
            self._unwatch(self._followed.pop(key), keep=set())
        for key in sorted(self.position.keys() - found.keys()):
            last = CheckoutState.from_json(self.position[key])
            # A worktree that was only moved keeps its git folder.
            moved = any(
                decode(os.fsencode(git_dir)) == self.position[key]["git"] for _, git_dir in found.values()
            )
            files = [
                {"path": decode(path), "state": "removed", "before": blob, "after": None}
                for path, (blob, _) in sorted(last.files.items())
                if blob and not moved and not os.path.lexists(os.path.join(os.fsencode(key), path))
            ]
            yield self._batch({"worktree": key, "head": last.head}, files, last.at, now, live, None)
        for key in sorted(found.keys() - self._followed.keys()):
            last = CheckoutState.from_json(self.position[key]) if key in self.position else CheckoutState()
            self._followed[key] = _Followed(
                WatchedCheckout(*found[key], last, self._snapshots, self._contents)
            )

    def _hear(self) -> None:
        if not self._notifier:
            return
        for notice in self._notifier.notices():
            if notice.watch is None:
                for followed in self._followed.values():
                    followed.stale = followed.folders_changed = True
                continue
            followed, prefix = self._notifier.tags[notice.watch]
            if (
                prefix is None
                or notice.is_folder
                or prefix + notice.name not in followed.checkout.status.ignored
            ):
                followed.stale = True
            if prefix is not None and (notice.is_folder or notice.name in (b".gitignore", b".git")):
                followed.folders_changed = True

    def _look(self, key: str, followed: _Followed, live: bool) -> Iterator[Batch]:
        checkout, last = followed.checkout, followed.checkout.last
        now = followed.looked_at = self.setup.clock()
        look = checkout.look(now)
        followed.stale = False
        if followed.folders_changed:
            self._watch(followed)
        differs = (look.files, look.crowd_ns) != (last.files, last.crowd_ns)
        if live and differs and followed.deferrals < _MOST_DEFERRALS and checkout.in_flux():
            followed.stale, followed.deferrals = True, followed.deferrals + 1
            return
        followed.deferrals = 0
        if differs or look.head != last.head or not live or last.at is None:
            about = {
                "worktree": key,
                "head": look.head,
                "branch": checkout.status.branch,
                "during": checkout.unfinished,
                "unfollowed": checkout.unfollowed or None,
            }
            saved = {**look.to_json(), "git": decode(os.fsencode(checkout.git_dir))}
            seen_live = live and last.at is not None
            yield self._batch(about, checkout.changes(look), last.at, self.setup.clock(), seen_live, saved)
        checkout.last = look

    def _batch(
        self, about: Json, files: list[Json], since: int | None, now: int, live: bool, saved: Json | None
    ) -> Batch:
        event = {
            "kind": "worktree",
            "repo": self.repo,
            "time": iso(now),
            "since": since and iso(since),
            **about,
        }
        event = {name: value for name, value in event.items() if value is not None}
        records = [
            Record(
                {**event, "files": files[n : n + _FILES_PER_EVENT]},
                now if live else None,
                None if live else since,
            )
            for n in range(0, len(files), _FILES_PER_EVENT)
        ]
        return Batch(self.source, records, own=True, position={about["worktree"]: saved})

    def _watch(self, followed: _Followed) -> None:
        """Watch the git folder and every folder that is not ignored, or else none at all."""
        notifier = self._notifier = self._notifier or new_notifier()
        checkout, root = followed.checkout, os.fsencode(followed.checkout.root)
        watches: set[int | None] = set()
        try:
            watches.add(notifier.watch(os.fsencode(checkout.git_dir), (followed, None)))
            for prefix in folders_of(root, checkout.status.ignored):
                # Without its last slash, or a link put in the folder's place would be followed.
                watches.add(notifier.watch(os.path.join(root, prefix).rstrip(b"/"), (followed, prefix)))
                if len(watches) > MAX_WATCHES:
                    raise OSError("too many folders")
            keep = {watch for watch in watches if watch is not None}
        except OSError:
            keep = set()
        # What changed in a new folder before its watch began is found by looking once more.
        followed.stale = bool(keep - followed.watches)
        followed.folders_changed = False
        followed.watches |= {watch for watch in watches if watch is not None}
        self._unwatch(followed, keep)

    def _unwatch(self, followed: _Followed, keep: set[int]) -> None:
        for watch in followed.watches - keep:
            if self._notifier:
                self._notifier.unwatch(watch)
        followed.watches = keep


def _checkouts(path: str) -> Iterator[tuple[Path, Path]]:
    """The top and the git folder of each working tree of a repository."""
    if not (repository := find_checkout(path)):
        raise BadInput(f"{path} is not a git repository.")
    common = repository.common_dir
    if common.name == ".git":
        yield common.parent, common
    elif repository.root != common and Git(repository.root).git_dir == common:
        yield repository.root, common
    yield from ((one.root, one.git_dir) for one in linked_worktrees(common) if one.present)


def collectors(setup: Setup) -> list[Collector]:
    repos = setup.config.repos if setup.config.work.watch else []
    return [WorktreeCollector(setup, repo.name or "", repo.path) for repo in repos]
