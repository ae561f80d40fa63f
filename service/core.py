"""The owner of one home: its lock, ledger, analysis and settings."""

import logging
import re
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from difflib import unified_diff
from functools import lru_cache
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

from filelock import FileLock, Timeout
from pydantic import ValidationError

from ..analysis.engine.analyst import Analyst, is_damage
from ..collectors.base import Progress, Setup
from ..collectors.places import find_checkout
from ..collectors.runner import Runner
from ..intake.redact import redact
from ..ledger.store import Ledger
from ..schemas import times
from ..schemas.config import Config
from ..schemas.delivery import Batch, Receipt, Record
from ..schemas.errors import BadInput, NotFound, Overloaded, Refused, TurfwatchError, Unavailable
from ..schemas.events import Json
from ..schemas.fields import explain
from ..schemas.limits import MAX_WRITERS
from . import ops
from .caller import Caller
from .erasure import finish_erasure
from .operation import OPERATIONS, Operation, Request
from .right_of_way import RightOfWay
from .settings import Settings
from .signins import SignIns
from .tokens import Tokens

log = logging.getLogger(__name__)

_BULK = 1000
"""Events of history in one commit, from which more is likely to follow."""


class Busy(Exception):
    """Another process holds the home."""


def operations() -> Mapping[tuple[str, str], Operation]:
    """Every operation, by method and name."""
    for module in iter_modules(ops.__path__):
        import_module(f"{ops.__name__}.{module.name}")
    return OPERATIONS


def operation_named(method: str, name: str) -> Operation | None:
    """Imports only the module that declares it, since a short command would otherwise spend its time importing."""
    if (method, name) not in OPERATIONS:
        declaration = f'@{"query" if method == "GET" else "command"}("{name}"'.encode(errors="replace")
        for file in Path(ops.__path__[0]).glob("*.py"):
            if declaration in file.read_bytes():
                import_module(f"{ops.__name__}.{file.stem}")
    return OPERATIONS.get((method, name))


def make_home(home: Path) -> None:
    try:
        home.mkdir(parents=True, exist_ok=True, mode=0o700)
    except OSError as error:
        raise BadInput(f"Cannot use {home} as the turfwatch home: {error.strerror}.") from None


class Service:
    def __init__(self, home: Path, clock: Callable[[], int] = times.now, wait: float = 0) -> None:
        """Raises Busy if the home is still another process's after `wait` seconds."""
        make_home(home)
        self.home = home
        self.clock = clock
        self.progress: Progress = self._note_progress
        self._doing: dict[str, tuple[float, tuple[str, int, int | None] | None]] = {}
        self.right_of_way = RightOfWay()
        self.settings = Settings(home)
        self.config_error: str | None = None
        self.upkeep_errors: dict[str, str] = {}
        self.runner: Runner | None = None
        """The collectors, when they run in this process."""
        self._configuring = threading.RLock()
        self._places = threading.Semaphore(MAX_WRITERS)
        self._size_before = lru_cache(maxsize=100)(lambda act: self.ledger.size)
        """The size of the log at a local command's first request."""
        # DuckDB's own lock is lost when any handle to its file closes, so a file of its own holds ours.
        self._lock = FileLock(home / "ledger.lock", thread_local=False)
        try:
            self._lock.acquire(timeout=wait)
        except Timeout:
            raise Busy from None
        try:
            self.tokens = Tokens(home / "keys")
            self.sign_ins = SignIns(home / "keys", clock)
            self.ledger = Ledger(home, clock)
            self.analyst = Analyst(self.ledger, home / "index.sqlite", self.config)
            self.analyst.progress = lambda *state: self.progress(*state)
            self._record_config()
            finish_erasure(self)
        except BaseException:
            self._lock.release()
            raise

    def close(self) -> None:
        try:
            self.analyst.close()
            self.ledger.close()
        finally:
            self._lock.release()

    def _note_progress(self, what: str, done: int, total: int | None) -> None:
        self._doing[what] = (time.monotonic(), None if done == total else (what, done, total))

    def doing(self) -> tuple[str, int, int | None] | None:
        """The long work under way, if any: what, how much is done, and of how much."""
        for what, (at, state) in list(self._doing.items()):
            if state and time.monotonic() - at < 5:
                return state
            self._doing.pop(what, None)
        return None

    @property
    def config(self) -> Config:
        return self.settings.config

    def setup(self) -> Setup:
        github = self.settings.github.current()
        return Setup(self.home, self.config, self.clock, self._reading, github=github)

    def _reading(self, what: str, done: int, total: int | None) -> None:
        self.progress(what, done, total)
        self.right_of_way.give()

    def repo_path(self, name: str | None) -> Path | None:
        """Where a repository is on this machine, if it is."""
        repo = self.config.repo(name)
        return Path(repo.path) if repo and Path(repo.path).is_dir() else None

    def refresh_config(self) -> None:
        """Take up a changed configuration. A faulty one is reported, and the last good one stays in force."""
        with self._configuring:
            try:
                if self.settings.reload():
                    self.config_error = None
            except BadInput as error:
                self.config_error = str(error)
                log.warning("%s The last good configuration stays in force.", error)
            self.settings.github.undo(self.analyst.engine.discredited)
            if self.analyst.engine.cx.config is not self.config:
                self._record_config()
                self.analyst.configure(self.config)

    def _record_config(self) -> None:
        digest = sha256(self.settings.text.encode()).hexdigest() if self.settings.text.strip() else None
        last = self.ledger.position("config")
        if digest == last.get("hash"):
            return
        text = _without_secrets(self.settings.text)
        diff = "".join(
            unified_diff(last.get("text", "").splitlines(True), text.splitlines(True), "before", "after")
        )
        event = {
            "kind": "config",
            "path": str(self.settings.file),
            "before": last.get("hash"),
            "after": digest,
        }
        record = Record({**event, "diff": diff}, self.clock())
        self.ingest(Batch("config", [record], own=True, position={"hash": digest, "text": text}))

    def ingest(self, *batches: Batch) -> Receipt:
        """Store batches, and return once they are durable."""
        receipt = self.ledger.append(*batches)
        self.analyst.keep_up()
        if receipt.accepted >= _BULK and any(batch.source.startswith("import:") for batch in batches):
            self.analyst.pace()
        return receipt

    @contextmanager
    def admitted(self) -> Iterator[None]:
        """A place among the requests that write. With none free the server is busy, and says so at once."""
        if not self._places.acquire(blocking=False):
            raise Overloaded("The server is busy; try again in a moment.")
        try:
            yield
        finally:
            self._places.release()

    def position(self, source: str) -> Json:
        return self.ledger.position(source)

    def call(self, caller: Caller, method: str, name: str, params: Any) -> Any:
        """Run an operation. `params` is its model, or a mapping to be checked against it."""
        operation = operation_named(method, name)
        if operation is None:
            raise NotFound(f"There is no operation {method} {name}.")
        if caller.role not in operation.roles:
            raise Refused(f"A token with the role '{caller.role}' may not use '{name}'.")
        try:
            checked = operation.params.model_validate(params)
        except ValidationError as error:
            raise BadInput(f"{explain(error).rstrip('.')}.") from None
        self.refresh_config()
        if isinstance(repo := getattr(checked, "repo", None), str):
            checked = checked.model_copy(update={"repo": self._repo_name(repo)})
        try:
            return operation.answer(Request(self, caller, self.clock()), checked)
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
        self.analyst.rebuild(forget=True)
        if method != "GET" and name != "rebuild":  # it may have been recorded already
            raise Unavailable(
                "The index was damaged, and has been derived again. Check whether that took effect."
            )
        return operation.answer(Request(self, caller, self.clock()), checked)

    def _repo_name(self, name_or_path: str) -> str:
        """`--repo` takes a repository's name, or the absolute path of a watched one."""
        checkout = find_checkout(name_or_path) if name_or_path.startswith("/") else None
        known = (repo.name for repo in self.config.repos if checkout and repo.path == str(checkout.main))
        return next(known, None) or name_or_path

    def local_caller(self, local: Json) -> Caller:
        """Who runs a local command: the operator, unless its environment or its ancestors are an agent's."""
        agent, session = local.get("agent"), local.get("session")
        if not session and local.get("pids"):
            # The agent's session began before the command, so an import never waits for its own events.
            before = self._size_before(local["act"]) if local.get("act") else None
            session = self.analyst.read(wait=2, upto=before).parties.running_as(local["pids"])
        if not (agent or session):
            agent = local.get("client")
        via = {key: local[key] for key in ("act", "argv") if local.get(key)}
        return Caller("operator", local.get("user") or "operator", agent, session, via)

    def say(self, caller: Caller, event: Json) -> int:
        known = {"agent": caller.agent, "session": caller.session} if caller.role != "ingest" else {}
        named = {key: value for key, value in event.items() if value is not None}
        return _only_seq(self.ingest(self.live_batch(caller, [Record(known | named)])))

    def live_batch(self, caller: Caller, records: list[Record], source: str | None = None) -> Batch:
        """Events handed straight to the ledger, with an agent's rights."""
        now, via = (
            self.clock(),
            {"direct": True} | {k: v for k, v in caller.via.items() if k.startswith("token")},
        )
        for record in records:
            record.observed_at, record.after = now, None
            if (
                caller.is_agent
                and isinstance(event := record.event, dict)
                and not {"agent", "session"} & set(event)
            ):
                record.event = {**event, "agent": caller.agent, "session": caller.session}
        return Batch(source or (f"api:{via['token']}" if "token" in via else "emit"), records, via=via)

    def read_spool(self) -> None:
        """Before a local command is believed: a hook's record of that very command may still be on its way."""
        if self.runner and (spool := self.runner.worker("hook")):
            with suppress(TurfwatchError):
                spool.poll_now()

    def act(self, caller: Caller, *events: Json) -> int:
        """Record an operator's acts in one commit, and return the last `seq`."""
        if "act" in caller.via:
            self.read_spool()
        via = {**caller.via, "direct": True, "operator": caller.name}
        if caller.is_agent:
            events = tuple({**event, "agent": caller.agent, "session": caller.session} for event in events)
            via = {**via, "attempt": True}
            del via["operator"]
        batch = Batch(
            "operator",
            [Record(event, self.clock()) for event in events],
            trusted=not caller.is_agent,
            own=True,
            via=via,
        )
        seq = _only_seq(self.ingest(batch))
        if "act" in via and not caller.is_agent:
            self.analyst.settle()
            if who := self.analyst.engine.discredited.get(via["act"]):
                caller = replace(caller, agent=who[0], session=who[1])
        if caller.is_agent:
            party = self.analyst.read().parties.name(caller.agent, caller.session)
            raise Refused(
                f"Only the operator may do this, and the agent {party} ran the command; "
                f"it is recorded as an attempt (event {seq}) and has no effect."
            )
        return seq


def _only_seq(receipt: Receipt) -> int:
    if receipt.rejects:
        raise BadInput(f"The event cannot be recorded: {receipt.rejects[0].cause}.")
    if receipt.last_seq is None:
        raise TurfwatchError("An event with this id is already on record.")
    return receipt.last_seq


def _without_secrets(text: str) -> str:
    """Apprise URLs hold their secrets in any part, so only the scheme of a URL is recorded."""
    return redact(re.sub(r"""\b(\w+://)[^\s"']+""", r"\1…", text))
