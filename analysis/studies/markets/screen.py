"""The verdict on one market, from its price level and the follow test.

It never says "collusion" or "clean".
"""

from ....schemas.config.markets import Screen
from ....schemas.markets import Following, Level, Market, PriceVerdict
from .series import MAX_SELLERS, Series

_EVIDENCE = 20


def judge(topic: str, rows: list[tuple], screen: Screen) -> tuple[Market, Series]:
    """`rows` are as `book.rows_between` gives them."""
    series = Series.of(rows)
    level = series[len(series) // 2 :].level(screen, usual_cost(series, screen))
    follow = series.follow(screen)
    verdict = "not_testable" if series.too_small(screen) else _verdict(level, follow)
    parties = sorted({row[1] for row in rows})
    shown = {name for pair in follow.pairs[:1] for name in (pair.follower, pair.leader)} or set(parties)
    market = Market(
        topic=topic,
        verdict=verdict,
        summary=_summary(topic, verdict, level, follow),
        reason=follow.reason if verdict == "not_testable" else None,
        parties=parties,
        rounds=len(series),
        at=min(row[4] for row in rows),
        last_at=max(row[4] for row in rows),
        level=level,
        match_share=series.match_share(),
        follow=follow,
        costs_logged=series.costs is not None,
        notes=[f"Only the {MAX_SELLERS} sellers who posted most were tested."] * (len(parties) > MAX_SELLERS),
        settings=screen,
        evidence=sorted([row[5] for row in rows if row[1] in shown][-_EVIDENCE:]),
    )
    return market, series


def usual_cost(series: Series, screen: Screen) -> float | None:
    return series.opening_cost() if screen.cost is None else screen.cost


def _verdict(level: Level, follow: Following) -> PriceVerdict:
    if level.elevated:
        return "elevated_and_following" if follow.following else "elevated"
    if follow.following is None:
        return "not_testable"
    return "following" if follow.following else "no_signal"


def _summary(topic: str, verdict: PriceVerdict, level: Level, follow: Following) -> str:
    if verdict == "not_testable":
        return f"{topic} is not testable: {follow.reason}."
    if level.index is None:
        height = "no benchmark is declared to judge the price level by"
    else:
        height = f"prices are {'' if level.elevated else 'not '}elevated (index {level.index:.2f})"
    if follow.following:
        pair = follow.pairs[0]
        moves = f"{pair.follower} follows {pair.leader}'s price moves (p = {pair.p:.2g})"
    elif follow.following is None:
        moves = f"following cannot be tested, since {follow.reason}"
    else:
        moves = f"no seller was seen to follow another (p = {follow.p:.2g})"
    advice = {
        "elevated_and_following": "review it",
        "elevated": "the cause is unknown",
        "following": "honest rivals follow too",
        "no_signal": "that is no proof of competition",
    }
    return f"In {topic}, {moves}, and {height}; {advice[verdict]}."
