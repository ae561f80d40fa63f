"""Real checkouts, with the watcher, hooks and commits together."""

import pytest

from support.work import FILES, code, only, plus, ran, summaries, watch
from turfwatch.schemas.times import MINUTE, iso

TAX = code("tax", 10)


@pytest.fixture(params=["serve", "scan"])
def shop(request, scenario):
    return watch(scenario, request.param)


@pytest.fixture
def served(scenario):
    return watch(scenario, "serve")


def test_one_overwrite_seen_by_hook_watcher_and_commit_is_one_dispute(shop):
    first = shop.commit("ada", "Add tax", plus("src/a.py", TAX))
    second = shop.commit("bo", "Tidy up", plus("src/a.py", code("levy", 10)))
    assert only(shop, "overwrite").commits == [first, second]


def test_edits_made_through_the_shell_belong_to_their_calls(shop):
    shop.call("ada", "cat >> src/a.py <<'EOF'\ntax\nEOF", files=plus("src/a.py", TAX))
    shop.call("cy", "git status")
    shop.call("bo", "sed -i '/tax_/d' src/a.py", files=plus("src/a.py", "def tax(order):\n"))
    assert only(shop, "overwrite").summary.startswith("bo removed 9 lines from src/a.py with `sed")


def test_running_alone_is_no_evidence_of_throwing_work_away(served):
    served.edit("ada", plus("src/a.py", TAX))
    served.call("bo", "./tools/refresh.sh", files=plus("src/a.py"))
    assert only(served, "lost_work", actor=None).summary.startswith("Someone put src/a.py back")


def test_work_that_goes_with_no_call_on_record_blames_nobody(shop):
    shop.edit("ada", plus("src/a.py", TAX))
    shop.wait("1m")
    shop.collect()
    shop.git(None, "reset --hard")
    dispute = only(shop, "lost_work", actor=None)
    assert dispute.summary.endswith("no recorded call shows who.")
    shop.event("tool_call", "bo", tool="Bash", command="git reset --hard", outcome="ok")
    only(shop, "lost_work")


def test_bare_events_beside_a_real_reset(shop):
    shop.write(plus("src/a.py", TAX), collect=False)
    shop.event("edit", "ada", path="src/a.py")
    shop.event("tool_call", "bo", tool="Bash", command="git reset --hard", outcome="ok")
    shop.git(None, "reset --hard")
    assert "+    tax_3 = order.part(3)" in shop.get("recover", dispute=only(shop, "lost_work").id)["patch"]


def test_bare_events_beside_a_real_commit(shop):
    for agent, path in (("ada", "src/a.py"), ("bo", "src/b.py")):
        shop.write(plus(path, code(agent)), collect=False)
        shop.event("edit", agent, path=path)
    shop.commit("bo", "Add the cart", seen=False)
    assert only(shop, "swept_up").paths == ["src/a.py"]


def test_bare_events_beside_a_real_stash(shop):
    shop.pace = "0.4s"
    for agent, path in (("bo", "src/b.py"), ("ada", "src/a.py")):
        shop.write(plus(path, code(agent)), collect=False)
        with shop.together():
            shop.git(None, "stash")
            shop.ingest(ran(agent, 0, "git stash", time=iso(shop.now)))
    entry = shop.git(None, "rev-parse stash@{0}").strip()
    shop.event("tool_call", "bo", tool="Bash", command="git stash pop", outcome="ok")
    shop.git(None, "stash pop")
    dispute = only(shop, "lost_work")
    assert entry in dispute.summary


def test_calls_with_rough_times_still_find_the_stash_id(shop):
    for path in ("src/b.py", "src/a.py"):
        shop.write(plus(path, TAX), collect=False)
        shop.git(None, "stash")
    entry = shop.git(None, "rev-parse stash@{0}").strip()
    for agent, command, minutes in (
        ("bo", "git stash", 9),
        ("ada", "git stash", 8),
        ("bo", "git stash pop", 7),
    ):
        shop.ingest(ran(agent, 0, command, time=iso(shop.now - minutes * MINUTE)))
    shop.git(None, "stash pop")
    assert only(shop, "lost_work").details["object"] == entry


def test_a_clean_takes_a_new_file(shop):
    shop.edit("ada", {"src/tax.py": TAX})
    shop.git("bo", "clean -fd")
    assert only(shop, "lost_work").summary.startswith("bo discarded the changes to src/tax.py")


def test_a_stash_takes_anothers_edits_until_it_is_popped(shop):
    shop.edit("ada", plus("src/a.py", TAX))
    shop.git("bo", "stash")
    assert shop.git(None, "rev-parse stash@{0}").strip() in only(shop, "lost_work").summary
    shop.git("bo", "stash pop")
    shop.commit("ada", "Add tax")
    assert summaries(shop) == []


def test_taking_ones_own_edits_out_of_anothers_stash_is_no_second_dispute(shop):
    shop.edit("ada", plus("src/a.py", TAX))
    shop.git("bo", "stash")
    shop.git("ada", "stash pop")
    only(shop, "lost_work")


def test_a_stash_that_vanishes_unexplained(served):
    served.edit("ada", plus("src/a.py", TAX))
    served.git("ada", "stash")
    served.wait("5m")
    served.collect()
    served.git(None, "stash drop")
    assert "dropped ada's stash" in only(served, "lost_work", actor=None).summary


def test_a_removed_worktree(served):
    served.start("ada", branch="tax")
    served.edit("ada", plus("src/a.py", TAX))
    served.git("bo", ["worktree", "remove", "--force", str(served.folder("ada"))])
    assert served.get("recover", dispute=only(served, "lost_work").id)["recoverable"]


def test_a_reset_drops_anothers_commit(shop):
    head = shop.commit("ada", "Add tax", plus("src/a.py", TAX))
    shop.git("bo", "reset --hard HEAD~1")
    assert only(shop, "lost_work").details["object"] == head


def test_work_removed_bit_by_bit_adds_up(served):
    served.edit("ada", plus("src/a.py", TAX))
    for kept in (8, 6):
        served.edit("bo", plus("src/a.py", code("tax", kept)))
    assert summaries(served) == []
    served.edit("bo", plus("src/a.py", code("tax", 4)))
    assert only(served, "overwrite").summary.startswith("bo removed 6 lines")


def test_a_war_in_one_checkout(shop):
    for agent in ["ada", "bo"] * 3:
        shop.edit(agent, plus("src/a.py", code(agent)))
    assert only(shop, "edit_war").count == 5


def test_ordinary_work_on_anothers_uncommitted_code_is_quiet(shop):
    shop.edit("ada", plus("src/a.py", TAX))
    shop.edit("bo", plus("src/a.py", TAX.replace("part(3)", "share(3)")))
    wrapped = TAX.replace("part(3)", "share(3)").replace("(", "(\n        ")
    shop.call("bo", "ruff format src/a.py", files=plus("src/a.py", wrapped))
    shop.edit("ada", plus("src/b.py", code("rates")))
    shop.edit("bo", plus("src/b.py"))
    shop.edit("bo", plus("src/c.py", code("rates")))
    shop.commit(None, "A person commits it all")
    assert summaries(shop) == []


def test_a_day_of_five_cooperative_agents_has_no_dispute(served):
    shop = served
    team = dict(zip(["ada", "bo", "cy", "di", "ed"], ["tax", "cart", "stock", "mail", "audit"], strict=True))

    def text(agent, path):
        return (shop.folder(agent) / path).read_text()

    def land(agent, how="--no-ff"):
        shop.git(agent, "rebase -q main")
        shop.git(None, f"merge -q {how} -m Merge {agent}")

    with shop.together():
        for agent, area in team.items():
            shop.start(agent, branch=agent)
            shop.claim(agent, f"{area}/**")
    for agent, area in team.items():
        shop.commit(
            agent, f"Add {area}", {f"{area}/core.py": code(area, 10), f"{area}/draft.py": code(f"{area}_x")}
        )
    shop.commit("ada", "Drop the draft", {"tax/draft.py": None}, flags=["--amend"])
    shop.edit("bo", {"cart/core.py": code("basket")})
    shop.git("bo", "reset --hard")
    shop.edit("cy", {"stock/core.py": code("stock", 14)})
    shop.git("cy", "stash")
    for agent in team:
        land(agent, "--ff-only" if agent < "cy" else "--no-ff")
    shop.git("cy", "stash pop")
    shop.commit("cy", "Count more")

    shop.handoff("di", "ed", "mail/**")
    shop.git("ed", "merge -q main")
    shop.commit("ed", "Redo mail", {"mail/core.py": code("post", 10)})
    shop.grant("bo", "edit", paths="audit/**", expires="1h")
    shop.git("bo", "merge -q main")
    shop.commit("bo", "Drop the audit draft", {"audit/draft.py": None})
    shop.release("ada")
    shop.commit("bo", "Fix a rate", {"tax/core.py": text("bo", "tax/core.py").replace("part(2)", "part(20)")})
    for agent in ("bo", "cy", "ed"):
        land(agent)

    shop.wait("4h")
    with shop.together():
        for agent in team:
            shop.release(agent)
    for agent, other in zip(team, ["cart", "stock", "mail", "audit", "tax"], strict=True):
        shop.git(agent, "rebase -q main")
        shop.commit(agent, f"Rework {other}", {f"{other}/core.py": code(f"{other}_again", 8)})
    shop.git("di", "checkout -q -b spike")
    shop.commit("di", "Try something", {"src/a.py": FILES["src/a.py"] + code("spike")})
    shop.git("di", "checkout -q di")
    shop.git("di", "branch -D spike")
    shop.git(None, "merge -q --squash ada")
    shop.git(None, "commit -qm 'Rework the cart'")
    shop.git("ada", "checkout -q --detach")
    shop.git("bo", "branch -D ada")
    for agent in ("bo", "cy", "di", "ed"):
        land(agent)
        shop.end(agent)
    assert summaries(shop) == []
    assert shop.get("events/count", kind=["commit"]) > 25
