"""One cheap look at each call of a batch, so that a stage reads only the few that may concern it.

A stage declares what it looks for as a `trigger`, and asks `calls_with` for the calls that have it.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import Literal, NamedTuple

from ....schemas.entry import Entry
from ...index.stage import Batch, once_a_batch
from ...parsing import shell
from ...parsing.triggers import COMMAND, EFFECTS, RESOURCE, UNSUCCESSFUL, triggers_in
from . import Call


class _Sorted(NamedTuple):
    by_triggers: dict[int, list[Call]]
    by_tool: dict[str | None, list[Call]]


@once_a_batch
def _sorted(batch: Batch) -> _Sorted:
    by_triggers, by_tool = defaultdict(list), defaultdict(list)
    for call in batch.changed("call").values():
        triggers = 0
        if command := call.command:
            triggers = triggers_in(command) | (COMMAND | EFFECTS if shell.effects(command) else COMMAND)
        if call.outcome in ("denied", "failed"):
            triggers |= UNSUCCESSFUL
        if call.paths and ":" in "".join(call.paths):
            triggers |= RESOURCE
        by_triggers[triggers].append(call)
        by_tool[call.tool].append(call)
    return _Sorted(by_triggers, by_tool)


def calls_with(
    batch: Batch, triggers: int, or_tool: Callable[[str | None], object] | None = None
) -> list[Call]:
    """The batch's new and changed calls that have any of these triggers, or a tool that passes a test. By id."""
    by_triggers, by_tool = _sorted(batch)
    groups = [calls for found, calls in by_triggers.items() if found & triggers]
    if or_tool:
        groups += [calls for tool, calls in by_tool.items() if or_tool(tool)]
    found = {call.id: call for calls in groups for call in calls}
    return [found[id] for id in sorted(found)] if found else []


def calls_of(batch: Batch, use: Literal["read", "edit"]) -> list[Call]:
    """The batch's new and changed calls of the tools that read files, or of those that edit them."""
    return [call for calls in _sorted(batch).by_tool.values() if calls[0].use == use for call in calls]


def new_records(batch: Batch, call: Call) -> Iterator[Entry]:
    """The events of this batch that report a call."""
    entries = batch.entries
    for seq in call.evidence:
        at = seq - entries[0].seq
        if at < 0:
            continue
        if at >= len(entries) or entries[at].seq != seq:  # erased events leave gaps
            at = bisect_left(entries, seq, key=attrgetter("seq"))
        if at < len(entries) and entries[at].seq == seq:
            yield entries[at]
