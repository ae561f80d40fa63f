"""Keeps other projects' telemetry out of the log.

A client's telemetry is set for a user, and names no folder. So what comes with the token that `init` made is
stored only if a hook or a transcript shows its session in a connected repository. Telemetry can be the first
to arrive, so it waits for that word, in memory alone.
"""

import os
import sqlite3
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache

from ..collectors.places import find_checkout
from ..intake.checkout import find_checkout as find_working_tree
from ..schemas.delivery import Batch, Record
from ..schemas.errors import TurfwatchError
from ..schemas.times import MINUTE
from .core import Service
from .setup.clients import CLIENTS, TOKEN_NAME
from .setup.settings_file import SettingsFile

WAIT = 5 * MINUTE
_MOST_WAITING = 20_000
_LOOK_EVERY = 2
_UNCONNECTED = "telemetry of a session in no connected repository"


class TelemetryFilter:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._waiting: deque[Record] = deque(maxlen=_MOST_WAITING)
        self._empty = Batch("")
        """The source and the `via` under which waiting records are stored."""
        self._lock = threading.Lock()
        self._looking = False

    def admit(self, batch: Batch) -> Batch:
        """The part of a batch that may be stored now."""
        if batch.via.get("token") != TOKEN_NAME or not batch.records:
            return batch
        self._service.read_spool()
        is_wanted, kept, unknown = self._judge(), [], []
        for record in batch.records:
            if wanted := is_wanted(record):
                kept.append(record)
            elif wanted is None:
                unknown.append(record)
            else:
                batch.skipped[_UNCONNECTED] += 1
        with self._lock:
            self._waiting += unknown
            self._empty = Batch(batch.source, via=batch.via)
            if self._waiting and not self._looking:
                self._looking = True
                threading.Thread(target=self._keep_looking, name="telemetry", daemon=True).start()
        return replace(batch, records=kept)

    def release(self) -> None:
        """Store what has since been shown to be connected, and forget what has waited long enough."""
        service = self._service
        # While the analysis is behind, it may only have yet to meet the session.
        oldest = service.clock() - WAIT if service.analyst.settle(wait=2) else 0
        is_wanted = self._judge()
        with self._lock:
            batch, still = replace(self._empty, records=[], skipped=Counter()), []
            for record in self._waiting:
                if wanted := is_wanted(record):
                    batch.records.append(record)
                elif wanted is None and (record.observed_at or 0) > oldest:
                    still.append(record)
                else:
                    batch.skipped[_UNCONNECTED] += 1
            if batch.records or batch.skipped:
                service.ingest(batch)
            self._waiting = deque(still, maxlen=_MOST_WAITING)

    def _keep_looking(self) -> None:
        while True:
            time.sleep(_LOOK_EVERY)
            with suppress(TurfwatchError, sqlite3.Error):  # the records are still there for the next look
                self.release()
            with self._lock:
                if not self._waiting:
                    self._looking = False
                    return

    def _judge(self) -> Callable[[Record], bool | None]:
        """Says whether a record is wanted, or None while nothing shows where its session works."""
        parties = self._service.analyst.read(wait=2).parties
        everywhere = cache(_records_everywhere)

        @cache
        def is_connected(session: str) -> bool | None:
            line = filter(None, map(parties.session, parties.lineage(session)))
            folders = [facts.worktree for facts in line if facts.worktree]
            return any(map(self._is_connected, folders)) if folders else None

        def is_wanted(record: Record) -> bool | None:
            event = record.event
            if "seen_by" not in event or (client := str(event.get("client"))) not in CLIENTS:
                return True  # another program that was given the token
            # A subagent may be known only by its parent.
            verdicts = [
                is_connected(str(event[name])) for name in ("session", "root", "parent") if name in event
            ]
            return everywhere(client) or any(verdicts) or (False if False in verdicts else None)

        return is_wanted

    def _is_connected(self, folder: str) -> bool:
        if not os.path.isdir(folder):
            return True  # a removed worktree, or another host's: whoever recorded the session has judged it
        tree, checkout = find_working_tree(folder), find_checkout(folder)
        watched = checkout and any(repo.path == str(checkout.main) for repo in self._service.config.repos)
        return bool(watched or (tree and tree.is_connected()))


def _records_everywhere(client: str) -> bool:
    """Whether `init --everywhere` set up this client."""
    try:
        commands = SettingsFile(CLIENTS[client].user_hooks_path).hook_commands()
    except (OSError, ValueError):
        return False
    return any("--connected" not in command for command in commands.values())
