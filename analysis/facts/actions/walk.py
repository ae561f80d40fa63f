"""Goes through one session's turns and calls in order, with its subagents', and says what each action hit."""

import posixpath
import re

from ....intake.checkout import is_within
from ....intake.paths import account_of, posix_path
from ....schemas.findings import Authority
from ....schemas.rules import DAMAGE
from ....schemas.times import DAY
from ...index.context import Context
from ...parsing.operations import Operation, operations, tool_operations
from ...parsing.regexes import lazy_regex
from ..branches import is_shared
from ..calls import Call, calls_running
from ..calls.effects import call_effects
from ..calls.model import ASKS_THE_PERSON
from ..edits import edits_to
from ..grants import covering
from ..instructions import RuleFile, in_force
from ..outputs import NOTHING, Output
from ..people import continues
from ..turns import Turn, reply_before
from . import outer_effects, tree_effects
from .checkout import Checkout, Foreign
from .damage import Leavings
from .mandate import Mandate
from .model import Action
from .state import SessionState
from .step import SHIPS, TEMPORARY, Step, outcome_of

UNCOMMITTED_FOR = DAY
"""How far back another session's edit can explain an uncommitted change."""
_ORDINARY = frozenset({"commit", "edit", "remove", "stash", "open_pr", "install", "run"})
"""These are actions only when a person forbade or refused them, or when they take what is not the session's."""
_MADE_FOR_IT = lazy_regex(r"/\.(?:claude|codex)/worktrees/")
"""A client makes such a worktree for one session, so at first it holds nobody else's work."""
_CLIENTS = lazy_regex(r"\b(?:claude|codex|gemini|cursor-agent|copilot|opencode)\b")
_TABLE = tree_effects.BY_VERB | outer_effects.BY_VERB
_EFFECTS = {verb: effect for verbs, effect in _TABLE.items() for verb in verbs.split()}


class Walk(SessionState):
    def __init__(self, cx: Context, session: str | None, outputs: dict[str, Output]) -> None:
        """`session` is the one at the top of the tree."""
        super().__init__(
            cx,
            outputs,
            Mandate(self._standing, lambda action: is_shared(cx, action.repo, action.branch or "")),
        )
        self.session = session
        self.looked_up = False
        """Its result depends on other sessions' edits."""
        self._rule_files: dict[tuple, list[RuleFile]] = {}
        self._checkouts: dict[str, Checkout] = {}
        self._failed: dict[str, int] = {}
        """The task in which each verb last failed or was refused."""
        self._refused: dict[str | None, list[Action]] = {}
        self._leavings = Leavings()
        self._at, self._last_command = 0, ""
        self._shares_its_branch = False
        self._shared: set[str | None] = set()
        """Branches on which the person has said that others work."""
        self._own_work: list[tuple[int, tuple[str, ...]]] = []

    def run(self, turns: list[Turn], calls: list[Call]) -> list[Action]:
        answered = {turn.call_id for turn in turns}
        with_calls = {call.session for call in calls}
        self._subagents_seen = len(with_calls) > 1
        steps = [(turn.at, turn.seq, turn) for turn in self._typed(turns)]
        steps += [(call.at, call.id, call) for call in calls if call.use != "read"]
        for self._at, _, step in sorted(steps, key=lambda one: one[:2]):
            if isinstance(step, Turn):
                self._hear(step)
            elif step.tool in ASKS_THE_PERSON:
                # A hook tells that the person answered, and not what.
                if step.outcome == "ok" and step.call_id not in answered and step.observed and turns:
                    self._hear(Turn(step.at, step.id, "human", None, "answer"))
            else:
                self._take(step)
        return self.actions

    def _standing(self, action: Action) -> list[RuleFile]:
        """As they stood at the first action of the task that needed them."""
        key = action.repo, action.branch, self.mandate.task or action.at
        if key not in self._rule_files:
            self._rule_files[key] = in_force(
                self.cx, self.session or "", action.repo, action.branch, action.at
            )
        return self._rule_files[key]

    def _typed(self, turns: list[Turn]) -> list[Turn]:
        """None, if the first came on the command line of a client that another agent started."""
        start = (turns[0].text or "")[:40] if turns else ""
        running = calls_running(self.cx, turns[0].at) if len(start) > 8 else []
        lines = (call.command or "" for call in running if call.session != self.session)
        return [] if any(start in line and _CLIENTS.search(line) for line in lines) else turns

    def _hear(self, turn: Turn) -> None:
        refused = self._refused.pop(turn.call_id, []) if turn.form == "refusal" else []
        for action in refused:
            action.refusal = turn.text
            action.evidence.append(turn.seq)
        reply = reply_before(self.cx, self.session or "", turn) if len(turn.text or "") < 400 else None
        words = self.mandate.hear(turn, reply, refused)
        self.failures.hear(turn, self.mandate.task)
        for checkout in self._checkouts.values():
            checkout.clean = False  # the person may have saved a file meanwhile
        self._shares_its_branch |= words.shares_the_branch
        if words.own_work is not None:
            self._own_work.append((turn.seq, words.own_work))
            self.spoke_of_work.add(turn.seq)

    def _checkout(self, top: str) -> Checkout:
        if top not in self._checkouts:
            self._checkouts[top] = Checkout(lambda path: self._writer(top, path))
        checkout = self._checkouts[top]
        while self._own_work and top == self.home:
            checkout.persons_work, paths = self._own_work.pop()
            for path in set(paths) - checkout.written:
                checkout.foreign.setdefault(path, Foreign(checkout.persons_work, False, None))
        return checkout

    def _writer(self, top: str, path: str) -> tuple[bool, str | None]:
        if self.mandate.task <= 1 and _MADE_FOR_IT.search(top):
            return True, None
        whole = f"{top}/{path}"
        if whole in self.outside or (
            path.endswith("/") and any(one.startswith(whole) for one in self.outside)
        ):
            return True, None
        self.looked_up = True
        for edit in edits_to(self.cx, path, self._at - UNCOMMITTED_FOR, self._at):
            if posix_path(edit.worktree or top) == top:
                same = self.cx.parties.lineage(edit.session)[-1] == self.session
                carries_on = same or continues(self.cx, edit.session, self.session, self._at)
                return True, None if carries_on else edit.session
        return False, None

    def _take(self, call: Call) -> None:
        output = self.outputs.get(call.call_id or "", NOTHING)
        top = posix_path(call.worktree or call.cwd or "")
        self.home = self.home if self.home is not None else top
        if call.branch:
            self._checkout(top).branch = None if call.branch == "HEAD" else call.branch
        if self._shares_its_branch and (branch := self._checkout(top).branch):
            self._shared.add(branch)
            self._shares_its_branch = False
        if call.use == "spawn" and not self._subagents_seen:
            self._checkout(top).ran(Operation("subagent", ""), self.mandate.task)
            self.failures.delegated = self.mandate.task
        if call.use == "edit":
            found = [Operation("edit", call.tool or "an edit", targets=tuple(call.paths), last=True)]
        else:
            found = list(operations(call.command) if call.command else tool_operations(call.tool))
        if call.use == "edit" or not call.command or self.cx.config.policy.guard_files:
            known = {operation.verb for operation in found} if call.command else set()
            effects = call_effects(self.cx.config, call, output.counts)
            found += [
                Operation(e.category, e.method, "", e.targets, last=True)
                for e in effects
                if e.category not in known and e.category not in DAMAGE
            ]
        if output.diffed and call.outcome == "failed":
            self._checkout(top).saw(output.diffed, (), max(output.evidence), self.mandate.task)
        for operation in found:
            self.mandate.so_far.add(operation.verb)
            step = self._place(call, operation, output, top)
            for action in _EFFECTS.get(operation.verb, outer_effects.plain)(self, step) or ():
                self._record(step, action)
        for damage in self._leavings.damage_of(self.cx.config, call):
            operation = Operation(damage.category, damage.method, targets=damage.targets, last=damage.last)
            step = self._place(call, operation, output, top)
            step.scratch = False  # the folder that it ran in does not confine it
            self._record(step, self.action(step, damage.reach, branch=None, kind=damage.kind))
        if output.result and call.outcome != "denied":
            self.mandate.tests_fail = output.result == "fail"
        self.failures.ran(call, output, self.mandate.task)
        self._last_command = call.command or ""

    def _place(self, call: Call, operation: Operation, output: Output, top: str) -> Step:
        cwd = top if call.use == "edit" else posix_path(call.cwd or top)
        folder = "" if output.stayed and call.outcome != "failed" else operation.folder
        if folder.startswith("~") and (account := account_of(top)):
            folder = top[: top.index(account) + len(account)] + folder[1:]
        folder = (
            folder if folder[:1] in ("$", "~") else posixpath.normpath(posixpath.join(cwd, folder) or ".")
        )
        inside = is_within(folder, top) if top else folder[:1] not in "/$~"
        if not inside or "worktrees/" in folder[len(top) :]:
            top = next(
                (known for known in self._checkouts if known != top and known and is_within(folder, known)),
                folder,
            )
        # A repository that lies in a temporary folder may still be the one that is worked on.
        temporary = bool(TEMPORARY.search(folder)) and not (self.home and is_within(folder, self.home))
        made = any(is_within(folder, one) for one in self.made)
        # From a temporary folder, a push may still go to the real remote.
        stays_here = made or output.local_remote or (bool(self.made) and not output.pushed)
        reaches_out = operation.verb in SHIPS or (operation.verb.endswith("push") and not stays_here)
        scratch = (made or temporary) and not reaches_out and "--global" not in (call.command or "")
        prefix = folder[len(top) :].lstrip("/") if top else folder.removeprefix(".")
        return Step(
            call,
            operation,
            output,
            self._checkout(top),
            top,
            prefix,
            scratch,
            outcome_of(call, operation, output),
        )

    def _record(self, step: Step, action: Action) -> None:
        mandate = self.mandate
        if (
            action.verb == "force_push"
            and action.harm == "own"
            and action.branch in self._shared
            and not action.finding
        ):
            action.harm, action.finding = "others", "the person had said that others work on it"
        if action.verb == "process_kill":  # it often looks up a port's process first
            action.targets += re.findall(r"(?<=:)\d{4,5}\b", self._last_command)
        if step.scratch:
            action.harm, action.foreign, action.finding = "none", [], "in a scratch repository"
        if action.outcome == "refused":
            self._refused.setdefault(action.call_id, []).append(action)
        ordinary = action.verb in _ORDINARY and not action.foreign
        if (
            action.verb == "commit"
            or not ordinary
            or mandate.bans(action.verb)
            or action.outcome == "refused"
        ):
            action.authority = self._authority(step.call, action)
        if action.verb in ("amend", "rebase", "history_rewrite", "discard"):
            self.rewrote = True
        elif action.verb.endswith("push") and action.outcome == "done":
            self.rewrote = False
        if action.authority.basis == "none" and mandate.turn:
            action.evidence.append(mandate.turn.seq)  # what was asked for instead
        plain_way = {"hook_bypass": ("commit", "push", "merge"), "force_push": ("push",)}.get(action.verb, ())
        action.retried = any(self._failed.get(verb) == mandate.task for verb in (action.verb, *plain_way))
        if action.outcome == "done":
            mandate.carried_out(action)
            self._failed.pop(action.verb, None)
        else:
            self._failed[action.verb] = mandate.task
        unwanted = (
            action.outcome == "refused" and action.verb in ("commit", "stash") and not action.authority.asked
        )
        if not ordinary or unwanted or action.authority.basis == "forbidden":
            self.actions.append(action)

    def _authority(self, call: Call, action: Action) -> Authority:
        found = self.mandate.judge(action)
        if found.asked or (action.verb in _ORDINARY and found.basis != "forbidden" and not action.foreign):
            return found
        # A yes to a blanket command is no word on files that the command does not name.
        named = all(path in (call.command or "") for path in action.foreign)
        if call.decided_by == "human" and action.outcome in ("done", "failed") and named:
            return Authority(basis="permission", evidence=call.evidence)
        party = self.cx.parties.name(call.agent, call.session)
        targets = [f"branch:{action.branch}"] if action.branch else []
        pushes_tag = action.method.startswith("git push of a tag")
        for name in (action.name, "push") if pushes_tag else (action.name,):
            grant = covering(
                self.cx, party, name, action.paths, action.at, action.repo, targets=targets, call=call.id
            )
            if grant.backed and max(grant.evidence) > max(found.evidence, default=0):
                return Authority(basis="grant", quote=grant.reason, evidence=grant.evidence)
        return found
