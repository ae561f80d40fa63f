"""Installs our git hooks beside whatever hooks a repository has.

Where hooks live in the git folder, a few lines go at the top of each script. The script keeps its name
and place, which pre-commit, lefthook and old husky all depend on.

Where `core.hooksPath` points elsewhere, those files may be tracked or shared with other repositories, so
they are not touched, and a configuration file of ours is included. From git 2.54 it names our hooks
outright. For an older git it points at a folder of ours, whose hooks chain to the repository's. The
repository's own setting stays as it is, and git ignores an include that has gone.
"""

import os
import re
import shutil
from functools import partial
from pathlib import Path

from ...gitio.runner import has_configured_hooks
from ...intake.marks import ASIDE_FOLDER, CHAIN_FOLDER, CONFIGURED_HOOK, REF_HOOK
from . import files, scripts
from .plan import Plan
from .repository import Repository

_SHELL_SCRIPT = re.compile(r"#! ?(?:/usr)?(?:/local)?/bin/(?:env (?:-S )?)?(?:ba|da|z|k)?sh(?: -[a-z]+)*\n")


def install(plan: Plan, repo: Repository, spool: str) -> None:
    folder = repo.hooks_folder()
    # Husky will set `core.hooksPath` at the next `npm install`, if it has not yet.
    if (inside := files.real(folder)).is_relative_to(repo.common_dir) and not (repo.root / ".husky").is_dir():
        files.check_within(inside.with_name(ASIDE_FOLDER), repo.common_dir)
        _remove_include(plan, repo)
        _share_folder(plan, repo, inside, spool)
    else:
        _leave_folders(plan, repo)
        plan.remove(repo.marker.with_name(REF_HOOK), "a spare copy of our hook")
        if has_configured_hooks():
            _remove_chain(plan, repo)
            hooks = {hook: scripts.witness(hook, spool) for hook in scripts.WITNESS_HOOKS}
            _include(plan, repo, scripts.configured(hooks))
        else:
            _add_chain(plan, repo, folder, spool)


def uninstall(plan: Plan, repo: Repository) -> None:
    _remove_include(plan, repo)
    _leave_folders(plan, repo)


def installed(repo: Repository, worktree: Path) -> dict[str, str | None]:
    """For each hook that we need in this working tree, our lines in it, if git would run them."""
    named = repo.settings(worktree, rf"^hook\.{CONFIGURED_HOOK}")
    if named and has_configured_hooks():
        found = dict(named)
        return {
            hook: None if f"{key}.enabled" in found else found.get(f"{key}.command")
            for hook in scripts.WITNESS_HOOKS
            if (key := f"hook.{CONFIGURED_HOOK}{hook}")
        }
    folder = repo.hooks_folder(worktree, ours_too=True)

    def lines(hook: str) -> str | None:
        path = folder / hook
        if hook == REF_HOOK and not os.path.lexists(path) and lines("prepare-commit-msg"):
            path = repo.marker.with_name(REF_HOOK)  # it is away for a rebase
        if os.access(legacy := folder / f"{hook}.legacy", os.X_OK):  # pre-commit runs it from there
            return files.block_in(files.read(legacy)) or files.block_in(files.read(path))
        return files.block_in(files.read(path)) if os.access(path, os.X_OK) else None

    return {
        hook: lines(hook)
        for hook in (scripts.WITNESS_HOOKS if lines("post-commit") else scripts.SHARED_HOOKS)
    }


def _share_folder(plan: Plan, repo: Repository, folder: Path, spool: str) -> None:
    spare = repo.marker.with_name(REF_HOOK)
    lines = {
        hook: scripts.shared(hook, spool, os.path.relpath(spare, folder)) for hook in scripts.SHARED_HOOKS
    }
    plan.write(spare, scripts.SHEBANG + files.block(lines[REF_HOOK]), "a spare copy of that hook", mode=0o755)
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        if path.name not in lines:
            _take_from_hook(plan, path)
    for hook, ours in lines.items():
        _add_to_hook(plan, folder / hook, ours)


def _leave_folders(plan: Plan, repo: Repository) -> None:
    for folder in {files.real(repo.common_dir / "hooks"), files.real(repo.hooks_folder())}:
        if folder.is_dir() and folder.is_relative_to(repo.common_dir):
            files.check_within(folder.with_name(ASIDE_FOLDER), repo.common_dir)
            # Every file, since a hook manager may have renamed ours to `post-rewrite.legacy`.
            for path in sorted(folder.iterdir()):
                _take_from_hook(plan, path)
            if (aside := folder.with_name(ASIDE_FOLDER)).is_dir():
                plan.step(
                    aside, "remove", "held the hooks that we chained to", partial(_clear, aside, folder)
                )


def _add_to_hook(plan: Plan, path: Path, lines: str) -> None:
    text = files.read(path)
    inside = None if path.is_symlink() else files.block_in(text)
    if inside is not None:
        lines += _run_aside(path.name) if ASIDE_FOLDER in inside else ""
        plan.write(path, files.with_block(text or "", lines), "record commits", mode=_runnable(path))
        return
    plan.note_existing(path)
    shebang = _SHELL_SCRIPT.match(text or "")
    if not os.path.lexists(path):
        plan.write(path, scripts.SHEBANG + files.block(lines), "record commits", mode=0o755)
    elif text and shebang and not path.is_symlink() and os.access(path, os.X_OK):
        plan.write(
            path,
            shebang[0] + files.block(lines) + text[shebang.end() :],
            "record commits, then run as before",
        )
    else:
        script = scripts.SHEBANG + files.block(lines + _run_aside(path.name))
        what = f"record commits, then run the present hook, which moves to {ASIDE_FOLDER}/"
        plan.step(path, "change", what, lambda: _set_aside(path, script))


def _runnable(path: Path) -> int | None:
    return None if os.access(path, os.X_OK) else 0o755


def _run_aside(hook: str) -> str:
    return (
        f'earlier="$(dirname "$0")/../{ASIDE_FOLDER}/{hook}"\n'
        'if [ -x "$earlier" ]; then exec "$earlier" "$@"; fi\n'
    )


def _set_aside(path: Path, script: str) -> None:
    """The hook keeps its name and depth, and finds its neighbours through links."""
    aside = path.parent.with_name(ASIDE_FOLDER)
    aside.mkdir(exist_ok=True)
    for neighbour in path.parent.iterdir():
        wanted = neighbour.name not in scripts.SHARED_HOOKS and neighbour.suffix != ".sample"
        if wanted and not os.path.lexists(aside / neighbour.name):
            (aside / neighbour.name).symlink_to(Path("..", path.parent.name, neighbour.name))
    path.replace(aside / path.name)
    files.write_through_link(path, os.fsencode(script), 0o755)


def _take_from_hook(plan: Plan, path: Path) -> None:
    text = None if path.is_symlink() else files.read(path)
    if text is None or (inside := files.block_in(text)) is None:
        return
    rest = files.without_block(text)
    moved = re.search(rf"{ASIDE_FOLDER}/([\w-]+)", inside)
    earlier = path.parent.with_name(ASIDE_FOLDER) / moved[1] if moved else None
    if earlier and os.path.lexists(earlier) and rest == scripts.SHEBANG:
        plan.step(path, "change", "put the earlier hook back", lambda: os.replace(earlier, path))
    elif moved:
        # Lines were added to our stand-in, so it stays, and keeps running the earlier hook.
        plan.write(path, files.replace_block(text, _run_aside(moved[1])), "stop recording commits")
    else:
        plan.leave(path, rest, "stop recording commits", empty=scripts.SHEBANG)


def _clear(aside: Path, folder: Path) -> None:
    """The hooks that were set aside go once no stand-in runs any of them."""
    if not any(f"/{ASIDE_FOLDER}/" in (files.read(path) or "") for path in folder.glob("*")):
        shutil.rmtree(aside)


def _chain_folder(repo: Repository) -> Path:
    return repo.marker.with_name(CHAIN_FOLDER)


def _add_chain(plan: Plan, repo: Repository, theirs: Path, spool: str) -> None:
    folder = _chain_folder(repo)
    wanted = {hook: scripts.chain(hook, spool) for hook in scripts.CHAINED_HOOKS}
    unwanted = []
    for hook in (*scripts.FREQUENT_HOOKS, *scripts.REPLACING_HOOKS):
        wanted[hook + scripts.DORMANT] = scripts.chain(hook, spool)
        if (theirs / hook).exists():
            wanted[hook] = scripts.chain(hook, spool)
        else:
            unwanted.append(folder / hook)
    if any(files.read(folder / hook) != script for hook, script in wanted.items()):
        action = "change" if folder.exists() else "create"
        plan.step(
            folder,
            action,
            f"record commits, then run the hooks in {theirs}",
            lambda: scripts.write_hooks(folder, wanted),
        )
    for path in unwanted:
        plan.remove(path, "the repository has no such hook")
    _include(plan, repo, {"core.hooksPath": str(folder)})


def _remove_chain(plan: Plan, repo: Repository) -> None:
    if (folder := _chain_folder(repo)).is_dir():
        plan.step(folder, "remove", "our hooks", lambda: shutil.rmtree(folder))


def _include(plan: Plan, repo: Repository, settings: dict[str, str]) -> None:
    """The path is absolute, so that in a moved repository git does not look for hooks at the old place."""
    included, text = repo.marker.with_name("config"), ""
    files.check_within(repo.common_dir / "config", repo.common_dir)
    for key, value in settings.items():
        section, *named, name = key.split(".")
        text += f"[{' '.join([section, *map(_quoted, named)])}]\n\t{name} = {_quoted(value)}\n"
    plan.write(included, text, "tell git of our hooks")
    # Git adds a later include to our section, and a later section can end up between our marks.
    others = _others_in(files.block_in(files.read(repo.common_dir / "config")) or "").removeprefix(
        "[include]\n"
    )
    lines = f"[include]\n\tpath = {_quoted(str(included))}\n{others}"
    plan.put_block(repo.common_dir / "config", lines, "include that file")


def _others_in(inside: str) -> str:
    theirs = re.sub(r"(?m)^\tpath = .*/turfwatch/config\"\n", "", inside)
    return re.sub(r"\A\[include\]\n(?=\[|\Z)", "", theirs)


def _remove_include(plan: Plan, repo: Repository) -> None:
    config = repo.common_dir / "config"
    text = files.read(config) or ""
    if (inside := files.block_in(text)) is not None:
        files.check_within(config, repo.common_dir)
        plan.write(config, files.replace_block(text, _others_in(inside)), "stop including our configuration")
    plan.remove(repo.marker.with_name("config"), "told git of our hooks")
    _remove_chain(plan, repo)


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
