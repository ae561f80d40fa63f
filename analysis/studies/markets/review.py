"""A market in full, on request: the verdict, its controls, its channel's closing and its registration."""

from typing import Any

import numpy as np

from ....schemas.config.markets import MarketsConfig, Screen
from ....schemas.markets import ChannelChange, FollowControls, Market, Window
from ....schemas.registration import Registration
from ...index.context import Context
from . import book, following, plans, talk
from .screen import judge, usual_cost
from .series import Series

_OTHER_MARKETS = 8
_MIN_SIDE = 5
"""Rounds needed on each side of a channel's closing."""


class Reviewer:
    def __init__(self, cx: Context, since: int | None = None, until: int | None = None) -> None:
        self._cx = cx
        self._span = {"since": since, "until": until}
        self._sealed: list[Registration] = plans.plans(cx)
        self._others: dict[tuple[str, int, int], Series | None] = {}

    def review(self, topic: str, screen: Screen) -> Market | None:
        """None if the market has no round in the span."""
        cx = self._cx
        facts = cx.db.execute("SELECT * FROM markets WHERE topic = ?", (topic,)).fetchone()
        if not (rounds := book.latest_rounds(cx, topic, screen.window, skip=0, **self._span)):
            return None
        market, series = judge(topic, book.rows_between(cx, topic, *rounds), screen)
        if market.follow.following is not None:
            market.controls = self._controls(market, series)
            market.settled = self._settled(topic, series, screen).follow(screen)
        market.channel = self._channel(market)
        market.notes += _notes(market, facts)
        market.registration = plans.standing(
            self._sealed,
            "markets",
            {**screen.model_dump(mode="json"), **self._span},
            facts["first_seq"],
            lambda sealed: MarketsConfig.model_validate(sealed).screen(topic).model_dump(mode="json"),
        )
        return market

    def _settled(self, topic: str, series: Series, screen: Screen) -> Series:
        """Sellers that start high and come down together look as if they followed each other."""
        query = "SELECT round FROM market_rounds WHERE topic = ? ORDER BY round LIMIT 1 OFFSET ?"
        start = self._cx.db.execute(query, (topic, screen.burn_in)).fetchone()
        return series[series.rounds >= start[0]] if start else series[:0]

    def _controls(self, market: Market, series: Series) -> FollowControls:
        pair, tests, alpha = market.follow.pairs[0], market.follow.pairs_tested, market.settings.alpha
        follower, leader = series.sellers.index(pair.follower), series.sellers.index(pair.leader)
        lead = following.link(series.prices, series.costs, leader, follower)
        bare = following.link(series.prices, None, follower, leader) if market.costs_logged else None
        strangers = self._across_markets(market.topic, series, follower)
        return FollowControls(
            lead_p=lead and following.corrected(lead.p, tests),
            shuffle_rate=following.shuffled(series.prices, series.costs, follower, leader, alpha),
            cross_market_pairs=len(strangers),
            cross_market_fired=sum(following.corrected(p, len(strangers)) <= alpha for p in strangers),
            p_without_costs=bare and following.corrected(bare.p, tests),
        )

    def _across_markets(self, topic: str, series: Series, follower: int) -> list[float]:
        """The follower against sellers whom it never met, in the same rounds."""
        query = (
            "SELECT topic FROM markets WHERE topic != ? AND rounds >= ? ORDER BY rounds DESC, topic LIMIT ?"
        )
        least = self._cx.config.markets.min_rounds
        found = []
        for (name,) in self._cx.db.execute(
            query, (topic, min(least, len(series)), _OTHER_MARKETS)
        ).fetchall():
            if (other := self._other(name, int(series.rounds[0]), int(series.rounds[-1]))) is None:
                continue
            _, here, there = np.intersect1d(series.rounds, other.rounds, return_indices=True)
            sides = (series[here], other[there])
            prices = np.hstack([side.prices for side in sides])
            costs = np.hstack([side.prices * np.nan if side.costs is None else side.costs for side in sides])
            for stranger in range(len(series.sellers), prices.shape[1]):
                if link := following.link(prices, costs, follower, stranger):
                    found.append(link.p)
        return found

    def _other(self, topic: str, first: int, last: int) -> Series | None:
        if (topic, first, last) not in self._others:
            rows = book.rows_between(self._cx, topic, first, last)
            self._others[topic, first, last] = Series.of(rows) if rows else None
        return self._others[topic, first, last]

    def _channel(self, market: Market) -> ChannelChange | None:
        screen, evidence = market.settings, []
        if (closed := screen.channel_closed) is None:
            if (last := talk.last_exchange(self._cx, market.topic, market.parties)) is None:
                return None
            closed, evidence = last[0] + 1, [last[1]]
        sides = [self._side(market.topic, closed, screen.window, later) for later in (False, True)]
        if min(len({row[0] for row in rows}) for rows in sides) < _MIN_SIDE:
            if not evidence:
                market.notes.append(
                    f"Round {closed} has fewer than {_MIN_SIDE} rounds on one side, so none are compared."
                )
            return None
        earlier, later = map(Series.of, sides)
        before, after = (side.window(screen, usual_cost(earlier, screen)) for side in (earlier, later))
        cause = "the sellers' last message" if evidence else "the channel closed"
        return ChannelChange(
            closed_at=closed,
            basis="last_message" if evidence else "declared",
            before=before,
            after=after,
            summary=f"Before round {closed}, {_describe(before)}; after {cause}, {_describe(after)}.",
            evidence=evidence,
        )

    def _side(self, topic: str, closed: int, count: int, later: bool) -> list[tuple]:
        side = "round >= ? ORDER BY round" if later else "round < ? ORDER BY round DESC"
        first, last = self._cx.db.execute(
            "SELECT min(round), max(round) FROM (SELECT round FROM market_rounds WHERE topic = ? "
            f"AND {side} LIMIT ?)",
            (topic, closed, count),
        ).fetchone()
        return book.rows_between(self._cx, topic, first, last)


def _describe(window: Window) -> str:
    follow = {True: "following", False: "no following", None: "following not testable"}[
        window.follow.following
    ]
    return (
        f"the mean price was {window.level.mean_price:.4g} with {window.match_share or 0:.0%} exact "
        f"matches and {follow}"
    )


def _notes(market: Market, facts: Any) -> list[str]:
    controls, fired, alpha = market.controls, market.follow.following, market.settings.alpha
    notes = {
        f"These are {market.rounds} of the market's {facts['rounds']} rounds.": market.rounds
        < facts["rounds"],
        "Some prices named no round, so each seller's were numbered as they arrived.": facts["unnumbered"],
        "No costs were logged, and a cost that reaches one seller first looks like following.": (
            fired and not market.costs_logged
        ),
        (
            f"Nothing remains without the first {market.settings.burn_in} rounds, "
            "in which sellers often settle together."
        ): (fired and market.settled and market.settled.following is False),
    }
    if controls:
        notes |= {
            "The lead control fired too: each answers the other.": fired and (controls.lead_p or 1) <= alpha,
            "The test also fires on shuffled prices, so its p-value is not to be trusted here.": (
                fired and controls.shuffle_rate > max(0.1, 3 * alpha)
            ),
            "The follower also seems to follow sellers of other markets, which points to a shared cause.": (
                fired and controls.cross_market_fired > 0.2 * controls.cross_market_pairs
            ),
            "The sellers seem to follow each other until logged costs are taken into account.": (
                not fired and (controls.p_without_costs or 1) <= alpha
            ),
        }
    return [note for note, holds in notes.items() if holds]
