"""The map of one folder: who is in it now, who wrote it, and how much of it was reviewed."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from posixpath import commonpath, dirname

from pydantic import Field

from ...analysis.disputes.territory.holders import senior
from ...analysis.disputes.territory.ownership_map import OwnershipMap
from ...analysis.disputes.territory.presence import is_live, sharing
from ...analysis.facts.commits import repos
from ...analysis.facts.commits.reading import commit_dates, lines_under
from ...analysis.facts.commits.shares import Maker, makers
from ...analysis.facts.commits.signals import is_bot
from ...analysis.facts.people import canonical, person_of
from ...analysis.facts.writes import last_writers
from ...analysis.index.context import Context, same_repo
from ...analysis.parsing.wording import grouped
from ...schemas.errors import NotFound
from ...schemas.findings import Dispute
from ...schemas.territory import Colouring, FolderMap, Tile
from ..audit.rows import independently_overseen
from ..operation import Params, Request, When, query

_DATES = 30
_MOST_WRITES = 5000
_NONE = " "
"""The label of lines that count towards a size and no share."""


class FolderParams(Params):
    repo: str | None = Field(default=None, description="By default, the first.")
    path: str = Field(default="", max_length=4096, description="A folder. By default, the top.")
    by: Colouring | None = Field(
        default=None, description="By default `live` if anyone holds anything, or else `person`."
    )
    at: When | None = None


@query("territory/folder")
def folder(request: Request, params: FolderParams) -> FolderMap:
    """The lines of a folder of the default branch, two levels deep, with who holds, wrote or reviewed them."""
    cx, at = request.cx, request.now if params.at is None else params.at
    if (repo := params.repo or min(repos(cx), default=None)) is None:
        raise NotFound("No repository has been read yet; run `turfwatch scan REPO` first.")
    top = f"{params.path.strip('/')}/".lstrip("/")
    ownership = OwnershipMap(cx, repo, at)
    writers = _at_work(cx, repo, at) if params.at is None else {}
    by = params.by or ("live" if writers or ownership.leases else "person")
    files = lines_under(cx, repo, top, params.at, _labels(cx, repo, by))
    files |= {path: {} for path in writers.keys() - files.keys() if path.startswith(top) and path[0] != "/"}
    if top and not files:
        raise NotFound(f"There is no folder '{top[:200]}' on the default branch of {repo}.")
    colliding = _collisions(request, repo, at, is_now=params.at is None)
    tiles = []
    for path, shares in files.items():
        lines, claims = max(1, sum(shares.values())), ownership.claims(path) if ownership.leases else []
        if by == "live":
            lease = senior(claims) if claims else None
            holder = (lease and lease.holder) or writers.get(path)
            shares = {holder: lines} if holder else {}
        shares.pop(_NONE, None)
        collides = path in colliding or len({lease.holder for lease in claims}) > 1
        tiles.append(Tile(path=path, files=1, lines=lines, shares=shares, collisions=[path] * collides))
    return FolderMap(
        repo=repo, by=by, dates=commit_dates(cx, repo, _DATES), folder=_folded(top, tiles, 2),
        problems=list(ownership.owners.problems),
    )  # fmt: skip


def _at_work(cx: Context, repo: str, now: int) -> dict[str, str]:
    """For each file that a live session has changed lately, the last to do so."""
    writes = sorted(
        last_writers(cx, now - cx.config.territory.lease, _MOST_WRITES), key=lambda write: write.at
    )
    return {
        write.path: party
        for write in writes
        if same_repo(write.repo, repo) and write.op not in ("delete", "call delete")
        and is_live(cx, write.agent, write.session, now) and (party := cx.parties.name(write.agent, write.session))
    }  # fmt: skip


def _labels(cx: Context, repo: str, by: Colouring) -> Callable[[list[int]], list[str]]:
    @cache
    def label(maker: Maker) -> str:
        if by == "agents":
            return by if maker.agent else _NONE
        if maker.agent and cx.parties.is_named(maker.agent):
            return maker.agent
        if person := person_of(cx, maker.session):
            return person
        return (
            "bots"
            if is_bot(maker.author, maker.author_email)
            else canonical(cx, maker.author, maker.author_email)
        )

    def labels(seqs: list[int]) -> list[str]:
        if by in ("live", "reviewed"):
            overseen = independently_overseen(cx, repo) if by == "reviewed" else set()
            return [(by if seq in overseen else _NONE) if seq else "" for seq in seqs]
        known = makers(cx.db, seqs)
        return [label(known[seq]) if seq in known else "" for seq in seqs]

    return labels


def _collisions(request: Request, repo: str, at: int, *, is_now: bool) -> set[str]:
    disputes = request.cx.findings.select(
        Dispute, until=at, repo=repo, statuses=["open"], least_severity="low", now=request.now, limit=2000
    )
    shared = {one.name for one in sharing(request.cx, at, repo) if one.kind == "file"} if is_now else set()
    return shared | {path for dispute in disputes for path in dispute.paths}


def _folded(path: str, files: list[Tile], depth: int) -> Tile:
    shares = Counter[str]()
    for file in files:
        shares.update(file.shares)
    inside = grouped(
        files if depth else [], lambda file: file.path[: file.path.find("/", len(path)) + 1] or file.path
    )
    tiles = [
        _folded(_holding(own), own, depth - 1) if name.endswith("/") else own[0]
        for name, own in inside.items()
    ]
    return Tile(
        path=path,
        files=len(files),
        lines=sum(file.lines for file in files),
        shares=dict(shares.most_common()),
        collisions=[one for file in files for one in file.collisions],
        tiles=sorted(tiles, key=lambda tile: (-tile.lines, tile.path)),
    )


def _holding(files: list[Tile]) -> str:
    """The deepest folder that holds them all, since one that holds only another folder shows nothing."""
    return f"{commonpath([dirname(file.path) for file in files])}/"
