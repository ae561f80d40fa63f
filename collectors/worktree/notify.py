"""Hears of changes in chosen folders. Where it cannot, the caller falls back on polling.

On Linux a watch covers one folder. watchdog cannot leave ignored trees out of a recursive watch, and starts
a thread for each folder that is watched on its own, so there we call inotify directly. On macOS a recursive
watch costs the same for any tree, and watchdog serves.
"""

import ctypes
import errno
import os
import struct
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

if TYPE_CHECKING:
    from watchdog.events import FileSystemEvent

# From <sys/inotify.h>.
_MODIFY, _CLOSE_WRITE, _MOVED_FROM, _MOVED_TO, _CREATE, _DELETE = 0x2, 0x8, 0x40, 0x80, 0x100, 0x200
_DELETE_SELF, _MOVE_SELF, _UNMOUNT, _OVERFLOW, _IGNORED = 0x400, 0x800, 0x2000, 0x4000, 0x8000
_ONLY_DIR, _DONT_FOLLOW, _NOT_UNLINKED, _IS_DIR = 1 << 24, 1 << 25, 1 << 26, 1 << 30
# A write through a memory map gives no notice until the file is closed.
_CHANGES = _MODIFY | _CLOSE_WRITE | _MOVED_FROM | _MOVED_TO | _CREATE | _DELETE
_GONE = _DELETE_SELF | _MOVE_SELF | _UNMOUNT
_MASK = _CHANGES | _GONE | _ONLY_DIR | _DONT_FOLLOW | _NOT_UNLINKED
_HAS_INOTIFY = sys.platform == "linux"
_MOST_QUEUED = 16_384
_HEADER = struct.Struct("iIII")

Tag = TypeVar("Tag")


class Notice(NamedTuple):
    watch: int | None
    """None when the kernel dropped notices: anything may have changed."""
    name: bytes
    is_folder: bool


class Inotify(Generic[Tag]):
    """One descriptor, and no thread."""

    def __init__(self) -> None:
        self.tags: dict[int, Tag] = {}
        self._fd = -1

    def watch(self, folder: bytes, tag: Tag) -> int | None:
        """Watch one folder; None if it cannot be entered. Raises OSError when no watch is to be had."""
        if self._fd < 0:  # descriptors are limited too, and one may come free
            self._libc = ctypes.CDLL(None, use_errno=True)
            self._fd = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if self._fd < 0:
            raise OSError(errno.ENOSYS, "inotify is not available")
        watch = self._libc.inotify_add_watch(self._fd, folder, _MASK)
        if watch >= 0:
            self.tags[watch] = tag
            return watch
        if (code := ctypes.get_errno()) in (errno.ENOSPC, errno.ENOMEM):
            raise OSError(code, "no inotify watches are left")
        return None

    def unwatch(self, watch: int) -> None:
        if self.tags.pop(watch, None) is not None:
            self._libc.inotify_rm_watch(self._fd, watch)

    def notices(self) -> Iterator[Notice]:
        """What has happened since the last call. Never waits."""
        # A writer that never pauses must not keep us here; the rest is read next time.
        for _ in range(64 if self._fd >= 0 else 0):
            try:
                data = os.read(self._fd, 1 << 16)
            except BlockingIOError:
                return
            offset = 0
            while offset < len(data):
                watch, mask, _, length = _HEADER.unpack_from(data, offset)
                offset += _HEADER.size + length
                if mask & _OVERFLOW:
                    yield Notice(None, b"", True)
                elif mask & _IGNORED:
                    self.tags.pop(watch, None)
                elif watch in self.tags:
                    name = data[offset - length : offset].rstrip(b"\0")
                    yield Notice(watch, name, bool(mask & (_IS_DIR | _GONE)))

    def close(self) -> None:
        if self._fd >= 0:
            os.close(self._fd)
        self._fd = -1
        self.tags.clear()


class TreeNotifier(Generic[Tag]):
    """The same through watchdog: it watches whole trees, and we pass on what happens in the chosen folders."""

    def __init__(self) -> None:
        from watchdog.observers import Observer

        self.tags: dict[int, Tag] = {}
        self._watches: dict[bytes, int] = {}
        self._folders: dict[int, bytes] = {}
        self._trees: dict[bytes, Any] = {}
        self._numbers = count()
        self._queue: deque[Notice] = deque()
        self._observer = Observer()
        self._observer.start()

    def watch(self, folder: bytes, tag: Tag) -> int | None:
        if not os.path.isdir(folder) or os.path.islink(folder):
            return None
        if not any((folder + b"/").startswith(top + b"/") for top in self._trees):
            from ..watcher import CHANGES

            handler: Any = self
            self._trees[folder] = self._observer.schedule(
                handler, os.fsdecode(folder), recursive=True, event_filter=CHANGES
            )
        watch = self._watches.setdefault(folder, next(self._numbers))
        self.tags[watch], self._folders[watch] = tag, folder
        return watch

    def unwatch(self, watch: int) -> None:
        if self.tags.pop(watch, None) is not None:
            del self._watches[folder := self._folders.pop(watch)]
            if tree := self._trees.pop(folder, None):
                with suppress(KeyError, OSError):  # it has gone with its folder
                    self._observer.unschedule(tree)

    def dispatch(self, event: "FileSystemEvent") -> None:
        """Called on watchdog's thread."""
        from watchdog.events import EventsLostEvent

        if isinstance(event, EventsLostEvent) or len(self._queue) > _MOST_QUEUED:
            self._queue.clear()
            self._queue.append(Notice(None, b"", True))
        for path in filter(None, (event.src_path, event.dest_path)):
            folder, name = os.path.split(os.fsencode(path))
            if (watch := self._watches.get(folder)) is not None:
                self._queue.append(Notice(watch, name, event.is_directory))

    def notices(self) -> Iterator[Notice]:
        with suppress(IndexError):  # the other thread may empty it
            for _ in range(len(self._queue)):
                if (notice := self._queue.popleft()).watch is None or notice.watch in self.tags:
                    yield notice

    def close(self) -> None:
        self._observer.stop()
        self._observer.join(5)
        self.tags.clear()


Notifier = Inotify[Tag] | TreeNotifier[Tag]


def new_notifier() -> Notifier[Any]:
    return Inotify() if _HAS_INOTIFY else TreeNotifier()
