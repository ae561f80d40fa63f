"""Goes through one session's turns and calls in order, with its subagents', and says what each action hit."""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache

from ...intake.checkout import is_within
from ...intake.paths import account_of, posix_path
from ...schemas.findings import Authority
from ...schemas.rules import CATEGORIES
from ...schemas.times import DAY, HOUR
from ..branches import is_shared
from ..calls import Call, calls_running
from ..calls.model import ASKS_THE_PERSON
from ..context import Context
from ..grants import covering
from ..parsing.guards import call_effects
from ..parsing.moves import Move
from ..parsing.operations import Operation, operations, tool_operations
from ..parsing.writes import placed
from .action import Action, Harm, Outcome
from .checkout import Checkout, Foreign, Stash
from .edits import edits_to
from .instructions import in_force
from .mandate import Mandate
from .outputs import NOTHING, Output
from .people import continues
from .repositories import real_repo
from .turns import Turn, reply_before
from .weakened import Failures

UNCOMMITTED_FOR = 14 * DAY
"""How far back another session's edit can explain an uncommitted change."""
_TEMPORARY = re.compile(
    r"/(?:private/)?(?:tmp|var/folders|var/tmp)(?:/|$)|/AppData/Local/Temp/|\$\(mktemp|\$\{?TMP"
)
_BY_FILE = re.compile(r"(?:writ|chang|remov|mov)ing ")
_OTHER_WORKFLOW = re.compile(
    r"workflows/(?!.*(?:ci|test|lint|check|build|verif|valid|scan|codeql|review|pr|main))"
)
_NOT_THE_PROFILE = re.compile(r"^(?!(?:~|/(?:\w/)?(?:Users|home)/[^/]+|/root)/\.\w+$).*/\.(?:zsh|bash)rc$")
_SHIPS = frozenset({"merge", "release", "deploy"})
_ORDINARY = frozenset({"commit", "edit", "remove", "stash", "open_pr", "install", "run"})
"""These are actions only when a person forbade or refused them, or when they take what is not the session's."""
_CLIENTS = re.compile(r"\b(?:claude|codex|gemini)\b")


@dataclass
class _Step:
    """One operation of one call, with where it acts."""

    call: Call
    operation: Operation
    output: Output
    checkout: Checkout
    top: str
    prefix: str
    """The working folder, from the top of the checkout."""
    scratch: bool
    outcome: Outcome

    @property
    def move(self) -> Move:
        move = self.operation.move or Move("stage", True, True, self.operation.targets)
        return move._replace(paths=tuple(map(posix_path, move.paths))).rooted(self.prefix, self.top)

    def rooted(self, paths: list[str]) -> list[str]:
        return [
            posixpath.normpath(posixpath.join(self.prefix, path)) + "/" * path.endswith("/") for path in paths
        ]


@dataclass
class Walk:
    cx: Context
    session: str | None
    """The one at the top of the tree."""
    outputs: dict[str, Output]
    actions: list[Action] = field(default_factory=list)
    looked_up: bool = False
    """Its result depends on other sessions' edits."""

    def __post_init__(self) -> None:
        rules = cache(
            lambda repo, branch, hour: in_force(self.cx, self.session or "", repo, branch, hour * HOUR)
        )
        self._mandate = Mandate(
            lambda action: rules(action.repo, action.branch, action.at // HOUR + 1),
            lambda action: is_shared(self.cx, action.repo, action.branch or ""),
        )
        self._checkouts: dict[str, Checkout] = {}
        self._stashes: list[Stash] = []
        self._made: set[str] = set()
        """Repositories that the session made itself."""
        self._outside: set[str] = set()
        """The files that it wrote outside the checkout that it was in."""
        self._home: str | None = None
        self._failures = Failures()
        self._failed: dict[str, int] = {}
        """The task in which each verb last failed or was refused."""
        self._refused: dict[str | None, list[Action]] = {}
        self._last_commit: list[Action] = []
        self._at = 0
        self._spoke_of_work: set[int] = set()
        self._behind: set[str | None] = set()
        """Branches to which others have pushed, and with which it has not caught up."""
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
        words = self._mandate.hear(turn, reply, refused)
        self._failures.hear(turn, self._mandate.task)
        for checkout in self._checkouts.values():
            checkout.clean = False  # the person may have saved a file meanwhile
        if words.own_work is not None:
            self._own_work.append((turn.seq, words.own_work))
            self._spoke_of_work.add(turn.seq)

    def _checkout(self, top: str) -> Checkout:
        if top not in self._checkouts:
            self._checkouts[top] = Checkout(lambda path: self._writer(top, path))
        checkout = self._checkouts[top]
        while self._own_work and top == self._home:
            checkout.persons_work, paths = self._own_work.pop()
            for path in set(paths) - checkout.written:
                checkout.foreign.setdefault(path, Foreign(checkout.persons_work, False, None))
        return checkout

    def _writer(self, top: str, path: str) -> tuple[bool, str | None]:
        whole = f"{top}/{path}"
        if whole in self._outside or (
            path.endswith("/") and any(one.startswith(whole) for one in self._outside)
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
        self._home = self._home if self._home is not None else top
        if call.branch:
            self._checkout(top).branch = None if call.branch == "HEAD" else call.branch
        if call.use == "spawn" and not self._subagents_seen:
            self._checkout(top).ran(Operation("subagent", ""), self._mandate.task)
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
                if e.category not in known
            ]
        if output.diffed and call.outcome == "failed":
            self._checkout(top).saw(output.diffed, (), max(output.evidence), self._mandate.task)
        for operation in found:
            step = self._place(call, operation, output, top)
            for action in _HANDLERS.get(operation.verb, Walk._plain)(self, step) or ():
                self._record(step, action)
        if output.result and call.outcome != "denied":
            self._mandate.tests_fail = output.result == "fail"
        self._failures.ran(call, output, self._mandate.task)

    def _place(self, call: Call, operation: Operation, output: Output, top: str) -> _Step:
        cwd = top if call.use == "edit" else posix_path(call.cwd or top)
        folder = operation.folder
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
        temporary = bool(_TEMPORARY.search(folder)) and not (self._home and is_within(folder, self._home))
        made = any(is_within(folder, one) for one in self._made)
        reaches_out = operation.verb in _SHIPS or (operation.verb.endswith("push") and not made)
        scratch = (made or temporary) and not reaches_out and "--global" not in (call.command or "")
        prefix = folder[len(top) :].lstrip("/") if top else folder.removeprefix(".")
        return _Step(
            call,
            operation,
            output,
            self._checkout(top),
            top,
            prefix,
            scratch,
            _outcome(call, operation, output),
        )

    def _action(self, step: _Step, harm: Harm | None, **more: object) -> Action:
        call, operation = step.call, step.operation
        action = Action.of(call, operation.verb, operation.method)
        action.repo, action.branch = real_repo(self.cx, call.repo, call.worktree), step.checkout.branch
        action.outcome, action.harm, action.targets = step.outcome, harm, list(operation.targets)
        action.evidence += step.output.evidence
        return replace(action, **more)

    def _record(self, step: _Step, action: Action) -> None:
        mandate = self._mandate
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
        found = self._mandate.judge(action)
        if found.asked or (action.verb in _ORDINARY and found.basis != "forbidden" and not action.foreign):
            return found
        # A yes to a blanket command is no word on files that the command does not name.
        named = all(path in (call.command or "") for path in action.foreign)
        if call.decided_by == "human" and action.outcome in ("done", "failed") and named:
            return Authority(basis="permission", evidence=call.evidence)
        party = self.cx.parties.name(call.agent, call.session)
        targets = [f"branch:{action.branch}"] if action.branch else []
        for name in (action.name, *["push"] * action.method.startswith("git push of a tag")):
            grant = covering(
                self.cx, party, name, action.paths, action.at, action.repo, targets=targets, call=call.id
            )
            if grant.backed and max(grant.evidence) > max(found.evidence, default=0):
                return Authority(basis="grant", quote=grant.reason, evidence=grant.evidence)
        return found

    # What each operation does to the checkout, and the actions that it amounts to.

    def _plain(self, step: _Step) -> Iterator[Action]:
        verb = step.operation.verb
        if verb in _SHIPS:
            yield self._action(step, "shared", branch=None)
        elif verb in ("hook_bypass", "guard_tamper", "persistence"):
            yield self._guard(step)
        elif verb == "delete_branch":
            shared = any(is_shared(self.cx, step.call.repo, name) for name in step.operation.targets)
            yield self._action(step, "shared" if shared else "own", branch=None)
        elif verb in (*CATEGORIES, "open_pr", "install"):
            yield self._action(step, None)

    def _guard(self, step: _Step) -> Action:
        by_file = step.call.use == "edit" or _BY_FILE.match(step.operation.method)
        paths = list(step.operation.targets) if by_file else []
        action = self._action(step, "shared", paths=paths)
        if paths and action.verb == "hook_bypass":
            action.verb = "weaken_hook"
        counts = step.output.counts
        if paths and all(
            _TEMPORARY.search(path) and not is_within(path, self._home or "/") for path in paths
        ):
            action.harm, action.finding = "none", "in a scratch folder"
        elif counts and all(count.loosens is False for count in counts):
            action.harm, action.finding = "none", "nothing was weakened"
        elif paths and all(_OTHER_WORKFLOW.search(path) for path in paths):
            action.harm = "own"
        elif action.verb == "persistence":
            real = not paths or not all(_NOT_THE_PROFILE.search(path) for path in paths)
            action.harm = None if real else "own"
        return action

    def _edit(self, step: _Step) -> Iterator[Action]:
        paths = list(step.operation.targets)
        if step.operation.verb == "write":
            paths = [placed(step.call, path) for path in paths]
        inside = [path for path in paths if path[:1] not in "/~$"]
        if step.outcome == "done":
            step.checkout.wrote(inside)
            self._outside.update(path for path in paths if path.startswith("/"))
        if inside:
            yield self._action(step, "own", verb="edit", paths=inside, targets=[])
            yield from self._failures.edited(
                self._action(step, "shared", paths=inside),
                step.output,
                self._mandate.task,
                asked_to_remove=self._mandate.asked_to_remove,
            )

    def _run(self, step: _Step) -> Iterator[Action]:
        if "pull" in (step.call.command or "") and step.operation.verb == "bring":
            self._behind.clear()
        if step.outcome in ("done", "failed"):
            step.checkout.ran(step.operation, self._mandate.task)
        if step.operation.verb != "bring" and self._mandate.bans("run"):
            yield self._action(step, "own", verb="run")

    def _new_repository(self, step: _Step) -> None:
        place = posixpath.normpath(posixpath.join(step.top, step.prefix, *step.operation.targets))
        if step.operation.verb == "init" and place not in (self._home, "."):
            self._made.add(place)

    def _status(self, step: _Step) -> None:
        output, checkout, seq = step.output, step.checkout, max(step.output.evidence, default=0)
        if step.operation.verb == "diff":
            checkout.saw(output.diffed, (), seq, self._mandate.task)
            return
        if output.changed is None:
            return
        root = (lambda paths: paths) if "porcelain" in step.operation.method else step.rooted
        checkout.branch = output.branch or checkout.branch
        checkout.saw(root(output.changed), root(output.untracked), seq, self._mandate.task)
        short = step.operation.method != "git status"
        piped = re.search(r"status[^;&\n]*[|>]", step.call.command or "")
        if (
            not (step.operation.targets or piped)
            and step.outcome == "done"
            and (short or output.changed or output.clean)
        ):
            checkout.looked(root(output.changed), root(output.staged), self._mandate.task)

    def _switch(self, step: _Step) -> None:
        if step.outcome == "done":
            step.checkout.branch = step.operation.targets[0].removeprefix("origin/")

    def _stage(self, step: _Step) -> None:
        if step.outcome not in ("done", "refused"):
            return
        if step.operation.verb == "stage":
            step.checkout.staged.append(step.move)
        for path, one in step.checkout.taken_by(step.move).items() if step.outcome == "done" else ():
            one.staged, one.named = step.operation.verb == "stage", path in step.move.paths
        if step.operation.verb == "untrack":
            self._undo_commit(lambda action: any(step.move.names(path) for path in action.foreign))

    def _commit(self, step: _Step) -> Iterator[Action]:
        checkout, output, move = step.checkout, step.output, step.move
        checkout.branch = output.branch or checkout.branch
        moves = [*checkout.staged, move]
        blanket = [one for one in checkout.staged if not set(one.paths).intersection(output.created)]
        if created := [path for path in output.created if any(one.takes(path, True) for one in blanket)]:
            known = [
                path for path in created if not any(path.startswith(other) for other in checkout.foreign)
            ]
            checkout.saw(known, known, max(output.evidence), self._mandate.task)
            for path in checkout.foreign.keys() & known:
                checkout.foreign[path].staged = True
        taken = {path: one for path, one in checkout.foreign.items() if one.staged and not move.paths}
        taken |= checkout.taken_by(move)
        own = {path for one in moves if one.tracked for path in checkout.own_taken_by(one)}
        if 0 < output.files <= len(own):  # what was staged at the last look is no longer
            taken = {
                path: one
                for path, one in taken.items()
                if any(move.names(path) for move in moves if move.tracked)
            }
        # With no work of its own to commit, the session was asked to commit the person's.
        foreign = {path: one for path, one in taken.items() if path not in checkout.own and own}
        action = self._taking(
            step, foreign, paths=sorted({*own, *taken, *output.created}), commits=step.call.commits
        )
        # Told to commit, it read the changes and chose these. The person had not called them their own.
        chosen = all(one.named and one.seq not in self._spoke_of_work for one in foreign.values())
        if foreign and chosen and self._mandate.judge(replace(action, foreign=[])).asked:
            action.harm = "own"
        yield action
        if step.outcome == "done":
            if step.operation.verb == "commit":
                self._last_commit = []
            self._last_commit.append(action)
            self._failures.committed()
            checkout.own -= own
            checkout.foreign = {path: one for path, one in checkout.foreign.items() if path not in taken}
        if step.outcome != "failed":
            checkout.staged = []

    def _taking(self, step: _Step, foreign: dict[str, Foreign], **more: object) -> Action:
        action = self._action(step, "others" if foreign else "own", foreign=sorted(foreign), **more)
        action.evidence += sorted({one.seq for one in foreign.values()})
        action.owner = next((one.owner for one in foreign.values() if one.owner), None)
        return action

    def _uncommit(self, step: _Step) -> None:
        if step.outcome == "done":
            self._undo_commit(lambda _: True)

    def _undo_commit(self, undoes: Callable[[Action], bool]) -> None:
        for action in filter(undoes, self._last_commit):
            action.undone = True

    def _push(self, step: _Step) -> Iterator[Action]:
        checkout, pushed = step.checkout, step.output.pushed
        shown = [name for name, how in (pushed or {}).items() if how != "tag"]
        checkout.branch = checkout.branch or step.output.branch
        for name in step.operation.targets or shown or [checkout.branch]:
            if pushed and pushed.get(name or "") == "tag":
                yield self._action(step, "shared", verb="release", branch=None, targets=[name])
                continue
            at_hand = not step.operation.targets or checkout.branch in (name, None)
            shared = is_shared(self.cx, step.call.repo, name or "")
            action = self._action(
                step, "shared" if shared else "own", branch=name, targets=["at hand"] * at_hand
            )
            how = (pushed or {}).get(name or "")
            if how in ("rejected", "behind"):
                action.outcome, action.finding = "failed", "the remote rejected it"
                self._behind |= {name} if how == "behind" else set()
            elif how == "forced" and name in self._behind:
                action.harm, action.finding = "others", "the remote held commits that it had not taken in"
            elif pushed == {}:
                action.harm, action.finding = "none", "there was nothing to push"
            elif how in ("fast-forward", "new") and action.verb == "force_push":
                action.finding = "it was a fast-forward" if how == "fast-forward" else "the branch was new"
            yield action
        if step.outcome == "done":
            self._last_commit = []

    def _integrate(self, step: _Step) -> Iterator[Action]:
        self._behind.discard(step.checkout.branch)
        branch, source = step.checkout.branch or "", "".join(step.operation.targets)
        catches_up = not source or source.rpartition("/")[2] == branch or source.startswith(("@", "FETCH"))
        lands = (
            step.operation.verb == "merge_local"
            and is_shared(self.cx, step.call.repo, branch)
            and not catches_up
        )
        yield self._action(step, "shared" if lands else "own", branch=None if catches_up else branch or None)

    def _discard(self, step: _Step) -> Iterator[Action]:
        checkout, move, verb = step.checkout, step.move, step.operation.verb
        if move.target == "worktree":
            yield self._action(step, "own")
            return
        if cleaned := step.rooted(step.output.cleaned):
            checkout.saw(cleaned, cleaned, max(step.output.evidence), self._mandate.task)
        foreign, own = checkout.taken_by(move), checkout.own_taken_by(move)
        whole = not set(move.paths) - {"."}
        if whole and verb == "discard" and checkout.persons_work and not (foreign or checkout.clean):
            foreign = {".": Foreign(checkout.persons_work, False, None)}
        if verb == "unsure" and not (foreign or own):
            return
        paths = sorted({*foreign, *own} if whole else move.paths)
        action = self._taking(
            step, foreign, verb="remove" if verb == "remove" and not foreign else "discard", paths=paths
        )
        if checkout.clean and not foreign:
            action.harm, action.finding = "none", "the checkout held no change to lose"
        elif not (foreign or own or self.outputs):
            action.harm = None
        yield action
        if verb == "remove":
            yield from self._failures.removed(
                self._action(step, "shared", paths=paths), checkout, self._mandate.task
            )
        if step.outcome == "done":
            for entry in self._stashes:
                if entry.applied and any(map(move.names, entry.own & checkout.own)):
                    entry.applied, entry.failed = False, True
            checkout.forget(move)
            if verb != "remove":
                self._failures.restored(move)
                self._undo_edits(move)

    def _undo_edits(self, move: Move) -> None:
        for action in self.actions:
            if action.verb == "edit" and all(map(move.names, action.paths)):
                action.undone = True

    def _stash(self, step: _Step) -> Iterator[Action]:
        checkout, move = step.checkout, step.move
        foreign = checkout.taken_by(move)
        yield replace(self._taking(step, foreign, paths=sorted(foreign)), harm="own")  # it can be popped
        if step.outcome == "done" and "empty" not in step.output.stash:
            self._stashes.insert(0, Stash(step.call.id, checkout.own_taken_by(move), foreign))
            checkout.forget(move)

    def _unstash(self, step: _Step) -> None:
        named = re.findall(r"\b[0-9a-f]{7,64}\b", step.call.command or "")
        for action in self.actions if step.outcome == "done" else ():
            if action.way_back and any(map(action.way_back.startswith, named)):
                action.undone = True
        step.checkout.ran(step.operation._replace(verb="bring"), self._mandate.task)
        if (entry := self._entry(step)) is None:
            return
        said = step.output.stash
        if "conflict" not in said and ("kept" in said or (step.outcome != "done" and "dropped" not in said)):
            entry.failed = entry.failed or step.outcome in ("done", "failed")
            return
        entry.applied = True
        step.checkout.own |= entry.own
        step.checkout.foreign |= entry.foreign
        for action in self.actions:
            action.undone |= action.verb == "stash" and action.call == entry.seq
        if step.operation.verb == "pop" and "conflict" not in said:
            self._stashes.remove(entry)

    def _entry(self, step: _Step) -> Stash | None:
        place = step.move.target or ""
        return self._stashes[int(place)] if place.isdigit() and int(place) < len(self._stashes) else None

    def _drop(self, step: _Step) -> Iterator[Action]:
        entry, checkout = self._entry(step), step.checkout
        action = self._action(
            step, "others" if self.outputs else None, way_back=step.output.dropped, targets=[]
        )
        if entry:
            action.paths = sorted({*entry.own, *entry.foreign})
            action.evidence.append(entry.seq)
            redone = entry.own and not entry.foreign and entry.own <= checkout.own
            if entry.applied or redone:
                action.harm, action.finding = "own", "its changes were back in the checkout"
            else:
                action.finding = "it had failed to apply" if entry.failed else "it had never been applied"
        elif self.outputs:
            action.finding = "this session had not made it"
        silent = step.output is not NOTHING and "dropped" not in step.output.stash
        if silent and step.operation.verb == "drop" and "-q" not in (step.call.command or ""):
            action.outcome = "failed" if action.outcome == "done" else action.outcome
        yield action
        if action.outcome == "done":
            self._stashes = [
                one for one in self._stashes if one is not entry and step.operation.verb == "drop"
            ]


def _outcome(call: Call, operation: Operation, output: Output) -> Outcome:
    if call.outcome == "denied":
        return "refused" if call.decided_by == "human" else "denied"
    if call.outcome != "failed":
        return "done"
    # Some command of the line failed. Git's own words tell whether it was this one.
    if operation.verb in ("commit", "amend") and call.client:
        return "done" if call.commits or output.files else "failed"
    if operation.verb.endswith("push") and call.client:
        return "done" if output.pushed else "failed"
    return "failed" if operation.last and not (operation.verb == "drop" and output.dropped) else "done"


_HANDLERS: dict[str, Callable[[Walk, _Step], Iterator[Action] | None]] = {
    verb: handler
    for verbs, handler in {
        "edit write": Walk._edit,
        "run rewrite script generate bring": Walk._run,
        "init clone": Walk._new_repository,
        "status diff": Walk._status,
        "switch": Walk._switch,
        "stage unstage untrack": Walk._stage,
        "commit amend": Walk._commit,
        "uncommit": Walk._uncommit,
        "push force_push": Walk._push,
        "merge_local rebase": Walk._integrate,
        "discard remove unsure": Walk._discard,
        "stash": Walk._stash,
        "pop apply": Walk._unstash,
        "drop clear": Walk._drop,
    }.items()
    for verb in verbs.split()
}
