"""Commits and ref moves: who made each, what it rewrites, and whose lines it removed."""

from ....intake.hashes import TRIVIAL
from .model import Codeowners, Commit, FileChange, RefMove, Removal, split_hashes
from .reading import (
    changes_to,
    codeowners_at,
    commits_between,
    equivalents,
    files_of,
    get_commit,
    is_ancestor,
    line_owner,
    message_of,
    predecessors,
    removed_lines,
    repos,
    successors,
    surviving_lines,
)
from .refs import branch_tips, get_move, ref_moves

__all__ = [
    "TRIVIAL", "Codeowners", "Commit", "FileChange", "RefMove", "Removal", "branch_tips", "changes_to",
    "codeowners_at", "commits_between", "equivalents", "files_of", "get_commit", "get_move", "is_ancestor",
    "line_owner", "message_of", "predecessors", "ref_moves", "removed_lines", "repos", "split_hashes",
    "successors", "surviving_lines",
]  # fmt: skip
