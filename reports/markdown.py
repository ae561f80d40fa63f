"""A report as Markdown."""

from collections.abc import Iterable, Iterator, Sequence

from ..schemas.reports import Report
from . import wording
from .outline import Line, Row, sections
from .wording import markdown as text


def render(report: Report) -> str:
    return "\n\n".join(_blocks(report)) + "\n"


def _blocks(report: Report) -> Iterator[str]:
    yield f"# {text(report.headline)}"
    yield text(
        "; ".join(filter(None, (f"turfwatch report, {wording.period(report)}", wording.scope(report))))
    )
    for section in sections(report):
        yield f"## {section.title}"
        if section.rows:
            yield _rows(
                [
                    ("Person", "Sessions", "Untested", "Unreviewed", "Landed"),
                    ["---"] * 5,
                    *map(_person, section.rows),
                ]
            )
        else:
            yield "\n".join(f"- {_line(line)}" for line in section.lines)
    yield f"{wording.verification(report)} {wording.KEEP_THE_CHECKPOINT}"
    yield f"```\n{report.checkpoint['note']}```"


def _line(line: Line) -> str:
    parts = wording.command_spans(wording.plain(line.text))
    said = "".join(
        f"`{part}`" if n % 2 and "|" not in part else _keeping_edges(part) for n, part in enumerate(parts)
    )
    head = [
        line.mark and f"**{line.mark}**",
        f"[{said}](<{line.url}>)" if line.url else said,
        line.details and f"({text('; '.join(line.details))})",
    ]
    return "\n  - ".join([" ".join(part for part in head if part), *map(text, line.notes)])


def _keeping_edges(part: str) -> str:
    return " " * part.startswith(" ") + text(part) + " " * (part.endswith(" ") and part != " ")


def _person(row: Row) -> list[str]:
    return [
        text(row.person),
        *(f"{count:,}" for count in (row.sessions, row.untested, row.unreviewed)),
        "; ".join(map(_line, row.landed)),
    ]


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return _rows([headings, ["---"] * len(headings), *([text(cell) for cell in row] for row in rows)])


def _rows(lines: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
