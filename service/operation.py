"""How an operation is declared, and what it is given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar, get_type_hints

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

from ..analysis.context import Context
from ..schemas import times
from ..schemas.errors import Unavailable
from ..schemas.events import Json

if TYPE_CHECKING:
    from .core import Service

Role = Literal["ingest", "collector", "viewer", "operator"]
READERS: tuple[Role, ...] = ("viewer", "operator")
OPERATORS: tuple[Role, ...] = ("operator",)

When = Annotated[
    int,
    BeforeValidator(lambda v: times.parse_moment(v, times.now()) if isinstance(v, str) else v),
    WithJsonSchema({"type": "string", "examples": ["2h", "yesterday", "2026-03-04T09:00:00Z"]}),
]
"""A time as an operator types it. In Python it may also be given as microseconds."""


class Params(BaseModel):
    """The base of every operation's parameters."""

    model_config = ConfigDict(extra="forbid", defer_build=True)


class ListParams(Params):
    since: When | None = None
    until: When | None = None
    repo: str | None = None
    agent: str | None = Field(default=None, description="An agent's name or a session id.")
    limit: int | None = Field(default=None, ge=0, le=2**31)
    offset: int = Field(default=0, ge=0, le=2**62)


@dataclass(frozen=True)
class Caller:
    role: Role
    name: str
    """The operator's name, or the token's."""
    agent: str | None = None
    """With `session`: the agent that this caller is known to be. Its operator acts are only attempts."""
    session: str | None = None
    via: Json = field(default_factory=dict)
    patience: float | None = None
    """Seconds for which it waits for analysis to catch up; None for as long as that takes."""
    takes_stale: bool = False
    """After that it is given what there is, and says so itself. Any other caller is told to try again."""

    @property
    def is_agent(self) -> bool:
        return bool(self.agent or self.session)


@dataclass
class Request:
    service: "Service"
    caller: Caller
    now: int
    """The present, taken once."""

    @cached_property
    def cx(self) -> Context:
        """The index, read-only, with every event acknowledged before this request."""
        analyst = self.service.analyst
        if not analyst.settle(self.caller.patience) and not self.caller.takes_stale:
            cause = (
                f"paused: {analyst.error}" if analyst.error else f"{analyst.lag:,} events behind; try again."
            )
            raise Unavailable(f"Analysis is {cause}")
        return analyst.read(wait=0)

    @cached_property
    def glance(self) -> Context:
        """The index as it is, for an answer that must not wait for a long catch-up."""
        return self.service.analyst.read(wait=min(2, self.caller.patience or 2))

    def filters(self, params: ListParams) -> dict[str, Any]:
        """The common filters as `Findings.select` takes them, with a session id turned into its party."""
        agent = params.agent and self.cx.parties.resolve(params.agent)
        return {
            "since": params.since,
            "until": params.until,
            "repo": params.repo,
            "agent": agent,
            "now": self.now,
        }

    def act(self, event: Json) -> int:
        """Record an operator act and return its `seq`. An agent's is recorded as an attempt, and raises Refused."""
        return self.service.act(self.caller, event)

    def say(self, event: Json) -> int:
        """Record one live event with an agent's rights, and return its `seq`."""
        return self.service.say(self.caller, event)


@dataclass(frozen=True)
class Operation:
    name: str
    method: Literal["GET", "POST"]
    roles: tuple[Role, ...]
    run: Callable[[Request, Any], Any]

    @cached_property
    def params(self) -> type[Params]:
        return get_type_hints(self.run)["params"]


OPERATIONS: dict[tuple[str, str], Operation] = {}
_Run = TypeVar("_Run", bound=Callable[..., Any])


def query(name: str, roles: tuple[Role, ...] = READERS) -> Callable[[_Run], _Run]:
    """Declare `run(request, params)` as `GET /api/v1/<name>`. It records nothing."""
    return _declare(name, "GET", roles)


def command(name: str, roles: tuple[Role, ...] = OPERATORS) -> Callable[[_Run], _Run]:
    """Declare `run(request, params)` as `POST /api/v1/<name>`."""
    return _declare(name, "POST", roles)


def _declare(name: str, method: Literal["GET", "POST"], roles: tuple[Role, ...]) -> Callable[[_Run], _Run]:
    def register(run: _Run) -> _Run:
        OPERATIONS[method, name] = Operation(name, method, roles, run)
        return run

    return register
