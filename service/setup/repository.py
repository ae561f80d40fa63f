"""What set-up needs to know about a repository."""

import os
from dataclasses import dataclass
from pathlib import Path

from ...collectors.places import Checkout, find_checkout
from ...gitio.layout import linked_worktrees
from ...gitio.runner import Git
from ...intake.marks import CHAIN_FOLDER, CONNECTED
from ...schemas.errors import BadInput

_CONFIG_VARIABLES = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")


@dataclass(frozen=True)
class Repository:
    root: Path
    """The main working tree, or the bare repository."""
    common_dir: Path

    @classmethod
    def at(cls, path: Path) -> "Repository":
        if not path.exists():
            raise BadInput(f"{path} does not exist.")
        if not (checkout := find_checkout(path)):
            raise BadInput(f"{path} is not a git repository.")
        git = Git(checkout.root)
        return cls(checkout.main if git.git_dir != git.common_dir else checkout.root, git.common_dir)

    @property
    def marker(self) -> Path:
        return self.common_dir / CONNECTED

    @property
    def moved_from(self) -> str | None:
        return Checkout(self.root, self.common_dir).moved_from

    def worktrees(self) -> list[Path]:
        """The working trees that exist, the main one first."""
        git = Git(self.root)
        bare = git.bare or git.text("config", "--type=bool", "core.bare", ok=(0, 1)) == "true"
        linked = [one.root for one in linked_worktrees(self.common_dir) if one.present]
        return linked if bare else [self.root, *linked]

    def check_own_files(self) -> None:
        """We write our files in the git folder through links, as we do a user's settings. So none may be one."""
        ours = self.marker.parent
        for path in (ours, *ours.glob("*"), *ours.glob(f"{CHAIN_FOLDER}/*")):
            if path.is_symlink():
                raise BadInput(f"{path} is a link, which turfwatch did not make; remove it.")

    def settings(self, worktree: Path | None, pattern: str, *options: str) -> list[tuple[str, str]]:
        """Each key that matches, with its value, in the order that git reads them."""
        env = {name: os.environ[name] for name in _CONFIG_VARIABLES if name in os.environ}
        asked = ("config", "-z", "--show-scope", *options, "--get-regexp", pattern)
        words = os.fsdecode(Git(worktree or self.root).run(*asked, ok=(0, 1), env=env)).split("\0")
        entries = (entry for scope, entry in zip(words[::2], words[1::2], strict=False) if scope != "command")
        return [(key, value) for key, _, value in (entry.partition("\n") for entry in entries)]

    def hooks_paths(self, worktree: Path | None = None) -> list[str]:
        """Every value of `core.hooksPath`. The last one counts."""
        return [value for _, value in self.settings(worktree, r"^core\.hookspath$", "--type=path")]

    def hooks_folder(self, worktree: Path | None = None, *, ours_too: bool = False) -> Path:
        """Where git looks for hooks, or would but for us."""
        paths = [path for path in self.hooks_paths(worktree) if ours_too or Path(path).name != CHAIN_FOLDER]
        return (worktree or self.root) / (paths[-1] or os.devnull) if paths else self.common_dir / "hooks"


def is_tracked(worktree: Path, path: Path) -> bool:
    """Whether git tracks a file, or anything that it is reached through."""
    relative = path.relative_to(worktree)
    listed = Git(worktree).run("ls-files", "-z", "--", relative.parts[0]).split(b"\0")
    return any(os.fsencode(part) in listed for part in (relative, *relative.parents))
