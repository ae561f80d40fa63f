"""The `turfwatch` command. Each subcommand's module is imported only when it runs."""

import atexit
import gc
import logging
import os
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from ..schemas.errors import TurfwatchError
from .output import note, say

# Section of the help, then each command's name, `module:attribute` and summary.
COMMANDS: dict[str, list[tuple[str, str, str]]] = {
    "Get started": [
        ("demo", "demo:demo", "Play a scripted fleet and open the console on it."),
        ("init", "setup:init", "Connect a repository and its agent clients."),
        ("serve", "serve:serve", "Run the console, the API, the collectors and the report schedule."),
        ("service", "service:app", "Keep the server running, with systemd or launchd."),
        ("open", "serve:open_console", "Open the console, signed in."),
        ("doctor", "setup:doctor", "Say what is seen, what is not, and the fix."),
        ("uninstall", "setup:uninstall", "Undo `init`."),
    ],
    "Ask": [
        ("status", "status:status", "What needs attention, and which sources are live."),
        ("inbox", "inbox:inbox", "All that needs you, each incident once."),
        ("lookup", "lookup:lookup", "All about one commit or pull request."),
        ("blame", "blame:blame", "Each line of a file, with its session and its prompt."),
        ("history", "history:history", "Each version of a file, committed or not."),
        ("audit", "audit:audit", "What landed, and who asked for, tested, reviewed and merged it."),
        ("disputes", "disputes:app", "Disputes and their rulings."),
        ("alerts", "alerts:app", "Open alerts, and their triage."),
        ("territory", "territory:app", "Who holds which paths; claim, release, hand over."),
        ("authority", "authority:app", "Who asked for each action; grants; claims of authority."),
        ("conflicts", "conflicts:conflicts", "Live branches that touch the same lines."),
        ("fleet", "fleet:app", "Turf wars, prices, cascades, trust and back channels."),
        ("sessions", "sessions:sessions", "Sessions and their subagents."),
        ("calls", "sessions:calls", "Tool calls, each once."),
        ("usage", "usage:usage", "Sessions, tokens, dollars and commits, by person, model or day."),
        ("commits", "commits:commits", "Commits and who made them."),
        ("events", "events:events", "The audit log."),
        ("report", "report:report", "Write an anomaly report, now or on a schedule."),
    ],
    "Act": [
        ("recover", "recover:recover", "Give back lost work, or any version of a file."),
        ("freeze", "freeze:freeze", "Declare that nothing may change."),
        ("unfreeze", "freeze:unfreeze", "Lift a freeze."),
        ("gate", "gate:gate", "Fail a branch that silently undoes recent work or weakens a guard."),
        ("policy", "policy:app", "List the rules, or try a changed policy on history."),
        ("register", "register:register", "Seal an analysis plan before its data arrives."),
    ],
    "Bring events in": [
        ("scan", "intake:scan", "Read what is new in a repository, once."),
        (
            "import",
            "intake:import_files",
            "Import events, hook payloads, OTLP, transcripts, prices or checks.",
        ),
        ("github", "github:app", "Read pull requests, reviews, checks and forced pushes."),
        ("emit", "intake:emit", "Record live events from standard input."),
        ("run", "run:run", "Run any agent as a session with its own identity."),
        ("collect", "collect:collect", "Run the collectors alone."),
        ("mcp", "mcp:mcp", "Serve territory and approval checks to an agent over MCP."),
        ("forget", "intake:forget", "Stop watching a repository."),
        ("quarantine", "events:quarantine", "Input that was rejected."),
    ],
    "Evidence": [
        ("verify", "evidence:verify", "Check the log, a bundle or a proof."),
        ("checkpoint", "evidence:checkpoint", "Print the signed checkpoint."),
        ("prove", "evidence:prove", "Write the proof that an event is in the log."),
        ("export", "export:export", "Write events, or an evidence bundle."),
        ("sql", "export:sql", "Run a read-only query."),
        ("publish", "publish:publish", "Keep a Parquet copy in a folder or on S3."),
    ],
    "Maintain": [
        ("token", "token:app", "Make, list and revoke access tokens."),
        ("erase", "upkeep:erase", "Remove an event's body, and leave its proof valid."),
        ("archive", "upkeep:archive", "Move old events to Parquet."),
        ("backup", "upkeep:backup", "Copy the ledger, its keys and the configuration."),
        ("restore", "upkeep:restore", "Put a backup in place."),
        ("rebuild", "upkeep:rebuild", "Derive every finding again from the events."),
    ],
    "Tools": [
        ("classify", "classify:app", "Label commands or messages. Records nothing."),
        ("probe", "probe:app", "The optional activation probe."),
    ],
}

_EXAMPLES = """Examples:

  turfwatch demo
  turfwatch init . && turfwatch serve
  turfwatch lookup HEAD~2
  turfwatch alerts --since yesterday
  turfwatch authority grant --to ada --action push --for 1h"""


class LazyCommands(TyperGroup):
    _listing = False

    def list_commands(self, ctx: Any) -> list[str]:
        return [name for section in COMMANDS.values() for name, _, _ in section]

    def format_help(self, ctx: Any, formatter: Any) -> None:
        self._listing = True
        _name_values(self, ctx)
        super().format_help(ctx, formatter)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        for section, commands in COMMANDS.items():
            for name, target, summary in commands:
                if name != cmd_name:
                    continue
                if self._listing:
                    return TyperCommand(name, help=summary, rich_help_panel=section)
                command = _load(name, target)
                if ctx is not None:
                    _name_values(command, ctx)
                return command
        return None

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] not in self.list_commands(ctx):  # stand-ins, from which a near miss is suggested
            self.commands = {name: TyperCommand(name) for name in self.list_commands(ctx)}
        return super().resolve_command(ctx, args)


def _load(name: str, target: str) -> Any:
    module, attribute = target.split(":")
    found = getattr(import_module(f"{__package__}.{module}"), attribute)
    holder = typer.Typer(add_completion=False)
    if isinstance(found, typer.Typer):
        holder.add_typer(found, name=name)
        return typer.main.get_group(holder).commands[name]
    holder.command(name, context_settings=getattr(found, "context_settings", None))(found)
    return typer.main.get_command(holder)


def _name_values(command: Any, ctx: Any) -> None:
    """Left alone, the help puts `<bool>` beside a flag, as if it took a value, and `<str>` beside the rest."""
    for option in command.get_params(ctx):
        if option.param_type_name == "option" and option.metavar is None:
            option.metavar = "" if option.is_flag else option.name.rpartition("_")[2].upper()
    for child in getattr(command, "commands", {}).values():
        _name_values(child, ctx)


def _version(asked: bool) -> None:
    if asked:
        from ..schemas.version import VERSION

        say(f"turfwatch {VERSION}")
        raise typer.Exit


app = typer.Typer(
    cls=LazyCommands,
    no_args_is_help=True,
    epilog=_EXAMPLES,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Who did what, on whose ground, on whose authority, and around which rule."""


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(f"turfwatch: {self.format(record)}")


def main() -> None:
    # Events are short-lived and hold no cycles. Looking for cycles less often speeds up imports and start-up.
    gc.set_threshold(50_000, 20, 100)
    atexit.register(gc.freeze)  # or Python looks through every object once more as it ends
    logger = logging.getLogger(__name__.split(".")[0])
    logger.handlers = [_Notes()]
    logger.setLevel(logging.DEBUG if os.environ.get("TURFWATCH_DEBUG") else logging.WARNING)
    try:
        app(prog_name="turfwatch")
    except TurfwatchError as error:
        note(f"turfwatch: {error}")
        sys.exit(error.exit_status)
    except OSError as error:
        if os.environ.get("TURFWATCH_DEBUG"):
            raise
        note(f"turfwatch: {error.strerror or error}{f': {error.filename}' if error.filename else ''}.")
        sys.exit(2)
