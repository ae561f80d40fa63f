"""`init`, `uninstall` and `doctor`."""

import sys
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..intake.home import home_path
from ..schemas.wording import counted
from ..service import api
from .output import AsJson, connect, note, print_json, say
from .progress import watching

if TYPE_CHECKING:
    from ..service.setup.plan import Plan

_STATES = {"seen": ("ok", "green"), "unseen": ("blind", "yellow"), "broken": ("broken", "red")}


def init(
    repo: Annotated[Path, typer.Argument(help="A clone or one of its worktrees.")] = Path(),
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Change user-level settings without asking.")
    ] = False,
    local: Annotated[bool, typer.Option("--local", help="Change nothing outside the repository.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would change.")] = False,
    client: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="claude, codex, gemini, cursor, copilot or opencode. By default, those installed.",
        ),
    ] = None,
    everywhere: Annotated[
        bool, typer.Option("--everywhere", help="Also record sessions outside connected repositories.")
    ] = False,
    telemetry: Annotated[bool, typer.Option(help="Send the clients' telemetry to turfwatch.")] = True,
    endpoint: Annotated[
        str | None, typer.Option(metavar="URL", help="The server for telemetry, if it is not this home's.")
    ] = None,
    token: Annotated[
        str | None, typer.Option(metavar="TOKEN", help="An ingest token of that server.")
    ] = None,
    scan: Annotated[
        bool, typer.Option(help="Read the repository's history, and watch it from now on.")
    ] = True,
    as_json: AsJson = False,
) -> None:
    """Install agent hooks, git hooks and telemetry settings, beside what is there. Safe to repeat.

    Example: turfwatch init ~/src/shop
    """
    from ..service.setup.connect import Init, InitOptions

    options = InitOptions(tuple(client or ()), everywhere, telemetry and not local, endpoint, token)
    setup = Init(Path(home_path()), repo, options, connect)
    found = ", ".join(one.title for one in setup.choices.clients)
    say(
        f"Clients: {found}." if found else "No agent client was found; see --client.",
        err=as_json,
    )
    user_level = not local
    plan = setup.preview(user_level=user_level)
    _show(plan, "These change:", as_json)
    scanned = None
    if not dry_run:
        if any(change.user_level for change in plan.changes) and not (yes or _agreed()):
            user_level = False
            _show(setup.preview(user_level=False), "Your user settings stay as they are. Instead:", as_json)
        plan = setup.apply(user_level=user_level)
        if scan:
            with connect() as opened, watching(opened):
                scanned = opened.call(api.SCAN, path=str(setup.repo.root))
            say(f"{scanned.repo}: {counted(scanned.commits, 'new commit')} read.", err=as_json)
        plan.notes.append(
            "Sessions that start from now on are recorded. Next: `turfwatch serve`, or `turfwatch doctor`."
        )
    clients = [one.name for one in setup.choices.clients]
    _finish(plan, as_json, repo=str(setup.repo.root), clients=clients, applied=not dry_run, scanned=scanned)


def _agreed() -> bool:
    """With nobody there to answer, the answer is no."""
    typer.echo("Change the user-level files too? [y/N] ", nl=False, err=True)
    answer = sys.stdin.readline() if sys.stdin else ""
    if not (answer and sys.stdin.isatty()):
        note("" if answer else "No answer; give --yes to agree.")
    return answer.strip().lower() in ("y", "yes")


def uninstall(
    repo: Annotated[
        Path | None, typer.Argument(help="By default, the one that you are in, or the only one.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every connected repository.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", hidden=True)] = False,
    as_json: AsJson = False,
) -> None:
    """Take out what `init` put in, and leave all else. Nothing more is read from the repository. The log stays."""
    from ..service.setup.connect import uninstall as disconnect

    plan = disconnect(Path(home_path()), repo, connect, everything=everything)
    _show(plan, "Undone:", as_json)
    _finish(plan, as_json)


def _show(plan: "Plan", heading: str, as_json: bool) -> None:
    say(heading if plan.changes else "Nothing needs to change.", bold=bool(plan.changes), err=as_json)
    for change in plan.changes:
        level = " (user-level)" if change.user_level else ""
        say(f"  {change.action:6} {change.path}{level}: {change.what}", err=as_json)


def _finish(plan: "Plan", as_json: bool, **more: Any) -> None:
    if as_json:
        changes = [
            {"path": str(one.path), "action": one.action, "what": one.what, "user_level": one.user_level}
            for one in plan.changes
        ]
        print_json({**more, "changes": changes, "notes": plan.notes, "problems": plan.problems})
    for remark in plan.notes:
        say(remark, err=as_json)
    for problem in plan.problems:
        note(f"turfwatch: {problem}")
    if plan.problems:
        raise typer.Exit(2)


def doctor(
    repo: Annotated[Path | None, typer.Argument(help="A repository to check besides the known ones.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say for each repository, worktree and client what is seen, what is not, and the fix.

    The exit status is 1 if something that was set up does not work.
    """
    from ..collectors.places import find_checkout
    from ..service.client import HttpClient
    from ..service.setup.checks import ServiceState
    from ..service.setup.doctor import examine

    with connect() as client:
        activity = ServiceState(
            **{**client.get("doctor/activity"), "url": client.url if isinstance(client, HttpClient) else None}
        )
    checks = examine(Path(home_path()), activity, repo or (Path.cwd() if find_checkout(".") else None))
    if as_json:
        print_json([check.model_dump() for check in checks])
    else:
        for (area, subject), found in groupby(checks, lambda check: (check.area, check.subject)):
            say(f"{area.capitalize()} {subject}", bold=True)
            for check in found:
                word, colour = _STATES[check.state]
                say(f"  {word:7}{check.text}", colour=colour if check.fix else None)
                if check.fix:
                    say(f"         Fix: {check.fix}")
    if any(check.state == "broken" for check in checks):
        raise typer.Exit(1)
