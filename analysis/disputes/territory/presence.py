"""Where each session is at work, and which live ones share a file, a checkout or a branch."""

from collections import defaultdict
from typing import NamedTuple

from ....schemas.entry import Entry
from ....schemas.territory import Sharing
from ....schemas.wording import listed
from ...facts.calls.model import text
from ...facts.writes import last_writers
from ...index.context import Context, same_repo
from ...index.rows import insert_many
from ...index.sessions.queries import was_heard_since
from ...index.stage import Batch, Stage

_MOST_WRITES = 50_000
_IF_LATER = """(value, agent, session, repo, at, seq) =
    (excluded.value, excluded.agent, excluded.session, excluded.repo, excluded.at, excluded.seq)
    WHERE (excluded.at, excluded.seq) > (at, seq)"""


class Presence(Stage):
    name = "presence"
    schema = """
    CREATE TABLE whereabouts (
        who TEXT, fact TEXT, value TEXT, agent TEXT, session TEXT, repo TEXT, at INT, seq INT,
        PRIMARY KEY (who, fact)) WITHOUT ROWID;
    CREATE INDEX whereabouts_time ON whereabouts (at);
    """
    # `who` is a session or an agent, with the facts `worktree` and `branch`; or a checkout, with `head`.

    def update(self, batch: Batch) -> None:
        rows = []
        for fact in ("worktree", "branch"):
            latest: dict[str | None, Entry] = {}
            for kind in ("session", "tool_call", "edit"):
                for entry in [entry for entry in batch.events(kind) if fact in entry.body]:
                    old = latest.get(who := entry.session or entry.agent)
                    newer = old is None or entry.at > old.at or (entry.at == old.at and entry.seq > old.seq)
                    if newer and who and text(entry.body[fact]):
                        latest[who] = entry
            rows += [
                (who, fact, e.body[fact], e.agent, e.session, e.repo, e.at, e.seq)
                for who, e in latest.items()
            ]
        rows += [
            (move.worktree, "head", move.branch, None, None, move.repo, move.at, move.seq)
            for move in batch.changed("ref").values()
            if move.ref == "HEAD" and move.worktree and move.branch
        ]
        insert_many(
            self.db, "whereabouts", "who, fact, value, agent, session, repo, at, seq", rows, upsert=_IF_LATER
        )


class _Use(NamedTuple):
    agent: str | None
    session: str | None
    repo: str | None
    at: int
    seq: int


def sharing(cx: Context, now: int, repo: str | None = None) -> list[Sharing]:
    """What two or more live parties have in common, files first."""
    uses: dict[tuple[str, str], list[_Use]] = defaultdict(list)
    since = now - cx.config.territory.lease
    for write in last_writers(cx, since, _MOST_WRITES):
        uses["file", write.path].append(_Use(write.agent, write.session, write.repo, write.at, write.seq))
    facts = {
        (row["who"], row["fact"]): row
        for row in cx.db.execute("SELECT * FROM whereabouts WHERE at >= ?", (since,))
    }
    for who in {who for who, fact in facts if fact != "head"}:
        checkout, branch = facts.get((who, "worktree")), facts.get((who, "branch"))
        if checkout:
            uses["checkout", checkout["value"]].append(_Use(*checkout[3:]))
            # Another session may have switched the checkout's branch since this one last said.
            head = cx.db.execute(
                "SELECT * FROM whereabouts WHERE who = ? AND fact = 'head'", (checkout["value"],)
            )
            branch = max(filter(None, (branch, head.fetchone())), key=lambda row: row["at"], default=None)
        if branch and (own := checkout or branch):
            uses["branch", branch["value"].removeprefix("refs/heads/")].append(_Use(*own[3:6], *branch[6:]))
    found = []
    for (kind, name), all_uses in uses.items():
        live = [use for use in all_uses if len(all_uses) > 1 and is_live(cx, use.agent, use.session, now)]
        for one_repo in {use.repo for use in all_uses if use.repo} or [None]:
            if live and same_repo(one_repo, repo) and (shared := _shared(cx, kind, name, one_repo, live)):
                found.append(shared)
    return sorted(
        found, key=lambda one: (("file", "checkout", "branch").index(one.kind), -one.last_at, one.name)
    )


def is_live(cx: Context, agent: str | None, session: str | None, now: int) -> bool:
    """Whether a session, or an agent that names none, was heard from lately and has not ended since."""
    since = now - cx.config.territory.idle
    if session and (facts := cx.parties.session(session)):
        return facts.last_at >= since and (
            facts.ended_at is None or facts.ended_at < facts.last_at - cx.config.territory.tolerance
        )
    return was_heard_since(cx, agent, since)


def _shared(cx: Context, kind: str, name: str, repo: str | None, uses: list[_Use]) -> Sharing | None:
    uses = [use for use in uses if same_repo(use.repo, repo)]
    parties = sorted({party for use in uses if (party := cx.parties.name(use.agent, use.session))})
    if len(parties) < 2:
        return None
    doing = {"file": "have changed", "checkout": "are working in", "branch": "are on the branch"}[kind]
    return Sharing(
        kind=kind,  # type: ignore[arg-type]
        name=name,
        repo=repo,
        parties=parties,
        sessions=sorted({use.session for use in uses if use.session}),
        last_at=max(use.at for use in uses),
        summary=f"{listed(parties, 5)} {doing} {name}.",
        evidence=sorted({use.seq for use in uses}),
    )
