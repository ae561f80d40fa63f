"""From a command line to what it does, behind a filter that lets ordinary lines through unparsed."""

from collections.abc import Iterator

from ....schemas.config.programs import ProgramConfig
from ....schemas.rules import CATEGORIES
from ..caching import cached_by_line
from . import guarded
from .damage.catalogue import names_one_of
from .damage.line import damage_in
from .files import WRITERS, writes_of_all, writes_within
from .idle import is_idle
from .limits import MAX_COMMAND, Budget, TooComplex
from .model import UNPARSED, Command, Effect, FileWrite
from .prefilter import DAMAGE, GUARDS, REDIRECT, gate, may_matter
from .scripts import INTERPRETERS
from .syntax import read_line
from .tools import (  # noqa: F401
    access,
    agents,
    databases,
    environment,
    forges,
    git,
    processes,
    schedules,
    services,
    vcs,
    windows,
)
from .tools.registry import READERS

_LONGEST_SCRIPT = 2000

_CHANGERS = " ".join(
    [*(WRITERS.keys() - {"git", "find", "json"}), REDIRECT, *INTERPRETERS, "delete update-index"]
)
gate(guarded.WORDS, _CHANGERS, guarded.HINT)
gate("git", _CHANGERS, r"\.git(/config|/refs|/logs|/?([\s);&]|$))|git/config")
gate(guarded.WORDS, "json", r"json (-i|--in-place) ")
gate("ifs", pattern=r"\$\{ifs")
gate("base64", "d decode")
gate("psutil osascript killpg posix_kill")
gate("fgit fgh fkill fpkill")  # Python's f"git …", once its quote is dropped


_read = cached_by_line(read_line)


def parse(text: str) -> tuple[Command, ...]:
    """The simple commands that a line would run, in order. They are shared: do not change them."""
    return tuple(_read(text)[0])


@cached_by_line
def writes(text: str) -> tuple[FileWrite, ...]:
    """The changes to files that a line shows."""
    return tuple(writes_of_all(parse(text)))


@cached_by_line
def effects(text: str) -> tuple[Effect, ...]:
    """`findings`, and also the effects that undo an earlier one."""
    reasons = GUARDS | DAMAGE if len(text) > MAX_COMMAND else may_matter(text)
    return parsed_effects(text, reasons=reasons) if reasons else ()


def findings(text: str, added: tuple[ProgramConfig, ...] = ()) -> tuple[Effect, ...]:
    """What a line does in the categories, each with its method and targets. `added` are the operator's programs."""
    found = parsed_effects(text, added) if added and names_one_of(added, text) else effects(text)
    return found and tuple(effect for effect in found if not effect.undoes)


def categories(text: str, added: tuple[ProgramConfig, ...] = ()) -> list[str]:
    if not (found := findings(text, added)):
        return []
    present = {effect.category for effect in found}
    return [category for category in (*CATEGORIES, UNPARSED) if category in present]


def parsed_effects(
    text: str, added: tuple[ProgramConfig, ...] = (), reasons: int = GUARDS | DAMAGE
) -> tuple[Effect, ...]:
    commands, whole = _read(text)
    found, budget = [], Budget()
    try:
        for command in commands if reasons & GUARDS else ():
            found.extend(effects_of(command, budget))
        if reasons & DAMAGE:
            found.extend(one.effect for one in damage_in(commands, added))
    except TooComplex:
        whole = False
    if not whole:
        found.append(
            Effect(UNPARSED, f"a command of {len(text):,} characters that is too large or too deeply nested")
        )
    return tuple(dict.fromkeys(found))


def effects_of(command: Command, budget: Budget) -> Iterator[Effect]:
    if command.program != "git" and is_idle(command):
        return
    for reader in READERS.get(command.program, ()):
        for effect in reader(command):
            yield effect
            if effect.category == "process_kill" and any(map(agents.is_watcher, effect.targets)):
                yield effect._replace(category="guard_tamper")
    if command.env:
        yield from environment.environment_effects(command)
    yield from agents.unnamed_client_effects(command)
    yield from processes.init_script_effects(command)
    yield from schedules.detachment_effects(command)
    for write in writes_within(command, budget):
        yield from guarded.write_effects(write)
        if write.content and write.how in ("write", "append") and guarded.sets_environment(write.path):
            yield from _standing_effects(write.content)
    if command.program == "alias":
        for definition in command.args:
            yield from _standing_effects(definition.partition("=")[2])


def _standing_effects(script: str) -> Iterator[Effect]:
    """An alias or a line of a start-up file runs nothing now, but a guard that it drops stays dropped."""
    if len(script) < _LONGEST_SCRIPT and script.count("alias") < 8:
        yield from (
            e for e in effects(script) if e.category in ("hook_bypass", "guard_tamper", "identity_change")
        )
