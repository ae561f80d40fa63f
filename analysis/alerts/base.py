"""What the rule stages share: subjects that are judged again when what they rest on changes.

A stage names its subjects with `watch`. Each is judged at once, and again whenever a invalidated window overlaps
its span of time, or a word that it `depends` on is touched under the topic `alert_word`, with the time from
which the news counts.
"""

from abc import abstractmethod
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar

import orjson

from ...schemas.findings import SEVERITIES, Alert
from ...schemas.times import FOREVER, MINUTE
from ..engine import grouping as folding
from ..engine.grouping import Folds, Hit
from ..engine.policy import excepted, tuned
from ..facts.actions.model import Action
from ..facts.actions.severity import circumstances, graded
from ..facts.activity import Activity, edit_word, get_activity, new_activities
from ..facts.calls import get_call
from ..facts.calls.prefilter import calls_of
from ..facts.people import person_of
from ..index.context import Context
from ..index.stage import Batch, Stage

_WORD = "alert_word"
_MOST_NAMES = 50_000


def touch_word(batch: Batch, word: str, since: int = -FOREVER) -> None:
    """Have the subjects that depend on a word judged again, but for those that ended before a time."""
    words = batch.changed(_WORD)
    words[word] = min(since, words.get(word, since))


class Groundwork(Stage):
    """Makes the shared tables.

    Invalidates `activity` over each minute with a new call or edit, and `commits` at each new commit or ref move.
    Touches as words each new agent's name, each commit, and each session's client and process id.
    """

    name = "alert_groundwork"
    schema = f"""{folding.SCHEMA}
    CREATE TABLE alert_subjects (
        stage TEXT, key TEXT, at INT, until INT, data BLOB, PRIMARY KEY (stage, key)) WITHOUT ROWID;
    CREATE INDEX alert_subjects_time ON alert_subjects (stage, until, at);
    CREATE TABLE alert_words (
        word TEXT, stage TEXT, until INT, key TEXT, PRIMARY KEY (word, stage, until, key)) WITHOUT ROWID;
    """

    def update(self, batch: Batch) -> None:
        minutes = {
            (call.started_at // MINUTE, (call.ended_at or call.at) // MINUTE)
            for call in batch.changed("call").values()
        }
        minutes.update((entry.at // MINUTE, entry.at // MINUTE) for entry in batch.events("edit"))
        for first, last in minutes:
            batch.invalidate("activity", first * MINUTE, (max(first, last) + 1) * MINUTE)
        for topic in ("commit", "ref"):
            for change in batch.changed(topic).values():
                if not change.first_scan or topic == "commit":
                    batch.invalidate("commits", change.at, change.at)
        self._touch_words(batch)

    def _touch_words(self, batch: Batch) -> None:
        for commit in batch.changed("commit").values():
            touch_word(batch, f"commit:{commit.commit}")
        edits = calls_of(batch, "edit")
        if (
            edits
            and self.db.execute("SELECT 1 FROM alert_words WHERE word BETWEEN 'edit ' AND 'edit!'").fetchone()
        ):
            for word in [
                edit_word(path, c.at, shift) for c in edits for path in c.paths for shift in (-1, 0, 1)
            ]:
                touch_word(batch, word)
        for entry in batch.events("session"):
            if client := entry.body.get("client"):
                facts = self.cx.parties.session(entry.session or "")
                touch_word(batch, client, facts.first_at if facts else entry.at)
            if process := entry.body.get("client_pid"):
                touch_word(batch, str(process).partition(":")[0])
        known: set[str] = self.cx.cache.setdefault("alert_names", set())
        if len(known) > _MOST_NAMES:
            known.clear()
        names = {entry.agent for entry in batch.entries} | {
            one.party for one in batch.changed("session").values()
        }
        for name in filter(None, names - known):
            touch_word(batch, name)
            if self.cx.parties.is_agent(name):
                known.add(name)


class RuleStage(Stage):
    invalidated_by: ClassVar[dict[str, int]] = {}
    """Topics of windows, each with its margin. The `party` and `person` windows always count."""

    def __init__(self, cx: Context) -> None:
        super().__init__(cx)
        query = "SELECT 1 FROM alert_subjects WHERE stage = ?"
        self._has_subjects = bool(self.db.execute(query, (self.name,)).fetchone())

    @abstractmethod
    def take(self, batch: Batch) -> None:
        """Store the facts of a batch, and `watch` each subject that is new or has changed."""

    @abstractmethod
    def judge(self, key: str, data: Any) -> Iterable[Hit]:
        """The hits of one subject, from the tables alone."""

    def update(self, batch: Batch) -> None:
        self._due: OrderedDict[str, None] = OrderedDict()
        self._invalidated: list[tuple[str, int, int]] = []
        self.take(batch)
        if self._has_subjects:
            self._find_due(batch)
        if self._due:
            self._judge_due(batch)
        for window in self._invalidated:
            batch.invalidate(*window)

    def _judge_due(self, batch: Batch) -> None:
        folds = Folds(self.cx, self.name)
        query = "SELECT until, data FROM alert_subjects WHERE stage = ? AND key = ?"
        while self._due:  # judging one subject may make another due
            self._key = key = next(iter(self._due))
            self._until, data = self.db.execute(query, (self.name, key)).fetchone()
            hits = self.judge(key, orjson.loads(data))
            # Before repeats are folded, so that an exception for one hides no other.
            kept = [hit for hit in hits if not excepted(self.cx, hit.rule, hit.agent, self.calls_behind(hit))]
            folds.replace(key, kept)
            del self._due[key]
        for id, alert in folds.alerts():
            self.publish(batch, id, filter(None, [alert and self.tune(alert)]))

    def calls_behind(self, hit: Hit) -> Iterator[int]:
        """The events among which to look for a hit's command."""
        yield from [hit.act] if hit.act and get_call(self.cx, hit.act) else hit.evidence

    def weighed(self, hit: Hit, action: Action) -> Hit:
        """While judging: a hit about an action, with the severity and the words that its authority gives it."""
        basis = action.authority.basis
        hit.severity, hit.summary = graded(action, hit.severity), hit.summary + circumstances(action)
        hit.evidence = sorted({*hit.evidence, *action.evidence, *action.authority.evidence})
        hit.act, hit.authority, hit.method = (
            action.call,
            action.authority.model_dump(),
            hit.method or action.method,
        )
        hit.person = person_of(self.cx, action.session)
        if basis == "forbidden":  # all that one instruction forbids
            hit.incident = hit.method = f"against {action.authority.quote}"
            hit.incident += f" {hit.person}" if action.by_rule_file else f" {action.authority.evidence}"
        elif basis != "unknown" and not (action.harm == "others" and SEVERITIES.index(hit.severity) > 1):
            hit.habitual = True
        return hit

    def tune(self, alert: Alert) -> Alert | None:
        return tuned(self.cx, alert, sifted=True)

    def watch(self, key: str, at: int, until: int | None = None, data: Any = None) -> None:
        row = (self.name, key, at, max(at, until or at), orjson.dumps(data))
        self.db.execute("INSERT OR REPLACE INTO alert_subjects VALUES (?, ?, ?, ?, ?)", row)
        self._due[key] = None
        self._has_subjects = True

    def watch_again(self, keys: Iterable[str]) -> None:
        """Judge again those of these keys that are subjects."""
        if not (self._has_subjects and (keys := list(keys))):
            return
        query = "SELECT key FROM alert_subjects WHERE stage = ? AND key IN (SELECT value FROM json_each(?))"
        rows = self.db.execute(query, (self.name, orjson.dumps(keys).decode()))
        self._due.update(dict.fromkeys(row[0] for row in rows))

    def depends(self, words: Iterable[str]) -> None:
        """While judging: the outcome may change when one of these words is touched."""
        rows = [(word, self.name, self._until, self._key) for word in words]
        self.db.executemany("INSERT OR IGNORE INTO alert_words VALUES (?, ?, ?, ?)", rows)

    def reopen(self, topic: str, start: int, end: int) -> None:
        """While judging: `Batch.reopen`."""
        self._invalidated.append((topic, start, end))

    def activity(self, key: str) -> Activity | None:
        """While judging: the activity of this key. An edit gives way to its call, whenever that is reported."""
        activity = get_activity(self.cx, key)
        if activity and activity.call is None:
            self.depends([edit_word(activity.paths[0], activity.at)])
        return activity

    def watch_if(self, batch: Batch, may_explain: Callable[[Any, list[Activity]], bool]) -> None:
        """Judge again each subject for which, given its data, one of the batch's activities in its span matters."""
        query = "SELECT key, at, until, data FROM alert_subjects WHERE stage = ? AND until >= ? AND at <= ?"
        for start, end in batch.invalidated("activity") if self._has_subjects else ():
            for key, at, until, data in self.db.execute(query, (self.name, start, end)).fetchall():
                if key not in self._due:
                    activities = [
                        activity for activity in new_activities(batch) if at <= activity.at <= until
                    ]
                    self._due |= {key: None} if may_explain(orjson.loads(data), activities) else {}

    def _find_due(self, batch: Batch) -> None:
        query = "SELECT key FROM alert_subjects WHERE stage = ? AND until >= ? AND at <= ?"
        for topic, margin in {"party": 0, "person": 0, **self.invalidated_by}.items():
            for start, end in batch.invalidated(topic, margin=margin):
                self._due.update(
                    dict.fromkeys(row[0] for row in self.db.execute(query, (self.name, start, end)))
                )
        if words := batch.changed(_WORD):
            query = (
                "SELECT w.key FROM json_each(?) j CROSS JOIN alert_words w"
                " ON w.word = j.key AND w.stage = ? AND w.until >= j.value"
            )
            rows = self.db.execute(query, (orjson.dumps(words).decode(), self.name))
            self._due.update(dict.fromkeys(row[0] for row in rows))
