"""GitHub's review webhook, against a real server."""

import hmac
import json
from urllib.parse import urlencode

import httpx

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
