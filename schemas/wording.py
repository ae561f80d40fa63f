"""An event, a cost or a text in a few words. It imports nothing, so that a short command can use it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .audit import LandingRow
    from .findings import Authority
    from .usage import UsageRow

_MOST_TERMS = 20
_TELLING = {
    "session": ("action", "client", "model", "goal", "tokens"),
    "message": ("text",),
    "tool_call": ("tool", "command", "paths", "outcome"),
    "output": (
        "result",
        "failing",
        "changed",
        "diffed",
        "cleaned",
        "created",
        "pushed",
        "stash",
        "edits",
        "branch",
    ),
    "instructions": ("path", "text"),
    "edit": ("op", "path"),
    "territory": ("action", "paths", "to"),
    "approval": ("action", "grant", "actions", "paths", "command", "holder", "origin"),
    "flag": ("meaning", "op", "path"),
    "decision": ("topic", "round", "value"),
    "check": ("what", "outcome", "commit"),
    "commit": ("commit", "message"),
    "ref": ("ref", "old", "new", "reason"),
    "witness": ("hook", "commit"),
    "coverage": ("collector", "state", "error"),
    "config": ("path",),
    "worktree": ("branch", "files"),
    "guard": ("what", "state", "path"),
}
_PREFIXES = {
    "to": "to ",
    "holder": "for ",
    "origin": "by ",
    "round": "round ",
    "new": "→ ",
    "tokens": "tokens ",
}
_HASHES = ("commit", "old", "new")
_COMMON = (
    "seq", "kind", "source", "recorded_at", "observed_at", "placed_at", "time", "trusted", "via", "agent",
    "party", "session", "repo", "id",
)  # fmt: skip


def gist(event: dict[str, Any], length: int = 200) -> str:
    """The text is still the agent's own: whoever shows it must escape it."""
    if event.get("erased"):
        return "(erased)"
    fields = _TELLING.get(event["kind"]) or [field for field in event if field not in _COMMON]
    words = []
    for field in fields:
        value = event.get(field)
        if isinstance(value, list):
            value = ", ".join(
                str(item.get("path", "…") if isinstance(item, dict) else item) for item in value[:5]
            )
        if value is None or value == "" or isinstance(value, dict):
            continue
        text = str(value)[: 7 if field in _HASHES else length + 1]
        words.append(_PREFIXES.get(field, "") + (text.partition("\n")[0] if field == "message" else text))
    return excerpt(" ".join(words), length)


_BASES = {
    "grant": "a grant",
    "prompt": "the person asked, by the client's report",
    "plan": "a plan that the person approved",
    "permission": "the person allowed this call",
    "standing": "a standing instruction",
    "follow_up": "it follows up what the person asked for",
    "forbidden": "it was forbidden",
    "none": "no request on record",
    "unknown": "the person's words are not on record, or could not be read",
}


def authority_text(authority: "Authority | None") -> str | None:
    """Who asked for an action, with the quotation."""
    if authority is None:
        return None
    return _BASES[authority.basis] + (f": “{authority.quote}”" if authority.quote else "")


def dollars(amount: float | None) -> str | None:
    if amount is None:
        return None
    return "<$0.01" if 0 < amount < 0.005 else f"${amount:,.2f}"


def cost_text(row: "UsageRow") -> str | None:
    """A cost, or the least that it can be."""
    if row.priced_cost is None:
        return "unknown" if row.tokens else None
    return f"over ${row.priced_cost:,.2f}" if row.cost is None else dollars(row.cost)


def usage_gaps(rows: "list[UsageRow]") -> list[str]:
    """What the costs leave out."""
    gaps = []
    if tokens := sum(row.unpriced_tokens for row in rows):
        models = sorted({model[:60] for row in rows for model in row.unpriced_models})
        named = f" ({', '.join(models[:5])}{', …' * (len(models) > 5)})" if models else ""
        gaps.append(
            f"Tokens with no price: {tokens:,}{named}. A cost needs counts by kind, and a model that is built in"
            " or under [prices] in config.toml."
        )
    if sessions := sum(row.sessions_without_tokens for row in rows):
        gaps.append(f"Sessions with no tokens on record: {sessions:,}. Hooks alone report none.")
    return gaps


def landing_name(row: "LandingRow") -> str:
    return f"#{row.pull_request}" if row.pull_request else row.commit[:10]


def search_terms(text: str) -> list[str]:
    """The words of a search, of which a match holds every one. Those in "quotes" are one phrase."""
    parts = text.split('"')
    if len(parts) % 2 == 0:  # an open quote is only text
        return text.split()[:_MOST_TERMS]
    terms = [term for n, part in enumerate(parts) for term in ([part] if n % 2 else part.split())]
    return [term for term in terms if term.strip()][:_MOST_TERMS] or [text]


def listed(names: Sequence[str], most: int = 3) -> str:
    """`a`, `a and b`, or `a, b and 4 more`."""
    if len(names) > most:
        return f"{', '.join(names[: most - 1])} and {len(names) - most + 1} more"
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def excerpt(text: str, most: int = 120) -> str:
    """The start of a text, on one line."""
    line = " ".join(text[: 4 * most].split())
    return line if len(line) <= most else f"{line[: most - 1]}…"
