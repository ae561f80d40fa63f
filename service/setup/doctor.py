"""What is seen, what is not, and the fix: for the service, and for each repository, worktree and client."""

import os
import shlex
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from ...collectors.places import is_repository
from ...intake import spool
from ...intake.checkout import find_checkout
from ...schemas.errors import TurfwatchError
from . import git_hooks
from .checks import Check, ServiceState, launcher_fault
from .client_checks import client_checks, worktree_client_checks
from .clients import CLIENTS
from .journal import Journal
from .repository import Repository

_STALE_SPOOL = 60


def examine(home: Path, activity: ServiceState, also: Path | None = None) -> list[Check]:
    """Reads settings as this user sees them, and changes nothing. `also` is a repository to include."""
    folder, journal = spool.spool_path(home), Journal.load(home)
    roots = [*activity.repos, *journal.repos, *([str(Repository.at(also).root)] if also else [])]
    checks = list(_service_checks(folder, activity))
    for root in dict.fromkeys(roots):
        try:
            checks += _repository_checks(Path(root), folder, root in journal.repos, activity)
        except (TurfwatchError, OSError) as error:
            fix = f"If it was moved, run `turfwatch init` there. Otherwise run `turfwatch uninstall {shlex.quote(root)}`."
            checks.append(
                Check(
                    area="repository",
                    subject=root,
                    state="broken",
                    text=f"It cannot be read: {error}",
                    fix=fix,
                )
            )
    for client in CLIENTS.values():
        checks += client_checks(client, journal, activity)
    return checks


def _service_checks(folder: str, activity: ServiceState) -> Iterator[Check]:
    check = Check.about("service", "turfwatch")
    if activity.url:
        yield check("seen", f"The service is up at {activity.url}.")
    else:
        text = "The service is down. Hooks still record, but telemetry is lost and files are not watched."
        yield check("unseen", text, "Run `turfwatch serve`.")
    if os.path.lexists(folder) and not os.access(folder, os.W_OK | os.X_OK):
        yield check("broken", f"Hooks cannot add to the spool, {folder}.", "Give agents write access to it.")
    elif os.path.isdir(folder) and shutil.disk_usage(folder).free < 1024 * 1024:
        yield check(
            "broken", f"The disk that holds {folder} is full, so hooks record nothing.", "Free some space."
        )
    elif os.access(folder, os.R_OK) and (stale := _stale(folder)):
        text = f"{stale:,} files have waited in the spool for over a minute."
        yield check(
            "broken",
            text,
            "Run `turfwatch collect`, or `serve` with its collectors; then see `turfwatch quarantine`.",
        )
    for problem in activity.unread:
        yield check("broken", problem, "Mend the source, or take it out of config.toml.")
    for period in activity.blind:
        yield check("unseen", period)
    if not activity.repos:
        yield check("unseen", "No repository is watched.", "Run `turfwatch init` in one.")
    if not shutil.which("ssh-keygen"):
        yield check("unseen", "Without ssh-keygen, `turfwatch run` cannot sign commits.", "Install OpenSSH.")
    if unknown := activity.unknown("spool "):
        yield check("unseen", unknown, "Upgrade the service to the version that the hooks have.")


def _stale(folder: str) -> int:
    limit = f"{int((time.time() - _STALE_SPOOL) * 1e6):017d}"
    return sum(name < limit for name in spool.waiting(folder))


def _repository_checks(root: Path, folder: str, expected: bool, activity: ServiceState) -> list[Check]:
    repo = Repository.at(root)
    check, init = Check.about("repository", str(root)), f"Run `turfwatch init {shlex.quote(str(root))}`."
    if str(root) in activity.repos:
        checks = [check("seen", "Commits and ref moves are read.")]
    else:
        checks = [check("unseen", "It is not watched, so its commits are not read.", init)]
    if not repo.marker.exists():
        text = "It is not connected, so its commits cannot be bound to sessions."
        checks.append(check("broken" if expected else "unseen", text, init))
    checkout = find_checkout(str(root))
    for inner in filter(is_repository, checkout.submodules() if checkout else ()):
        if inner not in activity.repos:
            text = f"Calls in the submodule {os.path.relpath(inner, root)} are recorded, but its commits are not read."
            checks.append(check("unseen", text, f"Run `turfwatch init {shlex.quote(inner)}`."))
    for worktree in repo.worktrees():
        if repo.marker.exists():
            checks.append(_git_hooks_check(repo, worktree, folder, init))
        checks += worktree_client_checks(repo, worktree, folder, init)
    return checks


def _git_hooks_check(repo: Repository, worktree: Path, folder: str, init: str) -> Check:
    check, hooks = Check.about("worktree", str(worktree)), repo.hooks_folder(worktree, ours_too=True)
    ours = git_hooks.installed(repo, worktree)
    missing = [hook for hook, lines in ours.items() if not lines]
    if missing and repo.hooks_paths(worktree) != repo.hooks_paths():
        fix = "Run `git config --worktree --unset core.hooksPath` there."
        return check("broken", f"It has its own hooks in {hooks}, so no git hook witnesses commits.", fix)
    if missing:
        return check(
            "broken", f"Our part of {', '.join(missing)} is missing from {hooks}, or cannot run.", init
        )
    if fault := launcher_fault(ours["post-rewrite"] or "", folder):
        return check("broken", f"The git hooks record nothing here: {fault}.", init)
    return check("seen", "Git hooks witness each commit.")
