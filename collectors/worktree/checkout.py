"""One checkout: what differs from HEAD, and how that has changed since the last look."""

import os
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import quote_from_bytes, unquote_to_bytes

from ...gitio.runner import Git, decode
from ...gitio.worktree import Status, blobs_at, read_status
from ...intake.hashes import blob_id
from ...schemas.events import Json
from .crowds import changed_ns, choose
from .files import Version, read_version
from .lines import Contents, line_changes
from .snapshots import Snapshots

_AT_ONCE = 100
_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "SQUASH_MSG": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
}
_SETTLED_NS = 2 * 10**9
"""File times are coarse. A file that changed more lately may change again and keep its times."""

Blobs = tuple[str | None, str | None]
"""A path's blob id in the working tree, and in HEAD."""


@dataclass
class CheckoutState:
    """What we saw, in the form that is saved as the collector's position."""

    at: int | None = None
    head: str | None = None
    files: dict[bytes, Blobs] = field(default_factory=dict)
    crowd_ns: int = 0
    """Files that were last changed by then may have been there without our following them."""

    def to_json(self) -> Json:
        files = {quote_from_bytes(path): list(blobs) for path, blobs in self.files.items()}
        return {"at": self.at, "head": self.head, "files": files, "crowd_ns": self.crowd_ns}

    @classmethod
    def from_json(cls, saved: Json) -> Self:
        files = {unquote_to_bytes(path): (now, base) for path, (now, base) in saved["files"].items()}
        return cls(saved["at"], saved["head"], files, saved.get("crowd_ns", 0))


class WatchedCheckout:
    def __init__(
        self, root: Path, git_dir: Path, last: CheckoutState, snapshots: Snapshots, contents: Contents
    ) -> None:
        self.root = root
        self.git_dir = git_dir
        self.last = last
        self.status = Status()
        self._left_out: set[bytes] = set()
        self._git = Git(root)
        self._snapshots = snapshots
        self._contents = contents
        self._hashed: dict[bytes, tuple[tuple[int, ...], str]] = {}

    @property
    def unfollowed(self) -> int:
        return len(self._left_out)

    @property
    def unfinished(self) -> str | None:
        """The merge or rebase under way, whose changes are nobody's new work."""
        return next(
            (name for mark, name in _UNFINISHED.items() if os.path.lexists(self.git_dir / mark)), None
        )

    def in_flux(self) -> bool:
        """Whether git is rewriting the tree, or did so during our look. Then what we saw was a half state."""
        return os.path.lexists(self.git_dir / "index.lock") or self._git.resolve("HEAD") != self.status.head

    def look(self, now: int) -> CheckoutState:
        """See what differs from HEAD, and snapshot each version that is new."""
        self.status = status = read_status(self._git)
        paths, self._left_out, crowd_ns = choose(os.fsencode(self.root), status.dirty)
        self._hashed = {path: self._hashed[path] for path in paths if path in self._hashed}
        files = {}
        for path in paths:
            base = status.dirty[path]
            try:
                blob = self._blob(path, base, now)
            except OSError:  # unreadable, which is not the same as changed
                blob = self.last.files.get(path, (base,))[0]
            if blob != base:
                files[path] = (blob, base)
        return CheckoutState(now, status.head, files, crowd_ns)

    def _blob(self, path: bytes, base: str | None, now: int) -> str | None:
        root = os.fsencode(self.root)
        try:
            facts = os.lstat(os.path.join(root, path))
        except (FileNotFoundError, NotADirectoryError):
            return None
        mark = (facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns)
        if (known := self._hashed.get(path)) and known[0] == mark:
            return known[1]
        if not (version := read_version(root, path, self._git.object_format)):
            return None
        blob = base if base and self._only_line_ends_differ(version, base) else version.blob
        if time.time_ns() - facts.st_ctime_ns > _SETTLED_NS:
            self._hashed[path] = (mark, blob)
        if version.content is not None and blob != base:
            self._contents.hold(blob, version.content)
            if blob != self.last.files.get(path, (base,))[0]:
                self._snapshots.keep(decode(path), blob, version.content, now)
        return blob

    def _only_line_ends_differ(self, version: Version, base: str) -> bool:
        content = version.content or b""
        return (
            b"\r\n" in content and blob_id(content.replace(b"\r\n", b"\n"), self._git.object_format) == base
        )

    def changes(self, look: CheckoutState) -> list[Json]:
        """The `files` of a `worktree` event: how this look differs from the last."""
        changes = {**self._still_dirty(look), **self._now_clean(look)}
        files = [{"path": decode(path), **change} for path, change in sorted(changes.items())]
        for start in range(0, len(files), _AT_ONCE):
            self._add_lines(files[start : start + _AT_ONCE])
        for file in files:
            if file["before"] and file["state"] != "committed":
                self._snapshots.renew(file["before"], look.at or 0)
        return files

    def _still_dirty(self, look: CheckoutState) -> dict[bytes, Json]:
        last = self.last
        fresh = [path for path in look.files if path not in last.files]
        moved = last.head is not None and last.head != look.head
        committed_before = blobs_at(self._git, last.head, fresh) if moved else {}
        changes = {}
        for path, (after, base) in look.files.items():
            before = last.files.get(path, (base,))[0]
            # A soft reset makes files differ from HEAD without touching them.
            uncovered = moved and path not in last.files and after == committed_before.get(path)
            if after != before and not uncovered and not self._only_found_a_place(path):
                changes[path] = {"state": "dirty", "before": before, "after": after}
        return changes

    def _only_found_a_place(self, path: bytes) -> bool:
        """Whether a file that we now follow was there already, as it is, and so is no new work."""
        if not self.last.crowd_ns or path in self.last.files:
            return False
        return 0 < changed_ns(os.fsencode(self.root), path) <= self.last.crowd_ns

    def _now_clean(self, look: CheckoutState) -> dict[bytes, Json]:
        gone = [path for path in self.last.files if path not in look.files and path not in self._left_out]
        in_head = blobs_at(self._git, look.head, gone)
        changes = {}
        for path in gone:
            (before, old_base), after = self.last.files[path], in_head.get(path)
            whole = os.path.join(os.fsencode(self.root), path)
            if after is None and os.path.lexists(whole) and not os.path.isdir(whole):
                continue  # it is still there, and now ignored
            state = "committed" if after == before else "reverted" if after == old_base else "replaced"
            changes[path] = {"state": state, "before": before, "after": after}
        return changes

    def _add_lines(self, files: list[Json]) -> None:
        # A line's hash is short enough to give a weak password away.
        files = [f for f in files if f["state"] != "committed" and not self._snapshots.is_secret(f["path"])]
        blobs = {blob for file in files for blob in (file["before"], file["after"]) if blob}
        found: dict[str | None, bytes] = {None: b"", **self._contents.find(self._git, blobs)}
        for file in files:
            file.update(line_changes(found.get(file["before"]), found.get(file["after"])))
