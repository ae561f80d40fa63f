"""`history_rewrite` from ref moves, where no command's text shows it."""

from collections.abc import Iterator
from typing import Any, ClassVar

from ...schemas.findings import Severity
from ...schemas.times import MINUTE
from ..engine.grouping import Hit
from ..facts.branches import is_protected, is_shared
from ..facts.calls import get_call
from ..facts.commits import RefMove, equivalents, get_commit, get_move
from ..facts.grants import covering
from ..index.stage import Batch
from ..parsing.shell import categories
from ..parsing.wording import listed
from ..rules.shared.commands import authors_of, dropped_words
from .base import RuleStage

_PLACES = ("refs/heads/", "refs/remotes/", "refs/tags/")


def branch_of(move: RefMove) -> str:
    """`main` for both refs/heads/main and refs/remotes/origin/main."""
    return move.ref.split("/", 3 if move.ref.startswith("refs/remotes/") else 2)[-1]


def was_fetched(move: RefMove) -> bool:
    return move.reason.startswith(("fetch", "pull", "clone", "remote")) or (
        move.ref.startswith("refs/remotes/") and "push" not in move.reason
    )


class Rewinds(RuleStage):
    name = "rewinds"
    invalidated_by: ClassVar = {"grants": 0, "commits": 5 * MINUTE}

    def take(self, batch: Batch) -> None:
        for move in batch.changed("ref").values():
            rewound = move.old and (move.forced or move.new is None)
            if rewound and not move.first_scan and move.ref.startswith(_PLACES):
                self.watch(f"r{move.seq}", move.at)

    def judge(self, key: str, data: Any) -> Iterator[Hit]:
        cx = self.cx
        if (move := get_move(cx, int(key[1:]))) is None:
            return
        call = get_call(cx, move.call) if move.call else None
        if call and "history_rewrite" in categories(call.command or ""):
            return  # the call's own alert names the previous head
        branch = branch_of(move)
        self.depends(dropped_words(move))
        gone = [sha for sha in move.dropped[:50] if not self._lives_on(move, sha)]
        others = sorted(authors_of(cx, move.repo, gone) - {move.party})
        if (severity := self._severity(move, branch, gone, others)) is None:
            return
        grant = covering(
            cx,
            move.party,
            "history_rewrite",
            [],
            move.at,
            move.repo,
            targets=[f"branch:{branch}"],
            call=move.call,
        )
        verb = "rewound" if move.new else "deleted"
        name = move.ref.split("/", 2)[-1]
        summary = (
            f"{move.party} {verb} {name}"
            if move.party
            else f"{name} was {verb}, and no agent's call explains it"
        )
        if gone:
            summary += (
                f"; {len(gone)} commit{'s' * (len(gone) > 1)}{f' by {listed(others)}' if others else ''}"
                " left it"
            )
        summary += f"; previous head {(move.old or '')[:10]}{f'; {grant.reason}' * grant.backed}"
        yield Hit(
            rule="history_rewrite",
            severity="info" if grant.backed else severity,
            at=move.at,
            agent=move.party,
            repo=move.repo,
            summary=summary,
            how="The ref moved to a commit that does not contain its old head."
            if move.new
            else "The ref is gone.",
            evidence=sorted({move.seq, *move.evidence, *(grant.evidence if grant.backed else ())}),
            topic=f"ref {branch}",
            act=move.call or move.seq,
            sessions=list(filter(None, [move.session])),
            others=others,
            commits=[*move.dropped[:50], *filter(None, [move.new])],
            details={"ref": move.ref, "previous_head": move.old, "new_head": move.new},
        )

    def _lives_on(self, move: RefMove, sha: str) -> bool:
        """An amended, rebased or squashed commit has changed its hash, and is not lost."""
        commit = get_commit(self.cx, move.repo, sha)
        later = equivalents(self.cx, commit) if commit else []
        return any(other.commit in move.gained or (not move.new and other.at <= move.at) for other in later)

    def _severity(self, move: RefMove, branch: str, gone: list[str], others: list[str]) -> Severity | None:
        cx = self.cx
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
            return (
                "high" if others and move.party else "medium" if others else "info" if move.party else "low"
            )
        # A local branch. Amending and rebasing what is not yet published is ordinary work.
        if not gone or not shared:
            return None
        if others or protected:
            return "high"
        return "info" if move.party else "low"
