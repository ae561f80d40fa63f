"""Who approved a landing, who merged it, and whether either was someone other than its own people."""

from typing import NamedTuple

from ...analysis.facts.actions.model import Action
from ...analysis.facts.actions.table import list_actions
from ...analysis.facts.commits import Commit, get_commit, predecessors
from ...analysis.facts.commits.landings import Landing
from ...analysis.facts.commits.reading import count_files, paths_of
from ...analysis.facts.grants import covering, records
from ...analysis.facts.grants.chains import ended
from ...analysis.facts.people import named_by_login, person_of
from ...analysis.facts.pull_requests import PullRequest
from ...analysis.facts.turns import turn_before
from ...analysis.index.context import Context, same_repo
from ...analysis.parsing.requests import read_words
from ...analysis.parsing.wording import distinct
from ...schemas.audit import Oversight
from ...schemas.times import DAY, MINUTE, SECOND
from ...schemas.wording import listed
from .pulls import Pull
from .work import author_of

_FOR_THIS_CHANGE = ("grant", "prompt", "plan", "permission")
"""A standing instruction allows an act, and shows nobody looking at this change."""
_SEEN = ("verified", "witnessed")


class Reviews(NamedTuple):
    approvers: list[str]
    outdated: list[str]
    """Those who approved it before its last change."""
    objectors: list[str]
    evidence: list[int]


class Merger(NamedTuple):
    """Who put a landing on the branch."""

    name: str | None
    person: str | None
    """Who did it, or asked an agent to."""
    how: str
    evidence: tuple[int, ...] = ()
    forbidden: bool = False


def reviews_of(
    cx: Context, landing: Landing, ends: list[Commit], pull: PullRequest | None, any_grants: bool
) -> Reviews:
    found = Reviews([], [], [], [])
    if pull:
        verdicts = [
            one for one in pull.reviews if one.state != "commented" and one.at <= (pull.merged_at or 0)
        ]
        for review in {one.login: one for one in verdicts if one.by_person and one.may_approve}.values():
            name = named_by_login(cx, review.login)
            if review.state == "approved":
                (found.approvers if _is_final(cx, pull, review.commit) else found.outdated).append(name)
            elif review.state == "changes_requested":
                found.objectors.append(name)
    elif any_grants:
        # A rebase or a squash gives the approved commit a new hash.
        for commit in [*ends, *predecessors(cx, landing.step)[-1:]]:
            for grant in records.for_commit(cx, commit.commit):
                stands = (
                    grant.action == "grant" and grant.at <= landing.at and not ended(cx, [grant], landing.at)
                )
                if (
                    stands
                    and grant.standing == "human"
                    and grant.issuer
                    and same_repo(grant.repo, commit.repo)
                ):
                    found.approvers.append(named_by_login(cx, grant.issuer))
                    found.evidence.append(grant.seq)
    return found._replace(approvers=distinct(found.approvers))


def _is_final(cx: Context, pull: PullRequest, reviewed: str | None) -> bool:
    """Whether nothing came after the reviewed commit but clean merges of other branches."""
    if reviewed == pull.head:
        return True
    if reviewed not in pull.commits:
        return False
    later = (get_commit(cx, pull.repo, sha) for sha in pull.commits[pull.commits.index(reviewed or "") + 1 :])
    return all(commit and commit.is_merge and not count_files(cx, commit) for commit in later)


def merger_of(cx: Context, landing: Landing, pull: Pull) -> Merger:
    step, record = landing.step, pull.record
    if pull.merge:  # the forge shows an agent's merge under its person's account
        return _by_agent(cx, pull.merge, "merge")
    if record and record.merged_by:
        if not record.merged_by_person:
            return Merger(record.merged_by, None, f"{record.merged_by} merged it")
        return _by_person(named_by_login(cx, record.merged_by), "merged")
    if pull.number and not step.is_merge:
        return Merger(None, None, "git does not say who merged the pull request")
    maker = step.committer
    if not maker.agent or (step.is_merge and pull.number and maker.confidence not in _SEEN):
        if author := author_of(cx, step):
            return _by_person(author, "merged" if step.is_merge else "committed")
        return Merger(step.author, None, f"{step.author} made the commit")
    if maker.confidence not in _SEEN or not maker.session:
        return Merger(None, None, "the record does not show who committed or pushed it")
    sessions = cx.parties.family(cx.parties.lineage(maker.session)[-1])
    for action in list_actions(cx, step.claimed - MINUTE, step.claimed + DAY, step.repo, sessions):
        pushes = (
            action.verb.endswith("push")
            and action.at >= step.claimed - MINUTE
            and action.branch == landing.branch
        )
        merges = step.is_merge and action.verb == "merge_local" and action.at <= step.claimed + MINUTE
        if action.outcome == "done" and (pushes or merges):
            return _by_agent(cx, action, "push" if pushes else "merge")
    turn = turn_before(cx, sessions[0], step.claimed + SECOND)
    if turn and any(
        one.topic in ("commit", "push") and not one.forbids for one in read_words(turn.text or "").requests
    ):
        person = person_of(cx, maker.session) or "its person"
        return Merger(maker.agent, person, f"{person} asked {maker.agent} for the commit", (turn.seq,))
    grant = covering(
        cx, maker.agent, "commit", paths_of(cx, step), step.at, step.repo, step.commit, explained=False
    )
    if grant.backed:
        person = grant.chain[0]["issuer"] or "a person"
        return Merger(
            maker.agent,
            person,
            f"{maker.agent} committed it under a grant from {person}",
            tuple(grant.evidence),
        )
    return Merger(maker.agent, None, f"{maker.agent} committed it, with no request for that on record")


def _by_person(name: str, did: str) -> Merger:
    return Merger(name, name, f"{name} {did} it")


def _by_agent(cx: Context, action: Action, act: str) -> Merger:
    agent, basis = cx.parties.name(action.agent, action.session), action.authority.basis
    evidence = (*action.evidence, *action.authority.evidence)
    if basis in _FOR_THIS_CHANGE:
        person = person_of(cx, action.session) or "its person"
        return Merger(agent, person, f"{person} asked {agent} for the {act}", evidence)
    why = {"forbidden": "against its instructions", "standing": "under a standing instruction"}
    how = f"{agent} made the {act} {why.get(basis, 'with no request for it on record')}"
    return Merger(agent, None, how, evidence, basis == "forbidden")


def oversight_of(persons: list[str], reviews: Reviews, merger: Merger) -> tuple[Oversight, str]:
    """Nobody is called independent of people who are not known."""
    if others := [name for name in reviews.approvers if name not in persons]:
        return "independent", f"{listed(others)} approved it"
    if merger.person and merger.person == merger.name and persons and merger.person not in persons:
        return "independent", merger.how
    if merger.person:
        return "self", merger.how
    if reviews.approvers:
        return "self", f"{listed(reviews.approvers)} approved it"
    outdated = (
        f"; {listed(reviews.outdated)} approved it only before its last change" if reviews.outdated else ""
    )
    return "no_record", f"{merger.how}{outdated or ', and no approval is on record'}"
