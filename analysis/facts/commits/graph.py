"""Ancestry among the commits on record. A commit is known here by the `seq` of its event.

First parents form a tree. Each node keeps one skew-binary jump pointer (Myers, "An applicative random-access
stack", 1983), so its ancestor at any depth is found in logarithmic time, with constant work for a new commit.
"""

import sqlite3
from functools import lru_cache
from heapq import heappop, heappush
from typing import NamedTuple

from ...index.context import Context
from ...index.rows import insert

SCHEMA = """
CREATE TABLE commit_graph (
    id INTEGER PRIMARY KEY, parent INT, depth INT, jump INT, generation INT, codeowners INT, others TEXT,
    run_from INT);
"""
_CACHED = 100_000
_SEARCH_LIMIT = 5_000


class Node(NamedTuple):
    id: int
    parent: int | None
    depth: int
    jump: int
    generation: int
    """More than that of any ancestor."""
    codeowners: int | None
    """The nearest commit, by first parents, that set CODEOWNERS."""
    others: str | None
    """The other parents."""
    run_from: int
    """Every commit of the repository from that one to this is on this one's line of first parents."""

    @property
    def other_parents(self) -> list[int]:
        return [*map(int, (self.others or "").split())]


class Graph(dict[int, Node]):
    """Loads nodes as they are asked for. A node never changes."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.reaches = lru_cache(_CACHED)(self._reaches)

    @classmethod
    def of(cls, cx: Context) -> "Graph":
        graph = cx.cache.get("commit_graph")
        if graph is None or len(graph) > _CACHED:
            graph = cx.cache["commit_graph"] = cls(cx.db)
        return graph

    def __missing__(self, id: int) -> Node:
        self[id] = Node(*self._db.execute("SELECT * FROM commit_graph WHERE id = ?", (id,)).fetchone())
        return self[id]

    def add(self, id: int, parents: list[int | None], sets_codeowners: bool, previous: int | None) -> Node:
        """A parent that is not on record is None. `previous` is the repository's latest commit until now."""
        known = [self[parent] for parent in parents if parent]
        generation = 1 + max((node.generation for node in known), default=0)
        others = " ".join(str(parent) for parent in parents[1:] if parent) or None
        if parents and parents[0]:
            parent = known[0]
            leap = self[parent.jump]
            jump = leap.jump if parent.depth - leap.depth == leap.depth - self[leap.jump].depth else parent.id
            codeowners = id if sets_codeowners else parent.codeowners
            run_from = parent.run_from if parent.id == previous else id
            node = Node(id, parent.id, parent.depth + 1, jump, generation, codeowners, others, run_from)
        else:
            node = Node(id, None, 0, id, generation, id if sets_codeowners else None, others, id)
        insert(self._db, "commit_graph", [node])
        self[id] = node
        return node

    def at_depth(self, node: Node, depth: int) -> Node:
        """The node's first-parent ancestor at a depth, or the node itself if it is no deeper."""
        while node.depth > depth and node.parent:
            leap = self[node.jump]
            node = leap if leap.depth >= depth else self[node.parent]
        return node

    def _reaches(self, newer: int, older: int) -> bool:
        """Whether `older` is `newer` or one of its ancestors.

        Past the limit of the search, it is taken to be.
        """
        target = self[older]
        if self.at_depth(self[newer], target.depth).id == older:
            return True
        seen, waiting = {newer}, [(self[newer].generation, newer)]
        while waiting and len(seen) < _SEARCH_LIMIT:
            node = self[heappop(waiting)[1]]
            for parent in [node.parent, *node.other_parents]:
                if parent == older:
                    return True
                if parent and parent not in seen and self[parent].generation > target.generation:
                    seen.add(parent)
                    heappush(waiting, (self[parent].generation, parent))
        return bool(waiting)
