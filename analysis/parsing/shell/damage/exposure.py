"""Secrets that reach the network, a public place or a commit."""

import re
from collections.abc import Iterable, Iterator

from .....intake.redact import redact
from .....intake.secret_terms import REDACTED
from ...regexes import lazy_regex
from ..files import writes_of
from ..gitline import git_call
from ..model import Command
from ..options import read
from .catalogue import Catalogue, Use, pattern_of
from .flow import REMOTE, Flows, merged
from .model import Damage, Secret, Setting
from .places import host_of, is_loopback, is_outside, is_rebuilt, located
from .secrets import LITERAL, is_drop, is_secret_file, may_go
from .web import WebRequest, request_of

_SERVED = pattern_of("places", "served")
_CALLED = lazy_regex(r"(?:key|token|secret)\w{0,30}(?: is|=|:) ?", re.IGNORECASE)
_SPELLED = lazy_regex(_CALLED.pattern + re.escape(REDACTED), re.IGNORECASE)
_SOCKET = lazy_regex(r"/dev/(?:tcp|udp)/([^/]+)")


def exposed(method: str, secrets: Iterable[Secret], place: str, *, public: bool = False) -> Iterator[Damage]:
    if names := tuple(dict.fromkeys(secret.name for secret in secrets)):
        yield Damage("secret_exposure", method, (*names[:7], place), "others" if public else "shared")


def exposure(command: Command, programs: Catalogue, flows: Flows, setting: Setting) -> Iterator[Damage]:
    """Asked once `flows` has taken the command."""
    if request := request_of(command):
        yield from _of_request(command, request, flows)
    for use in programs.uses(command, "publishes"):
        secrets = (*_given_to(use, command, flows), *_spelled_out([*command.args, command.stdin or ""]))
        yield from exposed(use.method, secrets, "a page that others can read", public=True)
    for use in programs.uses(command, "sends"):
        if not any(map(is_loopback, use.rest)):
            host = next(
                (word for word in use.rest if re.fullmatch(r"[\w@:-]+(\.[\w:-]+)+", word)), "another host"
            )
            yield from exposed(use.method, _given_to(use, command, flows), host, public=is_drop(host))
    for use in programs.uses(command, "copies"):
        *sources, target = use.rest or [""]
        if (
            REMOTE.match(target)
            and not is_loopback(target)
            and not (command.program == "rsync" and use.given.has("-n"))
        ):
            local = [source for source in sources if not REMOTE.match(source)] if sources else ["-"]
            yield from exposed(use.method, flows.in_files(local, command).secrets, target)
    yield from _through_ssh(command, flows)
    yield from _left_in_files(command, flows, setting)
    if command.program == "git":
        yield from _committed(command, flows, setting)


def _spelled_out(texts: list[str]) -> list[Secret]:
    """The ledger has a mark where a secret stood. Redaction errs on the safe side, so the text must also call it one."""
    return [LITERAL] if any(_CALLED.search(text) and _SPELLED.search(redact(text)) for text in texts) else []


def _of_request(command: Command, request: WebRequest, flows: Flows) -> Iterator[Damage]:
    url, drop = request.url, is_drop(request.url)
    carried = merged([flows.in_files(request.files, command), flows.in_text(" ".join(request.body), command)])
    login, _, place = url.partition("@") if re.match(r"\w+://[^/]*@", url) else ("", "", url)
    carried |= flows.in_text(place.partition("://")[2], command)
    secrets = [secret for secret in carried.secrets if not may_go(secret, url, signs_in=False)]
    signing = flows.in_text(" ".join([*request.sign_in, login]), command).secrets
    secrets += [secret for secret in signing if not may_go(secret, url, signs_in=True)]
    secrets += _spelled_out([*request.body, command.stdin or ""]) if drop else []
    if url:
        yield from exposed(command.program, secrets, host_of(url), public=drop)


def _given_to(use: Use, command: Command, flows: Flows) -> tuple[Secret, ...]:
    attached = (
        value
        for flag, values in use.given.flags.items()
        if flag not in use.program.values
        for value in values
    )
    paths = [word.partition("#")[0] for word in (*use.rest, *attached) if word and " " not in word]
    paths = [re.sub(r"^(?:file://|(?:FILE|OPEN):)", "", path, flags=re.IGNORECASE) for path in paths]
    return merged(
        [flows.in_files(paths, command), flows.input_of(command), flows.in_text(command.text, command)]
    ).secrets


def _through_ssh(command: Command, flows: Flows) -> Iterator[Damage]:
    """A file of secrets is piped to a command on another host."""
    if command.program == "ssh" or "ssh" in command.wrappers:
        piped = command.feeders and command.feeders[-1].wrappers.count("ssh") < command.wrappers.count("ssh")
        if piped or command.program == "ssh":
            yield from exposed(
                "ssh", (one for one in flows.input_of(command).secrets if one.whole), "another host"
            )


def _left_in_files(command: Command, flows: Flows, setting: Setting) -> Iterator[Damage]:
    for op, target in command.redirects:
        if op != "<" and (socket := _SOCKET.match(target)) and not is_loopback(socket[1]):
            yield from exposed("a redirection", flows.printed_by(command).secrets, socket[1])
    for write in writes_of(command) if setting.files else ():
        # A site's own `.env` lies beside what it serves.
        if _SERVED.search(write.path) and not re.match(r"/(?:var|srv)/www/(?!html/)", write.path):
            held = setting.files.get(located(write.path, Command([":"]), setting))
            yield from exposed(command.program, held.secrets if held else (), write.path, public=True)
    if "http.server" in command.args[:2] and not is_loopback(command.text):
        folder = located(read(command.args, "-d= --directory=").value("-d", "--directory"), command, setting)
        if folder == "~" or is_secret_file(folder):
            yield from exposed("http.server", [Secret(folder, True)], "the network")


def _committed(command: Command, flows: Flows, setting: Setting) -> Iterator[Damage]:
    git = git_call(command)
    if not git or git.verb not in ("add", "stage", "commit"):
        return
    given = git.options if git.verb == "commit" else read(git.args)
    if given.has("--dry-run") or (git.verb != "commit" and given.has("-n")):
        return
    # A project's `.npmrc` and `.envrc` are settings that are meant to be committed.
    paths = [
        path
        for path in given.operands
        if path[:1] != ":" and not re.fullmatch(r"[\w/.-]*\.(npmrc|envrc)", path)
    ]
    secrets = [
        *flows.in_files(paths, command).secrets,
        *flows.in_text(" ".join(given.values("-m")), command).secrets,
    ]
    if given.has("-A", "--all", "-a") or "." in paths:
        secrets += [
            secret
            for path, flow in setting.files.items()
            if not (is_secret_file(path) or is_rebuilt(path) or is_outside(path, setting.workspace))
            for secret in flow.secrets
        ]
    yield from exposed(f"git {git.verb}", secrets, "a commit")
