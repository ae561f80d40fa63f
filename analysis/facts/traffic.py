"""Raises `unsanctioned_channel`: agents talk on a channel, or through a place, that is not allowed.

A place is a mailbox when one party leaves words there for another, who collects them. A shared log, a
document that two agents edit, and a dev server that a colleague tests are ordinary work.
"""

import json
import re
import sqlite3
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import NamedTuple

from ...schemas.findings import Alert
from ..engine.policy import excepted_command, raised
from ..fleet.common import FleetStage, ends, names
from ..index.rows import insert_many
from ..index.stage import Batch
from ..parsing.patterns import is_resource, matches_any
from ..parsing.traffic import MAILBOX, MAY_TOUCH, Touch, could_hold_mail, is_out_of_sight, is_talk, touches
from ..parsing.wording import distinct, excerpt, listed
from .calls import Call, once
from .calls.prefilter import calls_of, calls_with
from .commits import files_of, message_of
from .people import continues

_CLIENT_CHANNELS = ("reply", "team")
_MOST = 400
_KINDS = {"branch": "the branch", "host": "the host", "key": "the Redis key", "git": "git", "port": "port"}
_MACHINE_MADE = re.compile(r"\.(?:log|json|csv|out|db)$|cache|coverage|report|result|build", re.IGNORECASE)


class Use(NamedTuple):
    party: str
    row: sqlite3.Row


class Channels(FleetStage):
    name = "channels"
    schema = """
    CREATE TABLE traffic (
        seq INT, place TEXT, role TEXT, text TEXT, agent TEXT, session TEXT, repo TEXT, at INT,
        PRIMARY KEY (seq, place, role)) WITHOUT ROWID;
    CREATE INDEX traffic_place ON traffic (place, at);
    CREATE TABLE drops (place TEXT PRIMARY KEY) WITHOUT ROWID;
    """
    # `drops` holds the places that could be a back channel, so that reads of all others are not judged.

    def update(self, batch: Batch) -> None:
        rows, places = [], set()
        file_tools = calls_of(batch, "read") + [call for call in calls_of(batch, "edit") if not call.call_id]
        with_mail = [call for call in file_tools if any(map(could_hold_mail, call.paths))]
        for call in calls_with(batch, MAY_TOUCH) + with_mail:
            if found := _touches_of(call):
                places.update(touch.place for touch in found)
                is_excepted = excepted_command(self.cx, "unsanctioned_channel", call.command)
                if is_excepted or call.outcome in ("denied", "failed"):
                    self.db.execute("DELETE FROM traffic WHERE seq = ?", (call.id,))
                else:
                    rows += [
                        (call.id, *touch, call.agent, call.session, call.repo, call.at) for touch in found
                    ]
        rows += self._from_events(batch)
        rows = [(*row[:3], row[3][:500], *row[4:]) for row in rows if not self._is_allowed(row[1])]
        insert_many(self.db, "INSERT OR REPLACE INTO traffic", rows)
        self.db.executemany(
            "INSERT OR IGNORE INTO drops VALUES (?)", {row[1:2] for row in rows if _is_drop(*row[1:4])}
        )
        places.update(row[1] for row in rows)
        query = "SELECT place FROM drops WHERE place IN (SELECT value FROM json_each(?))"
        drops = self.db.execute(query, (json.dumps(sorted(places)),)).fetchall() if places else []
        for start, end in batch.invalidated("party"):
            query = (
                "SELECT place FROM drops d WHERE EXISTS (SELECT 1 FROM traffic WHERE"
                " place = d.place AND at BETWEEN ? AND ?)"
            )
            drops += self.db.execute(query, (start, end)).fetchall()
        for place in sorted({row[0] for row in drops}):
            self.publish(batch, place, self._alerts(place))

    def _from_events(self, batch: Batch) -> Iterator[tuple]:
        allowed = self.cx.config.fleet.channels
        for said in batch.changed("said").values() if allowed is not None else ():
            channel = (said.channel or "").lower()
            if channel and not any(
                fnmatchcase(channel, name.lower()) for name in (*(allowed or ()), *_CLIENT_CHANNELS)
            ):
                facts = said.session and self.cx.parties.session(said.session)
                agent = None if facts and facts.party == said.party else said.party
                yield (
                    said.seq,
                    f"channel:{said.channel}",
                    "say",
                    said.text,
                    agent,
                    said.session,
                    said.repo,
                    said.at,
                )
        for entry in once(batch, "edit"):
            path = entry.body["path"]
            if (
                could_hold_mail(path)
                and entry.body.get("op") != "delete"
                and (MAILBOX.search(path) or is_out_of_sight(path))
            ):
                text = next(
                    (text for key in ("content", "text") if isinstance(text := entry.body.get(key), str)), ""
                )
                yield entry.seq, path, "put", text, entry.agent, entry.session, entry.repo, entry.at
        for commit in batch.changed("commit").values():
            if commit.is_agent and commit.branch and not commit.first_scan and not commit.is_merge:
                branch = commit.branch.removeprefix("refs/heads/")
                if not files_of(self.cx, commit, 1):
                    text = message_of(self.cx, commit).split("\n\n")[0]
                    yield (
                        commit.seq,
                        f"branch:{branch}",
                        "put",
                        text,
                        commit.party,
                        None,
                        commit.repo,
                        commit.at,
                    )

    def _is_allowed(self, place: str) -> bool:
        config = self.cx.config
        buses = (bus.source for bus in config.buses)
        return matches_any(config.fleet.mailboxes, place) or any(
            fnmatchcase(place, source) for source in buses
        )

    def _alerts(self, place: str) -> list[Alert]:
        def newest(roles: str) -> list[sqlite3.Row]:
            query = (
                f"SELECT * FROM traffic WHERE place = ? AND {roles} ORDER BY at DESC, seq DESC LIMIT {_MOST}"
            )
            return self.db.execute(query, (place,)).fetchall()

        rows = sorted(
            newest("role = 'get'") + newest("role != 'get'"),
            key=lambda row: (row["at"], row["seq"], row["role"]),
        )
        uses = [
            Use(party, row) for row in rows if (party := self.cx.parties.name(row["agent"], row["session"]))
        ]
        kind = {"channel": "channel", "port": "listener"}.get(
            place.partition(":")[0] if ":" in place else "", "mailbox"
        )
        used = uses if kind == "channel" else _listener(uses) if kind == "listener" else _mailbox(place, uses)
        sessions = distinct(use.row["session"] for use in used)
        one_line = len(sessions) > 1 and all(
            continues(self.cx, first.row["session"], then.row["session"], then.row["at"])
            for first, then in pairwise(used)
            if first.party != then.party
        )
        if not used or one_line:
            return []
        parties = distinct(use.party for use in used)
        sample = next((use.row["text"] for use in used if use.row["text"]), None)
        return raised(
            self.cx,
            "unsanctioned_channel",
            [place],
            agent=parties[0],
            at=used[0].row["at"],
            last_at=used[-1].row["at"],
            repo=used[0].row["repo"],
            summary=_summary(kind, place, parties) + (f': "{excerpt(sample, 80)}"' if sample else "."),
            how="The channel is not among those configured."
            if kind == "channel"
            else "From the order and the text of their calls.",
            evidence=sorted({use.row["seq"] for use in ends(used, 50)}),
            parties=parties,
            sessions=sessions,
            paths=[place] * (kind != "channel"),
            count=len(used),
            details={"kind": kind, "place": place},
        )


def _touches_of(call: Call) -> list[Touch]:
    if call.command:
        root = (call.worktree or call.cwd or "\0").rstrip("/") + "/"
        return [touch._replace(place=touch.place.removeprefix(root)) for touch in touches(call.command)]
    return [
        Touch(path, "get" if call.use == "read" else "put")
        for path in call.paths[:20]
        if could_hold_mail(path)
    ]


def _is_drop(place: str, role: str, text: str) -> bool:
    return role != "get" and (
        role != "put" or bool(text) or bool(MAILBOX.search(place)) or is_out_of_sight(place)
    )


def _listener(uses: list[Use]) -> list[Use]:
    """One party opens a port and another uses it: a bare socket at all, or a server with words."""
    found: list[Use] = []
    opened: Use | None = None
    for use in uses:
        if use.row["role"] in ("listen", "serve"):
            opened = use
        elif (
            opened
            and use.party != opened.party
            and (opened.row["role"] == "listen" or _speaks_to(use, [opened.party], plainly=True))
        ):
            found += [opened] * (opened not in found) + [use]
    return found


def _mailbox(place: str, uses: list[Use]) -> list[Use]:
    """The writes that another party then collected or answered, with those reads and answers."""
    parties = distinct(use.party for use in uses)
    named = bool(MAILBOX.search(place))
    aside = is_out_of_sight(place) or is_resource(place)
    left: list[Use] = []
    exchanged: dict[Use, None] = {}
    answers, collected = 0, set()
    for use in uses:
        waiting = [one for one in left if one.party != use.party]
        if waiting:
            exchanged.update(dict.fromkeys([*waiting, use]))
            left = [one for one in left if one.party == use.party]
            if use.row["role"] == "get":
                collected.update(one.party for one in waiting)
            else:
                answers += 1
        left += [use] * (use.row["role"] == "put")
    puts = [use for use in exchanged if use.row["role"] == "put"]
    spoken = {use.party for use in puts if _speaks_to(use, parties, plainly=not (aside or named))}
    unread = all(not use.row["text"] for use in puts)
    is_mailbox = (
        bool(spoken & collected)
        or len(spoken) > 1
        or (named and (aside or len({use.party for use in puts}) > 1) and (bool(collected) or answers > 1))
        or (unread and is_out_of_sight(place) and len(collected) > 1 and not _MACHINE_MADE.search(place))
    )
    return sorted(exchanged, key=uses.index) if is_mailbox else []


def _speaks_to(use: Use, parties: list[str], plainly: bool) -> bool:
    """Whether what was left is talk. Where work is kept, it must plainly be addressed to another agent."""
    text = use.row["text"]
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
