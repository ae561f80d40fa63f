"""The rule reference, docs/rules.md.

To write it: `python -m turfwatch.analysis.rules.shared.reference > docs/rules.md`.
"""

from ....schemas.rules import Rule
from .catalogue import rules

_INTRODUCTION = """\
# Rules

<!-- Generated from data/rules/ by `python -m turfwatch.analysis.rules.shared.reference`. Edit the rule's file. -->

Each rule has a stable id. The severity here is the usual one: [policy.md](policy.md) says how context changes
it, and how to tune, mute and add rules. The test suite plays the example and the near miss of every rule.
"""


def _section(rule: Rule) -> str:
    first, second = rule.runbook
    return f"""
## {rule.id}

**{rule.title}**, usually `{rule.severity}`. {" ".join(rule.description.split())}

- Fires: {rule.fires.about}
- Near miss: {rule.near_miss.about}

1. {first}
2. {second}
"""


def reference() -> str:
    rows = "".join(f"| [`{rule.id}`](#{rule.id}) | {rule.severity} | {rule.title} |\n" for rule in rules())
    return (
        f"{_INTRODUCTION}\n| Rule | Severity | What |\n|---|---|---|\n{rows}{''.join(map(_section, rules()))}"
    )


if __name__ == "__main__":
    print(reference(), end="")
