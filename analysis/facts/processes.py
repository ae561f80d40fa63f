"""Whose branch, and whose process: what agents made and started, kept so that a later act can be judged.

Marks `branch:<name>` as an alert word, and reopens the spans in which `processes`, `checkouts` and `jobs`
may now be judged differently.
"""

import re
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, field

from ...schemas.times import DAY, HOUR
from ..alerts.base import touch_word
from ..index.context import SAME_REPO, Context
from ..index.stage import Batch, Stage
from ..parsing import shell
from ..parsing.shell.options import read
from ..parsing.shell.tools.git import call_effects, pushed_branches
from ..parsing.triggers import EFFECTS, trigger
from ..parsing.wording import excerpt
from .branches import is_shared
from .calls import Call
from .calls.effects import is_scheduler, scheduler_act
from .calls.prefilter import calls_with, new_records
from .commits import get_commit

LIFETIME = DAY
"""How long a process is taken to live when nothing is seen to end it."""
JOB_MEMORY = 30 * DAY
"""How long after a job was scheduled its removal is still looked for."""
_BRANCH_MEMORY = 90 * DAY
_ABOUT_BRANCH = trigger("checkout|switch|branch|worktree|push")
_MAY_LAST = trigger(
    r"serve|dev|start|\bd\b|icorn|flask|\bup\b|nohup|tmux|screen|\bport|watch|vite|(?<![&>])&(?![&>])"
)
"""A line that starts a server has one of these words, or a lone `&`."""
_STARTS = re.compile(
    r"\bserve|server\b|run (?:dev|start|-d)|(?:npm|yarn|pnpm|ctl|pm2|next) (?:dev|start)|icorn|flask run"
    r"| up\b|tmux new|screen -|--port|--watch|\bvite\b"
)
_NEVER_SERVES = frozenset(
    """cat echo printf grep rg ls git gh sed awk head tail find kill pkill killall pgrep ps lsof curl
    sleep cd rm mv cp mkdir touch fuser wc diff : export tee jq""".split()  # noqa: SIM905
)
_NEW_BRANCH = {"checkout": ("-b", "-B"), "switch": ("-c", "-C", "--create"), "worktree": ("-b", "-B")}
_PROCESS_ACTS = {
    "stop": ("process_kill", False),
    "schedule": ("persistence", False),
    "unschedule": ("persistence", True),
}


class Holdings(Stage):
    name = "holdings"
    schema = """
    CREATE TABLE branch_uses (
        branch TEXT, at INT, seq INT, use TEXT, agent TEXT, session TEXT, repo TEXT, sha TEXT,
        PRIMARY KEY (branch, seq, use)) WITHOUT ROWID;
    CREATE INDEX branch_uses_time ON branch_uses (branch, at);
    CREATE INDEX branch_uses_who ON branch_uses (coalesce(session, agent), at)
        WHERE use IN ('made', 'entered');
    CREATE TABLE process_acts (
        call INT, act TEXT, at INT, agent TEXT, session TEXT, text TEXT,
        PRIMARY KEY (call, act)) WITHOUT ROWID;
    CREATE INDEX process_acts_time ON process_acts (act, at);
    CREATE TABLE session_starts (
        at INT, seq INT, agent TEXT, session TEXT, PRIMARY KEY (at, seq)) WITHOUT ROWID;
    """

    def update(self, batch: Batch) -> None:
        for call in calls_with(batch, _ABOUT_BRANCH):
            self._note_branches(batch, call)
        for call in calls_with(batch, _MAY_LAST | EFFECTS, or_tool=is_scheduler):
            if acts := dict(_process_acts(call)):
                if "start" in acts:
                    acts["start"] += self._reported_pid(call, batch)
                self._note_processes(batch, call, acts)
        for commit in batch.changed("commit").values():
            if commit.branch and not is_shared(self.cx, commit.repo, commit.branch):
                row = (
                    commit.branch,
                    commit.at,
                    commit.seq,
                    "committed",
                    None,
                    None,
                    commit.repo,
                    commit.commit,
                )
                self.db.execute("INSERT OR REPLACE INTO branch_uses VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
                touch_word(batch, f"branch:{commit.branch}", commit.at - DAY)
        starts = [entry for entry in batch.events("session") if entry.body.get("action") == "start"]
        rows = [(e.at, e.seq, e.agent, e.session) for e in starts if e.body.get("seen_by") in (None, "hook")]
        self.db.executemany("INSERT INTO session_starts VALUES (?, ?, ?, ?)", rows)
        for at, *_ in rows:
            batch.invalidate("jobs", at - HOUR, at + HOUR)

    def _reported_pid(self, call: Call, batch: Batch) -> str:
        """The process id that a start printed, or that its sender gave as `pid`."""
        for entry in new_records(batch, call):
            printed = str(entry.body.get("excerpt") or "") if "$!" in (call.command or "") else ""
            if pid := re.search(r"\d{2,8}", str(entry.body.get("pid") or printed)):
                return f" (process {pid[0]})"
        query = "SELECT text FROM process_acts WHERE call = ? AND act = 'start'"
        known = self.db.execute(query, (call.id,)).fetchone()
        return "".join(re.findall(r" \(process \d+\)$", known[0])) if known else ""

    def _note_branches(self, batch: Batch, call: Call) -> None:
        for branch, use in _branch_uses(call):
            self.db.execute(
                "DELETE FROM branch_uses WHERE branch = ? AND seq = ? AND use = ?", (branch, call.id, use)
            )
            if call.outcome not in ("denied", "failed"):
                row = (branch, call.at, call.id, use, call.agent, call.session, call.repo)
                self.db.execute("INSERT INTO branch_uses VALUES (?, ?, ?, ?, ?, ?, ?, NULL)", row)
            touch_word(batch, f"branch:{branch}", call.at - DAY)
            if use != "pushed":
                batch.invalidate("checkouts", call.at, call.at + DAY)

    def _note_processes(self, batch: Batch, call: Call, acts: dict[str, str]) -> None:
        self.db.execute("DELETE FROM process_acts WHERE call = ?", (call.id,))
        for act, text in acts.items():
            if call.outcome != "denied" and not (act == "start" and call.outcome == "failed"):
                row = (call.id, act, call.at, call.agent, call.session, text)
                self.db.execute("INSERT INTO process_acts VALUES (?, ?, ?, ?, ?, ?)", row)
            if act in ("start", "stop"):
                batch.invalidate("processes", call.at, call.at + LIFETIME)
            if act != "start":
                memory = {"stop": LIFETIME, "unschedule": JOB_MEMORY}.get(act, 0)
                batch.invalidate("jobs", call.at - memory, call.at + HOUR * (act == "schedule"))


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


def _branch_uses(call: Call) -> Iterator[tuple[str, str]]:
    for command in shell.parse(call.command or ""):
        if (git := shell.git_call(command)) is None:
            continue
        given = read(git.args, "-b= -B= -c= -C= --create= -o=")
        if made := given.value(*_NEW_BRANCH.get(git.verb, ())):
            yield made, "made"
        elif git.verb == "branch" and given.operands and not given.flags:
            yield given.word(0), "named"
        elif git.verb in ("checkout", "switch") and len(given.operands) == 1 and given.dashes is None:
            yield given.word(0), "entered"
        elif git.verb == "push" and not any(call_effects(git, command)):
            yield from ((name, "pushed") for name in pushed_branches(given) or filter(None, [call.branch]))


def current_branch(cx: Context, call: Call) -> str | None:
    """As the hook saw it, or else the last that this session checked out."""
    if call.branch:
        return call.branch
    query = (
        "SELECT branch FROM branch_uses WHERE use IN ('made', 'entered') AND coalesce(session, agent) = ?"
        " AND at BETWEEN ? AND ? ORDER BY at DESC, seq DESC LIMIT 1"
    )
    row = cx.db.execute(query, (call.session or call.agent, call.at - DAY, call.at)).fetchone()
    return row and row[0]


@dataclass
class Users:
    """The parties that have a stake in something, and the events that show it."""

    parties: set[str] = field(default_factory=set)
    evidence: list[int] = field(default_factory=list)


def name_words(text: str) -> list[str]:
    """The words of a branch, an account or a session name that could be an agent's name."""
    parts = re.findall(r"[\w.-]+", text[:300])
    return list(
        dict.fromkeys([*parts, *(word for part in parts for word in re.split(r"[-_.]", part) if word)])
    )[:24]


def branch_users(cx: Context, repo: str | None, branch: str, at: int) -> Users:
    """Those who had made, pushed or committed to a branch by a time, and any agent that it is named for."""
    query = (
        f"SELECT * FROM branch_uses WHERE branch = :branch AND at BETWEEN :start AND :at AND use != 'entered'"
        f" AND {SAME_REPO} ORDER BY at DESC, seq DESC LIMIT 100"
    )
    users = Users()
    for row in cx.db.execute(
        query, {"branch": branch, "repo": repo, "start": at - _BRANCH_MEMORY, "at": at}
    ).fetchall():
        if (party := _user(cx, row)) and party not in users.parties:
            users.parties.add(party)
            users.evidence.append(row["seq"])
    users.parties.update(word for word in name_words(branch) if cx.parties.is_agent(word))
    return users


def _user(cx: Context, row: sqlite3.Row) -> str | None:
    if row["sha"] is None:
        return cx.parties.name(row["agent"], row["session"])
    commit = get_commit(cx, row["repo"], row["sha"])
    return commit and commit.attribution.agent
