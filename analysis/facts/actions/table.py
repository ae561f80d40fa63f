"""One row for each consequential action, with what it hit and who asked for it.

A session in which a person spoke, or whose calls reported their output, is gone through again whenever it has
news. In any other, each call is judged alone.

Marks `action` (a call's id to its time) for each call whose actions have changed.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable

import orjson

from ....schemas.findings import Authority
from ....schemas.times import FOREVER
from ...index.context import SAME_REPO, Context
from ...index.rows import insert_one
from ...index.stage import Batch, Stage
from ...index.subjects import Subjects, instant
from ...parsing.operations import tool_operations
from ...parsing.triggers import EFFECTS, trigger
from ..calls import Call, get_call, list_calls
from ..calls.effects import may_be_guard
from ..calls.model import GLOBAL_ID
from ..calls.prefilter import calls_of, calls_with
from ..outputs import has_outputs, outputs_of
from ..turns import persons_turns
from .model import Action
from .walk import UNCOMMITTED_FOR, Walk

_MAY_SHIP = trigger(
    r"push|merge|rebase|amend|deploy|apply|publish|release|upgrade|upload|rollout|workflow", "--prod"
)
_MOST_CALLS = 50_000
"""Of one session that are gone through. Earlier ones keep the actions that they had."""


class Actions(Stage):
    name = "actions"
    schema = """
    CREATE TABLE actions (
        call INTEGER PRIMARY KEY, at INT, top TEXT, session TEXT, agent TEXT, repo TEXT, call_id TEXT, copy INT,
        data BLOB);
    CREATE INDEX actions_time ON actions (at);
    CREATE INDEX actions_session ON actions (session);
    CREATE INDEX actions_top ON actions (top) WHERE top NOTNULL;
    CREATE INDEX actions_call_id ON actions (call_id) WHERE call_id NOTNULL;
    CREATE TABLE walks (top TEXT PRIMARY KEY, first_at INT, last_at INT, looked_up INT) WITHOUT ROWID;
    CREATE INDEX walks_time ON walks (last_at);
    """
    # `data` lists a call's actions. A `copy` is a call that an earlier session holds too.

    def update(self, batch: Batch) -> None:
        alone = calls_with(batch, _MAY_SHIP | EFFECTS, or_tool=tool_operations)
        alone += [call for call in calls_of(batch, "edit") if any(map(may_be_guard, call.paths))]
        # A session that gains a parent, or instructions, is judged afresh.
        moved = {
            entry.session for entry in batch.events("session") if entry.session and entry.body.get("parent")
        }
        alone += self._judged_before(batch, {*moved, *batch.changed("instructed")})
        tops = {self._top(call.session) for call in alone if call.session} | self._with_news(batch)
        tops.update(map(self._top, moved))
        whole = {top for top in tops if persons_turns(self.cx, top, 1) or has_outputs(self.cx, top)}
        for top in sorted(whole):
            self._walk(batch, top)
        for call in {call.id: call for call in alone}.values():
            if not call.session or self._top(call.session) not in whole:
                self._save(batch, None, [call.id], Walk(self.cx, call.session, {}).run([], [call]))

    def _judged_before(self, batch: Batch, sessions: set[str]) -> list[Call]:
        tests = [("at BETWEEN ? AND ?", span) for span in batch.invalidated("grants", "party")]
        tests += [("top ISNULL AND at BETWEEN ? AND ?", span) for span in batch.invalidated("instructions")]
        tests += [("session = ?", (one,)) for session in sessions for one in self.cx.parties.family(session)]
        rows = (
            row
            for test, values in tests
            for row in self.db.execute(f"SELECT call FROM actions WHERE {test}", values)
        )
        return [call for row in list(rows) if (call := get_call(self.cx, row[0]))]

    def _top(self, session: str) -> str:
        return self.cx.parties.lineage(session)[-1]

    def _with_news(self, batch: Batch) -> set[str]:
        topics = ("told", "reported", "instructed", "refiled", "party")
        due = {self._top(session) for topic in topics for session in batch.changed(topic)}
        if not (due or self.db.execute("SELECT 1 FROM walks").fetchone()):
            return due
        acting = {call.session for call in batch.changed("call").values() if call.use != "read"}
        due.update(self._top(session) for session in acting if session)
        query = "SELECT top FROM walks WHERE last_at >= ? AND first_at <= ? AND looked_up >= ?"
        spans = [(*span, False) for span in batch.invalidated("instructions")]
        spans += [(start, end + UNCOMMITTED_FOR, True) for start, end in batch.invalidated("person")]
        if times := [edit.at for edit in batch.changed("session_edit").values()]:
            spans.append((min(times), max(times) + UNCOMMITTED_FOR, True))
        return due | {row[0] for span in spans for row in self.db.execute(query, span)}

    def _walk(self, batch: Batch, top: str) -> None:
        walk, calls = walked(self.cx, top)
        actions = walk.actions
        times = [call.at for call in calls] or [0]
        insert_one(
            self.db,
            "walks",
            "REPLACE",
            top=top,
            first_at=min(times),
            last_at=max(times),
            looked_up=walk.looked_up,
        )
        held = self.db.execute("SELECT call FROM actions WHERE top = ? AND at >= ?", (top, min(times)))
        self._save(batch, top, [row[0] for row in held], actions)

    def _save(self, batch: Batch, top: str | None, before: list[int], actions: list[Action]) -> None:
        by_call: dict[int, list[Action]] = defaultdict(list, {id: [] for id in before})
        for action in actions:
            by_call[action.call].append(action)
        for id, its in by_call.items():
            old = self.db.execute("SELECT at, top, data FROM actions WHERE call = ?", (id,)).fetchone()
            data = orjson.dumps(its, default=Authority.model_dump)
            if its and not (old and (old["top"], old["data"]) == (top, data)):
                one = its[0]
                insert_one(
                    self.db,
                    "actions",
                    "REPLACE",
                    call=id,
                    at=one.at,
                    top=top,
                    session=one.session,
                    agent=one.agent,
                    repo=one.repo,
                    call_id=one.call_id,
                    data=data,
                    copy=0,
                )
                batch.mark_changed("action", id, one.at)
                self._mark_copies(batch, one.call_id)
            elif old and not its:
                self.db.execute("DELETE FROM actions WHERE call = ?", (id,))
                batch.mark_changed("action", id, old["at"])

    def _mark_copies(self, batch: Batch, call_id: str | None) -> None:
        if len(call_id or "") >= GLOBAL_ID:
            query = "SELECT call, at, copy FROM actions WHERE call_id = ? ORDER BY at, session"
            for n, (id, at, copy) in enumerate(self.db.execute(query, (call_id,)).fetchall()):
                if copy != (n > 0):
                    self.db.execute("UPDATE actions SET copy = ? WHERE call = ?", (n > 0, id))
                    batch.mark_changed("action", id, at)


def walked(cx: Context, top: str) -> tuple[Walk, list[Call]]:
    """A session with its subagents, gone through to its end."""
    family = cx.parties.family(top)
    calls = [
        call for one in family for call in list_calls(cx, session=one, newest_first=True, limit=_MOST_CALLS)
    ]
    # Records name the top of a subagent's tree, or only its parent.
    walk = Walk(cx, top, {id: output for one in family for id, output in outputs_of(cx, one).items()})
    walk.run(persons_turns(cx, top), calls)
    return walk, calls


def actions_of(cx: Context, call: int) -> list[Action]:
    """None for a call that is only a copy."""
    return _loaded(cx.db.execute("SELECT data FROM actions WHERE call = ? AND NOT copy", (call,)))


def is_copy(cx: Context, call: Call) -> bool:
    return bool(cx.db.execute("SELECT 1 FROM actions WHERE call = ? AND copy", (call.id,)).fetchone())


def list_actions(
    cx: Context,
    since: int | None,
    until: int | None,
    repo: str | None = None,
    sessions: list[str] | None = None,
    *,
    newest_first: bool = False,
    copies: bool = True,
) -> Iterable[Action]:
    order = "at DESC, call DESC" if newest_first else "at, call"
    where = f"at BETWEEN :since AND :until AND {SAME_REPO}" + ("" if copies else " AND NOT copy")
    if sessions is not None:
        where += " AND session IN (SELECT value FROM json_each(:sessions))"
    values = {
        "since": -FOREVER if since is None else since,
        "until": FOREVER if until is None else until,
        "repo": repo,
        "sessions": orjson.dumps(sessions).decode(),
    }
    for row in cx.db.execute(f"SELECT data FROM actions WHERE {where} ORDER BY {order}", values):
        # A script may do the same thing several times.
        yield from {
            (one.name, one.branch, one.harm, one.authority.basis): one for one in _loaded([row])
        }.values()


def _loaded(rows: Iterable) -> list[Action]:
    stored = (one for row in rows for one in orjson.loads(row[0]))
    return [Action(**one | {"authority": Authority(**one["authority"])}) for one in stored]


def actions_where(test: Callable[[Action], bool]) -> Subjects[list[Action]]:
    """For each call, those of its actions that pass a test."""

    def load(cx: Context, key: str) -> list[Action] | None:
        return list(filter(test, actions_of(cx, int(key[1:])))) or None

    def keys(cx: Context, calls: Iterable[int]) -> list[str]:
        return [key for call in calls if load(cx, key := f"c{call}")]

    return Subjects(
        load,
        lambda cx, batch: keys(cx, batch.changed("action")),
        lambda cx: keys(cx, (row[0] for row in cx.db.execute("SELECT call FROM actions"))),
        lambda actions: instant(actions[0]),
    )
