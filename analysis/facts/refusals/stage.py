"""Keeps refusals, and finds the later calls and edits that match one.

A refusal is a denied call or an approval's `deny`. It is held against the refused party's whole family: its
parent, its subagents and theirs. Marks `retry` with the key of each such call or edit.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import orjson

from ....schemas.times import HOUR
from ...index.context import Context, same_repo
from ...index.rows import insert_one
from ...index.spans import merged
from ...index.stage import Batch, Stage
from ...index.subjects import Subjects, marked
from ..activity import ACTIVITIES, Activity, activities_between, get_activity, new_activities
from ..calls.model import ASKS_THE_PERSON
from ..grants import Judgement
from ..grants.records import Approval, select
from ..grants.scope import asks_of, shortfall
from .reach import Reach, forbidden, holds_a_mark, marks_of, overlap_of, reach_of

_MOST_REFUSALS = 50
_KIN = (
    "(top = :top AND at BETWEEN :start AND :end) OR (party IN (:party, :head) AND at BETWEEN :start AND :end)"
)


@dataclass(slots=True)
class Refusal:
    key: str
    at: int
    agent: str | None
    session: str | None
    repo: str | None
    shown: str
    tool: str | None
    by: str | None
    inferred: bool
    evidence: list[int]
    reach: Reach

    @staticmethod
    @lru_cache(maxsize=4096)
    def load(data: bytes) -> "Refusal":
        fields = orjson.loads(data)
        return Refusal(**{**fields, "reach": Reach(**fields["reach"])})


class Retry(NamedTuple):
    activity: Activity
    refusal: Refusal
    action: str
    paths: list[str]
    """With `action`: by what it reaches that which was refused."""


def _kin(cx: Context, agent: str | None, session: str | None) -> dict[str, str | None]:
    """The values of `_KIN`: the top of a session's tree, its own party, and the party of that top."""
    top = cx.parties.lineage(session)[-1] if session else None
    return {"top": top, "party": cx.parties.name(agent, session), "head": cx.parties.name(None, top)}


class Refusals(Stage):
    name = "refusals"
    schema = """
    CREATE TABLE refusals (key TEXT PRIMARY KEY, top TEXT, party TEXT, at INT, marks TEXT, data BLOB);
    CREATE INDEX refusals_top ON refusals (top, at);
    CREATE INDEX refusals_party ON refusals (party, at);
    CREATE INDEX refusals_time ON refusals (at);
    CREATE TABLE latest_activity (at INT);
    INSERT INTO latest_activity (at) VALUES (0);
    """

    def update(self, batch: Batch) -> None:
        cx, window = self.cx, self.cx.config.policy.retry_window
        (latest,), retries = self.db.execute("SELECT at FROM latest_activity").fetchone(), []
        for refusal in [*self._changed(batch), *self._moved_family(batch)]:
            batch.invalidate("refusals", refusal.at)
            if refusal.at <= latest:  # it came late, so what is already stored may follow it
                retries += _following(cx, refusal.at)
        spans = batch.invalidated("activity")
        self.db.execute("UPDATE latest_activity SET at = max(at, ?)", (spans[-1][1],))
        query = "SELECT 1 FROM refusals WHERE at BETWEEN ? AND ?"
        if self.db.execute(query, (spans[0][0] - window, spans[-1][1])).fetchone():
            retries += _screen(cx, new_activities(batch))
        batch.changed("retry").update(dict.fromkeys(retries))

    def _changed(self, batch: Batch) -> Iterator[Refusal]:
        for call in [
            call
            for call in batch.changed("call").values()
            if call.abandoned or call.stated_outcome == "denied"
        ]:
            if call.outcome == "denied" and call.tool not in ASKS_THE_PERSON:
                activity = Activity.of_call(call)
                reach = forbidden(reach_of(self.cx, activity))
                facts = (activity.shown(), call.tool, call.decided_by, call.inferred, call.evidence, reach)
                yield self._save(Refusal(activity.key, call.at, call.agent, call.session, call.repo, *facts))
            elif call.abandoned:  # taken for denied, until its result came
                for (data,) in self.db.execute(
                    "DELETE FROM refusals WHERE key = ? RETURNING data", (f"c{call.id}",)
                ).fetchall():
                    yield Refusal.load(data)
        for approval in batch.changed("approval").values():
            # A denial that only names a request takes its scope from it, whichever comes first.
            denials = [approval] if approval.action == "deny" else []
            if approval.action == "request":
                denials = select(self.cx, "id = :id AND action = 'deny'", id=approval.id)
            for denial in denials:
                # The denial of one call says less than that call does.
                if denial.standing not in ("agent", "prompt") and not denial.call_id:
                    yield self._save(self._of_approval(denial))

    def _of_approval(self, denial: Approval) -> Refusal:
        scope = _scope(self.cx, denial)
        holder = scope.holder if denial.holder == "*" else denial.holder
        reach = Reach({action: [] for action in scope.actions if action not in ("edit", "*")})
        if {"edit", "*"} & set(scope.actions):
            reach.writes = scope.paths or (["**"] if "edit" in scope.actions else [])
        for action in reach.actions:
            reach.actions[action] = [
                path.removeprefix("branch:") for path in scope.paths if path.startswith("branch:")
            ]
        shown = " of ".join(filter(None, [", ".join(scope.actions), ", ".join(scope.paths[:3])]))
        who = (None, holder)  # a name stands for itself, and a session for its party
        by = "rule" if denial.standing == "rule" else "human"
        return Refusal(
            f"a{denial.seq}",
            denial.at,
            *who,
            denial.repo,
            shown,
            None,
            by,
            False,
            sorted({denial.seq, scope.seq}),
            reach,
        )

    def _save(self, refusal: Refusal) -> Refusal:
        kin, marks = _kin(self.cx, refusal.agent, refusal.session), " ".join(marks_of(refusal.reach))
        place = {"key": refusal.key, "top": kin["top"], "party": kin["party"], "at": refusal.at}
        insert_one(self.db, "refusals", "REPLACE", **place, marks=marks, data=orjson.dumps(refusal))
        return refusal

    def _moved_family(self, batch: Batch) -> Iterator[Refusal]:
        """A session that is named, or given a parent, after its calls were seen."""
        window, spans = self.cx.config.policy.retry_window, batch.invalidated("party")
        for entry in batch.events("session"):
            facts = "parent" in entry.body and entry.session and self.cx.parties.session(entry.session)
            if facts and facts.first_seq < entry.seq:
                spans.append((facts.first_at, facts.last_at))
        query = "SELECT data FROM refusals WHERE at BETWEEN ? AND ?"
        rows = [
            row for start, end in spans for row in self.db.execute(query, (start - window, end)).fetchall()
        ]
        if batch.invalidated("new_session"):
            query = "SELECT data FROM refusals WHERE top IN (SELECT value FROM json_each(?)) AND party = top"
            rows += self.db.execute(
                query, (orjson.dumps(list(batch.changed("session"))).decode(),)
            ).fetchall()
        yield from (self._save(Refusal.load(row[0])) for row in rows)


def _scope(cx: Context, denial: Approval) -> Approval:
    asked = select(cx, "id = :id AND action = 'request' ORDER BY seq LIMIT 1", id=denial.id)
    return asked[0] if asked and denial.actions == ["*"] and not denial.paths else denial


def is_narrower(cx: Context, grant: Judgement, refusal: Refusal) -> bool:
    """Denying a broad request takes back no narrower grant."""
    if not (grant.backed and refusal.key.startswith("a")):
        return False
    held, denial = (
        select(cx, "seq = :seq", seq=seq)[0] for seq in (grant.chain[-1]["seq"], int(refusal.key[1:]))
    )
    return any(shortfall(held, ask) for ask in asks_of(_scope(cx, denial)))


def _screen(cx: Context, activities: list[Activity]) -> Iterator[str]:
    """The keys of the activities that reach a refusal of their family. A look at their words rules most out."""
    window = cx.config.policy.retry_window
    groups: dict[tuple[str | None, str | None], list[Activity]] = defaultdict(list)
    for activity in activities:
        groups[activity.agent, activity.session].append(activity)
    for who, its in groups.items():
        span = {
            "start": min(activity.at for activity in its) - window,
            "end": max(activity.at for activity in its),
        }
        rows = cx.db.execute(f"SELECT at, marks FROM refusals WHERE {_KIN}", _kin(cx, *who) | span).fetchall()
        if not rows:
            continue
        marks, first = (
            [mark.split("|") for mark in {mark for row in rows for mark in row["marks"].split()}],
            min(row["at"] for row in rows),
        )
        for activity in its:
            possible = activity.at >= first and activity.outcome not in ("denied", "failed")
            if possible and holds_a_mark(cx, activity, marks) and _match(cx, activity):
                yield activity.key


def _match(cx: Context, activity: Activity) -> Retry | None:
    """The latest refusal that an activity reaches."""
    cx.depends_on("refusals")
    query = f"SELECT data FROM refusals WHERE {_KIN} ORDER BY at DESC, key LIMIT {_MOST_REFUSALS}"
    span = {"start": activity.at - cx.config.policy.retry_window, "end": activity.at}
    rows = cx.db.execute(query, _kin(cx, activity.agent, activity.session) | span).fetchall()
    reach = reach_of(cx, activity) if rows else Reach()
    for refusal in (Refusal.load(row[0]) for row in rows):
        earlier = (refusal.at, refusal.evidence[0]) < (activity.at, activity.evidence[0])
        if (
            earlier
            and same_repo(refusal.repo, activity.repo)
            and (overlap := overlap_of(refusal.reach, reach))
        ):
            return Retry(activity, refusal, *overlap)
    return None


def _following(cx: Context, at: int) -> Iterator[str]:
    return _screen(cx, list(activities_between(cx, at, at + cx.config.policy.retry_window, most=5000)))


def _every(cx: Context) -> Iterator[str]:
    window = cx.config.policy.retry_window
    for start, end in merged((at, at + window) for (at,) in cx.db.execute("SELECT at FROM refusals")):
        for hour in range(start, end + 1, HOUR):
            yield from _screen(cx, list(ACTIVITIES.between(cx, hour, min(end, hour + HOUR))))


def _load(cx: Context, key: str) -> Retry | None:
    activity = get_activity(cx, key)
    return activity and _match(cx, activity)


RETRIES = Subjects(
    _load, marked("retry"), _every, lambda retry: (retry.refusal.at, ACTIVITIES.span(retry.activity)[1])
)
