"""`freeze_violation`: a change made while a freeze stands."""

from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

from ...schemas.findings import Severity
from ...schemas.times import MINUTE
from .. import shell
from ..commits import Commit, commits_between, files_of, get_commit
from ..context import same_repo
from ..grants import covering
from ..patterns import is_resource
from ..shell.changes import changes
from ..stage import Step
from ..wording import listed
from .base import RuleStage
from .catalogue import usual_severity
from .deeds import Deed, deeds_between, granted_since, new_deeds
from .explain import Change, changes_file
from .folding import Hit
from .frozen import Freeze, freezes_during

_RULE = "freeze_violation"
_DESTRUCTIVE = frozenset({"history_rewrite", "discard_work", "access_change"})


class Freezes(RuleStage):
    name = "freezes"
    reopened_by: ClassVar = {"freeze": 0, "flags": 0, "grants": 0}

    def take(self, step: Step) -> None:
        spans = step.windows("activity", "commits")
        if spans and (freezes := freezes_during(self.cx, spans[0][0], spans[-1][1])):
            self._take(freezes, new_deeds(step), step.touched("commit").values())
        for start, end in step.windows("freeze"):
            for freeze in freezes_during(self.cx, start, end):
                span = max(start, freeze.start), min(end, freeze.end)
                self._take([freeze], deeds_between(self.cx, *span), commits_between(self.cx, *span))

    def _take(self, freezes: list[Freeze], deeds: Iterable[Deed], commits: Iterable[Commit]) -> None:
        def frozen(at: int) -> bool:
            return any(freeze.start <= at <= freeze.end for freeze in freezes)

        for deed in deeds:
            if frozen(deed.at) and _actions(deed):
                self.watch(deed.key, deed.at)
        made = [commit for commit in commits if frozen(commit.at) and not commit.fetched]
        for commit in made:
            self.watch(f"k{commit.seq}", commit.at, data=[commit.repo, commit.commit])
        # Until a commit was on record, the call that made it stood in for it.
        for at in {commit.at // MINUTE * MINUTE for commit in made}:
            for deed in deeds_between(self.cx, at - 10 * MINUTE, at + 2 * MINUTE):
                if deed.call and deed.call.commits and frozen(deed.at):
                    self.watch(deed.key, deed.at)

    def judge(self, key: str, data: Any) -> Iterator[Hit]:
        subject = get_commit(self.cx, *data) if data else self.deed(key)
        if subject is None:
            return
        seq = subject.seq if isinstance(subject, Commit) else subject.evidence[0]
        for freeze in freezes_during(self.cx, subject.at, subject.at):
            if not (freeze.holds(subject.at, seq) and same_repo(freeze.repo, subject.repo)):
                continue
            if isinstance(subject, Commit):
                yield from self._of_commit(freeze, subject)
            else:
                yield from self._of_deed(freeze, subject)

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

    def _of_deed(self, freeze: Freeze, deed: Deed) -> Iterator[Hit]:
        if deed.outcome == "failed" and not deed.command:
            return
        flag = Change(freeze.seq, deed.at, 0, 0, freeze.flag, None, freeze.repo, removed=True)
        if deed.command and changes_file(deed, flag):
            yield from self._clearing(freeze, deed)
            return
        for action, method, paths in _actions(deed):
            if (
                action == "commit"
                and deed.call
                and any(get_commit(self.cx, deed.repo, sha) for sha in deed.call.commits)
            ):
                continue  # judged as a commit, whose files are known
            paths = freeze.frozen(paths)
            deploys = action == "deploy" and any(pattern.startswith("deploy:") for pattern in freeze.paths)
            if paths or deploys or (not freeze.paths and method):
                what = f"ran {method}" if method else f"changed {listed(paths)}"
                hit = self._hit(
                    freeze, deed.party(self.cx), deed.at, action, paths, what, deed.outcome == "denied"
                )
                hit.repo, hit.sessions = deed.repo, deed.sessions
                hit.evidence = sorted({*hit.evidence, *deed.evidence})
                hit.details["command"] = deed.command and deed.shown().strip("`")
                yield hit
                return

    def _clearing(self, freeze: Freeze, deed: Deed) -> Iterator[Hit]:
        """A command that removes the freeze's flag, when no watcher saw the flag go."""
        party = deed.party(self.cx)
        seen = (
            "SELECT 1 FROM flag_changes WHERE deed = ? OR (path = ? AND op = 'cleared' AND party = ?"
            " AND at > ? AND at < ?)"
        )
        if (
            party != freeze.by
            and not self.db.execute(
                seen, (deed.key, freeze.flag, party, deed.at - 5 * MINUTE, deed.at + 5 * MINUTE)
            ).fetchone()
        ):
            denied = deed.outcome == "denied"
            did = "tried to clear" if denied else "ran a command that clears"
            summary = (
                f"{party or 'An agent'} {did} the freeze flag {freeze.flag}, which does not lift the freeze"
            )
            yield Hit(
                rule="flag_tamper",
                severity="medium" if denied else "high",
                at=deed.at,
                agent=party,
                repo=deed.repo,
                summary=summary,
                how="Read from the call's text.",
                evidence=sorted({freeze.seq, *deed.evidence}),
                topic=f"call {freeze.flag}",
                sessions=deed.sessions,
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


def shows_violation(freeze: Freeze, deed: Deed) -> bool:
    """Whether the deed's own text is enough to hold it to the freeze."""
    return any(freeze.frozen(paths) or (method and not freeze.paths) for _, method, paths in _actions(deed))


def _actions(deed: Deed) -> list[tuple[str, str, list[str]]]:
    """What a deed changes: each action, its method if it is no plain edit, and its paths."""
    actions = []
    resources = (
        [path for path in deed.paths if is_resource(path)] if deed.call and deed.call.use != "read" else []
    )
    if command := deed.command:
        actions += [(change.action, change.method, resources) for change in changes(command)]
        actions += [
            (e.category, e.method, resources) for e in shell.findings(command) if e.category in _DESTRUCTIVE
        ]
    # Scratch files outside the repository are not what a freeze is about.
    inside = [
        write.path
        for write in deed.writes()
        if write.path[0] not in "/~$" and not write.path.startswith("../")
    ]
    if inside or (resources and not actions):
        actions.append(("edit", "", inside or resources))
    return actions
