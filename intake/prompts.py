"""Tells what a person typed from what a client or a harness put round it."""

import re

_OPENS = re.compile(r"\s*<([A-Za-z][\w-]{2,60})(?: [^<>\n]{0,500})?>")
_CLOSES = re.compile(r"</([A-Za-z][\w-]{2,60})>\s*\Z")
_HOLDS_THE_PROMPT = re.compile(r"(?:user[_-]?)?(?:query|request|prompt|message|input|task|instruction)", re.I)
# Codex's editor and desktop clients put open tabs and attached files above this heading.
_REQUEST_HEADING = re.compile(r"^#+ My request(?: for Codex)?:[ \t]*$", re.M)
_MOST_BLOCKS = 20


def typed_words(turn: str) -> str:
    """A turn without the tagged blocks that open or close it. Empty if a machine wrote all of it."""
    words = _REQUEST_HEADING.split(turn)[-1] if "My request" in turn else turn
    for _ in range(_MOST_BLOCKS):
        if (block := _outer_block(words)) is None:
            break
        name, inside, rest = block
        words = f"{inside}\n{rest}" if _HOLDS_THE_PROMPT.fullmatch(name) else rest
    return words.strip()


def _outer_block(words: str) -> tuple[str, str, str] | None:
    """The tag and the content of the first or the last block, and the text outside it."""
    if (opening := _OPENS.match(words)) and f"</{opening[1]}>" in words:
        inside, _, rest = words[opening.end() :].partition(f"</{opening[1]}>")
        return opening[1], inside, rest
    if (closing := _CLOSES.search(words[-100:])) and f"\n<{closing[1]}" in words:
        rest, _, block = words.rpartition(f"\n<{closing[1]}")
        return closing[1], block.partition(">")[2].rpartition("</")[0], rest
    return None
