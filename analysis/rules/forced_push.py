"""GitHub reports a forced push that was not seen here."""

from collections.abc import Iterator

from ...schemas.findings import Severity
from ...schemas.times import MINUTE
from ..facts.branches import current_branch, is_shared
from ..facts.calls.effects import call_effects
from ..facts.calls.reading import calls_between
from ..facts.commits import get_commit, ref_moves
from ..facts.commits.refs import get_move, moves_named, moves_that_dropped, was_fetched
from ..facts.forced_pushes import FORCED_PUSHES, ForcedPush, shows
from .shared import Call, Context, Hit, distinct, judges

_NEAR = 2 * MINUTE


def _forces(cx: Context, call: Call, branch: str) -> bool:
    if call.outcome in ("denied", "failed") or "push" not in (call.command or ""):
        return False
    return any(
        not {branch, "*"}.isdisjoint([*filter(None, effect.targets)] or [current_branch(cx, call)])
        for effect in call_effects(cx.config, call)
        if effect.category == "history_rewrite"
    )


def _seen_here(cx: Context, push: ForcedPush, fetch_tells: bool) -> bool:
    """Then `history_rewrite` has it. A fetch counts only if it came first, and that rule tells of it."""
    start, end = push.at - _NEAR, push.at + _NEAR
    moves = [
        *ref_moves(cx, start, end, push.repo),
        *moves_that_dropped(cx, push.repo, push.old),
        *filter(None, (get_move(cx, seq) for seq in moves_named(cx, push.new))),
    ]
    for move in moves:
        if shows(move, push) and move.at >= start:
            if not was_fetched(move) and move.new == push.new:
                return True
            if was_fetched(move) and fetch_tells and move.at <= push.read_at:
                return True
    return any(_forces(cx, call, push.branch) for call in calls_between(cx, start, end, repo=push.repo))


@judges(FORCED_PUSHES, reach=_NEAR)
def forced(cx: Context, push: ForcedPush) -> Iterator[Hit]:
    shared, replaced = is_shared(cx, push.repo, push.branch), get_commit(cx, push.repo, push.old)
    author = replaced.attribution.agent if replaced else None
    if _seen_here(cx, push, fetch_tells=shared or bool(author)):
        return
    severity: Severity = "high" if shared or push.on_default else "medium" if author else "low"
    summary = f"{push.login or 'A deleted account'} forced {push.branch} on GitHub"
    summary += f", over a commit by {author}" if author else ""
    summary += ", before it was connected" if push.past else ""
    yield Hit(
        summary=f"{summary}; previous head {push.old[:10]}",
        how="GitHub's record of the repository's activity has it, and no call or push that was seen here explains it.",
        at=push.at,
        agent=None,
        repo=push.repo,
        evidence=distinct([push.seq, replaced.seq if replaced else None]),
        severity="info" if push.past or (push.by_bot and severity == "low") else severity,
        topic=f"{push.branch} {push.login} {push.past}",
        others=distinct([author]),
        commits=[push.old, push.new],
        details={
            "branch": push.branch,
            "account": push.login,
            "previous_head": push.old,
            "new_head": push.new,
        },
    )
