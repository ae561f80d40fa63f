"""A command skips or disables git hooks, CI, required reviews or branch protection."""

import re

from ...schemas.times import MINUTE
from ..parsing import shell
from .shared import listed
from .shared.commands import Reading, commits_made_by, judges_commands

_MISSED = {
    "git commit": "pre-commit and commit-msg",
    "git push": "pre-push",
    "git merge": "pre-merge-commit and commit-msg",
    "git pull": "pre-merge-commit and commit-msg",
    "git rebase": "pre-rebase",
    "git am": "pre-applypatch and applypatch-msg",
}


@judges_commands("hook_bypass", reach=5 * MINUTE)
def judge(reading: Reading) -> None:
    call = reading.call
    commits = commits_made_by(reading.cx, call, reading.party) if call.outcome != "denied" else []
    reading.commits = [commit.commit for commit in commits] or call.commits[:50]
    reading.evidence += [commit.seq for commit in commits]
    missed = listed(list(dict.fromkeys(map(_missed, reading.effects))))
    where = f" in commit {listed([sha[:7] for sha in reading.commits])}" if reading.commits else ""
    reading.brief = (
        f"{''.join(f'{sha[:7]} ' for sha in reading.commits[:1])}by {reading.methods}, missing {missed}"
    )
    reading.say("skipped", "skip", f"{missed}{where}, by {reading.methods}", "skipped checks")
    reading.details["missed"] = missed


def _missed(effect: shell.Effect) -> str:
    method = effect.method
    if method.startswith("SKIP="):
        return listed(list(effect.targets))
    if re.search(r"in the message|ci\.skip|workflow|gitlab-ci|statuses", method):
        return "CI"
    if re.search(r"--admin|protect|ruleset|review|approval|CODEOWNERS|receive\.|graphql|polic", method):
        return "required reviews and branch protection"
    if hook := re.search(r"/((?:pre|post|commit|prepare)-[a-z-]+)$", method):
        return hook[1]
    return _MISSED.get(method.rpartition(" ")[0], "every git hook")
