"""Which of the transcripts on this machine are of a watched repository, and which to read first."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ....schemas.config import Config
from ....schemas.times import DAY
from ...documents import Document
from ...elsewhere import Elsewhere
from ...places import find_checkout
from ..reading import usable_path
from ..values import moment

_SURVEYED_FILES = 6
"""Of each folder that is gone. The largest say most."""
_AT_ONCE = 6
_TAIL = 32 * 1024
_TIME = re.compile(rb'"timestamp": ?"([\d:.TZ+-]{19,35})"')


class Found(NamedTuple):
    path: str
    size: int
    folder: str | None
    """Where its session works."""
    began: int
    ended: int


def _file(path: str) -> Document:
    return Document(path, Path(path))


class Chooser:
    def __init__(self, config: Config) -> None:
        self.elsewhere = Elsewhere(config)
        checkouts = (find_checkout(repo.path) for repo in config.repos)
        self._watched = {checkout.common_dir for checkout in checkouts if checkout}

    def ours(self, files: Iterable[Found], start_of: Callable[[str], Document] = _file) -> set[str]:
        """Those that work in a checkout of a watched repository, or in a folder that is gone and was one."""
        by_folder: dict[str, list[Found]] = defaultdict(list)
        for file in files:
            by_folder[usable_path(file.folder or "")].append(file)
        here = {
            folder
            for folder in by_folder
            if (checkout := find_checkout(folder)) and checkout.common_dir in self._watched
        }
        gone = [folder for folder in by_folder.keys() - here if not os.path.isdir(folder)]
        largest = (
            sorted(by_folder[folder], key=lambda file: -file.size)[:_SURVEYED_FILES] for folder in gone
        )
        self.elsewhere.survey(start_of(file.path) for some in largest for file in some)
        return {
            file.path
            for folder in {*here, *filter(self.elsewhere.is_watched, gone)}
            for file in by_folder[folder]
        }


def last_time(path: str) -> int | None:
    """That of its last row. A file's own date changes when it is copied."""
    with suppress(OSError), open(path, "rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - _TAIL))
        return max(
            (moment(time.decode()) or 0 for time in _TIME.findall(file.read(_TAIL))[-20:]), default=None
        )
    return None


def in_order(files: Iterable[Found]) -> list[Found]:
    """The newest few, then the rest of their week, and then all before it.

    Each part but the first goes oldest first, since analysis judges again whatever follows a late event. A resumed
    copy begins when its original does, and follows it, since what they share goes to the first one read.
    """
    groups: dict[int | str, list[Found]] = defaultdict(list)
    for file in sorted(files, key=lambda file: file.size):
        groups[file.began or file.path].append(file)
    ended = sorted(groups.values(), key=lambda group: -max(file.ended for file in group))
    week = max((file.ended for file in ended[0]), default=0) - 7 * DAY if ended else 0
    rest = sorted(
        ended[_AT_ONCE:], key=lambda group: (max(file.ended for file in group) < week, group[0].began)
    )
    return [file for group in (*ended[:_AT_ONCE], *rest) for file in group]
