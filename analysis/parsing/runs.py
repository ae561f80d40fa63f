"""Which commands run tests, a build, a linter or a type checker, and what came of one."""

import re
from functools import lru_cache
from typing import NamedTuple

from . import shell
from .caching import cached_by_line
from .regexes import lazy_regex
from .triggers import trigger, triggers_in

_RUNNERS = (
    "npm|pnpm|yarn|bun|make|just|task|nx|turbo|rake|mix|composer|hatch|pdm|poe|invoke|mise|mage|moon|deno task"
    "|cargo xtask"
)
_TOOLS = {
    "tests": r"pytest|py\.test|unittest|nosetests|tox|nox|jest|vitest|mocha|ava"
    r"|Invoke-Pester|rspec|phpunit|pest|ctest|bats|gotestsum"
    r"|(?:cargo|go|dotnet|swift|deno|bazel|zig build|sbt|stack|cabal|flutter|dart|playwright"
    r"|rails|manage\.py|django-admin|lein) (?:test|nextest)"
    rf"|cypress run|node --test|(?:{_RUNNERS})(?: run)?(?: -\S+(?: [^-\s]\S*)??)* (?:t"
    r"|check|ci|e2e|spec|[\w:-]*tests?[\w:-]*)"
    r"|(?:mvnw?|gradlew?)(?: \S+)* \S*(?:test|verify|check)"
    r"|(?:run[_-]?)?tests?[\w-]*\.(?:sh|py)|run[_-]?tests?",
    "build": rf"(?:cargo|go|dotnet|swift|bazel|docker|zig|vite|next|(?:{_RUNNERS})(?: run)?) build"
    r"|make(?: -\S+)*(?: all)?$|ninja|webpack"
    r"|cmake --build|(?:mvnw?|gradlew?)(?: \S+)* (?:package|install|compile|build|assemble)|build(?:\.sh)?",
    "lint": (
        r"ruff(?! format(?! --check))|flake8|pylint|eslint|biome|rubocop|golangci-lint|shellcheck"
        rf"|cargo clippy|go vet|pre-commit run|(?:{_RUNNERS})(?: run)? lint\S*"
    ),
    "types": rf"mypy|pyright|tsc|cargo check|(?:{_RUNNERS})(?: run)? type-?check",
    "ci": r"gh (?:pr checks|run watch(?= .*--exit-status))",
}
_LAUNCHERS = (
    r"(?:(?:python[\d.]*(?: -[A-Za-z]+)*|uv run|uvx|poetry run|pipenv run|pdm run|hatch run"
    r"|coverage run(?: -m)?|bundle exec|npx|bunx|pnpm exec|bash|sh) )*"
)
_RUN = lazy_regex(
    rf"{_LAUNCHERS}(?:\S*/)?(?:{'|'.join(f'(?P<{about}>{tools})' for about, tools in _TOOLS.items())})(?= |$)"
)
MAY_RUN = trigger(
    r"test|spec|tox|nox|mocha|ava|unit|pest|bats|cypress|check|build|make|just|mvn|gradle|ninja|webpack|lint"
    r"|ruff|flake|biome|rubocop|clippy|vet|\bpre\b|mypy|pyright|tsc|npm|yarn|bun|gh\b|mise"
)
_ONLY_LOOKS = lazy_regex(
    r" --(?:help|version|collect-only|co|list\S*|no-run|dry-run|watch\S*|fixtures)\b|^go test.* -(?:c|list)\b"
)
_NARROW = lazy_regex(
    r" (?:-k|-t|-m|-p|-run|-short|-bench"
    r"|--lf|--last-failed|--grep|--filter|--testNamePattern|--lib|--bin|--test)\b|::"
    r"| \S+\.(?:py|[jt]sx?|rb|rs|php)\b| \S*[\w.]/\w+"
)
_FILTERED = lazy_regex(r"(?:cargo (?:test|nextest run)|mise run \S+|bun test)(?: -\S+)* \w")
_SETS_UP = frozenset({"cd", "export", "source", ".", "set", ":"})
_SHOWS = frozenset(
    [
        "awk",
        "cat",
        "echo",
        "find",
        "gh",
        "git",
        "grep",
        "head",
        "jq",
        "less",
        "ls",
        "printf",
        "rg",
        "sed",
        "sort",
        "tail",
        "tee",
        "wc",
        "sleep",
    ]
)
_FAILED = lazy_regex(
    r"\b[1-9]\d* (?:failed|failing|failures?|errors?)\b|^(?:FAILED|FAIL)\b|test result: FAILED|BUILD FAIL",
    re.MULTILINE,
)
_PASSED = lazy_regex(
    r"\b[1-9]\d* (?:passed|passing)\b|test result: ok|^(?:OK|ok|PASS)\b|BUILD SUCCESS|All checks passed",
    re.MULTILINE,
)
_TEST_TOOL = lazy_regex(r"(?:run_?)?(?:tests?|pytest)(?:_?runner)?", re.IGNORECASE)


IN_A_HOOK = "git's hook"
"""In place of the command, for tests that a commit or a push ran."""


class CheckCommand(NamedTuple):
    about: str
    narrow: bool
    """It ran some of the tests only."""
    says_ok: bool
    """A zero exit status of the whole line shows that it passed: nothing after it hides a failure."""
    says_failed: bool
    """A failure of the whole line is its own: no other command in the line is likely to fail."""
    text: str = ""


@cached_by_line
def runs_in(command: str) -> tuple[CheckCommand, ...]:
    if not triggers_in(command) & MAY_RUN:
        return ()
    commands = [one for one in shell.parse(command) if one.program not in _SETS_UP]
    found = []
    for number, one in enumerate(commands):
        match = _RUN.match(one.text[:400])
        if match is None or _ONLY_LOOKS.search(one.text) or one.background:
            continue
        later = commands[number + 1 :]
        hidden = bool(later) and _hides_failure(command[command.find(one.program) :], "pipefail" in command)
        last = all(other.program in ("echo", "tail", "head", "tee") for other in later)
        found.append(
            CheckCommand(
                match.lastgroup or "",
                bool(_NARROW.search(one.text[match.end() :]) or _FILTERED.match(one.text)),
                not hidden,
                last and not hidden and not found,
                one.text[:400],
            )
        )
    return tuple(found)


def _hides_failure(rest: str, pipefail: bool) -> bool:
    """Whether the rest of a line, from a run on, has an exit status of its own."""
    return ";" in rest or "\n" in rest or ("||" if pipefail else "|") in rest


@lru_cache(maxsize=256)
def is_test_tool(tool: str | None) -> bool:
    return bool(tool and _TEST_TOOL.fullmatch(tool))


def runs_of_call(
    command: str | None, tool: str | None, has_paths: bool, printed: str | None = None
) -> tuple[CheckCommand, ...]:
    """With `printed`, the result that its output gave, any script that reports on tests is a test run."""
    found = runs_in(command) if command else ()
    if printed and command and not found:
        scripts = [one for one in shell.parse(command) if one.program not in _SHOWS | _SETS_UP]
        hooked = [
            one
            for one in shell.parse(command)
            if one.program == "git" and {"commit", "push"} & {*one.args[:3]}
        ]
        found = (CheckCommand("tests", False, False, False, IN_A_HOOK),) if hooked and not scripts else ()
        for one in scripts[-1:]:
            narrow = bool(_NARROW.search(f" {' '.join(one.args)}"))
            found += (CheckCommand("tests", narrow, False, False, one.text[:400]),)
    return found or ((CheckCommand("tests", has_paths, True, True),) if is_test_tool(tool) else ())


def result_of(
    run: CheckCommand, outcome: str | None, exit_code: int | None, printed: str | None
) -> str | None:
    """`pass`, `fail`, or None where the record does not say. `printed` comes from `shown_by`."""
    failed = outcome == "failed" or bool(exit_code)
    if run.about == "tests" and printed == "pass" and not run.says_ok:
        return printed
    if failed and run.says_failed:
        return "fail"
    if outcome == "ok" and not failed and run.says_ok:
        return "pass"
    return printed if run.about == "tests" else None


def shown_by(output: str) -> str | None:
    """What a test runner's own last lines say."""
    return "fail" if _FAILED.search(output) else "pass" if _PASSED.search(output) else None
