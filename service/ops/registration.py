"""Sealing an analysis plan, and listing the sealed ones."""

import json
from hashlib import sha256
from typing import Any

from pydantic import Field, ValidationError

from ...analysis.studies.markets import plans
from ...collectors.texts import parse_toml
from ...schemas.config import Config
from ...schemas.config.markets import MarketsConfig
from ...schemas.delivery import Batch, Record
from ...schemas.errors import BadInput, TooLarge
from ...schemas.events import Json
from ...schemas.fields import explain
from ...schemas.limits import MAX_NAME
from ...schemas.registration import MAX_PLAN, Registration
from ..operation import ListParams, Params, Request, command, query

_SECTIONS = ("markets", "activity", "fleet")
_ALIASES = {"prices": "markets"}


class RegisterParams(Params):
    name: str = Field(min_length=1, max_length=MAX_NAME, description="The file's name.")
    text: str = Field(default="", max_length=MAX_PLAN, description="TOML or JSON settings, or prose.")
    sha256: str | None = Field(
        default=None, pattern="^[0-9a-f]{64}$", description="Of the file's bytes. By default, of the text."
    )


@command("registrations")
def register(request: Request, params: RegisterParams) -> Registration:
    """Seal a plan, with every setting that it fixes. What it leaves out is sealed as it is configured now."""
    if not (params.text.strip() or params.sha256):
        raise BadInput(f"{params.name} is empty, so there is nothing to seal.")
    digest = params.sha256 or sha256(params.text.encode(errors="replace")).hexdigest()
    settings = _settings(params, request.service.config)
    plan = {"name": params.name, "sha256": digest, "settings": settings, "by": author(request)}
    seq = record(request, {"action": "seal", **plan, "text": params.text})
    return Registration(seq=seq, at=request.now, **plan)


@query("registrations")
def registrations(request: Request, params: ListParams) -> list[Registration]:
    """Sealed plans, oldest first."""
    agent = request.party(params.agent)
    found = [
        plan
        for plan in plans.plans(request.cx)
        if (params.since or 0) <= plan.at <= (params.until or plan.at) and agent in (None, plan.by)
    ]
    return params.page(found)


def author(request: Request) -> str:
    caller = request.caller
    return (request.cx.parties.name(caller.agent, caller.session) if caller.is_agent else None) or caller.name


def record(request: Request, event: Json) -> int:
    """A seal proves only when something was known, and changes no setting. So an agent may make one too."""
    sealed = Record({"kind": "registration", **event}, request.now)
    source, trusted = ("emit", False) if request.caller.is_agent else ("operator", True)
    receipt = request.service.ingest(Batch(source, [sealed], trusted, own=True, via={"direct": True}))
    if receipt.last_seq is None:
        raise BadInput(f"It cannot be recorded: {receipt.rejects[0].cause}.")
    return receipt.last_seq


def _settings(params: RegisterParams, config: Config) -> dict[str, Json]:
    stated = {_key(key): value for key, value in _parse(params.name, params.text).items()}
    stated = {_ALIASES.get(key, key): value for key, value in stated.items()}
    tables: dict[str, Json] = {
        name: stated[name] for name in (*_SECTIONS, "probe") if isinstance(stated.get(name), dict)
    }
    if bare := {key: value for key, value in stated.items() if key in MarketsConfig.model_fields}:
        tables["markets"] = bare | tables.get("markets", {})
    sealed = {"probe": tables["probe"]} if "probe" in tables else {}
    for name in (name for name in _SECTIONS if name in tables or not tables):
        current = getattr(config, name)
        merged = current.model_dump(mode="json", by_alias=True) | {
            _key(k): v for k, v in tables.get(name, {}).items()
        }
        try:
            sealed[name] = type(current).model_validate(merged).model_dump(mode="json", by_alias=True)
        except ValidationError as error:
            raise BadInput(f"{params.name}, in [{name}]: {explain(error)}. Nothing was sealed.") from None
    return sealed


def _key(key: str) -> str:
    return key.strip().lower().replace("-", "_")


def _parse(name: str, text: str) -> dict[str, Any]:
    """The settings in a plan. Prose has none; but a file that was meant as settings must parse."""
    suffix = name.lower().rpartition(".")[2]
    as_json = suffix == "json" or text.lstrip().startswith("{")
    try:
        found = _parse_json(text, name) if as_json else parse_toml(text, name)
    except (BadInput, TooLarge) as error:
        if suffix in ("json", "toml"):
            raise BadInput(f"{error} Nothing was sealed.") from None
        return {}
    return json.loads(json.dumps(found, default=str)) if isinstance(found, dict) else {}


def _parse_json(text: str, name: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{name} is not valid JSON: {error}.") from None
