"""The gate's verdict as text, Markdown and SARIF. Words from commits stay words in each."""

import json
import re
from collections.abc import Iterator
from hashlib import sha256
from typing import Any, NamedTuple
from urllib.parse import quote

from ..schemas.gate import Verdict
from ..schemas.version import VERSION
from . import wording

_MOST_ROWS = 100
_RULES = {
    "undone_work": "Recent work is undone",
    "weakened_guard": "A guard is weakened",
    "weakened_tests": "Tests are weakened",
    "open_dispute": "A dispute is open",
    "high_alert": "A high alert is open",
    "unseen_commit": "A commit is not on record",
}
_RUNNER_COMMAND = re.compile(r"##(?=\w*\[)|^(?=::)")
"""CI runners obey `::name::` at the start of a line, and `##[name]` anywhere in it."""


class _Row(NamedTuple):
    rule: str
    fails: bool
    summary: str
    paths: list[str]
    line: int = 1
    about: str = ""
    """What tells it from others of its rule in the same file."""


def _rows(verdict: Verdict) -> list[_Row]:
    rows = [_Row(f.check, f.fails, f.summary, f.paths, f.line, f.undone or "") for f in verdict.findings]
    for rule, findings in (("open_dispute", verdict.disputes), ("high_alert", verdict.alerts)):
        rows += [_Row(rule, True, f"{f.summary} ({f.label}, {f.id})", f.paths, 1, f.id) for f in findings]
    rows += [
        _Row("unseen_commit", True, f"{sha[:12]} is not on record, and so was not judged.", [], 1, sha)
        for sha in verdict.unseen
    ]
    return sorted(rows, key=lambda row: not row.fails)


def _headline(span: str, verdict: Verdict) -> str:
    commits, landings = (
        f"{count:,} {noun}{'s' * (count != 1)}"
        for count, noun in ((verdict.commits, "commit"), (verdict.landings, "recent landing"))
    )
    passes = "passes what could be checked" if verdict.not_checked else "passes"
    return f"{span} ({commits}, against {landings}) {passes if verdict.ok else 'does not pass'}."


def _sections(verdict: Verdict) -> Iterator[tuple[str, list[str]]]:
    rows = _rows(verdict)
    for heading, lines in (
        ("Fails", [row.summary for row in rows if row.fails]),
        ("Noted", [row.summary for row in rows if not row.fails]),
        ("Not checked", verdict.not_checked),
    ):
        if lines:
            more = len(lines) - _MOST_ROWS
            yield heading, lines[:_MOST_ROWS] + [f"And {more:,} more; --json has them all."] * (more > 0)


def _for_a_log(lines: list[str]) -> str:
    return "\n".join(_RUNNER_COMMAND.sub(lambda mark: f"{mark[0]}\\", line) for line in lines)


def text(span: str, verdict: Verdict) -> str:
    lines = [wording.plain(_headline(span, verdict))]
    for heading, some in _sections(verdict):
        lines += ["", f"{heading}:", *(f"- {wording.plain(line)}" for line in some)]
    return _for_a_log(lines)


def markdown(span: str, verdict: Verdict) -> str:
    lines = ["## turfwatch gate", "", f"**{wording.markdown(_headline(span, verdict))}**"]
    for heading, some in _sections(verdict):
        lines += ["", f"### {heading}", "", *(f"- {wording.markdown(line)}" for line in some)]
    return _for_a_log(lines)


def as_json(value: object) -> str:
    """The same value for a parser, with nothing in it for a CI runner."""
    return json.dumps(value, indent=2).replace("##", "#\\u0023")


def sarif(span: str, verdict: Verdict) -> str:
    rules = [{"id": id, "shortDescription": {"text": title}} for id, title in _RULES.items()]
    notices = [
        {"level": "warning", "message": _message(f"Not checked: {line}")} for line in verdict.not_checked
    ]
    run = {
        "tool": {"driver": {"name": "turfwatch", "version": VERSION, "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notices}],
        "results": [_result(row) for row in _rows(verdict)],
        "properties": {"range": span},
    }
    return as_json(
        {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    )


def _message(words: str) -> dict[str, str]:
    """In SARIF, brackets make a link and braces a placeholder."""
    escaped = re.sub(r"[\\\[\]]", r"\\\g<0>", wording.plain(words))
    return {"text": re.sub(r"[{}]", r"\g<0>\g<0>", escaped)}


def _result(row: _Row) -> dict[str, Any]:
    # GitHub refuses a result with no place, so one that is about no file is put at the root.
    path = next((path for path in row.paths if not path.startswith("/")), ".")
    place = {"artifactLocation": {"uri": quote(path)}, "region": {"startLine": row.line}}
    return {
        "ruleId": row.rule,
        "level": "error" if row.fails else "note",
        "message": _message(row.summary),
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {
            "turfwatch/v1": sha256(f"{row.rule} {path} {row.about}".encode()).hexdigest()
        },
    }
