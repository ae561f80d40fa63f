"""The built-in rules: each is `rules/<id>.py` with its checks, and `data/rules/<id>.toml` with all the rest."""

import tomllib
from functools import cache
from importlib import import_module
from typing import Any

from ....data.rules import FOLDER, rule_ids
from ....schemas.findings import Severity
from ....schemas.rules import Rule
from .check import Check


@cache
def rule(name: str) -> Rule:
    return Rule(id=name, **tomllib.loads((FOLDER / f"{name}.toml").read_text(encoding="utf-8")))


def rules() -> list[Rule]:
    return [rule(name) for name in rule_ids()]


def usual_severity(name: str) -> Severity:
    return rule(name).severity


@cache
def checks_of(name: str) -> dict[str, Check[Any]]:
    """By their names in the rule's module."""
    module = import_module(f"..{name}", __package__)
    return {label: value for label, value in vars(module).items() if isinstance(value, Check)}
