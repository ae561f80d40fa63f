"""What the readers of all sources share: settings, the places of paths, and the count of what was skipped."""

import os
import re
from collections import Counter, deque
from functools import lru_cache

from ...intake.checkout import MAX_PATH
from ...intake.paths import posix_path
from ...schemas.config import Config
from ..elsewhere import Elsewhere
from ..places import Place, Places
from .known import CLIENTS

REMEMBERED_HELPERS = 200


def usable_path(path: str) -> str:
    """No real path is longer or holds a NUL, and placing a longer one would take quadratic time."""
    return posix_path(path[:MAX_PATH].replace("\0", ""))


@lru_cache(maxsize=64)
def _version_numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,9}", version)[:3]))


class Reading:
    def __init__(
        self,
        config: Config,
        places: Places | None = None,
        skipped: Counter[str] | None = None,
        *,
        sender: str | None = None,
        helpers: deque[str | None] | None = None,
        elsewhere: Elsewhere | None = None,
    ) -> None:
        self.sender = sender
        """The agent whose token delivered what is read."""
        self.helpers = deque(maxlen=REMEMBERED_HELPERS) if helpers is None else helpers
        """Threads that a client starts for its own chores. A receiver keeps them from request to request."""
        self.config = config
        self.skipped: Counter[str] = Counter() if skipped is None else skipped
        self._places = places or Places(config)
        self._checkouts: dict[str, Place | None] = {}
        self.elsewhere = elsewhere or Elsewhere(config)
        self._folders: dict[str, Place] = {}
        self.of_file = lru_cache(maxsize=16)(self._of_file)  # each event of a call asks again

    def skip(self, what: str, name: object, known: frozenset[str]) -> None:
        """Count a record that gives no event. `doctor` reports the counts that begin with `unknown`."""
        name = name[:80] if isinstance(name, str) else "None"
        self.skipped[f"{what} {name}" if name in known else f"unknown {what} {name}"] += 1

    def take_skipped(self) -> Counter[str]:
        skipped, self.skipped = self.skipped, Counter()
        return skipped

    def check_version(self, client: str, version: object) -> None:
        numbers = _version_numbers(version[:40] if isinstance(version, str) else "")
        if client in CLIENTS and numbers > CLIENTS[client].tested:
            state = "newer" if CLIENTS[client].tested else "untested"
            self.skipped[f"{state} version of {client} {'.'.join(map(str, numbers))}"] = 1

    def of_folder(self, folder: str) -> Place:
        """The repository that a session works in."""
        if folder not in self._folders:
            place = self.checkout(folder)
            if place is None and os.path.isdir(folder):
                # A folder here that is no repository. With no name, its files would pass for those of any.
                place = Place(
                    self._places.of(folder).repo or os.path.basename(folder.rstrip("/")) or "/", folder
                )
            self._folders[folder] = place or self.elsewhere.place(folder)
        return self._folders[folder]

    def _of_file(self, path: str, working: Place | None, cwd: str | None) -> tuple[Place | None, str]:
        """A file's repository, which need not be the session's, and its path there."""
        path = usable_path(path)
        if cwd is None and not path.startswith("/"):
            return None, os.path.normpath(path)
        whole = os.path.normpath(os.path.join(cwd or "/", path))
        folder = os.path.dirname(whole)
        place = self.checkout(folder) or self.elsewhere.holding(folder) or working or self._named_root(whole)
        return place, place.relative(whole) if place else whole

    def checkout(self, folder: str) -> Place | None:
        """The checkout on this machine that holds a folder."""
        if folder not in self._checkouts:
            place = self._places.of(folder) if folder.startswith("/") else None
            found = place and (os.path.lexists(f"{place.worktree}/.git") or self._places.gone(folder))
            self._checkouts[folder] = place if found else None
        return self._checkouts[folder]

    def _named_root(self, path: str) -> Place | None:
        """Telemetry names no working folder, so a path from elsewhere is placed by its folders' names."""
        for repo in self.config.repos:
            if repo.name and (at := path.find(f"/{repo.name}/")) >= 0:
                return Place(repo.name, f"{path[:at]}/{repo.name}")
        return None
