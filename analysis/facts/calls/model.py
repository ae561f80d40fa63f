"""A tool call, and how one source's record of it is read and merged with the others.

Every field is merged by a fixed order of precedence, so a call comes out the same in any order of arrival.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from ....schemas.entry import Entry
from ....schemas.times import DAY, MINUTE
from ...parsing.shell.damage.tool_calls import tool_line

Use = Literal["shell", "edit", "read", "spawn", "message", "other"]

_TOOLS: dict[Use, str] = {
    "shell": "bash sh shell powershell terminal exec execcommand runshellcommand runcommand localshell",
    "edit": "edit multiedit write notebookedit applypatch replace writefile editfile createfile deletefile delete",
    "read": "read readfile readmanyfiles notebookread grep grepsearch glob ls listdirectory view",
    "spawn": "agent task spawnagent invokeagent delegatetoagent",
    "message": "sendmessage sendinput followuptask",
}
_USES: dict[str, Use] = {tool: use for use, tools in _TOOLS.items() for tool in tools.split()}
ASKS_THE_PERSON = frozenset({"AskUserQuestion", "ExitPlanMode", "request_user_input"})
"""Tools that do nothing but put a question or a plan before the person."""

WITHOUT_IDS = frozenset({"gemini", "copilot", "cursor"})
"""Clients with a source that gives calls no id: the hooks of the first two, and Cursor's transcripts."""

MEDIA = ("hook", "otlp", "span", "transcript", None)
"""The values of an event's `seen_by`. None stands for every other sender."""
_PHASES = ("pre", "ask", "post")
SLOTS = {(medium, phase): 1 << 3 * m + p for m, medium in enumerate(MEDIA) for p, phase in enumerate(_PHASES)}
"""One bit for each record that a call can have. A source makes each at most once."""
ASKED = sum(SLOTS[medium, "ask"] for medium in MEDIA)
FINISHED = sum(SLOTS[medium, "post"] for medium in MEDIA)
HOOK_PRE, HOOKS = SLOTS["hook", "pre"], SLOTS["hook", "pre"] | SLOTS["hook", "post"]
FROM_CLIENT = SLOTS[None, "pre"] - 1

UNDATED, CLAIMED, RECEIVED, WATCHED = range(4)
"""The worth of a time: none given; the sender's word; seen on arrival, seconds late; seen as it happened."""
_EXPORT_LAG = 2 * MINUTE
OUTCOMES = (None, "ok", "failed", "denied")
_DECIDERS = (None, "rule", "hook", "unattended", "human")
"""With `OUTCOMES`: where sources differ, the later in the list stands."""
_MOST_EVIDENCE = 32
GLOBAL_ID = 24
"""Characters. A shorter call id may be only a number within its session."""


@dataclass(slots=True)
class Call:
    id: int
    """The `seq` of its first record."""
    session: str | None
    root: str | None
    """For a subagent's call, the session at the top of its tree."""
    agent: str | None
    client: str | None
    repo: str | None
    worktree: str | None
    cwd: str | None
    mode: str | None
    call_id: str | None
    tool: str | None
    command: str | None
    paths: list[str]
    stated_outcome: str | None
    exit_code: int | None
    stated_decider: str | None
    at: int
    started_at: int
    ended_at: int | None
    """None until a source has seen it end."""
    said_start: int | None
    said_end: int | None
    """With `said_start`: the client's own clock, by which records without an id are matched."""
    commits: list[str]
    head_before: str | None
    head_after: str | None
    branch: str | None
    evidence: list[int]
    slots: int
    at_rank: int
    start_rank: int
    end_rank: int
    command_ran: bool
    """The command is the one that was run. A hook may have rewritten the one that was asked for."""
    abandoned: bool
    """Its turn ended, and the hook that follows every call that ran never fired."""

    @property
    def use(self) -> Use:
        return use_of(self.tool) or ("shell" if self.command else "other")

    @property
    def seen_to_start(self) -> bool:
        """`started_at` is by our own clock, and not the time of its end."""
        return self.start_rank == 2 * WATCHED + 1

    @property
    def inferred(self) -> bool:
        """No source says that it was denied: it began and never finished, as a denied call does."""
        # A decision on a call that has no result can only have been to allow it.
        return self.abandoned and not self.slots & FINISHED and not self.stated_decider

    @property
    def outcome(self) -> str | None:
        """`ok`, `failed`, `denied`, or None: still running, or it ran and no source says how it ended."""
        return "denied" if self.abandoned and self.inferred else self.stated_outcome

    @property
    def decided_by(self) -> str | None:
        """Who allowed or refused it: `human`, `rule`, `hook` or `unattended`."""
        if self.slots & ASKED and self.slots & FINISHED:
            if self.stated_outcome != "denied":
                return self.stated_decider or "human"
            if self.stated_decider == "rule":
                return "unattended"  # a rule that refuses does not ask first
        return self.stated_decider

    @property
    def has_global_id(self) -> bool:
        """Its id is the model provider's, and so is the same only in a resumed copy of the session."""
        return bool(self.client) and len(self.call_id or "") >= GLOBAL_ID

    @property
    def observed(self) -> bool:
        return self.at_rank >= RECEIVED

    def absorb(self, record: "Call") -> None:
        """Take in another record of this call."""
        self._absorb_setting(record)
        self._absorb_times(record)
        if record.command and (record.command_ran, len(record.command)) > (
            self.command_ran,
            len(self.command or ""),
        ):
            self.command, self.command_ran = record.command, record.command_ran
        # Two clients report success for a command that failed, so the worst account stands.
        if outcome := record.stated_outcome:
            self.stated_outcome = _later_in(OUTCOMES, self.stated_outcome, outcome)
        if decider := record.stated_decider:
            self.stated_decider = _later_in(_DECIDERS, self.stated_decider, decider)
        if record.exit_code is not None:
            self.exit_code = self.exit_code or record.exit_code
        if record.commits:
            self.commits = _longest(self.commits + record.commits)
        self.call_id = self.call_id or record.call_id
        self.tool = self.tool or record.tool
        self.head_before = self.head_before or record.head_before
        self.head_after = self.head_after or record.head_after
        if record.branch and (record.head_before or not self.branch):
            self.branch = record.branch
        self.slots |= record.slots
        if len(self.evidence) < _MOST_EVIDENCE:
            self.evidence.append(record.id)

    def _absorb_setting(self, record: "Call") -> None:
        # Some sources file a subagent's call under its parent, so the subagent's own record says more.
        if record.root and not self.root and record.session != self.session:
            self.session, self.agent = record.session, record.agent
        elif record.session == self.session or not (record.session and self.session):
            self.session, self.agent = self.session or record.session, self.agent or record.agent
        if record.paths and (not self.paths or (record.cwd and not self.cwd)):
            self.paths = record.paths
        self.root = self.root or record.root
        self.client = self.client or record.client
        self.repo = self.repo or record.repo
        self.worktree = self.worktree or record.worktree
        self.cwd = self.cwd or record.cwd
        self.mode = self.mode or record.mode

    def _absorb_times(self, record: "Call") -> None:
        """The best kind of time stands. Among equals, the earliest start and the latest end."""
        if record.at < self.at if record.at_rank == self.at_rank else record.at_rank > self.at_rank:
            self.at, self.at_rank = record.at, record.at_rank
        rank = record.start_rank
        if record.started_at < self.started_at if rank == self.start_rank else rank > self.start_rank:
            self.started_at, self.start_rank = record.started_at, rank
        if record.ended_at is not None and (
            self.ended_at is None or (record.end_rank, record.ended_at) > (self.end_rank, self.ended_at)
        ):
            self.ended_at, self.end_rank = record.ended_at, record.end_rank
        if (start := record.said_start) is not None and (self.said_start is None or start < self.said_start):
            self.said_start = start
        if (end := record.said_end) is not None and (self.said_end is None or end > self.said_end):
            self.said_end = end


def read_record(entry: Entry) -> Call:
    """One `tool_call` event, as the call that it would be if no other source had seen it."""
    get = entry.body.get
    outcome, exit_code = get("outcome"), get("exit_code")
    if exit_code is not None:
        if not -(2**31) <= exit_code < 2**32:
            exit_code = None
        elif outcome is None or (outcome == "ok" and exit_code):
            outcome = "failed" if exit_code else "ok"
    medium, phase = get("seen_by"), get("phase")
    if medium not in MEDIA:
        medium = None
    if outcome or phase not in _PHASES:
        phase = "post"
    done = phase == "post"

    at = moment = entry.at
    said = senders_time(entry)
    if entry.observed_at is None:
        rank = UNDATED if said is None else CLAIMED
    elif medium is None or medium == "hook":
        rank = WATCHED
    else:
        rank = RECEIVED
        if entry.time is not None and 0 <= at - entry.time <= _EXPORT_LAG:
            moment = entry.time
    has_start, took = phase == "pre", 0
    millis: Any = get("duration_ms") if done else None
    if millis is not None and type(millis) in (int, float) and 0 <= millis < DAY / 1000:
        has_start, took = True, int(millis * 1000)

    # This runs for most events, so `text` is spelled out for the fields that most records have.
    client, worktree, cwd, mode = get("client"), get("worktree"), get("cwd"), get("mode")
    root, head, branch, commits = get("root"), get("head"), get("branch"), get("commits")
    decider, command, seq = get("decided_by"), get("command"), entry.seq
    if not command and type(arguments := get("arguments")) is dict and arguments:
        command = tool_line(text(get("tool")) or "", arguments)
    return Call(
        seq, entry.session, text(root) if root else None, entry.agent,
        client if type(client) is str and client else None, entry.repo,
        worktree if type(worktree) is str and worktree else None, cwd if type(cwd) is str and cwd else None,
        mode if type(mode) is str and mode else None,
        get("call_id"), get("tool"), command, get("paths") or [],
        outcome, exit_code, decider if decider in _DECIDERS else None,
        at, moment - took, moment if done else None,
        said - took if has_start and said is not None else None, said if done else None,
        _longest([c.lower() for c in commits[:1000] if text(c)]) if type(commits) is list else [],
        text(head) if head and phase == "pre" else None, text(head) if head and done else None,
        text(branch) if branch else None,
        [seq], SLOTS[medium, phase], rank, 2 * rank + has_start if rank else 0, rank,
        bool(done and command), False,
    )  # fmt: skip


def senders_time(entry: Entry) -> int | None:
    """When it happened by the clock of the agent's own host, which all of a client's records share."""
    if entry.time is None:
        return entry.observed_at
    via = entry.body.get("via")
    return entry.time - via.get("offset", 0) if via else entry.time


def text(value: Any) -> str | None:
    """A field that the schema does not declare may hold any JSON."""
    return value if type(value) is str and value else None


def related(session: Any, root: Any, other_session: Any, other_root: Any) -> bool:
    """Whether two records may be of one session, given that a source may name the root for a subagent."""
    return (
        session == other_session
        or (bool(root) and root == other_session)
        or (bool(other_root) and other_root == session)
    )


def _later_in(order: tuple[str | None, ...], old: str | None, new: str) -> str:
    return old if old and order.index(old) > order.index(new) else new


@lru_cache(maxsize=1024)
def use_of(tool: str | None) -> Use | None:
    return _USES.get(tool.lower().replace("_", "").replace("-", "")) if tool else None


def _longest(hashes: list[str]) -> list[str]:
    """Each commit once, by the longest spelling of its hash."""
    kept: dict[str, str] = {}
    for sha in hashes:
        if len(sha) > len(kept.get(sha[:7], "")):
            kept[sha[:7]] = sha
    return list(kept.values())
