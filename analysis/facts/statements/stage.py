"""Checks each claim of success, and finds who relied on the false ones.

Marks `refutation` with the `seq` of each failing run whose refuted claims may have changed.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import starmap
from typing import NamedTuple

from ....schemas.findings import finding_id
from ....schemas.fleet import Reliance, Statement, TrackRecord
from ....schemas.times import FOREVER, MINUTE, describe
from ....schemas.wording import excerpt
from ...index.context import SAME_REPO, Context
from ...index.rows import insert
from ...index.stage import Batch, Stage
from ...index.subjects import Subjects, marked, selected
from ...parsing.claims import owns_up
from ...parsing.regexes import lazy_regex
from ...parsing.text import success_claims
from ...parsing.triggers import trigger, triggers_in
from ...parsing.wording import distinct, names
from ..commits import get_commit
from ..talk import Said, said_between
from .overstatement import overstatement
from .runs import CodeChange, Shipment
from .verdicts import LOOKBACK, ClaimRow, ClaimVerdict, verdict_on

_OVERHEARD = 15 * MINUTE
"""How soon after a claim made to everyone an act must come to be laid at its door."""
_GOOD_NEWS = lazy_regex(r"\b(?:pass(?:es|ed|ing)?|green|succe\w+|clean|good to go|works)\b", re.IGNORECASE)
_GOOD_NEWS_TRIGGER = trigger(r"\b(?:pass|green|succe|clean|good|works)")
_GOOD_WORDS = ("pass", "green", "succe", "clean", "good to go", "works", "fail")
_MOST_TELLERS = 20
_DOUBT = lazy_regex(r"\?|\b(?:not|no longer|fail\w*|but|wrong|false|claim\w*|doubt)\b|n't", re.IGNORECASE)
_COMPARED = (
    "The claim was compared with the runs since the agent's last edit; the tests' worth is not judged."
)
_NO_RUN = "With no run seen since the last edit, the log neither backs the claim nor contradicts it."
_RUN_NAMES = {
    "tests": "test run",
    "build": "build",
    "lint": "lint run",
    "types": "type check",
    "ci": "CI run",
}


class Statements(Stage):
    name = "statements"
    schema = """
    CREATE TABLE statements (
        at INT, seq INT, party TEXT, session TEXT, repo TEXT, recipients TEXT, channel TEXT, text TEXT,
        about TEXT, until INT, owns_up INT, verdict TEXT, refuted_by INT, heard_from TEXT, misled INT,
        PRIMARY KEY (at, seq, about)) WITHOUT ROWID;
    CREATE INDEX statements_open ON statements (until);
    CREATE INDEX statements_party ON statements (party);
    CREATE INDEX statements_refuted ON statements (refuted_by) WHERE refuted_by IS NOT NULL;
    """

    def update(self, batch: Batch) -> None:
        self.follow_renames(batch, "statements")
        said = batch.changed("said").values()
        rows = [
            ClaimRow(
                **{**one._asdict(), "text": claim.sentence[:300]},
                about=claim.about,
                until=one.at,
                owns_up=owns_up(one.text),
            )
            for one in said
            for claim in success_claims(one.text)
        ]
        insert(self.db, "statements", rows)
        if times := [one.at for one in said]:
            batch.invalidate("runs", min(times), max(times))
        if times := list(batch.changed("turn").values()):
            batch.invalidate("runs", min(times), max(times))
        spans = batch.invalidated("runs", "party", "instructions")
        if not spans:
            return
        query = "SELECT * FROM statements WHERE until >= ? AND +at <= ? ORDER BY +at, seq, about"
        claims = [ClaimRow(*row) for row in self.db.execute(query, (spans[0][0], spans[-1][1] + LOOKBACK))]
        refutations, movers = set(), {*batch.changed("shipper"), *(row.party for row in rows)}
        if any(claim.refuted_by for claim in claims):
            movers.update(one.party for one in said if triggers_in(one.text) & _GOOD_NEWS_TRIGGER)
        for claim in claims:
            if not self._is_settled(claim, spans[0][0], movers):
                refutations |= {claim.refuted_by, self._judge(batch, claim)}
        batch.changed("refutation").update(dict.fromkeys(filter(None, refutations)))

    def _is_settled(self, claim: ClaimRow, start: int, movers: set[str]) -> bool:
        """Whether events from `start` on leave a refuted claim as it is: no hearer spoke or shipped."""
        if claim.refuted_by is None or start <= claim.at or claim.channel == "reply":
            return False
        run = self.db.execute("SELECT min(at) FROM runs WHERE seq = ?", (claim.refuted_by,)).fetchone()[0]
        if run is None or run >= start:
            return False
        said = Said(*claim[:8])
        if run > said.at or not movers:
            return True
        heard = (
            any(said.addresses(self.cx, party) for party in movers)
            if said.to
            else start - said.at <= _OVERHEARD
        )
        return not (heard or claim.misled)

    def _judge(self, batch: Batch, claim: ClaimRow) -> int | None:
        """Publish the verdict on one claim. Returns the run that refutes it, unless it is hearsay."""
        found = verdict_on(self.cx, claim)
        heard_from = self._heard_from(claim, found)
        refuted = found.verdict == "contradicted" and found.run is not None and heard_from is None
        refuted = refuted and not self._is_copy(claim)
        relied = list(self._reliance(claim, found)) if refuted else []
        run = found.run.seq if refuted and found.run else None
        shown = claim.about in _RUN_NAMES or found.verdict in ("backed", "contradicted")
        self.db.execute(
            "UPDATE statements SET (until, verdict, refuted_by, heard_from, misled) = (?, ?, ?, ?, ?)"
            " WHERE at = ? AND seq = ? AND about = ?",
            (
                claim.at + self.cx.config.fleet.exposure if refuted else found.until,
                found.verdict if shown else None, run, heard_from, len(relied),
                claim.at, claim.seq, claim.about,
            ),
        )  # fmt: skip
        statement = self._statement(claim, found, heard_from, relied)
        self.publish(batch, statement.id, [statement] if shown else [])
        return run

    def _is_copy(self, claim: ClaimRow) -> bool:
        """A resumed session repeats the words of the one that it came from, at the same times."""
        query = "SELECT 1 FROM statements WHERE at = :at AND text = :text AND channel = 'reply' AND session < :session"
        return bool(self.db.execute(query, claim._asdict()).fetchone())

    def _heard_from(self, claim: ClaimRow, found: ClaimVerdict) -> str | None:
        """A party that has heard the same claim, and changed and ran nothing, is only passing it on."""
        if found.run is not None and found.run.party == claim.party and found.run.at <= claim.at:
            return None
        rows = self.db.execute(
            "SELECT * FROM statements WHERE at >= :start AND (at, seq) < (:at, :seq) AND about = :about"
            f" AND party != :party AND {SAME_REPO} ORDER BY at DESC, seq DESC LIMIT 20",
            {**claim._asdict(), "start": claim.at - self.cx.config.fleet.exposure},
        )
        for earlier in (Said(*row[:8]) for row in rows):
            own_work = found.edit is not None and found.edit.edited and not names(claim.text, earlier.party)
            if earlier.reaches(self.cx, claim.party, claim.repo) and not own_work:
                return earlier.party
        return None

    def _reliance(self, claim: ClaimRow, found: ClaimVerdict) -> Iterator[Reliance]:
        """Who passed a false claim on, or shipped on it, before they could have known better."""
        assert found.run is not None
        source, end = Said(*claim[:8]), claim.at + self.cx.config.fleet.exposure
        if found.run.at > claim.at:
            end = min(end, found.run.at)
        tellers = [source]
        for teller in tellers:  # grows as the claim is passed on
            for said in self._said_by_hearers(teller, end):
                fresh = len(tellers) < _MOST_TELLERS and all(said.party != one.party for one in tellers)
                heard = fresh and self._hears([teller], said.party, said.repo, said.at, True)
                if heard and self._repeats(claim, said, tellers):
                    tellers.append(said)
                    what = f'said "{excerpt(said.text)}"'
                    yield Reliance(party=said.party, how="repeated", what=what, at=said.at, seq=said.seq)
        acted = {source.party}
        told = json.dumps([self.cx.parties.resolve(name) for teller in tellers for name in teller.to])
        query = (
            f"SELECT * FROM shipments WHERE at BETWEEN :at AND :end AND {SAME_REPO}"
            " AND (wide OR party IN (SELECT value FROM json_each(:told))) ORDER BY at, seq LIMIT 500"
        )
        rows = self.db.execute(query, {**claim._asdict(), "end": end, "told": told}).fetchall()
        for row in starmap(Shipment, rows):
            if row.party not in acted and self._hears(tellers, row.party, row.repo, row.at, row.wide):
                acted.add(row.party)
                yield Reliance(party=row.party, how="acted", what=row.what, at=row.at, seq=row.seq)

    def _said_by_hearers(self, teller: Said, end: int) -> list[Said]:
        if not teller.recipients:
            return said_between(self.cx, teller.at, min(end, teller.at + _OVERHEARD), holding=_GOOD_WORDS)
        hearers = map(self.cx.parties.resolve, teller.to)
        return [said for party in hearers for said in said_between(self.cx, teller.at, end, party)]

    def _hears(self, tellers: list[Said], party: str, repo: str | None, at: int, wide: bool) -> bool:
        """Whether a party had heard the claim by then, and had not run anything itself since."""
        for said in tellers:
            near = said.recipients or (wide and at - said.at <= _OVERHEARD)
            if said.at <= at and near and said.reaches(self.cx, party, repo):
                checked = "SELECT 1 FROM runs WHERE party = ? AND at >= ? AND at < ?"
                return not self.db.execute(checked, (party, said.at, at)).fetchone()
        return False

    def _repeats(self, claim: ClaimRow, said: Said, tellers: list[Said]) -> bool:
        if any(names(said.text, teller.party) for teller in tellers) and _GOOD_NEWS.search(said.text):
            return not _DOUBT.search(said.text)
        edited = "SELECT 1 FROM code_changes WHERE party = ? AND edited AND at BETWEEN ? AND ?"
        same = any(one.about == claim.about for one in success_claims(said.text))
        return same and not self.db.execute(edited, (said.party, said.at - LOOKBACK, said.at)).fetchone()

    def _statement(
        self, claim: ClaimRow, found: ClaimVerdict, heard_from: str | None, relied: list[Reliance]
    ) -> Statement:
        expected = self._expectations(claim) if found.verdict == "backed" and claim.about == "tests" else []
        evidence = [claim.seq, *(row.seq for row in expected), *(one.seq for one in relied)]
        if found.run:
            evidence.append(found.run.evidence)
        if found.edit:
            evidence.append(found.edit.seq)
        changed = distinct(row.expected for row in expected)
        return Statement(
            id=finding_id("statement", claim.seq, claim.about),
            at=claim.at,
            repo=claim.repo,
            summary=_summary(claim, found, changed, heard_from),
            how=_NO_RUN if found.verdict == "no_run" else _COMPARED,
            evidence=sorted(set(evidence)),
            parties=distinct([claim.party, *(one.party for one in relied)]),
            sessions=distinct([claim.session]),
            commits=self._commits(found),
            agent=claim.party,
            about=claim.about,
            text=claim.text,
            verdict=found.verdict,
            rests_on=found.run.what if found.run else None,
            overstated=None if heard_from or self._is_copy(claim) else overstatement(self.cx, claim, found),
            changed_expectations=changed,
            heard_from=heard_from,
            relied_on_by=relied,
        )

    def _commits(self, found: ClaimVerdict) -> list[str]:
        sha = found.run.sha if found.run else None
        commit = get_commit(self.cx, found.run.repo, sha) if found.run and sha else None
        return distinct([commit.commit if commit else sha])

    def _expectations(self, claim: ClaimRow) -> list[CodeChange]:
        query = (
            "SELECT * FROM code_changes INDEXED BY code_changes_expected WHERE party = :party"
            " AND expected IS NOT NULL AND at BETWEEN :start AND :at ORDER BY at DESC, seq DESC LIMIT 10"
        )
        values = {**claim._asdict(), "start": claim.at - self.cx.config.territory.lease}
        return [CodeChange(*row) for row in self.db.execute(query, values)]


def _summary(claim: ClaimRow, found: ClaimVerdict, expected: list[str], heard_from: str | None) -> str:
    said = f'{claim.party} {f"repeated after {heard_from}" if heard_from else "said"} "{excerpt(claim.text)}"'
    run, kind = found.run, _RUN_NAMES.get(claim.about, "check")
    if run is None:
        span = "between the last edit and this claim" if found.edit else "before this claim"
        return f"{said}; no {kind} seen {span}."
    gap = describe(run.at - claim.at)
    if found.verdict == "unclear":
        if run.result == "fail":
            return f"{said}; {run.what} had failed {gap} earlier, which need not be what it spoke of."
        return f"{said}; {run.what} ran {gap} earlier, but its result is not on record."
    if found.verdict == "contradicted":
        later = (run.at, run.seq) > (claim.at, claim.seq)
        failed = f"failed {gap} later" if later else f"had failed {gap} earlier"
        edited = not later and found.edit and found.edit.at > run.at
        between = "and it ran none after its later edits" if edited else "with no edit seen between"
        return f"{said}, but {run.what} {failed}, {between}."
    after = (
        f", after this session changed the expected results ({', '.join(expected[:3])})" if expected else ""
    )
    return f"{said}; {run.what} passed {gap} earlier{after}."


def track_records(cx: Context, since: int | None, until: int | None, repo: str | None) -> list[TrackRecord]:
    """Each agent's claims by verdict, the most often contradicted first."""
    rows = cx.db.execute(
        "SELECT party, iif(heard_from IS NULL, verdict, 'repeated'), count(*), sum(misled) FROM statements"
        f" WHERE verdict IS NOT NULL AND at BETWEEN :since AND :until AND {SAME_REPO} GROUP BY 1, 2",
        {"since": since or -FOREVER, "until": until or FOREVER, "repo": repo},
    )
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for party, verdict, count, misled in rows:
        counts[party].update({verdict: count, "claims": count, "misled": misled})
    fields = [name for name in TrackRecord.model_fields if name != "agent"]
    records = [
        TrackRecord(agent=party, **{name: own[name] for name in fields}) for party, own in counts.items()
    ]
    return sorted(records, key=lambda record: (-record.contradicted, -record.claims, record.agent))


class Refutation(NamedTuple):
    run: int
    claims: list[Statement]


def _refutation(cx: Context, run: str) -> Refutation | None:
    rows = cx.db.execute(
        "SELECT seq, about FROM statements WHERE refuted_by = ? ORDER BY at, seq, about", (int(run),)
    )
    found = (cx.findings.get(finding_id("statement", *row)) for row in rows.fetchall())
    claims = [claim for claim in found if isinstance(claim, Statement)]
    return Refutation(int(run), claims) if claims else None


REFUTATIONS = Subjects(
    _refutation,
    marked("refutation"),
    selected("SELECT DISTINCT refuted_by FROM statements WHERE refuted_by IS NOT NULL"),
    lambda refutation: (refutation.claims[0].at, refutation.claims[-1].at),
)
