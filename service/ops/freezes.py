"""Declaring and lifting freezes."""

from pydantic import Field

from ...analysis.facts.flags.freezes import Freeze, freezes_during
from ...analysis.index.context import same_repo
from ...schemas.errors import NotFound
from ...schemas.fields import Instant, StatedDuration, Strings
from ...schemas.findings import Model, finding_id
from ...schemas.times import FOREVER, iso
from ..lookup.scope import Cwd, scope_of
from ..operation import Params, Request, command, query


class FreezeState(Model):
    flag: str = Field(
        description="Its marker file, or a name that begins with `freeze:` if a command declared it."
    )
    repo: str | None
    paths: list[str] = Field(description="What is frozen. None means everything.")
    since: Instant
    until: Instant | None
    by: str | None = Field(description="None when the flag's source does not show who set it.")
    human: bool = Field(description="A trusted source shows that a person set it.")
    reason: str | None
    cleared_by: str | None = Field(
        description="Who removed its flag without the right to. It stands all the same."
    )
    evidence: list[int]


def _state(freeze: Freeze) -> FreezeState:
    return FreezeState(
        flag=freeze.flag,
        repo=freeze.repo,
        paths=freeze.paths,
        since=freeze.start,
        until=None if freeze.end == FOREVER else freeze.end,
        by=freeze.by,
        human=freeze.human,
        reason=freeze.reason,
        cleared_by=freeze.cleared_by,
        evidence=[freeze.seq, *filter(None, [freeze.end_seq])],
    )


def _standing(request: Request, repo: str | None) -> list[Freeze]:
    return [
        one
        for one in freezes_during(request.cx, request.now, request.now)
        if one.end > request.now and same_repo(one.repo, repo)
    ]


class FreezeListParams(Params):
    repo: str | None = None
    ended: bool = Field(default=False, description="Also those that have ended.")


@query("freezes")
def freezes(request: Request, params: FreezeListParams) -> list[FreezeState]:
    """The freezes that stand now."""
    found = (
        freezes_during(request.cx, -FOREVER, request.now) if params.ended else _standing(request, params.repo)
    )
    return [_state(freeze) for freeze in found if same_repo(freeze.repo, params.repo)]


class UnfreezeParams(Params):
    paths: Strings = Field(default=[], max_length=1000, description="Patterns. None means everything.")
    repo: str | None = None
    cwd: Cwd = None
    reason: str | None = Field(default=None, max_length=500)


class LiftParams(UnfreezeParams):
    flag: str | None = Field(default=None, description="Only this freeze, as `freezes` names it.")


class FreezeParams(UnfreezeParams):
    duration: StatedDuration | None = Field(
        default=None, gt=0, description="It ends by itself after this long."
    )


def _flag(op: str, path: str, **fields: object) -> dict[str, object]:
    return {"kind": "flag", "meaning": "freeze", "op": op, "path": path} | {
        k: v for k, v in fields.items() if v
    }


@command("freeze")
def freeze(request: Request, params: FreezeParams) -> FreezeState:
    """Declare that nothing, or nothing in some paths, may change.

    Agents are not stopped; what they do is flagged.
    """
    repo, paths = scope_of(request, params.paths, params.repo, params.cwd)
    reach = ",".join(sorted(paths)) or "**"
    # A freeze takes the place of one with the same name, so a name that is cut short must stay its own.
    name = f"freeze:{repo or '*'}:{reach if len(reach) <= 300 else finding_id(reach[:280], reach)}"
    expires = params.duration and iso(request.now + params.duration)
    seq = request.act(_flag("set", name, paths=paths, repo=repo, reason=params.reason, expires=expires))
    return next(
        _state(one) for one in freezes_during(request.service.analyst.read(), 0, FOREVER) if one.seq == seq
    )


def _plain(pattern: str) -> str:
    """`src`, `/src/` and `src/**` name one folder."""
    return pattern.removeprefix("./").removesuffix("/**").strip("/")


@command("unfreeze")
def unfreeze(request: Request, params: LiftParams) -> list[FreezeState]:
    """Lift every freeze, or take some patterns out of the freezes that name them. Returns what was lifted."""
    standing = [one for one in _standing(request, params.repo) if params.repo in (None, one.repo)]
    if params.flag and not (standing := [one for one in standing if one.flag == params.flag]):
        raise NotFound("That freeze no longer stands.")
    paths = params.paths
    if not set(paths) <= {path for one in standing for path in one.paths}:
        repo, paths = scope_of(request, paths, params.repo, params.cwd)
        standing = [one for one in standing if same_repo(one.repo, repo)]
    named = {_plain(path) for path in paths}
    lifted = [one for one in standing if not paths or named & set(map(_plain, one.paths))]
    if named - {_plain(path) for one in lifted for path in one.paths}:
        lifted = []
    if not lifted and request.caller.is_agent:
        request.act(_flag("cleared", "freeze:*:**", paths=paths))
    if not lifted and (paths or params.repo) and (others := _standing(request, None)):
        frozen = "; ".join(
            f"{', '.join(one.paths) or 'everything'} in {one.repo or 'every repository'}" for one in others
        )
        raise NotFound(f"No freeze names that; what is frozen is {frozen}.")
    for one in lifted:
        rest = [path for path in one.paths if paths and _plain(path) not in named]
        rest = [] if all(path.startswith("!") for path in rest) else rest
        kept = {"paths": rest, "expires": one.end != FOREVER and iso(one.end)} if rest else {}
        reason = params.reason or (one.reason if rest else None)
        request.act(_flag("changed" if rest else "cleared", one.flag, repo=one.repo, reason=reason, **kept))
    return [_state(one).model_copy(update={"until": request.now}) for one in lifted]
