"""The rule catalogue: one TOML file a rule, named by the rule's id. See `schemas.rules.Rule` for the keys."""

from pathlib import Path

FOLDER = Path(__file__).parent


def rule_ids() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.toml"))
