"""Where a checkout stands, read from git's files.

Running git would double the cost of the hook, so it is asked only about a reftable, which is not text.
"""

import os

from .files import read_file, read_text
from .marks import CONNECTED
from .paths import real_path

MAX_PATH = 4096
"""No system opens a longer path, and following one takes time by the square of its length."""

_MAX_PACKED_REFS = 64 * 1024 * 1024
_LOG_TAIL = 16384


class Checkout:
    __slots__ = ("common_dir", "git_dir", "root")

    def __init__(self, root: str, git_dir: str) -> None:
        self.root = root
        self.git_dir = git_dir
        self.common_dir = os.path.normpath(os.path.join(git_dir, read_text(f"{git_dir}/commondir")))

    def is_own(self) -> bool:
        """Whether the repository is this folder's. A `.git` file or link can name any on the machine."""
        git_dir, common = os.path.realpath(self.git_dir), os.path.realpath(self.common_dir)
        if git_dir != common:  # a linked worktree, which its repository must list
            listed = os.path.realpath(os.path.join(git_dir, read_text(f"{git_dir}/gitdir")))
            ours = listed == os.path.join(self.root, ".git") or not os.path.exists(listed)  # or was moved
            return ours and os.path.dirname(git_dir) == f"{common}/worktrees"
        if is_within(common, self.root):
            return True
        settings = self._settings()
        if "worktree" in settings:  # a submodule
            return os.path.realpath(os.path.join(common, settings["worktree"])) == self.root
        # `git init --separate-git-dir` leaves no way back. It is ours if it is nobody else's.
        return os.path.basename(common) != ".git" and settings.get("bare") != "true"

    def _settings(self) -> "dict[str, str]":
        """The repository's configuration by key alone, with no regard to sections."""
        lines = os.fsdecode(read_file(f"{self.common_dir}/config") or b"").replace("\0", "").splitlines()
        pairs = (line.partition("=") for line in lines)
        return {key.strip().lower(): value.strip(' \t"') for key, _, value in pairs}

    def object_format(self) -> str:
        return "sha256" if self._settings().get("objectformat") == "sha256" else "sha1"

    def is_connected(self) -> bool:
        """A submodule is connected with the repository that holds it."""
        if os.path.exists(f"{self.common_dir}/{CONNECTED}"):
            return True
        outer = self.superproject()
        return outer is not None and outer.is_connected()

    def superproject(self) -> "Checkout | None":
        """The checkout whose `.gitmodules` lists this one."""
        outer = find_checkout(os.path.dirname(self.root)) if self.root != "/" else None
        return outer if outer and self.root in outer.submodules() else None

    def submodules(self) -> "list[str]":
        lines = os.fsdecode(read_file(f"{self.root}/.gitmodules") or b"").splitlines()
        pairs = (line.partition("=") for line in lines)
        paths = (value.strip(' \t"') for key, _, value in pairs if key.strip().lower() == "path")
        return [os.path.normpath(os.path.join(self.root, path)) for path in paths]

    def _has_reftable(self) -> bool:
        return os.path.isdir(f"{self.common_dir}/reftable")

    def _ask_git(self, *words: str) -> "list[str]":
        """The lines that git prints, or none if it fails. No command that is asked starts another program."""
        import subprocess

        path = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
        env = {"PATH": path, "GIT_DIR": self.git_dir, "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
        try:
            done = subprocess.run(["git", *words], env=env, capture_output=True, timeout=2, check=True)
        except (OSError, subprocess.SubprocessError):
            return []
        return done.stdout.decode(errors="replace").splitlines()

    def head(self) -> "tuple[str | None, str | None]":
        """The commit and the branch. Either is None when there is none."""
        if self._has_reftable():
            found = self._ask_git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
            commit, ref = found if len(found) == 2 else ("", "".join(self._ask_git("symbolic-ref", "HEAD")))
            return _commit(commit), ref.removeprefix("refs/heads/") if ref.startswith("refs/") else None
        head = read_text(f"{self.git_dir}/HEAD")
        if not head.startswith("ref:"):
            return _commit(head), None
        ref = head[4:].strip()
        if not ref.startswith("refs/") or ".." in ref:
            return None, None
        return self._resolve(ref), ref.removeprefix("refs/heads/")

    def _resolve(self, ref: str) -> "str | None":
        if loose := read_text(f"{self.common_dir}/{ref}"):
            return _commit(loose)
        packed = read_file(f"{self.common_dir}/packed-refs", _MAX_PACKED_REFS, follow=False) or b""
        end = packed.find(b" " + os.fsencode(ref) + b"\n")
        return _commit(os.fsdecode(packed[packed.rfind(b"\n", 0, end) + 1 : end])) if end > 0 else None

    def picked(self) -> "str | None":
        """The commit that is being cherry-picked."""
        if self._has_reftable():
            return _commit("".join(self._ask_git("rev-parse", "--verify", "CHERRY_PICK_HEAD")))
        return _commit(read_text(f"{self.git_dir}/CHERRY_PICK_HEAD"))

    def moves(self, count: int) -> "list[list[str]]":
        """The last moves of HEAD, oldest first, each as old commit, new commit and reason."""
        moves = []
        if self._has_reftable():
            asked = ("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", f"-{count + 1}")
            for new, _, message in (line.partition(" ") for line in reversed(self._ask_git(*asked))):
                moves.append([moves[-1][1] if moves else "0" * len(new), new, _reason(message)])
            return moves[-count:]
        log = read_file(f"{self.git_dir}/logs/HEAD", _LOG_TAIL, start=-_LOG_TAIL, follow=False) or b""
        for line in log.split(b"\n")[-count - 1 :]:
            facts, _, message = line.decode(errors="replace").partition("\t")
            old, _, rest = facts.partition(" ")
            new = rest.partition(" ")[0]
            if _commit(old) and _commit(new):
                moves.append([old, new, _reason(message)])
        return moves


def _reason(message: str) -> str:
    """`commit (amend)` from `commit (amend): Fix the tax`. The rest may hold a remote's address."""
    action, _, detail = message.partition(": ")
    verb = action.partition(" ")[0]
    if detail.lower().startswith("fast-forward") and verb != "commit":
        return "fast-forward"
    return f"{verb} {action[action.rindex('(') :]}" if action.endswith(")") and " (" in action else verb


def _commit(text: str) -> "str | None":
    return text if len(text) in (40, 64) and not text.strip("0123456789abcdef") else None


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(folder.rstrip("/") + "/")


def checkout_at(folder: str) -> "Checkout | None":
    """What the `.git` in a folder says, which is not yet to be believed: see `Checkout.is_own`."""
    marker = os.path.join(folder, ".git")
    if os.path.isfile(f"{marker}/HEAD"):
        return Checkout(folder, marker)
    if (link := read_text(marker)).startswith("gitdir:"):
        return Checkout(folder, os.path.normpath(os.path.join(folder, link[7:].strip())))
    return None


def find_checkout(path: str) -> "Checkout | None":
    """The working tree that holds a file or folder."""
    try:
        folder = real_path(path[:MAX_PATH])
    except (OSError, ValueError):
        return None
    while (checkout := checkout_at(folder)) is None:
        folder, last = os.path.split(folder)
        if not last:
            return None
    return checkout if checkout.is_own() else None
