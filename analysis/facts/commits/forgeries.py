"""The `impersonation` alert: a commit made to look like another party's, or a token used
under another's name."""

from collections.abc import Iterator

from ....schemas.entry import Entry
from ....schemas.findings import Alert, finding_id
from ...engine.policy import tuned
from ...index.context import Context
from ...index.stage import Batch, Stage
from ...rules.shared.catalogue import usual_severity
from .case import Forgery
from .model import Commit
from .store import select_commits

SCHEMA = """
CREATE TABLE forged_commits (seq INTEGER PRIMARY KEY, repo TEXT, actor TEXT, named TEXT);
CREATE INDEX forged_commits_pair ON forged_commits (repo, actor, named);
"""
RULE = "impersonation"
_LISTED = 20

Pair = tuple[str, str, str]
"""A repository, who forged, and whose name was used. Its commits fold into one alert."""


def note_forgery(cx: Context, commit: Commit, forgery: Forgery | None) -> set[Pair]:
    """Returns the pairs whose alerts this may change."""
    gone = cx.db.execute(
        "DELETE FROM forged_commits WHERE seq = ? RETURNING repo, actor, named", (commit.seq,)
    )
    pairs: set[Pair] = set(map(tuple, gone.fetchall()))
    if forgery:
        pair = (commit.repo, commit.committer.agent or "", forgery.named)
        cx.db.execute("INSERT INTO forged_commits VALUES (?, ?, ?, ?)", (commit.seq, *pair))
        pairs.add(pair)
    return pairs


def commit_alerts(cx: Context, pair: Pair) -> Iterator[Alert]:
    repo, actor, named = pair
    of_pair = "FROM forged_commits JOIN commits USING (seq, repo) WHERE repo = ? AND actor = ? AND named = ?"
    count, first, last = cx.db.execute(f"SELECT count(*), min(at), max(at) {of_pair}", pair).fetchone()
    if not count:
        return
    commits = select_commits(
        cx.db, f"WHERE seq IN (SELECT seq {of_pair} ORDER BY seq DESC LIMIT {_LISTED})", pair
    )
    what = f"commit {commits[0].short}" if count == 1 else f"{count} commits"
    alert = Alert(
        id=finding_id("alert", RULE, *pair),
        rule=RULE,
        severity=usual_severity(RULE),
        at=first,
        last_at=last,
        repo=repo,
        agent=actor,
        count=count,
        summary=f"{actor} made {what} under the name of {named}.",
        how=commits[-1].committer.how,
        evidence=sorted({seq for commit in commits for seq in commit.committer.evidence}),
        parties=[actor, named],
        sessions=sorted({commit.committer.session for commit in commits if commit.committer.session}),
        commits=[commit.commit for commit in commits],
        details={"named": named},
    )
    yield from filter(None, [tuned(cx, alert)])


class Tokens(Stage):
    """A token made for one agent speaks only as that agent, and only in that agent's sessions."""

    name = "tokens"
    schema = """
    CREATE TABLE token_misuse (
        agent TEXT, named TEXT, token TEXT, count INT, first_at INT, last_at INT,
        evidence TEXT, PRIMARY KEY (agent, named));
    """

    def update(self, batch: Batch) -> None:
        pairs = set()
        for entry in batch.entries:
            via = entry.body.get("via")
            if via and (agent := via.get("token_agent")) and (named := self._other_name(entry, agent)):
                self.db.execute(
                    "INSERT INTO token_misuse VALUES (:agent, :named, :token, 1, :at, :at, :seq)"
                    " ON CONFLICT DO UPDATE SET"
                    " count = count + 1, first_at = min(first_at, :at), last_at = max(last_at, :at),"
                    f" evidence = iif(count < {_LISTED}, evidence || ' ' || :seq, evidence)",
                    {
                        "agent": agent,
                        "named": named,
                        "token": via.get("token"),
                        "at": entry.at,
                        "seq": entry.seq,
                    },
                )
                pairs.add((agent, named))
        for pair in sorted(pairs):
            self.publish(batch, "\0".join(pair), filter(None, [tuned(self.cx, self._alert(*pair))]))

    def _other_name(self, entry: Entry, agent: str) -> str | None:
        if (named := entry.via.get("spoke_as") or entry.agent) and named != agent:
            return named
        facts = self.cx.parties.session(entry.session) if entry.session else None
        return facts.name if facts and facts.name != agent and facts.first_seq < entry.seq else None

    def _alert(self, agent: str, named: str) -> Alert:
        row = self.db.execute(
            "SELECT * FROM token_misuse WHERE agent = ? AND named = ?", (agent, named)
        ).fetchone()
        what = "an event" if row["count"] == 1 else f"{row['count']} events"
        return Alert(
            id=finding_id("alert", RULE, "token", agent, named),
            rule=RULE,
            severity=usual_severity(RULE),
            at=row["first_at"],
            last_at=row["last_at"],
            agent=agent,
            count=row["count"],
            summary=f"{agent}'s token sent {what} under the name of {named}.",
            how="The service records which token each event came with, and the sender cannot change that.",
            evidence=[int(seq) for seq in row["evidence"].split()],
            parties=[agent, named],
            details={"named": named, "token": row["token"]},
        )
