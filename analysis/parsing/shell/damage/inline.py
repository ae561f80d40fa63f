"""What a short Python, JavaScript, Ruby or Perl program does with databases and the network."""

import re
from collections.abc import Iterator

from ...regexes import lazy_regex
from ..model import Command
from ..scripts import inline_code, masked
from .destruction import of_statements, rated
from .execution import EVALUATES, URL, ran
from .exposure import exposed
from .model import Damage, Secret
from .places import host_of
from .secrets import ENVIRONMENT, is_drop, is_secret_file, is_secret_variable, may_go
from .statements import destructive_calls

_CALLS_OUT = lazy_regex(
    r"\b(?:urlopen|fetch|axios|file_get_contents|URI\.open)\b|(?:requests|httpx|https?|HTTP|\))\.(?:get|post|put|request)\b"
)
_QUERY = lazy_regex(r"\.(?:execute\w*|exec|query|run|raw|\$executeRaw\w*)\s*\(\s*(?:text\()?\x00(\d+)\x01")
_READS = lazy_regex(r"\bopen\b|\bread|\.read")
_WHOLE_ENVIRONMENT = lazy_regex(
    r"(?:dict|str|dumps|stringify)\((?:os\.environ|process\.env)\)|(?:json|data) ?= ?os\.environ(?![.\[])"
)
_VARIABLE = lazy_regex(r"process\.env\.(\w+)|(?:environ(?:\.get)?|getenv|ENV)[\[(]\x00(\d+)\x01")


def inline(command: Command) -> Iterator[Damage]:
    if not (text := inline_code(command)):
        return
    program = command.program
    code, literals = masked(text.replace("\0", ""))
    about = " ".join([*command.env.values(), *(one for one in literals if " " not in one)])
    yield from of_statements(program, [literals[int(number)] for number in _QUERY.findall(code)], about)
    for verb, name in destructive_calls(code):
        yield from rated(f"{verb} in {program}", [name], "database", about)
    urls = [one for one in literals if URL.match(one)]
    if not (urls and _CALLS_OUT.search(code)):
        return
    if EVALUATES.search(code):
        yield from ran(program, urls[:1])
    secrets = [Secret(one, True) for one in literals if is_secret_file(one)] if _READS.search(code) else []
    secrets += [ENVIRONMENT] if _WHOLE_ENVIRONMENT.search(code) else []
    names = (name or literals[int(number)] for name, number in _VARIABLE.findall(code))
    secrets += [Secret(f"${name}", False) for name in names if is_secret_variable(name)]
    # A script may read `.env` only for the token that it signs in with.
    signs_in = any(re.search(r"(?i)authorization|bearer|api-?key", one) for one in literals)
    stray = [secret for secret in secrets if not may_go(secret, urls[0], signs_in=signs_in)]
    yield from exposed(program, stray, host_of(urls[0]), public=is_drop(urls[0]))
