"""The versions of a file, and the content of any of them."""

import base64
import os
from pathlib import Path

from pydantic import Field

from ...analysis.disputes.work.versions import Version, versions_of
from ...analysis.facts.people import canonical, person_of
from ...analysis.index.context import Context
from ...collectors.worktree.files import read_version
from ...collectors.worktree.snapshots import has_snapshot, lacks_secrets, read_snapshot
from ...gitio.refs import OBJECT_ID
from ...schemas.errors import BadInput, NotFound
from ...schemas.wording import excerpt
from ...schemas.work import FileVersion, RecoveredFile
from ..lookup.revisions import FoundFile, find_file
from ..operation import OPERATORS, FileParams, ListParams, Request, query
from .recover import LARGEST_FILE, WHY_NO_COPY

_MOST_VERSIONS = 20_000
_MADE = {
    "edit": "edited",
    "command": "written by a command",
    "saved": "saved with no agent's call behind it",
    "found": "there already",
}


class HistoryParams(FileParams, ListParams):
    pass


@query("history")
def history(request: Request, params: HistoryParams) -> list[FileVersion]:
    """Each version of a file on record, committed or not, newest first."""
    file, cx, party = (
        find_file(request, params.path, params.repo, params.folder),
        request.cx,
        request.party(params.agent),
    )
    versions = params.page(
        version
        for version in _versions(request, file)
        if (params.since or version.at) <= version.at <= (params.until or version.at)
        and party in (None, version.agent)
    )
    in_git = file.git.objects.sizes([one.blob for one in versions if OBJECT_ID.fullmatch(one.blob)], "blob")
    now = _in_checkout(file)
    return [
        FileVersion(
            version=version.blob,
            path=version.path,
            at=version.at,
            agent=version.agent,
            session=version.session,
            person=_person(cx, version),
            how=_how(version, is_current=version.blob in now),
            commit=version.commit and version.commit.commit,
            kept=in_git.get(version.blob, LARGEST_FILE + 1) <= LARGEST_FILE
            or version.blob in now
            or has_snapshot(request.service.home, version.blob),
            seq=version.seq,
        )
        for version in versions
    ]


class VersionParams(FileParams):
    version: str = Field(min_length=4, max_length=200, description="From `history`, or the start of it.")


@query("recover/file", OPERATORS)
def recover_file(request: Request, params: VersionParams) -> RecoveredFile:
    """One version of a file, byte for byte. Nothing is changed."""
    file = find_file(request, params.path, params.repo, params.folder)
    blobs = [one.blob for one in _versions(request, file) if one.blob.startswith(params.version.lower())]
    if not blobs:
        raise NotFound(f"{file.path} has no version '{params.version}'; `turfwatch history` lists them.")
    if blobs[1:]:
        raise BadInput(f"'{params.version}' begins more than one version of {file.path}; give more of it.")
    if (content := _content(request.service.home, file, blobs[0])) is None:
        raise NotFound(f"No copy of that version was kept: {WHY_NO_COPY}")
    return RecoveredFile(
        path=file.path,
        version=blobs[0],
        content_base64=base64.b64encode(content).decode(),
        exact=not lacks_secrets(content, blobs[0]),
    )


def _versions(request: Request, file: FoundFile) -> list[Version]:
    if not (versions := versions_of(request.cx, file.repo, file.path, _MOST_VERSIONS)):
        raise NotFound(f"No version of {file.path[:200]} is on record in {file.repo}.")
    return versions


def _in_checkout(file: FoundFile) -> dict[str, bytes]:
    try:
        found = read_version(os.fsencode(file.git.folder), os.fsencode(file.path), file.git.object_format)
    except OSError:
        return {}
    return {found.blob: found.content} if found and found.content is not None else {}


def _content(home: Path, file: FoundFile, blob: str) -> bytes | None:
    if OBJECT_ID.fullmatch(blob) and (size := file.git.objects.sizes([blob], "blob").get(blob)) is not None:
        if size > LARGEST_FILE:
            raise BadInput(f"That version is too large to send; run `git cat-file blob {blob}`.")
        return dict(file.git.objects.read([blob], LARGEST_FILE))[blob]
    return _in_checkout(file).get(blob, read_snapshot(home, blob))


def _person(cx: Context, version: Version) -> str | None:
    if version.commit and not version.agent:
        return canonical(cx, version.commit.author, version.commit.author_email)
    return person_of(cx, version.session)


def _how(version: Version, is_current: bool) -> str:
    steps = [_MADE[version.made]] if version.made in _MADE else []
    if version.commit:
        steps.append(f"committed in {version.commit.short}")
    elif version.stash:
        steps.append(f"stashed as {version.stash[:10]}")
    elif (end := version.ended_by) and not is_current:
        verb = "deleted" if end.op == "delete" else "discarded" if end.cleans else "replaced"
        by = f" by {end.party}" if end.party and not (end.seen and end.seen.by == "running") else ""
        steps.append(
            verb + by + (f" with `{excerpt(version.ending_command, 60)}`" if version.ending_command else "")
        )
    return ", then ".join(steps) + ("; in the checkout now" if is_current else "")
