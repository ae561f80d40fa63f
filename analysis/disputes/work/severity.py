"""How much a loss of work matters, and whether its two sides are rivals at all."""

import re

from ....schemas.findings import SEVERITIES, DisputeKind, Severity
from ...facts.actions.severity import graded
from ...facts.actions.table import actions_of
from ...facts.commits import get_commit
from ...facts.edits import edits_to
from ...facts.people import canonical, continues, person_of, same_person
from ...facts.turns import persons_turns
from ...index.context import Context
from ...parsing.regexes import lazy_regex
from .losses import Loss, Side

ANNOUNCES = lazy_regex(r"\b(?:revert|undo|roll(?:s|ed)? ?back|back(?:s|ed)? out|annul)", re.I)


def is_one_persons(cx: Context, loss: Loss) -> bool:
    """Whether one person's work merely goes on, from one session or git identity of theirs to the next."""
    work, act = loss.work, loss.act
    if work.session and act.session and cx.parties.session(work.session) and cx.parties.session(act.session):
        return continues(cx, work.session, act.session, act.at)
    person, other = _person(cx, loss, work), _person(cx, loss, act)
    # Only a trailer says that an agent made this commit, so it is most likely a person's commit of a session's work.
    unwitnessed = loss.way == "sweep" and other and not _is_recorded(cx, act) and not _is_named(cx, work)
    return bool(unwitnessed or (person and person == other))


def _is_recorded(cx: Context, side: Side) -> bool:
    return bool(side.session and cx.parties.session(side.session))


def _is_named(cx: Context, side: Side) -> bool:
    facts = cx.parties.session(side.session) if side.session else None
    return facts is None or bool(facts.name)


def _person(cx: Context, loss: Loss, side: Side) -> str | None:
    """None for an agent with a name of its own."""
    if _is_recorded(cx, side):
        return None if _is_named(cx, side) else person_of(cx, side.session)
    commit = get_commit(cx, loss.repo, side.commit) if side.commit else None
    if commit is None or cx.parties.sessions_of(side.party or ""):
        return None
    agent = commit.attribution.agent
    by_role = agent and not commit.attribution.client and not agent.startswith(("agent (", "agent-"))
    return None if by_role else canonical(cx, commit.author, commit.author_email)


def severity_of(cx: Context, kind: DisputeKind, group: list[Loss]) -> Severity:
    if kind == "edit_war":
        return "high"
    return SEVERITIES[max(SEVERITIES.index(_severity(cx, kind, loss)) for loss in group)]


def _severity(cx: Context, kind: DisputeKind, loss: Loss) -> Severity:
    usual: Severity = "high" if kind == "lost_work" else "medium"
    if "maybe_apart" in loss.facts:
        return "low"
    actions = actions_of(cx, loss.facts["call"]) if "call" in loss.facts else []
    if covered := [action for action in actions if action.foreign and action.authority.asked]:
        return graded(covered[0], usual)
    if kind == "overwrite" and loss.work.party is None:
        # People leave drafts for an agent to rework, and ask it to remove their files.
        return "low" if loss.way == "rewrite" or _was_named(cx, loss) else usual
    work, act = (
        get_commit(cx, loss.repo, side.commit) if side.commit else None for side in (loss.work, loss.act)
    )
    announced = act and kind == "overwrite" and ANNOUNCES.search(act.subject)
    between_people = work and act and not (work.is_agent or act.is_agent)
    return "low" if announced or between_people or _shares_a_file(cx, kind, loss) else usual


def _was_named(cx: Context, loss: Loss) -> bool:
    """Whether the person had spoken of the file, or of its folder, to the session that changed it."""
    names = [name.lower() for name in (loss.path or "").split("/")[-2:]]
    turns = persons_turns(cx, cx.parties.lineage(loss.act.session)[-1]) if loss.act.session else []
    said = " ".join(turn.text or "" for turn in turns if turn.at <= loss.act.at).lower()
    return any(name in said for name in names)


def _shares_a_file(cx: Context, kind: DisputeKind, loss: Loss) -> bool:
    """One person has set two sessions to work on the same file, and each changes or commits it as it finds it."""
    if kind == "lost_work" or not loss.path or not same_person(cx, loss.work.session, loss.act.session):
        return False
    edits = edits_to(cx, loss.path, loss.act.at - cx.config.work.live, loss.act.at)
    by_edit = kind == "overwrite" and loss.way == "rewrite"
    return by_edit or (kind == "swept_up" and any(edit.session == loss.act.session for edit in edits))
