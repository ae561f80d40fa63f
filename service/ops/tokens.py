"""Access tokens."""

import secrets
from dataclasses import asdict
from typing import Any

from pydantic import Field

from ...schemas.errors import BadInput
from ...schemas.times import iso
from ..operation import OPERATORS, Params, Request, Role, command, query
from ..tokens import Token, new_secret


def _shown(token: Token) -> dict[str, Any]:
    times = {"created_at": iso(token.created_at), "revoked_at": token.revoked_at and iso(token.revoked_at)}
    return {key: value for key, value in (asdict(token) | times).items() if key != "act"}


class CreateParams(Params):
    role: Role
    agent: str | None = Field(
        default=None, max_length=200, description="The token can then speak only as this agent."
    )
    name: str | None = Field(
        default=None, max_length=200, description="Whose it is. Their acts are logged under it."
    )


@command("tokens")
def create(request: Request, params: CreateParams) -> dict[str, Any]:
    """Make a token. It is shown once, and stored only as a hash."""
    if params.agent and params.role != "ingest":
        raise BadInput("Only an ingest token can be made for an agent.")
    if params.name == "local":
        raise BadInput("The name 'local' is that of the server's own tokens; choose another.")
    id = f"t-{secrets.token_hex(4)}"
    name = params.name or params.agent or f"{params.role}-{id[2:]}"
    request.act(
        {
            "kind": "token",
            "action": "create",
            "handle": id,
            "name": name,
            "role": params.role,
            "holder": params.agent,
        }
    )
    secret = new_secret()
    token = Token(id, name, params.role, params.agent, request.now, act=request.caller.via.get("act"))
    request.service.tokens.add(secret, token)
    return {"token": secret, **_shown(token)}


@query("tokens", roles=OPERATORS)
def tokens(request: Request, params: Params) -> list[dict[str, Any]]:
    """Every token that was made, without its secret."""
    return [_shown(token) for token in request.service.tokens.all()]


class RevokeParams(Params):
    id: str = Field(description="The token's id or name, or the token itself.")


@command("tokens/revoke")
def revoke(request: Request, params: RevokeParams) -> dict[str, str]:
    """Revoke a token at once."""
    store = request.service.tokens
    token = store.named(found.id if (found := store.find(params.id)) else params.id)
    request.act({"kind": "token", "action": "revoke", "handle": token.id, "name": token.name})
    store.revoke(token, request.now)
    return {"revoked": token.id}
