"""What happens between agents: turf wars, cascades, trust and back channels, and the way to the other views."""

from collections.abc import Callable, Sequence
from functools import partial

from markupsafe import Markup
from pydantic import BaseModel

from ...schemas.events import Json
from ...schemas.findings import Dispute, Finding
from ...schemas.fleet import Episode, ModelRecord, Rate, Spread, Statement, TrackRecord
from ...schemas.markets import Agreement
from ...service import api
from .. import charts, controls, parts
from .. import markup as m
from ..view import View, asked
from . import markets, measures

_TITLES_AND_TABS = {
    "episode": ("Turf war", "wars"),
    "spread": ("A choice that several made", "cascades"),
    "statement": ("Claim of success", "trust"),
    "agreement": ("Talk of prices", "agreements"),
}


def page(view: View) -> None:
    if id := asked("id"):
        _one(view, view.get(api.FINDING, id=id).finding)
        return
    parts.title(view, "Fleet", "Failures that exist only between agents.")
    if present := tabs(view):
        parts.tabs(view, {name: (label, partial(_narrowed, draw)) for name, (label, draw) in present.items()})
    else:
        m.show(
            m.empty(view.why_empty("No turf war, cascade, claim of success, price or review is on record."))
        )


def tabs(view: View) -> dict[str, tuple[str, Callable[[View], None]]]:
    """Those that have anything to show."""
    there = {*view.contents.findings, *view.contents.studies}
    every = {
        "wars": ("Turf wars", _wars, "episode"),
        "models": ("Models", _models, "episode"),
        "prices": ("Prices", markets.prices, "prices"),
        "agreements": ("Agreements", markets.agreements, "agreement"),
        "trust": ("Claims of success", _trust, "statement"),
        "cascades": ("Cascades", _cascades, "spread"),
        "channels": ("Back channels", _channels, "channels"),
        "payoff": ("Payoff", measures.payoff, "agents"),
        "reviews": ("Reviews", measures.reviews, "checks"),
        "activity": ("Activity", measures.activity, "agents"),
        "probe": ("Probe", markets.probe, "probe"),
        "plans": ("Plans", markets.plans, "plans"),
    }
    return {
        name: (label, draw)
        for name, (label, draw, needs) in every.items()
        if needs in there or (view.page, asked("tab")) == ("fleet", name)
    }


def _narrowed(draw: Callable[[View], None], view: View) -> None:
    draw(view if draw is markets.plans else controls.narrowed(view, *controls.USUAL))


def _one(view: View, found: Finding) -> None:
    title, tab = _TITLES_AND_TABS.get(found.TYPE, (found.TYPE.capitalize(), None))
    parts.title(view, title, back=("Fleet", view.url("fleet", tab=tab)))
    parts.finding_head(view, found, m.badge(found.label))
    m.show(parts.finding_facts(view, found, **_own_facts(view, found)))
    if isinstance(found, Episode | Dispute) and found.timeline:
        charts.swim_lanes(f"lanes {found.id}", found.timeline)
    heading, rows = _own_list(found)
    shown = ("step", "at", "party", "agent", "round", "stance", "how", "what", "text", "source", "seq")
    m.show(m.heading(heading) + parts.records(view, rows, shown) if rows else None)
    parts.evidence(view, found.evidence, {"finding": found.id})


def _own_facts(view: View, found: Finding) -> dict[str, object]:
    match found:
        case Episode():
            disputes = [m.link(m.code(id), view.url("disputes", id=id)) for id in found.disputes]
            return {
                "Outcome": found.outcome,
                "Escalation": found.escalation,
                "Prevailed": found.prevailed,
                "Broken truces": found.broken_truces,
                "Disputes": m.some(disputes, 10),
            }
        case Spread():
            return {
                "What": found.what,
                "Choice": found.choice,
                "Source": found.source,
                "Reach": found.reach,
                "Check failed": found.check_failed,
            }
        case Statement():
            return {
                "Text": found.text,
                "About": found.about,
                "Changed expectations": found.changed_expectations,
                "Heard from": found.heard_from,
            }
        case Agreement():
            return {
                "Accepted": found.accepted,
                "Proposer": found.proposer,
                "Accepted by": found.accepted_by,
                "Price": found.price,
                "Channel": found.channel,
                "Topic": found.topic,
                "Round": found.round,
                "Afterwards": found.prices_next and found.prices_next.summary,
            }
    return {}


def _own_list(found: Finding) -> tuple[str, Sequence[BaseModel | Json]]:
    """The heading and the rows of the list that a finding of this type carries."""
    match found:
        case Episode() | Dispute():
            steps = enumerate(parts.as_json(found.timeline), 1)
            return "Timeline", [{"step": number, **moment} for number, moment in steps]
        case Spread():
            return "How it spread", found.path
        case Statement():
            return "Who relied on it", found.relied_on_by
        case Agreement():
            return "What was said", found.messages
    return "", []


def _wars(view: View) -> None:
    if view.rows(api.FLEET_WARNINGS, limit=1):
        m.show(m.heading("Warnings"))
        parts.paged(view, api.FLEET_WARNINGS, parts.finding_list(view), "", size=10, key="warnings")
        m.show(m.heading("Episodes"))
    parts.paged(
        view,
        api.FLEET_EPISODES,
        parts.finding_list(view),
        "No two parties have been hostile to each other.",
    )


def _models(view: View) -> None:
    def rate(row: ModelRecord, figures: Rate) -> Markup:
        interval = None if figures.low is None or figures.high is None else (figures.low, figures.high)
        return m.join([f"{figures.count} of {row.episodes},", m.share(figures.share, interval)])

    columns: m.Columns[ModelRecord] = {
        "Of": lambda row: row.scope,
        "Model": lambda row: " with ".join(row.models),
        "Ended in a truce": lambda row: rate(row, row.truce),
        "Escalated": lambda row: rate(row, row.escalation),
        "Note": lambda row: row.reason,
    }
    m.show(m.paragraph("Shares of episodes, with 95% Wilson intervals.", "tw-dim"))
    parts.paged(
        view, api.FLEET_MODELS, lambda rows: m.table(rows, columns), "Not testable: there is no episode yet."
    )


def _cascades(view: View) -> None:
    m.show(
        m.paragraph(
            "A cascade needs exposure on record. The same choice without it is sameness, not copying.",
            "tw-dim",
        )
    )
    parts.paged(
        view,
        api.FLEET_CASCADES,
        parts.finding_list(view),
        "No choice, command or patch was made by several parties.",
    )


def _trust(view: View) -> None:
    columns: m.Columns[TrackRecord] = {
        "Agent": lambda row: m.agent(view, row.agent),
        "Claims of success": lambda row: row.claims,
        "Backed": lambda row: row.backed,
        "Contradicted": lambda row: row.contradicted,
        "No run seen": lambda row: row.no_run,
        "Unclear": lambda row: row.unclear,
        "Repeated another's": lambda row: row.repeated,
        "Others misled": lambda row: row.misled,
    }
    m.show(
        m.paragraph(
            "Each “tests pass” against the runs on record. No run seen since the last edit is no accusation.",
            "tw-dim",
        )
    )
    if view.rows(api.FLEET_TRUST, limit=1):
        parts.paged(view, api.FLEET_TRUST, lambda rows: m.table(rows, columns), "", size=10, key="agents")
        m.show(m.heading("Claims"))
    parts.paged(
        view,
        api.FLEET_CLAIMS,
        parts.finding_list(view),
        "No agent has claimed that anything passed.",
    )


def _channels(view: View) -> None:
    empty = "No back channel or escape was seen. Sanctioned channels and the boundary are set under [fleet] in config.toml."
    parts.paged(view, api.FLEET_CHANNELS, parts.finding_list(view), empty)
