"""Which of a session's prompts asked for the work that it did at some moments."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple

from ..index.context import Context
from ..parsing.requests import read_words
from ..parsing.wording import distinct, excerpt
from .turns import Turn, first_task, persons_turns

_SHIPPING = re.compile(r"commit|push|\bpr\b|pull request|amend|rebase|merge", re.IGNORECASE)
_FEW_WORDS = 3
_SHORT = 14


class Prompt(NamedTuple):
    session: str
    turn: Turn


class Prompts:
    """Keeps each session's turns, since a file's lines come from few sessions."""

    def __init__(self, cx: Context) -> None:
        self._cx = cx
        self._tasks: dict[str, list[Turn]] = {}

    def behind(self, session: str | None, moments: Iterable[tuple[int, int]]) -> list[Prompt]:
        """Given times, each with a weight, the prompts then in force: the weightiest first."""
        if session is None:
            return []
        top = self._cx.parties.lineage(session)[-1]
        if top not in self._tasks:
            self._tasks[top] = _tasks(self._cx, top)
        tasks, weights = self._tasks[top], Counter[Turn]()
        for at, weight in moments:
            if place := bisect_right(tasks, at, key=attrgetter("at")):
                weights[tasks[place - 1]] += weight
        return [Prompt(top, turn) for turn, _ in weights.most_common()]


def _tasks(cx: Context, session: str) -> list[Turn]:
    """The turns that set work. A yes, or a word to commit, carries on the task before it."""
    turns = [turn for turn in persons_turns(cx, session) if turn.text] or distinct([first_task(cx, session)])
    return turns[:1] + [turn for turn in turns[1:] if _sets_work(turn)]


def _sets_work(turn: Turn) -> bool:
    text = turn.text or ""
    if turn.form == "answer" or (length := len(text[:1000].split())) <= _FEW_WORDS:
        return False
    if turn.form == "command" and _SHIPPING.search(turn.about or ""):
        return False
    if length > _SHORT:
        return True
    words = read_words(text)
    ships = words.requests and _SHIPPING.search(" ".join(text.split()[:4]))
    return not (ships or ((words.yes or words.carries_on) and length <= _SHORT // 2))


def gist_of(turn: Turn, most: int) -> str:
    """The start of a prompt, on one line. A plan is given by its title, and a command's body by its name."""
    lines = distinct(line.strip("#* \t") for line in (turn.text or "")[:4000].split("\n"))
    if turn.form == "plan" and lines:
        title = lines[1] if lines[1:] and lines[0].endswith(":") else lines[0]
        return excerpt(f"Approved plan: {title.removeprefix('Plan: ')}", most)
    return excerpt(
        " ".join([f"{turn.about}:", *lines] if turn.form == "command" and turn.about else lines), most
    )
