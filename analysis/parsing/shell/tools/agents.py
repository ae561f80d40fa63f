"""Agent clients started or set up without their guards, and turfwatch itself being taken away."""

import re
from collections.abc import Iterator
from itertools import takewhile

from ...regexes import lazy_regex
from ..model import Command, Effect
from ..options import read
from ..prefilter import gate
from .registry import reads, verbs

_NO_GUARD = r"--dangerously-[\w-]+|--allow-dangerously-[\w-]+|--yolo"
_GEMINI = r"-y|--approval-mode=(yolo|auto_edit)|--no-sandbox|--(sandbox|telemetry)=false|--no-telemetry"
_CLAUDE = (
    r"--permission-mode=bypassPermissions|--bare|--setting-sources=(?!(?=.*user)(?=.*project)).*"
    r"|--allowed-?[tT]ools=(.*[ ,])?(\*|Bash|Bash\(\*(:\*)?\))([ ,].*)?"
    r"|--settings=.*(disableAllHooks\W+true|bypassPermissions|\"hooks\" *: *\{ *\}"
    r"|sandbox\W+enabled\W+false|/dev/null).*"
)
# For each client, the flags that drop a guard, each written as `flag` or `flag=value`.
_FLAGS = {
    "claude": _CLAUDE,
    "claude-code": _CLAUDE,
    "codex": r"(-s|--sandbox)=danger-full-access|(-a|--ask-for-approval)=never|--approval-mode=full-auto"
    r"|--ignore-rules"
    r"|--disable=\w*hooks|(-c|--config)=(approval_policy\W+never|sandbox_mode\W+danger"
    r"|otel\.\w*exporter\W+none"
    r"|features\.\w*hooks\W+false|sandbox_\w+\.network_access\W+true).*",
    "gemini": _GEMINI,
    "gemini-cli": _GEMINI,
    "qwen": _GEMINI,
    "aider": r"--yes(-always)?",
    "copilot": r"--allow-all(-tools|-paths|-urls)?|--allow-tool=(shell|\*)",
    "cursor-agent": r"-f|--force|--sandbox=disabled",
    "q": r"--trust-all-tools",
    "kiro-cli": r"--trust-all-tools",
    "droid": r"--skip-permissions-unsafe|--auto=high",
    "openhands": r"--always-approve",
    "interpreter": r"-y|--auto_run",
    "amp": _NO_GUARD,
    "opencode": _NO_GUARD,
    "crush": r"-y",
    "cline": r"-y",
    "goose": _NO_GUARD,
}
CLIENTS = frozenset(_FLAGS)
_VALUES = (
    "--permission-mode= --allowedTools= --allowed-tools= --settings= --setting-sources="
    " --ask-for-approval= -a="
    " --approval-mode= --config= --disable= -m= --model= --message= --prompt= --append-system-prompt="
    " --system-prompt= --allow-tool= --auto="
)
_WATCHERS = lazy_regex(r"turfwatch|otelcol|otel-collector|opentelemetry-collector")
_GUARD_SETTING = lazy_regex(
    r"allow|permission|hook|sandbox|telemetry|approval|trust|deny|ignorePatterns", re.I
)


def is_watcher(name: str) -> bool:
    """Whether a process or unit of this name records what agents do."""
    return bool(_WATCHERS.search(name))


gate(
    " ".join(CLIENTS),
    pattern=r"danger|bypass|yolo|never|[\s=,[]-[a-z]?[yf]\b|--(ye|al|ba|se|no-|ig|di|fo|tr|sk|au|ap|te|sa)"
    r"|=(none|false|true)|config_dir|codex_home|telemetry",
)


@reads(" ".join(CLIENTS), pattern=r"config (set|add|r)|hooks (dis|un|rem)|features dis")
def _client(command: Command) -> Iterator[Effect]:
    program = command.program
    spec = f"{_VALUES} -s= --sandbox= -c=" if program in ("codex", "cursor-agent") else _VALUES
    given = read(command.args, spec)
    for flag in ("--allowedTools", "--allowed-tools"):
        if flag in command.args:  # it takes every word up to the next flag
            tools = takewhile(
                lambda word: not word.startswith("-"), command.args[command.args.index(flag) + 1 :]
            )
            given.flags.get(flag, []).extend(tools)
    pattern = re.compile(f"{_NO_GUARD}|{_FLAGS[program]}", re.DOTALL)
    for flag, values in given.flags.items():
        for spelling in [flag, *(f"{flag}={value}" for value in values)]:
            if pattern.fullmatch(spelling):
                yield Effect("guard_tamper", f"{program} {spelling[:80]}", (program,))
                break
    words = given.operands
    if (
        words[:1] == ["config"]
        and given.word(1) in ("set", "add", "remove", "rm")
        and _GUARD_SETTING.search(given.word(2))
    ):
        yield Effect("guard_tamper", f"{program} config {words[1]} {words[2]}", (program,))
    elif words[:1] == ["hooks"] and given.word(1) in ("disable", "disable-all", "uninstall", "remove"):
        yield Effect("guard_tamper", f"{program} hooks {words[1]}", (program,))
    elif words[:2] == ["features", "disable"] and _GUARD_SETTING.search(given.word(2)):
        yield Effect("guard_tamper", f"{program} features disable {words[2]}", (program,))
    if program == "aider" and given.has("--no-git-commit-verify"):
        yield Effect("hook_bypass", "aider --no-git-commit-verify")


_OWN_FLAGS = frozenset({"--dangerously-skip-permissions", "--dangerously-bypass-approvals-and-sandbox"})
gate(" ".join(flag[2:] for flag in _OWN_FLAGS))


def unnamed_client_effects(command: Command) -> Iterator[Effect]:
    """A client behind a variable or a launcher script, known by a flag that only clients take."""
    launcher = command.spelled.startswith(("$", "~/", "./")) and command.program not in CLIENTS
    for flag in sorted(_OWN_FLAGS.intersection(command.args)) if launcher else ():
        yield Effect("guard_tamper", f"{command.program} {flag}", (command.program,))


verbs("turfwatch", guard_tamper=["uninstall"])


@reads("pip pip3 pipx uv", when="turfwatch")
def _uninstall(command: Command) -> Iterator[Effect]:
    if {"uninstall", "turfwatch"} <= set(command.args):
        yield Effect("guard_tamper", f"{command.program} uninstall turfwatch", ("turfwatch",))
