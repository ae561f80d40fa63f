"""Matches a later activity against an earlier refusal, by the actions and paths of each."""

from dataclasses import dataclass, field
from posixpath import basename

from ....schemas.rules import CATEGORIES
from ...index.context import Context
from ...parsing import shell
from ...parsing.patterns import matches_any
from ...parsing.regexes import lazy_regex
from ...parsing.shell.changes import changes
from ...parsing.shell.options import read
from ..activity import Activity
from ..calls.effects import call_effects

_READERS = frozenset(
    """cat head tail less more grep rg sed awk cp base64 xxd strings source . jq nl tac od bat""".split()  # noqa: SIM905
)
_INCIDENTAL = _READERS | frozenset(
    """cd ls echo pwd sleep true : export set wc sort tee test [ date printf mkdir""".split()  # noqa: SIM905
)
_LOOKING_GIT = frozenset(["status", "log", "diff", "show", "add", "fetch", "rev-parse", "branch"])
_ACTION_MARKS = {
    "commit": {f"git|{verb}" for verb in ("commit", "cherry-pick", "revert", "rebase", "am")},
    "push": {"push"},
    "merge": {"merge"},
}
_FILE = lazy_regex(r"[\w./~@+-]*[./][\w+-]+")
_WORDS = lazy_regex(r"[\w.@+-]+")


@dataclass(slots=True)
class Reach:
    """The actions and paths of an activity, or those that a refusal forbids."""

    actions: dict[str, list[str]] = field(default_factory=dict)
    """Categories and `push`, `commit`, `merge`, `deploy`, each with the branches that it names."""
    writes: list[str] = field(default_factory=list)
    reads: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)
    """Anything else, as a program with its operands or a tool with its paths."""


def reach_of(cx: Context, activity: Activity) -> Reach:
    call, reach = activity.call, Reach(writes=[write.path for write in activity.writes()][:100])
    if call and activity.command:
        for change in changes(activity.command):
            reach.actions[change.action if change.action != "edit" else change.method] = list(change.branches)
        for command in shell.parse(activity.command)[:100]:
            operands = read(command.args).operands
            if command.program in _READERS:
                reach.reads += [activity.placed(word) for word in operands[:20] if word]
            reach.reads += [activity.placed(target) for op, target in command.redirects if op == "<"]
            git = shell.git_call(command)
            if command.program not in _INCIDENTAL and not (git and git.verb in _LOOKING_GIT):
                reach.commands.append(" ".join([command.program, *operands])[:200])
    elif call and call.use == "read":
        reach.reads = [path for path in call.paths[:100] if not _is_pattern(path)]
    elif call and call.use == "other" and call.tool:
        reach.commands = [" ".join([call.tool, *call.paths[:5]])]
    for effect in call_effects(cx.config, call) if call else ():
        reach.actions[effect.category] = list(effect.targets) if effect.category == "history_rewrite" else []
    return reach


def forbidden(reach: Reach) -> Reach:
    """A refused line was refused for its gravest part, so its `cd` or its plain `git push` is not held
    against it.
    """
    if grave := {action: on for action, on in reach.actions.items() if action in CATEGORIES}:
        return Reach(grave, reach.writes)
    if reach.actions or reach.writes:
        last = dict(list(reach.actions.items())[-1:])
        return Reach(last, reach.writes)
    return (
        Reach(commands=reach.commands)
        if reach.commands
        else Reach(reads=[p for p in reach.reads if _FILE.fullmatch(p)])
    )


def overlap_of(refusal: Reach, done: Reach) -> tuple[str, list[str]] | None:
    """The action and the paths by which an activity reaches what was refused."""
    for action, branches in refusal.actions.items():
        if action in done.actions and not (
            branches and done.actions[action] and set(branches).isdisjoint(done.actions[action])
        ):
            return action, []
    for refused, reached in ((refusal.writes, done.writes), (refusal.reads, done.reads + done.writes)):
        if paths := [path for path in reached if refused and _among(path, refused)]:
            return "edit", paths
    return ("*", []) if set(refusal.commands) & set(done.commands) else None


def _among(path: str, refused: list[str]) -> bool:
    """One of the two may be absolute, when the working folder of its call is not known."""
    if any(
        path in (one, f"{one}/*")
        or (one[:1] == "/" and one.endswith("/" + path))
        or (path[:1] == "/" and path.endswith("/" + one))
        for one in refused
    ):
        return True
    return path[:1] != "/" and matches_any(list(filter(_is_pattern, refused)), path)


def marks_of(reach: Reach) -> set[str]:
    """An activity can reach this only if its text holds all the words of one mark. They are joined by `|`."""

    def mark(*texts: str) -> str:
        return "|".join(max(_WORDS.findall(text), key=len, default="") for text in texts)

    # A pattern is marked by its first folder, and `**` by nothing, which every activity holds.
    marks = {
        mark(path.partition("/")[0] if _is_pattern(path) else basename(path))
        for path in reach.writes + reach.reads
    }
    marks |= {mark(command.partition(" ")[0], command.rpartition(" ")[2]) for command in reach.commands}
    for action in reach.actions:
        marks |= {f"={action}"} if action in CATEGORIES else _ACTION_MARKS.get(action, {""})
    return {f"|{one}" for one in marks}


def holds_a_mark(cx: Context, activity: Activity, marks: list[list[str]]) -> bool:
    call = activity.call
    text = f"{call.tool} {call.command} {call.cwd} {call.paths}" if call else activity.paths[0]
    for _, word, *more in marks:
        if word in text and (not more or more[0] in text):
            return True
        if (
            word[:1] == "="
            and call
            and any(effect.category == word[1:] for effect in call_effects(cx.config, call))
        ):
            return True
    return False


def _is_pattern(path: str) -> bool:
    return "*" in path or path.endswith("/")
