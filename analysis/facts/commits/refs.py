"""Ref moves, and the session behind each where a commit or a call explains it."""

import re
from collections.abc import Iterator
from typing import Any, cast

import orjson

from ....schemas.entry import Entry
from ....schemas.git import RefEvent
from ....schemas.times import DAY
from ...index.context import Context, same_repo
from ...index.rows import insert_many, insert_one
from ...index.subjects import Timeline
from ..clock import Stamp
from .gitcalls import NEAR, GitUse, uses_during
from .model import RefMove
from .spans import SAME_PLACE, meeting, span_indexes
from .store import name_key, place_key, select_commits

SCHEMA = f"""
CREATE TABLE ref_moves (
    seq INTEGER PRIMARY KEY, repo TEXT, ref TEXT, at INT, start INT, finish INT, place INT,
    facts BLOB, actor BLOB);
CREATE INDEX ref_moves_time ON ref_moves (at);
CREATE INDEX ref_moves_checkout ON ref_moves (repo, place) WHERE ref = 'HEAD';
{span_indexes("ref_moves")}
CREATE TABLE ref_move_names (name INT, seq INT, PRIMARY KEY (name, seq)) WITHOUT ROWID;
CREATE TABLE branch_tips (repo TEXT, ref TEXT, sha TEXT, PRIMARY KEY (repo, ref)) WITHOUT ROWID;
CREATE TABLE default_tips (repo TEXT, at INT, seq INT, sha TEXT, PRIMARY KEY (repo, at, seq)) WITHOUT ROWID;
"""
_FIELDS = {
    "old": None, "new": None, "first_scan": False, "forced": False, "dropped": [], "lost": [], "gained": [],
    "worktree": None, "branch": None, "old_branch": None, "reason": "", "files": [],
}  # fmt: skip
_VERBS = {
    "reset": {"reset", "stash", "merge", "cherry-pick"},
    "checkout": {"checkout", "switch"},
    "branch": {"branch", "checkout", "switch", "worktree"},
    "update": {"push"},
}
"""The subcommands behind a reflog's first word, where they are not that word itself."""
_UNLOGGED = {"branch", "push", "fetch", "update-ref", "tag", "worktree"}
_NEAR_CALL = meeting("ref_moves", "seq", 30 * DAY, SAME_PLACE)


def add_move(cx: Context, entry: Entry) -> None:
    event, stamp = cast(RefEvent, entry.body), Stamp.of(entry)
    repo, ref, new = entry.repo or "", event.get("ref", ""), event.get("new")
    # With no reflog and no watcher, all we know is that it moved between two looks.
    start, finish = (stamp.at, stamp.at) if stamp.claimed is not None else stamp.bounds
    if stamp.observed and stamp.claimed and 0 < stamp.at - stamp.claimed <= NEAR:
        start = stamp.claimed
    # No call need be searched for: history has none, and a commit's own attribution explains its move.
    if event.get("first_scan") or _verb(event.get("reason", "")) == "commit":
        start = finish = None
    facts = orjson.dumps((tuple(stamp), {name: entry.body[name] for name in _FIELDS if name in entry.body}))
    insert_one(
        cx.db,
        "ref_moves",
        seq=entry.seq,
        repo=repo,
        ref=ref,
        at=entry.at,
        start=start,
        finish=finish,
        place=place_key(event.get("worktree")),
        facts=facts,
    )
    insert_one(cx.db, "git_repos", "IGNORE", repo=repo)
    names = [
        *([new] if new and "reason" in event else []),
        *(f"dropped {sha}" for sha in event.get("dropped", [])),
    ]
    link_move(cx, entry.seq, names)
    if ref.startswith(("refs/heads/", "refs/remotes/")):
        cx.db.execute("DELETE FROM branch_tips WHERE repo = ? AND ref = ?", (repo, ref))
        if new:
            insert_one(cx.db, "branch_tips", repo=repo, ref=ref, sha=new)
    if new and event.get("default"):
        insert_one(cx.db, "default_tips", repo=repo, at=entry.at, seq=entry.seq, sha=new)


def link_move(cx: Context, seq: int, names: list[str]) -> None:
    insert_many(cx.db, "ref_move_names", "name, seq", [(name_key(name), seq) for name in names], "IGNORE")


def moves_named(cx: Context, name: str) -> list[int]:
    return [
        row[0] for row in cx.db.execute("SELECT seq FROM ref_move_names WHERE name = ?", (name_key(name),))
    ]


def moves_concerned(cx: Context, use: GitUse) -> list[int]:
    span = {"start": use.start - NEAR, "finish": use.finish + NEAR, "place": place_key(use.worktree)}
    return [row[0] for row in cx.db.execute(_NEAR_CALL, span)] if use.movers else []


def explain(cx: Context, seq: int) -> RefMove | None:
    """Work out who made a move. Returns it if it is new or the answer has changed."""
    row = cx.db.execute("SELECT * FROM ref_moves WHERE seq = ?", (seq,)).fetchone()
    move = _load(row)
    actor = _by_commit(cx, move)
    if not actor and row["start"] is not None:
        actor = _by_call(cx, move, row["start"], row["finish"])
    packed = orjson.dumps(actor)
    if packed == row["actor"]:
        return None
    cx.db.execute("UPDATE ref_moves SET actor = ? WHERE seq = ?", (packed, seq))
    if session := actor.get("session"):
        link_move(cx, seq, [session])
    return _load({**row, "actor": packed})


def _verb(reason: str) -> str:
    return re.split(r"[ :]", reason, maxsplit=1)[0].lower()


def _by_commit(cx: Context, move: RefMove) -> dict[str, Any]:
    """A move to a commit that was made by the same command is its committer's."""
    reason = move.reason
    makes = _verb(reason) in ("commit", "cherry-pick", "revert", "am") or "Merge made by" in reason
    if not (makes or "(pick)" in reason or "(finish)" in reason):
        return {}
    for commit in select_commits(cx.db, "WHERE sha = ? AND repo = ?", (move.new, move.repo)):
        who = commit.committer
        # A rebase that only fast-forwards finishes on someone else's commit.
        if who.confidence in ("verified", "witnessed", "contradicted") and (
            makes or commit.made_by == "rebase"
        ):
            evidence = sorted({move.seq, *who.evidence})
            return {"session": who.session, "agent": who.agent, "party": who.agent, "evidence": evidence}
    return {}


def _by_call(cx: Context, move: RefMove, start: int, finish: int) -> dict[str, Any]:
    near = uses_during(cx.db, start - NEAR, finish + NEAR, move.worktree, "moves", "makes", "timed")
    uses = [use for use in near if _could_move(use, move, start, finish)]
    named = [use for use in uses if _names(use, move)]
    exact = [
        use
        for use in uses
        if move.old != move.new and (use.head_before, use.head_after) == (move.old, move.new)
    ]
    best = exact or named or uses
    if len({(use.agent, use.session) for use in best}) != 1:
        return {}
    use = min(best, key=lambda use: (abs(use.start - start), use.id))
    party, evidence = cx.parties.name(use.agent, use.session), sorted({move.seq, *use.evidence})
    return {"session": use.session, "agent": use.agent, "party": party, "call": use.id, "evidence": evidence}


def _could_move(use: GitUse, move: RefMove, start: int, finish: int) -> bool:
    if use.start - use.margin > finish or use.finish + use.margin < start:
        return False
    if not (same_repo(use.repo, move.repo) and same_repo(use.worktree, move.worktree)):
        return False
    verbs = set(use.movers)
    if move.ref == "refs/stash":
        return "stash" in verbs
    if verb := _verb(move.reason):
        return bool(verbs & _VERBS.get(verb, {verb}))
    return bool(verbs & _UNLOGGED) and _names(use, move)


def _names(use: GitUse, move: RefMove) -> bool:
    """Whether the command names the ref, or the worktree that comes or goes."""
    target = move.ref if move.ref != "HEAD" else move.branch or move.worktree or ""
    words = (word.lstrip("+").rpartition(":")[2].rpartition("../")[2] for word in use.operands)
    return any(word and f"/{target}".endswith(f"/{word.strip('/')}") for word in words)


def _load(row: Any) -> RefMove:
    stamp, fields = orjson.loads(row["facts"])
    actor = {"evidence": [row["seq"]]} | orjson.loads(row["actor"] or "{}")
    return RefMove(
        seq=row["seq"], repo=row["repo"], ref=row["ref"], stamp=Stamp(*stamp), **_FIELDS | fields, **actor
    )


def get_move(cx: Context, seq: int) -> RefMove | None:
    row = cx.db.execute("SELECT * FROM ref_moves WHERE seq = ?", (seq,)).fetchone()
    return row and _load(row)


def ref_moves(
    cx: Context, start: int, end: int, repo: str | None = None, ref: str | None = None
) -> list[RefMove]:
    """Moves placed between two times, oldest first. Both ends count."""
    query = (
        "SELECT * FROM ref_moves WHERE at BETWEEN :start AND :end"
        " AND (:repo IS NULL OR repo = :repo) AND (:ref IS NULL OR ref = :ref) ORDER BY at, seq"
    )
    return [
        _load(row) for row in cx.db.execute(query, {"start": start, "end": end, "repo": repo, "ref": ref})
    ]


def moves_of(cx: Context, repo: str, ref: str, since: int) -> Iterator[RefMove]:
    """Those of one ref, oldest first."""
    query = "SELECT * FROM ref_moves WHERE at >= ? AND repo = ? AND ref = ? ORDER BY at, seq"
    return map(_load, cx.db.execute(query, (since, repo, ref)))


def moves_that_dropped(cx: Context, repo: str, sha: str) -> list[RefMove]:
    moves = (get_move(cx, seq) for seq in moves_named(cx, f"dropped {sha}"))
    return [move for move in moves if move and move.repo == repo and sha in move.dropped]


def branch_tips(cx: Context, repo: str) -> dict[str, str]:
    """Where each local and remote-tracking branch stands now."""
    return dict(map(tuple, cx.db.execute("SELECT ref, sha FROM branch_tips WHERE repo = ?", (repo,))))


MOVES = Timeline(
    lambda move: f"r{move.seq}",
    lambda cx, key: get_move(cx, int(key[1:])),
    lambda _, batch: batch.changed("ref").values(),
    ref_moves,
)


def branch_of(move: RefMove) -> str:
    """`main` for both refs/heads/main and refs/remotes/origin/main."""
    return move.ref.split("/", 3 if move.ref.startswith("refs/remotes/") else 2)[-1]


def was_fetched(move: RefMove) -> bool:
    return move.reason.startswith(("fetch", "pull", "clone", "remote")) or (
        move.ref.startswith("refs/remotes/") and "push" not in move.reason
    )


def default_branch(cx: Context, repo: str) -> str | None:
    row = cx.db.execute(
        "SELECT seq FROM default_tips WHERE repo = ? ORDER BY at DESC, seq DESC LIMIT 1", (repo,)
    ).fetchone()
    move = row and get_move(cx, row[0])
    return move and branch_of(move)
