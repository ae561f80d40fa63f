"""The collectors of `guard` events: `guards:<repo>` for each repository, and `guards:user` for the user's
home.

The first look is one `baseline` event. After that each change is an event with its diff. The position holds
every guard's last text, so a change made while we were down is found too. File times never count as a change.
"""

import os
import time
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from difflib import unified_diff
from pathlib import Path

from ...gitio.runner import Git, GitError
from ...gitio.worktree import blobs_at
from ...intake.redact import redact
from ...schemas.config.repos import RepoConfig
from ...schemas.delivery import Batch, Record
from ...schemas.errors import BadInput
from ...schemas.events import Json
from ...schemas.times import MINUTE, iso
from ..base import Collector, Setup, Watch
from ..places import find_checkout
from .files import Guard, read_guard
from .survey import RECORDER, RepositorySurvey, client_guards, matching_files

MOST_TEXT = 32 * 1024
"""Characters of a guard that are kept for diffs. A change beyond them is still seen, by its hash."""
MOST_DIFF = 8 * 1024

_LOOKED, _WORKTREES = "looked", "worktrees"
_SETTLE = 0.03


def collectors(setup: Setup) -> list[Collector]:
    config = setup.config
    found: list[Collector] = [RepositoryGuards(setup, repo) for repo in config.repos]
    if _outside_patterns(setup) or (config.repos and config.policy.watch_user_settings):
        found.append(UserGuards(setup, "guards:user"))
    return found


def _outside_patterns(setup: Setup) -> list[str]:
    return [pattern for pattern in _patterns(setup) if pattern[:1] in ("/", "~")]


def _patterns(setup: Setup) -> list[str]:
    """A flag that means `guard` is watched here too, for its diff."""
    return [
        *setup.config.policy.guard_files,
        *(flag.path for flag in setup.config.flags if flag.meaning == "guard"),
    ]


class Guards(Collector):
    interval = 1.0

    @abstractmethod
    def survey(self) -> tuple[dict[str, Guard], list[str]]:
        """The guards by key, and the working trees that they were looked for in."""

    @abstractmethod
    def place(self, file: Path, worktree: str | None) -> Json:
        """An event's `path` and `repo`."""

    def poll(self, *, live: bool) -> Iterator[Batch]:
        guards, worktrees = self.survey()
        if live and self._changed(guards):
            time.sleep(_SETTLE)  # a file that is being rewritten is empty for a moment
            guards, worktrees = self.survey()
        now, looked = self.setup.clock(), self.last_look(_LOOKED)
        batch = Batch(self.source, own=True, position={_LOOKED: now, _WORKTREES: worktrees})
        for key in self._changed(guards):
            before, guard = self.position.get(key), guards.get(key)
            batch.position[key] = after = guard and self._state(guard)
            if looked is not None and self._is_news(before, after, worktrees):
                event = self._event(key, before, after) | (
                    {} if live else _claimed_time(before or after or {})
                )
                batch.records.append(
                    Record(event, now if live else None, looked, f"{looked}:{key}:{event['after']}")
                )
        if looked is None and (baseline := self._baseline(batch.position)):
            batch.records.append(Record(baseline, now))
        stale = now - (looked or 0) > (5 * MINUTE if live else 0)
        if len(batch.position) > 2 or stale or worktrees != self.position.get(_WORKTREES):
            yield batch

    def _changed(self, guards: dict[str, Guard]) -> list[str]:
        known = {key: (state["hash"], state["runs"]) for key, state in self.position.items() if ":" in key}
        present = {key: (guard.hash, guard.runs) for key, guard in guards.items()}
        return sorted(key for key in known.keys() | present.keys() if known.get(key) != present.get(key))

    def _is_news(self, before: Json | None, after: Json | None, worktrees: list[str]) -> bool:
        state = before or after or {}
        if state["what"] in ("hooks_path", "identity"):
            return after is not None and (before or self._inherited(after) or {}).get("hash") != after["hash"]
        worktree = state["worktree"]
        if worktree and not (worktree in worktrees and worktree in self.position.get(_WORKTREES, ())):
            return False  # it came or went with its whole working tree
        # A file that is still there has only left our view, as when the hooks path moves on.
        return (
            bool(after) or state["what"] == "recorder" or "name" in state or not os.path.isfile(state["file"])
        )

    def _inherited(self, state: Json) -> Json | None:
        """What a worktree went by before it had settings of its own."""
        shared = (one for key, one in self.position.items() if key.startswith(f"{state['what']}:"))
        return next((one for one in shared if not one["worktree"]), None)

    def _state(self, guard: Guard) -> Json:
        return {
            "what": guard.what,
            "file": str(guard.file),
            "worktree": guard.worktree and str(guard.worktree),
            "hash": guard.hash,
            "on": guard.on,
            "text": redact(guard.text[:MOST_TEXT]),
            "runs": guard.runs,
            "blob": guard.blob,
        } | ({"name": guard.name} if guard.name else {})

    def _baseline(self, states: Json) -> Json | None:
        guards = [
            {
                "guard": key,
                "what": state["what"],
                "state": "on" if state["on"] else "off",
                "hash": state["hash"],
            }
            | self.place(Path(state["file"]), state["worktree"])
            for key, state in states.items()
            if ":" in key and state["text"] and state["what"] != "identity"
        ]
        return (
            {"kind": "guard", "op": "baseline", "repo": self.repo, "guards": guards[:500]} if guards else None
        )

    def _event(self, key: str, before: Json | None, after: Json | None) -> Json:
        state = after or before or {}
        if state["what"] in ("hooks_path", "identity"):
            before = before or self._inherited(state)
        old, new = before or {}, after or {}
        stopped = [
            name for name, text in old.get("runs", {}).items() if new.get("runs", {}).get(name) != text
        ]
        return {
            "kind": "guard",
            "guard": key,
            "what": state["what"],
            "op": "created" if before is None else "removed" if after is None else "changed",
            "state": "on" if new.get("on") else "off",
            "was": "on" if old.get("on") else "off",
            **self.place(Path(state["file"]), state["worktree"]),
            "file": state["file"],
            **({"name": state["name"]} if "name" in state else {}),
            "worktree": state["worktree"],
            "before": old.get("hash"),
            "after": new.get("hash"),
            "diff": _diff(old, new),
            "stopped": [name for name in stopped if name != RECORDER],
            "blinds": RECORDER in stopped,
            "committed": old.get("blob") != new.get("blob") and _as_committed(state, new.get("blob")),
        }


class RepositoryGuards(Guards):
    def __init__(self, setup: Setup, repo: RepoConfig) -> None:
        super().__init__(setup, f"guards:{repo.name}")
        self.repo, self._path = repo.name, repo.path
        self._survey: RepositorySurvey | None = None

    def watches(self) -> list[Watch]:
        return [Watch(self._survey.common / "hooks")] if self._survey else []

    def survey(self) -> tuple[dict[str, Guard], list[str]]:
        # A repository that has gone is a failed source, not a hundred guards removed.
        if not os.path.isdir(self._path) or (checkout := find_checkout(self._path)) is None:
            raise BadInput(f"{self._path} is not a git repository.")
        inside = [pattern for pattern in _patterns(self.setup) if pattern[:1] not in ("/", "~")]
        self._survey = self._survey or RepositorySurvey(checkout, inside)
        worktrees = self._survey.worktrees()
        return {guard.key: guard for guard in self._survey.guards(worktrees) if guard}, list(
            map(str, worktrees)
        )

    def place(self, file: Path, worktree: str | None) -> Json:
        root = next((root for root in (worktree, self._path) if root and file.is_relative_to(root)), None)
        return {"path": str(file.relative_to(root) if root else file), "repo": self.repo}


class UserGuards(Guards):
    def survey(self) -> tuple[dict[str, Guard], list[str]]:
        files = [file for pattern in _outside_patterns(self.setup) for file in matching_files(pattern)]
        guards = [read_guard("file", file, Path(os.path.realpath(file.parent))) for file in files]
        if self.setup.config.policy.watch_user_settings:
            guards += client_guards(Path.home(), None, None)
        return {guard.key: guard for guard in guards if guard}, []

    def place(self, file: Path, worktree: str | None) -> Json:
        for repo in self.setup.config.repos:
            if file.is_relative_to(repo.path):
                return {"path": str(file.relative_to(repo.path)), "repo": repo.name}
        return {"path": str(file)}


def _diff(old: Json, new: Json) -> str:
    before, after = (state.get("text", "").splitlines() for state in (old, new))
    context = 2 if (old or new)["what"] in ("hook", "file") else 0
    lines = list(unified_diff(before, after, "before", "after", n=context, lineterm=""))
    if old and new and old["what"] == "hook" and old["on"] != new["on"]:
        lines.insert(0, f"mode: {'executable' if new['on'] else 'no longer executable'}")
    text = "\n".join(lines)
    return text if len(text) <= MOST_DIFF else text[:MOST_DIFF] + "\n… (cut)"


def _claimed_time(state: Json) -> Json:
    """For a change that was not seen live. Unlike a file's modification time, `touch` cannot set this one."""
    file = Path(state["file"])
    for path in (file, *file.parents[:2]):
        with suppress(OSError):
            return {"time": iso(path.lstat().st_ctime_ns // 1000)}
    return {}


def _as_committed(state: Json, blob: str | None) -> bool:
    """Whether a tracked file is now as HEAD has it, so that a checkout or a pull may be all that happened."""
    file, root = Path(state["file"]), state["worktree"]
    if not root or not file.is_relative_to(root):
        return False
    path = os.fsencode(file.relative_to(root))
    with suppress(GitError, BadInput):
        git = Git(root)
        if blob is None and blobs_at(git, "HEAD@{1}", [path]).get(path) != state["blob"]:
            return False
        return blobs_at(git, "HEAD", [path]).get(path) == blob
    return False
