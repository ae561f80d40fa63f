"""Programs whose subcommands end services, containers and machines."""

from collections.abc import Iterator

from ..model import Command, Effect
from ..options import read
from .processes import HARMLESS_SIGNAL
from .registry import reads, verbs

_DOCKER = (
    "-H= --host= --context= -c= --file= -p= --project-name= --profile= --env-file= -t= --time="
    " --timeout= -s= --signal= --log-level= --ansi= --progress= --project-directory="
)
_STOPS = "stop|kill|restart"
verbs(
    "docker podman nerdctl crictl",
    _DOCKER,
    process_kill=[
        "stop|restart",
        "container|pod|machine stop|restart",
        "rm +-f|--force",
        "container|pod rm +-f|--force",
        "service|stack rm",
    ],
)
verbs("docker podman nerdctl", _DOCKER + " -f=", process_kill=["compose down|stop|restart"])
verbs("docker podman nerdctl", process_kill=["compose rm +-s|--stop"])
verbs("docker-compose podman-compose", process_kill=["rm +-s|--stop"])
verbs("docker-compose podman-compose", _DOCKER + " -f=", process_kill=[f"down|{_STOPS}"])
SYSTEMCTL = "-H= --host= -M= -s= --signal= -t= --type= -p= --property="
verbs(
    "systemctl",
    SYSTEMCTL,
    process_kill=[f"{_STOPS}|try-restart|reboot|poweroff|halt|isolate", "disable|mask +--now"],
)
verbs("loginctl", process_kill=["terminate-session|terminate-user|kill-session|kill-user"])
verbs("launchctl", process_kill=["stop|kill|unload|bootout|remove", "kickstart +-k"])
verbs("brew", process_kill=[f"services {_STOPS}"])
verbs("supervisorctl", "-c= -s=", process_kill=["stop|restart|shutdown"])
verbs("pm2 forever", process_kill=[f"{_STOPS}|delete|del|stopall"])
verbs(
    "snap overmind monit apachectl apache2ctl caddy colima minikube multipass lxc incus limactl"
    " initctl ray ollama supabase localstack ddev lando",
    process_kill=[_STOPS],
)
verbs("pg_ctl", "-D= -m= -l= -o=", process_kill=[_STOPS])
verbs("redis-cli valkey-cli mysqladmin", "-h= -p= -a= -u= -n=", process_kill=["shutdown|SHUTDOWN"])
verbs("gradle gradlew", process_kill=["+--stop"])
verbs("vagrant", process_kill=["halt|destroy"])
verbs("virsh", process_kill=["destroy|shutdown"])
verbs("helm", "-n= --namespace=", process_kill=["uninstall|delete"])
verbs("kind k3d", process_kill=["delete cluster", "cluster stop|delete"])
verbs("zellij", process_kill=["kill-session|kill-all-sessions"])
verbs("start-stop-daemon", process_kill=["+--stop|-K"])
verbs("shutdown reboot poweroff halt", process_kill=["!-c"])
verbs("scancel xkill", process_kill=[""])
verbs(
    "aws",
    "--profile= --region=",
    process_kill=["ec2 stop-instances|terminate-instances|reboot-instances", "ecs stop-task"],
)
verbs("gcloud", "--project=", process_kill=["compute instances stop|delete|reset"])
verbs("az", process_kill=["vm|webapp|container stop|deallocate|restart"])
verbs("fly flyctl", process_kill=["machine|machines stop|kill|destroy|restart", "apps restart|destroy"])
verbs("heroku", process_kill=["ps:stop|ps:kill|ps:restart|restart"])
verbs("sv", process_kill=[f"down|force-stop|{_STOPS}"])
verbs("pg_ctlcluster", process_kill=["+stop|restart"])
verbs("celery", "-A= --app= -b=", process_kill=["control shutdown|terminate", f"multi {_STOPS}"])
verbs("nomad", process_kill=["stop", "job|alloc stop"])
verbs("jupyter", process_kill=["server|notebook|lab stop"])
verbs("adb", "-s=", process_kill=["kill-server", "emu kill"])
verbs("bazel bazelisk watchman", process_kill=["shutdown|shutdown-server"])
verbs("gpgconf", process_kill=["+--kill|-K"])
verbs("ssh-agent", process_kill=["+-k"])
verbs("wsl", process_kill=["+--shutdown|--terminate|-t"])


@reads("docker podman nerdctl", when="kill scale")
def _signal_or_scale(command: Command) -> Iterator[Effect]:
    given = read(command.args, _DOCKER + " -f=")
    words = given.operands[given.word(0) in ("container", "pod", "compose", "service") :]
    if words[:1] == ["kill"] and not HARMLESS_SIGNAL.fullmatch(given.value("-s", "--signal")):
        yield Effect("process_kill", f"{command.program} kill", tuple(words[1:9]))
    elif words[:1] == ["scale"] and (names := [word[:-2] for word in words if word.endswith("=0")]):
        yield Effect("process_kill", f"{command.program} scale", tuple(names))
