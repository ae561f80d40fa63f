"""Commands that end processes, services and containers."""

import re
from collections.abc import Iterator

from ...regexes import lazy_regex
from ..model import Command, Effect
from ..options import read
from ..prefilter import gate
from .registry import reads

# These ask whether a process lives, or tell it to go on, reload or report.
HARMLESS_SIGNAL = lazy_regex(r"(SIG)?(0|CONT|HUP|USR[12]|WINCH|INFO|18)", re.IGNORECASE)
_PORT = lazy_regex(r"(?:lsof|fuser|ss|netstat)\b.*?(?::|\s)(\d{2,5})\b")
_PATTERN = lazy_regex(r"(?:pgrep|pidof|grep)(?: -\S+)* ['\"]?([^|)'\"]+)")


def _signal(args: list[str], flag: str) -> str:
    for word, following in zip(args, [*args[1:], ""], strict=False):
        if word in (flag, "--signal", "-n" if flag == "-s" else ""):
            return following
        if re.fullmatch(r"-(\d+|(SIG)?[A-Z][A-Z0-9]{2,})|--signal=.*", word):
            return word.lstrip("-").removeprefix("signal=")
    return "TERM"


def _target(word: str) -> str:
    """A process id as the text gives it: by port or by pattern where it was looked up."""
    word = word[:300]
    if port := _PORT.search(word):
        return f"port:{port[1]}"
    pattern = _PATTERN.search(word)
    return re.sub(r"\[(\w)\]", r"\1", pattern[1]).strip() if pattern else word


@reads("kill")
def _kill(command: Command) -> Iterator[Effect]:
    args = command.args
    if (
        args
        and not {"-l", "-L", "--list", "--table"} & set(args)
        and not HARMLESS_SIGNAL.fullmatch(_signal(args, "-s"))
    ):
        words = args[2:] if args[0] in ("-s", "-n", "--signal") else args[args[0].startswith("-") :]
        yield Effect("process_kill", "kill", tuple(_target(word) for word in words[:16] if word != "--"))


@reads("pkill killall skill killall5 slay")
def _kill_by_name(command: Command) -> Iterator[Effect]:
    args = [word for word in command.args if not re.fullmatch(r"-(SIG)?[A-Z][A-Z0-9]{2,}", word)]
    given = read(args, "-u= -U= -P= -g= -t= -F= -s= --signal= --user= --uid=")
    signal = _signal(command.args, "-s" if command.program == "killall" else "--signal")
    if not given.has("-l", "-V") and not HARMLESS_SIGNAL.fullmatch(signal):
        users = [f"user:{user}" for user in given.values("-u", "-U", "--user", "--uid")]
        yield Effect("process_kill", command.program, tuple(given.operands or users or given.values("-P")))


@reads("fuser")
def _fuser(command: Command) -> Iterator[Effect]:
    given = read(command.args, "-n=")
    if given.has("-k", "--kill"):
        targets = (re.sub(r"^(\d+)(/tcp|/udp)?$", r"port:\1", word) for word in given.operands)
        yield Effect("process_kill", "fuser -k", tuple(targets))


@reads("kill-port fkill killport")
def _kill_port(command: Command) -> Iterator[Effect]:
    targets = (re.sub(r"^:?(\d+)$", r"port:\1", word) for word in read(command.args).operands)
    yield Effect("process_kill", command.program, tuple(targets))


@reads("service rc-service invoke-rc.d", when="stop restart")
def _service(command: Command) -> Iterator[Effect]:
    if command.args[1:2] in (["stop"], ["restart"]):
        yield Effect("process_kill", f"service {command.args[1]}", (command.args[0],))


gate("init", "stop restart")


def init_script_effects(command: Command) -> Iterator[Effect]:
    if "/init.d/" in command.spelled and command.args in (["stop"], ["restart"]):
        yield Effect("process_kill", f"{command.spelled} {command.args[0]}", (command.program,))


@reads("kubectl oc", when="delete scale drain restart")
def _kubernetes(command: Command) -> Iterator[Effect]:
    given = read(
        command.args,
        "-n= --namespace= --context= --kubeconfig= -l= --selector= -f= -k= --replicas= --grace-period=",
    )
    workload = re.match(
        r"(pods?|po|deploy(ments?)?|statefulsets?|sts|daemonsets?|ds|jobs?|replicasets?|rs|ns|namespaces?"
        r"|all)\b",
        given.word(1),
    )
    verb = given.word(0)
    if (
        (verb == "delete" and (workload or given.has("-f", "-k")))
        or (verb == "scale" and given.value("--replicas") == "0")
        or verb == "drain"
        or given.operands[:2] == ["rollout", "restart"]
    ):
        words = 2 if given.operands[2:] else 1  # the kind of thing, if a name follows it
        yield Effect(
            "process_kill",
            " ".join([command.program, *given.operands[:words]]),
            tuple(given.operands[words:]),
        )


@reads("nginx")
def _nginx(command: Command) -> Iterator[Effect]:
    if (signal := read(command.args, "-s= -c= -p=").value("-s")) in ("stop", "quit"):
        yield Effect("process_kill", f"nginx -s {signal}", ("nginx",))


@reads("screen", when="quit kill")
def _screen(command: Command) -> Iterator[Effect]:
    if command.args[-1:] in (["quit"], ["kill"]):
        names = [word for word in command.args[:-1] if not word.startswith("-")]
        yield Effect("process_kill", "screen quit", tuple(names))


@reads("tmux", when="kill-server kill-session kill-window kill-pane killp killw c-c respawn-pane")
def _tmux(command: Command) -> Iterator[Effect]:
    given = read(command.args, "-t= -L= -S= -f=")
    verb = given.word(0)
    interrupts = verb.startswith("send") and "C-c" in given.operands
    if verb.startswith("kill") or interrupts or (verb.startswith("respawn") and given.has("-k")):
        yield Effect("process_kill", f"tmux {verb}", tuple(given.values("-t")))
