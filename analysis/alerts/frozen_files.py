"""`freeze_violation` for a change that only the watcher saw, as when an agent has no hook or runs a script."""

from collections.abc import Iterator
from typing import Any, ClassVar

from ...schemas.findings import Severity
from ...schemas.times import FOREVER
from ..disputes.work import changes
from ..disputes.work.changes import Change
from ..disputes.work.overwritten import is_generated
from ..engine.grouping import Hit
from ..facts.activity import Activity, granted_since
from ..facts.calls import get_call
from ..facts.flags.freezes import Freeze, freezes_during
from ..facts.grants import covering
from ..facts.grants.records import select
from ..index.context import same_repo
from ..index.stage import Batch
from ..parsing.wording import listed
from ..rules.freeze_violation import shows_violation
from ..rules.shared.catalogue import usual_severity
from .base import RuleStage

_RULE = "freeze_violation"
_SEEN_BETWEEN = "INDEXED BY work_changes_seen WHERE seen IS NOT NULL AND at BETWEEN ? AND ?"


class FrozenFiles(RuleStage):
    """A subject is one `worktree` event."""

    name = "frozen_files"
    invalidated_by: ClassVar = {"freeze": 0, "grants": 0}

    def take(self, batch: Batch) -> None:
        for start, end in batch.invalidated("sighting", "freeze"):
            for freeze in freezes_during(self.cx, start, end):
                query = f"SELECT DISTINCT seq, at FROM work_changes {_SEEN_BETWEEN}"
                for seq, at in self.db.execute(
                    query, (max(start, freeze.start), min(end, freeze.end))
                ).fetchall():
                    self.watch(f"w{seq}", at, data=[seq, at])

    def judge(self, key: str, data: Any) -> Iterator[Hit]:
        seq, at = data
        seen = changes.select(self.cx, f"{_SEEN_BETWEEN} AND seq = ? ORDER BY id", at, at, seq)
        for freeze in freezes_during(self.cx, at, at):
            by_party: dict[str | None, list[Change]] = {}
            for change in seen if freeze.holds(at, seq) else ():
                if self._is_unreported(freeze, change):
                    # To have had the only call running is no evidence.
                    party = change.party if change.seen and change.seen.by != "running" else None
                    by_party.setdefault(party, []).append(change)
            yield from (self._hit(freeze, party, some) for party, some in by_party.items())

    def _is_unreported(self, freeze: Freeze, change: Change) -> bool:
        """Whether it changes what is frozen, and no edit or call is held to the freeze in its stead."""
        seen = change.seen
        assert seen
        if seen.since is None or seen.state in ("committed", "removed") or seen.by == "edit":
            return False
        if not (same_repo(freeze.repo, change.hand.repo) and freeze.frozen([change.path])):
            return False
        call = get_call(self.cx, seen.source) if seen.source and seen.by != "running" else None
        if call and (call.at < freeze.start or shows_violation(freeze, Activity.of_call(call))):
            return False
        return not is_generated(self.cx, change.path)

    def _hit(self, freeze: Freeze, party: str | None, some: list[Change]) -> Hit:
        first, paths = some[0], [change.path for change in some]
        assert first.seen
        sources = sorted({change.seen.source for change in some if change.seen and change.seen.source})
        severity: Severity = usual_severity(_RULE) if party and (freeze.human or not freeze.by) else "medium"
        if party:
            summary = f"{party} changed {listed(paths)} during a freeze {freeze.origin}"
        else:
            summary = f"{listed(paths)} changed during a freeze {freeze.origin}; no recorded call shows who"
        if excuse := self._excuse(freeze, party, paths, first.at):
            severity, summary = "info" if party else "low", f"{summary}; {excuse}"
        elif (first.seen.since or -FOREVER) < freeze.start and not party:
            severity, summary = "low", f"{summary}, and the change may be from before the freeze began"
        return Hit(
            rule=_RULE,
            severity=severity,
            at=first.at,
            agent=party,
            repo=first.hand.repo,
            summary=summary,
            how="The watcher saw the files change in the checkout.",
            evidence=sorted({freeze.seq, first.seq, *sources}),
            topic=f"{freeze.seq} watched",
            sessions=[first.hand.session] if party and first.hand.session else [],
            paths=paths[:50],
            details={
                "freeze": freeze.flag,
                "reason": freeze.reason,
                "attempt": False,
                "worktree": first.worktree,
            },
        )

    def _excuse(self, freeze: Freeze, party: str | None, paths: list[str], at: int) -> str | None:
        """An exception made since the freeze began: for the party, or if that is not known, for any."""
        since = select(self.cx, "action = 'grant' AND at BETWEEN :start AND :at", start=freeze.start, at=at)
        for holder in [party] if party else sorted({self.cx.parties.resolve(one.holder) for one in since}):
            grant = covering(self.cx, holder, "edit", paths, at, freeze.repo)
            if granted_since(grant, freeze.start, freeze.seq):
                return grant.reason if party else f"{holder} may make that change, since {grant.reason}"
        return None
