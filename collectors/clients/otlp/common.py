"""What the clients' telemetry has in common."""

from collections import Counter, defaultdict

from ..reading import Reading
from ..token_counts import apart
from ..values import whole
from ..writer import Writer
from .items import Item

_SEEN_BY = {"logs": "otlp", "traces": "span", "metrics": "metric"}


def writer(
    item: Item, reading: Reading, client: str | None, session: str | None, subagent: str | None = None
) -> Writer:
    # Interactive Codex sessions share a server, which keeps the environment of whoever started it first.
    shared = item.resource.get("service.name") == "codex-app-server"
    return Writer(
        reading, client, _SEEN_BY[item.signal], session, subagent=subagent,
        agent=None if shared else item.get("turfwatch.agent"), model=item.get("model"), at=item.at,
    )  # fmt: skip


def token_metric(metric: Item, reading: Reading, client: str, kinds: dict[str, str]) -> Writer:
    """Token counters. A cumulative one gives the session's total so far, and a delta what was used since."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    models: dict[str, set[str | None]] = defaultdict(set)
    points = {}
    for point in metric.children:
        if (session := point.get("session.id")) and (kind := kinds.get(point.get("type") or "")):
            counts[session][kind] += max(whole(point.body) or 0, 0)
            points[session] = point
            models[session].add(point.get("model"))
    everything = writer(metric, reading, client, None)
    for session, tokens in counts.items():
        out = writer(points[session], reading, client, session)
        out.model = None  # a point may be of a helper model
        model = models[session].pop() if len(models[session]) == 1 else None
        if metric.cumulative:
            out.start(once=f"tokens:{tokens.total()}", tokens=dict(tokens), billed_model=model)
        else:
            out.usage(apart(**tokens), billed_model=model)
        everything.events += out.events
    return everything
