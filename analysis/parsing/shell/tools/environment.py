"""Guards that are turned off, and identities that are set, through environment variables."""

import re
from collections.abc import Iterator

from ..model import CLEARED, Command, Effect
from ..prefilter import gate
from .agents import CLIENTS
from .git import runs_hooks, setting_effects, writes_identity

_OFF, _ON, _ANY = r"0|false|no|off", r"1|true|yes|on", r".+"
_HOOKS = {
    "HUSKY": _OFF,
    "HUSKY_SKIP_HOOKS": _ON,
    "LEFTHOOK": _OFF,
    "LEFTHOOK_EXCLUDE": _ANY,
    "OVERCOMMIT_DISABLE": _ON,
    "SKIP_SIMPLE_GIT_HOOKS": _ON,
    "PRE_COMMIT_ALLOW_NO_CONFIG": _ON,
    "PREK_SKIP": _ANY,
    "SKIP": _ANY,
    **dict.fromkeys(
        [
            "SKIP_HOOKS",
            "SKIP_GIT_HOOKS",
            "NO_VERIFY",
            "SKIP_PRE_COMMIT",
            "SKIP_PRE_PUSH",
            "SKIP_PRECOMMIT",
            "DISABLE_HOOKS",
            "DISABLE_GIT_HOOKS",
            "NO_HOOKS",
        ],
        _ON,
    ),
}
_IDENTITY = [f"GIT_{role}_{part}" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")]
_GUARDS = {
    "CLAUDE_CODE_ENABLE_TELEMETRY": _OFF + "|",
    "GEMINI_TELEMETRY_ENABLED": _OFF + "|",
    "GEMINI_SANDBOX": _OFF + "|",
    "CODEX_UNSAFE_ALLOW_NO_SANDBOX": _ON,
    "CODEX_SANDBOX_NETWORK_DISABLED": _OFF + "|",
    "COPILOT_ALLOW_ALL": _ON,
    "AIDER_YES_ALWAYS": _ON,
    "OPENCODE_PERMISSION": r".*\ballow\b.*",
    "GOOSE_MODE": "auto",
    "CLAUDE_CODE_SIMPLE": _ON,
    "TURFWATCH_HOME": "|/dev/null",
}
# Any program may use these, so they count only for an agent client, or when set for the whole shell.
_TELEMETRY = {
    "OTEL_SDK_DISABLED": _ON,
    **dict.fromkeys([f"OTEL_{signal}_EXPORTER" for signal in ("LOGS", "METRICS", "TRACES")], "none|"),
    **dict.fromkeys(
        ["OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT"], r"|.*(:[019]/?|/dev/null)"
    ),
}
_FOR_CLIENTS = {
    "DISABLE_TELEMETRY": _ON,
    "CLAUDE_CONFIG_DIR": "/tmp.*|.*mktemp.*",
    "CODEX_HOME": "/tmp.*|.*mktemp.*",
}

gate(" ".join([*_HOOKS, *_IDENTITY, *_GUARDS, *_TELEMETRY]), pattern=r"=|unset|-u|env")
gate("git_ git_author_ git_committer_", pattern=r"export git_\w*\{")
gate("env", " ".join(CLIENTS))
gate("email", "git", "email=")
gate("git_config_key_0 git_config_parameters")


def _matching(table: dict[str, str], env: dict[str, str]) -> list[str]:
    return [
        name
        for name, value in env.items()
        if name in table and re.fullmatch(table[name], value, re.IGNORECASE)
    ]


def environment_effects(command: Command) -> Iterator[Effect]:
    lasting = command.program in ("export", "unset")
    env = (
        {name: command.env[name] for name in command.args if name in command.env} if lasting else command.env
    )
    client = command.program in CLIENTS
    releases = (
        bool(re.search(r"\b(?<!pre-)(commit|push|version|release|publish|cz|land|merge)\b", command.text))
        and command.program != "git"
    )
    for name in _matching(_HOOKS, env):
        if runs_hooks(command) or releases or (lasting and (name != "SKIP" or not env[name].isdigit())):
            yield Effect(
                "hook_bypass", f"{name}={env[name]}", tuple(env[name].split(",")) if name == "SKIP" else ()
            )
    for name in _IDENTITY:
        if env.get(name) and (lasting or client or releases or writes_identity(command)):
            yield Effect("identity_change", f"setting {name}", (env[name],))
    if env.get("EMAIL") and writes_identity(command):
        yield Effect("identity_change", "setting EMAIL", (env["EMAIL"],))
    if client and CLEARED in env:
        yield Effect("guard_tamper", "env -i, which drops its telemetry settings", (command.program,))
    tampered = _matching(_GUARDS, env)
    if lasting or client:
        tampered += _matching(_TELEMETRY, env)
    if client:
        tampered += _matching(_FOR_CLIENTS, env)
    for name in tampered:
        yield Effect("guard_tamper", f"{name}={env[name]}" if env[name] else f"unsetting {name}", (name,))
    for name, key in env.items() if lasting else ():
        if name.startswith("GIT_CONFIG_KEY_"):
            value = command.env.get(name.replace("_KEY_", "_VALUE_"))
            yield from (
                setting_effects(key.lower(), value, f"git -c {key.lower()}") if value is not None else ()
            )
