"""A report as one HTML file that needs no script and no network, and prints well."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, StrictUndefined, Template
from markupsafe import Markup

from ..schemas.reports import Report
from . import wording
from .outline import sections


def _shown(value: object) -> object:
    return wording.plain(value) if type(value) is str else value


def _sentence(text: str) -> Markup:
    parts = enumerate(wording.command_spans(wording.plain(text)))
    return Markup().join(Markup("<code>{}</code>").format(part) if n % 2 else part for n, part in parts)


@cache
def _template() -> Template:
    folder = Path(__file__).parent / "templates"
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, finalize=_shown
    )
    environment.globals |= {
        "style": Markup((folder / "report.css").read_text("utf-8")),
        "wording": wording,
        "sentence": _sentence,
    }
    return environment.from_string((folder / "report.html").read_text("utf-8"))


def render(report: Report) -> str:
    return _template().render(
        report=report, sections=sections(report), note=Markup.escape(report.checkpoint["note"])
    )
