"""Who wrote each line of a file, and what they had been asked. `blame` and `lookup PATH:LINE` both ask here."""

from functools import cache, partial
from typing import NamedTuple

from ...analysis.facts.commits import Commit, changes_to, files_of, get_commit
from ...analysis.facts.commits.edited_lines import LOOK_BACK, WHOLE, Line, LineEdit, credit, edits_of, line_of
from ...analysis.facts.commits.writers import Share, actor_of, authorship, by_share, is_by
from ...analysis.facts.people import canonical, person_of
from ...analysis.facts.prompts import Prompt, Prompts, gist_of, prompts_of
from ...analysis.index.context import Context, same_repo
from ...analysis.parsing.wording import distinct
from ...gitio.blame import Blamed, blame
from ...gitio.runner import GitError
from ...schemas.commits import BlamedLine
from ...schemas.errors import NotFound
from ...schemas.findings import Attribution
from ...schemas.times import FOREVER
from .revisions import FoundFile, shown_lines

_PROMPT_SHOWN = 200
_UNMATCHED = "No edit on record holds this line."


class LineWriter(NamedTuple):
    who: Attribution
    prompts: list[Prompt]


class LineWriters:
    """For the lines of one file."""

    def __init__(self, cx: Context, now: int) -> None:
        self._cx, self._now, self._prompts = cx, now, Prompts(cx)
        self._commits: dict[int, tuple[LineWriter, list[Share], dict[Line, LineEdit]]] = {}
        self._edits: dict[tuple[int, int], LineWriter] = {}
        self._pending: dict[Line, LineEdit] | None = None

    def of_committed(self, commit: Commit, line: Blamed) -> LineWriter:
        cx = self._cx
        if commit.seq not in self._commits:
            written = authorship(cx, commit)
            files = (
                [file for file in files_of(cx, commit) if file.path == line.path] if written.shares else []
            )
            whole = LineWriter(written.writer, prompts_of(self._prompts, commit, written, cx))
            self._commits[commit.seq] = whole, written.shares, credit(cx, commit, files[0]) if files else {}
        whole, shares, credited = self._commits[commit.seq]
        # A blank line or a brace says too little to be matched, and goes with its commit.
        if not shares or (hashed := line_of(line.text)) == WHOLE or whole.who.confidence == "contradicted":
            return whole
        if (edit := credited.get(hashed)) and actor_of(cx, edit.agent, edit.session) in [
            share[:2] for share in shares
        ]:
            return self._of_edit(commit, edit, whole.who)
        by_lines_alone = whole.who.confidence in ("matched", "partial")
        return LineWriter(Attribution(how=_UNMATCHED, evidence=[commit.seq]), []) if by_lines_alone else whole

    def of_uncommitted(self, repo: str, line: Blamed) -> LineWriter:
        if self._pending is None:
            committed = changes_to(self._cx, repo, line.path, limit=1)
            since = max([self._now - LOOK_BACK, *(commit.claimed for commit, _ in committed)])
            edits = [
                edit for edit in edits_of(self._cx, line.path, since, FOREVER) if same_repo(edit.repo, repo)
            ]
            self._pending = {one: edit for edit in reversed(edits) for one in edit.lines}
        edit = self._pending.get(line_of(line.text))
        return (
            self._of_edit(None, edit, Attribution()) if edit else LineWriter(Attribution(how=_UNMATCHED), [])
        )

    def _of_edit(self, commit: Commit | None, edit: LineEdit, of_commit: Attribution) -> LineWriter:
        if (key := (commit.seq if commit else 0, edit.seq)) not in self._edits:
            share = Share(*actor_of(self._cx, edit.agent, edit.session), 1, [(edit.at, edit.seq, 1)])
            who = by_share(self._cx, commit, share, "matched", "That session's edit holds this line.")
            same = of_commit.confidence != "partial" and is_by(self._cx, share, of_commit)
            self._edits[key] = LineWriter(
                of_commit if same else who, self._prompts.behind(share.session, [(edit.at, 1)])
            )
        return self._edits[key]


def blame_file(cx: Context, file: FoundFile, now: int, only: int | None = None) -> list[BlamedLine]:
    try:
        lines = blame(file.git, file.path, only)
    except GitError as error:
        raise NotFound(f"Cannot blame {file.path[:200]} in {file.repo}: {error}") from None
    commits = {sha: get_commit(cx, file.repo, sha) for sha in distinct(line.commit for line in lines)}
    if unread := [sha for sha, commit in commits.items() if commit is None]:
        raise NotFound(f"Commit {unread[0][:10]} is not on record; run `turfwatch scan {file.git.folder}`.")
    writers, person, rows = LineWriters(cx, now), cache(partial(person_of, cx)), []
    gist = cache(lambda prompt: gist_of(prompt.turn, _PROMPT_SHOWN))
    for line, text in zip(lines, shown_lines(lines), strict=True):
        commit = commits.get(line.commit or "")
        who, prompts = (
            writers.of_committed(commit, line) if commit else writers.of_uncommitted(file.repo, line)
        )
        author = canonical(cx, commit.author, commit.author_email) if commit and not who.agent else None
        rows.append(
            BlamedLine(
                line=line.line,
                commit=line.commit,
                agent=who.agent,
                session=who.session,
                client=who.client,
                person=person(who.session) or author,
                confidence=who.confidence,
                prompt=gist(prompts[0]) if prompts else None,
                text=text,
            )
        )
    return rows
