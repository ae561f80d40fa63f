"""The lists of sessions and calls, and one session's timeline."""

import pytest

from support.recordings import RECORDINGS, load
from turfwatch.schemas.errors import NotFound


def test_a_session_is_live_then_idle_or_ended_with_its_subagents_until_it_is_resumed(scenario):
    def states(**params):
        return [
            (row["session"], row["depth"], row["state"]) for row in scenario.get("sessions/tree", **params)
        ]

    scenario.event("session", session="other")
    for session, parent in (("top", None), ("child", "top"), ("grandchild", "child"), ("second", "top")):
        scenario.event("session", session=session, parent=parent)
    assert states() == [
        ("top", 0, "live"), ("child", 1, "live"), ("grandchild", 2, "live"), ("second", 1, "live"),
        ("other", 0, "live"),
    ]  # fmt: skip
    scenario.event("session", session="top", action="end")
    scenario.wait("20m")
    assert [state for _, _, state in states()] == ["ended"] * 4 + ["idle"] and not states(live=True)
    scenario.event("message", session="top", text="Back.")
    assert states(live=True)[:2] == [("top", 0, "live"), ("child", 1, "ended")]


def test_sessions_that_name_each_other_as_parents_are_each_listed_once(scenario):
    scenario.event("session", session="a", parent="b")
    scenario.event("session", session="b", parent="a")
    assert sorted(row["session"] for row in scenario.get("sessions/tree")) == ["a", "b"]


def test_lists_are_filtered_and_paged(scenario, cli):
    for agent in ("ada", "bo"):
        scenario.start(agent, session=f"{agent}-1")
        scenario.call(agent, "make")
        scenario.call(agent, "make test", outcome="failed")
    scenario.ingest({"kind": "tool_call", "agent": "ada", "tool": "Read", "repo": "docs"})

    def commands(**params):
        return [(call["agent"], call["command"]) for call in scenario.get("calls", **params)]

    assert (
        commands(agent="ada")
        == commands(agent="ada-1")
        == [("ada", "make"), ("ada", "make test"), ("ada", None)]
    )
    assert commands(repo="shop", outcome="failed", offset=1, limit=1) == [("bo", "make test")]
    assert commands(tool="read") == commands(since=scenario.now) == [("ada", None)]
    assert commands(agent="nobody") == []
    assert [call["tool"] for call in cli("calls", "--limit", "2", "--json").json] == ["Bash", "Read"]
    assert [(row["session"], row["calls"]) for row in cli("sessions", "--agent", "bo", "--json").json] == [
        ("bo-1", 2)
    ]


def test_a_timeline_has_each_thing_once_with_every_source_as_evidence(scenario, cli):
    scenario.wait("300d")
    load(scenario, RECORDINGS / "gemini/main")
    rows = scenario.get("sessions/timeline", session="f767")
    assert [row["title"] for row in rows[:2] + rows[-2:]] == ["First seen", "Prompt", "Reply", "Ended"]
    assert len(rows[1]["evidence"]) == 3 and sum(row["kind"] == "call" for row in rows) == 12
    assert [row["subagent"][:8] for row in rows if row["subagent"]] == ["057e73b9"]
    page = scenario.get("sessions/timeline", session="f767", limit=2)
    assert page == rows[-2:]
    assert scenario.get("sessions/timeline", session="f767", until=page[0]["at"], limit=3) == rows[-4:-1]
    assert "git push --force" in cli("sessions", "f767").out and "└057e73b9" in cli("sessions").out
    with pytest.raises(NotFound, match="No session begins with 'zz'"):
        scenario.get("session", session="zz")
