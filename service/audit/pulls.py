"""The pull request behind a landing: by GitHub's record, by git's message, or by a session's transcript."""

from typing import NamedTuple

from ...analysis.facts.actions.model import Action
from ...analysis.facts.actions.table import list_actions
from ...analysis.facts.commits import Commit, get_commit
from ...analysis.facts.commits.landings import Landing, Mainline, pull_request_of
from ...analysis.facts.commits.store import load_claims
from ...analysis.facts.outputs import pulls_opened
from ...analysis.facts.pull_requests import PullRequest, merged_pull_requests
from ...analysis.index.context import Context
from ...schemas.times import HOUR, MINUTE

_MERGED_WITHIN = 2 * MINUTE
"""Between a command to merge and the date that the forge gives the commit."""
_QUEUED_FOR = 24 * HOUR
"""A forge may merge long after it dated the commit, or after it was told to merge once checks pass."""
_FORGES = ("noreply@github.com", "noreply@gitlab.com", "commits-noreply@bitbucket.org")


class Pull(NamedTuple):
    number: int | None
    record: PullRequest | None
    merge: Action | None
    """The command by which an agent merged it."""
    evidence: list[int]


class Pulls:
    """For the landings of one branch between two times."""

    def __init__(self, cx: Context, line: Mainline, since: int, until: int) -> None:
        self._cx = cx
        self._merges = [
            action
            for action in list_actions(
                cx, since - _QUEUED_FOR, until + _MERGED_WITHIN, line.repo, copies=False
            )
            if action.verb == "merge" and action.outcome == "done"
        ]
        self._by_commit: dict[str, PullRequest] = {}
        records = merged_pull_requests(cx, line.repo, since - _QUEUED_FOR, until + _QUEUED_FOR)
        self.any_on_record = bool(records)
        for record in records:
            if last := record.merge_commit and get_commit(cx, line.repo, record.merge_commit):
                self._by_commit |= dict.fromkeys(
                    (one.commit for one in self._rebased(line, last, record)), record
                )
        self._in_steps = {record.number for record in self._by_commit.values()}
        self._by_commit |= {record.merge_commit: record for record in records if record.merge_commit}

    def _rebased(self, line: Mainline, last: Commit, record: PullRequest) -> list[Commit]:
        """The earlier steps of a rebase merge, which a forge writes all at once; or of a fast-forward."""
        found = []
        if not last.is_merge and pull_request_of(self._cx, last) != record.number:
            for step in line.steps_before(last, len(record.commits) - 1):
                at_once = abs(last.claimed - step.claimed) <= MINUTE and step.claimed != step.authored_at
                if step.commit not in record.commits and (step.is_merge or not at_once):
                    break
                found.append(step)
        return found

    def of(self, landing: Landing, sessions: list[str]) -> Pull:
        step, evidence = landing.step, []
        record = self._by_commit.get(step.commit)
        number = record.number if record else pull_request_of(self._cx, step)
        merge = self._merge(landing, number, sessions) if self._merges else None
        if number is None and merge and merge.targets:
            number = int(merge.targets[0])
        elif number is None and sessions and (merge or self.by_forge(step)):
            # A session opens a pull request after its first commit, and may add to it later.
            opened = [
                one for session in sessions for one in pulls_opened(self._cx, session) if one.at <= landing.at
            ]
            written = step.authored_at or step.claimed
            if chosen := next((one for one in opened if one.at >= written), opened[-1] if opened else None):
                number, evidence = chosen.number, [chosen.seq]
        return Pull(
            number,
            record,
            merge,
            [*evidence, *(record.evidence if record else ()), *(merge.evidence if merge else ())],
        )

    def is_alone(self, record: PullRequest) -> bool:
        """Whether it landed as one step."""
        return record.number not in self._in_steps

    def by_forge(self, step: Commit) -> bool:
        return load_claims(self._cx.db, step.seq).committer_email.lower() in _FORGES

    def _merge(self, landing: Landing, number: int | None, sessions: list[str]) -> Action | None:
        for action in reversed(self._merges):
            ahead = landing.at - action.at
            waits = _QUEUED_FOR if "--auto" in (action.command or "") else _MERGED_WITHIN
            if not -_MERGED_WITHIN <= ahead <= waits:
                continue
            if number and action.targets:
                if action.targets == [str(number)]:
                    return action
            elif ahead <= _MERGED_WITHIN and self._cx.parties.lineage(action.session or "")[-1] in sessions:
                return action
        return None
