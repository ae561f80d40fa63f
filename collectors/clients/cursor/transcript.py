"""Cursor's transcripts: `projects/<folder>/agent-transcripts/<session>.jsonl`, or `<session>/<session>.jsonl` there.

A row has no time and no id, and calls have no results. Only its hooks tell when and how a call ended.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePath

from ....intake.dialects.common import tool_call
from ....intake.dialects.cursor import TOOLS
from ....schemas.delivery import Record
from ....schemas.events import Json
from ..reading import Reading
from ..tools import ToolUse
from ..transcripts.base import Transcript
from ..values import mapping, names, objects, prose
from ..writer import Writer

_IGNORED = names("turn_ended")


class CursorTranscript(Transcript):
    def __init__(self, reading: Reading, path: PurePath) -> None:
        super().__init__(reading, path)
        self._rows = 0
        self._root = path.parent.parent.name if path.parent.name == "subagents" else None
        if project := next(
            (one.parent.name for one in path.parents if one.name == "agent-transcripts"), None
        ):
            folders = list(_folders_named(project, "/"))
            self.cwd = folders[0] if len(folders) == 1 else None

    @staticmethod
    def recognises(row: Json) -> bool:
        return row.keys() == {"role", "message"} and "content" in mapping(row["message"])

    def records(self, row: Json, where: str = "") -> list[Record]:
        """Equal rows are told apart by their place."""
        return super().records({**row, "number": self._rows}, where)

    def read(self, row: Json) -> list[Writer]:
        session = self.path.name.partition(".")[0]
        out = Writer(
            self.reading, "cursor", "transcript", self._root or session, subagent=session, cwd=self.cwd
        )
        if not self._rows:
            out.aside(
                "session", "start", action="start", parent=out.root, worktree=out.place and out.place.worktree
            )
            out.introduce()
        self._rows += 1
        content = mapping(row.get("message")).get("content")
        words = prose(content).strip()
        if row.get("role") == "user":
            out.prompt(words.partition("<user_query>")[2].rpartition("</user_query>")[0] or words)
        elif row.get("role") == "assistant":
            if words:
                out.reply(words)
            for block in objects(content):
                if block.get("type") == "tool_use":
                    out.began(ToolUse(*tool_call(TOOLS, block.get("name"), block.get("input"))))
        else:
            self.reading.skip("cursor transcript row", row.get("role") or row.get("type"), _IGNORED)
        return [out]


def _slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")


def _folders_named(project: str, above: str) -> Iterator[str]:
    """Cursor names a project by its path, with dashes for all signs. So `a/b` and `a-b` are named alike."""
    project = _slug(project)
    with suppress(OSError), os.scandir(above) as entries:
        for entry in entries:
            name = _slug(entry.name)
            if name and f"{project}-".startswith(f"{name}-") and entry.is_dir():
                yield from (
                    [entry.path] if name == project else _folders_named(project[len(name) :], entry.path)
                )
