"""`status`."""

from ..schemas.limits import WHOLLY_WATCHED
from ..service import api
from .inbox import COLUMNS
from .output import Agent, AsJson, Limit, Repo, Since, connect, print_json, say, table, when


def status(
    since: Since = None, repo: Repo = None, agent: Agent = None, limit: Limit = 5, as_json: AsJson = False
) -> None:
    """The top of the inbox, and which sources are live.

    Example: turfwatch status --since yesterday
    """
    filters = {"since": since, "repo": repo, "agent": agent}
    with connect() as client:
        items = client.call(api.ATTENTION, **filters, limit=limit)
        more = limit and len(items) == limit and client.call(api.ATTENTION, **filters, limit=1, offset=limit)
        health = client.call(api.COVERAGE, since=since)
    if as_json:
        print_json({"attention": items, "health": health})
        return
    if health.scripted:
        say("This is the demo: its fleet is scripted.\n")
    if items:
        table(items, COLUMNS)
        if more:
            say("There is more: `turfwatch inbox` lists it all.")
    elif health.size:
        say(
            f"Nothing {'' if health.watched >= WHOLLY_WATCHED else 'on record '}needs attention.",
            bold=True,
        )
    else:
        say(
            "Nothing is on record yet. Run `turfwatch init` in a repository, or `turfwatch demo` to look around."
        )
    say(f"\n{health.summary}" + ("" if health.serving else " Start `turfwatch serve` to watch."))
    for period in health.blind[-5:]:
        say(f"  {when(period.start)}  {period.summary}")
    if earlier := len(health.blind[:-5]):
        say(f"  And {earlier:,} earlier: `turfwatch doctor` lists them.")
    for place in health.places:
        say(f"  {place}")
    verified = health.verified
    checked = (
        f"last verified {when(verified.at)}"
        if verified and verified.ok
        else "not verified: run `turfwatch verify`"
    )
    say(f"{health.size:,} event{'' if health.size == 1 else 's'}, {checked}.")
