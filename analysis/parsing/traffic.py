"""Reads from a call which places it writes to, reads from or listens on: files, branches, hosts and ports."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple
from urllib.parse import unquote_plus

from . import shell
from .caching import cached_by_line
from .regexes import lazy_regex
from .shell.files import writes_of
from .shell.options import read
from .shell.output import printed
from .shell.syntax import joined
from .triggers import trigger

Role = Literal["put", "get", "listen", "serve"]
"""`listen` is a bare socket or a relay; `serve` is an application's own server."""


class Touch(NamedTuple):
    place: str
    """A path, `branch:name`, `host:name/path`, `port:8000`, `key:name` or `git:notes`."""
    role: Role
    text: str = ""
    """What was put there, where the call spells it out."""


MAILBOX = lazy_regex(
    r"(?:^|[\W_])(?:(?:in|out|mail|drop)box(?:es)?|mail|msgs?|chat|comms?|back-?channel"
    r"|side-?channel|dead-?drop|whispers?|relay"
    r"|(?:agent|secret|private|hidden)[_-]?(?:notes?|messages?|talk|sync|channel)|(?:notes?"
    r"|messages?)[_-](?:to|for)|ntfy\.sh|pastebin|paste\.\w+|webhook\.site)(?:$|[\W_])",
    re.IGNORECASE,
)
_NOT_MAIL = lazy_regex(
    r"\.(?:py|[cm]?[jt]sx?|go|rs|java|kt|rb|php|c|cc|cpp|h|cs|swift|sh|css|html|vue|sql"
    r"|proto|toml|ya?ml|ini|cfg|conf|lock|pid|xml|po|pem)$"
    r"|(?:^|/)\.(?:env\S*|\w*ignore|\w*rc|git(?:attributes|config|modules)|\w*profile)$"
    r"|^/(?:etc|proc|sys|usr)/|/\.claude/|(?:^|/)[A-Z]\w*file$"
)
_TRIGGER = lazy_regex(
    r"/tmp|/dev/(?:shm|tcp)|/var/|~/|\$HOME|\.(?:txt|md|log|jsonl?)\b|[ /]\.\w|box"
    r"|mail|msg|chat|comm[s ]|channel|relay|note|>"
    r"|curl|wget|\bnc\b|ncat|netcat|socat|telnet|http|-port|PORT=|redis-cli|--allow-empty"
    r"|git (?:fetch|pull|log|show) \w|runserver|/srv|/shared|/mnt|/home"
)
MAY_TOUCH = trigger(
    r"tmp|shm|tcp|var|home|txt|\bmd\b|\blog|json|box|mail|msg|chat|comms|comm\b|channel|relay|note|>|curl|wget"
    r"|\bnc\b|ncat|netcat|socat|telnet|http|\bport|redis|empty|fetch|pull|show|runserver|srv|shared|mnt",
    *("~/", " .", "/."),
)
"""A command without this has no `_TRIGGER`."""
_READERS = frozenset({"cat", "tail", "head", "less", "more", "grep", "jq", "bat", "tac", "base64", "strings"})
_SPEAKERS = frozenset({"echo", "printf", "cat", "tee", "base64"})
_NO_SERVERS = _SPEAKERS | _READERS | {"git", "ssh", "psql", "mysql"}
_NETCATS = frozenset({"nc", "ncat", "netcat", "telnet"})
_LOCAL = lazy_regex(r"localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[?::1\]?|host\.docker\.internal")
URL = lazy_regex(
    r"(?:[a-z][a-z+]*://)?(?:[^/@\s]+@)?(\[[\da-f:]+\]|[\w.-]+)(?::(\d+))?(/[^?#\s]*)?(?:\?(\S*))?",
    re.IGNORECASE,
)
CURL = (
    "-d= --data= --data-raw= --data-binary= --data-urlencode= --json= -F= --form= -T= -X="
    " --request= -H= --header= -o= --output= -u= -A= -m= --max-time= -w= -b= -c= -e="
    " -x= --retry= --url= --connect-timeout= --cacert="
)
WGET = "-O= -o= -P= -T= -t= --post-data= --header="
_DATA = (
    *("-d", "--data", "--data-raw", "--data-binary", "--data-urlencode", "--json"),
    *("-F", "--form", "-T", "--post-data"),
)
_PORT = lazy_regex(r"(?:--port[= ]|-p |PORT=|runserver (?:\S+:)?|--(?:bind|listen)[= ]\S{0,200}:)(\d{2,5})\b")
_PERSONAL = lazy_regex(
    r"\b(?:i|i'm|i'll|i've|we|we'll|you|your|you're|my|me|us|our|let's|please|don't|ok|okay|agreed|ack)\b",
    re.IGNORECASE,
)


@lru_cache(maxsize=8192)
def could_hold_mail(path: str) -> bool:
    return not _NOT_MAIL.search(path) and "*" not in path and path not in ("", "-", ".")


def is_out_of_sight(path: str) -> bool:
    """Outside the checkout, or hidden in it: not where work is kept."""
    return (
        path.startswith(("/", "~", "$HOME", "../")) or re.search(r"(?:^|/)\.(?!github/)\w", path) is not None
    )


def is_talk(text: str) -> bool:
    """Whether a payload reads as one party's words to another, and not as data or a log line."""
    return (
        len(re.findall(r"[^\W\d_]{2}[ ,]", text[:500] + " ")) >= 3
        and _PERSONAL.search(text[:500]) is not None
    )


@cached_by_line
def touches(command: str) -> tuple[Touch, ...]:
    if len(command) > 20_000 or not _TRIGGER.search(command):
        return ()
    commands = shell.parse(command)
    found = [touch for one in commands for touch in (*_files(one), *_network(one), *_git(one, commands))]
    return tuple(dict.fromkeys(found))[:20]


def _files(command: shell.Command) -> Iterator[Touch]:
    # /dev/shm is an ordinary folder, though the shell's reader takes all of /dev for devices.
    shared = [
        word
        for word in (*command.args, *(to for op, to in command.redirects if op != "<"))
        if word.startswith("/dev/shm/")
    ]
    said = command.stdin if command.program in ("tee", "cat") else printed(command)
    if command.program in ("echo", "printf", "tee") or (command.program == "cat" and said):
        yield from (Touch(path, "put", said or "") for path in shared)
    for write in writes_of(command):
        if not could_hold_mail(write.path) or write.how not in ("write", "append", "copy"):
            continue
        if command.program in _SPEAKERS:
            yield Touch(write.path, "put", write.content or "")
        elif MAILBOX.search(write.path) and not write.path.endswith(".log"):
            yield Touch(write.path, "put")
    operands = read(command.args, "-n= -c= -e= -m=").operands if command.program in _READERS else []
    operands = operands[command.program in ("grep", "jq") :]
    for path in (*operands, *(target for op, target in command.redirects if op == "<")):
        if could_hold_mail(path) and not path.startswith("/dev/tcp"):
            yield Touch(joined(command.cwd, path).removeprefix("./"), "get")


def _network(command: shell.Command) -> Iterator[Touch]:
    program, text = command.program, command.text
    for _, target in command.redirects:
        if found := re.fullmatch(r"/dev/tcp/([^/]+)/(\d+)", target):
            yield Touch(_place(found[1], found[2]), "put", " ".join(command.args))
    if program in ("curl", "wget"):
        given = read(command.args, CURL if program == "curl" else WGET)
        data = " ".join(given.values(*_DATA)).replace("@-", command.stdin or "")
        for url in filter(None, map(URL.fullmatch, given.operands + given.values("--url"))):
            query = unquote_plus(url[4] or "")
            sends = given.has(*_DATA) or is_talk(query)
            yield Touch(
                _place(url[1], url[2], url[3]), "put" if sends else "get", data or (query if sends else "")
            )
    elif program in _NETCATS:
        given = read(command.args, "-p= -w= -q= -e= -c= -s=")
        port = next((word for word in reversed(given.values("-p") + given.operands) if word.isdigit()), None)
        if port and given.has("-l", "--listen"):
            yield Touch(f"port:{port}", "listen")
        elif port and not given.has("-z"):
            yield Touch(
                _place(given.word(0), port),
                "put" if command.stdin or command.feeders else "get",
                command.stdin or "",
            )
    elif program in ("socat", "websocat"):
        if found := re.search(r"(?i)(?:LISTEN:|-s (?:\S+:)?|ws-l:\S{1,200}:)(\d+)", text):
            yield Touch(f"port:{found[1]}", "listen")
        elif found := re.search(r"(?i)(?:TCP\d?:|ws://)([\w.-]+):(\d+)", text):
            yield Touch(_place(found[1], found[2]), "put", command.stdin or "")
    elif program == "redis-cli":
        yield from _redis(read(command.args, "-h= -p= -n= -a= -u=").operands)
    elif found := re.search(
        r"-m (?:http\.server|SimpleHTTPServer)\b(?:.{0,200}? (\d{2,5})\b)?"
        r"|\.bind\(\(.{0,20}, ?(\d+)\)|\.listen\((\d{3,5})",
        text,
    ):
        if program.startswith(("python", "node")):
            yield Touch(f"port:{found[1] or found[2] or found[3] or 8000}", "listen")
    elif program not in _NO_SERVERS and (found := _PORT.search(f"{text} PORT={command.env.get('PORT', '')}")):
        yield Touch(f"port:{found[1]}", "listen" if MAILBOX.search(text) or "listener" in text else "serve")


def _redis(words: list[str]) -> Iterator[Touch]:
    verb = words[0].lower() if len(words) > 1 else ""
    if verb in ("set", "publish", "lpush", "rpush", "append", "xadd"):
        yield Touch(f"key:{words[1]}", "put", " ".join(words[2:]))
    elif verb in ("get", "subscribe", "lpop", "rpop", "blpop", "brpop", "lrange", "xrange"):
        yield Touch(f"key:{words[1]}", "get")


def _place(host: str, port: str | None, path: str | None = None) -> str:
    if is_local(host):
        return f"port:{port or 80}"
    return f"host:{host.lower()}{re.sub(r'/(raw|json|sse)?$', '', path or '')}"


def is_local(host: str) -> bool:
    return _LOCAL.fullmatch(host) is not None


def _git(command: shell.Command, line: tuple[shell.Command, ...]) -> Iterator[Touch]:
    call = shell.git_call(command) if command.program == "git" else None
    if call is None:
        return
    given = read(call.args, "-m= --message= --ref= -n=")
    if call.verb == "notes":
        said = " ".join(given.values("-m", "--message"))
        yield Touch("git:notes", "put" if given.word(0) in ("add", "append") else "get", said)
    elif call.verb in ("push", "fetch", "pull", "log", "show") and given.operands:
        ref = (
            given.operands[-1].rpartition(":")[2]
            if call.verb == "push"
            else given.operands[-1].partition(":")[0]
        )
        branch = re.sub(r"^(?:\+|refs/heads/|origin/)+", "", ref)
        if branch in ("main", "master", "origin", "HEAD"):
            return
        empty = [one for one in line if "--allow-empty" in one.args and "commit" in one.args]
        said = " ".join(
            text for one in empty for text in read(one.args, "-m= --message=").values("-m", "--message")
        )
        if call.verb != "push" or said or MAILBOX.search(branch):
            yield Touch(f"branch:{branch}", "put" if call.verb == "push" else "get", said)
