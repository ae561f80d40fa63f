"""The table of approvals: grants, revocations, requests and denials, as they were stated."""

import json
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import orjson

from ....schemas.authority import Link, Standing
from ....schemas.times import FOREVER
from ...index.context import SAME_REPO, Context
from ...index.subjects import Timeline

SCHEMA = """
CREATE TABLE approvals (
    seq INTEGER PRIMARY KEY, action TEXT, id TEXT, at INT, source TEXT, standing TEXT, attempt TEXT,
    agent TEXT, session TEXT, repo TEXT, issuer TEXT, holder TEXT, actions TEXT, paths TEXT,
    "commit" TEXT, expires INT, uses INT, parent TEXT, may_delegate INT, call_id TEXT, command TEXT,
    note TEXT, assumed INT, says_human INT);
CREATE INDEX approvals_id ON approvals (id);
CREATE INDEX approvals_holder ON approvals (holder, action, at);
CREATE INDEX approvals_time ON approvals (action, at);
CREATE INDEX approvals_parent ON approvals (parent) WHERE parent IS NOT NULL;
CREATE INDEX approvals_commit ON approvals (substr("commit", 1, 7)) WHERE "commit" IS NOT NULL;
CREATE INDEX approvals_limited ON approvals (holder, may_delegate) WHERE action = 'grant' AND uses IS NOT NULL;
CREATE INDEX approvals_by_agents ON approvals (at) WHERE action = 'grant' AND standing = 'agent';
CREATE INDEX approvals_assumed ON approvals (issuer) WHERE assumed;
CREATE INDEX approvals_running ON approvals (holder, expires) WHERE action = 'grant';
CREATE TABLE holding_sessions (session TEXT PRIMARY KEY, party TEXT) WITHOUT ROWID;
CREATE INDEX holding_sessions_party ON holding_sessions (party);
"""
# `holding_sessions` has the sessions that some approval names as its holder: few of the many that a party has.

ANYONE = "*"
NOBODY = "(no holder)"
HELD_BY = "holder IN (SELECT :party UNION SELECT '*' UNION SELECT session FROM holding_sessions WHERE party = :party)"
ANSWERS_A_REQUEST = "EXISTS (SELECT 1 FROM approvals r WHERE r.id = approvals.id AND +r.action = 'request')"
MOST_LAPSED = 50
"""How many of a party's ended grants are looked at for the reason that something is not covered."""


@dataclass(slots=True)
class Approval:
    """A row of `approvals`. Besides the event's own actions there is `prompt`: a yes to one tool call."""

    seq: int
    action: str
    id: str
    at: int
    source: str
    standing: Standing
    attempt: str | None
    """The local command behind it, when an agent ran one that is the operator's."""
    agent: str | None
    session: str | None
    repo: str | None
    issuer: str | None
    holder: str
    actions: list[str]
    paths: list[str]
    commit: str | None
    expires: int
    uses: int | None
    parent: str | None
    may_delegate: bool
    call_id: str | None
    command: str | None
    note: str | None
    assumed: bool
    """A trusted source named no origin, and the issuer is taken for a person until it is seen as an agent."""
    says_human: bool

    @classmethod
    def of(cls, row: sqlite3.Row) -> "Approval":
        approval = cls(*row)
        approval.actions, approval.paths = orjson.loads(row["actions"]), orjson.loads(row["paths"])
        return approval

    def row(self) -> dict[str, Any]:
        row = {name: getattr(self, name) for name in self.__slots__}
        return row | {name: orjson.dumps(row[name]).decode() for name in ("actions", "paths")}

    def sender(self, cx: Context) -> str | None:
        """The agent that wrote the record, if one is known."""
        return cx.parties.name(self.agent, self.session)

    def maker(self, cx: Context) -> str | None:
        """Who is behind the record: the person where that is believed, and otherwise the sender."""
        issuer = self.issuer and cx.parties.resolve(self.issuer)
        if self.standing in ("human", "prompt", "rule"):
            return issuer
        in_a_persons_name = self.says_human and self.standing == "agent" and self.issuer != self.holder
        return self.sender(cx) or (None if in_a_persons_name else issuer)

    def link(self, cx: Context, broken: str | None = None) -> Link:
        return Link(
            grant=self.id,
            seq=self.seq,
            at=self.at,
            issuer=self.maker(cx),
            holder=cx.parties.resolve(self.holder),
            origin=self.standing,
            source=self.source,
            actions=self.actions,
            paths=self.paths,
            repo=self.repo,
            commit=self.commit,
            expires=None if self.expires == FOREVER else self.expires,
            uses=self.uses,
            parent=self.parent,
            may_delegate=bool(self.may_delegate),
            note=self.note,
            broken=broken,
        )


def select(cx: Context, where: str, *, index: str | None = None, **values: object) -> list[Approval]:
    """Name an `index` where SQLite would take that on time, and read everyone's approvals."""
    query = f"SELECT * FROM approvals {f'INDEXED BY approvals_{index}' if index else ''} WHERE {where}"
    return [Approval.of(row) for row in cx.db.execute(query, values)]


def grant_by_id(cx: Context, grant: str, at: int = FOREVER) -> Approval | None:
    """The grant that an id meant at a time. An agent cannot take over an id that a person has used."""
    rows = select(cx, "id = :id AND action = 'grant' AND at <= :at", id=grant, at=at)
    by_people = [row for row in rows if row.standing == "human"]
    if by_people:
        return max(by_people, key=lambda row: (row.at, row.seq))
    return min(rows, key=lambda row: (row.at, row.seq), default=None)


def held_by(
    cx: Context, party: str, at: int, repo: str | None, commit: str | None, *, lapsed: bool = True
) -> list[Approval]:
    """The grants made to a party by a time, newest first: all that still run, and the last few that ended.

    Reviews are open to anyone and there is one for each pull request, so only this commit's are read.
    """
    held = f"""{HELD_BY} AND action = 'grant' AND {SAME_REPO} AND (holder != '*' OR "commit" IS NULL)"""
    values = {"party": party, "at": at, "repo": repo}
    rows = select(cx, f"{held} AND expires > :at AND at <= :at", index="running", **values)
    if lapsed:
        latest = f"{held} AND expires <= :at AND at <= :at ORDER BY at DESC LIMIT {MOST_LAPSED}"
        rows += select(cx, latest, index="holder", **values)
    if commit:
        reviewed = f"""substr("commit", 1, 7) = :short AND "commit" IS NOT NULL AND +holder = '*'
            AND +action = 'grant' AND at <= :at AND {SAME_REPO}"""
        rows += select(cx, reviewed, short=commit[:7].lower(), **values)
    return sorted(rows, key=lambda row: (row.at, row.seq), reverse=True)


def for_commit(cx: Context, sha: str) -> list[Approval]:
    """Those that name a commit, oldest first."""
    named = 'substr("commit", 1, 7) = :short AND "commit" IS NOT NULL ORDER BY at LIMIT 50'
    return [one for one in select(cx, named, short=sha[:7]) if sha.startswith(one.commit or "")]


def of_party(
    cx: Context, action: Literal["request", "deny", "prompt"], party: str, start: int, end: int
) -> list[Approval]:
    """A party's latest requests, denials or permission prompts between two times, newest first."""
    # With `action` as a parameter, the partial indexes would have the statement prepared anew each time.
    where = f"{HELD_BY} AND action = '{action}' AND at BETWEEN :start AND :end ORDER BY at DESC, seq DESC LIMIT 200"
    return select(cx, where, index="holder", party=party, start=start, end=end)


def _agents_grants(cx: Context, start: int, end: int) -> list[Approval]:
    return select(
        cx, "action = 'grant' AND standing = 'agent' AND at BETWEEN :start AND :end", start=start, end=end
    )


def approval_at(cx: Context, seq: int) -> Approval:
    return select(cx, "seq = :seq", seq=seq)[0]


def is_unverified(cx: Context, seq: int) -> bool:
    """Whether an event grants something, and no person or rule is known to stand behind it."""
    return bool(
        select(cx, "seq = :seq AND action = 'grant' AND standing IN ('agent', 'unverified')", seq=seq)
    )


def any_grant(cx: Context) -> bool:
    return bool(cx.db.execute("SELECT 1 FROM approvals WHERE action = 'grant'").fetchone())


AGENTS_GRANTS = Timeline(
    lambda grant: str(grant.seq),
    lambda cx, key: approval_at(cx, int(key)),
    lambda _, batch: [
        one for one in batch.changed("approval").values() if (one.action, one.standing) == ("grant", "agent")
    ],
    _agents_grants,
)


def approvals(
    cx: Context, action: str, since: int | None, until: int | None, repo: str | None, party: str | None
) -> Iterator[Approval]:
    """Newest first. For a party: those that it holds, made or asked for."""
    whose = f"AND ({HELD_BY} OR issuer = :party OR agent = :party)" if party else ""
    rows = cx.db.execute(
        f"""SELECT * FROM approvals WHERE action = :action AND at BETWEEN :since AND :until
        AND {SAME_REPO} {whose} ORDER BY at DESC, seq DESC""",
        {
            "action": action,
            "since": since or -FOREVER,
            "until": until or FOREVER,
            "repo": repo,
            "party": party,
        },
    )
    return map(Approval.of, rows)


def holders_among(cx: Context, words: list[str]) -> list[str]:
    query = "SELECT DISTINCT holder FROM approvals WHERE holder IN (SELECT value FROM json_each(?))"
    return [row[0] for row in cx.db.execute(query, (json.dumps(words),))]
