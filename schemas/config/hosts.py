"""How a collector on another host delivers."""

from pydantic import Field

from ..fields import Duration
from ..times import MINUTE, SECOND
from .base import Section


class HostsConfig(Section):
    """How `collect --to` delivers. It is read on the agents' host."""

    name: str | None = Field(
        default=None,
        pattern=r"^[\w.-]{1,100}$",
        description="This host in the log. By default, its host name.",
    )
    token_file: str | None = Field(
        default=None, description="A file with the `collector` token, if `TURFWATCH_TOKEN` is not set."
    )
    credentials: str | None = Field(default=None, description="NATS: a `.creds` file.")
    certificate: str | None = Field(default=None, description="A PEM file of further authorities to trust.")
    buffer_mb: float = Field(
        default=512, gt=0, description="How much may wait on disk while the server is out of reach."
    )
    heartbeat: Duration = Field(
        default=5 * MINUTE,
        ge=SECOND,
        le=10 * MINUTE,
        description="How often each source says that it is alive.",
    )
