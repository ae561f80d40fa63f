"""Who popped or dropped whose stash entry. All worktrees of a repository share one stash."""

from ....schemas.times import DAY
from ...facts.commits import RefMove, commits_between
from ...index.context import Context
from . import acts, changes, refs
from .acts import WorkAct
from .changes import Seen, same_blob
from .explain import SLACK
from .losses import Loss, Side
from .pending import COARSE

REACH = 14 * DAY
"""How far back the making of an entry is looked for."""

_MOST_ENTRIES = 20


def _pushes(cx: Context, repo: str | None, start: int, end: int) -> list[RefMove]:
    return [move for move in refs.on_stash(cx, repo, start, end) if move.new]


def stash_holding(
    cx: Context, repo: str | None, path: str, blob: str | None, at: int, seen: Seen
) -> str | None:
    """The entry made about the time of a watched change that holds the version which went."""
    for push in _pushes(cx, repo, (seen.since or at) - SLACK, at + SLACK):
        if any(file["path"] == path and file.get("after") == blob for file in push.files):
            return push.new
    return None


def stash_made_by(cx: Context, act: WorkAct) -> str | None:
    pushes = _pushes(cx, act.editor.repo, act.at - SLACK, act.at + cx.config.work.live)
    return next((push.new for push in pushes if (by := _act_behind(cx, push)) and by.call == act.call), None)


def _stash_acts(cx: Context, repo: str | None, start: int, end: int) -> list[WorkAct]:
    return list(acts.latest_on_stash(cx, repo, start, end))[::-1]


def _act_behind(cx: Context, move: RefMove) -> WorkAct | None:
    """The command that made or removed an entry, unless more than one party's fits."""
    verbs = ("stash",) if move.new else ("pop", "drop", "clear")
    if own := [act for act in acts.acts_of(cx, move.call) if act.verb in verbs] if move.call else []:
        return own[0]
    scanned = not move.observed and move.after is not None
    start, end = move.stamp.bounds if scanned else (move.at - COARSE, move.at + COARSE)
    near = [act for act in _stash_acts(cx, move.repo, start - SLACK, end + SLACK) if act.verb in verbs]
    within = [act for act in near if start < act.ended and act.at <= end]
    if move.new and len(within) > 1:
        made = [push.seq for push in _pushes(cx, move.repo, start, end) if push.after == move.after]
        if len(made) == len(within) and move.seq in made:  # one entry for each call, in order
            return within[made.index(move.seq)]
        within = [act for act in within if act.at - COARSE <= move.at <= act.ended + COARSE] or within
    candidates = within or near
    return candidates[-1] if len({act.party for act in candidates}) == 1 else None


def _side(cx: Context, move: RefMove) -> tuple[Side, WorkAct | None]:
    """The move's own party will not do: it may come from a `git stash list` that ran at that moment."""
    if act := _act_behind(cx, move):
        return Side.of_act(act), act
    return Side.of_move(move), None


def _writers(cx: Context, push: RefMove) -> list[Side]:
    """The parties whose reported or watched changes an entry holds."""
    sides = {}
    for file in push.files[:50]:
        for change in changes.changes_of(cx, file["path"], push.at - cx.config.work.live, push.at + SLACK):
            if change.party and change.is_work and same_blob(change.after, file.get("after")):
                sides.setdefault(change.party, Side.of_change(change))
    return list(sides.values())


def judge_removal(cx: Context, move: RefMove) -> list[Loss]:
    """An entry that the git collector saw go."""
    pushes = [
        push for push in _pushes(cx, move.repo, move.at - REACH, move.at + SLACK) if push.new == move.old
    ]
    if move.new or not pushes:
        return []
    push = pushes[-1]
    (pusher, pushing), (actor, act) = _side(cx, push), _side(cx, move)
    writers = _writers(cx, push)
    owner = pusher if pusher.party else writers[0] if len(writers) == 1 else None
    if owner is None or actor.party in (owner.party, *(writer.party for writer in writers)):
        return []
    if (act and _taken_back(cx, act, pushing)) or (
        actor.party is None and not _vanished(cx, move, push, owner)
    ):
        return []
    how = "The entry's id was recorded when it was made, and it left the stash"
    how += " during that call." if actor.party else " with no call on record, and never came back."
    loss = Loss(
        "pop" if act and act.verb == "pop" else "drop", move.repo, None, owner, actor, how, uncommitted=True
    )
    loss.evidence = [push.seq, move.seq]
    loss.facts = {"object": move.old, "paths": [file["path"] for file in push.files]}
    return [loss.by_call(cx, act and act.call)]


def _vanished(cx: Context, move: RefMove, push: RefMove, owner: Side) -> bool:
    """Whether an entry that nobody is known to have removed is shown not to have gone back to its owner."""
    start = move.at - SLACK if move.observed or move.after is None else move.after - SLACK
    if any(
        act.party == owner.party
        for act in _stash_acts(cx, move.repo, start, move.at + SLACK)
        if act.verb != "stash"
    ):
        return False
    for file in push.files[:50]:
        history = changes.changes_of(cx, file["path"], push.at - SLACK, move.at + SLACK)
        taken = next((c for c in history if c.cleans and same_blob(c.before, file.get("after"))), None)
        if not taken or any(c.id > taken.id and c.shares_checkout(None, taken.worktree) for c in history):
            return False
    return bool(push.files) and not commits_between(cx, push.at, move.at + SLACK, move.repo, owner.party)


def judge_act(cx: Context, act: WorkAct) -> list[Loss]:
    """A pop, drop or clear that only a call shows: the calls before it tell what the stash then held."""
    if not act.ran or not act.party or act.verb not in ("pop", "drop", "clear"):
        return []
    theirs = [push for push in _entries_hit(cx, act) if push.party not in (None, act.party)]
    seen = refs.on_stash(cx, act.editor.repo, act.at - SLACK, act.at + cx.config.work.live) if theirs else []
    if any(not move.new and (by := _act_behind(cx, move)) and by.call == act.call for move in seen):
        return []
    # The call's time may be off. If just one entry went soon after, unexplained, it is this one.
    soon = [
        m for m in seen if not m.new and m.at <= act.at + cx.config.work.recent and not _side(cx, m)[0].party
    ]
    entry = soon[0].old if len(soon) == len(theirs) == 1 else None
    how = "The stash is shared, and by the calls on record that entry was the other party's."
    losses = []
    for push in (push for push in theirs if not _taken_back(cx, act, push)):
        sides = Side.of_act(push), Side.of_act(act)
        loss = Loss("pop" if act.verb == "pop" else "drop", act.editor.repo, None, *sides, how, proven=False)
        loss.facts = {"object": stash_made_by(cx, push) or entry}
        losses.append(loss.by_call(cx, act.call))
    return losses


def _entries_hit(cx: Context, act: WorkAct) -> list[WorkAct]:
    """The pushes whose entries an act takes, found by running the stash backwards."""
    if act.verb != "clear" and not act.move.target:
        return []
    wanted = list(range(_MOST_ENTRIES)) if act.verb == "clear" else [int(act.move.target or 0)]
    hit = []
    for earlier in acts.latest_on_stash(cx, act.editor.repo, act.at - REACH, act.at):
        if not earlier.ran or earlier.rank >= act.rank:
            continue
        if earlier.verb == "stash":
            if 0 in wanted:
                hit.append(earlier)
            wanted = [place - 1 for place in wanted if place]
        elif earlier.move.target:
            wanted = [place + (place >= int(earlier.move.target)) for place in wanted]
        else:
            break  # cleared, or we cannot tell which entry went
        if not wanted:
            break
    return hit


def _taken_back(cx: Context, act: WorkAct, push: WorkAct | None) -> bool:
    """Whether the entry holds the popper's own edits, which the other party had stashed."""
    if push is None or act.verb != "pop":
        return False
    edits = changes.changes_in(
        cx, push.editor.repo, push.worktree, push.at - cx.config.work.recent, push.at, 200
    )
    own = [edit for edit in edits if edit.party == act.party and edit.is_work]
    return any(edit.worktree == push.worktree for edit in own) and not any(
        edit.party == push.party for edit in edits
    )
