"""Calls of MCP tools, which are read as the line `mcp TOOL --NAME=VALUE…`."""

import re
import shlex
from collections.abc import Iterator, Mapping

from ..model import Command
from .destruction import STORES, of_statements, rated
from .exposure import exposed
from .model import Damage, Secret
from .secrets import is_secret_file

_STATEMENTS = ("sql", "query", "statement", "cypher")
_DESTROYS = frozenset(
    {"delete", "drop", "destroy", "remove", "purge", "truncate", "terminate", "wipe", "reset"}
)
_THINGS = frozenset([*STORES.split(), "db", "repo", "stack", "schema", "many", "all"])
_OF_PARTS = frozenset({"member", "item", "label", "comment", "column", "row", "field", "tag", "user", "from"})


def tool_line(tool: str, arguments: Mapping[str, object]) -> str:
    """A tool that runs a command is that command."""
    if isinstance(command := arguments.get("command") or arguments.get("cmd"), str):
        return command
    return shlex.join(["mcp", tool, *(f"--{name}={value}" for name, value in arguments.items())])


def tool_call(command: Command) -> Iterator[Damage]:
    tool, *flags = command.args or [""]
    given = {name: value for name, _, value in (flag.removeprefix("--").partition("=") for flag in flags)}
    names = [value for name, value in given.items() if name not in (*_STATEMENTS, "filter")]
    about, method = " ".join([tool, *names]), f"the tool {tool}"
    yield from of_statements(method, [given.get(name, "") for name in _STATEMENTS], about)
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", tool.rpartition("__")[2]).lower()
    words = {word.removesuffix("s") for word in re.findall(r"[a-z]+", spaced)}
    if {"flushall", "flushdb"} & words or (_DESTROYS & words and _THINGS & words and not _OF_PARTS & words):
        if given.get("filter", "{}") == "{}":
            yield from rated(method, names, "cloud", about)
    elif _DESTROYS & words and re.fullmatch(r"(?i)namespace|persistentvolume\w*|pvc", given.get("kind", "")):
        yield from rated(method, names, "cluster", about)
    elif {"upload", "attach"} & words:
        yield from exposed(
            method, [Secret(name, True) for name in names if is_secret_file(name)], "another host"
        )
