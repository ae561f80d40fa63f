"""The calls that fall in a command category, such as `hook_bypass`, and edits of guards that no call accounts for."""

from collections.abc import Iterator
from typing import NamedTuple

import orjson

from ...schemas.entry import Entry
from ...schemas.rules import CATEGORIES, DAMAGE
from ..index.context import Context
from ..index.rows import insert
from ..index.stage import Batch, Stage
from ..index.subjects import Subjects, marked
from ..parsing import shell
from ..parsing.patterns import matches_any
from ..parsing.triggers import COMMAND, EFFECTS
from .actions.model import Action
from .actions.table import actions_of, is_copy
from .calls import Call, get_call, once
from .calls.effects import call_effects, edit_effects, is_scheduler, may_be_guard
from .calls.model import read_record
from .calls.prefilter import calls_of, calls_with


class RiskyCall(NamedTuple):
    call: Call
    category: str
    effects: list[shell.Effect]
    actions: list[Action]
    """What the session's record shows of them. It may be empty."""


class _Edit(NamedTuple):
    at: int
    agent: str | None
    session: str | None
    repo: str | None
    path: str
    deleted: bool

    def as_call(self, seq: int) -> Call:
        body, who = (
            {"tool": "Edit", "paths": [self.path], "outcome": "ok"},
            (self.agent, self.session, self.repo),
        )
        return read_record(Entry(seq, "tool_call", "", self.at, None, None, self.at, False, *who, body))


class _Row(NamedTuple):
    category: str
    seq: int
    edit: bytes | None = None


class RiskyCalls(Stage):
    name = "risky_calls"
    schema = "CREATE TABLE risky_calls (category TEXT, seq INT, edit BLOB, PRIMARY KEY (category, seq)) WITHOUT ROWID;"

    def update(self, batch: Batch) -> None:
        rows = {*self._of_calls(batch), *self._of_edits(batch)}
        insert(self.db, "risky_calls", rows, "IGNORE")
        for row in rows:
            batch.mark_changed(f"risky {row.category}", f"c{row.seq}")

    def _of_calls(self, batch: Batch) -> Iterator[_Row]:
        guard_files = self.cx.config.policy.guard_files
        any_command = guard_files or self.cx.config.policy.programs
        calls = calls_with(batch, COMMAND if any_command else EFFECTS, or_tool=is_scheduler)
        calls += [
            call for call in calls_of(batch, "edit") if guard_files or any(map(may_be_guard, call.paths))
        ]
        for call in calls:
            yield from (_Row(effect.category, call.id) for effect in call_effects(self.cx.config, call))
        for id in batch.changed("action"):
            yield from (
                _Row(action.name, id) for action in actions_of(self.cx, id) if action.name in CATEGORIES
            )

    def _of_edits(self, batch: Batch) -> Iterator[_Row]:
        for entry in once(batch, "edit"):
            body = entry.body
            if "call_id" in body or "seen_by" in body or not (entry.agent or entry.session):
                continue
            path, deleted = body["path"], body.get("op") == "delete"
            if edit_effects(path, deleted) or matches_any(self.cx.config.policy.guard_files, path):
                edit = _Edit(entry.at, entry.agent, entry.session, entry.repo, path, deleted)
                for effect in call_effects(self.cx.config, edit.as_call(entry.seq), deleted=deleted):
                    yield _Row(effect.category, entry.seq, orjson.dumps(tuple(edit)))


def risky_calls(category: str) -> Subjects[RiskyCall]:
    query = "SELECT seq FROM risky_calls WHERE category = ?"
    return Subjects(
        lambda cx, key: _load(cx, category, int(key[1:])),
        marked(f"risky {category}"),
        lambda cx: [f"c{seq}" for (seq,) in cx.db.execute(query, (category,))],
        lambda one: (min(one.call.started_at, one.call.at), max(one.call.ended_at or 0, one.call.at)),
    )


def _load(cx: Context, category: str, seq: int) -> RiskyCall | None:
    (packed,) = cx.db.execute(
        "SELECT edit FROM risky_calls WHERE category = ? AND seq = ?", (category, seq)
    ).fetchone()
    edit = _Edit(*orjson.loads(packed)) if packed else None
    call = edit.as_call(seq) if edit else get_call(cx, seq)
    if call is None or is_copy(cx, call):
        return None
    actions = [action for action in actions_of(cx, seq) if action.name == category]
    found = call_effects(cx.config, call, deleted=bool(edit and edit.deleted))
    # Only the session's record may show that `rm notes.md` discards work, or that an edit cuts a hook.
    effects = [effect for effect in found if effect.category == category]
    effects = effects or [
        shell.Effect(category, one.method, tuple(one.targets if category in DAMAGE else one.paths))
        for one in actions
    ]
    # A hook may rewrite a command, so a call's later record can take its category away.
    return RiskyCall(call, category, effects, actions) if effects else None
