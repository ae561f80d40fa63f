"""What landed on a branch, and who oversaw it."""

from collections.abc import Sequence

from markupsafe import Markup

from ...schemas.audit import Audit, FolderRow, LandingRow, PersonRow
from ...schemas.times import DAY, iso
from ...schemas.wording import landing_name
from ...service import api
from .. import controls, parts
from .. import markup as m
from ..view import FILTERS, View, asked, asked_number

_MOST_UNASKED = 1000
_TESTS = {"ran": "ran", "stale": "before the last edit", "no_code": "only prose", "none": "no run on record"}


def page(view: View) -> None:
    parts.title(
        view, "Audit", "Each step by which work reached the branch, by when it landed. Exceptions come first."
    )
    more = [
        controls.text_filter("until", "Until", "Until (date)"),
        controls.text_filter("branch", "Branch", "Default branch"),
    ]
    since = controls.text_filter(
        "since", "Since", "Since (date, or 7d)", ["24h", "7d", "30d", "90d", "365d", "1970-01-01"]
    )
    narrowed = controls.narrowed(view, *FILTERS[1:], more=[since, *more])
    which = {**narrowed.applied, "since": asked("since"), "until": asked("until"), "branch": asked("branch")}
    note = None
    if not which["since"]:
        which["since"], note = _last_month(view, which)
    page = asked_number("page", 1)
    audit = view.get(api.AUDIT_SUMMARY, **which, limit=parts.PAGE, offset=(page - 1) * parts.PAGE)
    exports = [
        controls.download("CSV", view.download(api.AUDIT_RENDERED, "audit.csv", format="csv", **which)),
        controls.download("Markdown", view.download(api.AUDIT_RENDERED, "audit.md", format="md", **which)),
        controls.download("Signed bundle", view.download(api.AUDIT_BUNDLE, "audit.json", **which)),
    ]
    m.show(
        m.paragraph(m.join([note, m.sentence(audit.headline)])),
        m.tag("div", m.join(exports), "tw-pager") if audit.total else None,
    )
    if audit.total:
        pager = parts.pager(view, page, parts.PAGE, audit.total - (page - 1) * parts.PAGE, total=audit.total)
        tabs = {
            "landings": ("Landings", lambda view: m.show(landings(view, audit.landings), pager)),
            "people": ("People", lambda view: m.show(_people(view, audit))),
            "folders": ("Folders", lambda view: m.show(_folders(view, audit))),
        }
        parts.tabs(view, tabs, until=asked("until"), branch=asked("branch"))


def _last_month(view: View, which: dict[str, str | None]) -> tuple[str | None, Markup | None]:
    """With no start given: the 30 days up to the last landing, or fewer on a branch that is very busy."""
    latest = view.get(
        api.AUDIT_LATEST,
        repo=which.get("repo"),
        branch=which["branch"],
        until=which["until"],
        limit=_MOST_UNASKED,
    )
    if latest.at is None:
        return None, None
    since = max(latest.at - 30 * DAY, latest.since or 0)
    return iso(since), m.join(["Since", m.when(since) + ","])


def landings(view: View, rows: Sequence[LandingRow]) -> Markup:
    def what(row: LandingRow) -> Markup:
        asked = row.asked and m.link(f"“{m.cut(row.asked, 130)}”", view.url("sessions", id=row.sessions[0]))
        subject = m.link(
            m.cut(row.subject, 120), view.url("commits", rev=row.commit, of=row.repo), "tw-sentence"
        )
        return m.tag(
            "span",
            subject
            + m.meta(*(m.badge(one, "warn") for one in row.exceptions if "oversight" not in one), asked),
            "tw-long",
        )

    def tests(row: LandingRow) -> Markup:
        shown = m.badge(row.tests) if row.tests in ("passed", "failed") else m.dim(_TESTS[row.tests])
        return Markup('<span title="{}">{}</span>').format(row.tests_how, shown)

    columns: m.Columns[LandingRow] = {
        "Landed": lambda row: m.when(row.landed_at),
        "Landing": lambda row: m.join(
            [m.link(landing_name(row), view.url("commits", rev=row.commit, of=row.repo), "tw-seq")]
        ),
        "What": what,
        "People": lambda row: (
            m.join(row.persons, ", ")
            + m.meta(
                f"{row.agent_commits:,} of {len(row.commits):,} commits by agents"
                if row.agent_commits
                else None
            )
        ),
        "Tests": tests,
        "Oversight": lambda row: (
            m.badge(row.oversight, None if row.exceptions or row.oversight != "no_record" else "plain")
            + m.meta(row.oversight_how)
        ),
    }
    return m.table(rows, columns)


def _people(view: View, audit: Audit) -> Markup:
    columns: m.Columns[PersonRow] = {
        "Person": lambda row: m.link(row.person, view.here(person=row.person, tab=None, page=None)),
        "Landings": lambda row: row.landings,
        "Agent commits": lambda row: row.agent_commits,
        "With a session on record": lambda row: row.with_session if row.agent_commits else None,
        "Last heard from": lambda row: m.when(row.last_heard_at) if row.last_heard_at else m.dim("never"),
    }
    return m.table(audit.people, columns)


def _folders(view: View, audit: Audit) -> Markup:
    columns: m.Columns[FolderRow] = {
        "Folder": lambda row: (
            m.code(row.folder) if row.folder == "./" else m.path(view, row.folder, row.repo)
        ),
        "Lines added": lambda row: row.lines,
        "By agents": lambda row: m.share(row.agent_share),
        "With independent oversight": lambda row: m.share(row.reviewed_share),
    }
    return m.table(audit.folders, columns)
