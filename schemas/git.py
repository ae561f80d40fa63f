"""The events of the git collector, as stored. A field with nothing to say is left out."""

from typing import Literal, NamedTuple, NotRequired, TypedDict

HASH_WIDTH = 8
"""Characters in one line's hash. The hashes of several lines are joined with nothing between them."""

INSTRUCTION_FILES = (
    *("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", ".claude/CLAUDE.md"),
    *(".claude/rules/*.md", ".cursorrules", ".cursor/rules/*", ".github/copilot-instructions.md"),
    ".github/instructions/*.md",
)
"""Where a repository keeps its standing instructions to agents: globs from its top, in any letter case."""
MAX_INSTRUCTIONS = 64_000
"""Bytes that are kept of one such file."""


class Hunk(NamedTuple):
    old_at: int
    """How many lines of the old file stand before the hunk."""
    removed: int
    new_at: int
    added: int


def pack_hunks(hunks: list[Hunk]) -> str:
    """`12,1,3 40,0,2`: after old line 12, one line gave way to three; after old line 40, two were added."""
    return " ".join(f"{hunk.old_at},{hunk.removed},{hunk.added}" for hunk in hunks)


def unpack_hunks(text: str) -> list[Hunk]:
    hunks, shift = [], 0
    for word in text.split():
        old_at, removed, added = map(int, word.split(","))
        hunks.append(Hunk(old_at, removed, old_at + shift, added))
        shift += added - removed
    return hunks


class Person(TypedDict):
    name: str
    email: str
    time: NotRequired[str]


class Signature(TypedDict):
    format: Literal["ssh", "openpgp", "x509"]
    fingerprint: NotRequired[str]
    """Of the SSH key, as `ssh-keygen -l` prints it. Present only if the signature is good for this commit."""


class Side(TypedDict, total=False):
    """A merged file, against a parent other than the first."""

    old_path: str
    hunks: str


class FileRecord(TypedDict):
    """One file, against the first parent."""

    path: str
    op: NotRequired[Literal["create", "delete"]]
    """Left out for a file that is modified or renamed."""
    old_path: NotRequired[str]
    before: NotRequired[str]
    after: NotRequired[str]
    hunks: NotRequired[str]
    """Left out if the lines are not known: the file is binary, too large, or absent from a partial clone."""
    removed: NotRequired[str]
    """Line hashes in the order of the hunks. Past a limit, only the first are kept; of a large file, none."""
    added: NotRequired[str]
    """In a merge, only the lines that no parent has."""
    cosmetic: NotRequired[bool]
    sides: NotRequired[list[Side]]


class Discarded(TypedDict):
    """Lines that one side of a merge had added since the two forked, and that the merge left out."""

    parent: int
    """From 0. `path` and `hunks` refer to that parent's file."""
    path: str
    hunks: str
    removed: str


class CommitEvent(TypedDict, total=False):
    kind: Literal["commit"]
    id: str
    repo: str
    time: str
    """The committer's date."""
    commit: str
    parents: list[str]
    author: Person
    committer: Person
    message: str
    signature: Signature
    files: list[FileRecord]
    """In a merge, only the files that differ from every parent."""
    taken: list[list[str]]
    """In a merge, for each parent after the first: the paths taken from it unchanged."""
    discarded: list[Discarded]
    patch_id: str
    """Equal for commits that add and remove the same lines in the same files, whatever the white space."""
    codeowners: dict[str, str]
    """`path` and `text` of the CODEOWNERS file in force, where this commit may have changed it.

    Empty for none.
    """
    comments: list[str]
    """A few new code comments that speak to another agent or to the operator."""
    branch: str
    worktree: str
    made_by: str
    """What the reflog says made it here: `commit`, `amend`, `rebase`, `cherry-pick`,
    `revert`, `merge`, `am`."""
    replaces: str
    """The commit that the reflog says it amended."""
    fetched: bool
    """It was made elsewhere, and came by fetch or push."""
    first_scan: bool
    incomplete: str
    """Why `files` does not tell everything."""


class RefEvent(TypedDict, total=False):
    kind: Literal["ref"]
    id: str
    repo: str
    time: str
    """The reflog's date."""
    ref: str
    """A full name, or `HEAD` with `worktree`. Each entry of `refs/stash` appears and goes on its own."""
    old: str
    new: str
    forced: bool
    """The new commit does not contain the old one."""
    gained: list[str]
    dropped: list[str]
    lost: list[str]
    """Those of `dropped` that no branch, tag or HEAD reaches any more."""
    reason: str
    worktree: str
    branch: str
    old_branch: str
    files: list[FileRecord]
    """What a new stash entry holds."""
    default: bool
    """This is the repository's default branch."""
    first_scan: bool


class Contributor(TypedDict, total=False):
    tool: str
    """As the other tool spells it."""
    session: str
    model: str
    lines: int


class NoteEvent(TypedDict, total=False):
    kind: Literal["note"]
    id: str
    repo: str
    time: str
    format: Literal["git-ai", "entire", "agent-trace"]
    commit: str
    """git-ai: the commit annotated. Agent Trace: HEAD when the edit was made."""
    checkpoint: str
    """Entire: the id that commits name in a trailer."""
    paths: list[str]
    contributors: list[Contributor]
    """Agents only, the largest share first."""
