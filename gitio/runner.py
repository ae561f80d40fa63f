"""Runs git on a repository that may be hostile.

Git takes the names of programs and of files from a repository's configuration. So a subcommand that reads
objects or working files never sees that configuration: it gets a git folder of ours, with the few harmless
settings copied in. Those that only list refs and settings do see it, with every program overridden.
"""

import os
import re
import resource
import select
import shutil
import subprocess
import sys
import tempfile
import time
import weakref
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from functools import cached_property
from pathlib import Path

from ..intake.checkout import Checkout, checkout_at, is_within
from ..intake.files import read_file
from ..schemas.errors import BadInput, TurfwatchError
from .layout import ways_out

TIMEOUT = 120.0
"""Seconds for which git may print nothing."""
MAX_MEMORY = 1 << 30
MAX_OUTPUT = 128 << 20
"""With `MAX_MEMORY`: a few nested trees can stand for a billion files."""

_ALLOW = "turfwatch.allowDirectory"
"""The user's own git setting for a folder from which repositories may borrow."""
_GLANCE_MS = 250
_OPENING_A_PIPE = (b"wait_for_partner", b"fifo_open")
_KEPT_VARIABLES = ("HOME", "XDG_CONFIG_HOME", "TMPDIR", "SYSTEMROOT", "DEVELOPER_DIR")
_VARIABLES = {
    "LC_ALL": "C",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",  # stops a lazy fetch in a git too old for the variable above
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_GRAFT_FILE": os.path.join(os.devnull, "none"),
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_FLUSH": "0",
    # Or glibc returns and regrows its heap for each file compared.
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
}
_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "",
    "core.alternateRefsCommand": "true",
    "core.quotePath": "false",
    "diff.ignoreSubmodules": "all",
    "status.submoduleSummary": "false",
    "submodule.recurse": "false",
    "log.showSignature": "false",
    "log.mailmap": "false",
    "mailmap.file": "",
    "gpg.program": "false",
    "gpg.ssh.program": "false",
    "gpg.x509.program": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "color.ui": "false",
}
_NO_DRIVERS = ("--no-ext-diff", "--no-textconv")
_NO_SUBMODULES = "--ignore-submodules=all"  # git would start in each submodule, under that one's filters
_SAFETY_FLAGS = {
    "diff": (*_NO_DRIVERS, _NO_SUBMODULES),
    "diff-files": (*_NO_DRIVERS, _NO_SUBMODULES),
    "diff-index": (*_NO_DRIVERS, _NO_SUBMODULES),
    "status": (_NO_SUBMODULES,),
    "log": _NO_DRIVERS,
    "show": _NO_DRIVERS,
    "blame": ("--no-textconv", "--no-ignore-revs-file"),
}
_READ_NO_FILES = frozenset({"config", "for-each-ref", "rev-list", "rev-parse", "symbolic-ref"})
_COPIED_SETTINGS = (
    r"^(filter\..*\..*|extensions\.(objectformat|refstorage)|index\.sparse|core\.(filemode|symlinks|ignorecase"
    r"|autocrlf|eol|precomposeunicode|trustctime|checkstat|sparsecheckout(cone)?|excludesfile))$"
)
_SHARED_FILES = ("info", "logs", "objects", "packed-refs", "refs", "reftable", "shallow")
_allowed: set[str] = set()


class GitError(TurfwatchError):
    """Git failed, or is not installed."""

    printed = b""
    """What `Runner.run` had read by then."""


class Runner:
    """Starts git and reads what it prints. Put `--end-of-options` or `--` before any name from outside."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def environment(self, subcommand: str) -> dict[str, str]:
        """Built from nothing: an inherited `GIT_DIR` or `GIT_EXTERNAL_DIFF` must not reach git."""
        env = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ} | _VARIABLES
        # Git starts in the repository, where a relative entry would find the repository's own `git`.
        env["PATH"] = os.pathsep.join(filter(os.path.isabs, os.get_exec_path())) or os.defpath
        return env | config_variables(_SETTINGS)

    def run(
        self, *args: str, stdin: bytes = b"", ok: Sequence[int] = (0,), env: Mapping[str, str] | None = None
    ) -> bytes:
        """All that a subcommand prints. An exit status outside `ok` raises GitError."""
        output = bytearray()
        try:
            with closing(self.stream(*args, stdin=stdin, ok=ok, env=env)) as chunks:
                for chunk in chunks:
                    output += chunk
                    if len(output) > MAX_OUTPUT:
                        raise GitError(f"git {args[0]} printed over {MAX_OUTPUT >> 20} MiB in {self.folder}.")
        except GitError as error:
            error.printed = bytes(output)
            raise
        return bytes(output)

    def text(self, *args: str, ok: Sequence[int] = (0,)) -> str:
        return decode(self.run(*args, ok=ok)).removesuffix("\n")

    def records(self, *args: str, stdin: bytes = b"", end: bytes = b"\n") -> Iterator[bytes]:
        """The output, as it comes, cut at each `end`."""
        rest = b""
        for chunk in self.stream(*args, stdin=stdin):
            *whole, rest = (rest + chunk).split(end)
            yield from whole
        if rest:
            yield rest

    def stream(
        self, *args: str, stdin: bytes = b"", ok: Sequence[int] = (0,), env: Mapping[str, str] | None = None
    ) -> Generator[bytes, None, None]:
        """The output in chunks. Git is stopped if the reader stops early."""
        subcommand = args[0]
        argv = ["git", "--no-pager", subcommand, *_SAFETY_FLAGS.get(subcommand, ()), *args[1:]]
        environment = {**self.environment(subcommand), **(env or {})}
        # Files, not pipes: with only one pipe to serve, neither side can wait for the other.
        with tempfile.TemporaryFile() as errors, ExitStack() as stack:
            given = subprocess.DEVNULL
            if stdin:
                given = stack.enter_context(tempfile.TemporaryFile())
                given.write(stdin)
                given.seek(0)
            try:
                child = subprocess.Popen(
                    argv, cwd=self.folder, env=environment, stdin=given, stdout=subprocess.PIPE, stderr=errors
                )
            except OSError as error:
                cause = "git is not installed" if error.filename == "git" else error.strerror
                raise GitError(f"Cannot run git in {self.folder}: {cause}.") from None
            stack.enter_context(child)
            stack.callback(child.kill)
            if sys.platform == "linux":
                with suppress(OSError):  # it has ended, or the limit is lower already
                    resource.prlimit(child.pid, resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
            yield from self._read(child, subcommand)
            if child.wait() not in ok:
                errors.seek(0)
                raise GitError(f"git {subcommand} failed in {self.folder}: {_cause(errors.read(65536))}.")

    def _read(self, child: "subprocess.Popen[bytes]", subcommand: str) -> Iterator[bytes]:
        assert child.stdout
        output = select.poll()
        output.register(child.stdout, select.POLLIN)
        while True:
            deadline, stuck = time.monotonic() + TIMEOUT, 0
            while not output.poll(_GLANCE_MS):
                stuck = stuck + 1 if read_file(f"/proc/{child.pid}/wchan", 64) in _OPENING_A_PIPE else 0
                if stuck > 1:
                    raise GitError(f"git {subcommand} met a named pipe in place of a file in {self.folder}.")
                if time.monotonic() > deadline:
                    raise GitError(f"git {subcommand} gave no answer in {self.folder} for {TIMEOUT:.0f} s.")
            if not (chunk := os.read(child.stdout.fileno(), 1 << 16)):
                return
            yield chunk


class Git(Runner):
    """One checkout: the top of a working tree (main or linked), or a bare repository.

    The git folder is named outright. So git searches no parent folder, ignores `core.worktree`, and reads
    a repository that another user owns, which is safe because none of its programs can run.
    """

    def __init__(self, root: str | Path) -> None:
        super().__init__(Path(os.path.abspath(root)))
        self.bare = not os.path.lexists(self.folder / ".git")
        top = os.path.realpath(root)
        checkout = Checkout(top, top) if self.bare else checkout_at(top)
        if not (checkout and os.path.isfile(f"{checkout.git_dir}/HEAD") and checkout.is_own()):
            raise BadInput(f"{self.folder} is not a git repository.")
        self.git_dir = Path(os.path.realpath(checkout.git_dir))
        """This worktree's own git folder."""
        self.common_dir = Path(os.path.realpath(checkout.common_dir))
        """The git folder that all worktrees share."""
        self.has_reftable = (self.common_dir / "reftable").is_dir()
        self._stand_in = _OwnFolder()

    def environment(self, subcommand: str) -> dict[str, str]:
        if os.path.realpath(Checkout("", str(self.git_dir)).common_dir) != str(self.common_dir):
            raise GitError(f"{self.folder} now leads to another repository.")
        _check_ways_out(self.common_dir)
        env = super().environment(subcommand) | {"GIT_DIR": str(self.git_dir)}
        if not self.bare:
            env["GIT_WORK_TREE"] = str(self.folder)
        if subcommand in _READ_NO_FILES:
            return env
        settings = self._harmless_settings()
        formats = {key: settings.pop(key) for key in list(settings) if key.startswith("extensions.")}
        folder = self._stand_in.ready(formats, {name: self.common_dir / name for name in _SHARED_FILES})
        return env | config_variables(settings | _SETTINGS) | {"GIT_COMMON_DIR": str(folder)}

    def _harmless_settings(self) -> dict[str, str]:
        found = self.run("config", "-z", "--show-scope", "--get-regexp", _COPIED_SETTINGS, ok=(0, 1))
        words, settings = os.fsdecode(found).split("\0"), {}
        for scope, entry in zip(words[::2], words[1::2], strict=False):
            key, newline, value = entry.partition("\n")
            users = scope in ("global", "system")
            if key.startswith("filter."):
                if users:  # such as git-lfs, which the repository's attributes could set running
                    name = key.rpartition(".")[0]
                    settings |= {f"{name}.{part}": "" for part in ("clean", "smudge", "process", "required")}
            elif key != "core.excludesfile" or users or self.holds(os.path.expanduser(value)):
                settings[key] = value if newline else "true"
        return settings

    def holds(self, path: str) -> bool:
        """Whether a path from the top stays in this checkout, once its links are followed."""
        return is_within(os.path.realpath(self.folder / path), os.path.realpath(self.folder))

    @cached_property
    def object_format(self) -> str:
        """`sha1` or `sha256`."""
        return self.text("rev-parse", "--show-object-format")

    @cached_property
    def objects(self) -> "Objects":
        return Objects(self.common_dir, self.object_format)

    def resolve(self, revision: str) -> str | None:
        """The commit that a name or a hash stands for."""
        if "\0" in revision:
            return None
        args = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        found = self.text(*args, ok=(0, 1, 128))
        return found if found.isalnum() else None


class Objects(Runner):
    """A repository's objects alone, seen from an empty git folder of our own.

    Its configuration, attributes and refs are not read at all, so they cannot hide a change by calling a
    file binary. Commits are named by hash. Pathspec magic works here.
    """

    def __init__(self, common_dir: Path, object_format: str) -> None:
        super().__init__(common_dir)
        self._blank = _OwnFolder()
        self._formats = {"extensions.objectformat": object_format}

    def environment(self, subcommand: str) -> dict[str, str]:
        _check_ways_out(self.folder)
        blank = str(self._blank.ready(self._formats, {}))
        return super().environment(subcommand) | {
            "GIT_DIR": blank,
            "GIT_OBJECT_DIRECTORY": str(self.folder / "objects"),
            "GIT_SHALLOW_FILE": str(self.folder / "shallow"),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ATTR_NOSYSTEM": "1",
            "GIT_LITERAL_PATHSPECS": "0",
            "HOME": blank,
            "XDG_CONFIG_HOME": blank,
        }

    def writing_to(self, store: str) -> dict[str, str]:
        """The variables under which new objects go to a folder of ours, and the repository's can be read."""
        escaped = str(self.folder / "objects").replace("\\", "\\\\").replace('"', '\\"')
        return {"GIT_OBJECT_DIRECTORY": store, "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{escaped}"'}

    def sizes(self, names: Sequence[str], kind: str | None = None) -> dict[str, int]:
        """The size of each of these objects that is present, and of the given kind if there is one."""
        if not names:
            return {}
        answers = self.records("cat-file", "--batch-check", "--buffer", stdin=lines(names))
        found = ((name, answer.split()) for name, answer in zip(names, answers, strict=True))
        return {
            name: int(words[2])
            for name, words in found
            if words[-1].isdigit() and kind in (None, words[1].decode())
        }

    def read(self, names: Sequence[str], limit: int) -> Iterator[tuple[str, bytes]]:
        """Each named object (a hash, or `commit:path`) that is present, cut to `limit` bytes."""
        if not names:
            return
        chunks = self.stream("cat-file", "--batch", "--buffer", stdin=lines(names))
        held = bytearray()
        for name in names:
            while (end := held.find(b"\n")) < 0:
                held += next(chunks)
            last_word = held[:end].rpartition(b" ")[2]
            del held[: end + 1]
            if not last_word.isdigit():
                continue
            size, dropped = int(last_word), 0
            while len(held) + dropped <= size:
                if len(held) > limit:
                    dropped += len(held) - limit
                    del held[limit:]
                held += next(chunks)
            content = bytes(held[: min(size, limit)])
            del held[: size + 1 - dropped]
            yield name, content


class _OwnFolder:
    """A temporary git folder, with no settings but the repository's formats."""

    def __init__(self) -> None:
        self._path: Path | None = None

    def ready(self, formats: Mapping[str, str], links: Mapping[str, Path]) -> Path:
        """Made at first use, and again after a sweep of the temporary folder."""
        if (path := self._path) and os.path.exists(path / "HEAD") and path.lstat().st_uid == os.geteuid():
            return path
        path = Path(tempfile.mkdtemp(prefix="turfwatch-git-"))
        weakref.finalize(self, shutil.rmtree, path, ignore_errors=True)
        for name, target in links.items():
            (path / name).symlink_to(target)
        if "refs" not in links:
            (path / "refs").mkdir()
        config = "[core]\nrepositoryformatversion = 1\ncompression = 0\n"
        config += "" if links else "bare = true\n"
        config += "[extensions]\n" + "".join(
            f"{key.partition('.')[2]} = {value}\n" for key, value in formats.items() if value.isalnum()
        )
        (path / "config").write_text(config)
        (path / "HEAD").write_text("ref: refs/heads/none\n")
        self._path = path
        return path


def _check_ways_out(common_dir: Path) -> None:
    for way, target in ways_out(common_dir):
        if target in _allowed:
            continue
        said = Runner(Path("/")).run(
            "config", "-z", "--global", "--type=path", "--get-all", _ALLOW, ok=(0, 1)
        )
        folders = [
            os.path.realpath(folder) for folder in os.fsdecode(said).split("\0") if os.path.isabs(folder)
        ]
        if not any(is_within(target, folder) for folder in folders):
            way, target = (decode(os.fsencode(path)) for path in (way, target))
            raise GitError(
                f"{way} leads to {target}, which turfwatch does not read unless you allow it:"
                f" git config --global --add {_ALLOW} FOLDER."
            )
        _allowed.add(target)


def config_variables(settings: Mapping[str, str], first: int = 0) -> dict[str, str]:
    """The variables that give git some settings, numbered on from those that it has already."""
    env = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for n, (key, value) in enumerate(settings.items(), first):
        env |= {f"GIT_CONFIG_KEY_{n}": key, f"GIT_CONFIG_VALUE_{n}": value}
    return env


def lines(names: Sequence[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode(errors="replace")


def decode(raw: bytes) -> str:
    """A name or path as text that JSON can hold. A byte that is not UTF-8 becomes `\\xNN`."""
    return raw.decode(errors="backslashreplace")


def _cause(errors: bytes) -> str:
    said = decode(errors).strip().splitlines() or ["no reason given"]
    fatal = next((line for line in said if line.startswith("fatal: ")), said[-1])
    return fatal.removeprefix("fatal: ").removeprefix("error: ").rstrip(".")[:300]


def has_configured_hooks() -> bool:
    """Whether this machine's git runs hooks that are set in its configuration, as it does from 2.54."""
    version = re.search(r"(\d+)\.(\d+)", Runner(Path("/")).text("version"))
    return version is not None and (int(version[1]), int(version[2])) >= (2, 54)
