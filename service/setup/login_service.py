"""The server as a service of the user's own: a systemd user unit, or a launchd agent."""

import os
import plistlib
import subprocess
import sys
from abc import ABC, abstractmethod
from pathlib import Path

from ...collectors.clients.known import CLIENTS
from ...schemas.errors import BadInput

_PASSED_ON = ("PATH", "TURFWATCH_SPOOL", "XDG_DATA_HOME", "XDG_CONFIG_HOME")
_FOLDER_VARIABLES = [name for client in CLIENTS.values() for name in client.folder_variables]
_MARK = "Written by `turfwatch service install`"


class Manager(ABC):
    """Each of its steps returns why it failed, or None."""

    name: str
    file: Path

    @abstractmethod
    def text(self, command: list[str], variables: dict[str, str], home: Path) -> bytes: ...

    @abstractmethod
    def start(self) -> str | None: ...

    @abstractmethod
    def stop(self) -> str | None: ...

    @abstractmethod
    def is_active(self) -> bool: ...

    def is_installed(self) -> bool:
        return self.file.is_file() and _MARK.encode() in self.file.read_bytes()

    def write(self, home: Path) -> None:
        if self.file.exists() and not self.is_installed():
            raise BadInput(f"{self.file} is not one that turfwatch wrote; move it away first.")
        variables = {
            name: value for name in (*_PASSED_ON, *_FOLDER_VARIABLES) if (value := os.environ.get(name))
        }
        # -P keeps the working folder off the import path.
        command = [sys.executable, "-P", "-m", __name__.partition(".")[0], "serve"]
        self.file.parent.mkdir(parents=True, exist_ok=True)
        self.file.write_bytes(self.text(command, variables | {"TURFWATCH_HOME": str(home)}, home))


class Systemd(Manager):
    name = "systemd"

    def __init__(self) -> None:
        folder = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
        self.file = Path(folder, "systemd", "user", "turfwatch.service")

    def text(self, command: list[str], variables: dict[str, str], home: Path) -> bytes:
        lines = [
            f"# {_MARK}.",
            "[Unit]",
            "Description=turfwatch: console and audit log for AI agents",
            "",
            "[Service]",
            f"ExecStart={' '.join(map(_quoted, command))}",
            *(f"Environment={_quoted(f'{name}={value}')}" for name, value in variables.items()),
            "WorkingDirectory=/",
            "Restart=on-failure",
            "RestartSec=10",
            "UMask=0077",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        return os.fsencode("\n".join(lines) + "\n")

    def start(self) -> str | None:
        return (
            self._run("daemon-reload")
            or self._run("enable", self.file.name)
            or self._run("restart", self.file.name)
        )

    def stop(self) -> str | None:
        return self._run("disable", "--now", self.file.name)

    def is_active(self) -> bool:
        return self._run("is-active", self.file.name) is None

    def _run(self, *words: str) -> str | None:
        return _failure("systemctl", "--user", *words)


class Launchd(Manager):
    name = "launchd"
    _LABEL = "turfwatch.serve"

    def __init__(self) -> None:
        self.file = Path.home() / "Library" / "LaunchAgents" / f"{self._LABEL}.plist"
        self._domain = f"gui/{os.getuid()}"

    def text(self, command: list[str], variables: dict[str, str], home: Path) -> bytes:
        log = str(home / "serve.log")
        return plistlib.dumps({
            "Label": self._LABEL, "ProgramArguments": command, "EnvironmentVariables": variables, "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False}, "Umask": 0o077, "StandardOutPath": log, "StandardErrorPath": log,
            "Comment": _MARK,
        })  # fmt: skip

    def start(self) -> str | None:
        self.stop()  # an earlier form of it may be loaded
        return _failure("launchctl", "bootstrap", self._domain, str(self.file))

    def stop(self) -> str | None:
        return _failure("launchctl", "bootout", f"{self._domain}/{self._LABEL}")

    def is_active(self) -> bool:
        return _failure("launchctl", "print", f"{self._domain}/{self._LABEL}") is None


def manager() -> Manager:
    return Launchd() if sys.platform == "darwin" else Systemd()


def _quoted(word: str) -> str:
    """One word of a unit file."""
    return '"' + word.translate({ord("\\"): "\\\\", ord('"'): '\\"', ord("%"): "%%", ord("\n"): "\\n"}) + '"'


def _failure(*command: str) -> str | None:
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", timeout=120
        )
    except FileNotFoundError:
        return f"{command[0]} is not installed"
    except subprocess.TimeoutExpired:
        return f"{command[0]} did not answer"
    return (
        (done.stderr.strip().partition("\n")[0] or f"{command[0]} failed").rstrip(".")
        if done.returncode
        else None
    )
