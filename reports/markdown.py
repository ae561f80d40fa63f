"""A report as Markdown."""

from collections.abc import Iterable, Iterator, Sequence

from ..schemas.findings import Finding
from ..schemas.reports import Report
from . import wording
from .wording import markdown as text

MOST_ROWS = 100


def render(report: Report) -> str:
    return "\n\n".join(filter(None, _blocks(report))) + "\n"


def _blocks(report: Report) -> Iterator[str]:
    yield "# turfwatch report"
    yield text("; ".join(filter(None, (wording.period(report), wording.scope(report)))))
    yield f"**{text(report.headline)}** {text(report.coverage.summary)}"
    yield "## Needs a decision"
    yield (
        "\n".join(
            f"{number}. **{item.severity}** {text(item.summary)}"
            f" ({text(_reference(item.label, item.id, item.evidence))})"
            for number, item in enumerate(report.decisions, 1)
        )
        or "Nothing from this period waits for you."
    )
    yield _more(report.left_out["decisions"], "turfwatch inbox")
    if report.older_open:
        yield f"Still open from before this period: {report.older_open:,}."
    yield "## What changed"
    rows = (
        (change.what, f"{change.now:,}", f"{change.before:,}") for change in [*report.totals, *report.changes]
    )
    yield table(("", "This period", "The one before"), rows)
    for name, heading, empty in wording.SECTIONS:
        findings: list[Finding] = getattr(report, name)
        yield f"## {heading}"
        yield "\n".join(_row(report, finding) for finding in findings[:MOST_ROWS]) or empty
        yield _more(report.left_out[name] + len(findings[MOST_ROWS:]), "the console")
    for measure in report.measures:
        yield f"### {measure.title}"
        yield "\n".join(f"- {text(line)}" for line in measure.lines)
        yield f"_{text(measure.caveat)}_" if measure.caveat else ""
    yield from _coverage(report)
    yield "## Checkpoint"
    yield f"{wording.verification(report)} {wording.KEEP_THE_CHECKPOINT}"
    yield f"```\n{report.checkpoint['note']}```"


def _row(report: Report, finding: Finding) -> str:
    when = wording.moment(finding.last_at or finding.at, report.timezone, "%d %b %H:%M %Z")
    remarks = "; ".join(
        [when, *wording.notes(report, finding), _reference(finding.id, None, finding.evidence)]
    )
    return f"- **{wording.grade(finding)}** {text(finding.summary)} ({text(remarks)})"


def _reference(label: str, id: str | None, evidence: list[int]) -> str:
    return "; ".join(filter(None, (label, id, wording.evidence(evidence))))


def _more(count: int, where: str) -> str:
    return f"And {count:,} more; see {where}." if count else ""


def _coverage(report: Report) -> Iterator[str]:
    coverage = report.coverage
    yield "## Coverage"
    yield text(coverage.summary)
    gaps = [
        f"From {wording.moment(gap['start'], report.timezone)}: {gap['summary']}" for gap in coverage.blind
    ]
    yield "\n".join(f"- {text(line)}" for line in [*coverage.problems, *coverage.places, *gaps])
    rows = [
        (
            source["source"],
            source["state"],
            wording.moment(at, report.timezone) if (at := source["last_event_at"]) else "never",
        )
        for source in coverage.sources
    ]
    yield table(("Source", "State", "Last event"), rows) if rows else ""


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *([text(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
