"""What is sent to people, and sending it through Apprise."""

import logging
import re
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from ..schemas.findings import SEVERITIES
from ..schemas.reports import Decision, Report
from ..schemas.wording import counted
from . import wording
from .wording import inert

_MOST_LINES = 10
_LONGEST_LINE = 400
_TIMEOUT = 60


class Message(NamedTuple):
    """Agents' text is only ever in the body, never in the title, which becomes a mail header."""

    title: str
    body: str
    grave: bool


def of_report(report: Report, console_url: str | None) -> Message:
    lines = [_line(item.severity, item.summary, item.id) for item in report.decisions[:_MOST_LINES]]
    landed = [one for work in report.people for one in work.landed]
    untested, unreviewed = sum(one.untested for one in landed), sum(one.unreviewed for one in landed)
    totals = (
        landed and f"{counted(len(landed), 'landing')}: {untested:,} untested, {unreviewed:,} unreviewed."
    )
    blocks = [
        inert("; ".join(filter(None, (wording.period(report), wording.scope(report))))),
        "\n".join(lines),
        totals or None,
        inert(report.coverage.summary),
        console_url,
        f"Checkpoint:\n{report.checkpoint['note']}",
    ]
    grave = any(item.severity in ("high", "critical") for item in report.decisions)
    return Message(f"turfwatch report: {report.headline}", "\n\n".join(filter(None, blocks)), grave)


def of_news(new: Sequence[Decision], waiting: Sequence[Decision], console_url: str | None) -> Message:
    """`waiting` is the rest of the day's inbox."""
    worst = max((item.severity for item in new), key=SEVERITIES.index)
    lines = [_line(item.severity, f"{item.label}: {item.summary}", item.id) for item in new[:_MOST_LINES]]
    lines += [f"And {len(new) - _MOST_LINES:,} more."] if new[_MOST_LINES:] else []
    rest = waiting and f"{counted(len(waiting), 'other thing')} from the last day also in the inbox."
    title = f"turfwatch: {counted(len(new), 'new alert')} ({'' if len(new) == 1 else 'up to '}{worst})"
    blocks = ["\n".join(lines), rest or None, console_url or "See them with: turfwatch inbox"]
    return Message(title, "\n\n".join(filter(None, blocks)), True)


def _line(severity: str, summary: str, id: str | None) -> str:
    text = inert(summary)
    cut = text if len(text) <= _LONGEST_LINE else f"{text[:_LONGEST_LINE]}…"
    return f"• {severity.upper()}: {cut}" + (f" ({inert(id)})" if id else "")


def target_of(url: str) -> str:
    """A name for a URL that can be recorded and shown."""
    return f"{url.partition('://')[0]} {sha256(url.encode()).hexdigest()[:6]}"


def undeliverable(urls: list[str]) -> list[str]:
    """A sentence for each URL that Apprise does not understand."""
    if not urls:
        return []
    import apprise

    logging.getLogger("apprise").propagate = False
    hint = "for a webhook, write json:// or jsons:// in place of http:// or https://"
    return [
        f"Nothing can be sent to {target_of(url)}: {hint if url.startswith('http') else 'Apprise does not know that form'}."
        for url in urls
        if not apprise.Apprise().add(url)
    ]


def send(url: str, message: Message, attachment: Path | None = None) -> str | None:
    """Returns why it failed, or None if it was sent."""
    import apprise

    logging.getLogger("apprise").propagate = False  # its warnings can quote the URL
    sender = apprise.Apprise()
    if not sender.add(url):
        return "Apprise does not understand the URL"
    sender[0].overflow_mode = apprise.OverflowMode.SPLIT  # or a service with a short limit refuses it all
    attach = str(attachment) if attachment and sender[0].attachment_support else None
    kind = apprise.NotifyType.WARNING if message.grave else apprise.NotifyType.INFO
    with sender.notify(
        message.body, message.title, kind, "text", attach=attach, timeout=_TIMEOUT, log_level=logging.WARNING
    ) as result:
        if result:
            return None
        cause = next((entry.message for entry in result.logs()), "no answer")
    return _without(url, cause)[:200].rstrip(".")


def _without(url: str, text: str) -> str:
    """The text with no part of the URL that is long enough to be a secret."""
    for part in sorted(re.split(r"[/:@?&=,]+", url)[1:], key=len, reverse=True):
        text = text.replace(part, "…") if len(part) >= 6 else text
    return text
