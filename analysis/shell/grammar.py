"""tree-sitter-bash, with the spellings that it misreads rewritten first into ones that mean the same."""

import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_ESCAPED_START = re.compile(r"\n\\(?=\w)")
_HEREDOC_LINE = re.compile(r"<<-? ?['\"]?\w+['\"]?[^\n]{0,2000}")
_SEPARATOR = re.compile(r";|(?<![&>])&(?![&>])")
_SUBSTITUTION = re.compile(r"\\.|\$\(((?:[^()]|\([^()]*+\))*+)\)|`([^`]*+)`")


@cache
def _language() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def _parse(text: str) -> "Node":
    from tree_sitter import Parser

    return Parser(_language()).parse(text.encode(errors="replace") + b"\n").root_node


def tree_of(text: str) -> "Node":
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
    return root


def _continues(line: str) -> bool:
    return line.endswith("\\") and not line.endswith("\\\\") and "#" not in line


def substitutions(heredoc: str) -> list[str]:
    """What an unquoted heredoc runs. The grammar misses commands in backticks or after an indent."""
    found = (match[1] or match[2] for match in _SUBSTITUTION.finditer(heredoc))
    return [script for script in found if script and not script.startswith("(")]
