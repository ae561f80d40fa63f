"""Which lines one version of a file adds to and removes from another, as hashes."""

from collections import Counter, OrderedDict
from collections.abc import Iterable

from ...gitio.runner import Git
from ...intake.cosmetic import is_cosmetic
from ...intake.hashes import TRIVIAL, line_hash
from ...schemas.events import Json
from ...schemas.limits import MIB
from .snapshots import Snapshots

TEXT_LIMIT = MIB
MAX_LINES = 2000
_HELD = 16 * MIB


class Contents:
    """Versions of files by blob id: the latest from memory, others from a snapshot or from git."""

    def __init__(self, snapshots: Snapshots) -> None:
        self._snapshots = snapshots
        self._held: OrderedDict[str, bytes] = OrderedDict()
        self._size = 0

    def hold(self, blob: str, content: bytes) -> None:
        if blob in self._held or len(content) > TEXT_LIMIT:
            return
        self._held[blob] = content
        self._size += len(content)
        while self._size > _HELD:
            self._size -= len(self._held.popitem(last=False)[1])

    def find(self, git: Git, blobs: Iterable[str]) -> dict[str, bytes]:
        found, missing = {}, []
        for blob in blobs:
            content = self._held.get(blob)
            if content is not None or (content := self._snapshots.read(blob)) is not None:
                found[blob] = content
            elif blob.isalnum():
                missing.append(blob)
        if missing:
            found.update(git.objects.read(missing, TEXT_LIMIT + 1))
        return found


def line_changes(old: bytes | None, new: bytes | None) -> Json:
    """The fields `added`, `removed` and `cosmetic`; none of them unless both sides are text that we have.

    Lines are counted, not aligned. So the cost is linear, and a line that only moved is no change.
    """
    if (
        old is None
        or new is None
        or any(len(side) > TEXT_LIMIT or b"\0" in side[:8000] for side in (old, new))
    ):
        return {}
    old_lines, new_lines = Counter(old.splitlines()), Counter(new.splitlines())
    before = Counter(map(line_hash, (old_lines - new_lines).elements()))
    after = Counter(map(line_hash, (new_lines - old_lines).elements()))
    del before[TRIVIAL], after[TRIVIAL]
    changes: Json = {"added": _joined(after - before), "removed": _joined(before - after)}
    if is_cosmetic(old, new):
        changes["cosmetic"] = True
    return changes


def _joined(hashes: Counter[str]) -> str:
    return "".join(hashes.elements())[: 8 * MAX_LINES]
