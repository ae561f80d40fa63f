"""How an operation is declared, and what it is given."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar, get_type_hints

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

from ..analysis.index.context import Context
from ..schemas import times
from ..schemas.errors import BadInput, NotFound, Refused, Unavailable
from ..schemas.events import Json
from ..schemas.findings import Finding
from .caller import Caller, Role

if TYPE_CHECKING:
    from .core import Service
    from .privacy import Privacy

T = TypeVar("T")
F = TypeVar("F", bound=Finding)

READERS: tuple[Role, ...] = ("auditor", "member", "viewer", "operator")
FULL_READERS: tuple[Role, ...] = ("viewer", "operator")
"""Those who may read every session's words."""
OPERATORS: tuple[Role, ...] = ("operator",)
AGENTS: tuple[Role, ...] = ("ingest", "operator")
"""Those who may do what an agent may."""
AGENTS_AND_READERS: tuple[Role, ...] = ("ingest", *READERS)

_LISTED_BY = {"alert": "alerts", "dispute": "disputes", "claim": "authority claims"}

When = Annotated[
    int,
    BeforeValidator(lambda v: times.parse_moment(v, times.now()) if isinstance(v, str) else v),
    WithJsonSchema({"type": "string", "examples": ["2h", "yesterday", "2026-03-04T09:00:00Z"]}),
]
"""A time as an operator types it. In Python it may also be given as microseconds."""


Reason = Annotated[str, Field(max_length=4000, description="It goes on record."), AfterValidator(str.strip)]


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

    @property
    def end(self) -> int | None:
        """How many rows it takes to reach the end of the page."""
        return None if self.limit is None else self.offset + self.limit

    def page(self, rows: Iterable[T]) -> list[T]:
        """For rows that a query cannot page itself. No more of them are read than the page needs."""
        return list(islice(rows, self.offset, self.end))


class FileParams(Params):
    path: str = Field(max_length=4096)
    repo: str | None = None
    folder: str | None = Field(default=None, description="A folder in the worktree whose file is meant.")


class OneFinding(Params):
    id: str = Field(min_length=1, description="Its id, or a start of it that only one has.")


@dataclass
class Request:
    service: "Service"
    caller: Caller
    now: int
    """The present, taken once."""

    def require_self(self, agent: str | None) -> None:
        """A token that is bound to an agent cannot ask in another's name."""
        own = self.caller.via.get("token_agent")
        if own and agent and self.cx.parties.resolve(agent) != own:
            raise Refused(f"This token is {own}'s, and cannot ask for {agent[:60]}.")

    @cached_property
    def cx(self) -> Context:
        """The index, read-only, with every event acknowledged before this request."""
        analyst = self.service.analyst
        if not analyst.settle(self.caller.timeout) and not self.caller.takes_stale:
            cause = (
                f"paused: {analyst.error}" if analyst.error else f"{analyst.lag:,} events behind; try again."
            )
            raise Unavailable(f"Analysis is {cause}")
        return analyst.read(wait=0)

    @cached_property
    def cx_now(self) -> Context:
        """The index as it is, for an answer that must not wait for a long catch-up."""
        return self.service.analyst.read(wait=min(2, self.caller.timeout or 2))

    @cached_property
    def privacy(self) -> "Privacy":
        """What the caller may read. Every answer goes through it."""
        from .privacy import Privacy

        return Privacy(self.caller, lambda: self.cx_now)

    def party(self, name_or_session: str | None) -> str | None:
        """The party that an `agent` parameter means, if one is given."""
        return self.cx.parties.resolve(name_or_session) if name_or_session else None

    def finding(self, id: str, model: type[F] = Finding) -> F:
        """A finding by its id or the start of it, also if it has been withdrawn."""
        noun, id = getattr(model, "TYPE", "finding"), id.strip().lower()
        ids = self.cx.findings.ids_starting(id, model) if id else []
        if len(ids) > 1:
            raise BadInput(f"More than one {noun} begins with '{id[:80]}'; give more of its id.")
        found = self.cx.findings.get(ids[0], self.now) if ids else None
        if found is None:
            listing = f"; `turfwatch {_LISTED_BY[noun]}` lists them" if noun in _LISTED_BY else ""
            raise NotFound(f"There is no {noun} '{id[:80]}'{listing}.")
        if not isinstance(found, model):
            raise NotFound(f"There is no {noun} '{id[:80]}'; that id is among the {found.TYPE}s.")
        return found

    def filters(self, params: ListParams) -> dict[str, Any]:
        """The common filters as `Findings.select` takes them, with a session id turned into its party."""
        return {
            "since": params.since,
            "until": params.until,
            "repo": params.repo,
            "agent": self.party(params.agent),
            "now": self.now,
        }

    def act(self, *events: Json) -> int:
        """Record an operator act and return its `seq`. An agent's is recorded as an attempt, and raises Refused."""
        return self.service.act(self.caller, *events)

    def say(self, event: Json) -> int:
        """Record one live event with an agent's rights, and return its `seq`."""
        return self.service.say(self.caller, event)


@dataclass(frozen=True)
class Operation:
    name: str
    method: Literal["GET", "POST"]
    roles: tuple[Role, ...]
    run: Callable[[Request, Any], Any]
    opaque: bool = False
    """Its answer is rendered or signed, so it passes its material through `Request.privacy` itself."""

    @cached_property
    def params(self) -> type[Params]:
        return get_type_hints(self.run)["params"]

    def answer(self, request: Request, params: Params) -> Any:
        """What the caller may read of its result."""
        if request.caller.reads_all_words or self.opaque:
            return self.run(request, params)
        if not (words := getattr(params, "words", None)) or self.name.startswith("events"):
            return request.privacy.shown(self.run(request, params))
        from .privacy import holds_words

        # A match, or a count of matches, would give away words that are withheld.
        rows = self.run(request, params.model_copy(update={"limit": None, "offset": 0}))
        if not (isinstance(rows, list) and isinstance(params, ListParams)):
            raise Refused(f"A token with the role '{request.caller.role}' may not count by words.")
        return params.page(row for row in request.privacy.shown(rows) if holds_words(row, words))


OPERATIONS: dict[tuple[str, str], Operation] = {}
_Run = TypeVar("_Run", bound=Callable[..., Any])


def query(name: str, roles: tuple[Role, ...] = READERS, *, opaque: bool = False) -> Callable[[_Run], _Run]:
    """Declare `run(request, params)` as `GET /api/v1/<name>`. It records nothing."""
    return _declare(name, "GET", roles, opaque)


def command(name: str, roles: tuple[Role, ...] = OPERATORS) -> Callable[[_Run], _Run]:
    """Declare `run(request, params)` as `POST /api/v1/<name>`."""
    return _declare(name, "POST", roles)


def _declare(
    name: str, method: Literal["GET", "POST"], roles: tuple[Role, ...], opaque: bool = False
) -> Callable[[_Run], _Run]:
    def register(run: _Run) -> _Run:
        OPERATIONS[method, name] = Operation(name, method, roles, run, opaque)
        return run

    return register
