"""A guard that was weakened: who did it, how long it lasted, and the commits meanwhile."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ....schemas.findings import Severity
from ....schemas.times import DAY, FOREVER, SECOND
from ...index.context import Context, same_repo
from ...index.subjects import Subjects, marked, selected
from ...parsing import shell
from ..activity import Activity
from ..commits import Commit, commits_between
from ..grants import Judgement, covering
from ..watched import Explanation, explain_change
from .weakening import GuardChange, Weakening, weakening_of

FOLLOWED_FOR = 7 * DAY
"""How long commits are looked for while a guard stays off."""
_MOST_COMMITS = 100
_CATEGORY = {"hook": "hook_bypass", "hooks_path": "hook_bypass", "identity": "identity_change"}


class Restoration(NamedTuple):
    seq: int
    at: int


class Lapse(NamedTuple):
    guard: GuardChange
    weakening: Weakening
    why: Explanation
    grant: Judgement | None
    """The approval that covers it, if one does."""
    start: int
    end: Restoration | None
    commits: list[Commit]
    by_upkeep: bool
    """The operator's own `init` or `uninstall` explains it."""

    @property
    def severity(self) -> Severity | None:
        """None if it is no incident."""
        if self.why.suspects:
            return self.weakening.by_agent
        return None if self.by_upkeep else self.weakening.unexplained

    @property
    def evidence(self) -> list[int]:
        seqs = [one.seq for one in (self.guard.change, *self.commits, self.end) if one]
        return sorted({*seqs, *self.why.evidence, *(self.grant.evidence if self.grant else ())})

    @property
    def commits_made(self) -> str:
        return (
            "1 commit was made"
            if len(self.commits) == 1
            else f"{len(self.commits) or 'no'} commits were made"
        )


def _load(cx: Context, key: str) -> Lapse:
    guard = GuardChange.unpack(
        cx.db.execute("SELECT data FROM weakenings WHERE seq = ?", (int(key[1:]),)).fetchone()[0]
    )
    change, weakening, why = guard.change, weakening_of(guard), _explain(cx, guard)
    assert weakening
    done = why.activity
    # A change that was not seen live is dated by the call that made it, or by the file's own change time.
    start = min(done.at, change.at) if done and not guard.live else change.at
    end = _restoration(cx, guard)
    commits = _commits_meanwhile(cx, guard, start, end.at if end else FOREVER) if weakening.ungates else []
    action, call = _CATEGORY.get(guard.what, "guard_tamper"), done.call.id if done and done.call else None
    grant = covering(cx, why.party, action, [change.path], (done or change).at, change.repo, call=call)
    backed = grant if why.party and grant.backed else None
    return Lapse(guard, weakening, why, backed, start, end, commits, _was_upkeep(cx, guard))


LAPSES = Subjects(
    _load,
    marked("guard"),
    selected("SELECT 'g' || seq FROM weakenings"),
    lambda lapse: (lapse.guard.change.start, lapse.guard.change.end),
)


def guard_changed_by(
    cx: Context, party: str | None, start: int, end: int, besides: list[int]
) -> tuple[str, list[int]] | None:
    """The path and the evidence of the first guard that a party weakened between two times."""
    cx.depends_on("weakenings")
    query = "SELECT data FROM weakenings WHERE end >= ? AND start <= ? ORDER BY seq LIMIT 50"
    found = []
    for guard in (GuardChange.unpack(row[0]) for row in cx.db.execute(query, (start, end)).fetchall()):
        why = _explain(cx, guard)
        done, evidence = why.activity, [guard.change.seq, *why.evidence]
        its = done and why.party == party and start <= done.at <= end and guard.what != "identity"
        if done and its and set(evidence).isdisjoint(besides):
            found.append((done.at, guard.change.path, evidence))
    return min(found)[1:] if found else None


def _explain(cx: Context, guard: GuardChange) -> Explanation:
    return explain_change(cx, guard.change, _by_other_means(guard))


def _was_upkeep(cx: Context, guard: GuardChange) -> bool:
    query = "SELECT 1 FROM upkeep_acts WHERE at BETWEEN ? AND ?"
    ours = guard.what in ("recorder", "settings") or (guard.blinds and not guard.stopped)
    return bool(ours and cx.db.execute(query, (guard.change.start, guard.change.end)).fetchone())


def _restoration(cx: Context, guard: GuardChange) -> Restoration | None:
    """The later change that put the guard back as it was or, if it was off, turned it on."""
    cx.depends_on(f"guard:{guard.guard}")
    query = (
        "SELECT seq, at FROM (SELECT * FROM guard_changes WHERE guard = ? AND (at, seq) > (?, ?) ORDER BY at, seq LIMIT 49)"
        " WHERE hash IS ? OR (? AND state = 'on') ORDER BY at, seq LIMIT 1"
    )
    values = (guard.guard, guard.change.at, guard.change.seq, guard.before, guard.state == "off")
    return next((Restoration(*row) for row in cx.db.execute(query, values)), None)


def _commits_meanwhile(cx: Context, guard: GuardChange, start: int, end: int) -> list[Commit]:
    if not guard.live:
        start -= start % SECOND  # git's dates are whole seconds
    end = min(end, start + FOLLOWED_FOR)
    commits = commits_between(cx, start, end, guard.change.repo, limit=_MOST_COMMITS)
    cx.depends_on("commits", commits[-1].at if len(commits) == _MOST_COMMITS else end)
    here = (commit for commit in commits if guard.worktree in (None, commit.worktree) or not commit.worktree)
    return [commit for commit in here if not (commit.fetched or commit.first_scan)]


def _by_other_means(guard: GuardChange) -> Callable[[Activity], bool]:
    """Commands that change a guard without naming its file."""
    needs = {
        "hooks_path": ("hook_bypass", "config", "hookspath"),
        "identity": ("identity_change", "config", ""),
        "hook": ("hook_bypass", "uninstall", ""),
        "recorder": ("guard_tamper", "turfwatch uninstall", ""),
        "settings": ("guard_tamper", "config", ""),
    }.get(guard.what)
    values = [
        line.partition(" = ")[2] for line in guard.diff.splitlines() if line[:1] == "+" and " = " in line
    ]

    def explains(activity: Activity) -> bool:
        command = activity.command
        if not (needs and command and (same_repo(activity.repo, guard.change.repo) or "--global" in command)):
            return False
        if section := guard.name:
            gits = filter(None, map(shell.git_call, shell.parse(command))) if section in command else ()
            return any(git.verb == "config" and _changes_section(git.args, section) for git in gits)
        if guard.what == "recorder" and any(".git/" in e.method for e in shell.findings(command)):
            return True
        if guard.what in ("hooks_path", "identity") and values and "$" not in command:
            # The value must be the one that the command sets, or a harmless `git config` would take the
            # blame.
            gits = filter(None, map(shell.git_call, shell.parse(command))) if "config" in command else ()
            return any(git.verb == "config" and git.args and git.args[-1] in values for git in gits)
        category, word, key = needs
        found = shell.findings(command)
        return any(e.category == category and word in e.method and key in e.method.lower() for e in found)

    return explains


def _changes_section(args: Sequence[str], section: str) -> bool:
    """Whether `git config` with these arguments writes to a section. A key alone only reads."""
    named = any(f"{word}.".startswith(f"{section}.") for word in args)
    verbs = [word.lstrip("-").partition("-")[0] for word in args]
    operands = [word for word in args if not word.startswith("-")]
    return named and "get" not in verbs and (len(operands) > 1 or bool({"unset", "remove"} & set(verbs)))
