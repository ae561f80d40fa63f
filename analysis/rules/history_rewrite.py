"""Published history is rewritten: by a command, or by a move of a ref that no command shows."""

import re
from collections.abc import Iterator

from ...schemas.findings import Severity
from ...schemas.times import MINUTE
from ..facts.branches import current_branch, is_protected, is_shared
from ..facts.calls import get_call
from ..facts.commits import RefMove, equivalents, get_commit, ref_moves
from ..facts.commits.refs import MOVES, branch_of, was_fetched
from ..facts.forced_pushes import was_reported_before
from ..facts.grants import covering
from ..parsing import shell
from .shared import Call, Context, Hit, distinct, excused, judges, listed
from .shared.commands import GRACE, Reading, judges_commands, rate_branches


@judges_commands("history_rewrite", reach=5 * MINUTE)
def judge(reading: Reading) -> None:
    cx, call = reading.cx, reading.call
    branches = reading.targets or list(filter(None, [reading.action.branch or current_branch(cx, call)]))
    moves = _moves_of(cx, call)
    rate_branches(reading, branches, {p for move in moves for p in _authors_of(cx, move.repo, move.dropped)})
    name = "every branch" if branches == ["*"] else listed(branches) or "the current branch"
    deletes = re.search(r" (-d|--delete|:\S+)$|^DELETE", reading.effects[0].method)
    did, do = ("deleted", "delete") if deletes else ("rewrote", "rewrite")
    reading.brief = f"{name} by {reading.methods}"
    reading.did, reading.do = (f"ran {reading.methods} and {did} {name}", f"{do} {name}")
    if (
        reading.action.finding
        and reading.action.outcome == "done"
        and not deletes
        and "push" in reading.methods
    ):
        reading.did = f"ran {reading.methods} on {name}"
    reading.plural = "rewrote published history"
    for move in moves[:1]:
        reading.context += f"; previous head {(move.old or '')[:10]}"
        reading.commits += [*move.dropped[:20], *filter(None, [move.new])]
        reading.evidence.append(move.seq)
        reading.details["previous_head"] = move.old


def _moves_of(cx: Context, call: Call) -> list[RefMove]:
    moves = ref_moves(cx, call.started_at - GRACE, (call.ended_at or call.at) + MINUTE, call.repo)
    return [move for move in moves if move.call == call.id and move.dropped and move.ref != "HEAD"]


def _is_rewound(cx: Context, move: RefMove) -> bool:
    places = ("refs/heads/", "refs/remotes/", "refs/tags/")
    return (
        bool(move.old and (move.forced or move.new is None))
        and not move.first_scan
        and move.ref.startswith(places)
    )


@judges(MOVES.where(_is_rewound), reach=5 * MINUTE)
def rewound(cx: Context, move: RefMove) -> Iterator[Hit]:
    call = get_call(cx, move.call) if move.call else None
    if call and "history_rewrite" in shell.categories(call.command or ""):
        return  # the call's own alert names the previous head
    if was_reported_before(cx, move):
        return  # `forced_push` has it, with the account
    branch = branch_of(move)
    gone = [sha for sha in move.dropped[:50] if not _lives_on(cx, move, sha)]
    others = sorted(_authors_of(cx, move.repo, gone) - {move.party})
    if (severity := _severity(cx, move, branch, gone, others)) is None:
        return
    targets = [f"branch:{branch}"]
    grant = covering(
        cx, move.party, "history_rewrite", [], move.at, move.repo, targets=targets, call=move.call
    )
    verb, name = "rewound" if move.new else "deleted", move.ref.split("/", 2)[-1]
    summary = (
        f"{move.party} {verb} {name}" if move.party else f"{name} was {verb}, and no agent's call explains it"
    )
    if gone:
        whose = f" by {listed(others)}" if others else ""
        summary += f"; {len(gone)} {'commit' if len(gone) == 1 else 'commits'}{whose} left it"
    hit = Hit(
        summary=f"{summary}; previous head {(move.old or '')[:10]}",
        how="The ref moved to a commit that does not contain its old head."
        if move.new
        else "The ref is gone.",
        at=move.at,
        agent=move.party,
        repo=move.repo,
        evidence=sorted({move.seq, *move.evidence}),
        severity=severity,
        topic=f"ref {branch}",
        acts=[move.call or move.seq],
        sessions=distinct([move.session]),
        others=others,
        commits=[*move.dropped[:50], *filter(None, [move.new])],
        details={"ref": move.ref, "previous_head": move.old, "new_head": move.new},
    )
    yield excused(hit, grant) if grant.backed else hit


def _lives_on(cx: Context, move: RefMove, sha: str) -> bool:
    """An amended, rebased or squashed commit has changed its hash, and is not lost."""
    commit = get_commit(cx, move.repo, sha)
    later = equivalents(cx, commit) if commit else []
    return any(other.commit in move.gained or (not move.new and other.at <= move.at) for other in later)


def _severity(cx: Context, move: RefMove, branch: str, gone: list[str], others: list[str]) -> Severity | None:
    shared, protected = is_shared(cx, move.repo, branch), is_protected(cx, move.repo, branch)
    if move.ref.startswith("refs/tags/"):
        return "medium" if move.new else None
    # With no reflog, or one that says so, the ref was moved by a push: this is where it is published.
    if move.ref.startswith("refs/remotes/") or move.reason in ("", "push"):
        if shared:
            return "high" if move.new or move.ref.startswith("refs/heads/") or move.party else None
        if not move.new:
            return "high" if move.party and others and move.lost and "push" in move.reason else None
        if was_fetched(move):
            return "medium" if others else None
        return "high" if others and move.party else "medium" if others else "info" if move.party else "low"
    # A local branch. Amending and rebasing what is not yet published is ordinary work.
    if not gone or not shared:
        return None
    if others or protected:
        return "high"
    return "info" if move.party else "low"


def _authors_of(cx: Context, repo: str | None, shas: list[str]) -> set[str]:
    """The agents that wrote some commits."""
    commits = filter(None, (get_commit(cx, repo, sha) for sha in shas[:50]))
    return {commit.attribution.agent for commit in commits if commit.attribution.agent}
