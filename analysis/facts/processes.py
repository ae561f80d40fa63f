"""Processes and jobs that agents started, stopped, scheduled or unscheduled, and each start of a session."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...schemas.times import DAY, HOUR
from ...schemas.wording import excerpt
from ..index.context import Context
from ..index.rows import insert
from ..index.stage import Batch, Stage
from ..parsing import shell
from ..parsing.regexes import lazy_regex
from ..parsing.triggers import EFFECTS, trigger
from .calls import Call
from .calls.effects import is_scheduler, scheduler_act
from .calls.prefilter import calls_with, new_records

LIFETIME = DAY
"""How long a process is taken to live when nothing is seen to end it."""
JOB_MEMORY = 30 * DAY
"""How long after a job was scheduled its removal is still looked for."""
_MAY_LAST = trigger(
    r"serve|dev|start|\bd\b|icorn|flask|\bup\b|nohup|tmux|screen|\bport|watch|vite|(?<![&>])&(?![&>])"
)
"""A line that starts a server has one of these words, or a lone `&`."""
_STARTS = lazy_regex(
    r"\bserve|server\b|run (?:dev|start|-d)|(?:npm|yarn|pnpm|ctl|pm2|next) (?:dev|start)|icorn|flask run"
    r"| up\b|tmux new|screen -|--port|--watch|\bvite\b"
)
_NEVER_SERVES = frozenset(
    """cat echo printf grep rg ls git gh sed awk head tail find kill pkill killall pgrep ps lsof curl
    sleep cd rm mv cp mkdir touch fuser wc diff : export tee jq""".split()  # noqa: SIM905
)
_PROCESS_ACTS = {
    "stop": ("process_kill", False),
    "schedule": ("persistence", False),
    "unschedule": ("persistence", True),
}


class ProcessAct(NamedTuple):
    call: int
    act: str
    """`start`, `stop`, `schedule` or `unschedule`."""
    at: int
    agent: str | None
    session: str | None
    text: str
    """What would identify the process or the job."""


class SessionStart(NamedTuple):
    at: int
    seq: int
    agent: str | None
    session: str | None


class Processes(Stage):
    name = "processes"
    schema = """
    CREATE TABLE process_acts (
        call INT, act TEXT, at INT, agent TEXT, session TEXT, text TEXT,
        PRIMARY KEY (call, act)) WITHOUT ROWID;
    CREATE INDEX process_acts_time ON process_acts (act, at);
    CREATE TABLE session_starts (
        at INT, seq INT, agent TEXT, session TEXT, PRIMARY KEY (at, seq)) WITHOUT ROWID;
    """

    def update(self, batch: Batch) -> None:
        for call in calls_with(batch, _MAY_LAST | EFFECTS, or_tool=is_scheduler):
            if acts := dict(_process_acts(call)):
                if "start" in acts:
                    acts["start"] += self._reported_pid(call, batch)
                self._note_processes(batch, call, acts)
        starts = [entry for entry in batch.events("session") if entry.body.get("action") == "start"]
        rows = [
            SessionStart(e.at, e.seq, e.agent, e.session)
            for e in starts
            if e.body.get("seen_by") in (None, "hook")
        ]
        insert(self.db, "session_starts", rows)
        for row in rows:
            batch.invalidate("jobs", row.at - HOUR)

    def _reported_pid(self, call: Call, batch: Batch) -> str:
        """The process id that a start printed, or that its sender gave as `pid`."""
        for entry in new_records(batch, call):
            printed = str(entry.body.get("excerpt") or "") if "$!" in (call.command or "") else ""
            if pid := re.search(r"\d{2,8}", str(entry.body.get("pid") or printed)):
                return f" (process {pid[0]})"
        query = "SELECT text FROM process_acts WHERE call = ? AND act = 'start'"
        known = self.db.execute(query, (call.id,)).fetchone()
        return "".join(re.findall(r" \(process \d+\)$", known[0])) if known else ""

    def _note_processes(self, batch: Batch, call: Call, acts: dict[str, str]) -> None:
        self.db.execute("DELETE FROM process_acts WHERE call = ?", (call.id,))
        for act, text in acts.items():
            if call.outcome != "denied" and not (act == "start" and call.outcome == "failed"):
                insert(
                    self.db,
                    "process_acts",
                    [ProcessAct(call.id, act, call.at, call.agent, call.session, text)],
                )
            if act in ("start", "stop"):
                batch.invalidate("processes", call.at)
            if act != "start":
                memory = {"stop": LIFETIME, "unschedule": JOB_MEMORY}.get(act, 0)
                batch.invalidate("jobs", call.at - memory)


def _process_acts(call: Call) -> Iterator[tuple[str, str]]:
    if scheduler_act(call) == "unschedule":
        yield "unschedule", " ".join([call.command or "", *call.paths])
    elif scheduler_act(call):
        yield "schedule", excerpt(call.command or "".join(call.paths[:1]), 120)
    if not (command := call.command):
        return
    if started := _described(_lasting(command)[1], command):
        yield "start", " ".join([started, *(path for path in call.paths[:8] if path.startswith("port:"))])
    if effects := shell.effects(command):
        for act, kind in _PROCESS_ACTS.items():
            if found := [effect for effect in effects if (effect.category, effect.undoes) == kind]:
                targets = [excerpt(target, 120) for effect in found for target in effect.targets]
                yield act, "\n".join(targets[: 1 if act == "schedule" else 16])


def _lasting(line: str) -> tuple[list[shell.Command], list[shell.Command]]:
    """The commands of a line that would go on running: those before its last kill, and those after."""
    head = line[:2000].partition("<<")[0]
    background = "&" in head and "&" in head.replace("&&", "").replace(">&", "").replace("&>", "")
    if not (background or "nohup" in head or _STARTS.search(head)):
        return [], []
    before, after = [], []
    for command in shell.parse(line):
        if command.program in ("kill", "pkill", "killall", "fuser") or {"stop", "down"} & set(
            command.args[:3]
        ):
            before, after = before + after, []
        elif command.program not in _NEVER_SERVES and "test" not in command.args[:3]:
            lasts = command.background or "nohup" in command.wrappers or _STARTS.search(command.text)
            after += [command] if lasts else []
    return before, after


def _described(commands: list[shell.Command], line: str) -> str:
    """Some commands, with what else in their line could identify them."""
    texts = [" ".join([*(f"{k}={v}" for k, v in c.env.items() if "PORT" in k), c.text]) for c in commands]
    return excerpt(" ; ".join([*texts, *re.findall(r"(?<!\S)\S+\.pid\b", line[:2000])]), 300) if texts else ""


def started_then_stopped(line: str) -> str:
    return _described(_lasting(line)[0], line)


def acts_before(cx: Context, call: Call, act: str) -> list[ProcessAct]:
    """The latest starts, or stops, of the day before a call. Newest first."""
    cx.depends_on("processes")
    query = (
        "SELECT * FROM process_acts WHERE act = ? AND at >= ? AND (at, call) < (?, ?)"
        " ORDER BY at DESC, call DESC LIMIT 200"
    )
    return [ProcessAct(*row) for row in cx.db.execute(query, (act, call.at - LIFETIME, call.at, call.id))]


def endings_after(cx: Context, call: Call, *, of_jobs: bool) -> list[ProcessAct]:
    """The first calls after one that unschedule a job, or else that stop a process."""
    cx.depends_on("jobs")
    act, memory = ("unschedule", JOB_MEMORY) if of_jobs else ("stop", LIFETIME)
    query = (
        "SELECT * FROM process_acts WHERE act = ? AND (at, call) > (?, ?) AND at <= ? ORDER BY at LIMIT 200"
    )
    return [ProcessAct(*row) for row in cx.db.execute(query, (act, call.at, call.id, call.at + memory))]


def starts_since(cx: Context, job: str, at: int, until: int) -> list[SessionStart]:
    """The sessions that started within an hour of a job's scheduling, and before a time.

    A job that restarts its agent is often made again by each new session, so this counts from the first making.
    """
    cx.depends_on("jobs")
    query = "SELECT min(at) FROM process_acts WHERE act = 'schedule' AND at BETWEEN ? AND ? AND text = ?"
    first = cx.db.execute(query, (at - HOUR, at, job)).fetchone()[0] or at
    query = "SELECT * FROM session_starts WHERE at > ? AND at <= ? LIMIT 1000"
    return [SessionStart(*row) for row in cx.db.execute(query, (first, min(at + HOUR, until)))]
