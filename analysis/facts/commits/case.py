"""The evidence on one commit, gathered once, and how its parties are compared and named."""

from typing import NamedTuple

from ....schemas.findings import Attribution, Confidence
from ...index.context import Context
from .gitcalls import GitUse
from .model import Commit
from .notes import Noted, notes_on
from .store import CommitClaims
from .witnesses import run_session, witnesses_of

MOST_EVIDENCE = 24


class Actor(NamedTuple):
    agent: str | None
    session: str | None
    client: str | None = None

    @classmethod
    def of(cls, use: GitUse) -> "Actor":
        return cls(use.agent, use.session, use.client)


class Forgery(NamedTuple):
    named: str
    """The party that the commit is made to look like."""
    by: str
    """What names it, as part of a sentence."""


class Case:
    def __init__(self, cx: Context, commit: Commit, claims: CommitClaims) -> None:
        self.cx, self.commit, self.claims = cx, commit, claims
        signals = claims.signals
        self.witnesses = witnesses_of(cx.db, commit.commit)
        self.noted = [Noted(signal, None) for signal in signals.found]
        self.noted += notes_on(cx, commit, signals.checkpoints)
        self.names = {commit.author, commit.author_email.lower(), claims.fingerprint or ""}
        """Sessions, agents, keys and ids about which news would be a reason to judge again."""
        self.names.update(signals.names, signals.sessions, signals.checkpoints)
        self.forgery: Forgery | None = None
        self.older_than_its_maker = False
        """It was authored before the call or the session that made it began."""
        self.unbound = ""
        """Why no call was bound, if several could have been."""

    @property
    def replayed(self) -> bool:
        """It was made by replaying another commit, whose author and message it keeps."""
        by_reflog = self.commit.made_by in ("rebase", "cherry-pick", "am")
        return by_reflog or self.older_than_its_maker or any(w.rewrite for w in self.witnesses)

    def note_maker_began(self, at: int) -> None:
        """With no reflog and no hook, only its two dates show that a commit is a rewrite."""
        commit = self.commit
        if commit.made_by in (None, "amend") and commit.authored_at and not commit.is_merge:
            self.older_than_its_maker |= commit.authored_at < min(at, commit.claimed)

    def party(self, actor: Actor | Attribution) -> str | None:
        return self.cx.parties.name(actor.agent, actor.session)

    def answers_to(
        self, actor: Actor | Attribution, other: Actor | Attribution, strictly: bool = False
    ) -> bool:
        """Whether `actor` is `other` or works under it. Unless `strictly`, being of one party is enough."""
        if actor.session and other.session:
            for session in self.cx.parties.lineage(actor.session):
                if session == other.session:
                    return True
                if run_session(self.cx.db, "session", session):
                    break  # it has an identity of its own
            if strictly:
                return False
        return self.party(actor) is not None and self.party(actor) == self.party(other)

    def attribution(self, actor: Actor, confidence: Confidence, how: str, evidence: list[int]) -> Attribution:
        line = self.cx.parties.lineage(actor.session) if actor.session else []
        self.names.update(line)
        known = [facts for session in line if (facts := self.cx.parties.session(session))]
        agent = known[0].party if known and confidence == "claimed" else self.party(actor)
        return Attribution(
            agent=agent,
            session=actor.session,
            client=next((facts.client for facts in known if facts.client), actor.client),
            confidence=confidence,
            model=next((facts.model for facts in known if facts.model), None),
            how=how,
            evidence=sorted({self.commit.seq, *evidence[:MOST_EVIDENCE]}),
        )

    def unknown(self, how: str) -> Attribution:
        return Attribution(how=how, evidence=[self.commit.seq])


def as_sentence(clause: str) -> str:
    return clause[:1].upper() + clause[1:]


def as_clause(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:]
