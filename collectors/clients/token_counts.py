"""Vendors' token counts, as kinds that do not overlap."""

from ...schemas.events import Json
from .values import mapping, whole

Tokens = dict[str, int]


def _count(given: object) -> int:
    return max(whole(given) or 0, 0)


def apart(**counts: object) -> Tokens:
    """From counts that do not overlap. Those of zero are left out."""
    return {kind: number for kind, given in counts.items() if (number := _count(given))}


def cache_within_input(
    *, input: object, output: object, cache_read: object, cache_write: object = None, total: object = None
) -> Tokens:
    """From an input count that includes cached tokens. A `cache_read` of 0 is kept: it shows that none were."""
    read = min(_count(cache_read), _count(input))
    written = min(_count(cache_write), _count(input) - read)
    tokens = apart(input=_count(input) - read - written, output=output, cache_write=written, total=total)
    return tokens if whole(cache_read) is None else tokens | {"cache_read": read}


def of_anthropic(usage: Json) -> Tokens:
    written = _count(usage.get("cache_creation_input_tokens"))
    for_an_hour = min(written, _count(mapping(usage.get("cache_creation")).get("ephemeral_1h_input_tokens")))
    return apart(
        input=usage.get("input_tokens"),
        output=usage.get("output_tokens"),
        cache_read=usage.get("cache_read_input_tokens"),
        cache_write=written - for_an_hour,
        cache_write_1h=for_an_hour,
    )


def of_gemini(counts: Json) -> Tokens:
    """Thoughts are billed as output, and the prompts of tools as input."""
    return cache_within_input(
        input=_count(counts.get("input")) + _count(counts.get("tool")),
        output=_count(counts.get("output")) + _count(counts.get("thoughts")),
        cache_read=counts.get("cached"),
        total=counts.get("total"),
    )
