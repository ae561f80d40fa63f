"""A commit finds its session by its lines, and a line its prompt."""

import pytest

from support.work import code

CART = "src/cart.py"


@pytest.fixture(autouse=True)
def _rebuild_gives_the_same_writers(scenario):
    yield
    before = scenario.get("commits")
    scenario.assert_rebuild_agrees()
    assert scenario.get("commits") == before


def ask(scenario, agent, text):
    scenario.hook(
        "message",
        agent,
        text=text,
        origin="human",
        channel="prompt",
        seen_by="hook",
        client="claude",
        reported_by="claude",
    )


def writer(scenario, rev="HEAD"):
    found = scenario.get("lookup", rev=rev)["attribution"]
    return found["agent"], found["confidence"]


def coupons(scenario):
    scenario.start("ada", client="claude")
    ask(scenario, "ada", "Add coupons to the cart, please.")
    scenario.edit("ada", {CART: code("coupon")})


def test_the_person_commits_what_an_agent_wrote(scenario):
    coupons(scenario)
    scenario.call("ada", "pytest")
    ask(scenario, "ada", "ok")
    scenario.commit(None, "Add coupons")
    case = scenario.get("lookup", rev="HEAD")
    assert writer(scenario) == ("ada", "matched") and case["committer"]["agent"] is None
    assert [prompt["text"] for prompt in case["prompts"]] == ["Add coupons to the cart, please."]
    assert case["brief"]["asked"] == "“Add coupons to the cart, please.”"
    assert case["brief"]["tested"] == "`pytest` passed after the last edit"
    assert case["brief"]["landed"].startswith("on main")
    assert not scenario.findings()


def test_tests_that_ran_before_the_last_edit_are_said_to_be_stale(scenario):
    coupons(scenario)
    scenario.call("ada", "pytest")
    scenario.edit("ada", {CART: code("coupon") + code("voucher")})
    scenario.commit(None, "Add coupons")
    assert "before the last edit" in scenario.get("lookup", rev="HEAD")["brief"]["tested"]


@pytest.mark.parametrize(
    "steps",
    [
        ["commit --amend -m Reworded"],
        ["reset -q --soft HEAD^", "stash", "stash pop", "add -A", "commit -m Again"],
        ["switch -q main", "commit --allow-empty -m Other", "cherry-pick topic"],
        ["switch -q main", "commit --allow-empty -m Other", "switch -q topic", "rebase main"],
        ["switch -q main", "merge --squash topic", "commit -m 'Coupons (#7)'"],
    ],
    ids=["amend", "stash", "cherry-pick", "rebase", "squash"],
)
def test_the_writer_stays_through_a_rewrite(scenario, steps):
    scenario.git(None, "switch -qc topic")
    coupons(scenario)
    first = scenario.commit(None, "Add coupons")
    for step in steps:
        scenario.git(None, step)
    assert scenario.get("lookup", rev="HEAD")["commit"] != first
    assert writer(scenario) == ("ada", "matched")


def test_sessions_share_a_commit_and_each_line_has_its_own(scenario):
    coupons(scenario)
    scenario.start("bo", client="codex")
    ask(scenario, "bo", "Now work out the levy on each order.")
    scenario.edit("bo", {CART: code("coupon") + code("levy", 4)})
    scenario.write({CART: code("coupon") + code("levy", 4) + "RATE = read_rate_by_hand()\n"})
    scenario.commit(None, "Coupons and levy")
    case = scenario.get("lookup", rev="HEAD")
    assert [(one["agent"], one["lines"]) for one in case["sessions"]] == [("ada", 6), ("bo", 4)]
    lines = scenario.get("blame", path=CART)
    assert [line["agent"] for line in lines] == ["ada"] * 6 + ["bo"] * 4 + [None]
    assert lines[7]["prompt"] == "Now work out the levy on each order." and lines[10]["person"]
    for line in lines:
        found = scenario.get("lookup", rev=f"{CART}:{line['line']}")
        assert (found["attribution"]["agent"], found["attribution"]["confidence"], found["line"]["text"]) == (
            line["agent"], line["confidence"], line["text"],
        )  # fmt: skip


def test_blame_names_the_session_of_a_line_not_yet_committed(scenario):
    scenario.commit(None, "Lay out", {CART: code("cart")})
    scenario.start("ada")
    scenario.edit("ada", {CART: code("cart") + code("coupon")})
    lines = scenario.get("blame", path=CART)
    assert [(line["agent"], bool(line["commit"])) for line in lines] == [(None, True)] * 6 + [
        ("ada", False)
    ] * 6


def test_an_edit_is_committed_once_and_a_later_one_writes_no_earlier_commit(scenario):
    early = scenario.commit(None, "By hand", {CART: code("coupon")})
    scenario.commit(None, "Take out", {CART: ""})
    coupons(scenario)
    scenario.commit(None, "Add coupons")
    scenario.commit(None, "Take out", {CART: ""})
    scenario.commit(None, "By hand again", {CART: code("coupon")})
    assert writer(scenario, early) == writer(scenario) == (None, "unknown")


def test_an_identity_that_an_agent_set_does_not_take_the_persons_commits(scenario):
    scenario.start("ada")
    scenario.git("ada", "config user.name Claude")
    scenario.git("ada", "config user.email noreply@anthropic.com")
    scenario.write({CART: code("mine")})
    scenario.git(None, "add -A")
    scenario.git(None, "commit -m Mine --author 'Claude <noreply@anthropic.com>'")
    assert writer(scenario) == (None, "unknown")
