"""Landings: the steps of a branch's first-parent history, each with the commits that it brought in."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from heapq import heappop, heappush

from ....schemas.times import FOREVER
from ...index.context import Context
from ...parsing.regexes import lazy_regex
from ...parsing.wording import distinct
from .graph import Graph
from .model import Commit, RefMove
from .reading import message_of
from .refs import branch_tips, default_branch, moves_of, was_fetched
from .store import commit_at, commits_at, select_commits, seq_of

_NUMBER = r"([1-9]\d{0,8})"
_IN_SUBJECT = lazy_regex(
    rf"^Merge pull request #{_NUMBER} |^Merged PR {_NUMBER}:|^Pull request #{_NUMBER}:|^Auto merge of #{_NUMBER} "
    rf"|\((?:pull request )?[#!]{_NUMBER}\)(?: from \S+ into \S+| \[[\w ]+\])?$"
)
"""As GitHub, Azure DevOps, Bitbucket, bors, Gitea and GitLab write it."""
_IN_BODY = lazy_regex(rf"^See merge request \S*!{_NUMBER}$", re.M)


@dataclass(slots=True)
class Landing:
    step: Commit
    branch: str
    commits: list[Commit]
    """All that it brought in, parents before children. The last is the step itself."""
    move: RefMove | None
    """The push or the update of the branch, if that was seen here."""

    @property
    def at(self) -> int:
        return self.move.at if self.move else self.step.claimed


def pull_request_of(cx: Context, commit: Commit) -> int | None:
    """As a forge writes it in the message of a merge or a squash."""
    found = _IN_SUBJECT.search(commit.subject)
    if not found and commit.is_merge:
        found = _IN_BODY.search(message_of(cx, commit))
    return int(found[found.lastindex or 1]) if found else None


def title_of(cx: Context, step: Commit) -> str:
    """A forge's subject for a merge names only the branch. The pull request's title follows it."""
    if (
        step.is_merge
        and step.subject.startswith(("Merge pull request #", "Merge branch ", "Merged in "))
        and pull_request_of(cx, step)
    ):
        lines = distinct(line.strip() for line in message_of(cx, step)[:2000].split("\n"))
        if lines[1:] and not _IN_BODY.match(lines[1]):
            return lines[1][:300]
    return step.subject


class Mainline:
    """The first-parent history of one branch."""

    def __init__(self, cx: Context, repo: str, branch: str, refs: dict[str, int]) -> None:
        """`refs` has the local branch and then the remote's, each with the `seq` of its tip."""
        self._cx, self._graph, self.repo, self.branch = cx, Graph.of(cx), repo, branch
        *others, (self._ref, tip) = refs.items()
        # What is not pushed yet counts. If the two have parted, the remote's history is the one that others share.
        self._tip = self._graph[next((ahead for _, ahead in others if self._holds(ahead, tip)), tip)]

    @classmethod
    def of(cls, cx: Context, repo: str, branch: str | None = None) -> "Mainline | None":
        """By default, of the default branch. None if there is no such branch on record."""
        if (branch := branch or default_branch(cx, repo)) is None:
            return None
        tips = branch_tips(cx, repo)
        remotes = [f"refs/remotes/origin/{branch}", f"refs/remotes/{branch}"]
        remotes += sorted(ref for ref in tips if ref.split("/", 3)[1::2] == ["remotes", branch])
        names = [f"refs/heads/{branch}", next((ref for ref in remotes if ref in tips), "")]
        refs = {ref: seq for ref in names if ref in tips and (seq := seq_of(cx.db, repo, tips[ref]))}
        return cls(cx, repo, branch, refs) if refs else None

    @property
    def last_date(self) -> int:
        return self._date_at(self._tip.depth)

    def start_of_last(self, steps: int, until: int) -> int | None:
        """About when the last so many steps up to a time began. None if there are no more than that."""
        before = bisect_right(range(self._tip.depth + 1), until, key=self._date_at)
        return self._date_at(before - steps) if before > steps else None

    def _date_at(self, depth: int) -> int:
        return commit_at(self._cx.db, self._graph.at_depth(self._tip, depth).id).claimed

    def landings(
        self, since: int = -FOREVER, until: int = FOREVER, *, only_merges: bool = False
    ) -> list[Landing]:
        """Newest step first."""
        query = """WITH RECURSIVE line AS (
                SELECT id, parent, depth, others FROM commit_graph WHERE id = ?
                UNION ALL SELECT g.id, g.parent, g.depth, g.others FROM commit_graph g JOIN line ON g.id = line.parent)
            SELECT id, depth, claimed FROM line JOIN commits ON seq = id WHERE others NOTNULL OR NOT ?"""
        moves = dict(self._moves(since, self._tip.depth))
        steps = [
            (id, moves.get(depth))
            for id, depth, claimed in self._cx.db.execute(query, (self._tip.id, only_merges))
            if since <= (move.at if (move := moves.get(depth)) else claimed) <= until
        ]
        return self._landings(steps)

    def landing_of(self, commit: Commit) -> Landing | None:
        """The step that brought a commit in, which may be itself."""
        graph = self._graph
        if commit.repo != self.repo or not self._holds(self._tip.id, commit.seq):
            return None
        depth = bisect_left(
            range(self._tip.depth + 1),
            True,
            key=lambda depth: self._holds(graph.at_depth(self._tip, depth).id, commit.seq),
        )
        step = commit_at(self._cx.db, graph.at_depth(self._tip, depth).id)
        return self._landings([(step.seq, dict(self._moves(step.claimed, depth)).get(depth))])[0]

    def steps_naming(self, number: int) -> list[Commit]:
        """Those whose message gives this pull request's number, oldest first."""
        clauses = "JOIN commit_claims USING (seq) WHERE repo = ? AND message GLOB ? ORDER BY seq"
        found = select_commits(self._cx.db, clauses, (self.repo, f"*[#! ]{number}*"))
        return [
            one
            for one in found
            if pull_request_of(self._cx, one) == number and self.depth_of(one.seq) is not None
        ]

    def steps_before(self, step: Commit, most: int) -> Iterator[Commit]:
        node = self._graph[step.seq]
        while node.parent and (most := most - 1) >= 0:
            node = self._graph[node.parent]
            yield commit_at(self._cx.db, node.id)

    def depth_of(self, seq: int | None) -> int | None:
        """None for a commit that is no step of this branch."""
        depth = self._graph[seq].depth if seq else None
        return depth if depth is not None and self._graph.at_depth(self._tip, depth).id == seq else None

    def _holds(self, newer: int, older: int) -> bool:
        return self._graph[newer].generation >= self._graph[older].generation and self._graph.reaches(
            newer, older
        )

    def _moves(self, since: int, deepest: int) -> Iterator[tuple[int, RefMove]]:
        """Each depth that the branch was seen to reach by an act here. After a fetch, git's date says more."""
        reached = -1
        for move in moves_of(self._cx, self.repo, self._ref, since):
            old, new = (
                self.depth_of((sha and seq_of(self._cx.db, self.repo, sha)) or None)
                for sha in (move.old, move.new)
            )
            if new is None:
                continue
            if old is not None and not (move.first_scan or was_fetched(move)):
                yield from ((depth, move) for depth in range(max(old, reached) + 1, new + 1))
            if (reached := max(reached, new)) >= deepest:
                return

    def _landings(self, steps: list[tuple[int, RefMove | None]]) -> list[Landing]:
        commits = commits_at(self._cx.db, [id for id, _ in steps])
        brought = {id: self._brought_in(id) for id, step in commits.items() if step.is_merge}
        commits |= commits_at(self._cx.db, [id for ids in brought.values() for id in ids])
        return [
            Landing(commits[id], self.branch, [commits[one] for one in (*brought.get(id, ()), id)], move)
            for id, move in steps
        ]

    def _brought_in(self, merge: int) -> list[int]:
        """The commits that its other parents reach and its first does not, parents before children."""
        graph, found = self._graph, []
        was_there: dict[int, bool] = {}
        waiting: list[tuple[int, int]] = []
        new: set[int] = set()

        def reach(id: int | None, there: bool) -> None:
            if id is None:
                return
            if id not in was_there:
                heappush(waiting, (-graph[id].generation, id))
            was_there[id] = there or was_there.get(id, False)
            new.discard(id) if was_there[id] else new.add(id)

        reach(graph[merge].parent, True)
        for other in graph[merge].other_parents:
            reach(other, False)
        # A commit is taken after all its children, so by then it is known whether the first parent reaches it.
        while new:
            node = graph[heappop(waiting)[1]]
            if node.id in new:
                new.remove(node.id)
                found.append(node.id)
            for parent in (node.parent, *node.other_parents):
                reach(parent, was_there[node.id])
        return found[::-1]
