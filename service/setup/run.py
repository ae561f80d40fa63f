"""`turfwatch run`: a session for any agent, with its own author, trailers and signing key.

All of it reaches git through the environment, so parallel sessions in one checkout stay apart and no
configuration file changes.
"""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import time
import uuid
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import psutil

from ...gitio.runner import config_variables, has_configured_hooks
from ...intake import spool
from ...intake.identity import CLIENT_VARIABLES, RUN_AGENT, RUN_SESSION, local_agent, own_process
from ...intake.marks import CHAIN_FOLDER
from ...intake.redact import redact
from ...schemas.errors import BadInput
from ...schemas.limits import MAX_NAME
from . import scripts
from .clients import CLIENTS
from .files import write_through_link
from .process import exit_as, run_attached

_CODEX_OWN_WAYS = frozenset({"--no-daemon", "--remote", "exec", "e", "queue", "remote-control", "app-server"})
"""With any of these, Codex uses no shared server, or refuses to do without one."""
_STARTING = 60
"""Seconds for which a new session's folder is safe although its command has not started."""


@dataclass(frozen=True)
class Run:
    agent: str
    session: str
    folder: Path
    """Holds the key and the hooks for as long as a process of the session lives."""

    @property
    def email(self) -> str:
        mailbox = re.sub(r"[^a-z0-9._-]+", "-", self.agent.lower()).strip("-.") or "agent"
        return f"{mailbox}+{self.session}@turfwatch.invalid"


def run(
    home: Path, agent: str, command: list[str], *, model: str | None = None, goal: str | None = None
) -> int:
    """Run the command to its end, and return its exit status. If a signal ended it, that signal ends us."""
    _check_name(agent)
    session = str(uuid.uuid4())
    this = Run(agent, session, home / "runs" / session)
    _sweep(home / "runs")
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        this.folder.mkdir(mode=0o700, parents=True)
        public_key = _make_key(this)
        env = _environment(this, spool.spool_path(home), signed=public_key is not None)
        spool.write(home, _record(this, _start(this, command, public_key) | {"model": model, "goal": goal}))
    except OSError as error:
        shutil.rmtree(this.folder, ignore_errors=True)
        raise BadInput(f"Cannot start a session in {error.filename or home}: {error.strerror}.") from None
    status = run_attached(_in_own_process(command), env)
    with contextlib.suppress(OSError):
        spool.write(
            home, _record(this, {"action": "end", "exit_code": status if status >= 0 else 128 - status})
        )
    _sweep(home / "runs", ended=session)
    return exit_as(status)


def _check_name(agent: str) -> None:
    if not any(map(str.isalnum, agent)) or len(agent) > MAX_NAME or agent != agent.strip():
        raise BadInput(
            f"An agent's name needs a letter or digit, no outer spaces, and at most {MAX_NAME} characters."
        )
    if not agent.isprintable() or "<" in agent or ">" in agent:
        raise BadInput("An agent's name cannot hold <, > or a control character, since git would drop them.")


def _start(this: Run, command: list[str], public_key: str | None) -> dict:
    program = Path(command[0]).name
    return {
        "action": "start",
        "client": next((name for name, client in CLIENTS.items() if program in client.commands), None),
        "parent": local_agent()["session"],
        "program": program,
        "signing_key": public_key,
        "author_email": this.email,
        "client_pid": own_process(),
    }


def _record(this: Run, fields: dict) -> dict:
    event = {
        key: redact(value) if key == "goal" else value for key, value in fields.items() if value is not None
    }
    return {
        "type": "event",
        "cwd": os.getcwd(),
        "event": {"kind": "session", "agent": this.agent, "session": this.session, **event},
    }


def _make_key(this: Run) -> str | None:
    """Write a new private key, and return the public one."""
    if not shutil.which("ssh-keygen"):
        print(
            "turfwatch: ssh-keygen is not installed, so this session's commits are not signed.",
            file=sys.stderr,
        )
        return None
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from cryptography.hazmat.primitives.serialization import (
        Encoding,
        NoEncryption,
        PrivateFormat,
        PublicFormat,
    )

    key = Ed25519PrivateKey.generate()
    private = key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption())
    write_through_link(this.folder / "key", private, 0o600)
    return key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()


def _add_hooks(this: Run, spool_folder: str, env: dict[str, str]) -> None:
    trailers = scripts.trailers(this.agent, this.session, this.email)
    first = {"prepare-commit-msg": trailers, "commit-msg": trailers}
    if has_configured_hooks():
        hooks = {hook: scripts.witness(hook, spool_folder) for hook in scripts.WITNESS_HOOKS}
        _add_settings(env, scripts.configured(hooks | {h: hooks.get(h, "") + first[h] for h in first}))
        return
    number = _add_settings(env, {"core.hooksPath": str(this.folder / CHAIN_FOLDER)})
    hooks = {
        hook: scripts.chain(hook, spool_folder, scripts.hiding(number) + first.get(hook, ""))
        for hook in (*scripts.CHAINED_HOOKS, *scripts.FREQUENT_HOOKS)
    }
    scripts.write_hooks(this.folder / CHAIN_FOLDER, hooks)
    scripts.write_hooks(this.folder / "bin", {"git": scripts.git_wrapper(number)})
    env["PATH"] = os.pathsep.join([str(this.folder / "bin"), *os.get_exec_path(env)])


def _add_settings(env: dict[str, str], settings: dict[str, str]) -> int:
    """Returns the number of the first."""
    inherited = env.get("GIT_CONFIG_COUNT", "")
    first = int(inherited) if inherited.isdecimal() else 0
    env |= config_variables(settings, first)
    return first


def _environment(this: Run, spool_folder: str, *, signed: bool) -> dict[str, str]:
    """Ours, less the marks and hooks of any session around us, plus this session's identity and hooks."""
    outer = {name for names in CLIENT_VARIABLES.values() for name in names}
    env = {name: value for name, value in os.environ.items() if name not in outer}
    for name, value in os.environ.items():
        if name.startswith("GIT_CONFIG_VALUE_") and value.endswith(f"/{CHAIN_FOLDER}"):
            env[name.replace("VALUE", "KEY")] = "turfwatch.hooksPath"
    _add_hooks(this, spool_folder, env)
    settings = {
        "user.name": this.agent,
        "user.email": this.email,
        "turfwatch.run": str(this.folder),  # by this, `_sweep` knows the session's processes
        "commit.gpgSign": "true" if signed else "false",  # never with the operator's own key
    }
    if signed:
        # The operator's own signing program, such as a password manager's, would not know this key.
        settings |= {
            "gpg.format": "ssh",
            "gpg.ssh.program": "ssh-keygen",
            "user.signingKey": str(this.folder / "key"),
        }
    _add_settings(env, settings)
    for role in ("AUTHOR", "COMMITTER"):
        env |= {f"GIT_{role}_NAME": this.agent, f"GIT_{role}_EMAIL": this.email}
    attributes = env.get("OTEL_RESOURCE_ATTRIBUTES", "").split(",")
    others = [pair for pair in attributes if pair and not pair.startswith("turfwatch.")]
    own = [f"turfwatch.agent={quote(this.agent)}", f"turfwatch.session={this.session}"]
    return env | {
        RUN_AGENT: this.agent,
        RUN_SESSION: this.session,
        "OTEL_RESOURCE_ATTRIBUTES": ",".join(others + own),
    }


def _in_own_process(command: list[str]) -> list[str]:
    """Codex's terminal sessions share a server, which would sign all their commits with the first key."""
    if Path(command[0]).name != "codex" or _CODEX_OWN_WAYS.intersection(command[1:]):
        return command
    try:
        usage = subprocess.run(
            [command[0], "--help"], capture_output=True, stdin=subprocess.DEVNULL, timeout=10
        )
    except (OSError, subprocess.TimeoutExpired):
        return command
    return [command[0], "--no-daemon", *command[1:]] if b"--no-daemon" in usage.stdout else command


def _sweep(runs: Path, ended: str | None = None) -> None:
    """Delete the key and hooks of each session that has no process left to need them."""
    with contextlib.suppress(OSError):
        folders = list(runs.iterdir())
        alive = _live_sessions() if folders else set()
        for folder in folders:
            started = time.time() - folder.stat().st_mtime > _STARTING
            if folder.name not in alive and (folder.name == ended or started):
                shutil.rmtree(folder, ignore_errors=True)


def _live_sessions() -> set[str]:
    """The sessions whose folder some process still names."""
    environments = (process.info["environ"] or {} for process in psutil.process_iter(["environ"]))
    values = "\n".join(value for environment in environments for value in environment.values())
    return set(re.findall(r"/runs/([0-9a-f-]{36})", values))
