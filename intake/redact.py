"""Takes secrets out of text before it is spooled, hashed or stored."""

import re

_TOKENS = re.compile(r"\b(?:sk-[\w-]{20,}|gh[pousr]_\w{30,}|AKIA[0-9A-Z]{16}|tw_[\w-]{30,})")


def redact(text: str) -> str:
    return _TOKENS.sub("[redacted]", text)


def may_hold_secret(serialised: bytes) -> bool:
    """A quick look at a whole JSON document. False means that `redact_value` would change nothing."""
    return any(mark in serialised for mark in (b"sk-", b"gh", b"AKIA", b"tw_"))


def redact_value(value: object) -> object:
    """Redact every string in a JSON value."""
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, dict):
        return {key: redact_value(item) for key, item in value.items()}
    if isinstance(value, list):
        return [redact_value(item) for item in value]
    return value
