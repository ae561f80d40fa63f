"""The progress bar. It appears only on a terminal, and only once the work has proved long."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self

from ..schemas.errors import TurfwatchError
from ..service import api
from ..service.client import Client
from ..service.connection import LocalClient

_DELAY = 0.5
_shown: list[Any] = []


def clear() -> None:
    """Take the bar off the screen before something is printed."""
    while _shown:
        _shown.pop().stop()


class ProgressBar:
    def __init__(self) -> None:
        self._from = time.monotonic() + _DELAY
        self._what = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        clear()

    def update(self, what: str, done: int, total: int | None) -> None:
        if time.monotonic() < self._from or not sys.stderr.isatty():
            return
        if not _shown:
            _shown.append(_bar())
        bar = _shown[0]
        if what != self._what or not bar.tasks:
            for task in bar.task_ids:
                bar.remove_task(task)
            bar.add_task("".join(filter(str.isprintable, what)), total=total)
            self._what = what
        bar.update(bar.task_ids[0], completed=done, total=total)


@contextmanager
def watching(client: Client) -> Iterator[None]:
    """Show the progress of long work that a server does for us. A client in this process reports its own."""
    done = threading.Event()

    def follow() -> None:
        with ProgressBar() as bar, suppress(TurfwatchError):
            while not done.wait(0.3):
                if state := client.call(api.PROGRESS):
                    bar.update(state.what, state.done, state.total)

    follower = threading.Thread(target=follow, daemon=True)
    if sys.stderr.isatty() and not isinstance(client, LocalClient):
        follower.start()
    try:
        yield
    finally:
        done.set()
        if follower.is_alive():
            follower.join()


def _bar() -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    bar.start()
    return bar
