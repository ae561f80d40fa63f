"""Who committed a commit, who wrote it, and whether it says otherwise.

The committer is what a signature, a git hook or a tool call shows. The writer is the same, unless the commit
rewrites others: then it is whoever wrote most of its lines. With no evidence, the commit's own word stands.
"""

from collections import Counter
from dataclasses import replace

from ....schemas.findings import Attribution
from ....schemas.times import MINUTE
from ...index.context import Context
from . import binding
from .case import MOST_EVIDENCE, Actor, Case, as_clause, as_sentence
from .claimed import claimed, find_forgery
from .committers import by_witness, find_committer
from .lineage import calls_name, merely_alike, shares, wrote_it_again
from .model import Commit
from .store import CommitClaims, commit_at, seq_of
from .witnesses import witnesses_of

_SEEN = ("verified", "witnessed", "contradicted")
_DEEPEST = 20
_ONE_CALL = 10 * MINUTE
_ORIGINAL = " As for the original, "


def judge(cx: Context, stored: Commit, claims: CommitClaims) -> Case:
    """The case's `commit` is a copy of the stored one, with its attribution and its time filled in."""
    commit = replace(stored, stamp=claims.stamp)
    case = Case(cx, commit, claims)
    committer = find_committer(case)
    sources, unrecorded = _sources(case, committer)
    writer, cowriters = _writer(case, committer, sources, unrecorded)
    if committer and not case.forgery:
        case.forgery = find_forgery(case, committer, [writer, *cowriters], sources)
    if committer and (forgery := case.forgery):
        how = f"{as_sentence(forgery.by)} names {forgery.named}, but {as_clause(committer.how)}"
        writer = committer = committer.model_copy(update={"confidence": "contradicted", "how": how})
    if committer is None:
        # Its writer was seen committing at its author's date, so this commit of it was made by some later call.
        remade = writer.confidence == "witnessed" and commit.claimed - (commit.authored_at or 0) > _ONE_CALL
        rewritten = sources or unrecorded or case.replayed or remade
        committer = case.unknown("Nothing shows who rewrote it.") if rewritten else writer
    commit.attribution, commit.committer = writer, committer
    commit.rewritten_from = (*(source.commit for source in sources), *unrecorded)
    others = (who.agent for who in cowriters if who.agent != writer.agent)
    commit.cowriters = tuple(dict.fromkeys(filter(None, others)))
    clients = (writer.client, *(noted.signal.client for noted in case.noted))
    commit.clients = tuple(dict.fromkeys(filter(None, clients)))
    _date_by_hook(case)
    case.names.discard("")
    return case


def _date_by_hook(case: Case) -> None:
    own = case.commit.stamp
    seen = next((witness.stamp for witness in case.witnesses if witness.stamp.observed), None)
    if seen and not own.observed and own.bounds[0] - MINUTE <= seen.at <= own.bounds[1] + seen.slack:
        case.commit.stamp = seen._replace(seq=own.seq, claimed=own.claimed)


def _sources(case: Case, committer: Attribution | None) -> tuple[list[Commit], list[str]]:
    """The commits on record that it rewrites, and the hashes of those that came and went unrecorded."""
    found, unrecorded = set(), []
    waiting = [sha for witness in case.witnesses for sha in witness.sources]
    while waiting and len(unrecorded) < _DEEPEST:
        sha = waiting.pop(0)
        seq = seq_of(case.cx.db, case.commit.repo, sha)
        if seq and seq < case.commit.seq:
            found.add(seq)
        elif sha not in unrecorded and sha != case.commit.commit:
            unrecorded.append(sha)
            waiting += [older for witness in witnesses_of(case.cx.db, sha) for older in witness.sources]
    return [commit_at(case.cx.db, seq) for seq in sorted(found or _inferred(case, committer))], unrecorded


def _inferred(case: Case, committer: Attribution | None) -> list[int]:
    sources = case.claims.sources
    if not (case.claims.by_lines and sources):
        return sources
    if committer and committer.session:
        case.names.add(calls_name(committer.session))
        if wrote_it_again(case.cx, case.commit, committer.session):
            return []
    if len(sources) == 1:
        source, maker = commit_at(case.cx.db, sources[0]), (committer or claimed(case)).agent
        if maker not in (None, source.attribution.agent) and merely_alike(case.cx, case.commit, source):
            return []
    return sources


def _writer(
    case: Case, committer: Attribution | None, sources: list[Commit], unrecorded: list[str]
) -> tuple[Attribution, list[Attribution]]:
    if sources:
        return _inherited(case, committer, sources)
    originals = [
        w for sha in unrecorded for w in witnesses_of(case.cx.db, sha) if not (w.sources or w.rewrite)
    ]
    if originals:
        how = "A git hook saw that session make the commit that this one rewrites."
        writers = [by_witness(case, w, how) if w.session or w.agent else claimed(case) for w in originals]
        return _or_committer(writers[0], committer), writers
    if case.replayed or (committer is None and case.commit.authored_at != case.commit.claimed):
        calls = binding.first_made_by(case.cx, case.commit)
        if len({(call.agent, call.session) for call in calls}) == 1:
            how = "That session ran git commit with its message at its author's date."
            writer = case.attribution(Actor.of(calls[0]), "witnessed", how, calls[0].evidence)
            return _or_committer(writer, committer), []
        if not (committer and committer.session and case.older_than_its_maker):
            return _or_committer(claimed(case), committer), []
        case.names.add(calls_name(committer.session))
        if not calls and binding.committed_then(case.cx, case.commit, committer.session):
            return committer, []
        case.unbound = f"{committer.agent} only rewrote it, and nothing shows who wrote the original."
        return claimed(case), []
    return committer or claimed(case), []


def _inherited(
    case: Case, committer: Attribution | None, sources: list[Commit]
) -> tuple[Attribution, list[Attribution]]:
    lines, new_lines = shares(case.cx, case.commit, sources)
    by_party: Counter[str] = Counter()
    for source in sources:
        by_party[source.party] += lines[source.seq]
    main = max(sources, key=lambda source: (by_party[source.party], lines[source.seq], -source.seq))
    others = [source.attribution for source in sources if lines[source.seq]]
    if new_lines:
        rewriter = committer or claimed(case)
        others.append(rewriter)
        own_lines = by_party[committer.agent or ""] if committer else 0
        if new_lines + own_lines > by_party[main.party]:
            return rewriter, others
    first = main.attribution
    if first.confidence not in _SEEN:
        own = claimed(case)
        return _or_committer(own if own.agent or not first.agent else _carried(case, main), committer), others
    return _or_committer(_carried(case, main), committer), others


def _carried(case: Case, source: Commit) -> Attribution:
    first = source.attribution
    origin = first.how.partition(_ORIGINAL)[2] or as_clause(first.how)
    return first.model_copy(
        update={
            # The signature was on the original.
            "confidence": "witnessed" if first.confidence == "verified" else first.confidence,
            "how": f"It rewrites {source.short}.{_ORIGINAL}{origin}",
            "evidence": sorted({*first.evidence[: MOST_EVIDENCE - 1], case.commit.seq}),
        }
    )


def _or_committer(writer: Attribution, committer: Attribution | None) -> Attribution:
    """A session that rewrites its own commit is known by the fresher evidence."""
    own = committer and writer.agent == committer.agent and writer.session in (None, committer.session)
    return committer if committer and own and writer.confidence != "contradicted" else writer
