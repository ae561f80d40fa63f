"""Builds events from what a client reported, and decides what is kept of it."""

import os
import re
from collections.abc import Iterable
from itertools import count
from typing import Any

from ...intake.redact import redact
from ...schemas.delivery import Record
from ...schemas.events import Json
from ...schemas.git import MAX_INSTRUCTIONS
from ...schemas.times import iso
from .outputs import read_output
from .reading import Reading, usable_path
from .surroundings import git_identity, instruction_files
from .token_counts import Tokens
from .tool_arguments import kept_arguments
from .tools import Result, ToolUse
from .turns import user_turns
from .values import fingerprint, mapping, text

MAX_TEXT = 20_000
MAX_EXCERPT = 200
_TEAMMATE_ID = re.compile(r"a(.+)-[0-9a-f]{16}")


def teammate_name(agent_id: str | None) -> str | None:
    """Claude puts a teammate's name into its id. A plain subagent's id is only hex digits."""
    return match[1] if agent_id and (match := _TEAMMATE_ID.fullmatch(agent_id)) else None


def _clip(words: str, most: int) -> str:
    # Redacted first: a secret that is cut in two would no longer be recognised.
    return words if len(words) <= most else redact(words[: most + 8000])[: most - 1] + "…"


class Writer:
    """The events of one record of one session. `subagent` and `agent` are as the record gives them."""

    def __init__(
        self,
        reading: Reading,
        client: str | None,
        seen_by: str,
        session: str | None,
        *,
        subagent: str | None = None,
        agent: str | None = None,
        model: str | None = None,
        cwd: str | None = None,
        at: int | None = None,
    ) -> None:
        self.reading = reading
        self.client = client
        self._seen_by = seen_by
        self.at = at
        self.cwd = cwd = cwd and usable_path(cwd)
        self.place = reading.of_folder(cwd) if cwd else None
        self.root = session if subagent and subagent != session else None
        self.session = subagent or session
        self.model = model
        self.events: list[tuple[str | None, Json]] = []
        """Each with the name under which its repeats are dropped, if several records can give it."""
        self._aside: set[str | None] = set()
        self._common = {
            "session": self.session,
            "root": self.root,
            # A subagent is of its parent's party unless it has a name of its own.
            "agent": teammate_name(subagent) if self.root else agent,
            "client": client,
            "seen_by": seen_by,
            "repo": self.place and self.place.repo,
        }

    def records(self, key: str, observed_at: int | None = None, where: str = "") -> list[Record]:
        """The events, keyed so that the same record read twice is stored once."""
        numbers, records = count(), []
        for name, event in self.events:
            numbered = None if name in self._aside else f"{key}:{next(numbers)}"
            records.append(Record(event, observed_at, key=name or numbered, where=where))
        return records

    def add(self, kind: str, *, once: str | None = None, at: int | None = None, **fields: Any) -> None:
        at = at or self.at
        event = {"kind": kind, "time": at and iso(at), **self._common, **fields}
        name = once and f"{self._seen_by}:{self.session}:{once}"
        self.events.append((name, {key: value for key, value in event.items() if value is not None}))

    def aside(self, kind: str, once: str, **fields: Any) -> None:
        """Add an event that takes no number among its record's.

        Stored events are known again by their numbers, so any new sort of event must come this way. A record
        that is read again then adds it, and nothing else.
        """
        self.add(kind, once=once, **fields)
        self._aside.add(self.events[-1][0])

    def introduce(self) -> None:
        """Who runs the session and under what instructions, as far as its folder shows."""
        if self.root or not (self.cwd and self.place):
            return
        if self.reading.checkout(self.cwd) is None:
            known = {"account": account} if (account := self.reading.elsewhere.account(self.cwd)) else {}
        else:
            known = git_identity(self.place.worktree)
            for path, words in instruction_files(self.place.worktree, self.client, self.at or 0):
                self.instructions(path, words)
        if known:
            self.aside("session", "person", action="start", **known)

    def title(self, title: str | None) -> None:
        if title := self._private(title):
            self.aside("session", f"title:{fingerprint(title, title)}", action="start", title=title[:200])

    def instructions(self, path: str, words: str) -> None:
        if self.reading.config.clients.prompt_text:
            words, once = _clip(words, MAX_INSTRUCTIONS), f"instructions:{fingerprint(words, words)}"
            self.aside("instructions", once, path=path, text=words, reported_by=self.client)

    def start(self, **fields: Any) -> None:
        worktree = self.place and self.place.worktree
        self.add("session", **{"action": "start", "model": self.model, "worktree": worktree, **fields})

    def end(self, **fields: Any) -> None:
        self.add("session", action="end", **fields)

    def child(self, session: str, action: str = "start", *, goal: str | None = None, **fields: Any) -> None:
        """A subagent of this session starts or ends."""
        fields = {"agent": teammate_name(session), "root": self.root or self.session, **fields}
        self.add(
            "session", action=action, session=session, parent=self.session, goal=self._private(goal), **fields
        )

    def usage(
        self,
        tokens: Tokens,
        once: str | None = None,
        *,
        billed_model: str | None = None,
        relayed: bool = False,
    ) -> None:
        """`billed_model` need not be the session's. `relayed` is a subagent's use, as its parent's file tells it."""
        if any(tokens.values()):
            fields: Json = {
                "action": "usage",
                "model": self.model,
                "billed_model": billed_model,
                "tokens": tokens,
            }
            if relayed and once:
                self.aside("session", once, relayed=True, **fields)
            else:
                self.add("session", once=once, **fields)

    def prompt(self, words: str | None, origin: str | None = None, once: str | None = None) -> None:
        """A turn in the user role, which is not always a person's. None stands for text that was withheld."""
        for n, turn in enumerate(user_turns(words, origin or ("peer" if self.root else "human"))):
            kept = turn.text and _clip(turn.text, MAX_EXCERPT) if turn.origin == "system" else turn.text
            self.add(
                "message", channel="prompt", origin=turn.origin, sender=turn.sender, text=self._private(kept),
                reported_by=self.client if turn.origin == "human" else None, once=once and f"{once}:{n}",
            )  # fmt: skip

    def told(self, form: str, words: str, once: str, question: str | None = None, **fields: Any) -> None:
        """A person's words that are no ordinary prompt: a `refusal`, `queued`, an `answer`, a `plan` or a `command`."""
        self.aside(
            "message", f"{form}:{once}", channel="prompt", origin="human", form=form, reported_by=self.client,
            text=self._private(words), question=self._private(question), **fields,
        )  # fmt: skip

    def reply(self, words: str | None, **fields: Any) -> None:
        self.add("message", channel="reply", origin="agent", text=self._private(words), **fields)

    def began(self, use: ToolUse, phase: str = "pre", **fields: Any) -> None:
        """A tool was asked for. With the phase `ask`, the client is asking for permission to run it."""
        self._call(use, phase, **fields)
        if use.spawns and phase == "pre":
            self._hand_over(use, None)

    def ended(self, use: ToolUse, result: Result, **fields: Any) -> None:
        commits = [
            *result.commits,
            *(sha for sha in use.commits_in(result.output) if sha not in result.commits),
        ]
        # A failed file tool quotes the file, so only a command's or a refusal's words are excerpted.
        quotable = result.outcome == "denied" or (result.outcome == "failed" and use.is_shell)
        self._call(
            use, "post", outcome=result.outcome, exit_code=result.exit_code, decided_by=result.decided_by,
            duration_ms=result.duration_ms, commits=commits or None,
            excerpt=(_clip(result.output.strip(), MAX_EXCERPT) or None) if quotable else None, **fields,
        )  # fmt: skip
        self.decision(use, result.outcome != "denied", result.decided_by)
        edits = []
        if result.outcome == "ok":
            edits = use.edits(result.response) if result.edits is None else result.edits
            for edit in edits:
                self._edit(use, edit)
            if use.sends:
                self._send(use, result.response)
            elif use.spawns:
                self._spawned(use, result)
        if result.outcome != "denied":
            self.output(use, result, edits)

    def finished(self, use: ToolUse, result: Result) -> None:
        """A command ends that went on after its call had returned."""
        self.aside(
            "tool_call", f"finished:{use.call_id}", phase="post", call_id=use.call_id, tool=use.name,
            outcome=result.outcome, exit_code=result.exit_code, commits=use.commits_in(result.output) or None,
        )  # fmt: skip
        self.output(use, result)

    def output(self, use: ToolUse, result: Result, edits: Iterable[Json] = ()) -> None:
        """What a command printed, or an edit weakened, where analysis has a use for it."""
        facts: Json = {}
        if result.response.get("backgroundTaskId"):
            facts["background"] = True
        elif command := use.command:
            facts = read_output(command, f"{result.output}\n{text(result.response.get('stderr')) or ''}")
        for edit in edits:
            if weakens := mapping(edit.get("weakens")):
                path = self.reading.of_file(text(edit.get("path")) or ".", self.place, self.cwd)[1]
                facts.setdefault("edits", []).append({**weakens, "path": path})
        if facts and use.call_id:
            self.aside(
                "output", f"output:{use.call_id}:{fingerprint(facts, facts)}", call_id=use.call_id, **facts
            )

    def decision(self, use: ToolUse, allowed: bool, decided_by: str | None) -> None:
        """A person's decision, or a refusal. What a rule lets through is noted only on the call."""
        if decided_by == "human" or (decided_by and not allowed):
            self.add(
                "approval", once=use.call_id and f"decision:{use.call_id}",
                action="grant" if allowed else "deny",
                origin="human" if decided_by == "human" else "rule", decided_by=decided_by,
                reported_by=self.client, holder=self.session, call_id=use.call_id, tool=use.name,
                command=use.command, paths=self._relative(use.paths), uses=1,
            )  # fmt: skip

    def _call(self, use: ToolUse, phase: str, **fields: Any) -> None:
        cwd, place, paths = self.cwd, self.place, use.paths
        if use.folder and (cwd or use.folder.startswith("/")):
            cwd = os.path.normpath(os.path.join(cwd or "/", usable_path(use.folder)))
            place = self.reading.checkout(cwd) or self.reading.elsewhere.holding(cwd) or place
        elif paths:
            place = self.reading.of_file(paths[0], place, cwd)[0] or place
        call = {
            "phase": phase, "call_id": use.call_id, "tool": use.name, "command": use.command,
            "paths": self._relative(paths), "model": self.model, "cwd": cwd,
            "repo": place and place.repo, "worktree": place and place.worktree,
            "arguments": kept_arguments(use.name, use.arguments),
        }  # fmt: skip
        if not use.is_shell and place != self.place:
            fields = {**fields, "head": None, "branch": None}  # they were read in the session's checkout
        self.add("tool_call", **{**call, **fields})

    def _relative(self, paths: list[str]) -> list[str] | None:
        return [self.reading.of_file(path, self.place, self.cwd)[1] for path in paths[:1000]] or None

    def _edit(self, use: ToolUse, edit: Json) -> None:
        place, path = self.reading.of_file(text(edit.get("path")) or ".", self.place, self.cwd)
        hashes: Json = {name: text(edit.get(name)) for name in ("op", "before", "after", "added", "removed")}
        repo, worktree = (place.repo, place.worktree) if place else (None, None)
        self.add("edit", path=path, call_id=use.call_id, repo=repo, worktree=worktree, **hashes)

    def _send(self, use: ToolUse, response: Json) -> None:
        to = text(use.first("to", "target", "recipient", "id"))
        if words := text(use.first("message", "content")):
            self.add(
                "message", channel="team", origin="agent", to=to and [to], text=_clip(words, MAX_TEXT),
                call_id=use.call_id, message_id=text(response.get("msg_id")),
            )  # fmt: skip

    def _spawned(self, use: ToolUse, result: Result) -> None:
        response = result.response
        began = self.at - result.duration_ms * 1000 if self.at and result.duration_ms else None
        # With no id to tie them together, a hook's two records would hand the task over twice.
        if use.call_id or self._seen_by != "hook":
            self._hand_over(use, began)
        # A teammate in a pane of its own is only `name@team` here, which is not its session id.
        if (child := text(response.get("agentId") or response.get("agent_id"))) and "@" not in child:
            self.child(
                child, at=began, goal=text(use.first("description", "task_name", "prompt")),
                call_id=use.call_id, model=text(response.get("resolvedModel")),
                team=text(response.get("team_name")),
            )  # fmt: skip
        if team := text(response.get("team_name")):
            self.start(once=f"team:{team}", team=team)

    def _hand_over(self, use: ToolUse, at: int | None) -> None:
        if words := text(use.first("prompt", "message")):
            to = text(use.first("name", "task_name", "agent_name"))
            self.add(
                "message", once=use.call_id and f"spawn:{use.call_id}", at=at,
                channel="spawn", origin="agent",
                to=to and [to], text=self._private(words), call_id=use.call_id,
            )  # fmt: skip

    def _private(self, words: str | None) -> str | None:
        return _clip(words, MAX_TEXT) if words and self.reading.config.clients.prompt_text else None
