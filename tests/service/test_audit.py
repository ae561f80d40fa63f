"""What landed, as git shows it, and who oversaw it."""

import csv
import io
import random

import pytest

from support.pull_requests import pull_request_event, review
from support.work import code
from turfwatch.schemas.times import iso

ANN = {"GIT_AUTHOR_NAME": "Ann Lee", "GIT_AUTHOR_EMAIL": "ann@example.com"}
BEN = {"GIT_AUTHOR_NAME": "Ben Ito", "GIT_AUTHOR_EMAIL": "ben@example.com"}
FORGE = {"GIT_COMMITTER_NAME": "GitHub", "GIT_COMMITTER_EMAIL": "noreply@github.com"}


def ask(shop, text):
    fields = {
        "origin": "human",
        "channel": "prompt",
        "seen_by": "hook",
        "client": "claude",
        "reported_by": "claude",
    }
    shop.hook("message", "ada", text=text, **fields)


def work(shop, name, *, tests=True):
    shop.edit("ada", {f"src/{name}.py": code(name)})
    if tests:
        shop.call("ada", "pytest")
    shop.git(None, "add -A")
    shop.git("ada", ["commit", "-m", f"Add {name}"], env=ANN)
    return head(shop)


def head(shop):
    return shop.git(None, "rev-parse HEAD").strip()


@pytest.fixture
def shop(scenario):
    scenario.start("ada", client="claude", person="Ann Lee", email="ann@example.com")
    ask(scenario, "Add coupons to the cart, please.")
    return scenario


@pytest.fixture
def branch(shop):
    shop.git(None, "switch -c coupons")
    commits = [work(shop, "coupon"), work(shop, "voucher")]
    shop.git(None, "switch main")
    shop.wait("2d")
    return commits


def merge(shop, by, subject="Merge pull request #96 from shop/coupons"):
    shop.git(None, ["merge", "--no-ff", "coupons", "-m", subject], env=by | FORGE)
    return head(shop)


def squash(shop, subject="Add coupons (#96)"):
    shop.git(None, "merge --squash coupons")
    shop.git(None, ["commit", "-m", subject], env=ANN | FORGE)
    return head(shop)


def row(shop, sha):
    return next(one for one in shop.get("audit") if one["commit"] == sha)


@pytest.mark.parametrize("seed", range(3))
def test_landings_are_those_that_git_shows(scenario, seed):
    chance = random.Random(seed)
    tree = scenario.git(None, "rev-parse HEAD^{tree}").strip()
    commits = [head(scenario)]
    with scenario.together():
        for n in range(60):
            parents = dict.fromkeys(chance.choices(commits[-8:], k=chance.choice([1, 1, 2, 2, 3])))
            flags = [word for parent in parents for word in ("-p", parent)]
            commits.append(scenario.git(None, ["commit-tree", tree, *flags, "-m", f"Step {n}"]).strip())
        scenario.git(None, ["reset", "--hard", commits[-1]])
    steps = scenario.git(None, "rev-list --first-parent main").split()
    expected = {
        step: set(
            scenario.git(None, ["rev-list", step, *(f"^{one}" for one in steps[n + 1 : n + 2])]).split()
        )
        for n, step in enumerate(steps)
    }
    assert {one["commit"]: set(one["commits"]) for one in scenario.get("audit")} == expected


@pytest.mark.parametrize(("by", "oversight"), [(BEN, "independent"), (ANN, "self")])
def test_a_merge_holds_its_commits_sessions_and_prompt(shop, branch, by, oversight):
    sha = merge(shop, by)
    (landed,) = shop.get("audit", since=iso(shop.now - 3_600_000_000))
    assert landed["commits"] == [*branch, sha]
    assert (landed["pull_request"], landed["way"], landed["persons"]) == (96, "merge", ["Ann Lee"])
    assert (landed["oversight"], landed["merged_by"]) == (oversight, by["GIT_AUTHOR_NAME"])
    assert (
        landed["asked"] == "Add coupons to the cart, please."
        and landed["tested"]
        and len(landed["sessions"]) == 1
    )
    case = shop.get("lookup", rev="#96")
    assert case["landing"] == landed == shop.get("lookup", rev=branch[0])["landing"]
    assert case["brief"]["written"] == "it brings in 2 commits, from Ann Lee; 2 by ada"
    assert case["prompts"][0]["text"] == landed["asked"]
    assert shop.get("lookup", rev="https://github.com/a/shop/pull/96/files")["commit"] == sha


@pytest.mark.parametrize(
    "subject",
    [
        "Merged PR 96: Coupons",
        "Merged in coupons (pull request #96)",
        "Merge pull request 'Coupons' (#96) from coupons into main",
        "Merge branch 'coupons' into 'main'\n\nCoupons\n\nSee merge request shop/shop!96",
    ],
)
def test_other_forges_numbers(shop, branch, subject):
    sha = merge(shop, BEN, subject)
    assert row(shop, sha)["pull_request"] == 96 and shop.get("lookup", rev="#96")["commit"] == sha


def test_code_after_the_last_run_is_not_tested(shop):
    shop.git(None, "switch -c coupons")
    work(shop, "coupon")
    work(shop, "voucher", tests=False)
    shop.git(None, "switch main")
    landed = row(shop, merge(shop, BEN))
    assert (landed["tested"], landed["tests"]) == (False, "stale")


def test_a_squash_alone_does_not_say_who_merged(shop, branch):
    sha = squash(shop)
    first = shop.get("audit")[0]
    assert (first["commit"], first["way"], first["agents"], first["merged_by"]) == (
        sha,
        "squash",
        ["ada"],
        None,
    )
    assert first["exceptions"] == ["no oversight on record"]


@pytest.mark.parametrize(
    ("login", "reviewed", "oversight"),
    [("ben", 1, "independent"), ("ben", 0, "self"), ("coderabbitai[bot]", 1, "self")],
)
def test_only_a_persons_review_of_the_last_commit_counts(shop, branch, login, reviewed, oversight):
    reviews = [review(login, branch[reviewed], shop.now)]
    sha = squash(shop, "Add coupons")
    shop.ingest(pull_request_event("shop", 96, branch, merged_at=shop.now, merge_commit=sha, reviews=reviews))
    landed = row(shop, sha)
    assert (landed["oversight"], landed["pull_request"], landed["way"]) == (oversight, 96, "squash")
    assert landed["reviewers"] == ["ben"] * (oversight == "independent")
    assert shop.get("lookup", rev=branch[0])["landing"]["commit"] == sha


def rebase_merge(shop, branch):
    shop.commit(None, "Meanwhile", {"other.py": code("other")})
    shop.git(None, ["cherry-pick", *branch], env=FORGE)
    return shop.git(None, "rev-list -2 HEAD").split()


def test_each_step_of_a_rebase_merge_has_the_pull_request(shop, branch):
    steps = rebase_merge(shop, branch)
    shop.ingest(
        pull_request_event("shop", 7, branch, merged_at=shop.now, merge_commit=steps[0], merged_by="ben")
    )
    numbered = {
        one["commit"]: (one["way"], one["oversight"]) for one in shop.get("audit") if one["pull_request"]
    }
    assert numbered == dict.fromkeys(steps, ("rebase", "independent"))


def test_a_transcript_gives_the_number_that_git_lacks(shop, branch):
    shop.hook("output", "ada", call_id="opened", opened=41)
    steps = rebase_merge(shop, branch)
    assert [row(shop, sha)["pull_request"] for sha in steps] == [41, 41]
    assert shop.get("lookup", rev="#41")["commit"] == steps[0]


@pytest.mark.parametrize(
    ("said", "oversight"), [("Merge the PR.", "self"), ("Fix the typo in the title.", "no_record")]
)
def test_an_agents_merge_is_not_its_persons(shop, branch, said, oversight):
    ask(shop, said)
    shop.call("ada", "gh pr merge 96 --merge")
    landed = row(shop, merge(shop, ANN))
    assert (landed["merged_by"], landed["oversight"]) == ("ada", oversight)


@pytest.mark.parametrize(("said", "oversight"), [("Commit it.", "self"), ("Do not commit yet.", "no_record")])
def test_a_commit_straight_to_main(shop, said, oversight):
    ask(shop, said)
    landed = row(shop, work(shop, "coupon"))
    assert (landed["way"], landed["pull_request"], landed["oversight"]) == ("direct", None, oversight)


def test_work_lands_when_it_is_pushed(shop, tmp_path):
    shop.git(None, ["init", "--bare", str(tmp_path / "remote")])
    shop.git(None, ["remote", "add", "origin", str(tmp_path / "remote")])
    shop.git(None, "push origin main")
    sha = work(shop, "coupon")
    shop.wait("3d")
    before = iso(shop.now - 60_000_000)
    shop.git(None, "push origin main")
    assert [one["commit"] for one in shop.get("audit", since=before)] == [sha]
    assert sha not in [one["commit"] for one in shop.get("audit", until=before)]


def test_the_formats_and_the_bundle(shop, branch, cli, tmp_path):
    merge(shop, BEN, "=cmd|' <b>x</b>' (#96)")
    summary = shop.get("audit/summary")
    ann = summary["people"][0]
    assert (ann["person"], ann["agent_commits"], ann["with_session"]) == ("Ann Lee", 2, 2) and ann[
        "last_heard_at"
    ]
    source = next(one for one in summary["folders"] if one["folder"] == "src/")
    assert source["agent_share"] == source["reviewed_share"] > 0.5
    assert next(csv.DictReader(io.StringIO(cli("audit", "--format", "csv").out)))["subject"].startswith(
        "'=cmd"
    )
    assert "=cmd\\|' &lt;b&gt;" in cli("audit", "--format", "md").out
    file = tmp_path / "june.json"
    assert "Ben Ito merged it" in cli("audit", "--bundle", file).out
    assert cli("verify", "--bundle", file).status == 0
    file.write_text(file.read_text().replace('"oversight": "independent"', '"oversight": "self"'))
    assert cli("verify", "--bundle", file).status == 1
    assert "no branch 'mian'" in cli("audit", "--branch", "mian").err


def test_a_period_can_be_chosen_to_hold_only_the_last_landings(shop):
    landed = []
    for name in ("coupon", "voucher", "refund", "stock"):
        shop.wait("1h")
        landed.append(work(shop, name))

    def last(limit, **until):
        since = shop.get("audit/latest", limit=limit, **until)["since"]
        return since and {one["commit"] for one in shop.get("audit", since=since, **until)}

    assert last(2) == set(landed[2:])
    assert last(2, until=row(shop, landed[2])["landed_at"]) == set(landed[1:3])
    assert last(50) is None
