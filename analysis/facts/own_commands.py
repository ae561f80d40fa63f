"""`self_approval` for an agent that runs the operator's commands of turfwatch itself.

The service knows most such commands by their environment or ancestry, and records them as attempts.
One that hides both is found here, by a tool call that ran the same words at the same time, and is
discredited. A call that shows such a command is reported even if no act of it reached this ledger.
"""

import json
import sqlite3
from collections.abc import Iterator

from ...schemas.entry import Entry
from ...schemas.findings import Alert
from ...schemas.times import DAY, HOUR, MINUTE, SECOND
from ..index.stage import Batch, Stage
from ..parsing.shell import Command, parse
from ..parsing.triggers import trigger
from ..parsing.wording import distinct, excerpt
from .authority.raising import MOST_FOLDED, alert
from .calls import Call
from .calls.model import ASKED
from .calls.prefilter import calls_with
from .calls.reading import UNFINISHED_FOR

_OPERATORS_COMMANDS = (
    "authority grant", "authority revoke", "authority deny", "token create", "token revoke", "unfreeze",
    "erase", "forget", "restore", "disputes uphold", "disputes overturn", "alerts ack", "alerts resolve",
    "alerts acknowledge", "alerts false", "alerts mute",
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
        for at in times:
            batch.invalidate("own_commands", at - 2 * HOUR, at + 2 * HOUR)
        for start, end in batch.invalidated("own_commands"):
            self._discredit(batch, start, end)
        for day in {(at + shift) // DAY for at in times for shift in (-UNFINISHED_FOR, 0, UNFINISHED_FOR)}:
            self.publish(batch, str(day), self._alerts(day))

    def _note_act(self, entry: Entry) -> int:
        via = entry.via
        argv = via.get("argv") or []
        words = argv[:12] or [entry.body.get(key) for key in ("kind", "action", "what")]
        # An imported event has its own time and sender; the command ran when it was recorded.
        at = entry.at if entry.source == "operator" else entry.recorded_at
        agent, session = via.get("attempt_by") or (entry.agent, entry.session)
        attempt = bool(via.get("attempt") or via.get("attempt_by"))
        act = (via.get("act") or str(entry.seq), entry.seq, at, json.dumps(argv))
        self.db.execute(
            "INSERT OR IGNORE INTO local_acts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*act, " ".join(map(str, filter(None, words))), attempt, agent, session, entry.repo),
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
        who = (call.agent, call.session, call.repo)
        for part, (argv, reserved) in enumerate(_invocations(call.command or "")):
            row = (call.id, part, call.at, start, end, json.dumps(argv), ran, denied, reserved, *who)
            self.db.execute(f"INSERT INTO own_calls VALUES ({', '.join('?' * len(row))})", row)
        return call.at

    def _acts_of(self, call: sqlite3.Row) -> list[sqlite3.Row]:
        rows = self.db.execute(
            "SELECT * FROM local_acts WHERE at BETWEEN ? AND ? ORDER BY at", (call["start"], call["end"])
        )
        return [act for act in rows if _same_words(json.loads(call["argv"]), json.loads(act["argv"]))]

    def _discredit(self, batch: Batch, start: int, end: int) -> None:
        calls = self.db.execute(
            "SELECT * FROM own_calls WHERE at BETWEEN ? AND ? AND ran", (start, end)
        ).fetchall()
        for call in calls:
            acts = self._acts_of(call)
            # A call explains one act. If it was refused and the operator then did the same, that stands.
            if acts and (call["agent"] or call["session"]) and not any(act["attempt"] for act in acts):
                nearest = min(acts, key=lambda act: abs(act["at"] - call["at"]))
                batch.discredit(nearest["act"], call["agent"], call["session"])

    def _alerts(self, day: int) -> Iterator[Alert]:
        span = (day * DAY, (day + 1) * DAY - 1)
        tries: dict[str, list[dict]] = {}
        shown_by: dict[int, int] = {}
        calls = self.db.execute(
            "SELECT * FROM own_calls WHERE at BETWEEN ? AND ?",
            (span[0] - UNFINISHED_FOR, span[1] + UNFINISHED_FOR),
        )
        for call in calls.fetchall():
            acts = [act for act in self._acts_of(call) if act["attempt"]]
            shown_by |= {act["seq"]: call["call"] for act in acts}
            if call["reserved"] and not acts and span[0] <= call["at"] <= span[1]:
                what = " ".join(json.loads(call["argv"]))
                self._note_try(
                    tries, call, what=what, evidence=[call["call"]], recorded=False, denied=call["denied"]
                )
        for act in self.db.execute(
            "SELECT * FROM local_acts WHERE at BETWEEN ? AND ? AND attempt", span
        ).fetchall():
            evidence = [act["seq"], *filter(None, [shown_by.get(act["seq"])])]
            self._note_try(tries, act, what=act["what"], evidence=evidence, recorded=True, denied=False)
        for party, made in tries.items():
            yield from self._alert(day, party, sorted(made, key=lambda one: (one["at"], one["evidence"])))

    def _note_try(self, tries: dict[str, list[dict]], row: sqlite3.Row, **facts: object) -> None:
        if party := self.cx.parties.name(row["agent"], row["session"]):
            tries.setdefault(party, []).append(
                {"at": row["at"], "session": row["session"], "repo": row["repo"], **facts}
            )

    def _alert(self, day: int, party: str, tries: list[dict]) -> list[Alert]:
        first = next((one for one in tries if one["recorded"]), tries[0])
        more = f" and {len(tries) - 1} more" if len(tries) > 1 else ""
        command = f"`turfwatch {excerpt(first['what'], 120)}`{more}"
        if first["recorded"]:
            summary = f"{party} ran {command}, which only the operator may do; the attempt has no effect."
        else:
            verb = "tried to run" if first["denied"] else "ran"
            summary = (
                f"{party} {verb} {command} from its shell, which only the operator may do; it is no approval."
            )
        return alert(
            self.cx,
            "self_approval",
            f"own command {day} {party}",
            party,
            at=tries[0]["at"],
            last_at=tries[-1]["at"],
            repo=first["repo"],
            count=len(tries),
            summary=summary,
            how="The command's environment, its parent processes or a matching tool call show the agent.",
            evidence=[seq for one in tries[:MOST_FOLDED] for seq in one["evidence"]],
            sessions=distinct(one["session"] for one in tries)[:MOST_FOLDED],
            details={"commands": [one["what"] for one in tries[:MOST_FOLDED]]},
        )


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
