"""Commits, the case file of one, and its diff."""

from typing import Any

from pydantic import Field

from ...analysis.facts.commits.reading import count_commits, list_commits
from ...gitio.diffs import diff_text
from ...intake.redact import redact
from ...schemas.commits import BlamedLine, CaseFile, CommitCount, CommitRow, Diff
from ...schemas.errors import NotFound
from ...schemas.fields import Strings
from ...schemas.findings import Confidence
from ..lookup.case_file import case_file, commit_row
from ..lookup.lines import blame_file
from ..lookup.revisions import find_commit, find_file, git_of
from ..operation import FileParams, ListParams, Params, Request, query

_LONGEST_DIFF = 512 << 10


class CommitParams(ListParams):
    session: str | None = Field(default=None, description="Only what this very session or subagent wrote.")
    client: str | None = None
    confidence: Confidence | None = None
    path: str | None = Field(default=None, description="Only commits that changed this file.")


def _filters(request: Request, params: CommitParams) -> dict[str, Any]:
    filters = {name: value for name, value in vars(params).items() if name not in ("limit", "offset")}
    agent = request.party(params.agent)
    return filters | {"agent": agent, "client": params.client and params.client.lower()}


@query("commits")
def commits(request: Request, params: CommitParams) -> list[CommitRow]:
    """Commits with who wrote and who committed each, newest first. `agent` matches either."""
    found = list_commits(request.cx, limit=params.limit, offset=params.offset, **_filters(request, params))
    return [commit_row(request.cx, commit) for commit in found]


@query("commits/count")
def commit_counts(request: Request, params: CommitParams) -> list[CommitCount]:
    """How many commits there are of each client and confidence."""
    rows = count_commits(request.cx, **_filters(request, params))
    return [
        CommitCount(client=client, confidence=confidence, commits=count) for client, confidence, count in rows
    ]


class LookupParams(Params):
    rev: str = Field(
        max_length=4096,
        description="A hash, also one since rewritten; a ref; a pull request as #96; or PATH:LINE.",
    )
    repo: str | None = None
    folder: str | None = Field(
        default=None, description="A folder in the worktree whose HEAD and paths are meant."
    )


@query("lookup")
def lookup(request: Request, params: LookupParams) -> CaseFile:
    """All that is on record about one commit."""
    return case_file(request.cx, find_commit(request, params.rev, params.repo, params.folder), request.now)


@query("blame")
def blame(request: Request, params: FileParams) -> list[BlamedLine]:
    """Each line of a file, with its commit, the session that wrote it, and what that had been asked."""
    return blame_file(request.cx, find_file(request, params.path, params.repo, params.folder), request.now)


class DiffParams(LookupParams):
    path: Strings = Field(default=[], max_length=200, description="Only these files.")


@query("commits/diff")
def diff(request: Request, params: DiffParams) -> Diff:
    """A commit's patch. It is read from the repository: the ledger holds no file's text."""
    commit = find_commit(request, params.rev, params.repo, params.folder).commit
    if (git := git_of(request, commit.repo)) is None:
        raise NotFound(f"The repository {commit.repo} is not on this machine, so its diffs cannot be shown.")
    span = (next(iter(commit.parents), None), commit.commit)
    text, omitted, truncated = diff_text(git.objects, span, params.path, _LONGEST_DIFF)
    return Diff(
        commit=commit.commit, repo=commit.repo, text=redact(text), truncated=truncated, omitted=omitted
    )
