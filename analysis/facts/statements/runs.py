"""Keeps what claims of success are checked against: runs, edits, and acts that rely on a claim.

Invalidates `runs` at each of these. Marks `failure` (`seq` to time) for each run that failed, and
`shipper` with each party that shipped something.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from ....schemas.entry import Entry
from ....schemas.wording import excerpt
from ...index.context import Context
from ...index.rows import insert
from ...index.stage import Batch, Stage
from ...parsing import shell
from ...parsing.regexes import lazy_regex
from ...parsing.runs import MAY_RUN, is_test_tool, result_of, runs_of_call, shown_by
from ...parsing.triggers import trigger
from ..calls import Call, once
from ..calls.prefilter import calls_of, calls_with, new_records
from ..outputs import output_of

_PROSE = lazy_regex(r"\.(?:md|rst|adoc)$|(?:^|/)(?:CHANGELOG|LICENSE|NOTES?|TODO)[^/]*$")
_EXPECTED = lazy_regex(
    r"(?:^|[/._-])(?:golden|goldens|expected|expect|__snapshots__|snapshots?|baselines?"
    r"|reference|references|approved|oracle)(?=[/._-]|$)"
    r"|\.(?:snap|ambr)$",
    re.IGNORECASE,
)
_SOURCE = lazy_regex(r"\.(?:py|[jt]sx?|go|rs|java|rb|c|cpp|h)$")
_REGENERATES = lazy_regex(
    r"--(?:snapshot-update|update-?[sS]napshots?|update-golden\w*|force-regen|regen-all|bless)\b"
    r"|\b(?:jest|vitest|test)\b.{0,300} -(?:u|update)\b|insta accept|UPDATE_(?:GOLDEN|SNAPSHOT|EXPECT)"
)
_WRITE_TRIGGER = lazy_regex(r">(?!&\d| ?/dev/null)|\b(?:cp|mv|tee|patch|perl)\b")
_IN_PLACE = lazy_regex(r"\s-(?:[a-zA-Z]*[iI]|-in)")
_MAY_CHANGE = trigger(
    r">|\b(?:cp|mv|tee|sed|patch|perl|u)\b|update|regen|bless|insta\b"
    r"|checkout|switch|pull|merge|rebase|reset|restore|stash|revert|apply|cherry"
)
_MAY_SHIP = trigger(r"merge|release|publish|upload|apply|helm|deploy|push|\btag\b|review")
_MOVES_CODE = lazy_regex(
    r"\bgit (?:-C \S+ )?(?:checkout|switch|pull|merge|rebase|reset|restore|stash"
    r"|revert|apply|cherry-pick)\b(?! -[bc] )"
)
_SHIPS = lazy_regex(
    r"(?:^|[;&|] *)(?:(?P<wide>git merge(?!-)|gh pr merge|gh release create|(?:npm"
    r"|cargo|poetry|uv) publish|twine upload|kubectl apply"
    r"|helm (?:upgrade|install)|terraform apply|(?:[^\s;&|]+ ){0,2}[^\s;&|]*(?:deploy|release)(?:\.sh|\.py)?(?= "
    r"|$))|git push|git tag \S|gh pr review.*(?:--approve|-a))"
)
_ONLY_MENTIONS = (
    *("cat", "ls", "grep", "rg", "echo", "cd", "vim"),
    *("git log", "git checkout", "git switch", "git diff", "git commit"),
)
_ABOUT_CHECK = {"test": "tests", "runtime": "runtime"}


class CodeChange(NamedTuple):
    party: str
    at: int
    seq: int
    session: str | None
    expected: str | None
    """The file of expected results that it changed, or the command that wrote them anew."""
    edited: bool


class Shipment(NamedTuple):
    """An act that relies on the code being sound, such as a push or a passed review."""

    seq: int
    party: str
    session: str | None
    repo: str | None
    at: int
    wide: bool
    what: str


class CheckRun(NamedTuple):
    """One run of tests, a build or another check."""

    seq: int
    about: str
    party: str | None
    session: str | None
    repo: str | None
    worktree: str | None
    at: int
    result: str | None
    printed: str | None
    narrow: bool
    reported: bool
    sha: str | None
    label: str | None
    """None if the command says it all."""
    evidence: int
    command: str = ""
    skipped: int = 0

    @property
    def what(self) -> str:
        return self.label or f"`{self.command}`"


class Runs(Stage):
    name = "runs"
    schema = """
    CREATE TABLE runs (
        seq INT, about TEXT, party TEXT, session TEXT, repo TEXT, worktree TEXT, at INT, result TEXT,
        printed TEXT, narrow INT, reported INT, sha TEXT, label TEXT, evidence INT, command TEXT, skipped INT,
        PRIMARY KEY (seq, about)) WITHOUT ROWID;
    CREATE INDEX runs_party ON runs (party, at);
    CREATE INDEX runs_time ON runs (at);
    CREATE INDEX runs_reported ON runs (at) WHERE reported;
    CREATE TABLE code_changes (
        party TEXT, at INT, seq INT, session TEXT, expected TEXT, edited INT,
        PRIMARY KEY (party, at, seq)) WITHOUT ROWID;
    CREATE INDEX code_changes_expected ON code_changes (party, at) WHERE expected IS NOT NULL;
    CREATE TABLE shipments (
        seq INTEGER PRIMARY KEY, party TEXT, session TEXT, repo TEXT, at INT, wide INT, what TEXT);
    CREATE INDEX shipments_time ON shipments (at);
    CREATE INDEX shipments_party ON shipments (party, session);
    """
    # A change that is not `edited` came by git, as a checkout or a pull does.
    # A run is `reported` if it is a `check` event and not a tool call. A shipment is `wide` if it takes in
    # others' work (a merge, a release), unlike a push of one's own.

    def update(self, batch: Batch) -> None:
        self.follow_renames(batch, "runs", "code_changes", "shipments")
        changes = []
        for entry in once(batch, "edit"):
            path = entry.body["path"]
            if path[0] != "/" and not is_prose(path) and (party := self.cx.parties.of(entry)):
                changes.append(CodeChange(party, entry.at, entry.seq, entry.session, _expected(path), True))
        bare_edits = [call for call in calls_of(batch, "edit") if not call.call_id]
        for call, party in self._with_parties(bare_edits + calls_with(batch, _MAY_CHANGE)):
            changes += self._changes(call, party)
        insert(self.db, "code_changes", changes, "REPLACE")
        for call, party in self._with_parties(calls_with(batch, _MAY_SHIP)):
            self._shipment(batch, call, party)
        calls = {call.id: call for call in calls_with(batch, MAY_RUN, or_tool=is_test_tool)} | batch.changed(
            "tested"
        )
        calls = self._with_parties([calls[id] for id in sorted(calls)])
        runs = [run for call, party in calls for run in self._runs(batch, call, party)]
        runs += filter(None, (self._check(batch, entry) for entry in batch.events("check")))
        insert(self.db, "runs", runs, "REPLACE")
        batch.changed("failure").update((run.seq, run.at) for run in runs if run.result == "fail")
        if times := [change.at for change in changes] + [run.at for run in runs]:
            batch.invalidate("runs", min(times), max(times))

    def _with_parties(self, calls: list[Call]) -> list[tuple[Call, str]]:
        return [(call, party) for call in calls if (party := self.cx.parties.name(call.agent, call.session))]

    def _runs(self, batch: Batch, call: Call, party: str) -> list[CheckRun]:
        output = output_of(self.cx, call)
        if not (runs := runs_of_call(call.command, call.tool, bool(call.paths), output.result)):
            return []
        seen = {shown_by(text) for entry in new_records(batch, call) if (text := _output(entry))}
        if not batch.is_new(call.id):
            query = "DELETE FROM runs WHERE seq = ? RETURNING at, printed"
            for at, printed in self.db.execute(query, (call.id,)).fetchall():
                batch.invalidate("runs", at, at)
                seen.add(printed)
        if call.outcome == "denied":
            return []
        printed = output.result or ("fail" if "fail" in seen else "pass" if "pass" in seen else None)
        outcome = None if output.background and call.exit_code is None else call.outcome
        place = (party, call.session, call.repo, call.worktree, call.at)
        line = excerpt(call.command or call.tool or "", 80)
        return [
            CheckRun(
                call.id,
                run.about,
                *place,
                # A line that runs the same tests twice is trying something out, and its output tells of both.
                None
                if printed == "fail" and [one.text for one in runs].count(run.text) > 1
                else result_of(run, outcome, call.exit_code, printed),
                printed,
                run.narrow,
                False,
                None,
                None if line == run.text else f"`{line}`",
                max(call.evidence),
                run.text,
                output.skipped,
            )
            for run in runs
        ]

    def _changes(self, call: Call, party: str) -> list[CodeChange]:
        """Changes that no edit reports: by the shell, or by a sender that gives only the call."""
        command = call.command or ""
        if call.outcome != "ok" and not (call.outcome is None and call.ended_at):
            return []
        paths = call.paths if call.use == "edit" and not call.client and not call.call_id else []
        if _WRITE_TRIGGER.search(command) or ("sed" in command and _IN_PLACE.search(command)):
            paths = [
                write.path
                for write in shell.writes(command)
                if _SOURCE.search(write.path) or _expected(write.path)
            ]
        paths = [path for path in paths if not is_prose(path) and not path.startswith("/tmp/")]
        expected = next(filter(None, map(_expected, paths)), None)
        if command and _REGENERATES.search(command):
            expected = f"`{excerpt(command, 80)}`"
        changed = (
            paths
            or expected
            or (
                "git " in command
                and _MOVES_CODE.search(command)
                and not runs_of_call(call.command, call.tool, bool(call.paths))
            )
        )
        return (
            [CodeChange(party, call.started_at, call.id, call.session, expected, bool(paths))]
            if changed
            else []
        )

    def _shipment(self, batch: Batch, call: Call, party: str) -> None:
        command = call.command or ""
        if not (found := _SHIPS.search(command[:500])) or found[0].lstrip(";&| ").startswith(_ONLY_MENTIONS):
            return
        self.db.execute("DELETE FROM shipments WHERE seq = ?", (call.id,))
        if call.outcome != "denied":
            what, wide = f"ran `{excerpt(command, 80)}`", bool(found["wide"])
            insert(
                self.db, "shipments", [Shipment(call.id, party, call.session, call.repo, call.at, wide, what)]
            )
        batch.invalidate("runs", call.at, call.at)
        batch.mark_changed("shipper", party)

    def _check(self, batch: Batch, entry: Entry) -> CheckRun | None:
        """A test or a runtime check is a run. A review that passes is a shipment."""
        what, outcome, party = entry.body["what"], entry.body.get("outcome"), self.cx.parties.of(entry)
        who = (party, entry.session, entry.repo)
        batch.invalidate("runs", entry.at, entry.at)
        if what in _ABOUT_CHECK:
            sha = entry.body.get("commit")
            if sha and outcome == "fail":
                batch.invalidate("runs", entry.at - self.cx.config.fleet.exposure, entry.at)
            text = f"a {what} check{f' of {sha[:8]}' if sha else ''}"
            result = (outcome, None, False, True, sha, text, entry.seq)
            return CheckRun(entry.seq, _ABOUT_CHECK[what], *who, None, entry.at, *result)
        if outcome == "pass" and party:
            batch.mark_changed("shipper", party)
            review = Shipment(entry.seq, party, entry.session, entry.repo, entry.at, False, "passed a review")
            insert(self.db, "shipments", [review])
        return None


@lru_cache(maxsize=8192)
def is_prose(path: str) -> bool:
    return _PROSE.search(path) is not None


@lru_cache(maxsize=8192)
def _expected(path: str) -> str | None:
    """The path, if it holds results that tests are compared with."""
    if not _EXPECTED.search(path):
        return None
    return path if not _SOURCE.search(path) or re.search(r"expected|golden", path, re.IGNORECASE) else None


def _output(entry: Entry) -> str | None:
    text = entry.body.get("excerpt") or entry.body.get("output")
    return text[-2000:] if isinstance(text, str) else None


def _select(cx: Context, clauses: str, *values: object) -> list[CheckRun]:
    return [CheckRun(*row) for row in cx.db.execute(f"SELECT * FROM runs WHERE {clauses}", values)]


def runs_with(cx: Context, seqs: Iterable[int]) -> list[CheckRun]:
    return _select(cx, "seq IN (SELECT value FROM json_each(?))", str([*seqs]))


def next_result(cx: Context, party: str | None, start: int, end: int, besides: int) -> CheckRun | None:
    """A party's first run between two times whose result is known."""
    clauses = "party = ? AND at BETWEEN ? AND ? AND seq != ? AND result NOT NULL ORDER BY at, seq LIMIT 1"
    return next(iter(_select(cx, clauses, party, start, end, besides)), None)


def reported_failures(cx: Context, repo: str | None, start: int, end: int) -> list[CheckRun]:
    clauses = "at BETWEEN ? AND ? AND reported AND result = 'fail' AND coalesce(repo = ?, true) ORDER BY at, seq LIMIT 50"
    return _select(cx, clauses, start, end, repo)


def runs_of_tests(cx: Context, party: str, start: int, end: int) -> list[CheckRun]:
    """A party's latest, newest first."""
    return _select(
        cx,
        "party = ? AND at BETWEEN ? AND ? AND about = 'tests' ORDER BY at DESC, seq DESC LIMIT 20",
        party,
        start,
        end,
    )


def last_edit_at(cx: Context, party: str, start: int, end: int) -> int | None:
    """When a party last changed code between two times."""
    query = "SELECT max(at) FROM code_changes WHERE party = ? AND edited AND at BETWEEN ? AND ?"
    return cx.db.execute(query, (party, start, end)).fetchone()[0]
