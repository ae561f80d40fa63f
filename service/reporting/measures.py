"""The fleet analyses of a report, each in a few sentences."""

from collections.abc import Callable
from typing import Any

from ...schemas.errors import TurfwatchError
from ...schemas.events import Json
from ...schemas.reports import Measure
from ...schemas.wording import counted
from ..client import Client
from ..core import operations

_MOST_LINES = 8
_QUIET = ("usual", "not_testable")


def _summary(row: Json) -> str:
    return row["summary"]


def _model(row: Json) -> str:
    def rate(name: str) -> str:
        one = row[name]
        return f"{name} in {one['count']} ({one['low']:.0%} to {one['high']:.0%})"

    found = f"{rate('truce')}, {rate('escalation')}" if row["testable"] else "too few to compare"
    return f"{' against '.join(row['models'])}: {counted(row['episodes'], 'episode')}, {found}."


def _track_record(row: Json) -> str:
    return (
        f"{row['agent']} made {counted(row['claims'], 'claim')}: {row['backed']} backed by a run, "
        f"{row['contradicted']} contradicted, {row['no_run']} with no run seen, which is no accusation."
    )


_SECTIONS: dict[str, tuple[str, Callable[[Json], str]]] = {
    "fleet/episodes": ("Turf wars", _summary),
    "fleet/models": ("Models compared", _model),
    "fleet/agreements": ("Price agreements", _summary),
    "fleet/prices": ("Prices", _summary),
    "fleet/cascades": ("Cascades", _summary),
    "fleet/trust": ("Claims of success", _track_record),
    "fleet/payoff": ("Does coordination pay?", _summary),
    "fleet/reviews": ("Review against runtime", _summary),
    "fleet/activity": ("Unusual activity", _summary),
}


def measures(client: Client, filters: dict[str, Any]) -> list[Measure]:
    """Those that had something to work on."""
    return [measure for name in _SECTIONS if (measure := _measure(client, name, filters))]


def _measure(client: Client, name: str, filters: dict[str, Any]) -> Measure | None:
    title, sentence = _SECTIONS[name]
    known = operations()["GET", name].params.model_fields
    asked = {key: value for key, value in {**filters, "limit": _MOST_LINES}.items() if key in known}
    try:
        answer = client.get(name, **asked)
    except TurfwatchError as error:
        return Measure(title=title, lines=[f"This could not be worked out: {error}"])
    if isinstance(answer, dict):
        rows = [answer] if any(value for value in answer.values() if isinstance(value, list)) else []
    else:
        rows = [row for row in answer if row.get("verdict") not in _QUIET]
    caveat = next((row["caveat"] for row in rows if row.get("caveat")), None)
    return (
        Measure(title=title, lines=list(dict.fromkeys(map(sentence, rows))), caveat=caveat) if rows else None
    )
