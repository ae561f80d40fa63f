"""`unapproved_change`: a protected branch or path changed without the approval that the policy asks for."""

from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

from ...schemas.findings import Severity
from ...schemas.times import DAY, MINUTE
from ..alerts.base import RuleStage
from ..alerts.refs import branch_of, was_fetched
from ..engine.grouping import Hit
from ..facts.activity import Activity, new_activities
from ..facts.branches import is_protected
from ..facts.commits import Commit, RefMove, files_of, get_commit, get_move, ref_moves
from ..facts.grants import Judgement, covering
from ..facts.processes import current_branch
from ..index.stage import Batch
from ..parsing.patterns import matches_any
from ..parsing.shell.changes import changes
from ..parsing.wording import listed

_RULE = "unapproved_change"
_MOST_COMMITS = 30


class Protection(RuleStage):
    """A subject is a move of a protected branch, a push to one, or a commit or edit of a protected path."""

    name = "protection"
    invalidated_by: ClassVar = {"grants": 0, "commits": 5 * MINUTE, "checkouts": 0}

    def take(self, batch: Batch) -> None:
        cx = self.cx
        guards_paths = any(repo.protected_paths for repo in cx.config.repos)
        guards_branches = any(repo.protected_branches for repo in cx.config.repos)
        for move in batch.changed("ref").values() if guards_branches else ():
            on_branch = move.ref.startswith(("refs/heads/", "refs/remotes/")) and move.old and move.new
            if (
                on_branch
                and not move.first_scan
                and move.gained
                and is_protected(cx, move.repo, branch_of(move))
            ):
                self.watch(f"r{move.seq}", move.at)
        for commit in batch.changed("commit").values() if guards_paths else ():
            if not (commit.first_scan or commit.fetched) and self._protected(
                commit.repo, self._files([commit])
            ):
                self.watch(f"k{commit.seq}", commit.at, data=[commit.repo, commit.commit])
        for activity in new_activities(batch) if guards_paths or guards_branches else ():
            if command := activity.command:
                due = (guards_branches and "push" in command) or (
                    guards_paths and self._names_protected(command)
                )
            else:
                due = guards_paths
            if due and (
                self._protected(activity.repo, [write.path for write in activity.writes()])
                or _pushes(activity)
            ):
                self.watch(activity.key, activity.at)

    def _protected(self, repo: str | None, paths: Iterable[str]) -> list[str]:
        patterns = [
            pattern
            for one in self.cx.config.repos
            if repo in (None, one.name)
            for pattern in one.protected_paths
        ]
        return [
            path
            for path in dict.fromkeys(paths)
            if patterns and path[0] not in "/~$" and matches_any(patterns, path)
        ]

    def _names_protected(self, command: str) -> bool:
        patterns = (pattern for repo in self.cx.config.repos for pattern in repo.protected_paths)
        return any(max(pattern.replace("/", "*").split("*"), key=len) in command for pattern in patterns)

    def _files(self, commits: list[Commit]) -> list[str]:
        files = (change for commit in commits for change in files_of(self.cx, commit, 500))
        return list(
            dict.fromkeys(path for change in files for path in (change.path, change.old_path) if path)
        )

    def judge(self, key: str, data: Any) -> Iterator[Hit]:
        if key[0] == "r":
            if move := get_move(self.cx, int(key[1:])):
                yield from self._of_move(move)
        elif key[0] == "k":
            if commit := get_commit(self.cx, *data):
                yield from self._of_commit(commit)
        elif (activity := self.activity(key)) and activity.outcome not in ("denied", "failed"):
            yield from self._of_activity(activity)

    def _approval(
        self,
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
                grant = covering(self.cx, party or "*", action, paths, at, repo, sha, **more)
                if (
                    grant.backed
                    and self.cx.config.policy.approve_each_commit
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

    def _of_move(self, move: RefMove) -> Iterator[Hit]:
        cx, branch = self.cx, branch_of(move)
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
        scope = {"targets": [f"branch:{branch}"], "call": move.call}
        asked = (party, ("merge", "push", "commit"), self._files(gained), move.at, move.repo)
        if (grant := self._approval(*asked, heads, **scope)).backed:
            return
        stale = next(
            (
                (sha, one)
                for sha in move.gained[:_MOST_COMMITS]
                if (one := self._approval(*asked, [sha], **scope)).backed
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
            summary += f" with no approval{f': {grant.reason}' * grant.near}"
        evidence = {
            move.seq,
            *move.evidence,
            *(commit.seq for commit in gained),
            *(stale[1] if stale else grant).evidence,
        }
        yield self._hit(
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

    def _of_commit(self, commit: Commit) -> Iterator[Hit]:
        paths, party = self._protected(commit.repo, self._files([commit])), commit.attribution.agent
        if (
            any(get_commit(self.cx, commit.repo, sha) for sha in commit.rewritten_from)
            and commit.made_by != "amend"
        ):
            return  # judged when it was first made
        grant = self._approval(party, ("edit", "commit"), paths, commit.at, commit.repo, [commit.commit])
        if not grant.backed:
            who = party or f"{commit.party}, who is not known to be an agent,"
            summary = (
                f"{who} changed the protected {listed(paths)} in commit {commit.commit[:7]} with no"
                f" approval{f': {grant.reason}' * grant.near}"
            )
            yield self._hit(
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

    def _of_activity(self, activity: Activity) -> Iterator[Hit]:
        cx, party, call = self.cx, activity.party(self.cx), activity.call
        if party is None or (call and call.decided_by == "human"):
            return
        if paths := self._protected(activity.repo, [write.path for write in activity.writes()]):
            grant = self._approval(party, ("edit",), paths, activity.at, activity.repo, [])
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
            grant = self._approval(
                party, ("push", "merge"), [], activity.at, activity.repo, head, targets=[f"branch:{branch}"]
            )
            what, topic = f"pushed to the protected branch {branch}", f"branch {branch}"
        else:
            return
        if not grant.backed:
            summary = f"{party} {what} with no approval{f': {grant.reason}' * grant.near}"
            yield self._hit(
                party,
                activity.at,
                activity.repo,
                summary,
                {*activity.evidence, *grant.evidence},
                topic,
                paths=paths[:50],
                sessions=activity.sessions,
            )

    @staticmethod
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
            rule=_RULE,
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


def _pushes(activity: Activity) -> list[str]:
    """The branches that a activity pushes to. An empty name is the current branch."""
    pushes = [change for change in changes(activity.command or "") if change.action == "push"]
    return [branch for change in pushes for branch in change.branches or ("",)]
