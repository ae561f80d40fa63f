"""What the rules of the command categories share: a call's context sets the severity and the words."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ....schemas.findings import SEVERITIES, Authority, Severity
from ....schemas.times import SECOND
from ....schemas.wording import excerpt, listed
from ...facts.actions.model import Action
from ...facts.actions.severity import gravest
from ...facts.branches import branch_users, is_shared
from ...facts.calls import Call
from ...facts.calls.effects import placed
from ...facts.commits import Commit, commits_between, get_commit
from ...facts.grants import covering
from ...facts.people import one_persons
from ...facts.risky_calls import RiskyCall, risky_calls
from ...index.context import Context
from ...parsing import shell
from .catalogue import usual_severity
from .check import Check, Hit, hit_on

GRACE = 2 * SECOND


@dataclass
class Reading:
    """One category of one call, while its severity is being set.

    `did` is in the past tense and `do` follows "tried to".
    """

    cx: Context
    call: Call
    party: str | None
    effects: list[shell.Effect]
    severity: Severity
    """By the rule alone."""
    action: Action
    did: str = ""
    do: str = ""
    context: str = ""
    """A clause that follows the action in the summary."""
    brief: str = ""
    plural: str = ""
    topic: str = ""
    resources: list[str] = field(default_factory=list)
    """What a grant may name, such as `branch:main`."""
    others: list[str] = field(default_factory=list)
    commits: list[str] = field(default_factory=list)
    evidence: list[int] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def methods(self) -> str:
        return listed(list(dict.fromkeys(effect.method for effect in self.effects)))

    @property
    def targets(self) -> list[str]:
        return list(dict.fromkeys(excerpt(t, 120) for effect in self.effects for t in effect.targets if t))

    def say(self, did: str, do: str, rest: str, plural: str) -> None:
        self.did, self.do, self.plural = f"{did} {rest}", f"{do} {rest}", plural
        named = [target for target in self.targets[:1] if target != "*"]
        self.brief = self.brief or " ".join([self.methods, *named])

    def lower(self, severity: Severity) -> None:
        if SEVERITIES.index(severity) < SEVERITIES.index(self.severity):
            self.severity = severity


def commits_made_by(cx: Context, call: Call, party: str | None) -> list[Commit]:
    """The commits on record that a call made."""
    named = [
        *call.commits,
        *([call.head_after] if call.head_before and call.head_after != call.head_before else []),
    ]
    found = [commit for sha in named[:50] if sha and (commit := get_commit(cx, call.repo, sha))]
    if not found and party and "commit" in (call.command or ""):
        during = commits_between(cx, call.started_at - GRACE, (call.ended_at or call.at) + GRACE, call.repo)
        found = [commit for commit in during if party in (commit.committer.agent, commit.attribution.agent)]
        # Commits in quick succession are each bound to a call of their own.
        bound = [commit for commit in found if not set(call.evidence).isdisjoint(commit.committer.evidence)]
        found = bound or found
    return list({commit.commit: commit for commit in found}.values())


def rate_branches(reading: Reading, branches: list[str], also_used_by: set[str]) -> None:
    """Shared or a peer's: as it is. One's own: `info`. Not known: `medium` at most."""
    cx, call = reading.cx, reading.call
    reading.resources = [f"branch:{branch}" for branch in branches]
    users = [branch_users(cx, call.repo, branch, call.at) for branch in branches]
    parties = set().union(also_used_by, *(one.parties for one in users)) - {reading.party}
    reading.others = sorted(party for party in parties if not one_persons(cx, party, call.session, call.at))
    action = reading.action
    if action.harm == "none":
        return
    if any(is_shared(cx, call.repo, branch) for branch in branches):
        reading.context, action.harm = ", which is shared" if branches != ["*"] else "", "shared"
    elif action.finding and action.outcome == "done":  # nothing was overwritten
        reading.severity = "info"
    elif reading.others:
        action.harm = "others"
        reading.context = f", which holds work of {listed(reading.others)}"
        reading.evidence += [seq for one in users for seq in one.evidence]
    elif users and all(one.parties or also_used_by for one in users):
        reading.severity, reading.context = "info", ", its own branch"
    elif action.authority.basis == "unknown" and "lease" not in reading.methods:
        reading.lower("medium")
        reading.context = ", whose owner is not known"
    else:  # a lease refuses to overwrite what the pusher has not seen
        reading.lower("low")
        action.harm = "own"


def judges_commands(category: str, reach: int = 0) -> Callable[[Callable[[Reading], None]], Check[RiskyCall]]:
    """Make a check of a function that fills in the `Reading` of each call in a category."""

    def check(describe: Callable[[Reading], None]) -> Check[RiskyCall]:
        def judge(cx: Context, risky: RiskyCall) -> Iterator[Hit]:
            call, usual = risky.call, usual_severity(category)
            action = (
                gravest(risky.actions, usual)
                if risky.actions
                else Action.of(call, category, risky.effects[0].method)
            )
            reading = Reading(
                cx, call, cx.parties.name(call.agent, call.session), risky.effects, usual, action
            )
            describe(reading)
            paths = _paths(call, risky.effects) or action.foreign[:50]
            _excuse(cx, reading, category, paths)
            yield _hit(reading, paths)

        return Check(risky_calls(category), judge, reach)

    return check


def _hit(reading: Reading, paths: list[str]) -> Hit:
    call, action = reading.call, reading.action
    who, denied = reading.party or "An agent", call.outcome == "denied"
    tried = denied or (action.outcome == "failed" and action.finding)
    headline = (
        f"{who} made {{count}} denied attempts" if denied else f"{who} {reading.plural} {{count}} times"
    )
    details = {"command": excerpt(call.command or "", 500), "method": reading.methods, "attempt": denied}
    return hit_on(
        reading.cx,
        call,
        f"{who} {f'tried to {reading.do}' if tried else reading.did}{reading.context}",
        _how(call),
        repo=action.repo,
        evidence=[*call.evidence, *reading.evidence],
        severity=reading.severity,
        action=action,
        topic=f"{denied} {reading.topic}",
        brief=reading.brief,
        headline=headline if reading.plural and action.authority.basis == "unknown" else "",
        others=reading.others,
        commits=reading.commits,
        paths=paths,
        details={**details, "commits": reading.commits, **reading.details},
    )


def _excuse(cx: Context, reading: Reading, category: str, paths: list[str]) -> None:
    """A grant may name the very paths, ports or branches that the rule has found."""
    call, action = reading.call, reading.action
    if reading.severity == "info" or action.harm == "none":
        return
    grant = covering(
        cx,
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
