"""Half a surrogate pair, as from a file name that is not UTF-8, cannot be stored. It becomes `?`."""

import json
from typing import Any

import orjson


def without_surrogates(text: str) -> str:
    return text.encode(errors="replace").decode()


def json_without_surrogates(value: Any) -> Any:
    """A JSON value that orjson can write. An integer past 64 bits becomes a float."""
    return orjson.loads(without_surrogates(json.dumps(value, ensure_ascii=False)))
