"""All the damage in one command line."""

from collections.abc import Iterator, Sequence

from .....schemas.config.programs import ProgramConfig
from ..idle import is_idle
from ..model import Command
from ..prefilter import open_later
from .catalogue import catalogue
from .destruction import destruction
from .execution import execution
from .exposure import exposure
from .flow import Flows
from .gates import open_gates
from .inline import inline
from .model import Damage, Setting
from .removals import removals
from .tool_calls import tool_call

_CONTAINERS = frozenset({"docker", "podman", "docker-compose", "kubectl", "oc"})
_INERT = frozenset(
    {"cd", "ls", "mkdir", "pwd", "sleep", "test", "[", "true", "wc", "which", "export", "unset"}
)

open_later(open_gates)


def damage_in(
    commands: Sequence[Command], added: tuple[ProgramConfig, ...] = (), setting: Setting | None = None
) -> Iterator[Damage]:
    """`added` are the operator's programs. Raises `TooComplex`."""
    programs, setting = catalogue(added), setting or Setting()
    flows, container = Flows(programs, setting), ""
    for command in commands:
        if command.program in _INERT:
            continue
        last = command is commands[-1]
        # A flag such as `--version` may be the downloaded script's own.
        yield from (one._replace(last=last) for one in execution(command, flows))
        if is_idle(command):
            continue
        if command.program in _CONTAINERS:
            container = " ".join(word for word in command.args if " " not in word)
        flows.take(command)
        found = [*exposure(command, programs, flows, setting)]
        found += destruction(command, programs, "" if _CONTAINERS.isdisjoint(command.wrappers) else container)
        found += removals(command, setting)
        found += tool_call(command) if command.program == "mcp" else inline(command)
        yield from (one._replace(last=last) for one in found)
