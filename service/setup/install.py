"""Works out what `init` and `uninstall` change."""

import contextlib
import shutil
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ...collectors.places import is_repository
from ...intake.marks import CONNECTED_AT, LAUNCHER
from . import files, git_hooks, telemetry
from .clients import CLIENTS, AgentClient, hooks_file
from .journal import Journal
from .launcher import client_command
from .plan import Plan
from .repository import Repository, is_tracked
from .settings_file import SettingsFile
from .telemetry import Receiver

_MARKER_TEXT = "Agent sessions in this repository are recorded. `turfwatch uninstall` undoes that.\n"


@dataclass(frozen=True)
class Choices:
    spool: str
    clients: tuple[AgentClient, ...]
    user_level: bool = True
    """In the user's settings, hooks also cover worktrees made later. Telemetry works only there."""
    everywhere: bool = False
    """Also record sessions outside connected repositories."""
    receiver: Receiver | None = None


def plan_init(journal: Journal, repo: Repository, choices: Choices) -> Plan:
    repo.check_own_files()
    plan = Plan(journal)
    if repo.moved_from:
        journal.move(repo.moved_from, str(repo.root))
    if str(repo.root) not in journal.repos:
        journal.repos.append(str(repo.root))
    plan.write(repo.marker, f"{_MARKER_TEXT}{CONNECTED_AT}{repo.root}\n", "mark the repository as connected")
    git_hooks.install(plan, repo, choices.spool)
    hidden = []
    for client in choices.clients:
        if choices.user_level:
            _connect_user(plan, client, choices)
        if choices.user_level or _has_user_hooks(client):
            _disconnect_worktrees(plan, repo, client)  # or each call would be recorded twice
        else:
            hidden += _connect_worktrees(plan, repo, client, choices.spool)
    exclude = repo.common_dir / "info/exclude"
    if hidden and not files.real(exclude).is_relative_to(repo.common_dir):
        plan.notes.append(f"{exclude} leads out of the repository, so `git status` will show our settings.")
    elif hidden:
        lines = "".join(sorted({f"/{path}\n" for path in hidden}))
        plan.put_block(exclude, lines, "keep those settings out of `git status`")
    return plan


def plan_uninstall(journal: Journal, roots: list[Path]) -> Plan:
    """User-level settings serve every connected repository, so they go with the last one."""
    plan = Plan(journal)
    for root in roots:
        if is_repository(str(root)):
            repo = Repository.at(root)
            if repo.moved_from:
                journal.move(repo.moved_from, str(root))
            _disconnect_repository(plan, repo)
    journal.repos = [other for other in journal.repos if Path(other) not in roots]
    if not any(map(is_repository, journal.repos)):
        plan.notes += [f"{gone} is no longer there, so nothing is kept for it." for gone in journal.repos]
        journal.repos = []
    if journal.repos:
        plan.notes.append(f"Your user settings stay, for {', '.join(journal.repos)}.")
    else:
        for client in CLIENTS.values():
            _disconnect_user(plan, client)
    return plan


def _disconnect_repository(plan: Plan, repo: Repository) -> None:
    repo.check_own_files()
    git_hooks.uninstall(plan, repo)
    for client in CLIENTS.values():
        _disconnect_worktrees(plan, repo, client)
    if files.real(exclude := repo.common_dir / "info/exclude").is_relative_to(repo.common_dir):
        plan.take_block(exclude, "stop hiding our settings")
    if repo.marker.parent.is_dir():
        plan.step(
            repo.marker.parent, "remove", "marked the repository", lambda: shutil.rmtree(repo.marker.parent)
        )


@contextlib.contextmanager
def _sparing(plan: Plan, path: Path) -> Iterator[None]:
    """One file that cannot be understood is reported, and does not stop the rest."""
    try:
        yield
    except (OSError, ValueError) as error:
        problem = f"{path} was left as it is: {getattr(error, 'strerror', None) or error}."
        if problem not in plan.problems:
            plan.problems.append(problem)


def _has_user_hooks(client: AgentClient) -> bool:
    with contextlib.suppress(OSError, ValueError):
        return bool(hooks_file(client, client.user_hooks_path).hook_commands())
    return False


def _connect_user(plan: Plan, client: AgentClient, choices: Choices) -> None:
    with _sparing(plan, client.user_hooks_path):
        file = hooks_file(client, client.user_hooks_path)
        commands = file.hook_commands()
        if not commands:
            file.note_what_is_there(plan)
        everywhere = choices.everywhere or any("--connected" not in command for command in commands.values())
        command = client_command(choices.spool, client.name, connected_only=not everywhere)
        added = ["hooks"] if file.put_hooks(plan, client.events, command) else []
        if added and client.name == "codex":
            plan.notes.append("Codex runs no hook until you trust it: start `codex` and accept when it asks.")
        if choices.receiver and client.name in telemetry.SECTIONS and isinstance(file, SettingsFile):
            if obstacle := telemetry.obstacle(client.name, file.settings, choices.receiver):
                plan.notes.append(_left_alone(client, obstacle))
            elif file.put_values(
                telemetry.SECTIONS[client.name], telemetry.values(client.name, choices.receiver)
            ):
                plan.uses_token = True
                added.append(f"telemetry to {choices.receiver.endpoint}")
        if added:
            what = f"{client.title}: {' and '.join(added)}"
            plan.write(file.path, file.text, what, mode=_private_if_new(file.path), user_level=True)
    if choices.receiver and client.name == "codex":
        with _sparing(plan, client.telemetry_path):
            _connect_codex_telemetry(plan, client, choices.receiver)


def _connect_codex_telemetry(plan: Plan, client: AgentClient, receiver: Receiver) -> None:
    path = client.telemetry_path
    text = files.read(path) or ""
    if (present := telemetry.codex_ours(text)) == receiver:
        return
    if obstacle := telemetry.codex_obstacle(text, receiver):
        plan.notes.append(_left_alone(client, obstacle))
        return
    plan.uses_token = True
    if not present:
        plan.note_existing(path)
    text = files.with_block(telemetry.codex_without_ours(text), telemetry.codex_lines(receiver))
    what = f"{client.title}: telemetry to {receiver.endpoint}"
    plan.write(path, text, what, mode=_private_if_new(path), user_level=True)


def _private_if_new(path: Path) -> int:
    return stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o600


def _left_alone(client: AgentClient, obstacle: str) -> str:
    return f"{client.title}'s telemetry was left alone: {obstacle}. Its hooks still record every call."


def _disconnect_user(plan: Plan, client: AgentClient) -> None:
    what = f"{client.title}: take out our settings"
    with _sparing(plan, client.user_hooks_path):
        if LAUNCHER in (text := files.read(client.user_hooks_path) or "") or "Bearer tw_" in text:
            file = hooks_file(client, client.user_hooks_path)
            if (
                isinstance(file, SettingsFile)
                and client.name in telemetry.SECTIONS
                and telemetry.ours(client.name, file.settings)
            ):
                file.take_values(plan, telemetry.SECTIONS[client.name], telemetry.names(client.name))
            file.take_hooks(plan)
            file.leave(plan, what, user_level=True)
    if client.name == "codex":
        with _sparing(plan, client.telemetry_path):
            if files.block_in(text := files.read(client.telemetry_path) or "") is not None:
                plan.leave(client.telemetry_path, telemetry.codex_without_ours(text), what, user_level=True)


def _connect_worktrees(plan: Plan, repo: Repository, client: AgentClient, spool: str) -> list[Path]:
    """Returns the paths that git must not show."""
    hidden = []
    for worktree in repo.worktrees():
        path = client.project_hooks_path(worktree)
        if is_tracked(worktree, path) or not files.real(path).is_relative_to(worktree):
            plan.notes.append(
                f"{path} is tracked or linked, so {client.title} needs hooks in your user settings."
            )
            continue
        with _sparing(plan, path):
            file = hooks_file(client, path)
            if not file.hook_commands():
                file.note_what_is_there(plan)
            if file.put_hooks(plan, client.events, client_command(spool, client.name, connected_only=False)):
                plan.write(path, file.text, f"{client.title}: hooks")
            hidden.append(path.relative_to(worktree))
    return hidden


def _disconnect_worktrees(plan: Plan, repo: Repository, client: AgentClient) -> None:
    for worktree in repo.worktrees():
        path = client.project_hooks_path(worktree)
        # In a repository that is the home folder, the project's settings are the user's.
        if path != client.user_hooks_path and files.real(path).is_relative_to(worktree):
            with _sparing(plan, path):
                if LAUNCHER in (files.read(path) or ""):
                    file = hooks_file(client, path)
                    file.take_hooks(plan)
                    file.leave(plan, f"{client.title}: take out our hooks", user_level=False)
