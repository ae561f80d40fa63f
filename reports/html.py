"""A report as one HTML file that needs no script and no network, and prints well."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, StrictUndefined, Template
from markupsafe import Markup

from ..schemas.reports import Report
from . import charts, wording
from .colours import colour_of

MOST_ROWS = 50
_TONES = {
    "critical": "critical",
    "high": "high no_record self_issued revoked failed lost_work edit_war overwrite",
    "medium": "medium exceeds_scope expired needs_review down trespass competing_claim swept_up",
    "good": "backed live",
    "low": "low",
}
_TONE_OF = {word: tone for tone, words in _TONES.items() for word in words.split()}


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
        "charts": charts,
        "colour_of": colour_of,
        "tone": lambda word: _TONE_OF.get(word, "info"),
        "most_rows": MOST_ROWS,
    }
    return environment.from_string((folder / "report.html").read_text("utf-8"))


def render(report: Report) -> str:
    return _template().render(report=report, note=Markup.escape(report.checkpoint["note"]))
