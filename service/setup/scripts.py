"""The shell text of our git hooks."""

import os
import shlex
from pathlib import Path

from ...intake.marks import CHAIN_FOLDER
from .files import block, write_atomically
from .launcher import hook_words

SHEBANG = "#!/bin/sh\n"

WITNESS_HOOKS = ("prepare-commit-msg", "post-commit", "post-rewrite", "post-merge", "post-applypatch")
"""`--no-verify` skips none of these."""
CHAINED_HOOKS = (
    *WITNESS_HOOKS,
    *("applypatch-msg", "pre-applypatch", "pre-commit", "pre-merge-commit", "commit-msg", "pre-rebase"),
    *("post-checkout", "pre-push", "pre-auto-gc", "post-index-change", "reference-transaction"),
    *("sendemail-validate", "pre-receive", "update", "post-receive", "post-update"),
    *("p4-changelist", "p4-prepare-changelist", "p4-post-changelist", "p4-pre-submit"),
)
REPLACING_HOOKS = ("push-to-checkout", "proc-receive")
"""These take over a job of git's by merely existing."""

_LFS_PUSH = 'if [ -d "$(git rev-parse --git-common-dir)/lfs/objects" ]; then exec git lfs pre-push "$@"; fi\n'
"""Git LFS installs its hook when it is first used, but not over ours. Without it, a push uploads no large file."""


def witness(hook: str, spool: str) -> str:
    """Lines that run our hook, and leave the input and the exit status to the lines that follow."""
    command = f'{shlex.join([*hook_words(spool), "git", hook])} "$@" >/dev/null 2>&1 || true'
    # The variable stops a second record when a chain of ours leads to a hook that has these lines too.
    unseen = '[ "${TURFWATCH_SEEN-}" = "$PPID" ] ||'
    if hook != "post-rewrite":
        return f"{unseen} {command}\n"
    return (
        "turfwatch_input=$(cat)\n"
        f"{unseen} printf '%s\\n' \"$turfwatch_input\" | {command}\n"
        "exec <<TURFWATCH_INPUT\n$turfwatch_input\nTURFWATCH_INPUT\n"
    )


def chain(hook: str, spool: str, first: str = "") -> str:
    """A hook that does our part, and then becomes the hook that git would have run without us."""
    ours = witness(hook, spool) + 'export TURFWATCH_SEEN="$PPID"\n' if hook in WITNESS_HOOKS else ""
    return SHEBANG + block(f"""\
{ours}{first}folder=
while IFS= read -r line; do
    case $line in */{CHAIN_FOLDER} | .end) ;; *) folder=$line/ ;; esac
done <<SETTINGS
$(git config --type=path --get-all core.hooksPath; echo .end)
SETTINGS
if [ -z "$folder" ]; then
    if [ -z "${{GIT_DIR-}}" ] && [ -d .git ]; then folder=.git/hooks/
    else folder=$(git rev-parse --git-common-dir)/hooks/; fi
fi
if [ -f "${{folder}}{hook}" ] && [ -x "${{folder}}{hook}" ]; then exec "${{folder}}{hook}" "$@"; fi
{_LFS_PUSH * (hook == "pre-push")}""")


def write_hooks(folder: Path, hooks: dict[str, str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for hook, script in hooks.items():
        write_atomically(folder / hook, os.fsencode(script), 0o755)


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
