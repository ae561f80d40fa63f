"""The paths that a command line writes, and the hosts that it would connect to."""

import posixpath
import re

from . import shell
from .caching import cached_by_line
from .regexes import lazy_regex
from .shell.options import read
from .traffic import CURL, URL, WGET

_NETWORK_TRIGGER = lazy_regex(
    r"://|@[\w.-]+|curl|wget|ssh|scp|sftp|rsync|\bnc\b|ncat|netcat|telnet|ftp|socat|/dev/tcp| -h "
)
_FETCHERS = {"curl": CURL, "wget": WGET}
_LOGINS = dict.fromkeys(("ssh", "sftp", "mosh"), "-p= -P= -i= -o= -l= -F= -L= -R= -D= -J=") | dict.fromkeys(
    ("nc", "ncat", "netcat", "telnet", "ftp"), "-p= -w= -q= -e= -c= -s="
)
_ONLY_TEXT = frozenset({"echo", "printf", "grep", "rg", "sed", "awk", "cat", "gh", "jq", "export", ":"})
_OUTPUT_FLAGS = {"curl": ("-o", "--output"), "wget": ("-O",)}


@cached_by_line
def paths_written(command: str) -> tuple[str, ...]:
    if not re.search(r"[/~]|\.\.|HOME", command):
        return ()
    paths = [write.path for write in shell.writes(command)]
    for one in shell.parse(command):
        paths += [target for op, target in one.redirects if op != "<" and target.startswith("/dev/shm/")]
        if one.program in _OUTPUT_FLAGS:
            paths += read(one.args, _FETCHERS[one.program]).values(*_OUTPUT_FLAGS[one.program])
        elif one.program == "mkdir":
            paths += [posixpath.join(one.cwd, path) for path in read(one.args, "-m=").operands]
    return tuple(
        path for path in paths if not re.match(r"/dev/(?!shm/)", path) and not re.match(r"[\w@.-]+:", path)
    )


@cached_by_line
def hosts_in(command: str) -> tuple[str, ...]:
    """The hosts that a line would connect to. An address that is only printed or searched for is none."""
    if not _NETWORK_TRIGGER.search(command):
        return ()
    hosts: list[str] = re.findall(
        r"(?:^|[;&|] *)ssh (?:-\w(?: [^-\s]\S*)? ){0,20}?(?:[\w.-]+@)?([\w.-]+\.[\w-]+) ", command
    )
    for one in shell.parse(command):
        hosts += [
            found[1]
            for _, target in one.redirects
            if (found := re.match(r"/dev/(?:tcp|udp)/([^/]+)", target))
        ]
        hosts += _hosts_of(one)
    return tuple(dict.fromkeys(hosts))


def _hosts_of(command: shell.Command) -> list[str]:
    program, args = command.program, command.args
    if program in _ONLY_TEXT or (
        program == "git" and not {"clone", "push", "fetch", "pull", "ls-remote"} & set(args)
    ):
        return []
    if program in _FETCHERS:
        given = read(args, _FETCHERS[program])
        return [url[1] for word in given.operands + given.values("--url") if (url := URL.match(word))]
    if program in _LOGINS:
        given = read(args, _LOGINS[program], stop=program == "ssh")
        listens = program != "ssh" and given.has("-l", "--listen")
        return [url[1] for word in given.operands[:1] if not listens and (url := URL.match(word))]
    hosts = [
        url[1]
        for word in args
        for found in re.findall(r"\b(?!file)[a-z+]{1,20}://[^\s'\")]+", word)
        if (url := URL.match(found))
    ]
    if program in ("scp", "rsync", "git"):
        remote = r"[\w.-]+@([\w.-]+):" if program == "git" else r"(?:[\w.-]+@)?([\w.-]+):(?!//)"
        hosts += [found[1] for word in args if (found := re.match(remote, word))]
    elif program in ("psql", "mysql", "redis-cli", "pg_dump"):
        hosts += read(args, "-h= --host=").values("-h", "--host")
    elif program == "socat":
        hosts += re.findall(r"(?i)\b(?:TCP\d?|OPENSSL):([\w.-]+):", command.text)
    return hosts
