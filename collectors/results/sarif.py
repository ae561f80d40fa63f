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
    rules = _Rules(run)
    findings = [_finding(result, run, rules) for result in _list(run, "results") if _stands(result)]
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


class _Rules:
    """A run's rules. CodeQL describes its own in its query packs, which are extensions (3.18.3)."""

    def __init__(self, run: Json) -> None:
        self._driver, self._extensions = _get(run, "tool", "driver"), _list(run, "tool", "extensions")
        parts = (*self._extensions, self._driver)
        self._by_id = {_text(rule, "id"): rule for part in parts for rule in _list(part, "rules")}
        self._levels = {
            self.id_of(_get(override, "descriptor")): _text(override, "configuration", "level")
            for invocation in _list(run, "invocations")
            for override in _list(invocation, "ruleConfigurationOverrides")
        }

    def id_of(self, reference: Any) -> str:
        """The rule that a reference means, by its place or by an id that may go on below the rule's (3.52)."""
        part = _item(self._extensions, _get(reference, "toolComponent", "index")) or self._driver
        placed = _text(_item(_list(part, "rules"), _get(reference, "index")), "id")
        name = _text(reference, "id")
        return next(
            (one for one in (name, placed, name.rpartition("/")[0]) if one and one in self._by_id), name
        )

    def level(self, id: str) -> str:
        """For a result that states none (3.27.10)."""
        given = self._levels.get(id) or _text(self._by_id.get(id), "defaultConfiguration", "level")
        return (id and given) or "warning"


def _item(items: list[Any], index: Any) -> Any:
    return _get(items, index) if type(index) is int else None


def _finding(result: Json, run: Json, rules: _Rules) -> Json:
    index, name = _get(result, "rule", "index"), _text(result, "ruleId") or _text(result, "rule", "id")
    rule = rules.id_of({
        "id": name,
        "index": _get(result, "ruleIndex") if index is None else index,
        "toolComponent": _get(result, "rule", "toolComponent"),
    })  # fmt: skip
    usual = rules.level(rule)
    place = _get(result, "locations", 0, "physicalLocation")
    artifact = _item(_list(run, "artifacts"), _get(place, "artifactLocation", "index"))
    line = _get(place, "region", "startLine")
    finding = {
        "rule": (name or rule)[:200],
        "level": (
            _text(result, "level") or (usual if _text(result, "kind").lower() in ("", "fail") else "none")
        ).lower()[:20],
        "message": " ".join((_text(result, "message", "text") or _text(result, "message")).split())[:300],
        "path": unquote(_text(place, "artifactLocation", "uri") or _text(artifact, "location", "uri"))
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
