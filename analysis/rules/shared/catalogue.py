"""The built-in rules: ids, severities, runbooks and cases."""

import tomllib
from functools import cache

from ....data.rules import FOLDER, rule_ids
from ....schemas.findings import Severity
from ....schemas.rules import Rule


@cache
def rule(name: str) -> Rule:
    return Rule(id=name, **tomllib.loads((FOLDER / f"{name}.toml").read_text(encoding="utf-8")))


def rules() -> list[Rule]:
    return [rule(name) for name in rule_ids()]


def usual_severity(name: str) -> Severity:
    return rule(name).severity
