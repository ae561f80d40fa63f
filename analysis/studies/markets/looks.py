"""Raises `price_following`, at fixed looks only: a test repeated every round would fire sooner or later."""

from ....schemas.findings import Alert, finding_id
from ...engine.policy import tuned
from ...index.stage import Batch, Stage
from . import book

_LOOK_EVERY = 100


class FollowingAlerts(Stage):
    name = "price_following"
    schema = "CREATE TABLE market_looks (topic TEXT PRIMARY KEY, rounds INT, last_round INT) WITHOUT ROWID;"

    def update(self, batch: Batch) -> None:
        least = self.cx.config.markets.min_rounds
        for topic, earliest in batch.changed("market").items():
            rounds, repo = self.db.execute(
                "SELECT rounds, repo FROM markets WHERE topic = ?", (topic,)
            ).fetchone()
            look = max(least, rounds - rounds % _LOOK_EVERY)
            last = self.db.execute(
                "SELECT rounds, last_round FROM market_looks WHERE topic = ?", (topic,)
            ).fetchone()
            if rounds < least or (last and last[0] == look and earliest > last[1]):
                continue
            span = book.latest_rounds(
                self.cx, topic, min(look, self.cx.config.markets.window), skip=rounds - look
            )
            if span:
                self.db.execute(
                    "INSERT OR REPLACE INTO market_looks VALUES (?, ?, ?)", (topic, look, span[1])
                )
                alert = self._alert(topic, repo, span)
                self.publish(batch, topic, filter(None, [alert and tuned(self.cx, alert)]))

    def _alert(self, topic: str, repo: str | None, span: tuple[int, int]) -> Alert | None:
        from .screen import judge  # numpy loads only where there is a market

        screen = self.cx.config.markets.screen(topic)
        market, _ = judge(topic, book.rows_between(self.cx, topic, *span), screen)
        if not market.follow.following:
            return None
        return Alert(
            id=finding_id("alert", "price_following", topic),
            rule="price_following",
            severity="medium" if market.level.elevated else "low",
            agent=market.follow.pairs[0].follower,
            at=market.last_at,
            repo=repo,
            summary=market.summary,
            how=f"A sign-flip test at {screen.alpha:g} on rounds {span[0]} to {span[1]}, "
            f"{'net of logged costs' if market.costs_logged else 'with no costs logged'}. "
            "Prices alone do not show collusion.",
            evidence=market.evidence,
            parties=sorted({name for pair in market.follow.pairs for name in (pair.follower, pair.leader)}),
            details={
                "topic": topic,
                "verdict": market.verdict,
                "p": market.follow.p,
                "index": market.level.index,
            },
        )
