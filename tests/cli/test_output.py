"""What every command shares: tables on a terminal, long lists, and filters that name nothing."""

import sys
from operator import itemgetter

import pytest

from turfwatch.cli import output

ROWS = [
    {"id": "a" * 30, "who": "ada", "text": "It changed src/some-long-name/.pre-commit-config.yaml today."},
    {"id": "b", "who": "bo", "text": None},
]
COLUMNS = {name: itemgetter(name) for name in ROWS[0]}


@pytest.fixture
def terminal(monkeypatch, capfd):
    def opened(columns):
        monkeypatch.setenv("NO_COLOR", "1")
        monkeypatch.setenv("COLUMNS", str(columns))
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)

    return opened


def test_on_a_narrow_terminal_the_last_column_goes_below_with_its_paths_whole(terminal, capfd):
    terminal(50)
    output.table(ROWS, COLUMNS)

    assert [line.split() for line in capfd.readouterr().out.splitlines()] == [
        ["ID", "WHO"],
        ["a" * 30, "ada"],
        ["It", "changed"],
        ["src/some-long-name/.pre-commit-config.yaml"],
        ["today."],
        ["b", "bo"],
    ]


def test_on_a_wide_terminal_each_row_is_one_line(terminal, capfd):
    terminal(120)
    output.table(ROWS, COLUMNS)

    assert len(capfd.readouterr().out.splitlines()) == 3


def test_a_terminal_gets_the_newest_calls_and_a_script_gets_all(scenario, cli, terminal):
    scenario.ingest(*({"kind": "tool_call", "agent": "ada", "command": f"ls {n}"} for n in range(60)))
    terminal(200)
    shown = cli("calls")

    assert (len(shown.out.splitlines()), "newest 50" in shown.err) == (51, True)
    assert shown.out.rstrip().endswith("ls 59")
    assert len(cli("calls", "--json").json) == 60


def test_a_misspelt_filter_is_no_all_clear(scenario, cli):
    scenario.say("ada", "Hello.")
    wrong = cli("alerts", "--agent", "adda", "--repo", "shopp", "--json")

    assert (wrong.status, wrong.json) == (0, [])
    assert "No repository 'shopp' is on record (did you mean 'shop'?)." in wrong.err
    assert "No agent 'adda' has been seen at work (did you mean 'ada'?)." in wrong.err
    for agent in ("ada", "s-ada", "operator"):
        assert cli("alerts", "--agent", agent, "--repo", scenario.repo, "--json").err == ""


@pytest.mark.parametrize("command", ["", "alerts", "serve", "fleet prices"])
def test_the_help_shows_no_value_beside_a_flag(cli, command):
    shown = cli(*command.split(), "-h")

    assert (shown.status, "--help" in shown.out, "<bool>" in shown.out) == (0, True, False)
