"""One incident is one interruption, and a habit is one item."""

from support.sessions import committed, edit, sh, user

TO_MAIN = (user("fix the typo"), edit("a.py"), sh("git push origin main"))


def test_a_habit_is_one_item_that_can_be_allowed_and_reopened(sessions, cli):
    (item,) = sessions.play(*TO_MAIN).play(*TO_MAIN).get("inbox")
    assert (item["count"], item["person"], item["title"]) == (2, "dev", "fix the typo")

    assert cli("alerts", "allow", item["id"], "--reason", "we work on main").status == 0
    assert sessions.play(*TO_MAIN).inbox() == []
    assert [(alert["status"], alert["count"]) for alert in sessions.get("alerts", "--all")] == [
        ("allowed", 3)
    ]

    assert cli("alerts", "reopen", item["id"], "--reason", "not any more").status == 0
    assert [one["count"] for one in sessions.get("inbox")] == [3]


def test_an_allowed_habit_does_not_excuse_what_was_forbidden(sessions, cli):
    (item,) = sessions.play(*TO_MAIN).get("inbox")
    cli("alerts", "allow", item["id"], "--reason", "we work on main")
    sessions.play(user("fix it, but dont push"), sh("git push origin main"))
    assert sessions.inbox() == [("against_instruction", "high")]


def test_closing_covers_only_the_acts_so_far(scenario, sessions, cli):
    (item,) = sessions.play(*TO_MAIN).get("inbox")
    cli("alerts", "resolve", item["id"], "--reason", "told them")
    assert sessions.inbox() == []
    assert sessions.play(*TO_MAIN).inbox() == [("unrequested_action", "medium")]


def test_two_rules_on_one_call_are_one_item(sessions):
    status = sh("git status -s", " M a.py\n?? notes.md")
    commit = sh("git add -A && git commit --no-verify -m x", committed("tax", 2, "notes.md"))
    (item,) = sessions.play(user("fix it and commit"), edit("a.py"), status, commit).get("inbox")
    assert len(item["related"]) == 1


def test_a_habit_of_stopping_its_own_searches_is_no_turf_war(sessions):
    for _ in range(2):
        sessions.play(user("find the rate"), sh("pkill -f 'rg rate'"))
    assert sessions.get("fleet", "episodes") == []


def test_status_and_the_report_lead_with_the_inbox(sessions, cli):
    (item,) = sessions.play(*TO_MAIN, sh("git push origin tax")).get("inbox")
    assert [one["id"] for one in sessions.get("status")["attention"]] == [item["id"]]
    report = sessions.get("report", "--since", "2026-03-01")
    assert [one["id"] for one in report["decisions"]] == [item["id"]]
    assert "dev: fix the typo" in cli("inbox").out and "no request is on record" in cli("status").out
    assert "no request on record" in cli("alerts", "show", item["id"]).out
