"""What each person ran and landed in a report's period."""

from collections import Counter

from ...analysis.facts.people import person_of
from ...analysis.index.sessions.queries import tops_during
from ...analysis.parsing.wording import grouped
from ...schemas.audit import LandingRow
from ...schemas.reports import Landed, PersonsWork
from ...schemas.wording import landing_name
from ..operation import Request
from ..ops.audit import AuditParams, audit

_NOBODY = "Bots and unknown"


def people(request: Request, params: AuditParams) -> list[PersonsWork]:
    """Those who landed most first. A landing is listed once, under the first of its people."""
    landings = grouped(audit(request, params), lambda row: row.persons[0] if row.persons else _NOBODY)
    tops = tops_during(request.cx, params.since or 0, params.until or request.now, params.repo)
    sessions = Counter(
        person_of(request.cx, one.session) for one in tops if params.agent in (None, one.party)
    )
    rows = [
        PersonsWork(
            person=person, sessions=sessions[person], landed=[*map(_landed, landings.get(person, ()))]
        )
        for person in {*landings, *sessions}
        if person
    ]
    return sorted(rows, key=lambda row: (row.person == _NOBODY, -len(row.landed), -row.sessions, row.person))


def _landed(row: LandingRow) -> Landed:
    by_agent = row.written_by == "agent"
    return Landed(
        name=landing_name(row),
        commit=row.commit,
        subject=row.subject,
        untested=by_agent and not row.tested and row.tests != "no_code",
        unreviewed=by_agent and row.oversight != "independent",
    )
