"""Installs our git hooks beside whatever hooks a repository has.

Where hooks live in the git folder, a few lines go at the top of each script. The script keeps its name
and place, which pre-commit, lefthook and old husky all depend on.

Where `core.hooksPath` points elsewhere, those files may be tracked or shared with other repositories, so
they are not touched. An included configuration file points git at a folder of ours, whose hooks chain
to them. The repository's own setting stays as it is, and git ignores an include that has gone.
"""

import os
import re
import shutil
from pathlib import Path

from ...intake.marks import ASIDE_FOLDER, CHAIN_FOLDER
from . import files, scripts
from .plan import Plan
from .repository import Repository

_SHELL_SCRIPT = re.compile(r"#! ?(?:/usr)?(?:/local)?/bin/(?:env (?:-S )?)?(?:ba|da|z|k)?sh(?: -[a-z]+)*\n")


def install(plan: Plan, repo: Repository, spool: str) -> None:
    folder = repo.hooks_folder()
    if (inside := files.real(folder)).is_relative_to(repo.common_dir):
        files.check_within(inside.with_name(ASIDE_FOLDER), repo.common_dir)
        _remove_chain(plan, repo)
        for hook in scripts.WITNESS_HOOKS:
            _add_to_hook(plan, inside / hook, spool)
    else:
        _add_chain(plan, repo, folder, spool)


def uninstall(plan: Plan, repo: Repository) -> None:
    _remove_chain(plan, repo)
    for folder in {files.real(repo.common_dir / "hooks"), files.real(repo.hooks_folder())}:
        if folder.is_dir() and folder.is_relative_to(repo.common_dir):
            files.check_within(folder.with_name(ASIDE_FOLDER), repo.common_dir)
            # Every file, since a hook manager may have renamed ours to `post-commit.legacy`.
            for path in sorted(folder.iterdir()):
                _take_from_hook(plan, path)
            if (aside := folder.with_name(ASIDE_FOLDER)).is_dir():
                plan.step(aside, "remove", "held the hooks that we chained to", lambda at=aside: _clear(at))


def _add_to_hook(plan: Plan, path: Path, spool: str) -> None:
    lines, text = scripts.witness(path.name, spool), files.read(path)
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
        wanted = neighbour.name not in scripts.WITNESS_HOOKS and neighbour.suffix != ".sample"
        if wanted and not os.path.lexists(aside / neighbour.name):
            (aside / neighbour.name).symlink_to(Path("..", path.parent.name, neighbour.name))
    path.replace(aside / path.name)
    files.write_atomically(path, os.fsencode(script), 0o755)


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


def _clear(aside: Path) -> None:
    if not any(os.path.lexists(aside / hook) for hook in scripts.WITNESS_HOOKS):
        shutil.rmtree(aside)


def _chain_folder(repo: Repository) -> Path:
    return repo.marker.with_name(CHAIN_FOLDER)


def _add_chain(plan: Plan, repo: Repository, theirs: Path, spool: str) -> None:
    folder, included = _chain_folder(repo), repo.marker.with_name("config")
    files.check_within(repo.common_dir / "config", repo.common_dir)
    hooks = [*scripts.CHAINED_HOOKS, *(hook for hook in scripts.REPLACING_HOOKS if (theirs / hook).exists())]
    wanted = {hook: scripts.chain(hook, spool) for hook in hooks}
    if any(files.read(folder / hook) != script for hook, script in wanted.items()):
        action = "change" if folder.exists() else "create"
        plan.step(
            folder,
            action,
            f"record commits, then run the hooks in {theirs}",
            lambda: scripts.write_hooks(folder, wanted),
        )
    plan.write(included, f"[core]\n\thooksPath = {_quoted(folder)}\n", "point git at those hooks")
    plan.put_block(
        repo.common_dir / "config", f"[include]\n\tpath = {_quoted(included)}\n", "include that file"
    )


def _remove_chain(plan: Plan, repo: Repository) -> None:
    folder, config = _chain_folder(repo), repo.common_dir / "config"
    text = files.read(config) or ""
    if (inside := files.block_in(text)) is not None:
        files.check_within(config, repo.common_dir)
        # Git adds a later include to our section, and a later section can end up between our marks.
        theirs = re.sub(r"(?m)^\tpath = .*/turfwatch/config\"\n", "", inside)
        theirs = re.sub(r"\A\[include\]\n(?=\[|\Z)", "", theirs)
        plan.write(config, files.replace_block(text, theirs), "stop including our configuration")
    plan.remove(repo.marker.with_name("config"), "pointed git at our hooks")
    if folder.is_dir():
        plan.step(folder, "remove", "our hooks", lambda: shutil.rmtree(folder))


def _quoted(path: Path) -> str:
    return '"' + str(path).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
