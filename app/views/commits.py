"""Commits, and the case file of one."""

from collections.abc import Sequence

from markupsafe import Markup

from ...schemas.commits import CaseFile, CommitRow, FileRow, Prompt, RemovedLines, SessionShare
from ...schemas.errors import TurfwatchError
from ...schemas.findings import Attribution
from ...schemas.times import iso
from ...service import api
from .. import controls, parts
from .. import markup as m
from ..view import View, asked


def page(view: View) -> None:
    if rev := asked("rev"):
        case_file(view, view.get(api.LOOKUP, rev=rev, repo=asked("of") or view.filters.get("repo")))
        return
    parts.title(view, "Commits", "Who wrote each, who committed it, and how sure that is.")
    hint = "Look up a hash, a ref, #96 or PATH:LINE"
    m.show(controls.finder(view.url("commits"), "rev", "Look up a commit", hint))
    view = controls.narrowed(view, *controls.USUAL)
    parts.paged(
        view,
        api.COMMITS,
        lambda rows: listing(view, rows),
        "No commit is on record. `turfwatch scan REPO` reads a repository.",
    )


def listing(view: View, rows: Sequence[CommitRow]) -> Markup:
    columns: m.Columns[CommitRow] = {
        "Commit": lambda row: m.commit(view, row.commit, row.repo),
        "Time": lambda row: m.when(row.at),
        "Subject": lambda row: m.tag("span", m.cut(row.subject, 160), "tw-long"),
        "Person": lambda row: row.person or row.author.rpartition(" <")[0],
        "Agent": lambda row: row.attribution.agent and m.agent(view, row.attribution.agent),
        "How sure": lambda row: row.attribution.agent and m.badge(row.attribution.confidence),
    }
    return m.table(rows, columns)


def _who(view: View, who: Attribution, otherwise: str) -> Markup:
    named = m.join(
        [
            m.agent(view, who.agent or otherwise),
            m.badge(who.confidence),
            m.dim(m.join([who.client, who.model], ", ")),
            who.session and m.session(view, who.session),
        ]
    )
    return named + m.tag(
        "div",
        m.join([who.how, (who.evidence and m.evidence(view, who.evidence)) or None]),
        "tw-meta",
    )


def case_file(view: View, case: CaseFile) -> None:
    repo = case.repo
    parts.title(
        view,
        f"Commit {case.commit[:10]}",
        case.found_by or "",
        back=("All commits", view.url("commits")),
    )
    about = {
        "Written by": _who(view, case.attribution, case.party),
        "Committed by": _who(view, case.committer, case.git_committer)
        if case.committer != case.attribution
        else None,
        "Also holds work of": m.agents(view, case.cowriters),
        "Author field": case.author,
        "Dated": m.when(case.claimed_at, exact=True),
        "Seen": m.when(case.observed_at, exact=True)
        if case.observed_at
        else "not live, so its date is only a claim",
        "Where": m.join([repo, case.branch and m.code(case.branch)]),
        "Rewritten from": m.some([m.commit(view, sha, repo) for sha in case.rewritten_from], 10),
        "Rewritten as": m.some([m.commit(view, one.commit, repo) for one in case.rewritten_as], 10),
        "Checks": case.checks and case.checks.summary,
    }
    m.show(m.tag("h2", case.subject), m.card(m.facts(_brief(view, case))))
    findings = [*case.disputes, *case.nearby_disputes, *case.alerts, *case.claims]
    found = [parts.finding_item(view, finding) for finding in findings]
    if found:
        m.show(m.heading("Disputes, alerts and claims"), m.items(found))
    m.show(m.heading("How it is known"), m.card(m.facts(about)))
    m.show(
        *(m.heading(name) + table for name, table in _tables(view, case).items() if table),
        m.paragraph(case.incomplete, "tw-dim"),
    )
    m.show(m.heading("Message"), m.block(m.cut(case.message, 20_000)), m.heading("Diff"), _diff(view, case))
    parts.evidence(
        view,
        sorted({case.seq, *case.attribution.evidence}),
        {"commit": case.commit, "repo": repo},
    )


def _brief(view: View, case: CaseFile) -> dict[str, object]:
    brief, line, prompt = case.brief, case.line, next(iter(case.prompts), None)
    landing = case.landing
    other = landing.commit if landing and landing.commit != case.commit else None
    return {
        "Line": line and m.join([m.dim(f"{line.path}:{line.line}"), line.text and m.code(line.text)]),
        "Asked": m.join(
            [
                brief.asked,
                prompt
                and m.link("Open the session", view.url("sessions", id=prompt.session, at=iso(prompt.at))),
            ]
        ),
        "Written": m.sentence(brief.written),
        "Tested": m.sentence(brief.tested),
        "Reviewed": m.sentence(brief.reviewed),
        "Landed": m.join([brief.landed, other and m.commit(view, other, case.repo)]),
        "Brings in": m.some([m.commit(view, sha, case.repo) for sha in landing.commits[:-1]], 12)
        if landing and not other
        else None,
    }


def _tables(view: View, case: CaseFile) -> dict[str, Markup | None]:
    files: m.Columns[FileRow] = {
        "File": lambda row: m.path(view, row.path, case.repo),
        "Change": lambda row: m.join([row.op, row.old_path and m.dim(f"from {row.old_path}")]),
        "Added": lambda row: row.added,
        "Removed": lambda row: row.removed,
        "Territory of": lambda row: row.holder and m.join([m.agent(view, row.holder), m.dim(row.basis)]),
    }
    removed: m.Columns[RemovedLines] = {
        "Of": lambda row: m.agent(view, row.party),
        "Lines": lambda row: row.lines,
        "In": lambda row: m.codes(row.paths),
        "Written in": lambda row: m.some([m.commit(view, sha, case.repo) for sha in row.commits], 4),
        "The newest": lambda row: m.when(row.newest_at),
    }
    sessions: m.Columns[SessionShare] = {
        "Session": lambda row: m.session(view, row.session) if row.session else m.agent(view, row.agent),
        "Title": lambda row: row.title,
        "Run by": lambda row: row.person,
        "Lines": lambda row: row.lines,
    }
    prompts: m.Columns[Prompt] = {
        "Time": lambda row: m.when(row.at),
        "Prompt": lambda row: m.long_text(row.text, 300, row.seq),
    }
    shown = (
        "at", "party", "to", "text", "ref", "reason", "lost", "command", "outcome", "summary", "grant", "verdict",
        "seq", "evidence",
    )  # fmt: skip
    others = {
        "Approvals": case.approvals,
        "Commands": case.commands,
        "Messages around it": [
            one for one in case.messages if one.channel not in ("prompt", "reply", "spawn")
        ],
        "Dropped from": case.dropped,
    }
    return {
        "Sessions whose edits it holds": m.table(case.sessions, sessions) if len(case.sessions) > 1 else None,
        "Prompts": m.table(case.prompts, prompts) if len(case.prompts) > 1 else None,
        "Files": m.table(case.files, files) + m.left_out(len(case.files), case.file_count, "files")
        if case.files
        else None,
        "Whose lines it removed": m.table(case.removed, removed) if case.removed else None,
        **{name: parts.records(view, rows, shown) if rows else None for name, rows in others.items()},
    }


def _diff(view: View, case: CaseFile) -> Markup:
    try:
        found = view.get(api.COMMITS_DIFF, rev=case.commit, repo=case.repo)
    except TurfwatchError as error:
        return m.empty(error)
    cut = m.paragraph("The diff is longer than can be shown.", "tw-dim tw-small") if found.truncated else None
    omitted = found.omitted and m.join(["Too large to show:", m.codes(found.omitted)])
    return (
        m.join([m.diff(found.text, 1000), cut, omitted or None], "")
        if found.text
        else m.empty("It changes nothing that can be shown.")
    )
