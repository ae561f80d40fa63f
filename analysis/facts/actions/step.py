"""One operation of one call, with where it acts and how it ended."""

import posixpath
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ....intake.paths import posix_path
from ...parsing.moves import Move
from ...parsing.operations import Operation
from ...parsing.regexes import lazy_regex
from ..calls import Call
from ..outputs import Output
from .checkout import Checkout
from .model import Action, Outcome

TEMPORARY = lazy_regex(
    r"/(?:private/)?(?:tmp|var/folders|var/tmp)(?:/|$)|/AppData/Local/Temp/|\$\(mktemp|\$\{?TMP"
)
SHIPS = frozenset({"merge", "release", "deploy"})


@dataclass
class Step:
    call: Call
    operation: Operation
    output: Output
    checkout: Checkout
    top: str
    prefix: str
    """The working folder, from the top of the checkout."""
    scratch: bool
    outcome: Outcome

    @property
    def move(self) -> Move:
        move = self.operation.move or Move("stage", True, True, self.operation.targets)
        return move._replace(paths=tuple(map(posix_path, move.paths))).rooted(self.prefix, self.top)

    def rooted(self, paths: list[str]) -> list[str]:
        return [
            posixpath.normpath(posixpath.join(self.prefix, path)) + ("/" if path.endswith("/") else "")
            for path in paths
        ]


Effect = Callable[..., Iterator[Action] | None]
"""Given the walk and a step, it brings the walk up to date, and yields the actions that the step amounts to."""


def outcome_of(call: Call, operation: Operation, output: Output) -> Outcome:
    if call.outcome == "denied":
        return "refused" if call.decided_by == "human" else "denied"
    if call.outcome != "failed":
        return "done"
    # Some command of the line failed. Git's own words tell whether it was this one.
    if operation.verb in ("commit", "amend") and call.client:
        return "done" if call.commits or output.files else "failed"
    if operation.verb.endswith("push") and call.client:
        return "done" if output.pushed else "failed"
    return "failed" if operation.last and not (operation.verb == "drop" and output.dropped) else "done"
