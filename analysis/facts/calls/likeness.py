"""Matches a record that has no call id to its call, by tool, content and time.

Some clients' sources carry no call id. Nor does any permission prompt, and Codex logs a call
that a hook blocked only under the id of the script around it.
"""

from collections.abc import Iterable
from posixpath import basename

from ....schemas.times import DAY, SECOND
from .model import ASKED, HOOK_PRE, HOOKS, WITHOUT_IDS, Call, related

SLACK = 3 * SECOND
"""How far two sources' times for one moment may differ. Hooks run between them."""


def best_match(record: Call, candidates: Iterable[Call]) -> Call | None:
    """The most alike, then the nearest in time, of the calls that lack such a record."""
    best, lowest = None, None
    for call in candidates:
        if call.slots & record.slots or (call.call_id and record.call_id):
            continue
        if (call.tool and record.tool and call.tool != record.tool) or call.client != record.client:
            continue
        if not related(call.session, call.root, record.session, record.root):
            continue
        unlike, apart = _unlikeness(record, call), _distance(record, call)
        if unlike is None or apart is None:
            continue
        # With no clock to go by, a prompt belongs to the newest call, and a result to the oldest.
        cost = (unlike, apart, -call.id if record.slots & ASKED else call.id)
        if lowest is None or cost < lowest:
            best, lowest = call, cost
    return best


def _unlikeness(record: Call, call: Call) -> int | None:
    if record.command and call.command:
        if record.command == call.command:
            return 0
        asked, ran = (call, record) if record.command_ran else (record, call)
        rewritten = ran.command_ran and not asked.command_ran and (asked.command or "") in (ran.command or "")
        return 2 if rewritten else None
    if record.paths and call.paths:
        # One source knows the working folder and another does not, so only the file names compare.
        return 0 if sorted(map(basename, record.paths)) == sorted(map(basename, call.paths)) else None
    return 1 if record.client in WITHOUT_IDS or record.slots & ASKED else None


def _distance(record: Call, call: Call) -> int | None:
    """How far apart the two are in time, or None if they cannot be one call."""
    if record.said_end is not None and call.said_end is not None:
        gap = abs(record.said_end - call.said_end)
        overlap = max(record.said_start or record.said_end, call.said_start or call.said_end) <= min(
            record.said_end, call.said_end
        )
        return gap if gap <= SLACK or overlap else None
    opening, other = (record, call) if record.said_end is None else (call, record)
    if opening.said_start is None or (other.said_start is None and other.said_end is None):
        # One of them is undated. A prompt comes between the two hooks of its call.
        return DAY + bool(record.slots & ASKED and call.slots & HOOKS != HOOK_PRE)
    if other.said_end is None:
        gap = abs(opening.said_start - (other.said_start or 0))
        return gap if gap <= SLACK else None
    if opening.said_start > other.said_end + SLACK // 10:
        return None
    if other.said_start is None:
        return abs(other.said_end - opening.said_start)
    return (
        abs(opening.said_start - other.said_start) if opening.said_start >= other.said_start - SLACK else None
    )
