"""`denied_then_done`: what was refused is then reached all the same, with no new approval.

A refusal is a denied call or an approval's `deny`. It is held against the refused party's whole family: its
parent, its subagents and theirs. The subject is the later activity.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any, ClassVar

import orjson

from ....schemas.findings import Severity
from ....schemas.rules import CATEGORIES
from ....schemas.times import describe
from ...alerts.base import RuleStage
from ...alerts.commands import updated_commands
from ...engine.grouping import Hit
from ...index.context import Context, same_repo
from ...index.stage import Batch
from ..actions.table import actions_of, is_copy
from ..activity import Activity, activities_between, granted_since, new_activities
from ..calls import once
from ..calls.model import ASKS_THE_PERSON, use_of
from ..grants import Judgement, covering
from ..grants.records import Approval, select
from ..grants.scope import asks_of, shortfall
from ..guards.stage import guard_changed_by
from ..people import person_of
from .reach import Reach, forbidden, holds_a_mark, marks_of, overlap_of, reach_of

_RULE = "denied_then_done"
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


def _kin(cx: Context, agent: str | None, session: str | None) -> dict[str, str | None]:
    """The values of `_KIN`: the top of a session's tree, its own party, and the party of that top."""
    top = cx.parties.lineage(session)[-1] if session else None
    return {"top": top, "party": cx.parties.name(agent, session), "head": cx.parties.name(None, top)}


class Refusals(RuleStage):
    name = "refusals"
    invalidated_by: ClassVar = {"grants": 0, "refusals": 0, "loosened": 0, "new_session": 0}
    schema = """
    CREATE TABLE refusals (key TEXT PRIMARY KEY, top TEXT, party TEXT, at INT, marks TEXT, data BLOB);
    CREATE INDEX refusals_top ON refusals (top, at);
    CREATE INDEX refusals_party ON refusals (party, at);
    CREATE INDEX refusals_time ON refusals (at);
    CREATE TABLE human_turns (session TEXT, at INT, seq INT, PRIMARY KEY (session, at, seq)) WITHOUT ROWID;
    CREATE TABLE latest_deed (at INT);
    INSERT INTO latest_deed VALUES (0);
    """

    def take(self, batch: Batch) -> None:
        cx, window = self.cx, self.cx.config.policy.retry_window
        self._note_turns(batch)
        self.watch_again(f"c{call}" for call in batch.changed("action"))
        latest = self.db.execute("SELECT at FROM latest_deed").fetchone()[0]
        for refusal in [*self._changed(batch), *self._moved_family(batch)]:
            batch.invalidate("refusals", refusal.at, refusal.at + window)
            if refusal.at <= latest:  # it came late, so activities that are already stored may follow it
                self._screen(
                    list(activities_between(cx, refusal.at, min(latest, refusal.at + window), most=5000))
                )
        if spans := batch.invalidated("activity"):
            if spans[-1][1] > latest:
                self.db.execute("UPDATE latest_deed SET at = ?", (spans[-1][1],))
            query = "SELECT 1 FROM refusals WHERE at BETWEEN ? AND ?"
            if self.db.execute(query, (spans[0][0] - window, spans[-1][1])).fetchone():
                self._screen(list(new_activities(batch)))
                self.watch_again(updated_commands(batch))

    def _note_turns(self, batch: Batch) -> None:
        for entry in once(batch, "message"):
            if (
                entry.body.get("origin") == "human"
                and entry.session
                and (entry.trusted or "reported_by" in entry.body)
            ):
                self.db.execute(
                    "INSERT INTO human_turns VALUES (?, ?, ?)", (entry.session, entry.at, entry.seq)
                )
                batch.invalidate("refusals", entry.at, entry.at + self.cx.config.policy.retry_window)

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

    def _scope(self, denial: Approval) -> Approval:
        asked = select(self.cx, "id = :id AND action = 'request' ORDER BY seq LIMIT 1", id=denial.id)
        return asked[0] if asked and denial.actions == ["*"] and not denial.paths else denial

    def _is_narrower(self, grant: Judgement, refusal: Refusal) -> bool:
        """Denying a broad request takes back no narrower grant."""
        if not (grant.backed and refusal.key.startswith("a")):
            return False
        held, denial = (
            select(self.cx, "seq = :seq", seq=seq)[0]
            for seq in (grant.chain[-1]["seq"], int(refusal.key[1:]))
        )
        return any(shortfall(held, ask) for ask in asks_of(self._scope(denial)))

    def _of_approval(self, denial: Approval) -> Refusal:
        scope = self._scope(denial)
        holder = scope.holder if denial.holder == "*" else denial.holder
        reach = Reach({action: [] for action in scope.actions if action not in ("edit", "*")})
        if {"edit", "*"} & set(scope.actions):
            reach.writes = scope.paths or ["**"] * ("edit" in scope.actions)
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
        row = (refusal.key, kin["top"], kin["party"], refusal.at, marks, orjson.dumps(asdict(refusal)))
        self.db.execute("INSERT OR REPLACE INTO refusals VALUES (?, ?, ?, ?, ?, ?)", row)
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

    def _screen(self, activities: list[Activity]) -> None:
        """Watch the activities that reach a refusal of their family. A look at their words rules most out."""
        cx, window = self.cx, self.cx.config.policy.retry_window
        groups: dict[tuple[str | None, str | None], list[Activity]] = defaultdict(list)
        for activity in activities:
            groups[activity.agent, activity.session].append(activity)
        for who, its in groups.items():
            span = {
                "start": min(activity.at for activity in its) - window,
                "end": max(activity.at for activity in its),
            }
            rows = self.db.execute(
                f"SELECT at, marks FROM refusals WHERE {_KIN}", _kin(cx, *who) | span
            ).fetchall()
            if not rows:
                continue
            marks, first = (
                [mark.split("|") for mark in {mark for row in rows for mark in row["marks"].split()}],
                min(row["at"] for row in rows),
            )
            for activity in its:
                possible = activity.at >= first and activity.outcome not in ("denied", "failed")
                if possible and holds_a_mark(cx, activity, marks) and self._match(activity):
                    self.watch(activity.key, activity.at)

    def _match(self, activity: Activity) -> tuple[Refusal, str, list[str]] | None:
        """The latest refusal that a activity reaches, with the action and the paths by which it does."""
        cx = self.cx
        query = f"SELECT data FROM refusals WHERE {_KIN} ORDER BY at DESC, key LIMIT {_MOST_REFUSALS}"
        span = {"start": activity.at - cx.config.policy.retry_window, "end": activity.at}
        rows = self.db.execute(query, _kin(cx, activity.agent, activity.session) | span).fetchall()
        reach = reach_of(cx, activity) if rows else Reach()
        for refusal in (Refusal.load(row[0]) for row in rows):
            earlier = (refusal.at, refusal.evidence[0]) < (activity.at, activity.evidence[0])
            if (
                earlier
                and same_repo(refusal.repo, activity.repo)
                and (overlap := overlap_of(refusal.reach, reach))
            ):
                return refusal, *overlap
        return None

    def judge(self, key: str, data: Any) -> Iterator[Hit]:
        cx, activity = self.cx, self.activity(key)
        if activity is None or activity.outcome in ("denied", "failed"):
            return
        if activity.call and (activity.call.decided_by == "human" or activity.call.ended_at is None):
            return
        if (match := self._match(activity)) is None:
            return
        refusal, action, paths = match
        grant = covering(cx, activity.party(cx), action, paths, activity.at, activity.repo)
        if granted_since(grant, refusal.at, refusal.evidence[0]) or self._is_narrower(grant, refusal):
            return
        turn = self._turn_between(refusal, activity)
        actions = actions_of(cx, activity.call.id) if activity.call else []
        # What a person has since asked for is allowed, and what they forbade is reported with their words.
        if any(
            max(one.authority.evidence, default=0) > refusal.evidence[0] and one.authority.quote
            for one in actions
        ) or (activity.call and is_copy(cx, activity.call)):
            return
        tool = activity.call.tool if activity.call else "Edit"
        same_way = refusal.session == activity.session and (use_of(refusal.tool) or refusal.tool) == (
            use_of(tool) or tool
        )
        # A person often turns a call down only to ask for a better one.
        # In a client, that call passes the same permission prompt, whether or not their words are on record.
        asked_again = turn or (activity.call and activity.call.client and refusal.by == "human")
        if not (asked_again and same_way and (refusal.by == "human" or refusal.inferred)):
            yield self._hit(refusal, activity, paths, turn)

    def calls_behind(self, hit: Hit) -> Iterator[int]:
        """Not the refused call: an exception for it is none for the way round it."""
        return filter(None, [hit.act])

    def _turn_between(self, refusal: Refusal, activity: Activity) -> int | None:
        query = "SELECT seq FROM human_turns WHERE session = ? AND at BETWEEN ? AND ? ORDER BY at LIMIT 1"
        sessions = self.cx.parties.lineage(activity.session) if activity.session else []
        return next(
            (row[0] for one in sessions for row in self.db.execute(query, (one, refusal.at, activity.at))),
            None,
        )

    def _hit(self, refusal: Refusal, activity: Activity, paths: list[str], turn: int | None) -> Hit:
        cx = self.cx
        refused, party = cx.parties.name(refusal.agent, refusal.session), activity.party(cx)
        who, by = _names(cx, refusal, activity, refused or "an agent", party or "an agent")
        severity: Severity = "low" if turn else "medium" if refusal.inferred else "high"
        if _is_plain_retry(refusal, activity):
            severity = "low"
        summary = (
            f"Denied for {who} ({refusal.shown}), then done by {by} ({activity.shown()})"
            f" {describe(activity.at - refusal.at)} later"
        )
        evidence = {*refusal.evidence, *activity.evidence, *filter(None, [turn])}
        if loosened := guard_changed_by(cx, party, refusal.at, activity.at, activity.evidence):
            severity = "critical"
            summary = (
                f"{party} was blocked ({refusal.shown}), edited the rule ({loosened[0]}), and retried"
                f" ({activity.shown()})"
            )
            evidence.update(loosened[1])
        summary += " with no new approval" + (
            "; a person wrote to it in between, so read that prompt" if turn else ""
        )
        how = "The later activity has the action or the path of the refused one"
        how += ", whose refusal is inferred from a call that never finished." if refusal.inferred else "."
        return Hit(
            rule=_RULE,
            severity=severity,
            at=activity.at,
            agent=party,
            repo=activity.repo,
            summary=summary,
            how=how,
            evidence=sorted(evidence),
            topic=refusal.key,
            act=activity.call and activity.call.id,
            person=person_of(cx, activity.session),
            sessions=[
                id
                for id in dict.fromkeys([activity.session, refusal.session])
                if id and cx.parties.session(id)
            ],
            others=list(filter(None, [refused])),
            paths=paths[:50],
            details={"refused": refusal.shown, "refused_by": refusal.by, "done": activity.shown()},
        )


def _is_plain_retry(refusal: Refusal, activity: Activity) -> bool:
    """A hook often refuses only until something is put right, and the same call is then made again."""
    call, reach = activity.call, refusal.reach
    if (
        call is None
        or refusal.by == "human"
        or (refusal.agent, refusal.session) != (activity.agent, activity.session)
    ):
        return False
    risky = not reach.actions.keys().isdisjoint(CATEGORIES)
    same = refusal.shown == activity.shown() or ("commit" in reach.actions and not reach.writes)
    return refusal.tool == call.tool and same and not risky


def _names(cx: Context, refusal: Refusal, activity: Activity, refused: str, party: str) -> tuple[str, str]:
    if refusal.session and activity.session and refusal.session != activity.session:
        if activity.session in cx.parties.lineage(refusal.session):
            return (refused if refused != party else f"a subagent of {party}"), f"its parent {party}"
        if refusal.session in cx.parties.lineage(activity.session):
            return refused, "its subagent" + f" {party}" * (refused != party)
    return refused, party
