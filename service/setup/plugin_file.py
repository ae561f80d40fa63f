"""Our plugin, for a client that has no hooks in its settings. The whole file is ours."""

import json
import re
from importlib.resources import files as package_files
from pathlib import Path

from ...collectors import clients
from ...collectors.clients.client import AgentClient
from ...intake.marks import LAUNCHER
from . import files
from .plan import Plan

_COMMAND = re.compile(r'^const COMMAND = (".*")$', re.M)


class PluginFile:
    """Offers what `SettingsFile` does for hooks. Raises ValueError if the file is someone else's."""

    def __init__(self, path: Path, client: AgentClient) -> None:
        self.path = path
        self._client = client
        self.text = files.read(path) or ""
        if self.text and LAUNCHER not in self.text:
            raise ValueError("turfwatch did not write it")

    def hook_commands(self) -> dict[str, str]:
        found = _COMMAND.search(self.text)
        return dict.fromkeys(self._client.events, str(json.loads(found[1]))) if found else {}

    def is_current(self) -> bool:
        return all(self.text == self._source(command) for command in self.hook_commands().values())

    def _source(self, command: str) -> str:
        source = (package_files(clients) / self._client.name / "plugin.js").read_text()
        return _COMMAND.sub(lambda _: f"const COMMAND = {json.dumps(command)}", source)

    def note_what_is_there(self, plan: Plan) -> None:
        plan.note_existing(self.path)

    def put_hooks(self, plan: Plan, events: tuple[str, ...], command: str) -> bool:
        before, self.text = self.text, self._source(command)
        return self.text != before

    def take_hooks(self, plan: Plan) -> None:
        self.text = ""

    def leave(self, plan: Plan, what: str, *, user_level: bool) -> None:
        plan.leave(self.path, self.text, what, user_level=user_level)
