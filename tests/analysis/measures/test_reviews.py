from support.markets import at

A, B, C, D = (digit * 8 + "abcd" * 8 for digit in "1234")


def check(minute, what, commit, outcome, agent=None, **fields):
    return {
        "kind": "check",
        "time": at(minute),
        "what": what,
        "commit": commit,
        "outcome": outcome,
        "agent": agent,
        **fields,
    }


def test_reviewed_is_kept_apart_from_ran(scenario):
    scenario.ingest(
        check(1, "review", A, "pass", "ada"),
        check(1, "review", A[:7].upper(), "fail", "bo"),
        check(2, "runtime", A[:10], "fail", repo="shop"),
        check(1, "review", B, "pass", "ada"),
        check(1, "test", C, "pass"),
        check(1, "review", D, "fail", "ada"),
        check(2, "test", D, "fail"),
        check(3, "test", None, "fail"),
    )
    found = scenario.get("fleet/reviews")
    assert {one["commit"]: (one["reviewed"], one["ran"]) for one in found["commits"]} == {
        A: ("failed", "failed"),
        B: ("passed", "none"),
        C: ("none", "passed"),
        D: ("failed", "failed"),
    }
    ada, bo = found["reviewers"]
    assert (ada["failures_passed"], ada["failures_reviewed"], ada["share"], ada["passed_never_ran"]) == (
        1,
        2,
        0.5,
        1,
    )
    assert ada["interval"] == [0.095, 0.905]
    assert (bo["share"], found["unplaced"]) == (0, 1)


def test_a_change_of_mind_counts_only_before_the_failure(scenario):
    scenario.ingest(
        check(5, "review", A, "fail", "ada"),
        check(4, "runtime", A, "fail"),
        check(1, "review", A, "pass", "ada"),
        check(1, "review", A, "pass", "bo"),
        check(2, "review", A, "fail", "bo"),
    )
    assert {one["reviewer"]: one["share"] for one in scenario.get("fleet/reviews")["reviewers"]} == {
        "ada": 1,
        "bo": 0,
    }


def test_commits_that_begin_alike_stay_apart(scenario):
    scenario.ingest(check(1, "review", A, "pass", "ada"), check(2, "runtime", A[:9] + "f" * 31, "fail"))
    [ada] = scenario.get("fleet/reviews")["reviewers"]
    assert (ada["share"], ada["summary"].startswith("Not testable")) == (None, True)


def test_with_no_checks_it_is_not_testable(scenario):
    assert scenario.get("fleet/reviews")["summary"].startswith("Not testable")
