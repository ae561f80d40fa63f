"""Who wrote a commit's lines, by matching them with the edits on record.

This finds the session when a person commits, and through any rewrite. It is shown beside what was seen of the
commit's making, and never used to accuse: a person's commit of an agent's lines is still the person's act.
"""

from collections import Counter
from itertools import takewhile
from typing import NamedTuple

import orjson

from ....schemas.findings import Attribution, Confidence
from ....schemas.times import FOREVER
from ...index.context import Context, same_repo
from ...index.rows import insert_one
from ...index.stage import Batch, Stage
from ...parsing.wording import distinct, grouped
from ..calls import once
from . import edited_lines
from .case import MOST_EVIDENCE
from .edited_lines import (
    LOOK_BACK,
    SLACK,
    LineEdit,
    Sought,
    any_edits,
    blob_key,
    credit,
    file_name,
    lines_of,
    window_of,
)
from .model import Commit
from .reading import files_of
from .store import FILES, commit_at, list_under

_MOST_FILES = 200
_SEEN = ("verified", "witnessed")
_ENOUGH_LINES = 3
_LEAST_FIT = 0.2
"""Of the lines of the edits that match, the share that must be in the commit. Less is boilerplate, or moved code."""
_OUTWEIGHS = 5
"""How many times the committing session's lines another must have written, to be named in its place."""


class Share(NamedTuple):
    """What one session, with its unnamed subagents, wrote of a commit."""

    agent: str | None
    session: str | None
    lines: int
    edits: list[tuple[int, int, int]]
    """The time, `seq` and number of lines of the last, and of those that gave most."""


class Authorship(NamedTuple):
    writer: Attribution
    shares: list[Share]
    """The most lines first."""
    total: int
    """Changed lines that say something."""


class Writers(Stage):
    name = "writers"
    schema = f"""{edited_lines.SCHEMA}
    CREATE TABLE commit_writers (seq INTEGER PRIMARY KEY, total INT, shares BLOB);
    CREATE TABLE written_by (session TEXT, seq INT, PRIMARY KEY (session, seq)) WITHOUT ROWID;
    """

    def update(self, batch: Batch) -> None:
        due = {commit.seq: commit for commit in batch.changed("commit").values()}
        others = self._following(edited_lines.add_edits(self.cx, once(batch, "edit")))
        for session in batch.changed("party"):
            others.update(
                row[0] for row in self.db.execute("SELECT seq FROM written_by WHERE session = ?", (session,))
            )
        for commit in [*due.values(), *(commit_at(self.db, seq) for seq in others - due.keys())]:
            self._match(batch, commit)

    def _following(self, edits: list[LineEdit]) -> set[int]:
        """The commits that may hold lines of some edits."""
        by_name = grouped(edits, lambda edit: edit.name)
        if not by_name:
            return set()
        first = {name: min(edit.at for edit in some) for name, some in by_name.items()}
        sought = {
            name: Sought.of((edit.added, edit.removed, edit.after) for edit in some)
            for name, some in by_name.items()
        }
        query = (
            f"SELECT c.seq, claimed, p.path, f.added, f.removed, f.after FROM commits c CROSS JOIN {FILES}"
            " WHERE f.seq = c.seq AND claimed >= ? AND coalesce(authored_at, claimed) <= ?"
        )
        span = min(first.values()) - SLACK, max(edit.at for edit in edits) + LOOK_BACK
        return {
            seq
            for seq, at, path, added, removed, after in self.db.execute(query, span)
            if first.get(name := file_name(path), FOREVER) <= at + SLACK
            and sought[name].may_be_in(added or b"", removed or b"", blob_key(after and after.hex()))
        }

    def _match(self, batch: Batch, commit: Commit) -> None:
        shares, total = _shares(self.cx, commit) if any_edits(self.cx, *window_of(commit)) else ([], 0)
        if shares:
            insert_one(
                self.db,
                "commit_writers",
                "REPLACE",
                seq=commit.seq,
                total=total,
                shares=orjson.dumps(shares, default=tuple),
            )
        elif (
            batch.is_new(commit.seq)
            or not self.db.execute("DELETE FROM commit_writers WHERE seq = ?", (commit.seq,)).rowcount
        ):
            return
        for session in distinct(share.session for share in shares):
            insert_one(self.db, "written_by", "IGNORE", session=session, seq=commit.seq)
        list_under(self.db, commit, _writer(self.cx, commit, shares, total))


def actor_of(cx: Context, agent: str | None, session: str | None) -> tuple[str | None, str | None]:
    """A subagent with no name of its own counts as the session above it."""
    line = [one for one in map(cx.parties.session, cx.parties.lineage(session) if session else ()) if one]
    same = [one.session for one in takewhile(lambda one: one.party == line[0].party, line)]
    return agent, same[-1] if same else session


def _shares(cx: Context, commit: Commit) -> tuple[list[Share], int]:
    files = files_of(cx, commit, _MOST_FILES)
    counts = Counter(edit for file in files for edit in credit(cx, commit, file).values())
    total, shares = sum(len(lines_of(file)) for file in files), []
    blobs = {blob_key(file.after) for file in files if file.after}
    for actor, edits in grouped(counts, lambda edit: actor_of(cx, edit.agent, edit.session)).items():
        lines = sum(counts[edit] for edit in edits)
        fit = lines / sum(max(len(edit.lines), 1) for edit in edits)
        here = any(same_repo(edit.repo, commit.repo) for edit in edits)
        many = lines >= _ENOUGH_LINES and (fit >= _LEAST_FIT or 2 * lines >= total)
        left_a_file_so = any(edit.after in blobs for edit in edits)
        if many or (here and (left_a_file_so or (fit >= 0.5 and 5 * lines >= total))):
            last = max(edits, key=lambda edit: (edit.at, edit.seq))
            largest = sorted(edits, key=lambda edit: (edit is not last, -counts[edit], edit.seq))[
                :MOST_EVIDENCE
            ]
            shares.append(Share(*actor, lines, sorted((edit.at, edit.seq, counts[edit]) for edit in largest)))
    return sorted(shares, key=lambda share: (-share.lines, share.edits[-1])), total


def _writer(cx: Context, commit: Commit, shares: list[Share], total: int) -> Attribution:
    stated = commit.attribution
    # Edits after the author's date went in by an amend, and do not make their session the commit's writer.
    main = next(
        (share for share in shares if share.edits[0][0] <= (commit.authored_at or commit.claimed) + SLACK),
        None,
    )
    if main is None or stated.confidence == "contradicted":
        return stated
    most = 2 * main.lines >= total
    own = next((share.lines for share in shares if is_by(cx, share, stated)), 0)
    if stated.confidence in _SEEN and not (most and main.lines > _OUTWEIGHS * own):
        return stated
    # Its witness made it in one checkout, from nothing on record. Equal lines in another are only equal.
    theirs = cx.parties.session(main.session) if main.session else None
    elsewhere = commit.worktree and theirs and theirs.worktree not in (None, commit.worktree)
    if stated.confidence in _SEEN and elsewhere and not commit.first_scan:
        return stated
    if stated.session and not most and not is_by(cx, main, stated):
        return stated
    how = f"That session's edits hold {main.lines} of its {total} changed lines."
    if main.lines == total:
        how = "That session's edits hold all of its changed lines."
    return by_share(cx, commit, main, "matched" if most else "partial", how)


def is_by(cx: Context, share: Share, who: Attribution) -> bool:
    if share.session and who.session:
        return share.session == actor_of(cx, None, who.session)[1]
    return cx.parties.name(share.agent, share.session) == who.agent


def by_share(
    cx: Context, commit: Commit | None, share: Share, confidence: Confidence, how: str
) -> Attribution:
    facts = cx.parties.session(share.session) if share.session else None
    return Attribution(
        agent=cx.parties.name(share.agent, share.session),
        session=share.session,
        client=facts and facts.client,
        model=facts and facts.model,
        confidence=confidence,
        how=how,
        evidence=sorted([*(seq for _, seq, _ in share.edits), *([commit.seq] if commit else [])]),
    )


def authorship(cx: Context, commit: Commit) -> Authorship:
    row = cx.db.execute("SELECT total, shares FROM commit_writers WHERE seq = ?", (commit.seq,)).fetchone()
    if row is None:
        return Authorship(commit.attribution, [], 0)
    shares = [
        Share(agent, session, lines, [*map(tuple, edits)])
        for agent, session, lines, edits in orjson.loads(row["shares"])
    ]
    return Authorship(_writer(cx, commit, shares, row["total"]), shares, row["total"])
