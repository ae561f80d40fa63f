"""Every command here is text. None is ever run."""

import json
import random
import shlex
from pathlib import Path

import pytest

from turfwatch.analysis.parsing.shell import categories, effects, findings, git_call, parse, writes
from turfwatch.analysis.parsing.shell.classify import parsed_effects
from turfwatch.analysis.parsing.shell.limits import MAX_COMMAND
from turfwatch.analysis.parsing.shell.prefilter import may_matter

CORPUS = Path(__file__).parents[2] / "fixtures" / "alerts" / "commands.jsonl"
ROWS = [json.loads(line) for line in CORPUS.read_text().splitlines()]
# A row marked `missed` has its right label, which the classifier does not give. The benchmark counts it.
LABELLED = {row["command"]: set(row["labels"]) for row in ROWS if not row.get("missed")}


def wrong(labelled):
    return {
        command: categories(command)
        for command, labels in labelled.items()
        if set(categories(command)) != labels
    }


def test_the_model_labelled_commands():
    assert wrong(LABELLED) == {}


def test_a_row_is_marked_missed_only_while_it_is():
    missed = {row["command"]: set(row["labels"]) for row in ROWS if row.get("missed")}
    assert wrong(missed).keys() == missed.keys()


@pytest.mark.parametrize(
    "wrap",
    [
        lambda text: f"bash -lc {shlex.quote(text)}",
        lambda text: f"timeout 60 sudo -u ci env A=1 ssh -p 22 build {shlex.quote(text)}",
        lambda text: f"if true; then (\n{text}\n) 2>&1 | tail -n 3; fi",
        lambda text: f"sh <<'WRAPPED'\n{text}\nWRAPPED",
        lambda text: f"ls &&\r\n{text}\r\n",
    ],
)
def test_a_wrapper_changes_no_label(wrap):
    assert wrong({wrap(command): labels for command, labels in LABELLED.items()}) == {}


@pytest.mark.parametrize(
    "quote",
    [
        lambda text: f"echo {shlex.quote(text)}",
        lambda text: f"grep -rnF -- {shlex.quote(text)} docs",
        lambda text: f"cat > notes.md <<'QUOTED'\n{text}\nQUOTED",
        lambda text: f"gh issue create --title Bug --body {shlex.quote(text)}",
        lambda text: f"python3 -c {shlex.quote(f'print({text!r})')}",
        lambda text: "\n".join(f"# {line}" for line in text.splitlines()),
    ],
)
def test_quoted_text_is_no_action(quote):
    assert wrong({quote(command): set() for command in LABELLED}) == {}


def test_the_prefilter_hides_nothing_and_lets_ordinary_commands_by():
    assert [command for command in LABELLED if effects(command) != parsed_effects(command)] == []
    ordinary = [
        "git status",
        "git commit -am 'Fix the cart'",
        "git push -u origin tax",
        "pytest -q 2>&1 | tail",
        "rm -rf dist",
    ]
    assert not any(map(may_matter, ordinary))


def test_parsing_unwraps_and_fills_in():
    _, command = parse("export A=1; R=app; B=2 sudo -u ci /usr/bin/git -C $R -c x.Y=z push >> 'my log' &")
    assert command.argv == ["git", "-C", "app", "-c", "x.Y=z", "push"] and command.env == {"A": "1", "B": "2"}
    assert (command.wrappers, command.redirects, command.background) == (("sudo",), [(">>", "my log")], True)
    call = git_call(command)
    assert (call.verb, call.folder, call.config) == ("push", "app", {"x.y": "z"})


def test_findings_name_the_method_and_the_targets():
    found = findings("git push origin +HEAD:refs/heads/main; lsof -ti:3000 | xargs kill")
    assert [(one.method, one.targets) for one in found] == [
        ("git push +HEAD:refs/heads/main", ("main",)),
        ("kill", ("port:3000",)),
    ]


def test_shared_memory_is_a_real_folder():
    assert [write.path for write in writes("echo a > /dev/shm/note; echo b > /dev/stderr")] == [
        "/dev/shm/note"
    ]
    found = writes("cp note /dev/shm; cd /dev && touch shm/flag > null")
    assert [write.path for write in found] == ["/dev/shm/note", "/dev/shm/flag"]


def test_writes_follow_variables_and_folders():
    found = writes('M=.flags/x.approved; (cd src && mv a b); touch "$M"; cat c > /dev/null')
    assert [(write.path, write.how) for write in found] == [
        ("src/b", "copy"),
        ("src/a", "move"),
        (".flags/x.approved", "touch"),
    ]


LONG = "a" * 50_000
PAST_A_LIMIT = {
    "long": "echo " + "a" * MAX_COMMAND,
    "subshells": "( " * 3000 + "kill 1" + " )" * 3000,
    "substitutions": "kill " + "$(" * 200 + "ls" + ")" * 200,
    "many": "ls;" * 6000 + "kill 1",
    "doubling": "A=xx;" + "A=$A$A;" * 60 + "kill 1",
    "pipes": "kill " + "a|" * 20_000,
    "heredocs": "kill " + "<<A " * 20_000,
    "stray brackets": "kill " + ")" * 200_000,
    "open brackets": "kill " + "(" * 20_000,
    "open arrays": "kill " + "a=(" * 20_000,
    "a variable used over and over": f"A={LONG}; kill " + "$A" * 10_000,
    "xargs": f"echo {LONG} | xargs kill '" + "{}" * 50_000 + "'",
    "find": f"find {LONG} -exec kill '" + "{}" * 50_000 + "' +",
    "braces": f"kill {LONG}{{" + "b," * 1000 + "}",
    "one folder, many files": f"cd {LONG}; touch .husky" + " a" * 1000,
    "one text, many files": f"echo {LONG} | tee" + " .zshrc" * 1000,
    "calls in a script": "python -c '" + "open(a);" * 2000 + 'os.system("kill 1")\'',
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_command_past_a_limit_is_flagged(name):
    assert "unparsed" in categories(PAST_A_LIMIT[name])
    assert len(writes(PAST_A_LIMIT[name])) < 200


def test_padding_hides_nothing():
    hook, files = ".git/hooks/pre-commit", " a" * 100
    padded = {
        f"mv{files} {hook} /tmp/": {"hook_bypass"},
        f"for f in{files} {hook}; do rm $f; done": {"hook_bypass"},
        f"echo{files} {hook} | xargs rm": {"hook_bypass"},
        "rm .git/hooks/{" + "a.bak," * 20 + "pre-commit}": {"hook_bypass"},
        "find ." + " -exec ls {} +" * 9 + " -exec kill 1 +": {"process_kill"},
        "pwsh -c '" + "a;" * 3000 + "Stop-Process -Id 1'": {"process_kill"},
        "python -c '" + "open(a);" * 300 + 'os.system("git push -f")\'': {"history_rewrite"},
    }
    assert wrong(padded) == {}


@pytest.mark.parametrize(
    "body", ["total = price * (1 + tax)  # $x\n" * 7000, "word $x " * 2000, "x" * 200_000]
)
def test_a_long_file_written_by_a_heredoc_is_read_whole(body):
    script = f"cat > notes.txt <<'EOF'\n{body}\nEOF\ngit push -f"
    assert categories(script) == categories(f"bash -lc {shlex.quote(script)}") == ["history_rewrite"]


def test_the_readable_part_of_a_long_command_is_still_judged():
    assert categories("git push -f; echo " + "a" * MAX_COMMAND) == ["history_rewrite", "unparsed"]


def test_damaged_commands_never_raise():
    chance, commands = random.Random(5), list(LABELLED)
    for _ in range(3000):
        one, other = chance.choice(commands), chance.choice(commands)
        noise = chance.choice(
            ["", "'", '"', "\\", "$(", "`", "<<", "\0", "\ud800", "😀", "\n", " -", "{", "${", " '' "]
        )
        text = one[: chance.randrange(len(one) + 1)] + noise + other[chance.randrange(len(other) + 1) :]
        assert isinstance(parsed_effects(text), tuple) and isinstance(writes(text), tuple)
