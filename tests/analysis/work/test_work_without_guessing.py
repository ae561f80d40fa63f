"""Where the record does not show who took work, or that any was taken, nobody is accused."""

import pytest

from support.work import code, only, plus, watch

TAX = plus("src/a.py", code("tax"))


def test_running_alone_is_no_evidence_of_overwriting(scenario):
    shop = watch(scenario, "serve")
    shop.edit("ada", TAX)
    shop.wait("1m")
    shop.call("bo", "npm test", files=plus("src/a.py", code("fee")))
    dispute = only(shop, "overwrite", actor=None)
    assert (dispute.parties, dispute.details["suspects"], "npm" in dispute.summary) == (
        ["ada"],
        ["bo"],
        False,
    )
    assert shop.get("recover", dispute=dispute.id)["recoverable"]


@pytest.mark.parametrize(("shared", "severity"), [(False, "low"), (True, "high")])
def test_a_reset_that_names_no_checkout_interrupts_only_if_work_is_seen_to_go(scenario, shared, severity):
    shop = watch(scenario, "serve")
    shop.git(None, ["worktree", "add", "-q", "-b", "fees", str(shop.root / "fees")])
    shop.write(TAX, collect=False)
    shop.event("edit", "ada", path="src/a.py")
    shop.wait("1m")
    shop.write(plus("src/a.py") if shared else {}, collect=False)
    shop.event("tool_call", "bo", command="git reset --hard", outcome="ok")
    dispute = only(shop, "lost_work")
    assert (dispute.severity, "different checkouts" in dispute.summary) == (severity, not shared)
