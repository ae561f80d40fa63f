"""`guard_off`, from the state of guards: the diff, its author, how long it lasted, and the commits meanwhile.

Invalidates `loosened` after each change that an agent is known to have made.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, replace
from typing import Any, ClassVar

import orjson

from ....schemas.entry import Entry
from ....schemas.events import Json
from ....schemas.findings import Alert
from ....schemas.rules import CATEGORIES
from ....schemas.times import DAY, MINUTE, SECOND, describe, iso
from ...alerts.base import RuleStage
from ...engine.grouping import Hit
from ...index.context import Context, same_repo
from ...index.stage import Batch
from ...parsing import shell
from ..actions.table import actions_of
from ..activity import Activity
from ..commits import Commit
from ..commits.store import select_commits
from ..grants import covering
from ..watched import Explanation, WatchedChange, changes_file, explain_change
from .weakening import Weakening, weakening_of

FOLLOWED_FOR = 7 * DAY
"""How long commits are added to the alert of a guard that stays off."""
_MOST_COMMITS = 100
_CATEGORY = {"hook": "hook_bypass", "hooks_path": "hook_bypass", "identity": "identity_change"}
_FIELDS = (
    "what",
    "op",
    "path",
    "state",
    "was",
    "worktree",
    "diff",
    "stopped",
    "blinds",
    "committed",
    "before",
    "name",
)


class Guards(RuleStage):
    """A subject is one change that weakens a guard."""

    name = "guards"
    invalidated_by: ClassVar = {"grants": 0, "upkeep": 0}
    schema = """
    CREATE TABLE guard_changes (
        seq INT, guard TEXT, at INT, repo TEXT, what TEXT, path TEXT, state TEXT, hash TEXT, diff TEXT,
        PRIMARY KEY (guard, at, seq)) WITHOUT ROWID;
    CREATE TABLE guard_authors (seq INTEGER PRIMARY KEY, party TEXT, at INT, path TEXT, evidence TEXT);
    CREATE INDEX guard_authors_party ON guard_authors (party, at);
    CREATE TABLE guards_off (seq INTEGER PRIMARY KEY, start INT, until INT);
    CREATE INDEX guards_off_until ON guards_off (until);
    CREATE TABLE upkeep_acts (at INT, seq INT, PRIMARY KEY (at, seq)) WITHOUT ROWID;
    """

    def take(self, batch: Batch) -> None:
        for entry in batch.events("guard", "config"):
            if entry.kind == "config":
                self._take_config(entry)
            elif entry.body["op"] == "baseline":
                for one in entry.body["guards"]:
                    self._store(entry, {**one, "after": one["hash"]})
            else:
                self._take_change(entry, entry.body, WatchedChange.of(entry))
        for entry in batch.events("act"):
            if entry.trusted and entry.body.get("what") in ("init", "uninstall"):
                self.db.execute("INSERT INTO upkeep_acts VALUES (?, ?)", (entry.at, entry.seq))
                batch.invalidate("upkeep", entry.at, entry.at + MINUTE)
        self.watch_if(batch, _may_explain)
        for at in batch.changed("action").values():
            batch.invalidate("upkeep", at, at)
        if spans := batch.invalidated("commits"):
            query = "SELECT seq FROM guards_off WHERE until >= ? AND start <= ?"
            rows = self.db.execute(query, (spans[0][0], spans[-1][1]))
            self.watch_again(f"g{row[0]}" for row in rows)

    def _take_config(self, entry: Entry) -> None:
        """Our configuration is read only when needed, so the edit may date from any time since the last."""
        query = "SELECT max(at) FROM guard_changes WHERE guard = 'config' AND at <= ?"
        last = self.db.execute(query, (entry.at,)).fetchone()[0]
        change = WatchedChange.of(entry)
        change = replace(change, file=change.path, start=max(last or 0, entry.at - DAY))
        body = {**entry.body, "guard": "config", "what": "config", "op": "changed", "state": "on"}
        self._take_change(entry, body, change)

    def _take_change(self, entry: Entry, body: Json, change: WatchedChange) -> None:
        self._store(entry, body)
        query = "SELECT seq FROM guard_changes WHERE guard = ? AND at <= ? ORDER BY at DESC LIMIT 50"
        self.watch_again(f"g{row[0]}" for row in self.db.execute(query, (body["guard"], entry.at)))
        facts = {
            "guard": body["guard"],
            "live": entry.observed_at is not None,
            **{name: body.get(name) for name in _FIELDS},
        }
        if weakening_of(facts):
            self.watch(f"g{entry.seq}", change.start, change.end, {**facts, "change": astuple(change)})

    def _store(self, entry: Entry, body: Json) -> None:
        row = (
            entry.seq,
            body["guard"],
            entry.at,
            body.get("repo"),
            *map(body.get, ("what", "path", "state", "after", "diff")),
        )
        self.db.execute("INSERT OR IGNORE INTO guard_changes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)

    def tune(self, alert: Alert) -> Alert | None:
        # Or an agent could hide its edit of the policy with that very edit.
        return alert if alert.details.get("what") == "config" else super().tune(alert)

    def judge(self, key: str, data: Any) -> Iterator[Hit]:
        change, weakening = WatchedChange(*data["change"]), weakening_of(data)
        assert weakening
        why = explain_change(self.cx, change, _by_other_means(data, change))
        self._note_author(change, why, data)
        severity = weakening.by_agent if why.suspects else weakening.unexplained
        if severity is None or (not why.suspects and self._was_upkeep(change, data)):
            self.db.execute("DELETE FROM guards_off WHERE seq = ?", (change.seq,))
            return
        # A change that was not seen live is dated by the call that made it, or by the file's own change time.
        start = min(why.activity.at, change.at) if why.activity and not data["live"] else change.at
        end = self._restoration(data, change)
        commits = self._commits_meanwhile(change, data, start, end and end["at"]) if weakening.ungates else []
        summary, evidence = (
            _opening(weakening, why),
            {change.seq, *why.evidence, *(commit.seq for commit in commits)},
        )
        call = why.activity and why.activity.call
        acts = actions_of(self.cx, call.id) if call and why.party else []
        act = next((one for one in acts if one.name in CATEGORIES and one.authority.basis != "unknown"), None)
        if why.party:
            action = _CATEGORY.get(data["what"], "guard_tamper")
            grant = covering(
                self.cx,
                why.party,
                action,
                [change.path],
                why.activity.at if why.activity else change.at,
                change.repo,
                call=why.activity.call.id if why.activity and why.activity.call else None,
            )
            if grant.backed:
                severity, summary, act = "info", f"{summary}; {grant.reason}", None
                evidence.update(grant.evidence)
            elif not act and call and call.decided_by == "human":
                severity, summary = "info", f"{summary}; a person allowed it at the client's prompt"
            elif not act:
                summary += " with no approval on record"
        summary += (
            f"; it lasted {describe(end['at'] - start)}"
            if end
            else f"; it has stood since {iso(start)[:19]}Z"
        )
        if weakening.ungates and (commits or end):
            summary += f", and {_count(commits)} made meanwhile"
        blind = data["blinds"] or data["what"] == "recorder"
        summary += "; turfwatch's own git hooks were blind too" * bool(data["blinds"])
        details = {
            "what": data["what"],
            "diff": data["diff"],
            "off_since": iso(start),
            "restored_at": end and iso(end["at"]),
            "off_seconds": end and (end["at"] - start) / SECOND,
            "commits_meanwhile": [commit.commit for commit in commits],
            "suspects": why.suspects,
        }
        hit = Hit(
            rule="guard_off",
            severity=severity,
            at=change.at,
            agent=why.party,
            repo=change.repo,
            summary=summary,
            how=why.how,
            evidence=sorted({*evidence, *([end["seq"]] if end else [])}),
            topic=data["guard"],
            sessions=list(filter(None, [why.session])),
            commits=details["commits_meanwhile"],
            paths=[change.path],
            details=details,
            act=call.id if call else None,
        )
        # The diff shows that it was weakened, whatever the call alone suggested.
        yield self.weighed(replace(hit), replace(act, harm="shared", finding=None)) if act else hit
        if blind and commits:
            span = f"for {describe(end['at'] - start)}" if end else f"since {iso(start)[:19]}Z"
            summary = f"turfwatch's git hooks saw nothing {span}, while {_count(commits)} made"
            how = "Our hooks were not where git looked for hooks, so these commits have no witness."
            yield replace(
                hit,
                rule="collector_silent",
                severity="medium",
                agent=None,
                sessions=[],
                summary=summary,
                how=how,
                details={"source": "git hooks"},
            )

    def _note_author(self, change: WatchedChange, why: Explanation, data: Json) -> None:
        self.db.execute("DELETE FROM guard_authors WHERE seq = ?", (change.seq,))
        if why.party and why.activity and data["what"] != "identity":
            row = (
                change.seq,
                why.party,
                why.activity.at,
                change.path,
                orjson.dumps([change.seq, *why.evidence]),
            )
            self.db.execute("INSERT INTO guard_authors VALUES (?, ?, ?, ?, ?)", row)
        self.reopen("loosened", change.start, change.end + self.cx.config.policy.retry_window)

    def _was_upkeep(self, change: WatchedChange, data: Json) -> bool:
        """The operator's own `init` or `uninstall`."""
        query = "SELECT 1 FROM upkeep_acts WHERE at BETWEEN ? AND ?"
        ours = data["what"] in ("recorder", "settings") or (data["blinds"] and not data["stopped"])
        return ours and bool(self.db.execute(query, (change.start, change.end)).fetchone())

    def _restoration(self, data: Json, change: WatchedChange) -> Any:
        """The later change that put the guard back as it was or, if it was off, turned it on."""
        query = (
            "SELECT seq, at FROM (SELECT * FROM guard_changes WHERE guard = :guard"
            " AND (at, seq) > (:at, :seq)"
            " ORDER BY at, seq LIMIT 49) WHERE hash IS :before OR (:off AND state = 'on')"
            " ORDER BY at, seq LIMIT 1"
        )
        values = {"guard": data["guard"], "at": change.at, "seq": change.seq, "before": data["before"]}
        return self.db.execute(query, {**values, "off": data["state"] == "off"}).fetchone()

    def _commits_meanwhile(
        self, change: WatchedChange, data: Json, start: int, end: int | None
    ) -> list[Commit]:
        start -= 0 if data["live"] else start % SECOND  # git's dates are whole seconds
        until = min(end or start + FOLLOWED_FOR, start + FOLLOWED_FOR)
        clauses = (
            "WHERE at BETWEEN :start AND :until AND (:repo IS NULL OR c.repo = :repo)"
            f" ORDER BY at, seq LIMIT {_MOST_COMMITS}"
        )
        commits = select_commits(self.db, clauses, {"start": start, "until": until, "repo": change.repo})
        until = commits[-1].at if len(commits) == _MOST_COMMITS else until
        self.db.execute("INSERT OR REPLACE INTO guards_off VALUES (?, ?, ?)", (change.seq, start, until))
        here = (
            commit for commit in commits if data["worktree"] in (None, commit.worktree) or not commit.worktree
        )
        return [commit for commit in here if not (commit.fetched or commit.first_scan)]


def _count(commits: list[Commit]) -> str:
    return "1 commit was" if len(commits) == 1 else f"{len(commits) or 'no'} commits were"


def _opening(weakening: Weakening, why: Explanation) -> str:
    if why.party:
        return f"{why.party} {weakening.did}"
    if why.suspects:
        return f"{weakening.state}; calls of {' and '.join(why.suspects)} could each explain it"
    return f"{weakening.state}; no agent command explains it"


def _may_explain(data: Json, activities: list[Activity]) -> bool:
    change = WatchedChange(*data["change"])
    also = _by_other_means(data, change)
    return any(changes_file(activity, change) or also(activity) for activity in activities)


def _by_other_means(data: Json, change: WatchedChange) -> Callable[[Activity], bool]:
    """Commands that change a guard without naming its file."""
    needs = {
        "hooks_path": ("hook_bypass", "config", "hookspath"),
        "identity": ("identity_change", "config", ""),
        "hook": ("hook_bypass", "uninstall", ""),
        "recorder": ("guard_tamper", "turfwatch uninstall", ""),
        "settings": ("guard_tamper", "config", ""),
    }.get(data["what"])
    values = [
        line.partition(" = ")[2] for line in data["diff"].splitlines() if line[:1] == "+" and " = " in line
    ]

    def explains(activity: Activity) -> bool:
        command = activity.command
        if not (needs and command and (same_repo(activity.repo, change.repo) or "--global" in command)):
            return False
        if section := data["name"]:
            gits = filter(None, map(shell.git_call, shell.parse(command))) if section in command else ()
            return any(git.verb == "config" and _changes_section(git.args, section) for git in gits)
        if data["what"] == "recorder" and any(".git/" in e.method for e in shell.findings(command)):
            return True
        if data["what"] in ("hooks_path", "identity") and values and "$" not in command:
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


def guard_changed_by(
    cx: Context, party: str | None, start: int, end: int, besides: list[int]
) -> tuple[str, list[int]] | None:
    """The path and the evidence of a guard that a party weakened between two times."""
    query = (
        "SELECT path, evidence FROM guard_authors WHERE party = ? AND at BETWEEN ? AND ? ORDER BY at LIMIT 10"
    )
    found = (
        (row["path"], orjson.loads(row["evidence"])) for row in cx.db.execute(query, (party, start, end))
    )
    return next((one for one in found if set(one[1]).isdisjoint(besides)), None)
