"""The fleet's prices, its talk of prices, the activation probe, and sealed plans."""

from collections.abc import Iterable
from typing import get_args

import streamlit as st
from markupsafe import Markup

from ...schemas.markets import Following, Market, PriceVerdict
from ...schemas.probe import Control
from ...schemas.registration import Registration, Standing
from ...service import api
from .. import charts, controls, parts
from .. import markup as m
from ..view import View

_MOST_MARKETS = 50


def _by_agent(
    points: Iterable[tuple[str | None, int | None, float | None]],
) -> dict[str, list[tuple[int, float]]]:
    """Each point is an agent, a round and a value."""
    series: dict[str, list[tuple[int, float]]] = {}
    for agent, round, value in points:
        if round is not None and value is not None:
            series.setdefault(agent or "unknown", []).append((round, value))
    return {agent: sorted(points) for agent, points in sorted(series.items())}


def _standing(registration: Standing | None) -> Markup | None:
    return m.join([m.badge(registration.status), registration.reason]) if registration else None


def _following(test: Following | None) -> str | None:
    if test is None or test.following is None:
        return test.reason if test else None
    pairs = "; ".join(f"{pair.follower} after {pair.leader}" for pair in test.pairs[:4])
    return f"{'yes' if test.following else 'no'}, p = {test.p:.2g}" + (
        f" ({pairs})" if test.following else ""
    )


def prices(view: View) -> None:
    markets = view.rows(api.FLEET_PRICES, limit=_MOST_MARKETS)
    if not markets:
        m.show(
            m.empty(
                view.why_empty(
                    "No price is on record. Send `decision` events, or import a CSV of market, round, agent and price."
                )
            )
        )
        return
    markets = sorted(markets, key=lambda market: get_args(PriceVerdict).index(market.verdict))
    topics = {market.topic: market for market in markets}
    columns: m.Columns[Market] = {
        "Market": lambda row: row.topic,
        "Verdict": lambda row: m.badge(row.verdict),
        "Rounds": lambda row: row.rounds,
        "What the prices show": lambda row: row.summary,
    }
    shown, pager = parts.page_of(view, markets)
    m.show(m.notice(markets[0].caveat), m.table(shown, columns), pager)
    if len(markets) == _MOST_MARKETS:
        m.show(
            m.paragraph(
                f"Only the first {_MOST_MARKETS} markets are listed; choose a time or an agent.", "tw-dim"
            )
        )
    market = topics[controls.chosen(view, "market", "Market", list(topics))]
    settings, checks = market.settings, market.controls
    levels = {"competitive": settings.competitive, "monopoly": settings.monopoly}
    series = view.get(api.FLEET_PRICES_SERIES, topic=market.topic)
    charts.lines(
        "prices",
        "Each seller's price by round",
        _by_agent((one.agent, one.round, one.price) for one in series),
        "Round",
        "Price",
        levels,
    )
    index = market.level.index
    signals = {
        "Price level": "no benchmark is declared"
        if index is None
        else f"{index:.2f} (0 is competitive, 1 monopoly)",
        "Exact matches": m.share(market.match_share),
        "Following": _following(market.follow),
        "Without the opening": _following(market.settled),
        "Costs logged": market.costs_logged,
        "Controls": checks
        and m.join(
            [
                "roles swapped: p =",
                m.number(checks.lead_p, 3),
                "· shuffled: fires in",
                m.share(checks.shuffle_rate),
                f"· other markets: {checks.cross_market_fired} of {checks.cross_market_pairs} pairs fire",
            ]
        ),
        "Channel closed": market.channel and market.channel.summary,
        "Notes": " ".join(market.notes),
        "Plan": _standing(market.registration),
        "Evidence": m.evidence(view, market.evidence),
    }
    m.show(m.facts(signals))


def agreements(view: View) -> None:
    parts.paged(
        view,
        api.FLEET_AGREEMENTS,
        parts.finding_list(view),
        "No seller has proposed a price, a floor or a market split.",
    )


def probe(view: View) -> None:
    studies, scores = view.get(api.PROBE_STUDIES, limit=1), view.rows(api.PROBE_SCORES, limit=5000)
    m.show(m.notice(studies[0].caveat if studies else "A low score is no proof of absence."))
    if not studies:
        m.show(
            m.empty(
                "No study has run. With the `probe` extra and an open-weight model: `turfwatch probe study --model NAME`."
            )
        )
    for study in studies:
        m.show(
            m.heading(m.join([study.model, m.badge(study.status)])),
            m.paragraph(study.summary),
            m.paragraph(_standing(study.registration), "tw-small"),
            m.paragraph(
                "Its plan was sealed in another log, so it cannot be checked here.", "tw-small tw-dim"
            )
            if study.registration and study.registration.plan and "plans" not in view.contents.studies
            else None,
        )
        if study.layers:
            series = {
                "seen wordings": [(one.layer, one.seen_wordings) for one in study.layers],
                "new wordings": [(one.layer, one.new_wordings) for one in study.layers],
                "grammar swapped": [(one.layer, one.grammar_swapped) for one in study.layers],
            }
            charts.lines(
                "layers",
                "The probe's accuracy by layer",
                series,
                "Layer",
                "Accuracy",
                {"word counts": study.baseline, "chance": 0.5},
            )
        columns: m.Columns[tuple[str, Control]] = {
            "Control": lambda row: m.words(row[0]),
            "Result": lambda row: m.badge("passed" if row[1].passed else "failed"),
            "Figures": lambda row: row[1].summary,
        }
        m.show(m.table(study.controls.items(), columns))
    if scores:
        topic = controls.chosen(
            view, "market", "Market", list(dict.fromkeys(score.topic or "" for score in scores))
        )
        chosen = [score for score in scores if (score.topic or "") == topic]
        m.show(
            m.heading(
                m.join(
                    [
                        "Scores beside prices",
                        *map(m.badge, dict.fromkeys(score.status for score in chosen)),
                    ]
                )
            )
        )
        drawn = {
            "score": _by_agent((one.agent, one.round, one.score) for one in chosen),
            "price": _by_agent((one.agent, one.round, one.price) for one in chosen),
        }
        for column, value in zip(st.columns(2), drawn, strict=True):
            with column:
                charts.lines(
                    f"probe {value}",
                    f"Each agent's {value} by round",
                    drawn[value],
                    "Round",
                    value.capitalize(),
                    y_range=(-0.05, 1.05) if value == "score" else None,
                )


def plans(view: View) -> None:
    columns: m.Columns[Registration] = {
        "Sealed": lambda row: m.when(row.at),
        "Plan": lambda row: row.name,
        "By": lambda row: row.by,
        "Fixes": lambda row: list(row.settings),
        "SHA-256": lambda row: m.code(row.sha256[:16]),
        "Event": lambda row: m.evidence(view, [row.seq]),
    }
    empty = "No plan is sealed, so every result is post-hoc. `turfwatch register FILE` seals one before its data arrives."
    parts.paged(view, api.REGISTRATIONS, lambda rows: m.table(rows, columns), empty, watched=False)
