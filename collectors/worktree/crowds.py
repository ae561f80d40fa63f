"""Which uncommitted files to follow, when a checkout has too many to follow them all.

Build output comes in crowds: many files in one folder, of one type, at one time. A crowd gives up its places, so
a source file is followed whatever lies around it.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from operator import itemgetter
from typing import NamedTuple

MAX_FOLLOWED = 2000
_CROWD, _PLACES_OF_A_CROWD = 500, 100
_TOGETHER_NS = 10 * 10**9
_INSTALLED = re.compile(rb"(?:^|/)(?:node_modules|bower_components|site-packages|__pycache__|\.venv|\.tox)/")


class Choice(NamedTuple):
    followed: list[bytes]
    left_out: set[bytes]
    newest_ns: int = 0
    """When the last file that found no place was changed, by the file system's clock."""


def choose(root: bytes, dirty: dict[bytes, str | None]) -> Choice:
    """`dirty` has each path's blob in HEAD. What a package manager installed is nobody's work."""
    paths = [path for path, base in dirty.items() if base or not _INSTALLED.search(path)]
    if len(paths) <= MAX_FOLLOWED:
        return Choice(paths, dirty.keys() - paths)
    times = {path: changed_ns(root, path) for path in paths}
    paths.sort(key=lambda path: (-times[path], path))
    new = [
        (*path.split(b"/")[:-1], (os.path.splitext(path)[1], times[path] // _TOGETHER_NS), path)
        for path in paths
        if not dirty[path]
    ]
    tracked = [path for path in paths if dirty[path]]
    followed = _in_turns([tracked, [address[-1] for address in _thinned(new, 0)]])[:MAX_FOLLOWED]
    left_out = dirty.keys() - followed
    return Choice(followed, left_out, max((times.get(path, 0) for path in left_out), default=0))


def changed_ns(root: bytes, path: bytes) -> int:
    with suppress(OSError):
        return os.lstat(os.path.join(root, path)).st_ctime_ns
    return 0


def _thinned(addresses: list[tuple], level: int) -> list[tuple]:
    """Files that share their first `level` steps, less most of each crowd. The groups below take turns."""
    if len(addresses) <= _CROWD:
        return addresses
    groups: dict[object, list[tuple]] = defaultdict(list)
    for address in addresses:
        groups[address[level]].append(address)
    kept = _in_turns(_thinned(group, level + 1) for group in groups.values())
    return kept[:_PLACES_OF_A_CROWD] if level and len(kept) > _CROWD else kept


def _in_turns(lists: Iterable[list]) -> list:
    ranked = [(turn, item) for items in lists for turn, item in enumerate(items)]
    return [item for _, item in sorted(ranked, key=itemgetter(0))]
