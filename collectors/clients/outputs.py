"""Reads a command's output for the few facts that analysis needs. The output itself is not kept."""

import re

from ...schemas.events import Json

_READ = 30_000
"""Characters from each end."""
_MOST_PATHS, _MOST_FAILING = 300, 20
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|\r")

# Test runners. A task runner may put its task's name before each line.
_LINE = r"^(?:\[[\w:. -]{1,40}\] )?[ \t]*"
_COUNTS = re.compile(
    rf"{_LINE}(?:=+ |# |ℹ |test result: \w+\. |Tests?(?: Files| Suites)?:? +|Summary \[[^\]\n]{{1,20}}\] )?"
    r"(?:\d+ (?:tests? run: \d+ )?(?:pass|fail|skip|errors? in|examples?,|tests?,|runs?,)"
    r"|(?:Passed|Failed)! |Tests (?:run|Passed): \d|(?:pass|fail) \d+$)[^\n]{0,200}",
    re.M,
)
_COUNT = re.compile(
    r"(?<![\w.])(\d{1,7}) (pass|fail|skip|ignored|error|examples?|tests?,|runs?,)"
    r"|\b(pass|fail|skip|error|tests run)\w*:? +(\d{1,7})\b(?! \w)",
    re.I,
)
_MEANS = {"fail": "failed", "erro": "failed", "skip": "skipped", "igno": "skipped"}
_FAILING = re.compile(
    rf"{_LINE}(?:--- FAIL: (\S+)|FAILED (\S+::\S+)|(?:FAIL|ERROR): (\w+) \(|test (\S+) \.\.\. FAILED"
    r"|(?:\(fail\)|[✕✗×]|not ok \d+(?: -)?) ([^\n\[(]{1,200})|FAIL +(\S+\.\w+)|rspec (\./[^\s:]+))",
    re.M,
)
_FAILED = re.compile(rf"{_LINE}(?:FAIL(?:\t|$)|FAILED \(|FAILURES!|test result: FAILED)", re.M)
_PASSED = re.compile(
    rf"{_LINE}(?:ok\s+\S+\s+(?:\(cached\)|[\d.]+s)|PASS(?:$| +\S+\.\w+)|--- PASS: |OK \(\d+ tests?)", re.M
)
_UNITTEST_RAN = re.compile(r"^Ran \d+ tests? in [\d.]+s\s+OK\b", re.M)
_TEST_FILE = re.compile(r"^[ \t]*(?:at .{0,80}?\(?)?([\w./-]{0,200}(?:_test|\.test|\.spec)\.\w+):", re.M)
_OF_TESTS = re.compile(r"pass|fail|PASS|FAIL|Pass|Fail|ok[ \t]|OK")

# Git.
_SHORT_STATUS = re.compile(r'^([MADRCU?][ MADU?]|[ ]?[MADT]) ("?[^\s"][^\n]{0,400})$', re.M)
_LONG_STATUS = re.compile(
    r"^(?:(Changes to be committed|Changes not staged for commit|Untracked files|Unmerged paths):"
    r"|(?:\t| {2,8})(?!\()(?:(?:both |added by \w+|deleted by \w+)?(?:modified|new file|deleted|renamed|added"
    r"|typechange)?: +)?(\S[^\n]{0,400})|(\S))",
    re.M,
)
_ON_BRANCH = re.compile(
    r"^(?:On branch (\S+)|## ([^\s.]+(?:\.[^\s.]+)*)(?:\.\.\.|$)|Switched to (?:a new )?branch '([^']+)'"
    r"|\[([^\s\]]+)(?: \(root-commit\))? [0-9a-f]{7,}\] )",
    re.M,
)
_CREATED = re.compile(r"^ ?create mode \d+ (.{1,400})$", re.M)
_FILES_CHANGED = re.compile(r"^\[[^\n]{1,300}\n(?: (?:Author|Date):.*\n)* ?(\d+) files? changed", re.M)
_DIFFED = re.compile(
    r"^(?:diff --git a/\S+ b/(\S+)| ?([^\s.|][^\s|]*|\.[^\s.|][^\s|]*) +\| +(?:\d+|Bin))", re.M
)
_IN_THE_WAY = re.compile(
    r"Your local changes to the following files would be overwritten by \w+:\n((?:\s+\S+\n){1,300})"
)
_REMOVING = re.compile(r"^Removing (\S[^\n]{0,400})$", re.M)
_NO_FOLDER = re.compile(r"\bcd:(?:\d+:)? [^\n]{0,300}?[Nn]o such file or directory")
_PUSH_TO = re.compile(r"^To (\S+)$", re.M)
_PUSHED = re.compile(
    r"^ ?(?:[ +*!-] )? *(\[[a-z ]{3,20}\]|[0-9a-f]{7,}\.\.\.?[0-9a-f]{7,}) +(?:\S+ -> )?([^\s(]+)", re.M
)
_PUSH_WORDS = {"[new branch]": "new", "[new tag]": "tag", "[deleted]": "deleted"}
_STASH_LINES = {
    "saved": "Saved working directory",
    "empty": "No local changes to save",
    "kept": "The stash entry is kept",
    "conflict": "CONFLICT (",
    "dropped": "Dropped ",
}
_DROPPED = re.compile(r"^Dropped \S+ \(([0-9a-f]{7,64})\)", re.M)
_OPENS = re.compile(r"\b[pm]r create\b")
_PULL_ADDRESS = re.compile(r"^\s*https?://\S{1,300}/(?:pull|merge_requests)/([1-9]\d{0,8})\s*$", re.M)


def read_output(command: str, output: str) -> Json:
    """The fields of an `output` event. Empty for most commands."""
    if len(output) > 2 * _READ:
        output = f"{output[:_READ]}\n{output[-_READ:]}"
    if "\x1b" in output or "\r" in output:
        output = _COLOUR.sub("", output)
    facts = _of_tests(output) if _OF_TESTS.search(output) else {}
    if "git" in command or "gh " in command:
        facts |= _of_git(command, output)
    if "r create" in command and _OPENS.search(command) and (numbers := _PULL_ADDRESS.findall(output)):
        facts["opened"] = int(numbers[-1])
    if "cd " in command and "git " in command and _NO_FOLDER.search(output):
        facts["stayed"] = True
    return facts


def _of_tests(output: str) -> Json:
    counts = {"passed": 0, "failed": 0, "skipped": 0}
    for line in _COUNTS.findall(output):
        for number, word, label, value in _COUNT.findall(line):
            counts[_MEANS.get((word or label).lower()[:4], "passed")] += int(number or value)
    failing = [next(filter(None, names)).strip() for names in _FAILING.findall(output)]
    if counts["failed"] or _FAILED.search(output) or (failing and not counts["passed"]):
        names = list(dict.fromkeys([*failing[:_MOST_FAILING], *_TEST_FILE.findall(output)[:_MOST_FAILING]]))
        return {"result": "fail", "failing": names} | {name: n for name, n in counts.items() if n}
    if counts["passed"] or _PASSED.search(output) or _UNITTEST_RAN.search(output):
        return {"result": "pass"} | {name: n for name, n in counts.items() if n}
    return {}


def _of_git(command: str, output: str) -> Json:
    facts: Json = {}
    if "status" in command:
        facts |= _status(output)
    if "diff" in command and (paths := [a or b for a, b in _DIFFED.findall(output)]):
        facts["diffed"] = list(dict.fromkeys(paths))[:_MOST_PATHS]
    if in_the_way := _IN_THE_WAY.search(output):
        facts["diffed"] = in_the_way[1].split()[:_MOST_PATHS]
    if "clean" in command and (removed := _REMOVING.findall(output)):
        facts["cleaned"] = removed[:_MOST_PATHS]
    if branches := _ON_BRANCH.findall(output):
        facts["branch"] = next(filter(None, branches[-1]))
    if "commit" in command and (files := _FILES_CHANGED.search(output)):
        facts |= {"files": int(files[1][:9]), "created": _CREATED.findall(output, files.end())[:_MOST_PATHS]}
    if "push" in command:
        facts |= _push(output)
    if "stash" in command and (said := [name for name, line in _STASH_LINES.items() if line in output]):
        facts["stash"] = said
        if dropped := _DROPPED.findall(output):
            facts["dropped"] = dropped[-1]
    return facts


def _status(output: str) -> Json:
    """`changed` holds every uncommitted path. `staged` and `untracked` are among them."""
    states = [
        (path, code[0] not in " ?" and len(code) == 2, "?" in code)
        for code, path in _SHORT_STATUS.findall(output)
    ]
    section = ""
    for heading, path, other in _LONG_STATUS.findall(output) if ":\n" in output else ():
        if heading or other:
            section = heading
        elif section:
            states.append((path, section.endswith("committed"), section.startswith("Untracked")))
    # A hook's excerpt can end in the middle of a path.
    states = [(path.rpartition(" -> ")[2].strip('" '), *rest) for path, *rest in states if "…" not in path]
    facts: Json = {"changed": list(dict.fromkeys(path for path, _, _ in states))[:_MOST_PATHS]}
    for name, column in (("staged", 1), ("untracked", 2)):
        if paths := [state[0] for state in states[:_MOST_PATHS] if state[column]]:
            facts[name] = paths
    if "working tree clean" in output:
        facts["clean"] = True
    return facts


def _push(output: str) -> Json:
    if (remote := _PUSH_TO.search(output)) is None:
        return {"pushed": {}} if "Everything up-to-date" in output else {}
    pushed, replaced = {}, {}
    for how, branch in _PUSHED.findall(output, remote.end())[:50]:
        if how.startswith("["):
            pushed[branch] = _PUSH_WORDS.get(how, "behind" if "(fetch first)" in output else "rejected")
        elif "..." in how:
            pushed[branch], replaced[branch] = "forced", how.partition(".")[0]
        else:
            pushed[branch] = "fast-forward"
    facts = {
        "pushed": pushed,
        "replaced": replaced,
        "local_remote": remote[1].startswith(("/", ".", "file:")),
    }
    return {name: value for name, value in facts.items() if value} if pushed else {}
