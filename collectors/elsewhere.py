"""Which repository a folder belongs to when the folder is not on this machine, or is gone.

The evidence, best first: a remote's address, files that a watched repository tracks, commits that it has,
and the names that tools give to worktrees.
"""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from itertools import islice

import orjson

from ..gitio.runner import Git, decode
from ..intake.checkout import MAX_PATH, is_within
from ..intake.paths import account_of, posix_path
from ..schemas.config import Config
from ..schemas.errors import TurfwatchError
from ..schemas.times import parse_time
from .clients.known import respelled
from .documents import Document
from .places import Place, find_checkout

SURVEYED = 1 << 19
"""Bytes of each transcript."""
_MOST_PATHS, _MOST_HASHES, _MANY_FILES = 200, 20, 12
_FIELDS = {
    name: re.compile(rf'"{name}": ?("(?:[^"\\]|\\.){{1,1000}}+")')
    for name in ("cwd", "file_path", "repository_url", "commit_hash", "timestamp")
}
_SHORT_HASH = re.compile(r"(?:\\n|\[[\w/.-]{1,100} )([0-9a-f]{7,12})\]? [A-Za-z]")
_WINDOWS_HOME = re.compile(r"[A-Za-z]:(?:\\\\|/)Users(?:\\\\|/)([\w.-]{1,40})")
_WORKTREES = re.compile(r"(.*?)[._-]{0,2}(?:worktrees?|workspaces)|\.trees")


class _Watched:
    """What a watched repository can be recognised by."""

    def __init__(self, name: str, git: Git) -> None:
        self.name, self.git = name, git

    @cached_property
    def files(self) -> frozenset[str]:
        head = self.git.resolve("HEAD")
        listed = self.git.objects.run("ls-tree", "-rz", "--name-only", head) if head else b""
        return frozenset(decode(listed).split("\0"))

    @cached_property
    def remotes(self) -> set[str]:
        settings = self.git.text("config", "--get-regexp", r"^remote\..*\.url$", ok=(0, 1))
        return {remote_address(line.partition(" ")[2]) for line in settings.splitlines()}


class _Seen:
    """What the sessions that began in one folder went on to name."""

    def __init__(self) -> None:
        self.paths: set[str] = set()
        self.hashes: dict[str, None] = {}
        self.remote: str | None = None


class Elsewhere:
    def __init__(self, config: Config, repo: str | None = None) -> None:
        self._config = config
        self._repo = repo
        """The operator's own word for all of them."""
        self._roots: dict[str, Place] = {}
        self._accounts: dict[str, str] = {}
        self._sure: set[str] = set()
        """The checkouts that are certainly a watched repository's."""

    @cached_property
    def _watched(self) -> list[_Watched]:
        found = []
        for repo in self._config.repos:
            if repo.name and (checkout := find_checkout(repo.path)):
                with suppress(TurfwatchError):
                    found.append(_Watched(repo.name, Git(checkout.root)))
        return found

    def hosted_as(self, path: str) -> str:
        """The name of the repository that a hosting service calls `owner/name`, watched or not."""
        ending, name = f"/{path}".lower(), path.rpartition("/")[2]
        with suppress(TurfwatchError):
            for one in self._watched:
                if any(address.lower().endswith(ending) for address in one.remotes):
                    return one.name
            if any(one.name == name and one.remotes for one in self._watched):
                return path  # it only shares its name with one of ours
        return name

    def survey(self, transcripts: Iterable[Document]) -> dict[str, int]:
        """Learn the checkouts in which these sessions worked. Returns when each file begins, by its name."""
        seen: dict[str, _Seen] = defaultdict(_Seen)
        starts = {}
        for document in transcripts:
            with suppress(TurfwatchError, ValueError, OverflowError):  # reading it in full names the fault
                starts[document.name] = self._take(respelled(document.start(SURVEYED)), seen)
        for folder in sorted(seen, key=len):
            with suppress(TurfwatchError):
                if not find_checkout(folder) and (place := self._recognise(folder, seen[folder])):
                    self._roots.setdefault(place.worktree, place)
                    if not _is_too_wide(place.worktree) and self._is_sure(place, seen[folder]):
                        self._sure.add(place.worktree)
        return starts

    def is_watched(self, folder: str) -> bool:
        """Whether a surveyed folder was beyond doubt a checkout of a watched repository. A name alone never shows that."""
        return any(is_within(folder, root) for root in self._sure)

    def _is_sure(self, place: Place, seen: _Seen) -> bool:
        if (watched := next((one for one in self._watched if one.name == place.repo), None)) is None:
            return False
        if seen.remote and remote_address(seen.remote) in watched.remotes:
            return True
        if watched.git.objects.sizes(list(seen.hashes), "commit"):
            return True
        # Projects that began from one template share their first files, so those alone must be many.
        below = [path[len(place.worktree) + 1 :] for path in seen.paths if is_within(path, place.worktree)]
        known = sum(path in watched.files for path in below)
        named = watched.name in re.split(r"[/.]", place.worktree)
        return not seen.remote and 2 * known >= len(below) and known >= (2 if named else _MANY_FILES)

    def _take(self, text: str, seen: dict[str, _Seen]) -> int:
        fields: dict[str, list[str]] = {}
        for name, pattern in _FIELDS.items():
            found = islice(pattern.finditer(text), None if name == "file_path" else 1)
            fields[name] = [posix_path(orjson.loads(one)) for one in dict.fromkeys(one[1] for one in found)]
        for folder in fields["cwd"]:
            one = seen[folder[:MAX_PATH].replace("\0", "")]
            one.paths.update(fields["file_path"][:_MOST_PATHS])
            one.remote = one.remote or next(iter(fields["repository_url"]), None)
            if len(one.hashes) < _MOST_HASHES:
                hashes = [*filter(str.isalnum, fields["commit_hash"]), *_SHORT_HASH.findall(text)]
                one.hashes |= dict.fromkeys(hashes[:_MOST_HASHES])
            if not account_of(folder) and (home := _WINDOWS_HOME.search(text)):
                self._accounts.setdefault(folder, home[1])
        return parse_time(fields["timestamp"][0]) if fields["timestamp"] else 0

    def _recognise(self, folder: str, seen: _Seen) -> Place | None:
        by_files = self._by_files(folder, seen.paths)
        root = by_files.worktree if by_files else folder
        address = seen.remote and remote_address(seen.remote)
        if same := next((one for one in self._watched if address and address in one.remotes), None):
            return Place(same.name, root)
        if by_files:
            return by_files
        for one in self._watched:
            if one.git.objects.sizes(list(seen.hashes), "commit"):
                return Place(one.name, self._known(folder).worktree)
        return Place(address.rpartition("/")[2], root) if address else None

    def _by_files(self, folder: str, paths: set[str]) -> Place | None:
        """The folder at or above this one from which most of the named files are a watched repository's."""
        votes: Counter[Place] = Counter()
        root = folder
        while len(root) > 1:
            below = [path[len(root) + 1 :] for path in paths if path.startswith(f"{root}/")]
            for one in self._watched if below else ():
                # Any project has a README.md and a src/index.ts, so a deeper path counts for more.
                depths = [path.count("/") for path in below if path in one.files]
                if sum(depths) >= 3 and 3 * len(depths) >= len(below):
                    votes[Place(one.name, root)] = len(depths)
            root = posixpath.dirname(root)
        return next((place for place, _ in votes.most_common(1)), None)

    def place(self, folder: str) -> Place:
        """The checkout that holds a session's working folder."""
        place = self._known(folder)
        if len(self._roots) < 10_000:
            self._roots.setdefault(place.worktree, place)
        return Place(self._repo, place.worktree) if self._repo else place

    def holding(self, folder: str) -> Place | None:
        """The same, but only inside a checkout that is known already."""
        return self.place(folder) if self._above(folder) else None

    def account(self, folder: str) -> str | None:
        """The user whose checkout it is, where only other paths of the session show that."""
        return next((name for root, name in self._accounts.items() if is_within(folder, root)), None)

    def _above(self, folder: str) -> Place | None:
        while folder not in self._roots and len(folder) > 1:
            folder = folder.rpartition("/")[0]
        return self._roots.get(folder)

    def _known(self, folder: str) -> Place:
        above = self._above(folder)
        # A session that began in a home or a folder of projects does not make one repository of all below it.
        if above is None or (above.worktree != folder and _is_too_wide(above.worktree)):
            return Place(self._name(folder), folder)
        names = folder[len(above.worktree) :].split("/")
        for at, name in enumerate(names[:-1]):
            if _WORKTREES.fullmatch(name) and "." in (name[0], names[at - 1][:1]):
                return Place(above.repo, above.worktree + "/".join(names[: at + 2]))
        return above

    def _name(self, folder: str) -> str | None:
        """A repository's name, from the path of one of its checkouts."""
        names = [name for name in folder.split("/") if name]
        watched = {repo.name for repo in self._config.repos}
        for at, name in enumerate(names[:-1]):
            if marker := _WORKTREES.fullmatch(name):
                return next(filter(watched.__contains__, names), None) or _worktree_owner(
                    names, at, marker[1]
                )
        return names[-1] if names else None


def _worktree_owner(names: list[str], at: int, prefix: str | None) -> str:
    """The repository of a worktree whose path has a folder of worktrees at this place."""
    if prefix:  # shop.worktrees/tax
        return prefix
    above = names[: at - (at > 0 and names[at - 1].startswith("."))]
    inside_a_checkout = "." in (names[at][0], names[at - 1][0]) and not _is_too_wide("/" + "/".join(above))
    if inside_a_checkout:  # shop/.worktrees/2, shop/.claude/worktrees/tax
        return above[-1]
    # A tool's own folder: .codex/worktrees/4af4/shop, conductor/workspaces/shop/lisbon
    return next((name for name in names[at + 1 :] if not re.match(r"[0-9a-f]{4,}(-|$)", name)), names[-1])


def _is_too_wide(folder: str) -> bool:
    return folder == "/" or account_of(folder) == posixpath.basename(folder)


def remote_address(url: str) -> str:
    """`github.com/acme/shop` for every spelling of that remote."""
    bare = re.sub(r"^(?:\w+://)?(?:[^@/]*@)?", "", url.strip())
    return bare.replace(":", "/").removesuffix("/").removesuffix(".git")
