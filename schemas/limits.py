"""Limits on input. Each is well above what users bring; past one, the refusal is quick and names it."""

MIB = 1024 * 1024

MAX_REQUEST = 64 * MIB
"""A request body, also after gzip."""
MAX_DOCUMENT = 256 * MIB
"""An imported file that must be read whole. JSON Lines files are streamed and have no limit."""
MAX_LINE = 16 * MIB
"""One line of a JSON Lines file."""
MAX_EVENT = 8 * MIB
"""One stored event."""
EVENTS_A_BLOCK = 2048
MAX_BLOCK = 512 * MIB
"""One block of consecutive events. Past it only turfwatch's own events may be larger than `SMALL_EVENT`."""
SMALL_EVENT = 64 * 1024
MAX_NESTING = 64
"""Levels of objects and arrays in one event."""
MAX_NAME = 512
"""Characters in an id, or in the name of an agent, session or repository."""
MAX_WRITERS = 24
"""Requests that may be writing at once. One more is answered 429."""


def size_text(size: int) -> str:
    return f"{size // MIB} MiB"
