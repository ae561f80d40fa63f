"""Runs git on a repository that may be hostile.

Git takes the names of programs from a repository's configuration and attributes. Each way in is shut here,
whatever the subcommand: hooks, the file system monitor, pagers, filters, diff drivers, signature programs,
and the transports through which a partial clone would fetch.
"""

import os
import select
import shutil
import stat
import subprocess
import tempfile
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from ..schemas.errors import BadInput, TurfwatchError

PATIENCE = 120.0
"""Seconds for which git may print nothing.

A pipe planted in a repository would otherwise hold us for ever.
"""

_KEPT_VARIABLES = ("PATH", "HOME", "XDG_CONFIG_HOME", "TMPDIR", "SYSTEMROOT", "DEVELOPER_DIR")
_VARIABLES = {
    "LC_ALL": "C",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "none",  # stops a lazy fetch in a git too old for the variable above
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_GRAFT_FILE": os.path.join(os.devnull, "none"),
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_FLUSH": "0",
    "MALLOC_TOP_PAD_": str(16 << 20),  # or glibc returns and regrows its heap for each file compared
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
    "blame": ("--no-textconv",),
}
_READ_NO_FILES = frozenset(
    {"cat-file", "config", "for-each-ref", "ls-tree", "merge-base", "rev-list", "symbolic-ref"}
)


class GitError(TurfwatchError):
    """Git failed, or is not installed."""


class Runner:
    """Starts git and reads what it prints. Put `--end-of-options` or `--` before any name from outside."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def environment(self, subcommand: str) -> dict[str, str]:
        """Built from nothing: an inherited `GIT_DIR` or `GIT_EXTERNAL_DIFF` must not reach git."""
        settings = self.settings(subcommand)
        env = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ} | _VARIABLES
        for n, (key, value) in enumerate(settings.items()):
            env |= {f"GIT_CONFIG_KEY_{n}": key, f"GIT_CONFIG_VALUE_{n}": value}
        return env | {"GIT_CONFIG_COUNT": str(len(settings))}

    def settings(self, subcommand: str) -> dict[str, str]:
        return _SETTINGS

    def run(
        self, *args: str, stdin: bytes = b"", ok: Sequence[int] = (0,), env: Mapping[str, str] | None = None
    ) -> bytes:
        """All that a subcommand prints. An exit status outside `ok` raises GitError."""
        return b"".join(self.stream(*args, stdin=stdin, ok=ok, env=env))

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
    ) -> Iterator[bytes]:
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
            yield from self._read(child, subcommand)
            if child.wait() not in ok:
                errors.seek(0)
                raise GitError(f"git {subcommand} failed in {self.folder}: {_cause(errors.read(65536))}.")

    def _read(self, child: "subprocess.Popen[bytes]", subcommand: str) -> Iterator[bytes]:
        assert child.stdout
        output = select.poll()
        output.register(child.stdout, select.POLLIN)
        while output.poll(PATIENCE * 1000):
            if not (chunk := os.read(child.stdout.fileno(), 1 << 16)):
                return
            yield chunk
        raise GitError(f"git {subcommand} gave no answer in {self.folder} for {PATIENCE:.0f} s.")


class Git(Runner):
    """One checkout: the top of a working tree (main or linked), or a bare repository.

    The git folder is named outright. So git searches no parent folder, ignores `core.worktree`, and reads
    a repository that another user owns, which is safe because none of its programs can run.
    """

    def __init__(self, root: str | Path) -> None:
        super().__init__(Path(os.path.abspath(root)))
        self.bare = not os.path.lexists(self.folder / ".git")
        if self.bare and not os.path.isfile(self.folder / "HEAD"):
            raise BadInput(f"{self.folder} is not a git repository.")

    def environment(self, subcommand: str) -> dict[str, str]:
        place = {"GIT_DIR": str(self.folder)}
        if not self.bare:
            place = {"GIT_DIR": str(self.folder / ".git"), "GIT_WORK_TREE": str(self.folder)}
        return super().environment(subcommand) | place

    def settings(self, subcommand: str) -> dict[str, str]:
        if subcommand in _READ_NO_FILES or subcommand == "rev-parse":
            return _SETTINGS
        # Filters and merge drivers have no switch: each must be found, and overridden by name.
        keys = self.run("config", "-z", "--name-only", "--get-regexp", r"^(filter|merge)\..*\.", ok=(0, 1))
        settings = dict(_SETTINGS)
        for key in map(os.fsdecode, keys.split(b"\0")):
            section, _, setting = key.rpartition(".")
            if section.startswith("filter."):
                settings |= {f"{section}.{program}": "" for program in ("clean", "smudge", "process")}
                settings[f"{section}.required"] = "false"
            elif setting == "driver":
                settings[key] = "false"
        return settings

    @cached_property
    def common_dir(self) -> Path:
        """The git folder that all worktrees share."""
        return self.folder / os.fsdecode(self.run("rev-parse", "--git-common-dir").removesuffix(b"\n"))

    @cached_property
    def git_dir(self) -> Path:
        """This worktree's own git folder."""
        return self.folder / os.fsdecode(self.run("rev-parse", "--git-dir").removesuffix(b"\n"))

    @cached_property
    def objects(self) -> "Objects":
        return Objects(self.common_dir, self.text("rev-parse", "--show-object-format"))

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
        self._blank = Path(tempfile.mkdtemp(prefix="turfwatch-git-"))
        weakref.finalize(self, shutil.rmtree, self._blank, ignore_errors=True)
        self._config = "[core]\nbare = true\ncompression = 0\n"
        if object_format == "sha256":
            self._config += "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"

    def environment(self, subcommand: str) -> dict[str, str]:
        if not (self._blank / "HEAD").exists():  # also after a sweep of the temporary folder
            self._blank.mkdir(mode=0o700, exist_ok=True)
            if self._blank.lstat().st_uid != os.geteuid():
                raise GitError(f"{self._blank} now belongs to another user.")
            (self._blank / "refs").mkdir(exist_ok=True)
            (self._blank / "config").write_text(self._config)
            (self._blank / "HEAD").write_text("ref: refs/heads/none\n")
        return super().environment(subcommand) | {
            "GIT_DIR": str(self._blank),
            "GIT_OBJECT_DIRECTORY": str(self.folder / "objects"),
            "GIT_SHALLOW_FILE": str(self.folder / "shallow"),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ATTR_NOSYSTEM": "1",
            "GIT_LITERAL_PATHSPECS": "0",
            "HOME": str(self._blank),
            "XDG_CONFIG_HOME": str(self._blank),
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


def read_plain_file(path: Path, start: int = 0, limit: int = 1 << 20) -> bytes:
    """Part of a file in a repository.

    Nothing if it is absent, a symbolic link, or a pipe that would block.
    """
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return b""
    try:
        status = os.fstat(descriptor)
        wanted = min(limit, status.st_size - start) if stat.S_ISREG(status.st_mode) else 0
        return os.pread(descriptor, wanted, start) if wanted > 0 else b""
    finally:
        os.close(descriptor)


def lines(names: Sequence[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode(errors="replace")


def decode(raw: bytes) -> str:
    """A name or path as text that JSON can hold. A byte that is not UTF-8 becomes `\\xNN`."""
    return raw.decode(errors="backslashreplace")


def _cause(errors: bytes) -> str:
    said = decode(errors).strip().splitlines() or ["no reason given"]
    fatal = next((line for line in said if line.startswith("fatal: ")), said[-1])
    return fatal.removeprefix("fatal: ").removeprefix("error: ").rstrip(".")[:300]
