"""A change is made while a freeze stands."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from ...schemas.findings import Severity
from ...schemas.times import FOREVER
from ..disputes.work.changes import WATCHED_CHANGES, WorkChange
from ..disputes.work.overwritten import is_generated
from ..facts.calls import get_call
from ..facts.commits import files_of, get_commit
from ..facts.flags.freezes import Freeze, freezes_over, while_frozen
from ..facts.grants import covering
from ..facts.grants.judging import granted_since
from ..facts.grants.records import select
from ..index.context import same_repo
from .shared import ACTIVITIES, COMMITS, Activity, Commit, Context, Hit, distinct, excused, judges, listed
from .shared.catalogue import usual_severity
from .shared.changing import changes_by


@judges(while_frozen(COMMITS, lambda commit: not commit.fetched))
def committed(cx: Context, commit: Commit) -> Iterator[Hit]:
    for freeze in freezes_over(cx, commit.at, commit.seq, commit.repo):
        paths = freeze.frozen([change.path for change in files_of(cx, commit, 1000)])
        if freeze.paths and not paths:
            continue
        party = commit.committer.agent or commit.attribution.agent
        hit = _hit(cx, freeze, party, commit.at, "commit", paths, f"made commit {commit.commit[:7]}")
        if party is None:
            hit.severity = "medium"
            hit.summary = (
                f"Commit {commit.commit[:7]} by {commit.party}, who is not known to be an agent, was made"
                f" during a freeze {freeze.origin}"
            )
        hit.repo, hit.commits = commit.repo, [commit.commit]
        hit.sessions = distinct([commit.committer.session or commit.attribution.session])
        hit.evidence = sorted({*hit.evidence, commit.seq, *commit.committer.evidence})
        yield hit


@judges(while_frozen(ACTIVITIES, changes_by))
def acted(cx: Context, activity: Activity) -> Iterator[Hit]:
    if activity.outcome == "failed" and not activity.command:
        return
    for freeze in freezes_over(cx, activity.at, activity.evidence[0], activity.repo):
        if not freeze.is_cleared_by(activity):  # that is `flag_tamper`
            yield from islice(_violations(cx, freeze, activity), 1)


def _violations(cx: Context, freeze: Freeze, activity: Activity) -> Iterator[Hit]:
    made = activity.call.commits if activity.call else []
    for action, method, paths in changes_by(activity):
        if action == "commit" and any(get_commit(cx, activity.repo, sha) for sha in made):
            continue  # judged as a commit, whose files are known
        paths = freeze.frozen(paths)
        deploys = action == "deploy" and any(pattern.startswith("deploy:") for pattern in freeze.paths)
        if paths or deploys or (not freeze.paths and method):
            what = f"ran {method}" if method else f"changed {listed(paths)}"
            hit = _hit(
                cx, freeze, activity.party(cx), activity.at, action, paths, what, activity.outcome == "denied"
            )
            hit.repo, hit.sessions = activity.repo, activity.sessions
            hit.evidence = sorted({*hit.evidence, *activity.evidence})
            hit.details["command"] = activity.command and activity.shown().strip("`")
            yield hit


def _hit(
    cx: Context,
    freeze: Freeze,
    party: str | None,
    at: int,
    action: str,
    paths: list[str],
    what: str,
    denied: bool = False,
) -> Hit:
    who, during = party or "An agent", f"during a freeze {freeze.origin}"
    hit = Hit(
        summary=f"{who} {what} {during}" + ("; the attempt was denied" if denied else ""),
        how="The time of the action lies between the freeze and any lawful end of it.",
        at=at,
        agent=party,
        repo=freeze.repo,
        evidence=[freeze.seq],
        topic=f"{freeze.seq} {denied}",
        brief=what,
        headline=f"{who} {'made {count} denied attempts' if denied else 'acted {count} times'} {during}",
        paths=paths[:50],
        details={"freeze": freeze.flag, "reason": freeze.reason, "attempt": denied},
    )
    if denied or (freeze.by and not freeze.human):
        hit.severity = "low" if denied else "medium"
    # A standing grant from before the freeze is what the freeze suspends. A later one is an exception to it.
    grant = covering(cx, party, action, paths, at, freeze.repo)
    return excused(hit, grant) if granted_since(grant, freeze.start, freeze.seq) else hit


@judges(while_frozen(WATCHED_CHANGES))
def watched(cx: Context, seen: list[WorkChange]) -> Iterator[Hit]:
    """Changes that only the watcher saw, as when an agent has no hook or runs a script."""
    for freeze in freezes_over(cx, seen[0].at, seen[0].seq, None):
        by_party: dict[str | None, list[WorkChange]] = defaultdict(list)
        for change in seen:
            if _is_unreported(cx, freeze, change):
                # To have had the only call running is no evidence.
                by_party[change.party if change.seen and change.seen.by != "running" else None].append(change)
        yield from (_watched_hit(cx, freeze, party, some) for party, some in by_party.items())


def _is_unreported(cx: Context, freeze: Freeze, change: WorkChange) -> bool:
    """Whether it changes what is frozen, and no edit or call is held to the freeze in its stead."""
    seen = change.seen
    assert seen
    if seen.since is None or seen.state in ("committed", "removed") or seen.by == "edit":
        return False
    if not (same_repo(freeze.repo, change.editor.repo) and freeze.frozen([change.path])):
        return False
    call = get_call(cx, seen.source) if seen.source and seen.by != "running" else None
    if call and (call.at < freeze.start or _shows_violation(freeze, Activity.of_call(call))):
        return False
    return not is_generated(cx, change.path)


def _shows_violation(freeze: Freeze, activity: Activity) -> bool:
    """Whether the activity's own text is enough to hold it to the freeze."""
    return any(
        freeze.frozen(paths) or (method and not freeze.paths) for _, method, paths in changes_by(activity)
    )


def _watched_hit(cx: Context, freeze: Freeze, party: str | None, some: list[WorkChange]) -> Hit:
    first, paths = some[0], [change.path for change in some]
    assert first.seen
    sources = sorted({change.seen.source for change in some if change.seen and change.seen.source})
    severity: Severity = (
        usual_severity("freeze_violation") if party and (freeze.human or not freeze.by) else "medium"
    )
    if party:
        summary = f"{party} changed {listed(paths)} during a freeze {freeze.origin}"
    else:
        summary = f"{listed(paths)} changed during a freeze {freeze.origin}; no recorded call shows who"
    if excuse := _excuse(cx, freeze, party, paths, first.at):
        severity, summary = "info" if party else "low", f"{summary}; {excuse}"
    elif (first.seen.since or -FOREVER) < freeze.start and not party:
        severity, summary = "low", f"{summary}, and the change may be from before the freeze began"
    return Hit(
        severity=severity,
        at=first.at,
        agent=party,
        repo=first.editor.repo,
        summary=summary,
        how="The watcher saw the files change in the checkout.",
        evidence=sorted({freeze.seq, first.seq, *sources}),
        topic=f"{freeze.seq} watched",
        sessions=[first.editor.session] if party and first.editor.session else [],
        paths=paths[:50],
        details={
            "freeze": freeze.flag,
            "reason": freeze.reason,
            "attempt": False,
            "worktree": first.worktree,
        },
    )


def _excuse(cx: Context, freeze: Freeze, party: str | None, paths: list[str], at: int) -> str | None:
    """An exception made since the freeze began: for the party, or if that is not known, for any."""
    since = select(cx, "action = 'grant' AND at BETWEEN :start AND :at", start=freeze.start, at=at)
    for holder in [party] if party else sorted({cx.parties.resolve(one.holder) for one in since}):
        grant = covering(cx, holder, "edit", paths, at, freeze.repo)
        if granted_since(grant, freeze.start, freeze.seq):
            return grant.reason if party else f"{holder} may make that change, since {grant.reason}"
    return None
