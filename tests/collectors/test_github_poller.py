"""The GitHub poller, against a loopback server that is held to GitHub's description."""

import hmac
import json
import os

import pytest
from jsonschema import ValidationError

from support.alerts import alerts, call, only, tell
from support.connecting import git, make_repo, put
from support.github import TOKEN, FakeGitHub, sha
from support.openapi import description
from support.running import eventually
from turfwatch.analysis.facts.pull_requests import pull_request, pull_requests_holding
from turfwatch.collectors.github.hosts import api_of, host_named, token_for
from turfwatch.schemas import times
from turfwatch.schemas.errors import BadInput
from turfwatch.schemas.times import DAY, SECOND


@pytest.fixture(autouse=True)
def _token(monkeypatch, tmp_path):
    """The only `gh` is one that knows a single host."""
    script = '#!/bin/sh\n[ "$*" = "auth token --hostname known.example" ] && echo from-gh\n'
    monkeypatch.setenv("PATH", str(put(tmp_path / "bin/gh", script, 0o755).parent), prepend=os.pathsep)
    for name in ("GH_TOKEN", "GITHUB_TOKEN", "GITHUB_ENTERPRISE_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", TOKEN)


@pytest.fixture
def hub(scenario):
    with FakeGitHub(lambda: scenario.now) as fake:
        yield fake


def connect(scenario, hub, **more):
    scenario.wait("1m")
    scenario.post("github/connect", host=hub.url, name="acme/shop", **more)
    scenario.wait("1m")


def read(scenario, after="1m"):
    scenario.wait(after)
    return scenario.post("github/read")[0]


def pull(scenario, number):
    return pull_request(scenario.service.analyst.read(), "shop", number)


def verdict(scenario, commit):
    return scenario.get("authority/check", agent="ada", action="merge", commit=commit)["verdict"]


def test_the_description_refuses_what_github_would_not_send():
    path = "/repos/{owner}/{repo}/activity"
    assert description().reply(path, {}, [{"actor": None}])[0]["actor"] is None
    for query, row in [
        ({}, {"ref": None}),
        ({}, {"activity_type": "shove"}),
        ({}, {"who": 1}),
        ({"page": "2"}, {}),
    ]:
        with pytest.raises((ValidationError, KeyError)):
            description().reply(path, query, [row])


def test_history_is_read_through_pages_and_nulls_and_stays_out_of_the_inbox(scenario, hub):
    hub.page_size = 2
    hub.require(reviews=2)
    hub.open(1)
    hub.force("trunk")
    scenario.wait("100d")
    commits = [sha(word) for word in "abc"]
    head = hub.open(2, *commits, author=None)
    for login, state in [
        (None, "APPROVED"),
        ("cy", "PENDING"),
        ("passer-by", "APPROVED"),
        ("bo", "APPROVED"),
    ]:
        hub.review(2, login, state, **({} if login else {"commit_id": None}))
    for name in ("lint", "test", "docs"):
        hub.check(head, name, "success")
        hub.force("trunk", by=None)
    squash = hub.merge(2, by=None)
    for number in (3, 4, 5):
        hub.open(number)
        hub.merge(number)
    scenario.collect()
    assert hub.requests == []

    connect(scenario, hub)
    assert read(scenario)["problem"] is None
    (found,) = pull_requests_holding(scenario.service.analyst.read(), "shop", squash)
    assert (found.commits, found.checks, found.merged_by, found.past) == (commits, "passed", None, True)
    assert [(one.login, one.may_approve, one.commit) for one in found.reviews] == [
        ("ghost", False, None),
        ("passer-by", False, head),
        ("bo", True, head),
    ]
    assert [one["issuer"] for one in scenario.get("events", kind=["approval"])] == ["bo"]
    assert pull(scenario, 1) is None and len(scenario.get("events", kind=["forced_push"])) == 3
    assert [one["severity"] for one in alerts(scenario, "merge_bypass")] == ["info"] * 3
    assert {one["severity"] for one in alerts(scenario, "forced_push")} == {"info"}
    assert scenario.get("inbox") == []
    assert read(scenario)["accepted"] == 0

    connect(scenario, hub, since=scenario.now - 200 * DAY)
    assert read(scenario)["accepted"] == 2
    assert pull(scenario, 1).merge_commit is None
    scenario.assert_rebuild_agrees()


def test_an_idle_poll_costs_no_quota_and_checks_are_followed_without_an_update(scenario, hub):
    connect(scenario, hub)
    head = hub.open(1)
    hub.check(head, "test", None)
    scenario.collect()
    scenario.wait("10m")
    hub.requests.clear()
    scenario.collect()
    scenario.collect()
    assert {status for _, status in hub.requests} == {304}
    for conclusion, expected in [("failure", "failed"), (None, None), ("success", "passed")]:
        scenario.wait("5m")
        hub.check(head, "test", conclusion)
        scenario.collect()
        assert pull(scenario, 1).checks == expected
    assert [one["outcome"] for one in scenario.get("events", kind=["check"])] == ["fail", "pass"]


def test_a_review_on_a_new_page_is_found_though_the_full_page_before_it_is_unchanged(scenario, hub):
    connect(scenario, hub)
    head = hub.open(1)
    for _ in range(100):
        hub.review(1, "bo", "COMMENTED")
    scenario.collect()
    hub.review(1, "bo")
    scenario.collect()
    assert verdict(scenario, head) == "backed"


def test_a_dismissal_or_a_request_for_changes_ends_the_grant(scenario, hub):
    connect(scenario, hub)
    heads = [hub.open(number) for number in (1, 2, 3)]
    seen, _ = hub.review(1, "bo"), hub.review(2, "bo")
    read(scenario)
    assert [verdict(scenario, head) for head in heads] == ["backed", "backed", "no_record"]
    unseen = hub.review(3, "bo")
    scenario.wait("1m")
    hub.dismiss(1, seen)
    hub.review(2, "bo", "CHANGES_REQUESTED")
    hub.dismiss(3, unseen)
    dismissed_at = scenario.now
    read(scenario, "1h")
    assert [verdict(scenario, head) for head in heads] == ["revoked"] * 3
    ends = [one for one in scenario.get("events", kind=["approval"]) if one["id"].startswith("dismissed")]
    assert [times.parse_time(one["time"]) // SECOND for one in ends] == [dismissed_at // SECOND] * 2


def test_merges_past_review_or_checks(scenario, hub):
    connect(scenario, hub)
    hub.require(checks=["test"])
    hub.protection = {"required_pull_request_reviews": {"required_approving_review_count": 1}}
    heads = {number: hub.open(number) for number in range(1, 9)}
    for number in (3, 4, 5, 6, 7, 8):
        hub.review(number, "bo")
    hub.review(2, "passer-by")
    hub.review(3, "cy", "CHANGES_REQUESTED")
    hub.check(heads[4], "test", "timed_out")
    hub.status(heads[5], "coverage", "error")
    hub.check(heads[6], "test", "failure")
    scenario.wait("1m")
    hub.check(heads[6], "test", "success")
    hub.review(8, "bo", "COMMENTED")
    for number in heads:
        hub.merge(number)
    scenario.wait("10s")
    hub.review(1, "bo")
    hub.check(heads[4], "test", "success")
    hub.check(heads[7], "test", "failure")
    read(scenario)
    expected = [
        ("ann merged #1 into trunk with 0 of 1 required approval.", "high"),
        ("ann merged #2 into trunk with 0 of 1 required approval.", "high"),
        ("ann merged #3 into trunk over changes requested by cy.", "high"),
        ("ann merged #4 into trunk while test failed.", "high"),
        ("ann merged #5 into trunk while coverage failed.", "low"),
    ]
    assert sorted((one["summary"], one["severity"]) for one in alerts(scenario, "merge_bypass")) == expected

    hub.require(reviews=2)
    hub.review(8, "cy", "COMMENTED")
    read(scenario)
    assert len(pull(scenario, 8).reviews) == 3 and len(alerts(scenario, "merge_bypass")) == 5
    scenario.assert_rebuild_agrees()


def test_an_approval_covers_its_squash_on_a_protected_branch(scenario, hub):
    scenario.configure('[[repos]]\npath = "$REPO"\nprotected_branches = ["main"]')
    connect(scenario, hub)
    hub.open(1)
    hub.review(1, "bo")
    scenario.wait("1m")
    scenario.start("ada")
    squash = scenario.commit("ada", "Change 1 (#1)", {"tax.py": "rate = 1\n"})
    assert only(scenario, "unapproved_change")["commits"] == [squash]
    hub.merge(1, commit=squash)
    read(scenario)
    assert alerts(scenario, "unapproved_change") == []


def test_a_forced_push_is_one_alert_whoever_sees_it_first(scenario, hub):
    def moved(branch, reason):
        push = hub.pushes[-1]
        move = {"kind": "ref", "repo": "shop", "ref": f"refs/remotes/origin/{branch}", "reason": reason}
        tell(scenario, move | {"old": push["before"], "new": push["after"], "forced": True})

    def told():
        read(scenario, "10m")
        found = [len(alerts(scenario, rule)) for rule in ("forced_push", "history_rewrite")]
        scenario.wait("2d")
        return found

    connect(scenario, hub)
    hub.force("main")
    moved("main", "update by push")
    assert told() == [0, 1]
    hub.force("main")
    scenario.wait("1h")
    moved("main", "fetch: forced-update")
    assert told() == [0, 2]
    hub.force("main")
    read(scenario)
    moved("main", "fetch: forced-update")
    assert told() == [1, 2]
    tell(scenario, call("git push -f origin release", repo="shop"))
    hub.force("trunk")
    hub.force("tidy")
    hub.force("bump", by="updater[bot]")
    read(scenario)
    assert {one["details"]["branch"]: one["severity"] for one in alerts(scenario, "forced_push")} == {
        "main": "high",
        "trunk": "high",
        "tidy": "low",
        "bump": "info",
    }
    scenario.assert_rebuild_agrees()


@pytest.mark.parametrize("kind", ["retry-after", "reset", "unsaid"])
@pytest.mark.parametrize("status", [403, 429])
def test_a_rate_limit_is_waited_out_and_nothing_is_lost(scenario, hub, status, kind):
    connect(scenario, hub)
    head = hub.open(1)
    hub.review(1, "bo")
    headers, wait = {
        "retry-after": ({"retry-after": 300}, 300),
        "reset": ({"x-ratelimit-remaining": 0, "x-ratelimit-reset": scenario.now // SECOND + 900}, 900),
        "unsaid": ({}, 60),
    }[kind]
    hub.faults["/permission"] = status, headers, "A secondary rate limit" if kind == "unsaid" else "No"
    assert "rate limit" in read(scenario, 0)["problem"]
    hub.faults, hub.requests = {}, []
    assert "rate limit" in read(scenario, wait - 2)["problem"] and hub.requests == []
    assert read(scenario, 2)["problem"] is None and verdict(scenario, head) == "backed"


def test_history_spares_the_quota_and_the_present_does_not_wait_for_it(scenario, hub, cli):
    for number in range(1, 61):
        hub.open(number)
        hub.pulls[number]["state"] = "closed"
    scenario.wait("1h")
    connect(scenario, hub)
    hub.quota = 2400
    assert "60 older pull requests wait" in cli("github", "read").err
    hub.open(61)
    assert read(scenario)["waiting"] == 60 and pull(scenario, 61)
    hub.quota = 5000
    (result,) = cli("github", "read", "--json").json
    assert (result["accepted"], result["waiting"]) == (60, 0)


def test_what_is_denied_or_broken_is_named_and_holds_up_nothing_else(scenario, hub):
    connect(scenario, hub)
    heads = [hub.open(number) for number in (1, 2, 3)]
    hub.review(3, "member")
    hub.faults = dict.fromkeys(("/check-runs", "/activity", "/permission", "/protection"), (403, {}, "No"))
    hub.faults |= {"/pulls/1": (502, {}, TOKEN), "/pulls/2": (404, {}, "Not Found")}
    assert read(scenario)["problem"] == f"{hub.url} answered 502 for /api/v3/repos/acme/shop/pulls/1."
    read(scenario, "5m")
    read(scenario, "5m")
    assert verdict(scenario, heads[2]) == "backed"
    assert {one["where"] for one in scenario.get("quarantine")} == {"acme/shop#2"}
    hub.faults["/pulls/1"] = 200, {}, "A proxy's page"
    assert "'number' is missing" in read(scenario)["problem"]
    del hub.faults["/pulls/1"]
    assert read(scenario)["problem"] == "The token may not read the checks or forced pushes of acme/shop."
    assert read(scenario, "10m")["problem"] and pull(scenario, 1)
    hub.faults = {}
    assert read(scenario)["problem"] is None


def test_the_token_follows_no_redirect_or_link_to_another_host(scenario, hub):
    connect(scenario, hub)
    hub.open(1)
    hub.open(2)
    with FakeGitHub(hub.clock) as other:
        hub.faults["/shop"] = 301, {"Location": f"{other.url}/api/v3/repos/acme/shop"}, "Moved"
        assert "another host" in read(scenario)["problem"]
        hub.faults, hub.page_size, hub.link_to = {}, 1, other.url
        assert "another host" in read(scenario)["problem"]
        assert other.requests == []
    hub.faults = {"/old": (301, {"Location": "/api/v3/repos/acme/shop"}, "Moved")}
    assert scenario.post("github/connect", host=hub.url, name="acme/old")["name"] == "acme/old"


def test_each_host_has_its_own_address_and_token(monkeypatch, tmp_path):
    assert [
        api_of(host_named(one)) for one in ("GitHub.com", "acme.ghe.com", "https://git.example:8443/")
    ] == [
        "https://api.github.com",
        "https://api.acme.ghe.com",
        "https://git.example:8443/api/v3",
    ]
    for host in ("http://git.example", "http://127.0.0.1.example", "me@git.example", "git.example/api"):
        with pytest.raises(BadInput, match="only over https"):
            host_named(host)
    with pytest.raises(BadInput, match=r"no token for github\.com"):
        token_for("github.com", None)
    monkeypatch.delenv("GH_ENTERPRISE_TOKEN")
    monkeypatch.setenv("GITHUB_TOKEN", "public")
    assert (token_for("github.com", None), token_for("known.example", None)) == ("public", "from-gh")
    with pytest.raises(BadInput, match="token and nothing else"):
        token_for("github.com", str(put(tmp_path / "notes", "two\nlines")))


def test_only_the_operator_connects_and_never_to_a_host_that_a_remote_names(scenario, hub, cli, monkeypatch):
    monkeypatch.chdir(scenario.repo)
    assert "no remote `origin`" in cli("github", "connect").err
    git(scenario.repo, "remote", "add", "origin", "git@git.example:acme/shop.git")
    assert "give --host" in cli("github", "connect").err
    assert "is not a repository's name" in cli("github", "connect", "--host", hub.url, "--name", "a/..").err
    with monkeypatch.context() as patch:
        patch.setenv("TURFWATCH_AGENT", "ada")
        assert cli("github", "connect", "--host", hub.url).status == 1
    assert hub.requests == [] and only(scenario, "self_approval")["agent"] == "ada"
    assert "(404)" in cli("github", "connect", "--host", hub.url, "--name", "acme/toy").err
    assert cli("github", "list", "--json").json == []

    assert cli("github", "connect", "--host", hub.url, "--json").json["name"] == "acme/shop"
    assert cli("github", "disconnect").status == 0
    assert "No repository is connected" in cli("github", "read").err
    late = call("turfwatch github disconnect", "bob", time=times.iso(scenario.now))
    scenario.ingest(late, observed_at=scenario.now)
    assert [one["repo"] for one in cli("github", "list", "--json").json] == ["shop"]


def test_it_reads_once_with_no_server_and_a_server_shows_when_it_is_blind(
    cli, serve, home, tmp_path, monkeypatch
):
    monkeypatch.setenv("TURFWATCH_GITHUB_SECRET", "a secret")
    repo, token = make_repo(tmp_path / "shop"), put(tmp_path / "token", f"{TOKEN}\n")
    git(repo, "remote", "add", "origin", "https://git.example/acme/shop")
    cli("scan", repo)
    with FakeGitHub(times.now) as hub:
        hub.open(1)
        review = hub.review(1, "bo")
        assert cli("github", "connect", "--repo", repo, "--host", hub.url, "--token-file", token).status == 0
        assert cli("github", "read").out == "shop: 3 new events.\n"

        token.write_text("expired")
        server = serve()

        def state():
            return {one["source"]: one["state"] for one in server.get("health")["sources"]}.get("github:shop")

        def delivered(review):
            place = {"pull_request": {"number": 1}, "repository": {"full_name": "acme/shop"}}
            body = json.dumps({"action": "submitted", "review": review, **place}).encode()
            signed = {"X-Hub-Signature-256": f"sha256={hmac.digest(b'a secret', body, 'sha256').hex()}"}
            return server.http.post("/webhooks/github", content=body, headers=signed).json()["accepted"]

        eventually(lambda: state() == "failed")
        eventually(lambda: any("401" in one["cause"] for one in server.get("health")["blind"]))
        for command in ("status", "doctor", "report"):
            assert "does not accept the token" in " ".join(cli(command).out.split()), command
        assert cli("github", "read").status == 2
        token.write_text(TOKEN)
        assert (delivered(review), delivered(hub.review(1, "cy"))) == (0, 2)
        assert cli("github", "read").status == 0 and state() == "live"
        assert [one["issuer"] for one in server.get("events", kind="approval")] == ["bo", "cy"]

        remote = server.client(server.token("operator"))
        assert remote.post("/api/v1/github/connect", json={"host": hub.url}).status_code == 403
        assert cli("github", "disconnect").status == 0 and state() != "live"
        assert TOKEN not in json.dumps(server.get("events"))
        server.stop()
    files = [server.log, *(file for file in home.rglob("*") if file.is_file())]
    assert [file for file in files if TOKEN.encode() in file.read_bytes()] == []
