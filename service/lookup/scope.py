"""From the paths that someone types to patterns from a repository's root. What could cover nothing is refused."""

import os
import re
from collections.abc import Iterator
from typing import Annotated, NamedTuple

from pydantic import Field

from ...analysis.index.sessions.queries import working_above
from ...analysis.parsing import patterns
from ...collectors.places import Place, find_checkout
from ...schemas.errors import BadInput
from ...schemas.limits import MAX_PATTERNS
from ..operation import Request
from .names import require_repo

_OTHER_SYSTEMS_ROOTS = ("Users", "Volumes", "home")
"""A command may come from a machine whose top folders are not this one's."""

Cwd = Annotated[str | None, Field(description="The folder in which the paths were typed.")]


class Scope(NamedTuple):
    repo: str | None
    paths: list[str]


def place_of(request: Request, path: str | None) -> Place | None:
    """The checkout of a watched repository that holds a path."""
    checkout = find_checkout(path) if path else None
    repos = (one for one in request.service.config.repos if checkout and one.path == str(checkout.main))
    return next((Place(one.name, str(checkout.root)) for one in repos if checkout), None)


def scope_of(
    request: Request, typed: list[str], repo: str | None, cwd: str | None, *, outside: bool = False
) -> Scope:
    """For an act. With `outside`, a path may lie outside every repository, as a user's settings do."""
    require_repo(request, repo)
    reader = _Reader(request, repo, cwd, outside)
    paths = [reader.pattern(word) for text in typed for word in reader.words(text)]
    if len(paths) > MAX_PATTERNS:
        raise BadInput(f"Give at most {MAX_PATTERNS:,} patterns.")
    if paths and all(path.startswith("!") for path in paths):
        raise BadInput("Every pattern begins with '!', so they take in nothing.")
    return Scope(reader.repo, paths)


def located(request: Request, typed: list[str], repo: str | None, cwd: str | None) -> Scope:
    """For a question: each path as it is on record."""
    reader = _Reader(request, repo, cwd, outside=True)
    paths = [patterns.normal(reader.path(path)) for path in typed]
    return Scope(reader.repo, paths)


class _Reader:
    def __init__(self, request: Request, repo: str | None, cwd: str | None, outside: bool) -> None:
        self.repo = repo
        """The one that was named, or else the one that a path led into."""
        self._request, self._outside = request, outside
        here = place_of(request, cwd)
        here = here if here and repo in (None, here.repo) else None
        self._cwd = cwd if here and cwd and here.relative(cwd) != "." else None
        """Only where it is a folder below the root."""
        watched = [one.path for one in request.service.config.repos if repo in (None, one.name)]
        self._roots = [here.worktree] if here else watched

    def words(self, text: str) -> list[str]:
        """One text may be a list, as in a form. A name that has a comma or a space in it stays whole."""
        text = text.strip()
        if not re.search(r"[,\s]", text) or self._exists(text):
            return [text]
        if re.search(r"\{.*,.*\}", text):
            raise BadInput(
                f"The pattern {text[:60]!r} has braces, which match only themselves; give each path."
            )
        if "," in text:
            return [word for part in text.split(",") if part.strip() for word in self.words(part)] or [""]
        *others, _ = words = text.split()
        whole = (word.endswith("*") or patterns.is_resource(word) or self._exists(word) for word in others)
        # In `docs/release notes/**`, neither `docs/release` nor `notes/**` stands alone.
        return words if all(whole) else [text]

    def pattern(self, text: str) -> str:
        sign, text = ("!", text[1:]) if text.startswith("!") else ("", text)
        path = self.path(text)
        if path == ".":
            path = "**"
        elif path != text and path[0] != "/" and "/" not in path.rstrip("/") and not _is_glob(path[0]):
            path = f"/{path}"  # a bare name would match at any depth
        try:
            patterns.check(path)
        except ValueError as error:
            raise BadInput(f"{str(error)[0].upper()}{str(error)[1:]}.") from None
        return sign + "/".join(self._escaped(path.split("/")))

    def path(self, text: str) -> str:
        """From the root. A path is from the working folder if it says so, or is found only there."""
        if text.startswith("~/"):
            text = os.path.expanduser(text)
        first = text.partition("/")[0]
        if self._cwd and first and not _is_glob(first):
            only_here = os.path.lexists(os.path.join(self._cwd, first)) and not self._in_a_root(first)
            if first in (".", "..") or only_here:
                text = os.path.join(self._cwd, text)
        if text.startswith("/"):
            return self._absolute(text)
        return "." if text == "./" else text.removeprefix("./")

    def _absolute(self, text: str) -> str:
        whole = os.path.normpath(text)
        if place := place_of(self._request, _stem(whole)) or self._place_on_record(whole):
            if self.repo not in (None, place.repo):
                raise BadInput(f"{text[:200]} is in the repository {place.repo}, not in {self.repo}.")
            self.repo, self._roots = place.repo, [place.worktree]
            if not (inside := place.relative(whole)).startswith("/"):
                return inside
            return os.path.relpath(os.path.realpath(whole), place.worktree)  # a link to the root itself
        top = whole.split("/")[1]
        on_disk = top and (top in _OTHER_SYSTEMS_ROOTS or os.path.isdir(f"/{top}"))
        if on_disk and not self._outside and whole.count("/") > 1 and not self._in_a_root(top):
            raise BadInput(
                f"{text[:200]} is in no watched repository; write it from the repository's root, with no '/' first."
            )
        return text

    def _place_on_record(self, path: str) -> Place | None:
        """A checkout on another machine, known from the sessions that worked in it."""
        session = working_above(self._request.cx, path)
        return session and Place(session.repo or "", session.worktree or "")

    def _in_a_root(self, path: str) -> bool:
        return any(os.path.lexists(os.path.join(root, path.lstrip("/"))) for root in self._roots)

    def _exists(self, text: str) -> bool:
        """Whether there is such a file, or such a folder before a last name that has wildcards."""
        folder, _, name = text.removeprefix("!").rpartition("/")
        plain = (
            re.sub(r"(/\*\*)+$", "", folder) if re.fullmatch(r"\*[^,\s]*", name) else text.removeprefix("!")
        )
        here = os.path.join(self._cwd or "/", os.path.expanduser(plain))
        is_placed = self._cwd or plain.startswith(("/", "~/"))
        return bool(plain) and (self._in_a_root(plain) or bool(is_placed and os.path.lexists(here)))

    def _escaped(self, names: list[str]) -> Iterator[str]:
        """A folder such as `app/[id]` is meant as it is written."""
        for n, name in enumerate(names, 1):
            path = "/".join(names[:n]).lstrip("/")
            is_folder = "[" in name and any(os.path.isdir(os.path.join(root, path)) for root in self._roots)
            yield name.replace("[", "\\[") if is_folder else name


def _is_glob(name: str) -> bool:
    return "*" in name or "?" in name


def _stem(pattern: str) -> str:
    """The path before its first name with a wildcard."""
    return re.sub(r"/[^/]*[*?].*", "", pattern) or "/"
