"""What the operations say of commits."""

from pydantic import Field

from .audit import LandingRow
from .authority import Link
from .fields import Instant
from .findings import Alert, Attribution, Claim, Confidence, Dispute, Model, Verdict
from .measures import CommitChecks


class SessionShare(Model):
    agent: str | None
    session: str | None
    title: str | None
    person: str | None
    lines: int = Field(description="How many of the commit's changed lines its edits hold.")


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
    person: str | None = Field(description="Who ran the writer's session.")
    sessions: list[SessionShare] = Field(
        description="Every session whose edits it holds, the most lines first."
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


class Prompt(Model):
    text: str = Field(description="As the client reported it: show it only as text.")
    session: str
    at: Instant
    seq: int


class Brief(Model):
    """A commit in five short lines."""

    session: str | None = Field(default=None, description="The one whose prompt `asked` quotes.")
    asked: str
    written: str
    tested: str
    reviewed: str
    landed: str


class SourceLine(Model):
    path: str
    line: int
    text: str | None = Field(description="Null if the repository is not on this machine.")


class BlamedLine(Model):
    line: int
    commit: str | None = Field(description="Null for a line that is not committed.")
    agent: str | None
    session: str | None
    client: str | None
    person: str | None = Field(description="Who ran the session; with no agent, the commit's author.")
    confidence: Confidence
    prompt: str | None = Field(description="The start of what the session had been asked.")
    text: str


class CaseFile(CommitRow):
    """All that is on record about one commit."""

    found_by: str | None = Field(description="How the commit follows from what was asked, if not directly.")
    line: SourceLine | None = Field(
        description="For `PATH:LINE`. The writer and the prompts are then that line's."
    )
    brief: Brief
    landing: LandingRow | None = Field(
        description="How it, or a later form of it, reached the default branch."
    )
    prompts: list[Prompt] = Field(description="What its sessions had been asked, the main one first.")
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
