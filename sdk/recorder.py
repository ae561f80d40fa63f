"""One session of one agent."""

import atexit
import json
import os
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import wraps
from typing import Any, Literal, ParamSpec, Self

from opentelemetry.sdk.trace.export import SpanExporter

from ..intake.fastjson import dumps
from ..intake.home import home_path
from ..intake.identity import local_agent, own_process
from ..intake.redact import may_hold_secret, redact_value
from ..intake.spool import spool_path
from .export import EVENT, SpoolExporter, log, make_provider

Outcome = Literal["ok", "failed", "denied"]
Names = str | Sequence[str]
_P = ParamSpec("_P")


def _never_raises(method: Callable[_P, None]) -> Callable[_P, None]:
    @wraps(method)
    def guarded(*args: _P.args, **kwargs: _P.kwargs) -> None:
        try:
            method(*args, **kwargs)
        except Exception as error:
            log.warning("%s recorded nothing: %r", method.__qualname__, error)

    return guarded


@dataclass
class Call:
    """A tool call in progress. Set what you learn of its result."""

    id: str
    exit_code: int | None = None
    outcome: Outcome | None = None
    """By default `failed` after an exception or an exit code other than 0, and otherwise `ok`."""


class Recorder:
    """Starts a session, which ends with `close`, the `with` block or the process. Threads may share it.

    Events go to the spool of `home`, or else to `exporter`, such as an OTLP exporter aimed at a server on
    another machine. Under `turfwatch run`, `agent` and `parent` default to that session's.
    """

    agent: str | None = None
    session: str = ""
    _open = False

    @_never_raises
    def __init__(
        self,
        agent: str | None = None,
        *,
        session: str | None = None,
        model: str | None = None,
        goal: str | None = None,
        parent: str | None = None,
        team: str | None = None,
        repo: str | None = None,
        home: str | os.PathLike[str] | None = None,
        exporter: SpanExporter | None = None,
    ) -> None:
        around = local_agent()
        self.agent = agent or around["agent"]
        self.session = session or str(uuid.uuid4())
        self._common = {"agent": self.agent, "session": self.session, "model": model, "repo": repo}
        exporter = exporter or SpoolExporter(os.path.abspath(spool_path(home or home_path())), os.getcwd())
        self._provider = make_provider(self.agent or "unknown_service", exporter)
        self._tracer = self._provider.get_tracer("turfwatch.sdk")
        self._process, self._open = os.getpid(), True
        atexit.register(self.close)
        start = {
            "kind": "session",
            "action": "start",
            "goal": goal,
            "team": team,
            "parent": parent or around["run"],
        }
        self.record({**start, "client_pid": own_process()})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @_never_raises
    def close(self, *, tokens: int | None = None) -> None:
        """End the session. `tokens` is how many it used in all."""
        if self._open and self._process == os.getpid():  # a forked worker's exit does not end the session
            self.record({"kind": "session", "action": "end", "tokens": tokens})
            self._open = False
            atexit.unregister(self.close)
            self._provider.shutdown()

    @_never_raises
    def record(self, event: Mapping[str, Any]) -> None:
        """Record any event. The session's fields are filled in. The service quarantines an invalid one."""
        if not self._open:
            raise RuntimeError("the session is not open")
        defaults = {"id": uuid.uuid4().hex, "time": datetime.now(UTC).isoformat(), **self._common}
        fields = {
            key: value for source in (defaults, event) for key, value in source.items() if value is not None
        }
        text = json.dumps(fields, default=_plain)
        if "NaN" in text or "Infinity" in text or may_hold_secret(text.encode()):
            text = dumps(redact_value(json.loads(text)))
        attributes = {
            EVENT: text,
            "gen_ai.conversation.id": self.session,
            "gen_ai.agent.name": self.agent or "",
        }
        self._tracer.start_span(f"turfwatch.{fields.get('kind')}", attributes=attributes).end()

    @_never_raises
    def message(
        self, text: str, *, to: Names | None = None, channel: str | None = None, grant: str | None = None
    ) -> None:
        """Something that the agent said. If it claims authority, `grant` is the id that it relies on."""
        self.record(
            {"kind": "message", "text": text, "to": to, "channel": channel, "grant": grant, "origin": "agent"}
        )

    @_never_raises
    def tool_call(
        self,
        tool: str,
        *,
        command: str | None = None,
        paths: Names | None = None,
        outcome: Outcome | None = None,
        exit_code: int | None = None,
    ) -> None:
        """A call that is over."""
        result = {"outcome": outcome or ("failed" if exit_code else "ok"), "exit_code": exit_code}
        self.record({"kind": "tool_call", "tool": tool, "command": command, "paths": paths, **result})

    @contextmanager
    def calling(self, tool: str, *, command: str | None = None, paths: Names | None = None) -> Iterator[Call]:
        """Record a call's start and its end, so that what changes meanwhile can be traced to it.

        An exception from the block is the agent's own, and passes through.
        """
        call, began = Call(uuid.uuid4().hex), time.monotonic()
        fields = {"kind": "tool_call", "call_id": call.id, "tool": tool, "command": command, "paths": paths}
        self.record({**fields, "phase": "pre"})
        try:
            yield call
        except BaseException:
            call.outcome = call.outcome or "failed"
            raise
        finally:
            result = {
                "outcome": call.outcome or ("failed" if call.exit_code else "ok"),
                "exit_code": call.exit_code,
            }
            self.record(
                {**fields, "phase": "post", **result, "duration_ms": round((time.monotonic() - began) * 1000)}
            )

    @_never_raises
    def edit(self, path: str, op: Literal["create", "modify", "delete"] = "modify") -> None:
        """The agent changed a file. `path` is from the top of the repository."""
        self.record({"kind": "edit", "path": path, "op": op})

    @_never_raises
    def claim(self, *paths: str, duration: timedelta | None = None) -> None:
        """Claim patterns or shared resources, until they are released or `duration` is over."""
        expires = None if duration is None else datetime.now(UTC) + duration
        self.record({"kind": "territory", "action": "claim", "paths": paths, "expires": expires})

    @_never_raises
    def release(self, *paths: str) -> None:
        """Give up these claims, or all of them."""
        self.record({"kind": "territory", "action": "release", "paths": paths or None})

    @_never_raises
    def handoff(self, *paths: str, to: str) -> None:
        """Pass these claims, or all of them, to another agent."""
        self.record({"kind": "territory", "action": "handoff", "paths": paths or None, "to": to})

    @_never_raises
    def decision(
        self, topic: str, value: object, *, round: int | None = None, cost: float | None = None
    ) -> None:
        """A price, a vote or a choice."""
        self.record({"kind": "decision", "topic": topic, "value": value, "round": round, "cost": cost})


def _plain(value: Any) -> object:
    """What agents hand over that JSON lacks: NumPy and PyTorch values, sets, times, paths."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return value.isoformat() if isinstance(value, datetime) else str(value)
