"""`init` and `uninstall` from start to end, apart from how they talk to the user."""

import copy
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ...collectors.places import is_repository
from ...intake import spool
from ...schemas.errors import BadInput, NotFound, Refused, TurfwatchError
from ...schemas.fields import suggestion
from ..client import Client
from . import access
from .clients import CLIENTS, AgentClient
from .install import Choices, plan_init, plan_uninstall
from .journal import Journal
from .plan import Plan
from .repository import Repository
from .telemetry import Receiver

Connect = Callable[[], AbstractContextManager[Client]]
"""Opens the service. It is held only briefly, and never while the user is being asked."""

_TOKEN_TO_COME = "tw_to-be-made"


@dataclass(frozen=True)
class InitOptions:
    clients: tuple[str, ...] = ()
    """By default, those that are installed."""
    everywhere: bool = False
    telemetry: bool = True
    endpoint: str | None = None
    token: str | None = None


class Init:
    def __init__(self, home: Path, path: Path, options: InitOptions, connect: Connect) -> None:
        self.repo = Repository.at(path)
        self._home, self._connect = home, connect
        self._journal = Journal.load(home)
        clients = _chosen(options.clients)
        receiver = (
            self._receiver(options)
            if options.telemetry and any(one.telemetry_file for one in clients)
            else None
        )
        self.choices = Choices(spool.spool_path(home), clients, True, options.everywhere, receiver)

    def _receiver(self, options: InitOptions) -> Receiver:
        if options.endpoint and not options.endpoint.startswith(("http://", "https://")):
            raise BadInput(
                f"'{options.endpoint}' is not the address of a server; write it like https://host:7318."
            )
        if options.token and not options.token.startswith("tw_"):
            raise BadInput(
                "That is not a turfwatch token; make one with `turfwatch token create --role ingest`."
            )
        if options.token and options.token != self._journal.token:
            self._journal.token, self._journal.token_id = options.token, None
        self._journal.endpoint = options.endpoint.rstrip("/") if options.endpoint else self._journal.endpoint
        with self._connect() as client:
            endpoint = self._journal.endpoint or access.endpoint_of(client, self._home)
            return Receiver(endpoint, access.token_in_force(client, self._journal) or _TOKEN_TO_COME)

    def preview(self, *, user_level: bool) -> Plan:
        return plan_init(
            copy.deepcopy(self._journal), self.repo, replace(self.choices, user_level=user_level)
        )

    def apply(self, *, user_level: bool) -> Plan:
        choices, notes = replace(self.choices, user_level=user_level), []
        receiver = choices.receiver
        if receiver and receiver.token == _TOKEN_TO_COME and self.preview(user_level=user_level).uses_token:
            try:
                with self._connect() as client:
                    choices = replace(
                        choices, receiver=replace(receiver, token=access.make_token(client, self._journal))
                    )
            except Refused as refusal:
                choices = replace(choices, receiver=None)
                notes.append(f"Telemetry needs a token, and was not set up. {refusal}")
        plan = plan_init(self._journal, self.repo, choices)
        plan.notes += notes
        if plan.changes and self.repo.marker.exists():  # our hooks may move from one file to another
            _announce(self._connect, "init")
        plan.apply(self._home)
        spool.make_folder(choices.spool)
        return plan


def _chosen(names: tuple[str, ...]) -> tuple[AgentClient, ...]:
    for name in names:
        if name.lower() not in CLIENTS:
            hint = suggestion(name, list(CLIENTS))
            raise BadInput(
                f"There is no client '{name}'{hint}; any other agent is started with `turfwatch run`."
            )
    wanted = {name.lower() for name in names}
    return tuple(
        client for name, client in CLIENTS.items() if (name in wanted if wanted else client.is_installed())
    )


def uninstall(home: Path, path: Path | None, connect: Connect, *, everything: bool = False) -> Plan:
    """Disconnect a repository, or all of them. The log stays."""
    journal = Journal.load(home)
    roots = [Path(root) for root in journal.repos] if everything else _meant(journal, path)
    former = [Repository.at(root).moved_from for root in roots if is_repository(str(root))]
    plan = plan_uninstall(journal, roots)
    if not plan.changes and not home.exists():
        return plan
    if plan.changes:
        _announce(connect, "uninstall")
    plan.apply(home)
    for root in [*roots, *map(Path, filter(None, former))]:
        _stop_reading(plan, connect, root)
    if not journal.repos and not plan.problems:
        if journal.token_id:
            try:
                with connect() as client:
                    access.revoke_token(client, journal.token_id)
            except TurfwatchError as refusal:
                plan.notes.append(f"The clients' token was not revoked. {refusal}")
                return plan
        Journal.delete(home)
    return plan


def _stop_reading(plan: Plan, connect: Connect, root: Path) -> None:
    try:
        with connect() as client:
            client.post("repos/forget", path=str(root))
    except NotFound:
        pass  # it was never remembered, or the operator lists it in config.toml
    except TurfwatchError as refusal:
        plan.notes.append(f"{root} is still watched. {refusal}")


def _announce(connect: Connect, what: str) -> None:
    """Put it on record that the operator is removing hooks, so that no alert follows."""
    with suppress(TurfwatchError), connect() as client:  # a home that cannot be opened must not trap anyone
        client.post("policy/upkeep", what=what)


def _meant(journal: Journal, path: Path | None) -> list[Path]:
    """The repository named, or the one that we stand in, or the only one."""
    if path is not None:
        gone = str(path.absolute()) in journal.repos and not path.exists()
        return [path.absolute() if gone else Repository.at(path).root]
    try:
        if (here := Repository.at(Path.cwd())).marker.exists():
            return [here.root]
    except BadInput:
        pass
    if len(journal.repos) > 1:
        raise BadInput(
            f"Several repositories are connected ({', '.join(journal.repos)}); name one, or give --all."
        )
    return [Path(root) for root in journal.repos]
