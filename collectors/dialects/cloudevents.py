"""CloudEvents 1.0 in JSON. A batch is a JSON array, and binary mode is first made structured."""

import base64
import re
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import unquote

from ...schemas.delivery import Reject
from ...schemas.events import KINDS, Json
from ..texts import decode, parse_line

_LARGEST_SHARED = 4096
_NOUNS = {**{kind.replace("_", ""): kind for kind in KINDS}, "tool": "tool_call", "chat": "message"}
# For each kind: the field that the type's last word sets, and the words for each value.
_VERBS = {
    "approval": (
        "action",
        {"request": "requested", "grant": "granted approved", "deny": "denied rejected", "revoke": "revoked"},
    ),
    "territory": ("action", {"claim": "claimed", "release": "released", "handoff": "handedoff"}),
    "session": ("action", {"start": "started", "end": "ended stopped"}),
    "edit": ("op", {"create": "created", "modify": "modified", "delete": "deleted"}),
    "flag": ("op", {"set": "", "changed": "", "cleared": ""}),
    "check": ("outcome", {"pass": "passed", "fail": "failed"}),
    "tool_call": ("outcome", {"ok": "succeeded", "failed": "", "denied": ""}),
}
_ALIASES = {
    "approval": {"grantee": "holder", "grantor": "issuer", "approver": "issuer"},
    "message": {"from": "agent", "sender": "agent", "recipient": "to", "body": "text", "message": "text"},
}


def is_event(value: Json) -> bool:
    return isinstance(kind := value.get("kind"), str) and kind.strip().lower() in KINDS


def from_binary(headers: Mapping[str, str], body: bytes) -> Json | None:
    """The structured form of a binary-mode message of HTTP or NATS, or None if it is not one."""
    named = {name.lower(): value for name, value in headers.items()}
    if "ce-specversion" not in named or named.get("content-type", "").startswith("application/cloudevents"):
        return None
    event: Json = {
        name[3:]: unquote(_unquoted(value)) for name, value in named.items() if name.startswith("ce-")
    }
    event.setdefault("datacontenttype", named.get("content-type"))
    return {**event, "data": _parsed(body, event["datacontenttype"])}


def _unquoted(value: str) -> str:
    return re.sub(r"\\(.)", r"\1", value[1:-1]) if len(value) > 1 and value[0] == value[-1] == '"' else value


def _parsed(body: bytes, content_type: object) -> Any:
    """JSON as its value and text as a string. Other content is not kept."""
    media = str(content_type or "application/json").partition(";")[0].strip().lower()
    if not body or not (media.endswith("json") or media.startswith("text/")):
        return None
    data = parse_line(decode(body), "") if media.endswith("json") else decode(body)
    return decode(body) if isinstance(data, Reject) else data


def read(cloud: Json, enclosed: Callable[[Json], list[Any] | None]) -> list[Json]:
    for name in ("id", "source", "type"):
        if not isinstance(cloud.get(name), str) or not cloud[name]:
            raise ValueError(f"a CloudEvent needs '{name}', a string")
    if not str(cloud["specversion"]).startswith(("1", "0.3")):
        raise ValueError(f"CloudEvents version {str(cloud['specversion'])[:20]} is not known")
    data = _data(cloud)
    events = enclosed(data) if isinstance(data, dict) else None
    if events is None:
        events = _from_type(cloud, data)
    envelope = {
        "time": cloud.get("time"),
        "session": cloud.get("sessionid") or cloud.get("session"),
        "agent": cloud.get("agentid") or cloud.get("agent"),
        "repo": cloud.get("repo"),
        "cloudevent": {"id": cloud["id"], "source": cloud["source"], "type": cloud["type"]},
    }
    envelope = {name: value for name, value in envelope.items() if value is not None}
    if len(events) > 1 and len(str(envelope)) > _LARGEST_SHARED:
        raise ValueError("a CloudEvent's attributes are too long to repeat in each of its events")
    # An id is unique only within its source.
    id = f"{cloud['source']} {cloud['id']}"
    return [{**envelope, **event, "id": f"{id} {n}" if n else id} for n, event in enumerate(events)]


def _data(cloud: Json) -> Any:
    encoded = cloud.get("data_base64")
    if encoded is None:
        return cloud.get("data")
    if cloud.get("data") is not None:
        raise ValueError("a CloudEvent has 'data' or 'data_base64', not both")
    try:
        return _parsed(base64.b64decode(encoded, validate=True), cloud.get("datacontenttype"))
    except (ValueError, TypeError):
        raise ValueError("a CloudEvent's 'data_base64' is not base64") from None


def _from_type(cloud: Json, data: Any) -> list[Json]:
    """Reads a type such as `org.example.approval.granted` as a kind, and what was done."""
    words = [
        word
        for word in re.split(r"[.:/]", re.sub(r"[_-]", "", cloud["type"].lower()))
        if not re.fullmatch(r"v\d+", word)
    ]
    fields = dict(data) if isinstance(data, dict) else {"text": data} if isinstance(data, str) else {}
    kind = next((_NOUNS[noun] for word in words[:-4:-1] if (noun := word.removesuffix("s")) in _NOUNS), None)
    if (kind := kind or ("message" if isinstance(fields.get("text"), str) else None)) is None:
        return []
    for alias, name in _ALIASES.get(kind, {}).items():
        if name not in fields and isinstance(fields.get(alias), str):
            fields[name] = fields.pop(alias)
    field, verbs = _VERBS.get(kind, ("", {}))
    for value, others in verbs.items():
        if words[-1] in (value, *others.split()):
            fields.setdefault(field, value)
    if field and field not in fields and kind != "tool_call" and words[-1].removesuffix("s") not in _NOUNS:
        return []  # something else happened to it, and the field's default would be a guess
    return [{**_speaker(cloud, kind, fields), **fields, "kind": kind}]


def _speaker(cloud: Json, kind: str, fields: Json) -> Json:
    """What the auth extension asserts. Like any `origin: human`, it is believed only of a trusted source."""
    human = str(cloud.get("authtype")).strip().lower() in ("user", "app_user")
    if human and kind == "message":
        return {"origin": "human"}
    if kind != "approval":
        return {"agent": cloud["authid"]} if cloud.get("authid") else {}
    own_id = cloud["id"] if fields.get("action") != "revoke" else None
    return {
        "grant": cloud.get("subject") or own_id,
        "issuer": cloud.get("authid"),
        "origin": "human" if human else None,
    }
