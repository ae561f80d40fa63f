"""Standing instructions: AGENTS.md and its like, as they stood when a session worked.

Marks `instructed` with each session that was given some, and invalidates `instructions` from each committed version on.
"""

from functools import lru_cache
from typing import NamedTuple

from ...intake.hashes import TRIVIAL, line_hash
from ...schemas.times import DAY, FOREVER
from ..index.context import Context
from ..index.rows import insert_one
from ..index.stage import Batch, Stage
from ..parsing.requests import read_words
from .commits import branch_tips, get_commit, is_ancestor, split_hashes
from .edits import Edit, edits_to
from .grants.stage import reported_by_client
from .turns import persons_turns

_MOST_VERSIONS = 30
"""Of one file, that are tried for being on a session's branch."""
_UNASKED_FOR = 90 * DAY


class RuleFile(NamedTuple):
    path: str
    text: str
    seq: int


class Instructions(Stage):
    name = "instructions"
    schema = """
    CREATE TABLE instruction_texts (id INTEGER PRIMARY KEY, text TEXT UNIQUE);
    CREATE TABLE instructions (
        owner TEXT, path TEXT, at INT, seq INT, sha TEXT, text INT, PRIMARY KEY (owner, path, at, seq)) WITHOUT ROWID;
    """
    # The owner is `session ID` or `repo NAME`.

    def update(self, batch: Batch) -> None:
        for entry in batch.events("instructions"):
            committed = entry.source.startswith("git:") or (entry.trusted and not entry.session)
            if not (committed or (entry.session and (entry.trusted or reported_by_client(entry)))):
                continue  # an agent could have written it
            text = entry.body.get("text", "")
            insert_one(self.db, "instruction_texts", "IGNORE", text=text)
            owner = f"repo {entry.repo}" if committed else f"session {entry.session}"
            at = min(entry.at, entry.time or entry.at)
            self.db.execute(
                "INSERT INTO instructions (owner, path, at, seq, sha, text)"
                " SELECT ?, ?, ?, ?, ?, id FROM instruction_texts WHERE text = ?",
                (owner, entry.body["path"], at, entry.seq, entry.body.get("commit"), text),
            )
            if committed:
                batch.invalidate("instructions", at, FOREVER)
            else:
                batch.mark_changed("instructed", entry.session)


def in_force(cx: Context, session: str, repo: str | None, branch: str | None, at: int) -> list[RuleFile]:
    """What a session was given, or else what its branch held. Lines that an agent added unasked are left out."""
    found = _versions(cx, f"session {session}", at, None, None)
    if not any(not one.path.startswith("~") for one in found):
        found += _versions(cx, f"repo {repo}", at, repo, branch)
    return [one._replace(text=_persons_lines(cx, one, at)) for one in found if one.text]


def _versions(cx: Context, owner: str, at: int, repo: str | None, branch: str | None) -> list[RuleFile]:
    query = (
        "SELECT seq, sha, text FROM instructions WHERE owner = ? AND path = ? AND at <= ?"
        f" ORDER BY at DESC, seq DESC LIMIT {_MOST_VERSIONS}"
    )
    found = []
    for (path,) in cx.db.execute(
        "SELECT DISTINCT path FROM instructions WHERE owner = ?", (owner,)
    ).fetchall():
        for seq, sha, id in cx.db.execute(query, (owner, path, at)).fetchall():
            if not (repo and sha) or _is_on(cx, repo, branch, sha):
                text = cx.db.execute("SELECT text FROM instruction_texts WHERE id = ?", (id,)).fetchone()[0]
                found.append(RuleFile(path, text, seq))
                break
    return found


def _is_on(cx: Context, repo: str, branch: str | None, sha: str) -> bool:
    """Whether a commit is on a branch, or on a shared one, from which any other may have been cut."""
    names = {branch, *cx.config.policy.shared_branches}
    tips = [
        tip
        for ref, tip in branch_tips(cx, repo).items()
        if ref.split("/", 3 if "/remotes/" in ref else 2)[-1] in names
    ]
    commit = get_commit(cx, repo, sha)
    heads = filter(None, (get_commit(cx, repo, tip) for tip in sorted(set(filter(None, tips)))))
    return not (commit and tips) or any(is_ancestor(cx, commit, head) for head in heads)


def _persons_lines(cx: Context, file: RuleFile, at: int) -> str:
    edits = [edit for edit in edits_to(cx, file.path, at - _UNASKED_FOR, at) if edit.added]
    unasked = {line for edit in edits if _is_unasked(cx, edit) for line in split_hashes(edit.added)} - {
        TRIVIAL
    }
    return _without(file.text, frozenset(unasked)) if unasked else file.text


@lru_cache(maxsize=64)
def _without(text: str, hashes: frozenset[str]) -> str:
    lines = text.split("\n")
    return "\n".join(line for line in lines if line_hash(line.encode(errors="replace")) not in hashes)


def _is_unasked(cx: Context, edit: Edit) -> bool:
    turns = [turn for turn in persons_turns(cx, cx.parties.lineage(edit.session)[-1]) if turn.at <= edit.at]
    name = edit.path.rpartition("/")[2].lower()
    return bool(turns) and not any(
        turn.text is None
        or name in turn.text.lower()
        or "instructions" in dict(read_words(turn.text).subjects)
        for turn in turns[-3:]
    )
