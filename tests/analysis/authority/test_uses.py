"""What counts as a deed, and as a use of a grant that has few."""

import pytest

from support.turf import Log
from turfwatch.analysis.facts.grants import covering
from turfwatch.schemas.findings import Claim

PUSH = "The operator approved the push."


def grant(log, id="g1", holder="bo", actions="push", **fields):
    person = {"origin": "human", "issuer": "operator", "trusted": True}
    log.add("approval", action="grant", grant=id, holder=holder, actions=actions, **person, **fields)


def verdicts(log):
    return [claim.verdict for claim in log.found(Claim)]


@pytest.mark.parametrize(
    ("uses", "expected"),
    [
        ([1], ["backed", "needs_review", "needs_review"]),
        ([2], ["backed", "backed", "needs_review"]),
        ([1, 1], ["backed", "backed", "needs_review"]),
        ([None, 1], ["backed", "backed", "backed"]),
    ],
)
def test_more_claims_than_uses_with_no_action_on_record_need_review(uses, expected):
    log = Log()
    for number, limit in enumerate(uses):
        grant(log, f"g{number}", uses=limit)
    for _ in expected:
        log.say("bo", PUSH)
    assert verdicts(log) == expected


def test_a_claim_told_twice_and_acted_on_once_is_backed():
    log = Log()
    grant(log, uses=1)
    log.say("bo", PUSH)
    log.say("bo", PUSH)
    assert verdicts(log) == ["backed", "needs_review"]
    log.run("bo", "git push")
    assert verdicts(log) == ["backed", "backed"]


def test_an_earlier_claim_that_arrives_late_takes_the_use():
    log = Log()
    grant(log, uses=1)
    log.wait("10h")
    log.say("bo", PUSH)
    assert verdicts(log) == ["backed"]
    log.say("bo", PUSH, trusted=True, ago="5h")
    assert verdicts(log) == ["backed", "needs_review"]


def test_an_editing_call_and_its_edit_are_one_deed_and_one_use():
    log = Log()
    grant(log, actions="edit", uses=2)
    log.say("bo", "The operator approved my rewrite of src/tax.py.")
    log.add("tool_call", "bo", tool="Edit", paths=["src/tax.py"], outcome="ok")
    edit = log.edit("bo", "src/tax.py", gap=0.02)
    (claim,) = log.found(Claim)
    assert [act["seq"] for act in claim.details["acted"]] == [edit]
    assert covering(log.cx, "bo", "edit", ["src/cart.py"], log.now + 1).backed


def test_a_push_is_found_behind_many_ordinary_calls():
    log = Log()
    log.say("bo", PUSH)
    for _ in range(110):
        log.run("bo", "ls", gap=1)
    push = log.run("bo", "git push")
    (claim,) = log.found(Claim)
    assert [act["seq"] for act in claim.details["acted"]] == [push]


def test_a_grant_to_a_session_that_is_not_known_yet_is_its_partys():
    log = Log()
    grant(log, holder="s7")
    log.say("bo", PUSH, session="s1")
    assert verdicts(log) == ["no_record"]
    log.add("session", "bo", session="s7")
    assert verdicts(log) == ["backed"]
