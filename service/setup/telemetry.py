"""Each client's OTLP settings: what we would set, and whether someone else's are there."""

import json
import os
import re
import tomllib
from dataclasses import dataclass
from typing import Any

from . import files
from .jsonc import Settings

SECTIONS = {"claude": "env", "gemini": "telemetry"}

_OWN_HEADER = re.compile(r"Bearer(?: |%20)(tw_[\w-]+)")
_ENDPOINT_VARIABLE = re.compile(r"OTEL_EXPORTER_OTLP_(?:[A-Z]+_)?ENDPOINT")
_EXPORTER_VARIABLE = re.compile(r"OTEL_(?:LOGS|METRICS|TRACES)_EXPORTER")


@dataclass(frozen=True)
class Receiver:
    endpoint: str
    token: str


def values(client: str, receiver: Receiver) -> dict[str, Any]:
    """Logs alone: they hold all that we use, and traces and metrics are many times their size."""
    if client == "claude":
        return {
            "CLAUDE_CODE_ENABLE_TELEMETRY": "1",
            "OTEL_LOGS_EXPORTER": "otlp",
            "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
            "OTEL_EXPORTER_OTLP_ENDPOINT": receiver.endpoint,
            "OTEL_EXPORTER_OTLP_HEADERS": f"Authorization=Bearer {receiver.token}",
            "OTEL_LOG_TOOL_DETAILS": "1",
            "OTEL_METRICS_INCLUDE_ENTRYPOINT": "true",  # logs heed it too; it tells a terminal from `-p`
        }
    return {
        "enabled": True,
        "target": "local",
        "otlpProtocol": "http",
        "otlpEndpoint": receiver.endpoint,
        "otlpHeaders": {"Authorization": f"Bearer {receiver.token}"},
    }


def names(client: str) -> list[str]:
    return list(values(client, Receiver("", "")))


def ours(client: str, settings: Settings) -> Receiver | None:
    """The settings are ours if they hold one of our tokens."""
    section = settings.get((SECTIONS[client],))
    if not isinstance(section, dict):
        return None
    endpoint = section.get("OTEL_EXPORTER_OTLP_ENDPOINT") or section.get("otlpEndpoint")
    header = _OWN_HEADER.search(str(section.get("OTEL_EXPORTER_OTLP_HEADERS") or section.get("otlpHeaders")))
    return Receiver(str(endpoint), header[1]) if header else None


def obstacle(client: str, settings: Settings, receiver: Receiver) -> str | None:
    """A setting of the user's that ours would replace or override."""
    section = settings.get((SECTIONS[client],))
    section = section if isinstance(section, dict) else {}
    wanted = values(client, receiver)
    if ours(client, settings):
        section = {key: value for key, value in section.items() if key not in wanted}
    if client == "claude":
        return _claude_obstacle(section, wanted, "") or _claude_obstacle(dict(os.environ), wanted, "$")
    for name in ("GEMINI_TELEMETRY_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT"):
        # Gemini prefers these to its settings, and would send our token there.
        if os.environ.get(name, receiver.endpoint) != receiver.endpoint:
            return f"${name} names another endpoint"
    if section.get("outfile") or (section.get("enabled") and "otlpEndpoint" not in section):
        return "its telemetry already goes elsewhere"
    return _different(section, wanted, "telemetry.")


def _claude_obstacle(env: dict[str, Any], wanted: dict[str, Any], prefix: str) -> str | None:
    endpoints = {name: value for name, value in env.items() if _ENDPOINT_VARIABLE.fullmatch(name) and value}
    for name, value in endpoints.items():
        if not f"{value}/".startswith(wanted["OTEL_EXPORTER_OTLP_ENDPOINT"] + "/"):
            return f"{prefix}{name} names another endpoint"
    for name, value in env.items():
        if _EXPORTER_VARIABLE.fullmatch(name) and "otlp" in str(value) and not endpoints:
            return f"{prefix}{name} already exports to the default endpoint"
    return _different(env, wanted, prefix)


def _different(section: dict[str, Any], wanted: dict[str, Any], prefix: str) -> str | None:
    changed = (key for key, value in wanted.items() if section.get(key, value) != value)
    return next((f"{prefix}{key} is already set" for key in changed), None)


def codex_lines(receiver: Receiver) -> str:
    return (
        "[otel.exporter.otlp-http]\n"
        f"endpoint = {json.dumps(receiver.endpoint + '/v1/logs')}\n"
        'protocol = "binary"\n'
        f"headers = {{ Authorization = {json.dumps('Bearer ' + receiver.token)} }}\n"
    )


def codex_settings(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"it is not valid TOML: {error}") from None


def codex_ours(text: str) -> Receiver | None:
    exporter: Any = codex_settings(text)
    for key in ("otel", "exporter", "otlp-http"):
        exporter = exporter.get(key) if isinstance(exporter, dict) else None
    header = _OWN_HEADER.search(str(exporter.get("headers"))) if isinstance(exporter, dict) else None
    return Receiver(str(exporter.get("endpoint")).removesuffix("/v1/logs"), header[1]) if header else None


def codex_without_ours(text: str) -> str:
    """Codex rewrites this file, and puts its new tables before a closing comment, so between our marks."""
    if (inside := files.block_in(text)) is None:
        return text
    theirs = re.sub(r"(?m)^\[otel\.exporter\.otlp-http\]\r?\n(?:[^\[\r\n][^\n]*\n)*", "", inside)
    return files.replace_block(text, theirs)


def codex_obstacle(text: str, receiver: Receiver) -> str | None:
    rest = codex_without_ours(text)
    otel = codex_settings(rest).get("otel")
    if isinstance(otel, dict) and "exporter" in otel:
        return "otel.exporter is already set"
    try:
        codex_settings(files.with_block(rest, codex_lines(receiver)))
    except ValueError:
        return "its otel settings are written in a form that cannot be added to"
    return None
