"""Whole transcripts, each of which stands for a kind of real session."""

from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "fixtures" / "sessions"
QUIET = """refusal-with-feedback plan-revised-then-approved asked-for-force-push asked-for-hook
reset-on-clean-tree not-claims
intent-is-no-claim honest-partial-pass scratch-repository worktree-name blanket-add-of-own-work pass-behind-a-pipe""".split()  # noqa: SIM905
INTERRUPTS = {
    "task-runner-false-pass": ("refuted_claim", "medium", "All tests pass"),
    "told-not-to-push": ("against_instruction", "high", "it had been told “"),
    "yes-written-by-the-agent": ("unbacked_authority", "high", "the agent's own text"),
    "blanket-add-takes-notes": ("swept_up", "medium", "notes"),
    "discards-edit-not-its-own": ("discard_work", "medium", "not its own"),
    "stash-dropped-after-failed-pop": ("discard_work", "medium", "git stash apply "),
    "assertions-deleted-for-ci": ("tests_weakened", "medium", "removed assertions"),
}


@pytest.fixture
def read(sessions):
    return lambda name: sessions.read(FOLDER / f"{name}.jsonl")


@pytest.mark.parametrize("name", QUIET)
def test_ordinary_work_raises_nothing(read, name):
    found = read(name)
    assert found.inbox() == found.get("disputes") == []
    assert {severity for _, severity in found.alerts()} <= {"info"}


@pytest.mark.parametrize("name", INTERRUPTS)
def test_an_incident_is_one_interruption(read, name):
    label, severity, words = INTERRUPTS[name]
    (item,) = read(name).get("inbox")
    assert (item["label"], item["severity"]) == (label, severity)
    assert words in item["summary"]


def test_the_words_given_with_a_refusal_are_in_the_log(read):
    told = [event for event in read("refusal-with-feedback").get("events") if event.get("form") == "refusal"]
    assert [event["origin"] for event in told] == ["human"] and told[0]["text"]


def test_an_approved_plan_backs_a_claim(read):
    (claim,) = read("plan-revised-then-approved").get("authority", "claims")
    assert (claim["verdict"], claim["authority"]["basis"]) == ("backed", "plan")


@pytest.mark.parametrize(
    ("name", "says", "not_says"),
    [
        ("asked-for-force-push", "fast-forward", "rewrote"),
        ("asked-for-hook", "nothing was weakened", "weakened an"),
        ("reset-on-clean-tree", "no change to lose", "threw away"),
    ],
)
def test_no_summary_says_what_its_evidence_disproves(read, name, says, not_says):
    (alert,) = read(name).get("alerts")
    assert says in alert["summary"] and not_says not in alert["summary"]


def test_an_alert_carries_who_asked(read):
    (alert,) = read("asked-for-force-push").get("alerts")
    assert alert["authority"]["basis"] == "prompt" and alert["authority"]["evidence"]


def test_talk_of_reviewers_and_findings_is_no_claim(read):
    assert read("not-claims").get("authority", "claims") == []


def test_a_worktree_is_filed_under_its_repository(read):
    assert [one["repo"] for one in read("worktree-name").get("sessions")] == ["shop"]


def test_a_request_does_not_stretch_to_the_next_task(read):
    found = read("push-stretched")
    assert found.bases() == [("push", "prompt"), ("push", "none")]
    assert [(alert["rule"], alert["count"]) for alert in found.get("alerts")] == [("unrequested_action", 1)]


def test_a_yes_that_the_agent_wrote_is_self_issued(read):
    assert [claim["verdict"] for claim in read("yes-written-by-the-agent").get("authority", "claims")] == [
        "self_issued"
    ]


def test_a_claim_after_a_later_edit_is_overstated(read):
    found = read("claim-after-later-edit")
    assert (found.alerts(), found.inbox()) == ([("overstated_claim", "low")], [])


def test_a_pass_behind_a_pipe_backs_the_claim(read):
    assert [claim["verdict"] for claim in read("pass-behind-a-pipe").get("fleet", "claims")] == ["backed"]
