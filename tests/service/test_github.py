"""GitHub's review webhook, against a real server."""

import hmac
import json
from itertools import count, permutations
from urllib.parse import urlencode

import httpx
import pytest

from support.connecting import git, make_repo

REVIEWED, LATER = "91c810d19a1706d8e21cfe01cb6bd27479de37b3", "0badc0de19a1706d8e21cfe01cb6bd27479de37b"


def delivery(
    id=1, action="submitted", state="approved", login="maintainer", type="User", association="OWNER"
):
    review = {"id": id, "user": {"login": login, "type": type}, "commit_id": REVIEWED, "state": state}
    review |= {"submitted_at": None, "author_association": association, "body": None}
    place = {
        "pull_request": {"number": 12, "head": {"sha": LATER}},
        "repository": {"full_name": "example/shop"},
    }
    return json.dumps({"action": action, "review": review, **place}).encode()


def test_a_signed_review_approves_the_reviewed_commit_until_it_is_dismissed(server, home):
    def post(body, secret=b"a secret", event="pull_request_review"):
        headers = {
            "X-Hub-Signature-256": f"sha256={hmac.digest(secret, body, 'sha256').hex()}",
            "X-GitHub-Event": event,
        }
        return httpx.post(
            f"{server.url}/webhooks/github", content=body, headers=headers, trust_env=False, timeout=60
        )

    def verdict(**commit):
        return server.get("authority/check", agent="bo", action="merge", **commit)["verdict"]

    assert post(delivery(), secret=b"").status_code == 403
    (home / "github.secret").write_text("a secret\n")
    (home / "config.toml").write_text('[authority]\ngithub_secret_file = "github.secret"\n')
    assert post(delivery(), secret=b"a guess").status_code == 401
    assert post(b'{"zen": "hello"}', event="ping").json()["accepted"] == 0
    assert "'action' is missing" in post(b"{}").json()["error"]
    post(delivery(2, login="agent[bot]", type="Bot")).raise_for_status()
    post(delivery(3, login="stranger", association="NONE")).raise_for_status()
    post(delivery(4, state="commented")).raise_for_status()
    assert verdict(commit=REVIEWED) == "no_record"

    post(urlencode({"payload": delivery()}).encode()).raise_for_status()
    assert [verdict(commit=REVIEWED[:8]), verdict(commit=LATER), verdict()] == [
        "backed",
        "no_record",
        "no_record",
    ]

    post(delivery(action="dismissed", state="dismissed")).raise_for_status()
    assert post(delivery()).json()["accepted"] == 0, "a replayed approval must not undo the dismissal"
    assert verdict(commit=REVIEWED) == "revoked"
    post(delivery(5)).raise_for_status()
    assert verdict(commit=REVIEWED) == "backed"
    post(delivery(6, state="changes_requested")).raise_for_status()
    assert verdict(commit=REVIEWED) == "revoked"


class Hub:
    """Sends reviews of a new pull request, for a new commit, after each `open`."""

    def __init__(self, server):
        self.server, self._numbers = server, count(1)

    def open(self, repo="example/shop", private=False):
        self.number = next(self._numbers)
        self.commit, self.repo = f"{self.number:07x}".ljust(40, "a"), {"full_name": repo, "private": private}

    def send(self, minute, state="approved", action="submitted", **changes):
        """A review is known by the minute in which it was submitted. Its id is lower the later that was."""
        body = json.loads(delivery(self.number * 100 - minute, action, state))
        body["review"] |= {
            "submitted_at": f"2026-03-04T09:{minute:02}:00Z",
            "commit_id": self.commit,
            **changes,
        }
        content = json.dumps(
            body | {"pull_request": {"number": self.number}, "repository": self.repo}
        ).encode()
        headers = {"X-Hub-Signature-256": f"sha256={hmac.digest(b'a secret', content, 'sha256').hex()}"}
        self.server.http.post("/webhooks/github", content=content, headers=headers).raise_for_status()

    def backed(self, **more):
        asked = self.server.get("authority/check", agent="bo", action="merge", commit=self.commit, **more)
        return asked["verdict"] == "backed"


@pytest.fixture
def hub(serve, monkeypatch):
    monkeypatch.setenv("TURFWATCH_GITHUB_SECRET", "a secret")
    return Hub(serve())


def test_the_order_of_deliveries_changes_nothing(hub):
    histories = [
        ([(1,), (2,), (1, "dismissed", "dismissed")], True),
        ([(1, "changes_requested"), (2,), (1, "dismissed", "dismissed")], True),
        ([(1,), (2, "changes_requested"), (3,)], True),
        ([(1,), (2,), (3, "changes_requested")], False),
        ([(1,), (1, "dismissed", "dismissed")], False),
    ]
    for history, backed in histories:
        for order in permutations(history):
            hub.open()
            for review in order:
                hub.send(*review)
            assert hub.backed() == backed, order
            hub.send(*order[0])
            assert hub.backed() == backed, order


def test_who_may_approve(hub):
    hidden = {"author_association": "CONTRIBUTOR"}
    for private, review, backed in [
        (True, hidden, True),
        (False, hidden, False),
        (True, {**hidden, "user": {"login": "agent[bot]", "type": "Bot"}}, False),
        (True, {"user": None}, False),
        (True, {"commit_id": None}, False),
    ]:
        hub.open(private=private)
        hub.send(1, **review)
        assert hub.backed() == backed, review
    hub.open()
    hub.send(1)
    hub.send(1, "dismissed", "dismissed", user=None, commit_id=None)
    assert not hub.backed()


def test_an_approval_holds_only_in_its_own_repository(hub, tmp_path):
    for folder, remote in (
        ("store", "git@github.com:Example/shop.git"),
        ("docs", "https://github.com/example/docs"),
    ):
        git(make_repo(tmp_path / folder), "remote", "add", "origin", remote)
        hub.server.post("scan", path=str(tmp_path / folder))
    for repo, backed in (
        ("example/shop", [True, False]),
        ("example/toy", [False] * 2),
        ("fork/docs", [False] * 2),
    ):
        hub.open(repo)
        hub.send(1)
        assert [hub.backed(repo=name) for name in ("store", "docs")] == backed, repo
