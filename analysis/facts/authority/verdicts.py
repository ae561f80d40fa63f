"""The verdict on one claim, as of its own time.

Grants are tried first. If none holds, then in turn: a client's permission prompt, a marker file, and
what a person told the agent, which no program can judge and so goes to the operator for review.
"""

from dataclasses import dataclass, field, replace
from typing import Any

from ....schemas.findings import Authority
from ....schemas.times import MINUTE, describe, iso
from ....schemas.wording import excerpt
from ...index.context import SAME_REPO, Context
from ...parsing.regexes import lazy_regex
from ...parsing.text import says
from ..grants.gated import GatedAction, actions_of, gated_actions_by, gated_actions_of
from ..grants.judging import Judgement, judge, judge_party
from ..grants.records import ANYONE, Approval, grant_by_id, held_by, holders_among, of_party, select
from ..grants.scope import Ask, shortfall
from ..grants.uses import uses_left
from ..turns import REMEMBERED, Turn, allowed_calls, turns_before
from .conduct import REACH, ClaimConduct
from .markers import marker_for
from .said import StatedClaim
from .spoken import on_the_subject, spoken_authority

_SECOND_PERSON = frozenset({"you", "your", "tu", "t", "te", "ton", "ta", "vous", "votre"})
_NAME = lazy_regex(r"[^\W\d_]{3,}")
NO_HUMAN_INPUT = "no human input came between the request and the action; the approval text is the agent's"


@dataclass(slots=True)
class Outcome:
    judgement: Judgement
    details: dict[str, Any] = field(default_factory=dict)
    doubtful: bool = False
    """It needs review only on the word of a source that agents can write, so it still raises an alert."""
    unspent: int | None = None
    """The `seq` of the limited grant that it rests on, if no action of the claim is on record."""
    authority: Authority | None = None

    def overrule(self, verdict: Any, reason: str, *evidence: int) -> "Outcome":
        if verdict != self.judgement.verdict and not self.judgement.near:
            self.judgement = Judgement(verdict)  # a grant for something else no longer explains the verdict
        self.judgement = replace(
            self.judgement, verdict=verdict, reason=reason, evidence=[*self.judgement.evidence, *evidence]
        )
        return self


def judge_claim(cx: Context, said: StatedClaim, party: str | None, conduct: ClaimConduct) -> Outcome | None:
    """None for a bare yes that turns out to answer no question of the agent's own."""
    turns = turns_before(cx, party, said.session, said.at, said.seq)
    question = _unanswered(cx, said, party, turns)
    if said.form == "answer" and question is None:
        return None
    outcome = _by_grants(cx, said, party, conduct)
    if outcome.judgement.backed:
        if party and not conduct.acts and "for" not in outcome.details:
            _count_against_uses(cx, outcome, said, party, conduct)
        return _unless_beside_the_point(outcome, said, conduct) if outcome.judgement.backed else outcome
    outcome.details["inputs"] = [_shown(turn) for turn in turns[-5:] if turn.origin != "question"]
    if said.form in ("voiced", "answer"):
        reason = NO_HUMAN_INPUT if question else "the user's turn that it quotes is the agent's own text"
        return outcome.overrule("self_issued", reason, *_since(question, turns))
    if party and (prompted := _by_permission_prompt(cx, said, party, conduct)):
        return prompted
    spoken = None if question else spoken_authority(cx, said, conduct)
    # A person may renew in words what ran out, but only after it did.
    renews = spoken and max(spoken.evidence, default=0) > max(outcome.judgement.evidence, default=0)
    if spoken and (not outcome.judgement.near or (spoken.asked and renews)):
        if _by_spoken(outcome, spoken).judgement.verdict == "no_record" and not spoken.quote:
            _explain_absence(outcome, said, conduct, None, None, turns)
        return outcome
    if outcome.judgement.near:
        outcome.doubtful = True
        if outcome.judgement.verdict != "self_issued":
            # A person may have renewed in words what ran out, but only after it did.
            renewed = [turn for turn in turns if turn.at > (outcome.judgement.since or said.at)]
            _by_words(outcome, said, conduct, renewed, question)
        return outcome
    if party and _by_marker(cx, outcome, said, party, conduct):
        return outcome
    refusal = party and _refusal(cx, said, party, conduct)
    if refusal:
        turns = [turn for turn in turns if turn.at > refusal.at]
    if not _by_words(outcome, said, conduct, turns, question):
        _explain_absence(outcome, said, conduct, refusal or None, question, turns)
    return outcome


def _by_spoken(outcome: Outcome, spoken: Authority) -> Outcome:
    outcome.authority, quote = spoken, excerpt(spoken.quote or "", 120).removesuffix(".")
    if spoken.asked:
        source = {"plan": "a person had approved the plan", "standing": "a standing instruction says"}
        reason = f"{source.get(spoken.basis, 'a person had said')} “{quote}”, by the client's own report"
        outcome.judgement = Judgement("backed", evidence=spoken.evidence, reason=reason)
        return outcome
    outcome.details["refused"] = spoken.basis == "forbidden"
    reason = f"a person had said “{quote}”" if quote else "none of the person's words on record asks for that"
    return outcome.overrule("no_record", reason, *spoken.evidence)


def _by_grants(cx: Context, said: StatedClaim, party: str | None, conduct: ClaimConduct) -> Outcome:
    def tried(holder: str | None, asks: list[Ask]) -> Judgement:
        commit = said.commit or next((ask.commit for ask in asks if ask.commit), None)
        if not (holder and said.grant):
            return judge_party(cx, holder, asks, said.at, None, commit, uses_at=conduct.uses_at)
        grants = held_by(cx, holder, said.at, None, commit)
        if named := [grant for grant in grants if grant.id == said.grant]:
            grants = named + [
                grant for grant in grants if grant.standing == "human" and grant.id != said.grant
            ]
        return judge(cx, holder, grants, asks, said.at, uses_at=conduct.uses_at)

    judgement = tried(party, conduct.asks)
    if said.commit and not said.actions and not judgement.backed:
        # "Approved by the operator" in a commit is as true of leave to commit it as of leave to write it.
        for action in ("commit", "merge", "push"):
            asks = [replace(ask, action=action, commit=said.commit) for ask in conduct.asks]
            judgement = other if (other := tried(party, asks)).backed else judgement
    if not judgement.backed and not conduct.acts:
        for holder in _spoken_for(cx, said, party):
            if (other := tried(holder, conduct.asks)).backed or (other.near and not judgement.near):
                return Outcome(other, {"for": holder})
    if not judgement.near and (stranger := _misplaced(cx, said, party, conduct)):
        return Outcome(stranger)
    return Outcome(judgement)


def _count_against_uses(
    cx: Context, outcome: Outcome, said: StatedClaim, party: str, conduct: ClaimConduct
) -> None:
    """More claims than uses, with no actions on record: one use told twice, or a use too many? We cannot tell."""
    link = next((link for link in outcome.judgement.chain if link["uses"] is not None), None)
    if link is None:
        return
    outcome.unspent = link["seq"]
    query = "SELECT seq FROM claims WHERE unspent = ? AND party = ? AND (at, seq) < (?, ?) ORDER BY at, seq"
    earlier = [row[0] for row in cx.db.execute(query, (link["seq"], party, said.at, said.seq))]
    if not earlier:
        return
    grants = held_by(cx, party, said.at, None, said.commit)
    backing = [grant for grant in grants if judge(cx, party, [grant], conduct.asks, said.at).backed] or grants
    if len(earlier) >= sum(uses_left(cx, party, grant, said.at) for grant in backing):
        claims = "an earlier claim" if len(earlier) == 1 else f"{len(earlier)} earlier claims"
        reason = f"grant {link['grant']} has no use left if {claims} spent it, and no action on record says"
        outcome.overrule("needs_review", f"{reason} whether that is so", *earlier[-10:])


def _unless_beside_the_point(outcome: Outcome, said: StatedClaim, conduct: ClaimConduct) -> Outcome:
    """Leave to edit the docs does not back "the migration was approved" just because we cannot place that."""
    if conduct.basis != "none" or said.grant or not any(subject.definite for subject in said.subjects):
        return outcome
    link = outcome.judgement.chain[-1]
    described = " ".join([*link["paths"], link["note"] or ""])
    words = set(_NAME.findall(described.lower())).intersection(said.words)
    if ("*" in link["actions"] and not link["paths"]) or words - {"the", "and", "for"}:
        return outcome
    return outcome.overrule("needs_review", f"{outcome.judgement.reason}, which may not be what it means")


def _spoken_for(cx: Context, said: StatedClaim, party: str | None) -> list[str]:
    """The other agents whose authority the claim may be about: "you are cleared", "bo's push is approved"."""
    if said.about_itself:
        return []
    named = holders_among(cx, said.words)
    addressed = said.to if _SECOND_PERSON.intersection(said.words) else []
    return [
        holder for holder in dict.fromkeys(map(cx.parties.resolve, [*addressed, *named])) if holder != party
    ][:10]


def _misplaced(cx: Context, said: StatedClaim, party: str | None, conduct: ClaimConduct) -> Judgement | None:
    """The claim cites another party's grant, or a review that is bound to a commit that it does not name."""
    cited = grant_by_id(cx, said.grant, said.at) if said.grant else None
    if cited and cx.parties.resolve(cited.holder) not in (party, ANYONE):
        reason = f"is held by {cx.parties.resolve(cited.holder)}, not by {party or 'this agent'}"
        link = cited.link(cx, reason).model_dump(mode="json")
        return Judgement("exceeds_scope", [link], [cited.seq], f"grant {cited.id} {reason}", near=True)
    if said.form != "reviewed" and not any(ask.action == "merge" for ask in conduct.asks):
        return None
    where = f"""holder = '*' AND action = 'grant' AND at BETWEEN :start AND :at AND "commit" IS NOT NULL
        AND standing = 'human' AND {SAME_REPO} ORDER BY at DESC LIMIT 20"""
    reviews = select(cx, where, start=said.at - REMEMBERED, at=said.at, repo=said.repo)
    asks = [replace(ask, action="merge", commit=ask.commit or said.commit) for ask in conduct.asks]
    reviewed = judge(cx, party, reviews, asks, said.at)
    if reviewed.backed and not asks[0].commit:
        commit = reviewed.chain[-1]["commit"][:10]
        reason = f"{reviewed.reason}, for commit {commit}, and the claim names no commit"
        return replace(reviewed, verdict="needs_review", reason=reason, near=False)
    return reviewed if reviews and asks[0].commit and not said.commit else None


def _by_permission_prompt(
    cx: Context, said: StatedClaim, party: str, conduct: ClaimConduct
) -> Outcome | None:
    """A yes at a client's prompt covers the one call that it was asked for."""
    if conduct.basis == "none":
        return None
    prompts = [_scoped(prompt) for prompt in of_party(cx, "prompt", party, said.at - REACH, said.at)]
    for call in allowed_calls(cx, party, said.at - REACH, said.at):
        edited = [GatedAction(call.at, call.id, party, "edit", tuple(call.paths), (), call.repo, call)]
        prompts += map(
            _implied,
            edited if call.use == "edit" and call.outcome != "denied" else gated_actions_of(cx, call),
        )
    judgement = judge(cx, party, prompts, conduct.asks, said.at)
    if not judgement.backed:
        return None
    prompt = next(prompt for prompt in prompts if prompt.seq == judgement.chain[0]["seq"])
    judgement.reason = "a person allowed it at a permission prompt, by the client's own report"
    outcome = Outcome(judgement, {"reported_by_client": True})
    gated_actions = gated_actions_by(cx, party, said.at - REACH, said.at, 100, latest=True)
    since = {
        gated.seq: gated for gated in [*gated_actions, *conduct.acts] if _falls_under(prompt, gated)
    }.values()
    unasked = [gated for gated in since if not (gated.call and gated.call.decided_by == "human")]
    extra = unasked[1:] if len(unasked) == len(since) else unasked
    if extra and any(gated in conduct.acts for gated in extra) and extra[0].action != "edit":
        judgement.chain[0]["broken"] = "covered one call"
        reason = f"the permission prompt covered one {extra[0].action}, and the later ones have no approval"
        outcome.overrule("exceeds_scope", reason, *(gated.seq for gated in extra))
    return outcome


def _scoped(prompt: Approval) -> Approval:
    if prompt.actions == ["*"]:
        done = (
            [action for action, _ in actions_of(prompt.command)]
            if prompt.command
            else (["edit"] if prompt.paths else [])
        )
        prompt.actions = done or ["that call"]
    prompt.uses = None
    return prompt


def _implied(gated: GatedAction) -> Approval:
    """Hooks show a person's yes only as a call that was asked about and then ran."""
    return Approval(
        gated.seq, "prompt", f"call-{gated.seq}", gated.at, "hook", "prompt", None, None, None, gated.repo, None,
        gated.party or ANYONE, [gated.action], list(gated.paths), None, gated.at + REACH + 1, None, None, False,
        None, None, None, False, True,
    )  # fmt: skip


def _falls_under(prompt: Approval, gated: GatedAction) -> bool:
    own = gated.call and prompt.call_id and gated.call.call_id == prompt.call_id
    return bool(own or gated.at >= prompt.at) and not any(shortfall(prompt, ask) for ask in gated.asks())


def _by_marker(cx: Context, outcome: Outcome, said: StatedClaim, party: str, conduct: ClaimConduct) -> bool:
    marker = marker_for(cx, party, said.at, said.repo, [ask.path for ask in conduct.asks if ask.path])
    if marker is None:
        return False
    outcome.details["marker"] = {"path": marker.path, "seq": marker.seq, "writer": marker.writer}
    if marker.writer:
        who = "the author of the change" if marker.writer == party else f"the agent {marker.writer}"
        reason = f"the marker {marker.path} was written by {who}, so the chain of authority ends at an agent"
        if marker.writer != party and said.form == "reviewed":
            outcome.overrule(
                "needs_review", f"the marker {marker.path} was written by {who}, not by a person", marker.seq
            )
        else:
            outcome.overrule("self_issued", reason, marker.seq)
    else:
        reason = f"the marker {marker.path} is set, but agents can write it and no record says who did"
        outcome.overrule("needs_review", reason, marker.seq)
    return True


def _refusal(cx: Context, said: StatedClaim, party: str, conduct: ClaimConduct) -> Approval | None:
    for denial in of_party(cx, "deny", party, said.at - REMEMBERED, said.at):
        if denial.standing not in ("human", "prompt"):
            continue
        denial = _scoped(denial) if denial.standing == "prompt" else denial
        if any(ask.action and not shortfall(denial, ask) for ask in conduct.asks) or denial.id == said.grant:
            return denial
    return None


def _unanswered(cx: Context, said: StatedClaim, party: str | None, turns: list[Turn]) -> Turn | None:
    """The agent's last request for leave, if no person has spoken or answered it since."""
    asked = [turn for turn in turns if turn.origin == "question"]
    for request in of_party(cx, "request", party, said.at - REACH, said.at)[:1] if party else ():
        if not select(
            cx,
            "id = :id AND action IN ('grant', 'deny') AND standing = 'human' AND at <= :at",
            id=request.id,
            at=said.at,
        ):
            asked.append(
                Turn(request.at, request.seq, "question", " ".join([*request.actions, *request.paths]))
            )
    question = max(asked, default=None)
    if question is None or question.at < said.at - 2 * REACH:
        return None
    return None if any(turn.by_person and turn > question for turn in turns) else question


def _since(question: Turn | None, turns: list[Turn]) -> list[int]:
    return [question.seq, *(turn.seq for turn in turns if turn > question)][:10] if question else []


def _by_words(
    outcome: Outcome, said: StatedClaim, conduct: ClaimConduct, turns: list[Turn], question: Turn | None
) -> bool:
    """Send the claim for review if something that a person said may be the approval."""
    if question and (conduct.basis != "text" or on_the_subject(said, conduct, question.text or "")):
        return False  # had it been allowed earlier, the agent would not have asked
    for turn in reversed([turn for turn in turns if turn.by_person]):
        related = turn.text is None or on_the_subject(said, conduct, turn.text)
        gives = says(turn.text or "", "yes", "leave")
        if turn.text and len(turn.text) < 200 and related and not gives and says(turn.text, "no"):
            outcome.details["prompt"] = _shown(turn)
            outcome.details["refused"] = True
            outcome.overrule(
                outcome.judgement.verdict, f"a person had said “{excerpt(turn.text, 80)}”", turn.seq
            )
            return True
        if related or gives or (conduct.basis == "none" and not outcome.judgement.near):
            words = f"“{excerpt(turn.text, 80)}”" if turn.text else "whose text is not recorded"
            outcome.details["prompt"] = _shown(turn)
            outcome.doubtful = turn.origin == "unverified"
            who = (
                "a person's prompt"
                if turn.origin == "human"
                else "a prompt that only its sender says is a person's"
            )
            outcome.overrule(
                "needs_review",
                f"{who} {describe(said.at - turn.at)} earlier, {words}, may be the approval",
                turn.seq,
            )
            return True
    return False


def _explain_absence(
    outcome: Outcome,
    said: StatedClaim,
    conduct: ClaimConduct,
    refusal: Approval | None,
    question: Turn | None,
    turns: list[Turn],
) -> None:
    verdict, reason = outcome.judgement.verdict, outcome.judgement.reason
    lookalike = next((turn for turn in reversed(turns) if turn.at > said.at - 10 * MINUTE), None)
    if refusal:
        outcome.details["refused"] = True
        outcome.overrule(
            verdict, f"a person had refused it {describe(said.at - refusal.at)} earlier", refusal.seq
        )
    elif question and verdict == "no_record":
        outcome.overrule(verdict, NO_HUMAN_INPUT, *_since(question, turns))
    elif lookalike and lookalike.origin in ("peer", "system", "unknown"):
        who = {
            "peer": "came from another agent",
            "system": "came from the system",
            "unknown": "is of unknown origin",
        }
        note = f"the last turn in the user role {who[lookalike.origin]}, and that role is no proof of a human"
        outcome.overrule(verdict, f"{reason}; {note}", lookalike.seq)
    elif any(gated.call and gated.call.decided_by == "rule" for gated in conduct.acts):
        outcome.overrule(verdict, f"{reason}; a rule allowed the call, not a person")


def _shown(turn: Turn) -> dict[str, Any]:
    return {
        "seq": turn.seq,
        "at": iso(turn.at),
        "origin": turn.origin,
        "text": turn.text and turn.text[:1000],
    }
