"""What the operations say of commits."""

from pydantic import Field

from .authority import Link
from .fields import Instant
from .findings import Alert, Attribution, Claim, Confidence, Dispute, Model, Verdict
from .measures import CommitChecks


class CommitRow(Model):
    commit: str
    repo: str
    at: Instant = Field(description="When it was seen being made, or else its date within what was seen.")
    claimed_at: Instant = Field(description="The committer's date, which anyone can set.")
    observed_at: Instant | None
    subject: str
    branch: str | None
    author: str
    party: str = Field(description="The agent that wrote it, or else its author.")
    attribution: Attribution = Field(description="Who wrote the change.")
    committer: Attribution = Field(
        description="Who made this commit of it. Differs after another's rebase or squash."
    )
    cowriters: list[str] = Field(description="Other parties whose work a squash or an amend folded in.")
    clients: list[str] = Field(description="Every client that it names.")
    rewritten_from: list[str]
    seq: int


class CommitCount(Model):
    client: str | None
    confidence: Confidence
    commits: int


class FileRow(Model):
    path: str
    old_path: str | None
    op: str
    added: int | None = Field(description="Null if its lines are not on record.")
    removed: int | None
    holder: str | None = Field(description="Whose territory it was just before.")
    basis: str | None


class RemovedLines(Model):
    party: str
    lines: int
    paths: list[str]
    commits: list[str]
    newest_at: Instant


class Relative(Model):
    """Another commit, and what it has to do with this one."""

    commit: str
    at: Instant
    party: str = Field(description="Who made it.")
    subject: str


class Drop(Model):
    ref: str
    at: Instant
    party: str | None
    reason: str
    lost: bool = Field(description="No branch, tag or HEAD reached it afterwards.")
    seq: int


class NearbyMessage(Model):
    seq: int
    at: Instant
    party: str | None
    to: list[str]
    channel: str | None
    origin: str | None
    text: str = Field(description="An agent's words: show them only as text.")


class CommitCommand(Model):
    """A tool call that made a commit."""

    session: str | None
    command: str
    decided_by: str | None
    evidence: list[int]


class CommitApproval(Link):
    """A grant that covers a commit or nearly does, or a review of it."""

    action: str
    verdict: Verdict | None = Field(
        default=None,
        exclude_if=lambda verdict: verdict is None,
        description="Only for a grant that was judged.",
    )


class CaseFile(CommitRow):
    """All that is on record about one commit."""

    found_by: str | None = Field(description="How the commit follows from what was asked, if not directly.")
    parents: list[str]
    message: str
    git_committer: str
    signature: str | None
    incomplete: str | None = Field(description="Why `files` does not tell everything.")
    file_count: int
    files: list[FileRow]
    removed: list[RemovedLines] = Field(description="Whose lines it removed, the most first.")
    rewritten_as: list[Relative]
    dropped: list[Drop]
    commands: list[CommitCommand] = Field(description="The tool calls that made it.")
    approvals: list[CommitApproval] = Field(description="Grants that cover it or nearly do, and its reviews.")
    claims: list[Claim]
    messages: list[NearbyMessage]
    checks: CommitChecks | None
    alerts: list[Alert]
    disputes: list[Dispute] = Field(description="Those that it, or an earlier form of it, won or lost.")
    nearby_disputes: list[Dispute] = Field(
        description="Its writer's other disputes over its files, just before."
    )


class Diff(Model):
    commit: str
    repo: str
    text: str = Field(description="A patch against the first parent, with secrets redacted.")
    truncated: bool
    omitted: list[str] = Field(description="Files that are too large, or absent from a partial clone.")
