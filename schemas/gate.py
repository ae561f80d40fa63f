"""What the gate finds in a range of commits."""

from typing import Literal

from pydantic import BaseModel, Field

from .findings import Alert, Dispute

Check = Literal["undone_work", "weakened_guard", "weakened_tests"]


class GateFinding(BaseModel):
    check: Check
    fails: bool = Field(description="False if it is only noted, as an announced revert is.")
    summary: str
    paths: list[str]
    line: int = Field(default=1, description="In the first of `paths`, as the head has it.")
    undone: str | None = Field(default=None, description="The landing whose work goes.")


class Verdict(BaseModel):
    ok: bool = Field(description="Nothing that was checked fails.")
    commits: int
    findings: list[GateFinding]
    not_checked: list[str]
    landings: int = Field(description="How many of the base's recent landings were compared.")
    disputes: list[Dispute] = []
    alerts: list[Alert] = []
    unseen: list[str] = []
    path: str | None = None
