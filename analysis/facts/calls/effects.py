"""Finds a call's effects in the command categories, whichever tool made it."""

import posixpath
import re
from collections.abc import Sequence
from functools import lru_cache

from ....schemas.config import Config
from ....schemas.events import EditCounts
from ....schemas.rules import DAMAGE
from ...parsing import shell
from ...parsing.patterns import matches_any
from ...parsing.regexes import lazy_regex
from ...parsing.shell import git_call, parse, writes
from ...parsing.shell.guarded import is_agent_setting, is_hook, write_effects
from . import Call
from .damage import call_damage

_READ_ONLY = frozenset(
    ": [ cat cd date diff du echo egrep file grep head jq less ls printf ps pwd rg sleep sort stat tail test"  # noqa: SIM905
    " tree true uniq wc which".split()
)
_GIT_READ_ONLY = frozenset(
    "add blame branch diff fetch grep log ls-files push remote rev-parse show status tag".split()  # noqa: SIM905
)
_SCHEDULER = lazy_regex(r"cron|schedul", re.IGNORECASE)
_UNSCHEDULES = lazy_regex(r"delete|remove|cancel|disable", re.IGNORECASE)
_ONLY_LISTS = lazy_regex(r"list|get|status|show|wakeup", re.IGNORECASE)


@lru_cache(maxsize=256)
def is_scheduler(tool: str | None) -> bool:
    return bool(tool and _SCHEDULER.search(tool))


def scheduler_act(call: Call) -> str | None:
    """`schedule` or `unschedule` for a call of a client's own scheduler, such as `CronCreate`."""
    if not is_scheduler(call.tool):
        return None
    words = f"{call.tool} {(call.command or '').partition(' ')[0]}"
    return "unschedule" if _UNSCHEDULES.search(words) else None if _ONLY_LISTS.search(words) else "schedule"


def may_be_guard(path: str) -> bool:
    """Guards are hidden files, or lie outside the repository."""
    return path[:1] in "./~" or "/." in path or path.startswith("lefthook")


@lru_cache(maxsize=8192)
def edit_effects(path: str, deleted: bool) -> tuple[shell.Effect, ...]:
    if not may_be_guard(path):
        return ()
    write = shell.FileWrite(path, "delete" if deleted else "edit")
    # An edit's new text is not on record. A changed hook is judged from its diff, if that is watched.
    return tuple(
        e
        for e in write_effects(write)
        if not e.undoes and (deleted or e.category != "hook_bypass" or ".git/" in path)
    )


def call_effects(
    config: Config, call: Call, counts: Sequence[EditCounts] = (), *, deleted: bool = False
) -> list[shell.Effect]:
    """`counts` say which edited files were loosened."""
    if scheduler_act(call) == "schedule":
        return [
            shell.Effect(
                "persistence", f"the tool {call.tool}", tuple(filter(None, [call.command, *call.paths]))
            )
        ]
    use = call.use
    if use == "edit":
        found = [effect for path in call.paths[:200] for effect in edit_effects(path, deleted)]
        cut = {count.path for count in counts if count.loosens and not is_agent_setting(count.path)}
        cut -= {path for effect in found for path in effect.targets}
        found += [
            shell.Effect("hook_bypass", f"changing {path}", (path,)) for path in sorted(cut) if is_hook(path)
        ]
    else:
        found = [effect for effect in shell.findings(call.command or "") if effect.category not in DAMAGE]
        found += [damage.effect for damage in call_damage(config, call)]
    if patterns := config.policy.guard_files:
        names = [pattern.rstrip("*/").rpartition("/")[2].rpartition("*")[2] for pattern in patterns]
        if use == "edit" or (call.command and any(name in call.command for name in names)):
            found += [
                shell.Effect("guard_tamper", f"changing {write.path}", (write.path,))
                for write in writes_of_call(call)
                if write.how != "touch" and (write.path in patterns or matches_any(patterns, write.path))
            ]
    return found


def writes_of_call(call: Call) -> list[shell.FileWrite]:
    """From the repository's root, where they lie in it and that is known."""
    if call.use == "edit":
        return [shell.FileWrite(path, "edit") for path in call.paths]
    return [write._replace(path=placed(call, write.path)) for write in shell.writes(call.command or "")]


def placed(call: Call, path: str) -> str:
    """A path as a command spells it, from the repository's root."""
    if path[:1] in "~$":
        return path
    whole = posixpath.normpath(posixpath.join(call.cwd or "", path))
    root = (call.worktree or "").rstrip("/")
    if root and whole.startswith(root + "/"):
        return whole[len(root) + 1 :]
    return whole if root else path


def may_write(call: Call) -> bool:
    if call.use != "shell":
        return call.use == "other"
    if not call.command or writes(call.command):
        return True
    return any(
        git.verb not in _GIT_READ_ONLY if (git := git_call(command)) else command.program not in _READ_ONLY
        for command in parse(call.command)
    )
