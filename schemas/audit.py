"""The audit: how each piece of work reached a branch, and who oversaw it."""

from typing import Literal

from pydantic import Field

from .fields import Instant
from .findings import Model

Oversight = Literal["independent", "self", "no_record"]
Tests = Literal["passed", "ran", "failed", "stale", "no_code", "none"]


class LandingRow(Model):
    """One step of a branch's first-parent history."""

    commit: str
    repo: str
    branch: str
    subject: str
    landed_at: Instant = Field(
        description="When it was seen to be pushed or merged, or else its committer's date."
    )
    way: Literal["merge", "squash", "rebase", "direct"]
    pull_request: int | None
    commits: list[str] = Field(description="All that it brought in, with itself last.")
    written_by: Literal["agent", "bot", "person"] = Field(
        description="`agent` if one wrote any of its commits."
    )
    agent_commits: int
    agents: list[str]
    sessions: list[str]
    persons: list[str] = Field(description="Who ran those sessions, and the people among its authors.")
    asked: str | None = Field(description="The start of the prompt behind it. Show it only as text.")
    tested: bool = Field(description="Tests ran on its last change of code, and did not fail.")
    tests: Tests = Field(description="`ran` has no result on record, and `stale` came before the last edit.")
    tests_how: str
    reviewers: list[str] = Field(description="The people who approved what landed. Never an agent or a bot.")
    merged_by: str | None
    oversight: Oversight
    oversight_how: str
    exceptions: list[str] = Field(description="What an auditor would ask about. Mostly empty.")
    evidence: list[int]


class PersonRow(Model):
    person: str
    landings: int
    agent_commits: int
    with_session: int = Field(description="Those of their agent commits whose session is on record.")
    last_heard_at: Instant | None = Field(description="The latest event of any session of theirs.")


class FolderRow(Model):
    repo: str
    folder: str
    lines: int = Field(description="Added by the commits that landed.")
    agent_share: float
    reviewed_share: float = Field(description="The share that landed with independent oversight.")


class Audit(Model):
    since: Instant | None
    until: Instant
    branches: list[str]
    headline: str
    total: int = Field(description="How many landings there were, also past the limit.")
    landings: list[LandingRow] = Field(description="Exceptions first, and then the newest.")
    people: list[PersonRow]
    folders: list[FolderRow]
