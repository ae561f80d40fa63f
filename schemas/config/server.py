"""The server's own settings."""

from pydantic import Field

from ..fields import Strings
from .base import Section


class ServerConfig(Section):
    """Where the server listens, and whom it answers."""

    host: str = Field(default="127.0.0.1", description="The address to bind.")
    port: int = Field(default=7318, ge=0, le=65535, description="The port to bind.")
    allowed_hosts: Strings = Field(default=[], description="Further names accepted in Host and Origin.")
    requests_per_second: float = Field(
        default=1000, gt=0, description="For each token. It may save up ten seconds' worth."
    )
    certificate: str | None = Field(default=None, description="A TLS certificate chain, as a PEM file.")
    key: str | None = Field(default=None, description="Its private key, if that is in another file.")
    user_header: str | None = Field(
        default=None,
        description="The header in which a sign-in proxy names the person, such as X-Forwarded-User.",
    )
