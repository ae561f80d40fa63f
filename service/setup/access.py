"""Where clients send their telemetry, and the token that lets them."""

from contextlib import suppress
from pathlib import Path

from ...schemas.errors import NotFound
from ..client import HttpDoor
from ..door import Door
from ..settings import Settings
from .clients import TOKEN_NAME
from .journal import Journal


def endpoint_of(door: Door, home: Path) -> str:
    """The running server's address, or the one that `serve` would take."""
    if isinstance(door, HttpDoor):
        return door.url
    server = Settings(home).config.server
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(server.host, server.host)
    return f"http://{f'[{host}]' if ':' in host else host}:{server.port}"


def token_in_force(door: Door, journal: Journal) -> str | None:
    """The token from an earlier `init`, unless it was revoked since."""
    if journal.token_id is None:
        return journal.token  # the user gave it, so it is theirs to look after
    valid = any(
        token["id"] == journal.token_id and not token.get("revoked_at") for token in door.get("tokens")
    )
    return journal.token if valid else None


def make_token(door: Door, journal: Journal) -> str:
    made = door.post("tokens", role="ingest", name=TOKEN_NAME)
    journal.token, journal.token_id = made["token"], made["id"]
    return made["token"]


def revoke_token(door: Door, token_id: str) -> None:
    with suppress(NotFound):  # revoked by hand already
        door.post("tokens/revoke", id=token_id)
