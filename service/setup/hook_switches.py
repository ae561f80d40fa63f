"""Settings, the user's or an administrator's, under which a client does not run our hooks."""

import os
import plistlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.parsers.expat import ExpatError

from . import files, telemetry
from .clients import AgentClient
from .jsonc import Settings

_MAC = sys.platform == "darwin"


class Switch(NamedTuple):
    path: Path
    name: str
    managed: bool
    """Only an administrator can change it."""


class _Layer(NamedTuple):
    path: Path
    values: dict[str, Any]
    managed: bool


def switched_off(client: AgentClient, worktree: Path, commands: set[str]) -> Switch | None:
    """What keeps the client from running these commands of ours here. Raises ValueError for a faulty file."""
    layers = [_Layer(path, _read(path), managed) for path, managed in _places(client, worktree)]

    def switch(name: str, *off: object, among: list[_Layer] = layers) -> Switch | None:
        """The first layer that sets it decides."""
        for layer in among:
            if (value := _value(layer, name)) is not None:
                found = value if isinstance(value, list) else [value]
                return Switch(layer.path, name, layer.managed) if any(one in off for one in found) else None
        return None

    managed = [layer for layer in layers if layer.managed]
    if client.name == "claude":
        return (
            switch("disableAllHooks", True)
            or switch("allowManagedHooksOnly", True, among=managed)
            or switch("strictPluginOnlyCustomization", True, "hooks", among=managed)
        )
    if client.name == "codex":
        return switch("allow_managed_hooks_only", True, among=managed) or switch("features.hooks", False)
    if client.name != "gemini":
        return switch("disableAllHooks", True)
    # Gemini joins the lists of all layers.
    listed = (switch("hooksConfig.disabled", *commands, among=[layer]) for layer in layers)
    return switch("hooksConfig.enabled", False) or next(filter(None, listed), None)


def _places(client: AgentClient, worktree: Path) -> Iterator[tuple[Path, bool]]:
    """The client's settings files, the strongest first, each with whether it is an administrator's."""
    if client.name == "claude":
        folder = _system("Library/Application Support/ClaudeCode" if _MAC else "etc/claude-code")
        managed = [
            client.user_folder / "remote-settings.json",
            _system("Library/Managed Preferences/com.anthropic.claudecode.plist"),
            *sorted(folder.glob("managed-settings.d/[!.]*.json"), reverse=True),
            folder / "managed-settings.json",
        ]
        own = [
            client.project_hooks_path(worktree),
            worktree / ".claude/settings.json",
            client.user_hooks_path,
        ]
        defaults = []
    elif client.name == "codex":
        managed = [_system("etc/codex/requirements.toml"), _system("etc/codex/managed_config.toml")]
        own = [worktree / ".codex/config.toml", client.telemetry_path]
        defaults = [_system("etc/codex/config.toml")]
    elif client.name == "copilot":
        project = [worktree / f".github/copilot/{name}.json" for name in ("settings.local", "settings")]
        managed, defaults = [], []
        own = [*project, client.user_folder / "settings.json", client.user_folder / "config.json"]
    elif client.name != "gemini":
        return
    else:
        folder = _system("Library/Application Support/GeminiCli" if _MAC else "etc/gemini-cli")
        managed = [Path(os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or folder / "settings.json")]
        own = [client.project_hooks_path(worktree), client.user_hooks_path]
        defaults = [
            Path(os.environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or folder / "system-defaults.json")
        ]
    yield from ((path, True) for path in managed)
    yield from ((path, False) for path in (*own, *defaults))


def _system(path: str) -> Path:
    return Path(os.environ.get("TURFWATCH_SYSTEM_ROOT") or "/", path)


def _read(path: Path) -> dict[str, Any]:
    try:
        if path.suffix == ".plist":
            values = plistlib.loads(path.read_bytes()) if path.is_file() else {}
        elif not (text := files.read(path) or "").strip("\ufeff \t\r\n"):
            values = {}
        else:
            values = telemetry.codex_settings(text) if path.suffix == ".toml" else Settings(text).value
    except (ValueError, ExpatError) as error:
        raise ValueError(f"{path}: {error}") from None
    return values if isinstance(values, dict) else {}


def _value(layer: _Layer, name: str) -> Any:
    value: Any = layer.values
    for key in name.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value
