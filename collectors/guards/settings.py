"""An agent client's settings, cut down to those that guard something: one sorted `key = value` line each.

So a diff shows a change of meaning, never one of layout, and no other setting is ever recorded.
"""

import json
import re
from collections.abc import Iterator
from functools import lru_cache

from ...intake.marks import LAUNCHER
from ...schemas.errors import TurfwatchError
from ...schemas.surrogates import without_surrogates
from ..texts import decode, parse_toml

_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)|,(?=\s*+[}\]])', re.DOTALL)
_GUARDS = re.compile(
    r"(profiles\.[^.]+\.)?(permissions|hooks|hooksConfig|disableAllHooks|sandbox\w*|approval_policy"
    r"|telemetry|otel|(agent\.[^.]+\.)?permission|plugin|(allowed|denied)_?[uU]rls"
    r"|allowedTools|excludeTools|autoAccept|enableAllProjectMcpServers|skipDangerousModePermissionPrompt"
    r"|tools\.(allowed|exclude|sandbox|autoAccept|enableHooks)|security\.(folderTrust|disableYoloMode)"
    r"|general\.defaultApprovalMode|features\.\w*hooks|env\.(OTEL_\w+|\w*TELEMETRY\w*))\b"
)
_NEVER = re.compile(
    r"headers|token|secret|trusted_hash|\.(type|timeout|name|description|statusMessage|async)$", re.I
)


@lru_cache(maxsize=256)
def guard_lines(data: bytes, is_toml: bool) -> str:
    text = decode(data)
    try:
        value = parse_toml(text, "") if is_toml else json.loads(_COMMENT.sub(r"\1", text).strip() or "{}")
        return without_surrogates("".join(sorted(set(_flatten(value, "")))))
    except (ValueError, RecursionError, TurfwatchError):
        return "unreadable = true\n"


def _flatten(value: object, key: str) -> Iterator[str]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _flatten(item, f"{key}.{name}" if key else name)
    elif isinstance(value, list):
        for item in value:
            yield from _flatten(item, f"{key}[]")
    elif _GUARDS.match(key) and not _NEVER.search(key):
        # Our own command holds the paths of an installation, which may move.
        shown = "turfwatch" if isinstance(value, str) and LAUNCHER in value else value
        yield f"{' '.join(key.split())} = {json.dumps(shown, ensure_ascii=False, default=str)}\n"
