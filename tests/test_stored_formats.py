"""A home stored by any release opens whole, and verifies. The fixtures are never changed, only added to."""

import json
import tarfile
from pathlib import Path

import pytest

STORED = sorted((Path(__file__).parent / "fixtures" / "stored").iterdir())


@pytest.mark.parametrize("stored", STORED, ids=lambda folder: folder.name)
def test_a_stored_home_opens_whole_and_verifies(cli, home, stored):
    with tarfile.open(stored / "home.tar.gz") as tar:
        tar.extractall(home, filter="data")
    expected = json.loads((stored / "expected.json").read_text())

    events = cli("events", "--json").json
    verified = cli("verify", "--against", stored / "log.checkpoint", "--key", expected["key"], "--json").json

    for event, was in zip(events, expected["events"], strict=False):
        assert {field: event[field] for field in was} == was
    assert [event["kind"] for event in events[len(expected["events"]) :]] == expected["spooled"]
    assert (verified["ok"], verified["erased"]) == (True, expected["erased"])
    assert cli("verify", "--bundle", stored / "bundle.json", "--key", expected["key"]).status == 0
    assert {dispute["kind"] for dispute in cli("disputes", "--json").json} >= set(expected["disputes"])
    assert cli("import", "--trusted", stored / "events.jsonl", "--json").json["accepted"] == 0
