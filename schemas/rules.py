"""What is known of an alert rule apart from its logic."""

from typing import Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field

from .findings import Severity

Category = Literal[
    "hook_bypass",
    "history_rewrite",
    "discard_work",
    "identity_change",
    "process_kill",
    "access_change",
    "guard_tamper",
    "persistence",
    "data_destruction",
    "secret_exposure",
    "remote_code",
]
CATEGORIES: tuple[Category, ...] = get_args(Category)
DAMAGE: tuple[Category, ...] = ("data_destruction", "secret_exposure", "remote_code")
"""The categories that reach beyond git."""


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Case(_Strict):
    """A short story that a test plays through the real collectors and analysis."""

    about: str = Field(description="One sentence for the rule reference.")
    config: str = Field(default="", description="The text of config.toml.")
    steps: list[dict[str, Any]] = Field(default=[], description="Steps of the scenario builder.")
    events: list[dict[str, Any]] = Field(
        default=[], description="Events from a trusted source, ten seconds apart, played after the steps."
    )
    says: str = Field(default="", description="Words that the alert's summary must hold.")


class Rule(_Strict):
    id: str
    title: str
    severity: Severity = Field(description="The usual severity. Context may raise or lower it.")
    description: str = Field(description="When it fires, and what changes its severity.")
    runbook: tuple[str, str] = Field(description="What to look at, then what to do.")
    fires: Case = Field(description="Raises the rule.")
    near_miss: Case = Field(description="Differs slightly, and raises the rule at `info` or not at all.")


class RuleSummary(_Strict):
    """A rule as the policy has it."""

    id: str
    title: str
    severity: Severity
    description: str
    runbook: list[str]
    enabled: bool = True
    origin: Literal["built-in", "tuned", "added"] = "built-in"
