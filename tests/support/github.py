"""A GitHub on loopback with one repository, acme/shop. Each JSON reply is checked against GitHub's description."""

import json
import threading
from email.utils import format_datetime
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from support.openapi import description, matcher
from turfwatch.schemas.times import iso, to_datetime

TOKEN = "plain-words-no-redaction-knows"
_REPO = "/repos/{owner}/{repo}"


def sha(word):
    return sha1(str(word).encode()).hexdigest()


def user(login):
    return login and {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


class FakeGitHub:
    """`faults` maps the end of a path to the `(status, headers, message)` that it answers with."""

    def __init__(self, clock):
        self.clock, self._description, self._ids = clock, description(), count(1)
        self.pulls, self.reviews, self.commits, self.events = {}, {}, {}, {}
        self.runs, self.statuses, self.pushes, self.rules = {}, {}, [], []
        self.protection, self.rights = None, {"bo": "write", "cy": "admin"}
        self.page_size, self.quota, self.faults, self.link_to = 100, 5000, {}, None
        self.requests, self.misfits = [], []
        routes = {
            "": lambda: {"full_name": "acme/shop", "private": False, "default_branch": "trunk"},
            "/activity": lambda: self.pushes[::-1],
            "/pulls": self._listed,
            "/pulls/{pull_number}": lambda n: self.pulls.get(int(n)),
            "/pulls/{pull_number}/reviews": lambda n: self.reviews[int(n)],
            "/pulls/{pull_number}/commits": lambda n: [{"sha": one} for one in self.commits[int(n)]],
            "/issues/{issue_number}/events": lambda n: self.events[int(n)],
            "/commits/{ref}/check-runs": lambda ref: self.runs.get(ref, [])[::-1],
            "/commits/{ref}/statuses": lambda ref: self.statuses.get(ref, [])[::-1],
            "/collaborators/{username}/permission": lambda who: {"permission": self.rights.get(who, "read")},
            "/rules/branches/{branch}": lambda _: self.rules,
            "/branches/{branch}": lambda name: {"name": name, "protection": {"enabled": False}},
            "/branches/{branch}/protection": lambda _: self.protection,
        }
        self._routes = [
            (_REPO + path, matcher(f"/api/v3/repos/acme/shop{path}"), do) for path, do in routes.items()
        ]
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.fake = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()
        assert not self.misfits, self.misfits[0]

    def _now(self):
        return f"{iso(self.clock())[:19]}Z"

    def open(self, number, *commits, author="ann"):
        """Returns its head."""
        self.commits[number] = list(commits) or [sha(number)]
        self.reviews[number], self.events[number] = [], [{"event": "locked", "lock_reason": None}]
        self.pulls[number] = {
            "number": number,
            "state": "open",
            "title": f"Change {number}",
            "html_url": f"https://github.example/acme/shop/pull/{number}",
            "user": user(author or "ghost"),
            "head": {"sha": self.commits[number][-1], "ref": f"change-{number}"},
            "base": {"sha": sha("base"), "ref": "trunk"},
            "merge_commit_sha": sha("trial"),
            "merged_at": None,
            "merged_by": None,
            "updated_at": self._now(),
        }
        return self.commits[number][-1]

    def review(self, number, login, state="APPROVED", **more):
        review = {"id": next(self._ids), "user": user(login), "state": state, "author_association": "MEMBER"}
        review |= {"commit_id": self.commits[number][-1]}
        self.reviews[number].append(
            review | ({} if state == "PENDING" else {"submitted_at": self._now()}) | more
        )
        self.pulls[number]["updated_at"] = self._now()
        return self.reviews[number][-1]

    def dismiss(self, number, review):
        was = {"review_id": review["id"], "state": review["state"].lower()}
        self.events[number].append(
            {"event": "review_dismissed", "created_at": self._now(), "dismissed_review": was}
        )
        review["state"], self.pulls[number]["updated_at"] = "DISMISSED", self._now()

    def check(self, commit, name, conclusion):
        run = {"id": next(self._ids), "name": name, "head_sha": commit, "conclusion": conclusion}
        run |= {"status": "completed" if conclusion else "in_progress", "started_at": self._now()}
        self.runs.setdefault(commit, []).append(run | {"completed_at": conclusion and self._now()})

    def status(self, commit, context, state):
        status = {"id": next(self._ids), "context": context, "state": state, "created_at": self._now()}
        self.statuses.setdefault(commit, []).append(status)

    def merge(self, number, by="ann", commit=None):
        commit = commit or sha(f"squash {number}")
        self.pulls[number] |= {"state": "closed", "merged_by": user(by), "merge_commit_sha": commit}
        self.pulls[number] |= {"merged_at": self._now(), "updated_at": self._now()}
        return commit

    def force(self, branch, by="ann", before=None, after=None):
        id = next(self._ids)
        push = {"id": id, "ref": f"refs/heads/{branch}", "activity_type": "force_push", "actor": user(by)}
        self.pushes.append(
            push | {"before": before or sha(id), "after": after or sha(-id), "timestamp": self._now()}
        )

    def require(self, reviews=0, checks=()):
        named = [{"context": name} for name in checks]
        self.rules = [
            {"type": "deletion"},
            {"type": "pull_request", "parameters": {"required_approving_review_count": reviews}},
            {"type": "required_status_checks", "parameters": {"required_status_checks": named}},
        ]

    def _listed(self):
        rows = [{key: one[key] for key in one if key != "merged_by"} for one in self.pulls.values()]
        rows = [one | {"user": None} if one["user"]["login"] == "ghost" else one for one in rows]
        return sorted(rows, key=lambda one: one["updated_at"], reverse=True)

    def answer(self, path, query, sent):
        if sent.get("Authorization") != f"Bearer {TOKEN}":
            return 401, {}, self._description.error("Bad credentials")
        assert sent["X-GitHub-Api-Version"] == "2022-11-28"
        for ending, (status, headers, message) in list(self.faults.items()):
            if path.endswith(ending):
                return status, headers, self._description.error(message)
        for template, pattern, do in self._routes:
            if (found := pattern.fullmatch(path)) and (said := do(*map(unquote, found.groups()))) is not None:
                said, headers = self._page(path, query, said) if isinstance(said, list) else (said, {})
                body = self._description.reply(template, query, said)
                headers["ETag"] = f'W/"{sha(body)}"'
                return (
                    (304, {}, None) if sent.get("If-None-Match") == headers["ETag"] else (200, headers, body)
                )
        return 404, {}, self._description.error("Not Found")

    def _page(self, path, query, rows):
        key = "after" if path.endswith("/activity") else "page"
        size, page = min(self.page_size, int(query.get("per_page", 30))), int(query.get(key, 1))
        following = f"{self.link_to or self.url}{path}?{urlencode(query | {key: page + 1})}"
        headers = {"Link": f'<{following}>; rel="next"'} if len(rows) > page * size else {}
        shown = rows[(page - 1) * size : page * size]
        return {"total_count": len(rows), "check_runs": shown} if "check-runs" in path else shown, headers


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        fake, url = self.server.fake, urlsplit(self.path)
        try:
            status, headers, body = fake.answer(url.path, dict(parse_qsl(url.query)), self.headers)
        except Exception as error:
            fake.misfits.append(f"{self.path}: {error!r:.500}")
            status, headers, body = 500, {}, None
        fake.requests.append((self.path, status))
        fake.quota -= status != 304
        content = b"" if body is None else json.dumps(body).encode()
        usual = {
            "Date": format_datetime(to_datetime(fake.clock()), usegmt=True),
            "Content-Length": len(content),
        }
        usual |= {"x-ratelimit-limit": 5000, "x-ratelimit-remaining": fake.quota}
        self.send_response_only(status)
        for name, value in (usual | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)
