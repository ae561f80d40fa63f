"""How a command reaches the operations: over HTTP if a server is up, otherwise by opening the home itself.

Only the standard library is imported at the top, since a command that finds a server needs no more.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..intake.home import home_path
from ..schemas.errors import Unavailable
from .client import Client, HttpClient, given
from .endpoint import Endpoint, T

if TYPE_CHECKING:
    from .caller import Caller
    from .core import Service

_WAIT_FOR_HOME = 600
_PING_TIMEOUT = 3
"""Seconds within which a running server says that it is there."""
SERVER_FILE = "server.json"


class LocalClient(Client):
    """The operations of a service in this process."""

    def __init__(self, service: "Service", caller: "Caller") -> None:
        self.service = service
        self.caller = caller

    def run(self, endpoint: Endpoint[T], /, **params: Any) -> T:
        """The operation's own result, with no detour through JSON."""
        return self.service.call(self.caller, endpoint.method, endpoint.name, given(params))

    def _call(self, method: str, operation: str, params: dict[str, Any]) -> Any:
        from pydantic_core import to_jsonable_python

        result = self.service.call(self.caller, method, operation, params)
        return to_jsonable_python(result, inf_nan_mode="null")


def local_identity() -> dict[str, Any]:
    """Who and what this process is, for the service to tell the operator from an agent."""
    from getpass import getuser

    from ..intake.identity import local_agent

    try:
        user = os.environ.get("SUDO_USER") or getuser()
    except (KeyError, OSError):
        user = "operator"
    argv = [word[:200] for word in sys.argv[1:40]]
    return {**local_agent(), "user": user, "act": os.urandom(8).hex(), "argv": argv}


def find_server(home: Path, role: str = "operator", local: dict[str, Any] | None = None) -> Client | None:
    """The server of this home, if it is up. `$TURFWATCH_URL` and `$TURFWATCH_TOKEN` name one elsewhere."""
    if url := os.environ.get("TURFWATCH_URL"):
        return HttpClient(url, os.environ.get("TURFWATCH_TOKEN", ""), local=local or local_identity())
    try:
        server = json.loads((home / SERVER_FILE).read_bytes())
    except (OSError, ValueError):
        return None

    local = (local or local_identity()) if role == "operator" else None
    client = HttpClient(
        server["url"], server["tokens"][role], local=local, certificate=server.get("certificate")
    )
    # The file outlives a killed server, and another program may have the port by now: send it no token.
    began = time.monotonic()
    instance = client.instance(_PING_TIMEOUT)
    if instance is None and time.monotonic() - began >= _PING_TIMEOUT:
        if _is_suspended(server["pid"]):
            raise Unavailable(
                f"The server is suspended, so it watches nothing. To resume it: kill -CONT {server['pid']}"
            )
        print(f"Waiting for the server at {server['url']}, which is slow to answer.", file=sys.stderr)
        instance = client.instance()
    return client if instance == server["instance"] else None


def _is_suspended(pid: int) -> bool:
    import psutil

    try:
        return psutil.Process(pid).status() == psutil.STATUS_STOPPED
    except psutil.Error:
        return False


@contextmanager
def connect(
    home: Path | None = None,
    progress: Callable[[str, int, int | None], None] | None = None,
    local: dict[str, Any] | None = None,
) -> Iterator[Client]:
    """`local` is who is asking, where this process knows better than `local_identity`."""
    home = home or Path(home_path())
    deadline = time.monotonic() + _WAIT_FOR_HOME
    while (client := find_server(home, local=local)) is None:
        from .core import Busy, Service
        from .sources import drain_spool

        try:
            service = Service(home, wait=0.3)
        except Busy:
            if time.monotonic() > deadline:
                raise Unavailable(f"Another turfwatch command has held {home} for ten minutes.") from None
            if progress:
                progress("Waiting for another turfwatch command", 0, None)
            continue
        try:
            service.progress = progress or service.progress
            drain_spool(service)
            yield LocalClient(service, service.local_caller(local or local_identity()))
            service.analyst.finish()
        finally:
            service.close()
        return
    yield client
