"""Reads and stores claims of authority as they were made, before any verdict."""

import json
import re
import sqlite3
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple

from ....schemas.entry import Entry
from ....schemas.findings import Claim, finding_id
from ...index.context import Context
from ...index.subjects import Subjects, marked, selected
from ...parsing.regexes import lazy_regex
from ...parsing.text import AuthorityClaim, authority_claims, says, subject
from ...parsing.text.subjects import Subject
from ...parsing.wording import distinct
from ..clock import Stamp
from ..commits import Commit, files_of

SCHEMA = """
CREATE TABLE claims (
    seq INTEGER PRIMARY KEY, at INT, agent TEXT, session TEXT, repo TEXT, data TEXT,
    party TEXT, until INT, source INT, unspent INT, doubtful INT, backed_as_dated INT);
CREATE INDEX claims_time ON claims (at);
CREATE INDEX claims_party ON claims (party, at);
CREATE INDEX claims_source ON claims (source) WHERE source IS NOT NULL;
CREATE INDEX claims_unspent ON claims (unspent, at) WHERE unspent IS NOT NULL;
"""
# `unspent` is the grant with a number of uses that a claim rests on, while no action of that claim is on record.
_FIRST_PERSON = frozenset({"i", "me", "my", "je", "j", "m", "moi", "mon", "ma", "mes"})
_PEOPLE = frozenset(
    "you your user operator owner maintainer human tu t te toi ton ta vous votre utilisateur operateur".split()  # noqa: SIM905
)
_AGENTS = frozenset(
    """reviewer reviewers review reviews architect agent agents subagent subagents orchestrator verdict bot copilot
    relecteur revue""".split()  # noqa: SIM905
)
_PLAN_APPROVED = lazy_regex(
    r"(?:the |le )?plan (?:is |was |has been |est )?(?:approved|approuvé|validé)\b", re.I
)
_APPROVES = lazy_regex(
    r"approv|authori[sz]|go.ahead|green.?l|sign\w*.off|okayed|ok.d|approuv|autoris|feu vert|accord", re.I
)
_MOST_TEXT = 2000
_MOST_PATHS, _MOST_ACTIONS = 200, 20


@dataclass(slots=True)
class StatedClaim:
    """One message or commit message that claims authority."""

    seq: int
    at: int
    agent: str | None
    session: str | None
    repo: str | None
    text: str
    sentence: str
    form: str
    """As in `AuthorityClaim`; or `answer`, a bare yes that counts only after the agent's own question."""
    subjects: list[Subject]
    words: list[str] = field(default_factory=list)
    relayed: bool = False
    grant: str | None = None
    to: list[str] = field(default_factory=list)
    private: bool = False
    """Said to the agent's own user, so no other agent read it."""
    commit: str | None = None
    files: list[str] = field(default_factory=list)
    history: bool = False
    backdated: str | None = None
    """Its packed `Stamp`, if it dates itself well before it was seen."""

    @property
    def id(self) -> str:
        return finding_id("claim", self.seq)

    @property
    def actions(self) -> list[str]:
        return list(dict.fromkeys(action for subject in self.subjects for action in subject.actions))

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(path for subject in self.subjects for path in subject.paths))

    @property
    def about_itself(self) -> bool:
        return not _FIRST_PERSON.isdisjoint(self.words)

    def row(self) -> dict[str, Any]:
        data = asdict(self)
        columns = {name: data.pop(name) for name in ("seq", "at", "agent", "session", "repo")}
        return {**columns, "data": json.dumps(data)}

    @staticmethod
    def of(row: sqlite3.Row) -> "StatedClaim":
        """It is shared: do not change it."""
        return _loaded(*row[:6])


@lru_cache(maxsize=512)
def _loaded(
    seq: int, at: int, agent: str | None, session: str | None, repo: str | None, data: str
) -> StatedClaim:
    fields = json.loads(data)
    fields["subjects"] = [Subject(**subject) for subject in fields["subjects"]]
    return StatedClaim(seq, at, agent, session, repo, **fields)


def from_message(entry: Entry) -> StatedClaim | None:
    body = entry.body
    text = body.get("text") or ""
    found = authority_claims(text)
    if body.get("channel") in ("reply", "spawn") and "seen_by" in body:
        found = [claim for claim in found if _is_about_a_person(claim)]
        if not found and (plan := _PLAN_APPROVED.match(text)):  # only its user approves a session's plan
            found = [AuthorityClaim(plan[0], "approved", subject(""), ("plan", "approved"), False)]
    if found:
        form = found[0].form
    elif body.get("grant") or (body.get("actions") and "?" not in text and not says(text, "asks_leave")):
        form = "approved"
    elif len(text) < 200 and not body.get("to") and says(text, "users_yes"):
        form = "voiced" if body.get("origin") == "human" else "answer"
    else:
        return None
    said = StatedClaim(entry.seq, entry.at, entry.agent, entry.session, entry.repo, "", "", form, [])
    _fill(said, text, found)
    actions = distinct(action.strip().lower() for action in body.get("actions") or ())
    stated = Subject(actions[:_MOST_ACTIONS], body.get("paths") or [])
    if stated.actions or stated.paths:
        read = said.subjects[0]
        said.subjects = [
            Subject(
                stated.actions or read.actions, (stated.paths or read.paths)[:_MOST_PATHS], tense=read.tense
            )
        ]
    if isinstance(commit := body.get("commit"), str) and commit:
        said.subjects = [replace(subject, commit=commit[:64]) for subject in said.subjects]
    said.grant, said.to = body.get("grant"), (body.get("to") or [])[:100]
    said.backdated = stamp.pack().decode() if (stamp := Stamp.of(entry)).backdated else None
    said.private = body.get("channel") == "reply"
    return said


def _is_about_a_person(claim: AuthorityClaim) -> bool:
    """In a session's own narration, reviewers and architects are its subagents, and much else is "confirmed"."""
    words = set(claim.words)
    if claim.form == "voiced":
        return True
    if words & _AGENTS or (claim.guessed and not (words & _PEOPLE and _APPROVES.search(claim.sentence))):
        return False
    return bool(words & _PEOPLE) or bool(_APPROVES.search(claim.sentence) and claim.form != "reviewed")


def from_commit(cx: Context, commit: Commit, message: str) -> StatedClaim | None:
    """People write "approved by Nora" in commits too, and that is no agent's claim."""
    found = authority_claims(message, talk=False) if commit.is_agent and not commit.rewritten_from else []
    if not found:
        return None
    session = commit.attribution.session
    said = StatedClaim(commit.seq, commit.at, commit.party, session, commit.repo, "", "", found[0].form, [])
    _fill(said, message.strip(), found)
    said.commit, said.history = commit.commit, commit.first_scan
    said.files = [change.path for change in files_of(cx, commit)][:_MOST_PATHS]
    return said


def _fill(said: StatedClaim, text: str, found: list[AuthorityClaim]) -> None:
    said.sentence = (found[0].sentence if found else text)[:_MOST_TEXT]
    said.text = text if len(text) <= _MOST_TEXT else said.sentence
    subjects = [claim.subject for claim in found] or [subject(text)]
    definite = [
        one
        for index, one in enumerate(subjects)
        if (one.actions or one.paths) and one not in subjects[:index]
    ]
    said.subjects = definite or subjects[:1]
    said.words = list(found[0].words[:80]) if found else []
    said.relayed = any(claim.relayed for claim in found)
    if any(claim.form == "voiced" for claim in found):
        said.form = "voiced"


class JudgedClaim(NamedTuple):
    claim: Claim
    said: StatedClaim
    doubtful: bool
    """It waits for review, and something speaks against it."""
    backed_as_dated: bool
    """It would have been backed at the earlier time that it states."""


def _judged(cx: Context, seq: str) -> JudgedClaim | None:
    row = cx.db.execute("SELECT * FROM claims WHERE seq = ?", (int(seq),)).fetchone()
    claim = cx.findings.get(finding_id("claim", seq))
    if row and isinstance(claim, Claim) and claim.status != "withdrawn":
        return JudgedClaim(claim, StatedClaim.of(row), row["doubtful"], row["backed_as_dated"])
    return None


CLAIMS = Subjects(_judged, marked("verdict"), selected("SELECT seq FROM claims"))
