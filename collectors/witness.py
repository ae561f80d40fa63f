"""Turns what our git hooks saw into `witness` events."""

from collections import deque

from ..schemas.events import Json
from ..schemas.times import iso
from .places import Places

_REMEMBERED = 1000


class Witnesses:
    """`reference-transaction` is told which commit was made, and `post-commit` is not. In a shared checkout
    HEAD may have moved again by the time that it looks. But git moves HEAD only from where it stood during
    `prepare-commit-msg`. So the commit is the reflog's move from there.
    """

    def __init__(self) -> None:
        self._started_from: dict[str, str] = {}
        self._told: deque[tuple] = deque(maxlen=100)

    def events(self, record: Json, places: Places) -> list[Json]:
        hook, process = record["hook"], record.get("git_pid")
        if hook == "prepare-commit-msg":
            if process:
                self._started_from[process] = record.get("head") or ""
                if len(self._started_from) > _REMEMBERED:
                    del self._started_from[next(iter(self._started_from))]
            return []
        if hook == "post-rewrite":
            if not (rewrites := record.get("rewrites")):
                return []
            seen = {"commit": rewrites[-1][1], "rewrites": rewrites, "rewrite": record.get("rewrite")}
        else:
            commit, reason = _made(record, self._started_from.pop(process or "", None))
            # With no reflog, a merge cannot be told from a fast-forward to someone else's commit.
            if not commit or (hook == "post-merge" and reason in (None, "fast-forward")):
                return []
            seen = {"commit": commit, "reason": reason, "picked": record.get("picked")}
        # Under `turfwatch run`, the session's hooks and the repository's may both have seen it.
        told = (process, seen["commit"], hook == "post-rewrite")
        if process and told in self._told:
            return []
        self._told.append(told)
        place = places.of(record["worktree"])
        event = {
            "kind": "witness",
            "time": iso(record["at"]),
            "hook": hook,
            **seen,
            "repo": place.repo,
            "worktree": place.worktree,
            "via_run": record.get("run"),
            **{key: record.get(key) for key in ("branch", "session", "agent", "client", "call_id", "pids")},
        }
        return [{key: value for key, value in event.items() if value is not None}]


def _made(record: Json, started_from: str | None) -> tuple[str | None, str | None]:
    """The commit, and the reflog's reason for it."""
    moves = [move for move in reversed(record.get("moves") or []) if move[0] != move[1]]
    for old, new, reason in moves:
        if old == started_from or (started_from == "" and not old.strip("0")):
            return new, reason
    head = record.get("head")
    return head, next((reason for _, new, reason in moves if new == head), None)
