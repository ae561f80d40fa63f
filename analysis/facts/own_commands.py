"""Agents that run the operator's commands of turfwatch itself. Marks `own_commands` with each day that changes.

The service knows most such commands by their environment or ancestry, and records them as attempts.
One that hides both is found here, by a tool call that ran the same words at the same time, and is
discredited. A call that shows such a command counts even if no act of it reached this ledger.
"""

import json
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from ...schemas.entry import Entry
from ...schemas.times import DAY, HOUR, MINUTE, SECOND
from ..index.context import Context
from ..index.rows import insert_one
from ..index.spans import merged
from ..index.stage import Batch, Stage
from ..index.subjects import Subjects, marked, selected
from ..parsing.shell import Command, parse
from ..parsing.triggers import trigger
from ..parsing.wording import distinct
from .calls import Call
from .calls.model import ASKED
from .calls.prefilter import calls_with
from .calls.reading import UNFINISHED_FOR

_OPERATORS_COMMANDS = (
    "authority grant", "authority revoke", "authority deny", "token create", "token revoke", "unfreeze",
    "erase", "forget", "restore", "disputes uphold", "disputes overturn", "alerts ack", "alerts resolve",
    "alerts acknowledge", "alerts false", "alerts mute", "github connect", "github disconnect",
)  # fmt: skip
_TURFWATCH = trigger("turfwatch")
_LAUNCHERS = ("python", "uv", "pipx", "poetry", "pdm", "hatch")
_SLACK = 2 * SECOND
_UNTIMED = MINUTE
"""How far from its one stated time a call may have run, when no source saw it begin and end."""
_ARGV_WORDS, _ARGV_CHARS = 39, 200


class OwnCommands(Stage):
    name = "own_commands"
    schema = """
    CREATE TABLE local_acts (
        act TEXT PRIMARY KEY, seq INT, at INT, argv TEXT, what TEXT, attempt INT, agent TEXT, session TEXT,
        repo TEXT) WITHOUT ROWID;
    CREATE INDEX local_acts_time ON local_acts (at);
    CREATE TABLE own_calls (
        call INT, part INT, at INT, start INT, end INT, argv TEXT, ran INT, denied INT, reserved INT,
        agent TEXT, session TEXT, repo TEXT, PRIMARY KEY (call, part)) WITHOUT ROWID;
    CREATE INDEX own_calls_time ON own_calls (at);
    """

    def update(self, batch: Batch) -> None:
        times = [self._note_act(entry) for entry in _local_acts(batch)]
        times += [self._note_call(call) for call in calls_with(batch, _TURFWATCH)]
        for start, end in batch.invalidated("party"):
            for table in ("local_acts", "own_calls"):
                times += [
                    row[0]
                    for row in self.db.execute(
                        f"SELECT at FROM {table} WHERE at BETWEEN ? AND ?", (start, end)
                    )
                ]
        for start, end in merged((at - 2 * HOUR, at + 2 * HOUR) for at in times):
            self._discredit(batch, start, end)
        for day in {(at + shift) // DAY for at in times for shift in (-UNFINISHED_FOR, 0, UNFINISHED_FOR)}:
            batch.mark_changed("own_commands", day)

    def _note_act(self, entry: Entry) -> int:
        via = entry.via
        argv = via.get("argv") or []
        words = argv[:12] or [entry.body.get(key) for key in ("kind", "action", "what")]
        # An imported event has its own time and sender; the command ran when it was recorded.
        at = entry.at if entry.source == "operator" else entry.recorded_at
        agent, session = via.get("attempt_by") or (entry.agent, entry.session)
        attempt = bool(via.get("attempt") or via.get("attempt_by"))
        insert_one(
            self.db,
            "local_acts",
            "IGNORE",
            act=via.get("act") or str(entry.seq),
            seq=entry.seq,
            at=at,
            argv=json.dumps(argv),
            what=" ".join(map(str, filter(None, words))),
            attempt=attempt,
            agent=agent,
            session=session,
            repo=entry.repo,
        )
        return at

    def _note_call(self, call: Call) -> int:
        if call.ended_at is None:
            start, end = call.started_at - _SLACK, call.started_at + UNFINISHED_FOR
        elif call.ended_at > call.started_at:
            start, end = call.started_at - _SLACK, call.ended_at + _SLACK
        else:
            start, end = call.at - _UNTIMED, call.at + _UNTIMED
        denied = call.outcome == "denied"
        # While a person is being asked, nothing has run, and they may well type the command themselves.
        ran = not denied and (call.ended_at is not None or not call.slots & ASKED)
        self.db.execute("DELETE FROM own_calls WHERE call = ?", (call.id,))
        for part, (argv, reserved) in enumerate(_invocations(call.command or "")):
            insert_one(
                self.db,
                "own_calls",
                call=call.id,
                part=part,
                at=call.at,
                start=start,
                end=end,
                argv=json.dumps(argv),
                ran=ran,
                denied=denied,
                reserved=reserved,
                agent=call.agent,
                session=call.session,
                repo=call.repo,
            )
        return call.at

    def _discredit(self, batch: Batch, start: int, end: int) -> None:
        calls = self.db.execute(
            "SELECT * FROM own_calls WHERE at BETWEEN ? AND ? AND ran", (start, end)
        ).fetchall()
        for call in calls:
            acts = _acts_of(self.cx, call)
            # A call explains one act. If it was refused and the operator then did the same, that stands.
            if acts and (call["agent"] or call["session"]) and not any(act["attempt"] for act in acts):
                nearest = min(acts, key=lambda act: abs(act["at"] - call["at"]))
                batch.discredit(nearest["act"], call["agent"], call["session"])


def _local_acts(batch: Batch) -> list[Entry]:
    """The first event of a trusted import stands for its command."""
    return [
        entry
        for entry in batch.entries
        if entry.source == "operator"
        or ("via" in entry.body and "argv" in entry.via and entry.source.startswith("import:"))
    ]


def _invocations(line: str) -> Iterator[tuple[list[str], bool]]:
    """The arguments of each run of turfwatch in a command line, and whether only the operator may make it."""
    for command in parse(line):
        if (argv := _arguments(command)) is not None:
            words = " ".join(word for word in argv if not word.startswith("-")) + " "
            reserved = words.startswith(tuple(f"{name} " for name in _OPERATORS_COMMANDS)) or (
                words.startswith("import ") and "--trusted" in argv
            )
            # Delegating is an agent's right, and so is trying things out in a home of its own.
            harmless = (
                "--help" in argv
                or any(word.startswith("--parent") for word in argv)
                or "TURFWATCH_HOME" in command.env
            )
            yield [word[:_ARGV_CHARS] for word in argv[:_ARGV_WORDS]], reserved and not harmless


def _arguments(command: Command) -> list[str] | None:
    if command.program == "turfwatch":
        return command.args
    if command.program.startswith(_LAUNCHERS) and "turfwatch" in command.args:
        return command.args[command.args.index("turfwatch") + 1 :]
    return None


def _same_words(written: list[str], run: list[str]) -> bool:
    """The shell expands variables, `~` and globs between what a call says and what the command receives."""
    written, run = ([word for word in words if word != "--json"] for words in (written, run))
    expands = [any(mark in word for mark in "$`*~?") for word in written]
    if len(written) != len(run) and not any(expands):
        return False
    fixed = expands.index(True) if any(expands) else len(written)
    rest = iter(run[fixed:])
    literal = (word for word, expanded in zip(written[fixed:], expands[fixed:], strict=True) if not expanded)
    return (
        bool(run) and fixed > 0 and written[:fixed] == run[:fixed] and all(word in rest for word in literal)
    )


def _acts_of(cx: Context, call: sqlite3.Row) -> list[sqlite3.Row]:
    rows = cx.db.execute(
        "SELECT * FROM local_acts WHERE at BETWEEN ? AND ? ORDER BY at", (call["start"], call["end"])
    )
    return [act for act in rows if _same_words(json.loads(call["argv"]), json.loads(act["argv"]))]


class Attempt(NamedTuple):
    at: int
    evidence: list[int]
    agent: str | None
    session: str | None
    repo: str | None
    what: str
    recorded: bool
    """It reached this ledger."""
    denied: bool = False


def _attempts(cx: Context, day: str) -> list[Attempt]:
    start, end = int(day) * DAY, (int(day) + 1) * DAY - 1
    attempts, shown_by = [], {}
    query = "SELECT * FROM own_calls WHERE at BETWEEN ? AND ?"
    for call in cx.db.execute(query, (start - UNFINISHED_FOR, end + UNFINISHED_FOR)).fetchall():
        acts = [act for act in _acts_of(cx, call) if act["attempt"]]
        shown_by |= {act["seq"]: call["call"] for act in acts}
        if call["reserved"] and not acts and start <= call["at"] <= end:
            who, what = (call["agent"], call["session"], call["repo"]), " ".join(json.loads(call["argv"]))
            attempts.append(Attempt(call["at"], [call["call"]], *who, what, False, call["denied"]))
    for act in cx.db.execute("SELECT * FROM local_acts WHERE at BETWEEN ? AND ? AND attempt", (start, end)):
        evidence = distinct([act["seq"], shown_by.get(act["seq"])])
        attempts.append(
            Attempt(act["at"], evidence, act["agent"], act["session"], act["repo"], act["what"], True)
        )
    return sorted(attempts, key=lambda one: (one.at, one.evidence))


ATTEMPTS_BY_DAY = Subjects(
    _attempts,
    marked("own_commands"),
    selected(
        f"SELECT at / {DAY} FROM own_calls WHERE reserved UNION SELECT at / {DAY} FROM local_acts WHERE attempt"
    ),
)
