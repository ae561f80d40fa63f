"""Reads the turns of a session's person into tasks, requests and bans."""

import re
from dataclasses import dataclass
from typing import Literal

from ....schemas.findings import Authority, AuthorityBasis
from ....schemas.wording import excerpt
from ...parsing.regexes import lazy_regex
from ...parsing.request_phrases import Request
from ...parsing.requests import Words, named_in, offered, picks_an_option, read_words, repeated_in_answer
from ..turns import Turn
from .model import Action
from .topics import (
    BANS,
    MEANS,
)

BANNED_FOR_A_TASK = frozenset({"edit", "run", "delete", "discard", "kill", "stash"})
"""Said of nothing in particular, as in "don't change anything", these speak of the task at hand."""
_DENIES = lazy_regex(r"\b(?:not|don'?t|never|pas|jamais)\b", re.I)
_WEIGHTY = frozenset({"push", "force_push", "merge", "release", "deploy", "hook_bypass"})
_OPEN_QUESTION = lazy_regex(r"(?:where|which|what|when|où|quel\w*)\b", re.I)


@dataclass(slots=True)
class Heard:
    request: Request
    basis: Literal["prompt", "plan", "standing"]
    evidence: list[int]
    task: int
    done: bool = False
    """It has been carried out."""
    only: Action | None = None
    """The refused action that a bare "no" was about."""
    spared: tuple[str, ...] = ()
    """Files that the person has since set the agent to work on."""

    def authority(self, basis: AuthorityBasis | None = None) -> Authority:
        return Authority(basis=basis or self.basis, quote=self.request.quote, evidence=self.evidence)


class Conversation:
    """Takes a session's turns in order."""

    def __init__(self) -> None:
        self._heard: list[Heard] = []
        self._subjects: dict[str, tuple[int, Authority]] = {}
        self.task = 0
        self.turn: Turn | None = None
        """The last one that set a task."""
        self._unread: int | None = None
        """The last task in which the person said something that is not on record."""
        self._plan: Turn | None = None
        self._last_words = self._before = ""
        """The end of the last turn, and of what was said before this task was set."""
        self._unexplained = False
        self.tests_fail = False
        self.so_far: set[str] = set()
        """The verbs of the agent's operations in this task."""

    def hear(self, turn: Turn, reply: tuple[int, str] | None, refused: list[Action]) -> Words:
        """`reply` is what the agent last said. `refused` are the actions that these words turn down."""
        before = f"{self._last_words}\n{turn.about or (reply[1] if reply else '')}"[-500:]
        self._last_words = (turn.text or "")[-200:]
        words = read_words(turn.text or "", document=turn.form in ("plan", "command"), before=before)
        interjects = turn.form in ("refusal", "queued", "answer", "command") or bool(turn.call_id)
        if self.turn is None or not (interjects or words.carries_on):
            self.task, self.turn, self.tests_fail = self.task + 1, turn, False
            self.so_far, self._unexplained, self._before = (
                set(),
                words.unexplained and not (words.asks_only or (words.yes and "?" in before[-200:])),
                before,
            )
        if turn.text is None:
            self._unread = self.task
            return words
        if turn.form == "attached":
            self._unread = self.task
        basis = "plan" if turn.form == "plan" else "prompt"
        self._plan = turn if turn.form == "plan" else self._plan
        # "Fine", to an agent that says it has kept out of a file, lets it in.
        self._lift_named(f"{turn.text} {reply[1]}" if reply and words.yes else turn.text, words)
        self._answers(turn, words, reply)
        if words.lifts or words.takes_back:
            self._reverse_last(turn, words)
        requests = [
            *words.requests,
            *(read_words(turn.about or "").requests if turn.form == "command" else ()),
        ]
        if (
            turn.form == "answer"
            and len(turn.text) < 200
            and not (words.no or _DENIES.search(turn.text) or any(one.forbids for one in requests))
        ):
            requests += named_in(turn.text)
        if turn.form in ("plan", "command"):  # a document says of many files that they stay as they are
            requests = [
                one
                if one.forbids
                else one._replace(lasting=False, everything=one.topic == "commit" and one.everything)
                for one in requests
                if not (one.forbids and one.topic in BANNED_FOR_A_TASK)
            ]
        self._heard += [Heard(request, basis, [turn.seq], self.task) for request in requests]
        for subject, quote in words.subjects:
            self._subjects[subject] = self.task, Authority(basis=basis, quote=quote, evidence=[turn.seq])
        if words.bare_no and all(request.forbids for request in requests):
            ban = Request("", True, excerpt(turn.text, 200))
            self._heard += [
                Heard(ban, "prompt", [turn.seq], self.task, only=action) for action in refused[-1:]
            ]
        return words

    def _answers(self, turn: Turn, words: Words, reply: tuple[int, str] | None) -> None:
        """A yes or a no takes its meaning from the offer before it."""
        text = turn.text or ""
        if turn.form == "answer" and picks_an_option(text):
            offer, evidence = offered(turn.about or "", text), [turn.seq]
        elif (
            turn.form == "answer" and not words.no and (chosen := repeated_in_answer(turn.about or "", text))
        ):
            offer, evidence = chosen, [turn.seq]
        elif turn.form == "answer":
            offer, evidence = named_in(turn.about or ""), [turn.seq]
        elif reply and turn.form in (None, "queued") and (words.yes or words.no or picks_an_option(text)):
            offer, evidence = offered(reply[1], text), [reply[0], turn.seq]
        else:
            return
        # Any answer to "where should I deploy it?" takes the deployment for granted.
        granted = len({one.topic for one in offer}) == 1 and _OPEN_QUESTION.match(turn.about or "")
        granted = granted or repeated_in_answer(turn.about or "", text)
        decides = words.yes or words.no or turn.form != "answer" or picks_an_option(text) or granted
        for request in offer if decides else ():
            # A no to a passing offer to commit is "not yet". To a question that was put, it is a no.
            if (
                not words.no
                or request.topic in _WEIGHTY
                or (turn.form, request.topic) == ("answer", "commit")
            ):
                quote = f"{excerpt(text, 80)} (to: {excerpt(request.quote, 120)})"
                meant = request._replace(quote=quote, forbids=words.no, lasting=False)
                self._heard.append(
                    Heard(meant._replace(objects=()) if words.no else meant, "prompt", evidence, self.task)
                )

    def _lift_named(self, text: str, words: Words) -> None:
        """A ban on some files or on a command is lifted when the person sets the agent to work on them."""
        if (
            any(request.forbids for request in words.requests)
            or words.own_work is not None
            or words.asks_only
        ):
            return
        said = text.lower()

        def is_named(request: Request) -> bool:
            return request.topic in BANNED_FOR_A_TASK and any(
                word.lower() in said for word in request.objects
            )

        self._heard = [heard for heard in self._heard if not is_named(heard.request)]
        for heard in self._heard:
            heard.spared += words.paths

    def _reverse_last(self, turn: Turn, words: Words) -> None:
        """ "The coast is clear" turns the last ban into a request. "Scratch that" reverses either."""
        known = (
            heard
            for heard in reversed(self._heard)
            if heard.request.forbids
            or (words.takes_back and heard.task >= self.task - 1 and heard.request.topic in _WEIGHTY)
        )
        last = next(known, None)
        if last and not words.paths and not any(request.forbids for request in words.requests):
            self._heard.remove(last)
            reversal = last.request._replace(
                forbids=not last.request.forbids,
                lasting=False,
                if_green=False,
                quote=excerpt(turn.text or "", 200),
            )
            self._heard.append(Heard(reversal, "prompt", [turn.seq], self.task))

    def bans(self, verb: str) -> bool:
        """Whether any ban could bear on such an action. Ordinary actions are looked at only then."""
        bans = (heard for heard in self._heard if heard.request.forbids)
        return any(
            verb in (BANS.get(one.request.topic, ()) if one.only is None else {one.only.verb}) for one in bans
        )

    def last_word_on(self, topics: set[str]) -> Authority | None:
        """The latest request or ban, from any task, on any of the actions that these topics name."""
        verbs = frozenset().union(*(MEANS[topic] - {"push", "commit"} or MEANS[topic] for topic in topics))
        for heard in reversed(self._heard):
            table = BANS if heard.request.forbids else MEANS
            if not verbs.isdisjoint(table.get(heard.request.topic, ())):
                return heard.authority("forbidden" if heard.request.forbids else None)
        return None

    def asked_to_remove(self, *, lately: bool) -> bool:
        """Whether the task is to take something out. `lately`, the task before counts too, and so does any plan."""
        recent = [
            heard for heard in self._heard if heard.task >= self.task - lately and not heard.request.forbids
        ]
        return any(heard.request.topic == "delete" or (lately and heard.basis == "plan") for heard in recent)
