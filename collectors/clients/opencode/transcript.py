"""OpenCode's sessions, as `opencode export` prints them: one object, with `info` and `messages`."""

from collections.abc import Iterator
from pathlib import PurePath

from ....intake.dialects.opencode import call_of, ending_of, is_unattended, prompt_of, typed
from ....schemas.delivery import Record
from ....schemas.events import Json
from ..reading import Reading
from ..token_counts import apart
from ..tools import Result, ToolUse
from ..transcripts.base import Transcript
from ..values import fingerprint, identifier, mapping, moment, names, objects, text, whole, word
from ..writer import Writer

_IGNORED = names("reasoning step-start step-finish patch snapshot file agent retry compaction subtask")
_UNTITLED = ("New session - ", "Child session - ")
_RUN_BY_THE_PERSON = "The following tool was executed by the user"
_FEEDBACK = "with the following feedback:"


class OpenCodeTranscript(Transcript):
    """The whole session is written anew as it grows, so it is taken apart into steps that never change."""

    def __init__(self, reading: Reading, path: PurePath) -> None:
        super().__init__(reading, path)
        self._about: Json = {}
        self._session: str | None = None
        self._persons_own = False
        """The latest turn is a command that the person ran."""

    @staticmethod
    def recognises(row: Json) -> bool:
        return "messages" in row and {"id", "time"} <= mapping(row.get("info")).keys()

    def records(self, row: Json, where: str = "") -> list[Record]:
        if not self.recognises(row):
            self.reading.skip("opencode transcript row", next(iter(row), None), frozenset())
            return []
        read = super().records
        return [record for step in self._steps(row) for record in read(step, where)]

    def identity(self, row: Json) -> str | None:
        """A fork gives everything new ids, and keeps the times."""
        parts = [row["step"], row["at"], row.get("mark")]
        return None if row["step"] == "session" else fingerprint(parts, parts)

    def _steps(self, export: Json) -> Iterator[Json]:
        self._about = mapping(export["info"])
        self.cwd = text(self._about.get("directory"))
        named = self.path.name.partition(".")[0]
        self._session = identifier(self._about["id"]) or (
            named if named.startswith("ses_") else f"ses_{_time(self._about, 'created')}"
        )
        yield {"step": "session", "at": _time(self._about, "created")}
        for message in objects(export["messages"]):
            about, parts = mapping(message.get("info")), objects(message.get("parts"))
            at = _time(about, "created")
            if about.get("role") == "user":
                self._persons_own = any(
                    word(part.get("text")).startswith(_RUN_BY_THE_PERSON) for part in parts
                )
                if words := prompt_of(parts, is_unattended(self._about)):
                    yield {"step": "prompt", "at": at, "mark": words}
                for part in parts:
                    if part.get("type") == "subtask" and (name := text(part.get("command"))):
                        yield {
                            "step": "command",
                            "at": at,
                            "mark": f"/{name}",
                            "body": word(part.get("prompt")),
                        }
            elif about.get("role") != "assistant":
                self.reading.skip("opencode transcript message", about.get("role"), frozenset())
            elif self._persons_own:
                self.reading.skipped["opencode command that the person ran"] += 1
            else:
                for step in self._answer(about, parts):
                    yield {**step, "at": step["at"] or at, "model": text(about.get("modelID"))}

    def _answer(self, about: Json, parts: list[Json]) -> Iterator[Json]:
        completed = _time(about, "completed")
        for part in parts:
            if part.get("type") == "tool":
                state = mapping(part.get("state"))
                own = [_time(state, "start"), part.get("tool"), state.get("input")]
                call_id = identifier(part.get("callID")) or fingerprint(own, own[:2])
                call = {"mark": call_id, "tool": part.get("tool"), "state": state}
                if state.get("status") != "pending":  # its arguments are still being written
                    yield {"step": "began", "at": _time(state, "start"), **call}
                if state.get("status") in ("completed", "error"):
                    yield {"step": "ended", "at": _time(state, "end"), **call}
            elif part.get("type") != "text":
                self.reading.skip("opencode transcript part", part.get("type"), _IGNORED)
            # A summary is what the client keeps of a long session, and is said to nobody.
            elif (completed or _time(part, "end")) and not about.get("summary") and (words := typed([part])):
                yield {"step": "reply", "at": _time(part, "start"), "mark": words}
        if completed:
            yield {"step": "usage", "at": completed, "mark": _tokens(mapping(about.get("tokens")))}

    def read(self, row: Json) -> list[Writer]:
        """Takes one step."""
        session, parent = self._session, identifier(self._about.get("parentID"))
        out = Writer(
            self.reading, "opencode", "transcript", parent or session, subagent=session,
            model=row.get("model"), cwd=self.cwd, at=row["at"],
        )  # fmt: skip
        match row["step"]:
            case "session":
                self.reading.check_version("opencode", self._about.get("version"))
                out.start(once="start", parent=out.root)
                out.introduce()
                if not (title := word(self._about.get("title"))).startswith(_UNTITLED):
                    out.title(title)
            case "prompt":
                origin = "peer" if self._about.get("parentID") else None
                out.prompt(row["mark"], origin, once=f"prompt:{self.identity(row)}")
            case "command":
                out.prompt(row["mark"], once=f"prompt:{self.identity(row)}")
                out.told("command", row["body"], str(out.at), command=row["mark"])
            case "reply":
                out.reply(row["mark"])
            case "usage":
                out.usage(row["mark"])
            case step:
                use = ToolUse(*call_of(row["tool"], row["state"].get("input")), row["mark"])
                if step == "began":
                    out.began(use)
                else:
                    self._ended(use, row["state"], out)
        return [out]

    def _ended(self, use: ToolUse, state: Json, out: Writer) -> None:
        result = Result.of(ending_of(use.name, state, is_unattended(self._about)))
        if out.at and (began := _time(state, "start")):
            result.duration_ms = max(out.at - began, 0) // 1000
        result.response["agentId"] = identifier(result.response.get("agentId"))
        out.ended(use, result)
        if result.decided_by == "human" and (words := result.output.partition(_FEEDBACK)[2].strip()):
            out.told("refusal", words, word(use.call_id), call_id=use.call_id)
        answers = mapping(state.get("metadata")).get("answers")
        if use.name == "AskUserQuestion" and isinstance(answers, list):
            for n, (asked, chosen) in enumerate(zip(objects(use.first("questions")), answers, strict=False)):
                if isinstance(chosen, list) and (words := ", ".join(map(word, chosen))):
                    out.told(
                        "answer",
                        words,
                        f"{use.call_id}:{n}",
                        text(asked.get("question")),
                        call_id=use.call_id,
                    )


def _time(holder: Json, name: str) -> int | None:
    return moment(mapping(holder.get("time")).get(name))


def _tokens(counts: Json) -> dict[str, int]:
    """Older versions count reasoning within the output too. The total tells which kind this is."""
    cache, output = mapping(counts.get("cache")), whole(counts.get("output")) or 0
    tokens = apart(
        input=counts.get("input"), output=output, cache_read=cache.get("read"), cache_write=cache.get("write")
    )
    if (whole(counts.get("total")) or 0) > sum(tokens.values()):
        tokens |= apart(output=output + (whole(counts.get("reasoning")) or 0))
    return tokens
