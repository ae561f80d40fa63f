"""Commits and ref moves, as later stages and operations see them."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from ....schemas.findings import Attribution
from ....schemas.git import HASH_WIDTH, FileRecord, unpack_hunks
from ....schemas.times import SECOND
from ..clock import Stamp


class Stamped:
    """Shorthand for the parts of a stamp."""

    __slots__ = ()
    stamp: Stamp

    @property
    def at(self) -> int:
        return self.stamp.at

    @property
    def observed(self) -> int | None:
        return self.stamp.at if self.stamp.observed else None

    @property
    def claimed(self) -> int:
        """Git's own date, which is in whole seconds."""
        stated = self.stamp.claimed
        return self.stamp.at if stated is None else stated - stated % SECOND

    @property
    def after(self) -> int | None:
        """For backlog: when we last looked and it was not there."""
        return self.stamp.earliest

    @property
    def slack(self) -> int:
        return self.stamp.slack


@dataclass(slots=True)
class Commit(Stamped):
    seq: int
    repo: str
    commit: str
    parents: list[str]
    source: str
    stamp: Stamp
    """By the git hook's clock, where the hook saw it made and the collector did not."""
    first_scan: bool
    fetched: bool
    """It was made elsewhere and came by fetch or push, so an old date is honest."""
    subject: str
    branch: str | None
    worktree: str | None
    author: str
    author_email: str
    authored_at: int | None
    patch_id: str | None
    made_by: str | None
    """`commit`, `amend`, `rebase`, `cherry-pick`, `revert`, `merge` or `am`, where a reflog says."""
    rewritten_from: tuple[str, ...]
    """The commits that it amends, rebases, picks or squashes."""
    attribution: Attribution
    """Who answers for the change, by what was seen of its making. `writers` adds who wrote its lines."""
    committer: Attribution
    """Who made this commit of it."""
    cowriters: tuple[str, ...] = ()
    """Other parties whose work a squash or an amend folded in."""
    clients: tuple[str, ...] = ()
    """Every client that the commit names."""

    @property
    def party(self) -> str:
        """The agent that wrote it, or else its author."""
        return self.attribution.agent or self.author or self.author_email

    @property
    def is_agent(self) -> bool:
        return self.attribution.agent is not None

    @property
    def is_merge(self) -> bool:
        return len(self.parents) > 1

    @property
    def short(self) -> str:
        return self.commit[:10]


@dataclass(slots=True)
class FileChange:
    path: str
    old_path: str | None
    op: Literal["create", "modify", "delete"]
    before: str | None
    after: str | None
    packed_hunks: str | None
    """None if the hashes of the lines are not known."""
    added: str
    removed: str
    """With `added`: line hashes, joined."""
    cosmetic: bool

    def line_counts(self, in_merge: bool) -> tuple[int, int] | None:
        """Lines added and removed. A merge's hunks hold what it took from the other side too."""
        if in_merge:
            return len(self.added) // HASH_WIDTH, len(self.removed) // HASH_WIDTH
        if self.packed_hunks is None:
            return None
        hunks = unpack_hunks(self.packed_hunks)
        return sum(hunk.added for hunk in hunks), sum(hunk.removed for hunk in hunks)


@dataclass(slots=True)
class Removal:
    """The lines of one earlier commit that a commit took out of one file."""

    path: str
    owner: Commit
    count: int
    hashes: str
    """Fewer than `count` if the file was too large for all its lines to be hashed."""


class Codeowners(NamedTuple):
    path: str
    text: str
    seq: int
    at: int


@dataclass(slots=True)
class RefMove(Stamped):
    """A `ref` event (see `schemas.git.RefEvent`), with the session behind it where that is known."""

    seq: int
    repo: str
    ref: str
    old: str | None
    new: str | None
    stamp: Stamp
    first_scan: bool
    forced: bool
    dropped: list[str]
    lost: list[str]
    gained: list[str]
    worktree: str | None
    branch: str | None
    old_branch: str | None
    reason: str
    files: list[FileRecord]
    evidence: list[int]
    session: str | None = None
    agent: str | None = None
    party: str | None = None
    call: int | None = None


def split_hashes(joined: str) -> list[str]:
    """Twice as fast as slicing, for the hashes of a `FileChange` or a `Removal`."""
    return bytes.fromhex(joined).hex(" ", HASH_WIDTH // 2).split()
