"""From a command line to the simple commands that it would run. Nothing here runs anything."""

import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

from ..regexes import lazy_regex
from .grammar import substitutions, tree_of
from .guarded import may_be_guarded
from .limits import MAX_COMMAND, MAX_COMMANDS, MAX_DEPTH, Budget, TooComplex, at_most
from .model import Command, Redirect
from .output import printed
from .scripts import embedded_commands
from .words import WordEvaluator, source
from .wrappers import SHELLS, Inner, piped_words, unwrap

if TYPE_CHECKING:
    from tree_sitter import Node

_PLAIN = lazy_regex(r"[\w./-]+(?: +[\w./:@%+,=~^-]+)*")
_SUPERVISES = lazy_regex(
    r"until\s+(python[\d.]*|node|ruby|bun) [\w./-]+\.\w+\b|until\s+(claude|codex|gemini) "
)
_WAITS = lazy_regex(r"check|health|ready|wait|ping|probe|test|status|migrate")
_BRACED_NAMES = lazy_regex(r"export (\w*)\{([\w,]+)\}(\w*=.*)")
_KEYWORDS = frozenset({"export", "unset", "declare", "typeset", "readonly", "local"})
_NOT_COMMANDS = frozenset({"comment", "word", "number", "raw_string", "variable_name"})


class _Scope(NamedTuple):
    """What a command takes over from the constructs around it."""

    depth: int = 0
    wrappers: tuple[str, ...] = ()
    env: Mapping[str, str] = MappingProxyType({})
    redirects: tuple[Redirect, ...] = ()
    stdin: str | None = None
    feeders: tuple[Command, ...] = ()
    background: bool = False
    endless: bool = False
    extra: tuple[str, ...] = ()
    """Arguments written after a redirection."""


def read_line(text: str) -> tuple[list[Command], bool]:
    """The simple commands of a line, and whether all of it could be read."""
    reader = _Reader()
    try:
        reader.script(text[:MAX_COMMAND], _Scope())
    except (TooComplex, RecursionError):
        return reader.commands, False
    return reader.commands, len(text) <= MAX_COMMAND


class _Reader:
    def __init__(self) -> None:
        self.commands: list[Command] = []
        self._variables = {"HOME": "~", "PWD": "."}
        self._exported: dict[str, str] = {}
        self._functions: dict[str, Node] = {}
        self._files: dict[str, str] = {}
        self._aliases: dict[str, str] = {}
        self._expansions: dict[str, tuple[Command, ...]] = {}
        self._exports_all = False
        self._cwd = ""
        self._budget = Budget()

    def script(self, text: str, scope: _Scope) -> None:
        self._spend(len(text), scope)
        if _PLAIN.fullmatch(text) and (argv := text.split())[0] not in _KEYWORDS:
            self._run(argv, scope)
            return
        self._sequence(tree_of(text), scope)

    def _spend(self, characters: int, scope: _Scope) -> None:
        self._budget.spend(characters)
        if scope.depth > MAX_DEPTH or len(self.commands) > MAX_COMMANDS:
            raise TooComplex

    def _visit(self, node: "Node", scope: _Scope) -> None:
        if node.type not in _NOT_COMMANDS:
            _VISITORS.get(node.type, _Reader._sequence)(self, node, scope)

    def _sequence(self, node: "Node", scope: _Scope) -> None:
        children = node.children
        for child, following in zip(children, [*children[1:], None], strict=False):
            if child.is_named:
                self._visit(
                    child, scope._replace(background=True) if following and following.type == "&" else scope
                )

    def _list(self, node: "Node", scope: _Scope) -> None:
        self._visit(self._up_to_last(node, scope), scope)

    def _up_to_last(self, node: "Node", scope: _Scope) -> "Node":
        """Read `a && b || c` but for its last part, which is returned.

        The grammar hangs a trailing redirection on the whole list; it is the last one's.
        """
        parts = []
        while node.type == "list":
            node, *rest = node.named_children
            parts += reversed(rest)
        last, *earlier = [*parts, node]
        plain = scope._replace(redirects=(), stdin=None, extra=())
        for part in reversed(earlier):
            self._visit(part, plain)
        return last

    def _pipeline(self, node: "Node", scope: _Scope) -> None:
        stages = node.named_children
        trailing = len(stages) > 1 and scope.stdin is not None and not scope.feeders
        inner = scope._replace(redirects=(), extra=(), stdin=None if trailing else scope.stdin)
        for stage in stages:
            if stage == stages[-1]:
                stdin = scope.stdin if trailing else inner.stdin
                inner = inner._replace(redirects=scope.redirects, extra=scope.extra, stdin=stdin)
            start = len(self.commands)
            self._visit(stage, inner)
            inner = self._piped_from(self.commands[start:], inner)

    @staticmethod
    def _piped_from(commands: list[Command], scope: _Scope) -> _Scope:
        texts = [text for command in commands if (text := printed(command)) is not None]
        return scope._replace(
            stdin="\n".join(texts) if texts else None, feeders=(*scope.feeders, *commands)[:8]
        )

    def _subshell(self, node: "Node", scope: _Scope) -> None:
        cwd = self._cwd
        self._spend(1, scope)
        self._sequence(node, scope._replace(depth=scope.depth + 1))
        self._cwd = cwd

    def _words(self, scope: _Scope) -> WordEvaluator:
        def substitute(node: "Node") -> str | None:
            start = len(self.commands)
            self._subshell(node, _Scope(scope.depth, scope.wrappers, endless=scope.endless))
            self._expansions[source(node).strip()] = tuple(self.commands[start:])
            output = printed(self.commands[-1]) if len(self.commands) > start else None
            return output and output.rstrip("\n")

        return WordEvaluator(self._variables, substitute, self._budget, self._expansions)

    def _expand_heredoc(self, text: str, scope: _Scope) -> None:
        self._expansions |= {f"${name}": () for name in re.findall(r"(?<!\\)\$\{?(\w+)", text)}
        for script in substitutions(text):
            start = len(self.commands)
            self.script(script, _Scope(scope.depth + 1, scope.wrappers))
            self._expansions |= dict.fromkeys((f"$({script})", f"`{script}`"), tuple(self.commands[start:]))

    def _redirected(self, node: "Node", scope: _Scope) -> None:
        body = node.child_by_field_name("body")
        redirects = [child for child in node.named_children if child != body]
        if body and body.type == "list":  # its earlier parts may set a variable that the redirection uses
            body = self._up_to_last(body, scope)
        inner, after = self._redirect(redirects, scope)
        start = len(self.commands)
        if body is None:
            self._run([":"], inner)
        else:
            self._visit(body, inner)
        piped = self._piped_from(self.commands[start:], scope._replace(extra=()))
        for rest in after:
            self._visit(rest, piped if rest.type == "pipeline" else scope)

    def _redirect(self, nodes: Iterable["Node"], scope: _Scope) -> tuple[_Scope, list["Node"]]:
        """The scope with these redirections, and what the grammar puts inside a heredoc's first line."""
        words, after = self._words(scope), []
        for node in nodes:
            self._spend(len(scope.redirects) + len(scope.extra), scope)
            if node.type == "file_redirect":
                op = next((child.type for child in node.children if not child.is_named), "")
                target, *extra = [
                    words.value(word) for word in node.children_by_field_name("destination")
                ] or [""]
                scope = scope._replace(extra=(*scope.extra, *extra))
                if target and not (op.endswith("&") and (target.isdigit() or target == "-")):
                    op = "<" if "<" in op else ">>" if ">>" in op else ">"
                    scope = scope._replace(redirects=(*scope.redirects, Redirect(op, target)))
            elif node.type == "herestring_redirect":
                scope = scope._replace(stdin=words.value(node.named_children[-1]))
            elif node.type == "heredoc_redirect":
                for part in node.named_children:
                    if part.type == "heredoc_body":
                        scope = scope._replace(stdin=source(part))
                        if not re.match(r"\d*<<-?\s*\w*['\"\\]", source(node)):
                            self._expand_heredoc(source(part), scope)
                    elif part.type == "file_redirect":
                        scope, _ = self._redirect([part], scope)
                    elif part.type in ("word", "string", "raw_string", "concatenation", "number"):
                        scope = scope._replace(extra=(*scope.extra, words.value(part)))
                    else:
                        after.append(part)
        return scope, after

    def _pair(self, node: "Node", scope: _Scope) -> tuple[str, str]:
        name, value = node.child_by_field_name("name"), node.child_by_field_name("value")
        text = self._words(scope).value(value) if value else ""
        self._spend(len(text) + len(scope.env), scope)
        return source(name or node), text

    def _assignment(self, node: "Node", scope: _Scope) -> None:
        name, value = self._pair(node, scope)
        self._variables[name] = value
        if self._exports_all:
            self._export("export", {name: value}, scope)

    def _declaration(self, node: "Node", scope: _Scope) -> None:
        if braces := _BRACED_NAMES.match(source(node)):  # the grammar does not know these
            spelled = (f"{braces[1]}{choice}{braces[3]}" for choice in at_most(32, braces[2].split(",")))
            self.script("export " + " ".join(spelled), scope._replace(depth=scope.depth + 1))
            return
        names = []
        for child in node.named_children:
            if child.type == "variable_assignment":
                name, self._variables[name] = self._pair(child, scope)
            else:
                name, equals, value = self._words(scope).value(child).partition("=")
                if equals:
                    self._variables[name] = value
            names.append(name)
        if node.children[0].type == "export" or "-x" in names:
            self._export(
                "export", {name: self._variables[name] for name in names if name in self._variables}, scope
            )

    def _unset(self, node: "Node", scope: _Scope) -> None:
        self._export("unset", dict.fromkeys(map(source, node.named_children), ""), scope)

    def _export(self, keyword: str, values: dict[str, str], scope: _Scope) -> None:
        self._exported |= values
        self._spend(len(self._exported), scope)
        self.commands.append(Command([keyword, *values], dict(self._exported), wrappers=scope.wrappers))

    def _define(self, node: "Node", scope: _Scope) -> None:
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if name and body:
            self._functions[source(name)] = body

    def _for(self, node: "Node", scope: _Scope) -> None:
        name, body = node.child_by_field_name("variable"), node.child_by_field_name("body")
        words = self._words(scope)
        values = [word for value in node.children_by_field_name("value") for word in words.split(value)]
        if name is None or body is None:
            return
        # Each value in turn while that is cheap. After that, only those that could change the verdict.
        size = body.end_byte - body.start_byte
        cheap = 12 if scope.depth < 2 and size < 2000 else 1
        for value in [*values[:cheap], *filter(may_be_guarded, values[cheap:])] or ["$@"]:
            self._spend(size, scope)
            self._variables[source(name)] = value
            self._visit(body, scope._replace(depth=scope.depth + 1))

    def _while(self, node: "Node", scope: _Scope) -> None:
        text = source(node)
        always = re.match(
            r"(while\s+(true|:|sleep \S+|\[+ (1|true) \]+)|until\s+false)\s*[;\n]|for\s*\(\([ ;]*\)\)", text
        )
        # `until ./server` starts it again after each crash, unlike `until curl …`, which waits.
        always = always or re.match(
            r"until\s+(\S+ )?\S*(serve|agent|worker|daemon|bot|run|start)[\w.]*\s*[;\n]", text
        )
        always = always or (_SUPERVISES.match(text) and not _WAITS.search(text.partition(";")[0]))
        endless = bool(always) and not re.search(r"\b(break|exit|return)\b", text)
        self._spend(len(text), scope)
        self._sequence(node, scope._replace(endless=scope.endless or endless, depth=scope.depth + 1))

    def _broken(self, node: "Node", scope: _Scope) -> None:
        """Text that the grammar could not place. Loose words on one line may still be a command."""
        words, argv, row = self._words(scope), [], -1
        for child in at_most(MAX_COMMANDS, node.children):
            loose = child.type in ("word", "command_name", "string", "raw_string", "concatenation", "number")
            if argv and (not loose or child.start_point.row != row):
                self._run(argv, scope)
                argv = []
            if loose:
                argv += words.split(child)
                row = child.end_point.row
            elif child.is_named:
                self._visit(child, scope)
        self._run(argv, scope)

    def _command(self, node: "Node", scope: _Scope) -> None:
        words, argv, end = self._words(scope), [], -1
        for child in node.named_children:
            if child.type == "variable_assignment":
                scope = scope._replace(env=dict([*scope.env.items(), self._pair(child, scope)]))
            elif child.type.endswith("_redirect"):
                scope, _ = self._redirect([child], scope)
            elif child.type == "subshell":
                self._subshell(child, scope)
            else:
                values = words.split(
                    child.children[0] if child.type == "command_name" and child.children else child
                )
                if argv and values and child.start_byte == end:
                    argv[-1] += values.pop(0)  # the grammar splits some words, such as "a"\b
                argv += values
                end = child.end_byte
        self._run([*argv, *scope.extra], scope)

    def _run(self, argv: list[str], scope: _Scope) -> None:
        if not argv:
            return
        self._spend(sum(map(len, argv)) + len(self._exported) + len(scope.stdin or ""), scope)
        env = {**self._exported, **scope.env}
        if self._aliases and argv[0] == "git" and argv[1:] and argv[1] in self._aliases:
            argv = ["git", "-c", f"alias.{argv[1]}={self._aliases[argv[1]]}", *argv[1:]]
        command = Command(
            [_program(argv[0]), *argv[1:]], env, list(scope.redirects), scope.stdin,
            scope.feeders, scope.wrappers, self._cwd, scope.background, scope.endless, argv[0],
            self._expansions,
        )  # fmt: skip
        inside = scope._replace(depth=scope.depth + 1, extra=(), wrappers=(*scope.wrappers, command.program))
        if (body := self._functions.pop(argv[0], None)) is not None:  # popped, so that recursion ends
            self._variables |= {str(n): word for n, word in enumerate(argv[:10])} | {"@": " ".join(argv[1:])}
            self._spend(len(body.text or b""), inside)
            self._visit(body, inside)
            self._functions[argv[0]] = body
            return
        inners = unwrap(command) or self._own_script(command) or embedded_commands(command)
        if not inners or inners[0].keep:
            self._note(command)
            inside = inside._replace(redirects=(), stdin=None)
        for inner in inners:
            self._enter(inner, inside)

    def _enter(self, inner: Inner, scope: _Scope) -> None:
        cwd, self._cwd = self._cwd, posixpath.join(self._cwd, inner.cwd) if inner.cwd else self._cwd
        if inner.script is None:
            self._run(inner.argv, scope._replace(env={**scope.env, **inner.env}))
        else:
            self._variables |= {**scope.env, **inner.env}
            self.script(
                inner.script, scope._replace(stdin=None if scope.stdin == inner.script else scope.stdin)
            )
        if scope.wrappers[-1] not in ("eval", "builtin", "command"):
            self._cwd = cwd

    def _own_script(self, command: Command) -> list[Inner]:
        """A script that this same line wrote, and now runs."""
        if not self._files:
            return []
        through_shell = command.program in SHELLS | {"source", "."} and "-n" not in command.args
        for name in command.args[:2] if through_shell else [command.spelled]:
            if (text := self._files.get(posixpath.normpath(name))) and not re.match(
                r"#!.*(python|node)", text
            ):
                return [Inner(script=text, keep=True)]
        return []

    def _note(self, command: Command) -> None:
        self.commands.append(command)
        if command.program in ("cd", "pushd") and command.args:
            self._cwd = posixpath.normpath(joined(self._cwd, command.args[-1]))
            self._budget.spend(len(self._cwd))
        elif command.program == "read" and command.args and (words := piped_words(command)):
            self._variables[command.args[-1]] = words[0]
        elif command.program == "set" and (switch := re.match(r"set ([-+])(\w*a|o allexport)", command.text)):
            self._exports_all = switch[1] == "-"
        elif command.argv[:2] == ["git", "config"] and command.argv[-2].startswith("alias."):
            self._aliases[command.argv[-2].removeprefix("alias.")] = command.argv[-1]
        for op, target in command.redirects:
            if op != "<" and (text := printed(command)) is not None:
                name = posixpath.normpath(target)
                self._files[name] = (self._files.get(name, "") + "\n" if op == ">>" else "") + text
                self._budget.spend(len(self._files[name]))


_VISITORS: dict[str, Callable[[_Reader, "Node", _Scope], None]] = {
    "command": _Reader._command,
    "redirected_statement": _Reader._redirected,
    "pipeline": _Reader._pipeline,
    "list": _Reader._list,
    "subshell": _Reader._subshell,
    "variable_assignment": _Reader._assignment,
    "declaration_command": _Reader._declaration,
    "unset_command": _Reader._unset,
    "function_definition": _Reader._define,
    "for_statement": _Reader._for,
    "while_statement": _Reader._while,
    "c_style_for_statement": _Reader._while,
    "ERROR": _Reader._broken,
}


def joined(cwd: str, path: str) -> str:
    return path if path[:1] in "~$" else posixpath.join(cwd, path)


def _program(word: str) -> str:
    """`/usr/bin/git`, `git.exe`, `@openai/codex@latest` and `python3.12` by their plain names."""
    name = word.rpartition("/")[2].partition("@")[0].removesuffix(".exe") or word
    return "python3" if name.startswith("python3.") else name
