"""What turfwatch sees, when it was blind, and whether its log holds."""

from ...schemas.wording import counted
from ...service import api
from ...service.ops.health import BlindPeriod, Source
from ...service.ops.log import Quarantined
from ...service.setup.checks import Check
from .. import controls, parts
from .. import markup as m
from ..view import View

_CHECK_STATES = {"seen": ("ok", "good"), "unseen": ("blind", "warn"), "broken": ("broken", "bad")}


def page(view: View) -> None:
    parts.title(view, "Coverage", view.health.summary)
    if problems := view.health.problems:
        m.show(*(m.notice(problem, "bad") for problem in problems))
    tabs = {
        "sources": ("Sources", _sources),
        "hooks": ("Hooks and clients", _hooks),
        "rejected": ("Rejected input", _rejected),
        "integrity": ("Integrity", _integrity),
    }
    parts.tabs(view, tabs)


def _sources(view: View) -> None:
    view = controls.narrowed(view, "since")
    health = view.get(api.HEALTH, since=view.applied.get("since", "30d"))
    rows, pager = parts.page_of(
        view, [row for row in health.sources if not row.source.startswith("import:")], 50
    )
    files, files_pager = parts.page_of(
        view, [row for row in health.sources if row.source.startswith("import:")], key="files"
    )
    gaps, gaps_pager = parts.page_of(view, health.blind[::-1], key="gaps")
    sources: m.Columns[Source] = {
        "Source": lambda row: m.tag("span", row.source, "tw-long"),
        "State": lambda row: m.join([m.badge(row.state), row.error]),
        "Events": lambda row: row.events,
        "Last event": lambda row: m.when(row.last_event_at),
        "Rejected": lambda row: row.rejected,
        "Not understood": lambda row: (
            (row.skipped and m.folded(f"{sum(row.skipped.values()):,}", m.facts(row.skipped))) or 0
        ),
    }
    blind: m.Columns[BlindPeriod] = {
        "From": lambda row: m.when(row.start),
        "To": lambda row: m.when(row.end) if row.end else "now",
        "What": lambda row: row.summary,
        "Evidence": lambda row: m.evidence(view, row.evidence, 1),
    }
    never = f"No watched source has had a gap in {'this period' if view.applied else 'the last 30 days'}."
    m.show(
        m.table(rows, sources) if rows else m.empty("No source has delivered yet."),
        pager,
        m.heading("When turfwatch was blind"),
        m.table(gaps, blind) if gaps else m.empty(never),
        gaps_pager,
        m.heading("Imported files") + m.table(files, sources) + files_pager if files else None,
    )


def _hooks(view: View) -> None:
    columns: m.Columns[Check] = {
        "Of": lambda row: row.area,
        "Which": lambda row: m.tag("span", row.subject, "tw-long"),
        "State": lambda row: m.badge(*_CHECK_STATES[row.state]),
        "What": lambda row: m.sentence(row.text),
        "Fix": lambda row: row.fix and m.sentence(row.fix),
    }
    m.show(m.table(view.get(api.DOCTOR), columns))


def _rejected(view: View) -> None:
    columns: m.Columns[Quarantined] = {
        "Time": lambda row: m.when(row.at),
        "Where": lambda row: m.tag("span", row.where, "tw-long"),
        "Cause": lambda row: m.folded(row.cause, m.block(m.cut(row.text, 2000))),
    }
    rows, pager = parts.page_of(view, view.get(api.QUARANTINE, limit=100_000))
    m.show(m.table(rows, columns) if rows else m.empty("Nothing has been rejected."), pager)


def _integrity(view: View) -> None:
    verified = view.health.verified
    outcome = verified and m.join(
        [
            m.badge("verified" if verified.ok else "failed"),
            f"{counted(verified.size, 'event')},",
            m.when(verified.at),
        ]
    )
    m.show(m.facts({"Last check": outcome or "never", "Events now": view.health.size}))
    m.show(controls.button("Verify the log now", api.VERIFY, done="Every hash holds."))
    signed = view.get(api.CHECKPOINT)
    m.show(
        m.heading("Checkpoint"),
        m.paragraph(
            "Keep a copy where agents cannot write. Only such a copy exposes a log that was rewritten with its own key."
        ),
        m.block(signed.note),
        m.facts({"Verifier key": m.code(signed.key)}),
        controls.download(
            "Download the checkpoint", view.download(api.CHECKPOINT, f"{signed.size}.checkpoint")
        ),
    )
