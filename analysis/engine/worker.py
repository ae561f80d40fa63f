"""The engine in a process of its own, so that judging has a core to itself and never holds up a request.

The ledger stays with the parent, which sends each batch and answers questions about older events. The worker
writes only to the index, and ends with its parent, however that ends.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

from ...ledger.stored import Stored, parse
from ...schemas.config import Config
from ...schemas.entry import Entry
from ...schemas.errors import TurfwatchError, Unavailable
from .engine import Engine
from .memory import tune_for_batches
from .versions import code_hashes


class Worker:
    """The parent's side. One thread uses it at a time."""

    def __init__(self, index: Path, entries: Callable[[Iterable[int]], list[Entry]]) -> None:
        self._index = index
        self._entries = entries
        self._process: subprocess.Popen[bytes] | None = None
        self._config: Config | None = None
        """The settings by which the worker has the index open, if it has."""
        self._start()

    def _start(self) -> None:
        self._link, theirs = Pipe()
        # -P keeps the working directory, which may be a watched repository, off the import path.
        command = [
            sys.executable,
            "-P",
            "-m",
            __name__,
            str(theirs.fileno()),
            str(self._index),
            "".join(code_hashes()),
        ]
        with theirs:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                start_new_session=True,  # Ctrl-C is the parent's to handle
            )

    def advance(self, batch: list[Stored], config: Config, meanwhile: Callable[[], None]) -> None:
        """`Engine.advance`, with the same failures. `meanwhile` runs while the worker judges."""
        if self._process is None:
            self._start()
        if self._config is not config:
            self._open(config)
        with self._asked(batch):
            meanwhile()

    def release(self) -> None:
        """Close the index, so that it can be reset or deleted. The next batch opens it again."""
        if self._process and self._config is not None:
            try:
                self._open(None)
            except Unavailable:
                self.stop()

    def stop(self) -> None:
        if self._process:
            self._link.close()
            self._process.kill()  # a batch is one transaction, so none is left half done
            self._process.communicate()
        self._process = self._config = None

    def _open(self, config: Config | None) -> None:
        self._config = None
        with self._asked(config):
            pass
        self._config = config

    @contextmanager
    def _asked(self, request: list[Stored] | Config | None) -> Iterator[None]:
        """Send a request, run the block, and wait for the outcome."""
        try:
            self._link.send(request)
            yield
            while isinstance(answer := self._link.recv(), list):
                self._link.send(self._look_up(answer))
        except (EOFError, OSError):
            self.stop()
            raise Unavailable("The analysis process ended; it is being started again.") from None
        except BaseException:
            self.stop()
            raise
        if answer is not None:
            raise answer

    def _look_up(self, seqs: list[int]) -> list[Entry] | TurfwatchError:
        try:
            return self._entries(seqs)
        except TurfwatchError as error:
            return error


def _serve(link: Connection, index: str, expected_code: str) -> None:
    """Answer each request with None or an exception. A list is a question: these events, by `seq`."""

    def entries(seqs: Iterable[int]) -> list[Entry]:
        link.send(list(seqs))
        if isinstance(answer := link.recv(), Exception):
            raise answer
        return answer

    engine, same_code = None, "".join(code_hashes()) == expected_code
    while True:
        request, outcome = link.recv(), None
        try:
            if not same_code:
                raise Unavailable("turfwatch was upgraded while it ran; start it again.")
            if engine and isinstance(request, list):
                engine.advance(list(map(parse, request)))
            else:
                if engine:
                    engine.db.close()
                engine = None
                engine = request and Engine(index, None, request, entries)
        except Exception as error:
            outcome = error
        link.send(outcome)


def _end_with_parent() -> None:
    os.read(0, 1)  # returns when the parent's end of the pipe closes
    os._exit(0)


def main() -> None:
    # A service manager signals every process at once, and the parent has yet to finish its batch.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    import_module(f"{__package__}.stages")  # while the parent reads its first batch
    tune_for_batches()
    try:
        _serve(Connection(int(sys.argv[1])), *sys.argv[2:])
    except (EOFError, OSError):
        os._exit(0)


if __name__ == "__main__":
    main()
