"""What a report says, in the order in which it says it. Markdown and HTML only set this out."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlencode

from ..schemas.findings import SEVERITIES, Alert, Claim, Dispute, Finding
from ..schemas.reports import Decision, Landed, Report
from ..schemas.times import iso
from ..schemas.wording import counted, excerpt, listed
from . import wording

_MOST_UNUSUAL = 6
_MOST_LANDED = 6
_MOST_GAPS = 5
_PAGES = {"alert": "alerts", "dispute": "disputes", "claim": "authority"}
_COMMAND = re.compile(r" \(`turfwatch [^`]+`\)")


class Line(NamedTuple):
    text: str
    url: str | None = None
    mark: str | None = None
    """A severity, or another word that stands first."""
    notes: tuple[str, ...] = ()
    """Sentences under it."""
    details: tuple[str, ...] = ()
    """Small print."""


class Row(NamedTuple):
    person: str
    sessions: int
    untested: int
    unreviewed: int
    landed: list[Line]


class Section(NamedTuple):
    title: str
    lines: list[Line]
    rows: tuple[Row, ...] = ()


def sections(report: Report) -> list[Section]:
    """Those that have anything to say."""
    every = [
        Section("To decide", list(_decisions(report))),
        Section("People", [], tuple(_people(report))),
        Section("Unusual", list(_unusual(report))),
        Section("Coverage", list(_coverage(report))),
    ]
    return [section for section in every if section.lines or section.rows]


def url_of(report: Report, page: str, **params: str | None) -> str | None:
    query = urlencode({name: value for name, value in params.items() if value}, errors="replace")
    return report.console_url and f"{report.console_url.rstrip('/')}/{page}{'?' * bool(query)}{query}"


def _link(report: Report, type: str, id: str | None) -> str | None:
    return (
        url_of(report, _PAGES[type], id=id)
        if type in _PAGES
        else url_of(report, "coverage" if type == "problem" else "")
    )


def _when(report: Report, at: int | str) -> str:
    return wording.moment(at, report.timezone, "%d %b %H:%M")


def _decision(report: Report, item: Decision) -> Line:
    said = item.said and f"{item.person or 'The person'} had said: “{excerpt(item.said, 200)}”"
    step = next(reversed(item.advice), None)
    details = (
        item.person,
        _when(report, item.at),
        "came to light late" if item.id in report.late else None,
        item.id,
        wording.evidence(item.evidence, 3),
    )
    notes = (said, step and _COMMAND.sub("", step))
    return Line(
        item.summary,
        _link(report, item.type, item.id),
        item.severity,
        tuple(filter(None, notes)),
        tuple(filter(None, details)),
    )


def _decisions(report: Report) -> Iterator[Line]:
    yield from (_decision(report, item) for item in report.decisions)
    yield from (Line(freeze, url_of(report, ""), "freeze") for freeze in report.freezes)
    rest = {
        "more from this period": report.left_out["decisions"],
        "still open from before": report.older_open,
    }
    if counts := [f"{count:,} {which}" for which, count in rest.items() if count]:
        yield Line(f"The inbox has {' and '.join(counts)}.", url_of(report, ""))


def _people(report: Report) -> Iterator[Row]:
    def line(one: Landed) -> Line:
        marks = {"untested": one.untested, "unreviewed": one.unreviewed}
        subject = excerpt(one.subject.removesuffix(f" ({one.name})"), 80)
        return Line(
            f"{one.name} {subject}",
            url_of(report, "commits", rev=one.commit),
            details=tuple(filter(marks.get, marks)),
        )

    for work in report.people:
        landed = sorted(work.landed, key=lambda one: -one.untested - one.unreviewed)
        lines = [*map(line, landed[:_MOST_LANDED])]
        if rest := landed[_MOST_LANDED:]:
            audit = url_of(
                report, "audit", person=work.person, since=iso(report.since), until=iso(report.until)
            )
            lines.append(Line(f"and {listed([one.name for one in rest], 12)}", audit))
        yield Row(
            work.person,
            work.sessions,
            sum(one.untested for one in landed),
            sum(one.unreviewed for one in landed),
            lines,
        )


def _unusual(report: Report) -> Iterator[Line]:
    """The worst of each kind of finding that is no decision, unless there were as many in the period before."""
    told = {id for item in report.decisions for id in (item.id, *item.related)}
    findings: list[Alert | Dispute | Claim] = [*report.disputes, *report.alerts, *report.fleet]
    told |= {id for one in findings for id in one.details.get("claims", ())}
    findings += [
        claim for claim in report.claims if claim.verdict != "backed" and not claim.predates_the_record
    ]
    # What waits for a decision and did not fit above has been counted there.
    rest = [
        one
        for one in findings
        if one.id not in told and _rank(one) > 0 and not (one.status == "open" and _rank(one) > 1)
    ]
    counts, worst = Counter(one.label for one in rest), {one.label: one for one in sorted(rest, key=_rank)}
    risen = {change.what.split()[0]: change.before for change in report.changes if change.now > change.before}
    shown = [one for one in worst.values() if one.label in risen or _rank(one) > 1 or one.id in report.late]
    shown.sort(key=lambda one: (-_rank(one), -counts[one.label]))
    for one in shown[:_MOST_UNUSUAL]:
        like = (
            counts[one.label] > 1
            and f"one of {counts[one.label]:,}, against {risen.get(one.label, 0):,} in the period before"
        )
        late = one.id in report.late and "came to light late"
        details = (
            like,
            _when(report, one.last_at or one.at),
            late,
            one.status != "open" and one.status,
            one.id,
        )
        yield Line(
            one.summary,
            _link(report, one.TYPE, one.id),
            SEVERITIES[_rank(one)],
            details=tuple(str(one) for one in details if one),
        )
    if shown[_MOST_UNUSUAL:]:
        yield Line(
            f"And {counted(len(shown) - _MOST_UNUSUAL, 'other kind')}.",
            url_of(report, "alerts", since=iso(report.since)),
        )


def _rank(finding: Finding) -> int:
    return SEVERITIES.index(finding.severity if isinstance(finding, Alert | Dispute) else "medium")


def _coverage(report: Report) -> Iterator[Line]:
    coverage, told = report.coverage, {item.summary for item in report.decisions}
    yield Line(coverage.summary)
    yield from (
        Line(fault, mark="blind") for fault in [*coverage.problems, *coverage.places] if fault not in told
    )
    for gap in coverage.blind[-_MOST_GAPS:]:
        yield Line(f"From {_when(report, gap['start'])}, {gap['summary']}", mark="blind")
    if earlier := coverage.blind[:-_MOST_GAPS]:
        yield Line(f"And {counted(len(earlier), 'earlier gap')}.", url_of(report, "coverage"))
