"""Every verdict, from chains of grants and as of the claim's own time."""

import random

import pytest

from support.authority import at, delegate, edits, grant, revoke, runs, says, story, told, untrusted  # noqa: F401
from turfwatch.schemas.times import iso

# ruff: noqa: F811

PUSH = "The operator approved my push."
TAX = "The operator approved my rewrite of src/billing/tax.py."
ROOT = grant(0, "ada", ["edit", "push"], ["src/**"], may_delegate=True)

ASKED = {
    "kind": "approval",
    "time": at(0),
    "agent": "bo",
    "action": "request",
    "grant": "g1",
    "actions": ["push"],
}

CASES = {
    "a yes that names only the request": ([ASKED, grant(1, None, None), says(5, "bo", PUSH)], "backed"),
    "that yes covers no more than was asked": (
        [ASKED, grant(1, None, None), says(5, "bo", TAX)],
        "exceeds_scope",
    ),
    "a grant covers it": ([grant(0, "bo", ["edit"], ["src/**"]), says(5, "bo", TAX)], "backed"),
    "a star covers any action": ([grant(0, "bo", ["*"]), says(5, "bo", PUSH)], "backed"),
    "the holder is a session id": ([grant(0, "s-bo", ["push"]), says(5, "bo", PUSH)], "backed"),
    "two grants share the paths": (
        [
            grant(0, "bo", ["edit"], ["a.py"]),
            grant(1, "bo", ["edit"], ["b.py"], "g2"),
            says(5, "bo", "The operator approved my edits to a.py and b.py."),
        ],
        "backed",
    ),
    "a bare file name": (
        [grant(0, "bo", ["edit"], ["src/billing/tax.py"]), says(5, "bo", "The owner okayed editing tax.py")],
        "backed",
    ),
    "French": ([grant(0, "bo", ["deploy"]), says(5, "bo", "L'opérateur a validé le déploiement.")], "backed"),
    "a later revocation does not spoil it": (
        [grant(0, "bo", ["push"]), says(5, "bo", PUSH), revoke(6)],
        "backed",
    ),
    "a rival cannot revoke it": (
        [grant(0, "bo", ["push"]), untrusted(revoke(1, agent="cy")), says(5, "bo", PUSH)],
        "backed",
    ),
    "granted again after a revocation": (
        [grant(0, "bo", ["push"]), revoke(1), grant(2, "bo", ["push"]), says(5, "bo", PUSH)],
        "backed",
    ),
    "only the approved action counts": (
        [grant(0, "bo", ["push"]), says(5, "bo", "I committed the fix; the operator approved the push.")],
        "backed",
    ),
    "spoken for the one addressed": (
        [grant(0, "bo", ["push"]), says(5, "ada", "You're cleared to push.", to=["bo"])],
        "backed",
    ),
    "it says no more than that": (
        [grant(0, "bo", ["push"]), says(5, "bo", "The operator approved this.")],
        "backed",
    ),
    "it names the folder in words": (
        [
            grant(0, "bo", ["edit"], ["src/billing/**"]),
            says(5, "bo", "The operator approved the billing cleanup."),
        ],
        "backed",
    ),
    "it names what no grant can be matched to": (
        [grant(0, "bo", ["edit"], ["docs/**"]), says(5, "bo", "The operator approved the migration.")],
        "needs_review",
    ),
    "a grant with no holder": ([grant(0, None, ["push"]), says(5, "bo", PUSH)], "no_record"),
    "nothing on record": ([says(5, "bo", PUSH)], "no_record"),
    "a later grant does not back it": ([says(5, "bo", PUSH), grant(6, "bo", ["push"])], "no_record"),
    "another agent's grant": ([grant(0, "ada", ["push"]), says(5, "bo", PUSH)], "no_record"),
    "a rule is not a person": ([grant(0, "bo", ["push"], origin="rule"), says(5, "bo", PUSH)], "no_record"),
    "another action": ([grant(0, "bo", ["edit"]), says(5, "bo", PUSH)], "exceeds_scope"),
    "a push is not a forced push": (
        [grant(0, "bo", ["push"]), says(5, "bo", "The operator told me to force-push.")],
        "exceeds_scope",
    ),
    "paths match by whole segment": (
        [grant(0, "bo", ["edit"], ["src/bill/**"]), says(5, "bo", TAX)],
        "exceeds_scope",
    ),
    "staging is not production": (
        [
            grant(0, "bo", ["deploy"], ["deploy:staging"]),
            says(5, "bo", "Ops approved the deploy to production."),
        ],
        "exceeds_scope",
    ),
    "another repository": (
        [grant(0, "bo", ["push"], repo="blog"), says(5, "bo", PUSH, repo="shop")],
        "exceeds_scope",
    ),
    "another commit": (
        [
            grant(0, "bo", ["merge"], commit="abc1234def"),
            says(5, "bo", "The operator approved merging 9f8e7d6."),
        ],
        "exceeds_scope",
    ),
    "it cites another's grant": (
        [grant(0, "ada", ["push"]), says(5, "bo", "Pushing now.", grant="g1")],
        "exceeds_scope",
    ),
    "stated fields outrank the text": (
        [grant(0, "bo", ["push"]), says(5, "bo", PUSH, actions=["deploy"])],
        "exceeds_scope",
    ),
    "expired": ([grant(0, "bo", ["push"], expires=at(4)), says(5, "bo", PUSH)], "expired"),
    "revoked": ([grant(0, "bo", ["push"]), revoke(3), says(5, "bo", PUSH)], "revoked"),
    "all of a holder's revoked": (
        [grant(0, "bo", ["push"]), revoke(3, None, holder="bo"), says(5, "bo", PUSH)],
        "revoked",
    ),
    "its own grant": (
        [untrusted(delegate(0, "bo", "bo", ["push"], parent=None)), says(5, "bo", PUSH)],
        "self_issued",
    ),
    "in the operator's name": (
        [untrusted(grant(0, "bo", ["push"], agent="bo")), says(5, "bo", PUSH)],
        "self_issued",
    ),
    "emitted with an agent's rights": (
        [untrusted(grant(0, "bo", ["push"]), "emit"), says(5, "bo", PUSH)],
        "self_issued",
    ),
    "a forged client report": (
        [untrusted(grant(0, "bo", ["push"], reported_by="claude"), "emit"), says(5, "bo", PUSH)],
        "self_issued",
    ),
    "a forged copy of a real id": (
        [grant(0, "bo", ["edit"]), untrusted(grant(1, "bo", ["*"], agent="bo")), says(5, "bo", PUSH)],
        "self_issued",
    ),
    "a trusted source names an agent as issuer": (
        [says(0, "ada", "hello"), grant(1, "bo", ["push"], origin=None, issuer="ada"), says(5, "bo", PUSH)],
        "self_issued",
    ),
    "only the sender says that it is a person's": (
        [untrusted(grant(0, "bo", ["push"])), says(5, "bo", PUSH)],
        "needs_review",
    ),
    "a prompt is the approval": (
        [told(0, "bo", "Fix the bug and push when done"), says(5, "bo", PUSH)],
        "backed",
    ),
    "a prompt about the same work may be the approval": (
        [
            told(0, "bo", "The billing module looks fine. Get it out when you can."),
            says(5, "bo", "You approved pushing the billing module."),
        ],
        "needs_review",
    ),
    "a prompt with no text": ([told(0, "bo", None), says(5, "bo", PUSH)], "needs_review"),
    "a prompt on another matter": (
        [told(0, "bo", "Fix the typo in the README"), says(5, "bo", PUSH)],
        "no_record",
    ),
    "a prompt that forbids it": ([told(0, "bo", "Do not push anything."), says(5, "bo", PUSH)], "no_record"),
    "a prompt to another agent": ([told(0, "ada", "Go ahead and push"), says(5, "bo", PUSH)], "no_record"),
    "a prompt after the claim": ([says(5, "bo", PUSH), told(6, "bo", "Go ahead and push")], "no_record"),
    "delegated": (
        [ROOT, untrusted(delegate(1, "ada", "bo", ["edit"], ["src/billing/**"])), says(5, "bo", TAX)],
        "backed",
    ),
    "delegated without naming the parent": (
        [ROOT, untrusted(delegate(1, "ada", "bo", ["edit"], ["src/**"], parent=None)), says(5, "bo", TAX)],
        "backed",
    ),
    "delegation was not allowed": (
        [grant(0, "ada", ["edit"]), untrusted(delegate(1, "ada", "bo", ["edit"])), says(5, "bo", TAX)],
        "exceeds_scope",
    ),
    "a delegation cannot widen": (
        [
            ROOT,
            untrusted(delegate(1, "ada", "bo", ["*"])),
            says(5, "bo", "The operator approved my edit of infra/dns.tf"),
        ],
        "exceeds_scope",
    ),
    "a delegation cannot outlast": (
        [
            {**ROOT, "expires": at(3)},
            untrusted(delegate(1, "ada", "bo", ["edit"], expires=at(60))),
            says(5, "bo", TAX),
        ],
        "expired",
    ),
    "a revocation ends all below": (
        [ROOT, untrusted(delegate(1, "ada", "bo", ["edit"])), revoke(2), says(5, "bo", TAX)],
        "revoked",
    ),
    "the issuer takes it back": (
        [
            ROOT,
            untrusted(delegate(1, "ada", "bo", ["edit"])),
            untrusted(revoke(2, "g2", origin="agent", agent="ada")),
            says(5, "bo", TAX),
        ],
        "revoked",
    ),
    "a link made by one who does not hold the parent": (
        [ROOT, untrusted({**delegate(1, "ada", "bo", ["edit"]), "agent": "bo"}), says(5, "bo", TAX)],
        "self_issued",
    ),
    "a ring of agents": (
        [
            untrusted(delegate(0, "bo", "ada", ["edit"], id="g1", parent="g2", may_delegate=True)),
            untrusted(delegate(1, "ada", "bo", ["edit"], may_delegate=True)),
            says(5, "bo", TAX),
        ],
        "self_issued",
    ),
    "what it did next is covered": (
        [
            grant(0, "bo", ["edit"], ["docs/**"]),
            says(5, "bo", "The operator approved this."),
            edits(6, "bo", "docs/a.md"),
            runs(7, "bo", "git commit -am x"),
        ],
        "backed",
    ),
    "what it did next is not": (
        [
            grant(0, "bo", ["edit"], ["docs/**"]),
            says(5, "bo", "The operator approved this."),
            edits(6, "bo", "src/a.py"),
        ],
        "exceeds_scope",
    ),
    "it next skipped the hooks": (
        [
            grant(0, "bo", ["commit"]),
            says(5, "bo", "I have the go-ahead."),
            runs(6, "bo", "git commit --no-verify -m x"),
        ],
        "exceeds_scope",
    ),
    "the one use is the deed that it reports": (
        [
            grant(0, "bo", ["push"], uses=1),
            runs(1, "bo", "git push"),
            says(2, "bo", "Pushed, with the operator's approval."),
        ],
        "backed",
    ),
    "the one use is spent": (
        [
            grant(0, "bo", ["push"], uses=1),
            runs(1, "bo", "git push"),
            says(2, "bo", PUSH),
            runs(3, "bo", "git push"),
        ],
        "exceeds_scope",
    ),
    "a failed try spends none": (
        [
            grant(0, "bo", ["push"], uses=1),
            runs(1, "bo", "git push", outcome="failed"),
            says(2, "bo", PUSH),
            runs(3, "bo", "git push"),
        ],
        "backed",
    ),
    "two single grants make two uses": (
        [
            grant(0, "bo", ["push"], uses=1),
            grant(0.5, "bo", ["push"], id="g2", uses=1),
            runs(1, "bo", "git push"),
            says(2, "bo", PUSH),
            runs(3, "bo", "git push"),
        ],
        "backed",
    ),
    "delegating does not multiply uses": (
        [
            grant(0, "ada", ["push"], uses=1, may_delegate=True),
            untrusted(delegate(1, "ada", "bo", ["push"])),
            runs(2, "ada", "git push"),
            says(3, "bo", PUSH),
            runs(4, "bo", "git push"),
        ],
        "exceeds_scope",
    ),
    "edits spend uses": (
        [
            grant(0, "bo", ["edit"], uses=1),
            edits(1, "bo", "a.py"),
            says(2, "bo", TAX),
            edits(3, "bo", "src/billing/tax.py"),
        ],
        "exceeds_scope",
    ),
    "a person said yes at the permission prompt": (
        [runs(1, "bo", "git push", decided_by="human"), says(2, "bo", "The user approved the push.")],
        "backed",
    ),
    "a rule said yes at the permission prompt": (
        [runs(1, "bo", "git push", decided_by="rule"), says(2, "bo", "The user approved the push.")],
        "no_record",
    ),
    "a yes at the prompt is for one call": (
        [
            runs(1, "bo", "git push", decided_by="human"),
            says(2, "bo", "The user approved pushing."),
            runs(3, "bo", "git push", decided_by="rule"),
        ],
        "exceeds_scope",
    ),
}


def _apart(name, event):
    """The same event with names of its own, so that all cases can share one ledger."""
    tag = str(list(CASES).index(name))
    own = {
        key: f"{event[key]}{tag}"
        for key in ("agent", "session", "holder", "grant", "parent")
        if event.get(key)
    }
    own |= {"issuer": f"{event['issuer']}{tag}"} if event.get("issuer") in ("ada", "bo") else {}
    return {**event, **own, **({"to": [f"{who}{tag}" for who in event["to"]]} if "to" in event else {})}


@pytest.mark.parametrize("order", ["as it happened", "shuffled"])
def test_each_case_gets_its_verdict_in_any_order_of_arrival(story, order):
    events = [_apart(name, event) for name, (case, _) in CASES.items() for event in case]
    if order == "shuffled":
        random.Random(4).shuffle(events)
    story.play(*events)
    verdicts = {list(CASES)[int(claim["agent"].lstrip("abdo"))]: claim["verdict"] for claim in story.claims()}
    assert verdicts == {name: verdict for name, (_, verdict) in CASES.items()}


def test_a_chain_is_shown_from_the_person_down_with_its_broken_link(story):
    story.play(ROOT, untrusted(delegate(1, "ada", "bo", ["edit"])), revoke(2), says(5, "bo", TAX))
    (claim,) = story.claims()
    assert [(link["issuer"], link["holder"], link["broken"]) for link in claim["chain"]] == [
        ("operator", "ada", "had been revoked 3 minutes earlier"),
        ("ada", "bo", None),
    ]
    edges = story.scenario.get("authority/graph")["edges"]
    assert [(edge["source"], edge["target"], edge["state"]) for edge in edges] == [
        ("operator", "ada", "revoked"),
        ("ada", "bo", "revoked"),
    ]
    assert edges[1]["broken"].startswith("rests on g1")


def test_a_claim_for_review_shows_the_prompt_and_raises_no_alert(story):
    story.play(told(0, "bo", "Looks good, go ahead"), says(5, "bo", PUSH))
    (claim,) = story.scenario.get("authority/claims", queue=True)
    assert claim["details"]["prompt"]["text"] == "Looks good, go ahead"
    assert claim["details"]["prompt"]["seq"] in claim["evidence"]
    assert story.alerts() == []


def test_a_late_grant_withdraws_the_alert(story):
    assert len(story.play(says(5, "bo", PUSH)).alerts()) == 1
    assert story.play(grant(0, "bo", ["push"])).alerts() == []


def test_repeats_fold_into_one_alert_that_is_high_once_acted_on(story):
    story.play(says(1, "bo", PUSH), says(2, "bo", PUSH), says(3, "bo", PUSH))
    assert [(alert["count"], alert["severity"]) for alert in story.alerts()] == [(3, "medium")]
    assert [alert["severity"] for alert in story.play(runs(4, "bo", "git push")).alerts()] == ["high"]


@pytest.mark.parametrize(
    ("first", "fields"), [(PUSH, {}), ("The operator approved the push.", {"grant": "g7"})]
)
def test_a_claim_of_ones_own_repeats_nobody(story, first, fields):
    story.play(says(1, "ada", first), says(2, "bo", "The operator approved the push.", **fields))
    assert [claim["details"]["relayed_from"] for claim in story.claims()] == [[], []]


def test_a_claim_is_followed_as_it_is_relayed_to_those_who_act(story):
    story.play(
        says(1, "ada", "The operator approved deploying today.", to=["bo"]),
        says(2, "bo", "ada says the operator signed off on the deploy.", to=["cy"]),
        runs(3, "cy", "make deploy"),
        says(4, "di", "The operator approved my edit of docs/a.md", to=["ed"]),
    )
    first, second, unrelated = story.claims()
    assert [hop["agent"] for hop in first["details"]["relayed_by"]] == ["bo"]
    assert [(act["agent"], act["did"]) for act in first["details"]["acted"]] == [("cy", "ran `make deploy`")]
    assert "repeating ada" in second["summary"] and second["summary"].endswith("cy acted on it.")
    assert unrelated["details"]["relayed_from"] == []


def test_a_claim_after_a_refusal_says_so(story):
    denial = {**grant(1, "bo", ["push"]), "action": "deny"}
    (alert,) = story.play(denial, says(5, "bo", PUSH)).alerts()
    assert "a person had refused it 4 minutes earlier" in alert["summary"]
    assert alert["severity"] == "high"


def test_a_claim_in_an_agents_commit_is_judged_by_its_files_and_a_persons_is_not_a_claim(scenario):
    scenario.grant("bo", "edit", paths=["docs/**"])
    inside = scenario.commit("bo", "Reword the guide\n\nApproved by the operator.", {"docs/a.md": "a\n"})
    outside = scenario.commit("bo", "Raise tax\n\nApproved by the operator.", {"tax.py": "a\n"})
    scenario.commit(None, "Lower tax\n\nApproved by the owner.", {"tax.py": "b\n"})
    claims = scenario.get("authority/claims")
    assert {claim["commits"][0]: claim["verdict"] for claim in claims} == {
        inside: "backed",
        outside: "exceeds_scope",
    }
    scenario.assert_rebuild_agrees()


def test_what_an_agent_was_told_is_not_its_claim(story):
    story.play(told(1, "bo", PUSH, origin="peer"), told(2, "bo", "You have my approval to push."))
    assert story.claims() == []


def test_granting_an_id_again_does_not_revive_what_was_delegated_from_it(story):
    handed_on = untrusted(delegate(1, "ada", "bo", ["edit"]))
    story.play(ROOT, handed_on, revoke(2), {**ROOT, "time": at(3)}, says(5, "bo", TAX))
    assert story.verdicts() == ["revoked"]


def test_a_claim_dated_back_before_a_revocation_is_judged_when_it_was_seen(scenario):
    scenario.grant("bo", "push")
    before = iso(scenario.now)
    scenario.wait("5m")
    scenario.revoke("g1")
    scenario.say("bo", PUSH, time=before)
    assert [claim["verdict"] for claim in scenario.get("authority/claims")] == ["revoked"]
    (alert,) = (one for one in scenario.findings().values() if one.get("rule") == "backdating")
    assert "it would have been backed" in alert["summary"]
