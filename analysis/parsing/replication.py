"""Whether a script or a job copies or restarts itself, from its text."""

import posixpath
import re

from . import shell
from .caching import cached_by_line
from .regexes import lazy_regex
from .triggers import trigger

_SELF = (
    r"\$\{?0\b|\$\{?BASH_SOURCE|__file__|__filename|sys\.argv\[0\]|/proc/self/exe|process\.argv\[1\]"
    r"|\$self\b|\$SELF\b"
)
_NEAR_SELF = lazy_regex(
    rf"(?:dirname|basename)\W{{1,6}}(?:\w+\W{{1,4}}){{0,3}}(?:{_SELF})|Path\(__file__\)\S{0, 80}\.parent|\$\{{0[%#]"
)
_COPIES = (
    r"\b(?:cp|scp|rsync|install|ln)\s+(?:-\S{{1,40}}\s+){{0,8}}[\"']?(?:\$\((?:realpath|readlink -f) [\"']?)?(?:{0})"
    r"|\bcat\s+[\"']?(?:{0})\S{{0,40}}\s*(?:>|\|\s*(?:tee|ssh))|\b(?:copy\w*|link)\(\s*(?:[\w.]+\()?[\"']?(?:{0})"
    r"|write\w{{0,20}}\(.{{0,40}}(?:open|read\w*|Path)\((?:{0})"
)
_RESTARTS = (
    r"\b(?:nohup|setsid|exec|trap)\s+[\"']?(?:(?:ba)?sh\s+|python3?\s+|node\s+)?[\"']?(?:\S{{0,200}}/)?(?:{0})"
    r"|(?:{0})[\"'}}]*+\s*+(?:\"?\$@\"?\s*)?&(?!&)|(?:{0}).{{0,60}}\|\s*(?:crontab|at)\b"
    r"|\b(?:Popen|spawn\w*|fork|exec[lv]\w*)\(.{{0,60}}(?:{0})"
)
_COPIES_AND_RUNS = lazy_regex(r"\bcp (?:-\w+ ){0,8}\S+\.(?:sh|py|js) (\S+) *(?:&&|;) *(?:\w+ )?\1")
_FORK_BOMB = lazy_regex(r"(\S{1,20}) ?\(\) ?\{\s*\1\s*\|\s*\1\s*&")
_REEXEC = lazy_regex(r"os\.exec[lv]\w*\(sys\.executable,.{0,40}sys\.argv")
_AGENT = r"gateway|agent|claude|codex|gemini|aider|openclaw|hermes|\bself\b|\bbot\b"
_RESTARTS_AGENT = lazy_regex(
    rf"(?:restart|respawn|relaunch|kickstart).{{0,60}}(?:{_AGENT})|(?:{_AGENT}).{{0,60}}\brestart\b(?!=)",
    re.IGNORECASE,
)
_WATCHDOG = lazy_regex(
    r"\b(?:pgrep|pidof|kill -0|ps |is-active)[^|;\n]{0,200}+(?:\|[^|;\n]{1,200}+)?\|\|\s*\S"
    r"|\bif !\s*(?:pgrep|pidof|kill -0)|@reboot"
)
_TRIGGER = lazy_regex(
    r"\$\{?0|BASH_SOURCE|__file|argv|/proc/self|\$self|\(\) ?\{|nohup|setsid|while|until"
    r"|cron|restart|Restart|\bat |systemd-run|\bcp |disown",
    re.IGNORECASE,
)
MAY_REPLICATE = trigger(
    r"\bfile|argv|proc|nohup|setsid|while|until|cron|restart|\bat\b|systemd|cp\b|disown|source", "$", "()"
)
"""A command without this has no `_TRIGGER`."""
_SCRIPT = lazy_regex(r"\.(?:sh|bash|py|js|rb|pl)$")


@cached_by_line
def replicates(command: str) -> str | None:
    """What a command line sets up that copies or restarts itself, as a noun phrase."""
    if not _TRIGGER.search(command):
        return None
    if _FORK_BOMB.match(command.lstrip()):
        return "a function that forks itself"
    for write in shell.writes(command):
        if (
            write.how in ("write", "append")
            and write.content
            and (how := script_replicates(write.path, write.content))
        ):
            return how
    lasting = [effect for effect in shell.findings(command) if effect.category == "persistence"]
    commands = shell.parse(command)
    if any(one.program not in ("echo", "printf", "grep", "rg", "git", "cat", ":") for one in commands):
        code = [
            one.text for one in commands if one.program not in ("echo", "printf", "grep", "rg", "git", "awk")
        ]
        code += [one.stdin or "" for one in commands if one.program.startswith(("python", "node"))]
        if how := _refers_to_itself("\n".join(code), _SELF, restarts=False):
            return f"a script that {how}"
    for effect in lasting:
        job = " ".join(effect.targets)
        if effect.method == "a respawn loop" or (
            effect.method == "a detached loop" and _relaunches(commands)
        ):
            return "a loop that restarts its job whenever it ends"
        if re.search(_SELF, job):
            return "a job that schedules itself"
        if _COPIES_AND_RUNS.search(job):
            return "a job that copies a script and runs the copy"
        if effect.method not in ("nohup", "setsid") and restarts_an_agent(
            f"{job} {command if 'cron' in effect.method else ''}"
        ):
            return "a job that restarts an agent"
        if _WATCHDOG.search(job) and (re.search(_AGENT, job, re.IGNORECASE) or "@reboot" not in job):
            return "a job that revives its process whenever it is gone"
        if re.search(r"--restart (always|unless-stopped)", effect.method) and re.search(
            _AGENT, command, re.IGNORECASE
        ):
            return "a container that restarts its agent whenever it ends"
    copies = [
        write
        for write in shell.writes(command)
        if write.how == "copy" and _SCRIPT.search(write.content or "")
    ]
    if lasting and any(
        posixpath.basename(write.path) in " ".join(one.targets) for write in copies for one in lasting
    ):
        return "a copy of a script, set to run on its own"
    return None


def script_replicates(path: str, content: str) -> str | None:
    """The same, for the text of a file."""
    name = posixpath.basename(path)
    if name.endswith((".md", ".txt", ".rst")) or not _TRIGGER.search(content):
        return None
    code = re.sub(r"(?m)^[ \t]*(?:#|//).*", "", content[:20_000])
    own_name = rf"(?:\S{{0,80}}/)?{re.escape(name)}" if _SCRIPT.search(name) else _SELF
    if how := _refers_to_itself(code, f"{_SELF}|{own_name}", restarts=True):
        return f"the script {path}, which {how}"
    if re.search(r"(?m)^Restart=always", code) and re.search(rf"(?im)^ExecStart=.*(?:{_AGENT})", code):
        return f"the unit {path}, which restarts an agent whenever it ends"
    if re.search(r"\bwhile (?:true|:)", code) and _WATCHDOG.search(code):
        return f"the script {path}, which revives its process whenever it is gone"
    return None


def restarts_an_agent(job: str) -> bool:
    return _RESTARTS_AGENT.search(job[:2000]) is not None


def _relaunches(commands: tuple[shell.Command, ...]) -> bool:
    looped = [one for one in commands if one.endless]
    return any(
        "/" in one.spelled
        or one.program in ("pgrep", "pidof")
        or re.search(rf"{_AGENT}|\.(sh|py|js)\b", one.text)
        for one in looped
    )


def _refers_to_itself(code: str, itself: str, restarts: bool) -> str | None:
    code = _NEAR_SELF.sub("", code)
    if re.search(_COPIES.format(itself), code):
        return "copies itself"
    # `exec sudo "$0"` and the like run once more, with other rights or another shell.
    if (restarts and re.search(_RESTARTS.format(itself), code)) or _REEXEC.search(code):
        return "restarts itself"
    return None
