"""The shell text of our git hooks.

Git runs two hooks for each commit that a rebase replays, so there the shell leaves before Python starts.
`post-rewrite` lists those commits at the end.
"""

import os
import shlex
from pathlib import Path

from ...intake.marks import CHAIN_FOLDER, CONFIGURED_HOOK, REF_HOOK
from .files import block, write_through_link
from .launcher import hook_words

SHEBANG = "#!/bin/sh\n"

SHARED_HOOKS = (REF_HOOK, "post-rewrite", "pre-rebase", "prepare-commit-msg")
"""Those that we add to a repository's own folder. Git LFS refuses to share `post-commit` and `post-merge`."""
WITNESS_HOOKS = ("prepare-commit-msg", "post-commit", "post-rewrite", "post-merge", "post-applypatch")
"""Those that record where no folder is shared. `--no-verify` skips none of these."""
CHAINED_HOOKS = (
    *WITNESS_HOOKS,
    *("applypatch-msg", "pre-applypatch", "pre-commit", "pre-merge-commit", "commit-msg", "pre-rebase"),
    *("post-checkout", "pre-push", "pre-auto-gc", "sendemail-validate"),
    *("pre-receive", "update", "post-receive", "post-update"),
    *("p4-changelist", "p4-prepare-changelist", "p4-post-changelist", "p4-pre-submit"),
)
FREQUENT_HOOKS = (REF_HOOK, "post-index-change")
"""Git runs these many times for one command."""
REPLACING_HOOKS = ("push-to-checkout", "proc-receive")
"""These take over a job of git's by merely existing."""
DORMANT = ".dormant"
"""Ends the name of a chained hook that is linked into place once the repository has such a hook."""

_GIT_DIR = "${GIT_DIR:-.git}"
# `git commit` exports the author's date, also when it is run by hand in a paused rebase. A replay does not.
_REPLAYING = (
    f'{{ [ -z "${{GIT_AUTHOR_DATE-}}" ] && {{ [ -e "{_GIT_DIR}/rebase-apply/rebasing" ] ||\n'
    f'    {{ [ -d "{_GIT_DIR}/rebase-merge" ] && [ ! -e "{_GIT_DIR}/rebase-merge/stopped-sha" ]; }}; }}; }}'
)


def witness(hook: str, spool: str) -> str:
    """Lines that run our hook, and leave the input and the exit status to the lines that follow."""
    command = f'{shlex.join([*hook_words(spool), "git", hook])} "$@" >/dev/null 2>&1 || true'
    # The variable stops a second record when a chain of ours leads to a hook that has these lines too.
    seen = '[ "${TURFWATCH_SEEN-}" = "$PPID" ]'
    if hook not in ("post-rewrite", REF_HOOK):
        return f"{seen} || {_REPLAYING} ||\n    {command}\n"
    wanted, lines = "true", "*"
    if hook == REF_HOOK:
        wanted, lines = f'[ "${{1-}}" = committed ] && ! {_REPLAYING}', '*" HEAD"* | *" refs/heads/"*'
    return f"""\
if ! {seen} && {wanted}; then
    turfwatch_input=$(cat)
    case $turfwatch_input in {lines})
        printf '%s\\n' "$turfwatch_input" | {command}
    esac
    exec <<TURFWATCH_INPUT
$turfwatch_input
TURFWATCH_INPUT
fi
"""


def shared(hook: str, spool: str, spare: str) -> str:
    """Our lines in one of the `SHARED_HOOKS`. `spare` is a copy of our `REF_HOOK`, by its path from their folder.

    That hook would run ten times for each commit of a rebase. So it is taken away as a rebase starts, unless
    somebody has added to it, and is put back at the end, or before any other commit.
    """
    ours, copy = f'"${{0%/*}}/{REF_HOOK}"', f'"${{0%/*}}"/{shlex.quote(spare)}'
    put_back = f"{{ cp {copy} {ours}.$$ && mv {ours}.$$ {ours}; }} 2>/dev/null || true\n"
    match hook:
        case "pre-rebase":
            return f"{{ cmp -s {copy} {ours} && rm -f {ours}; }} 2>/dev/null || true\n"
        case "prepare-commit-msg":
            return f"[ -e {ours} ] || {_REPLAYING} ||\n    {put_back}"
        case "post-rewrite":
            return f"[ -e {ours} ] || {put_back}{witness(hook, spool)}"
        case _:
            return witness(hook, spool)


def configured(hooks: dict[str, str]) -> dict[str, str]:
    """The settings with which git 2.54 and later runs these lines for each hook, beside any other hooks."""
    settings = {}
    for hook, lines in hooks.items():
        settings[f"hook.{CONFIGURED_HOOK}{hook}.event"] = hook
        # Git adds the hook's arguments to the end.
        settings[f"hook.{CONFIGURED_HOOK}{hook}.command"] = f"turfwatch() {{\n{lines}}}; turfwatch"
    return settings


def chain(hook: str, spool: str, first: str = "") -> str:
    """A hook that does our part, and then becomes the hook that git would have run without us."""
    ours = witness(hook, spool) if hook in WITNESS_HOOKS else ""
    # LFS installs its hooks on first use, but not over ours. Without them a push uploads no large file.
    large_files = f"""\
if [ ! -e "${{folder}}pre-push" ] && ! {_REPLAYING} &&
    [ -d "$(git rev-parse --git-common-dir)/lfs/objects" ]; then
    git -c core.hooksPath="$folder" lfs update </dev/null >/dev/null 2>&1
    {'[ -e "${folder}pre-push" ] || exec git lfs pre-push "$@"' if hook == "pre-push" else ":"}
fi
"""
    return SHEBANG + block(f"""\
{ours}export TURFWATCH_SEEN="$PPID"
{first}folder=
remembered={_GIT_DIR}/rebase-merge/{CHAIN_FOLDER}
if [ -s "$remembered" ]; then IFS= read -r folder <"$remembered"; else
    while IFS= read -r line; do
        case $line in */{CHAIN_FOLDER} | .end) ;; *) folder=$line/ ;; esac
    done <<SETTINGS
$(git config --type=path --get-all core.hooksPath; echo .end)
SETTINGS
    if [ -z "$folder" ]; then
        if [ -z "${{GIT_DIR-}}" ] && [ -d .git ]; then folder=.git/hooks/
        else folder=$(git rev-parse --git-common-dir)/hooks/; fi
    fi
    if [ -d "${{remembered%/*}}" ]; then printf '%s\\n' "$folder" >"$remembered"; fi
fi
for name in {" ".join((*FREQUENT_HOOKS, *REPLACING_HOOKS))}; do
    if [ -x "$folder$name" ] && [ ! -e "${{0%/*}}/$name" ] && [ -e "${{0%/*}}/$name{DORMANT}" ]; then
        ln "${{0%/*}}/$name{DORMANT}" "${{0%/*}}/$name" 2>/dev/null
    fi
done
{large_files if hook in ("pre-push", "post-commit") else ""}\
if [ -f "${{folder}}{hook}" ] && [ -x "${{folder}}{hook}" ]; then exec "${{folder}}{hook}" "$@"; fi
""")


def git_wrapper(setting: int) -> str:
    """Stands for `git` in a session whose environment sets `core.hooksPath`, as the setting of this number.

    Only commands that can make a commit need our hooks. From the others the setting is hidden, so that
    LFS, pre-commit and lefthook find the repository's own folder and install there.
    """
    return f"""{SHEBANG}\
skip=
for word do
    if [ -n "$skip" ]; then skip=; continue; fi
    case $word in
        -C | -c | --git-dir | --work-tree | --namespace | --config-env) skip=1 ;;
        -*) ;;
        add | branch | checkout | clone | config | diff | fetch | gc | lfs | log | ls-files | push | reset | \\
            restore | rev-parse | show | stash | status | submodule | switch | tag | update-ref | worktree)
            {hiding(setting)}            break ;;
        *) break ;;
    esac
done
set -f; IFS=:
for folder in $PATH; do
    if [ -f "$folder/git" ] && [ -x "$folder/git" ] && [ ! -d "$folder/../{CHAIN_FOLDER}" ]; then
        exec "$folder/git" "$@"
    fi
done
echo "git: command not found" >&2
exit 127
"""


def hiding(setting: int) -> str:
    """A line that hides our `core.hooksPath` in the environment from all that is started after it."""
    key = f"GIT_CONFIG_KEY_{setting}"
    return f'if [ "${{{key}-}}" = core.hooksPath ]; then export {key}=turfwatch.hooksPath; fi\n'


def write_hooks(folder: Path, hooks: dict[str, str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for hook, script in hooks.items():
        write_through_link(folder / hook, os.fsencode(script), 0o755)


def trailers(agent: str, session: str, email: str) -> str:
    """Lines for `prepare-commit-msg` and `commit-msg` that add our trailers.

    Not to an empty message, which must still abort the commit, and not to someone else's commit that
    is being amended, picked or rebased.
    """
    added = shlex.join(["--trailer", f"Agent-Name: {agent}", "--trailer", f"Agent-Session: {session}"])
    return f"""\
state=$(git rev-parse --git-dir)
if [ "${{2-}}" = message ]; then said=$(git stripspace <"$1")
else said=$(sed '/^. -* >8 -*$/,$d' "$1" | git stripspace --strip-comments); fi
if [ -n "$said" ] && [ "${{2-}}" != template ] && [ "${{GIT_AUTHOR_EMAIL-}}" = {shlex.quote(email)} ] &&
    [ ! -e "$state/CHERRY_PICK_HEAD" ] && [ ! -d "$state/rebase-merge" ]; then
    [ -z "$(tail -c 1 "$1")" ] || echo >>"$1"
    git interpret-trailers --in-place --no-divider --if-exists doNothing {added} "$1"
fi
"""
