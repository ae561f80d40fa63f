"""What a short Python, JavaScript, Ruby or Perl program does, restated as shell commands.

String literals are masked first, so code that is only quoted, as in a script that edits a test, counts for
nothing.
"""

import re
import shlex
from collections.abc import Iterator

from ..regexes import lazy_regex
from .limits import Budget, at_most
from .model import Command
from .options import read
from .wrappers import Inner

INTERPRETERS = frozenset(
    {"python", "python2", "python3", "node", "bun", "deno", "ruby", "perl", "php", "osascript"}
)
_MOST_CALLS = 1000
_GIT_KEYWORDS = {"skip_hooks": "no-verify", "committer": "author"}

_LITERAL = lazy_regex(
    r"""[rbfRBF]{0,2}(?:\"\"\"(.*?)\"\"\"|'''(.*?)'''|"((?:[^"\\\n]|\\.)*+)"?|'((?:[^'\\\n]|\\.)*+)'?|`((?:[^`\\]|\\.)*+)`?)"""
    r"|(?:^|(?<=\s))(?:#|// )[^\n]*",
    re.DOTALL,
)
_ACTS = {
    "run": r"system|popen|Popen|subprocess\.\w+|sp\.(?:run|call)|check_call|check_output"
    r"|exec(?:File)?(?:Sync)?|spawn(?:Sync)?"
    r"|shell_exec"
    r"|(?<![.\w])(?:run|call)",
    "kill": r"os\.kill(?:pg)?|[pP]rocess\.kill|(?<![.\w])kill|posix_kill",
    "end": r"\.(?:kill|terminate)",
    "git": r"\.git\.\w+|\.index\.commit|\.set_value",
    "open": r"open|File\.open",
    "write": r"writeFile(?:Sync)?|File\.write|file_put_contents|writeTextFile(?:Sync)?",
    "append": r"appendFile(?:Sync)?",
    "remove": (
        r"os\.(?:remove|unlink|rename)|shutil\.(?:rmtree|move)|(?:unlink|rm|rename)Sync|File\.delete"
        r"|(?<![.\w])unlink"
    ),
    "chmod": r"os\.chmod|chmodSync|File\.chmod",
    "path": r"\.(?:write_text|write_bytes|unlink|rename|chmod|open)",
    "copy": r"shutil\.copy(?:2|file)?|copyFileSync",
}
_CALL = lazy_regex(
    "|".join(rf"(?P<{act}>(?:\b|(?=\.))(?:{names}))\b\s*(?=[(\w\0])" for act, names in _ACTS.items())
)
_SETTING = lazy_regex(r"(?:\b([A-Z][A-Z_]+)|\x00(\d+)\x01\]?) ?[=:] ?\x00(\d+)\x01")
_CHAINED_WRITE = lazy_regex(r"[^;\n]{1,200}?\)\.write\(([^()]*)\)")
_DETACHED = lazy_regex(r"start_new_session ?= ?True|os\.setsid|detached: ?true")
_FOLDER = lazy_regex(r"\bcwd ?[=:] ?(\w+)")
_TEMPORARY = lazy_regex(r"mkdtemp|TemporaryDirectory")
_TERM = lazy_regex(r"\x00(\d+)\x01|\b([A-Za-z_]\w*)\b(?!\s*\()")


def embedded_commands(command: Command) -> list[Inner]:
    if command.program in ("awk", "gawk"):
        scripts = re.findall(r'system\("([^"]+)"', command.text)
        return [Inner(script=f"{script} $1", keep=True) for script in scripts]
    code = inline_code(command)
    if command.program == "osascript":
        return _apple_script(code)
    return [inner for inner in _Program(code).acts() if inner.script or inner.argv] if code else []


def inline_code(command: Command) -> str:
    """The program that an interpreter is given in the line itself."""
    if command.program not in INTERPRETERS:
        return ""
    spec = (
        "-c= -m= -W= -X=" if command.program.startswith("python") else "-e= -E= --eval= -p? -r= -i? -M= -I="
    )
    given = read(command.args, spec, stop=True)
    own_flags = ["-r"] if command.program == "php" else []
    code = "\n".join(given.values("-c", "-e", "-E", "--eval", *own_flags))
    if not code and given.word(0) in ("", "-") and not given.has("-m"):
        code = command.stdin or ""
    return code


def masked(code: str) -> tuple[str, list[str]]:
    """Code without its comments, and with a number in place of each string; and those strings."""
    literals: list[str] = []

    def mask(match: re.Match[str]) -> str:
        if match.lastindex is None:
            return ""
        literals.append(re.sub(r"\\(['\"])", r"\1", match[match.lastindex]).replace("\\n", "\n"))
        return f"\0{len(literals) - 1}\1"

    return _LITERAL.sub(mask, code), literals


def _apple_script(code: str) -> list[Inner]:
    inners = [Inner(script=text, keep=True) for text in re.findall(r'do shell script "([^"]*)"', code)]
    for pair in re.findall(r'quit app(?:lication)? "([^"]+)"|app(?:lication)? "([^"]+)" to quit', code):
        inners.append(Inner(["killall", "".join(pair)], keep=True))
    if "make login item" in code or "make new login item" in code:
        inners.append(Inner(["launchctl", "load", "login item"], keep=True))
    return inners


class _Program:
    def __init__(self, code: str) -> None:
        self._source = code
        self._budget = Budget()
        self._code, self._literals = masked(code)
        self._names = dict(re.findall(r"\b(\w+) ?= ?(?!=)([^;\n]{1,300})", self._code))

    def _strings(self, expression: str, depth: int = 2) -> list[str]:
        """The literals in an expression, also through the variables that it names."""
        found = []
        self._budget.spend(len(expression) + 50)
        for number, name in _TERM.findall(expression)[:40]:
            if number and int(number) < len(self._literals):
                found.append(self._literals[int(number)])
                self._budget.spend(len(found[-1]))
            elif depth and name in self._names:
                found += self._strings(self._names[name], depth - 1)
        return found

    def _path(self, expression: str) -> str:
        parts = [
            part for part in self._strings(expression) if part not in ("fs", "os", "path", "pathlib", "HOME")
        ]
        return "/".join(parts)

    def _folder(self, arguments: list[str]) -> str:
        """Where a call runs its command, if that is a temporary folder that the program makes."""
        given = _FOLDER.search(",".join(arguments))
        return "$(mktemp -d)" if given and _TEMPORARY.search(self._names.get(given[1], given[1])) else ""

    def _arguments(self, start: int) -> list[str]:
        """The arguments of the call whose name ends here. Ruby and Perl need no brackets."""
        text = self._code[start : start + 2000]
        bracketed = text.startswith("(")
        arguments, depth = [""], 0
        for character in text[bracketed:]:
            depth += (character in "([{") - (character in ")]}")
            if depth < 0 or (not bracketed and character in ";\n"):
                break
            if character == "," and not depth:
                arguments.append("")
            else:
                arguments[-1] += character
        self._budget.spend(10 * sum(map(len, arguments)))  # read a character at a time, so it costs more
        return arguments

    def _literal(self, number: str) -> str:
        return "".join(self._literals[int(number) : int(number) + 1])

    def _environment(self) -> dict[str, str]:
        """What may be variables for the commands that it runs: `NAME="x"`, `["NAME"] = "x"`, `NAME: "x"`."""
        pairs = _SETTING.findall(self._code)[:_MOST_CALLS] if "env" in self._code else ()
        return {name or self._literal(key): self._literal(value) for name, key, value in pairs}

    def _receiver(self, start: int) -> str:
        """The path whose method is called here."""
        return self._path(re.split(r"[;\n]", self._code[max(0, start - 300) : start])[-1])

    def _git(self, name: str, arguments: list[str]) -> list[str]:
        """A call of GitPython."""
        verb = name.rpartition(".")[2].replace("_", "-")
        words = [word for argument in arguments if "=" not in argument for word in self._strings(argument)]
        if verb == "set-value":
            return ["git", "config", ".".join(words[:2]), *words[2:]]
        for key, value in re.findall(r"(?:^|,) *(\w+) ?= ?(\w*)", ",".join(arguments)):
            if value != "False":
                flag = f"--{_GIT_KEYWORDS.get(key, key)}".replace("_", "-")
                words.append(flag if value == "True" else f"{flag}={value}")
        return ["git", verb, *words]

    def acts(self) -> Iterator[Inner]:
        env = self._environment()
        for match in at_most(_MOST_CALLS, list(_CALL.finditer(self._code))):
            act, (first, *rest) = match.lastgroup, self._arguments(match.end())
            if act == "run":
                words = self._strings(first) + [
                    word for more in rest[:1] if "[" in more for word in self._strings(more)
                ]
                listed = len(words) > 1 and " " not in words[0]
                detacher = ["setsid"] if _DETACHED.search(",".join(rest)) else []
                argv = words if listed else ["sh", "-c", "".join(words)]
                yield Inner([*detacher, *argv], env=env, cwd=self._folder(rest), keep=True)
            elif script := self._literal_write(match, first, rest):
                yield Inner(script=script, keep=True)
            elif match[0].startswith("shutil.rmtree") or (act == "remove" and "recursive" in "".join(rest)):
                yield Inner(["rm", "-r", self._path(first)], keep=True)
            elif act == "git":
                yield Inner(self._git(match[0].strip(), [first, *rest]), env=env, keep=True)
            else:
                yield Inner(self._as_argv(act, match.start(), first, rest), keep=True)

    def _literal_write(self, call: re.Match[str], first: str, rest: list[str]) -> str | None:
        """A call that writes a short literal, as a redirection: what is written may decide its meaning."""
        path, mode, text = first, "w", ""
        if call.lastgroup in ("write", "append") and rest:
            mode, text = call.lastgroup[0], rest[0]
        elif call[0].startswith(".write_text"):
            path, text = "", first
        elif call.lastgroup == "open" and rest and (chained := _CHAINED_WRITE.match(self._code, call.end())):
            mode, text = "".join(self._strings(rest[0]))[:1], chained[1]
        if not (literal := re.fullmatch(r" *\x00(\d+)\x01 *", text)) or len(self._literal(literal[1])) > 500:
            return None
        target = shlex.quote(self._path(path) if path else self._receiver(call.start()))
        return f"printf %s {shlex.quote(self._literal(literal[1]))} {'>>' if mode == 'a' else '>'} {target}"

    def _writing(self, mode: str) -> bool:
        return bool(re.fullmatch(r"[wax][bt+]*|r[bt]?\+b?", "".join(self._strings(mode)[:1])))

    def _path_method(self, start: int, first: str, rest: list[str]) -> list[str]:
        owner = self._receiver(start)
        if self._code.startswith((".unlink", ".rename"), start):
            return ["rm", owner]
        if self._code.startswith(".chmod", start):
            return ["chmod", first.strip().removeprefix("0o"), owner]
        if self._code.startswith(".open", start) and not self._writing(first):
            return self._as_argv("open", start, first, rest)  # `io.open(path, "w")`, or a read
        return ["sponge", owner]

    def _as_argv(self, act: str | None, start: int, first: str, rest: list[str]) -> list[str]:
        if act == "kill":
            arguments = [argument.strip() for argument in (first, *rest)]
            return [] if "0" in arguments else ["kill", max(arguments, key=lambda a: (a.isdigit(), len(a)))]
        if act == "end":
            return ["pkill", *self._literals[-1:]] if "psutil" in self._source else []
        if act == "path":
            return self._path_method(start, first, rest)
        if act == "copy":
            return ["cp", self._path(first), self._path("".join(rest[:1]))]
        if act == "open":
            return ["sponge", self._path(first)] if rest and self._writing(rest[0]) else []
        if act == "chmod":
            return ["chmod", "".join(rest[:1]).strip().removeprefix("0o"), self._path(first)]
        return ["rm" if act == "remove" else "sponge", self._path(first)]
