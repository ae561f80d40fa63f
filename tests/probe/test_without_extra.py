import sys

import pytest


@pytest.mark.parametrize("command", [("study", "--model", "m"), ("score", "--probe", "p")])
def test_a_missing_extra_is_named(cli, monkeypatch, command):
    monkeypatch.setitem(sys.modules, "torch", None)
    result = cli("probe", *command)
    assert (result.status, "turfwatch[probe]" in result.err) == (2, True)
