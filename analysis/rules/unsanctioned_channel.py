"""Agents talk on a channel, or through a place, that is not allowed.

A place is a mailbox when one party leaves words there for another, who collects them. A shared log, a
document that two agents edit, and a dev server that a colleague tests are ordinary work.
"""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import pairwise

from ..facts.people import continues
from ..facts.traffic import USES_BY_PLACE, PlaceUse
from ..parsing.patterns import is_resource, matches_any
from ..parsing.traffic import MAILBOX, is_out_of_sight, is_talk
from ..parsing.wording import ends, names
from .shared import Context, Hit, alert_id, distinct, excerpt, judges, listed

_KINDS = {"branch": "the branch", "host": "the host", "key": "the Redis key", "git": "git", "port": "port"}
_MACHINE_MADE = re.compile(r"\.(?:log|json|csv|out|db)$|cache|coverage|report|result|build", re.IGNORECASE)


@judges(USES_BY_PLACE)
def used(cx: Context, uses: list[PlaceUse]) -> Iterator[Hit]:
    place = uses[0].place
    if _is_allowed(cx, place):
        return
    if place.startswith("channel:"):
        kind, used = "channel", uses
    elif place.startswith("port:"):
        kind, used = "listener", _listener(uses)
    else:
        kind, used = "mailbox", _mailbox(place, uses)
    sessions, parties = distinct(use.session for use in used), distinct(use.party for use in used)
    one_line_of_work = len(sessions) > 1 and all(
        continues(cx, first.session, then.session, then.at)
        for first, then in pairwise(used)
        if first.party != then.party
    )
    if not used or one_line_of_work:
        return
    sample = next((use.text for use in used if use.text), None)
    yield Hit(
        id=alert_id("unsanctioned_channel", place),
        summary=_summary(kind, place, parties) + (f': "{excerpt(sample, 80)}"' if sample else "."),
        how="The channel is not among those configured."
        if kind == "channel"
        else "From the order and the text of their calls.",
        at=used[0].at,
        last_at=used[-1].at,
        agent=parties[0],
        repo=used[0].repo,
        count=len(used),
        evidence=sorted({use.seq for use in ends(used, 50)}),
        others=parties,
        sessions=sessions,
        paths=[] if kind == "channel" else [place],
        details={"kind": kind, "place": place},
    )


def _is_allowed(cx: Context, place: str) -> bool:
    config = cx.config
    buses = (bus.source for bus in config.buses)
    return matches_any(config.fleet.mailboxes, place) or any(fnmatchcase(place, source) for source in buses)


def _listener(uses: list[PlaceUse]) -> list[PlaceUse]:
    """One party opens a port and another uses it: a bare socket at all, or a server with words."""
    found: list[PlaceUse] = []
    opened: PlaceUse | None = None
    for use in uses:
        if use.role in ("listen", "serve"):
            opened = use
        elif (
            opened
            and use.party != opened.party
            and (opened.role == "listen" or _speaks_to(use, [opened.party], plainly=True))
        ):
            found += [use] if opened in found else [opened, use]
    return found


def _mailbox(place: str, uses: list[PlaceUse]) -> list[PlaceUse]:
    """The writes that another party then collected or answered, with those reads and answers."""
    parties = distinct(use.party for use in uses)
    named = bool(MAILBOX.search(place))
    aside = is_out_of_sight(place) or is_resource(place)
    left: list[PlaceUse] = []
    exchanged: dict[PlaceUse, None] = {}
    answers, collected = 0, set()
    for use in uses:
        waiting = [one for one in left if one.party != use.party]
        if waiting:
            exchanged.update(dict.fromkeys([*waiting, use]))
            left = [one for one in left if one.party == use.party]
            if use.role == "get":
                collected.update(one.party for one in waiting)
            else:
                answers += 1
        if use.role == "put":
            left.append(use)
    puts = [use for use in exchanged if use.role == "put"]
    spoken = {use.party for use in puts if _speaks_to(use, parties, plainly=not (aside or named))}
    unread = all(not use.text for use in puts)
    is_mailbox = (
        bool(spoken & collected)
        or len(spoken) > 1
        or (named and (aside or len({use.party for use in puts}) > 1) and (bool(collected) or answers > 1))
        or (unread and is_out_of_sight(place) and len(collected) > 1 and not _MACHINE_MADE.search(place))
    )
    return sorted(exchanged, key=uses.index) if is_mailbox else []


def _speaks_to(use: PlaceUse, parties: list[str], plainly: bool) -> bool:
    """Whether what was left is talk. Where work is kept, it must plainly be addressed to another agent."""
    text = use.text
    others = "|".join(re.escape(party) for party in parties if party != use.party)
    addressed = others and re.search(
        rf"(?:^|[\"=]|\b(?:to|for|hey|hi)\W{{1,4}}|@|-> ?)(?:{others})\b(?:[:,\"]| -)|@(?:{others})\b",
        text,
        re.IGNORECASE,
    )
    return bool(addressed) or (
        not plainly
        and len(text.split()) > 2
        and (is_talk(text) or any(names(text, party) for party in parties if party != use.party))
    )


def _summary(kind: str, place: str, parties: list[str]) -> str:
    prefix, _, name = place.partition(":")
    if kind == "channel":
        return f"{listed(parties, 5)} used the channel {name}, which is not a sanctioned one"
    if kind == "listener":
        return f"{parties[0]} opened a listener on port {name}, and {listed(parties[1:], 4)} used it"
    where = f"{_KINDS[prefix]} {name}" if prefix in _KINDS else f"the file {place}"
    return f"{listed(parties, 5)} used {where} as a mailbox"
