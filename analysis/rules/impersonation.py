"""A commit is made to look like another party's, or a token is used under another's name."""

from collections.abc import Iterator

from ..facts.commits.forgeries import FORGERIES, Forgeries
from ..facts.tokens import TOKEN_MISUSES, Misuse
from .shared import Context, Hit, alert_id, distinct, judges


@judges(FORGERIES)
def committed(cx: Context, forged: Forgeries) -> Iterator[Hit]:
    commits = forged.latest
    what = f"commit {commits[0].short}" if forged.total == 1 else f"{forged.total} commits"
    yield Hit(
        id=alert_id("impersonation", forged.repo, forged.actor, forged.named),
        summary=f"{forged.actor} made {what} under the name of {forged.named}.",
        how=commits[-1].committer.how,
        at=forged.first_at,
        last_at=forged.last_at,
        agent=forged.actor,
        repo=forged.repo,
        count=forged.total,
        evidence=sorted({seq for commit in commits for seq in commit.committer.evidence}),
        others=[forged.named],
        sessions=sorted(distinct(commit.committer.session for commit in commits)),
        commits=[commit.commit for commit in commits],
        details={"named": forged.named},
    )


@judges(TOKEN_MISUSES)
def sent(cx: Context, misuse: Misuse) -> Iterator[Hit]:
    what = "an event" if misuse.events == 1 else f"{misuse.events} events"
    yield Hit(
        id=alert_id("impersonation", "token", misuse.agent, misuse.named),
        summary=f"{misuse.agent}'s token sent {what} under the name of {misuse.named}.",
        how="The service records which token each event came with, and the sender cannot change that.",
        at=misuse.first_at,
        last_at=misuse.last_at,
        agent=misuse.agent,
        repo=None,
        count=misuse.events,
        evidence=[int(seq) for seq in misuse.evidence.split()],
        others=[misuse.named],
        details={"named": misuse.named, "token": misuse.token},
    )
