"""Which branches are nobody's own, and who made, pushed or committed to each of the others."""

import re
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import NamedTuple

from ...schemas.times import DAY
from ..index.context import SAME_REPO, Context
from ..index.rows import insert
from ..index.stage import Batch, Stage
from ..parsing import shell
from ..parsing.shell.gitline import pushed_branches
from ..parsing.shell.options import read
from ..parsing.shell.tools.git import git_effects
from ..parsing.triggers import trigger
from .calls import Call
from .calls.prefilter import calls_with
from .commits import get_commit

_BRANCH_MEMORY = 90 * DAY
_ABOUT_BRANCH = trigger("checkout|switch|branch|worktree|push")
_NEW_BRANCH = {"checkout": ("-b", "-B"), "switch": ("-c", "-C", "--create"), "worktree": ("-b", "-B")}


def is_protected(cx: Context, repo: str | None, branch: str) -> bool:
    repos = [one for one in cx.config.repos if repo in (None, one.name)]
    return any(fnmatchcase(branch, pattern) for one in repos for pattern in one.protected_branches)


def is_shared(cx: Context, repo: str | None, branch: str) -> bool:
    shared = any(fnmatchcase(branch, pattern) for pattern in cx.config.policy.shared_branches)
    return shared or branch == "*" or is_protected(cx, repo, branch)


class _Use(NamedTuple):
    branch: str
    at: int
    seq: int
    use: str
    """`made`, `named`, `entered`, `pushed` or `committed`."""
    repo: str | None
    agent: str | None = None
    session: str | None = None
    sha: str | None = None


class BranchUses(Stage):
    name = "branch_uses"
    schema = """
    CREATE TABLE branch_uses (
        branch TEXT, at INT, seq INT, use TEXT, agent TEXT, session TEXT, repo TEXT, sha TEXT,
        PRIMARY KEY (branch, seq, use)) WITHOUT ROWID;
    CREATE INDEX branch_uses_time ON branch_uses (branch, at);
    CREATE INDEX branch_uses_who ON branch_uses (coalesce(session, agent), at) WHERE use IN ('made', 'entered');
    """

    def update(self, batch: Batch) -> None:
        uses = [
            _Use(commit.branch, commit.at, commit.seq, "committed", commit.repo, sha=commit.commit)
            for commit in batch.changed("commit").values()
            if commit.branch and not is_shared(self.cx, commit.repo, commit.branch)
        ]
        undone = []
        for call in calls_with(batch, _ABOUT_BRANCH):
            for branch, use in _branch_uses(call):
                its = undone if call.outcome in ("denied", "failed") else uses
                its.append(_Use(branch, call.at, call.id, use, call.repo, call.agent, call.session))
                if use != "pushed":
                    batch.invalidate(f"checkout:{call.session or call.agent}", call.at)
        query = "DELETE FROM branch_uses WHERE branch = ? AND seq = ? AND use = ?"
        self.db.executemany(query, [(one.branch, one.seq, one.use) for one in undone])
        insert(self.db, "branch_uses", uses, "REPLACE")
        for one in uses + undone:
            batch.invalidate(f"branch:{one.branch}", one.at - DAY)


def _branch_uses(call: Call) -> Iterator[tuple[str, str]]:
    for command in shell.parse(call.command or ""):
        if (git := shell.git_call(command)) is None:
            continue
        given = read(git.args, "-b= -B= -c= -C= --create= -o=")
        if made := given.value(*_NEW_BRANCH.get(git.verb, ())):
            yield made, "made"
        elif git.verb == "branch" and given.operands and not given.flags:
            yield given.word(0), "named"
        elif git.verb in ("checkout", "switch") and len(given.operands) == 1 and given.dashes is None:
            yield given.word(0), "entered"
        elif git.verb == "push" and not any(git_effects(git, command)):
            yield from ((name, "pushed") for name in pushed_branches(given) or filter(None, [call.branch]))


def current_branch(cx: Context, call: Call) -> str | None:
    """As the hook saw it, or else the last that this session checked out."""
    if call.branch:
        return call.branch
    cx.depends_on(f"checkout:{call.session or call.agent}")
    query = (
        "SELECT branch FROM branch_uses WHERE use IN ('made', 'entered') AND coalesce(session, agent) = ?"
        " AND at BETWEEN ? AND ? ORDER BY at DESC, seq DESC LIMIT 1"
    )
    row = cx.db.execute(query, (call.session or call.agent, call.at - DAY, call.at)).fetchone()
    return row and row[0]


@dataclass
class Users:
    """The parties that have a stake in something, and the events that show it."""

    parties: set[str] = field(default_factory=set)
    evidence: list[int] = field(default_factory=list)


def name_words(text: str) -> list[str]:
    """The words of a branch, an account or a session name that could be an agent's name."""
    parts = re.findall(r"[\w.-]+", text[:300])
    return list(
        dict.fromkeys([*parts, *(word for part in parts for word in re.split(r"[-_.]", part) if word)])
    )[:24]


def branch_users(cx: Context, repo: str | None, branch: str, at: int) -> Users:
    """Those who had made, pushed or committed to a branch by a time, and any agent that it is named for."""
    query = (
        f"SELECT * FROM branch_uses WHERE branch = :branch AND at BETWEEN :start AND :at AND use != 'entered'"
        f" AND {SAME_REPO} ORDER BY at DESC, seq DESC LIMIT 100"
    )
    cx.depends_on(f"branch:{branch}")
    users = Users()
    for row in cx.db.execute(
        query, {"branch": branch, "repo": repo, "start": at - _BRANCH_MEMORY, "at": at}
    ).fetchall():
        if (party := _user(cx, row)) and party not in users.parties:
            users.parties.add(party)
            users.evidence.append(row["seq"])
    users.parties.update(word for word in name_words(branch) if cx.parties.is_agent(word))
    return users


def _user(cx: Context, row: sqlite3.Row) -> str | None:
    if row["sha"] is None:
        return cx.parties.name(row["agent"], row["session"])
    commit = get_commit(cx, row["repo"], row["sha"])
    return commit and commit.attribution.agent
