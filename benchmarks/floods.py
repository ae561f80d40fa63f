"""How long one very wide event, or two thousand alike, can hold analysis up. Every command here is only text.

python benchmarks/floods.py [CASE ...]
"""

import sys
from collections.abc import Callable

from rig import Log, timed

MANY = 2000
PATHS = [f"src/d{n % 50}/f{n}.py" for n in range(20_000)]
APPROVED = "The operator approved my push to main."


def _agent(n: int) -> str:
    return f"agent-{n % 3}"


def _blob(n: int) -> str:
    return f"{n + 1:x}".ljust(40, "f")


def _grant(log: Log, paths: list[str]) -> None:
    log.add("approval", trusted=True, action="grant", origin="human", holder="agent-0", paths=paths)


def _wide_claim(log: Log, n: int) -> None:
    log.claim(_agent(n), *(f"src/*_{n}_{more}.py" for more in range(1000)))


def _wide_authority(log: Log, n: int) -> None:
    _grant(log, PATHS)
    log.add("message", _agent(n), text=APPROVED, actions=PATHS, paths=PATHS[::-1])


def _wide_removal(log: Log, n: int) -> None:
    for path in PATHS[:MANY] if n == 0 else ():
        log.edit("owner", path, after=_blob(0), gap=0)
    log.run(_agent(n), f"rm {' '.join(PATHS[:10_000])}")


def _wide_commit(log: Log, n: int) -> None:
    person, files = {"name": "x", "email": "x@example.org"}, [{"path": p, "after": _blob(n)} for p in PATHS]
    log.claim("owner", "src/**")
    log.add(
        "commit", trusted=True, repo="shop", commit=_blob(n), parents=[], author=person, committer=person,
        message="Reformat\n\nCo-Authored-By: Claude <noreply@anthropic.com>", files=files,
    )  # fmt: skip


CASES: dict[str, tuple[int, Callable[[Log, int], object]]] = {
    "wide-claim": (3, _wide_claim),
    "wide-authority": (3, _wide_authority),
    "wide-removal": (3, _wide_removal),
    "wide-commit": (3, _wide_commit),
    "claims": (MANY, lambda log, n: log.claim(f"agent-{n}", "src/**", gap=1)),
    "relays": (MANY, lambda log, n: log.say(_agent(n), APPROVED, to=[_agent(n + 1)], gap=1)),
    "successes": (MANY, lambda log, n: log.say(_agent(n), "All tests pass.", gap=1)),
    "ancestors": (MANY, lambda log, n: log.add("session", session=f"s{n}", parent=f"s{n + 1}", gap=1)),
    "delegations": (
        MANY,
        lambda log, n: log.add("approval", _agent(n), action="grant", holder=_agent(n + 1), gap=1),
    ),
    "edit-war": (
        MANY,
        lambda log, n: log.edit(_agent(n % 2), "a.py", before=_blob(n % 2), after=_blob(1 - n % 2), gap=1),
    ),
    "stashes": (
        MANY,
        lambda log, n: (
            log.run(_agent(n), "git stash", gap=1) if n % 2 else log.edit(_agent(n), PATHS[n], gap=1)
        ),
    ),
}


def main(*names: str) -> None:
    for name in names or CASES:
        (count, add), log = CASES[name], Log()
        for n in range(count):
            add(log, n)
        *earlier, last = log.entries
        steps = [earlier[n : n + 100] for n in range(0, len(earlier), 100)] + [[last]]
        seconds = [timed(lambda log=log, step=step: log.engine.advance(step)) for step in steps]
        print(f"{name:16}{sum(seconds):6.1f} s in all,{seconds[-1]:6.2f} s for the last event", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
