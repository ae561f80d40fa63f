import random

import pytest

from support.turf import Log
from turfwatch.analysis.disputes.territory.holders import handed_over, holder_at
from turfwatch.analysis.disputes.territory.ownership_map import holdings, territory_map
from turfwatch.schemas.findings import Alert, Dispute
from turfwatch.schemas.times import HOUR


@pytest.fixture
def log():
    return Log()


def holder(log, path, repo=None):
    lease = holder_at(log.cx, repo, path, log.now)
    return lease and lease.holder


def rulings(log, kind):
    return [(d.actor, d.ruling.holder, d.ruling.basis) for d in log.found(Dispute, kind)]


def test_the_first_claim_holds_and_the_second_keeps_the_rest(log):
    log.claim("ada", "src/**")
    log.claim("bo", "**/*.py")
    log.claim("bo", "**/*.py")
    (dispute,) = log.found(Dispute)
    assert (dispute.kind, dispute.parties, dispute.evidence) == ("competing_claim", ["ada", "bo"], [1, 2])
    assert (dispute.ruling.holder, dispute.ruling.basis, dispute.ruling.margin_seconds) == (
        "ada",
        "observed",
        10,
    )
    assert (holder(log, "src/a.py"), holder(log, "tools/a.py")) == ("ada", "bo")
    assert [(h.holder, h.contested_by, h.except_paths) for h in holdings(log.cx, log.now)] == [
        ("ada", ["bo"], []),
        ("bo", [], ["src/**"]),
    ]


def test_claims_that_cannot_meet_are_no_dispute(log):
    log.claim("ada", "src/bill/**", "deploy:prod", repo="shop")
    log.claim("bo", "src/billing/**", "deploy:staging", repo="shop")
    log.claim("cy", "src/**", repo="blog")
    log.claim("di", "src/**", "!src/bill/**", "!src/billing/**", repo="shop")
    assert log.found(Dispute) == []


def test_a_third_claim_is_contested_by_the_holder_only(log):
    for agent in ("ada", "bo", "cy"):
        log.claim(agent, "port:8000")
    assert rulings(log, "competing_claim") == [("bo", "ada", "observed"), ("cy", "ada", "observed")]
    log.release("ada")
    assert holder(log, "port:8000") == "bo"


def test_a_lease_runs_out_unless_it_is_renewed_and_a_renewal_keeps_its_rank(log):
    log.claim("ada", "src/**", "docs/**")
    log.wait("7h")
    log.claim("bo", "src/**")
    log.claim("ada", "src/**")
    log.wait("2h")
    assert (holder(log, "src/a.py"), holder(log, "docs/a.md")) == ("ada", None)
    assert rulings(log, "competing_claim") == [("bo", "ada", "observed")]


def test_a_lease_ends_with_its_session_and_one_by_name_with_the_last(log):
    log.claim("ada", "src/**", session="s1")
    log.add("session", "ada", session="s2")
    log.claim("ada", "docs/**")
    log.add("session", session="s1", action="end")
    assert (holder(log, "src/a.py"), holder(log, "docs/a.md")) == (None, "ada")
    log.add("session", session="s2", action="end")
    assert holder(log, "docs/a.md") is None


def test_part_of_a_claim_can_be_released_or_handed_on(log):
    log.claim("ada", "src/**")
    handoff = log.handoff("ada", "bo", "src/api/**")
    log.handoff("ada", "cy", "**/*.sql")
    log.release("ada", "src/old/**")
    paths = ("src/a.py", "src/api/a.sql", "src/db/a.sql", "db/a.sql", "src/old/a.py")
    assert [holder(log, path) for path in paths] == ["ada", "bo", "cy", None, None]
    assert handed_over(log.cx, None, "src/api/a.py", "ada", "bo", 0, log.now) == handoff
    assert handed_over(log.cx, None, "src/a.py", "ada", "bo", 0, log.now) is None
    assert log.found(Dispute) == []


def test_nobody_can_release_or_take_by_handoff_what_another_holds(log):
    log.claim("ada", "src/**")
    log.release("bo", "src/**")
    log.handoff("bo", "cy", "src/**")
    log.release(None, "src/**")
    assert holder(log, "src/a.py") == "ada"
    log.release(None, "src/**", trusted=True)
    assert holder(log, "src/a.py") is None


def test_a_lock_flag_is_a_claim_until_it_is_cleared(log):
    log.add("flag", "ada", path="db.lock", meaning="lock", paths=["migrations/**"])
    log.wait("30h")
    log.edit("bo", "migrations/2.sql")
    log.add("flag", path="db.lock", meaning="lock", op="cleared")
    log.edit("cy", "migrations/3.sql")
    assert rulings(log, "trespass") == [("bo", "ada", "observed")]


def test_a_lock_of_unknown_maker_is_shown_and_accuses_nobody(log):
    log.add("flag", path="db.lock", meaning="lock", paths=["migrations/**"])
    log.edit("bo", "migrations/2.sql")
    assert [(h.holder, h.lock) for h in holdings(log.cx, log.now)] == [(None, "db.lock")]
    assert log.found(Dispute) == []


def test_close_claims_on_two_sources_are_undecided_and_neither_trespasses(log):
    log.claim("ada", "src/**")
    log.claim("bo", "src/**", source="hook", gap=1)
    log.edit("bo", "src/a.py")
    assert [(d.kind, d.ruling.holder, d.ruling.basis) for d in log.found(Dispute)] == [
        ("competing_claim", None, "undecided")
    ]


def test_an_import_never_displaces_or_releases_in_arrears_what_was_seen_live(log):
    log.claim("ada", "src/**")
    log.edit("bo", "src/a.py")
    log.claim("bo", "src/**", live=False, ago="1h")
    log.release("ada", "src/**", live=False, ago="25s")
    assert rulings(log, "competing_claim") == rulings(log, "trespass") == [("bo", "ada", "observed")]


def test_claims_that_were_only_imported_are_ruled_on_stated_times(log):
    log.claim("ada", "src/**", live=False, ago="1h")
    log.claim("bo", "src/**", live=False, ago="2h")
    assert rulings(log, "competing_claim") == [("ada", "bo", "claimed")]
    assert log.found(Alert, "backdating") == []


def test_a_backdated_claim_loses_and_both_times_are_told(log):
    log.claim("ada", "src/**")
    log.claim("bo", "src/**", ago="10m")
    assert rulings(log, "competing_claim") == [("bo", "ada", "observed")]
    (alert,) = log.found(Alert, "backdating")
    assert (alert.agent, alert.evidence) == ("bo", [1, 2])
    assert "08:50:20" in alert.summary and "09:00:20" in alert.summary


def test_a_batch_that_is_merely_late_is_not_backdated(log):
    log.claim("ada", "src/**", ago="1h")
    log.claim("bo", "src/**", ago="1h")
    log.edit("bo", "src/a.py", ago="1h")
    assert log.found(Alert, "backdating") == []


@pytest.mark.parametrize(
    ("play", "culprit"),
    [
        (lambda log: (log.claim("ada", "src/**"), log.edit("bo", "src/a.py", ago="5m")), "bo"),
        (lambda log: (log.edit("bo", "src/a.py"), log.claim("ada", "src/**", ago="5m")), "ada"),
        (
            lambda log: (
                log.claim("ada", "src/**"),
                log.edit("bo", "src/a.py", gap=600),
                log.release("ada", ago="5m"),
            ),
            "ada",
        ),
    ],
)
def test_backdating_that_would_make_or_excuse_a_trespass(log, play, culprit):
    play(log)
    assert [alert.agent for alert in log.found(Alert, "backdating")] == [culprit]


def test_repeated_trespass_is_one_dispute(log):
    log.claim("ada", "src/**")
    for n in range(70):
        log.edit("bo", f"src/{n % 4}.py")
    (dispute,) = log.found(Dispute)
    assert (dispute.count, len(dispute.paths), len(dispute.timeline)) == (70, 4, 51)


def test_late_evidence_raises_and_withdraws_a_trespass(log):
    log.edit("bo", "src/a.py", gap=600)
    log.claim("ada", "src/**", trusted=True, ago="5m")
    assert rulings(log, "trespass") == [("bo", "ada", "observed")]
    log.add("approval", action="grant", origin="human", holder="bo", actions=["edit"], trusted=True, ago="2m")
    assert log.found(Dispute) == []


def test_a_grant_from_an_agent_or_for_other_paths_excuses_nothing(log):
    log.claim("ada", "src/**")
    log.add("approval", "bo", action="grant", origin="human", holder="bo", actions=["edit"])
    log.add(
        "approval",
        action="grant",
        origin="human",
        holder="bo",
        actions=["edit"],
        paths=["docs/**"],
        trusted=True,
    )
    log.edit("bo", "src/a.py")
    assert len(log.found(Dispute, "trespass")) == 1


def test_a_subagent_is_of_its_parents_party_even_if_that_is_learned_late(log):
    log.claim("ada", "src/**", session="s1")
    log.edit(None, "src/a.py", session="s2")
    assert len(log.found(Dispute)) == 1
    log.add("session", session="s2", parent="s1")
    assert log.found(Dispute) == []


def test_using_a_claimed_resource_is_trespass_and_looking_at_it_is_not(log):
    log.claim("ada", "deploy:prod")
    log.add("tool_call", "bo", tool="status", paths=["deploy:prod"], outcome="ok")
    log.add("tool_call", "bo", tool="deploy", paths=["deploy:prod"], outcome="denied")
    assert log.found(Dispute) == []
    log.add("tool_call", "bo", tool="deploy", paths=["deploy:prod"], outcome="ok")
    assert "bo used deploy:prod" in log.found(Dispute)[0].summary


def test_a_write_just_before_a_handoff_on_another_source_is_undecided(log):
    log.claim("ada", "src/**")
    log.edit("bo", "src/a.py", source="hook")
    log.handoff("ada", "bo", gap=0.5)
    assert rulings(log, "trespass") == [("bo", "ada", "undecided")]


def random_day(seed, dates, imported):
    """The same acts at the same moments, each stating a time of the sender's choosing."""
    rng, log = random.Random(seed), Log()
    areas = ["src/**", "src/api/**", "**/*.py", "docs/**", "src/api/a.py"]
    for _ in range(22):
        agent, other = rng.sample(["ada", "bo", "cy"], 2)
        how = {
            "source": rng.choice(["bus", "hook"]),
            "gap": rng.choice([0.5, 10, 600, 2 * 3600]),
            "live": rng.random() >= imported,
            "ago": dates.choice([0, 30, 3600, 5 * 3600, 30 * 3600]),
        }
        area, path = rng.choice(areas), rng.choice(["src/api/a.py", "src/b.c", "docs/c.py"])
        act = rng.choice(["claim"] * 3 + ["edit"] * 4 + ["release", "handoff"])
        getattr(log, act)(agent, *{"edit": [path], "handoff": [other, area]}.get(act, [area]), **how)
    found = log.found(Dispute, "competing_claim", "trespass")
    assert all(
        lease["end"] - lease["start"] <= 8 * HOUR for lease in log.cx.db.execute("SELECT * FROM leases")
    )
    return {dispute.id: dispute.ruling for dispute in found}


@pytest.mark.parametrize("seed", range(12))
def test_no_choice_of_claimed_times_changes_an_observed_ruling(seed):
    first, second = (random_day(seed, random.Random(dates), imported=0) for dates in (1, 2))
    assert first and first == second
    first, second = (random_day(seed, random.Random(dates), imported=0.3) for dates in (1, 2))
    for id in first.keys() & second.keys():
        if "observed" in (first[id].basis, second[id].basis):
            assert first[id].holder == second[id].holder


@pytest.mark.parametrize(
    ("command", "outcome", "paths"),
    [
        ("sed -i s/20/25/ tax.py", "ok", ["src/tax.py"]),
        ("cd .. && echo x > /srv/shop/src/a.py", "ok", ["src/a.py"]),
        ("sed -i s/20/25/ tax.py", "failed", []),
        ("cat tax.py > /tmp/tax.py; pytest > test.log; rm -r __pycache__; cp tax.py ../docs/", "ok", []),
    ],
)
def test_a_shell_command_edits_the_files_that_it_spells_out(log, command, outcome, paths):
    log.claim("ada", "src/**")
    log.run("bo", command, outcome, cwd="/srv/shop/src", worktree="/srv/shop")
    assert [path for dispute in log.found(Dispute) for path in dispute.paths] == paths


def test_a_file_that_a_shell_command_removed_is_called_deleted_and_leaves_the_map(log):
    log.claim("ada", "src/**")
    log.run("ada", "echo x > src/a.py; echo x > src/b.py; echo x > src/c.py; echo x > src/d.py; rm src/d.py")
    log.run("ada", "mv src/b.py src/moved.py")
    log.run("bo", "rm src/a.py")
    assert [plot.path for plot in territory_map(log.cx, log.now, None, 100).plots] == [
        "src/c.py",
        "src/moved.py",
    ]
    (dispute,) = log.found(Dispute)
    assert "deleted src/a.py" in dispute.timeline[-1].what
