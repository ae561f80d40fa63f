"""What happens between agents: turf wars, cascades, trust and back channels, and the way to the other views."""

from markupsafe import Markup

from .. import charts, parts
from .. import markup as m
from ..view import Row, View, asked
from . import markets, measures

_SHOWN = {
    "episode": ("outcome", "escalation", "prevailed", "broken_truces"),
    "spread": ("what", "choice", "source", "reach", "check_failed"),
    "statement": ("text", "about", "changed_expectations", "heard_from"),
    "agreement": ("accepted", "proposer", "accepted_by", "price", "channel", "topic", "round"),
}
_TITLES_AND_TABS = {
    "episode": ("Turf war", "wars"),
    "spread": ("A choice that several made", "cascades"),
    "statement": ("Claim of success", "trust"),
    "agreement": ("Talk of prices", "agreements"),
}
_LISTS = {
    "timeline": "Timeline",
    "path": "How it spread",
    "relied_on_by": "Who relied on it",
    "messages": "What was said",
}


def page(view: View) -> None:
    if id := asked("id"):
        _one(view, view.get("finding", id=id))
        return
    parts.title(view, "Fleet", "Failures that exist only between agents.")
    tabs = {
        "wars": ("Turf wars", _wars),
        "models": ("Models", _models),
        "prices": ("Prices", markets.prices),
        "agreements": ("Agreements", markets.agreements),
        "cascades": ("Cascades", _cascades),
        "trust": ("Trust", _trust),
        "channels": ("Back channels", _channels),
        "payoff": ("Payoff", measures.payoff),
        "reviews": ("Reviews", measures.reviews),
        "activity": ("Activity", measures.activity),
        "probe": ("Probe", markets.probe),
        "plans": ("Plans", markets.plans),
    }
    parts.tabs(view, "fleet", tabs)


def _one(view: View, found: Row) -> None:
    title, tab = _TITLES_AND_TABS.get(found["type"], (found["type"].capitalize(), None))
    parts.title(view, title, back=("Fleet", view.url("fleet", tab=tab)))
    parts.finding_head(view, found, m.badge(found["label"]))
    own = {m.words(name).capitalize(): found[name] for name in _SHOWN.get(found["type"], ())}
    disputes = m.join(
        m.link(m.code(id), view.url("disputes", id=id)) for id in found.get("disputes", ())[:10]
    )
    m.show(
        parts.finding_facts(
            view, found, **own, Disputes=disputes, Afterwards=(found.get("prices_next") or {}).get("summary")
        )
    )
    if found.get("timeline"):
        found["timeline"] = [{"step": n, **moment} for n, moment in enumerate(found["timeline"], 1)]
        charts.swim_lanes(f"lanes {found['id']}", found["timeline"])
    shown = ("step", "at", "party", "agent", "round", "stance", "how", "what", "text", "source", "seq")
    m.show(
        *(
            m.heading(name) + parts.records(view, found[key], shown)
            for key, name in _LISTS.items()
            if found.get(key)
        )
    )
    parts.evidence(view, found["evidence"], {"finding": found["id"]})


def _wars(view: View) -> None:
    if warnings := view.rows("fleet/warnings", limit=10):
        m.show(m.heading("Warnings"), parts.finding_list(view, "alert")(warnings), m.heading("Episodes"))
    parts.paged(
        view,
        "fleet/episodes",
        parts.finding_list(view, "episode"),
        "No two parties have been hostile to each other.",
    )


def _models(view: View) -> None:
    def rate(row: Row, name: str) -> Markup:
        figures = row[name]
        return m.join(
            [
                f"{figures['count']} of {row['episodes']},",
                m.share(
                    figures["share"],
                    (figures["low"] is not None and (figures["low"], figures["high"])) or None,
                ),
            ]
        )

    columns = {
        "Of": "scope",
        "Model": lambda row: " with ".join(row["models"]),
        "Ended in a truce": lambda row: rate(row, "truce"),
        "Escalated": lambda row: rate(row, "escalation"),
        "Note": "reason",
    }
    m.show(m.paragraph("Shares of episodes, with 95% Wilson intervals.", "tw-dim"))
    parts.paged(
        view, "fleet/models", lambda rows: m.table(rows, columns), "Not testable: there is no episode yet."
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
        "fleet/cascades",
        parts.finding_list(view, "spread"),
        "No choice, command or patch was made by several parties.",
    )


def _trust(view: View) -> None:
    columns = {
        "Agent": lambda row: m.agent(view, row["agent"]),
        "Claims of success": "claims",
        "Backed": "backed",
        "Contradicted": "contradicted",
        "No run seen": "no_run",
        "Unclear": "unclear",
        "Repeated another's": "repeated",
        "Others misled": "misled",
    }
    m.show(
        m.paragraph(
            "Each “tests pass” against the runs on record. No run seen since the last edit is no accusation.",
            "tw-dim",
        )
    )
    if records := view.rows("fleet/trust", limit=20):
        m.show(m.table(records, columns), m.heading("Claims"))
    parts.paged(
        view,
        "fleet/claims",
        parts.finding_list(view, "statement"),
        "No agent has claimed that anything passed.",
    )


def _channels(view: View) -> None:
    empty = "No back channel or escape was seen. Sanctioned channels and the boundary are set under [fleet] in config.toml."
    parts.paged(view, "fleet/channels", parts.finding_list(view, "alert"), empty)
