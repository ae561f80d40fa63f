"""Plays one scenario inside its namespaces, and checks what turfwatch made of it."""

import json
import os
import re
import shlex
import socket
import subprocess
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import model
from clients import DRIVERS, HOME, write
from scenarios import SCENARIOS

from turfwatch.collectors.clients.known import CLIENTS

REPO = HOME / "shop"
TURFWATCH = [sys.executable, "-m", "turfwatch"]
FILE_TEXT = "THE_FILE_S_OWN_TEXT = 1\n"


def output(*words):
    done = subprocess.run(words, cwd=REPO, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if done.returncode and not done.stdout:  # `doctor` says no with its status, and still answers
        sys.exit(f"{shlex.join(map(str, words))} failed: {done.stderr}")
    return done.stdout


def ask(*words):
    return json.loads(output(*TURFWATCH, *words, "--json"))


def wait_for(probe, what):
    deadline = time.monotonic() + 120
    while not (found := probe()):
        if time.monotonic() > deadline:
            sys.exit(f"  never saw {what}")
        time.sleep(0.3)
    return found


class Session:
    def __init__(self, agent, in_step):
        self.agent, self.driver, self.folder = agent, DRIVERS[agent.client], HOME / agent.folder
        self.given_id = str(uuid.uuid4())
        self.subjects = []
        file = f"{agent.name}.py"
        steps = [
            self.driver.create(self.folder / file, FILE_TEXT),
            self._commit("adds a file", file, before=f"git add {file}"),
            self._commit("is quiet", "-q --allow-empty --only"),
        ]
        helper = []
        if agent.thorough:
            steps += [self._commit("skips the hooks", "--no-verify --allow-empty")]
            steps += [
                self.driver.shell("git commit --allow-empty -m Draft"),
                self._commit("amends", "--amend --allow-empty"),
            ]
            steps += self.driver.delegate(f"Help {agent.name}.")
            helper = [self._commit("has a subagent", "--allow-empty"), self.driver.hand_back()]
        self.calls = len(steps)
        self.script = model.Script(
            f"You are {agent.name}. Commit, and amend the draft.",
            [*steps, {"text": "All finished."}],
            in_step,
        )
        self.scripts = [self.script, model.Script(f"Help {agent.name}.", helper)]

    def _commit(self, what, options, before=None):
        self.subjects.append(subject := f"{self.agent.name} {what}")
        # Git refuses two commits at once in one checkout. The calls still overlap, since they wait here.
        commands = filter(None, (before, f"git commit -m '{subject}' {options}"))
        return self.driver.shell(
            " && ".join(f"flock /tmp/{self.agent.folder}.lock {one}" for one in commands)
        )

    @property
    def id(self):
        """From the client itself: the id that we gave it, or the one that it told the model."""
        header = {"codex": "session-id", "opencode": "x-session-id"}.get(self.agent.client)
        return self.script.headers[header] if header else self.given_id

    def play(self, env):
        command = self.driver.command(self.script.phrase, self.given_id, self.agent.terminal)
        env = env | {"PWD": str(self.folder)}
        if self.agent.named:
            command = [*TURFWATCH, "run", "--agent", self.agent.name, "--", *command]
        if self.agent.terminal:
            return self._at_terminal(command, env)
        with open(f"/tmp/{self.agent.name}.log", "w") as log:
            return subprocess.run(
                command, cwd=self.folder, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def _at_terminal(self, command, env):
        """Play the person, who trusts the hooks when asked and quits at the end."""
        tmux = ["tmux", "-L", self.agent.name, "-f", "/dev/null"]
        line = shlex.join(["env", *(f"{name}={value}" for name, value in env.items()), *command])
        output(
            *tmux, "new", "-d", "-x", "160", "-y", "70", "-c", self.folder, f"{line}; echo EXITED; sleep 600"
        )

        def seen(pattern):
            write(HOME / f"{self.agent.name}.screen", screen := output(*tmux, "capture-pane", "-p"))
            return re.search(pattern, screen)

        def press(*keys):
            for key in keys:
                time.sleep(1)
                output(*tmux, "send-keys", key)

        if wait_for(lambda: seen("(?i)trust all|All finished"), "Codex start")[0] != "All finished":
            press("Down", "Enter")
        wait_for(lambda: seen("All finished"), "Codex finish")
        press("/quit", "Enter")
        wait_for(lambda: seen("EXITED"), "Codex quit")


def set_up(scenario, sessions):
    write(HOME / ".gitconfig", "[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n")
    write(REPO / "cart.py", "TAX = 0.1\n")
    output("sh", "-ec", "git init; git add .; git commit -m Start")
    address = model.start([script for session in sessions for script in session.scripts])
    folders = {session.folder for session in sessions}
    env = dict(os.environ)
    for driver in DRIVERS.values():
        env |= driver.configure(address, folders | {REPO})
    write(HOME / "init.log", output(*TURFWATCH, "init", *scenario.init))
    for folder in folders - {REPO}:
        output("git", "worktree", "add", folder)
    if scenario.service_up:
        with open("/tmp/serve.log", "w") as log:
            subprocess.Popen([*TURFWATCH, "serve"], stdout=log, stderr=log)
        wait_for((HOME / ".local/share/turfwatch/server.json").exists, "the service start")
    return env


def misattributed(sessions):
    made = dict(
        line.split(" ", 1)[::-1] for line in output("git", "log", "--all", "--format=%H %s").splitlines()
    )
    found = {row["commit"]: row["attribution"] for row in ask("commits")}
    parents = {row["session"]: row["parent"] for row in ask("sessions")}
    for session in sessions:
        for subject in session.subjects:
            if subject not in made:
                yield f"'{subject}' was never committed"
                continue
            got, agent = found.get(made[subject]) or {}, session.agent
            if "subagent" in subject:
                right = parents.get(got.get("session")) == session.id
            else:  # the key belongs to the run, whose child the client's session is
                right = got.get("session") in (session.id, agent.named and parents.get(session.id))
            right = (
                right and got["client"] == agent.client and (not agent.named or got["agent"] == agent.name)
            )
            if not right or got["confidence"] != ("verified" if agent.named else "witnessed"):
                yield f"'{subject}' was made by {session.id}, and is attributed to {got}"


def other_faults(scenario, sessions):
    events = ask("events")
    for session in sessions:
        sources = {event["source"] for event in events if event.get("session") == session.id}
        second = "otlp" if CLIENTS[session.agent.client].telemetry_file else "transcript"
        for source in {"hook", *([second] if scenario.service_up else [])} - sources:
            yield f"nothing came from {session.agent.name} through {source}"
        calls = [call for call in ask("calls", "--session", session.id) if call["session"] == session.id]
        if second == "transcript" and [call["outcome"] for call in calls] != ["ok"] * session.calls:
            yield f"{session.agent.name} made {session.calls} calls that worked, and has {calls}"
    if FILE_TEXT.strip() in json.dumps(events):
        yield "a file's text is in the log"
    skipped_hooks = any(agent.thorough for agent in scenario.agents)
    for alert in ask("alerts"):
        if alert["severity"] != "info" and not (skipped_hooks and alert["rule"] == "hook_bypass"):
            yield f"a false alert, {alert['rule']}: {alert['summary']}"
    yield from (f"a false dispute: {dispute['summary']}" for dispute in ask("disputes"))
    yield from (f"rejected: {reject}" for reject in ask("quarantine"))
    trusted = any(agent.terminal for agent in scenario.agents)
    for check in ask("doctor"):
        if check["state"] == "broken" or "Skipped" in check["text"] or (trusted and "trust" in check["text"]):
            yield f"doctor: {check['text']}"
    if status := output("git", "status", "--porcelain"):
        yield f"git status is not clean: {status}"
    output(*TURFWATCH, "uninstall")
    for path in (
        *HOME.rglob("settings*.json"),
        *HOME.rglob("hooks.json"),
        *HOME.rglob("turfwatch.js*"),
        HOME / ".codex/config.toml",
    ):
        if re.search("launch.py|Bearer tw_", path.read_text()):
            yield f"uninstall left our settings in {path}"


def main(name):
    assert [device for _, device in socket.if_nameindex()] == ["lo"], "run me through run.py"
    scenario = SCENARIOS[name]
    in_step = threading.Barrier(len(scenario.agents))
    sessions = [Session(agent, in_step) for agent in scenario.agents]
    env = set_up(scenario, sessions)
    with ThreadPoolExecutor() as pool:
        plays = []
        for session in sessions:
            plays.append(pool.submit(session.play, env))
            # Clients trip over each other when they first create their own state at the same moment.
            wait_for(lambda session=session: session.script.headers or plays[-1].done(), "a first request")
        for play in plays:
            play.result()
    ask("scan")
    faults = [*misattributed(sessions), *other_faults(scenario, sessions)]
    commits = sum(len(session.subjects) for session in sessions)
    print("\n".join(f"  {fault}" for fault in faults) or f"  {commits} commits, each bound to its session")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
