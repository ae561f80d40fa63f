"""Connecting a repository to GitHub, and reading it once."""

import re
from contextlib import closing
from pathlib import Path

from pydantic import BaseModel, Field

from ...collectors.elsewhere import remote_address
from ...collectors.github import reviews
from ...collectors.github.api import Api
from ...collectors.github.collector import collectors, waiting, without_hold
from ...collectors.github.hosts import PUBLIC, host_named
from ...collectors.github.replies import Repository
from ...gitio.runner import Git
from ...ledger.reader import Selection
from ...schemas.delivery import Batch
from ...schemas.errors import BadInput, NotFound, Refused, TurfwatchError
from ...schemas.fields import Instant
from ...schemas.github import Connection
from ...schemas.times import DAY
from ..github_connections import Change
from ..operation import Params, Request, When, command, query
from ..sources import read_once
from ..tokens import LOCAL

_HISTORY = 90 * DAY
_NAME = re.compile(r"\w[\w-]*/(?!\.+$)[\w.-]+", re.ASCII)


class Connected(BaseModel):
    repo: str
    host: str
    name: str = Field(description="`OWNER/NAME` on that host.")
    since: Instant = Field(description="How far back history is read.")
    waiting: int = Field(description="Pull requests that are listed, and not read yet.")
    problem: str | None = Field(description="Why the last reading failed, if it did.")


class Read(Connected):
    accepted: int = Field(description="New events.")


def _view(request: Request, connection: Connection) -> Connected:
    position = request.service.position(connection.source)
    return Connected(
        **connection.model_dump(), waiting=waiting(position), problem=position.get("hold", {}).get("cause")
    )


class RepoParams(Params):
    repo: str | None = Field(default=None, description="A watched repository, if there are several.")


class ConnectParams(RepoParams):
    name: str | None = Field(
        default=None, description="`OWNER/NAME`. By default, that of the remote `origin`."
    )
    host: str | None = Field(default=None, description="A GitHub Enterprise host. By default, github.com.")
    token_file: str | None = Field(default=None, description="A file on the server's machine with the token.")
    since: When | None = Field(default=None, description="How far back to read. By default, 90 days.")


def _name_of_origin(path: str, host: str | None) -> str:
    """An agent can change a remote, so the host that gets the token is never taken from one."""
    origin = Git(Path(path)).text("config", "--get", "remote.origin.url", ok=(0, 1))
    parts = remote_address(origin).split("/")
    if len(parts) < 3 or not parts[0]:
        raise BadInput("The repository has no remote `origin` on GitHub; give --name OWNER/NAME.")
    if host is None and parts[0].lower() not in (PUBLIC, f"ssh.{PUBLIC}"):
        raise BadInput(f"The remote `origin` is on {parts[0][:80]}, not {PUBLIC}; give --host or --name.")
    return "/".join(parts[-2:])


def _apply(request: Request, repo: str, connection: Connection | None) -> None:
    service = request.service
    service.settings.github.add(Change(repo=repo, connection=connection, act=request.caller.via.get("act")))
    service.refresh_config()
    if service.runner:
        service.runner.sync()


def _try_again(request: Request, source: str) -> None:
    request.service.ingest(Batch(source, position=without_hold(request.service.position(source))))


@command("github/connect")
def connect(request: Request, params: ConnectParams) -> Connected:
    """Read a watched repository's pull requests and forced pushes from now on. The token is tried first."""
    service = request.service
    if request.caller.via.get("token", LOCAL) != LOCAL:
        raise Refused("Only a command on the server's machine can say where that machine's token is sent.")
    if not (repo := service.config.repo(params.repo)) or not repo.name:
        raise NotFound("That is not a watched repository; run `turfwatch scan` on it first.")
    host = host_named(params.host or PUBLIC)
    if not _NAME.fullmatch(name := params.name or _name_of_origin(repo.path, params.host)):
        raise BadInput(f"'{name[:80]}' is not a repository's name on GitHub, like acme/shop.")
    request.act({"kind": "act", "what": "github connect", "repo": repo.name, "host": host, "name": name})
    earlier = service.settings.github.earlier(repo.name, host, name)
    usual_start = earlier.since if earlier else request.now - _HISTORY
    connection = Connection(
        repo=repo.name,
        host=host,
        name=name,
        token_file=params.token_file and str(service.home / params.token_file),
        since=usual_start if params.since is None else params.since,
        connected_at=earlier.connected_at if earlier else request.now,
    )
    with closing(Api(connection, service.clock)) as api:
        api.one("", Repository)
    _try_again(request, connection.source)
    _apply(request, repo.name, connection)
    return _view(request, connection)


def _connections(request: Request, repo: str | None) -> list[Connection]:
    found = [one for one in request.service.settings.github.current() if repo in (None, one.repo)]
    if not found:
        what = f"{repo[:200]} is not" if repo else "No repository is"
        raise NotFound(f"{what} connected to GitHub; `turfwatch github connect` does that.")
    return found


@command("github/disconnect")
def disconnect(request: Request, params: RepoParams) -> Connected:
    """Stop reading GitHub for a repository. What is on record stays."""
    connection, *others = _connections(request, params.repo)
    if others:
        raise BadInput("Several repositories are connected to GitHub; name one.")
    request.act({"kind": "act", "what": "github disconnect", "repo": connection.repo})
    _apply(request, connection.repo, None)
    return _view(request, connection)


@query("github")
def connected(request: Request, params: Params) -> list[Connected]:
    """The repositories that are connected to GitHub."""
    return [_view(request, one) for one in request.service.settings.github.current()]


@command("github/read")
def read(request: Request, params: RepoParams) -> list[Read]:
    """Poll once: all that is new, and the next part of history."""
    service, results = request.service, []
    readers = {collector.source: collector for collector in collectors(service.setup())}
    for connection in _connections(request, params.repo):
        before, reader = service.ledger.size, readers.get(connection.source)
        worker = service.runner and service.runner.worker(connection.source)
        try:
            if reader is None:
                raise NotFound("It is no longer a watched repository.")
            _try_again(request, connection.source)
            if worker:
                worker.poll_now()
            else:
                read_once(service, reader)
            problem = (worker or reader).missing
        except TurfwatchError as error:
            problem = str(error)
        new = (Selection(source=one, after=before) for one in (connection.source, reviews.SOURCE))
        view = _view(request, connection).model_dump(exclude={"problem"})
        results.append(Read(**view, problem=problem, accepted=sum(map(service.ledger.read.count, new))))
    service.analyst.settle(None)
    return results
