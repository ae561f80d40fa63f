"""From what an operator types to a commit on record: a hash, a ref, a pull request, or PATH:LINE."""

import os
import re
from typing import NamedTuple

from ...analysis.facts.commits import Commit, branch_tips, get_commit, line_owner, repos
from ...analysis.facts.commits.reading import commits_starting, default_tip, rewrites_of, same_patch
from ...analysis.facts.commits.store import commit_at
from ...collectors.git.commits import CommitReader
from ...collectors.places import find_checkout
from ...gitio.blame import Blamed, blame
from ...gitio.runner import Git, GitError
from ...intake.redact import redact
from ...schemas.commits import SourceLine
from ...schemas.errors import BadInput, NotFound
from ...schemas.fields import suggestion
from ..audit.rows import commit_of_pull_request
from ..operation import Request

_HASH = re.compile(r"[0-9a-fA-F]{4,64}")
_PULL = re.compile(
    r"(?:[#!]|PR ?#?|https?://\S+/(?:pull|merge_requests)/)(\d{1,9})(?:[/#?]\S*)?", re.IGNORECASE
)
_REF_PREFIXES = ("", "refs/heads/", "refs/remotes/", "refs/remotes/origin/")
_LONGEST_LINE = 1000
_LINE = re.compile(r"(.+?):(\d{1,9})(?::\d+)?")


class Found(NamedTuple):
    commit: Commit
    how: str | None = None
    line: SourceLine | None = None
    blamed: Blamed | None = None


class _Place(NamedTuple):
    repo: str
    git: Git | None
    """None if the repository is not on this machine."""


def find_commit(request: Request, rev: str, repo: str | None, folder: str | None = None) -> Found:
    """`folder` is where the operator stands.

    It chooses the repository, and the worktree whose HEAD is meant.
    """
    rev, cx = rev.strip(), request.cx
    if not rev or "\0" in rev:
        raise BadInput("Name a commit: a hash, a branch, a pull request as #96, or PATH:LINE.")
    names = _names(request, repo)
    if _HASH.fullmatch(rev) and (found := _by_hash(request, rev.lower(), repo)):
        return found
    pull = _PULL.fullmatch(rev)
    line = _LINE.fullmatch(rev) if not pull and not rev.startswith(":") else None
    if line and os.path.isabs(line[1]):
        folder = os.path.dirname(line[1])
    here = _here(request, folder, names)
    for places in (
        [here] if here else [],
        [_place(request, name) for name in names if not here or name != here.repo],
    ):
        answers = [
            answer
            for place in places
            if (
                answer := _by_line(request, place, line[1], int(line[2]), folder)
                if line
                else _by_pull_request(request, place, int(pull[1]))
                if pull
                else _by_name(request, place, rev)
            )
        ]
        if len({answer.commit.commit for answer in answers}) > 1:
            where = " and ".join(answer.commit.repo for answer in answers)
            raise BadInput(f"'{rev}' is in {where}; choose one with --repo.")
        if answers:
            return answers[0]
    if not repos(cx) and not names:
        raise NotFound("No repository has been read yet; run `turfwatch scan REPO` first.")
    what = f"line {line[2]} of a file '{line[1]}'" if line else f"revision '{rev[:200]}'"
    if pull:
        what = f"pull request #{pull[1]} on record"
    raise NotFound(f"There is no {what} in {' or '.join(names) if len(names) < 4 else 'any repository'}.")


def _names(request: Request, repo: str | None) -> list[str]:
    known = sorted({*repos(request.cx), *(one.name for one in request.service.config.repos if one.name)})
    if repo is None or repo in known:
        return [repo] if repo else known
    if not os.path.isabs(repo):
        raise NotFound(f"There is no repository '{repo}' on record{suggestion(repo, known)}.")
    if find_checkout(repo) is None:
        raise BadInput(f"{repo} is not a git repository.")
    raise NotFound(f"{repo} has not been read yet; run `turfwatch scan {repo}` first.")


def _place(request: Request, repo: str) -> _Place:
    path = request.service.repo_path(repo)
    checkout = path and find_checkout(path)
    return _Place(repo, Git(checkout.root) if checkout else None)


def git_of(request: Request, repo: str) -> Git | None:
    return _place(request, repo).git


def _here(request: Request, folder: str | None, names: list[str]) -> _Place | None:
    """The watched repository that holds a folder. A caller cannot point us at any other."""
    if checkout := folder and find_checkout(folder):
        for name in names:
            path = request.service.repo_path(name)
            if path and (watched := find_checkout(path)) and watched.common_dir == checkout.common_dir:
                return _Place(name, Git(checkout.root))
    return None


def _by_hash(request: Request, prefix: str, repo: str | None) -> Found | None:
    found = commits_starting(request.cx, repo, prefix)
    if len({commit.commit for commit in found}) > 1:
        choices = ", ".join(commit.commit[: len(prefix) + 6] for commit in found[:5])
        raise BadInput(f"'{prefix}' is ambiguous: it begins {choices}; give more digits.")
    if found:
        return Found(found[0])
    if len(prefix) >= 7 and (later := rewrites_of(request.cx, repo, prefix)):
        return Found(later[-1], f"{prefix[:10]} was rewritten as this commit before turfwatch read it.")
    return None


def _by_name(request: Request, place: _Place, name: str) -> Found | None:
    if place.git is None:
        tips = branch_tips(request.cx, place.repo)
        sha = next(
            (tips[ref] for prefix in _REF_PREFIXES if (ref := prefix + name) in tips),
            None,
        )
    else:
        sha = place.git.resolve(name) or place.git.resolve(f"origin/{name}")
    return _recorded(request, place, sha) if sha else None


def _by_pull_request(request: Request, place: _Place, number: int) -> Found | None:
    commit = commit_of_pull_request(request.cx, place.repo, number)
    return commit and Found(commit, f"Pull request #{number} leads to this commit.")


def _recorded(request: Request, place: _Place, sha: str) -> Found:
    if commit := get_commit(request.cx, place.repo, sha):
        return Found(commit)
    if place.git is None:
        raise NotFound(f"Commit {sha[:10]} of {place.repo} is not on record.")
    # It may have been rebased away before the first scan. If so, its patch lives on.
    if not place.git.run("for-each-ref", "--count=1", f"--contains={sha}"):
        events = [
            event for group in CommitReader(place.git.objects, history=True).events([sha]) for event in group
        ]
        if twins := same_patch(request.cx, place.repo, events[0].get("patch_id") if events else None):
            return Found(
                twins[-1], f"{sha[:10]} is on no branch and not on record; this commit has the same patch."
            )
    raise NotFound(
        f"Commit {sha[:10]} is not on record; if it is new, run `turfwatch scan {place.git.folder}`."
    )


def _by_line(request: Request, place: _Place, path: str, line: int, folder: str | None) -> Found | None:
    if line < 1:
        raise BadInput("Lines are counted from 1.")
    path = _rooted(place, path, folder)
    how = f"It last changed line {line} of {path}."
    if place.git:
        try:
            for blamed in blame(place.git, path, line):
                if blamed.commit is None:
                    raise NotFound(
                        f"Line {line} of {path} has not been committed; `turfwatch blame` says who wrote it."
                    )
                source = SourceLine(path=path, line=line, text=shown_lines([blamed])[0])
                return Found(_recorded(request, place, blamed.commit).commit, how, source, blamed)
        except GitError:
            pass  # no such file or line in this checkout, or a partial clone lacks one of its versions
    tip = default_tip(request.cx, place.repo)
    owner = tip and line_owner(request.cx, commit_at(request.cx.db, tip), path, line)
    how = f"It wrote line {line} of {path} on the default branch."
    return Found(owner, how, SourceLine(path=path, line=line, text=None)) if owner else None


def _rooted(place: _Place, path: str, folder: str | None) -> str:
    """A path as it is typed in a folder, from the top of the checkout."""
    if place.git:
        for base in (folder or "", place.git.folder):
            whole = os.path.join(
                os.path.realpath(os.path.dirname(os.path.join(base, path))), os.path.basename(path)
            )
            if (
                os.path.isabs(os.path.join(base, path))
                and whole.startswith(f"{place.git.folder}/")
                and os.path.lexists(whole)
            ):
                path = os.path.relpath(whole, place.git.folder)
                break
    return os.path.normpath(path)


class FoundFile(NamedTuple):
    repo: str
    git: Git
    path: str


def find_file(request: Request, path: str, repo: str | None, folder: str | None) -> FoundFile:
    """A file of a watched repository on this machine: in the checkout where the operator stands, if it is there."""
    if not path or "\0" in path:
        raise BadInput("Name a file.")
    names = _names(request, repo)
    here = _here(request, os.path.dirname(path) if os.path.isabs(path) else folder, names)
    found = []
    for place in [here] if here else [_place(request, name) for name in names]:
        rooted = _rooted(place, path, folder)
        inside = not (os.path.isabs(rooted) or rooted.startswith(".."))
        if place.git and inside and (here or len(names) == 1 or os.path.lexists(place.git.folder / rooted)):
            found.append(FoundFile(place.repo, place.git, rooted))
    if len(found) > 1:
        raise BadInput(
            f"'{path[:200]}' is in {' and '.join(one.repo for one in found)}; choose one with --repo."
        )
    if not found:
        raise NotFound(f"'{path[:200]}' is in no repository that has been read and is on this machine.")
    return found[0]


def shown_lines(lines: list[Blamed]) -> list[str]:
    """Their text, less any secrets."""
    texts = [line.text.decode(errors="replace").rstrip("\r")[:_LONGEST_LINE] for line in lines]
    together = redact("\n".join(texts)).split("\n")
    if len(together) == len(texts):
        return together
    # A secret of several lines has become one, so each line is shown only if it came through whole.
    kept = set(together)
    return [text if text in kept else "[redacted]" for text in texts]
