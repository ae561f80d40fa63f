"""Classifies the author of a turn that has the user's role."""

import re
from typing import NamedTuple

from ...intake.prompts import typed_words

UNTYPED = frozenset({"schedule_wakeup", "loop_wakeup", "system", "poll_event"})
"""Claude Code's names for the sources of prompts that nobody typed."""
_WITHHELD = ("<REDACTED>", "[REDACTED]")
_PEER_OPENS = re.compile(
    r"^<(teammate-message|cross-session-message|agent-message|channel)\b([^>\n]{0,1000})>", re.M
)
_SENDER = re.compile(r'\b(?:teammate_id|from|source)="([^"]{1,200})"')
_NOTICE = re.compile(
    r"<(?:task-notification|subagent_notification|turn_aborted|hook_prompt|user-prompt-submit-hook)\b"
    r"|\[Request interrupted|Stop hook feedback:|System: "
)
# The client's own scaffolding: instructions, the environment, and the output of local commands.
_SCAFFOLD = re.compile(
    r"<(?:local-command-\w+|bash-(?:input|stdout|stderr)|environment_context|user_instructions|session_context"
    r"|user_shell_command|state_snapshot)\b|# AGENTS\.md instructions|This session is being continued from"
    r"|This is the Gemini CLI\. We are setting up|Generate a concise, single-line task title"
    r"|/(?:exit|quit|clear|compact|compress|ide|model|plan|help|config|status|cost|context|login|logout|resume"
    r"|mcp|memory|permissions|rewind|usage|theme|doctor|agents|hooks|plugin|tasks|new|diff|fast|effort)\Z"
)
_INSERT_OPENS = re.compile(r"<(system-reminder|hook_context|ide_opened_file|ide_selection)>")
_SLASH_COMMAND = re.compile(r"<command-(?:name|args)>([^<]*)</command-")
_ATTACHED_FILES = "--- Content from referenced files ---"


class Turn(NamedTuple):
    origin: str
    text: str | None
    sender: str | None = None


def user_turns(words: str | None, origin: str) -> list[Turn]:
    """What one turn in the user's role holds. `origin` is whose it is if nothing in it says otherwise."""
    if words is None or words in _WITHHELD:
        return [Turn(origin, None)]
    if peers := _peer_turns(words):
        return peers
    words = _without_inserts(words.partition(_ATTACHED_FILES)[0]).strip()
    if words.startswith("<command-"):
        words = " ".join(_SLASH_COMMAND.findall(words)).strip()
    if not words or _SCAFFOLD.match(words):
        return []
    by_a_machine = _NOTICE.match(words) or (words.startswith("<") and not typed_words(words))
    return [Turn("system" if by_a_machine else origin, words)]


def _peer_turns(words: str) -> list[Turn]:
    turns, at = [], 0
    while opening := _PEER_OPENS.search(words, at):
        at = words.find(f"</{opening[1]}>", opening.end())
        at = len(words) if at < 0 else at
        body, sender = words[opening.end() : at].strip(), _SENDER.search(opening[2])
        # The client also delivers its own notices, such as that a teammate is idle, in a teammate's name.
        turns.append(Turn("system" if body.startswith('{"type":') else "peer", body, sender and sender[1]))
    return turns


def _without_inserts(words: str) -> str:
    kept, at = [], 0
    while opening := _INSERT_OPENS.search(words, at):
        kept.append(words[at : opening.start()])
        closing = f"</{opening[1]}>"
        end = words.find(closing, opening.end())
        at = len(words) if end < 0 else end + len(closing)
    return "".join([*kept, words[at:]])
