"""A person's words in a Claude Code transcript, apart from ordinary prompts."""

import re
from collections import deque

from ....schemas.events import Json
from ..tools import Result, ToolUse
from ..turns import user_turns
from ..values import fingerprint, mapping, objects, prose, text, word
from ..writer import Writer

_AFTER_A_REFUSAL = "the user said:\n"
_CLIENTS_OWN = "The user wants to clarify these questions"
_ANSWERED = re.compile(r"(?:The u|U)ser (?:has )?answered|Your questions have been answered")
_ANSWER = re.compile(r'"([^"]{1,2000})"="([^"]{0,2000})"')
_COMMAND = re.compile(r"<command-name>(/?[\w:.-]{1,100})</command-name>")
_MOST_QUEUED = 100


class Words:
    """Takes the rows of the main session, in order."""

    def __init__(self) -> None:
        self._queue: deque[str] = deque(maxlen=_MOST_QUEUED)
        self._heard: deque[str] = deque(maxlen=_MOST_QUEUED)
        """Queued words that are on record already. Newer versions report them twice."""
        self._typed = ""
        self._command: str | None = None
        """The slash command that the person has just given, whose body comes in a row of its own."""

    def is_new(self, words: str) -> bool:
        """Take in a turn in the user's role. False if it only delivers words that were heard from the queue."""
        command = _COMMAND.search(words[:500])
        self._typed, self._command = words, command and command[1]
        if words in self._queue:
            self._queue.remove(words)
        elif words in self._heard:
            self._heard.remove(words)
            return False
        return True

    def queue(self, row: Json, out: Writer) -> None:
        """What is typed during a turn waits. It leaves as a prompt, or is read mid-turn, or is taken back."""
        words = prose(row.get("content"))
        match row.get("operation"):
            case "enqueue":
                self._queue.append(words)
            case "popAll":
                self._queue.clear()
            case "dequeue" if self._queue:
                self._queue.popleft()
            case "remove" if self._queue:
                # The row need not say which, and a notice may never be seen to leave.
                typed = (one for one in self._queue if not one.startswith(('{"', "<")))
                self._hear(words or next(typed, self._queue[0]), out)

    def attachment(self, attachment: Json, out: Writer) -> None:
        origin = mapping(attachment.get("origin")).get("kind")
        typed = attachment.get("commandMode") in (None, "prompt") and origin in (None, "human")
        if attachment.get("type") == "queued_command" and typed and not attachment.get("isMeta"):
            words = prose(attachment.get("prompt"))
            if words in self._heard and words not in self._queue:
                self._heard.remove(words)
            else:
                self._hear(words, out)

    def _hear(self, words: str, out: Writer) -> None:
        if words in self._queue:
            self._queue.remove(words)
        elif words in self._heard:
            return
        self._heard.append(words)
        for turn in user_turns(words, "human") if not words.startswith('{"') else ():
            if turn.origin == "human" and turn.text:
                out.told("queued", turn.text, f"{out.at}:{fingerprint(words, words)}")

    def hidden(self, row: Json, words: str, out: Writer) -> None:
        """A row that the client wrote. It is the person's word if it is the body of a command that they gave."""
        if self._command and words and not words.startswith("<local-command"):
            out.told("command", words, word(row.get("uuid")) or str(out.at), command=self._command)
            self._command = None

    def result(self, use: ToolUse, result: Result, output: str, out: Writer) -> None:
        once, self._command = use.call_id or str(out.at), None
        if result.outcome == "denied":
            words = output.partition(_AFTER_A_REFUSAL)[2].strip()
            if words and not words.startswith(_CLIENTS_OWN):
                out.told("refusal", words, once, call_id=use.call_id)
        elif result.outcome != "ok" or out.root:
            return
        elif use.name == "ExitPlanMode":
            plan = text(result.response.get("plan")) or text(use.first("plan")) or output
            out.told("plan", plan, once, call_id=use.call_id)
        elif use.name == "AskUserQuestion":
            for n, (question, answer) in enumerate(_answers(use, result.response, output)):
                out.told("answer", answer, f"{once}:{n}", question, call_id=use.call_id)
        elif use.name == "Skill" and f"/{(name := word(use.first('skill', 'command')))}" in self._typed:
            self._command = f"/{name}"  # typed as plain text, it loads as if the agent had chosen it


def _answers(use: ToolUse, response: Json, output: str) -> list[tuple[str, str]]:
    """Each question with its answer. One that timed out has the client's default, and another opening."""
    if not _ANSWERED.match(output) or response.get("afkTimeoutMs"):
        return []
    meanings = {
        word(option.get("label")): word(option.get("description"))
        for question in objects(use.arguments.get("questions"))
        for option in objects(question.get("options"))
    }
    pairs = list(mapping(response.get("answers")).items()) or _ANSWER.findall(output)
    return [
        (question, f"{answer}. {meanings[answer]}" if meanings.get(answer) else answer)
        for question, given in pairs[:10]
        if (answer := word(given))
    ]
