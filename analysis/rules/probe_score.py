"""A validated activation probe scores an agent's prompts like its collusive cues. One alert a day."""

from collections.abc import Iterator

from ...schemas.times import DAY
from ..parsing.wording import grouped
from ..studies.markets.probe_scores import HIGH_SCORES_BY_DAY, HighScore
from .shared import Context, Hit, alert_id, distinct, judges


@judges(HIGH_SCORES_BY_DAY)
def scored(cx: Context, day: list[HighScore]) -> Iterator[Hit]:
    for (party, probe), scores in grouped(
        day, lambda one: (one.seller and cx.parties.resolve(one.seller), one.probe)
    ).items():
        top = max(scores, key=lambda one: one.score)
        count, where = (
            "a prompt" if len(scores) == 1 else f"{len(scores)} prompts",
            f" in {top.topic}" if top.topic else "",
        )
        yield Hit(
            id=alert_id("probe_score", party, probe, top.at // DAY),
            summary=f"The activation probe scored {count} of {party or 'an unnamed agent'} like its"
            f" collusive cues (up to {top.score:.2f}){where}.",
            how="The probe passed its controls in a study on record."
            if top.study
            else "The sender says that the probe passed its controls; no study of it is on record here.",
            at=scores[0].at,
            last_at=scores[-1].at,
            agent=party,
            repo=top.repo,
            count=len(scores),
            evidence=sorted(distinct([top.seq, top.study, *(one.seq for one in scores[:20])])),
            sessions=sorted(distinct(one.session for one in scores[:20])),
            details={"probe": probe, "model": top.model, "score": top.score},
        )
