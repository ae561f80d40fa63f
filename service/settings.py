"""Reading `config.toml`, and the list of repositories that commands have been pointed at."""

import json
import os
from pathlib import Path

from pydantic import ValidationError

from ..collectors.places import Checkout, find_checkout
from ..collectors.texts import decode, parse_toml
from ..intake.atomic import write_atomically
from ..schemas.config import Config
from ..schemas.config.repos import RepoConfig
from ..schemas.errors import BadInput, TooLarge
from ..schemas.fields import explain
from .github_connections import Connections


def parse_config(text: str, name: str) -> Config:
    try:
        return Config.model_validate(parse_toml(text, name))
    except TooLarge as error:  # as any other faulty file, so that the last good one stays in force
        raise BadInput(str(error)) from None
    except ValidationError as error:
        raise BadInput(f"{name}: {explain(error).rstrip('.')}.") from None


def require_checkout(path: str | Path) -> Checkout:
    if not os.path.exists(path):
        raise BadInput(f"{path} does not exist.")
    if (checkout := find_checkout(path)) is None:
        raise BadInput(f"{path} is not a git repository.")
    return checkout


class Settings:
    """The configuration of one home, with every path made absolute and every repository named."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.file = home / "config.toml"
        self._remembered = home / "repos.json"
        self.github = Connections(home)
        self._stamp: object = None
        self.text = ""
        self.config = Config()
        self.reload()

    def reload(self) -> bool:
        """Read the files again if they changed. A faulty file raises once, and the last good one stays in force."""
        stamp = [_stamp(self.file), _stamp(self._remembered), _stamp(self.github.file)]
        if stamp == self._stamp:
            return False
        self._stamp = stamp
        try:
            text = decode(self.file.read_bytes()) if stamp[0] else ""
        except OSError as error:
            raise BadInput(f"Cannot read {self.file}: {error.strerror}.") from None
        self.config, self.text = self.complete(parse_config(text, str(self.file))), text
        self.github.load()
        return True

    def complete(self, config: Config) -> Config:
        return config.model_copy(
            update={
                "repos": self._repos(config),
                "flags": [
                    flag.model_copy(update={"path": self._absolute(flag.path)}) for flag in config.flags
                ],
                "buses": [
                    bus
                    if "://" in bus.source
                    else bus.model_copy(update={"source": self._absolute(bus.source)})
                    for bus in config.buses
                ],
            }
        )

    def remember(self, path: str | Path) -> RepoConfig:
        """Watch the repository that holds this path from now on."""
        main = str(require_checkout(path).main)
        self.reload()
        if not any(repo.path == main for repo in self.config.repos):
            named = self._repos(Config(repos=[*self.config.repos, RepoConfig(path=main)]))
            names = self._names() | {main: next(repo.name for repo in named if repo.path == main)}
            write_atomically(self._remembered, json.dumps(names, indent=2))
            self.reload()
        return next(repo for repo in self.config.repos if repo.path == main)

    def remembered(self) -> list[RepoConfig]:
        """The watched repositories that commands were pointed at."""
        names = self._names()
        return [repo for repo in self.config.repos if repo.path in names]

    def move(self, old: str, new: str) -> None:
        names = {new if path == old else path: name for path, name in self._names().items()}
        write_atomically(self._remembered, json.dumps(names, indent=2))

    def forget(self, path: str | Path) -> bool:
        """Stop watching a remembered repository. What is on record stays."""
        names = self._names()
        checkout = find_checkout(path) if os.path.abspath(path) not in names else None
        if names.pop(str(checkout.main) if checkout else os.path.abspath(path), None) is None:
            return False
        write_atomically(self._remembered, json.dumps(names, indent=2))
        return True

    def _names(self) -> dict[str, str | None]:
        try:
            return dict(json.loads(self._remembered.read_bytes())) if self._remembered.exists() else {}
        except (ValueError, TypeError):
            raise BadInput(
                f"{self._remembered} is damaged; delete it and scan each repository again."
            ) from None

    def _absolute(self, path: str) -> str:
        return os.path.normpath(self.home / os.path.expanduser(path))

    def _repos(self, config: Config) -> list[RepoConfig]:
        remembered = self._names()
        repos: dict[str, RepoConfig] = {}
        for repo in [*config.repos, *(RepoConfig(path=path) for path in remembered)]:
            path = self._absolute(repo.path)
            if os.path.isdir(path) and (checkout := find_checkout(path)):
                path = str(checkout.main)
            if path in repos:
                continue
            name = repo.name or remembered.get(path)
            if name is None:
                # Two repositories may have folders of the same name; the later one takes its parent's too.
                taken = {other.name for other in repos.values()} | set(remembered.values())
                folder = Path(path).name.removesuffix(".git")
                name = next(n for n in (folder, f"{Path(path).parent.name}/{folder}", path) if n not in taken)
            repos[path] = repo.model_copy(update={"path": path, "name": name})
        return list(repos.values())


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino
