"""What a commit says of itself: its author, and trailers anywhere in its message.

Git reads trailers only in the last paragraph, and so misses those in a squash or above a blank line.
"""

import re
import tomllib
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple, TypeVar

from .... import data
from ...parsing.regexes import lazy_regex

T = TypeVar("T")

_FIELD = lazy_regex(r"^[ \t*>-]{0,12}([A-Za-z][A-Za-z-]{2,30}):[ \t]*(\S.{0,500})$", re.MULTILINE)
_GENERATED = lazy_regex(
    r"^\W{0,12}Generated (?:with|by) \[?([\w -]{2,30}?)(?:\]|\.?[ \t\r]*$| \()", re.MULTILINE
)
_ADDRESS = lazy_regex(r"([^<]*)<([^<>]*)>")
_AUTOMATION = lazy_regex(r"\[bot\]|[-_ <]bot(?: <|@)|<(?:actions?|noreply)@github\.com>", re.IGNORECASE)
_BOT = lazy_regex(r"(?:\d+\+)?(.+)@users\.noreply\.github\.com")
_CHECKPOINT = lazy_regex(r"[0-9a-f]{12}|[0-9A-HJKMNP-TV-Z]{26}")
_MOST = 32


class Signal(NamedTuple):
    where: str
    """As part of a sentence: `its Made-with trailer`."""
    client: str | None = None
    agent: str | None = None
    session: str | None = None
    model: str | None = None


@dataclass(slots=True)
class Signals:
    found: list[Signal] = field(default_factory=list)
    """Other tools' marks, the strongest first."""
    names: list[str] = field(default_factory=list)
    sessions: list[str] = field(default_factory=list)
    """With `names`: the values of our own trailers, `Agent-Name` and `Agent-Session`."""
    checkpoints: list[str] = field(default_factory=list)


class Identities:
    """The lookup tables made from `data/identities.toml`."""

    def __init__(self, known: dict[str, Any]) -> None:
        clients: dict[str, dict[str, Any]] = known["clients"]

        def by(key: str) -> dict[str, str]:
            return {value.lower(): name for name, spec in clients.items() for value in spec.get(key, ())}

        self.emails, self.bots, self.names = by("emails"), by("bots"), by("names")
        self.accounts = by("accounts")
        self.suffixes = {spec["suffix"]: name for name, spec in clients.items() if "suffix" in spec}
        self.prefixes = {spec["prefix"]: name for name, spec in clients.items() if "prefix" in spec}
        self.models = {name: re.compile(spec["model"]) for name, spec in clients.items() if "model" in spec}
        owners = [*clients.items(), (None, known["unnamed"])]
        self.sessions = [
            (name, re.compile(pattern, re.IGNORECASE))
            for name, spec in owners
            for pattern in spec.get("sessions", ())
        ]
        self.role = re.compile("|".join(known["roles"]["names"]))
        self.people = frozenset(known["unnamed"]["people"])
        self.unnamed = frozenset(known["unnamed"]["tools"])

    def of_address(self, where: str, name: str, email: str) -> Signal | None:
        email = email.strip().lower()
        client = self.emails.get(email) or ((bot := _BOT.fullmatch(email)) and self.bots.get(bot[1]))
        if not client:
            return None
        model = self.models[client].search(name.strip()) if client in self.models else None
        return Signal(where, client, model=model[1] if model else None)

    def of_tool(self, tool: str) -> str | None:
        """The client behind a tool's name in another tool's record.

        One that we do not know keeps its name.
        """
        tool = tool.strip().lower()
        return None if tool in self.unnamed else self.names.get(tool, tool[:40])


def is_bot(name: str, email: str) -> bool:
    """Whether a git identity is that of some automation, such as a dependency updater."""
    return _AUTOMATION.search(f"{name} <{email}>") is not None


@cache
def identities() -> Identities:
    return Identities(tomllib.loads(files(data).joinpath("identities.toml").read_text(encoding="utf-8")))


def read_signals(author: str, email: str, message: str) -> Signals:
    known = identities()
    # Agents often give `-m` a message whose line breaks are only spelled out.
    message = message.replace("\\n", "\n")
    signals = Signals(_of_author(known, author, email))
    last_paragraph = message.rstrip().rfind("\n\n")
    for match in _FIELD.finditer(message):
        key, value = match[1].lower(), match[2].strip()
        if key in ("agent-name", "agent-session"):
            # A squash quotes the messages of its parts, indented. Those speak of the parts.
            if match.start() == match.start(1):
                (signals.names if key == "agent-name" else signals.sessions).append(value)
        elif key == "entire-checkpoint":
            signals.checkpoints += [value] if _CHECKPOINT.fullmatch(value) else []
        elif "-" in key:
            is_trailer = 0 <= last_paragraph < match.start()
            where = f"its {match[1]} trailer" if is_trailer else f"the {match[1]} line in its message"
            signals.found += filter(None, [_of_field(known, where, key, value)])
    signals.found += _of_body(known, message)
    found, names, sessions = signals.found, signals.names, signals.sessions
    return Signals(_few(found), _few(names), _few(sessions), _few(signals.checkpoints))


def _few(items: list[T]) -> list[T]:
    return list(dict.fromkeys(items))[:_MOST]


def _of_author(known: Identities, name: str, email: str) -> list[Signal]:
    where = "its author"
    found = [signal] if (signal := known.of_address(where, name, email)) else []
    found += [Signal(where, client) for suffix, client in known.suffixes.items() if name.endswith(suffix)]
    return [*found, Signal(where, agent=name.rstrip("/"))] if known.role.fullmatch(name) else found


def _of_field(known: Identities, where: str, key: str, value: str) -> Signal | None:
    address = _ADDRESS.match(value)
    if key == "co-authored-by" and address:
        name = address[1].strip()
        role = Signal(where, agent=name.rstrip("/")) if known.role.fullmatch(name) else None
        return known.of_address(where, name, address[2]) or role
    if key == "executed-by" and value.lower() not in known.people:
        return Signal(where, agent=value.rstrip("/")[:100])
    if key in ("made-with", "generated-by", "generated-with") and value.lower() in known.names:
        return Signal(where, known.names[value.lower()])
    if key == "assisted-by":
        # With an address it credits a person, unless the address is an agent's.
        return known.of_address(where, address[1], address[2]) if address else _assistant(known, where, value)
    for client, pattern in known.sessions:
        if session := pattern.match(f"{key}: {value}"):
            return Signal(where, client, session=session[1])
    return None


def _assistant(known: Identities, where: str, value: str) -> Signal:
    """`Agent:model tools`, `LLM tools`, `model via agent`, or a bare name."""
    model, via, tool = value.partition(" via ")
    if not via:
        tool, colon, rest = value.partition(":")
        model = rest.split()[0] if rest.split() else ""
        if not colon:
            # A model's name does not say which client ran it.
            tool = value.partition("(")[0].strip()
            return Signal(where, known.names.get(tool.lower()), model=_bare_model(known, tool))
    return Signal(where, known.of_tool(tool), model=model.strip()[:100] or None)


def _bare_model(known: Identities, name: str) -> str | None:
    words = name.lower().split()
    return None if not words or words[0] in known.unnamed or name.lower() in known.names else name[:100]


def _of_body(known: Identities, message: str) -> list[Signal]:
    found = [
        Signal("its subject", client) for start, client in known.prefixes.items() if message.startswith(start)
    ]
    if "Generated " in message:
        tools = (known.names.get(tool.lower()) for tool in _GENERATED.findall(message))
        found += [Signal('the "Generated with" line in its message', client) for client in tools if client]
    for line in message.splitlines() if "://" in message else ():
        if "://" in line:
            links = ((client, pattern.match(line)) for client, pattern in known.sessions)
            found += [
                Signal("a link in its message", client, session=link[1]) for client, link in links if link
            ]
    return found
