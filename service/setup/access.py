"""Where clients send their telemetry, and the token that lets them."""

from contextlib import suppress
from pathlib import Path

from ...schemas.errors import NotFound
from ..client import Client, HttpClient
from ..settings import Settings
from .clients import TOKEN_NAME
from .journal import Journal


def endpoint_of(client: Client, home: Path) -> str:
    """The running server's address, or the one that `serve` would take."""
    if isinstance(client, HttpClient):
        return client.url
    server = Settings(home).config.server
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(server.host, server.host)
    return f"http://{f'[{host}]' if ':' in host else host}:{server.port}"


def token_in_force(client: Client, journal: Journal) -> str | None:
    """The token from an earlier `init`, unless it was revoked since."""
    if journal.token_id is None:
        return journal.token  # the user gave it, so it is theirs to look after
    valid = any(
        token["id"] == journal.token_id and not token.get("revoked_at") for token in client.get("tokens")
    )
    return journal.token if valid else None


def make_token(client: Client, journal: Journal) -> str:
    made = client.post("tokens", role="ingest", name=TOKEN_NAME)
    journal.token, journal.token_id = made["token"], made["id"]
    return made["token"]


def revoke_token(client: Client, token_id: str) -> None:
    with suppress(NotFound):  # revoked by hand already
        client.post("tokens/revoke", id=token_id)
