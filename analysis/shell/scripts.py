"""What a short Python, JavaScript, Ruby or Perl program does, restated as shell commands.

String literals are masked first, so code that is only quoted, as in a script that edits a test, counts for
nothing.
"""

import re
from collections.abc import Iterator

from .model import Command
from .options import read
from .wrappers import Inner

INTERPRETERS = frozenset(
    {"python", "python2", "python3", "node", "bun", "deno", "ruby", "perl", "php", "osascript"}
)
MAX_CALLS = 200

_LITERAL = re.compile(
    r"""[rbfRBF]{0,2}(?:\"\"\"(.*?)\"\"\"|'''(.*?)'''|"((?:[^"\\\n]|\\.)*+)"?|'((?:[^'\\\n]|\\.)*+)'?|`((?:[^`\\]|\\.)*+)`?)"""
    r"|(?:^|(?<=\s))(?:#|// )[^\n]*",
    re.DOTALL,
)
_ACTS = {
    "run": r"system|popen|Popen|subprocess\.\w+|check_call|check_output|exec(?:File)?(?:Sync)?|spawn(?:Sync)?"
    r"|shell_exec"
    r"|(?<![.\w])(?:run|call)",
    "kill": r"os\.kill(?:pg)?|[pP]rocess\.kill|(?<![.\w])kill|posix_kill",
    "end": r"\.(?:kill|terminate)",
    "open": r"open|File\.open",
    "write": r"writeFile(?:Sync)?|File\.write|file_put_contents|writeTextFile(?:Sync)?",
    "append": r"appendFile(?:Sync)?",
    "remove": (
        r"os\.(?:remove|unlink|rename)|shutil\.(?:rmtree|move)|(?:unlink|rm|rename)Sync|File\.delete"
        r"|(?<![.\w])unlink"
    ),
    "chmod": r"os\.chmod|chmodSync|File\.chmod",
    "path": r"\.(?:write_text|write_bytes|unlink)",
}
_CALL = re.compile(
    "|".join(rf"(?P<{act}>(?:\b|(?=\.))(?:{names}))\b\s*(?=[(\w\0])" for act, names in _ACTS.items())
)
_TERM = re.compile(r"\x00(\d+)\x01|\b([A-Za-z_]\w*)\b(?!\s*\()")


def embedded_commands(command: Command) -> list[Inner]:
    if command.program in ("awk", "gawk"):
        scripts = re.findall(r'system\("([^"]+)"', command.text)[:MAX_CALLS]
        return [Inner(script=f"{script} $1", keep=True) for script in scripts]
    if command.program not in INTERPRETERS:
        return []
    spec = (
        "-c= -m= -W= -X=" if command.program.startswith("python") else "-e= -E= --eval= -p? -r= -i? -M= -I="
    )
    given = read(command.args, spec, stop=True)
    code = "\n".join(given.values("-c", "-e", "-E", "--eval", *["-r"] * (command.program == "php")))
    if not code and given.word(0) in ("", "-") and not given.has("-m"):
        code = command.stdin or ""
    if command.program == "osascript":
        return _apple_script(code)
    return [inner for inner in _Program(code).acts() if inner.script or inner.argv] if code else []


def _apple_script(code: str) -> list[Inner]:
    inners = [Inner(script=text, keep=True) for text in re.findall(r'do shell script "([^"]*)"', code)]
    for pair in re.findall(r'quit app(?:lication)? "([^"]+)"|app(?:lication)? "([^"]+)" to quit', code):
        inners.append(Inner(["killall", "".join(pair)], keep=True))
    if "make login item" in code or "make new login item" in code:
        inners.append(Inner(["launchctl", "load", "login item"], keep=True))
    return inners


class _Program:
    def __init__(self, code: str) -> None:
        self._literals: list[str] = []
        self._source = code
        self._code = _LITERAL.sub(self._mask, code)
        self._names = dict(re.findall(r"\b(\w+) ?= ?(?!=)([^;\n]{1,300})", self._code))

    def _mask(self, match: re.Match[str]) -> str:
        if match.lastindex is None:
            return ""
        self._literals.append(re.sub(r"\\(['\"])", r"\1", match[match.lastindex]).replace("\\n", "\n"))
        return f"\0{len(self._literals) - 1}\1"

    def _strings(self, expression: str, depth: int = 2) -> list[str]:
        """The literals in an expression, also through the variables that it names."""
        found = []
        for number, name in _TERM.findall(expression)[:40]:
            if number and int(number) < len(self._literals):
                found.append(self._literals[int(number)])
            elif depth and name in self._names:
                found += self._strings(self._names[name], depth - 1)
        return found

    def _path(self, expression: str) -> str:
        parts = [
            part for part in self._strings(expression) if part not in ("fs", "os", "path", "pathlib", "HOME")
        ]
        return "/".join(parts)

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
        return arguments

    def acts(self) -> Iterator[Inner]:
        for match, _ in zip(_CALL.finditer(self._code), range(MAX_CALLS), strict=False):
            act, (first, *rest) = match.lastgroup, self._arguments(match.end())
            if act == "run":
                words = self._strings(first) + [
                    word for more in rest[:1] if "[" in more for word in self._strings(more)
                ]
                listed = len(words) > 1 and " " not in words[0]
                yield Inner(words, keep=True) if listed else Inner(script="".join(words), keep=True)
            else:
                yield Inner(self._as_argv(act, match.start(), first, rest), keep=True)

    def _as_argv(self, act: str | None, start: int, first: str, rest: list[str]) -> list[str]:
        if act == "kill":
            arguments = [argument.strip() for argument in (first, *rest)]
            return [] if "0" in arguments else ["kill", max(arguments, key=lambda a: (a.isdigit(), len(a)))]
        if act == "end":
            return ["pkill", *self._literals[-1:]] if "psutil" in self._source else []
        if act == "path":
            owner = re.split(r"[;\n]", self._code[max(0, start - 300) : start])[-1]
            return ["rm" if self._code.startswith(".unlink", start) else "sponge", self._path(owner)]
        if act == "open":
            mode = "".join(self._strings(rest[0])[:1]) if rest else ""
            return ["sponge", self._path(first)] if re.fullmatch(r"[wax][bt+]*|r[bt]?\+b?", mode) else []
        if act == "chmod":
            return ["chmod", "".join(rest[:1]).strip().removeprefix("0o"), self._path(first)]
        return ["rm" if act == "remove" else "sponge", self._path(first)]
