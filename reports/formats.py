"""A report in each format."""

import json

from ..schemas.reports import Format, Report

FORMATS: tuple[Format, ...] = ("html", "md", "json")


def render(report: Report, format: Format) -> str:
    # Jinja takes a while to import, and only HTML needs it.
    if format == "html":
        from . import html

        return html.render(report)
    if format == "md":
        from . import markdown

        return markdown.render(report)
    # In ASCII, so that no escape reaches a terminal.
    return json.dumps(report.model_dump(mode="json"), indent=2) + "\n"
