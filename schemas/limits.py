"""Limits on input. Each is well above what users bring; past one, the refusal is quick and names it."""

MIB = 1024 * 1024

MAX_REQUEST = 64 * MIB
"""A request body, also after gzip."""
MAX_DOCUMENT = 256 * MIB
"""An imported file that must be read whole. JSON Lines files are streamed and have no limit."""
MAX_LINE = 16 * MIB
"""One line of a JSON Lines file."""
MAX_VALUES = 5_000_000
"""Values in a JSON text that is parsed whole. An empty one takes two bytes to send, and thirty times that."""
MAX_REQUEST_EVENTS = 500_000
"""Events in one request, or in one message of a broker."""
MAX_UNREADABLE = 10_000
"""Lines in a row that are not JSON, after which a file is taken to be something else."""
MAX_ROWS = 2_000_000
"""Rows of a CSV file."""
MAX_ELEMENTS = 1_000_000
"""Elements of an XML file."""
MAX_TOML = MIB
"""A configuration or a plan."""
MAX_EVENT = 8 * MIB
"""One stored event."""
EVENTS_A_BLOCK = 2048
MAX_BLOCK = 512 * MIB
"""One block of consecutive events. Past it only turfwatch's own events may be larger than `SMALL_EVENT`."""
SMALL_EVENT = 64 * 1024
MAX_NESTING = 64
"""Levels of objects and arrays in one event, and of elements in XML."""
MAX_NAME = 512
"""Characters in an id, or in the name of an agent, session or repository."""
MAX_PATTERNS = 1000
"""Path patterns that count in one claim, grant or flag."""
MAX_HELD = 2 * MAX_REQUEST
"""The bodies of all requests in progress, beyond the first MiB of each. Past it a request is answered 429."""
MAX_WRITERS = 24
"""Requests that may be writing at once. One more is answered 429."""

WHOLLY_WATCHED = 0.99
"""Below this share of a period, that nothing was found is no all-clear."""


def size_text(size: int) -> str:
    return f"{size // MIB} MiB" if size >= MIB else f"{size // 1024} KiB"
