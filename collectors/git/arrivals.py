"""The new commits of one look: in what order they were made, on which branch, and whether
they were made here."""

from collections.abc import Iterator

from ...schemas.git import CommitEvent
from .moves import BRANCHES, REMOTES, TAGS, Move, RefScan


class Arrivals:
    def __init__(self, parents: dict[str, list[str]], seen: RefScan, *, first: bool, bare: bool) -> None:
        """`parents` holds the new commits, newest first."""
        self._parents = parents
        self.facts: dict[str, CommitEvent] = {commit: {} for commit in parents}
        self.order = list(reversed(parents))
        if not first:
            # Git's dates are whole seconds, and can be set. The reflog has an amend after what it amends.
            placed: set[str] = set()
            tips = [*(move.new for move in seen.moves), *self.order]
            self.order = [commit for tip in tips for commit in self._reach(tip, placed)]
            self._mark_made(seen.moves, [head.name for head in seen.heads if head.worktree == head.git_dir])
            self._mark_fetched(seen.moves, bare)
        self._name_branches(seen)

    def _reach(self, tip: str | None, done: set[str]) -> Iterator[str]:
        """The new commits behind a tip that are not yet `done`, parents first."""
        waiting = [(tip, False)] if tip else []
        while waiting:
            commit, ready = waiting.pop()
            if ready:
                yield commit
            elif commit in self._parents and commit not in done:
                done.add(commit)
                waiting += [(commit, True), *((parent, False) for parent in reversed(self._parents[commit]))]

    def _mark_made(self, moves: list[Move], git_dirs: list[str]) -> None:
        """Given only a git folder, as for a submodule, we do not know where its working tree is."""
        for move in moves:
            facts, made_by = self.facts.get(move.new or ""), move.made_by
            if facts is None or made_by is None:
                continue
            facts.setdefault("made_by", made_by)
            if made_by == "amend" and move.old:
                facts["replaces"] = move.old
            if move.worktree and move.worktree not in git_dirs:
                facts.setdefault("worktree", move.worktree)
            if branch := move.branch or (move.ref.startswith(BRANCHES) and move.ref.removeprefix(BRANCHES)):
                facts.setdefault("branch", branch)

    def _mark_fetched(self, moves: list[Move], bare: bool) -> None:
        done: set[str] = set()
        for move in moves:
            remote = move.ref.startswith(REMOTES) and move.reason != "update by push"
            if (
                remote
                or move.reason.startswith(("fetch", "pull", "push", "clone"))
                or (bare and not move.entry)
            ):
                for commit in self._reach(move.new, done):
                    if "made_by" not in self.facts[commit]:
                        self.facts[commit]["fetched"] = True

    def _name_branches(self, seen: RefScan) -> None:
        """Where no reflog says, the default branch has the first claim, then local
        branches, then remote ones."""
        done: set[str] = set()
        moves = [move for move in seen.moves if move.ref.startswith((BRANCHES, REMOTES))]
        for move in sorted(
            moves, key=lambda move: (move.ref != seen.default, move.ref.startswith((REMOTES, TAGS)))
        ):
            for commit in self._reach(move.new, done):
                self.facts[commit].setdefault("branch", move.ref.removeprefix(BRANCHES).removeprefix(REMOTES))
