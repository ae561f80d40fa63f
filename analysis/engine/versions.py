"""What the index was derived by. Facts are derived again from the ledger only when their own version changes."""

from collections.abc import Sequence
from functools import cache
from glob import glob
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from ...schemas.config import Config
from ..index.stage import Stage

_PACKAGE = Path(__file__).parents[2]
_RULES_CODE = ("analysis/rules/", "data/rules/")
_PRICES = "data/prices.toml"
"""Applied when a question is asked, so nothing in the index rests on them."""
_SETTINGS_OF_FACTS: dict[str, Any] = {
    **dict.fromkeys(("territory", "work", "authority", "markets", "activity"), True),
    "policy": {"shared_branches", "guard_files", "programs"},
    "fleet": {"episode_gap", "exposure", "channels"},
}


class Code(NamedTuple):
    facts: str
    rules: str


@cache
def code_hashes() -> Code:
    """Of the analysis and its data, as they were on disk when this process first asked."""
    facts, rules = sha256(), sha256()
    found = (
        glob(pattern, root_dir=_PACKAGE, recursive=True) for pattern in ("analysis/**/*.py", "data/**/*.toml")
    )
    for name in sorted({*chain(*found)} - {_PRICES}):
        with open(f"{_PACKAGE}/{name}", "rb", buffering=0) as file:
            (rules if name.startswith(_RULES_CODE) else facts).update(file.read())
    return Code(facts.hexdigest(), rules.hexdigest())


def facts_version(stages: Sequence[type[Stage]], config: Config) -> str:
    settings = config.model_dump(include=_SETTINGS_OF_FACTS)
    protected = [(repo.name, repo.protected_branches) for repo in config.repos if repo.protected_branches]
    return _digest(code_hashes().facts, settings, protected, [stage.name for stage in stages])


def rules_version(config: Config, *, tuning: bool = True) -> str:
    """Without `tuning`, it leaves out what `[policy.rules]` says of single rules."""
    policy = config.policy.model_dump(exclude=set() if tuning else {"rules"})
    protected = [(repo.name, repo.protected_paths) for repo in config.repos if repo.protected_paths]
    # A declared bus is no back channel, and a watched repository lies inside the agents' boundary.
    places = sorted(bus.source for bus in config.buses)
    if config.fleet.writable is not None:
        places += sorted(repo.path for repo in config.repos)
    return _digest(code_hashes().rules, policy, config.fleet.model_dump(), protected, places)


def _digest(*parts: object) -> str:
    return sha256(repr(parts).encode()).hexdigest()
