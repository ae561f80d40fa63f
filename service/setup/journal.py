"""What `init` must remember so that it can be repeated and undone. It holds no copy of anyone's settings."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ...schemas.errors import BadInput
from ..moving import moved
from .files import write_through_link


@dataclass
class Journal:
    repos: list[str] = field(default_factory=list)
    """The connected repositories."""
    token: str | None = None
    """The ingest token that is in the clients' settings."""
    token_id: str | None = None
    """Set if `init` made that token, and `uninstall` is to revoke it."""
    endpoint: str | None = None
    """The server for telemetry, if the user named one."""
    found: dict[str, list[list[str]]] = field(default_factory=dict)
    """For each file or folder that we changed, the keys there before us. `[]` is the file itself."""
    blank: dict[str, str] = field(default_factory=dict)
    """Settings files that held nothing but this white space."""

    made: list[str] = field(default_factory=list)
    """Folders above a file's own that we had to make."""

    @classmethod
    def load(cls, home: Path) -> "Journal":
        try:
            saved = json.loads(_path(home).read_bytes())
            return cls(**{key: saved[key] for key in cls.__dataclass_fields__ if key in saved})
        except FileNotFoundError:
            return cls()
        except (OSError, ValueError, TypeError) as error:
            raise BadInput(
                f"Cannot read {_path(home)}: {error}. Remove it and run `turfwatch init` again."
            ) from None

    def save(self, home: Path) -> None:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_through_link(_path(home), json.dumps(asdict(self), indent=1).encode(), 0o600)

    @staticmethod
    def delete(home: Path) -> None:
        _path(home).unlink(missing_ok=True)

    def move(self, old: str, new: str) -> None:
        """A connected repository is now in another folder."""
        self.repos = list(dict.fromkeys(moved(self.repos, old, new)))
        self.made = list(moved(self.made, old, new))
        self.found, self.blank = moved(self.found, old, new), moved(self.blank, old, new)

    def note_found(self, path: Path, keys: tuple[str, ...] = ()) -> None:
        if not self.was_found(path, keys):
            self.found.setdefault(str(path), []).append(list(keys))

    def was_found(self, path: Path, keys: tuple[str, ...] = ()) -> bool:
        return list(keys) in self.found.get(str(path), [])

    def forget(self, path: Path) -> None:
        self.found.pop(str(path), None)
        self.blank.pop(str(path), None)


def _path(home: Path) -> Path:
    return home / "setup.json"
