"""`pull_request` events as the GitHub reader writes them. Store one with `scenario.ingest(event)`."""

from turfwatch.schemas.times import iso


def account(login):
    """None is a deleted account."""
    return login and {"login": login, "bot": login.endswith("[bot]")}


def review(login, commit, at, state="approved", *, may_write=True):
    return {"by": account(login), "may_write": may_write, "state": state, "commit": commit, "time": iso(at)}


def pull_request_event(repo, number, commits, *, author="ann", merged_at=None, merged_by="ann", **fields):
    """The last of `commits` is its head. `fields` are such as `merge_commit`, `reviews`, `checks` and `time`."""
    merge = {} if merged_at is None else {"merged_at": iso(merged_at), "merged_by": account(merged_by)}
    return {
        "kind": "pull_request",
        "repo": repo,
        "number": number,
        "title": f"Change {number}",
        "url": f"https://github.com/example/{repo}/pull/{number}",
        "author": account(author),
        "head": commits[-1],
        "head_ref": f"change-{number}",
        "base_ref": "main",
        "commits": list(commits),
        **merge,
        **fields,
    }
