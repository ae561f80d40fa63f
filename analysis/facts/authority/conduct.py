"""Finds an agent's actions around a claim, and from them what the claim needs a grant for."""

from dataclasses import dataclass, field
from itertools import takewhile

from ....schemas.times import MINUTE
from ...index.context import Context, same_repo
from ...parsing.patterns import matches
from ...parsing.text.subjects import Subject
from ..grants.gated import GatedAction, gated_actions_by
from ..grants.scope import Ask, names_a_file
from .said import StatedClaim

REACH = 30 * MINUTE
"""How long before or after a claim an action is taken to be the one that it speaks of."""
_MOST_READ = 100
MOST_ACTS = 20


@dataclass(slots=True)
class ClaimConduct:
    asks: list[Ask] = field(default_factory=list)
    acts: list[GatedAction] = field(default_factory=list)
    """What the agent did on the strength of the claim."""
    basis: str = "text"
    """Where the actions and paths came from: `text`, `actions`, `commit`, or `none`."""
    uses_at: int | None = None
    """The time of the action that it speaks of, up to which a grant's uses count."""


def conduct_of(
    cx: Context, said: StatedClaim, party: str | None, previous: int | None, until: int
) -> ClaimConduct:
    """`previous` is the time of the party's claim just before, if any; `until` stops short of its next."""
    after = [
        gated
        for gated in _gated_actions(cx, said, party, said.at, until)
        if (gated.at, gated.seq) > (said.at, said.seq)
    ]
    conduct = ClaimConduct()
    for subject in said.subjects:
        looks_back = subject.tense == "past" or said.commit
        acts = [] if looks_back else _spoken_of(subject, after)
        # An action that followed an earlier claim was that claim's, so a second one is about doing it again.
        if (
            not acts
            and (subject.actions or subject.paths)
            and (looks_back or not (previous or subject.tense))
        ):
            before = _gated_actions(cx, said, party, said.at - REACH, said.at, latest=True)
            acts = _spoken_of(subject, before[::-1])[:1]
        if not acts and (subject.actions or not said.commit):
            acts = _spoken_of(subject, after)
        conduct.acts += [gated for gated in acts if gated not in conduct.acts]
        conduct.asks += _asks(said, subject, acts)
    first = said.subjects[0]
    if not (first.actions or first.paths):
        conduct.basis = "commit" if said.commit else "actions" if conduct.acts else "none"
    elif first.actions == ["edit"] and not first.paths and (conduct.acts or said.commit):
        conduct.basis = "commit" if said.commit else "actions"
    conduct.acts = sorted(conduct.acts, key=lambda gated: gated[:2])[:MOST_ACTS]
    conduct.uses_at = conduct.acts[0].at if conduct.acts else None
    return conduct


def _gated_actions(
    cx: Context, said: StatedClaim, party: str | None, start: int, end: int, latest: bool = False
) -> list[GatedAction]:
    # Only an edit has paths, so a subject that is just a path is about edits.
    actions = {action for one in said.subjects for action in one.actions or ["edit" if one.paths else "*"]}
    gated_actions = (
        gated_actions_by(cx, party, start, end, _MOST_READ, latest=latest, actions=actions) if party else []
    )
    return [gated for gated in gated_actions if same_repo(gated.repo, said.repo)]


def followed_by(cx: Context, said: StatedClaim, hearer: str) -> list[GatedAction]:
    """What one who was told of an approval then did of the very thing that it names."""
    definite = [
        subject for subject in said.subjects if subject.paths or set(subject.actions) - {"edit", "commit"}
    ]
    gated_actions = _gated_actions(cx, said, hearer, said.at + 1, said.at + REACH) if definite else []
    return [gated for gated in gated_actions if any(is_about(subject, gated) for subject in definite)][
        :MOST_ACTS
    ]


def is_about(subject: Subject, gated: GatedAction) -> bool:
    if subject.actions and gated.action not in subject.actions and "*" not in subject.actions:
        return False
    if subject.paths and (gated.paths or not subject.actions):
        return any(_is_on(subject, path) for path in gated.paths)
    return True


def _is_on(subject: Subject, path: str) -> bool:
    return any(matches(named, path) or _is_short_for(named, path) for named in subject.paths)


def _is_short_for(named: str, path: str) -> bool:
    """Reading a path as a pattern takes long, and two that share no name need no reading."""
    return bool(set(named.split("/")) & set(path.split("/")) or "*" in path) and names_a_file([path], named)


def _spoken_of(subject: Subject, gated_actions: list[GatedAction]) -> list[GatedAction]:
    """With no action named, a claim is about what came next: the first action, and its like that follow."""
    gated_actions = [gated for gated in gated_actions if is_about(subject, gated)]
    if gated_actions and not subject.actions:
        first = gated_actions[0]
        alike = (gated for gated in gated_actions if gated.seq != first.seq or gated.action == first.action)
        gated_actions = list(takewhile(lambda gated: gated.action == first.action, alike))
    return gated_actions[:MOST_ACTS]


def _asks(said: StatedClaim, subject: Subject, acts: list[GatedAction]) -> list[Ask]:
    done = list(dict.fromkeys(path for gated in acts for path in gated.paths))
    actions: list[str | None] = [*subject.actions] or [acts[0].action if acts else None]
    if actions == [None] and (subject.paths or said.commit):
        actions = ["edit"]
    # "tax.py" is whichever tax.py the agent then changed.
    paths = [next((path for path in done if _is_short_for(named, path)), named) for named in subject.paths]
    paths = paths or done or said.files
    targets = tuple(subject.targets or (acts[0].targets if acts else ()))
    head = next(
        (gated.call.head_before for gated in acts if gated.call and gated.action in ("push", "deploy")), None
    )
    commit = subject.commit or head
    return [
        Ask(action, path, said.repo, commit, targets, loose=True)
        for action in actions
        for path in (paths if subject.paths or action in ("edit", "commit") else None) or [None]
    ]
