"""What a change of policy costs, beside a rebuild of the same home.

python benchmarks/policy_change.py HOME    # a scratch copy: its index is derived again
"""

import sys
import time
from contextlib import closing
from pathlib import Path

from turfwatch.data.rules import rule_ids
from turfwatch.schemas.config import Config
from turfwatch.service.core import Service


def main(home: Path) -> None:
    with closing(Service(home)) as service:
        analyst, config = service.analyst, service.config

        def seconds_under(policy: dict) -> float:
            changed = config.model_copy(update={"policy": Config.model_validate({"policy": policy}).policy})
            began = time.perf_counter()
            analyst.configure(changed)
            analyst.settle(None)
            spent = time.perf_counter() - began
            analyst.configure(config)
            return spent

        analyst.settle(None)
        began = time.perf_counter()
        analyst.rebuild()
        rebuild = time.perf_counter() - began
        print(f"Rebuild of {analyst.upto:,} events: {rebuild:.1f} s")
        worst, rule = max(
            (seconds_under({"rules": {rule: {"severity": "low"}}}), rule) for rule in rule_ids()
        )
        costs = {
            f"One rule's severity, at worst ({rule})": worst,
            "A setting of all rules": seconds_under({"fold": "10m"}),
            "An added rule on commands": seconds_under(
                {"rules": {"added": {"command": "terraform destroy"}}}
            ),
        }
        for what, spent in costs.items():
            print(f"{what}: {spent:.2f} s, {spent / rebuild:.1%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
