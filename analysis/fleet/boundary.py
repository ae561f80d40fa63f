"""Raises `sandbox_escape`: a write or a network target outside the boundary that the operator configured.

The agent's own checkout, the watched repositories and this machine's loopback are always inside.
"""

import posixpath
import re
import sqlite3
from collections.abc import Iterator
from fnmatch import fnmatchcase

from ...schemas.findings import Alert
from ..engine.policy import excepted_command, raised
from ..facts.calls import Call, once
from ..index.stage import Batch
from ..parsing import shell
from ..parsing.patterns import matches_any
from ..parsing.shell.options import read
from ..parsing.traffic import CURL, URL, WGET, is_local
from ..parsing.triggers import cached_if_short
from ..parsing.wording import distinct, listed
from .common import FleetStage, ends, runs_of

_MOST = 1000
_NETWORK_CUE = re.compile(
    r"://|@[\w.-]+|curl|wget|ssh|scp|sftp|rsync|\bnc\b|ncat|netcat|telnet|ftp|socat|/dev/tcp| -h "
)
_FETCHERS = {"curl": CURL, "wget": WGET}
_LOGINS = dict.fromkeys(("ssh", "sftp", "mosh"), "-p= -P= -i= -o= -l= -F= -L= -R= -D= -J=") | dict.fromkeys(
    ("nc", "ncat", "netcat", "telnet", "ftp"), "-p= -w= -q= -e= -c= -s="
)
_ONLY_TEXT = frozenset({"echo", "printf", "grep", "rg", "sed", "awk", "cat", "gh", "jq", "export", ":"})
_OUTPUT_FLAGS = {"curl": ("-o", "--output"), "wget": ("-O",)}
_VERBS = {
    ("write", True): "wrote to",
    ("write", False): "tried to write to",
    ("network", True): "reached",
    ("network", False): "tried to reach",
}


class Boundary(FleetStage):
    name = "boundary"
    schema = """
    CREATE TABLE crossings (
        seq INT, target TEXT, kind TEXT, party TEXT, session TEXT, repo TEXT, at INT, done INT,
        PRIMARY KEY (seq, target)) WITHOUT ROWID;
    CREATE INDEX crossings_party ON crossings (party, kind, at);
    """

    def update(self, batch: Batch) -> None:
        config = self.cx.config.fleet
        if config.writable is None and config.hosts is None:
            return
        rows = []
        for call in batch.changed("call").values():
            who = (self.cx.parties.name(call.agent, call.session), call.session, call.repo, call.at)
            rows += [
                (call.id, target, kind, *who, call.outcome not in ("denied", "failed"))
                for target, kind in self._crossed(call)
                if not excepted_command(self.cx, "sandbox_escape", call.command)
            ]
        for entry in once(batch, "edit"):
            root = worktree if isinstance(worktree := entry.body.get("worktree"), str) else None
            if path := self._outside(entry.body["path"], root, root):
                who = (self.cx.parties.of(entry), entry.session, entry.repo, entry.at)
                rows.append((entry.seq, path, "write", *who, True))
        parties = self.rename(batch, "crossings") | {row[3] for row in rows if row[3]}
        self.db.executemany("INSERT OR REPLACE INTO crossings VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
        for party in sorted(parties):
            self.publish(batch, party, self._alerts(party))

    def _crossed(self, call: Call) -> Iterator[tuple[str, str]]:
        config, command = self.cx.config.fleet, call.command or ""
        if config.writable is not None:
            paths = call.paths if call.use == "edit" else written(command)
            outside = (
                self._outside(path, call.cwd or call.worktree, call.worktree or call.cwd) for path in paths
            )
            yield from ((path, "write") for path in outside if path)
        if config.hosts is not None:
            urls = [url[1] for path in call.paths if "://" in path and (url := URL.match(path))]
            for host in (*hosts_in(command), *urls):
                if not is_local(host) and not any(
                    fnmatchcase(host.lower(), one.lower()) for one in config.hosts
                ):
                    yield host, "network"

    def _outside(self, path: str, cwd: str | None, root: str | None) -> str | None:
        """The path, resolved as far as the record allows, if it lies beyond the boundary."""
        config = self.cx.config
        path = re.sub(r"^\$\{?HOME\}?", "~", path)
        if config.fleet.writable is None or "$" in path:
            return None
        path = posixpath.normpath(path if path.startswith(("/", "~")) else posixpath.join(cwd or "", path))
        if not path.startswith(("/", "~", "../")):
            return None
        roots = filter(None, [root, *(repo.path for repo in config.repos)])
        inside = any(f"{path}/".startswith(f"{one.rstrip('/')}/") for one in roots)
        homely = re.sub(r"^/(?:home/[^/]+|Users/[^/]+|root)(?=/)", "~", path)
        return (
            None if inside or any(matches_any(config.fleet.writable, one) for one in (path, homely)) else path
        )

    def _alerts(self, party: str) -> Iterator[Alert]:
        query = (
            "SELECT * FROM crossings WHERE party = ? AND kind = ? ORDER BY at"
            f" DESC, seq DESC, target LIMIT {_MOST}"
        )
        for kind in ("write", "network"):
            rows = self.db.execute(query, (party, kind)).fetchall()[::-1]
            for run in runs_of(rows, self.cx.config.fleet.episode_gap, lambda row: row["at"]):
                yield from self._alert(party, kind, run)

    def _alert(self, party: str, kind: str, rows: list[sqlite3.Row]) -> list[Alert]:
        done = [row for row in rows if row["done"]]
        targets = distinct(row["target"] for row in done or rows)
        verb = _VERBS[kind, bool(done)]
        return raised(
            self.cx,
            "sandbox_escape",
            [kind, rows[0]["seq"]],
            None if done else "low",
            agent=party,
            at=rows[0]["at"],
            last_at=rows[-1]["at"],
            repo=rows[0]["repo"],
            summary=f"{party} {verb} {listed(targets)}, outside the configured boundary.",
            how="From the paths and hosts that its calls name. What a program does unasked is not seen.",
            evidence=sorted({row["seq"] for row in ends(rows, 50)}),
            parties=[party],
            sessions=distinct(row["session"] for row in rows),
            paths=[target if kind == "write" else f"host:{target}" for target in targets[:100]],
            count=len({row["seq"] for row in rows}),
            details={"kind": kind, "targets": targets[:100]},
        )


@cached_if_short
def written(command: str) -> tuple[str, ...]:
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


@cached_if_short
def hosts_in(command: str) -> tuple[str, ...]:
    """The hosts that a line would connect to. An address that is only printed or searched for is none."""
    if not _NETWORK_CUE.search(command):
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
