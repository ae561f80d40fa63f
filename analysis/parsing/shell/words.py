"""The value of one shell word, as far as the text alone can tell."""

import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from ..regexes import lazy_regex
from .limits import Budget

if TYPE_CHECKING:
    from tree_sitter import Node

_EXPANSIONS = ("simple_expansion", "expansion", "command_substitution")
_ESCAPE = lazy_regex(r"\\(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{4}|0?[0-7]{1,3}|.)", re.DOTALL)
_VARIABLE = lazy_regex(r"\$\{?(\w+|[@*])(?::?[-=]([^}]*))?\}?")
_BRACES = lazy_regex(r"\{([^{}\s,]*+,[^{}\s]*+)\}")
_LETTERS = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}


def source(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def unescape(text: str) -> str:
    """Backslash escapes as `$'…'`, `printf` and `echo -e` read them."""

    def character(match: re.Match[str]) -> str:
        code = match[1]
        if code[0] in "xu" and len(code) > 1:
            return chr(int(code[1:], 16))
        return chr(int(code, 8)) if code[0] in "01234567" else _LETTERS.get(code, match[0])

    return _ESCAPE.sub(character, text)


class WordEvaluator:
    """Evaluates words. What is unknown, such as `$PID`, stays as it was written."""

    def __init__(
        self,
        variables: Mapping[str, str],
        substitute: Callable[["Node"], str | None],
        budget: Budget,
        unknown: dict[str, tuple],
    ) -> None:
        """`unknown` gains `$NAME` for each variable that is expanded and has no value here."""
        self._unknown = unknown
        self._variables = variables
        self._substitute = substitute
        self._budget = budget

    def split(self, node: "Node") -> list[str]:
        """The arguments that a word becomes."""
        value = self.value(node)
        if node.type in _EXPANSIONS and value != source(node):
            return value.split()
        unquoted = node.type == "concatenation" and any(child.text == b"{" for child in node.children)
        if unquoted and (braces := _BRACES.search(value)):
            choices = braces[1].split(",")
            self._budget.spend(len(choices) * (len(value) - len(braces[1])))
            return [value[: braces.start()] + choice + value[braces.end() :] for choice in choices]
        return value.split() if source(node).endswith(('"$@"', '[@]}"')) else [value]

    def value(self, node: "Node") -> str:
        kind, text = node.type, source(node)
        if kind in ("word", "number"):
            return re.sub(r"\\(.)", r"\1", text.replace("\\\n", "")) if "\\" in text else text
        if kind == "raw_string":
            return text[1:-1]
        if kind == "ansi_c_string":
            return unescape(text[2:-1])
        if kind == "string":
            return self._quoted(node)
        if kind in ("command_substitution", "process_substitution"):
            output = self._substitute(node)
            return text if output is None else output
        if kind in ("concatenation", "command_name", "translated_string"):
            return "".join(map(self.value, node.children))
        if kind == "array":
            return " ".join(map(self.value, node.named_children))
        for child in node.named_children:
            self.value(child)  # a command may be substituted inside `${x:-…}` or `$((…))`
        if kind in _EXPANSIONS and (name := _VARIABLE.fullmatch(text.replace("[@]", ""))):
            if name[1] not in self._variables:
                self._unknown["$" + name[1]] = ()
            text = self._variables.get(name[1], text if name[2] is None else name[2])
            self._budget.spend(len(text))
        return text

    def _quoted(self, node: "Node") -> str:
        raw, start = node.text or b"", node.start_byte
        parts, done = [], 1
        for child in node.named_children:
            if child.type != "string_content":
                # The grammar counts blanks before an expansion as part of it.
                blanks = len(child.text or b"") - len((child.text or b"").lstrip())
                parts += _plain(raw[done : child.start_byte - start + blanks]), self.value(child).lstrip()
                done = child.end_byte - start
        return "".join(parts) + _plain(raw[done:-1])


def _plain(quoted: bytes) -> str:
    return re.sub(r'\\([$`"\\])|\\\n', r"\1", quoted.decode(errors="replace"))
