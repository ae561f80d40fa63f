"""What turfwatch has to know of an agent client. Each client's folder gives one, and `known.py` lists them."""

import os
import pkgutil
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple


class Folder(NamedTuple):
    """A folder of the user's, which a variable may move."""

    variable: str | None
    default: str
    """What the variable stands for, from the home."""
    below: str = ""

    @property
    def path(self) -> Path:
        chosen = os.environ.get(self.variable or "")
        return (Path(chosen).expanduser() if chosen else Path.home() / self.default).absolute() / self.below


@dataclass(frozen=True, kw_only=True)
class AgentClient:
    name: str
    """The `client` of its events, and the name of its folder here."""
    title: str
    commands: tuple[str, ...]
    tested: tuple[int, ...]
    """The newest version that was run. Empty if none was."""
    settings: Folder
    user_hooks: str
    """In `settings`, as are `telemetry_file` and `instructions`."""
    project_hooks: str
    layout: Literal["grouped", "flat", "plugin"] = "grouped"
    """How hooks stand in those files: in groups under each event, directly under it, or as the folder's `plugin.js`."""
    events: tuple[str, ...]
    answer: str = ""
    """What a hook has to print to decide nothing."""
    telemetry_file: str | None = None
    instructions: str | None = None
    guards: tuple[str, ...]
    """From a worktree or the home: files of settings, and, ending in `/`, folders of hooks and rules."""
    reader: str
    """Its `Transcript`, as `module:class`. Readers are named, so that set-up need not load them."""
    data: Folder | None = None
    """Where its sessions are kept, if not in `settings`."""
    transcripts: tuple[str, ...] = ()
    """Folders of JSON Lines there."""
    store: str | None = None
    """Its `Store`, if it keeps sessions in some other way."""
    respell: Callable[[str], str] | None = None
    """If a text is the start of its transcript, gives the fields that place it the names that `Elsewhere` knows."""

    @property
    def user_folder(self) -> Path:
        return self.settings.path

    @property
    def data_folder(self) -> Path:
        return (self.data or self.settings).path

    @property
    def folder_variables(self) -> list[str]:
        return [folder.variable for folder in (self.settings, self.data) if folder and folder.variable]

    @property
    def user_hooks_path(self) -> Path:
        return self.user_folder / self.user_hooks

    @property
    def telemetry_path(self) -> Path:
        return self.user_folder / (self.telemetry_file or self.user_hooks)

    def project_hooks_path(self, worktree: Path) -> Path:
        return worktree / self.project_hooks

    def is_installed(self) -> bool:
        """Editors ship their own copy of a client, so its folder counts as much as its command."""
        return self.user_folder.is_dir() or any(map(shutil.which, self.commands))

    def load(self, name: str) -> Any:
        return pkgutil.resolve_name(f"{__package__}.{self.name}.{name}")


SHARED_EVENTS = (
    *("SessionStart", "SessionEnd", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PermissionRequest"),
    *("SubagentStart", "SubagentStop", "Stop"),
)
