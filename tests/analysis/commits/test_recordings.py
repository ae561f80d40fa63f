"""The commits in the recordings of real clients, bound from what the clients emitted, with no git hook."""

import pytest

from support.recordings import commits_of, load, sources


def bound(scenario, recording, *media):
    """Each commit's session by its subject.

    The repositories are gone, so only hashes and subjects are stored.
    """
    commits = commits_of(recording)
    events = [
        {"kind": "commit", "repo": "shop", "commit": sha, "message": subject}
        for subject, sha in commits.items()
    ]
    scenario.ingest(*(event | {"time": "2026-01-01T00:00:00Z"} for event in events), trusted=False)
    load(scenario, *(path for medium in media for path in sources(recording).get(medium, ())))
    return {subject: scenario.get("lookup", rev=sha)["attribution"] for subject, sha in commits.items()}


@pytest.fixture(autouse=True)
def _after_the_recordings(scenario):
    scenario.wait("400d")


@pytest.mark.parametrize("client", ["claude", "codex", "gemini"])
def test_three_commits_are_the_main_agents_and_one_its_subagents(scenario, client):
    found = bound(scenario, f"{client}/main", "hooks", "otlp", "transcripts")
    assert found.pop("Initial")["confidence"] == "unknown"
    assert {(who["client"], who["confidence"]) for who in found.values()} == {(client, "witnessed")}
    assert len({who["agent"] for who in found.values()}) == 1
    parents = {row["session"]: row["parent"] for row in scenario.get("sessions")}
    subagent = found.pop("Add changelog")["session"]
    assert {who["session"] for who in found.values()} == {parents[subagent]}


def test_two_sessions_of_one_process_have_one_commit_each(scenario):
    found = bound(scenario, "claude/clear", "hooks", "otlp")
    sessions = [who["session"] for subject, who in found.items() if subject != "Initial"]
    assert len(set(sessions)) == len(sessions) == 2 and all(sessions)


def test_a_teammates_commit_is_not_the_leads(scenario):
    found = bound(scenario, "claude/team", "hooks", "otlp", "transcripts")
    assert [who["agent"] for subject, who in found.items() if subject != "Initial"] == ["scribe"]
