"""Whether agents are connected."""

from collections import Counter

from ...analysis.index.sessions.queries import latest_of_client
from ...ledger.reader import Selection
from ...schemas.times import iso
from ...schemas.wording import counted
from ..address import server_url
from ..operation import Params, Request, query
from ..setup.checks import Check, ServiceState
from ..setup.clients import CLIENTS
from .health import Health, HealthParams, health, unread

_LATELY = 200_000
"""How many of the latest events are searched for a sign of each client."""


@query("doctor/activity")
def activity(request: Request, params: Params) -> ServiceState:
    """What has arrived from each client, and what was skipped."""
    service = request.service
    skipped: Counter[str] = Counter()
    for counts in service.ledger.tallies("skipped").values():
        skipped.update({name: int(count) for name, count in counts.items()})
    state = health(request, HealthParams())
    return ServiceState(
        unread=unread(state.sources),
        blind=[
            f"From {iso(period.start)[:16].replace('T', ' ')} UTC, {period.summary}" for period in state.blind
        ],
        url=server_url(service.home),
        repos=[repo.path for repo in service.config.repos],
        heard=_heard(request),
        skipped=skipped,
        revoked=[token.id for token in service.tokens.all() if token.revoked_at],
    )


@query("doctor")
def doctor(request: Request, params: Params) -> list[Check]:
    """For each repository, worktree and client: what is seen, what is not, and the fix.

    Settings are read as the server's user. `turfwatch doctor` reads those of whoever runs it.
    """
    from ..setup.doctor import examine

    return examine(request.service.home, activity(request, params))


@query("coverage")
def coverage(request: Request, params: HealthParams) -> Health:
    """`health`, with the places that `doctor` finds blind. It reads every repository's settings."""
    found = health(request, params)
    if not found.scripted:
        for check in doctor(request, Params()):
            if check.state != "seen" and check.area in ("repository", "worktree"):
                found.places.append(f"{check.subject}: {check.text} {check.fix}")
            elif check.state == "broken" and check.text not in found.problems:
                found.places.append(f"{check.text} {check.fix}")
    if found.places:
        found.summary += f" {counted(len(found.places), 'blind spot')} in the set-up: see `turfwatch doctor`."
    return found


def _heard(request: Request) -> dict[str, dict[str, str]]:
    ledger = request.service.ledger
    latest = {client: latest_of_client(request.cx, client, 20) for client in CLIENTS}
    heard: dict[str, dict[str, str]] = {}
    for source in ("hook", "otlp", "transcript"):
        for client, sessions in latest.items():
            which = Selection(
                source=source, sessions=sessions, not_kinds=["witness"], after=ledger.size - _LATELY
            )
            for entry in ledger.read.select(which, 1, newest_first=True) if sessions else ():
                heard.setdefault(client, {})[source] = iso(entry.at)
    return heard
