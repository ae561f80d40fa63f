"""Wording that the formats share, and the means by which an agent's text stays text in each."""

import re
from zoneinfo import ZoneInfo

from ..schemas.reports import Report
from ..schemas.times import parse_time, to_datetime

# Control characters, which can drive a terminal, and the marks that reorder text on screen.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_ADDRESS = (
    r"(?:\b[a-z][a-z0-9+]{1,10}://|\bwww\.|\bmailto:)[^\s<>()\[\]`|“”\"]*|\b[\w.+-]{1,64}@[\w-]+\.[\w.-]+"
)
_MARKDOWN = re.compile(
    rf"(?P<address>{_ADDRESS})|[\\`*\[\]<>|~$&]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]|(?<=^\d)[.)]", re.IGNORECASE
)
_QUOTED_OR_COMMAND = re.compile(r'“[^”]*”|"[^"]*"|(?<![^\s(])`([^`]+)`(?![^\s.,;:)])')
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
_LOOKALIKES = str.maketrans("<>[]`*@~|", "‹›［］'∗＠∼∣")
_LINKABLE = re.compile(
    r"://|(?<=\bwww)\.|\.(?=(?:com|net|org|io|dev|app|ai|co|me|xyz|info|example)\b)|(?<!\w)_|_(?!\w)",
    re.IGNORECASE,
)


def plain(text: object) -> str:
    """One line, with escapes shown and not obeyed."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), " ".join(str(text).split()))


def command_spans(sentence: str) -> list[str]:
    """One of our sentences, cut so that every second part is a command that it sets off with `backticks`.

    Those in an agent's quoted words are the agent's. A command that holds one itself leaves the sentence whole.
    """
    parts, done = [], 0
    for match in _QUOTED_OR_COMMAND.finditer(sentence):
        if match[1]:
            parts += [sentence[done : match.start()], match[1]]
            done = match.end()
    return [sentence] if "`" in _QUOTED_OR_COMMAND.sub("", sentence) else [*parts, sentence[done:]]


def markdown(text: object) -> str:
    """For Markdown: nothing in it is a tag, a link, an image, emphasis or the edge of a table cell."""

    def escaped(match: re.Match[str]) -> str:
        return f"`{match[0]}`" if match["address"] else _ENTITIES.get(match[0], f"\\{match[0]}")

    return _MARKDOWN.sub(escaped, plain(text))


def inert(text: object) -> str:
    """For a notification. Each chat service has its own markup and none has a common escape, so the
    characters that make a link, a mention or a tag are replaced by ones that only look like them.
    """
    swaps = {"://": "∶//", ".": "․", "_": "＿"}
    return _LINKABLE.sub(lambda match: swaps[match[0]], plain(text).translate(_LOOKALIKES))


def zone_of(timezone: str | None) -> ZoneInfo | None:
    """None stands for this machine's zone."""
    return ZoneInfo(timezone) if timezone else None


def moment(at: int | str, timezone: str | None, form: str = "%a %d %b %Y, %H:%M %Z") -> str:
    instant = to_datetime(parse_time(at) if isinstance(at, str) else at)
    return instant.astimezone(zone_of(timezone)).strftime(form)


def period(report: Report) -> str:
    return f"{moment(report.since, report.timezone)} to {moment(report.until, report.timezone)}"


def scope(report: Report) -> str:
    parts = (
        report.repo and f"repository {report.repo}",
        report.agent and f"agent {report.agent}",
        report.schedule and f"schedule {report.schedule}",
    )
    return ", ".join(filter(None, parts))


def share_of_period(share: float) -> str:
    """Rounded down, so that a gap never reads as the whole."""
    amount = "none" if not share else "under 1%" if share < 0.01 else f"{int(share * 100)}%"
    return f"{amount} of this period"


def evidence(seqs: list[int], most: int = 6) -> str:
    more = f" and {len(seqs) - most:,} more" if len(seqs) > most else ""
    return (
        f"{'event' if len(seqs) == 1 else 'events'} {', '.join(map(str, seqs[:most]))}{more}" if seqs else ""
    )


def verification(report: Report) -> str:
    verified = report.coverage.verified
    if not verified:
        return "The log has not been verified yet."
    when = moment(verified["at"], report.timezone)
    return f"The log last verified on {when}." if verified["ok"] else f"The log did NOT verify on {when}."


KEEP_THE_CHECKPOINT = "Keep this checkpoint where agents cannot write, for `turfwatch verify --against FILE`."
