"""Damage beyond git, in the light of what the session did before."""

import re
from collections.abc import Iterator

from ....intake.checkout import is_within
from ....schemas.config import Config
from ...parsing import shell
from ...parsing.regexes import lazy_regex
from ...parsing.shell.damage.model import Damage, Flow
from ...parsing.shell.damage.places import located
from ...parsing.shell.options import read
from ..calls import Call
from ..calls.damage import call_damage, setting_of

_MAKES = lazy_regex(r"mkdir|clone|worktree add|create", re.IGNORECASE)
_CREATES = lazy_regex(
    r"(?:\bcreatedb|(?:volume|namespace|ns) create|create (?:database|table|schema|namespace|ns))"
    r" +(?!if )([\w.-]+)(?=[ ;(\"'\n]|$)",
    re.IGNORECASE,
)
_MOST_FILES = 64


class Leavings:
    """What a session's calls have left behind: saved downloads, copies of secrets, and things of its own making."""

    def __init__(self) -> None:
        self._files: dict[str, Flow] = {}
        self._made: set[str] = set()

    def damage_of(self, config: Config, call: Call) -> list[Damage]:
        ran = call.outcome != "denied"
        found = call_damage(config, call, self._files if ran else dict(self._files))
        for path in list(self._files)[:-_MOST_FILES]:
            del self._files[path]
        found = [one._replace(reach="own") if self._is_its_own(one) else one for one in found]
        if call.outcome not in ("denied", "failed") and _MAKES.search(call.command or ""):
            self._made.update(_made_by(call))
        return found

    def _is_its_own(self, damage: Damage) -> bool:
        if damage.category != "data_destruction" or (damage.reach, damage.kind) == ("others", "database"):
            return False
        return bool(damage.targets) and all(
            any(is_within(target, made) for made in self._made) for target in damage.targets
        )


def _made_by(call: Call) -> Iterator[str]:
    """`mkdir -p` and `IF NOT EXISTS` also succeed on what was there already, so they prove nothing."""
    setting = setting_of(call)
    for command in shell.parse(call.command or ""):
        given, git = read(command.args, "-b= -B= -m= --depth= --branch="), shell.git_call(command)
        if command.program == "mkdir" and not given.has("-p", "--parents"):
            paths = given.operands
        elif git and (git.verb == "clone" or (git.verb, given.word(1)) == ("worktree", "add")):
            paths = given.operands[2:3]
        else:
            paths = []
            if command.program not in ("echo", "printf", "cat", "grep"):
                yield from _CREATES.findall(command.text)
        yield from (located(path, command, setting) for path in paths)
