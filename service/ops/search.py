"""One search for whatever people paste: a hash, a line of `git log`, an address, a path, an id, a name or words."""

import re
from contextlib import suppress
from dataclasses import replace

from pydantic import Field

from ...analysis.facts.commits.reading import paths_like
from ...analysis.facts.people import person_of, title_of
from ...analysis.index.context import Context
from ...analysis.index.sessions.queries import list_sessions
from ...analysis.parsing.wording import distinct
from ...ledger.reader import Selection
from ...schemas.commits import CommitRow
from ...schemas.entry import Entry
from ...schemas.errors import BadInput, NotFound
from ...schemas.fields import Instant
from ...schemas.findings import Model
from ...schemas.territory import Holding
from ...schemas.times import FOREVER
from ...schemas.wording import search_terms
from .. import api
from ..connection import LocalClient
from ..lookup.case_file import commit_row
from ..lookup.revisions import find_commit
from ..operation import Params, Request, When, query
from .attention import AnyFinding
from .log import shown
from .sessions import Session, describe_session
from .territory import TerritoryParams, territory

_HASH = re.compile(r"(?<![\w-])[0-9a-fA-F]{7,64}(?![\w-])")
_PULL = re.compile(r"(?:(?<!\w)#|/pull/|/merge_requests/)(\d{1,9})\b")
_FINDING = re.compile(r"\b[a-z]+-[0-9a-f]{12}\b")
_MOST_TITLES = 5000
_AROUND = 120


class SearchParams(Params):
    q: str = Field(min_length=1, max_length=4000)
    since: When | None = None
    repo: str | None = None
    after: int | None = Field(
        default=None, ge=0, le=2**62, description="Search words only in events after this `seq`."
    )
    limit: int = Field(default=10, ge=1, le=1000, description="For each kind of result.")


class FoundPath(Model):
    repo: str
    path: str = Field(description="A folder's ends with `/`.")


class Passage(Model):
    """Part of a prompt, a command, a reply or a commit's message."""

    seq: int
    at: Instant
    what: str
    text: str
    agent: str | None
    session: str | None
    title: str | None
    person: str | None
    commit: str | None
    repo: str | None


class Results(Model):
    commits: list[CommitRow]
    paths: list[FoundPath]
    holders: list[Holding]
    sessions: list[Session]
    findings: list[AnyFinding]
    prompts: list[Passage]
    commands: list[Passage]
    others: list[Passage] = Field(description="Replies, messages between agents, and commits' messages.")
    notes: list[str] = Field(description="Why something that was named could not be told apart.")


@query("search")
def search(request: Request, params: SearchParams) -> Results:
    """Commits, files, sessions and findings that a text names, and the prompts and commands that hold its words."""
    cx, text, notes = request.cx, " ".join(params.q.split()), []
    one_word, most = " " not in text, params.limit
    commits = {}
    for rev in distinct([one_word and text, *_HASH.findall(text), *(f"#{n}" for n in _PULL.findall(text))])[
        :most
    ]:
        try:
            commit = find_commit(request, str(rev), params.repo).commit
            commits[commit.seq] = commit_row(cx, commit)
        except BadInput as error:
            notes.append(str(error).replace("with --repo", "under Repository"))
        except NotFound:
            continue
    paths = paths_like(cx, params.repo, re.sub(r"(:\d+)+$", "", text), most) if one_word else []
    is_agent = cx.parties.is_agent(text)
    holders = []
    if is_agent or (one_word and (paths or "/" in text)):
        with suppress(BadInput, NotFound):
            about = {"agent": text, "basis": "declared"} if is_agent else {"path": text}
            holders = territory(request, TerritoryParams(repo=params.repo, limit=most, **about))  # type: ignore[arg-type]
    scope = {"since": params.since, "repo": params.repo, "limit": most}
    found = LocalClient(request.service, request.caller).run(
        api.FINDINGS, **scope, **{"agent" if is_agent else "words": text}
    )
    for id in _FINDING.findall(text)[:most]:
        with suppress(NotFound):
            found = [AnyFinding(finding=request.finding(id)), *(one for one in found if one.finding.id != id)]
    which = Selection(
        since=params.since,
        repo=params.repo,
        words=text,
        after=params.after,
        words_of=request.privacy.readable_sessions(),
    )
    return Results(
        commits=list(commits.values()),
        paths=[FoundPath(repo=repo, path=path) for repo, path in paths],
        holders=holders,
        sessions=_sessions(request, params, text),
        findings=found,
        notes=notes,
        **_passages(request, which, most),
    )


def _sessions(request: Request, params: SearchParams, text: str) -> list[Session]:
    """By the start of an id, by agent or person, or by the words of a title."""
    cx, terms, found = request.cx, [term.casefold() for term in search_terms(text)], []
    for facts in list_sessions(
        cx, since=params.since or -FOREVER, until=FOREVER, repo=params.repo, party=None, ended_within=None,
        order="last_at DESC", limit=_MOST_TITLES, offset=0,
    ):  # fmt: skip
        by_id = (len(text) >= 4 and facts.session.startswith(text)) or (
            len(facts.session) > 8 and facts.session in text
        )
        title = title_of(cx, facts) if not facts.parent and request.privacy.may_read(facts.session) else None
        about = "" if facts.parent else f"{facts.party} {person_of(cx, facts.session) or ''} {title or ''}"
        if by_id or all(term in about.casefold() for term in terms):
            found.append((not by_id, facts))
    chosen = sorted(found, key=lambda pair: pair[0])[: params.limit]
    return [Session(**describe_session(cx, facts, request.now)) for _, facts in chosen]


def _passages(request: Request, which: Selection, most: int) -> dict[str, list[Passage]]:
    found: dict[str, list[Passage]] = {"prompts": [], "commands": [], "others": []}
    terms, seen = search_terms(which.words or ""), set()
    for kinds in (["message"], ["tool_call"], ["commit"]):
        entries = request.service.ledger.read.select(
            replace(which, kinds=kinds), 20 * most, newest_first=True
        )
        for entry, event in zip(entries, shown(request.cx, entries), strict=True):
            text = str(entry.body.get("text") or entry.body.get("command") or entry.body.get("message") or "")
            is_prompt = entry.body.get("origin") == "human"
            group = found["prompts" if is_prompt else "commands" if entry.kind == "tool_call" else "others"]
            if len(group) < most and text not in seen and all(term.lower() in text.lower() for term in terms):
                seen.add(text)
                group.append(_passage(request.cx, entry, event["party"], _around(text, terms[0])))
    return {name: sorted(group, key=lambda one: -one.at) for name, group in found.items()}


def _around(text: str, term: str) -> str:
    start = max(0, text.lower().find(term.lower()) - _AROUND)
    end = start + 3 * _AROUND
    return "…" * bool(start) + " ".join(text[start:end].split()) + "…" * (end < len(text))


def _passage(cx: Context, entry: Entry, party: str | None, text: str) -> Passage:
    top = cx.parties.session(cx.parties.lineage(entry.session)[-1]) if entry.session else None
    return Passage(
        seq=entry.seq,
        at=entry.at,
        what=str(entry.body.get("channel") or entry.kind).replace("tool_call", "command"),
        text=text,
        agent=party,
        session=top and top.session,
        title=top and title_of(cx, top),
        person=top and person_of(cx, top.session),
        commit=entry.body.get("commit") if entry.kind == "commit" else None,
        repo=entry.repo,
    )
