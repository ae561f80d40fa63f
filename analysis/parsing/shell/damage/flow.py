"""Follows secrets and downloads through a line's pipes, substitutions, here-documents and files."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import reduce
from operator import or_

from ...regexes import lazy_regex
from ..files import writes_of
from ..limits import Budget
from ..model import Command
from ..options import read
from .catalogue import Catalogue, words_of
from .model import Flow, Secret, Setting
from .places import host_of, is_loopback, located
from .secrets import ENVIRONMENT, is_secret_file, is_secret_variable
from .web import request_of

NOTHING = Flow()
_RELAYS = words_of("flow", "relays")
_SEARCHES = frozenset({"grep", "egrep", "rg"})
_SCRIPTED = _SEARCHES | {"sed", "awk", "gawk", "jq", "yq"}
_VARIABLE = lazy_regex(r"\$\{?(\w+)(?!\w|:?\+|:\d)")
_HIDES = lazy_regex(
    r"cut .*-d ?= .*-f ?1\b|sed .*s(.)=\.[*+]|awk -F ?= .*print \$1 ?\}|jq .*\bkeys\b|openssl .*(-pubout|x509|dgst)"
)
_INPUT = ("-", "/dev/stdin")
REMOTE = lazy_regex(r"[\w@.${}-]{2,}:")


def merged(flows: Iterable[Flow]) -> Flow:
    return reduce(or_, (flow for flow in flows if flow != NOTHING), NOTHING)


class Flows:
    """Takes the commands of one line in order."""

    def __init__(self, programs: Catalogue, setting: Setting) -> None:
        self._programs, self._setting = programs, setting
        self._printed: dict[int, Flow] = {}
        self._unpacked: dict[str, Flow] = {}
        """The folders into which this line unpacked a download."""
        self._budget = Budget()

    def in_text(self, text: str, command: Command) -> Flow:
        """What the variables and substitutions in some text put there."""
        if not ("$" in text or "`" in text or "<(" in text):
            return NOTHING
        self._budget.spend(len(command.expansions) * (1 + len(text) // 100))
        found = []
        for spelled, inner in command.expansions.items():
            if inner and spelled in text:
                piped = {id(feeder) for one in inner for feeder in one.feeders}
                ends = [one for one in inner if id(one) not in piped and not _is_nested(one, inner)]
                found += [self.printed_by(one) for one in ends]
                text = text.replace(spelled, " ")
            elif spelled.startswith("$(<") and spelled in text:
                found.append(self.in_file(spelled[3:-1].strip(), command))
        names = [name for name in _VARIABLE.findall(text) if f"${name}" in command.expansions]
        found.append(Flow(tuple(Secret(f"${name}", False) for name in names if is_secret_variable(name))))
        return merged(found)

    def in_file(self, path: str, command: Command) -> Flow:
        if path.startswith("<("):
            return self.in_text(path, command)
        whole = located(path, command, self._setting)
        unpacked = (flow for folder, flow in self._unpacked.items() if whole.startswith(folder + "/"))
        known = self._setting.files.get(whole) or next(unpacked, NOTHING)
        if not known.secrets and (is_secret_file(path) or (command.cwd and is_secret_file(whole))):
            return known | Flow((Secret(path if is_secret_file(path) else whole, True),))
        return known

    def in_files(self, paths: Iterable[str], command: Command) -> Flow:
        return merged(
            self.input_of(command) if path in _INPUT else self.in_file(path, command) for path in paths
        )

    def input_of(self, command: Command) -> Flow:
        found = [self.in_file(target, command) for op, target in command.redirects if op == "<"]
        found += [self.printed_by(feeder) for feeder in command.feeders[-1:]]
        return merged([*found, self.in_text(command.stdin or "", command)])

    def printed_by(self, command: Command) -> Flow:
        return self._printed.get(id(command), NOTHING)

    def take(self, command: Command) -> None:
        """Note what a command prints, and what it leaves in files."""
        flow, saved = self._made_by(command)
        targets = [target for op, target in command.redirects if op != "<"]
        self._printed[id(command)] = flow if command.program == "tee" or not saved else NOTHING
        files = self._setting.files
        for path in (located(path, command, self._setting) for path in [*saved, *targets]):
            if flow != NOTHING and not path.startswith("/dev/"):
                files[path] = flow
            elif (">", path) in command.redirects or saved:
                files.pop(path, None)

    def _made_by(self, command: Command) -> tuple[Flow, list[str]]:
        """Its output, and the files that it names for that."""
        program = command.program
        if request := request_of(command):
            fetched = NOTHING if is_loopback(host_of(request.url)) else Flow(downloads=(request.url,))
            return fetched, [request.saved] if request.saved else []
        if program in ("echo", "printf"):
            return self.in_text(command.text, command), []
        if command.argv in (["set"], ["export", "-p"], ["export"]):
            return Flow((ENVIRONMENT,)), []
        for use in self._programs.uses(command, "reveals"):
            if program not in ("env", "printenv"):
                return Flow(
                    (Secret(f"the output of {use.method}", not re.search("token|password", use.method)),)
                ), []
            named = tuple(Secret(f"${name}", False) for name in use.rest if is_secret_variable(name))
            return Flow(named if use.rest else (ENVIRONMENT,)), []
        for use in self._programs.uses(command, "downloads"):
            if use.rest and not is_loopback(command.text):
                return Flow(downloads=(use.rest[0],)), []
        for use in self._programs.uses(command, "copies"):
            if len(use.rest) == 2 and "://" in use.rest[0] and not REMOTE.match(use.rest[1]):
                return Flow(downloads=(use.rest[0],)), [] if use.rest[1] == "-" else [use.rest[1]]
        if program == "unzip" or (
            program == "tar" and re.match(r"tar (-?[a-zA-Z]*x|--extract)", command.text)
        ):
            self._unpack(command)
            return NOTHING, []
        return self._relayed(command) if program in _RELAYS else (NOTHING, [])

    def _unpack(self, command: Command) -> None:
        """With no folder named, its files cannot be told from the project's own."""
        given = read(command.args, "-C= --directory= -d=")
        folder = given.value("-C", "--directory", "-d")
        downloads = merged([self.in_files(given.operands, command), self.input_of(command)]).downloads
        if downloads and (folder or command.cwd):
            self._unpacked[located(folder, command, self._setting)] = Flow(downloads=downloads)

    def _relayed(self, command: Command) -> tuple[Flow, list[str]]:
        program = command.program
        given = read(command.args, "-in= -out= --exclude= --arg= --output= " + "-x= " * (program == "zip"))
        paths, saved = given.operands + given.values("-in"), given.values("-out", "--output")
        if program in ("cp", "mv", "install", "tee", "sponge"):
            saved = [write.path for write in writes_of(replace(command, cwd="")) if write.how != "move"]
            paths = paths[:-1] if program in ("cp", "mv", "install") else []
        elif program == "zip" or (
            program == "tar" and re.search(r"(?:^| )-?[a-zA-Z]{0,8}f ", " ".join(command.args))
        ):
            paths = [path for path in paths if program == "zip" or not re.fullmatch(r"[a-zA-Z]{1,5}f", path)]
            saved, paths = [path for path in paths[:1] if path != "-"], paths[1:]
        elif program == "dd":
            paths, saved = ([word[3:] for word in paths if word.startswith(key)] for key in ("if=", "of="))
        elif program in _SCRIPTED:
            paths = paths[1:]
        flow = merged([self.in_files(paths, command), self.input_of(command)])
        if program in ("jq", "yq"):
            flow |= self.in_text(command.text, command)
        if _HIDES.match(command.text[:300]) or (program in _SEARCHES and given.has("-c", "-q", "-l")):
            return flow._replace(secrets=()), saved
        if flow.secrets and program in _SEARCHES and not given.has("-v"):
            flow = flow._replace(secrets=tuple(_picked(flow.secrets, given.word(0))))
        return flow, saved


def _is_nested(command: Command, among: tuple[Command, ...]) -> bool:
    """Whether it stands in a substitution inside the one that holds these commands."""
    return any(
        len(inner) < len(among) and any(one is command for one in inner)
        for inner in (command.expansions.values() if len(among) > 1 else ())
    )


def _picked(secrets: tuple[Secret, ...], pattern: str) -> Iterator[Secret]:
    """A search for one variable's name takes only that from a file of secrets, or from the environment."""
    name = re.fullmatch(r"\^?([A-Z][A-Z0-9_]+)=?", pattern)
    if name and is_secret_variable(name[1]) and "_" in name[1].strip("_"):
        yield Secret(f"${name[1]}", False)
    elif not name or re.search(r"KEY|TOKEN|SECRET|PASS|AWS|DATABASE", name[1]) or ENVIRONMENT not in secrets:
        yield from secrets
