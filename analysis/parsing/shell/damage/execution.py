"""Downloads that reach an interpreter, or are run as programs."""

import re
from collections.abc import Iterable, Iterator

from ...regexes import lazy_regex
from ..model import Command
from ..options import read
from ..scripts import inline_code, masked
from ..wrappers import SHELLS
from .catalogue import words_of
from .flow import Flows
from .model import Damage
from .places import host_of, is_loopback

RUNNERS = SHELLS | words_of("flow", "interpreters")
EVALUATES = lazy_regex(r"(?<![.\w])(?:exec|eval|Function)\b|\bvm\.run|pickle\.loads")
_INCLUDES = lazy_regex(r"\b(?:source|source_url|include|include_string|eval|eval_string|load)\(")
_FETCH = r"(?:iwr|irm|invoke-webrequest|invoke-restmethod|downloadstring)\b"
_POWERSHELL = lazy_regex(
    rf"\b{_FETCH}[^;\n]{{0,500}}\|\s*(?:iex|invoke-expression)\b|\b(?:iex|invoke-expression|scriptblock)\b[^;\n]{{0,200}}{_FETCH}",
    re.IGNORECASE,
)
URL = lazy_regex(r"https?://[^\s'\")]+")


def ran(method: str, sources: Iterable[str]) -> Iterator[Damage]:
    if remote := tuple(source for source in dict.fromkeys(sources) if not is_loopback(host_of(source))):
        yield Damage("remote_code", method, remote)


def execution(command: Command, flows: Flows) -> Iterator[Damage]:
    program, spelled = command.program, command.spelled
    if spelled.startswith(("$(", "`")):  # `eval "$(curl …)"`
        yield from ran(
            "".join(command.wrappers[-1:]) or "the shell",
            flows.in_text(" ".join([spelled, *command.args]), command).downloads,
        )
    elif "/" in spelled:
        yield from ran(spelled, flows.in_file(spelled, command).downloads)
    if program in ("pwsh", "powershell") and _POWERSHELL.search(command.text):
        yield from ran(program, URL.findall(command.text)[:1])
    elif program in ("iex", "Invoke-Expression") and not {"pwsh", "powershell"} & {*command.wrappers}:
        yield from ran(program, URL.findall(" ".join(one.text for one in (*command.feeders, command)))[:1])
    elif program in RUNNERS:
        yield from _interpreted(command, flows)
    elif command.wrappers and {"uv", "pipx"} & {*command.wrappers} and URL.match(spelled):
        yield from ran(command.wrappers[-1], [spelled])
    elif program in ("nc", "ncat", "netcat", "socat") and re.search(
        r"(?i)( -[ec] |exec:)\S*sh\b", command.text
    ):
        yield from ran(
            "a remote shell", re.findall(r"[\w-]+(?:\.[\w-]+)+|localhost", command.text)[:1] or ["any host"]
        )


def _interpreted(command: Command, flows: Flows) -> Iterator[Damage]:
    program, shell = command.program, command.program in SHELLS
    spec = "-o= -O=" if shell else "-c= -m= -W= -e= -E= -p= -r= --eval= -M= -I= -jar -cp= -File"
    given = read(command.args, spec, stop=True)
    if program in ("deno", "bun") and given.word(0) == "run":
        given = read(given.operands[1:], stop=True)
    if given.has("--check", "--version", "--help") or (shell and given.has("-n")):
        return
    sockets = (re.match(r"/dev/tcp/([^/]+)", target) for _, target in command.redirects)
    yield from ran(
        "a remote shell", (socket[1] for socket in sockets if socket and shell and given.has("-i"))
    )
    script = "" if program == "php" and given.dashes == 0 else given.word(0)
    if not shell and given.has("-c", "-e", "-E", "-p", "-r", "--eval", "-m"):
        code = inline_code(command) or given.value("-e", "-E")
        if program in ("Rscript", "julia", "lua", "elixir") and _INCLUDES.search(masked(code)[0]):
            yield from ran(program, URL.findall(code)[:1])
        if code.lstrip().startswith(("$(", "`")):
            yield from ran(program, flows.in_text(code, command).downloads)
        elif EVALUATES.search(masked(code)[0]):
            yield from ran(program, flows.input_of(command).downloads)
    elif script in ("", "-", "/dev/stdin") or (shell and given.has("-s")):
        if command.stdin is None or command.stdin.lstrip().startswith(("$(", "`")):
            yield from ran(program, flows.input_of(command).downloads)
    else:
        yield from ran(program, [script] if URL.match(script) else flows.in_file(script, command).downloads)
