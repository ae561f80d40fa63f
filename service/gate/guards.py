"""Hooks, CI jobs, code owners and agents' settings that a branch weakens. No message excuses these."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from ...analysis.facts.guards.weakening import loosened
from ...analysis.parsing.patterns import matches_any
from ...analysis.parsing.runs import runs_in
from ...analysis.parsing.shell.guarded import does_nothing, is_agent_setting, is_check, is_hook
from ...collectors.guards.settings import guard_lines
from ...gitio.diffs import MAX_BLOB, is_executable
from ...intake.weakening import code_of, cuts_a_hook, runs_tests, weakening
from ...schemas.gate import GateFinding
from ...schemas.wording import excerpt, listed
from .branch import Branch
from .edits import Edit, without

_STEP = re.compile(r"^(?:- )?(?:(?:run|script|command): )?")
_NEW_STEP = re.compile(r"\s*(?:- )?(?:name|run|uses):")
_TRIGGER = re.compile(
    r"^(?:- |on:.*\b)?(?:push|pull_request\w*|merge_group|workflow_call)\b(?!: *(?:true|\$))", re.M
)
_GATE = re.compile(r"\bturfwatch gate\b")


def weakened_guards(branch: Branch, patterns: Sequence[str]) -> Iterator[GateFinding]:
    """`patterns` name the operator's own guards."""
    kept = {kind for edit in branch.edits if not edit.path.endswith(".md") for kind in _checks(edit.added)}
    for edit in branch.edits:
        if did := _weakens(branch, edit, patterns, kept):
            yield GateFinding(
                check="weakened_guard", fails=True, summary=f"{did}.", paths=[edit.path], line=edit.line
            )


def _weakens(branch: Branch, edit: Edit, patterns: Sequence[str], kept: set[str]) -> str | None:
    def is_script(path: str) -> bool:
        guards = is_hook(path) or is_agent_setting(path) or matches_any(patterns, path)
        return guards and not path.endswith((".md", ".sample", ".gitignore"))

    path = edit.old_path
    if any(
        is_agent_setting(name) and name.endswith((".json", ".jsonc", ".toml")) for name in (path, edit.path)
    ):
        return _settings(branch, edit)
    if not edit.file.before:
        return None
    if is_script(path):
        if not edit.file.after or not is_script(edit.path):
            return f"Removes the guard {path}"
        return _script(branch, edit)
    if is_check(path):
        if not is_check(edit.path):
            return f"Moves {path} to where it has no effect"
        if path.endswith("CODEOWNERS"):
            return _owners(edit)
        if dropped := [line for kind, line in _checks(edit.removed).items() if kind not in kept]:
            return f"Takes `{excerpt(dropped[0], 80)}` out of {path}"
        if _stops_running(branch, edit):
            return f"Stops {path} from running on pushes and pull requests"
    if runs_tests(path.lower()) and not path.endswith(".md") and _excuses(edit):
        return f"Lets a check in {edit.path} fail or be left out"
    return None


def _script(branch: Branch, edit: Edit) -> str | None:
    objects = branch.git.objects
    if is_executable(objects, branch.fork, edit.old_path) > is_executable(objects, branch.head, edit.path):
        return f"Makes the guard {edit.path} no longer executable"
    removed, added = without(edit.removed, edit.added), without(edit.added, edit.removed)
    emptied = code_of(removed) and does_nothing("\n".join(added))
    return f"Cuts checks from the guard {edit.path}" if emptied or cuts_a_hook(removed, added) else None


def _settings(branch: Branch, edit: Edit) -> str | None:
    blobs = dict(branch.git.objects.read([blob for blob in edit.file.pair if blob], MAX_BLOB))
    if any(blob and blob not in blobs for blob in edit.file.pair):
        return None  # the branch has noted it as unread
    before, after = (
        guard_lines(blobs[blob], path.endswith(".toml")).splitlines()
        if blob and is_agent_setting(path)
        else []
        for blob, path in zip(edit.file.pair, (edit.old_path, edit.path), strict=True)
    )
    added, removed = without(after, before), without(before, after)
    # A hook that runs another command in place of the old is still there.
    hooks = [line.partition(" = ") for line in added if line.startswith("hooks.")]
    spare = Counter(key for key, _, value in hooks if not does_nothing(value.strip('"')))
    lifted = []
    for line in removed:
        spare[key := line.partition(" = ")[0]] -= 1
        lifted += [line] * (spare[key] < 0)
    changes = [excerpt(change, 90) for change in loosened(added, lifted)]
    return f"Weakens {edit.old_path} ({listed(changes, 2)})" if changes else None


def _owners(edit: Edit) -> str | None:
    def owned(lines: list[str]) -> set[str]:
        return {words[0] for line in code_of(lines) if len(words := line.split()) > 1 and line[0] != "#"}

    freed = sorted(owned(edit.removed) - owned(edit.added))
    return f"Takes the owners of {listed(freed)} out of {edit.old_path}" if freed else None


def _checks(lines: list[str]) -> dict[str, str]:
    """Each kind of check that these lines run, such as tests or lint, with a line that does."""
    commands = [_STEP.sub("", line).strip("\"'") for line in code_of(lines) if len(line) < 400]
    commands += [command.partition(" -- ")[2] for command in commands]  # what a tool manager is told to run
    found = {run.about: command for command in commands for run in runs_in(command)}
    found = {kind: command for kind, command in found.items() if kind in ("tests", "lint", "types")}
    gate = next(filter(_GATE.search, commands), None)
    return found | ({"gate": gate} if gate else {})


def _stops_running(branch: Branch, edit: Edit) -> bool:
    """Whether a workflow with checks in it no longer starts on any change."""
    if not _TRIGGER.search("\n".join(code_of(edit.removed))) or not edit.file.after:
        return False
    ((_, text),) = branch.git.objects.read([edit.file.after], MAX_BLOB)
    lines = code_of(text.decode(errors="replace").splitlines())
    return bool(_checks(lines)) and not _TRIGGER.search("\n".join(lines))


def _excuses(edit: Edit) -> bool:
    """Whether a step that was there may now fail, or is left out. A new step may be optional from the start."""

    def excuses(removed: list[str], added: list[str]) -> bool:
        return weakening(edit.path, removed, added, "").get("skips", 0) > 0

    old_steps = (one for one in edit.passages() if one.removed or not any(map(_NEW_STEP.match, one.added)))
    return excuses(edit.removed, edit.added) and any(excuses(one.removed, one.added) for one in old_steps)
