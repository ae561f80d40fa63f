"""The rounds on which each market is tested. Looks are fixed: a test repeated every round would fire sooner or later.

Marks `look` with each topic that has a new one.
"""

from typing import NamedTuple

from ...index.context import Context
from ...index.rows import insert
from ...index.stage import Batch, Stage
from ...index.subjects import Subjects, marked, selected
from . import book

_LOOK_EVERY = 100


class Look(NamedTuple):
    topic: str
    repo: str | None
    rounds: int
    first_round: int
    last_round: int


class Looks(Stage):
    name = "market_looks"
    schema = """
    CREATE TABLE market_looks (topic TEXT PRIMARY KEY, repo TEXT, rounds INT, first_round INT, last_round INT) WITHOUT ROWID;
    """

    def update(self, batch: Batch) -> None:
        settings = self.cx.config.markets
        for topic, earliest in batch.changed("market").items():
            rounds, repo = self.db.execute(
                "SELECT rounds, repo FROM markets WHERE topic = ?", (topic,)
            ).fetchone()
            look, last = max(settings.min_rounds, rounds - rounds % _LOOK_EVERY), _last_look(self.cx, topic)
            if rounds < settings.min_rounds or (last and last.rounds == look and earliest > last.last_round):
                continue
            if span := book.latest_rounds(self.cx, topic, min(look, settings.window), skip=rounds - look):
                insert(self.db, "market_looks", [Look(topic, repo, look, *span)], "REPLACE")
                batch.mark_changed("look", topic)


def _last_look(cx: Context, topic: str) -> Look | None:
    return next(
        (Look(*row) for row in cx.db.execute("SELECT * FROM market_looks WHERE topic = ?", (topic,))), None
    )


LOOKS = Subjects(_last_look, marked("look"), selected("SELECT topic FROM market_looks"))
