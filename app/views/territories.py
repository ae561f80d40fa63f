"""Who holds what, now or at an earlier time, and where parties meet."""

from datetime import timedelta

import streamlit as st
from markupsafe import Markup

from ...schemas.territory import ContestedFile, Holding, Sharing
from ...schemas.work import MergeWarning
from ...service import api
from .. import charts, parts
from .. import markup as m
from ..view import View, local

_STOPS = 60


def page(view: View) -> None:
    parts.title(
        view,
        "Territories",
        "A declared claim outranks CODEOWNERS, which outranks who wrote the surviving lines.",
    )
    tabs = {
        "map": ("Map", _map),
        "holders": ("Holders", _holders),
        "contested": ("Most contested files", _contested),
        "shared": ("Shared right now", _shared),
    }
    parts.tabs(view, "territories", tabs)


def _map(view: View) -> None:
    repo = view.filters.get("repo")
    # The slider's stops are made once, so that a refresh does not move the one that is chosen.
    stops = st.session_state.get(f"stops {repo}")
    at = stops and stops.get(st.session_state.get("map time", "now"))
    found = view.get(api.TERRITORY_MAP, repo=repo, at=at, most=1200)
    if not stops or len(stops) < 2:
        stops = st.session_state[f"stops {repo}"] = _stops(found.first_at, found.at)
    if len(stops) > 1:
        st.select_slider("The map as it was at", list(stops), "now", key="map time")
    if not found.plots:
        m.show(
            m.empty(
                view.why_empty(
                    "There is no file on record for this time. `turfwatch scan REPO` reads a repository."
                )
            )
        )
        return
    sizes: dict[str | None, int] = {}
    for plot in found.plots:
        sizes[plot.holder] = sizes.get(plot.holder, 0) + plot.size
    holders = [holder for holder in sorted(sizes, key=lambda holder: -sizes[holder]) if holder]
    m.show(
        m.paragraph(
            m.join(
                [
                    m.agents(view, holders[:14]),
                    m.dim("⚠ and hatching mark contested files. Click a folder to open it."),
                ]
            ),
            "tw-small",
        )
    )
    charts.treemap(found.plots)
    m.show(*(m.notice(problem, "warn") for problem in found.problems[:5]))


def _stops(first: int | None, last: int) -> dict[str, str | None]:
    """Closer together near the present, where an operator looks most."""
    end = local(last)
    span = end - local(first) if first else timedelta()
    moments = [end - span * (n / _STOPS) ** 3 for n in range(_STOPS, 0, -1)] if span else []
    return {f"{moment:%Y-%m-%d %H:%M:%S %Z}": moment.isoformat() for moment in moments} | {"now": None}


def holdings(view: View, rows: list[Holding]) -> Markup:
    columns: m.Columns[Holding] = {
        "Paths": lambda row: m.join(
            [
                m.codes(row.paths),
                (row.except_paths and m.dim(m.join(["but not", m.codes(row.except_paths)]))) or None,
            ]
        ),
        "Holder": lambda row: m.agent(view, row.holder),
        "Basis": lambda row: m.badge(row.basis),
        "Contested by": lambda row: m.agents(view, row.contested_by),
        "Until": lambda row: m.when(row.expires),
        "How it is known": lambda row: row.how,
        "Evidence": lambda row: m.evidence(view, row.evidence, 1),
    }
    return m.table(rows, columns)


def _holders(view: View) -> None:
    empty = "Nobody holds anything. An agent claims with `turfwatch territory claim PATTERN --agent NAME`."
    parts.paged(view, api.TERRITORY, lambda rows: holdings(view, rows), empty, since=None)


def _contested(view: View) -> None:
    columns: m.Columns[ContestedFile] = {
        "File": lambda row: m.link(m.code(row.path), view.url("search", q=row.path)),
        "Disputes": lambda row: row.disputes,
        "Changed hands": lambda row: row.turns,
        "Parties": lambda row: m.agents(view, row.parties[:6]),
        "Last": lambda row: m.when(row.last_at),
        "Evidence": lambda row: m.evidence(view, row.evidence, 1),
    }
    parts.paged(
        view,
        api.TERRITORY_CONTESTED,
        lambda rows: m.table(rows, columns),
        "No file has passed between parties.",
    )


def _shared(view: View) -> None:
    columns: m.Columns[Sharing] = {
        "Shared": lambda row: m.badge(row.kind),
        "Which": lambda row: m.code(row.name),
        "Parties": lambda row: m.agents(view, row.parties),
        "Last": lambda row: m.when(row.last_at),
        "Evidence": lambda row: m.evidence(view, row.evidence, 1),
    }
    parts.paged(
        view,
        api.TERRITORY_SHARING,
        lambda rows: m.table(rows, columns),
        "No two live sessions share a file, a checkout or a branch.",
    )
    m.show(m.heading("Branches that will conflict"))
    warnings: m.Columns[MergeWarning] = {
        "Warning": lambda row: row.summary,
        "Tips": lambda row: m.join(m.commit(view, sha, row.repo) for sha in row.commits),
    }
    parts.paged(
        view,
        api.CONFLICTS,
        lambda rows: m.table(rows, warnings),
        "No two live branches touch the same lines.",
    )
