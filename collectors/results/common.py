"""What the readers of results share."""

import re
from pathlib import PurePath

from ...schemas.times import iso, parse_time
from ..documents import Document, decode

MAX_FINDINGS = 1000
"""Listed in one `check` event. Its counts cover the rest."""

_HASH = re.compile(r"(?<![0-9a-z])(?=[0-9]*[a-f])(?=[a-f]*[0-9])[0-9a-f]{7,40}(?![0-9a-z])")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def source_of(document: Document) -> str:
    return PurePath(document.name).name


def head_text(document: Document) -> str:
    return decode(document.head).lstrip("\ufeff \t\n")


def commit_in_name(document: Document) -> str | None:
    """The hash in a name such as `junit-3f9a2c1.xml`, if there is exactly one."""
    found = _HASH.findall(_UUID.sub("", source_of(document).lower()))
    return found[0] if len(found) == 1 else None


def time_or_none(value: object) -> str | None:
    """A report's time is a convenience, so one that cannot be read does not cost the report."""
    try:
        return iso(parse_time(value))
    except ValueError:
        return None
