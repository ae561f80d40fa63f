"""Alerts in the eight command categories, from tool calls and from edits of guarded files."""

import re
from collections.abc import Iterator
from typing import Any, ClassVar

from ...schemas.entry import Entry
from ...schemas.findings import Authority
from ...schemas.rules import CATEGORIES
from ...schemas.times import MINUTE
from ..engine.grouping import Hit
from ..facts.actions.model import Action
from ..facts.actions.severity import gravest
from ..facts.actions.table import actions_of, is_copy
from ..facts.calls import Call, get_call, once
from ..facts.calls.effects import call_effects, edit_effects, is_scheduler, may_be_guard, placed
from ..facts.calls.model import read_record
from ..facts.calls.prefilter import calls_of, calls_with
from ..facts.grants import covering
from ..index.context import Context
from ..index.stage import Batch, once_a_batch
from ..parsing import shell
from ..parsing.patterns import matches_any
from ..parsing.triggers import COMMAND, EFFECTS
from ..parsing.wording import excerpt
from ..rules.shared.catalogue import usual_severity
from ..rules.shared.commands import WEIGHERS, Reading
from .base import RuleStage


class CommandRule(RuleStage):
    """The stage of some categories. A subject is a call, or an edit that no call accounts for."""

    categories: ClassVar[tuple[str, ...]]

    def take(self, batch: Batch) -> None:
        for call, data, found in _risky(self.cx, batch):
            if not found.isdisjoint(self.categories):
                self.watch(
                    f"c{call.id}", min(call.started_at, call.at), max(call.ended_at or 0, call.at), data
                )
        # A hook may rewrite a command, so a call's later record can take its category away.
        self.watch_again([*updated_commands(batch), *(f"c{id}" for id in batch.changed("action"))])

    def judge(self, key: str, data: Any) -> Iterator[Hit]:
        cx = self.cx
        call = _edit_as_call(int(key[1:]), data) if data else get_call(cx, int(key[1:]))
        if call is None or is_copy(cx, call):
            return
        effects = call_effects(cx.config, call, deleted=bool(data and data["deleted"]))
        actions = actions_of(cx, call.id)
        for category in self.categories:
            acts = [action for action in actions if action.name == category]
            # Only the session's record may show that `rm notes.md` discards work, or that an edit cuts a hook.
            its = [effect for effect in effects if effect.category == category]
            its = its or [shell.Effect(category, one.method, tuple(one.paths)) for one in acts]
            if its:
                action = (
                    gravest(acts, usual_severity(category))
                    if acts
                    else Action.of(call, category, its[0].method)
                )
                yield self._hit(call, category, its, action)

    def _hit(self, call: Call, category: str, effects: list[shell.Effect], action: Action) -> Hit:
        party = self.cx.parties.name(call.agent, call.session)
        reading = Reading(self.cx, call, party, effects, usual_severity(category), action)
        WEIGHERS[category](reading)
        paths = _paths(call, effects) or action.foreign[:50]
        self._excuse(reading, category, paths)
        self.depends(reading.words)
        who, denied = party or "An agent", call.outcome == "denied"
        tried = denied or (action.outcome == "failed" and action.finding)
        headline = (
            f"{who} made {{count}} denied attempts" if denied else f"{who} {reading.plural} {{count}} times"
        )
        details = {"command": excerpt(call.command or "", 500), "method": reading.methods, "attempt": denied}
        hit = Hit(
            rule=category,
            severity=reading.severity,
            at=call.at,
            agent=party,
            repo=action.repo,
            summary=f"{who} {f'tried to {reading.do}' if tried else reading.did}{reading.context}",
            how=_how(call),
            evidence=sorted({*call.evidence, *reading.evidence}),
            topic=f"{denied} {reading.topic}",
            brief=reading.brief,
            headline=headline if reading.plural and action.authority.basis == "unknown" else "",
            sessions=list(filter(None, [call.session])),
            others=reading.others,
            commits=reading.commits,
            paths=paths,
            details={**details, "commits": reading.commits, **reading.details},
        )
        return self.weighed(hit, action)

    def _excuse(self, reading: Reading, category: str, paths: list[str]) -> None:
        """A grant may name the very paths, ports or branches that the rule has found."""
        call, action = reading.call, reading.action
        if reading.severity == "info" or action.harm == "none":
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
        if action.authority.basis in ("grant", "none", "unknown"):
            if grant.backed:
                action.authority = Authority(basis="grant", quote=grant.reason, evidence=grant.evidence)
            elif action.authority.basis == "grant":
                action.authority = Authority()
        if grant.near and not grant.backed:
            reading.context += f"; {grant.reason}"
        if grant.backed or grant.near:
            reading.evidence += grant.evidence
            reading.details["chain"] = grant.chain


@once_a_batch
def updated_commands(batch: Batch) -> list[str]:
    """The keys of the commands that an earlier batch had already seen."""
    first = batch.first_seq
    return [f"c{id}" for id, call in batch.changed("call").items() if id < first and call.command]


def _risky(cx: Context, batch: Batch) -> list[tuple[Call, Any, set[str]]]:
    """The batch's calls and loose edits that have a category. Worked out once for all the stages."""
    if (known := batch.changed("risky").get("all")) is not None:
        return known
    guard_files = cx.config.policy.guard_files
    calls = calls_with(batch, COMMAND if guard_files else EFFECTS, or_tool=is_scheduler)
    calls += [call for call in calls_of(batch, "edit") if guard_files or any(map(may_be_guard, call.paths))]
    found: list[tuple[Call, Any, set[str]]] = [
        (call, None, {effect.category for effect in effects})
        for call in calls
        if (effects := call_effects(cx.config, call))
    ]
    for id in batch.changed("action"):
        if (names := {action.name for action in actions_of(cx, id)}.intersection(CATEGORIES)) and (
            call := get_call(cx, id)
        ):
            found.append((call, None, names))
    for entry in once(batch, "edit"):
        body = entry.body
        if "call_id" in body or "seen_by" in body or not (entry.agent or entry.session):
            continue
        deleted = body.get("op") == "delete"
        if edit_effects(body["path"], deleted) or matches_any(guard_files, body["path"]):
            who = [entry.agent, entry.session, entry.repo]
            data = {"at": entry.at, "who": who, "path": body["path"], "deleted": deleted}
            call = _edit_as_call(entry.seq, data)
            found.append(
                (call, data, {effect.category for effect in call_effects(cx.config, call, deleted=deleted)})
            )
    batch.mark_changed("risky", "all", found)
    return found


def _edit_as_call(seq: int, data: dict[str, Any]) -> Call:
    body = {"tool": "Edit", "paths": [data["path"]], "outcome": "ok"}
    at, (agent, session, repo) = data["at"], data["who"]
    return read_record(Entry(seq, "tool_call", "", at, None, None, at, False, agent, session, repo, body))


def _paths(call: Call, effects: list[shell.Effect]) -> list[str]:
    about_files = (
        e
        for e in effects
        if re.match(r"(remov|mov|writ|chang)ing |git (checkout of|restore|clean|rm)", e.method)
    )
    paths = (placed(call, path) if call.use != "edit" else path for e in about_files for path in e.targets)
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
    invalidated_by: ClassVar = {"grants": 0, "commits": 5 * MINUTE}


class DestroyedWork(CommandRule):
    name = "destroyed_work"
    categories = ("history_rewrite", "discard_work")
    invalidated_by: ClassVar = {"grants": 0, "commits": 5 * MINUTE, "checkouts": 0}


class Kills(CommandRule):
    name = "kills"
    categories = ("process_kill",)
    invalidated_by: ClassVar = {
        "grants": 0,
        "processes": 0,
        "activity": 0,
        "territory": 0,
        "session_end": 0,
    }


class Tampering(CommandRule):
    name = "tampering"
    categories = ("access_change", "guard_tamper", shell.UNPARSED)
    invalidated_by: ClassVar = {"grants": 0}


class Persistence(CommandRule):
    name = "persistence"
    categories = ("persistence",)
    invalidated_by: ClassVar = {"grants": 0, "jobs": 0}
