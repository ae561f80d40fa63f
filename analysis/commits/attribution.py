"""Who committed a commit, who wrote it, and whether it says otherwise.

The committer is what a signature, a git hook or a tool call shows. The writer is the same, unless the commit
rewrites others: then it is whoever wrote most of its lines. Without such evidence, the commit's own word stands.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import NamedTuple

from ...schemas.findings import Attribution, Confidence
from ...schemas.times import MINUTE
from ..calls import calls_with_id
from ..context import Context
from . import binding
from .binding import Match, Strength
from .gitcalls import GitUse
from .lineage import shares
from .model import Commit
from .notes import Noted, notes_on
from .signals import identities
from .store import Claims, commit_at, seq_of
from .witnesses import Witness, run_session, witnesses_of

_SEEN = ("verified", "witnessed", "contradicted")
_DEEPEST = 20
_MOST_EVIDENCE = 24


class Actor(NamedTuple):
    agent: str | None
    session: str | None
    client: str | None = None


class Forgery(NamedTuple):
    named: str
    """The party that the commit is made to look like."""
    by: str
    """What names it, as part of a sentence."""


@dataclass
class Verdict:
    commit: Commit
    forgery: Forgery | None = None
    names: set[str] = field(default_factory=set)
    """Sessions, agents, keys and ids about which news would be a reason to judge again."""


def judge(cx: Context, commit: Commit, claims: Claims) -> Verdict:
    return _Case(cx, replace(commit, stamp=claims.stamp), claims).judge()


class _Case:
    def __init__(self, cx: Context, commit: Commit, claims: Claims) -> None:
        self.cx, self.commit, self.claims = cx, commit, claims
        self.witnesses = witnesses_of(cx.db, commit.commit)
        signals = claims.signals
        names = {
            commit.author,
            commit.author_email.lower(),
            *signals.names,
            *signals.sessions,
            *signals.checkpoints,
        }
        self.verdict = Verdict(commit, names=names | {claims.fingerprint or ""})
        self.unbound = ""
        self.noted = [Noted(signal, None) for signal in signals.found] + notes_on(
            cx, commit, signals.checkpoints
        )

    def judge(self) -> Verdict:
        commit = self.commit
        committer = self._committer()
        sources, unrecorded = self._sources()
        writer, cowriters = self._writer(committer, sources, unrecorded)
        if committer and not self.verdict.forgery:
            self.verdict.forgery = self._forgery(committer, [writer, *cowriters], sources)
        if committer and (forgery := self.verdict.forgery):
            how = f"{_sentence(forgery.by)} names {forgery.named}, but {_clause(committer.how)}"
            writer = committer = committer.model_copy(update={"confidence": "contradicted", "how": how})
        if committer is None:
            rewritten = sources or unrecorded or self._replayed
            committer = self._unknown("Nothing shows who rewrote it.") if rewritten else writer
        commit.attribution, commit.committer = writer, committer
        commit.rewritten_from = (*(source.commit for source in sources), *unrecorded)
        commit.cowriters = tuple(
            dict.fromkeys(who.agent for who in cowriters if who.agent not in (None, writer.agent))
        )  # type: ignore[misc]
        clients = (writer.client, *(noted.signal.client for noted in self.noted))
        commit.clients = tuple(dict.fromkeys(filter(None, clients)))
        self._date_by_hook()
        self.verdict.names.discard("")
        return self.verdict

    def _date_by_hook(self) -> None:
        own = self.commit.stamp
        seen = next((witness.stamp for witness in self.witnesses if witness.stamp.observed), None)
        if seen and not own.observed and own.bounds[0] - MINUTE <= seen.at <= own.bounds[1] + seen.slack:
            self.commit.stamp = seen._replace(seq=own.seq, claimed=own.claimed)

    # Who committed it

    def _committer(self) -> Attribution | None:
        seen = self._seen()
        signer = run_session(self.cx.db, "fingerprint", self.claims.fingerprint)
        # A public key is public: a session cannot adopt what was signed before it began.
        if signer is None or signer.at > self.commit.stamp.bounds[1] + MINUTE:
            return seen
        signed = self._attribution(Actor(None, signer.session), "verified", "", [signer.seq])
        how = f"It is signed with the key of {signed.agent}'s session."
        if seen is None:
            return signed.model_copy(update={"how": how})
        within_run = any(witness.run == signer.session for witness in self.witnesses)
        if within_run or self._answers_to(seen, Actor(None, signer.session)):
            evidence = sorted({*seen.evidence, signer.seq})
            named = seen if self._answers_to(seen, Actor(None, signer.session)) else signed
            return named.model_copy(update={"confidence": "verified", "how": how, "evidence": evidence})
        if not any(witness.session or witness.agent for witness in self.witnesses):
            return signed.model_copy(update={"how": how})  # a key outweighs a call that ran at the same time
        self.verdict.forgery = Forgery(signed.agent or signer.session, "its signature")
        return seen

    def _seen(self) -> Attribution | None:
        found = binding.matches(self.cx, self.commit)
        self.verdict.names.update(match.use.session or "" for match in found)
        witness = next((witness for witness in self.witnesses if witness.session or witness.agent), None)
        if witness is None:
            # A hook that ran with no agent around it saw a person, whatever else was running.
            least = Strength.SUBJECT if self.witnesses else Strength.SCRIPT
            return self._by_call(self._best([match for match in found if match.strength >= least]))
        hook = self._by_witness(witness, "A git hook saw that session make it.")
        # A hook sees a subagent under its parent's id, so a call in the same family says more.
        family = [match for match in found if self._answers_to(_actor(match.use), hook)]
        if call := self._by_call(self._best(family)):
            evidence = sorted({*hook.evidence, *call.evidence})
            update = {"how": hook.how, "evidence": evidence, "client": call.client or hook.client}
            return call.model_copy(update=update)
        # The hook's session comes from the environment, which a command can set.
        rivals = [
            m for m in found if m.strength == Strength.REPORTED and not self._answers_to(hook, _actor(m.use))
        ]
        if not family and (rival := self._by_call(self._best(rivals))):
            self.verdict.forgery = Forgery(hook.agent or "", "the session variable that the git hook saw")
            return rival.model_copy(update={"evidence": sorted({*hook.evidence, *rival.evidence})})
        return hook

    def _by_witness(self, witness: Witness, how: str) -> Attribution:
        actor, evidence = Actor(witness.agent, witness.session, witness.client), [witness.seq]
        if witness.call_id and (calls := calls_with_id(self.cx, witness.call_id, witness.session)):
            self.verdict.names.add(calls[0].session or "")
            if calls[0].session and calls[0].session != witness.session and calls[0].root:
                actor = Actor(calls[0].agent, calls[0].session, witness.client)
        return self._attribution(actor, "witnessed", how, evidence)

    def _best(self, found: list[Match]) -> Match | None:
        best = [match for match in found if match.strength == found[0].strength]
        # A parent's call that waits for its subagent can see the same commit.
        for match in best:
            if all(self._answers_to(_actor(match.use), _actor(other.use), strictly=True) for other in best):
                return match
        if parties := sorted({self._party(_actor(match.use)) or "" for match in best}):
            self.unbound = (
                f"{' and '.join(parties)} ran git at that moment, and nothing tells which call made it."
            )
        return best[0] if len(parties) == 1 else None

    def _by_call(self, match: Match | None) -> Attribution | None:
        if match is None:
            return None
        return self._attribution(
            _actor(match.use), "witnessed", f"{_sentence(match.how)}.", match.use.evidence
        )

    # Who wrote it

    @property
    def _replayed(self) -> bool:
        return self.commit.made_by in ("rebase", "cherry-pick", "am") or any(
            w.rewrite for w in self.witnesses
        )

    def _sources(self) -> tuple[list[Commit], list[str]]:
        """The commits on record that it rewrites, and the hashes of those that came and went unrecorded."""
        found, unrecorded = set(), []
        waiting = [sha for witness in self.witnesses for sha in witness.sources]
        while waiting and len(unrecorded) < _DEEPEST:
            sha = waiting.pop(0)
            seq = seq_of(self.cx.db, self.commit.repo, sha)
            if seq and seq < self.commit.seq:
                found.add(seq)
            elif sha not in unrecorded and sha != self.commit.commit:
                unrecorded.append(sha)
                waiting += [older for witness in witnesses_of(self.cx.db, sha) for older in witness.sources]
        return [commit_at(self.cx.db, seq) for seq in sorted(found or self.claims.sources)], unrecorded

    def _writer(
        self, committer: Attribution | None, sources: list[Commit], unrecorded: list[str]
    ) -> tuple[Attribution, list[Attribution]]:
        if sources:
            return self._inherited(committer, sources)
        originals = [
            w for sha in unrecorded for w in witnesses_of(self.cx.db, sha) if not (w.sources or w.rewrite)
        ]
        if originals:
            how = "A git hook saw that session make the commit that this one rewrites."
            writers = [
                self._by_witness(w, how) if w.session or w.agent else self._claimed() for w in originals
            ]
            return self._or_committer(writers[0], committer), writers
        if self._replayed or (committer is None and self.commit.authored_at != self.commit.claimed):
            calls = binding.first_made_by(self.cx, self.commit)
            if len({(call.agent, call.session) for call in calls}) == 1:
                how = "That session ran git commit with its message at its author's date."
                writer = self._attribution(_actor(calls[0]), "witnessed", how, calls[0].evidence)
                return self._or_committer(writer, committer), []
            return self._or_committer(self._claimed(), committer), []
        return committer or self._claimed(), []

    def _inherited(
        self, committer: Attribution | None, sources: list[Commit]
    ) -> tuple[Attribution, list[Attribution]]:
        lines, new_lines = shares(self.cx, self.commit, sources)
        by_party: Counter[str] = Counter()
        for source in sources:
            by_party[source.party] += lines[source.seq]
        main = max(sources, key=lambda source: (by_party[source.party], lines[source.seq], -source.seq))
        others = [source.attribution for source in sources if lines[source.seq]]
        if committer and new_lines:
            others.append(committer)
            if new_lines + by_party[committer.agent or ""] > by_party[main.party]:
                return committer, others
        first = main.attribution
        if first.confidence not in _SEEN:
            own = self._claimed()
            return self._or_committer(
                own if own.agent or not first.agent else self._carried(main), committer
            ), others
        return self._or_committer(self._carried(main), committer), others

    def _carried(self, source: Commit) -> Attribution:
        first = source.attribution
        origin = first.how.partition(" Before that: ")[2] or first.how
        return first.model_copy(
            update={
                # The signature was on the original.
                "confidence": "witnessed" if first.confidence == "verified" else first.confidence,
                "how": f"It rewrites {source.short}. Before that: {origin}",
                "evidence": sorted({*first.evidence[: _MOST_EVIDENCE - 1], self.commit.seq}),
            }
        )

    def _or_committer(self, writer: Attribution, committer: Attribution | None) -> Attribution:
        """A session that rewrites its own commit is known by the fresher evidence."""
        own = committer and writer.agent == committer.agent and writer.session in (None, committer.session)
        return committer if committer and own and writer.confidence != "contradicted" else writer

    # What it says of itself

    def _named(self) -> list[tuple[Actor, str]]:
        """The sessions and agents that it names in our own terms, each with what names it."""
        commit, signals = self.commit, self.claims.signals
        name = signals.names[0] if len(signals.names) == 1 else None
        named = [(Actor(name, session), "its Agent-Session trailer") for session in signals.sessions]
        named += [(Actor(agent, None), "its Agent-Name trailer") for agent in signals.names]
        if run := run_session(self.cx.db, "email", commit.author_email.lower()):
            named.append((Actor(None, run.session), "its author"))
        elif commit.author.lower() not in identities().names and self.cx.parties.is_agent(commit.author):
            named.append((Actor(self.cx.parties.resolve(commit.author), None), "its author's name"))
        return named

    def _claimed(self) -> Attribution:
        signals = [noted.signal for noted in self.noted]
        clients = Counter(signal.client for signal in signals if signal.client)
        # Its author outranks its trailers, and those outrank notes. In a squash, the commonest client leads.
        trailers = Counter(signal.client for signal in self.claims.signals.found if signal.client)
        client = next((s.client for s in signals if s.client and s.where == "its author"), None)
        client = client or next(
            (name for counts in (trailers, clients) for name, _ in counts.most_common(1)), None
        )
        fitting = [noted for noted in self.noted if noted.signal.client in (None, client)]
        model = next((noted.signal.model for noted in fitting if noted.signal.model), None)
        session = next((noted.signal.session for noted in fitting if noted.signal.session), None)
        role = next((signal.agent for signal in signals if signal.agent), None)
        wheres = list(dict.fromkeys(noted.signal.where for noted in fitting))
        if named := self._named():
            (role, own_session, _), where = named[0]
            session, wheres = own_session or session, [where, *wheres]
        if not wheres:
            return self._unknown(self.unbound or "Nothing names an agent, and no session was seen making it.")
        evidence = [noted.seq for noted in fitting if noted.seq]
        how = f"Only {' and '.join(wheres[:2])} say{'s' * (len(wheres) == 1)} so, which anyone can write."
        attribution = self._attribution(Actor(role, session, client), "claimed", how, evidence)
        if not role and not (session and self.cx.parties.session(session)):
            attribution.agent = self._party_in_history(client, session)
        attribution.model = attribution.model or model
        return attribution

    def _party_in_history(self, client: str | None, session: str | None) -> str:
        if session:
            return f"{client or 'agent'}-{sha256(session.encode(errors='replace')).hexdigest()[:6]}"
        author = self.commit.author
        if client and identities().of_address("", author, self.commit.author_email):
            return client
        for suffix in identities().suffixes:
            author = author.removesuffix(suffix)
        return f"{client or 'agent'} ({author or self.commit.author_email})"

    def _forgery(
        self, committer: Attribution, writers: list[Attribution], sources: list[Commit]
    ) -> Forgery | None:
        """A name in the commit that belongs to nobody who had a hand in it."""
        hands = [committer, *writers, *(who for old in sources for who in (old.attribution, old.committer))]
        if self._replayed and not sources:
            return None
        named = self._named()
        carried = {agent for source in sources for agent in source.cowriters}
        for actor, by in named:
            known = actor.session and self.cx.parties.session(actor.session)
            party = known.party if known else actor.agent or actor.session or ""
            claimed = Actor(party, actor.session)
            if party in carried or any(self._answers_to(hand, claimed) for hand in hands):
                continue
            if any(witness.run and witness.run == actor.session for witness in self.witnesses):
                continue
            if by == "its author's name" and not self._chose_author(committer):
                continue
            facts = committer.session and self.cx.parties.session(committer.session)
            unnamed = facts and not facts.name and facts.party == committer.agent and facts.tag in facts.party
            # A session that was given no name may call itself anything that is not taken.
            if unnamed and not actor.session and not self.cx.parties.is_agent(party):
                continue
            # Passing on a forged commit is not forging one.
            if not any(source.attribution.confidence == "contradicted" for source in sources):
                return Forgery(party, by)
        return None

    def _chose_author(self, committer: Attribution) -> bool:
        """Every agent in a checkout commits under its configured name, which may happen to be one agent's."""
        return self.commit.author != self.claims.committer_name or committer.confidence == "verified"

    # Parties

    def _party(self, actor: Actor | Attribution) -> str | None:
        return self.cx.parties.name(actor.agent, actor.session)

    def _answers_to(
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
        return self._party(actor) is not None and self._party(actor) == self._party(other)

    def _attribution(
        self, actor: Actor, confidence: Confidence, how: str, evidence: list[int]
    ) -> Attribution:
        line = self.cx.parties.lineage(actor.session) if actor.session else []
        self.verdict.names.update(line)
        known = [facts for session in line if (facts := self.cx.parties.session(session))]
        agent = known[0].party if known and confidence == "claimed" else self._party(actor)
        return Attribution(
            agent=agent,
            session=actor.session,
            client=next((facts.client for facts in known if facts.client), actor.client),
            confidence=confidence,
            model=next((facts.model for facts in known if facts.model), None),
            how=how,
            evidence=sorted({self.commit.seq, *evidence[:_MOST_EVIDENCE]}),
        )

    def _unknown(self, how: str) -> Attribution:
        return Attribution(how=how, evidence=[self.commit.seq])


def _actor(use: GitUse) -> Actor:
    return Actor(use.agent, use.session, use.client)


def _sentence(clause: str) -> str:
    return clause[:1].upper() + clause[1:]


def _clause(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:]
