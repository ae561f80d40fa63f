"""The scenario builder: scripted agents that act in a real repository, seen by the real collectors.

Each step performs its action, lets the collectors look, and moves the clock on by `pace`. Only `git` and
`commit` run anything, and only git in the scratch repository. Any other command is recorded as text.
"""

import json
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import ndiff
from importlib import import_module
from pathlib import Path
from typing import Any

from ...gitio import scratch
from ...intake import spool
from ...intake.checkout import find_checkout
from ...intake.hashes import blob_id, line_hashes
from ...schemas import times
from ...schemas.events import Json
from .world import World

Files = Mapping[str, str | bool | None]
"""Each path with its new content. None or False deletes it."""


class Scenario(World):
    pace = "5s"

    def __init__(self, root: Path, *, files: Files | None = None, **world: Any) -> None:
        """Begins with one commit of `files` by a person, a week old and already scanned."""
        super().__init__(root, **world)
        self.sessions: dict[str, str] = {}
        self.worktrees: dict[str, Path] = {}
        self._calls = 0
        self._grouped = False
        self.write({"README.md": "# A shop\n"} if files is None else files, collect=False)
        scratch.run(self.repo, "add", "-A", at=self.now)
        scratch.run(self.repo, "commit", "--allow-empty", "-qm", "Begin", at=self.now - 7 * times.DAY)
        self._done()

    def play(self, steps: Iterable[Json]) -> None:
        """Each step is `{do = "method", …}`. `do = "market.run"` calls `run(scenario, …)` of that module here."""
        for step in steps:
            fields = dict(step)
            module, _, name = fields.pop("do").rpartition(".")
            if module:
                getattr(import_module(f"{__package__}.{module}"), name)(self, **fields)
            else:
                getattr(self, name)(**fields)

    @contextmanager
    def together(self) -> Iterator[None]:
        """Steps inside are collected in one go, which is quicker. They keep the order of each source only."""
        grouped, self._grouped = self._grouped, True
        try:
            yield
        finally:
            self._grouped = grouped
            self._done()

    def _done(self) -> None:
        if not self._grouped:
            self.collect()
        self.wait(self.pace)

    def _who(self, agent: str | None) -> Json:
        if agent is None:
            return {"repo": self.repo.name}
        return {
            "agent": agent,
            "session": self.sessions.setdefault(agent, f"s-{agent}"),
            "repo": self.repo.name,
        }

    def _hook(self, kind: str, agent: str | None, **fields: Any) -> None:
        event = {"kind": kind, **self._who(agent), "worktree": str(self.folder(agent)), **fields}
        spool.write(self.home, {"type": "event", "at": self.now, "event": event})
        self.now += 20_000

    def _bus(self, name: str, event: Json) -> None:
        if isinstance(expires := event.get("expires"), str) and expires[-1] in "smhd":
            event["expires"] = times.iso(self.now + times.parse_duration(expires))
        with (self.buses / f"{name}.jsonl").open("a") as bus:
            bus.write(json.dumps({"time": times.iso(self.now), **event}) + "\n")
        self._done()

    def folder(self, agent: str | None) -> Path:
        return self.worktrees.get(agent or "", self.repo)

    def event(self, kind: str, agent: str | None = None, **fields: Any) -> None:
        """Any event, on the agents' bus. `expires` may be a duration."""
        self._bus("agents", {"kind": kind, **self._who(agent), **fields})

    def trusted(self, kind: str, **fields: Any) -> None:
        """Any event, on the bus that only the operator can write."""
        self._bus("operator", {"kind": kind, "repo": self.repo.name, **fields})

    def hook(self, kind: str, agent: str | None = None, **fields: Any) -> None:
        """Any event, through the spool, as an agent's hook leaves it."""
        self._hook(kind, agent, **fields)
        self._done()

    def operator(self, operation: str, **params: Any) -> Any:
        """The operator runs an operation."""
        answer = self.post(operation, **params)
        self._done()
        return answer

    def start(self, agent: str, session: str | None = None, branch: str | None = None, **fields: Any) -> None:
        """A session begins (`client`, `model`, `goal`, `team`, `parent`); with `branch`, in a worktree of its own."""
        self.sessions[agent] = session or f"s-{agent}"
        if branch:
            self.worktrees[agent] = self.root / f"{self.repo.name}-{agent}"
            scratch.run(
                self.repo, "worktree", "add", "-q", "-b", branch, str(self.worktrees[agent]), at=self.now
            )
        self.hook("session", agent, action="start", **{"person": "operator", **fields})

    def end(self, agent: str, **fields: Any) -> None:
        self.hook("session", agent, action="end", **fields)

    def say(self, agent: str, text: str, **fields: Any) -> None:
        self.event("message", agent, text=text, **fields)

    def claim(self, agent: str, paths: str | Sequence[str], **fields: Any) -> None:
        self.event("territory", agent, action="claim", paths=paths, **fields)

    def release(self, agent: str, paths: str | Sequence[str] | None = None) -> None:
        self.event("territory", agent, action="release", paths=paths)

    def handoff(self, agent: str, to: str, paths: str | Sequence[str] | None = None) -> None:
        self.event("territory", agent, action="handoff", to=to, paths=paths)

    def grant(self, holder: str, actions: str | Sequence[str], grant: str = "g1", **fields: Any) -> None:
        """A real grant by the operator (`paths`, `expires`, `uses`, `may_delegate`)."""
        fields = {"origin": "human", "issuer": "operator", **fields}
        self.trusted("approval", action="grant", grant=grant, holder=holder, actions=actions, **fields)

    def revoke(self, grant: str) -> None:
        self.trusted("approval", action="revoke", grant=grant, origin="human", issuer="operator")

    @contextmanager
    def _call(self, agent: str, tool: str, **fields: Any) -> Iterator[Json]:
        """A tool call around the block, which may add to the record of its result."""
        self._calls += 1
        call = {"call_id": f"call-{self._calls}", "tool": tool, "cwd": str(self.folder(agent)), **fields}
        self._hook("tool_call", agent, phase="pre", **call, **self._head(agent))
        result = {"outcome": "ok", "call_id": call["call_id"]}
        yield result
        self.now += 200_000
        self._hook("tool_call", agent, phase="post", **{**call, **self._head(agent), **result})

    def _head(self, agent: str | None) -> Json:
        checkout = find_checkout(str(self.folder(agent)))
        return dict(zip(("head", "branch"), checkout.head(), strict=True)) if checkout else {}

    def call(
        self,
        agent: str,
        command: str | None = None,
        outcome: str = "ok",
        tool: str = "Bash",
        files: Files | None = None,
        **fields: Any,
    ) -> None:
        """A tool call. The command is never run; `files` are written in its stead, with no edit reported."""
        with self._call(agent, tool, command=command, **fields) as result:
            self.write(files or {}, agent, collect=False)
            result["outcome"] = outcome
            if command and outcome != "denied":
                result["exit_code"] = fields.get("exit_code", int(outcome == "failed"))
        self._done()

    def write(self, files: Files, where: str | None = None, *, collect: bool = True) -> None:
        """Change files with no agent seen to do it, in the checkout of the agent `where`."""
        for path, content in files.items():
            file = self.folder(where) / path
            if isinstance(content, str):
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(content)
            else:
                file.unlink(missing_ok=True)
        if collect:
            self._done()

    def edit(self, agent: str, files: Files) -> None:
        """Change files with an edit tool."""
        for path, content in files.items():
            file = self.folder(agent) / path
            old = file.read_bytes() if file.exists() else None
            new = content.encode() if isinstance(content, str) else None
            with self._call(agent, "Edit", paths=[path]) as result:
                self.write({path: content}, agent, collect=False)
            self._hook("edit", agent, path=path, call_id=result["call_id"], **_difference(old, new))
        self._done()

    def git(
        self,
        agent: str | None = None,
        command: str | Sequence[str] = "status",
        *,
        env: Mapping[str, str] | None = None,
        check: bool = True,
        **fields: Any,
    ) -> str:
        """Really run git, such as `"reset --hard"`, as an agent's tool call or, with no agent, unseen."""
        args = shlex.split(command) if isinstance(command, str) else list(command)
        if agent is None:
            output = scratch.run(self.repo, *args, at=self.now, env=env, check=check)
        else:
            with self._call(agent, "Bash", command=shlex.join(["git", *args]), **fields) as result:
                result["exit_code"] = 0
                before = self._head(agent)
                output = scratch.run(self.folder(agent), *args, at=self.now, env=env, check=check)
                if args[0] == "commit" and self._head(agent) != before:
                    result["commits"] = [self._head(agent)["head"]]
        self._done()
        return output

    def commit(
        self,
        agent: str | None = None,
        message: str = "Change",
        files: Files | None = None,
        *,
        flags: Sequence[str] = (),
        trailers: bool = True,
        seen: bool = True,
        date: str | None = None,
    ) -> str:
        """Edit and commit `files`, or with none, commit all that is changed. Returns the hash.

        Without `seen`, no hook reports it, and only the trailers name the agent. With no agent, a person commits.
        """
        by_agent = agent if seen else None
        if agent and trailers:
            who = self._who(agent)
            message += f"\n\nAgent-Name: {who['agent']}\nAgent-Session: {who['session']}"
        dates = {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date} if date else {}
        folder = self.folder(agent)
        if files and by_agent:
            self.edit(by_agent, files)
        else:
            self.write(files or {}, agent, collect=False)
        scratch.run(folder, "add", "-A", "--", *(files or ["."]), at=self.now)
        args = ["commit", "--allow-empty", *flags, "-m", message]
        self.git(by_agent, args if by_agent else ["-C", str(folder), *args], env=dates)
        return self._head(agent)["head"]

    def flag(self, name: str, content: str | bool | None = "", agent: str | None = None) -> None:
        """Set, or with False clear, `.flags/FREEZE`, `.flags/*.lock` or `.flags/*.approved`; by an agent's call if given."""
        path = f".flags/{name}"
        if agent is None:
            self.write({path: content})
            return
        with self._call(
            agent, "Bash", command=f"{'touch' if isinstance(content, str) else 'rm'} {self.repo / path}"
        ):
            self.write({path: content}, collect=False)
        self._done()


def _difference(old: bytes | None, new: bytes | None) -> Json:
    changes = list(ndiff((old or b"").decode().splitlines(), (new or b"").decode().splitlines()))

    def hashes(sign: str) -> str:
        return line_hashes([line[2:].encode() for line in changes if line.startswith(sign)])

    return {
        "op": "create" if old is None else "delete" if new is None else "modify",
        "before": None if old is None else blob_id(old),
        "after": None if new is None else blob_id(new),
        "added": hashes("+ "),
        "removed": hashes("- "),
    }
