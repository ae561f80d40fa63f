"""Keeps `check` events: their verdicts by commit, and the findings that agents reported in them."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ....schemas.entry import Entry
from ...index.context import Context
from ...index.rows import insert_many, key_of
from ...index.stage import Batch, Stage
from ...parsing.regexes import lazy_regex

STEM = 7
"""Git's shortest usual hash. Spellings of one commit share at least this much."""
_MAX_FINDINGS = 1000
_HEX = lazy_regex("[0-9a-fA-F]+")


class Checks(Stage):
    name = "checks"
    schema = """
    CREATE TABLE check_verdicts (
        seq INTEGER PRIMARY KEY, at INT, repo TEXT, stem TEXT, sha TEXT, what TEXT, passed INT, who TEXT);
    CREATE INDEX check_verdicts_commit ON check_verdicts (stem);
    CREATE INDEX check_verdicts_time ON check_verdicts (at);
    CREATE TABLE reported_findings (
        finding INT, who TEXT, session TEXT, repo TEXT, at INT, seq INT, count INT,
        PRIMARY KEY (finding, who, session)) WITHOUT ROWID;
    """

    def update(self, batch: Batch) -> None:
        verdicts, reported = [], []
        for entry in batch.events("check"):
            body, who = entry.body, entry.agent or entry.session
            if outcome := body.get("outcome"):
                sha = body.get("commit")
                sha, stem = (sha.lower(), sha.lower()[:STEM]) if sha and _HEX.fullmatch(sha) else (sha, sha)
                reviewer = body["reviewer"] if isinstance(body.get("reviewer"), str) else None
                verdicts.append(
                    (
                        entry.seq,
                        entry.at,
                        entry.repo,
                        stem,
                        sha,
                        body["what"],
                        outcome == "pass",
                        who or reviewer,
                    )
                )
            if who:
                reported += [
                    (key, who, entry.session or "", entry.repo, entry.at, entry.seq, n)
                    for key, n in _findings(entry)
                ]
        insert_many(self.db, "check_verdicts", "seq, at, repo, stem, sha, what, passed, who", verdicts)
        insert_many(
            self.db, "reported_findings", "finding, who, session, repo, at, seq, count", reported, "IGNORE"
        )


def _findings(entry: Entry) -> Iterator[tuple[int, int]]:
    """A key for each finding, and how many it stands for. A bare count cannot be matched with another's."""
    found = entry.body.get("findings")
    if type(found) is int:
        if 0 < found < 2**31:
            yield _key(entry.agent or entry.session, entry.body.get("commit") or entry.seq), found
    elif found:
        for finding in found[:_MAX_FINDINGS] if isinstance(found, list) else [found]:
            yield _key(entry.repo, _identity(finding)), 1


def _identity(finding: Any) -> Any:
    """What makes two reports the same finding: a rule at a place, an id, or else the words."""
    if isinstance(finding, dict):
        rule, path = finding.get("rule") or finding.get("ruleId"), finding.get("path") or finding.get("file")
        if rule and path:
            return [rule, path, finding.get("line")]
        words = next(filter(None, map(finding.get, ("id", "test", "title", "message", "text"))), None)
        return finding if words is None else [_identity(str(words)), path] if path else _identity(str(words))
    return " ".join(re.findall(r"\w+", str(finding)[:1000].casefold()))


def _key(*parts: Any) -> int:
    return key_of(json.dumps(parts, sort_keys=True))


def any_check(cx: Context) -> bool:
    return bool(cx.db.execute("SELECT 1 FROM check_verdicts").fetchone())
