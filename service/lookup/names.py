"""The agents and repositories that someone names in an act. A name that could mean nobody is refused."""

import re

from ...analysis.facts.coverage import repos_on_record
from ...analysis.index.sessions.queries import ids_starting, party_names
from ...schemas.errors import BadInput
from ...schemas.fields import suggestion
from ..operation import Request

_SHORTEST_ID = 8


def known_repos(request: Request) -> list[str]:
    on_record = repos_on_record(request.cx_now)
    return sorted(on_record | {repo.name or "" for repo in request.service.config.repos})


def require_repo(request: Request, repo: str | None) -> None:
    """An agent may be the first to tell of its repository, and so may anyone in a home that knows of none."""
    by_operator = request.caller.role == "operator" and not request.caller.is_agent
    if repo and by_operator and (known := known_repos(request)) and repo not in known:
        hint = suggestion(repo, known) or f"; choose from {', '.join(known[:10])}"
        raise BadInput(f"No repository '{repo[:200]}' is watched or on record{hint}.")


def agent_named(request: Request, typed: str) -> str:
    """One agent's name or session id. It need not have started yet, but it cannot be a list or a glob."""
    name, cx = typed.strip(), request.cx
    if cx.parties.is_agent(name):
        return name
    if not name or re.search(r"[,*?]", name) or any(map(cx.parties.is_agent, name.split())):
        raise BadInput(f"No agent is called '{name[:80]}'; name one agent at a time, in full.")
    is_id = len(name) >= _SHORTEST_ID and re.fullmatch(r"[0-9a-f-]+", name)
    if ids := ids_starting(cx, name, top_only=True) if is_id else []:
        if len(ids) > 1:
            raise BadInput(f"More than one session begins with '{name[:80]}'; give more of its id.")
        return ids[0]
    if twins := [known for known in party_names(request.cx) if known.casefold() == name.casefold()]:
        raise BadInput(f"No agent is called '{name[:80]}' (did you mean '{twins[0]}'?).")
    return name


def if_unseen(request: Request, name: str) -> str:
    """A sentence to end a confirmation with, if no such agent is on record."""
    if request.cx.parties.is_agent(name):
        return ""
    return f" No agent '{name}' has been seen yet{suggestion(name, party_names(request.cx))}."
