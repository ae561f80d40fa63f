import os

import pytest


def flags(scenario):
    return scenario.get("events", kind="flag")


def test_a_flag_is_set_changed_and_cleared(scenario):
    for content in ("", "", "until noon", False):
        scenario.flag("FREEZE", content)

    assert [(e["op"], e["meaning"], e["path"], e["repo"]) for e in flags(scenario)] == [
        (op, "freeze", ".flags/FREEZE", "shop") for op in ("set", "changed", "cleared")
    ]
    assert all(event["observed_at"] for event in flags(scenario))


def test_changes_while_we_were_down_are_found_but_not_called_observed(scenario):
    scenario.flag("a.approved")
    scenario.live = False
    scenario.flag("a.approved", False)
    scenario.flag("FREEZE")
    scenario.live = True
    scenario.collect()

    assert [(e["op"], e["meaning"], e["observed_at"]) for e in flags(scenario)[1:]] == [
        ("set", "freeze", None),
        ("cleared", "approval", None),
    ]


@pytest.mark.parametrize(
    "content",
    [
        '{"agent": "ada", "paths": ["db/**"]}',
        "Owner: ada\r\npaths: db/**\r\n",
        'holder = "ada"\npaths = "db/**"',
    ],
)
def test_a_lock_file_names_its_holder_but_not_who_removed_it(scenario, content):
    scenario.flag("db.lock", content)
    scenario.flag("db.lock", False)

    assert [(e.get("agent"), e["paths"]) for e in flags(scenario)] == [("ada", ["db/**"]), (None, ["db/**"])]


def test_a_link_or_a_pipe_is_a_flag_and_is_never_read(scenario):
    (scenario.root / "private").write_text("not for the log")
    (scenario.repo / ".flags").mkdir()
    (scenario.repo / ".flags/FREEZE").symlink_to(scenario.root / "private")
    os.mkfifo(scenario.repo / ".flags/x.lock")
    scenario.collect()

    assert [(event["op"], event.get("content", "")) for event in flags(scenario)] == [("set", "")] * 2
