"""Which repository a path belongs to, found from the file system alone."""

import os
from dataclasses import dataclass
from pathlib import Path

from ..intake.checkout import MAX_PATH
from ..intake.checkout import find_checkout as find_working_tree
from ..schemas.config import Config


@dataclass(frozen=True)
class Checkout:
    root: Path
    """The top of the working tree, or the bare repository itself."""
    common_dir: Path
    """The git folder that all worktrees of the repository share."""

    @property
    def main(self) -> Path:
        """The main working tree, or the bare repository."""
        if "/.git/modules/" in str(self.common_dir):
            return self.root  # a submodule, whose git folder lies inside its parent's
        return self.common_dir.parent if self.common_dir.name in (".git", ".bare") else self.common_dir

    @property
    def folder_name(self) -> str:
        return self.main.name.removesuffix(".git")


def find_checkout(path: str | Path) -> Checkout | None:
    """The working tree or the bare repository that holds a file or folder, whichever is nearer."""
    tree = find_working_tree(str(path))
    try:
        start = Path(os.path.realpath(str(path)[:MAX_PATH]))
    except ValueError:
        return None
    for folder in (start, *start.parents):
        if tree and str(folder) == tree.root:
            return Checkout(folder, Path(os.path.realpath(tree.common_dir)))
        if os.path.isfile(folder / ".git") or os.path.isfile(folder / ".git" / "HEAD"):
            return None  # it leads to a repository that is not this folder's
        if folder.name != ".git" and os.path.isfile(folder / "HEAD") and os.path.isdir(folder / "objects"):
            return Checkout(folder, folder)
    return None


@dataclass(frozen=True)
class Place:
    repo: str | None
    worktree: str

    def relative(self, path: str, cwd: str | None = None) -> str:
        """The path from the top of the working tree. A path outside it stays absolute."""
        whole = os.path.normpath(os.path.join(cwd or self.worktree, path))
        top = self.worktree.rstrip("/") + "/"
        if whole.startswith(top):
            return whole[len(top) :] or "."
        if len(whole) > MAX_PATH or "\0" in whole:
            return whole
        real = os.path.join(os.path.realpath(os.path.dirname(whole)), os.path.basename(whole))
        return real[len(top) :] if real.startswith(top) else whole


class Places:
    """Names the repository and the working tree that hold a folder."""

    def __init__(self, config: Config) -> None:
        self._names = {
            checkout.common_dir: repo.name for repo in config.repos if (checkout := find_checkout(repo.path))
        }
        self._found: dict[str, Place] = {}

    def of(self, folder: str) -> Place:
        if known := self._found.get(folder):
            return known
        if checkout := find_checkout(folder):
            name = self._names.get(checkout.common_dir) or checkout.folder_name
            self._found[folder] = Place(name, str(checkout.root))
            return self._found[folder]
        # A recording from another machine: its working folder is the best guess at the repository.
        return Place(None if os.path.isdir(folder) else os.path.basename(folder.rstrip("/")) or None, folder)
