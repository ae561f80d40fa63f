"""The stages, in the order in which they run. A stage may read only what an earlier one wrote."""

from importlib import import_module
from importlib.util import find_spec

from .coverage import Coverage
from .sessions import Sessions
from .stage import Stage

_PACKAGES = ("calls", "commits", "grants", "territory", "work", "authority", "alerts", "fleet", "markets", "measures", "triage")

STAGES: list[type[Stage]] = [Sessions, Coverage]
for _name in _PACKAGES:
    if find_spec(f"{__package__}.{_name}") and find_spec(f"{__package__}.{_name}.stages"):
        STAGES += import_module(f"{__package__}.{_name}.stages").STAGES
