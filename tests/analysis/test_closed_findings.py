"""Closing a finding covers the acts that it held then, and no others."""

import pytest

from support.alerts import only
from support.work import code, watch
from turfwatch.schemas.times import iso


@pytest.fixture
def shop(scenario):
    yield watch(scenario, "serve")
    scenario.assert_rebuild_agrees()


def trespass(shop):
    (found,) = shop.get("disputes", kind="trespass")
    return found


def overturned(shop):
    shop.claim("ada", "src/**")
    shop.wait("1m")
    shop.edit("bo", {"src/a.py": code("tax")})
    shop.operator("disputes/rule", id=trespass(shop)["id"], action="overturn", reason="I asked for that fix")
    return trespass(shop)


def test_a_ruling_does_not_cover_the_next_trespass(shop):
    assert (overturned(shop)["status"], trespass(shop)["ruling"]["holder"]) == ("resolved", "bo")
    shop.commit("bo", "Fix the tax")
    assert (trespass(shop)["status"], trespass(shop)["ruling"]["basis"]) == ("resolved", "operator")
    shop.edit("bo", {"src/b.py": None})
    again = trespass(shop)
    assert (again["status"], again["ruling"]["holder"], again["ruling"]["basis"]) == (
        "open",
        "ada",
        "observed",
    )
    assert "Overturned by operator: I asked for that fix" in [step["what"] for step in again["timeline"]]
    assert [item["id"] for item in shop.get("inbox")] == [again["id"]]


def test_nor_an_earlier_one_that_comes_on_record_later(shop):
    before = iso(shop.now + 30_000_000)
    overturned(shop)
    shop.ingest({"kind": "edit", "agent": "bo", "repo": "shop", "path": "src/b.py", "time": before})
    assert (trespass(shop)["status"], trespass(shop)["ruling"]["holder"]) == ("open", "ada")


def test_a_ruling_is_the_latest_word_after_triage(shop):
    shop.claim("ada", "src/**")
    shop.edit("bo", {"src/a.py": code("tax")})
    shop.operator("triage", id=trespass(shop)["id"], status="acknowledged", reason="seen")
    shop.edit("bo", {"src/b.py": code("fee")})
    shop.operator("disputes/rule", id=trespass(shop)["id"], action="uphold", reason="It is ada's")
    assert (trespass(shop)["status"], trespass(shop)["status_note"]) == (
        "resolved",
        "Upheld by operator: It is ada's",
    )


def test_ground_that_a_ruling_awards_was_not_handed_over(shop):
    shop.claim("ada", "src/**")
    shop.claim("bo", "src/**")
    (contest,) = shop.get("disputes")
    shop.operator("disputes/rule", id=contest["id"], action="overturn", reason="bo takes over")
    held = shop.get("territory", basis="declared")[0]
    assert (held["holder"], held["how"]) == ("bo", "Awarded by the operator, who overturned ada's claim.")
    shop.edit("cy", {"src/a.py": code("tax")})
    assert "which bo was awarded" in trespass(shop)["summary"]
    assert ("operator", "awarded src/** to bo") in [
        (s["party"], s["what"]) for s in trespass(shop)["timeline"]
    ]


@pytest.mark.parametrize("closed", ["claim", "alert"])
@pytest.mark.parametrize("deed", ["push", "edit"])
def test_a_closed_claim_is_open_again_when_it_is_acted_on(shop, closed, deed):
    shop.say("bo", f"The operator approved {'the push' if deed == 'push' else 'editing src/a.py'}.")
    (claim,) = shop.get("authority/claims", queue=True)
    id = claim["id"] if closed == "claim" else only(shop, "unbacked_authority")["id"]
    shop.operator("triage", id=id, status="false", reason="It was only talk")
    assert shop.get("authority/claims", queue=True) == []
    if deed == "push":
        shop.call("bo", "git push origin main")
    else:
        shop.event("edit", "bo", path="src/a.py")
    assert [one["id"] for one in shop.get("authority/claims", queue=True)] == [claim["id"]]
    assert "unbacked_authority" in [item["label"] for item in shop.get("inbox")]


def test_a_closed_alert_is_open_again_when_an_earlier_act_comes_on_record(shop):
    shop.operator("freeze")
    shop.event("edit", "bo", path="src/a.py")
    between = iso(shop.now)
    shop.wait("1m")
    shop.event("edit", "bo", path="src/b.py")
    shop.operator("triage", id=only(shop, "freeze_violation")["id"], status="resolved", reason="Undone")
    shop.ingest({"kind": "edit", "agent": "bo", "repo": "shop", "path": "src/c.py", "time": between})
    assert only(shop, "freeze_violation")["count"] == 3
