"""The agent clients that we can connect, and the files that hold our hooks."""

from pathlib import Path

from ...collectors.clients.client import AgentClient
from ...collectors.clients.known import CLIENTS
from .plugin_file import PluginFile
from .settings_file import SettingsFile

__all__ = ["CLIENTS", "TOKEN_NAME", "AgentClient", "HooksFile", "hooks_file"]

TOKEN_NAME = "agent-clients"
"""The ingest token that `init` puts in the clients' settings."""

HooksFile = SettingsFile | PluginFile


def hooks_file(client: AgentClient, path: Path) -> HooksFile:
    if client.layout == "plugin":
        return PluginFile(path, client)
    return SettingsFile(path, flat=client.layout == "flat")
