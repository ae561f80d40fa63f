"""Which repository a path belongs to, found from the file system alone."""

import os
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import Path

from ..intake.checkout import MAX_PATH, is_within
from ..intake.checkout import find_checkout as find_working_tree
from ..intake.files import read_file
from ..intake.marks import CONNECTED, CONNECTED_AT
from ..intake.paths import real_path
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

    @property
    def moved_from(self) -> str | None:
        """Where the repository was when it was connected, if it is there no longer."""
        text = os.fsdecode(read_file(self.common_dir / CONNECTED, 2 * MAX_PATH) or b"")
        path = text.partition(CONNECTED_AT)[2].removesuffix("\n")
        return path if path and not is_repository(path) else None


def is_repository(path: str) -> bool:
    """Whether this very folder is the top of a working tree, or a bare repository."""
    return os.path.exists(f"{path}/.git") or os.path.isfile(f"{path}/HEAD")


def find_checkout(path: str | Path) -> Checkout | None:
    """The working tree or the bare repository that holds a file or folder, whichever is nearer."""
    tree = find_working_tree(str(path))
    try:
        start = Path(real_path(str(path)[:MAX_PATH]))
    except ValueError:
        return None
    for folder in dropwhile(lambda folder: not os.path.isdir(folder), (start, *start.parents)):
        if tree and str(folder) == tree.root:
            return Checkout(folder, Path(real_path(tree.common_dir)))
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
        real = os.path.join(real_path(os.path.dirname(whole)), os.path.basename(whole))
        return real[len(top) :] if real.startswith(top) else whole


class Places:
    """Names the repository and the working tree that hold a folder."""

    def __init__(self, config: Config) -> None:
        self._names = {
            checkout.common_dir: repo.name for repo in config.repos if (checkout := find_checkout(repo.path))
        }
        self._names_by_path = {repo.path: repo.name for repo in config.repos}
        self._found: dict[str, Place] = {}
        self._gone: dict[str, Checkout] = {}

    def note(self, worktree: object, git_folder: object) -> None:
        """Learn from a hook's record whose working tree it ran in. That may have been removed since."""
        if isinstance(worktree, str) and isinstance(git_folder, str) and not is_repository(worktree):
            self._gone[worktree] = Checkout(Path(worktree), Path(real_path(git_folder)))
            self._found = {key: place for key, place in self._found.items() if not is_within(key, worktree)}

    def gone(self, folder: str) -> Checkout | None:
        """The removed working tree that held a folder."""
        roots = [root for root in self._gone if is_within(folder, root) and not is_repository(root)]
        return self._gone[max(roots, key=len)] if roots else None

    def _watched_name(self, checkout: Checkout) -> str | None:
        by_path = self._names_by_path.get
        return (
            self._names.get(checkout.common_dir)
            or by_path(str(checkout.main))
            or by_path(checkout.moved_from or "")
        )

    def _place(self, checkout: Checkout) -> Place:
        """A submodule that is not watched on its own is part of the repository that holds it."""
        inner: Checkout | None = checkout
        while inner:
            if name := self._watched_name(inner):
                return Place(name, str(inner.root))
            tree = find_working_tree(str(inner.root))
            outer = tree.superproject() if tree and tree.root == str(inner.root) else None
            inner = find_checkout(outer.root) if outer else None
        return Place(checkout.folder_name, str(checkout.root))

    def of(self, folder: str) -> Place:
        if known := self._found.get(folder):
            return known
        if checkout := self.gone(folder) or find_checkout(folder):
            self._found[folder] = self._place(checkout)
            return self._found[folder]
        # A recording from another machine: its working folder is the best guess at the repository.
        return Place(None if os.path.isdir(folder) else os.path.basename(folder.rstrip("/")) or None, folder)
