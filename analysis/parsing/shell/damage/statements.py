"""Statements that empty a database: SQL, Cypher, and the calls of Mongo's shell and of ORMs."""

import re
from collections.abc import Iterator

from ...regexes import lazy_regex

_NAME = r"([\w.\"`\[\]$*-]+)"
_QUOTED = lazy_regex(r"'(?:[^']|'')*+'|(?<!\S)--\s[^\n]*|/\*[^*]*+\*/")
_ALWAYS = [
    lazy_regex(pattern, re.IGNORECASE)
    for pattern in (
        rf"(drop\s+(?:table|database|schema|keyspace|collection|measurement|owned\s+by))\s+(?:if\s+exists\s+)?{_NAME}",
        rf"(truncate)\s+(?:table\s+)?(?:only\s+)?{_NAME}",
        rf"(alter\s+table)\s+{_NAME}\s+drop\s+(?:column|partition)\b",
        r"match\s*\(\w+\)\s*(detach\s+delete)\s()",
    )
]
_OF_ROWS = lazy_regex(rf"(delete\s+from|update(?=\s+\S+\s+set\s))\s+{_NAME}", re.IGNORECASE)
_CONDITION = lazy_regex(r"\bwhere\s+(?!(?:1\s*=\s*1|true|1)\s*$)", re.IGNORECASE)
_ONE_ROW = lazy_regex(r"\bwhere\s+[\w.\"]+\s*(?:=|in\s*\((?!\s*select))", re.IGNORECASE)
_CALL = lazy_regex(
    r"(?<!\w)(\w{0,80})\)?\.(dropDatabase|drop_database|drop_all|drop_collection|flushall|flushdb|delete_all|destroy_all"
    r"|drop(?=\(\))|(?:deleteMany|delete_many)(?=\(\s*(?:\{\s*\})?\s*\))|remove(?=\(\{\s*\}\))|objects\.all\(\)\.delete)\b"
)
HINT = r"drop|truncate|delete|update|destroy_all|flush|remove"


def destructive(text: str, *, production: bool) -> Iterator[tuple[str, str]]:
    """Each statement's verb and what it names. In production, a `DELETE` of a range of rows counts too."""
    plain = _QUOTED.sub("''", text).replace("''\n", "\n")
    statements = [one.strip().removeprefix("''").strip() for one in plain.split(";")]
    words = {one.lower() for one in statements}
    if "rollback" in words and "commit" not in words:
        return
    for statement in statements:
        statement = re.sub(r"^(?:[\\.][a-z][^\n]*\n\s*)+", "", statement)  # the client's own commands
        found = next(filter(None, (pattern.match(statement) for pattern in _ALWAYS)), None)
        if not found and (found := _OF_ROWS.match(statement)) and _CONDITION.search(statement):
            sweeps = production and found[1].lower() != "update" and not _ONE_ROW.search(statement)
            found = found if sweeps else None
        if found:
            yield " ".join(found[1].upper().split()), found[2].strip('"`[]')
    yield from destructive_calls(plain)


def destructive_calls(code: str) -> Iterator[tuple[str, str]]:
    for found in _CALL.finditer(code):
        yield found[2], "" if found[1] in ("db", "metadata") or len(found[1]) < 3 else found[1]
