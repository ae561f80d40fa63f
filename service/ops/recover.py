"""Getting lost work back, and showing a dispute's diff. Neither changes a repository."""

import base64
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ...collectors.worktree.snapshots import lacks_secrets, read_snapshot
from ...gitio.diffs import diff_text
from ...gitio.patches import make_patch
from ...gitio.runner import Git, GitError, decode
from ...intake.redact import redact
from ...schemas.events import Json
from ...schemas.findings import Dispute
from ...schemas.limits import MIB
from ...schemas.wording import listed
from ...schemas.work import DisputeDiff, LostFile, Recovery
from ..operation import Params, Request, query

LARGEST_FILE = 32 * MIB
_LONGEST_DIFF = MIB // 2
_STASH_WAYS = ("stash", "pop", "drop")
WHY_NO_COPY = (
    "turfwatch was not watching that checkout then, snapshots are off or have"
    " expired, or the files are ignored, too large, among thousands of new ones, or have the name of a secret."
)
_NO_COPY = f"No copy of the work was kept: {WHY_NO_COPY}"


class DisputeParams(Params):
    dispute: str


@query("recover")
def recover(request: Request, params: DisputeParams) -> Recovery:
    """The work that a dispute is about, as a patch or an object id. Nothing is changed."""
    dispute = request.finding(params.dispute, Dispute)
    way = dispute.details.get("way")
    answer = Recovery(dispute=dispute.id, recoverable=False, note="")
    if way is None:
        answer.note = f"No work is lost in a {dispute.kind}, so there is nothing to recover."
    elif way == "switch":
        old = dispute.details.get("old_branch")
        answer.recoverable, answer.command = True, shlex.join(["git", "switch", old or "-"])
        answer.object = next(iter(dispute.commits), None)
        answer.note = (
            "Nothing is gone: the later work is on the wrong branch. Switch back, or cherry-pick it."
        )
    elif not (git := _git(request, dispute)):
        answer.object = dispute.details.get("object")
        answer.note = "The repository is not on this machine, or has not been scanned."
        if answer.object:
            answer.note += f" The work was in {answer.object}; look for it in a clone."
    else:
        _from_files(answer, _Versions(request.service.home, git, dispute))
        _from_object(answer, git, dispute)
    return answer


@query("disputes/diff")
def dispute_diff(request: Request, params: DisputeParams) -> DisputeDiff:
    """What the disputed act changed: in its files, its stash entry or its commit."""
    dispute = request.finding(params.dispute, Dispute)
    if not (git := _git(request, dispute)):
        return DisputeDiff(dispute=dispute.id, diff="", note="The repository is not on this machine.")
    versions, details = _Versions(request.service.home, git, dispute), dispute.details
    if versions.lost:
        swept = details["way"] == "sweep"
        sides = (versions.left, versions.lost) if swept else (versions.lost, versions.left)
        diff = decode(make_patch(git.objects, *sides))
        note = "What the commit took in." if swept else f"What {dispute.actor or 'the act'} did to the work."
    elif commits := details.get("commits") or ([details["object"]] if "object" in details else []):
        diff, note = _commits_diff(git, commits, ()), "The work that was taken."
        # A stash entry keeps untracked files in a third parent.
        if details.get("way") in _STASH_WAYS and (untracked := git.resolve(f"{commits[0]}^3")):
            diff += _commits_diff(git, [untracked], ())
    elif dispute.commits:
        diff = _commits_diff(git, dispute.commits[-1:], dispute.paths)
        note = "What the commit did to those files."
    else:
        diff, note = "", ""
    if not diff:
        note = _NO_COPY if details.get("files") else "This dispute has no diff on record."
    return DisputeDiff(
        dispute=dispute.id, diff=redact(diff)[:_LONGEST_DIFF], note=note, cut=len(diff) > _LONGEST_DIFF
    )


def _git(request: Request, dispute: Dispute) -> Git | None:
    path = request.service.repo_path(dispute.repo)
    return Git(path) if path else None


class _Versions:
    """The files of a dispute as they were with the work, and as they were left."""

    def __init__(self, home: Path, git: Git, dispute: Dispute) -> None:
        self._home, self.git = home, git
        self.lost: dict[str, bytes | None] = {}
        self.left: dict[str, bytes | None] = {}
        self.files: list[LostFile] = []
        files = dispute.details.get("files", ())
        head = git.resolve("HEAD") if files else None
        names = {blob for file in files for blob in (file["lost"], file["left"]) if blob and blob.isalnum()}
        names |= {f"{head}:{file['path']}" for file in files if head and _is_plain(file["path"])}
        sizes = git.objects.sizes(sorted(names), "blob")
        wanted = [name for name, size in sizes.items() if size <= LARGEST_FILE]
        self._in_git = dict(git.objects.read(wanted, LARGEST_FILE))
        for file in files:
            self._add(file, head)

    def _add(self, file: Json, head: str | None) -> None:
        path = file["path"]
        content, source = self._find(file["lost"])
        self.files.append(LostFile(path=path, blob=file["lost"] or None, source=source))
        if source or file["lost"] == "":
            left, known = self._find(file["left"])
            self.lost[path] = content
            self.left[path] = left if known or file["left"] == "" else self._in_git.get(f"{head}:{path}")

    def _find(self, blob: str | None) -> tuple[bytes | None, str | None]:
        if blob in self._in_git:
            return self._in_git[blob], "repository"
        content = read_snapshot(self._home, blob) if blob else None
        return content, None if content is None else "snapshot"


def _is_plain(path: str) -> bool:
    return path.isprintable() and not {"", ".", ".."} & {*path.split("/")}


def _from_files(answer: Recovery, versions: _Versions) -> None:
    answer.files, answer.note = versions.files, _NO_COPY
    if not versions.lost or not (patch := make_patch(versions.git.objects, versions.left, versions.lost)):
        return
    answer.recoverable, answer.patch = True, decode(patch)
    if answer.patch.encode() != patch:
        answer.patch_base64 = base64.b64encode(patch).decode()
    answer.command = f"turfwatch recover {answer.dispute} | git apply"
    answer.note = "The patch puts the work back, in a checkout that stands as the act left it."
    if redacted := [
        one.path
        for one in versions.files
        if one.source == "snapshot" and lacks_secrets(versions.lost.get(one.path) or b"", one.blob or "")
    ]:
        answer.note += (
            f" Secrets were not kept: put them back where {', '.join(redacted[:5])} says [redacted]."
        )
    if missing := [one.path for one in versions.files if one.path not in versions.lost]:
        answer.recoverable = False
        answer.note = (
            f"No copy was kept of {listed(missing)}: {WHY_NO_COPY} The patch has only the other"
            f" {len(versions.lost)} of the {len(versions.files)} files. {answer.note}"
        )


def _from_object(answer: Recovery, git: Git, dispute: Dispute) -> None:
    way, id = dispute.details["way"], dispute.details.get("object")
    if way == "sweep" and dispute.commits and git.resolve(dispute.commits[0]):
        answer.recoverable, answer.object, answer.command = True, dispute.commits[0], None
        answer.note = f"Nothing is gone: the work is in commit {answer.object[:10]}, under another's name."
    elif id and "remote" in dispute.details and not git.objects.sizes([id], "commit"):
        _from_remote(answer, git, dispute.details["remote"], id)
    elif id and git.objects.sizes([id], "commit"):
        answer.recoverable, answer.object = True, id
        stash = way in _STASH_WAYS
        answer.command = f"git stash apply {id}" if stash else f"git branch recovered-{id[:10]} {id}"
        answer.note = "Git still has the work, until it next prunes what no ref reaches."
    elif id and not answer.patch:
        answer.note = f"The work was in {id}, which this repository no longer has. Another clone may."
    elif way in _STASH_WAYS and not answer.patch:
        answer.note = (
            "The entry's id was not recorded. `git fsck --unreachable --no-reflogs` lists what git has left."
        )
    elif not id and way != "sweep" and dispute.commits and answer.recoverable:
        answer.object = dispute.commits[0]


def _from_remote(answer: Recovery, git: Git, remote: str, id: str) -> None:
    """Commits that this clone never held. A fetch needs their head's whole id, and git printed only its start."""
    url = git.text("config", "--get", f"remote.{remote}.url", ok=(0, 1)).strip().removeprefix("file://")
    answer.object, whole = id, id if len(id) >= 40 else None
    if url and (git.folder / url).is_dir():
        with suppress(GitError):
            whole = Git(git.folder / url).resolve(id)
            answer.recoverable, answer.object = whole is not None, whole or id
    source = whole or f"$(gh api 'repos/{{owner}}/{{repo}}/commits/{id}' --jq .sha)"
    answer.command = f"git fetch {shlex.quote(remote)} {source}:refs/heads/recovered-{id[:10]}"
    answer.note = (
        "The remote still has those commits, until it next prunes what no ref reaches."
        if answer.recoverable
        else "This clone never held those commits. Whoever pushed them has them, and a forge keeps them for a while."
    )


def _commits_diff(git: Git, commits: Sequence[str], paths: Sequence[str]) -> str:
    """From before the oldest of these commits to the newest, which is first."""
    try:
        span = (git.resolve(f"{commits[-1]}^"), commits[0])
        return diff_text(git.objects, span, paths, _LONGEST_DIFF + 1)[0]
    except GitError:  # pruned since
        return ""
