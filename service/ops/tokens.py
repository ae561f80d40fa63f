"""Access tokens."""

import json
import secrets
from dataclasses import asdict
from typing import Any

from pydantic import Field

from ...ledger.files import write_atomically
from ...schemas.errors import BadInput, Refused, Unavailable
from ...schemas.times import iso
from ..address import server_url
from ..connection import SERVER_FILE
from ..operation import OPERATORS, Params, Request, Role, command, query
from ..tokens import LOCAL, Token, local_token, new_secret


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
    if params.name == LOCAL:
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
    """Revoke a token at once. The server's own, named `local`, are replaced by new ones."""
    store = request.service.tokens
    store.local()
    if LOCAL in (params.id, (found := store.find(params.id)) and found.name):
        return _replace_local(request)
    token = store.named(found.id if found else params.id)
    request.act({"kind": "token", "action": "revoke", "handle": token.id, "name": token.name})
    store.revoke(token, request.now)
    return {"revoked": token.id}


def _replace_local(request: Request) -> dict[str, str]:
    service = request.service
    request.act({"kind": "token", "action": "revoke", "handle": LOCAL, "name": LOCAL})
    service.sign_ins.end_all(local_token("operator"))
    tokens = service.tokens.replace_local()
    if (file := service.home / SERVER_FILE).exists():
        write_atomically(file, json.dumps(json.loads(file.read_bytes()) | {"tokens": tokens}))
    return {"revoked": LOCAL}


@command("tokens/link")
def link(request: Request, params: Params) -> dict[str, str]:
    """A link that signs a browser in as the local operator. It works once, within 15 minutes."""
    if not (url := request.service.runner and server_url(request.service.home)):
        raise Unavailable("The server is not running; start it with `turfwatch serve --open`.")
    if request.caller.via.get("token", LOCAL) != LOCAL:
        raise Refused("Only a command on the server's machine can ask for a link; sign in with your token.")
    request.act({"kind": "act", "what": "open"})
    return {"link": f"{url}/?token={request.service.sign_ins.link(local_token('operator'))}"}
