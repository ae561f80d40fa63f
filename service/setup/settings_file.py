"""Our entries in a client's JSON settings: hooks, and single values."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...intake.marks import LAUNCHER
from . import files
from .jsonc import Keys, Settings
from .plan import Plan

_EMPTY = "{}\n"
_VERSION = ("version",)


def _is_ours(hook: object) -> bool:
    return isinstance(hook, dict) and LAUNCHER in str(hook.get("command"))


class SettingsFile:
    """Raises ValueError or OSError if the file cannot be understood. It is then left as it is."""

    def __init__(self, path: Path, *, flat: bool = False) -> None:
        """`flat` hooks stand directly under their event, and their file names its `version`."""
        self.path = path
        self._flat = flat
        self._text = files.read(path)
        if self._text and "\0" in self._text:
            raise ValueError("it is not UTF-8")
        self._blank = not (self._text or "").strip("\ufeff \t\r\n")
        self.settings = Settings(_EMPTY if self._blank else self._text or "")

    @property
    def text(self) -> str:
        return self.settings.text

    def hook_commands(self) -> dict[str, str]:
        """Our command for each event that has one."""
        return {str(keys[1]): self.settings.get((*keys, "command")) for keys in self.our_hooks()}

    def our_hooks(self) -> Iterator[Keys]:
        """Where each stands: `hooks`, the event, its group, and unless flat, `hooks` and its place there."""
        events = self.settings.get(("hooks",))
        for event, groups in events.items() if isinstance(events, dict) else ():
            for g, group in enumerate(groups if isinstance(groups, list) else ()):
                if self._flat and _is_ours(group):
                    yield ("hooks", event, g)
                hooks = group.get("hooks") if isinstance(group, dict) else None
                for h, hook in enumerate(hooks if isinstance(hooks, list) else ()):
                    if _is_ours(hook):
                        yield ("hooks", event, g, "hooks", h)

    def note_what_is_there(self, plan: Plan) -> None:
        """Call before we first add to this file."""
        plan.note_existing(self.path)
        if self._blank and self._text is not None:
            plan.journal.blank[str(self.path)] = self._text
        if self.settings.get(_VERSION) is not None:
            plan.journal.note_found(self.path, _VERSION)
        for key in ("hooks", "env", "telemetry"):
            if isinstance(members := self.settings.get((key,)), dict):
                for keys in [(key,), *((key, member) for member in members)]:
                    plan.journal.note_found(self.path, keys)

    def put_hooks(self, plan: Plan, events: tuple[str, ...], command: str) -> bool:
        """Returns whether anything changed."""
        if self.hook_commands() == dict.fromkeys(events, command):
            return False
        self.take_hooks(plan)
        if self._flat and self.settings.get(_VERSION) is None:
            self.settings.add(_VERSION, 1)
        hook = {"type": "command", "command": command}
        for event in events:
            self.settings.append(("hooks", event), hook if self._flat else {"hooks": [hook]})
        return True

    def take_hooks(self, plan: Plan) -> None:
        for keys in reversed(list(self.our_hooks())):
            alone = "hooks" in keys[2:] and len(self.settings.get(keys[:-1])) == 1
            self.settings.remove(keys[:-2] if alone else keys)
            self._prune(plan, ("hooks", str(keys[1])))
        needed = self.settings.get(("hooks",)) or plan.journal.was_found(self.path, _VERSION)
        if self._flat and not needed and self.settings.get(_VERSION) is not None:
            self.settings.remove(_VERSION)

    def put_values(self, section: str, values: dict[str, Any]) -> bool:
        """Returns whether anything changed."""
        stale = {key: value for key, value in values.items() if self.settings.get((section, key)) != value}
        for key, value in stale.items():
            if self.settings.get((section, key)) is not None:
                self.settings.remove((section, key))
            self.settings.add((section, key), value)
        return bool(stale)

    def take_values(self, plan: Plan, section: str, names: list[str]) -> None:
        for name in reversed(names):
            keys = (section, name)
            if self.settings.get(keys) is not None and not plan.journal.was_found(self.path, keys):
                self.settings.remove(keys)
        self._prune(plan, (section,))

    def _prune(self, plan: Plan, keys: tuple[str, ...]) -> None:
        """Remove the lists and objects that we made and have now emptied."""
        while keys and self.settings.get(keys) in ([], {}) and not plan.journal.was_found(self.path, keys):
            self.settings.remove(keys)
            keys = keys[:-1]

    def leave(self, plan: Plan, what: str, *, user_level: bool) -> None:
        text = self.settings.text
        if self._blank or text == self._text:
            return
        if not self.settings.value and not plan.journal.was_found(self.path):
            text = _EMPTY
        elif text == _EMPTY:
            text = plan.journal.blank.get(str(self.path), text)
        plan.leave(self.path, text, what, empty=_EMPTY, user_level=user_level)
