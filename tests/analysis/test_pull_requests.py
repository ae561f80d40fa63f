"""The facts of pull requests."""

import pytest

from support.judging import engine_on, entry_of, sound
from support.pull_requests import pull_request_event, review
from turfwatch.analysis.facts.pull_requests import merged_pull_requests, pull_request, pull_requests_holding
from turfwatch.schemas.config import Config
from turfwatch.schemas.events import check_event
from turfwatch.schemas.times import HOUR, iso, parse_time

NOON = parse_time("2026-05-01T12:00:00Z")
A, B, SQUASH = "a" * 40, "b" * 40, "c" * 40


def facts(*events, trusted=True, config=None):
    entries = [
        entry_of(seq, {"time": iso(NOON), **event}, source="github", recorded_at=NOON, trusted=trusted)
        for seq, event in enumerate(events, 1)
    ]
    engine = engine_on(entries, config)
    engine.advance(entries)
    return sound(engine)


def test_a_review_stays_tied_to_its_commits_through_a_squash():
    reviews = [review("bo", B, NOON), review("bo", A, NOON - HOUR, "changes_requested")]
    cx = facts(pull_request_event("shop", 7, [A, B], merged_at=NOON, merge_commit=SQUASH, reviews=reviews))
    (found,) = pull_requests_holding(cx, "shop", SQUASH)
    assert [(one.state, one.commit) for one in found.reviews] == [("changes_requested", A), ("approved", B)]
    assert pull_requests_holding(cx, "shop", A) == merged_pull_requests(cx, "shop", NOON, NOON) == [found]
    assert pull_requests_holding(cx, "docs", A) == merged_pull_requests(cx, "shop", 0, NOON - 1) == []


@pytest.mark.parametrize("step", [1, -1])
def test_the_latest_reading_stands_in_either_order(step):
    readings = [pull_request_event("shop", 7, [A], time=iso(NOON - HOUR)), pull_request_event("shop", 7, [B])]
    cx = facts(*readings[::step])
    assert pull_request(cx, "shop", 7).commits == [B]
    assert pull_requests_holding(cx, "shop", A) == []


def test_who_is_a_person_and_who_may_approve():
    reviews = [review(login, A, NOON) for login in ("bo", "Copilot", "lint[bot]", None)]
    reviews += [review(login, A, NOON, may_write=False) for login in ("passer-by", "Cy")]
    config = Config.model_validate({"authority": {"github_reviewers": ["cy"]}})
    found = pull_request(facts(pull_request_event("shop", 7, [A], reviews=reviews), config=config), "shop", 7)
    assert [one.login for one in found.reviews if one.by_person] == ["bo", "passer-by", "Cy"]
    assert [one.login for one in found.reviews if not one.may_approve] == ["ghost", "passer-by"]


def test_an_agent_cannot_forge_one():
    event = pull_request_event("shop", 7, [A], reviews=[review("bo", A, NOON)])
    assert pull_request(facts(event, trusted=False), "shop", 7) is None
    with pytest.raises(ValueError, match="only from turfwatch itself"):
        check_event(event)
