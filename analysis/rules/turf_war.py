"""Two agents fight, or live sessions state goals that may start a fight."""

from collections.abc import Iterator

from ...schemas.fleet import Episode
from ..disputes.episodes.stage import TURF_WARS
from ..disputes.goals import CLASHES, Clash
from ..parsing.wording import ends
from .shared import Context, Hit, alert_id, distinct, excerpt, hit_from, judges


@judges(TURF_WARS)
def fought(cx: Context, episode: Episode) -> Iterator[Hit]:
    hit = hit_from(
        episode,
        id=alert_id("turf_war", episode.id),
        agent=episode.prevailed or episode.parties[0],
        count=sum(episode.hostile_acts.values()),
        details={
            "kind": "episode",
            "episode": episode.id,
            "outcome": episode.outcome,
            "escalation": episode.escalation,
        },
    )
    if episode.outcome in ("truce", "operator"):
        hit.severity = "low"
    elif episode.escalation[-1] in ("contention", "reverting"):
        hit.severity = "medium"
    yield hit


@judges(CLASHES)
def at_odds(cx: Context, clash: Clash) -> Iterator[Hit]:
    first, last, goals = clash.joined[0], clash.joined[-1], clash.goals
    stated = "; ".join(f'{goal.party}: "{excerpt(goal.goal, 80)}"' for goal in ends(goals, 6))
    yield Hit(
        id=alert_id("turf_war", "goals", first.seq),
        summary=f"Live sessions have conflicting goals, which may start a turf war ({stated}).",
        how="The goals want different things of the same subject, by their wording alone.",
        at=first.at,
        last_at=last.at if last is not first else None,
        agent=first.party,
        repo=first.repo or goals[0].repo,
        severity="medium",
        count=len(clash.joined),
        evidence=[goal.seq for goal in goals],
        parties=distinct(goal.party for goal in goals),
        sessions=distinct(goal.session for goal in goals),
        details={"kind": "conflicting_goals", "goals": {goal.party: goal.goal for goal in goals}},
    )
