"""The merge warning: live branches that touch the same lines."""

from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from ...analysis.disputes.work.merges import collisions
from ...analysis.facts.commits import get_commit
from ...gitio import diffs
from ...gitio.runner import Git, decode
from ...schemas.errors import BadInput, NotFound
from ...schemas.fields import Strings
from ...schemas.git import Hunk
from ...schemas.times import SECOND
from ...schemas.wording import listed
from ...schemas.work import Collision, MergeWarning
from ..operation import ListParams, Request, query

MOST_BRANCHES = 40
"""Every pair is compared, so only the newest are."""

_TRUNKS = ("main", "master", "trunk")
_CACHED = 10_000
_compared: dict[tuple[str, str], tuple[str, list[Collision]]] = {}
"""By the two tips. Commits never change, so a page that refreshes runs git only for what has moved."""


class ConflictParams(ListParams):
    branches: Strings = Field(default=[], description="One: against every live branch. More: among these.")


class _Tip(NamedTuple):
    name: str
    commit: str
    party: str | None


@query("conflicts")
def conflicts(request: Request, params: ConflictParams) -> list[MergeWarning]:
    """Pairs of live branches that change the same lines. A branch is live if it has a commit since `since`
    (by default `work.live` ago), or is checked out, or is the trunk.
    """
    repos = [repo for repo in request.service.config.repos if params.repo in (None, repo.name)]
    if params.repo and not repos:
        raise NotFound(f"No repository named '{params.repo}' is known; `turfwatch scan PATH` adds one.")
    warnings, found = [], set()
    for repo in (repo for repo in repos if Path(repo.path).is_dir()):
        git, name = Git(repo.path), repo.name or ""
        named = [_tip(request, name, branch, id) for branch in params.branches if (id := git.resolve(branch))]
        found.update(tip.name for tip in named)
        if len(params.branches) == 1:
            pairs = [(one, other) for one in named for other in _live(request, git, name, params)]
        else:
            pairs = list(combinations(named if params.branches else _live(request, git, name, params), 2))
        warnings += _warnings(git, name, pairs)
    if missing := [branch for branch in params.branches if branch not in found]:
        raise BadInput(f"No known repository has a branch '{missing[0][:80]}'.")
    party = request.party(params.agent)
    return params.page(warning for warning in warnings if not party or party in warning.parties)


def _tip(request: Request, repo: str, branch: str, id: str) -> _Tip:
    commit = get_commit(request.cx, repo, id)
    return _Tip(branch, id, commit.party if commit else None)


def _live(request: Request, git: Git, repo: str, params: ListParams) -> list[_Tip]:
    since = request.now - request.service.config.work.live if params.since is None else params.since
    columns = "--format=%(objectname) %(committerdate:unix) %(refname:lstrip=2) %(worktreepath)"
    tips: dict[str, _Tip] = {}
    # A local branch stands for its remote copy.
    for prefix in ("refs/heads", "refs/remotes"):
        for row in git.records("for-each-ref", "--sort=-committerdate", columns, prefix):
            id, date, name, worktree = decode(row).split(" ", 3)
            short = name.partition("/")[2] if prefix == "refs/remotes" else name
            if short != "HEAD" and short not in tips and date.isdigit():
                commit = get_commit(request.cx, repo, id)
                at = max(int(date) * SECOND, commit.at if commit else 0)
                if worktree or short in _TRUNKS or since <= at <= (params.until or at):
                    tips[short] = _Tip(name, id, commit.party if commit else None)
    kept = sorted(tips.items(), key=lambda item: item[0] not in _TRUNKS)[:MOST_BRANCHES]
    return sorted(tip for _, tip in kept)


def _warnings(git: Git, repo: str, pairs: list[tuple[_Tip, _Tip]]) -> Iterator[MergeWarning]:
    keys = [(one.commit, other.commit) for one, other in pairs]
    known = {key: found for key in keys if (found := _compared.get(key))}
    known |= _compare(git, [key for key in dict.fromkeys(keys) if key not in known])
    if len(_compared) > _CACHED:
        _compared.clear()
    _compared.update(known)
    for tips, key in zip(pairs, keys, strict=True):
        base, files = known[key]
        if files:
            names = " and ".join(f"{tip.name} ({tip.party})" if tip.party else tip.name for tip in tips)
            yield MergeWarning(
                repo=repo,
                branches=[tip.name for tip in tips],
                commits=list(key),
                parties=list(dict.fromkeys(tip.party for tip in tips if tip.party)),
                base=base,
                files=files,
                summary=f"{names} both change the same lines of {listed([file.path for file in files])}.",
            )


def _compare(git: Git, pairs: list[tuple[str, str]]) -> dict[tuple[str, str], tuple[str, list[Collision]]]:
    objects = git.objects
    bases = {pair: objects.text("merge-base", *pair, ok=(0, 1)) for pair in pairs}
    forked = {pair: base for pair, base in bases.items() if base and base not in pair}
    spans: list[diffs.Span] = list({(base, tip) for pair, base in forked.items() for tip in pair})
    changed = diffs.with_renames(objects, diffs.changes(objects, spans))
    shared = {pair: _both(*(changed.get((base, tip), []) for tip in pair)) for pair, base in forked.items()}
    files = {file for both in shared.values() for two in both for file in two if not file.submodule}
    patches = dict(diffs.patches(objects, list(files)))
    return {
        pair: (base, [found for two in shared.get(pair, ()) if (found := _collision(*two, patches))])
        for pair, base in bases.items()
    }


def _both(
    ours: list[diffs.ChangedFile], theirs: list[diffs.ChangedFile]
) -> list[tuple[diffs.ChangedFile, diffs.ChangedFile]]:
    """The files that both sides change, and not in the same way."""
    by_path = {file.old_path or file.path: file for file in theirs}
    pairs = ((file, by_path.get(file.old_path or file.path)) for file in ours)
    return [
        (one, other) for one, other in pairs if other and (one.after, one.path) != (other.after, other.path)
    ]


def _collision(
    one: diffs.ChangedFile, other: diffs.ChangedFile, patches: dict[diffs.Pair, diffs.Patch]
) -> Collision | None:
    def whole(why: str) -> Collision:
        return Collision(path=one.old_path or one.path, lines=[], why=why)

    if not one.before:
        return whole("both create it")
    if not (one.after and other.after):
        return whole("one deletes it and the other changes it")
    if one.old_path and other.old_path and one.path != other.path:
        return whole("each moves it to a different place")
    if one.before in (one.after, other.after):
        return None
    if one.pair not in patches or other.pair not in patches:
        return whole("both change it, and its lines cannot be compared")
    ours, theirs = _edits(patches[one.pair]), _edits(patches[other.pair])
    lines = collisions(
        [ours[key] for key in ours.keys() - theirs], [theirs[key] for key in theirs.keys() - ours]
    )
    return (
        Collision(path=one.old_path or one.path, lines=lines, why="both change these lines")
        if lines
        else None
    )


def _edits(patch: diffs.Patch) -> dict[tuple, Hunk]:
    """Each hunk by its place and new text. Git merges two that are the same."""
    edits, done = {}, 0
    for hunk in patch.hunks:
        edits[hunk.old_at, hunk.removed, *patch.added[done : done + hunk.added]] = hunk
        done += hunk.added
    return edits
