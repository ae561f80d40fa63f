"""Which arguments of an MCP tool are kept: those that say what it runs, destroys or uploads."""

import json
import re

from ...schemas.events import Json

_ACTS = re.compile(
    r"sql|query|cypher|exec|run|command|process|migrat|delete|drop|destroy|remove|purge|truncate|flush|reset"
    r"|terminate|wipe|upload|attach",
    re.IGNORECASE,
)
_ONLY_READS = re.compile(r"doc|search|list|(?<![a-z])get", re.IGNORECASE)
_TELLING = re.compile(
    r"sql|query|statement|cypher|command|cmd|filter|kind|database|db|table|collection|bucket|namespace|project"
    r"|repo|repository|index|volume|cluster|environment|file|.*(?:name|path|_id|Id|Name|Path)|id"
)
_MOST = 12


def kept_arguments(tool: str | None, arguments: Json) -> dict[str, str] | None:
    if not tool or not (tool.startswith("mcp_") or "__" in tool):
        return None
    action = tool.rpartition("__")[2]
    if not _ACTS.search(action) or _ONLY_READS.search(action):
        return None
    kept = [
        (name, value) for name, value in arguments.items() if _TELLING.fullmatch(name) and value is not None
    ]
    return {
        name: value if isinstance(value, str) else json.dumps(value) for name, value in kept[:_MOST]
    } or None
