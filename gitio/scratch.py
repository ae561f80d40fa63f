"""Git that writes. Only for the scratch repositories of the demo and of tests, never for a watched one."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from .runner import GitError, config_variables

_SETTINGS = {
    "user.name": "operator",
    "user.email": "operator@example.org",
    "init.defaultBranch": "main",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "core.fsync": "none",
}


def run(folder: Path, *args: str, at: int, env: Mapping[str, str] | None = None, check: bool = True) -> str:
    """Run git as of a time (microseconds), untouched by the user's own configuration."""
    date = f"@{at // 1_000_000} +0000"
    variables = {
        "PATH": os.environ.get("PATH", os.defpath),
        "HOME": str(folder),
        "LC_ALL": "C",
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_EDITOR": "true",
        "GIT_AUTHOR_DATE": date,
        "GIT_COMMITTER_DATE": date,
        **config_variables(_SETTINGS),
    }
    try:
        done = subprocess.run(
            ["git", *args],
            cwd=folder,
            env={**variables, **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
    except FileNotFoundError as error:
        raise GitError(f"Cannot run git in {folder}: {error.filename} is not there.") from None
    if check and done.returncode:
        raise GitError(
            f"git {args[0]} failed: {(done.stderr or done.stdout).decode(errors='replace').strip()}"
        )
    return done.stdout.decode(errors="replace").strip()
