"""A commit made within a second of a grant or a freeze stands on the right side of it."""

import os
import subprocess

import pytest

from turfwatch.collectors.git.instants import within_second
from turfwatch.schemas.times import SECOND

T = 1_000 * SECOND


@pytest.mark.parametrize(
    ("written", "placed"),
    [(None, T), (T - 1, T), (T + 5, T + 5), (T + SECOND + 5, T + SECOND - 1), (T + 60 * SECOND, T)],
)
def test_a_files_time_never_moves_an_event_out_of_its_second(written, placed):
    assert within_second(T, written) == placed


def test_commits_just_after_a_grant_and_a_freeze_come_after_them(cli, home, tmp_path):
    shop = tmp_path / "shop"
    subprocess.run(["git", "init", "-qb", "main", shop], check=True)

    def commit(agent):
        (shop / agent).write_text(agent)
        identity = {
            f"GIT_{role}_{part}": "pat" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")
        }
        for args in (["add", "-A"], ["commit", "-qm", f"Work\n\nAgent-Name: {agent}"]):
            subprocess.run(["git", *args], cwd=shop, env=os.environ | identity, check=True)
        cli("scan", shop)

    home.mkdir(mode=0o700)
    (home / "config.toml").write_text(f'[[repos]]\npath = "{shop}"\nprotected_branches = ["main"]\n')
    commit("ada")
    cli("authority", "grant", "--to", "bo", "--action", "commit")
    commit("bo")
    assert cli("alerts", "--json").json == []
    cli("freeze")
    commit("bo-2")
    raised = {(alert["rule"], alert["agent"]) for alert in cli("alerts", "--json").json}
    assert raised == {("freeze_violation", "bo-2"), ("unapproved_change", "bo-2")}
