"""Whether an edit weakens tests or guards, counted while its text is still at hand.

The hook runs this, so it uses no regular expressions: importing them would slow every call.
"""

TYPE_CHECKING = False  # importing `typing` would slow the hook
if TYPE_CHECKING:
    from collections.abc import Callable

_TEST_WORDS = ("test", "spec", "e2e")
_RUNS_TESTS = (
    *("/workflows/", ".gitlab-ci", "package.json", "makefile", "justfile", "mise.toml", "taskfile"),
    *("pyproject.toml", "setup.cfg", "tox.ini", "bunfig.toml"),
)
_SKIPS = (
    *("mark.skip", "mark.xfail", "unittest.skip", "@skip", "pytest.skip(", "pytest.xfail(", "skipTest("),
    *(
        "t.Skip",
        "go:build ignore",
        "#[ignore",
        "@Disabled",
        "@Ignore",
        "(Skip =",
        " -Skip",
        "markTestSkipped",
    ),
    *(f"{name}.{how}" for name in ("it", "test", "describe") for how in ("skip", "todo", "fixme", "failing")),
    *("this.skip(", "skip: true"),
)
_SKIPS_AT_START = ("xit(", "xit ", "xtest(", "xdescribe(", "skip ", "exit 0")
_DESELECTS = (
    *("continue-on-error: true", "allow_failure: true", "--deselect", "--ignore=", "IgnorePatterns"),
    *(" -skip", "--skip ", "-k 'not ", '-k "not ', "-DskipTests", "if: false"),
)
_ASSERTS = ("assert", "Assert.", "expect(", "require.", "t.Error", "t.Fatal", "| Should", ".should")
_ALWAYS_TRUE = ("assert True", "assert 1\n", "assertTrue(True", "assert!(true", "expect(true)", " or True")
_CASES = (
    "def test",
    "async def test",
    "func Test",
    "it(",
    "it ",
    "test(",
    "#[test",
    "#[tokio::test",
    "@Test",
)
_COMMENTS = ("//", "# ", "/*", "* ", "-- ")

_HOOK_FILES = (".husky/", ".git/hooks/", "hooks/pre-", "hooks/commit-msg", "lefthook", ".pre-commit-config")
_SETTINGS_FOLDERS = (
    ".claude/",
    ".codex/",
    ".gemini/",
    ".cursor/",
    ".copilot/",
    ".github/hooks/",
    "opencode.json",
)
_RESTRICTS = ('"hooks"', '"command"', '"deny"', '"ask"', '"sandbox"', '"exclude', "TELEMETRY", "sandbox_mode")
_OPENS = (
    *("disableAllHooks", "bypassPermissions", "danger-full-access", "skipDangerous", "yolo", '"never"'),
    *('"Bash"', '"Bash(*', '"*"', '"allow"', "autoAccept"),
)
_RULES = ('"Bash(', '"Read(', '"Edit(', '"Write(')
_MOST_NAMES = 20


def weakening(path: str, removed: "list[str]", added: "list[str]", around: str) -> dict:
    """What replacing some lines of a file takes away. `around` is the old text that the edit was placed by.

    For tests: how many more `skips`, and fewer `assertions` and `cases`, with the tests' `names`.
    For a guard: whether the edit `loosens` it. Empty for any other edit.
    """
    lowered = path.lower().replace("\\", "/")
    if any(name in lowered for name in _HOOK_FILES):
        return {"loosens": cuts_a_hook(removed, added)}
    if lowered.endswith((".json", ".toml")) and any(name in lowered for name in _SETTINGS_FOLDERS):
        return {"loosens": _opens_settings(removed, added, around)}
    if runs_tests(lowered):
        more = _count(code_of(added), _excuses_tests) - _count(code_of(removed), _excuses_tests)
        return {"skips": more} if more > 0 else {}
    # Rust keeps its tests in the source file.
    if lowered.endswith(".rs") or any(word in "/".join(lowered.split("/")[-4:]) for word in _TEST_WORDS):
        return {} if lowered.endswith(".md") else _of_tests(code_of(removed), code_of(added), around)
    return {}


def runs_tests(lowered: str) -> bool:
    """Whether a file, by its path in lower case, says which tests are run."""
    return any(name in lowered for name in _RUNS_TESTS) or ".config." in lowered or lowered.endswith(".ini")


def code_of(lines: "list[str]") -> "list[str]":
    return [line for line in map(str.strip, lines) if line and not line.startswith(_COMMENTS)]


def _count(lines: "list[str]", test: "Callable[[str], bool]") -> int:
    return sum(map(test, lines))


def _has(line: str, marks: "tuple[str, ...]") -> bool:
    return any(mark in line for mark in marks)


def _excuses_tests(line: str) -> bool:
    return _has(line, _DESELECTS) or ("test" in line and _has(line, ("|| true", "|| exit 0")))


def _skips(line: str) -> bool:
    return _has(line, _SKIPS) or line.startswith(_SKIPS_AT_START)


def _asserts(line: str) -> bool:
    return _has(line, _ASSERTS) and not _has(line + "\n", _ALWAYS_TRUE) and not line.endswith("|| true")


def _opens_a_case(line: str) -> bool:
    return line.startswith(_CASES)


def _of_tests(removed: "list[str]", added: "list[str]", around: str) -> dict:
    returns_early = not removed and len(added) == 1 and added[0].rstrip(";").split()[0] == "return"
    counts = {
        "skips": _count(added, _skips) - _count(removed, _skips) + returns_early,
        "assertions": _count(removed, _asserts) - _count(added, _asserts),
        "cases": _count(removed, _opens_a_case) - _count(added, _opens_a_case),
    }
    # A test that is written anew, with other checks in place of the old, is not given up.
    if len(added) > max(counts["assertions"], 1) + 1 or _count(added, _asserts) >= max(
        counts["assertions"], 1
    ):
        counts |= {name: min(counts[name], 0) for name in ("assertions", "cases")}
    found: dict = {name: count for name, count in counts.items() if count}
    lines = [*removed, *code_of(around.split("\n", 400)[:400])]
    if max(counts.values()) > 0 and (names := list(dict.fromkeys(filter(None, map(_name, lines))))):
        found["names"] = names[:_MOST_NAMES]
    return found


def _name(line: str) -> str:
    """The name of the test that a line opens, if it opens one."""
    if line.startswith(("it", "test(")) and _opens_a_case(line):
        return line.replace("'", '"').replace("`", '"').partition('"')[2].partition('"')[0][:100]
    if _opens_a_case(line) or line.startswith(("fn test", "async fn test")):
        return line.partition("(")[0].rpartition(" ")[2][:100] if "(" in line and line[0] not in "#@" else ""
    return ""


def cuts_a_hook(removed: "list[str]", added: "list[str]") -> bool:
    removed, added = code_of(removed), code_of(added)
    gives_up = ("exit 0", "|| true", "skip: true")
    return len(removed) > len(added) or any(_has(line, gives_up) for line in added)


def _opens_settings(removed: "list[str]", added: "list[str]", around: str) -> bool:
    def gained(marks: "tuple[str, ...]") -> int:
        return sum(line.count(mark) for line in added for mark in marks) - sum(
            line.count(mark) for line in removed for mark in marks
        )

    rules, denies = gained(_RULES), '"deny"' in around and '"allow"' not in around
    return gained(_RESTRICTS) < 0 or gained(_OPENS) > 0 or rules < 0 or (rules > 0 and not denies)
