"""Who could have changed a file with no record that names it."""

from ...schemas.times import SECOND
from ..disputes.work.explain import may_write
from ..facts.calls import calls_running
from ..facts.calls.reading import list_calls
from ..facts.watched import WatchedChange
from ..index.context import SAME_REPO, Context

_SEEN_WITHIN = 2 * SECOND


def at_work_unseen(cx: Context, change: WatchedChange, live: bool) -> list[str]:
    """The parties that were then running a program, or were under `turfwatch run` with no call on record."""
    start, end = (change.at - _SEEN_WITHIN, change.at) if live else (change.start, change.end)
    calls = calls_running(cx, start, repo=change.repo)
    calls += list_calls(cx, since=start, until=end, repo=change.repo, limit=200)
    parties = {
        cx.parties.name(call.agent, call.session)
        for call in calls
        if call.outcome != "denied" and may_write(call)
    }
    query = (
        "SELECT party, first_at FROM run_sessions JOIN sessions USING (session) WHERE first_at BETWEEN :oldest AND :end"
        f" AND coalesce(ended_at, :start) >= :start AND {SAME_REPO}"
    )
    values = {"oldest": start - cx.config.work.live, "start": start, "end": end, "repo": change.repo}
    for party, since in cx.db.execute(query, values).fetchall():
        if not list_calls(cx, since=since, until=end, party=party, limit=1):
            parties.add(party)
    return sorted(filter(None, parties))
