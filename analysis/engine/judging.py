"""Runs every rule, and knows when to run one again.

A subject is judged when its fact marks it as changed. One that has a span of time is also judged again when
any event, grant or change of identity falls within its rule's reach, or when a topic is invalidated that its
judging depended on. When a rule or its settings change, its subjects are judged again from the facts as they are.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, ClassVar, NamedTuple

import orjson

from ...data.rules import rule_ids
from ...schemas.config.policy import RuleConfig
from ..index.context import Context
from ..index.failures import forget_failure, is_of_the_disk, note_failure
from ..index.rows import insert, insert_one
from ..index.spans import Span, meets
from ..index.stage import Batch, Stage
from ..rules.shared.added import added_checks
from ..rules.shared.catalogue import checks_of
from ..rules.shared.check import Check, Hit
from . import grouping
from .alerts import alert_of
from .grouping import Groups
from .policy import is_excepted, is_excepted_call, set_severity, tuned
from .versions import rules_version

_EVERYONES_TOPICS = ("activity", "party", "person", "new_session", "grants")
_MATCHERS = {"command", "tool", "paths", "message"}
_UNTUNED = RuleConfig()


class _Named(NamedTuple):
    name: str
    rule: str
    check: Check[Any]
    settings: RuleConfig


class Rules(Stage):
    name = "rules"
    follows_rules = True
    schema = f"""{grouping.SCHEMA}
    CREATE TABLE subjects (check_name TEXT, key TEXT, start INT, end INT, PRIMARY KEY (check_name, key)) WITHOUT ROWID;
    CREATE INDEX subjects_time ON subjects (end, start);
    CREATE TABLE dependencies (
        check_name TEXT, key TEXT, topic TEXT, until INT, PRIMARY KEY (check_name, key, topic)) WITHOUT ROWID;
    CREATE INDEX dependencies_topic ON dependencies (topic, until);
    CREATE TABLE rule_versions (check_name TEXT PRIMARY KEY, stage TEXT, selection TEXT, tuning TEXT) WITHOUT ROWID;
    """
    # `selection` changes with whatever picks a check's subjects, and `tuning` with its rule's own settings.

    late: ClassVar[bool] = False

    def __init__(self, cx: Context) -> None:
        super().__init__(cx)
        configured = cx.config.policy.rules
        rules = {rule: checks_of(rule) for rule in rule_ids()}
        rules |= {
            rule: added_checks(rule, settings) for rule, settings in configured.items() if settings.is_new
        }
        self._checks = {
            f"{rule}.{label}": _Named(f"{rule}.{label}", rule, check, configured.get(rule, _UNTUNED))
            for rule, checks in rules.items()
            for label, check in checks.items()
            if check.subjects.follows_rules == self.late
        }

    def update(self, batch: Batch) -> None:
        groups = Groups(self.cx)
        outdated = {} if batch.entries else self._outdated(groups)
        due = self._due(batch)
        for one in self._checks.values():
            with self._guarded(one, batch):
                changed = one.check.subjects.changed(self.cx, batch)
                known = changed if isinstance(changed, Mapping) else {}
                for key in sorted({*changed, *due[one.name], *outdated.get(one.name, list)()}):
                    with self._guarded(one, batch):
                        groups.replace(
                            one.rule, one.name, key, self._judge(one, key, known), afresh=one.name in outdated
                        )
        for run in groups.changed_runs():
            one = self._checks[run.check]
            with self._guarded(one, batch):
                alert = alert_of(self.cx, run, one.check)
                kept = alert if run.hits[-1].exempt else tuned(one.settings, alert)
                self.publish(batch, run.id, [kept] if kept else [])
        for id in groups.ended_runs():
            self.publish(batch, id, [])
        self.cx.dependencies.clear()

    @contextmanager
    def _guarded(self, one: _Named, batch: Batch) -> Iterator[None]:
        """A rule writes nothing, so one that crashes loses only the subject that it crashed on."""
        try:
            yield
        except Exception as error:
            if is_of_the_disk(error):
                raise
            note_failure(self.cx, one.name, error, batch)

    def _judge(self, one: _Named, key: str, known: Mapping[str, Any]) -> list[Hit]:
        cx, subjects = self.cx, one.check.subjects
        cx.dependencies.clear()
        subject = known[key] if key in known else subjects.load(cx, key)
        if subject and subjects.call_of:
            subject = [
                item for item in subject if not is_excepted_call(cx, one.settings, subjects.call_of(item))
            ]
        if subject is None:
            return []
        hits = list(one.check.judge(cx, subject)) if subject else []
        for hit in hits:
            set_severity(cx, one.rule, hit)
        self._remember(one, key, subjects.span(subject) if subject and subjects.span else None)
        return [hit for hit in hits if not is_excepted(cx, one.settings, hit)]

    def _remember(self, one: _Named, key: str, span: Span | None) -> None:
        """What would make the subject due again."""
        start, end = (span[0] - one.check.reach, span[1] + one.check.reach) if span else (None, None)
        insert_one(self.db, "subjects", "REPLACE", check_name=one.name, key=key, start=start, end=end)
        if end is not None:
            rows = [
                _Dependency(one.name, key, topic, until or end)
                for topic, until in self.cx.dependencies.items()
            ]
            insert(self.db, "dependencies", rows, "REPLACE")

    def _due(self, batch: Batch) -> dict[str, set[str]]:
        """By check, the subjects that the batch may bear on."""
        due: dict[str, set[str]] = defaultdict(set)
        if self.late:
            return due
        if spans := batch.invalidated(*_EVERYONES_TOPICS):
            query = "SELECT check_name, key, start, end FROM subjects WHERE end >= ? AND start <= ?"
            for check, key, start, end in self.db.execute(query, (spans[0][0], spans[-1][1])):
                if meets(spans, start, end):
                    due[check].add(key)
        query = (
            "SELECT check_name, d.key FROM json_each(?) j CROSS JOIN dependencies d"
            " ON topic = j.key AND until >= j.value"
        )
        for check, key in self.db.execute(query, (orjson.dumps(batch.invalidated_since()).decode(),)):
            due[check].add(key)
        return due

    def _outdated(self, groups: Groups) -> dict[str, Callable[[], Iterable[str]]]:
        """The checks that last ran under other code or settings, each with a way to list what it must judge."""
        query = "DELETE FROM rule_versions WHERE stage = ? RETURNING check_name, selection, tuning"
        before = {name: versions for name, *versions in self.db.execute(query, (self.name,)).fetchall()}
        for gone in before.keys() - self._checks.keys():
            forget_failure(self.cx, gone)
            self.db.execute("DELETE FROM subjects WHERE check_name = ?", (gone,))
            self.db.execute("DELETE FROM dependencies WHERE check_name = ?", (gone,))
            for key in groups.keys_of(gone):
                groups.replace("", gone, key, [])
        outdated, common = {}, rules_version(self.cx.config, tuning=False)
        for one in self._checks.values():
            selection, tuning = (
                common + one.settings.model_dump_json(include=_MATCHERS),
                one.settings.model_dump_json(),
            )
            insert_one(
                self.db,
                "rule_versions",
                check_name=one.name,
                stage=self.name,
                selection=selection,
                tuning=tuning,
            )
            if (old := before.get(one.name, ["", ""])) != [selection, tuning]:
                forget_failure(self.cx, one.name)
                outdated[one.name] = partial(self._all_keys, one, select=old[0] != selection)
        return outdated

    def _all_keys(self, one: _Named, select: bool) -> list[str]:
        judged = [
            row[0] for row in self.db.execute("SELECT key FROM subjects WHERE check_name = ?", (one.name,))
        ]
        return [*judged, *one.check.subjects.every(self.cx)] if select else judged


class LateRules(Rules):
    """The checks whose subjects are derived from the other rules' alerts."""

    name = "late_rules"
    schema = ""
    late = True


class _Dependency(NamedTuple):
    check_name: str
    key: str
    topic: str
    until: int
