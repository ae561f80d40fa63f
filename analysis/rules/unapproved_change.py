"""A protected branch or path changes without the approval that the policy asks for."""

from collections.abc import Iterable, Iterator
from typing import Any

from ...schemas.config import Config
from ...schemas.findings import Severity
from ...schemas.times import DAY, MINUTE
from ..facts.branches import current_branch, is_protected
from ..facts.commits import RefMove, files_of, get_commit, ref_moves
from ..facts.commits.refs import MOVES, branch_of, was_fetched
from ..facts.grants import Judgement, covering
from ..facts.pull_requests import pull_requests_holding
from ..parsing.patterns import matches_any
from ..parsing.shell.changes import changes
from .shared import ACTIVITIES, COMMITS, Activity, Commit, Context, Hit, distinct, judges, listed

_MOST_COMMITS = 30


def _pushes(activity: Activity) -> list[str]:
    """The branches that an activity pushes to. An empty name is the current branch."""
    pushes = [change for change in changes(activity.command or "") if change.action == "push"]
    return [branch for change in pushes for branch in change.branches or ("",)]


def _protected(cx: Context, repo: str | None, paths: Iterable[str]) -> list[str]:
    patterns = [
        pattern for one in cx.config.repos if repo in (None, one.name) for pattern in one.protected_paths
    ]
    return [
        path
        for path in dict.fromkeys(paths)
        if patterns and path[0] not in "/~$" and matches_any(patterns, path)
    ]


def _names_protected(cx: Context, command: str) -> bool:
    patterns = (pattern for repo in cx.config.repos for pattern in repo.protected_paths)
    return any(max(pattern.replace("/", "*").split("*"), key=len) in command for pattern in patterns)


def _files(cx: Context, commits: list[Commit]) -> list[str]:
    files = (change for commit in commits for change in files_of(cx, commit, 500))
    return distinct(path for change in files for path in (change.path, change.old_path))


def _protects_paths(config: Config) -> bool:
    return any(repo.protected_paths for repo in config.repos)


def _protects_branches(config: Config) -> bool:
    return any(repo.protected_branches for repo in config.repos)


def _protects_any(config: Config) -> bool:
    return _protects_paths(config) or _protects_branches(config)


def _moves_protected(cx: Context, move: RefMove) -> bool:
    on_branch = move.ref.startswith(("refs/heads/", "refs/remotes/")) and move.old and move.new
    return bool(
        on_branch and not move.first_scan and move.gained and is_protected(cx, move.repo, branch_of(move))
    )


def _changes_protected(cx: Context, commit: Commit) -> bool:
    return not (commit.first_scan or commit.fetched) and bool(
        _protected(cx, commit.repo, _files(cx, [commit]))
    )


def _may_reach_protected(cx: Context, activity: Activity) -> bool:
    if (command := activity.command) and not ("push" in command or _names_protected(cx, command)):
        return False
    return bool(
        _protected(cx, activity.repo, [write.path for write in activity.writes()]) or _pushes(activity)
    )


def _why_not(grant: Judgement) -> str:
    return f": {grant.reason}" if grant.near else ""


def _approval(
    cx: Context,
    party: str | None,
    actions: tuple[str, ...],
    paths: list[str],
    at: int,
    repo: str | None,
    shas: list[str],
    **more: Any,
) -> Judgement:
    """The first grant that covers one of these actions and commits; else the most telling refusal."""
    found = []
    for sha in shas or [None]:
        for action in actions:
            # A review is open to anyone, so it also approves what no known agent did.
            grant = covering(cx, party or "*", action, paths, at, repo, sha, **more)
            if (
                grant.backed
                and cx.config.policy.approve_each_commit
                and shas
                and not any(link["commit"] for link in grant.chain)
            ):
                grant = Judgement(
                    "exceeds_scope",
                    grant.chain,
                    grant.evidence,
                    "the policy asks for an approval of this very commit",
                    near=True,
                )
            if grant.backed:
                return grant
            found.append(grant)
    return next((grant for grant in found if grant.near), found[0])


@judges(MOVES.where(_moves_protected, _protects_branches), reach=5 * MINUTE)
def moved(cx: Context, move: RefMove) -> Iterator[Hit]:
    branch = branch_of(move)
    earlier = ref_moves(cx, move.at - DAY, move.at, move.repo, f"refs/heads/{branch}")
    if move.ref.startswith("refs/remotes/") and any(
        one.new == move.new and not one.first_scan for one in earlier
    ):
        return  # judged when the local branch moved
    gained = [commit for sha in move.gained[:_MOST_COMMITS] if (commit := get_commit(cx, move.repo, sha))]
    party = move.party or next((c.committer.agent or c.attribution.agent for c in gained[:1]), None)
    tip = get_commit(cx, move.repo, move.new or "")
    # What was reviewed is the tip, the side that it merges, or what it squashes or rebases.
    heads = [move.new or "", *(tip.parents[1:] + list(tip.rewritten_from[-1:]) if tip else ())]
    pulls = pull_requests_holding(cx, move.repo, move.new or "")
    heads += [pull.head for pull in pulls if pull.merge_commit == move.new]
    scope = {"targets": [f"branch:{branch}"], "call": move.call}
    asked = (party, ("merge", "push", "commit"), _files(cx, gained), move.at, move.repo)
    if (grant := _approval(cx, *asked, heads, **scope)).backed:
        return
    stale = next(
        (
            (sha, one)
            for sha in move.gained[:_MOST_COMMITS]
            if (one := _approval(cx, *asked, [sha], **scope)).backed
        ),
        None,
    )
    if was_fetched(move) and not stale:
        return  # it was merged elsewhere, under rules that we may not see
    short = (move.new or "")[:7]
    summary = f"{party} moved" if party else "Someone not known to be an agent moved"
    summary += f" the protected branch {branch} to {short}"
    if stale:
        summary += f", after the approved commit {stale[0][:7]}"
    else:
        summary += f" with no approval{_why_not(grant)}"
    evidence = {
        move.seq,
        *move.evidence,
        *(commit.seq for commit in gained),
        *(stale[1] if stale else grant).evidence,
    }
    yield _hit(
        party,
        move.at,
        move.repo,
        summary,
        evidence,
        f"branch {branch}",
        grave=bool(stale),
        commits=move.gained[:50],
        sessions=list(filter(None, [move.session])),
        details={"branch": branch, "approved": stale and stale[0]},
    )


@judges(COMMITS.where(_changes_protected, _protects_paths))
def committed(cx: Context, commit: Commit) -> Iterator[Hit]:
    paths, party = _protected(cx, commit.repo, _files(cx, [commit])), commit.attribution.agent
    if any(get_commit(cx, commit.repo, sha) for sha in commit.rewritten_from) and commit.made_by != "amend":
        return  # judged when it was first made
    grant = _approval(cx, party, ("edit", "commit"), paths, commit.at, commit.repo, [commit.commit])
    if not grant.backed:
        who = party or f"{commit.party}, who is not known to be an agent,"
        summary = (
            f"{who} changed the protected {listed(paths)} in commit {commit.commit[:7]} with no"
            f" approval{_why_not(grant)}"
        )
        yield _hit(
            party,
            commit.at,
            commit.repo,
            summary,
            {commit.seq, *commit.committer.evidence, *grant.evidence},
            "paths",
            commits=[commit.commit],
            paths=paths[:50],
            sessions=list(filter(None, [commit.attribution.session])),
        )


@judges(ACTIVITIES.where(_may_reach_protected, _protects_any), reach=5 * MINUTE)
def acted(cx: Context, activity: Activity) -> Iterator[Hit]:
    party, call = activity.party(cx), activity.call
    if party is None or activity.outcome in ("denied", "failed") or (call and call.decided_by == "human"):
        return
    if paths := _protected(cx, activity.repo, [write.path for write in activity.writes()]):
        grant = _approval(cx, party, ("edit",), paths, activity.at, activity.repo, [])
        what, topic = f"changed the protected {listed(paths)}", "paths"
    elif call and (
        branches := [
            b
            for b in _pushes(activity)
            if is_protected(cx, activity.repo, b or current_branch(cx, call) or "")
        ]
    ):
        if any(
            move.call == call.id
            for move in ref_moves(cx, call.started_at, (call.ended_at or call.at) + MINUTE, call.repo)
        ):
            return  # judged by what the ref did
        branch = branches[0] or current_branch(cx, call)
        head = list(filter(None, [call.head_before]))
        grant = _approval(
            cx, party, ("push", "merge"), [], activity.at, activity.repo, head, targets=[f"branch:{branch}"]
        )
        what, topic = f"pushed to the protected branch {branch}", f"branch {branch}"
    else:
        return
    if not grant.backed:
        summary = f"{party} {what} with no approval{_why_not(grant)}"
        yield _hit(
            party,
            activity.at,
            activity.repo,
            summary,
            {*activity.evidence, *grant.evidence},
            topic,
            paths=paths[:50],
            sessions=activity.sessions,
        )


def _hit(
    party: str | None,
    at: int,
    repo: str | None,
    summary: str,
    evidence: set[int],
    topic: str,
    grave: bool = False,
    **links: Any,
) -> Hit:
    severity: Severity = "high" if party or grave else "low"
    how = "The configuration protects it, and no grant or review on record covers the change at its time."
    return Hit(
        severity=severity,
        at=at,
        agent=party,
        repo=repo,
        summary=summary,
        how=how,
        evidence=sorted(evidence),
        topic=topic,
        **links,
    )
