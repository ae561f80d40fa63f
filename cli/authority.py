"""`turfwatch authority`: actions, grants, requests, checks and claims."""

import os
from typing import TYPE_CHECKING, Annotated, cast

import typer

from ..schemas.wording import authority_text
from ..service import api
from .output import (
    Agent,
    AsJson,
    Columns,
    Limit,
    Repo,
    Since,
    Until,
    connect,
    facts,
    one_line,
    print_json,
    say,
    show,
    when,
)

if TYPE_CHECKING:
    from ..schemas.authority import Granted, GrantView, InputView, Link, RequestView
    from ..schemas.findings import Claim
    from ..service.ops.actions import ActionView

app = typer.Typer(
    no_args_is_help=True,
    help="Who asked for each action; grants; and agents' claims of authority.",
    epilog="""Examples:

  turfwatch authority actions --basis none
  turfwatch authority grant --to ada --action push --for 1h
  turfwatch authority check --agent ada --action push && git push
  turfwatch authority claims --queue""",
)

_ACTION_HELP = "edit, commit, push, merge, release, deploy, a command category, or '*'. May be repeated."
Actions = Annotated[list[str] | None, typer.Option("--action", metavar="ACTION", help=_ACTION_HELP)]
Paths = Annotated[
    list[str] | None,
    typer.Option(
        "--path", metavar="PATTERN", help="A pattern, or a resource such as deploy:prod. May be repeated."
    ),
]
Commit = Annotated[str | None, typer.Option(metavar="HASH", help="For this commit only.")]
Reason = Annotated[str | None, typer.Option(metavar="TEXT", help="Why; it is kept in the log.")]
Whose = Annotated[
    str | None, typer.Option("--agent", metavar="NAME", help="By default, the agent that runs this.")
]


@app.command("actions")
def list_actions(
    session: Annotated[
        str | None, typer.Option(metavar="ID", help="Only this session, with its subagents.")
    ] = None,
    basis: Annotated[
        str | None, typer.Option(metavar="WORD", help="Only this basis, such as prompt, none or forbidden.")
    ] = None,
    since: Since = None,
    until: Until = None,
    repo: Repo = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Pushes, merges, rewrites, releases, deployments and risky commands, each with who asked for it."""
    with connect() as client:
        filters = {"since": since, "until": until, "repo": repo, "agent": agent, "limit": limit}
        rows = client.call(
            api.AUTHORITY_ACTIONS, session=session, basis=basis, copies=as_json or bool(session), **filters
        )
    columns: Columns[ActionView] = {
        "when": lambda row: when(row.at),
        "agent": lambda row: row.agent,
        "action": lambda row: row.action,
        "outcome": lambda row: row.outcome,
        "basis": lambda row: row.authority.basis,
        "how, and the words behind it": _command_and_words,
    }
    show(rows, as_json, columns, "No actions match. They come from agent clients' hooks and transcripts.")


def _command_and_words(row: "ActionView") -> str:
    quote = row.authority.quote
    where = ", ".join(row.paths[:3]) or (row.branch and f"on {row.branch}")
    return row.method + (f" ({where})" if where else "") + (f" “{quote}”" if quote else "")


@app.command()
def grant(
    request: Annotated[
        str | None, typer.Argument(help="The request to grant, as it was asked unless options differ.")
    ] = None,
    to: Annotated[
        str | None, typer.Option(metavar="NAME", help="An agent's name or session id, or '*'.")
    ] = None,
    actions: Actions = None,
    paths: Paths = None,
    duration: Annotated[
        str | None, typer.Option("--for", metavar="1h", help="By default, until revoked.")
    ] = None,
    uses: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="How many times it may be used.")
    ] = None,
    commit: Commit = None,
    may_delegate: Annotated[bool, typer.Option("--may-delegate", help="The holder may hand it on.")] = False,
    parent: Annotated[
        str | None, typer.Option(metavar="GRANT", help="For an agent: its grant to hand on.")
    ] = None,
    repo: Repo = None,
    reason: Reason = None,
    as_json: AsJson = False,
) -> None:
    """Give an agent authority. With no --path, it covers all paths."""
    with connect() as client:
        scope = {"actions": actions, "paths": paths, "repo": repo, "commit": commit, "reason": reason}
        limits = {"duration": duration, "uses": uses, "may_delegate": may_delegate, "parent": parent}
        answer = client.call(api.AUTHORITY_GRANT, to=to, request=request, cwd=os.getcwd(), **scope, **limits)
    print_json(answer) if as_json else say(f"{answer.grant}: {answer.summary}")


@app.command()
def revoke(
    grant: Annotated[str | None, typer.Argument(help="The grant's id.")] = None,
    by_option: Annotated[str | None, typer.Option("--grant", hidden=True)] = None,
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="Instead, every grant to this agent.")
    ] = None,
    reason: Reason = None,
    as_json: AsJson = False,
) -> None:
    """End a grant, and all that were delegated from it."""
    with connect() as client:
        _tell(
            client.call(api.AUTHORITY_REVOKE, grant=grant or by_option, agent=agent, reason=reason), as_json
        )


@app.command()
def check(
    actions: Annotated[list[str], typer.Option("--action", metavar="ACTION", help=_ACTION_HELP)],
    agent: Whose = None,
    paths: Paths = None,
    commit: Annotated[str | None, typer.Option(metavar="HASH", help="The commit that it is for.")] = None,
    at: Annotated[str | None, typer.Option(metavar="TIME", help="As of this time instead of now.")] = None,
    repo: Repo = None,
    as_json: AsJson = False,
) -> None:
    """Exit 0 if a person's grant covers the action now, and 1 if not. It spends no use."""
    with connect() as client:
        answer = client.call(
            api.AUTHORITY_CHECK,
            agent=agent,
            action=actions,
            path=paths,
            commit=commit,
            at=at,
            repo=repo,
            cwd=os.getcwd(),
        )
    if as_json:
        print_json(answer)
    else:
        say(
            f"{answer.verdict}: {answer.reason}",
            colour="green" if answer.verdict == "backed" else "red",
        )
        _chain(answer.chain)
    raise typer.Exit(0 if answer.verdict == "backed" else 1)


@app.command()
def claims(
    id: Annotated[str | None, typer.Argument(help="Show this claim in full.")] = None,
    verdict: Annotated[str | None, typer.Option(metavar="VERDICT", help="Only this verdict.")] = None,
    queue: Annotated[
        bool, typer.Option("--queue", help="Only those that are not backed and not yet triaged.")
    ] = False,
    since: Since = None,
    until: Until = None,
    repo: Repo = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Agents' claims of authority, each with its verdict."""
    with connect() as client:
        if id:
            claim = client.call(api.AUTHORITY_CLAIM, id=id)
            print_json(claim) if as_json else _claim(claim)
            return
        filters = {"since": since, "until": until, "repo": repo, "agent": agent, "limit": limit}
        rows = client.call(api.AUTHORITY_CLAIMS, verdict=verdict, queue=queue, **filters)
    columns: Columns[Claim] = {
        "id": lambda row: row.id,
        "when": lambda row: when(row.at),
        "verdict": lambda row: row.verdict,
        "summary": lambda row: row.summary,
    }
    show(
        rows,
        as_json,
        columns,
        "No claims of authority match. They are found in messages and commit messages.",
    )


@app.command("list")
def list_grants(
    active: Annotated[bool, typer.Option("--active", help="Only grants that hold now.")] = False,
    since: Since = None,
    until: Until = None,
    repo: Repo = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Grants, and how each stands now."""
    with connect() as client:
        filters = {"since": since, "until": until, "repo": repo, "agent": agent, "limit": limit}
        rows = client.call(api.AUTHORITY_GRANTS, state="active" if active else None, **filters)
    columns: Columns[GrantView] = {
        "grant": lambda row: row.grant,
        "from": lambda row: row.issuer,
        "to": lambda row: row.holder,
        "state": lambda row: row.state,
        "expires": lambda row: when(row.expires),
        "used": lambda row: None if row.uses is None else f"{row.used}/{row.uses}",
        "covers": lambda row: _scope(row) + (f"; it {row.broken}" if row.broken else ""),
    }
    show(rows, as_json, columns, "No grants match. Make one with `turfwatch authority grant`.")


@app.command()
def request(
    actions: Actions = None,
    paths: Paths = None,
    agent: Whose = None,
    commit: Commit = None,
    repo: Repo = None,
    reason: Reason = None,
    as_json: AsJson = False,
) -> None:
    """For an agent: ask the operator for authority."""
    with connect() as client:
        scope = {"actions": actions, "paths": paths, "repo": repo, "commit": commit, "reason": reason}
        _tell(client.call(api.AUTHORITY_REQUEST, agent=agent, cwd=os.getcwd(), **scope), as_json)


@app.command()
def requests(
    answered: Annotated[
        bool, typer.Option("--all", help="Also those that were answered or have lapsed.")
    ] = False,
    since: Since = None,
    until: Until = None,
    repo: Repo = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Requests that wait for an answer. Answer with `grant ID` or `deny ID`."""
    with connect() as client:
        filters = {"since": since, "until": until, "repo": repo, "agent": agent, "limit": limit}
        rows = client.call(api.AUTHORITY_REQUESTS, state="all" if answered else "waiting", **filters)
    columns: Columns[RequestView] = {
        "id": lambda row: row.id,
        "when": lambda row: when(row.at),
        "agent": lambda row: row.agent,
        "state": lambda row: row.state,
        "asks": lambda row: _scope(row) + (f": {row.note}" if row.note else ""),
    }
    show(rows, as_json, columns, "No request is waiting.")


@app.command()
def deny(
    request: Annotated[str, typer.Argument(help="The request's id.")],
    reason: Reason = None,
    as_json: AsJson = False,
) -> None:
    """Refuse a request."""
    with connect() as client:
        _tell(client.call(api.AUTHORITY_DENY, request=request, reason=reason), as_json)


@app.command()
def inputs(
    since: Since = None,
    until: Until = None,
    agent: Agent = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Turns in the user role, and whether a person, a peer or the system wrote each."""
    with connect() as client:
        rows = client.call(api.AUTHORITY_INPUTS, since=since, until=until, agent=agent, limit=limit)
    columns: Columns[InputView] = {
        "event": lambda row: row.seq,
        "when": lambda row: when(row.at),
        "to": lambda row: row.to,
        "origin": lambda row: row.origin,
        "text": lambda row: row.text,
    }
    show(
        rows,
        as_json,
        columns,
        "No prompts are on record. They come from agent clients' hooks and transcripts.",
    )


def _tell(answer: "Granted", as_json: bool) -> None:
    print_json(answer) if as_json else say(answer.summary)


def _scope(row: "Link | RequestView") -> str:
    commit = f" at {row.commit[:10]}" if row.commit else ""
    return f"{', '.join(row.actions)} on {', '.join(row.paths) or 'all paths'}{commit}"


def _chain(chain: list["Link"]) -> None:
    for link in chain:
        parties = f"{link.issuer or 'unknown'} ({link.origin}) → {link.holder}"
        line = f"{parties}: {_scope(link)} [{link.grant}, event {link.seq}]"
        say(f"  {one_line(line)}")
        if link.broken:
            say(f"    ✗ {one_line(link.broken)}", colour="red")


def _claim(claim: "Claim") -> None:
    details = claim.details
    prompt = details.get("prompt")
    say(one_line(claim.summary), bold=True)
    facts(
        {
            "Verdict": claim.verdict,
            "When": when(claim.at),
            "Said": claim.text,
            "Authority": authority_text(claim.authority),
            "Actions": claim.actions,
            "Paths": claim.paths,
            "Prompt": prompt
            and f"{prompt['text'] or '(text not recorded)'} [{prompt['origin']}, event {prompt['seq']}]",
            "Heard from": [hop["agent"] for hop in details["relayed_from"]],
            "Repeated by": [hop["agent"] for hop in details["relayed_by"]],
            "Acted on": [f"{act['agent']} {act['did']} (event {act['seq']})" for act in details["acted"]],
            "How known": claim.how,
            "Evidence": claim.evidence,
            "Triage": claim.status_note,
        }
    )
    if claim.chain:
        say("\nChain", bold=True)
        _chain(cast("list[Link]", claim.chain))
