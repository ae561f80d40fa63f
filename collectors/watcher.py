"""Turns changes in folders into wake-up calls. A collector then reads its source to learn what changed."""

import logging
import threading
from contextlib import suppress

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from .base import Watch

log = logging.getLogger(__name__)

# Not opening or reading, or a collector would wake itself. Leaving out EventsLostEvent would hide an overflow.
CHANGES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileAttribEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]


class _Waker(events.FileSystemEventHandler):
    def __init__(self) -> None:
        self.sleepers: dict[str, threading.Event] = {}
        self.scheduled: ObservedWatch | None = None
        self.inode: int | None = None

    def dispatch(self, event: events.FileSystemEvent) -> None:
        for sleeper in list(self.sleepers.values()):
            sleeper.set()


class Watcher:
    """A folder that cannot be watched is still covered, by its collector's timer."""

    def __init__(self) -> None:
        self._observer = Observer()
        self._observer.start()
        self._wakers: dict[Watch, _Waker] = {}
        self._lock = threading.Lock()
        self._warned = False

    def watch(self, owner: str, watches: list[Watch], wake: threading.Event) -> None:
        """Make these the folders that wake this owner."""
        with self._lock:
            for watch, waker in list(self._wakers.items()):
                if watch not in watches and waker.sleepers.pop(owner, None) and not waker.sleepers:
                    self._unschedule(self._wakers.pop(watch))
            for watch in watches:
                waker = self._wakers.setdefault(watch, _Waker())
                waker.sleepers[owner] = wake
                self._schedule(watch, waker)

    def _schedule(self, watch: Watch, waker: _Waker) -> None:
        try:
            inode = watch.folder.stat().st_ino
        except OSError:
            inode = None
        if inode == waker.inode:
            return
        self._unschedule(waker)  # the folder has appeared, gone or been replaced
        waker.inode = inode
        if inode is None:
            return
        try:
            waker.scheduled = self._observer.schedule(
                waker, str(watch.folder), recursive=watch.recursive, event_filter=CHANGES
            )
        except OSError as error:
            if not self._warned:
                log.warning("Cannot watch %s (%s); it is polled instead.", watch.folder, error.strerror)
            self._warned = True

    def _unschedule(self, waker: _Waker) -> None:
        if waker.scheduled is not None:
            with suppress(KeyError, OSError):
                self._observer.unschedule(waker.scheduled)
            waker.scheduled = None

    def close(self) -> None:
        self._observer.stop()
        self._observer.join(5)
