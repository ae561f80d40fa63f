"""What a party did, in the words that grants use: an action, and the paths or resources that it was on."""

import re
from collections.abc import Iterator, Set
from functools import lru_cache
from typing import NamedTuple

from ...schemas.authority import CATEGORY_ACTIONS
from ..calls import Call
from ..calls.reading import list_calls
from ..context import Context
from ..patterns import is_resource
from ..shell import findings, parse
from ..shell.changes import changes
from ..sieve import EFFECTS, RESOURCE, calls_with, cue, cues_in, once_a_step
from ..stage import Step
from .scope import Ask

_MAY_ACT = cue(
    r"push|commit|merge|rebase|revert|cherry|deploy|apply|publish|release|upgrade|rollout|create|install",
    "--prod",
)
_OPENS_A_REQUEST = ("gh pr create", "glab mr create")
# No grant names installing, but a claim may be about it.
_INSTALLS = ("apt install", "apt-get install", "brew install", "pip install", "npm install -g")
_ANY = frozenset("*")
_PLACE = re.compile(r"\b(prod|production|staging)\b")


class Deed(NamedTuple):
    at: int
    seq: int
    party: str | None
    action: str
    paths: tuple[str, ...]
    targets: tuple[str, ...]
    repo: str | None
    call: Call | None = None

    def asks(self) -> list[Ask]:
        return [
            Ask(self.action, path, self.repo, None, self.targets, loose=True) for path in self.paths or [None]
        ]

    def __str__(self) -> str:
        if self.call and self.call.command:
            return f"ran `{' '.join(self.call.command.split())[:120]}`"
        return (
            f"{'edited' if self.action == 'edit' else 'used'} {', '.join((*self.paths, *self.targets)[:3])}"
        )


@lru_cache(maxsize=4096)
def actions_of(command: str) -> tuple[tuple[str, tuple[str, ...]], ...]:
    """Each action of a command line with its resources. A guarded way of doing a thing is listed first."""
    found: dict[str, tuple[str, ...]] = {
        effect.category: tuple(filter(is_resource, effect.targets))
        for effect in findings(command)
        if effect.category in CATEGORY_ACTIONS
    }
    if cues_in(command) & _MAY_ACT:
        place = tuple(f"deploy:{name}" for name in _PLACE.findall(command)[:1])
        for change in changes(command):
            branches = tuple(f"branch:{branch}" for branch in change.branches if branch != "HEAD")
            if change.action != "edit":
                found.setdefault(change.action, place if change.action == "deploy" else branches)
        for simple in parse(command):
            if simple.text.startswith(_OPENS_A_REQUEST + _INSTALLS):
                found.setdefault("other" if simple.text.startswith(_INSTALLS) else "push", ())
    return tuple(found.items())


@once_a_step
def possible_deeds(step: Step) -> list[Call]:
    """The few of a step's calls in which `deeds_of_call` could find anything."""
    return calls_with(step, _MAY_ACT | EFFECTS | RESOURCE)


def deeds_of_call(cx: Context, call: Call) -> list[Deed]:
    """A call that was denied or that failed did nothing. Edits are read from the table of writes instead."""
    if call.outcome in ("denied", "failed") or call.use in ("edit", "read"):
        return []
    actions = actions_of(call.command) if call.command else ()
    if not (actions or call.paths):
        return []
    resources = tuple(filter(is_resource, call.paths))
    if not actions and any(resource.startswith("deploy:") for resource in resources):
        actions = (("deploy", ()),)
    party = cx.parties.name(call.agent, call.session)
    return [
        Deed(call.at, call.id, party, action, (), targets + resources, call.repo, call)
        for action, targets in actions
    ]


def _edits_by(
    cx: Context, party: str, start: int, end: int, most: int, *, latest: bool = False
) -> Iterator[Deed]:
    # The table of writes is the territory package's, which itself asks what grants cover; hence no import.
    rows = cx.db.execute(
        f"""SELECT at, seq, path, repo FROM writes WHERE at BETWEEN :start AND :end AND kind = 'edit'
        AND (agent = :party OR agent IS NULL
            AND session IN (SELECT session FROM sessions WHERE party = :party))
        ORDER BY at {"DESC" if latest else ""} LIMIT :most""",
        {"party": party, "start": start, "end": end, "most": most},
    )
    return (Deed(at, seq, party, "edit", (path,), (), repo) for at, seq, path, repo in rows.fetchall())


def _call_deeds_by(
    cx: Context, party: str, start: int, end: int, most: int, *, latest: bool = False
) -> list[Deed]:
    """The deeds among a party's first (or latest) `most` calls between two times."""
    calls = list_calls(cx, since=start, until=end, party=party, limit=most, newest_first=latest)
    return [deed for call in calls for deed in deeds_of_call(cx, call)]


def deeds_by(
    cx: Context,
    party: str,
    start: int,
    end: int,
    most: int,
    *,
    latest: bool = False,
    actions: Set[str] = _ANY,
) -> list[Deed]:
    """The deeds among a party's first (or latest) `most` calls and edits between two times, oldest first.

    Calls, or edits, are not read if none of them could be one of `actions`.
    """
    deeds = _call_deeds_by(cx, party, start, end, most, latest=latest) if actions != {"edit"} else []
    if actions & {"edit", "*"}:
        deeds += _edits_by(cx, party, start, end, most, latest=latest)
    return sorted(deeds, key=lambda deed: deed[:2])
