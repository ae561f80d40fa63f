"""`freeze` and `unfreeze`."""

import os
from typing import TYPE_CHECKING, Annotated

import typer

from ..service import api
from .output import AsJson, Columns, Repo, connect, print_json, say, show, when

if TYPE_CHECKING:
    from ..service.ops.freezes import FreezeState

Patterns = Annotated[list[str] | None, typer.Argument(metavar="[PATTERN]...", help="By default, everything.")]
Reason = Annotated[str | None, typer.Option("--reason", "-m", metavar="TEXT", help="Why. It goes on record.")]


def _reach(freeze: "FreezeState") -> str:
    return f"{', '.join(freeze.paths) or 'everything'} in {freeze.repo or 'every repository'}"


def _remark(freeze: "FreezeState") -> str:
    cleared = freeze.cleared_by and f"{freeze.cleared_by} removed {freeze.flag}, and it still stands"
    return "; ".join(filter(None, (freeze.reason, cleared)))


def freeze(
    patterns: Patterns = None,
    duration: Annotated[
        str | None, typer.Option("--for", metavar="TIME", help="End by itself: 30m, 2h.")
    ] = None,
    reason: Reason = None,
    listing: Annotated[bool, typer.Option("--list", help="Only list the freezes that stand.")] = False,
    repo: Repo = None,
    as_json: AsJson = False,
) -> None:
    """Declare that nothing may change. Agents are not stopped; each change raises `freeze_violation`.

    Example: turfwatch freeze 'src/billing/**' --for 2h --reason "release check"
    """
    with connect() as client:
        if listing:
            columns: Columns[FreezeState] = {
                "frozen": _reach,
                "since": lambda f: when(f.since),
                "until": lambda f: when(f.until),
                "by": lambda f: f.by,
                "remark": _remark,
            }
            show(client.call(api.FREEZES, repo=repo), as_json, columns, "Nothing is frozen.")
            return
        made = client.call(
            api.FREEZE, paths=patterns or [], repo=repo, cwd=os.getcwd(), reason=reason, duration=duration
        )
    until = when(made.until) if made.until else "`turfwatch unfreeze`"
    print_json(made) if as_json else say(f"Frozen until {until}: {_reach(made)}.")


def unfreeze(
    patterns: Patterns = None, reason: Reason = None, repo: Repo = None, as_json: AsJson = False
) -> None:
    """Lift every freeze, or only some patterns. This also ends a freeze whose flag an agent removed."""
    with connect() as client:
        lifted = client.call(api.UNFREEZE, paths=patterns or [], repo=repo, cwd=os.getcwd(), reason=reason)
        left = client.call(api.FREEZES)
    if as_json:
        print_json(lifted)
    else:
        what = ", ".join(patterns) if patterns else "; ".join(map(_reach, lifted))
        say(f"No longer frozen: {what}." if lifted else "Nothing was frozen.")
        if left:
            say(f"Still frozen: {'; '.join(map(_reach, left))}.")
