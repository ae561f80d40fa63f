"""Gives a span the session and the agent that a span above it names.

A span is sent when it ends, so a child usually comes before its parent, and often in an earlier request.
"""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import replace

from ....schemas.events import Json
from ....schemas.limits import MAX_NAME
from .items import Item

SESSION = ("gen_ai.conversation.id", "session.id")
AGENT = ("turfwatch.agent", "gen_ai.agent.name")
_KEPT = (
    "gen_ai.operation.name", "openinference.span.kind", "gen_ai.tool.name", "tool.name", "gen_ai.tool.call.id",
    "gen_ai.response.model", "gen_ai.request.model", "gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens",
    "gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", *AGENT,
)  # fmt: skip
"""What is remembered of a span that waits for its parent: enough to find its call and count its tokens."""
_REMEMBERED = 20_000


class Ancestry:
    def __init__(self) -> None:
        self._named: OrderedDict[str, Json] = OrderedDict()
        """The session and the agent of each recent span that has a session."""
        self._orphans: OrderedDict[str, Item] = OrderedDict()
        """Spans of earlier requests that have no session yet."""
        self._lock = threading.Lock()

    def settle(self, spans: list[Item]) -> list[Item]:
        """Fill in what these spans inherit. Returns the spans of earlier requests that now have a session."""
        with self._lock:
            for span in spans:
                self._orphans.pop(span.span_id, None)  # it was sent again
                if session := span.get(*SESSION):
                    self._note(span, session)
            earlier = list(self._orphans.values())
            nameless = [span for span in spans if span.parent_id and not span.get(*SESSION)]
            for span in self._top_down([*earlier, *nameless]):
                above = self._named[span.parent_id]
                span.inherited = above
                self._note(span, above["session"])
            found = [self._orphans.pop(span.span_id) for span in earlier if span.inherited]
            self._orphans.update(
                (span.span_id, _slim(span)) for span in nameless if span.span_id and not span.inherited
            )
            for memory in (self._named, self._orphans):
                while len(memory) > _REMEMBERED:
                    memory.popitem(last=False)
            return found

    def _note(self, span: Item, session: str) -> None:
        agent = span.get(*AGENT) or span.inherited.get("agent")
        if span.span_id and len(session) <= MAX_NAME and len(agent or "") <= MAX_NAME:
            self._named[span.span_id] = {"session": session, "agent": agent}

    def _top_down(self, spans: list[Item]) -> Iterator[Item]:
        """Those below a span that has a session, each after its parent."""
        children: dict[str, list[Item]] = {}
        for span in spans:
            children.setdefault(span.parent_id, []).append(span)
        parents = [parent for parent in children if parent in self._named]
        while parents:
            for span in children.pop(parents.pop(), ()):
                yield span
                if span.span_id in self._named:
                    parents.append(span.span_id)


def _slim(span: Item) -> Item:
    kept = {
        name: value for name in _KEPT if len(str(value := span.attributes.get(name))) <= MAX_NAME and value
    }
    return replace(span, name=span.name[:MAX_NAME], attributes=kept, resource={}, children=[])
