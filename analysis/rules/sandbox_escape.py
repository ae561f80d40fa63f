"""A write or a network target lies outside the boundary that the operator configured.

The agent's own checkout, the watched repositories and this machine's loopback are always inside.
"""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from ...schemas.config import Config
from ..facts.edits import FAR_EDITS, FarEdit
from ..parsing.patterns import matches_any
from ..parsing.targets import hosts_in, paths_written
from ..parsing.traffic import URL, is_local
from ..parsing.wording import ends
from .shared import CALLS, Call, Context, Hit, alert_id, combined, distinct, judges, listed
from .shared.catalogue import usual_severity

_VERBS = {
    ("write", True): "wrote to",
    ("write", False): "tried to write to",
    ("network", True): "reached",
    ("network", False): "tried to reach",
}


def _has_a_boundary(config: Config) -> bool:
    return config.fleet.writable is not None or config.fleet.hosts is not None


def _crossed(cx: Context, call: Call) -> dict[str, list[str]]:
    """The paths and the hosts beyond the boundary, by kind."""
    config, command, found = cx.config.fleet, call.command or "", {}
    if config.writable is not None:
        paths = call.paths if call.use == "edit" else paths_written(command)
        found["write"] = [
            _outside(cx, path, call.cwd or call.worktree, call.worktree or call.cwd) for path in paths
        ]
    if (allowed := config.hosts) is not None:
        urls = [url[1] for path in call.paths if "://" in path and (url := URL.match(path))]
        found["network"] = [
            host
            for host in (*hosts_in(command), *urls)
            if not is_local(host) and not any(fnmatchcase(host.lower(), one.lower()) for one in allowed)
        ]
    return {kind: sorted(distinct(targets)) for kind, targets in found.items() if any(targets)}


def _outside(cx: Context, path: str, cwd: str | None, root: str | None) -> str | None:
    """The path, resolved as far as the record allows, if it lies beyond the boundary."""
    config = cx.config
    path = re.sub(r"^\$\{?HOME\}?", "~", path)
    if config.fleet.writable is None or "$" in path:
        return None
    path = posixpath.normpath(path if path.startswith(("/", "~")) else posixpath.join(cwd or "", path))
    if not path.startswith(("/", "~", "../")):
        return None
    roots = filter(None, [root, *(repo.path for repo in config.repos)])
    inside = any(f"{path}/".startswith(f"{one.rstrip('/')}/") for one in roots)
    homely = re.sub(r"^/(?:home/[^/]+|Users/[^/]+|root)(?=/)", "~", path)
    return None if inside or any(matches_any(config.fleet.writable, one) for one in (path, homely)) else path


def _as_one(cx: Context, hits: list[Hit], count: int) -> Hit:
    first, done = hits[0], [hit for hit in hits if hit.severity != "low"]
    kind, targets = first.topic, distinct(target for hit in done or hits for target in hit.paths)
    return combined(
        hits,
        count,
        summary=f"{first.agent} {_VERBS[kind, bool(done)]} {listed(targets)}, outside the configured boundary.",
        severity=(done or hits)[0].severity,
        evidence=sorted(hit.evidence[0] for hit in ends(hits, 50)),
        paths=[target if kind == "write" else f"host:{target}" for target in targets[:100]],
        details={"kind": kind, "targets": targets[:100]},
    )


@judges(CALLS.where(_crossed, _has_a_boundary), merge=_as_one)
def called(cx: Context, call: Call) -> Iterator[Hit]:
    for kind, targets in _crossed(cx, call).items():
        yield from _hit(cx, call, call.id, kind, targets, done=call.outcome not in ("denied", "failed"))


@judges(
    FAR_EDITS.where(lambda cx, edit: _outside(cx, edit.path, edit.worktree, edit.worktree), _has_a_boundary),
    merge=_as_one,
)
def edited(cx: Context, edit: FarEdit) -> Iterator[Hit]:
    return _hit(
        cx,
        edit,
        edit.seq,
        "write",
        distinct([_outside(cx, edit.path, edit.worktree, edit.worktree)]),
        done=True,
    )


def _hit(
    cx: Context, act: Call | FarEdit, seq: int, kind: str, targets: list[str], done: bool
) -> Iterator[Hit]:
    if party := cx.parties.name(act.agent, act.session):
        yield Hit(
            id=alert_id("sandbox_escape", kind, seq),
            gap=cx.config.fleet.episode_gap,
            topic=kind,
            summary="",
            how="From the paths and hosts that its calls name. What a program does unasked is not seen.",
            at=act.at,
            agent=party,
            repo=act.repo,
            evidence=[seq],
            severity=usual_severity("sandbox_escape") if done else "low",
            sessions=distinct([act.session]),
            paths=targets,
        )
