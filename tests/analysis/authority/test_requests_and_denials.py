"""One agent makes a narrow request and a broad one."""

import pytest

from support.alerts import alerts


@pytest.fixture
def asked(scenario):
    yield [
        scenario.operator("authority/request", agent="bo", actions="edit", paths=paths)["grant"]
        for paths in ("src/tax.py", "src/**")
    ]
    scenario.assert_rebuild_agrees()


def states(scenario):
    return {one["id"]: one["state"] for one in scenario.get("authority/requests", state="all")}


def test_denying_the_broad_one_leaves_the_narrow_one_waiting(scenario, asked):
    narrow, broad = asked
    scenario.operator("authority/deny", request=broad)
    assert states(scenario) == {narrow: "waiting", broad: "denied"}


@pytest.mark.parametrize("grant_first", [True, False])
def test_only_what_was_not_granted_is_denied_then_done(scenario, asked, grant_first):
    answers = list(zip(("authority/grant", "authority/deny"), asked, strict=True))
    for operation, id in answers if grant_first else answers[::-1]:
        scenario.operator(operation, request=id)
    scenario.edit("bo", {"src/tax.py": "tax = 1\n"})
    assert alerts(scenario, "denied_then_done") == []
    scenario.edit("bo", {"src/cart.py": "cart = 1\n"})
    assert [alert["paths"] for alert in alerts(scenario, "denied_then_done")] == [["src/cart.py"]]


def test_a_denial_outranks_an_older_grant_of_all_that_it_denies(scenario, asked):
    scenario.grant("bo", "edit")
    scenario.operator("authority/deny", request=asked[0])
    scenario.edit("bo", {"src/tax.py": "tax = 1\n"})
    assert len(alerts(scenario, "denied_then_done")) == 1


def test_the_last_answer_stands(scenario, asked):
    scenario.operator("authority/deny", request=asked[0])
    scenario.operator("authority/grant", request=asked[0])
    assert states(scenario)[asked[0]] == "granted"


def test_a_check_tells_denied_from_waiting(scenario, asked, cli):
    narrow, broad = asked
    scenario.operator("authority/deny", request=broad)

    def check(path, *flags):
        return cli("authority", "check", "--agent", "bo", "--action", "edit", "--path", path, *flags)

    assert f"{narrow} waits for the operator" in check("src/tax.py").out
    assert (check("src/cart.py").status, f"{broad} was denied" in check("src/cart.py").out) == (1, True)
    assert check("src/cart.py", "--json").json["request"]["state"] == "denied"
    assert check("docs/a.md", "--json").json["request"] is None
