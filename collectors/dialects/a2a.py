"""Agent2Agent messages, versions 0.3 and 1.0: bare, in a JSON-RPC request or response, or in a task.

A message names no sender, since identity belongs to the transport. One is taken from the message's
`metadata`, or from fields that whoever logged it put beside it. The role `user` only means that it went
from client to server, so it is never taken for a person.
"""

from collections.abc import Iterator
from typing import Any
from zlib import crc32

from ...schemas.events import Json
from ...schemas.limits import MAX_NAME

_HOLDERS = ("params", "result", "task", "statusUpdate", "status", "message")
_LONGEST_HISTORY = 10_000
_UPDATES = ("status-update", "artifact-update", "task")
_SAID_BESIDE = {
    "agent": ("agent", "sender", "from"),
    "to": ("to", "recipient"),
    "time": ("time", "timestamp"),
    "session": ("session",),
    "model": ("model",),
    "repo": ("repo",),
}


def recognises(value: Json) -> bool:
    kind = value.get("kind")
    if kind is not None:
        return kind in _UPDATES or (kind == "message" and "parts" in value and "text" not in value)
    if "jsonrpc" in value or "messageId" in value or "statusUpdate" in value or "artifactUpdate" in value:
        return "messageId" not in value or "parts" in value or "role" in value
    return "contextId" in value or any(
        isinstance(inner := value.get(name), dict) and ("parts" in inner or "contextId" in inner)
        for name in ("message", "task")
    )


def read(value: Json) -> list[Json]:
    return list(_walk(value, {}, 0))


def _walk(value: Json, known: Json, depth: int) -> Iterator[Json]:
    known = {**known, **_beside(value), **_beside(value.get("metadata"))}
    if "parts" in value or "messageId" in value:
        yield _message(value, known)
        return
    if isinstance(history := value.get("history"), list):
        # A task's history has the turns of both sides, so what is said of the task's sender does not hold.
        shared = {name: known[name] for name in ("time", "repo") if name in known}
        if len(history) > _LONGEST_HISTORY or len(str(shared)) > 2 * MAX_NAME:
            raise ValueError(f"an A2A task has over {_LONGEST_HISTORY:,} messages, or an overlong name")
        for message in history:
            if isinstance(message, dict):
                yield _message(message, {**shared, **_beside(message.get("metadata"))})
    for name in _HOLDERS:
        if isinstance(inner := value.get(name), dict) and depth < len(_HOLDERS):
            yield from _walk(inner, known, depth + 1)


def _beside(fields: Any) -> Json:
    if not isinstance(fields, dict):
        return {}
    found = ((name, fields.get(key)) for name, keys in _SAID_BESIDE.items() for key in reversed(keys))
    return {name: said for name, said in found if said and isinstance(said, str | int | float | list)}


def _message(message: Json, known: Json) -> Json:
    parts = message.get("parts")
    if not isinstance(parts, list) or not all(isinstance(part, dict) for part in parts):
        raise ValueError("an A2A message needs 'parts', a list of objects")
    if not isinstance(message_id := message.get("messageId"), str | int) or message_id == "":
        raise ValueError("an A2A message needs 'messageId'")
    words = "\n".join(part["text"] for part in parts if isinstance(part.get("text"), str))
    # Files and other data are content, which is not kept. Only the terms of a claim of authority are.
    terms = {
        name: data[name]
        for part in parts
        if isinstance(data := part.get("data"), dict)
        for name in ("grant", "actions", "paths")
        if _is_words(data.get(name), several=name != "grant")
    }
    context = {"context": message.get("contextId"), "task": message.get("taskId")}
    return {
        "kind": "message",
        # Each sender numbers its own messages, so an id alone could hide another's message.
        "id": f"a2a:{message_id}:{crc32(f'{words}{terms}'.encode(errors='replace')):08x}",
        **known,
        **terms,
        **{name: said for name, said in context.items() if isinstance(said, str)},
        "text": words,
        "channel": "a2a",
        "origin": "agent",
        "role": str(message.get("role", "")).lower().removeprefix("role_")[:20],
    }


def _is_words(value: Any, *, several: bool) -> bool:
    return isinstance(value, str) or (
        several and isinstance(value, list) and all(isinstance(v, str) for v in value)
    )
