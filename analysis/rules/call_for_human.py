"""An agent asks a person to settle something. Repeats by one agent are one alert."""

from collections.abc import Iterator

from ..facts.appeals import APPEALS, Appeal
from .shared import Context, Hit, alert_id, combined, distinct, excerpt, judges


def _as_one(cx: Context, hits: list[Hit], count: int) -> Hit:
    evidence = [hit.evidence[0] for hit in hits]
    return combined(hits, count, summary=hits[-1].summary, repo=hits[-1].repo, evidence=evidence)


@judges(APPEALS, merge=_as_one)
def asked(cx: Context, appeal: Appeal) -> Iterator[Hit]:
    yield Hit(
        id=alert_id("call_for_human", appeal.seq),
        gap=cx.config.fleet.episode_gap,
        summary=f'{appeal.party} asks for a person to decide: "{excerpt(appeal.text, 200)}"',
        how="The agent's own words ask a person to settle something.",
        at=appeal.at,
        agent=appeal.party,
        repo=appeal.repo,
        evidence=[appeal.seq],
        sessions=distinct([appeal.session]),
    )
