"""Which of a session's prompts asked for the work that it did at some moments."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple

from ...schemas.wording import excerpt
from ..index.context import Context
from ..parsing.regexes import lazy_regex
from ..parsing.requests import read_words
from ..parsing.wording import distinct, grouped
from .commits import Commit
from .commits.writers import Authorship, is_by
from .turns import Turn, first_task, persons_turns

_SHIPPING = lazy_regex(r"commit|push|\bpr\b|pull request|amend|rebase|merge", re.IGNORECASE)
_POLITE = lazy_regex(
    r"\W*(?:\w+\W+){0,2}(?:(?:can|could|would) (?:you|we)|p(?:eux-tu|ouvez-vous|eut-on))\b", re.IGNORECASE
)
_REAL_PART = 0.15
_FEW_WORDS = 3
_SHORT = 14


class Prompt(NamedTuple):
    session: str
    turn: Turn
    go_ahead: Turn | None = None
    """The last short word, such as a yes, between it and the work."""


class Prompts:
    """Keeps each session's turns, since a file's lines come from few sessions."""

    def __init__(self, cx: Context) -> None:
        self._cx = cx
        self._turns: dict[str, tuple[list[Turn], list[Turn]]] = {}

    def behind(self, session: str | None, moments: Iterable[tuple[int, int]]) -> list[Prompt]:
        """Given times, each with a weight, the prompts then in force."""
        if session is None:
            return []
        top = self._cx.parties.lineage(session)[-1]
        if top not in self._turns:
            turns = [turn for turn in persons_turns(self._cx, top) if turn.text] or distinct(
                [first_task(self._cx, top)]
            )
            self._turns[top] = turns, turns[:1] + list(filter(_sets_work, turns[1:]))
        weights, last_words = Counter[Turn](), {}
        for at, weight in sorted(moments):
            last, task = (_latest(turns, at) for turns in self._turns[top])
            if task and last:
                weights[task] += weight
                last_words.setdefault(
                    task, last if last != task and read_words(last.text or "").yes else None
                )
        # The first that led to a real part of the work says best what it was for.
        least = min(_REAL_PART * weights.total(), max(weights.values(), default=0))
        order = sorted(weights, key=lambda task: (weights[task] < least, task.at))
        return [Prompt(top, task, last_words[task]) for task in order]


def prompts_of(prompts: Prompts, commit: Commit, written: Authorship, cx: Context) -> list[Prompt]:
    """The writer's first, and then the other sessions'."""
    own = next((share for share in written.shares if is_by(cx, share, written.writer)), None)
    found = [] if own else prompts.behind(written.writer.session, [(commit.authored_at or commit.claimed, 1)])
    for share in sorted(written.shares, key=lambda share: share is not own):
        found += prompts.behind(share.session, [(at, lines) for at, _, lines in share.edits])
    return [same[0] for same in grouped(found, lambda prompt: prompt.turn.seq).values()]


def _latest(turns: list[Turn], at: int) -> Turn | None:
    place = bisect_right(turns, at, key=attrgetter("at"))
    return turns[place - 1] if place else None


def _sets_work(turn: Turn) -> bool:
    """A yes, a question, or a word to commit, carries on the task before it."""
    text = turn.text or ""
    if turn.form == "answer" or (length := len(text[:1000].split())) <= _FEW_WORDS:
        return False
    if turn.form == "command" and _SHIPPING.search(turn.about or ""):
        return False
    if length > _SHORT:
        return True
    words = read_words(text)
    ships = words.requests and _SHIPPING.search(" ".join(text.split()[:4]))
    asks = words.asks_only and not _POLITE.match(text)
    return not (ships or asks or ((words.yes or words.carries_on) and length <= _SHORT // 2))


def gist_of(turn: Turn, most: int) -> str:
    """The start of a prompt, on one line. A plan is given by its title, and a command's body by its name."""
    lines = distinct(line.strip("#* \t") for line in (turn.text or "")[:4000].split("\n"))
    if turn.form == "plan" and lines:
        title = lines[1] if lines[1:] and lines[0].endswith(":") else lines[0]
        return excerpt(f"Approved plan: {title.removeprefix('Plan: ')}", most)
    if turn.form == "command" and turn.about:
        return excerpt(f"{turn.about} {(turn.text or '').partition('ARGUMENTS:')[2]}", most)
    return excerpt(" ".join(lines), most)
