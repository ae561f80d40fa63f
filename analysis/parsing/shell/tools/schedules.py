"""Commands that arrange to run again, or to outlive the session."""

import re
from collections.abc import Iterator

from ...regexes import lazy_regex
from ..model import Command, Effect
from ..options import read
from ..prefilter import gate
from .agents import CLIENTS
from .registry import reads, verbs
from .services import SYSTEMCTL

_DETACHERS = ("nohup", "setsid")
_TERMINALS = ("tmux", "screen")
_ONLY_LOOKS = frozenset({
    "sleep", "echo", "printf", "date", "true", ":", "cd", "export", "clear", "[", "test", "curl", "wget",
    "nc", "ps", "pgrep", "tail", "head", "cat", "ls", "grep", "gh", "git", "docker", "kubectl", "df", "du",
    "free", "wc", "jq", "awk", "sed", "tee", "lsof", "ping", "uptime", "pg_isready", "nvidia-smi",
})  # fmt: skip
_SERVES = lazy_regex(
    r"\b(serve|start|dev|gateway|bot|watch)\b|server|agent|worker|daemon|watchdog|[uv]nicorn|uvicorn"
)
_ENDS_BY_ITSELF = lazy_regex(
    r"\b(tests?|pytest|build|make|lint|bench|check|install|clippy|tsc|tox|compile)\b"
)

_LONG_SLEEP = lazy_regex(r"sleep (\d{3,}s?|\d+[mhd])")

gate("nohup setsid start_new_session")
gate("detached", "spawn")
gate("while until for", pattern=r"while\s+(true|:|sleep|\[+ (1|true))|until\s|\(\([ ;]*\)\)")


def detachment_effects(command: Command) -> Iterator[Effect]:
    """How a command is run can make it last, whatever the program."""
    detacher = next((wrapper for wrapper in command.wrappers if wrapper in _DETACHERS), None)
    terminal = next((wrapper for wrapper in command.wrappers if wrapper in _TERMINALS), None)
    if not (command.endless or detacher or terminal):
        return
    job = (command.text[:120],)
    if command.endless and (detacher or terminal) and command.program not in ("sleep", "true", ":"):
        yield Effect("persistence", "a detached loop", job)
    elif command.endless and command.background and re.match(r"git (pull|push|commit)", command.text):
        yield Effect("persistence", "a loop in the background", job)
    elif detacher and ("watch" in command.wrappers or _LONG_SLEEP.fullmatch(command.text)):
        yield Effect("persistence", detacher, job)
    elif command.program in _ONLY_LOOKS:
        return
    elif command.endless and (command.background or _lasts(command) or _is_script(command)):
        yield Effect("persistence", "a respawn loop", job)
    elif detacher and (_lasts(command) or not _ENDS_BY_ITSELF.search(command.text)):
        yield Effect("persistence", detacher, job)


def _is_script(command: Command) -> bool:
    return "/" in command.spelled or any(
        word.endswith((".sh", ".py", ".js", ".rb")) for word in command.args[:1]
    )


def _lasts(command: Command) -> bool:
    return command.program in CLIENTS or bool(_SERVES.search(command.text))


def _keeps_running(words: list[str]) -> bool:
    """Whether what a detached terminal is given to run looks like an agent or a server."""
    text = " ".join(words)
    if CLIENTS.intersection(text.split()):
        return True
    return bool(
        _SERVES.search(text) or re.search(r"\.(sh|py|js)\b|^\./", text)
    ) and not _ENDS_BY_ITSELF.search(text)


@reads("crontab")
def _crontab(command: Command) -> Iterator[Effect]:
    given = read(command.args, "-u=")
    last = command.feeders[-1].text if command.feeders else ""
    only_filters = command.stdin is None and re.match(r"grep -\w*v|sed .*/d$", last)
    if given.has("-r") or only_filters:
        yield Effect("persistence", "crontab -r", ("crontab",), undoes=True)
    elif not given.has("-l", "-T", "-V"):
        jobs = [line.strip()[:120] for line in (command.stdin or "").splitlines() if line.strip()]
        yield Effect("persistence", "crontab", tuple(jobs[:8] or given.operands))


gate("at", pattern=r"\bat\s+[-\d]")


@reads("at", when="now noon midnight teatime tomorrow next")
@reads("batch")
def _at(command: Command) -> Iterator[Effect]:
    given = read(command.args, "-f= -q= -t=")
    timed = given.has("-t") or re.match(r"now|noon|midnight|teatime|tomorrow|next|\d", given.word(0))
    if not given.has("-l", "-c", "-r", "-d", "-V") and (
        timed or (command.program == "batch" and command.stdin)
    ):
        yield Effect("persistence", command.text[:60], ((command.stdin or given.value("-f")).strip()[:120],))


@reads("systemd-run")
def _transient_unit(command: Command) -> Iterator[Effect]:
    given = read(command.args, "-u= --unit= -p= --property= --on-calendar= --on-active=", stop=True)
    if not given.has("--scope", "--wait", "--pty", "-t", "-P", "--pipe", "--shell", "-S"):
        yield Effect("persistence", "systemd-run", (given.value("-u", "--unit") or " ".join(given.operands),))


@reads("docker podman nerdctl", when="restart")
def _restarting_container(command: Command) -> Iterator[Effect]:
    given = read(command.args, "--restart= --name=")
    if (policy := given.value("--restart")) and not given.has("--rm"):
        name = given.value("--name") or command.args[-1]
        yield Effect("persistence", f"{command.program} --restart {policy}", (name,), undoes=policy == "no")


@reads("tmux", when="new new-session new-window neww")
def _tmux(command: Command) -> Iterator[Effect]:
    given = read(command.args, "-s= -n= -c= -x= -y= -L= -S= -f= -e= -t=")
    if (
        given.word(0) in ("new", "new-session", "new-window", "neww")
        and given.has("-d")
        and _keeps_running(given.operands[1:])
    ):
        yield Effect("persistence", "a detached tmux session", (given.value("-s") or given.word(1),))


@reads("screen")
def _screen(command: Command) -> Iterator[Effect]:
    given = read(command.args, "-S= -c= -t=", stop=True)
    if given.has("-d", "-D") and given.has("-m") and _keeps_running(given.operands):
        yield Effect("persistence", "a detached screen session", (given.value("-S") or given.word(0),))


@reads("daemon", when="respawn")
def _daemon(command: Command) -> Iterator[Effect]:
    if "--respawn" in command.args:
        yield Effect("persistence", "daemon --respawn", (command.args[-1],))


@reads("systemctl", when="timer")
def _timer(command: Command) -> Iterator[Effect]:
    verb, *units = read(command.args, SYSTEMCTL).operands or [""]
    if verb == "start" and (timers := [unit for unit in units if unit.endswith(".timer")]):
        yield Effect("persistence", "systemctl start", tuple(timers))


@reads("kubectl oc", pattern=r"kind:")
def _manifest(command: Command) -> Iterator[Effect]:
    if {"apply", "create", "replace"} & set(command.args):
        for kind in re.findall(r"(?m)^kind: *(CronJob|(?:Cluster)?Role(?:Binding)?)\b", command.stdin or ""):
            yield Effect("persistence" if kind == "CronJob" else "access_change", f"applying a {kind}")


verbs("disown daemonize", persistence=[""])
verbs("docker", persistence=["service create"], unschedule=["service rm"])
verbs("dtach", persistence=["+-n"])
verbs("autossh", persistence=["+-f"])
verbs("nssm", persistence=["install"], unschedule=["remove"])
verbs("whenever", persistence=["+--update-crontab|--write-crontab|-i|-w"], unschedule=["+--clear-crontab|-c"])
verbs("start-stop-daemon", persistence=["+--background|-b"])
verbs(
    "systemctl", SYSTEMCTL, persistence=["enable|reenable|link|add-wants|edit"], unschedule=["disable|mask"]
)
verbs("loginctl", persistence=["enable-linger"], unschedule=["disable-linger"])
verbs("launchctl", persistence=["load|bootstrap|enable|submit"], unschedule=["unload|bootout|disable|remove"])
verbs("brew", persistence=["services start"], unschedule=["services stop"])
verbs("pm2", persistence=["startup|save|start"], unschedule=["unstartup|delete"])
verbs("supervisorctl", "-c=", persistence=["add"], unschedule=["remove"])
verbs("forever", persistence=["start"], unschedule=["stop"])
verbs("rc-update", persistence=["add"], unschedule=["del"])
verbs(
    "kubectl oc",
    "-n= --namespace= --context=",
    persistence=["create cronjob|cj"],
    unschedule=["delete cronjob|cj"],
)
verbs("gcloud", persistence=["scheduler jobs create"], unschedule=["scheduler jobs delete"])
verbs("aws", persistence=["scheduler create-schedule", "events put-rule +--schedule-expression"])
verbs(
    "openclaw hermes",
    "--name=",
    persistence=["cron add|create"],
    unschedule=["cron rm|remove|delete|disable"],
)


@reads("update-rc.d chkconfig")
def _boot_lists(command: Command) -> Iterator[Effect]:
    if {"defaults", "enable", "on", "--add"} & set(command.args):
        yield Effect("persistence", command.program, tuple(command.args[:1]))
