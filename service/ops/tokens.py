"""Access tokens."""

import json
import secrets
from dataclasses import asdict

from pydantic import BaseModel, Field

from ...analysis.facts.people import canonical, last_heard
from ...intake.atomic import write_atomically
from ...schemas.errors import BadInput, Refused, Unavailable
from ...schemas.fields import Instant, suggestion
from ..address import server_url
from ..caller import Role
from ..connection import SERVER_FILE
from ..operation import OPERATORS, Params, Request, command, query
from ..tokens import LOCAL, Token, local_token, new_secret


class TokenView(BaseModel):
    """A token without its secret."""

    id: str
    name: str
    role: Role
    agent: str | None
    person: str | None
    created_at: Instant
    revoked_at: Instant | None


class _Secret(BaseModel):
    token: str = Field(description="The secret. It is shown only this once.")


class NewToken(TokenView, _Secret):
    """A token that was just made."""


class Revoked(BaseModel):
    revoked: str


class SignInLink(BaseModel):
    link: str


class CreateParams(Params):
    role: Role
    agent: str | None = Field(
        default=None, max_length=200, description="The token can then speak only as this agent."
    )
    person: str | None = Field(
        default=None,
        max_length=200,
        description="For a member: whose sessions' words it may read. By default, `name`.",
    )
    name: str | None = Field(
        default=None, max_length=200, description="Whose it is. Their acts are logged under it."
    )


@command("tokens")
def create(request: Request, params: CreateParams) -> NewToken:
    """Make a token. It is shown once, and stored only as a hash."""
    if params.agent and params.role != "ingest":
        raise BadInput("Only an ingest token can be made for an agent.")
    if params.name == LOCAL:
        raise BadInput("The name 'local' is that of the server's own tokens; choose another.")
    person = _member(request, params) if params.role == "member" else None
    if params.person and not person:
        raise BadInput("Only a member's token is made for a person.")
    id = f"t-{secrets.token_hex(4)}"
    name = params.name or params.agent or person or f"{params.role}-{id[2:]}"
    request.act(
        {
            "kind": "token",
            "action": "create",
            "handle": id,
            "name": name,
            "role": params.role,
            "holder": params.agent,
            **({"person": person} if person else {}),
        }
    )
    secret = new_secret()
    token = Token(
        id, name, params.role, params.agent, request.now, act=request.caller.via.get("act"), person=person
    )
    request.service.tokens.add(secret, token)
    return NewToken(token=secret, **asdict(token))


def _member(request: Request, params: CreateParams) -> str:
    """The person as `sessions` spells them. One who has run no session yet is taken as typed."""
    if not (typed := (params.person or params.name or "").strip()):
        raise BadInput(
            "A member's token needs --person: the name that `turfwatch sessions` shows, or their git address."
        )
    name, known = canonical(request.cx, typed, typed), list(last_heard(request.cx))
    if same := [one for one in known if one.casefold() == name.casefold()]:
        return name if name in same else same[0]
    if hint := suggestion(name, known):
        raise BadInput(f"No session on record is run by '{name}'{hint}.")
    return name


@query("tokens", roles=OPERATORS)
def tokens(request: Request, params: Params) -> list[TokenView]:
    """Every token that was made, without its secret."""
    return [TokenView(**asdict(token)) for token in request.service.tokens.all()]


class RevokeParams(Params):
    id: str = Field(description="The token's id or name, or the token itself.")


@command("tokens/revoke")
def revoke(request: Request, params: RevokeParams) -> Revoked:
    """Revoke a token at once. The server's own, named `local`, are replaced by new ones."""
    store = request.service.tokens
    store.local()
    if LOCAL in (params.id, (found := store.find(params.id)) and found.name):
        return _replace_local(request)
    token = store.named(found.id if found else params.id)
    request.act({"kind": "token", "action": "revoke", "handle": token.id, "name": token.name})
    store.revoke(token, request.now)
    return Revoked(revoked=token.id)


def _replace_local(request: Request) -> Revoked:
    service = request.service
    request.act({"kind": "token", "action": "revoke", "handle": LOCAL, "name": LOCAL})
    service.sign_ins.end_all(local_token("operator"))
    tokens = service.tokens.replace_local()
    if (file := service.home / SERVER_FILE).exists():
        write_atomically(file, json.dumps(json.loads(file.read_bytes()) | {"tokens": tokens}))
    return Revoked(revoked=LOCAL)


@command("tokens/link")
def link(request: Request, params: Params) -> SignInLink:
    """A link that signs a browser in as the local operator. It works once, within 15 minutes."""
    if not (url := request.service.runner and server_url(request.service.home)):
        raise Unavailable("The server is not running; start it with `turfwatch serve --open`.")
    if request.caller.via.get("token", LOCAL) != LOCAL:
        raise Refused("Only a command on the server's machine can ask for a link; sign in with your token.")
    request.act({"kind": "act", "what": "open"})
    return SignInLink(link=f"{url}/?token={request.service.sign_ins.link(local_token('operator'))}")
