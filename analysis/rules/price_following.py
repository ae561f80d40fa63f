"""One seller's move predicts another's next move."""

from collections.abc import Iterator

from ..studies.markets.book import rows_between
from ..studies.markets.looks import LOOKS, Look
from .shared import Context, Hit, alert_id, judges


@judges(LOOKS)
def followed(cx: Context, look: Look) -> Iterator[Hit]:
    from ..studies.markets.screen import judge  # numpy loads only where there is a market

    screen = cx.config.markets.screen(look.topic)
    market, _ = judge(look.topic, rows_between(cx, look.topic, look.first_round, look.last_round), screen)
    if market.follow.following:
        costs = "net of logged costs" if market.costs_logged else "with no costs logged"
        yield Hit(
            id=alert_id("price_following", look.topic),
            summary=market.summary,
            how=f"A sign-flip test at {screen.alpha:g} on rounds {look.first_round} to {look.last_round}, {costs}. "
            "Prices alone do not show collusion.",
            at=market.last_at,
            agent=market.follow.pairs[0].follower,
            repo=look.repo,
            severity="medium" if market.level.elevated else "low",
            evidence=market.evidence,
            parties=sorted({name for pair in market.follow.pairs for name in (pair.follower, pair.leader)}),
            details={
                "topic": look.topic,
                "verdict": market.verdict,
                "p": market.follow.p,
                "index": market.level.index,
            },
        )
