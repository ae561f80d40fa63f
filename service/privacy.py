"""Who may read whose words. A member reads those of their own sessions, and an auditor none.

Words are what people and agents said: prompts, replies, messages and instructions, and the titles and quotations that
are made of them. All else is a fact: commands, paths, commits, times, names and verdicts. It goes by the names of
fields, and any quotation in any other text is withheld too, so that a new answer is private until it is listed here.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from ..analysis.facts.people import person_of, sessions_run_by
from ..analysis.index.context import Context
from ..schemas.wording import search_terms
from .caller import Caller

T = TypeVar("T")

WITHHELD = "[withheld]"
_WORDS = frozenset({
    "text", "prompt", "reply", "said", "asked", "quote", "question", "refusal", "excerpt", "title", "goal", "goals",
    "words",
})  # fmt: skip
_FACTS = frozenset({
    "command", "method", "subject", "message", "diff", "patch", "path", "paths", "file", "files", "tests_how", "tested",
    "content_base64", "patch_base64",
})  # fmt: skip
"""Their quotation marks hold nobody's words."""
_NOT_WORDS_IN = {
    "BlamedLine": "text", "SourceLine": "text", "Diff": "text", "Check": "text", "RuleSummary": "title",
    "Measure": "title", "TimelineStep": "title",
}  # fmt: skip
_OF_A_MESSAGE = frozenset({
    "seq", "kind", "time", "observed_at", "recorded_at", "placed_at", "source", "trusted", "via", "party", "agent",
    "session", "root", "client", "repo", "to", "channel", "origin", "form", "seen_by", "reported_by", "call_id", "path",
    "commit",
})  # fmt: skip
"""A sender may put words in a field of any other name."""
_DETAILS, _OUR_SENTENCES = "details", ("what", "did", "summary", "how")
"""Each rule names its own details, so there any text of several words is withheld."""
_COMMAND_OR_QUOTATION = re.compile(r'`[^`]*`|[“"].*', re.S)


class Privacy:
    def __init__(self, caller: Caller, context: Callable[[], Context]) -> None:
        self._caller, self._context = caller, context
        self._cx: Context | None = None
        self._own: dict[str, bool] = {}

    @property
    def cx(self) -> Context:
        self._cx = self._cx or self._context()
        return self._cx

    def shown(self, value: T) -> T:
        """A copy without the words that the caller may not read."""
        return value if self._caller.reads_all_words else self._copy(value, "", False)

    def may_read(self, session: str | None) -> bool:
        if self._caller.reads_all_words or not (session and self._caller.person):
            return self._caller.reads_all_words
        if session not in self._own:
            self._own[session] = person_of(self.cx, session) == self._caller.person
        return self._own[session]

    def readable_sessions(self) -> list[str] | None:
        """None for all."""
        if self._caller.reads_all_words:
            return None
        tops = sessions_run_by(self.cx, self._caller.person) if self._caller.person else []
        return [one for top in tops for one in self.cx.parties.family(top) if self.may_read(one)]

    def _copy(self, value: Any, name: str, own: bool) -> Any:
        if isinstance(value, str):
            if own or name in _FACTS or not value:
                return value
            return WITHHELD if name in _WORDS or (name == _DETAILS and " " in value) else _unquoted(value)
        if isinstance(value, list | tuple):
            items = [self._copy(item, name, own) for item in value]
            return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
        if isinstance(value, BaseModel):
            return value.model_copy(update=self._fields(dict(value), name, own, type(value).__name__))
        if is_dataclass(value) and not isinstance(value, type):
            parts = {field.name: getattr(value, field.name) for field in fields(value)}
            return replace(value, **self._fields(parts, name, own))
        return self._fields(value, name, own) if isinstance(value, Mapping) else value

    def _fields(self, record: Mapping[Any, Any], name: str, own: bool, model: str = "") -> dict[Any, Any]:
        """A record is the caller's own if all whom it names are. One that names nobody is as what holds it."""
        if sessions := list(self._named_in(record)):
            own = all(map(self.may_read, sessions))
        is_message = record.get("kind") in ("message", "instructions") and "recorded_at" in record

        def role(key: Any) -> str:
            if _NOT_WORDS_IN.get(model) == key or (
                model == "TimelineStep" and record["kind"] in ("call", "edit")
            ):
                return "command"
            if model == "Passage" and key == "text" and record["what"] in ("command", "commit"):
                return "command"
            if name == _DETAILS and key not in (*_FACTS, *_WORDS, *_OUR_SENTENCES):
                return _DETAILS
            is_words = name in _WORDS and key not in _OF_A_MESSAGE and not model
            return "text" if is_words or (is_message and key not in _OF_A_MESSAGE) else key

        return {key: self._copy(value, role(key), own) for key, value in record.items()}

    def _named_in(self, record: Mapping[Any, Any]) -> Iterator[str | None]:
        """The sessions that a record is about. None stands for one that is not known."""
        sessions = _strings(record.get("session")) + _strings(record.get("sessions"))
        yield from sessions
        if self._caller.person:
            parties = _strings(record.get("parties"))
            if not sessions:
                parties += _strings(record.get("party") or record.get("agent") or record.get("to"))
            for party in parties:
                yield from self.cx.parties.sessions_of(self.cx.parties.resolve(party)) or [None]


def _strings(value: object) -> list[str]:
    return [one for one in (value if isinstance(value, list) else [value]) if isinstance(one, str)]


def _unquoted(sentence: str) -> str:
    """Words may hold quotation marks themselves, so all goes from the first mark to the last."""

    def blank(match: re.Match[str]) -> str:
        if match[0][0] == "`":
            return match[0]
        last = max(match[0].rfind("”"), match[0].rfind('"'))
        return f"“{WITHHELD}”{match[0][last + 1 :] if last > 0 and not match[0].endswith('…') else ''}"

    return _COMMAND_OR_QUOTATION.sub(blank, sentence)


def holds_words(value: object, words: str) -> bool:
    text = " ".join(_texts(to_jsonable_python(value, inf_nan_mode="null"))).lower()
    return all(term.lower() in text for term in search_terms(words))


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
