"""A clone has no reflog and no original of a rewritten commit. Transcripts must still tell who wrote it."""

import json

import pytest

from turfwatch.gitio import scratch
from turfwatch.schemas.times import DAY, SECOND, iso


def history(scenario, cli, tmp_path, calls):
    """A clone whose last commit was written three days ago and committed now, and these calls around it."""
    written, now = scenario.now - 3 * DAY, scenario.now
    origin, clone = tmp_path / "origin", tmp_path / "cart"
    origin.mkdir()
    scratch.run(origin, "init", "-q", at=now)
    (origin / "tax.py").write_text("tax = 1\n")
    scratch.run(origin, "add", "-A", at=now)
    scratch.run(origin, "commit", "-qm", "Add tax", at=now, env={"GIT_AUTHOR_DATE": iso(written)[:19] + "Z"})
    scratch.run(tmp_path, "clone", "-q", str(origin), str(clone), at=now)
    scenario.wait("1d")
    assert cli("scan", clone).status == 0
    for n, (agent, when, command) in enumerate(calls):
        at = {"then": written, "now": now}[when]
        call = {
            "kind": "tool_call",
            "agent": agent,
            "session": f"s-{agent}",
            "call_id": f"c{n}",
            "command": command,
        }
        rows = [
            {**call, "phase": "pre", "time": iso(at - SECOND)},
            {**call, "phase": "post", "outcome": "ok", "time": iso(at + SECOND)},
        ]
        (file := tmp_path / f"{n}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        assert cli("import", file).status == 0
    scenario.assert_rebuild_agrees()
    (commit,) = scenario.get("commits", repo="cart")
    return commit["attribution"]["agent"], commit["attribution"]["confidence"], commit["committer"]["agent"]


WROTE = ("ada", "then", "git commit -m 'Add tax'")
REWRITES = [
    "git rebase origin/main",
    "git cherry-pick tax",
    "git pull --rebase",
    "git commit --amend --no-edit",
]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("command", REWRITES)
def test_whoever_rewrote_it_is_only_its_committer(scenario, cli, tmp_path, command, order):
    calls = [WROTE, ("bo", "now", command)][::order]
    assert history(scenario, cli, tmp_path, calls) == ("ada", "witnessed", "bo")


def test_with_no_record_of_the_writer_nobody_is_named(scenario, cli, tmp_path):
    assert history(scenario, cli, tmp_path, [("bo", "now", REWRITES[0])]) == (None, "unknown", "bo")


def test_with_no_record_of_the_rewrite_the_writer_is_not_its_committer(scenario, cli, tmp_path):
    assert history(scenario, cli, tmp_path, [WROTE]) == ("ada", "witnessed", None)


@pytest.mark.parametrize("order", [1, -1])
def test_a_session_that_rewords_its_own_commit_wrote_it(scenario, cli, tmp_path, order):
    calls = [("bo", "then", "git commit -m wip"), ("bo", "now", "git commit --amend -m 'Add tax'")][::order]
    assert history(scenario, cli, tmp_path, calls) == ("bo", "witnessed", "bo")


def test_an_old_author_date_does_not_hide_who_wrote_a_new_commit(scenario, cli, tmp_path):
    calls = [("bo", "now", "git commit --date '3 days ago' -m 'Add tax'")]
    assert history(scenario, cli, tmp_path, calls) == ("bo", "witnessed", "bo")
