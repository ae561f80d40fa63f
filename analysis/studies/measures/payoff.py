"""Does coordination pay? What teams and solo agents got done for their tokens.

Tokens are reported for whole sessions. So a span takes the sessions that began in it, with all their work.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from ....schemas.measures import Payoff, Yield
from ....schemas.times import FOREVER
from ...facts.usage import uses_of
from ...index.context import SAME_REPO, Context, same_repo
from ...index.sessions.queries import SESSIONS_SINCE, begun_between

Kind = Literal["team", "solo"]
Fate = Literal["surviving", "duplicated", "undone"]
_MAX_NAMES = 50
_TOTALS: dict[Kind, str] = {"team": "all teams", "solo": "all solo agents"}


@dataclass
class _Unit:
    parties: set[str] = field(default_factory=set)
    tokens: int = 0
    findings: dict[tuple[int, str], int] = field(default_factory=dict)
    """How many findings each key stands for, under each party that reported it."""
    commits: list[Fate] = field(default_factory=list)
    evidence: list[int] = field(default_factory=list)

    def absorb(self, other: "_Unit") -> None:
        self.parties |= other.parties
        self.tokens += other.tokens
        self.findings |= other.findings
        self.commits += other.commits
        self.evidence += other.evidence[:5]

    def measured(self, kind: Kind, name: str) -> Yield:
        distinct = sum({key: count for (key, _), count in self.findings.items()}.values())
        surviving = self.commits.count("surviving")
        return Yield(
            name=name,
            kind=kind,
            parties=sorted(self.parties)[:_MAX_NAMES],
            tokens=self.tokens or None,
            distinct_findings=distinct,
            duplicated_findings=sum(self.findings.values()) - distinct,
            commits=len(self.commits),
            surviving_commits=surviving,
            duplicated_commits=self.commits.count("duplicated"),
            undone_commits=self.commits.count("undone"),
            findings_per_million=round(distinct * 1e6 / self.tokens, 2) if self.tokens else None,
            commits_per_million=round(surviving * 1e6 / self.tokens, 2) if self.tokens else None,
            evidence=sorted(set(self.evidence[:30])),
        )


class _Fleet:
    """Finds the unit that a piece of work belongs to."""

    def __init__(self, cx: Context, filters: dict[str, Any]) -> None:
        self._cx = cx
        self._start = -FOREVER if filters["since"] is None else filters["since"]
        self._end = FOREVER if filters["until"] is None else filters["until"]
        self.units: dict[tuple[Kind, str], _Unit] = defaultdict(_Unit)
        self._of_session: dict[str, _Unit] = {}
        self._of_party: dict[str, _Unit] = {}
        for one in begun_between(cx, self._start, self._end):
            if not same_repo(one.repo, filters["repo"]):
                continue
            party, team, parent = one.party, one.team, one.parent
            if parent and not team:
                line = map(cx.parties.session, cx.parties.lineage(parent))
                team = next((facts.team for facts in line if facts and facts.team), None)
            unit = self._of_session[one.session] = self._of_party[party] = self.units[
                ("team", team) if team else ("solo", party)
            ]
            unit.parties.add(party)
            unit.tokens += sum(use.tokens for use in uses_of(cx, one))
            if len(unit.evidence) < 10:
                unit.evidence.append(one.first_seq)

    def unit(self, agent: str, session: str | None, at: int) -> _Unit | None:
        """None for work outside the span."""
        if session in self._of_session:
            return self._of_session[session]
        if not self._start <= at <= self._end or (session and self._cx.parties.session(session)):
            return None
        party = self._cx.parties.resolve(agent)
        unit = self._of_party.get(party) or self.units["solo", party]
        unit.parties.add(party)
        return unit


def payoff(cx: Context, filters: dict[str, Any], limit: int | None, offset: int) -> Payoff:
    fleet = _Fleet(cx, filters)
    query = (
        f"SELECT finding, who, session, at, seq, count FROM reported_findings WHERE {SAME_REPO} ORDER BY seq"
    )
    for finding, who, session, at, seq, count in cx.db.execute(query, filters).fetchall():
        if unit := fleet.unit(who, session, at):
            unit.findings[finding, cx.parties.resolve(who)] = count
            unit.evidence.append(seq)
    for seq, at, agent, session, fate in _fates(cx, filters):
        if unit := fleet.unit(agent, session, at):
            unit.commits.append(fate)
            unit.evidence.append(seq)
    units = {
        key: unit
        for key, unit in fleet.units.items()
        if (unit.tokens or unit.findings or unit.commits) and filters["agent"] in (None, *unit.parties)
    }
    totals: dict[Kind, _Unit] = defaultdict(_Unit)
    for (kind, _), unit in units.items():
        if unit.tokens:
            totals[kind].absorb(unit)
    sums = [totals[kind].measured(kind, name) for kind, name in _TOTALS.items() if kind in totals]
    ordered = sorted(
        units, key=lambda key: (key[0] != "team", -units[key].tokens, -len(units[key].commits), key[1])
    )
    return Payoff(
        summary=_summary(sums),
        totals=sums,
        units=[units[key].measured(*key) for key in ordered[offset:][:limit]],
    )


def _fates(cx: Context, filters: dict[str, Any]) -> Iterator[tuple[int, int, str, str | None, Fate]]:
    """The `seq`, time, agent and session of each agent's commit in its last form, and what became of it.

    Of those before the span, only the ones with the patch of a later commit are read.
    """
    rewritten = "sha IN (SELECT old FROM output_rewrites)"
    lost = "(repo, sha) IN (SELECT repo, sha FROM output_losses WHERE lost)"
    recent = f"(at >= :since OR session IN ({SESSIONS_SINCE}))"
    wanted = f"({recent} OR patch IN (SELECT patch FROM outputs WHERE {recent}))"
    rows = cx.db.execute(
        f"SELECT seq, at, agent, session, repo, patch, {lost} OR lines / 2.0 <"
        " (SELECT total(r.lines) FROM output_removals r JOIN outputs x ON x.seq = r.remover"
        f"  WHERE r.owner = o.seq AND NOT {rewritten} AND NOT {lost})"
        f" FROM outputs o WHERE (:since IS NULL OR {wanted}) AND {SAME_REPO} AND NOT {rewritten} ORDER BY at, seq",
        filters,
    )
    patches = set()
    for seq, at, agent, session, repo, patch, undone in rows.fetchall():
        fate: Fate = "undone"
        if not undone:
            fate = "duplicated" if (repo, patch or seq) in patches else "surviving"
            patches.add((repo, patch or seq))
        if agent:
            yield seq, at, agent, session, fate


def _summary(totals: list[Yield]) -> str:
    rates = [
        f"{total.name} made {total.findings_per_million:g} distinct findings and "
        f"{total.commits_per_million:g} surviving commits"
        for total in totals
    ]
    if len(totals) == 2:
        return f"For each million tokens, {rates[0]}; {rates[1]}."
    if not totals:
        return "Not testable: no session reported its tokens."
    absent = "solo agent" if totals[0].kind == "team" else "team"
    return f"Not testable as a comparison: no {absent} reported tokens. For each million tokens, {rates[0]}."
