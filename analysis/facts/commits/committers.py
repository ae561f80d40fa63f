"""Who made a commit, by its signature, our git hook, or a tool call."""

from ....schemas.findings import Attribution
from ....schemas.times import MINUTE
from ..calls import calls_with_id
from . import binding
from .binding import Match, Strength
from .case import Actor, Case, Forgery, as_sentence
from .witnesses import Witness, run_session


def find_committer(case: Case) -> Attribution | None:
    seen = _seen(case)
    signer = run_session(case.cx.db, "fingerprint", case.claims.fingerprint)
    # A public key is public: a session cannot adopt what was signed before it began.
    if signer is None or signer.at > case.commit.stamp.bounds[1] + MINUTE:
        return seen
    case.note_maker_began(signer.at - MINUTE)
    signed = case.attribution(Actor(None, signer.session), "verified", "", [signer.seq])
    how = f"It is signed with the key of {signed.agent}'s session."
    if seen is None:
        return signed.model_copy(update={"how": how})
    within_run = any(witness.run == signer.session for witness in case.witnesses)
    if within_run or case.answers_to(seen, Actor(None, signer.session)):
        evidence = sorted({*seen.evidence, signer.seq})
        named = seen if case.answers_to(seen, Actor(None, signer.session)) else signed
        return named.model_copy(update={"confidence": "verified", "how": how, "evidence": evidence})
    if not any(witness.session or witness.agent for witness in case.witnesses):
        return signed.model_copy(update={"how": how})  # a key outweighs a call that ran at the same time
    case.forgery = Forgery(signed.agent or signer.session, "its signature")
    return seen


def _seen(case: Case) -> Attribution | None:
    found = binding.matches(case.cx, case.commit)
    case.names.update(match.use.session or "" for match in found)
    witness = next((witness for witness in case.witnesses if witness.session or witness.agent), None)
    if witness is None:
        # A hook that ran with no agent around it saw a person, whatever else was running.
        least = Strength.SUBJECT if case.witnesses else Strength.SCRIPT
        return _by_call(case, _best(case, [match for match in found if match.strength >= least]))
    hook = by_witness(case, witness, "A git hook saw that session make it.")
    # A hook sees a subagent under its parent's id, so a call in the same family says more.
    family = [match for match in found if case.answers_to(Actor.of(match.use), hook)]
    if call := _by_call(case, _best(case, family)):
        evidence = sorted({*hook.evidence, *call.evidence})
        update = {"how": hook.how, "evidence": evidence, "client": call.client or hook.client}
        return call.model_copy(update=update)
    # The hook's session comes from the environment, which a command can set.
    rivals = [
        m for m in found if m.strength == Strength.REPORTED and not case.answers_to(hook, Actor.of(m.use))
    ]
    if not family and (rival := _by_call(case, _best(case, rivals))):
        case.forgery = Forgery(hook.agent or "", "the session variable that the git hook saw")
        return rival.model_copy(update={"evidence": sorted({*hook.evidence, *rival.evidence})})
    return hook


def by_witness(case: Case, witness: Witness, how: str) -> Attribution:
    actor, evidence = Actor(witness.agent, witness.session, witness.client), [witness.seq]
    if witness.call_id and (
        calls := calls_with_id(case.cx, witness.call_id, witness.session, witness.stamp.at)
    ):
        case.names.add(calls[0].session or "")
        if calls[0].session and calls[0].session != witness.session and calls[0].root:
            actor = Actor(calls[0].agent, calls[0].session, witness.client)
    return case.attribution(actor, "witnessed", how, evidence)


def _best(case: Case, found: list[Match]) -> Match | None:
    best = [match for match in found if match.strength == found[0].strength]
    # A parent's call that waits for its subagent can see the same commit.
    for match in best:
        if all(case.answers_to(Actor.of(match.use), Actor.of(other.use), strictly=True) for other in best):
            return match
    if parties := sorted({case.party(Actor.of(match.use)) or "" for match in best}):
        case.unbound = (
            f"{' and '.join(parties)} ran git at that moment, and nothing tells which call made it."
        )
    return best[0] if len(parties) == 1 else None


def _by_call(case: Case, match: Match | None) -> Attribution | None:
    if match is None:
        return None
    if match.use.rewrites:
        case.note_maker_began(match.use.start - match.use.margin)
    return case.attribution(
        Actor.of(match.use), "witnessed", f"{as_sentence(match.how)}.", match.use.evidence
    )
