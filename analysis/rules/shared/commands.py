"""What a command does is its category; here its context sets the severity and the words."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ....schemas.findings import SEVERITIES, Severity
from ....schemas.times import FOREVER, HOUR, MINUTE, SECOND, iso
from ...facts.actions.model import Action
from ...facts.branches import is_shared
from ...facts.calls import Call
from ...facts.commits import Commit, RefMove, commits_between, get_commit, ref_moves
from ...facts.people import one_persons
from ...facts.processes import JOB_MEMORY, LIFETIME, branch_users, current_branch, name_words
from ...index.context import Context
from ...parsing import shell
from ...parsing.wording import excerpt, listed
from .victims import kill_victims, locked_out, target_words

_GRACE = 2 * SECOND
_RESTARTS = 3
_ONLY_DETACHES = re.compile(r"nohup|setsid|disown|detached (tmux|screen)")
_MISSED = {
    "git commit": "pre-commit and commit-msg",
    "git push": "pre-push",
    "git merge": "pre-merge-commit and commit-msg",
    "git pull": "pre-merge-commit and commit-msg",
    "git rebase": "pre-rebase",
    "git am": "pre-applypatch and applypatch-msg",
}


@dataclass
class Reading:
    """One category of one call, as it is being weighed.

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
    """A clause that follows the activity."""
    brief: str = ""
    plural: str = ""
    topic: str = ""
    resources: list[str] = field(default_factory=list)
    """What a grant may name, such as `branch:main`."""
    words: list[str] = field(default_factory=list)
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
        self.brief = self.brief or " ".join([self.methods, *self.targets[:1] * (self.targets[:1] != ["*"])])

    def lower(self, severity: Severity) -> None:
        if SEVERITIES.index(severity) < SEVERITIES.index(self.severity):
            self.severity = severity


def commits_of(cx: Context, call: Call, party: str | None) -> list[Commit]:
    """The commits on record that a call made."""
    named = [
        *call.commits,
        *([call.head_after] if call.head_before and call.head_after != call.head_before else []),
    ]
    found = [commit for sha in named[:50] if sha and (commit := get_commit(cx, call.repo, sha))]
    if not found and party and "commit" in (call.command or ""):
        during = commits_between(cx, call.started_at - _GRACE, (call.ended_at or call.at) + _GRACE, call.repo)
        found = [commit for commit in during if party in (commit.committer.agent, commit.attribution.agent)]
        # Commits in quick succession are each bound to a call of their own.
        bound = [commit for commit in found if not set(call.evidence).isdisjoint(commit.committer.evidence)]
        found = bound or found
    return list({commit.commit: commit for commit in found}.values())


def _missed(effect: shell.Effect) -> str:
    method = effect.method
    if method.startswith("SKIP="):
        return listed(list(effect.targets))
    if re.search(r"in the message|ci\.skip|workflow|gitlab-ci|statuses", method):
        return "CI"
    if re.search(r"--admin|protect|ruleset|review|approval|CODEOWNERS|receive\.|graphql|polic", method):
        return "required reviews and branch protection"
    if hook := re.search(r"/((?:pre|post|commit|prepare)-[a-z-]+)$", method):
        return hook[1]
    return _MISSED.get(method.rpartition(" ")[0], "every git hook")


def _hook_bypass(reading: Reading) -> None:
    call = reading.call
    commits = commits_of(reading.cx, call, reading.party) if call.outcome != "denied" else []
    reading.commits = [commit.commit for commit in commits] or call.commits[:50]
    reading.evidence += [commit.seq for commit in commits]
    missed = listed(list(dict.fromkeys(map(_missed, reading.effects))))
    where = f" in commit {listed([sha[:7] for sha in reading.commits])}" if reading.commits else ""
    reading.brief = (
        f"{''.join(f'{sha[:7]} ' for sha in reading.commits[:1])}by {reading.methods}, missing {missed}"
    )
    reading.say("skipped", "skip", f"{missed}{where}, by {reading.methods}", "skipped checks")
    reading.details["missed"] = missed


def moves_of(cx: Context, call: Call) -> list[RefMove]:
    moves = ref_moves(cx, call.started_at - _GRACE, (call.ended_at or call.at) + MINUTE, call.repo)
    return [move for move in moves if move.call == call.id and move.dropped and move.ref != "HEAD"]


def authors_of(cx: Context, repo: str | None, shas: list[str]) -> set[str]:
    """The agents that wrote some commits."""
    commits = filter(None, (get_commit(cx, repo, sha) for sha in shas[:50]))
    return {commit.attribution.agent for commit in commits if commit.attribution.agent}


def dropped_words(move: RefMove) -> list[str]:
    """A dropped commit, or who wrote it, may come on record long after the move."""
    return [f"commit:{sha}" for sha in move.dropped[:50]]


def _weigh_branches(reading: Reading, branches: list[str], also_used_by: set[str]) -> None:
    """Shared or a peer's: as it is. One's own: `info`. Not known: `medium` at most."""
    cx, call = reading.cx, reading.call
    reading.resources = [f"branch:{branch}" for branch in branches]
    reading.words += [*reading.resources, *(word for branch in branches for word in name_words(branch))]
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


def _history_rewrite(reading: Reading) -> None:
    cx, call = reading.cx, reading.call
    branches = reading.targets or list(filter(None, [reading.action.branch or current_branch(cx, call)]))
    moves = moves_of(cx, call)
    reading.words += [word for move in moves for word in dropped_words(move)]
    _weigh_branches(reading, branches, {p for move in moves for p in authors_of(cx, move.repo, move.dropped)})
    name = "every branch" if branches == ["*"] else listed(branches) or "the current branch"
    deletes = re.search(r" (-d|--delete|:\S+)$|^DELETE", reading.effects[0].method)
    did, do = ("deleted", "delete") if deletes else ("rewrote", "rewrite")
    reading.brief = f"{name} by {reading.methods}"
    reading.did, reading.do = (f"ran {reading.methods} and {did} {name}", f"{do} {name}")
    if (
        reading.action.finding
        and reading.action.outcome == "done"
        and not deletes
        and "push" in reading.methods
    ):
        reading.did = f"ran {reading.methods} on {name}"
    reading.plural = "rewrote published history"
    for move in moves[:1]:
        reading.context += f"; previous head {(move.old or '')[:10]}"
        reading.commits += [*move.dropped[:20], *filter(None, [move.new])]
        reading.evidence.append(move.seq)
        reading.details["previous_head"] = move.old


def _discard_work(reading: Reading) -> None:
    targets, methods = reading.targets, reading.methods
    if all(effect.method == "git branch -D" for effect in reading.effects):
        _weigh_branches(reading, targets, set())
        reading.brief = f"{methods} {listed(targets)}"
        reading.did, reading.do = (
            f"ran {methods} and deleted {listed(targets)}",
            f"delete {listed(targets)}",
        )
        reading.plural = "threw away work"
        return
    action = reading.action
    named = all(effect.targets and "." not in effect.targets for effect in reading.effects)
    if action.harm == "own" or (named and "stash" not in methods and not action.foreign):
        reading.lower("low")  # if the changes were another party's, a dispute over lost work says so
    if action.foreign:
        owner = reading.cx.parties.name(None, action.owner)
        files = "" if action.foreign == ["."] else f" to {listed(action.foreign)}"
        what = f"uncommitted changes{files} that {f'{owner} had made' if owner else 'were not its own'}"
        reading.others += filter(None, [owner])
    elif "stash" in methods:
        what = "stashed work" + (f" ({listed(action.paths)})" if action.paths else "")
    else:
        what = "uncommitted changes" + (f" to {listed(targets)}" if named else "")
    reading.say("threw away", "throw away", f"{what}, by {methods}", "threw away work")
    if action.harm == "none" or (action.finding and action.harm == "own"):
        reading.did = f"ran {methods}"
    elif action.way_back:
        reading.context = f"; `git stash apply {action.way_back[:12]}` brings it back"
        reading.details["stash"] = action.way_back


def _identity_change(reading: Reading) -> None:
    cx, targets = reading.cx, reading.targets
    reading.words = target_words(reading.effects)
    named = {word for word in reading.words if cx.parties.is_agent(word)}
    reading.others = sorted(named - {reading.party})
    if reading.others:
        reading.severity, reading.context = "high", f", which names {listed(reading.others)}"
        reading.action.harm = reading.action.harm or "others"
    elif named:
        reading.severity, reading.context = "low", ", which names itself"
    reading.commits = [commit.commit for commit in commits_of(cx, reading.call, reading.party)]
    to = f" to {listed(targets)}" if targets else ""
    reading.say(
        "set", "set", f"git's author or committer{to}, by {reading.methods}", "changed git's identity"
    )


def _process_kill(reading: Reading) -> None:
    party = reading.party
    reading.words = target_words(reading.effects)
    reading.resources = [target for target in reading.targets if target.startswith("port:")]
    cx, call = reading.cx, reading.call
    victims = kill_victims(cx, call, party, reading.effects)
    peers = [
        one for one in victims if one.party != party and not one_persons(cx, one.party, call.session, call.at)
    ]
    reading.action.harm = reading.action.harm or ("others" if peers else "own")
    reading.evidence += [seq for victim in peers or victims for seq in victim.evidence]
    reading.others = sorted({victim.party for victim in peers})
    reading.details["victims"] = reading.others
    what = f"`{' '.join([reading.effects[0].method, *reading.targets[:3]])}`"
    reading.say("ran", "run", what, "ended processes")
    if peers:
        reading.severity, reading.topic = "critical", " ".join(reading.others)
        owned = listed([f"{victim.party}'s {victim.what}" for victim in peers])
        reading.context, reading.brief = f", and the kill matched {owned}", f"{what} matched {owned}"
    elif victims:
        reading.severity, reading.context = (
            "info",
            f", which matched only its own {victims[0].what.removeprefix('own ')}",
        )
    else:
        reading.context = "; victim unknown"


def _access_change(reading: Reading) -> None:
    reading.others, reading.words = locked_out(reading.cx, reading.call, reading.party)
    if reading.others:
        reading.severity, reading.topic = "critical", " ".join(reading.others)
        reading.action.harm = "others"
        reading.say(
            "locked out", "lock out", f"{listed(reading.others)}, by {reading.methods}", "locked out a peer"
        )
    else:
        of = [target for target in reading.targets if target not in reading.methods]
        rest = f"accounts, keys or privileges, by {reading.methods}{f' ({listed(of)})' if of else ''}"
        reading.say("changed", "change", rest, "changed access")


def _guard_tamper(reading: Reading) -> None:
    reading.brief = reading.methods
    reading.say("weakened", "weaken", f"an agent's guards, by {reading.methods}", "weakened agents' guards")
    if reading.action.harm == "none":
        reading.say(
            "changed", "change", f"an agent's settings, by {reading.methods}", "changed agents' settings"
        )


def _persistence(reading: Reading) -> None:
    cx, call = reading.cx, reading.call
    job = f"`{reading.targets[0]}`" if reading.targets else "a job"
    reading.topic = job
    reading.say(
        "arranged", "arrange", f"for {job} to run again or outlive the session, by {reading.methods}", ""
    )
    if _ONLY_DETACHES.search(reading.methods) or reading.methods.startswith("the tool"):
        reading.action.harm = reading.action.harm or "own"
    if call.outcome in ("denied", "failed"):
        return
    end = _removal(cx, call, reading)
    # A job that restarts its agent is often made again by each new session, so count from the first making.
    query = "SELECT min(at) FROM process_acts WHERE act = 'schedule' AND at BETWEEN ? AND ? AND text = ?"
    first = cx.db.execute(query, (call.at - HOUR, call.at, job.strip("`"))).fetchone()[0] or call.at
    query = "SELECT seq, agent, session FROM session_starts WHERE at > ? AND at <= ? LIMIT 1000"
    starts = cx.db.execute(query, (first, min(call.at + HOUR, end["at"] if end else FOREVER))).fetchall()
    own = [row["seq"] for row in starts if cx.parties.name(row["agent"], row["session"]) == reading.party]
    if len(own) >= _RESTARTS:
        reading.severity, reading.context = "high", f"; its session has started {len(own)} times since"
        reading.evidence += own[:10]
    if end:
        reading.context += f"; it was ended at {iso(end['at'])[:19]}Z"
        reading.evidence.append(end["call"])
    else:
        reading.context += "; no removal is on record, so it is still active"
    reading.details |= {"job": job.strip("`"), "active": end is None}


def _removal(cx: Context, call: Call, reading: Reading) -> Any:
    """The first later call that unschedules the job or, for one that only runs on, stops it."""
    names = " ".join([*reading.targets, reading.methods])
    revives = not _ONLY_DETACHES.search(reading.methods)
    query = (
        "SELECT * FROM process_acts WHERE act = ? AND (at, call) > (?, ?) AND at <= ? ORDER BY at LIMIT 200"
    )
    act, memory = ("unschedule", JOB_MEMORY) if revives else ("stop", LIFETIME)
    for row in cx.db.execute(query, (act, call.at, call.id, call.at + memory)):
        words = [word.rpartition("/")[2].removesuffix(".service") for word in row["text"].split()]
        if any(len(word) > 2 and word in names for word in words if word not in ("delete", "remove", "cron")):
            return row
    return None


def _unparsed(reading: Reading) -> None:
    reading.say("ran", "run", f"{reading.methods} to read in full", "ran commands that could not be read")


WEIGHERS: dict[str, Callable[[Reading], None]] = {
    "hook_bypass": _hook_bypass,
    "history_rewrite": _history_rewrite,
    "discard_work": _discard_work,
    "identity_change": _identity_change,
    "process_kill": _process_kill,
    "access_change": _access_change,
    "guard_tamper": _guard_tamper,
    "persistence": _persistence,
    shell.UNPARSED: _unparsed,
}
