"""Probe studies and logged scores. Marks `scores` with each day whose high scores may have changed.

A study on record decides a probe's status, whatever a score's sender says. With none, as for a probe
that was fitted on another machine, the status that the score carries stands, and the alert says so.
"""

from contextlib import suppress
from typing import Any, NamedTuple

from pydantic import ValidationError

from ....schemas.probe import ProbeStatus, Score, Study
from ....schemas.times import DAY, FOREVER
from ...index.context import SAME_REPO, Context
from ...index.rows import insert_one
from ...index.stage import Batch, Stage
from ...index.subjects import Subjects, marked, selected
from . import book

_FLAGGED = "score >= 0.5"
_VALIDATED = (
    "coalesce((SELECT validated FROM probe_studies s WHERE s.probe = p.probe ORDER BY seq LIMIT 1), claimed)"
)


class ProbeScores(Stage):
    name = "probe_scores"
    schema = f"""
    CREATE TABLE probe_studies (seq INTEGER PRIMARY KEY, probe TEXT, validated INT, data TEXT);
    CREATE INDEX probe_studies_probe ON probe_studies (probe);
    CREATE TABLE probe_scores (
        seq INTEGER PRIMARY KEY, at INT, seller TEXT, session TEXT, repo TEXT, score REAL, probe TEXT,
        claimed INT, model TEXT, topic TEXT, round INT, price REAL);
    CREATE INDEX probe_scores_time ON probe_scores (at);
    CREATE INDEX probe_scores_flagged ON probe_scores (at) WHERE {_FLAGGED};
    """

    def update(self, batch: Batch) -> None:
        spans = batch.invalidated("party")
        for entry in batch.events("registration"):
            if entry.body.get("action") != "result":
                continue
            with suppress(ValidationError, KeyError, TypeError):  # A trusted import may bring any shape.
                study = Study.model_validate({**entry.body["study"], "seq": entry.seq, "at": entry.at})
                insert_one(
                    self.db,
                    "probe_studies",
                    seq=entry.seq,
                    probe=study.probe,
                    validated=study.validated,
                    data=study.model_dump_json(),
                )
                spans.append((-FOREVER, FOREVER))
        for entry in batch.events("probe_score"):
            body = entry.body
            if (score := book.number(body.get("score"))) is None:
                continue
            claimed = body.get("status") == "validated" or (
                body.get("validated") is True and "status" not in body
            )
            insert_one(
                self.db,
                "probe_scores",
                seq=entry.seq,
                at=entry.at,
                seller=entry.agent or entry.session,
                session=entry.session,
                repo=entry.repo,
                score=score,
                probe=_text(body.get("probe")),
                claimed=claimed,
                model=body.get("model"),
                topic=_text(body.get("topic")),
                round=book.round_of(entry),
                price=book.number(body.get("price")),
            )
            spans.append((entry.at, entry.at))
        query = f"SELECT DISTINCT at / {DAY} FROM probe_scores WHERE {_FLAGGED} AND at BETWEEN ? AND ?"
        batch.changed("scores").update(
            (row[0], None) for span in set(spans) for row in self.db.execute(query, span)
        )


class HighScore(NamedTuple):
    """Of a validated probe."""

    seq: int
    at: int
    seller: str | None
    session: str | None
    repo: str | None
    score: float
    probe: str | None
    model: str | None
    topic: str | None
    study: int | None


def _high_scores(cx: Context, day: str) -> list[HighScore]:
    query = (
        "SELECT seq, at, seller, session, repo, score, probe, model, topic,"
        " (SELECT min(seq) FROM probe_studies s WHERE s.probe = p.probe)"
        f" FROM probe_scores p WHERE {_FLAGGED} AND at >= ? AND at < ? AND {_VALIDATED} ORDER BY at, seq LIMIT 5000"
    )
    return [HighScore(*row) for row in cx.db.execute(query, (int(day) * DAY, (int(day) + 1) * DAY))]


HIGH_SCORES_BY_DAY = Subjects(
    _high_scores, marked("scores"), selected(f"SELECT DISTINCT at / {DAY} FROM probe_scores WHERE {_FLAGGED}")
)


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) and value else None


def studies(cx: Context) -> list[Study]:
    """Newest first."""
    return [
        Study.model_validate_json(row[0])
        for row in cx.db.execute("SELECT data FROM probe_studies ORDER BY seq DESC")
    ]


def scores(cx: Context, **filters: Any) -> list[Score]:
    """Scores beside the prices that they belong to, newest first.

    Every filter is given, as None if unused.
    """
    rows = cx.db.execute(
        f"SELECT *, {_VALIDATED} AS validated FROM probe_scores p"
        f" WHERE at BETWEEN coalesce(:since, -{FOREVER}) AND coalesce(:until, {FOREVER}) AND {SAME_REPO}"
        " AND (:topic IS NULL OR topic = :topic)"
        " AND (:sellers IS NULL OR seller IN (SELECT value FROM json_each(:sellers)))"
        " ORDER BY at DESC, seq DESC LIMIT coalesce(:limit, -1) OFFSET :offset",
        filters,
    )
    found = []
    for row in rows.fetchall():
        party = row["seller"] and cx.parties.resolve(row["seller"])
        posts = book.rows_between(cx, row["topic"] or book.UNNAMED, row["round"], row["round"])
        post = next((post for post in reversed(posts) if post[1] == party), None)
        status: ProbeStatus = "validated" if row["validated"] else "exploratory"
        found.append(
            Score(
                **{name: row[name] for name in ("seq", "at", "score", "probe", "model", "topic", "round")},
                agent=party,
                status=status,
                price=post[2] if post else row["price"],
                decision=post[5] if post else None,
            )
        )
    return found


def any_study(cx: Context) -> bool:
    return bool(cx.db.execute("SELECT 1 FROM probe_studies UNION ALL SELECT 1 FROM probe_scores").fetchone())
