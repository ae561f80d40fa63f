"""`doctor`'s checks of agent clients."""

from collections.abc import Iterator
from pathlib import Path

from ...collectors.clients.values import mapping
from . import files, telemetry
from .checks import Check, ServiceState, launcher_fault
from .clients import CLIENTS, AgentClient, HooksFile, hooks_file
from .hook_switches import switched_off
from .journal import Journal
from .plugin_file import PluginFile
from .repository import Repository
from .settings_file import SettingsFile

_INIT = "Run `turfwatch init`."
_SOURCES = {"hook": "hooks", "otlp": "telemetry", "transcript": "transcripts"}


def worktree_client_checks(repo: Repository, worktree: Path, spool: str, init: str) -> Iterator[Check]:
    """Whether each installed client would run our hook in this working tree."""
    check = Check.about("worktree", str(worktree))
    for client in filter(AgentClient.is_installed, CLIENTS.values()):
        try:
            state, text, fix = _hooks_state(client, repo, worktree, spool)
        except (OSError, ValueError) as error:
            state, text, fix = (
                "broken",
                f"{client.title}'s settings cannot be read: {error}.",
                "Mend that file.",
            )
        yield check(state, text, None if state == "seen" else fix or init)


def _hooks_state(
    client: AgentClient, repo: Repository, worktree: Path, spool: str
) -> tuple[str, str, str | None]:
    user, project = _read(client, client.user_hooks_path), _read(client, client.project_hooks_path(worktree))
    connected = repo.marker.exists()
    commands = {
        event: command
        for event, command in user.hook_commands().items()
        if connected or "--connected" not in command
    }
    holder = user if commands else project
    commands = project.hook_commands() | commands
    if not commands:
        return "unseen", f"{client.title}'s tool calls are not recorded: it has no hooks of ours.", None
    if missing := [event for event in client.events if event not in commands]:
        return "broken", f"{client.title} has no hook for {', '.join(missing)}.", None
    if fault := next(filter(None, (launcher_fault(command, spool) for command in commands.values())), None):
        return "broken", f"{client.title}'s hooks record nothing here: {fault}.", None
    if switch := switched_off(client, worktree, set(commands.values())):
        fix = f"{'Ask its administrator to change' if switch.managed else 'Change'} {switch.name} there."
        return "broken", f"{client.title}'s hooks are turned off in {switch.path}.", fix
    if isinstance(holder, PluginFile) and not holder.is_current():
        return "broken", f"{holder.path} was changed, or is from another version of turfwatch.", None
    if client.name == "codex" and isinstance(holder, SettingsFile) and not _codex_trusts(client, holder):
        return (
            "unseen",
            "Codex runs no hook until you trust it.",
            "Start `codex` there, and accept when it asks.",
        )
    return "seen", f"{client.title}'s tool calls are recorded.", None


def _read(client: AgentClient, path: Path) -> HooksFile:
    try:
        return hooks_file(client, path)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _codex_trusts(client: AgentClient, file: SettingsFile) -> bool:
    """Codex keeps its trust by each hook's file and place. We cannot check the hash beside it."""
    hooks = telemetry.codex_settings(files.read(client.telemetry_path) or "").get("hooks")
    states = hooks.get("state") if isinstance(hooks, dict) else None
    trusted = {
        key.replace("_", "").lower()
        for key, state in mapping(states).items()
        if mapping(state).get("enabled") is not False
    }
    places = (f"{file.path}:{event}:{group}:{n}" for _, event, group, _, n in file.our_hooks())
    return all(place.replace("_", "").lower() in trusted for place in places)


def client_checks(client: AgentClient, journal: Journal, activity: ServiceState) -> Iterator[Check]:
    check, heard = Check.about("client", client.name), activity.heard.get(client.name, {})
    if client.is_installed() and client.telemetry_file:
        try:
            yield check(*_telemetry_state(client, journal, activity))
        except (OSError, ValueError) as error:
            yield check("broken", f"{client.telemetry_path} cannot be read: {error}.", "Mend that file.")
    if heard:
        times = (f"{_SOURCES[source]} {at[:19].replace('T', ' ')} UTC" for source, at in heard.items())
        yield check("seen", f"Last heard from through {', '.join(times)}.")
    elif client.is_installed():
        yield check(
            "unseen", "Nothing has come from it lately.", "Start a new session in a connected repository."
        )
    else:
        yield check("seen", f"{client.title} is not installed, so there is nothing to miss.")
    if unknown := activity.unknown(f"{client.name} "):
        yield check("unseen", unknown, "Upgrade turfwatch if these matter.")
    for name in activity.skipped:
        version = name.rpartition(" ")[2]
        if name.startswith(f"newer version of {client.name} "):
            yield check("unseen", f"Version {version} is newer than those we tested.", "Upgrade turfwatch.")
        elif name.startswith(f"untested version of {client.name} "):
            yield check(
                "seen", f"Version {version} is read as its documentation describes; we have run none."
            )


def _telemetry_state(
    client: AgentClient, journal: Journal, activity: ServiceState
) -> tuple[str, str, str | None]:
    wanted = telemetry.Receiver(journal.endpoint or activity.url or "", "")
    if client.name == "codex":
        text = files.read(client.telemetry_path) or ""
        ours = telemetry.codex_ours(text)
        obstacle = None if ours else telemetry.codex_obstacle(text, wanted)
    else:
        settings = SettingsFile(client.telemetry_path).settings
        ours = telemetry.ours(client.name, settings)
        obstacle = None if ours else telemetry.obstacle(client.name, settings, wanted)
    if not ours:
        missed = "Telemetry, which adds token use and who decided each permission, does not come to us"
        if obstacle:
            return "unseen", f"{missed}: {obstacle}.", "Have your collector forward its logs to turfwatch."
        return "unseen", f"{missed}.", "Run `turfwatch init`, and let it change your user settings."
    if ours.token == journal.token and journal.token_id in activity.revoked:
        return "broken", "Its telemetry token was revoked.", _INIT
    if wanted.endpoint and ours.endpoint != wanted.endpoint:
        return (
            "broken",
            f"Its telemetry goes to {ours.endpoint}, and the service is at {wanted.endpoint}.",
            _INIT,
        )
    return "seen", f"Its telemetry goes to {ours.endpoint}.", None
