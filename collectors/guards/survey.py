"""Finds every guard of a repository, and of the user's home, as it is now."""

import glob
import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from ...gitio.layout import linked_worktrees
from ...gitio.runner import Git, decode
from ...intake.files import read_file
from ...intake.marks import CHAIN_FOLDER, CONFIGURED_HOOK, CONNECTED, REF_HOOK
from ..clients.known import CLIENTS
from ..places import Checkout
from .files import Guard, has_our_lines, is_text, leads_within, names_in, read_guard

RECORDER = "turfwatch"
"""Stands among a hooks path's hooks for our own."""

_HOOKS = frozenset({
    "applypatch-msg", "pre-applypatch", "post-applypatch", "pre-commit", "pre-merge-commit",
    "prepare-commit-msg", "commit-msg", "post-commit", "pre-rebase", "post-checkout", "post-merge", "pre-push",
    "pre-receive", "update", "post-receive", "post-update", "reference-transaction", "post-rewrite",
})  # fmt: skip
_HOOK_MANAGERS = (".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml", "lefthook-local.yml")
_MOST_FILES = 200
_SETTINGS = r"^(core\.hookspath|hook\..*|(user|author|committer)\.(name|email))$"


def client_guards(root: Path, within: Path | None, worktree: Path | None) -> Iterator[Guard | None]:
    for client in CLIENTS.values():
        for place in client.guards:
            if not os.path.lexists(root / place.partition("/")[0]):
                continue
            if not place.endswith("/"):
                yield read_guard("settings", root / place, within, worktree)
                continue
            for name in names_in(root / place, within)[:_MOST_FILES]:
                if not name.endswith((".log", ".pyc", ".md", ".tmp", "~")):
                    # Where our own hooks are a file in the folder, each such file is one of settings.
                    holds_hooks = name.endswith(".json") and f"/{place}".endswith(
                        f"/{os.path.dirname(client.user_hooks)}/"
                    )
                    yield read_guard(
                        "settings" if holds_hooks else "file", root / place / name, within, worktree
                    )


def matching_files(pattern: str, root: Path | None = None) -> list[Path]:
    if root is None:
        found = map(Path, glob.iglob(os.path.expanduser(pattern), recursive=True, include_hidden=True))
    else:  # unlike glob's, this `**` follows no link
        # It also takes `**` only as a whole part, and at the end for folders alone.
        parts = [part if part == "**" else re.sub(r"\*+", "*", part) for part in Path(pattern).parts]
        files = root.glob("/".join([*parts, "*"] if parts[-1] == "**" else parts)) if parts else ()
        found = (file for file in files if leads_within(file.parent, root))
    return [file for file in islice(found, _MOST_FILES) if is_text(str(file))]


def _configured_hooks(settings: list[tuple[str, str, str]]) -> dict[str, tuple[str, bool]]:
    """Each hook in git's configuration, by its section: what it runs and when, and whether it is on."""
    last = {key: value for _, key, value in settings}
    events: dict[str, list[str]] = {}
    for _, key, value in settings:
        if key.startswith("hook.") and key.endswith(".event"):
            name = key.removesuffix(".event")
            events[name] = [*events.get(name, []), value] if value else []  # an empty value clears the list

    def enabled(section: str) -> bool:
        return last.get(f"{section}.enabled", "").lower() not in ("false", "no", "off", "0")

    return {
        name: (
            "".join(f"# on {event}\n" for event in sorted(set(when))) + f"{last[f'{name}.command']}\n",
            enabled(name) and all(enabled(f"hook.{event}") for event in when),
        )
        for name, when in events.items()
        if when and f"{name}.command" in last
    }


def _our_configured_hooks(settings: list[tuple[str, str, str]]) -> set[str]:
    prefix = f"hook.{CONFIGURED_HOOK}"
    hooks = _configured_hooks(settings).items()
    return {name.removeprefix(prefix) for name, (_, on) in hooks if on and name.startswith(prefix)}


class RepositorySurvey:
    def __init__(self, checkout: Checkout, patterns: list[str]) -> None:
        self.main, self.common = checkout.main, checkout.common_dir
        self._patterns = patterns
        self._settings: dict[Path, tuple[list[Path], object, list[tuple[str, str, str]]]] = {}

    def worktrees(self) -> dict[Path, Path]:
        """Each working tree that exists, with its own git folder."""
        linked = (one for one in linked_worktrees(self.common) if one.present and is_text(str(one.root)))
        return {self.main: self.common} | {one.root: one.git_dir for one in linked}

    def guards(self, worktrees: dict[Path, Path]) -> Iterator[Guard | None]:
        for root, git_dir in worktrees.items():
            if root == self.main or os.path.lexists(git_dir / "config.worktree"):
                yield from self._git_guards(root, git_dir)
            yield from client_guards(root, root, root)
            files = [root / name for name in _HOOK_MANAGERS]
            files += [root / ".husky" / name for name in names_in(root / ".husky", root) if name in _HOOKS]
            files += [file for pattern in self._patterns for file in matching_files(pattern, root)]
            yield from (read_guard("file", file, root, root) for file in files)
        yield from self._hooks_in(self.common / "hooks", self._own(self.common / "hooks", self.main))
        yield self._recorder()

    def _own(self, folder: Path, root: Path) -> Path:
        """Where links in a folder of hooks may lead. A submodule's git folder lies outside its files."""
        apart = folder.is_relative_to(self.common) and not self.common.is_relative_to(root)
        return self.common if apart else root

    def _hooks_in(self, folder: Path, within: Path | None) -> list[Guard]:
        hooks = (read_guard("hook", folder / name, within) for name in names_in(folder) if name in _HOOKS)
        return [hook for hook in hooks if hook]

    def _our_hooks(self, folder: Path) -> list[str]:
        """pre-commit renames a hook that it finds, and goes on running it."""
        hooks = {name: name.removesuffix(".legacy") for name in names_in(folder)}
        return [h for name, h in hooks.items() if h in _HOOKS and has_our_lines(folder / name, self.common)]

    def _recorder(self) -> Guard | None:
        folder, spare = self.common / "hooks", (self.common / CONNECTED).with_name(REF_HOOK)
        ours = {*self._our_hooks(folder), *self._our_hooks(spare.with_name(CHAIN_FOLDER))}
        # It is away during a rebase, and `prepare-commit-msg` puts it back.
        if "prepare-commit-msg" in ours and spare.exists() and not os.path.lexists(folder / REF_HOOK):
            ours.add(REF_HOOK)
        if "post-commit" in ours:
            ours.discard(REF_HOOK)
        ours |= _our_configured_hooks(self._read_settings(self.main, self.common))
        lines = [f"git hook {name}\n" for name in sorted(ours & {"post-commit", "post-rewrite", REF_HOOK})]
        if os.path.lexists(self.common / CONNECTED):
            lines.append("agent clients connected\n")
        return Guard("recorder", self.common / "hooks", "".join(lines)) if lines else None

    def _git_guards(self, root: Path, git_dir: Path) -> Iterator[Guard]:
        settings = self._read_settings(root, git_dir)
        file = self.common / "config" if root == self.main else git_dir / "config.worktree"
        worktree = None if root == self.main else root
        identity = {key: value for _, key, value in settings if not key.startswith(("core.", "hook."))}
        yield Guard(
            "identity",
            file,
            "".join(f"{key} = {identity[key]}\n" for key in sorted(identity)),
            True,
            worktree,
        )

        for name, (text, on) in _configured_hooks(settings).items():
            if not name.startswith(f"hook.{CONFIGURED_HOOK}"):
                yield Guard("hook", file, text, on, worktree, name=name)

        paths = [(scope, value) for scope, key, value in settings if key == "core.hookspath"]
        theirs = [(scope, value) for scope, value in paths if not value.endswith(CHAIN_FOLDER)]
        scope, value = theirs[-1] if theirs else ("local", None)
        folder = self.common / "hooks" if value is None else root / (os.path.expanduser(value) or os.devnull)
        # The repository's own settings may name any folder on the machine; the user's are believed.
        within = self._own(folder, self.main if folder.is_relative_to(self.common) else root)
        hooks = self._hooks_in(folder, None if scope in ("global", "system") else within)
        runs = {hook.file.name: hook.hash for hook in hooks if hook.on}
        chained = bool(paths) and paths[-1][1].endswith(CHAIN_FOLDER)
        if chained or self._our_hooks(folder) or _our_configured_hooks(settings):
            runs[RECORDER] = ""
        text = "" if value is None else f"core.hooksPath = {value}\n"
        yield Guard(
            "hooks_path", file, text, value is None or bool(runs.keys() - {RECORDER}), worktree, runs=runs
        )
        for hook in hooks if folder != self.common / "hooks" else ():
            hook.worktree = root if hook.file.is_relative_to(root) else None
            yield hook

    def _read_settings(self, root: Path, git_dir: Path) -> list[tuple[str, str, str]]:
        """Scope, key and value of each setting.

        Git is asked again only when a file that it read has changed.
        """

        def contents(files: list[Path]) -> list[bytes | None]:
            return [read_file(file) for file in files]

        files, seen, settings = self._settings.get(root, ([], None, []))
        if contents(files) == seen:
            return settings
        user = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        files = [
            self.common / "config",
            git_dir / "config.worktree",
            Path.home() / ".gitconfig",
            user / "git" / "config",
        ]
        seen = contents(files)
        asked = ("config", "-z", "--show-scope", "--show-origin", "--get-regexp", _SETTINGS)
        words = decode(Git(root).run(*asked, ok=(0, 1))).split("\0")
        found = [
            row for row in zip(words[::3], words[1::3], words[2::3], strict=False) if row[0] != "command"
        ]
        included = sorted({root / origin.removeprefix("file:") for _, origin, _ in found} - set(files))
        entries = ((scope, entry.partition("\n")) for scope, _, entry in found)
        settings = [(scope, key, value) for scope, (key, _, value) in entries]
        self._settings[root] = [*files, *included], [*seen, *contents(included)], settings
        return settings
