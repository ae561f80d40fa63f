"""Which agent, if any, this process works for.

Variables are inherited and a command can overwrite them, so all of this is a claim. The ancestry is
harder to forge: the service compares it with the processes of the sessions that it recorded.
"""

import os
import sys

from .files import read_file

RUN_SESSION = "TURFWATCH_SESSION"
RUN_AGENT = "TURFWATCH_AGENT"

_ALSO_IN_EDITORS = "CLAUDECODE"
"""Claude's extension sets it in an editor's terminals too, so it counts only below a running Claude."""

CLIENT_VARIABLES = {
    "claude": ("CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_CHILD_SESSION", _ALSO_IN_EDITORS),
    "codex": ("CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_TOOL_CALL_ID"),
    "gemini": ("GEMINI_SESSION_ID", "GEMINI_CLI"),
    "cursor": ("CURSOR_CONVERSATION_ID", "CURSOR_AGENT"),
    "copilot": ("COPILOT_AGENT_SESSION_ID", "COPILOT_CLI", "COPILOT_AGENT"),
    "opencode": ("OPENCODE", "OPENCODE_PID"),
}
"""What each client sets in the commands that it runs."""
_SESSION_VARIABLES = {
    "claude": ("CLAUDE_CODE_SESSION_ID",),
    "codex": ("CODEX_THREAD_ID", "CODEX_SESSION_ID"),
    "gemini": ("GEMINI_SESSION_ID",),
    "cursor": ("CURSOR_CONVERSATION_ID",),
}
"""Copilot's is left out: in a subagent's commands it names no session."""
_PROGRAMS = {"cursor": "cursor-agent"}
"""Cursor's editor is not the agent, since the person's own terminals run below it too."""

PROC = "/proc"
_MAX_DEPTH = 32
_SHELLS = frozenset({"sh", "bash", "dash", "zsh", "fish", "ksh", "env"})


class Process:
    """An ancestor. Its `id` is `pid:starttime`, which stays unique when a pid is used again."""

    __slots__ = ("id", "name", "pid")

    def __init__(self, pid: int, started: str, name: str) -> None:
        self.pid = pid
        self.id = f"{pid}:{started}"
        self.name = name

    def words(self) -> "list[str]":
        """The start of its command line."""
        if _has_proc():
            return os.fsdecode(read_file(f"{PROC}/{self.pid}/cmdline", 2048) or b"").split("\0")
        try:
            return _psutil().Process(self.pid).cmdline()
        except _psutil().Error:
            return []

    def runs(self, client: str) -> bool:
        program = _PROGRAMS.get(client, client)
        if self.name.lstrip(".").startswith(program):
            return True
        is_node = self.name.startswith(("node", "MainThread"))
        return is_node and any(program in word for word in self.words()[:4])


def ancestors(pid: "int | None" = None) -> "list[Process]":
    """From a process (by default our parent) upward, leaving out init."""
    line: list[Process] = []
    pid = os.getppid() if pid is None else pid
    describe = _from_proc if _has_proc() else _from_psutil
    while pid > 1 and len(line) < _MAX_DEPTH and (found := describe(pid)):
        process, pid = found
        line.append(process)
    return line


def _has_proc() -> bool:
    return os.path.exists(f"{PROC}/self/stat")


def _from_proc(pid: int) -> "tuple[Process, int] | None":
    """A process and its parent's pid. To import psutil would double the cost of the hook."""
    if not (status := read_file(f"{PROC}/{pid}/stat", 1024)):
        return None
    # The name may hold spaces and brackets, so the fields are counted from its end: see proc_pid_stat(5).
    name, _, rest = status.partition(b"(")[2].rpartition(b")")
    fields = rest.split()
    return Process(pid, fields[19].decode(), os.fsdecode(name)), int(fields[1])


def _from_psutil(pid: int) -> "tuple[Process, int] | None":
    psutil = _psutil()
    try:
        process = psutil.Process(pid)
        return Process(pid, f"{process.create_time() * 100:.0f}", process.name()), process.ppid()
    except psutil.Error:
        return None


def _psutil():  # noqa: ANN202 - the module
    if sys.flags.no_site and "site" not in sys.modules:  # the hook starts without installed packages
        import site

        site.main()
    import psutil

    return psutil


def own_process() -> "str | None":
    return next((process.id for process in ancestors(os.getpid())), None)


def client_process(client: str, line: "list[Process]") -> "str | None":
    """The client that started this hook, or None if something else did.

    Whatever runs below it counts as the agent, so it must never be the operator's own shell.
    """
    for process in line:
        if process.runs(client) or (client == "claude" and str(process.pid) == os.environ.get("CLAUDE_PID")):
            return process.id
        if process.name not in _SHELLS:
            break
    return None


def given_identity(client: "str | None", line: "list[Process]") -> "tuple[str | None, str | None]":
    """The agent's given name, and the session of `turfwatch run` around it."""
    if client == "codex" and any(_is_shared_server(process) for process in line):
        return None, None  # it keeps the variables of whoever happened to start it
    return os.environ.get(RUN_AGENT) or None, os.environ.get(RUN_SESSION) or None


def _is_shared_server(process: Process) -> bool:
    return process.runs("codex") and "app-server" in process.words()


def local_agent() -> dict:
    """`session`, `agent`, `client`, `call_id` and `run`, None where unknown, and the ancestors' `pids`."""
    environ, line = os.environ, ancestors()
    client = _innermost_client(line)
    agent, run = given_identity(client, line)
    session = next(filter(None, map(environ.get, _SESSION_VARIABLES.get(client or "", ()))), None)
    call_id = environ.get("CODEX_TOOL_CALL_ID") if client == "codex" else None
    return {
        "session": session or run,
        "agent": agent,
        "client": client,
        "call_id": call_id or None,
        "run": run,
        "pids": [process.id for process in line],
    }


def _innermost_client(line: "list[Process]") -> "str | None":
    """An agent started from another's shell carries the variables of both."""
    given = {name for names in CLIENT_VARIABLES.values() for name in names if os.environ.get(name)}
    if given == {_ALSO_IN_EDITORS} and not any(process.runs("claude") for process in line):
        return None
    marked = [client for client, names in CLIENT_VARIABLES.items() if given.intersection(names)]
    if len(marked) > 1:
        for process in line:
            for client in marked:
                if process.runs(client):
                    return client
    return marked[0] if marked else None
