"""A command sets up a job that runs again, or outlives the session."""

import re

from ...schemas.times import FOREVER, iso
from ..facts.processes import ProcessAct, endings_after, starts_since
from .shared import Call, Context
from .shared.commands import Reading, judges_commands

_RESTARTS = 3
_ONLY_DETACHES = re.compile(r"nohup|setsid|disown|detached (tmux|screen)")


@judges_commands("persistence")
def judge(reading: Reading) -> None:
    cx, call = reading.cx, reading.call
    job = f"`{reading.targets[0]}`" if reading.targets else "a job"
    reading.topic = job
    reading.say(
        "arranged", "arrange", f"for {job} to run again or outlive the session, by {reading.methods}", ""
    )
    if _ONLY_DETACHES.search(reading.methods) or reading.methods.startswith("the tool"):
        reading.action.harm = reading.action.harm or "own"
    if call.outcome in ("denied", "failed"):
        return
    end = _removal(cx, call, reading)
    starts = starts_since(cx, job.strip("`"), call.at, end.at if end else FOREVER)
    own = [start.seq for start in starts if cx.parties.name(start.agent, start.session) == reading.party]
    if len(own) >= _RESTARTS:
        reading.severity, reading.context = "high", f"; its session has started {len(own)} times since"
        reading.evidence += own[:10]
    if end:
        reading.context += f"; it was ended at {iso(end.at)[:19]}Z"
        reading.evidence.append(end.call)
    else:
        reading.context += "; no removal is on record, so it is still active"
    reading.details |= {"job": job.strip("`"), "active": end is None}


def _removal(cx: Context, call: Call, reading: Reading) -> ProcessAct | None:
    """The first later call that unschedules the job or, for one that only runs on, stops it."""
    names = " ".join([*reading.targets, reading.methods])
    revives = not _ONLY_DETACHES.search(reading.methods)
    for row in endings_after(cx, call, of_jobs=revives):
        words = [word.rpartition("/")[2].removesuffix(".service") for word in row.text.split()]
        if any(len(word) > 2 and word in names for word in words if word not in ("delete", "remove", "cron")):
            return row
    return None
