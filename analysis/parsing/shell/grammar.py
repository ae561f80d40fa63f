"""tree-sitter-bash, with the spellings that it misreads rewritten first into ones that mean the same."""

import re
from functools import cache
from typing import TYPE_CHECKING

from ..regexes import lazy_regex
from .limits import MAX_COMMAND, MAX_COMMANDS, TooComplex

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_MOST_OPERATORS = 2000
"""Pipes, or heredocs, in one script. On broken ones the grammar needs memory or time by their square."""
_ALWAYS_QUICK = 2048
_CHUNK = 1024
_MOST_READS = 32 * MAX_COMMAND // _CHUNK

_ESCAPED_START = lazy_regex(r"\n\\(?=\w)")
_HEREDOC_LINE = lazy_regex(r"<<-? ?['\"]?\w+['\"]?[^\n]{0,2000}")
_SEPARATOR = lazy_regex(r";|(?<![&>])&(?![&>])")
_SUBSTITUTION = lazy_regex(r"\\.|\$\(((?:[^()]|\([^()]*+\))*+)\)|`([^`]*+)`")


@cache
def _language() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def _parse(text: str) -> "Node":
    from tree_sitter import Parser

    parser, data = Parser(_language()), text.encode(errors="replace") + b"\n"
    reads = 0

    def read(offset: int, _: object) -> bytes:
        nonlocal reads
        reads += 1
        return data[offset : offset + _CHUNK] if reads <= _MOST_READS else b""

    # After a syntax error the scanner may run to the end of the text at every token, which takes minutes.
    # So a long text is first tried through a reader that gives out.
    if len(data) > _ALWAYS_QUICK:
        parser.parse(read)
        if reads > _MOST_READS:
            raise TooComplex
    return parser.parse(data).root_node


def tree_of(text: str) -> "Node":
    if max(text.count("|"), text.count("<<")) > _MOST_OPERATORS:
        raise TooComplex
    # The grammar's scanner classifies characters by locale, and is not safe beyond the first plane.
    text = re.sub("[\0\U00010000-\U0010ffff]", "?", text.replace("\r\n", "\n"))
    if "\\" in text:
        lines = text.split("\n")
        text = "".join(line[:-1] if _continues(line) else line + "\n" for line in lines)
        text = _ESCAPED_START.sub("\n", text)
    text = text.replace("${IFS}", " ").replace(" - <<", " '-' <<")
    root = _parse(text)
    if root.has_error and "<<" in text:
        # After a heredoc's start it knows `&&`, but neither `;` nor `&`.
        root = _parse(_HEREDOC_LINE.sub(lambda line: _SEPARATOR.sub(" && ", line[0].rstrip("&; ")), text))
    if root.is_error and root.child_count > MAX_COMMANDS:
        raise TooComplex
    return root


def _continues(line: str) -> bool:
    return line.endswith("\\") and not line.endswith("\\\\") and "#" not in line


def substitutions(heredoc: str) -> list[str]:
    """What an unquoted heredoc runs. The grammar misses commands in backticks or after an indent."""
    found = (match[1] or match[2] for match in _SUBSTITUTION.finditer(heredoc))
    return [script for script in found if script and not script.startswith("(")]
