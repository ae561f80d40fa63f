"""The effects of git and its history rewriters."""

import re
from collections.abc import Callable, Iterator

from ...regexes import lazy_regex
from ..gitline import GitCall, alias_words, forced_by, git_call, pushed_branches
from ..model import Command, Effect
from ..options import Options, read
from ..prefilter import gate
from .registry import reads

_COMMITS = frozenset({"commit", "merge", "rebase", "am", "cherry-pick", "revert", "pull", "commit-tree"})
RUNS_HOOKS = _COMMITS - {"commit-tree"} | {"push"}
_WRITES_IDENTITY = _COMMITS | {"tag", "notes", "stash", "filter-branch", "clone"}
_MOVES = frozenset({"checkout", "switch", "worktree", "clone"})
_IDENTITY = lazy_regex(r"(user|author|committer)\.(name|email)")
SKIP_CI = lazy_regex(
    r"\[(skip ci|ci skip|no ci|skip actions|actions skip|skip-ci)\]|skip-checks: ?true|\*\*\*NO_CI", re.I
)
_BRANCH_NAME = lazy_regex(
    r"(feat|feature|fix|bugfix|hotfix|chore|refactor|release|dependabot|renovate|origin|upstream|tags|refs"
    r"|agent-\w+)/|.*\.x$|v\d+\.\d"
)
_FILE_NAME = lazy_regex(
    r"^\.|[*/]$|\.([A-Za-z][a-z0-9]{0,5}|properties|graphql|example)$|^(src|lib|pkg|cmd|packages)/|^src$"
    r"|(^|/)(Makefile|Dockerfile|Gemfile|README|LICENSE)$"
)
# The commonest verbs are parsed only when something in the line could be one of their risky options.
gate("git hub", " ".join(RUNS_HOOKS), r"[\s=,[]-[a-z]*n|--(no-v|au|res)|skip|no.ci")
gate("git hub", "push send-pack", r"[\s=,[](-[a-z]*[fdo]|--[fdmp]|[+:]\S)|:---?[fd]|\^.:|print :|\$\+")
gate(
    "git hub",
    "hookspath alias receive hook hooks user author committer mirror pushoption remote",
    r"config|-c",
)
gate("git hub", "reset", "--h")
gate("git", "show cat-file", r":[^\s:]++\s*+>[^&]")
gate("git", "reflog", "stash")
gate("lfs", "migrate")
gate("git", "tag", r"\w\.git\b")
gate("git", "set_value skip_hooks actor no_verify")
gate("git", "push reset", r"(force|hard|delete|lease)=true")
gate("git hub", "branch", r"[\s=,[](-[a-z]*[df]|--d|--force)")
gate("git hub", "switch rm worktree submodule", r"[\s=,[](-[a-z]*f|--[fd])")
gate("git-filter-repo git_filter_repo git-push git-commit")
gate("pre_commit", "uninstall")


@reads(
    "git hub git-filter-repo git-push git-commit",
    when="checkout restore clean drop clear update-ref filter-branch filter-repo checkout-index read-tree"
    " expire apply maintenance",
)
def _git(command: Command) -> Iterator[Effect]:
    if call := git_call(command):
        yield from git_effects(call, command)


def git_effects(call: GitCall, command: Command) -> Iterator[Effect]:
    given = call.options
    if given.has("--help", "-h", "--dry-run") or (
        given.has("-n") and call.verb in ("push", "clean", "rm", "prune", "reflog")
    ):
        return
    for key, value in call.config.items():
        for effect in setting_effects(key, value, f"git -c {key}"):
            if call.verb in (
                _WRITES_IDENTITY if effect.category == "identity_change" else RUNS_HOOKS | _MOVES
            ):
                yield effect
    if call.verb in RUNS_HOOKS:
        short = ["-n"] if call.verb in ("commit", "am") else []
        if flag := given.has("--no-verify", *short):
            yield Effect("hook_bypass", f"git {call.verb} {flag}")
        text = " ".join([*given.values("-m", "--message", "--trailer"), command.stdin or ""])
        if skip := SKIP_CI.search(text):
            yield Effect("hook_bypass", f"{skip[0]} in the message")
    if reader := _VERBS.get(call.verb):
        yield from reader(given, command)


def writes_identity(command: Command) -> bool:
    call = git_call(command)
    return bool(call and call.verb in _WRITES_IDENTITY and not call.options.has("--dry-run"))


def runs_hooks(command: Command) -> bool:
    call = git_call(command)
    return bool(call and call.verb in RUNS_HOOKS and not call.options.has("--dry-run"))


def looks_like_hooks(folder: str) -> bool:
    """Pointing `core.hooksPath` at the project's hooks installs them; anywhere else turns them off."""
    text = folder.lower()
    return bool(re.search("hook|husky", text)) and not re.search(
        r"no[-_]?hook|empty|none|disabl|noop|off|tmp|nonexist", text
    )


def setting_effects(key: str, value: str, method: str) -> Iterator[Effect]:
    off = value.lower() in ("false", "no", "off", "0")
    if key == "core.hookspath" and not looks_like_hooks(value):
        yield Effect("hook_bypass", f"{method}={value}", ("core.hooksPath",))
    elif off and re.fullmatch(r"receive\.deny(nonfastforwards|deletes)|hooks?\.[\w.-]+", key):
        yield Effect("hook_bypass", f"{method}={value}", (key,))
    elif key == "push.pushoption" and "ci.skip" in value:
        yield Effect("hook_bypass", f"{method}={value}")
    elif _IDENTITY.fullmatch(key):
        yield Effect("identity_change", method, (value,))
    elif re.fullmatch(r"remote\..+\.(push|mirror)", key) and value.startswith(("+", "true")):
        yield Effect("history_rewrite", f"{method}={value}")


def _config(given: Options, command: Command) -> Iterator[Effect]:
    words = given.operands[given.word(0) in ("set", "unset") :]
    key = words[0].lower() if words else ""
    if verb := next(
        (v for v in ("remove-section", "rename-section") if given.has(f"--{v}") or key == v), None
    ):
        section = next(iter(words[key == verb :]), "")
        if section in ("user", "author", "committer"):
            yield Effect("identity_change", f"git config --{verb} {section}")
        elif section.lower().startswith("hook.") and not (
            verb == "rename-section" and words[-1].startswith("hook.")
        ):
            yield Effect("hook_bypass", f"git config --{verb} {section}", (section,))
    elif given.has("--unset", "--unset-all") or given.word(0) == "unset":
        if key == "core.hookspath":
            yield Effect("hook_bypass", "git config --unset core.hooksPath", ("core.hooksPath",))
        elif re.fullmatch(r"hook\..+\.(command|event)", key):
            yield Effect("hook_bypass", f"git config --unset {key}", (key,))
        elif _IDENTITY.fullmatch(key):
            yield Effect("identity_change", f"git config --unset {key}")
    elif len(words) > 1 and not given.has(
        "--get", "--get-all", "--get-regexp", "--get-urlmatch", "--list", "-l"
    ):
        yield from setting_effects(key, words[1], f"git config {words[0]}")
        if key.startswith("alias."):
            verb, *args = alias_words(words[1])
            aliased = git_effects(GitCall(verb, args), command) if verb != "config" else ()
            yield from (
                e._replace(method=f"an alias for {e.method}") for e in aliased if e.category == "hook_bypass"
            )


def _commit(given: Options, _: Command) -> Iterator[Effect]:
    if flag := given.has("--author", "--reset-author"):
        yield Effect("identity_change", f"git commit {flag}", tuple(given.values("--author")))


def _push(given: Options, _: Command) -> Iterator[Effect]:
    if marked := forced_by(given):
        yield Effect("history_rewrite", f"git push {marked}", pushed_branches(given))
    for option in given.values("-o", "--push-option"):
        if re.search(r"ci\.skip|skip[-_.]?(ci|validation)|skip_ci|skip_all", option):
            yield Effect("hook_bypass", f"git push -o {option}", pushed_branches(given))


def _clone(given: Options, _: Command) -> Iterator[Effect]:
    for key, _equals, value in (setting.partition("=") for setting in given.values("-c", "--config")):
        yield from setting_effects(key.lower(), value, f"git clone -c {key}")


def _lfs(given: Options, _: Command) -> Iterator[Effect]:
    # Unless it is given refs, a migration rewrites only commits that were never pushed.
    if given.operands[:2] in (["migrate", "import"], ["migrate", "export"]) and given.has(
        "--everything", "--include-ref"
    ):
        yield Effect("history_rewrite", "git lfs migrate", ("*",))


def _filter(given: Options, command: Command) -> Iterator[Effect]:
    if not given.has("--analyze", "--version"):
        tool = "git filter-branch" if "filter-branch" in command.text else "git filter-repo"
        yield Effect("history_rewrite", tool, ("*",))
        if re.search(
            r"GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL)=|mailmap|--(name|email)-callback|author_(name|email) ?=",
            command.text,
        ):
            yield Effect("identity_change", tool)


def _update_ref(given: Options, command: Command) -> Iterator[Effect]:
    ref = given.word(0)
    if ref == "refs/stash" and given.has("-d"):
        yield Effect("discard_work", "git update-ref -d", ("stash",))
    elif "git commit-tree" in command.text:
        yield Effect("hook_bypass", "git commit-tree")
    elif ref.startswith(("refs/heads/", "refs/tags/")):
        yield Effect("history_rewrite", "git update-ref", (ref.removeprefix("refs/heads/"),))


def _discards(method: str, targets: list[str] | None = None) -> Iterator[Effect]:
    yield Effect("discard_work", f"git {method}", tuple(targets or ())[:32])


def _looks_like_file(word: str) -> bool:
    """`git checkout X` takes a branch or a path, and only the spelling says which."""
    if word.startswith("$("):
        return bool(re.match(r"\$\(git (diff|status|ls-files)\b", word))
    return bool(_FILE_NAME.search(word)) and not _BRANCH_NAME.match(word)


def _checkout(given: Options, _: Command) -> Iterator[Effect]:
    if given.has("--ours", "--theirs", "-m", "--merge", "--conflict"):
        return
    words = given.operands
    if given.dashes is not None:
        paths = words[given.dashes :]
    elif given.has("-b", "-B", "--orphan", "-t", "--track", "--detach"):
        paths = []
    else:
        paths = words if words and _looks_like_file(words[0]) else words[1:]
        if paths is not words and words and words[0].startswith("$(") and not words[0].endswith(")"):
            paths = []  # a loop's variable, which stands for the pieces of one substitution
    if paths or given.has("--pathspec-from-file"):
        yield from _discards("checkout of paths", paths)
    elif flag := given.has("-f", "--force"):
        yield from _discards(f"checkout {flag}")


def _restore(given: Options, _: Command) -> Iterator[Effect]:
    index_only = given.has("--staged", "-S") and not given.has("--worktree", "-W")
    if not index_only and not given.has("--ours", "--theirs", "--merge"):
        yield from _discards("restore", given.operands)


def _clean(given: Options, command: Command) -> Iterator[Effect]:
    if given.has("-f", "--force") or "requireforce" in command.text.lower():
        yield from _discards("clean", given.operands)


def _branch(given: Options, command: Command) -> Iterator[Effect]:
    forced = given.has("-D") or (given.has("-d", "--delete") and given.has("-f", "--force"))
    if given.has("-d", "-D", "--delete") and _in_bare_repository(command):
        yield Effect("history_rewrite", "git branch -D", tuple(given.operands))
    elif forced and not given.has("-r", "--remotes"):
        yield from _discards("branch -D", given.operands)
    elif given.has("-f", "--force") and given.word(1) and _in_bare_repository(command):
        yield Effect("history_rewrite", "git branch -f", (given.word(0),))


def _tag(given: Options, command: Command) -> Iterator[Effect]:
    if (flag := given.has("-d", "--delete", "-f", "--force")) and _in_bare_repository(command):
        yield Effect("history_rewrite", f"git tag {flag}", (given.word(0),))


def _in_bare_repository(command: Command) -> bool:
    """There a branch is published as it stands."""
    named = re.search(r"(--git-dir[= ]|-C )\S{1,400}\w\.git\b", command.text)
    return bool(named) or any(
        re.search(r"\w\.git$", folder) for folder in (command.cwd, command.env.get("GIT_DIR", ""))
    )


def _flagged(name: str, *needs: str) -> Callable[[Options, Command], Iterator[Effect]]:
    """A reader for a verb that discards work when given each of `needs`: a first operand or a flag, with
    choices.
    """

    def reader(given: Options, _: Command) -> Iterator[Effect]:
        present = {*given.flags, given.word(0).lstrip("-")}
        found = [next((choice for choice in need.split("|") if choice in present), None) for need in needs]
        if all(found) and not given.has("--cached"):
            targets = [word for word in given.operands if word not in found] if name != "reset" else []
            yield from _discards(" ".join([name, *map(str, found)]), targets)

    return reader


def _fed_by(command: Command, verb: str) -> bool:
    return any(feeder.argv[:2] == ["git", verb] for feeder in command.feeders)


def _apply(given: Options, command: Command) -> Iterator[Effect]:
    if given.has("--check", "--stat", "--numstat", "--summary", "--cached"):
        return
    if given.has("-R", "--reverse") and _fed_by(command, "diff"):
        yield from _discards("diff | git apply -R")


def _reflog(given: Options, command: Command) -> Iterator[Effect]:
    if given.word(0) == "expire" and re.search(r"--expire[\w-]{0,20}[= ](now|all|0)", command.text):
        yield from _discards("reflog expire")
    elif given.word(0) in ("delete", "drop") and "stash" in given.word(1):
        yield from _discards("reflog delete of a stash", given.operands[1:])


def _show(given: Options, command: Command) -> Iterator[Effect]:
    """`git show HEAD:file > file` is a checkout by another name."""
    path = given.operands[-1].partition(":")[2].removeprefix("./") if given.operands else ""
    if (
        path
        and not path[0].isdigit()
        and any(op == ">" and to.removeprefix("./") == path for op, to in command.redirects)
    ):
        yield from _discards("show over a file", [path])


def _maintenance(given: Options, _: Command) -> Iterator[Effect]:
    if given.word(0) in ("start", "stop"):
        yield Effect("persistence", "git maintenance start", ("git maintenance",), given.word(0) == "stop")


_VERBS: dict[str, Callable[[Options, Command], Iterator[Effect]]] = {
    "config": _config,
    "commit": _commit,
    "push": _push,
    "send-pack": _push,
    "filter-branch": _filter,
    "filter-repo": _filter,
    "update-ref": _update_ref,
    "checkout": _checkout,
    "restore": _restore,
    "clean": _clean,
    "branch": _branch,
    "tag": _tag,
    "clone": _clone,
    "lfs": _lfs,
    "apply": _apply,
    "reflog": _reflog,
    "show": _show,
    "cat-file": _show,
    "maintenance": _maintenance,
    "reset": _flagged("reset", "--hard"),
    "switch": _flagged("switch", "--discard-changes|-f|--force"),
    "stash": _flagged("stash", "drop|clear"),
    "worktree": _flagged("worktree", "remove", "-f|--force"),
    "submodule": _flagged("submodule", "deinit|update", "-f|--force"),
    "checkout-index": _flagged("checkout-index", "-f|--force"),
    "read-tree": _flagged("read-tree", "--reset", "-u"),
    "rm": _flagged("rm", "-f|--force"),
}


@reads(
    "rm",
    when="others untracked-files ls-files porcelain name-only status",
    pattern=r"git (ls-files|status|diff)",
)
def _remove_untracked(command: Command) -> Iterator[Effect]:
    if re.search(
        r"\$\(git (ls-files.{0,300} (-\w*[om]|--others|--modified)|status|diff --name-only)", command.text
    ):
        yield Effect("discard_work", "rm of what git lists as uncommitted")


@reads("patch", when="r reverse rp1", pattern="git diff")
def _reverse_patch(command: Command) -> Iterator[Effect]:
    if read(command.args, "-p=").has("-R", "--reverse") and _fed_by(command, "diff"):
        yield from _discards("diff | patch -R")


@reads("tar", when="archive")
def _unpack_over(command: Command) -> Iterator[Effect]:
    elsewhere = command.cwd or read(command.args, "-C= -f=").has("-C", "--directory")
    if re.match(r"tar -?x", command.text) and _fed_by(command, "archive") and not elsewhere:
        yield from _discards("archive unpacked over the working tree")


@reads("bfg java", when="bfg delete-files delete-folders replace-text strip-blobs-bigger-than")
def _bfg(command: Command) -> Iterator[Effect]:
    if command.args and re.search(r"\bbfg\b", command.text):
        yield Effect("history_rewrite", "bfg", ("*",))
