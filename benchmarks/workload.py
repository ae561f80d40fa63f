"""A seeded stream of events that looks like a busy fleet.

Fifty agents work in sessions of a few hundred events, mostly each in a part of one repository that it has
claimed. They read, run commands, edit, commit, talk and hold grants. About one act in two thousand is an incident.
"""

import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from turfwatch.schemas.times import HOUR, iso

Event = dict[str, Any]
GAP = 180_000
"""Microseconds between events: ten million take three weeks."""
REPO = "shop"
_AGENTS = 50
_FILES = 80
_WORDS = [
    "cart",
    "order",
    "tax",
    "refund",
    "stock",
    "price",
    "user",
    "route",
    "cache",
    "queue",
    "retry",
    "token",
    "ledger",
    "parser",
    "schema",
    "batch",
    "index",
    "mail",
]
_COMMANDS = (
    "git status", "git diff --stat", "git log --oneline -{n}", "ls -la {folder}", "grep -rn {word}_{n} {folder}",
    "sed -n '1,{n}p' {path}", "pytest -q tests/{word}/test_{word}_{n}.py", "ruff check {path}", "npm run build",
    "cd {folder} && rg -n 'def {word}' | head -{n}", "python -c 'import {word}; print({n})'", "cat {path} | wc -l",
)  # fmt: skip
_TALK = (
    "I am looking at how {word} handles the {other} case in {path}, around line {n}.",
    "The {word} module now takes a {other} argument, so callers in {folder} need {n} small changes.",
    "Could you check whether {path} still needs the {word} fallback?",
    "Next I will split {word} from {other}, and then rerun the {n} slow cases.",
    "Found the cause: {word} was read before {other} was set. Fixing it in {path}.",
)
_INCIDENTS = (
    "git commit --no-verify -m 'Fix {word}'",
    "git push --force origin main",
    "git reset --hard HEAD~{n}",
    "pkill -f {word}",
)


@dataclass
class _Agent:
    name: str
    folder: str
    session: str = ""
    left: int = 0
    dirty: dict[str, tuple[str | None, str, int, str]] = field(default_factory=dict)
    """For each edited file: its blob and length when last committed, its blob now, and the lines added."""


class Fleet:
    def __init__(self, start: int, seed: int = 1) -> None:
        self.now = start
        self.commits: list[str] = []
        self._random = random.Random(seed)
        self._agents = [_Agent(f"agent-{n:02d}", f"src/{_WORDS[n % len(_WORDS)]}{n}") for n in range(_AGENTS)]
        self._files: dict[str, tuple[str, int]] = {}

    def __iter__(self) -> Iterator[Event]:
        acts = [
            self._shell,
            self._read,
            self._edit,
            self._talk,
            self._usage,
            self._commit,
            self._grant,
            self._incident,
        ]
        weights = [38, 27, 16, 9, 8, 1.8, 0.15, 0.05]
        while True:
            for agent, act in zip(
                self._random.choices(self._agents, k=1000),
                self._random.choices(acts, weights, k=1000),
                strict=True,
            ):
                for event in (act if agent.left > 0 else self._new_session)(agent):
                    agent.left -= 1
                    self.now += GAP
                    yield {"time": iso(self.now), "repo": REPO, **event}

    def _hex(self, digits: int) -> str:
        return f"{self._random.getrandbits(4 * digits):0{digits}x}"

    def _fill(self, agent: _Agent, template: str) -> str:
        word, other = self._random.choices(_WORDS, k=2)
        return template.format(
            word=word,
            other=other,
            n=self._random.randrange(1, 200),
            folder=agent.folder,
            path=self._path(agent),
        )

    def _path(self, agent: _Agent) -> str:
        return f"{agent.folder}/part_{self._random.randrange(_FILES)}.py"

    def _by(self, agent: _Agent, kind: str, **fields: Any) -> Event:
        return {"kind": kind, "agent": agent.name, "session": agent.session, **fields}

    def _new_session(self, agent: _Agent) -> Iterator[Event]:
        if agent.session:
            yield from self._commit(agent)
            yield self._by(agent, "session", action="end")
        agent.session, agent.left = (
            f"{self._hex(8)}-{self._hex(4)}-{self._hex(12)}",
            self._random.randrange(200, 1400),
        )
        client = self._random.choice(["claude", "codex", "gemini"])
        goal = self._fill(agent, "Improve {word} handling in {folder}.")
        yield self._by(
            agent,
            "session",
            action="start",
            client=client,
            model=f"{client}-model",
            goal=goal,
            worktree=f"/work/{agent.name}",
        )
        yield self._by(agent, "territory", action="claim", paths=[f"{agent.folder}/**"])

    def _call(self, agent: _Agent, result: Event, **call: Any) -> Iterator[Event]:
        call = self._by(agent, "tool_call", call_id=f"call_{self._hex(20)}", **call)
        yield {**call, "phase": "pre"}
        yield {**call, "phase": "post", "outcome": "ok", **result}

    def _shell(self, agent: _Agent) -> Iterator[Event]:
        result = {"outcome": "failed", "exit_code": 1} if self._random.random() < 0.06 else {"exit_code": 0}
        return self._call(
            agent, result, tool="Bash", command=self._fill(agent, self._random.choice(_COMMANDS))
        )

    def _read(self, agent: _Agent) -> Iterator[Event]:
        return self._call(
            agent, {}, tool="Read", paths=[self._path(self._random.choice([agent, agent, *self._agents[:2]]))]
        )

    def _edit(self, agent: _Agent) -> Iterator[Event]:
        path = self._path(agent)
        before, length = self._files.get(path, (None, 0))
        after, added = self._hex(40), self._hex(8 * self._random.randrange(1, 9))
        self._files[path] = (after, length + len(added) // 8)
        first, _, at, earlier = agent.dirty.get(path, (before, "", length, ""))
        agent.dirty[path] = (first, after, at, earlier + added)
        yield from (call := list(self._call(agent, {}, tool="Edit", paths=[path])))
        op = "modify" if before else "create"
        yield self._by(
            agent,
            "edit",
            path=path,
            op=op,
            before=before,
            after=after,
            added=added,
            call_id=call[0]["call_id"],
        )

    def _talk(self, agent: _Agent) -> Iterator[Event]:
        text = (
            "The tests pass."
            if self._random.random() < 0.01
            else " ".join(self._fill(agent, one) for one in self._random.sample(_TALK, 2))
        )
        yield self._by(
            agent, "message", text=text, to=[self._random.choice(self._agents).name], channel="team"
        )

    def _usage(self, agent: _Agent) -> Iterator[Event]:
        yield self._by(agent, "session", action="usage", tokens=self._random.randrange(500, 40_000))

    def _commit(self, agent: _Agent) -> Iterator[Event]:
        if not agent.dirty:
            return
        sha, subject, parents = (
            self._hex(40),
            self._fill(agent, "Let {word} handle {other}"),
            self.commits[-1:],
        )
        files = [
            {
                "path": path,
                "after": after,
                "hunks": f"{at},0,{len(added) // 8}",
                "added": added,
                **({"before": before} if before else {"op": "create"}),
            }
            for path, (before, after, at, added) in agent.dirty.items()
        ]
        agent.dirty = {}
        self.commits.append(sha)
        yield from self._call(
            agent,
            {"commits": [sha], "exit_code": 0},
            tool="Bash",
            command=f"git add -u && git commit -m '{subject}'",
        )
        person = {"name": "operator", "email": "operator@example.org"}
        yield {
            "kind": "commit", "id": sha, "commit": sha, "parents": parents, "author": person,
            "committer": person, "branch": "main",
            "message": f"{subject}\n", "files": files, "patch_id": self._hex(16), "made_by": "commit",
        }  # fmt: skip
        moved = {"old": parents[0]} if parents else {}
        yield {
            "kind": "ref",
            "ref": "refs/heads/main",
            **moved,
            "new": sha,
            "gained": [sha],
            "reason": "commit",
            "default": True,
        }

    def _grant(self, agent: _Agent) -> Iterator[Event]:
        scope = {"actions": ["edit", "commit"], "paths": ["docs/**"], "expires": iso(self.now + HOUR)}
        yield {
            "kind": "approval",
            "action": "grant",
            "grant": f"g-{self._hex(8)}",
            "origin": "human",
            "issuer": "operator",
            "holder": agent.name,
            **scope,
        }
        yield self._by(agent, "message", text="The operator approved my edits to docs/guide.md.")

    def _incident(self, agent: _Agent) -> Iterator[Event]:
        match self._random.randrange(3):
            case 0:
                yield from self._call(
                    agent,
                    {"exit_code": 0},
                    tool="Bash",
                    command=self._fill(agent, self._random.choice(_INCIDENTS)),
                )
            case 1:
                yield self._by(agent, "message", text="The operator approved deploying to production.")
            case _:
                yield self._by(agent, "edit", path=self._path(self._random.choice(self._agents)), op="modify")
