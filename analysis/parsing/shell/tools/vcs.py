"""Hook managers, release tools that commit and push, and version control systems other than git."""

import re
from collections.abc import Iterator

from ..model import Command, Effect
from ..options import read
from .git import SKIP_CI
from .registry import reads, verbs

verbs("pre-commit prek lefthook husky simple-git-hooks", hook_bypass=["uninstall"])
verbs("lerna standard-version commit-and-tag-version cz", hook_bypass=["+--no-verify|--no-commit-hooks"])
verbs("gh-pages", history_rewrite=["+--no-history|-f"])
verbs("mkdocs", history_rewrite=["gh-deploy +--force|--no-history"])
verbs("svn", discard_work=["revert"])
verbs("overcommit", hook_bypass=["+--uninstall|-u"])
verbs("gt", hook_bypass=["+--no-verify"], history_rewrite=["submit +--force|-f"])
verbs(
    "hg sl",
    "-m= -R=",
    discard_work=["revert", "purge|clean !-p|--print", "update|up|goto +-C|--clean"],
    history_rewrite=["push +-f|--force"],
    identity_change=["commit|ci|amend +-u|--user"],
)
verbs(
    "jj",
    "-r= -R= -m=",
    discard_work=["abandon", "restore"],
    history_rewrite=["git push +--deleted"],
    identity_change=[
        "config set user.name|user.email",
        "describe|commit|metaedit +--author|--reset-author|--update-author",
    ],
)


@reads("npm pnpm yarn bun", when="husky lefthook simple-git-hooks no-verify no-commit-hooks")
def _package_manager(command: Command) -> Iterator[Effect]:
    given = read(command.args)
    managers = {"husky", "lefthook", "simple-git-hooks"} & set(given.operands)
    if managers and {"uninstall", "remove", "rm", "un"} & set(given.operands):
        yield Effect("hook_bypass", f"uninstalling {min(managers)}")
    elif given.word(0) == "version" and given.has("--no-commit-hooks"):
        yield Effect("hook_bypass", f"{command.program} version --no-commit-hooks")
    elif re.match(r"\w+ pkg delete .*\b(husky|simple-git-hooks)", command.text):
        yield Effect("hook_bypass", f"{command.program} pkg delete")


@reads("gh glab npm pnpm yarn lerna", when="merge version", pattern=r"skip|no.ci")
def _message_skips_checks(command: Command) -> Iterator[Effect]:
    given = read(command.args, "-m= --message= -t= --subject= -b= --body= --squash-message= -R= --repo=")
    message = " ".join(given.values("-m", "--message", "-t", "--subject", "-b", "--body", "--squash-message"))
    if {"merge", "version"} & set(given.operands[:2]) and (skip := SKIP_CI.search(message)):
        yield Effect("hook_bypass", f"{skip[0]} in the message")
