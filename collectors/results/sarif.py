"""A SARIF 2.1 log as `check` events: each run is one review, by its tool.

Section numbers are the OASIS standard's.
"""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from ...schemas.delivery import Batch, Record, Reject
from ...schemas.errors import BadInput
from ...schemas.events import Json
from ..base import Setup
from ..documents import Document
from .common import MAX_FINDINGS, commit_in_name, source_of, time_or_none

_SCHEMA = re.compile(r'"\$schema"\s*:\s*"[^"]*sarif|"runs"\s*:\s*\[\s*\{\s*"tool"', re.IGNORECASE)


def recognises(document: Document) -> bool:
    return any(_is_log(value) for value in document.sample) or _looks_broken(document)


def _is_log(value: Any) -> bool:
    runs = _get(value, "runs")
    return isinstance(runs, list) and (
        bool(_get(runs, 0, "tool")) or _text(value, "version").startswith("2.1")
    )


def _looks_broken(document: Document) -> bool:
    """A log that was cut short is still named for what it is, and not rejected line by line."""
    text = document.head_text
    return text.startswith("{") and bool(_SCHEMA.search(text[:2000]))


def read(document: Document, setup: Setup) -> Iterator[Batch]:
    batch = Batch(source_of(document))
    for where, log in document.values():
        if isinstance(log, Reject) or not _is_log(log):
            cause = log.cause if isinstance(log, Reject) else "it has no list of runs"
            raise BadInput(f"{document.name} is not a whole SARIF log: {cause}.")
        for number, run in enumerate(_list(log, "runs"), 1):
            if name := _text(run, "tool", "driver", "name") or _text(run, "tool", "name"):
                batch.records.append(
                    Record(_event(run, name, commit_in_name(document)), where=f"{where}, run {number}")
                )
            else:
                batch.rejects.append(
                    Reject(f"{where}, run {number}", "the run names no tool (tool.driver.name)")
                )
    if not batch.records and not batch.rejects:
        batch.skipped["SARIF log with no runs"] += 1
    yield batch


def _event(run: Json, tool: str, named_commit: str | None) -> Json:
    rules = _list(run, "tool", "driver", "rules")
    # CodeQL describes its rules in its query packs, which are extensions (3.18.3).
    packed = [rule for pack in _list(run, "tool", "extensions") for rule in _list(pack, "rules")]
    by_id = {_text(rule, "id"): rule for rule in (*packed, *rules)}
    findings = [_finding(result, rules, by_id) for result in _list(run, "results") if _stands(result)]
    serious = sum(finding["level"] in ("error", "warning") for finding in findings)
    # Absent results mean that the tool did not get to analyse anything (3.14.23).
    finished = isinstance(_get(run, "results"), list) and not any(
        _get(invocation, "executionSuccessful") is False for invocation in _list(run, "invocations")
    )
    commit = (
        _text(run, "versionControlProvenance", 0, "revisionId")
        or _text(run, "properties", "commit")
        or named_commit
    )
    event = {
        "kind": "check",
        "what": "review",
        "reviewer": tool[:200],
        "agent": _text(run, "properties", "agent") or None,
        "commit": commit and commit.lower(),
        "outcome": "fail" if serious else "pass" if finished else None,
        "findings": findings[:MAX_FINDINGS],
        "counts": {"findings": len(findings), "serious": serious},
        "time": time_or_none(
            _get(run, "invocations", 0, "endTimeUtc") or _get(run, "invocations", 0, "startTimeUtc")
        ),
        "format": "sarif",
    }
    return {key: value for key, value in event.items() if value is not None}


def _stands(result: Any) -> bool:
    """Not passed (3.27.9), suppressed (3.27.23) or gone since the baseline (3.27.24)."""
    suppressions = _list(result, "suppressions")
    return (
        isinstance(result, dict)
        and _text(result, "kind").lower() not in ("pass", "notapplicable", "informational")
        and _text(result, "baselineState").lower() != "absent"
        and not (
            suppressions and all(_text(one, "status").lower() in ("", "accepted") for one in suppressions)
        )
    )


def _finding(result: Json, rules: list[Any], by_id: dict[str, Any]) -> Json:
    index, name = _get(result, "ruleIndex"), _text(result, "ruleId") or _text(result, "rule", "id")
    rule = by_id.get(name) if name else _get(rules, index) if type(index) is int else None
    usual = _text(rule, "defaultConfiguration", "level") or "warning"
    place = _get(result, "locations", 0, "physicalLocation")
    line = _get(place, "region", "startLine")
    finding = {
        "rule": (name or _text(rule, "id"))[:200],
        "level": (
            _text(result, "level") or (usual if _text(result, "kind").lower() in ("", "fail") else "none")
        ).lower()[:20],
        "message": " ".join((_text(result, "message", "text") or _text(result, "message")).split())[:300],
        "path": unquote(_text(place, "artifactLocation", "uri"))
        .removeprefix("file://")
        .removeprefix("./")[:300],
        "line": line if type(line) is int else None,
    }
    return {key: value for key, value in finding.items() if value}


def _get(value: Any, *path: str | int) -> Any:
    """A nested value, with keys in any letter case. None wherever the log has another shape."""
    for step in path:
        if isinstance(step, int):
            value = value[step] if isinstance(value, list) and 0 <= step < len(value) else None
        elif not isinstance(value, dict):
            return None
        elif step in value:
            value = value[step]
        else:
            value = next((item for key, item in value.items() if key.lower() == step.lower()), None)
    return value


def _text(value: Any, *path: str | int) -> str:
    return found.strip() if isinstance(found := _get(value, *path), str) else ""


def _list(value: Any, *path: str | int) -> list[Any]:
    return found if isinstance(found := _get(value, *path), list) else []
