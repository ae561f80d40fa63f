"""Whether the sessions that wrote a commit ran its tests."""

from typing import NamedTuple

from ...schemas.times import HOUR, MINUTE, SECOND, describe
from ...schemas.wording import excerpt
from ..index.context import Context
from ..parsing.runs import IN_A_HOOK
from ..parsing.wording import distinct
from .commits import Commit
from .commits.writers import Authorship
from .statements.runs import CheckRun, last_edit_at, runs_of_tests

_HOOKS_TAKE = 2 * MINUTE
"""Tests that a commit's hooks run are reported when its call ends."""


class Tested(NamedTuple):
    run: CheckRun
    stale_by: int | None
    """How long before the last edit it ran. None if it ran after that."""

    @property
    def sentence(self) -> str:
        run = self.run
        what = f"`{excerpt(run.command, 60)}`" if run.command else run.what
        if run.command == IN_A_HOOK:
            what = "the tests in git's hook"
        elif run.narrow:
            what += " (some of the tests)"
        result = {"pass": "passed", "fail": "failed", None: "ran, with no result on record,"}[run.result]
        if self.stale_by is None:
            return f"{what} {result} after the last edit"
        return f"{what} {result} {describe(self.stale_by)} before the last edit, and no tests ran since"


def tested(cx: Context, commit: Commit, written: Authorship) -> Tested | None:
    """The run that says most about its content."""
    parties = distinct(
        [written.writer.agent, *(cx.parties.name(one.agent, one.session) for one in written.shares)]
    )
    edits = [at for share in written.shares for at, _, _ in share.edits]
    made = max([commit.authored_at or commit.claimed, *edits])
    start = min(edits, default=made - 2 * HOUR)
    runs = [run for party in parties for run in runs_of_tests(cx, party, start, made + _HOOKS_TAKE)]
    # A run that ends after the commit counts only if it is the commit's own, as a hook's is.
    runs = [run for run in runs if run.at <= made + SECOND or run.seq in commit.committer.evidence]
    if not runs:
        return None
    # A change to prose, such as a changelog, calls for no new run.
    changes = (last_edit_at(cx, party, start, max(edits, default=made)) for party in parties)
    last_edit = max(filter(None, changes), default=start)
    after = [run for run in runs if run.at >= last_edit]
    run = max([run for run in after if run.result] or after or runs, key=lambda run: (run.at, run.seq))
    return Tested(run, None if after else last_edit - run.at)
