"""Whom a kill hits. We match text against text, so often the answer is that it is unknown."""

import re
from dataclasses import dataclass

from ...disputes.territory.holders import holder_at
from ...facts.branches import name_words
from ...facts.calls import Call, calls_running
from ...facts.processes import acts_before, started_then_stopped
from ...index.context import Context
from ...index.sessions.queries import live_sessions, session_with_pid
from ...parsing import shell
from ...parsing.shell.tools.agents import CLIENTS

# A pattern that names a runtime also matches what is started through these.
_RUNS_ON = {
    "node": r"\b(npm|npx|yarn|pnpm|vite|next|nodemon|tsx)\b",
    "python": r"\b(python3?|uvicorn|gunicorn|flask|pytest|streamlit|celery|manage\.py)\b",
    "python3": r"\b(python3?|uvicorn|gunicorn|flask|pytest|streamlit|celery|manage\.py)\b",
    "java": r"\b(gradlew?|mvnw?)\b",
}


@dataclass(slots=True)
class Victim:
    party: str
    what: str
    evidence: list[int]


def target_words(effects: list[shell.Effect]) -> list[str]:
    return name_words(
        " ".join(target.removeprefix("user:") for effect in effects for target in effect.targets)
    )


def kill_victims(cx: Context, call: Call, party: str | None, effects: list[shell.Effect]) -> list[Victim]:
    """Everyone whose process a kill matches, the killer included."""
    targets = [target for effect in effects for target in effect.targets][:16]
    targets += [path for path in call.paths[:16] if path.startswith("port:")]
    if not targets and any("compose" in effect.method for effect in effects):
        targets = ["compose"]
    victims = [victim for target in targets for victim in _hit_by(cx, call, party, target)]
    return list({(victim.party, victim.what): victim for victim in victims}.values())


def _hit_by(cx: Context, call: Call, party: str | None, target: str) -> list[Victim]:
    line = call.command or ""
    own_job = target.startswith("%") or target in ("$!", "$$") or (target == "0")
    if party and (own_job or (target.startswith("$") and "$!" in line) or "jobs -p" in target):
        return [Victim(party, "own background job", [])]
    if target.lstrip("-").isdigit():
        return _by_process_id(cx, call, target.lstrip("-"))
    if pidfile := re.search(r"(?<![\w.-])[\w.-]+\.pid\b", target):
        target = pidfile[0]
    victims = _by_start(cx, call, target) or _by_running_call(cx, call, target) or _by_lease(cx, call, target)
    if party and not victims and (own := started_then_stopped(line)) and _matches(target, own):
        return [Victim(party, "own background job", [])]
    return victims + _by_name(cx, call, target, named=not victims)


def _matches(target: str, text: str) -> bool:
    """The agent's pattern is never compiled: its literal pieces must appear in order."""
    if target.startswith("port:"):
        return bool(re.search(rf"(?<!\d){re.escape(target[5:])}(?!\d)", text))
    if target in _RUNS_ON and re.search(_RUNS_ON[target], text):
        return True
    for choice in target.split("|")[:8]:
        pieces, position = [p for p in re.split(r"\.[*+]|[\^$\\\[\]()]", choice) if p.strip()], 0
        for piece in pieces:
            position = text.find(piece, position) if position >= 0 else -1
        if pieces and position >= 0 and sum(map(len, pieces)) > 1:
            return True
    return False


def _by_start(cx: Context, call: Call, target: str) -> list[Victim]:
    starts = [row for row in acts_before(cx, call, "start") if _matches(target, row.text)]
    stops = acts_before(cx, call, "stop") if starts else []
    victims = []
    for start in starts[: 1 if target.startswith("port:") else 10]:  # only the last to start holds a port
        ended = any(
            (stop.at, stop.call) > (start.at, start.call)
            and any(_matches(word, start.text) for word in stop.text.splitlines())
            for stop in stops
        )
        if not ended and (party := cx.parties.name(start.agent, start.session)):
            victims.append(Victim(party, f"server `{start.text[:60]}`", [start.call]))
    return victims


def _by_running_call(cx: Context, call: Call, target: str) -> list[Victim]:
    victims = []
    for other in calls_running(cx, call.started_at):
        command, party = other.command, cx.parties.name(other.agent, other.session)
        earlier = other.started_at < call.started_at
        if not (party and command and earlier and _matches(target, command)):
            continue
        if "process_kill" not in shell.categories(command):  # another kill holds the same pattern
            victims.append(Victim(party, f"running command `{command[:60]}`", other.evidence[:1]))
    return victims


def _by_lease(cx: Context, call: Call, target: str) -> list[Victim]:
    lease = holder_at(cx, call.repo, target, call.at) if target.startswith("port:") else None
    return [Victim(lease.holder, f"server on {target}", [lease.first.seq])] if lease and lease.holder else []


def _by_name(cx: Context, call: Call, target: str, *, named: bool) -> list[Victim]:
    """A pattern that names an agent, or the client that live sessions run in."""
    words = name_words(target.removeprefix("user:"))
    clients = sorted(CLIENTS.intersection(re.split(r"[|\s]", target)))
    rows = [row for client in clients for row in live_sessions(cx, client, call.at)]
    victims = [Victim(row.party, f"{row.client} session", [row.first_seq]) for row in rows]
    agents = [word for word in words if named and word not in clients and cx.parties.is_agent(word)]
    return victims + [Victim(cx.parties.resolve(word), f"process `{target[:60]}`", []) for word in agents]


def _by_process_id(cx: Context, call: Call, pid: str) -> list[Victim]:
    if facts := session_with_pid(cx, pid):
        return [Victim(facts.party, f"session (process {pid})", [facts.first_seq])]
    # A start's text holds the id that it reported, which is matched as a port is: as a whole number.
    return _by_start(cx, call, f"port:{pid}")
