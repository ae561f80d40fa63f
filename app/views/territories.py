"""Who holds and who wrote each part of a repository, and where parties meet."""

from markupsafe import Markup

from ...schemas.errors import NotFound
from ...schemas.territory import ContestedFile, Holding, Sharing, Tile
from ...schemas.times import iso
from ...schemas.work import MergeWarning
from ...service import api
from .. import controls, parts
from .. import markup as m
from ..charts import treemap
from ..controls import Choice
from ..view import View, asked, local
from . import files

_COLOURINGS = {
    "live": "By live holder",
    "person": "By person",
    "agents": "By agent share",
    "reviewed": "By reviewed share",
}


def page(view: View) -> None:
    if (path := asked("path")) and not path.endswith("/"):
        files.page(view, path)
        return
    parts.title(
        view, "Territories", "Who is in each part now, who wrote it, and how much of it a second person saw."
    )
    tabs = {
        "map": ("Map", _map),
        "holders": ("Holders", _holders),
        "contested": ("Most contested files", _contested),
        "shared": ("Shared right now", _shared),
    }
    parts.tabs(view, tabs)


def _map(view: View) -> None:
    repo = asked("of") or view.filters.get("repo")
    try:
        found = view.get(api.TERRITORY_FOLDER, repo=repo, path=asked("path"), by=asked("by"), at=asked("at"))
    except NotFound as error:
        m.show(
            m.empty(error),
            m.link("The top of the repository, now", view.url("territories")) if view.health.repos else None,
        )
        return
    choices = {
        "by": Choice(
            "Colour",
            _COLOURINGS[found.by],
            {by: name for by, name in _COLOURINGS.items() if by != found.by or asked("by")},
        ),
        "at": Choice("As it was", "Now", {iso(at): f"{local(at):%Y-%m-%d %H:%M}" for at in found.dates}),
    }
    if view.health.repos[1:]:
        choices["of"] = Choice("Repository", found.repo, {name: name for name in view.health.repos})
    if asked("by"):
        choices["by"] = choices["by"]._replace(unset="By default")
    controls.narrowed(view, more=(), **choices)
    top = found.folder
    if not top.tiles:
        m.show(m.empty("The default branch had no file at this time."))
        return
    tiles, pager = parts.page_of(view, top.tiles, 50)
    columns: m.Columns[Tile] = {
        "Name": lambda row: m.link(
            m.code(row.path.removeprefix(top.path)), view.here(path=row.path, of=found.repo, page=None)
        ),
        "Files": lambda row: row.files,
        "Lines": lambda row: row.lines,
        _COLOURINGS[found.by].removeprefix("By ").capitalize(): lambda row: treemap.says(found, row),
        "Collisions": lambda row: m.some(
            [m.path(view, one, found.repo, one.rpartition("/")[2]) for one in row.collisions], 3
        ),
    }
    m.show(files.trail(view, found.repo, top.path), treemap.legend(found), treemap.treemap(view, found))
    m.show(
        m.table(tiles, columns),
        pager,
        m.some([m.notice(problem, "warn") for problem in found.problems], 3, ""),
    )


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
    view = controls.narrowed(view, "repo", "agent")
    m.show(
        m.paragraph(
            "A declared claim outranks CODEOWNERS, which outranks who wrote the surviving lines.", "tw-dim"
        )
    )
    parts.paged(view, api.TERRITORY, lambda rows: holdings(view, rows), "Nobody holds anything.")


def _contested(view: View) -> None:
    view = controls.narrowed(view, *controls.USUAL)
    columns: m.Columns[ContestedFile] = {
        "File": lambda row: m.path(view, row.path, row.repo),
        "Disputes": lambda row: row.disputes,
        "Changed hands": lambda row: row.turns,
        "Parties": lambda row: m.agents(view, row.parties),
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
    view = controls.narrowed(view, "repo", "agent")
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
        key="conflicts",
    )
