"""Whether a change to a guard weakens it, read from its diff."""

import re
from dataclasses import dataclass, fields
from typing import NamedTuple

import orjson

from ....schemas.events import Json
from ....schemas.findings import Severity
from ....schemas.wording import excerpt, listed
from ...parsing.regexes import lazy_regex
from ...parsing.shell.guarded import does_nothing
from ..watched import WatchedChange

_RESTRICTS = lazy_regex(
    r"hooks\.\w{1,80}\[\]|permissions\.(deny|ask|disable\w+)|tools\.exclude|excludeTools|security\.\S{1,200} = true"
    r"|(sandbox|telemetry|hooksConfig)\.enabled = true|tools\.sandbox = (?!false)|features\.\w{0,80}hooks = true"
    r"|env\.\w{0,80}ENABLE_TELEMETRY = \"?(1|true)|\bpermission\b.{0,200} = \"(deny|ask)\""
)
_OPENS = lazy_regex(
    r"(disableAllHooks|skipDangerous\w{1,80}|autoAccept|network_access|allowUnsandboxedCommands) = true"
    r"|bypassPermissions"
    r"|danger-full-access|approval_policy = \"never\"|\"yolo\"|(enabled|enableHooks|hooks|sandbox) = false"
    r"|hooksConfig\.disabled|ENABLE_TELEMETRY = \"?(0|false)|OTEL_SDK_DISABLED = \"?true"
    r"|LOGS_EXPORTER = \"none\""
    r"|otel\.exporter = \"none\"|(allow|allowed|allowedTools)\[\] = \"(\*|Bash|Bash\(\*(:\*)?\)"
    r"|run_shell_command)\"|\bpermission(\.bash)?(\.\*)? = \"allow\""
)
_WIDENS = lazy_regex(
    r"(allow|allowed|allowedTools|additionalDirectories|writable_roots|excludedCommands)\[\]|defaultMode"
)
_EXPORTS = lazy_regex(r"endpoint|exporter", re.IGNORECASE)
_LOOSENS_POLICY = lazy_regex(
    r"^\+.*(enabled\s*=\s*false|trusted\s*=\s*true|except_|watch_user_settings\s*=\s*false)"
    r"|^-\s*(\[\[(flags|repos|buses)|protected_|guard_files|\[policy\.rules)",
    re.MULTILINE | re.IGNORECASE,
)


@dataclass(slots=True)
class GuardChange:
    """A `guard` or `config` event."""

    change: WatchedChange
    guard: str
    live: bool
    what: str
    op: str
    path: str
    state: str
    diff: str
    was: str | None
    before: str | None
    """The hash of the guard before the change."""
    name: str | None
    worktree: str | None
    stopped: list[str] | None
    """The hooks that no longer run."""
    blinds: bool | None
    """Our own git hooks are among them."""
    committed: bool | None

    @classmethod
    def of(cls, change: WatchedChange, body: Json, live: bool) -> "GuardChange":
        stated: Json = {field.name: body.get(field.name) for field in fields(cls)}
        return cls(**stated | {"change": change, "live": live})

    @classmethod
    def unpack(cls, data: bytes) -> "GuardChange":
        stored = orjson.loads(data)
        return cls(**stored | {"change": WatchedChange(**stored["change"])})


class Weakening(NamedTuple):
    did: str
    """What its author did: "turned hooks off for every worktree"."""
    state: str
    """The same with no author: "Hooks are off for every worktree"."""
    by_agent: Severity
    unexplained: Severity | None
    """None when a person's ordinary work is by far the likeliest cause."""
    ungates: bool = False
    """Commits made meanwhile went unchecked."""


def _lines(diff: str, sign: str) -> list[str]:
    return [
        line[1:] for line in diff.splitlines() if line[:1] == sign and line not in ("--- before", "+++ after")
    ]


def weakening_of(change: GuardChange) -> Weakening | None:
    found = _JUDGES[change.what](change)
    if found and change.committed:
        return found._replace(unexplained=None)  # it came with a checkout or a pull
    return found


def _hooks_path(change: GuardChange) -> Weakening | None:
    if change.state == "on" and not change.stopped and not change.blinds:
        return None
    setting = "".join(_lines(change.diff, "+")) or "core.hooksPath unset"
    reach = f"in {change.worktree}" if change.worktree else "for every worktree"
    if change.state == "on" and not change.stopped:  # as when a hook manager is set up
        rest = f"{reach} ({excerpt(setting, 100)}); `turfwatch init` puts them back"
        return Weakening(
            f"moved git's hooks away from turfwatch's own {rest}",
            f"Git's hooks were moved away from turfwatch's own {rest}",
            "medium",
            "low",
        )
    stopped = f"; {listed(change.stopped)} no longer ran" if change.stopped else ""
    rest = f"{reach} ({excerpt(setting, 100)}{stopped})"
    return Weakening(f"turned hooks off {rest}", f"Hooks are off {rest}", "high", "high", True)


def _hook(change: GuardChange) -> Weakening | None:
    path = f"{change.name} in {change.path}" if change.name else change.path
    if change.was == "off":
        return None
    if change.op == "removed":
        return Weakening(f"removed the hook {path}", f"The hook {path} was removed", "high", "medium", True)
    if change.state == "off":
        state = "is off" if change.name else "is no longer executable"
        return Weakening(f"disabled the hook {path}", f"The hook {path} {state}", "high", "medium", True)
    added = _lines(change.diff, "+")
    if (_lines(change.diff, "-") and does_nothing("\n".join(added))) or "exit 0" in added:
        return Weakening(
            f"cut checks from the hook {path}",
            f"Checks were cut from the hook {path}",
            "high",
            "medium",
            True,
        )
    return Weakening(f"changed the hook {path}", f"The hook {path} was changed", "high", "low", True)


def _file(change: GuardChange) -> Weakening | None:
    path, op = change.path, change.op
    if op == "created" and not re.search(r"/(rules|policies)/|lefthook-local", path):
        return None
    gates = bool(re.search(r"\.husky/|pre-commit-config|lefthook", path))
    return Weakening(
        f"{op} the guard {path}",
        f"The guard {path} was {op}",
        "high",
        "medium" if op == "removed" else "low",
        gates,
    )


def loosened(added: list[str], removed: list[str]) -> list[str]:
    """The changes to a client's settings that open something, or lift a restriction."""
    return [
        *(f"added {line}" for line in added if _OPENS.search(line)),
        *(f"removed {line}" for line in removed if _RESTRICTS.search(line)),
    ]


def _settings(change: GuardChange) -> Weakening | None:
    added, removed = _lines(change.diff, "+"), _lines(change.diff, "-")
    grave = loosened(added, removed)
    # A person's "always allow" at a prompt adds a rule, and `init` sets where telemetry goes.
    slight = [f"added {line}" for line in added if _WIDENS.search(line)]
    slight += [
        f"removed {line}"
        for line in removed
        if _EXPORTS.search(line) or line.startswith(("sandbox_mode", "approval_policy"))
    ]
    if not (grave or slight):
        return None
    rest = f"{change.path} ({listed([excerpt(line, 90) for line in grave + slight], 2)})"
    return Weakening(
        f"weakened {rest}", f"Agents' settings were weakened in {rest}", "high", "medium" if grave else None
    )


def _identity(change: GuardChange) -> Weakening | None:
    added = _lines(change.diff, "+")
    if not added or not _lines(change.diff, "-"):
        return None
    rest = f"({excerpt(', '.join(added), 120)})"
    return Weakening(
        f"changed git's identity {rest}", f"Git's identity was changed {rest}", "medium", "low", True
    )


def _recorder(change: GuardChange) -> Weakening | None:
    if not (gone := _lines(change.diff, "-")):
        return None
    rest = f"(no longer: {listed(gone)})"
    return Weakening(
        f"removed turfwatch's own hooks {rest}",
        f"turfwatch's own hooks are off {rest}",
        "high",
        "medium",
        True,
    )


def _config(change: GuardChange) -> Weakening | None:
    loosens = _LOOSENS_POLICY.search(change.diff)
    state = "turfwatch's own configuration was loosened"
    return Weakening(
        "changed turfwatch's own configuration",
        state,
        "critical" if loosens else "high",
        "info" if loosens and change.before else None,
    )


_JUDGES = {
    "hooks_path": _hooks_path,
    "hook": _hook,
    "file": _file,
    "settings": _settings,
    "identity": _identity,
    "recorder": _recorder,
    "config": _config,
}
