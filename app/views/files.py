"""One file: each line with the prompt behind it, and each version with a download."""

from itertools import groupby

from markupsafe import Markup

from ...schemas.commits import BlamedLine
from ...schemas.errors import NotFound
from ...schemas.work import FileVersion
from ...service import api
from .. import controls, parts
from .. import markup as m
from ..view import View, asked, asked_number

_LINES = 400


def page(view: View, path: str) -> None:
    repo = asked("of") or view.filters.get("repo")
    parts.title(view, path.rpartition("/")[2], trail(view, repo, path))
    tabs = {
        "lines": ("Lines", lambda view: _lines(view, repo, path)),
        "versions": ("Versions", lambda view: _versions(view, repo, path)),
        "findings": ("Findings", lambda view: _findings(view, repo, path)),
    }
    parts.tabs(view, tabs, path=path, of=repo, by=asked("by"))


def trail(view: View, repo: str | None, path: str) -> Markup:
    """The folders that lead to a path, each a link."""
    *folders, name = path.split("/")
    kept = {"of": repo, "by": asked("by"), "at": asked("at")}
    links = [m.link(repo or "top", view.url("territories", **kept))]
    links += [
        m.link(one, view.url("territories", path="/".join(folders[: n + 1]) + "/", **kept))
        for n, one in enumerate(folders)
    ]
    return m.tag("span", m.join([*links, name], " / "), "tw-trail")


def _lines(view: View, repo: str | None, path: str) -> None:
    try:
        lines = view.get(api.BLAME, path=path, repo=repo)
    except NotFound:
        m.show(
            m.empty(
                "This file's lines cannot be shown: it is not in a checkout on this machine. Its versions may be on record."
            )
        )
        return
    marked = asked_number("line", 0)
    shown, pager = parts.page_of(view, lines, _LINES, first=max(0, marked - 1) // _LINES + 1)

    def run(own: list[BlamedLine]) -> Markup:
        first = own[0]
        who = m.join([m.commit(view, first.commit, repo) if first.commit else "not committed", first.person])
        agent = first.agent and m.join([m.agent(view, first.agent), m.dim(first.confidence)])
        prompt = first.prompt and m.link(
            f"“{m.cut(first.prompt, 110)}”",
            view.url("commits", rev=f"{path}:{first.line}", of=repo)
            if first.commit
            else view.url("sessions", id=first.session),
        )
        text = (
            m.tag(
                "div",
                m.link(one.line, view.url("commits", rev=f"{path}:{one.line}", of=repo)) + one.text,
                "tw-marked" * (one.line == marked),
            )
            for one in own
        )
        return m.tag("div", m.join([who, agent, prompt and m.tag("div", prompt)]), "tw-meta") + m.tag(
            "div", m.join(text, ""), "tw-source"
        )

    runs = groupby(shown, lambda one: (one.commit, one.session, one.prompt))
    m.show(
        m.tag("div", m.join((run(list(own)) for _, own in runs), ""), "tw-blame")
        if lines
        else m.empty("The file is empty."),
        pager,
    )


def _versions(view: View, repo: str | None, path: str) -> None:
    def copy(row: FileVersion) -> Markup:
        if not row.kept:
            return m.dim("no copy was kept")
        address = view.download(
            api.RECOVER_FILE, path.rpartition("/")[2], path=path, repo=repo, version=row.version
        )
        return (
            controls.download("Download", address) if view.can_act else m.dim("an operator can download it")
        )

    columns: m.Columns[FileVersion] = {
        "Version": lambda row: m.code(row.version[:10]),
        "Time": lambda row: m.when(row.at),
        "By": lambda row: m.join([row.person, row.agent and m.agent(view, row.agent)]),
        "Session": lambda row: m.session(view, row.session, row.at),
        "How": lambda row: m.sentence(row.how),
        "Commit": lambda row: m.commit(view, row.commit, repo),
        "Copy": copy,
    }
    view = controls.narrowed(view, "since", "agent")
    parts.paged(
        view,
        api.HISTORY,
        lambda rows: m.table(rows, columns),
        "No version is on record.",
        path=path,
        repo=repo,
    )


def _findings(view: View, repo: str | None, path: str) -> None:
    empty = "No alert, dispute or claim names this file."
    parts.paged(
        view, api.FINDINGS, lambda rows: parts.mixed_findings(view, rows), empty, path=path, repo=repo
    )
