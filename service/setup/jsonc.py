"""Edits JSON settings in place: comments, order and spacing stay, and undoing gives the same bytes."""

import json
import re
from dataclasses import dataclass
from typing import Any

Keys = tuple[str | int, ...]

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+"?|(//[^\r\n]*|/\*.*?\*/|\A\ufeff)|/\*.*', re.DOTALL)
_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class _Member:
    key: str | int
    start: int
    value_start: int
    end: int


class Settings:
    """A JSON object, with comments allowed. Raises ValueError if the text is not one."""

    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._load(text)
        self._step = match[1] if (match := re.search(r'\n([ \t]+)"', self._plain)) else "  "

    def _load(self, text: str) -> None:
        self.text = text
        self._plain = _STRING_OR_COMMENT.sub(lambda m: re.sub(r"[^\n]", " ", m[0]) if m[1] else m[0], text)
        try:
            self.value = json.loads(self._plain)
        except json.JSONDecodeError as error:
            raise ValueError(f"it is not valid JSON at line {error.lineno}") from None
        except RecursionError:
            raise ValueError("it is nested too deeply") from None
        if not isinstance(self.value, dict):
            raise ValueError("it does not hold a JSON object")

    def get(self, keys: Keys) -> Any:
        """The value, or None if there is none."""
        value: Any = self.value
        for key in keys:
            if not isinstance(value, dict if isinstance(key, str) else list):
                return None
            value = value.get(key) if isinstance(value, dict) else value[int(key)]
        return value

    def add(self, keys: Keys, value: Any) -> None:
        """Add a member that is not there, and the objects above it."""
        *above, last = keys
        parent = self.get(tuple(above))
        if parent is None:
            self.add(tuple(above), {last: value})
        elif isinstance(parent, dict) and last not in parent:
            self._insert(tuple(above), json.dumps(last) + ": ", value)
        else:
            where = keys if isinstance(parent, dict) else above
            raise ValueError(f"'{'.'.join(map(str, where))}' does not have the expected form")

    def append(self, keys: Keys, value: Any) -> None:
        """Add to the end of a list, making it if need be."""
        if isinstance(self.get(keys), list):
            self._insert(keys, "", value)
        else:
            self.add(keys, [value])

    def remove(self, keys: Keys) -> None:
        opening = self._start_of(keys[:-1])
        members = self._members(opening)
        index = max(n for n, member in enumerate(members) if member.key == keys[-1])
        member, text = members[index], self.text
        before = text[: member.start].rstrip()
        if "//" in before.rpartition("\n")[2] and self._plain[len(before) - 1].isspace():
            before += self._newline  # what follows must not become part of that comment
        after = text[member.end :]
        if index > 0:
            comma = self._plain.index(",", members[index - 1].end)
            before = before[:comma] + before[comma + 1 :]
        elif len(members) > 1:
            comma = self._plain.index(",", member.end)
            after = text[member.end : comma] + text[comma + 1 :]
        else:
            after = after.removeprefix(self._newline + self._indent_at(member.start).removesuffix(self._step))
        self._load(before + after)

    def _insert(self, keys: Keys, label: str, value: Any) -> None:
        opening = self._start_of(keys)
        members, outer = self._members(opening), self._indent_at(opening)
        line = self._newline + outer + self._step
        new = line + label + json.dumps(value, indent=self._step, ensure_ascii=False).replace("\n", line)
        at, new = (members[-1].end, "," + new) if members else (opening + 1, new + self._newline + outer)
        self._load(self.text[:at] + new + self.text[at:])

    def _indent_at(self, at: int) -> str:
        line = self.text[self.text.rfind("\n", 0, at) + 1 : at]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _start_of(self, keys: Keys) -> int:
        at = self._skip(0)
        for key in keys:
            at = [member for member in self._members(at) if member.key == key][-1].value_start
        return at

    def _members(self, opening: int) -> list[_Member]:
        plain, members = self._plain, []
        at = self._skip(opening + 1)
        while plain[at] not in "]}":
            key, value_start = len(members), at
            if plain[opening] == "{":
                key, end = _DECODER.raw_decode(plain, at)
                value_start = self._skip(self._skip(end) + 1)
            end = _DECODER.raw_decode(plain, value_start)[1]
            members.append(_Member(key, at, value_start, end))
            at = self._skip(end)
            if plain[at] == ",":
                at = self._skip(at + 1)
        return members

    def _skip(self, at: int) -> int:
        match = _SPACE.match(self._plain, at)
        return match.end() if match else at
