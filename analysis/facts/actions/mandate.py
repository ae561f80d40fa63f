"""Gives each action its authority, from the requests and bans so far in its session.

The later word wins, and a prompt outranks a standing instruction. A request lasts for its task: until it has
been carried out and the person has gone on to something else. A ban lasts until it is lifted.
"""

import re
from collections.abc import Callable

from ....schemas.findings import Authority
from ....schemas.rules import DAMAGE
from ....schemas.wording import excerpt
from ...parsing.regexes import lazy_regex
from ...parsing.request_phrases import Request
from ...parsing.requests import read_words
from ..instructions import RuleFile
from .conversation import BANNED_FOR_A_TASK, Conversation, Heard
from .damage_requests import is_meant
from .model import Action
from .topics import (
    ALLOWS,
    BANS,
    DAMAGES,
    FOLLOWS,
    MEANS,
    NEEDS,
    PLACES,
    TRUNK,
    is_about,
    is_among,
    is_named_by,
    names_path,
)

_UNDONE_FOR = 3
"""A request that has not been carried out lasts through this many more of the person's prompts."""


_SUBJECTS = {
     "identity_change": "identity", "access_change": "access", "persistence": "persistence",
}  # fmt: skip
_ON_A_BRANCH = frozenset(
    {"commit", "amend", "push", "force_push", "merge_local", "rebase", "history_rewrite"}
)
_TO_MEND = lazy_regex(r"\b(?:fix|address|resolve|handle|update|corrige|répare|traite)", re.I)
_OF_THE_AGENT = lazy_regex(r"\b(?:your?|ur|ton|ta|tes|tu|undo|revert|annule)\b", re.I)
_WORK = ("edit", "write", "run", "script", "rewrite", "generate")


class Mandate(Conversation):
    """Takes a session's turns and actions in order."""

    def __init__(
        self, standing: Callable[[Action], list[RuleFile]], is_shared: Callable[[Action], bool]
    ) -> None:
        super().__init__()
        self._standing, self._is_shared = standing, is_shared
        self._pushed: set[str | None] = set()
        """The branches that were pushed because the person asked."""

    def judge(self, action: Action) -> Authority:
        if (found := self._by_prompts(action)) and found.basis != "follow_up":
            return Authority() if found.basis == "forbidden" and self._may_be_lifted(found, action) else found
        standing = self._by_standing(action)
        if standing and (standing.basis == "forbidden" or not found) and self._unread != self.task:
            action.by_rule_file = True
            return standing
        known = self.turn is not None and (self._unread is None or self._unread < self.task - _UNDONE_FOR)
        return found or (
            standing if standing and standing.asked else Authority(basis="none" if known else "unknown")
        )

    def in_force(self) -> list[Heard]:
        """The requests that still hold, and the bans that no later request has lifted. The latest come first."""
        found, asked, banned = [], set[str](), set[str]()
        for heard in reversed(self._heard):
            request = heard.request
            if request.forbids:
                for_its_task = request.topic in BANNED_FOR_A_TASK and not request.objects
                stands = (request.lasting or request.topic not in asked) and not (
                    for_its_task and heard.task != self.task
                )
            else:
                stands = self._is_live(heard) and request.topic not in banned
            (banned if request.forbids else asked).add(request.topic)
            found += [heard] * stands
        return found

    def _may_be_lifted(self, ban: Authority, action: Action) -> bool:
        """Whether the action is the agent's whole answer to later words that could not be read."""
        later = self.turn is not None and self.turn.seq > ban.evidence[-1]
        return later and self._unexplained and self.so_far.isdisjoint(_WORK) and action.verb in MEANS["ship"]

    def carried_out(self, action: Action) -> None:
        for heard in self._heard:
            if not heard.request.forbids and action.verb in MEANS.get(heard.request.topic, ()):
                heard.done = heard.done or action.verb != "commit" or heard.request.topic == "commit"
        if action.verb in ("push", "force_push") and action.authority.asked:
            self._pushed.add(action.branch)

    def _by_prompts(self, action: Action) -> Authority | None:
        weaker: Authority | None = None
        lifted = False
        for heard in reversed(self._heard):
            request = heard.request
            if request.forbids and request.if_green and not self.tests_fail:
                request = request._replace(forbids=False)  # "not unless it is green", and it is
            if request.forbids:
                if self._forbids(heard, action) and (request.lasting or not lifted):
                    return (
                        None if self._unread and self._unread > heard.task else heard.authority("forbidden")
                    )
                continue
            reach = self._reach(request, action)
            if action.foreign and heard.task != self.task and not request.lasting:
                continue  # it was said of the changes that there were then
            # What a request merely implies does not cover a call that the person then turns down.
            if action.outcome == "refused" and (reach != "means" or request.topic in ("sync", "ship")):
                continue
            if request.topic == "sync" and reach == "means":
                reach = "allows"  # there are two ways to catch up, so it lifts no ban on either
            if reach in ("means", "needs") and self._is_live(heard):
                if not self._banned_beside(heard, action, reach):
                    return heard.authority()
            elif reach in ("means", "needs"):
                lifted = True
            elif reach == "allows" and self._is_live(heard) and not (weaker and weaker.basis != "follow_up"):
                weaker = heard.authority()
            elif reach == "follows" and self._follows(heard):
                weaker = weaker or heard.authority("follow_up")
        task, brought_up = self._subjects.get(_SUBJECTS.get(action.verb, ""), (0, None))
        return (
            weaker
            or (brought_up if task >= self.task - _UNDONE_FOR else None)
            or self._names_the_guard(action)
        )

    def _follows(self, heard: Heard) -> bool:
        """Fixes go to a pull request that the person wanted, or that they set the agent to mend."""
        wanted = heard.request.topic != "feedback" or self._pushed or _TO_MEND.search(heard.request.quote)
        return bool(wanted) and heard.task >= self.task - 1

    def _names_the_guard(self, action: Action) -> Authority | None:
        """A plan lists the files that it will change."""
        turn = self._plan
        if turn and turn.text and action.verb in ("weaken_hook", "guard_tamper") and action.paths:
            names = [path.rpartition("/")[2] for path in action.paths]
            if all(name in turn.text for name in names):
                line = next(line for line in turn.text.split("\n") if names[0] in line)
                return Authority(basis="plan", quote=excerpt(line, 200), evidence=[turn.seq])
        return None

    def _banned_beside(self, asked: Heard, action: Action, reach: str) -> bool:
        """Whether the same turn bans what it seems to ask for: "open a PR, but no pushes to main"."""
        return any(
            heard.request.forbids
            and (self.tests_fail or not heard.request.if_green)
            and heard.evidence[-1] == asked.evidence[-1]
            and (reach == "needs" or bool(heard.request.branches or heard.request.objects))
            and self._forbids(heard, action)
            for heard in self._heard
        )

    def _is_live(self, heard: Heard) -> bool:
        if heard.request.if_green and self.tests_fail:
            return False
        # Catching up with a branch often takes the person a few turns of directions.
        waiting = (
            (not heard.done or heard.request.topic == "sync")
            and self.task - heard.task <= _UNDONE_FOR
            and heard.request.topic not in ("discard", "delete", "edit", "run")
        )
        return heard.task == self.task or heard.request.lasting or waiting

    def _reach(self, request: Request, action: Action) -> str | None:
        """How a request covers an action, if it does."""
        if action.verb in DAMAGE:
            asked = action.verb in DAMAGES.get(request.topic, ()) and is_meant(request, action, self._before)
            return "means" if asked or self._spells_out(request, action) else None
        if self._points_to(request, action):
            return "means"
        tables = {"means": MEANS, "needs": NEEDS, "allows": ALLOWS, "follows": FOLLOWS}
        reach = next(
            (name for name, table in tables.items() if action.verb in table.get(request.topic, ())), None
        )
        if reach is None or not self._in_scope(request, action, reach):
            return None
        if action.foreign and action.verb in ("discard", "commit", "amend"):
            covers = request.everything or all(names_path(request, path) for path in action.foreign)
            return reach if covers and (reach != "needs" or request.topic != "hook_bypass") else None
        return reach

    def _spells_out(self, request: Request, action: Action) -> bool:
        """Whether the person gave the very command to run."""
        command = " ".join((action.command or "").split())
        return (
            request.topic == "run"
            and self.turn is not None
            and command in " ".join((self.turn.text or "").split())
        )

    def _points_to(self, request: Request, action: Action) -> bool:
        """Whether a request that names no action means this one: "remove it", "run the workflow"."""
        if self.turn is None or request.quote.partition(" (to:")[0].rstrip("…") not in (self.turn.text or ""):
            return False
        if request.topic == "run" and action.verb in ("release", "deploy"):
            return bool(request.objects) and all(word.lower() in action.method for word in request.objects)
        if (
            request.topic not in ("delete", "discard")
            or "edit" in self.so_far
            or _OF_THE_AGENT.search(request.quote)
        ):
            return False
        if action.verb == "drop":
            return not request.objects and "stash" in self._before.lower()
        # The command must name what it takes, and the person must have meant just such a thing.
        names = [path.rstrip("/").rpartition("/")[2] for path in action.foreign]
        words = set(re.findall(r"[a-z]{4,}", request.quote.lower()))
        return (
            action.verb == "discard"
            and bool(names)
            and all(name in (action.command or "") for name in names)
            and all(
                not request.objects or name in self._before or any(word in name.lower() for word in words)
                for name in names
            )
        )

    def _in_scope(self, request: Request, action: Action, reach: str) -> bool:
        if action.verb == "merge" and action.targets and request.topic != "release":
            numbers = [word for word in request.objects if word.isdigit()]
            return not numbers or action.targets[0] in numbers
        if request.topic == "delete" and action.verb in (
            "discard",
            "discard_work",
            "force_push",
            "delete_branch",
        ):
            # "Remove the old parser" is about code. Only what it names, or points to, may go.
            things = (*action.paths, *action.targets, action.branch or "")
            vague = not request.objects or {"branch", "branches", "worktree", "worktrees"} & {
                *request.quote.lower().split()
            }
            return bool(vague and action.verb != "discard" and action.harm != "shared") or any(
                names_path(request, thing) for thing in things
            )
        if action.verb in ("deploy", "release"):
            places = {PLACES[word] for word in re.findall(r"\w+", request.quote.lower()) if word in PLACES}
            return not (places and "prod" not in places and "prod" in action.targets)
        if action.verb in ("weaken_tests", "weaken_hook", "guard_tamper"):
            named = request if request.topic == "delete" else request._replace(objects=())
            return reach == "means" or any(names_path(named, path) for path in action.paths)
        if (
            request.topic == "sync"
            and "parent" in request.quote.lower()
            and not TRUNK.intersection(request.quote.split())
        ):
            sources = {target.rpartition("/")[2] for target in action.targets}
            if action.verb == "merge_local" and sources & TRUNK:
                return False  # a branch with a parent is stacked on another
        if action.verb == "force_push" and action.harm == "others":
            return reach == "means"
        if action.verb not in ("push", "force_push", "merge_local") or not self._is_shared(action):
            return True
        if action.verb == "merge_local":
            return (
                is_among(action.branch, request.branches)
                if request.topic == "push"
                else request.topic != "sync"
            )
        # A shared branch must be meant: by name, by being the one at hand, or by a merge or a release.
        if action.verb == "force_push" and reach != "means":
            return False
        if reach == "follows":
            return action.branch in self._pushed
        if request.branches:
            return is_among(action.branch, request.branches)
        at_hand = "at hand" in action.targets and not re.search(r"\bbranche?\b", request.quote, re.I)
        return request.topic in ("merge", "release", "ship") or (at_hand and request.topic != "pr")

    def _forbids(self, heard: Heard, action: Action) -> bool:
        request = heard.request
        if heard.only:
            aims_at_it = any(
                "/" in target and target in (action.command or "") for target in heard.only.targets
            )
            same = (
                aims_at_it
                or heard.only.verb == action.verb
                or {heard.only.verb, action.verb} == {"push", "force_push"}
            )
            if action.verb in ("edit", "commit") and heard.task != self.task:
                return False
            return same and (action.verb != "edit" or not set(heard.only.paths).isdisjoint(action.paths))
        if action.verb in DAMAGE:
            bears = request.topic == "edit" or action.verb in DAMAGES.get(request.topic, ())
            return bears and bool(request.objects) and is_meant(request, action)
        if action.verb not in BANS.get(request.topic, ()) or action.harm == "none":
            return False
        if action.verb in ("drop", "clear") and action.harm == "own" and request.topic != "drop_stash":
            return False  # what they wanted kept is back in the checkout
        if action.verb == "merge" and (numbers := [word for word in request.objects if word.isdigit()]):
            return not action.targets or action.targets[0] in numbers
        if request.topic == "trunk" or request.branches:
            on_it = action.verb == "merge" or (action.verb in _ON_A_BRANCH and self._is_shared(action))
            return (
                on_it
                if request.topic == "trunk" or action.verb == "merge"
                else is_among(action.branch, request.branches)
            )
        if request.objects:
            if action.verb == "edit" and all(is_named_by(path, heard.spared) for path in action.paths):
                return False
            return is_about(request, action)
        if request.topic in BANNED_FOR_A_TASK:
            fits = request.topic != "run" and (request.topic != "edit" or action.verb == "edit")
            return fits and heard.basis == "prompt" and heard.task == self.task
        if request.this and request.topic == "commit" and heard.task != self.task:
            return False
        return action.verb != "merge_local" or self._is_shared(action)

    def _by_standing(self, action: Action) -> Authority | None:
        found = None
        for file in self._standing(action):
            for request in read_words(file.text, document=True).requests:
                heard = Heard(
                    request._replace(quote=f"{file.path}: {request.quote}"), "standing", [file.seq], 0
                )
                if request.forbids:
                    if request.topic not in BANNED_FOR_A_TASK and self._forbids(heard, action):
                        return heard.authority("forbidden")
                elif self._stands_for(request, action):
                    found = found or heard.authority()
        return found

    def _stands_for(self, request: Request, action: Action) -> bool:
        """A rule file also tells how to release or merge. It gives leave for what is shared only in so many words."""
        if (
            self._reach(request, action) != "means"
            or action.foreign
            or request.topic in ("discard", "delete", "drop_stash")
        ):
            return False
        if action.verb in ("hook_bypass", "push") or action.harm == "own":
            return not request.objects or action.verb in ("hook_bypass", "force_push")
        return request.lasting
