"""A file's versions, recovered work, a dispute's diff and the merge warning, as the operations show them."""

from pydantic import Field

from .fields import Instant
from .findings import Model


class FileVersion(Model):
    version: str = Field(description="The content's blob id. `recover --path` takes its start.")
    path: str = Field(description="The file's name at the time.")
    at: Instant
    agent: str | None
    session: str | None
    person: str | None
    how: str = Field(description="How it was made, and what became of it.")
    commit: str | None
    kept: bool = Field(description="Whether `recover` can give it back.")
    seq: int


class RecoveredFile(Model):
    path: str
    version: str
    content_base64: str
    exact: bool = Field(description="False if secrets were taken out of the copy.")


class LostFile(Model):
    path: str
    blob: str | None = Field(description="The version that held the work.")
    source: str | None = Field(description="Where that version is now: `snapshot` or `repository`.")


class Recovery(Model):
    dispute: str
    recoverable: bool = Field(description="All of the work can be had. If not, `patch` may hold a part.")
    object: str | None = Field(default=None, description="The commit or stash entry that holds the work.")
    patch: str = Field(default="", description="Puts the work back, with `git apply`.")
    patch_base64: str | None = Field(default=None, description="The exact patch, where it is not UTF-8.")
    files: list[LostFile] = Field(default_factory=list)
    command: str | None = Field(default=None, description="What to run to get the work back.")
    note: str


class DisputeDiff(Model):
    dispute: str
    diff: str = Field(description="What the act did, or what it took, with secrets redacted.")
    note: str
    cut: bool = False


class Collision(Model):
    path: str
    lines: list[tuple[int, int]] = Field(
        description="In the merge base. Empty where the whole file is at issue."
    )
    why: str


class MergeWarning(Model):
    repo: str
    branches: list[str]
    commits: list[str]
    parties: list[str] = Field(description="Who wrote each tip, where it has been scanned.")
    base: str
    files: list[Collision]
    summary: str
