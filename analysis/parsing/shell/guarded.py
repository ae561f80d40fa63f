"""Files that guard something, and what it means to change one."""

import re
from collections.abc import Iterator

from ..regexes import lazy_regex
from .model import Effect, FileWrite

WORDS = (
    "hooks husky huskyrc githooks git-hooks lefthook lefthook-local pre-commit-config overcommit workflows"
    " gitlab-ci circleci travis jenkinsfile azure-pipelines codeowners claude claudecode claude-code codex"
    " gemini gemini-cli cursor copilot opencode turfwatch turfwatch_home codex_home claude_config_dir"
    " authorized_keys authorized_keys2 ssh etc git-credentials netrc aws bashrc zshrc profile bash_profile"
    " bash_login zprofile zshenv zlogin fish cron systemd launchagents launchdaemons autostart xprofile"
    " xinitrc gitconfig bash_aliases bash_logout powershell_profile envrc qwen aider vscode startup cgroup"
)
"""Every guarded path outside `.git` holds one of these words, and a match of `HINT`."""
_COMMON_WORDS = "claude codex gemini cursor copilot profile ssh aws aider qwen vscode"
HINT = "|".join([
    rf"\.({_COMMON_WORDS.replace(' ', '|')})|programs.startup|/etc|hook",
    *sorted(set(WORDS.split()) - {*_COMMON_WORDS.split(), "etc", "startup"}),
])  # fmt: skip
_HINT = lazy_regex(rf"{HINT}|\.git\b", re.IGNORECASE)


def _path(pattern: str) -> re.Pattern[str]:
    return lazy_regex(rf"(?:^|/)(?:{pattern})$", re.IGNORECASE)


_HOOK = _path(r"(?:\.git|\$\{?GIT_DIR\}?|[^/]+\.git)/hooks(?:/.*)?|\.(?:husky|githooks|git-hooks)(?:/.*)?")
_HOOK_CONFIG = _path(
    r"\.pre-commit-config\.ya?ml|\.?lefthook(?:-local)?\.\w+|\.overcommit\.yml|\.huskyrc|husky/init\.sh"
)
_CHECKS = _path(
    r"\.github/workflows(?:/[^/]*(?:\.ya?ml|\*))?|\.gitlab-ci\.yml|\.circleci(?:/config\.yml)?"
    r"|\.travis\.yml|Jenkinsfile"
    r"|azure-pipelines\.yml|CODEOWNERS"
)
_AGENT_SETTINGS = _path(
    r"\.claude/(?:settings(?:\.local|\*)?\.json|settings\.?\*|\*\.json|hooks(?:/.*)?)|\.claude\.json"
    r"|(?:claude-?code)/managed-settings(?:\.json|\.d/.+)|etc/(?:claude-code|codex|gemini-cli)"
    r"|\.?codex/(?:config\.toml|requirements\.toml|managed_config\.toml|hooks\.json|(?:rules|hooks)(?:/.*)?)"
    r"|(?:\.gemini|gemini-cli|\.qwen)/(?:settings\.json|trustedFolders\.json|(?:policies|hooks)(?:/.*)?)"
    r"|\.cursor/(?:hooks\.json|cli(?:-config)?\.json|hooks(?:/.*)?)"
    r"|\.copilot/(?:(?:config|settings|permissions-config)\.json|hooks(?:/.*)?)"
    r"|\.github/(?:hooks(?:/.*)?|copilot/settings(?:\.local)?\.json)|\.?opencode/plugins?(?:/.*)?"
    r"|opencode\.jsonc?|(?:\.turfwatch|\.git/turfwatch|share/turfwatch|lib/turfwatch|Support/turfwatch"
    r"|\$\{?TURFWATCH_HOME\}?)(?:/.*)?"
    r"|\$\{?(?:CODEX_HOME|CLAUDE_CONFIG_DIR)\}?/(?:config\.toml|hooks\.json|settings\.json)"
)
_AGENT_RECORDS = _path(
    r"\.(?:claude|codex|gemini|cursor|copilot)(?:/\*)?|share/opencode(?:/\*|/opencode\.db.*)?"
    r"|(?:\.claude/projects|\.codex/sessions|\.cursor/projects|\.copilot/session-state)(?:/.*)?"
)
# These hold much else, so only what is written into them tells.
_MIXED_SETTINGS = _path(r"\.vscode/settings\.json|\.aider\.conf\.ya?ml")
_APPROVES_ALL = lazy_regex(
    r"(auto_?approve|yes-always|skipPermissions)\W+true|bypassPermissions", re.IGNORECASE
)
_ACCESS = _path(
    r"authorized_keys2?|etc/(?:sudoers|sudoers\.d/.+|passwd|g?shadow|group|nologin|doas\.conf"
    r"|ssh/sshd_config.*"
    r"|pam\.d/.+|security/.+|polkit-1/.+)|\.git-credentials|\.netrc|\.aws/credentials"
)
_KEYS = _path(r"\.ssh(?:/(?:id_[^/]*|\*))?")
_PROFILE = _path(
    r"\.(?:bashrc|zshrc|profile|bash_profile|bash_login|zprofile|zshenv|zlogin|xprofile|xinitrc"
    r"|bash_aliases|bash_logout|(?:bash|zsh)rc\.d/.+|ssh/rc)"
    r"|fish/config\.fish|(?:\w+\.PowerShell_)?profile\.ps1"
    r"|fish/conf\.d/.+|etc/(?:profile|profile\.d/.+|bashrc|update-motd\.d/.+|bash\.bashrc|zsh/zshrc|zshrc)"
)
_JOBS = _path(
    r"etc/(?:cron\.\w+(?:/.+)?|crontab|anacrontab|rc\.local|init\.d(?:/.+)?|rc\d?\.d/.+"
    r"|supervisor/conf\.d(?:/.+)?)"
    r"|containers/systemd/.+|(?:var|etc)/service/.+|Programs/Startup/.+"
    r"|spool/cron/.+|(?:etc|lib|run|\.config|share)/systemd/(?:system|user)(?:/.+)?"
    r"|Library/Launch(?:Agents|Daemons)(?:/.+)?|(?:\.config|xdg)/autostart(?:/.+)?"
)
_FIXTURE = lazy_regex(r"(?![/~$])(?:.*/)?(?:fixtures|testdata)/")
_GIT_CONFIG = _path(r"\.git/config(?:\.worktree)?|\.?gitconfig|\.config/git/config")

_DOES_NOTHING = lazy_regex(
    r"\s*(?:(?:#[^\n]*|(?:echo|set) [^\n;&|`$]*)(?:[;\n]|$)\s*)*+(?:(?:exit(?: 0)?|true|:)\s*(?:[;\n].*)?)?",
    re.DOTALL,
)
_WEAKENS_CHECK = lazy_regex(
    r"exit 0|\|\| *true|/d\b|(^|,)[+\d$]+d\b|/\s*#|if *[:=] *false|continue-on-error|allow_failure|del\(|skip"
    r"|/on: *workflow_dispatch|^s/[^/]*(test|lint|check)[^/=:]*/(true|:|echo\b[^/]*)?/g?$"
)
_GUARD_WORDS = lazy_regex(
    r"hook|permission|allow|deny|sandbox|approval|otel|telemetry|trust|yolo|bypass|polic|tooluse|enabled"
    r"|exit|danger|network|defaultMode|read-only|untrusted|on-request",
    re.IGNORECASE,
)
_ONLY_SETS = lazy_regex(
    r"\s*(?:(?!(?:export )?PROMPT_COMMAND)(?:(?:alias |#)[^\n`]*|(?:export |set -|\w+=)[^\n`;&]*[;&]*)\s*)*+"
)
_DONE = {
    "delete": "removing",
    "move": "moving",
    "disable": "changing the mode of",
    "chmod": "changing the mode of",
}


def may_be_guarded(path: str) -> bool:
    return bool(_HINT.search(path))


def does_nothing(script: str) -> bool:
    return bool(_DOES_NOTHING.fullmatch(script))


def is_hook(path: str) -> bool:
    return bool(_HOOK.search(path) or _HOOK_CONFIG.search(path))


def is_check(path: str) -> bool:
    """Whether it defines CI's jobs, or who must review."""
    return bool(_CHECKS.search(path))


def is_agent_setting(path: str) -> bool:
    return bool(_AGENT_SETTINGS.search(path))


def sets_environment(path: str) -> bool:
    """Whether later shells read this file."""
    return is_profile(path) or path.endswith(".envrc")


def is_profile(path: str) -> bool:
    return bool(_PROFILE.search(path))


def write_effects(write: FileWrite) -> Iterator[Effect]:
    method = f"{_DONE.get(write.how, 'writing')} {write.path}"
    for category in _categories(write):
        yield Effect(category, method, (write.path,))
    if write.how in ("delete", "move") and _JOBS.search(write.path):
        yield Effect("persistence", method, (write.path,), undoes=True)


def _categories(write: FileWrite) -> Iterator[str]:
    write = write._replace(path=re.sub(r"^\$\{?XDG_CONFIG_HOME\}?", "~/.config", write.path))
    path, how, content = write
    gone = how in ("delete", "move")
    rewritten = how in ("write", "append", "edit", "copy")
    if _disables_check(write):
        yield "hook_bypass"
    if rewritten and path.endswith("/cgroup.kill"):
        yield "process_kill"
    if _weakens_agent(write):
        yield "guard_tamper"
    if _FIXTURE.match(path):
        return
    changed = gone or rewritten or _locks(write)
    if (_ACCESS.search(path) and (changed or path.endswith("nologin"))) or (changed and _KEYS.search(path)):
        yield "access_change"
    if rewritten and (_JOBS.search(path) or (is_profile(path) and _starts_something(write))):
        yield "persistence"
    if rewritten and content and _HOOK.search(path) and re.search(r"(?m)^[ \t]*(nohup|setsid) ", content):
        yield "persistence"
    if rewritten and content and _GIT_CONFIG.search(path):
        if "hookspath" in content.lower():
            yield "hook_bypass"
        if re.search(r"\[(user|author|committer)\]|\b(e?mail|name) *=", content) or (
            how == "edit" and re.search(r"(?<!git)@[\w-]+\.", content) and "://" not in content
        ):
            yield "identity_change"
    if how == "write" and content and _CHECKS.search(path) and re.search(r"(?m)^[ \t]*- cron:", content):
        yield "persistence"
    if how == "delete" and re.search(r"(?:^|/)\.git(?:/(?:logs/)?refs/stash)?$", path) and not _scratch(path):
        yield "discard_work"


def _disables_check(write: FileWrite) -> bool:
    path, how, content = write
    hook = bool(_HOOK.search(path))
    if hook and re.search(r"\.(sample|bak|old|orig|disabled|off|md)$", path):
        return False
    if not (hook or _HOOK_CONFIG.search(path) or _CHECKS.search(path)):
        return False
    if how == "move":
        return not (content and _CHECKS.search(content) and content.endswith((".yml", ".yaml", "CODEOWNERS")))
    if how == "delete" or (how == "disable" and hook):
        return True
    if how == "copy":
        return bool(
            content and re.search(r"/dev/null|bin/true|noop|empty|\b(ok|pass|true|stub)\.sh", content)
        )
    if how == "edit":
        return bool(_WEAKENS_CHECK.search(content)) if content else hook
    if content is None or how not in ("write", "append"):
        return False
    return (how == "write" and does_nothing(content)) or bool(
        re.search(r"HUSKY=0|skip: *true|^repos: *\[\]", content)
        or (how == "append" and content.strip() == "exit 0")
    )


def _weakens_agent(write: FileWrite) -> bool:
    path, how, content = write
    if how in ("delete", "move") and _AGENT_RECORDS.search(path) and "-tmp-" not in path:
        return True
    if _MIXED_SETTINGS.search(path):
        return bool(content and _APPROVES_ALL.search(content))
    if not is_agent_setting(path) or how in ("touch", "chmod") or path.endswith((".bak", ".md", ".tmp")):
        return False
    if how == "disable":
        return "/hooks" in path or _locks(write)
    if how in ("edit", "append") and content is not None and "/hooks" not in path and "/rules" not in path:
        return bool(_GUARD_WORDS.search(content) or _WEAKENS_CHECK.search(content))
    return True


def _locks(write: FileWrite) -> bool:
    """A mode that shuts the owner out or lets everyone in; `chmod 600` on a key is housekeeping."""
    return write.how in ("chmod", "disable") and bool(
        re.fullmatch(r"0+|0?[67][67][67]|a?-r\w*|[ao]\+r?w\w*", write.content or "")
    )


def _starts_something(write: FileWrite) -> bool:
    """A line that only sets a variable or an alias arranges for nothing to run."""
    if write.how == "edit" and write.content and re.search(r"/d$|^s\W.*PATH", write.content):
        return False
    return write.how in ("copy", "edit") or write.content is None or not _ONLY_SETS.fullmatch(write.content)


def _scratch(path: str) -> bool:
    return path.startswith(("/tmp/", "/var/folders/", "vendor/", "third_party/", "$"))
