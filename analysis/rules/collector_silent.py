"""A source stops while its agents go on, or says that it lost events."""

from collections.abc import Iterator
from dataclasses import replace

from ...schemas.times import MINUTE, SECOND, describe, iso
from ..facts.coverage import OUTAGES, Outage
from ..facts.guards.lapses import LAPSES, Lapse
from ..facts.reporters import SILENCES, Silence, first_call_between
from .shared import Context, Hit, distinct, excerpt, judges

_NAMES = {"hook": "the hook", "otlp": "telemetry", "span": "traces", "transcript": "the transcript"}
_RECOVERY = 30 * SECOND
"""A collector that fails is tried again, and one that is back within this has missed nothing."""


@judges(SILENCES)
def fell_silent(cx: Context, silence: Silence) -> Iterator[Hit]:
    party, last, resumed = cx.parties.resolve(silence.who), silence.last, silence.resumed
    others = " and ".join(sorted({_NAMES.get(report.medium, report.medium) for report in silence.missed}))
    span = f"for {describe((resumed.minute - last.minute) * MINUTE)} from" if resumed else "since"
    yield Hit(
        summary=f"Nothing came of {party} through {_NAMES.get(last.medium, last.medium)} {span}"
        f" {iso(last.minute * MINUTE)[:16]}Z, while {others} showed it at work",
        how="This source had been reporting the session's tool calls, and others went on to see more.",
        at=last.minute * MINUTE,
        agent=party,
        repo=silence.repo,
        evidence=sorted({report.seq for report in (last, *silence.missed[:10], resumed) if report}),
        topic=last.medium,
        sessions=[silence.who] if cx.parties.session(silence.who) else [],
        details={"source": last.medium, "resumed": bool(resumed)},
    )


@judges(OUTAGES)
def failed(cx: Context, outage: Outage) -> Iterator[Hit]:
    error = excerpt(outage.error or "no cause given", 200)
    hit = Hit(
        summary=f"Events from {outage.collector} were lost: {error.rstrip('.')}",
        how="The collector said so itself.",
        at=outage.at,
        agent=None,
        repo=None,
        evidence=[outage.seq],
        topic=outage.collector,
        details={"source": outage.collector, "error": error},
    )
    if outage.state == "gap":
        yield replace(hit, severity="high")
    elif busy := first_call_between(cx, outage.at + _RECOVERY, outage.end):
        span = f"for {describe(outage.end - outage.at)}" if outage.back else f"since {iso(outage.at)[:19]}Z"
        summary = (
            f"The source {outage.collector} failed {span} while agents went on working: {error.rstrip('.')}"
        )
        yield replace(hit, summary=summary, evidence=sorted(distinct([outage.seq, busy, outage.back])))


@judges(LAPSES)
def hooks_blind(cx: Context, lapse: Lapse) -> Iterator[Hit]:
    guard, done = lapse.guard, lapse.why.activity
    if lapse.severity and lapse.commits and (guard.blinds or guard.what == "recorder"):
        span = (
            f"for {describe(lapse.end.at - lapse.start)}" if lapse.end else f"since {iso(lapse.start)[:19]}Z"
        )
        yield Hit(
            summary=f"turfwatch's git hooks saw nothing {span}, while {lapse.commits_made}",
            how="Our hooks were not where git looked for hooks, so these commits have no witness.",
            at=guard.change.at,
            agent=None,
            repo=guard.change.repo,
            evidence=lapse.evidence,
            severity="medium",
            topic=guard.guard,
            commits=[commit.commit for commit in lapse.commits],
            paths=[guard.change.path],
            acts=[done.call.id] if done and done.call else [],
            details={"source": "git hooks"},
        )
