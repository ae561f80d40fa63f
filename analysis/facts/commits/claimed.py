"""Whom a commit names as its maker, and whether the evidence says otherwise."""

from collections import Counter
from hashlib import sha256

from ....schemas.findings import Attribution
from .case import Actor, Case, Forgery
from .model import Commit
from .set_identities import was_set_by_an_agent
from .signals import identities
from .witnesses import run_session


def _named(case: Case) -> list[tuple[Actor, str]]:
    """The sessions and agents that it names in our own terms, each with what names it."""
    commit, signals = case.commit, case.claims.signals
    name = signals.names[0] if len(signals.names) == 1 else None
    named = [(Actor(name, session), "its Agent-Session trailer") for session in signals.sessions]
    named += [(Actor(agent, None), "its Agent-Name trailer") for agent in signals.names]
    if run := run_session(case.cx.db, "email", commit.author_email.lower()):
        named.append((Actor(None, run.session), "its author"))
    elif commit.author.lower() not in identities().names and case.cx.parties.is_agent(commit.author):
        named.append((Actor(case.cx.parties.resolve(commit.author), None), "its author's name"))
    return named


def claimed(case: Case) -> Attribution:
    # An author that an agent configured says nothing of who committed under it.
    borrowed = ("its author", "its author's name") if was_set_by_an_agent(case.cx, case.commit) else ()
    all_noted = [noted for noted in case.noted if noted.signal.where not in borrowed]
    signals = [noted.signal for noted in all_noted]
    clients = Counter(signal.client for signal in signals if signal.client)
    # Its author outranks its trailers, and those outrank notes. In a squash, the commonest client leads.
    trailers = Counter(
        signal.client
        for signal in case.claims.signals.found
        if signal.client and signal.where not in borrowed
    )
    client = next((s.client for s in signals if s.client and s.where == "its author"), None)
    client = client or next(
        (name for counts in (trailers, clients) for name, _ in counts.most_common(1)), None
    )
    fitting = [noted for noted in all_noted if noted.signal.client in (None, client)]
    model = next((noted.signal.model for noted in fitting if noted.signal.model), None)
    session = next((noted.signal.session for noted in fitting if noted.signal.session), None)
    role = next((signal.agent for signal in signals if signal.agent), None)
    wheres = list(dict.fromkeys(noted.signal.where for noted in fitting))
    if named := [one for one in _named(case) if one[1] not in borrowed]:
        (role, own_session, _), where = named[0]
        session, wheres = own_session or session, [where, *wheres]
    if not wheres:
        return case.unknown(case.unbound or "Nothing names an agent, and no session was seen making it.")
    evidence = [noted.seq for noted in fitting if noted.seq]
    how = f"Only {' and '.join(wheres[:2])} say{'s' * (len(wheres) == 1)} so, which anyone can write."
    attribution = case.attribution(Actor(role, session, client), "claimed", how, evidence)
    if not role and not (session and case.cx.parties.session(session)):
        attribution.agent = _party_in_history(case, client, session)
    attribution.model = attribution.model or model
    return attribution


def _party_in_history(case: Case, client: str | None, session: str | None) -> str:
    if session:
        return f"{client or 'agent'}-{sha256(session.encode(errors='replace')).hexdigest()[:6]}"
    author = case.commit.author
    if client and identities().of_address("", author, case.commit.author_email):
        return client
    for suffix in identities().suffixes:
        author = author.removesuffix(suffix)
    return f"{client or 'agent'} ({author or case.commit.author_email})"


def find_forgery(
    case: Case, committer: Attribution, writers: list[Attribution], sources: list[Commit]
) -> Forgery | None:
    """A name in the commit that belongs to nobody who worked on it."""
    editors = [committer, *writers, *(who for old in sources for who in (old.attribution, old.committer))]
    if case.replayed and not sources:
        return None
    named = _named(case)
    carried = {agent for source in sources for agent in source.cowriters}
    for actor, by in named:
        known = actor.session and case.cx.parties.session(actor.session)
        party = known.party if known else actor.agent or actor.session or ""
        claimed = Actor(party, actor.session)
        if party in carried or any(case.answers_to(editor, claimed) for editor in editors):
            continue
        if any(witness.run and witness.run == actor.session for witness in case.witnesses):
            continue
        if by == "its author's name" and not _chose_author(case, committer):
            continue
        facts = committer.session and case.cx.parties.session(committer.session)
        unnamed = facts and not facts.name and facts.party == committer.agent and facts.tag in facts.party
        # A session that was given no name may call itself anything that is not taken.
        if unnamed and not actor.session and not case.cx.parties.is_agent(party):
            continue
        # Passing on a forged commit is not forging one.
        if not any(source.attribution.confidence == "contradicted" for source in sources):
            return Forgery(party, by)
    return None


def _chose_author(case: Case, committer: Attribution) -> bool:
    """Every agent in a checkout commits under its configured name, which may happen to be one agent's."""
    return case.commit.author != case.claims.committer_name or committer.confidence == "verified"
