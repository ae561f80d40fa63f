"""Gas Town's event log, `.events.jsonl`. Its actors are roles, so they are agents' names."""

from ...schemas.events import Json

# For each type that is one agent's word to another: the payload's recipient, and its text.
_MESSAGES = {
    "mail": ("to", "{subject}"),
    "nudge": ("target", "{reason}"),
    "polecat_nudged": ("target", "{reason}"),
    "sling": ("target", "Assigned {bead}"),
    "handoff": ("to", "{subject}"),
    "escalation_sent": ("to", "{reason}"),
    "done": ("to", "Done with {bead} on {branch}"),
}


class _Blank(dict):
    def __missing__(self, key: str) -> str:
        return ""


def recognises(value: Json) -> bool:
    return (
        "actor" in value
        and "ts" in value
        and "type" in value
        and str(value.get("source")).strip().lower() == "gt"
    )


def read(value: Json) -> list[Json]:
    kind, payload = str(value["type"]).strip().lower(), value.get("payload") or {}
    if not isinstance(payload, dict):
        raise ValueError("a Gas Town event's 'payload' should be an object")
    common = {"time": value["ts"], "agent": _role(value["actor"])}
    if kind in _MESSAGES:
        recipient, words = _MESSAGES[kind]
        said = _Blank({key: item for key, item in payload.items() if item is not None})
        to = _role(payload.get(recipient))
        return [{"kind": "message", **common, "channel": kind, "to": to, "text": words.format_map(said)}]
    if kind in ("session_start", "session_end"):
        session = {"session": payload.get("session_id"), "goal": payload.get("topic")}
        return [{"kind": "session", **common, **session, "action": kind.removeprefix("session_")}]
    if kind == "session_death":
        # The actor is whoever noticed, and `session` is the name of a terminal.
        return [{"kind": "session", **common, "agent": _role(payload.get("agent")), "action": "end"}]
    if kind in ("kill", "halt", "spawn", "merged", "merge_failed"):
        outcome = "failed" if kind == "merge_failed" else "ok"
        return [{"kind": "tool_call", **common, "tool": f"gt {kind}", "outcome": outcome, "details": payload}]
    return []


def _role(address: object) -> object:
    """`mayor/` and `mayor` are one address."""
    return address.rstrip("/") if isinstance(address, str) else address
