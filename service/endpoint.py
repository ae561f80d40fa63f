"""An operation's address with the type of its answer, and reading that answer from JSON.

Importing pydantic and the models takes about as long as a whole short command. So a command imports the
models only for the type checker, and reads the server's JSON through `JsonObject`.
"""

from typing import Any, Generic, Literal, TypeVar

from ..schemas.times import parse_time

T = TypeVar("T", covariant=True)

TIME_FIELDS = frozenset(
    ("at", "claimed", "claimed_at", "created_at", "end", "ended_at", "expires", "first_at", "landed_at",
     "last_at", "last_event_at", "last_heard_at", "newest_at", "next_at", "observed", "observed_at", "revoked_at",
     "since", "start", "started_at", "until")
)  # fmt: skip
"""The names of the answers' `Instant` fields. A test holds this to the models."""


class JsonObject(dict[str, Any]):
    """A JSON object whose keys are also attributes. It prints as the JSON that it was.

    An attribute has the type that the model declares, so a time is in microseconds. A model's methods and
    properties are absent, and so is a field that the JSON leaves out.
    """

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"The answer has no field '{name}'.")
        value = self[name]
        return parse_time(value) if name in TIME_FIELDS and value is not None else value


def _wrap(value: Any) -> Any:
    if isinstance(value, dict):
        return JsonObject({key: _wrap(item) for key, item in value.items()})
    if isinstance(value, list):
        return [_wrap(item) for item in value]
    return value


class Endpoint(Generic[T]):
    """An operation that answers with a `T`."""

    def __init__(self, name: str, method: Literal["GET", "POST"] = "GET") -> None:
        self.name = name
        self.method = method

    def read(self, answer: Any) -> T:
        """Its JSON answer, to be read like the model."""
        return _wrap(answer)
