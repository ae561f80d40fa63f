"""An audit as Markdown and as CSV."""

import io
from collections.abc import Iterator

from ..schemas.audit import Audit, LandingRow
from ..schemas.wording import landing_name
from .markdown import table
from .tables import write_csv
from .wording import markdown as text
from .wording import moment

_TIME = "%Y-%m-%d %H:%M %Z"


def as_csv(rows: list[LandingRow]) -> str:
    def flat(row: LandingRow) -> dict[str, object]:
        cells = row.model_dump(mode="json").items()
        return {name: "; ".join(map(str, cell)) if isinstance(cell, list) else cell for name, cell in cells}

    file = io.StringIO()
    write_csv(file, list(LandingRow.model_fields), map(flat, rows))
    return file.getvalue()


def as_markdown(audit: Audit) -> str:
    return "\n\n".join(_blocks(audit)) + "\n"


def _blocks(audit: Audit) -> Iterator[str]:
    start = "The beginning" if audit.since is None else moment(audit.since, None, _TIME)
    yield f"# Audit of {text(', '.join(audit.branches) or 'no branch')}"
    yield f"{start} to {moment(audit.until, None, _TIME)}, by when the work landed."
    yield f"**{text(audit.headline)}**"
    headings = (
        "Landed",
        "Landing",
        "People",
        "Sessions",
        "Asked",
        "Tests",
        "Reviewed by",
        "Merged by",
        "Oversight",
    )
    if rows := [row for row in audit.landings if row.exceptions]:
        yield "## Exceptions"
        yield table(("Exception", *headings), (("; ".join(row.exceptions), *_cells(row)) for row in rows))
    if rows := [row for row in audit.landings if not row.exceptions]:
        yield "## Landings"
        yield table(headings, map(_cells, rows))
    if more := audit.total - len(audit.landings):
        yield f"The limit left out {more:,} more."
    if audit.people:
        yield "## People"
        yield table(
            ("Person", "Landings", "Agent commits", "With a session on record", "Last heard from"),
            (
                (row.person, f"{row.landings:,}", f"{row.agent_commits:,}", f"{row.with_session:,}",
                 moment(row.last_heard_at, None, _TIME) if row.last_heard_at else "never")
                for row in audit.people
            ),
        )  # fmt: skip
    if audit.folders:
        several = len(audit.branches) > 1
        yield "## Folders"
        yield table(
            ("Folder", "Lines added", "By agents", "With independent oversight"),
            (
                (f"{row.repo}: " * several + row.folder, f"{row.lines:,}",
                 f"{row.agent_share:.0%}", f"{row.reviewed_share:.0%}")
                for row in audit.folders
            ),
        )  # fmt: skip


def _cells(row: LandingRow) -> tuple[str, ...]:
    return (
        moment(row.landed_at, None, _TIME),
        f"{landing_name(row)} {row.subject}",
        ", ".join(row.persons),
        ", ".join(row.agents),
        row.asked or "",
        row.tests_how,
        ", ".join(row.reviewers),
        row.merged_by or "",
        f"{row.oversight}: {row.oversight_how}",
    )
