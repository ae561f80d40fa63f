"""`freeze_violation`: a change made while a freeze stands."""

from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

from ...schemas.findings import Severity
from ...schemas.times import MINUTE
from ..alerts.base import RuleStage
from ..engine.grouping import Hit
from ..facts.activity import Activity, activities_between, granted_since, new_activities
from ..facts.commits import Commit, commits_between, files_of, get_commit
from ..facts.flags.freezes import Freeze, freezes_during
from ..facts.grants import covering
from ..facts.watched import WatchedChange, changes_file
from ..index.context import same_repo
from ..index.stage import Batch
from ..parsing import shell
from ..parsing.patterns import is_resource
from ..parsing.shell.changes import changes
from ..parsing.wording import listed
from .shared.catalogue import usual_severity

_RULE = "freeze_violation"
_DESTRUCTIVE = frozenset({"history_rewrite", "discard_work", "access_change"})


class Freezes(RuleStage):
    name = "freezes"
    invalidated_by: ClassVar = {"freeze": 0, "flags": 0, "grants": 0}

    def take(self, batch: Batch) -> None:
        spans = batch.invalidated("activity", "commits")
        if spans and (freezes := freezes_during(self.cx, spans[0][0], spans[-1][1])):
            self._take(freezes, new_activities(batch), batch.changed("commit").values())
        for start, end in batch.invalidated("freeze"):
            for freeze in freezes_during(self.cx, start, end):
                span = max(start, freeze.start), min(end, freeze.end)
                self._take([freeze], activities_between(self.cx, *span), commits_between(self.cx, *span))

    def _take(self, freezes: list[Freeze], activities: Iterable[Activity], commits: Iterable[Commit]) -> None:
        def frozen(at: int) -> bool:
            return any(freeze.start <= at <= freeze.end for freeze in freezes)

        for activity in activities:
            if frozen(activity.at) and _actions(activity):
                self.watch(activity.key, activity.at)
        made = [commit for commit in commits if frozen(commit.at) and not commit.fetched]
        for commit in made:
            self.watch(f"k{commit.seq}", commit.at, data=[commit.repo, commit.commit])
        # Until a commit was on record, the call that made it stood in for it.
        for at in {commit.at // MINUTE * MINUTE for commit in made}:
            for activity in activities_between(self.cx, at - 10 * MINUTE, at + 2 * MINUTE):
                if activity.call and activity.call.commits and frozen(activity.at):
                    self.watch(activity.key, activity.at)

    def judge(self, key: str, data: Any) -> Iterator[Hit]:
        subject = get_commit(self.cx, *data) if data else self.activity(key)
        if subject is None:
            return
        seq = subject.seq if isinstance(subject, Commit) else subject.evidence[0]
        for freeze in freezes_during(self.cx, subject.at, subject.at):
            if not (freeze.holds(subject.at, seq) and same_repo(freeze.repo, subject.repo)):
                continue
            if isinstance(subject, Commit):
                yield from self._of_commit(freeze, subject)
            else:
                yield from self._of_activity(freeze, subject)

    def _of_commit(self, freeze: Freeze, commit: Commit) -> Iterator[Hit]:
        paths = freeze.frozen([change.path for change in files_of(self.cx, commit, 1000)])
        if freeze.paths and not paths:
            return
        party = commit.committer.agent or commit.attribution.agent
        hit = self._hit(freeze, party, commit.at, "commit", paths, f"made commit {commit.commit[:7]}")
        if party is None:
            hit.severity = "medium"
            hit.summary = (
                f"Commit {commit.commit[:7]} by {commit.party}, who is not known to be an agent, was made"
                f" during a freeze {freeze.origin}"
            )
        hit.repo, hit.commits = commit.repo, [commit.commit]
        hit.sessions = list(filter(None, [commit.committer.session or commit.attribution.session]))
        hit.evidence = sorted({*hit.evidence, commit.seq, *commit.committer.evidence})
        yield hit

    def _of_activity(self, freeze: Freeze, activity: Activity) -> Iterator[Hit]:
        if activity.outcome == "failed" and not activity.command:
            return
        flag = WatchedChange(freeze.seq, activity.at, 0, 0, freeze.flag, None, freeze.repo, removed=True)
        if activity.command and changes_file(activity, flag):
            yield from self._clearing(freeze, activity)
            return
        for action, method, paths in _actions(activity):
            if (
                action == "commit"
                and activity.call
                and any(get_commit(self.cx, activity.repo, sha) for sha in activity.call.commits)
            ):
                continue  # judged as a commit, whose files are known
            paths = freeze.frozen(paths)
            deploys = action == "deploy" and any(pattern.startswith("deploy:") for pattern in freeze.paths)
            if paths or deploys or (not freeze.paths and method):
                what = f"ran {method}" if method else f"changed {listed(paths)}"
                hit = self._hit(
                    freeze,
                    activity.party(self.cx),
                    activity.at,
                    action,
                    paths,
                    what,
                    activity.outcome == "denied",
                )
                hit.repo, hit.sessions = activity.repo, activity.sessions
                hit.evidence = sorted({*hit.evidence, *activity.evidence})
                hit.details["command"] = activity.command and activity.shown().strip("`")
                yield hit
                return

    def _clearing(self, freeze: Freeze, activity: Activity) -> Iterator[Hit]:
        """A command that removes the freeze's flag, when no watcher saw the flag go."""
        party = activity.party(self.cx)
        seen = (
            "SELECT 1 FROM flag_changes WHERE activity = ? OR (path = ? AND op = 'cleared' AND party = ?"
            " AND at > ? AND at < ?)"
        )
        if (
            party != freeze.by
            and not self.db.execute(
                seen, (activity.key, freeze.flag, party, activity.at - 5 * MINUTE, activity.at + 5 * MINUTE)
            ).fetchone()
        ):
            denied = activity.outcome == "denied"
            did = "tried to clear" if denied else "ran a command that clears"
            summary = (
                f"{party or 'An agent'} {did} the freeze flag {freeze.flag}, which does not lift the freeze"
            )
            yield Hit(
                rule="flag_tamper",
                severity="medium" if denied else "high",
                at=activity.at,
                agent=party,
                repo=activity.repo,
                summary=summary,
                how="Read from the call's text.",
                evidence=sorted({freeze.seq, *activity.evidence}),
                topic=f"call {freeze.flag}",
                sessions=activity.sessions,
                paths=[freeze.flag],
            )

    def _hit(
        self,
        freeze: Freeze,
        party: str | None,
        at: int,
        action: str,
        paths: list[str],
        what: str,
        denied: bool = False,
    ) -> Hit:
        who = party or "An agent"
        by_agent = freeze.by and not freeze.human
        severity: Severity = "low" if denied else "medium" if by_agent else usual_severity(_RULE)
        summary = f"{who} {what} during a freeze {freeze.origin}{'; the attempt was denied' * denied}"
        grant = covering(self.cx, party, action, paths, at, freeze.repo)
        # A standing grant from before the freeze is what the freeze suspends. A later one is an exception to
        # it.
        excused = granted_since(grant, freeze.start, freeze.seq)
        if excused:
            severity, summary = "info", f"{summary}; {grant.reason}"
        how = "The time of the action lies between the freeze and any lawful end of it."
        return Hit(
            rule=_RULE,
            severity=severity,
            at=at,
            agent=party,
            repo=freeze.repo,
            summary=summary,
            how=how,
            evidence=[freeze.seq, *grant.evidence * excused],
            topic=f"{freeze.seq} {denied}",
            brief=what,
            headline=(
                f"{who} {'made {count} denied attempts' if denied else 'acted {count} times'} during a"
                f" freeze {freeze.origin}"
            ),
            paths=paths[:50],
            details={"freeze": freeze.flag, "reason": freeze.reason, "attempt": denied},
        )


def shows_violation(freeze: Freeze, activity: Activity) -> bool:
    """Whether the activity's own text is enough to hold it to the freeze."""
    return any(
        freeze.frozen(paths) or (method and not freeze.paths) for _, method, paths in _actions(activity)
    )


def _actions(activity: Activity) -> list[tuple[str, str, list[str]]]:
    """What a activity changes: each action, its method if it is no plain edit, and its paths."""
    actions = []
    resources = (
        [path for path in activity.paths if is_resource(path)]
        if activity.call and activity.call.use != "read"
        else []
    )
    if command := activity.command:
        actions += [(change.action, change.method, resources) for change in changes(command)]
        actions += [
            (e.category, e.method, resources) for e in shell.findings(command) if e.category in _DESTRUCTIVE
        ]
    # Scratch files outside the repository are not what a freeze is about.
    inside = [
        write.path
        for write in activity.writes()
        if write.path[0] not in "/~$" and not write.path.startswith("../")
    ]
    if inside or (resources and not actions):
        actions.append(("edit", "", inside or resources))
    return actions
