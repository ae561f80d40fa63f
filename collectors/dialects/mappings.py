"""Field mappings from the configuration, which read any other JSON bus."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

from ...schemas.config.buses import MappingConfig
from ...schemas.events import Json


def apply(mappings: Sequence[MappingConfig], value: Json) -> Json | None:
    """The event that the first fitting mapping makes of a value."""
    for mapping in mappings:
        if all(_fits(reach(value, path), wanted) for path, wanted in _flat(mapping.when)):
            return {**mapping.constants, **_fields(mapping, value), "kind": mapping.kind}
    return None


def _flat(when: Json, prefix: str = "") -> list[tuple[str, Any]]:
    """TOML reads an unquoted `a.b = 1` as a table within a table."""
    return [
        pair
        for key, wanted in when.items()
        for pair in (
            _flat(wanted, f"{prefix}{key}.") if isinstance(wanted, dict) else [(prefix + key, wanted)]
        )
    ]


def _fields(mapping: MappingConfig, value: Json) -> Json:
    event = {}
    for name, paths in mapping.fields.items():
        choices = (reach(value, path) for path in ([paths] if isinstance(paths, str) else paths))
        if (found := next((one for one in choices if one is not None), None)) is not None:
            event[name] = mapping.values.get(name, {}).get(_word(found), found)
    return event


def reach(value: Any, path: str) -> Any:
    """The part of a value at a dotted path, or None. A key may itself hold dots, and `*` takes every item."""
    if isinstance(value, dict):
        if path in value:
            return value[path]
        cuts = (at for at, char in enumerate(path) if char == "." and path[:at] in value)
        return None if (at := next(cuts, None)) is None else reach(value[path[:at]], path[at + 1 :])
    if not isinstance(value, list):
        return None
    step, _, rest = path.partition(".")
    if step == "*":
        items = [reach(item, rest) for item in value] if rest else value
        return [item for item in items if item is not None]
    if not step.isdecimal() or int(step) >= len(value):
        return None
    return reach(value[int(step)], rest) if rest else value[int(step)]


def _word(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _fits(found: Any, wanted: Any) -> bool:
    if isinstance(wanted, list):
        return any(_fits(found, one) for one in wanted)
    return found is not None and fnmatchcase(_word(found), _word(wanted).replace("[", "[[]"))
