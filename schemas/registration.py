"""Sealed analysis plans, and whether a result follows one."""

from typing import Any, Literal

from pydantic import Field

from .fields import Instant
from .findings import Model
from .limits import MIB

MAX_PLAN = MIB
"""Characters of a plan that are kept. A longer or binary file is sealed by its hash alone."""


class Registration(Model):
    """A plan as it was sealed in the ledger."""

    seq: int
    at: Instant
    name: str
    sha256: str = Field(description="Of the file's bytes.")
    by: str | None = None
    settings: dict[str, dict[str, Any]] = Field(description="Every setting that it fixes, by analysis.")


class Standing(Model):
    """Whether a result's settings were sealed before its data arrived."""

    status: Literal["pre-registered", "post-hoc"]
    reason: str
    plan: int | None = Field(
        default=None, description="The `seq` of the plan that it follows, or departs from."
    )
    changed: list[str] = Field(default=[], description="The settings that differ from that plan.")
