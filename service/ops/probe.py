"""The activation probe's studies and scores. The service never runs a model: it keeps what was found."""

import json

from pydantic import BaseModel, Field

from ...analysis.studies.markets import book, probe_scores
from ...schemas.probe import Score, Study
from ..operation import ListParams, Params, Request, command, query
from .registration import author, record


class StudyParams(Params):
    study: Study


class StudyRecorded(BaseModel):
    seq: int


@command("probe/studies")
def record_study(request: Request, params: StudyParams) -> StudyRecorded:
    """Record a study's result. The first record of a probe decides whether its scores may raise an alert."""
    study = params.study.model_dump(mode="json", exclude={"seq", "at"})
    return StudyRecorded(seq=record(request, {"action": "result", "by": author(request), "study": study}))


@query("probe/studies")
def studies(request: Request, params: ListParams) -> list[Study]:
    """Studies, newest first, each with its accuracy by layer, its word-count baseline and its controls."""
    found = [
        study
        for study in probe_scores.studies(request.cx)
        if study.at is not None and (params.since or 0) <= study.at <= (params.until or study.at)
    ]
    return params.page(found)


class ScoreParams(ListParams):
    topic: str | None = Field(default=None, description="Only this market.")


@query("probe/scores")
def scores(request: Request, params: ScoreParams) -> list[Score]:
    """Logged scores, newest first, each beside its decision's price. A low score is no proof of absence."""
    agent = request.party(params.agent)
    sellers = json.dumps(book.aliases(request.cx, agent)) if agent else None
    return probe_scores.scores(request.cx, **params.model_dump(exclude={"agent"}), sellers=sellers)
