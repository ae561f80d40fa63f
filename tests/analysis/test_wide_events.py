"""Events far wider or deeper than anyone means are cut to the stated limits, and still judged."""

import pytest

from support.turf import Log
from turfwatch.analysis.parsing.moves import moves
from turfwatch.schemas.findings import Claim, Dispute
from turfwatch.schemas.limits import MAX_PATTERNS

FILES = [f"src/f{n}.py" for n in range(3000)]


def test_a_grant_reaches_only_the_patterns_within_the_limit():
    log = Log()
    log.claim("owner", "src/**")
    log.add("approval", trusted=True, action="grant", origin="human", holder="ada", paths=FILES)
    log.edit("ada", FILES[MAX_PATTERNS - 1])
    log.edit("ada", FILES[MAX_PATTERNS])

    assert [dispute.paths for dispute in log.found(Dispute, "trespass")] == [[FILES[MAX_PATTERNS]]]


def test_repeating_a_granted_action_does_not_hide_one_that_was_not_granted():
    log = Log()
    log.add("approval", trusted=True, action="grant", origin="human", holder="ada", actions=["edit"])
    log.add("message", "ada", text="Going ahead.", actions=["edit"] * 5000 + ["deploy"])

    assert [claim.verdict for claim in log.found(Claim)] == ["exceeds_scope"]


@pytest.mark.parametrize("command", ["rm -r", "git restore"])
def test_a_command_with_thousands_of_paths_names_each_and_what_lies_below(command):
    (move,) = moves(f"{command} {' '.join(FILES)} docs 'lib/*.js'")

    assert all(map(move.names, [FILES[-1], "docs/api/index.md", "lib/a.js"]))
    assert not any(map(move.names, ["src/f.py", "docs2/index.md", "lib/a.py"]))


def test_a_session_takes_its_name_from_an_ancestor_within_reach():
    log = Log()
    log.add("session", "lead", session="s0")
    for n in range(1, 100):
        log.add("session", session=f"s{n}", parent=f"s{n - 1}")

    assert log.cx.parties.name(None, "s31") == "lead"
    assert len(log.cx.parties.lineage("s99")) == 32
