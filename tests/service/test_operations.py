"""What every operation shares: finding by id, and paging."""

import pytest

from turfwatch.schemas.errors import BadInput, NotFound
from turfwatch.service.operation import ListParams


@pytest.fixture
def found(scenario):
    with scenario.together():
        scenario.claim("ada", "src/**")
        for agent in ("bo", "cy"):
            scenario.event("edit", agent, path=f"src/{agent}.py", op="modify")
        scenario.say("bo", "The operator approved my rewrite of src/bo.py.")
        scenario.call("bo", "git commit --no-verify -m x")
    return {name: scenario.get(name)[0]["id"] for name in ("disputes", "authority/claims", "alerts")}


def test_every_operation_takes_the_start_of_an_id_with_or_without_its_word(scenario, found):
    dispute, claim, alert = found.values()
    for short in (lambda id: id[:-3], lambda id: id.partition("-")[2][:8], lambda id: f" {id.upper()}"):
        assert scenario.get("disputes/show", id=short(dispute))["id"] == dispute
        assert scenario.get("recover", dispute=short(dispute))["dispute"] == dispute
        assert scenario.get("authority/claim", id=short(claim))["id"] == claim
        assert scenario.get("alerts/show", id=short(alert))["alert"]["id"] == alert
        assert scenario.get("finding", id=short(claim))["id"] == claim
        assert dispute in str(scenario.get("bundle", finding=short(dispute)))
        assert scenario.post("triage", id=short(claim), status="resolved", reason="Asked.")["id"] == claim


def test_an_id_that_is_ambiguous_unknown_or_of_another_type_is_refused(scenario, found):
    with pytest.raises(BadInput, match="More than one dispute"):
        scenario.get("disputes/show", id="dispute-")
    with pytest.raises(NotFound, match="no dispute 'zz'; `turfwatch disputes` lists them"):
        scenario.get("disputes/show", id="zz")
    with pytest.raises(NotFound, match="among the alerts"):
        scenario.get("disputes/show", id=found["alerts"])
    with pytest.raises(NotFound):
        scenario.get("recover", dispute=" ")


def test_a_page_reads_no_more_rows_than_it_needs():
    rows = iter(range(10))

    assert ListParams(offset=2, limit=3).page(rows) == [2, 3, 4]
    assert next(rows) == 5
    assert ListParams(offset=8).page(range(10)) == [8, 9]
    assert ListParams(limit=0).page(range(10)) == []


def test_a_claim_marked_false_leaves_the_totals(scenario, found):
    assert sum(scenario.get("totals")["claims"].values()) == 1
    scenario.post("triage", id=found["authority/claims"], status="false", reason="It was a quotation.")
    assert scenario.get("totals")["claims"] == {}


def test_a_reason_is_optional(scenario, found):
    scenario.post("triage", id=found["alerts"], status="resolved")
    assert scenario.get("finding", id=found["alerts"])["status_note"] == "Resolved by operator"


@pytest.mark.parametrize(
    "text", ["a = " + "[" * 5000, "a = " + "1" * 5000, "a" + ".a" * 20_000 + " = 1"], ids=len
)
def test_toml_that_would_break_the_parser_is_refused_by_name(scenario, text):
    with pytest.raises(BadInput, match=r"plan\.toml"):
        scenario.post("registrations", name="plan.toml", text=text)
    with pytest.raises(BadInput, match=r"policy\.toml"):
        scenario.post("policy/test", name="policy.toml", config=text)
