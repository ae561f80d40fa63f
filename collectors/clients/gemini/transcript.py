"""Gemini CLI's transcripts: `<project>/chats/session-<time>.jsonl`, and `chats/<session>/<subagent>.jsonl`.

A message is written again under the same id each time that it changes. Older versions keep a whole
session in one JSON object.
"""

import re
from hashlib import sha256
from pathlib import Path, PurePath

from ....intake.files import read_file
from ....schemas.events import Json
from ..reading import Reading, usable_path
from ..results import gemini_result
from ..token_counts import of_gemini
from ..tools import ToolUse
from ..transcripts.base import Transcript
from ..values import mapping, moment, names, objects, prose, text, word
from ..writer import Writer

_IGNORED = names("user gemini info warning error $set $patch $rewindTo")
_FINAL = ("success", "error", "cancelled")
_CONTEXT_ID = re.compile(r"[0-9a-f]{32}")
"""The client's opening description of the workspace is in the user's role, under a fixed id of this form."""
_REMEMBERED = 2000


class GeminiTranscript(Transcript):
    def __init__(self, reading: Reading, path: PurePath) -> None:
        super().__init__(reading, path)
        self._session: str | None = None
        self._root: str | None = None
        self._project_hash: object = None
        self._told: dict[str, None] = {}

    @staticmethod
    def recognises(row: Json) -> bool:
        return "sessionId" in row and "projectHash" in row

    def read(self, row: Json) -> list[Writer]:
        if self.recognises(row):
            return [self._header(row), *map(self._message, objects(row.get("messages")))]
        if self._session and row.get("type") in ("user", "gemini"):
            return [self._message(row)]
        self.reading.skip("gemini transcript row", row.get("type") or next(iter(row), None), _IGNORED)
        return []

    def _writer(self, at: object, model: object = None) -> Writer:
        return Writer(
            self.reading, "gemini", "transcript", self._root or self._session, subagent=self._session,
            model=text(model), cwd=self.cwd, at=moment(at),
        )  # fmt: skip

    def _header(self, row: Json) -> Writer:
        self._session, self._project_hash = text(row["sessionId"]), row["projectHash"]
        if row.get("kind") == "subagent" and self.path.parent.parent.name == "chats":
            self._root = self.path.parent.name
        noted = (
            read_file(str(Path(folder.parent, ".project_root")), 4096)
            for folder in self.path.parents
            if folder.name == "chats"
        )
        listed = row.get("directories")
        self._find_root([
            *(note.decode(errors="replace").strip() for note in noted if note),
            *(listed if isinstance(listed, list) else []),
            *(repo.path for repo in self.reading.config.repos),
        ])  # fmt: skip
        out = self._writer(row.get("startTime"))
        out.start(once="start", parent=out.root)
        out.introduce()
        return out

    def _find_root(self, folders: list[object]) -> None:
        """The transcript gives only the hash of its project's folder, so candidates are tried against it."""
        for folder in map(word, folders):
            if self.cwd is None and sha256(folder.encode(errors="replace")).hexdigest() == self._project_hash:
                self.cwd = folder

    def _is_new(self, name: str) -> bool:
        if name in self._told:
            return False
        if len(self._told) >= _REMEMBERED:
            del self._told[next(iter(self._told))]
        self._told[name] = None
        return True

    def _message(self, row: Json) -> Writer:
        calls = [call for call in objects(row.get("toolCalls")) if call.get("status") in _FINAL]
        uses = [ToolUse.of("gemini", call.get("name"), call.get("args"), call.get("id")) for call in calls]
        if self.cwd is None:
            paths = (PurePath(usable_path(path)) for use in uses for path in use.paths)
            self._find_root([str(folder) for path in paths for folder in path.parents])
        out = self._writer(row.get("timestamp"), row.get("model"))
        name, words = word(row.get("id")), prose(row.get("displayContent") or row.get("content")).strip()
        if words and self._is_new(f"text:{name}"):
            if row.get("type") == "gemini":
                out.reply(words, once=f"text:{name}")
            elif row.get("type") == "user" and not _CONTEXT_ID.fullmatch(name):
                out.prompt(words, once=f"text:{name}")
        if (tokens := mapping(row.get("tokens"))) and self._is_new(f"usage:{name}"):
            out.usage(of_gemini(tokens), f"usage:{name}")
        asked_at = out.at
        for call, use in zip(calls, uses, strict=True):
            if self._is_new(f"call:{name}:{use.call_id}"):
                self._call(call, use, asked_at, out)
        return out

    def _call(self, call: Json, use: ToolUse, asked_at: int | None, out: Writer) -> None:
        parts = objects(call.get("result"))
        response = mapping(mapping(parts[0].get("functionResponse")).get("response")) if parts else {}
        error = text(response.get("error")) or (None if call["status"] == "success" else word(call["status"]))
        result = gemini_result(use, response.get("output"), error, call.get("resultDisplay"))
        result.response["agentId"] = call.get("agentId")
        out.at = moment(call.get("timestamp")) or asked_at
        result.duration_ms = (out.at - asked_at) // 1000 if out.at and asked_at else None
        first = len(out.events)
        out.ended(use, result)
        # The older form rewrites the whole file, so these are named by their call and not by their row.
        out.events[first:] = [
            (once or f"transcript:{out.session}:{use.call_id}:{out.at}:{n}", event)
            for n, (once, event) in enumerate(out.events[first:])
        ]
