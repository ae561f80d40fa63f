"""How a commit reached the default branch."""

import re
from bisect import bisect_left

from ...index.context import Context
from .graph import Graph
from .model import Commit
from .reading import default_tip
from .store import commit_at

_PULL_REQUEST = re.compile(r"^Merge pull request #(\d{1,9}) |\(#(\d{1,9})\)$")


def pull_request_of(commit: Commit) -> int | None:
    """As a forge writes it in the subject of a merge or a squash."""
    found = _PULL_REQUEST.search(commit.subject)
    return int(found[1] or found[2]) if found else None


def landing_of(cx: Context, commit: Commit) -> Commit | None:
    """The step of the default branch's first-parent history that brought a commit in. That may be itself."""
    graph, tip = Graph.of(cx), default_tip(cx, commit.repo)
    if tip is None or not graph.reaches(tip, commit.seq):
        return None
    steps = range(graph[tip].depth + 1)
    depth = bisect_left(
        steps, True, key=lambda depth: _holds(graph, graph.at_depth(graph[tip], depth).id, commit.seq)
    )
    return commit_at(cx.db, graph.at_depth(graph[tip], depth).id)


def _holds(graph: Graph, step: int, commit: int) -> bool:
    return graph[step].generation >= graph[commit].generation and graph.reaches(step, commit)
