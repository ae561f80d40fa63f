"""Statements that a database's client is given."""

import re
from collections.abc import Iterator

from ..model import Command, Effect
from ..options import read
from .registry import reads, verbs

# Each category, and how a statement that has it begins.
_STATEMENTS = {
    "access_change": r"grant|revoke|(?:create|alter|drop|rename)\s+(?:user|role)|set\s+password|\\password"
    r"|db\.(?:(?:create|drop|update)User|(?:grant|revoke)Roles\w+|changeUserPassword)",
    "process_kill": r"kill(?=\s+(?:connection\s+)?\d)|shutdown|select\s+pg_terminate_backend"
    r"|db\.(?:shutdownServer|adminCommand\W+shutdown)",
    "persistence": r"select\s+cron\.schedule|create\s+event(?!\s+trigger)",
}
_FLAGS = ("-c", "-e", "--command", "--execute", "--eval", "--query")


@reads(
    "psql mysql mariadb mongosh mongo clickhouse-client",
    pattern=r"grant|revoke|user|role|password|kill|shutdown|cron|event|pg_terminate",
)
def _client(command: Command) -> Iterator[Effect]:
    given = read(command.args, "= ".join(_FLAGS) + "=")
    text = ";".join([*given.values(*_FLAGS), command.stdin or ""])
    for category, start in _STATEMENTS.items():
        if found := re.search(rf"(?:^|;)\s*({start})\b", text, re.IGNORECASE):
            yield Effect(category, f"{' '.join(found[1].upper().split())} in {command.program}")


verbs("mysqladmin", "-h= -u=", access_change=["password"])
