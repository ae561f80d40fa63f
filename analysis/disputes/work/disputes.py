"""Groups the losses between two parties into disputes, and rules on each.

A hook, the watcher, a call and a commit can each show the same loss. They meet here and count once.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from ....schemas.findings import Dispute, DisputeKind, Moment, Ruling, finding_id
from ....schemas.times import MINUTE
from ...facts.clock import Stamp, order
from ...facts.grants import covering
from ...index.context import Context, same_repo
from ..territory.holders import handed_over, holder_at
from ..territory.rulings import ruled
from . import acts, days, losses, wording
from .losses import OVERWRITES, Loss, Side
from .severity import is_one_persons, severity_of

PUT_BACK = 10 * MINUTE
"""A stash that its maker pops this soon only borrowed the checkout."""

_WAR_TURNS = 3
_MOST_LISTED = 200
_MOST_TURNS = 30
_SHOWN_FACTS = (
    "object", "ref", "commits", "branch", "old_branch", "worktree", "command", "decided_by", "mode", "suspects",
)  # fmt: skip
_ACTIONS = {
    "sweep": ("commit",),
    "force": ("history_rewrite",),
    "unbranch": ("history_rewrite", "discard_work"),
    **dict.fromkeys(OVERWRITES, ("edit",)),
}


def disputes_of(cx: Context, subject: str) -> list[Dispute]:
    pair, start, end = days.span_of(cx, subject)
    found = losses.select(cx, "WHERE pair = ? AND at BETWEEN ? AND ? AND dormant IS NULL", pair, start, end)
    found = [loss for loss in _unexplained(cx, found) if not _excused(cx, loss)]
    return [ruled(cx, dispute) for episode in _episodes(cx, found) for dispute in _group(cx, episode)]


def _unexplained(cx: Context, found: list[Loss]) -> list[Loss]:
    """Less the losses by nobody known that another source lays at someone's door."""
    recent, named = cx.config.work.recent, defaultdict(list)
    for victim in {loss.work.party for loss in found if not loss.act.party}:
        clauses = "WHERE at BETWEEN ? AND ? AND victim IS ? AND actor IS NOT NULL"
        for other in losses.select(cx, clauses, found[0].act.at - recent, found[-1].act.at + recent, victim):
            named[victim, other.path].append(other.act.at)
    return [
        loss
        for loss in found
        if loss.act.party or all(abs(at - loss.act.at) > recent for at in named[loss.work.party, loss.path])
    ]


def _excused(cx: Context, loss: Loss) -> bool:
    """Whether the work was handed over, or a person's grant covers taking it, or it was only borrowed."""
    actor, victim, at = loss.act.party, loss.work.party, loss.act.at
    paths = wording.paths_of([loss])[:20]
    if victim and actor and paths:
        start = min(loss.work.at, at)
        if all(handed_over(cx, loss.repo, path, victim, actor, start, at) for path in paths):
            return True
    if is_one_persons(cx, loss) or (loss.way == "stash" and _put_back(cx, loss)):
        return True
    targets = (
        [f"branch:{ref.split('/', 2 + ref.startswith('refs/remotes/'))[-1]}"]
        if (ref := loss.facts.get("ref"))
        else []
    )
    for action in _ACTIONS.get(loss.way, ("discard_work",)) if actor else ():
        grant = covering(
            cx, actor, action, paths, at, loss.repo, targets=targets, call=loss.facts.get("call_id")
        )
        by_rule = grant.near and grant.chain[0]["origin"] == "rule"
        if grant.backed and not by_rule:
            return True
        if by_rule:
            loss.facts.setdefault("decided_by", "rule")
            loss.evidence += grant.evidence
    return False


def _put_back(cx: Context, loss: Loss) -> bool:
    start = loss.act.at
    if call := loss.facts.get("call"):
        start = min((act.at for act in acts.acts_of(cx, call)), default=start)
    later = acts.acts_in(cx, loss.repo, loss.facts.get("worktree"), start, loss.act.at + PUT_BACK)
    return any(act.verb in ("pop", "apply") and act.ran and act.party == loss.act.party for act in later)


def _episodes(cx: Context, found: list[Loss]) -> list[list[Loss]]:
    """Runs of losses in one repository with no long pause between them."""
    episodes: list[list[Loss]] = []
    for loss in found:
        for episode in reversed(episodes):
            repo = next((other.repo for other in episode if other.repo), None)
            if same_repo(repo, loss.repo) and loss.act.at - episode[-1].act.at <= cx.config.work.recent:
                episode.append(loss)
                break
        else:
            episodes.append([loss])
    return episodes


def _group(cx: Context, episode: list[Loss]) -> Iterator[Dispute]:
    groups: dict[tuple, list[Loss]] = defaultdict(list)
    discarded = {(loss.act.party, loss.path) for loss in episode if loss.way in ("discard", "stash")}
    overwrites = [loss for loss in episode if loss.way in OVERWRITES]
    at_war = _is_war(overwrites)
    if not at_war:
        episode = [loss for loss in episode if "opening" not in loss.facts]
    taken = set()
    for loss in episode:
        # A party that only puts back what the other just took from it overwrites nothing.
        restores = (loss.act.party, loss.path) in taken
        taken.add((loss.work.party, loss.path))
        if loss.way not in OVERWRITES:
            kind = "swept_up" if loss.way == "sweep" else "lost_work"
            groups[kind, loss.act.party, _family(loss)].append(loss)
        elif at_war:
            groups["edit_war", None, ""].append(loss)
        elif (loss.act.party, loss.path) not in discarded and not restores:
            groups["overwrite", loss.act.party, ""].append(loss)
    for (kind, _, family), group in groups.items():
        for part in _split(family, group):
            yield _dispute(cx, kind, family, part)


def _family(loss: Loss) -> str:
    families = {"stash": "discard", "drop": "pop"}
    return loss.facts["ref"].rpartition("/")[2] if "ref" in loss.facts else families.get(loss.way, loss.way)


def _split(family: str, group: list[Loss]) -> list[list[Loss]]:
    """Each stash entry is recovered by its own id, so each is its own dispute."""
    if family != "pop":
        return [group]
    parts = defaultdict(list)
    for loss in group:
        parts[loss.facts.get("object") or loss.work.seq].append(loss)
    return list(parts.values())


def _turns(group: list[Loss]) -> list[list[Loss]]:
    return [list(turn) for _, turn in groupby(group, key=lambda loss: loss.act.party)]


def _is_war(overwrites: list[Loss]) -> bool:
    by_path = defaultdict(list)
    for loss in overwrites:
        by_path[loss.path].append(loss)
    return any(len(_turns(group)) >= _WAR_TURNS for group in by_path.values())


def _dispute(cx: Context, kind: DisputeKind, family: str, group: list[Loss]) -> Dispute:
    first, last = group[0], group[-1]
    turns = _turns(group)
    sides = [side for loss in group for side in (loss.work, loss.act)]
    commits = [side.commit for side in sides] + [
        sha for loss in group for sha in loss.facts.get("commits", ())
    ]
    evidence = {side.seq for side in sides} | {seq for loss in group for seq in loss.evidence}
    best = next((loss for loss in group if loss.proven), first)
    victim = None if "subagent" in first.facts else first.work.party
    return Dispute(
        id=finding_id("dispute", kind, family, first.work.seq, first.path, first.act.party),
        kind=kind,
        severity=severity_of(cx, kind, group),
        acts=sorted({loss.facts.get("call") or loss.act.seq for loss in group}),
        at=first.act.at,
        last_at=last.act.at,
        repo=next((loss.repo for loss in group if loss.repo), None),
        summary=wording.war_summary(turns) if kind == "edit_war" else wording.summary(group),
        how=best.how,
        evidence=sorted(evidence)[:_MOST_LISTED],
        parties=_unique([victim, first.act.party, first.facts.get("replaced_by")]),
        sessions=_unique([side.session for side in sides]),
        commits=_unique(commits),
        paths=wording.paths_of(group)[:_MOST_LISTED],
        actor=first.act.party,
        ruling=_ruling(cx, first if kind == "edit_war" else best),
        timeline=_timeline(turns),
        count=len(turns)
        if kind == "edit_war"
        else max(1, len({loss.facts.get("call") for loss in group} - {None})),
        details=_details(group, last.act.party if kind == "edit_war" else first.act.party),
    )


def _unique(names: list[str | None]) -> list[str]:
    return [name for name in dict.fromkeys(names) if name][:_MOST_LISTED]


def _stamp(side: Side) -> Stamp:
    assert side.stamp
    return side.stamp


def _ruling(cx: Context, loss: Loss) -> Ruling:
    work, act = _stamp(loss.work), _stamp(loss.act)
    ranked = order(work, act, cx.config.territory.tolerance)
    lease = holder_at(cx, loss.repo, loss.path, loss.act.at) if loss.path else None
    if lease and lease.holder and lease.holder == loss.act.party and lease.since.at <= work.at:
        ranked = order(lease.first, work, cx.config.territory.tolerance)
        return ranked.ruling(
            lease.holder, f"{lease.holder} held {lease.pattern} before the other wrote there."
        )
    reason = f"{loss.work.party}'s work came first." if loss.work.party else "Those changes came first."
    if loss.proven and (ranked.basis == "undecided" or ranked.first != work):
        basis = "observed" if work.observed and act.observed else "claimed"
        ruling = ranked.ruling(loss.work.party)
        return ruling.model_copy(update={"basis": basis, "reason": f"{reason} The content shows the order."})
    return ranked.ruling(None) if ranked.basis == "undecided" else ranked.ruling(loss.work.party, reason)


def _timeline(turns: list[list[Loss]]) -> list[Moment]:
    moments: dict[int, Moment] = {}
    for turn in turns if len(turns) <= _MOST_TURNS else turns[:5] + turns[5 - _MOST_TURNS :]:
        for role, phrase in (("work", wording.had_done), ("act", wording.did)):
            by_event = defaultdict(list)
            for loss in turn:
                by_event[getattr(loss, role).seq].append(loss)
            for seq, some in list(by_event.items())[:10]:
                side = getattr(some[0], role)
                moments.setdefault(seq, _stamp(side).moment(side.party, phrase(some)))
    return sorted(moments.values(), key=lambda moment: (moment.at, moment.seq))


def _details(group: list[Loss], actor: str | None) -> dict[str, object]:
    """What `recover` needs. Of a war, what was lost last."""
    group = [loss for loss in group if loss.act.party == actor]
    versions: dict[str, list[Loss]] = defaultdict(list)
    for loss in group:
        if loss.path:
            versions[loss.path].append(loss)
    files = []
    for path, some in versions.items():
        # A sender's hashes may be of any kind. The watcher's and a commit's are git's.
        usable = [
            loss for loss in some if loss.act.commit or (loss.proven and "to_head" in loss.facts)
        ] or some
        loss = max(usable, key=lambda loss: loss.work.at)
        files.append({"path": path, "lost": loss.lost, "left": loss.left, "lines": loss.lines})
    facts = {name: value for name in _SHOWN_FACTS if (value := wording.fact(group, name))}
    return {"way": group[0].way, "victim": group[0].work.party, "files": files, **facts}
