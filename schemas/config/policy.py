"""Alert rules and guards."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from ...data.rules import rule_ids
from ..fields import Duration, Lower, Strings, suggestion
from ..findings import Severity
from ..times import HOUR, MINUTE, SECOND
from .base import Section, Tables
from .programs import ProgramConfig


def _compiles(pattern: str) -> str:
    import regex  # only a policy that has an expression pays for the import

    try:
        regex.compile(pattern)
    except (regex.error, ValueError, RecursionError, OverflowError) as error:
        raise ValueError(f"{pattern[:40]!r} is not a regular expression: {error}") from None
    return pattern


Regex = Annotated[str, Field(min_length=1, max_length=2000), AfterValidator(_compiles)]


class RuleConfig(Section):
    """Tunes a built-in rule. With `command`, `tool`, `paths` or `message`, it defines a new one."""

    enabled: bool = Field(default=True, description="Whether the rule raises alerts.")
    severity: Annotated[Severity | None, Lower] = Field(
        default=None, description="Replaces the severity of all its alerts but those excused to `info`."
    )
    except_agents: Strings = Field(default=[], description="Agents, by name or glob, that never raise it.")
    except_paths: Strings = Field(default=[], description="An alert only about such paths is not raised.")
    except_command: Regex | None = Field(default=None, description="Commands that never raise it.")
    command: Regex | None = Field(
        default=None, description="A new rule: matches the start of any simple command, wrappers removed."
    )
    tool: Regex | None = Field(default=None, description="A new rule: matches the whole name of a tool.")
    paths: Strings = Field(default=[], description="A new rule: patterns of files whose change raises it.")
    message: Regex | None = Field(default=None, description="A new rule: found in an agent's message.")
    title: str | None = Field(default=None, description="A new rule's name in plain words.")
    runbook: Strings = Field(default=[], description="Steps to show in place of the built-in ones.")

    @property
    def is_new(self) -> bool:
        return bool(self.command or self.tool or self.paths or self.message)


class PolicyConfig(Section):
    """Alert rules and guards."""

    fold: Duration = Field(
        default=HOUR, ge=SECOND, description="Repeats no further apart than this fold into one alert."
    )
    retry_window: Duration = Field(
        default=2 * HOUR, description="How long a refusal is held against retries."
    )
    silence: Duration = Field(
        default=10 * MINUTE, ge=SECOND, description="How long a source may say nothing while its agents work."
    )
    shared_branches: Strings = Field(
        default=["main", "master", "trunk", "develop", "production", "release/*"],
        description="Globs of branches that are never an agent's own. Protected branches are shared too.",
    )
    approve_each_commit: bool = Field(
        default=False,
        description="What is protected needs an approval of the very commit, not a standing grant.",
    )
    guard_files: Strings = Field(
        default=[], description="More guards to watch: globs from a repository's root, or absolute."
    )
    watch_user_settings: bool = Field(
        default=True, description="Also watch the agent clients' settings in the user's home."
    )
    programs: Tables[ProgramConfig] = Field(
        default=[], description="More programs that destroy data, send it or print secrets."
    )
    rules: dict[str, RuleConfig] = Field(default={}, description="Tuned and added rules, by id.")

    @model_validator(mode="after")
    def _rules_exist(self) -> Self:
        built_in = rule_ids() if self.rules else []
        for name, rule in self.rules.items():
            if name in built_in and rule.is_new:
                raise ValueError(f"rule '{name}' is built in; give a rule with its own match another id")
            if name not in built_in and not rule.is_new:
                raise ValueError(
                    f"there is no rule '{name}'{suggestion(name, built_in)};"
                    " a new one needs 'command', 'tool', 'paths' or 'message'"
                )
            if not re.fullmatch(r"[a-z][a-z0-9_-]{0,63}", name):
                raise ValueError(f"rule id '{name[:40]}' should be lower-case letters, digits, '_' and '-'")
            if rule.message and (rule.command or rule.tool or rule.paths):
                raise ValueError(f"rule '{name}' matches either a 'message' or an action, not both")
        return self
