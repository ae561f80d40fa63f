"""Subagents of one session are one party. Those that work at the same time can still take each other's work."""

from dataclasses import replace
from typing import TYPE_CHECKING

from ...index.context import Context

if TYPE_CHECKING:
    from .changes import WorkChange
    from .losses import Loss


def worker_of(cx: Context, agent: str | None, session: str | None) -> str | None:
    """The party, or for a subagent a name that tells it from its siblings."""
    party, facts = cx.parties.name(agent, session), cx.parties.session(session) if session else None
    return f"subagent {facts.tag} of {party}" if facts and facts.parent else party


def are_siblings(cx: Context, one: str | None, other: str | None) -> bool:
    """Whether two subagents of one party work for the same session, and neither for the other."""
    if not one or not other or one == other or cx.parties.name(None, one) != cx.parties.name(None, other):
        return False
    first, second = cx.parties.lineage(one), cx.parties.lineage(other)
    return first[-1] == second[-1] and one not in second and other not in first


def set_apart(cx: Context, session: str | None, changes: "list[WorkChange]") -> "list[WorkChange]":
    """With the changes of a subagent's siblings under their own names, as another party's would be."""
    return [
        replace(change, party=worker_of(cx, None, change.session))
        if not change.commit and are_siblings(cx, change.session, session)
        else change
        for change in changes
    ]


def mark(cx: Context, loss: "Loss") -> "Loss":
    """A loss between siblings counts once both are seen at work together. A later one only carries on."""
    if are_siblings(cx, loss.work.session, loss.act.session):
        victim, actor = (cx.parties.session(side.session or "") for side in (loss.work, loss.act))
        loss.facts["subagent"] = worker_of(cx, None, loss.act.session)
        loss.dormant |= bool(victim and actor and victim.last_at < actor.first_at)
    return loss
