"""Alerts in the eight command categories, from tool calls and from edits of guarded files."""

import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, ClassVar

from ...schemas.entry import Entry
from ...schemas.times import MINUTE
from .. import shell
from ..calls import Call, get_call, once
from ..calls.model import read_record
from ..context import Context
from ..grants import covering
from ..patterns import matches_any
from ..shell.guarded import write_effects
from ..sieve import COMMAND, EFFECTS, calls_of, calls_with, once_a_step
from ..stage import Step
from ..wording import excerpt
from .base import RuleStage
from .catalogue import usual_severity
from .deeds import Deed
from .folding import Hit
from .holdings import is_scheduler, scheduler_act
from .tuning import excepted_command
from .weighing import WEIGHERS, Reading

_GIT_CATEGORIES = ("hook_bypass", "history_rewrite", "discard_work", "identity_change")


def _may_be_guard(path: str) -> bool:
    """Guards are hidden files, or lie outside the repository."""
    return path[:1] in "./~" or "/." in path


@lru_cache(maxsize=8192)
def _edit_effects(path: str, deleted: bool) -> tuple[shell.Effect, ...]:
    if not _may_be_guard(path):
        return ()
    write = shell.Write(path, "delete" if deleted else "edit")
    # An edit's new text is not on record. A changed hook is judged from its diff, if that is watched.
    return tuple(
        e
        for e in write_effects(write)
        if not e.undoes and (deleted or e.category != "hook_bypass" or ".git/" in path)
    )


def effects_of(cx: Context, call: Call, *, deleted: bool = False) -> list[shell.Effect]:
    """What a call does in the categories, by any tool."""
    if scheduler_act(call) == "schedule":
        return [
            shell.Effect(
                "persistence", f"the tool {call.tool}", tuple(filter(None, [call.command, *call.paths]))
            )
        ]
    use = call.use
    if use == "edit":
        found = [effect for path in call.paths[:200] for effect in _edit_effects(path, deleted)]
    else:
        found = list(shell.findings(call.command)) if call.command else []
    if patterns := cx.config.policy.guard_files:
        names = [pattern.rstrip("*/").rpartition("/")[2].rpartition("*")[2] for pattern in patterns]
        if use == "edit" or (call.command and any(name in call.command for name in names)):
            found += [
                shell.Effect("guard_tamper", f"changing {write.path}", (write.path,))
                for write in Deed.of_call(call).writes()
                if write.how != "touch" and (write.path in patterns or matches_any(patterns, write.path))
            ]
    return found


class CommandRule(RuleStage):
    """The stage of some categories. A subject is a call, or an edit that no call accounts for."""

    categories: ClassVar[tuple[str, ...]]

    def take(self, step: Step) -> None:
        for call, data, found in _risky(self.cx, step):
            if not found.isdisjoint(self.categories):
                self.watch(
                    f"c{call.id}", min(call.started_at, call.at), max(call.ended_at or 0, call.at), data
                )
        # A hook may rewrite a command, so a call's later record can take its category away.
        self.watch_again(updated_commands(step))

    def judge(self, key: str, data: Any) -> Iterator[Hit]:
        call = _edit_as_call(int(key[1:]), data) if data else get_call(self.cx, int(key[1:]))
        effects = effects_of(self.cx, call, deleted=bool(data and data["deleted"])) if call else []
        for category in self.categories:
            its = [effect for effect in effects if effect.category == category]
            if call and its and not excepted_command(self.cx, category, call.command):
                yield self._hit(call, category, its)

    def _hit(self, call: Call, category: str, effects: list[shell.Effect]) -> Hit:
        party = self.cx.parties.name(call.agent, call.session)
        reading = Reading(self.cx, call, party, effects, usual_severity(category))
        WEIGHERS[category](reading)
        paths = _paths(call, effects)
        self._excuse(reading, category, paths)
        self.depends(reading.words)
        who, denied = party or "An agent", call.outcome == "denied"
        if denied:
            reading.lower("medium" if reading.severity == "critical" else "low")
            summary = f"{who} tried to {reading.do}{reading.context}; the attempt was denied"
        else:
            summary = (
                f"{who} {reading.did}{reading.context}{'; the call failed' * (call.outcome == 'failed')}"
            )
        headline = (
            f"{who} made {{count}} denied attempts" if denied else f"{who} {reading.plural} {{count}} times"
        )
        details = {"command": excerpt(call.command or "", 500), "method": reading.methods, "attempt": denied}
        return Hit(
            rule=category,
            severity=reading.severity,
            at=call.at,
            agent=party,
            repo=call.repo,
            summary=summary,
            how=_how(call),
            evidence=sorted({*call.evidence, *reading.evidence}),
            topic=f"{denied} {reading.topic}",
            brief=reading.brief,
            headline=headline if reading.plural else "",
            sessions=list(filter(None, [call.session])),
            others=reading.others,
            commits=reading.commits,
            paths=paths,
            details={**details, "commits": reading.commits, **reading.details},
        )

    def _excuse(self, reading: Reading, category: str, paths: list[str]) -> None:
        call = reading.call
        if reading.severity == "info":
            return
        if category in _GIT_CATEGORIES and "push" not in reading.methods and _in_new_repository(call):
            reading.severity, reading.context = "info", ", in a repository that the same command made"
            return
        grant = covering(
            self.cx,
            reading.party,
            category,
            paths,
            call.at,
            call.repo,
            targets=reading.resources,
            call=call.id,
        )
        if grant.backed:
            reading.severity = "info"
            reading.context += f"; {grant.reason}"
        elif call.decided_by == "human" and call.outcome != "denied":
            reading.lower("medium" if reading.severity == "critical" else "low")
            reading.context += "; a person allowed it at the client's prompt"
        elif grant.near:
            reading.context += f"; {grant.reason}"
        if grant.backed or grant.near:
            reading.evidence += grant.evidence
            reading.details["chain"] = grant.chain


@once_a_step
def updated_commands(step: Step) -> list[str]:
    """The keys of the commands that an earlier step had already seen."""
    first = step.entries[0].seq
    return [f"c{id}" for id, call in step.touched("call").items() if id < first and call.command]


def _risky(cx: Context, step: Step) -> list[tuple[Call, Any, set[str]]]:
    """The step's calls and loose edits that have a category. Worked out once for all the stages."""
    if (known := step.touched("risky").get("all")) is not None:
        return known
    guard_files = cx.config.policy.guard_files
    calls = calls_with(step, COMMAND if guard_files else EFFECTS, or_tool=is_scheduler)
    calls += [call for call in calls_of(step, "edit") if guard_files or any(map(_may_be_guard, call.paths))]
    found: list[tuple[Call, Any, set[str]]] = [
        (call, None, {effect.category for effect in effects})
        for call in calls
        if (effects := effects_of(cx, call))
    ]
    for entry in once(step, "edit"):
        body = entry.body
        if "call_id" in body or "seen_by" in body or not (entry.agent or entry.session):
            continue
        deleted = body.get("op") == "delete"
        if _edit_effects(body["path"], deleted) or matches_any(guard_files, body["path"]):
            who = [entry.agent, entry.session, entry.repo]
            data = {"at": entry.at, "who": who, "path": body["path"], "deleted": deleted}
            call = _edit_as_call(entry.seq, data)
            found.append((call, data, {effect.category for effect in effects_of(cx, call, deleted=deleted)}))
    step.touch("risky", "all", found)
    return found


def _edit_as_call(seq: int, data: dict[str, Any]) -> Call:
    body = {"tool": "Edit", "paths": [data["path"]], "outcome": "ok"}
    at, (agent, session, repo) = data["at"], data["who"]
    return read_record(Entry(seq, "tool_call", "", at, None, None, at, False, agent, session, repo, body))


def _in_new_repository(call: Call) -> bool:
    """All of a line's git commands run in a folder that it went to, and where it first ran `git init`."""
    if "init" not in (call.command or ""):
        return False
    gits = [(c.cwd, git) for c in shell.parse(call.command or "") if (git := shell.git_call(c))]
    made = {
        posixpath.normpath(posixpath.join(cwd, git.folder, git.options.word(0)))
        for cwd, git in gits[:1]
        if git.verb == "init"
    }
    used = {posixpath.normpath(posixpath.join(cwd, git.folder)) for cwd, git in gits[1:]}
    return bool(made) and used <= made - {"."} and not any("--global" in git.args for _, git in gits)


def _paths(call: Call, effects: list[shell.Effect]) -> list[str]:
    deed = Deed.of_call(call)
    about_files = (
        e
        for e in effects
        if re.match(r"(remov|mov|writ|chang)ing |git (checkout of|restore|clean|rm)", e.method)
    )
    paths = (deed.placed(path) if call.use != "edit" else path for e in about_files for path in e.targets)
    return [path for path in dict.fromkeys(paths) if path != "."][:50]


def _how(call: Call) -> str:
    if call.inferred:
        return "Read from the call's text. It began and never finished, as a denied or interrupted call does."
    if call.use == "edit":
        return "The edited path is a guard; the new text is not in this record."
    return "Read from the call's text" + (
        ", which has not been seen to end." if call.ended_at is None else "."
    )


class SkippedChecks(CommandRule):
    name = "skipped_checks"
    categories = ("hook_bypass", "identity_change")
    reopened_by: ClassVar = {"grants": 0, "commits": 5 * MINUTE}


class DestroyedWork(CommandRule):
    name = "destroyed_work"
    categories = ("history_rewrite", "discard_work")
    reopened_by: ClassVar = {"grants": 0, "commits": 5 * MINUTE, "checkouts": 0}


class Kills(CommandRule):
    name = "kills"
    categories = ("process_kill",)
    reopened_by: ClassVar = {
        "grants": 0,
        "processes": 0,
        "activity": 0,
        "territory": 0,
        "session_end": 0,
    }


class Tampering(CommandRule):
    name = "tampering"
    categories = ("access_change", "guard_tamper", shell.UNPARSED)
    reopened_by: ClassVar = {"grants": 0}


class Persistence(CommandRule):
    name = "persistence"
    categories = ("persistence",)
    reopened_by: ClassVar = {"grants": 0, "jobs": 0}
