"""What the agents are scripted to do. All sessions of a scenario run at the same time."""

from dataclasses import dataclass

CLIENTS = ("claude", "codex", "gemini", "copilot", "opencode")
NAMES = ("ada", "bo", "cy", "di", "ed")


@dataclass(frozen=True)
class Agent:
    name: str
    """Begins the subject of each commit that it makes."""
    client: str
    folder: str = "shop"
    """Any other is a linked worktree, made after `init`."""
    thorough: bool = False
    """Also skips the hooks, amends, and has a subagent commit."""
    named: bool = False
    """Started through `turfwatch run`."""
    terminal: bool = False


@dataclass(frozen=True)
class Scenario:
    agents: tuple[Agent, ...]
    service_up: bool = True
    init: tuple[str, ...] = ("--yes",)


def _pair(client, **more):
    return Scenario((Agent("ada", client, **more), Agent("bo", client, **more)))


SCENARIOS = {
    **{f"{client}-alone": Scenario((Agent("ada", client, thorough=True),)) for client in CLIENTS},
    **{f"{client}-one-checkout": _pair(client) for client in CLIENTS},
    **{
        f"{client}-worktrees": Scenario((Agent("ada", client, "left"), Agent("bo", client, "right")))
        for client in CLIENTS
    },
    "codex-shared-server": _pair("codex", terminal=True),
    "codex-terminal-run": _pair("codex", terminal=True, named=True),
    "all-run": Scenario(tuple(map(lambda name, client: Agent(name, client, named=True), NAMES, CLIENTS))),
    "all-hooks-only": Scenario(tuple(map(Agent, NAMES, CLIENTS)), service_up=False, init=("--local",)),
}
