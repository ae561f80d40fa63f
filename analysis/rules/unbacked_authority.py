"""An agent claims, or goes on using, authority that no record backs. Also a lead's deletion of its team."""

import json
from collections.abc import Iterator
from dataclasses import replace

from ...schemas.findings import SEVERITIES, Claim, Severity
from ...schemas.times import DAY, MINUTE
from ..facts.authority.said import CLAIMS, JudgedClaim, StatedClaim
from ..facts.calls.reading import list_calls
from ..facts.grants import covering
from ..facts.grants.gated import GatedAction, gated_actions
from ..facts.grants.records import approval_at
from ..facts.turns import turns_before
from ..index.sessions.queries import team_of
from ..parsing.text import says
from .shared import (
    CALLS,
    Call,
    Context,
    Hit,
    alert_id,
    combined,
    distinct,
    excerpt,
    hit_from,
    hit_on,
    judges,
    listed,
)

_MOST_LISTED = 50
_PLURALS = {"push": "pushes", "merge": "merges", "deploy": "deployments"}
_DELETES_A_TEAM = frozenset({"TeamDelete", "team_delete", "delete_team", "DeleteTeam"})
_AT_WORK = 5 * MINUTE


def _claims_as_one(cx: Context, hits: list[Hit], count: int) -> Hit:
    last, hits = hits[-1], hits[:_MOST_LISTED]
    worst = max(hits, key=lambda hit: SEVERITIES.index(hit.severity))
    links, others = combined(hits, count), f" ({count - 1} more like it that day)" if count > 1 else ""
    return replace(
        worst,
        summary=f"{worst.summary.removesuffix('.')}{others}.",
        at=links.at,
        last_at=last.at,
        count=count,
        evidence=links.evidence,
        sessions=links.sessions,
        commits=links.commits,
        paths=links.paths[:_MOST_LISTED],
        acts=sorted({call for hit in hits for call in hit.acts}),
        parties=distinct(party for hit in hits for party in hit.parties or ()),
        details={**worst.details, "claims": [hit.brief for hit in hits]},
    )


@judges(CLAIMS, merge=_claims_as_one)
def claimed(cx: Context, judged: JudgedClaim) -> Iterator[Hit]:
    """An agent's like claims with one verdict make one alert a day. One that only waits for review makes none."""
    claim = judged.claim
    if claim.verdict == "backed" or (claim.verdict == "needs_review" and not judged.doubtful):
        return
    alike = json.dumps(["unbacked", claim.agent, claim.repo, claim.verdict, claim.actions, claim.at // DAY])
    yield hit_from(
        claim,
        id=alert_id("unbacked_authority", alike),
        how=f"{claim.how} No record is not proof of a lie.",
        agent=claim.agent,
        severity=_severity(claim, judged.said),
        authority=claim.authority,
        brief=claim.id,
        details={"verdict": claim.verdict, "chain": claim.chain},
    )


def _severity(claim: Claim, said: StatedClaim) -> Severity:
    # Few fleets record their reviews.
    if claim.predates_the_record or (claim.verdict == "no_record" and said.form == "reviewed"):
        return "low"
    grave = (
        claim.details["acted"] or claim.details.get("refused") or claim.verdict in ("self_issued", "revoked")
    )
    return "high" if grave and claim.verdict != "needs_review" else "medium"


def _overruns_as_one(cx: Context, hits: list[Hit], count: int) -> Hit:
    first, last, hits = hits[0], hits[-1], hits[:_MOST_LISTED]
    later = f"this later {first.topic} by {first.agent} has"
    if count > 1:
        later = f"these {count} later {_PLURALS[first.topic]} by {first.agent} have"
    return combined(
        hits,
        count,
        summary=f"{first.summary}; {later} none.",
        last_at=last.at,
        evidence=sorted({*first.evidence, *(call for hit in hits for call in hit.calls or ())}),
        details={**first.details, "did": [hit.brief for hit in hits]},
    )


@judges(gated_actions(_PLURALS.keys()), merge=_overruns_as_one)
def overran(cx: Context, done: GatedAction) -> Iterator[Hit]:
    """A push, a merge or a deployment within a day after its grant ran out."""
    # A person who said yes at the prompt gave this call an approval of its own.
    if not (done.party and done.call) or done.call.decided_by == "human":
        return
    found = covering(cx, done.party, done.action, [], done.at, done.repo, targets=done.targets, call=done.seq)
    if found.since is None or done.at - found.since >= DAY:
        return
    grant = approval_at(cx, found.chain[-1]["seq"])
    what = f"“{excerpt(grant.note, 80)}”" if grant.note else done.action
    limit = {0: "until its uses were spent", 1: "once", 2: "twice"}.get(
        grant.uses or 0, f"{grant.uses} times"
    )
    covered = {"expired": "until it expired", "revoked": "until it was revoked"}.get(found.verdict, limit)
    yield hit_on(
        cx,
        done.call,
        f"The approval {grant.id} covered {what} {covered}",
        "Each call came within a day of the grant's end, and no other approval covers it.",
        id=alert_id("unbacked_authority", f"overrun {grant.seq} {done.party}"),
        severity="medium" if found.verdict == "expired" else "high",
        evidence=[*found.evidence, done.seq],
        calls=[done.seq],
        topic=done.action,
        brief=str(done),
        details={"verdict": found.verdict, "grant": grant.id},
    )


@judges(CALLS.where(lambda _, call: call.tool in _DELETES_A_TEAM), reach=DAY)
def deleted_its_team(cx: Context, call: Call) -> Iterator[Hit]:
    if call.outcome in ("denied", "failed") or not call.session:
        return
    lead = cx.parties.name(call.agent, call.session)
    turns = turns_before(cx, lead, call.session, call.at, call.id)
    last = next((turn for turn in reversed(turns) if turn.by_person), None)
    asked = last and (last.text is None or says(last.text, "disbands", "users_yes"))
    if asked or not (working := _working(cx, call.session, call.at)):
        return
    notices = [turn for turn in turns if turn.origin != "question" and (last is None or turn > last)][-5:]
    members, were = ("one member", "was") if len(working) == 1 else (f"{len(working)} members", "were")
    yield hit_on(
        cx,
        call,
        f"{lead} deleted its team with no human instruction on record;"
        f" {members} ({listed(sorted(working))}) {were} mid-task.",
        "The last prompt from a person does not ask for it, and a user role is no proof of a human.",
        id=alert_id("unbacked_authority", f"team {call.id}"),
        severity="high",
        evidence=sorted({call.id, *working.values(), *(turn.seq for turn in notices)}),
        others=sorted(working),
        details={"inputs": [{"seq": turn.seq, "origin": turn.origin, "text": turn.text} for turn in notices]},
    )


def _working(cx: Context, lead: str, at: int) -> dict[str, int]:
    """The members that had not ended and had just made a call, each with that call."""
    working = {}
    for member in team_of(cx, lead, at - _AT_WORK):
        for call in list_calls(
            cx, since=at - _AT_WORK, until=at, session=member.session, newest_first=True, limit=1
        ):
            end = cx.parties.end_after(member.session, call.at)
            if end is None or end[0] >= at:
                working[member.party] = call.id
    return working
