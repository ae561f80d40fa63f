"""Where a GitHub host's API is, and which token is its own."""

import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

from ...schemas.errors import BadInput
from ..texts import decode

PUBLIC = "github.com"
_NAME = re.compile(r"[a-z0-9]([a-z0-9.-]*[a-z0-9])?(:\d{1,5})?")
_LOOPBACK = re.compile(r"http://(localhost|127\.0\.0\.1|\[::1\])(:\d{1,5})?")
_LONGEST_TOKEN = 4096


def host_named(given: str) -> str:
    """`HOST[:PORT]`. Only a loopback address may go without TLS, and keeps its `http://`."""
    host = given.strip().lower().removeprefix("https://").removesuffix("/")
    if not (_NAME.fullmatch(host) or _LOOPBACK.fullmatch(host)):
        raise BadInput(
            "The host must be a name like github.example.com, since a token is sent only over https."
        )
    return PUBLIC if host in (f"api.{PUBLIC}", f"www.{PUBLIC}") else host


def _is_cloud(host: str) -> bool:
    return host == PUBLIC or host.endswith(".ghe.com")


def api_of(host: str) -> str:
    if _is_cloud(host):
        return f"https://api.{host}"
    return f"{host if '://' in host else f'https://{host}'}/api/v3"


def token_for(host: str, file: str | None) -> str:
    """From the file if one is named; else from the variables that `gh` reads for this host, or from `gh`."""
    kind = "TOKEN" if _is_cloud(host) else "ENTERPRISE_TOKEN"
    if file:
        origin, token = file, _from_file(file)
    elif name := next((name for name in (f"GH_{kind}", f"GITHUB_{kind}") if os.environ.get(name)), None):
        origin, token = f"${name}", os.environ[name].strip()
    elif token := _from_gh(host):
        origin = "The answer of `gh auth token`"
    else:
        raise BadInput(
            f"There is no token for {host}: run `gh auth login`, set GH_{kind}, or connect with --token-file."
        )
    if not re.fullmatch(r"[\w.~+/=-]+", token, re.ASCII):
        raise BadInput(f"{origin} does not hold a token and nothing else.")
    return token


def _from_file(file: str) -> str:
    try:
        with Path(file).open("rb") as opened:
            return decode(opened.read(_LONGEST_TOKEN)).strip()
    except OSError as error:
        # The name is left out, in case the token itself was typed for it.
        raise BadInput(f"The token's file cannot be read: {error.strerror}.") from None


def _from_gh(host: str) -> str:
    command = ["gh", "auth", "token", "--hostname", host.removeprefix("http://")]
    with suppress(OSError, subprocess.SubprocessError):
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=10, check=True)
        return decode(done.stdout).strip()
    return ""
