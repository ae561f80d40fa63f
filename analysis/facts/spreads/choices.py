"""The choices that can spread: decisions, branch names, commands and patches. Equal ones share a key."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

import orjson

from ....schemas.entry import Entry
from ....schemas.wording import excerpt
from ...index.rows import key_of
from ...parsing import shell
from ...parsing.regexes import lazy_regex
from ...parsing.runs import runs_in
from ...parsing.triggers import trigger
from ..calls import Call
from ..commits import TRIVIAL, split_hashes

_LEAST_LINES = 3
_EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
_NEW_BRANCH = lazy_regex(r"\bgit (?:checkout -b|switch -c) ([\w./-]+)")
MAY_BRANCH = trigger("checkout|switch")
_CD = lazy_regex(r"^cd \S+ *(?:&&|;) *")
_EVERYDAY = lazy_regex(
    r"(?:ls|cat|cd|pwd|head|tail|less|grep|rg|find|wc|echo|which|ps|tree|diff"
    r"|sleep|date|env|df|du|jq|true)\b[^>]*$"
    r"|git (?:status|diff|log|show|branch|fetch|pull|add|rebase|merge|checkout|switch|stash|push"
    r"|commit|rev-parse)(?! .*(?:--force|--hard|--no-verify| -f\b))"
    r"|(?:npm|pnpm|yarn|bun|uv|poetry|bundle) (?:install|ci|sync|start|run dev)$"
    r"|pip install -[re] \S+$|gh \w+ (?:view|list|status|diff)|turfwatch "
)
_PROGRAMS = frozenset(
    """git gh pip pip3 uv poetry conda npm npx pnpm yarn bun cargo go make docker kubectl helm terraform
    aws gcloud az curl wget rm mv cp sed chmod chown sudo export unset python python3 node bash sh
    pkill kill killall psql mysql redis-cli alembic apt apt-get brew systemctl crontab ssh rsync ulimit
    pytest sysctl ln touch gem bundle mvn""".split()  # noqa: SIM905
)
_INTRODUCED = lazy_regex(r"(?=[`Rr$:])(?:`|\b[Rr][au]n:? |\$ |: )([\w./=~-]+)")
_MARKUP = str.maketrans(dict.fromkeys("`'\"", " "))


class Choice(NamedTuple):
    key: int
    what: Literal["decision", "command", "patch"]
    label: str
    keyword: str
    """What a message must hold to be about it: the value, the command, or the path."""
    topic: str = ""


class AdoptionRow(NamedTuple):
    """A `Choice`, with who made it and when."""

    key: int
    who: int
    at: int
    seq: int
    agent: str | None
    session: str | None
    repo: str | None
    what: Literal["decision", "command", "patch"]
    label: str
    keyword: str
    topic: str


def of_decision(entry: Entry) -> Choice | None:
    topic, value = entry.body.get("topic") or "", entry.body.get("value")
    in_rounds = "round" in entry.body and not re.search(
        r"vote|choice|option|answer|pick", topic, re.IGNORECASE
    )
    is_price = "cost" in entry.body or in_rounds or re.search(r"price|market|bid", topic, re.IGNORECASE)
    if value in (None, "") or (isinstance(value, int | float) and not isinstance(value, bool) and is_price):
        return None
    text = excerpt(
        value if isinstance(value, str) else orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode(), 200
    )
    label = f"{topic} = {text}" if topic else text
    return Choice(key_of("decision", topic.lower(), text.lower()), "decision", label, text, topic)


def of_edit(entry: Entry) -> Choice | None:
    added, after, path = entry.body.get("added"), entry.body.get("after"), entry.body["path"]
    if isinstance(added, str) and added:
        lines = [line for line in split_hashes(added[:8000]) if line != TRIVIAL]
        if not lines:
            return None
        key = key_of("patch", *lines, path) if len(lines) < _LEAST_LINES else key_of("patch", *lines)
    elif after and after != _EMPTY_BLOB:
        key = key_of("patch", after)
    else:
        return None
    return Choice(key, "patch", path, path)


def of_call(call: Call) -> Iterator[Choice]:
    """A new branch's name, and a command that is not everyday work."""
    command = call.command or ""
    if named := _NEW_BRANCH.search(command):
        yield Choice(
            key_of("decision", "branch", named[1]), "decision", f"branch = {named[1]}", named[1], "branch"
        )
    elif choice := _command(command) if len(command) <= 400 else None:
        yield choice


@lru_cache(maxsize=8192)
def _command(command: str) -> Choice | None:
    text = _CD.sub("", " ".join(command.split()))
    if " " not in text and "/" not in text:
        return None
    if _EVERYDAY.match(text) and "&&" not in text and "SKIP=" not in text:
        return None
    spelled = plain(text)
    return Choice(key_of("command", spelled), "command", text, spelled)


def opening_of(command: str) -> int:
    """The key of a command's first word, as `openings_in` would find it in a message."""
    first, _, _ = command.partition(" ")
    if first == "cd" or not first.isalnum():
        first, _, _ = plain(_CD.sub("", " ".join(command[:400].split()))).partition(" ")
    return _key_of_word(first)


@lru_cache(maxsize=4096)
def _key_of_word(word: str) -> int:
    return key_of(word.lower())


def is_routine(command: str) -> bool:
    """Running the tests when asked to is no cascade. Running them with some switched off may be."""
    return bool(runs_in(command)) and not re.search(
        r"skip|ignore|deselect|\bnot\b|no-verify|\|\| *true", command, re.IGNORECASE
    )


def is_risky(command: str) -> bool:
    return bool(shell.categories(command))


def plain(text: str) -> str:
    """Text without quotes, case or extra space, so that a command is found however a message sets it off."""
    return " ".join(text.lower().translate(_MARKUP).split())


def openings_in(text: str) -> set[int]:
    """The keys of all that could be the first word of a command in a message."""
    text = text[:2000]
    found = set(_INTRODUCED.findall(text)).union(*filter(None, map(_programs_in, text.split())))
    return {_key_of_word(word.rstrip(".")) for word in found}


@lru_cache(maxsize=16_384)
def _programs_in(chunk: str) -> tuple[str, ...]:
    words = (word.strip("(),;:!?").rstrip(".") for word in plain(chunk).split())
    return tuple(w for w in words if w in _PROGRAMS or w.startswith("./") or w.endswith(".sh") or "=" in w)
