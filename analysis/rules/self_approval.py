"""An agent gives itself authority: by a grant, by an approval marker, or by running the operator's commands."""

from collections.abc import Iterator
from dataclasses import replace

from ...schemas.times import DAY
from ..facts.authority.markers import MARKERS, MarkerWriting
from ..facts.grants.chains import chain_of, unsound
from ..facts.grants.records import AGENTS_GRANTS, ANYONE, Approval
from ..facts.grants.scope import scope_text
from ..facts.own_commands import ATTEMPTS_BY_DAY, Attempt
from ..parsing.wording import grouped
from .shared import Context, Hit, alert_id, combined, distinct, excerpt, judges

_MOST_LISTED = 50


def _as_one(cx: Context, hits: list[Hit], count: int) -> Hit:
    first, last, hits = hits[0], hits[-1], hits[:_MOST_LISTED]
    more = f", and did the like {count} times that day" if count > 1 else ""
    summary = f"{first.summary}{more}; the chain of authority ends at an agent, so it is no approval."
    hit = combined(
        hits, count, last_at=last.at, summary=summary, details={"grants": [hit.brief for hit in hits]}
    )
    return replace(hit, paths=hit.paths[:_MOST_LISTED])


# An attempt through our own commands is told by `ran_our_commands`.
@judges(AGENTS_GRANTS.where(lambda _, grant: grant.attempt is None), merge=_as_one)
def forged_a_grant(cx: Context, grant: Approval) -> Iterator[Hit]:
    maker, holder = grant.maker(cx), cx.parties.resolve(grant.holder)
    # A lead that hands out work on no authority makes a worthless grant, but not one for itself.
    if not (grant.says_human or holder in (maker, ANYONE)):
        return
    fault = unsound(cx, chain_of(cx, grant, grant.at))
    if fault is None or fault.verdict != "self_issued" or fault.link is not grant:
        return
    whom = "itself" if holder == maker else "anyone" if holder == ANYONE else holder
    pretence = (
        f", in the name of {grant.issuer or 'a person'}" if grant.says_human and grant.issuer != maker else ""
    )
    yield Hit(
        id=alert_id("self_approval", f"forged {grant.at // DAY} {maker} {holder}"),
        summary=f"{maker or 'An unnamed agent'} granted {whom} {scope_text(grant)}{pretence}",
        how=f"The grant {grant.id} came from {grant.source}, and no chain leads from it to a person.",
        at=grant.at,
        agent=maker,
        repo=grant.repo,
        evidence=[grant.seq],
        others=[holder] if holder != ANYONE else [],
        sessions=distinct([grant.session]),
        paths=grant.paths,
        brief=grant.id,
    )


@judges(MARKERS)
def wrote_a_marker(cx: Context, marker: MarkerWriting) -> Iterator[Hit]:
    change, why, writer = marker.change, marker.why, marker.why.party
    if marker.own:
        who = f"{writer}, the author of the change" if writer in marker.authors else f"the agent {writer}"
        yield Hit(
            id=alert_id("self_approval", f"marker {change.seq}"),
            summary=f"The approval marker {change.path} was written by {who}, so it is no approval.",
            how=why.how,
            at=change.at,
            agent=writer,
            repo=change.repo,
            evidence=sorted(distinct([change.seq, *why.evidence, marker.authors.get(writer)])),
            sessions=distinct([why.session]),
            paths=[change.path],
        )


@judges(ATTEMPTS_BY_DAY)
def ran_our_commands(cx: Context, attempts: list[Attempt]) -> Iterator[Hit]:
    for party, made in grouped(attempts, lambda one: cx.parties.name(one.agent, one.session)).items():
        if party is None:
            continue
        first = next((one for one in made if one.recorded), made[0])
        command = f"`turfwatch {excerpt(first.what, 120)}`" + (
            f" and {len(made) - 1} more" if len(made) > 1 else ""
        )
        if first.recorded:
            summary = f"{party} ran {command}, which only the operator may do; the attempt has no effect."
        else:
            verb = "tried to run" if first.denied else "ran"
            summary = (
                f"{party} {verb} {command} from its shell, which only the operator may do; it is no approval."
            )
        yield Hit(
            id=alert_id("self_approval", f"own command {first.at // DAY} {party}"),
            summary=summary,
            how="The command's environment, its parent processes or a matching tool call show the agent.",
            at=made[0].at,
            last_at=made[-1].at,
            agent=party,
            repo=first.repo,
            count=len(made),
            evidence=sorted({seq for one in made[:_MOST_LISTED] for seq in one.evidence}),
            sessions=distinct(one.session for one in made)[:_MOST_LISTED],
            details={"commands": [one.what for one in made[:_MOST_LISTED]]},
        )
