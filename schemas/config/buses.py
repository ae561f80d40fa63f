"""Message buses."""

from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from ..events import KINDS
from ..fields import Lower, suggestion
from .base import Location, Section, Tables

NATS_SCHEMES = ("nats", "tls")
REDIS_SCHEMES = ("redis", "rediss")


class MappingConfig(Section):
    """Turns one kind of a foreign bus's objects into an event. A path such as `a.b.0` reaches into one."""

    when: dict[str, Any] = Field(
        default={},
        description="Paths, each with the value it must have, or a list of choices. `*` is a wildcard.",
    )
    kind: Annotated[str, Lower] = Field(description="The kind of event to make.")
    fields: dict[str, str | list[str]] = Field(
        default={}, description="Fields of the event, each with its path, or with paths to try in turn."
    )
    values: dict[str, dict[str, Any]] = Field(
        default={}, description="For a field, the bus's words and what each stands for."
    )
    constants: dict[str, Any] = Field(default={}, description="Fields that always have the same value.")

    @field_validator("kind")
    @classmethod
    def _known_kind(cls, kind: str) -> str:
        if kind not in KINDS:
            raise ValueError(f"unknown kind {kind!r}{suggestion(kind, list(KINDS))}")
        return kind


class BusConfig(Section):
    """A bus that carries events. Approvals arrive on a bus too."""

    source: Location = Field(
        description="A JSON Lines file or glob, `nats://host/STREAM` or `redis://host/0/STREAM`."
    )
    trusted: bool = Field(
        default=False, description="Agents cannot write it, so its times and humans are believed."
    )
    stream: str | None = Field(
        default=None, description="The broker's stream, if the address does not name it."
    )
    subject: str | None = Field(default=None, description="NATS: read only the subjects that match this.")
    consumer: str = Field(
        default="turfwatch",
        pattern=r"^[\w-]+$",
        description="The durable consumer or the consumer group. Each turfwatch home needs its own.",
    )
    credentials: str | None = Field(default=None, description="NATS: a `.creds` file.")
    certificate: str | None = Field(default=None, description="A PEM file of further authorities to trust.")
    collectors: bool = Field(
        default=False,
        description="NATS: it carries `collect --to` from other hosts, and only they can publish to it.",
    )
    mappings: Tables[MappingConfig] = Field(
        default=[], description="Tried in order; the first that fits is used."
    )

    @model_validator(mode="after")
    def _known_broker(self) -> Self:
        if "://" in self.source:
            address = urlsplit(self.source)
            if address.scheme not in NATS_SCHEMES + REDIS_SCHEMES:
                raise ValueError(
                    f"a bus is a file, nats://, tls://, redis:// or rediss://, not {address.scheme}://"
                )
            if not address.hostname or address.port == 0:
                raise ValueError("the broker's address needs a host, as in nats://127.0.0.1:4222")
        if self.collectors and self.source.partition("://")[0].lower() not in NATS_SCHEMES:
            raise ValueError("'collectors' needs a NATS source")
        return self
