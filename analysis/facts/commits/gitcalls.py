"""The tool calls that may have made a commit or moved a ref, kept apart from the many that cannot have."""

import sqlite3
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

import orjson

from ....schemas.times import SECOND
from ...index.rows import insert_many, insert_one
from ...parsing.regexes import lazy_regex
from ...parsing.shell import Command, GitCall, git_call, parse
from ..calls import Call
from ..calls.reading import LONGEST_CALL, UNFINISHED_FOR
from .spans import SAME_PLACE, meeting, span_indexes
from .store import name_key, place_key, subject_of

SCHEMA = f"""
CREATE TABLE git_calls (id INTEGER PRIMARY KEY, start INT, finish INT, place INT, role TEXT, call BLOB);
CREATE TABLE git_call_keys (key INT, finish INT, id INT, PRIMARY KEY (key, finish, id)) WITHOUT ROWID;
{span_indexes("git_calls")}
"""
MAKERS = frozenset({"commit", "merge", "rebase", "cherry-pick", "revert", "am", "pull"})
_MOVERS = frozenset(
    {"reset", "checkout", "switch", "branch", "stash", "push", "fetch", "update-ref", "worktree", "tag"}
)
_MENTION = lazy_regex(rf"\b(?:{'|'.join(sorted(MAKERS | _MOVERS))})\b")
_MAKES_NOTHING = ("--dry-run", "--abort", "--quit", "--help", "--ff-only", "--no-commit")
_HASH = lazy_regex(r"[0-9a-f]{7,64}")
# A script can commit without saying so. Tests and builds take long enough for someone
# else to commit meanwhile.
_MAY_COMMIT = lazy_regex(
    r"commit|releas|bump|version|publish|ship|land|sync|save|\bgit (?!log|status|diff|show)|\.sh\b"
)
NEAR = 10 * SECOND
"""How far a commit or a ref move may lie from a call that has one time and no duration."""
_EDGE = 2 * SECOND  # git's dates are whole seconds, and a watcher takes a moment
_MOST = 200


Role = Literal["told", "moves", "makes", "timed"]
"""Calls that are `told` are found by hash. `moves` makes no unreported commit. `timed` is a plain `git
commit` of which only the time is known."""


class GitUse(NamedTuple):
    """What one call did with git."""

    id: int
    agent: str | None
    session: str | None
    client: str | None
    repo: str | None
    worktree: str | None
    """None if it is not known, or if the command names another folder."""
    start: int
    finish: int
    makers: list[str]
    """The subcommands in it that make commits."""
    movers: list[str]
    """Those that can move a ref, other than `commit`."""
    operands: list[str]
    subjects: list[str]
    """The subject of each commit that it makes, if it spells out every one."""
    failed: bool
    running: bool
    reported: list[str]
    head_before: str | None
    head_after: str | None
    evidence: list[int]
    rewrites: bool
    """It can make a commit that keeps an earlier one's author and date."""

    @property
    def margin(self) -> int:
        """How far outside it something that it did may be placed."""
        return NEAR if self.start == self.finish else _EDGE

    @property
    def arrived_at(self) -> str | None:
        """The commit to which HEAD moved during it."""
        return self.head_after if self.head_before and self.head_before != self.head_after else None

    @property
    def told_all(self) -> bool:
        """It reported the hash of every commit that it made."""
        return bool(self.reported) and len(self.subjects) == len(self.reported)

    @property
    def role(self) -> Role:
        if self.told_all or not self.makers:
            return "moves" if self.movers else "told"
        timed = self.makers == ["commit"] and not (self.reported or (self.head_before and self.head_after))
        return "timed" if timed else "makes"

    @property
    def keys(self) -> set[int]:
        hashes = [*self.reported, *filter(None, [self.arrived_at])]
        return {*(name_key(sha[:7]) for sha in hashes), *map(subject_key, self.subjects)}


def subject_key(subject: str) -> int:
    return name_key(f"subject {subject}")


class _Reading(NamedTuple):
    makers: list[str]
    movers: list[str]
    operands: list[str]
    subjects: list[str]
    elsewhere: bool
    alone: bool
    rewrites: bool


_NOTHING = _Reading([], [], [], [], False, False, False)


def read_uses(calls: Iterable[Call]) -> Iterator[GitUse]:
    likely = (
        call
        for call in calls
        if call.commits or "git" in (call.command or "") or call.head_before != call.head_after
    )
    return filter(None, map(_read_use, likely))


def _read_use(call: Call) -> GitUse | None:
    command = call.command or ""
    moved = call.head_before and call.head_after and call.head_before != call.head_after
    said = _read(command) if "git" in command and _MENTION.search(command) else _NOTHING
    if not (said.makers or said.movers or call.commits or (moved and _MAY_COMMIT.search(command))):
        return None
    if call.outcome == "denied" or not (call.session or call.agent):
        return None
    failed = call.outcome == "failed"
    if failed and said.alone and not moved and not call.commits and said.makers in ([], ["commit"]):
        return None
    # HEAD was read in the session's own checkout, which a command that goes elsewhere may not move.
    heads = (None, None) if said.elsewhere and not moved else (call.head_before, call.head_after)
    return GitUse(
        call.id, call.agent, call.session, call.client, None if said.elsewhere else call.repo,
        None if said.elsewhere else call.worktree,
        call.started_at, call.started_at + UNFINISHED_FOR if call.ended_at is None else call.ended_at,
        said.makers, said.movers, said.operands, said.subjects, failed, call.ended_at is None,
        [sha for sha in call.commits if _HASH.fullmatch(sha)], *heads, call.evidence, said.rewrites,
    )  # fmt: skip


@lru_cache(maxsize=1024)
def _read(text: str) -> _Reading:
    commands = parse(text)
    gits = [
        (command, git) for command in commands if (git := git_call(command)) and git.verb in MAKERS | _MOVERS
    ]
    making = [(command, git) for command, git in gits if git.verb in MAKERS and not _makes_nothing(git)]
    subjects = [_subject(command, git) for command, git in making]
    return _Reading(
        sorted({git.verb for _, git in making}),
        sorted({git.verb for _, git in gits if git.verb != "commit"}),
        [word[:200] for _, git in gits if git.verb != "commit" for word in git.options.operands][:20],
        subjects[:_MOST] if all(subjects) else [],
        any(git.folder or command.cwd for command, git in gits),
        len(commands) == 1,
        any(_rewrites(git) for _, git in making),
    )


def _rewrites(git: GitCall) -> bool:
    if git.verb == "commit":  # with no message of its own, it may be ending a pick or a rebase
        own_message = git.options.has("-m", "--message", "-F", "--file", "--fixup", "--squash", "--date")
        return bool(git.options.has("--amend") or not own_message)
    return git.verb in ("rebase", "cherry-pick", "am", "pull")


def _makes_nothing(git: GitCall) -> bool:
    options = git.options
    own = {"merge": ("--squash",), "cherry-pick": ("-n",), "revert": ("-n",)}.get(git.verb, ())
    return bool(options.has(*_MAKES_NOTHING, *own))


def _subject(command: Command, git: GitCall) -> str:
    options = git.options
    if git.verb not in ("commit", "merge") or options.has("--fixup", "--squash"):
        return ""
    piped = command.stdin if options.value("-F", "--file") == "-" else None
    subject = subject_of(next(iter(options.values("-m", "--message")), piped or ""))
    return "" if "$" in subject or "`" in subject else subject


def replace_use(db: sqlite3.Connection, id: int, use: GitUse | None) -> GitUse | None:
    """Store what is now known of a call. Returns what was stored before."""
    row = db.execute("SELECT call FROM git_calls WHERE id = ?", (id,)).fetchone()
    if use:
        insert_one(
            db,
            "git_calls",
            "REPLACE",
            id=id,
            start=use.start,
            finish=use.finish,
            place=place_key(use.worktree),
            role=use.role,
            call=orjson.dumps(tuple(use)),
        )
    elif row:
        db.execute("DELETE FROM git_calls WHERE id = ?", (id,))
    old = row and GitUse(*orjson.loads(row[0]))
    rows, old_rows = ({(key, one.finish, id) for key in one.keys} if one else set() for one in (use, old))
    for row in old_rows - rows:
        db.execute("DELETE FROM git_call_keys WHERE key = ? AND finish = ? AND id = ?", row)
    insert_many(db, "git_call_keys", "key, finish, id", rows - old_rows)
    return old


def kept_among(db: sqlite3.Connection, ids: list[int]) -> list[int]:
    query = "SELECT id FROM git_calls WHERE id IN (SELECT value FROM json_each(?))"
    return [row[0] for row in db.execute(query, (str(ids),))]


def any_uses(db: sqlite3.Connection) -> bool:
    return bool(db.execute("SELECT 1 FROM git_calls LIMIT 1").fetchone())


def uses_during(
    db: sqlite3.Connection, start: int, finish: int, worktree: str | None, *roles: Role
) -> list[GitUse]:
    query = meeting("git_calls", "call", LONGEST_CALL, f"{SAME_PLACE} AND instr(:roles, role)")
    values = {"start": start, "finish": finish, "place": place_key(worktree), "roles": " ".join(roles)}
    return _load(db.execute(query, values))


def uses_with_key(db: sqlite3.Connection, key: int, start: int, finish: int) -> list[GitUse]:
    query = (
        "SELECT call FROM git_call_keys k CROSS JOIN git_calls c USING (id)"
        f" WHERE key = ? AND k.finish >= ? AND start <= ? ORDER BY id DESC LIMIT {_MOST}"
    )
    return _load(db.execute(query, (key, start, finish)))


def _load(rows: Iterable[sqlite3.Row]) -> list[GitUse]:
    return [GitUse(*orjson.loads(row[0])) for row in rows]
