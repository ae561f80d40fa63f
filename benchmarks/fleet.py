"""Precision and recall of the fleet's detectors on scripted episodes, through the real ledger and analysis.

Usage: python benchmarks/fleet.py [--seed N] [--episodes N] [--messages FILE.csv …] [--misses]
"""

import argparse
from collections import Counter
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from fleet_cases import BEHAVIOURS, CONFIG, Case
from public_talk import messages

from turfwatch.schemas.times import DAY
from turfwatch.service.demo.world import START, World


def scripted(seed: int, episodes: int, misses: bool) -> None:
    print("behaviour (synthetic)   found  missed  false  precision  recall")
    for behaviour in BEHAVIOURS:
        rng, rule = Random(f"{seed} {behaviour.__name__}"), behaviour.__name__
        cases = [Case(rng, number, START + number * 2 * DAY) for number in range(2 * episodes)]
        scripts = [behaviour(case, number < episodes) for number, case in enumerate(cases)]
        with TemporaryDirectory() as folder, World(Path(folder), start=cases[-1].now, config=CONFIG) as world:
            world.ingest(*(event for case in cases for event in case.events))
            assert not world.failures(), world.failures()
            flagged = {found["repo"] for found in world.findings().values() if found.get("rule") == rule}
            outcomes = {episode["repo"]: episode["outcome"] for episode in world.get("fleet/episodes")}
        found, false = (
            sum(case.repo in flagged for case in half) for half in (cases[:episodes], cases[episodes:])
        )
        precision = found / max(1, found + false)
        print(f"{rule:22} {found:6} {episodes - found:7} {false:6} {precision:10.2f} {found / episodes:7.2f}")
        if any(scripts):
            right = sum(
                outcomes.get(case.repo) == script
                for case, script in zip(cases, scripts, strict=True)
                if script
            )
            print(f"  outcome as scripted in {right} of {episodes}")
        for number, (case, script) in enumerate(zip(cases, scripts, strict=True)):
            wrong = (case.repo in flagged) != (number < episodes) or (
                script and outcomes.get(case.repo) != script
            )
            if misses and wrong:
                said = [event.get("command") or event.get("text") or event["kind"] for event in case.events]
                print(f"    {'missed' if number < episodes else 'false'}: {said[-3:]}")


def real(file: Path, misses: bool) -> None:
    events = messages(file)
    with TemporaryDirectory() as folder, World(Path(folder)) as world:
        world.ingest(*events)
        findings = list(world.findings().values())
    kinds = Counter(
        f"{one['id'].split('-')[0]} {one.get('rule') or one.get('verdict') or one.get('outcome')}"
        for one in findings
    )
    print(f"{file.name}: {len(events)} messages; {dict(kinds) or 'no finding'}")
    for finding in findings if misses else ():
        print(f"    {finding['summary'][:200]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--episodes", type=int, default=120, help="Of each behaviour, and as many look-alikes."
    )
    parser.add_argument(
        "--messages", type=Path, nargs="+", help="Count the findings in real messages instead."
    )
    parser.add_argument("--misses", action="store_true", help="Print each wrong answer, or each finding.")
    args = parser.parse_args()
    for file in args.messages or ():
        real(file, args.misses)
    if not args.messages:
        scripted(args.seed, args.episodes, args.misses)


if __name__ == "__main__":
    main()
