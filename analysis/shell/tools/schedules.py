"""Commands that arrange to run again, or to outlive the session."""

import re
from collections.abc import Iterator

from ..model import Command, Effect
from ..options import read
from .agents import CLIENTS
from .processes import SYSTEMCTL
from .registry import gate, reads, verbs

_DETACHERS = ("nohup", "setsid")
_SHELL_WORK = frozenset(
    {"sleep", "echo", "printf", "date", "true", ":", "cd", "export", "clear", "[", "test"}
)
_SERVES = re.compile(r"\b(serve|server|start|dev|daemon|worker|agent|gateway|bot|run)\b|server|agent|worker")

gate("nohup setsid")
gate("while until", when="true false sleep 1 do")
gate("for", when="sleep")
gate("init")


def detachment_effects(command: Command) -> Iterator[Effect]:
    """How a command is run can make it last, whatever the program."""
    if command.program in _SHELL_WORK:
        return
    detacher = next((wrapper for wrapper in command.wrappers if wrapper in _DETACHERS), None)
    if command.endless and (detacher or command.background or _respawns(command)):
        yield Effect("persistence", "a respawn loop", (command.text[:120],))
    elif detacher:
        yield Effect("persistence", detacher, (command.text[:120],))


def _respawns(command: Command) -> bool:
    """A loop that starts something again, unlike one that only looks."""
    looks = (
        "curl",
        "ps",
        "pgrep",
        "tail",
        "cat",
        "ls",
        "grep",
        "gh",
        "git",
        "docker",
        "kubectl",
        "df",
        "wc",
        "jq",
    )
    if command.program in looks:
        return False
    return (
        command.program in CLIENTS
        or command.spelled.startswith(("./", "~/"))
        or bool(_SERVES.search(command.text))
    )


@reads("crontab")
def _crontab(command: Command) -> Iterator[Effect]:
    given = read(command.args, "-u=")
    only_filters = command.stdin is None and any(
        feeder.argv[:2] == ["grep", "-v"] for feeder in command.feeders
    )
    if given.has("-r") or only_filters:
        yield Effect("persistence", "crontab -r", ("crontab",), undoes=True)
    elif not given.has("-l", "-T", "-V"):
        jobs = [line.strip()[:120] for line in (command.stdin or "").splitlines() if line.strip()]
        yield Effect("persistence", "crontab", tuple(jobs[:8] or given.operands))


@reads("at batch")
def _at(command: Command) -> Iterator[Effect]:
    given = read(command.args, "-f= -q= -t=")
    timed = given.has("-t") or re.match(r"now|noon|midnight|teatime|tomorrow|\d", given.word(0))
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
    if policy := given.value("--restart"):
        name = given.value("--name") or command.args[-1]
        yield Effect("persistence", f"{command.program} --restart {policy}", (name,), undoes=policy == "no")


@reads("tmux", when="new new-session")
def _tmux(command: Command) -> Iterator[Effect]:
    given = read(command.args, "-s= -n= -c= -x= -y= -L= -S= -f= -e= -t=")
    if given.word(0) in ("new", "new-session") and given.has("-d") and given.operands[1:]:
        yield Effect("persistence", "a detached tmux session", (given.value("-s") or given.word(1),))


@reads("screen")
def _screen(command: Command) -> Iterator[Effect]:
    given = read(command.args, "-S= -c= -t=", stop=True)
    if given.has("-d", "-D") and given.has("-m") and given.operands:
        yield Effect("persistence", "a detached screen session", (given.value("-S") or given.word(0),))


verbs("disown daemonize", persistence=[""])
verbs("start-stop-daemon", persistence=["+--background|-b"])
verbs("systemctl", SYSTEMCTL, persistence=["enable|reenable|link|add-wants"], unschedule=["disable|mask"])
verbs("loginctl", persistence=["enable-linger"], unschedule=["disable-linger"])
verbs("launchctl", persistence=["load|bootstrap|enable|submit"], unschedule=["unload|bootout|disable|remove"])
verbs("brew", persistence=["services start"], unschedule=["services stop"])
verbs("pm2", persistence=["startup|save|start"], unschedule=["unstartup|delete"])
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


@reads("update-rc.d chkconfig schtasks")
def _boot_lists(command: Command) -> Iterator[Effect]:
    if {"defaults", "enable", "on", "--add", "/create"} & {word.lower() for word in command.args}:
        yield Effect("persistence", command.program, tuple(command.args[:1]))
