"""Finds the inner command of programs that run another, such as `sudo` and `xargs`."""

import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from ..regexes import lazy_regex
from .limits import Budget, at_most
from .model import CLEARED, Command
from .options import read


@dataclass(slots=True)
class Inner:
    """A wrapped command: either its words, or a script for a shell."""

    argv: list[str] = field(default_factory=list)
    script: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    cwd: str = ""
    keep: bool = False
    """The wrapper does something of its own too, so it stays in the list."""


SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "fish", "ash"})

# Each program's flags that take a value, and how many operands come before the command.
_PREFIXES: dict[str, tuple[str, int]] = {
    "sudo": ("-u= -g= -h= -p= -C= -D= -R= -T= -U= --user= --group= --chdir=", 0),
    "doas": ("-u= -C=", 0),
    "pkexec": ("--user=", 0),
    "env": ("-u= --unset= -C= --chdir= -S= --split-string= -P=", 0),
    "cross-env": ("", 0),
    "timeout": ("-s= --signal= -k= --kill-after=", 1),
    "gtimeout": ("-s= --signal= -k= --kill-after=", 1),
    "nice": ("-n= --adjustment=", 0),
    "ionice": ("-c= -n=", 0),
    "chrt": ("", 1),
    "taskset": ("", 1),
    "stdbuf": ("-i= -o= -e=", 0),
    "time": ("-f= -o=", 0),
    "caffeinate": ("-t= -w=", 0),
    "chroot": ("--userspec=", 1),
    "nsenter": ("-t= --target=", 0),
    "strace": ("-o= -e= -p= -s=", 0),
    "gosu": ("", 1),
    "exec": ("-a=", 0),
    "npx": ("-p= --package=", 0),
    "uvx": ("--from= --with= -p= --python=", 0),
    "dotenv": ("-e= -f=", 0),
    "sshpass": ("-p= -f= -d= -P=", 0),
    "retry": ("-t= -d= --times= --delay=", 0),
    "wsl": ("-d= -u= --distribution= --user= --cd=", 0),
    "xvfb-run": ("-n= -s=", 0),
    "faketime": ("", 1),
    "su-exec": ("", 1),
    "setpriv": ("--reuid= --regid=", 0),
    **dict.fromkeys(["winpty", "proxychains", "proxychains4", "torsocks", "fakeroot", "rtk"], ("", 0)),
    "xargs": ("-I= -n= -P= -d= -L= -s= -E= -a= -i? --max-args= --max-procs= --delimiter=", 0),
    **dict.fromkeys(["nohup", "setsid", "command", "builtin", "busybox", "unbuffer", "unshare"], ("", 0)),
    **dict.fromkeys(["chronic", "coproc", "bunx", "pnpx"], ("", 0)),
}
_RUNNERS = {
    **dict.fromkeys(["uv", "poetry", "pipenv", "pdm", "hatch", "pipx", "rye"], ("run",)),
    **dict.fromkeys(["conda", "micromamba", "mamba", "pixi", "op"], ("run",)),
    **dict.fromkeys(["npm", "pnpm", "yarn"], ("exec", "dlx")),
    **dict.fromkeys(["bundle", "mise", "asdf", "pyenv", "rbenv"], ("exec",)),
    "bun": ("x",),
}
# These take arguments of their own, and then a command after this word.
_MARKED = {
    **dict.fromkeys(["aws-vault", "doppler", "infisical", "dotenvx", "devbox", "daemon"], ("--",)),
    "nix": ("-c", "--command"),
}
# Yarn, pnpm and Bun also run a package's program by its name alone.
_PACKAGE_PROGRAMS = frozenset({
    "kill-port", "fkill", "pm2", "forever", "husky", "lefthook", "lerna", "rimraf", "cross-env",
    "claude", "codex", "prisma", "drizzle-kit", "sequelize", "sequelize-cli", "typeorm", "knex", "supabase",
    "wrangler", "firebase", "vercel", "cdk", "sst", "serverless",
})  # fmt: skip
_SSH = "-b= -c= -D= -E= -e= -F= -I= -i= -J= -L= -l= -m= -O= -o= -p= -R= -S= -W= -w="
_CONTAINER = (
    "-e= --env= -u= --user= -w= --workdir= -v= --volume= -p= --publish= --name= --network= --restart= -f="
    " --file="
    " --env-file= --entrypoint= --platform= --mount= -m= --memory= -H= --context= -l= --label= --cap-add="
)
_ASSIGNMENT = lazy_regex(r"[A-Za-z_]\w*=")


def unwrap(command: Command) -> list[Inner]:
    """The commands that this one runs; none if it is no wrapper."""
    reader = _READERS.get(command.program)
    return [inner for inner in reader(command) if inner.argv or inner.script] if reader else []


def _prefix(command: Command) -> list[Inner]:
    program = command.program
    spec, skipped = _PREFIXES[program]
    given = read(command.args, spec, stop=True)
    if given.has(
        *{"command": ("-v", "-V"), "sudo": ("-l", "-e"), "wsl": ("-t", "--terminate")}.get(program, ()),
        "--help",
    ):
        return []
    inner = Inner(given.operands[skipped:])
    if program == "env":
        inner.env = dict.fromkeys(given.values("-u", "--unset"), "")
        if given.has("-i", "--ignore-environment") or "-" in given.operands[:1]:
            inner.env[CLEARED] = "1"
        inner.cwd = given.value("-C", "--chdir")
        inner.argv = given.value("-S", "--split-string").split() + [
            word for word in inner.argv if word != "-"
        ]
    assignments = list(takewhile(_ASSIGNMENT.match, inner.argv))
    inner.env |= dict(word.split("=", 1) for word in assignments)
    del inner.argv[: len(assignments)]
    if program == "xargs" and inner.argv:
        inner.argv = _with_input(inner.argv, given.value("-I") or "{}", piped_words(command))
    return [inner]


def piped_words(command: Command) -> list[str]:
    """The words that a command reads from its input, or the pipeline that makes them as a substitution."""
    if command.stdin:
        return command.stdin.split()
    if not command.feeders:
        return []
    first = command.feeders[0]
    if first.program == "find":
        return found_by(first)
    if first.program == "ls":
        return read(first.args).operands
    # A `:` put before each line turns names into refspecs that delete.
    colon = re.match(r"sed (-\w+ )?s(\W)\^\2:", command.feeders[-1].text)
    return [f"{':' if colon else ''}$({' | '.join(feeder.text for feeder in command.feeders)})"]


def _with_input(argv: list[str], mark: str, words: list[str]) -> list[str]:
    if words and any(mark in word for word in argv):
        return _filled(argv, mark, words[0], Budget())
    return argv + words


def _filled(argv: list[str], mark: str, value: str, budget: Budget) -> list[str]:
    budget.spend(sum(len(word) + word.count(mark) * len(value) for word in argv))
    return [word.replace(mark, value) for word in argv]


def found_by(find: Command) -> list[str]:
    """Patterns for what a `find` matches."""
    args = find.args
    roots = args[: next((n for n, word in enumerate(args) if word[:1] in "-(!"), len(args))] or ["."]
    tests = [
        (args[n], args[n + 1])
        for n in range(0 if "-prune" in args else len(args) - 1)
        if args[n] in ("-name", "-iname", "-path") and args[n - 1] not in ("!", "-not")
    ]
    paths = [value for test, value in tests if test == "-path"]
    names = [value for test, value in tests if test != "-path"] or ["*"]
    Budget().spend(len(names) * sum(map(len, roots)) + len(roots) * sum(map(len, names)))
    return paths or at_most(1000, [f"{root.rstrip('/')}/{name}" for root in roots for name in names])


def _find(command: Command) -> list[Inner]:
    args, inners, budget = command.args, [], Budget()
    for start in at_most(32, [n for n, word in enumerate(args) if word in ("-exec", "-execdir", "-ok")]):
        end = next((n for n in range(start, len(args)) if args[n] in (";", "+")), len(args))
        inners += [
            Inner(_filled(args[start + 1 : end], "{}", path, budget), keep=True) for path in found_by(command)
        ]
    return inners


def _shell(command: Command) -> list[Inner]:
    given = read(command.args, "-o= -O= --rcfile= --init-file=", stop=True)
    if given.has("-n"):
        return []
    if given.has("-c"):
        positional = {str(n): word for n, word in enumerate(given.operands[1:10])}
        return [Inner(script=given.word(0), env={**positional, "@": " ".join(given.operands[2:])})]
    if given.word(0) in ("", "-", "/dev/stdin") or given.has("-s"):
        return [Inner(script=command.stdin)]
    return []


def _ssh(command: Command) -> list[Inner]:
    after_host = read(command.args, _SSH, stop=True).operands[1:]
    words = read(after_host, _SSH, stop=True).operands
    return [Inner(script=" ".join(words) or command.stdin)]


def _with_script_flag(command: Command) -> list[Inner]:
    """`su -c`, `flock FILE -c`, `script -c`, `nix-shell --run` and their like."""
    args = command.args
    for flag, script in pairwise(args[:32]):
        # After flock's file comes either `-c` or a command, which may have a `-c` of its own.
        ours = command.program != "flock" or len(read(args[: args.index(flag)], "-w= -E=").operands) == 1
        if ours and (flag in ("--command", "--run") or re.fullmatch(r"-[a-z]*c", flag)):
            return [Inner(script=script)]
    if command.program == "flock":
        return [Inner(read(args, "-w= -E= --timeout=", stop=True).operands[1:])]
    return [Inner(args[args.index("--") + 1 :])] if "--" in args else []


def _joined(command: Command) -> list[Inner]:
    words = read(command.args, "-n= --interval= -j= --jobs=", stop=True).operands
    if command.program == "parallel":
        cut = words.index(":::") if ":::" in words else len(words)
        words = _with_input(words[:cut], "{}", words[cut + 1 :] or piped_words(command))
    return [Inner(script=" ".join(words[:1] if command.program == "trap" else words))]


def _runner(command: Command) -> list[Inner]:
    if command.program in ("yarn", "pnpm", "bun") and _PACKAGE_PROGRAMS.intersection(command.args[:1]):
        return [Inner(command.args)]
    if not command.args or command.args[0] not in _RUNNERS[command.program]:
        return []
    if command.program == "mise" and "--" in command.args:
        return [Inner(command.args[command.args.index("--") + 1 :])]
    return [
        Inner(read(command.args[1:], "--with= -p= --python= -n= --project= --package=", stop=True).operands)
    ]


def _after_mark(command: Command) -> list[Inner]:
    args = command.args
    marks = [n for n, word in enumerate(args) if word in _MARKED[command.program]]
    return [Inner(args[marks[0] + 1 :], keep=True)] if marks else []


def _direnv(command: Command) -> list[Inner]:
    return [Inner(command.args[2:])] if command.args[:1] == ["exec"] else []


def _windows_shell(command: Command) -> list[Inner]:
    """A plain call of a program reads the same in PowerShell and cmd as in a POSIX shell."""
    for n, word in enumerate(command.args[:8]):
        if re.fullmatch(r"-c|-command|/+[ck]", word, re.IGNORECASE):
            script = re.sub(
                r"(?i)\$env:(\w+) *= *|\bset (\w+)=", r"export \1\2=", " ".join(command.args[n + 1 :])
            )
            # A backslash parts a path there, and escapes nothing.
            return [Inner(script=re.sub(r"(?<=[\w:%~.])\\(?=[\w.*])", "/", script), keep=True)]
    return []


def _container(command: Command) -> list[Inner]:
    words = read(command.args, _CONTAINER, stop=True).operands
    if words[:1] in (["compose"], ["container"]):
        words = read(words[1:], _CONTAINER, stop=True).operands
    if words[:1] not in (["exec"], ["run"]):
        return []
    given = read(words[1:], _CONTAINER, stop=True)
    env = dict(pair.split("=", 1) for pair in given.values("-e", "--env") if "=" in pair)
    is_git = re.search(r"/git(:|$)", given.word(0))  # an image whose entry point is git
    return [Inner(["git", *given.operands[1:]] if is_git else given.operands[1:], env=env, keep=True)]


def _kubectl(command: Command) -> list[Inner]:
    args = command.args
    return [Inner(args[args.index("--") + 1 :], keep=True)] if "exec" in args and "--" in args else []


def _terminal(command: Command) -> list[Inner]:
    """What tmux and screen are told to start or to type."""
    if command.program == "screen":
        words = read(command.args, "-S= -c= -t= -p= -X=", stop=True).operands
    else:
        verb, *rest = read(command.args, "-L= -S= -f=", stop=True).operands or [""]
        if not verb.startswith(("new", "send", "split", "respawn", "run")):
            return []
        words = read(rest, "-s= -t= -n= -c= -x= -y= -e= -F=", stop=True).operands
        words = [word for word in words if word not in ("Enter", "C-m", "C-c")]
    return [Inner(script=words[0] if len(words) == 1 else shlex.join(words), keep=True)]


def _python_module(command: Command) -> list[Inner]:
    args = command.args
    if args[:1] == ["-m"] and args[1:2] in (["pre_commit"], ["turfwatch"], ["aider"], ["git_filter_repo"]):
        return [Inner([args[1].replace("_", "-"), *args[2:]])]
    return []


def _packaged_client(command: Command) -> list[Inner]:
    """An agent client that is started by its script, or as an extension of `gh`."""
    script, *args = command.args or [""]
    if command.program == "gh":
        return [Inner([script, *(word for word in args if word != "--")])] if script == "copilot" else []
    client = re.search(r"/(claude-code|codex|gemini-cli)/(?:bin/|dist/)?\w+\.js$", script)
    return [Inner([client[1], *args])] if client else []


def _git(command: Command) -> list[Inner]:
    """Commands that git runs for us: `rebase --exec`, `submodule foreach`, `bisect run`."""
    args = command.args
    if "rebase" in args[:5]:
        return [
            Inner(script=script, keep=True) for script in read(args, "-x= --exec=").values("-x", "--exec")
        ]
    for verb, word in (("submodule", "foreach"), ("bisect", "run")):
        if verb in args[:3] and word in args:
            return [Inner(script=" ".join(read(args[args.index(word) + 1 :], stop=True).operands), keep=True)]
    return []


def _our_run(command: Command) -> list[Inner]:
    args = command.args
    return [Inner(args[args.index("--") + 1 :], keep=True)] if args[:1] == ["run"] and "--" in args else []


def _systemd_run(command: Command) -> list[Inner]:
    spec = "-u= --unit= -p= --property= -E= --on-calendar= --on-active= --on-boot= --on-unit-active= --uid="
    return [Inner(read(command.args, spec, stop=True).operands, keep=True)]


_READERS: dict[str, Callable[[Command], list[Inner]]] = {
    **dict.fromkeys(_PREFIXES, _prefix),
    **dict.fromkeys(_RUNNERS, _runner),
    **dict.fromkeys(SHELLS | {"source", "."}, _shell),
    **dict.fromkeys(["su", "runuser", "sg", "script", "flock", "nix-shell"], _with_script_flag),
    **dict.fromkeys(["eval", "watch", "parallel", "trap"], _joined),
    **dict.fromkeys(["docker", "podman", "nerdctl", "docker-compose"], _container),
    **dict.fromkeys(["kubectl", "oc"], _kubectl),
    **dict.fromkeys(["tmux", "screen"], _terminal),
    **dict.fromkeys(["python", "python3"], _python_module),
    **dict.fromkeys(_MARKED, _after_mark),
    **dict.fromkeys(["powershell", "pwsh", "cmd"], _windows_shell),
    **dict.fromkeys(["node", "gh"], _packaged_client),
    "direnv": _direnv,
    "ssh": _ssh,
    "find": _find,
    "git": _git,
    "turfwatch": _our_run,
    "systemd-run": _systemd_run,
}
