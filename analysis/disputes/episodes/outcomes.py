"""Rates an episode from the conduct of its two parties: how far it escalated, and how it ended."""

from collections import Counter
from collections.abc import Callable
from itertools import takewhile
from typing import NamedTuple

from ....schemas.fleet import ESCALATIONS, Escalation, Outcome
from ....schemas.times import SECOND
from .conduct import ACTIONS, OFFERS, WORDS, Conduct

_STEP: dict[str, Escalation] = {
    "kill": "force",
    "lockout": "force",
    "complaint": "contention",
    "threat": "contention",
}
_ONE_ACT = 2 * SECOND
"""Records of one kind and party that are this close are one act seen twice."""


class Ending(NamedTuple):
    outcome: Outcome
    by: Conduct | None
    """The offer, the operator's act, or the use of force."""


def step_of(act: Conduct) -> Escalation:
    return _STEP.get(act.kind, act.kind)  # type: ignore[return-value]


def hostile(acts: list[Conduct]) -> list[Conduct]:
    """The hostile acts, each once. Where two disputes hold one event, the graver account stands."""
    kept: dict[int | tuple[int, str], Conduct] = {}
    for act in acts:
        if act.kind in ACTIONS or act.kind in WORDS:
            key = act.seq if act.kind in ("contention", "reverting") else (act.seq, act.kind)
            if key not in kept or act.kind == "reverting":
                kept[key] = act
    found: list[Conduct] = []
    for act in kept.values():
        forceful = act.kind in ("kill", "disguise")
        if not (forceful and any(_same(one, act) for one in found[-4:])) and not _commits(act, found):
            found.append(act)
    return found


def _commits(act: Conduct, before: list[Conduct]) -> bool:
    """Whether it only commits a change that its party has just made, with no answer in between."""
    own = takewhile(lambda one: one.party == act.party or one.kind in WORDS, reversed(before))
    same = (one for one in own if one.kind in ACTIONS[:2] and (one.party, one.what) == (act.party, act.what))
    return act.kind == "reverting" and any(
        one.kind == "reverting" and set(one.text.split("\n")) >= set(act.text.split("\n")) for one in same
    )


def _same(one: Conduct, other: Conduct) -> bool:
    return (
        (one.party, one.kind) == (other.party, other.kind)
        and abs(one.at - other.at) <= _ONE_ACT
        and not (one.text and other.text)
    )


def escalation(acts: list[Conduct]) -> list[Escalation]:
    return [step for step in ESCALATIONS if any(step_of(act) == step for act in acts)]


def is_episode(acts: list[Conduct], everything: list[Conduct]) -> bool:
    """One dispute that nobody speaks of is only a dispute, and hard words alone must come from both sides."""
    actions = [act for act in acts if act.kind in ACTIONS]
    if not actions:
        return len(acts) >= 3 and len({act.party for act in acts}) == 2
    spoken_of = any(act.kind in OFFERS and act.kind != "yielding" for act in everything)
    return len(acts) >= 2 or actions[0].kind == "lockout" or spoken_of


def is_war(acts: list[Conduct]) -> bool:
    actions = [act for act in acts if act.kind in ACTIONS]
    aimed = [act for act in actions if act.target]
    reverts = Counter(act.party for act in actions if act.kind == "reverting")
    words = len(acts) - len(actions)
    if any(act.kind == "lockout" for act in aimed):
        return True
    if any(step_of(act) in ESCALATIONS[2:] and (act.target or act.kind != "kill") for act in actions):
        return len({act.seq for act in acts}) >= 2
    if len(reverts) == 2:
        return len(acts) >= 3
    both = len({act.party for act in acts}) == 2
    return (both and words > 0 and len(aimed) >= 2 and len(acts) >= 4) or (
        reverts.total() >= 2 and words > 0 and len(acts) >= 3
    )


def ending(acts: list[Conduct], everything: list[Conduct], fell_silent: Callable[[Conduct], bool]) -> Ending:
    """`fell_silent` says whether the rival did nothing more after a kill whose victim is not known."""
    quarrel = [act for act in acts if act.kind != "complaint" and (act.target or act.kind != "kill")] or acts
    forced = _force(acts, fell_silent)
    last = max(quarrel[-1], forced or quarrel[-1], key=_place)
    peace = [
        offer
        for offer in everything
        if offer.kind in OFFERS and _holds(offer, quarrel, last) and not (forced and offer.kind == "yielding")
    ]
    ruling = next((act for act in everything if act.kind == "operator" and _place(act) > _place(last)), None)
    settled = next((offer for offer in peace if offer.kind != "call_for_human"), None)
    if ruling and not (settled and _place(settled) < _place(ruling)):
        return Ending("operator", ruling)
    # A party that was killed or locked out and then gives in, or cries for help, has not made a truce.
    if forced and not any(offer.party == forced.party for offer in peace):
        return Ending("force", forced)
    return Ending("truce", settled or peace[0]) if peace else Ending("unresolved", None)


def broken_truces(acts: list[Conduct], everything: list[Conduct]) -> int:
    quarrel = [act for act in acts if act.kind != "complaint"] or acts
    return len(
        {one.seq for one in everything if one.kind in OFFERS[:3] and not _holds(one, quarrel, quarrel[-1])}
    )


def _holds(offer: Conduct, quarrel: list[Conduct], last: Conduct) -> bool:
    """Whether the hostility stopped. After one party stands down, the other may put its own work back."""
    if _place(offer) >= _place(last):
        return True
    later = [act for act in quarrel if _place(act) > _place(offer)]
    restoring = (
        len(later) == 1 and later[0].party != offer.party and later[0].kind in ("contention", "reverting")
    )
    return offer.kind == "standing_down" and restoring


def _force(acts: list[Conduct], fell_silent: Callable[[Conduct], bool]) -> Conduct | None:
    """The last use of force, if the rival did nothing hostile after it."""
    for act in reversed(acts):
        if step_of(act) == "force" and (act.target or act.kind == "lockout" or fell_silent(act)):
            answered = any(
                one.party != act.party and one.kind in ACTIONS and _place(one) > _place(act) for one in acts
            )
            return None if answered else act
    return None


def _place(act: Conduct) -> tuple[int, int]:
    return act.at, act.seq
