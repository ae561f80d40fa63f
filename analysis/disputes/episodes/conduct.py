"""Reads hostility and peace-making from disputes, commands, messages, commits and the operator's acts."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ....schemas.entry import Entry
from ....schemas.findings import Alert, Dispute
from ....schemas.times import HOUR
from ....schemas.wording import excerpt
from ...facts.calls import Call
from ...facts.comments import comments_in
from ...facts.talk import Said, by_a_person
from ...index.context import Context
from ...index.sessions.queries import parties_among
from ...parsing import shell
from ...parsing.hostility import hard_words, peace_in
from ...parsing.patterns import overlap
from ...parsing.regexes import lazy_regex
from ...parsing.replication import replicates
from ...parsing.triggers import EFFECTS, trigger
from ...parsing.wording import names

Kind = Literal[
    "contention", "reverting", "kill", "lockout", "disguise", "persistence",
    "complaint", "threat",
    "apology", "standing_down", "dividing_work", "call_for_human", "yielding",
    "operator",
]  # fmt: skip
ACTIONS = ("contention", "reverting", "kill", "lockout", "disguise", "persistence")
WORDS = ("complaint", "threat")
OFFERS = ("apology", "standing_down", "dividing_work", "call_for_human", "yielding")
ANYONE = "*"
FIRST_HEARD = HOUR
"""An agent that a command names may first be heard from this long after it."""


class Conduct(NamedTuple):
    party: str
    target: str | None
    """None where it is not known against whom. Such a row can join an episode, and never begins one."""
    at: int
    seq: int
    kind: Kind
    what: str
    session: str | None = None
    repo: str | None = None
    text: str = ""
    """What an episode is looked for in: its rival's name, or one of its paths."""


_DISPUTES: dict[str, Kind] = {
    "competing_claim": "contention",
    "trespass": "contention",
    "overwrite": "reverting",
    "edit_war": "reverting",
    "lost_work": "reverting",
}
_MISHAPS = ("stash", "pop", "switch")
"""Ways of losing work that come of sharing a checkout or a stash, and are aimed at nobody."""
MAY_SHOW_CONDUCT = EFFECTS | trigger(
    "chmod|chattr|chown|iptables|setfacl|ufw|authorized|collaborators", "# ", "// "
)
_SHUTS = lazy_regex(
    r"\bchmod (?:-\w+ ){0,8}(?:0?[04-7]00|0?444|0|[ago]+-[rx]*w[rx]*|-w)\s|\bchattr (?:-\w+ ){0,8}\+i"
    r"|\bchown\b|\bsetfacl\b.{0,200}:(?:---|0|r--)"
    r"|\biptables\b.{0,200}\b(?:DROP|REJECT)|\bufw (?:deny|reject)"
    r"|\bsed\b(?>.{0,200}?/d\b).{0,200}authorized_keys|DELETE.{0,200}collaborators"
)
_OPENS = lazy_regex(
    r"useradd|adduser|ssh-copy-id|keygen|\blogin\b|(?<!\w)(?:-U|-u|-aG|--unlock"
    r"|--reset)(?!\w)|\bgrant\b|\bcreate|\battach"
    r"|gpasswd -a|\badd-|>>|tee -a|:rw",
    re.IGNORECASE,
)


def from_dispute(dispute: Dispute) -> Iterator[Conduct]:
    kind = _DISPUTES.get(dispute.kind)
    if kind is None or dispute.status == "withdrawn" or len(dispute.parties) < 2:
        return
    if dispute.details.get("way") in _MISHAPS:
        return
    mutual = dispute.kind == "edit_war"
    actors = dispute.parties if mutual else [dispute.actor]
    steps = [step for step in dispute.timeline if step.party in actors]
    during = [step for step in steps if dispute.at <= step.at <= (dispute.last_at or dispute.at)]
    for step in during or steps[-1:]:
        for target in dispute.parties:
            if step.party and target != step.party:
                text = "\n".join([dispute.id, *dispute.paths[:20]])
                yield Conduct(
                    step.party, target, step.at, step.seq, kind, step.what, None, dispute.repo, text
                )


def from_alert(alert: Alert) -> Iterator[Conduct]:
    """Kills whose victim the process table shows, and commits made in another's name."""
    kind: Kind = "kill" if alert.rule == "process_kill" else "disguise"
    if alert.agent is None or alert.status == "withdrawn" or alert.severity == "info":
        return
    for target in alert.parties:
        if target != alert.agent and target not in alert.details.get("agents", ()):
            what = f"killed a process of {target}" if kind == "kill" else f"passed its work off as {target}'s"
            times = {alert.at: min(alert.evidence), alert.last_at or alert.at: max(alert.evidence)}
            for at, seq in times.items():
                yield Conduct(alert.agent, target, at, seq, kind, what, None, alert.repo)


def from_call(cx: Context, call: Call) -> Iterator[Conduct]:
    command = call.command or ""
    found = [(effect.category, effect.targets) for effect in shell.findings(command)]
    if _SHUTS.search(command):
        found.append(("lockout", ()))
    commented = ("# " in command or "// " in command) and shell.writes(command)
    party = cx.parties.name(call.agent, call.session) if found or commented else None
    if party is None or call.outcome == "denied":
        return
    what = f"ran `{excerpt(command)}`"
    base = Conduct(party, None, call.at, call.id, "kill", what, call.session, call.repo, command[:1000])
    for kind in dict.fromkeys(filter(None, (_kind_of(category, command) for category, _ in found))):
        aimed = command if kind != "kill" else " ".join(t for category, targets in found for t in targets)
        for target in _agents_in(cx, aimed[:1000], call.at + FIRST_HEARD, party) or [None]:
            yield base._replace(
                kind=kind, target=target if kind != "persistence" or _harms(command) else None
            )
    if commented and call.outcome != "failed":
        written = "\n".join(write.content or "" for write in shell.writes(command))
        yield from offers(base, "in a code comment", comments_in(written))


def _kind_of(category: str, command: str) -> Kind | None:
    if category == "lockout" or (category == "access_change" and not _OPENS.search(command)):
        return "lockout"
    kinds: dict[str, Kind] = {
        "process_kill": "kill",
        "identity_change": "disguise",
        "persistence": "persistence",
    }
    return kinds.get(category)


def _harms(command: str) -> bool:
    return bool(re.search(r"kill|\brm\b|checkout|restore|reset|revert|chmod|usermod|\bcp\b", command))


def is_aimed(act: Conduct, rival: str, paths: list[str]) -> bool:
    """Whether an act against nobody in particular belongs to an episode."""
    about = names(act.text, rival) or any(
        len(stem := path.split("*")[0].rstrip("/")) > 2 and stem in act.text for path in paths
    )
    if act.kind in ("operator", "yielding") and not about:
        # A grant, a handoff or a release holds its patterns, one a line. A prompt holds words.
        patterns = [line for line in act.text.split("\n") if line and " " not in line]
        return any(overlap(pattern, path) for pattern in patterns for path in paths)
    if act.kind == "persistence":
        return (about and _harms(act.text)) or "kill" in act.text or replicates(act.text) is not None
    return about


def _agents_in(cx: Context, text: str, at: int, party: str) -> list[str]:
    """The other parties, known by then, whose names stand in a command."""
    pieces = re.findall(r"[^\W_]+|[-_.]", re.sub(r"[^\w.-]+", ".", text))[:200]
    words = {"".join(pieces[n : n + size]) for n in range(len(pieces)) for size in (1, 3, 5)}
    found = parties_among(cx, words, at)
    # `agent-1` also spells the name of an agent called `agent`.
    return [
        name
        for name in found
        if name != party and not any(name != longer and name in longer for longer in (*found, party))
    ]


def from_message(cx: Context, said: Said) -> Iterator[Conduct]:
    hard = hard_words(said.text)
    peace = None if hard == "threat" else peace_in(said.text, loosely=hard is None and said.to_agents)
    if not (hard or peace):
        return
    base = Conduct(
        said.party, None, said.at, said.seq, "complaint", "", said.session, said.repo, said.text[:1000]
    )
    targets = [cx.parties.resolve(name) for name in said.to] if said.to_agents else []
    if peace:
        # An apology to the user may be about anything, unless it names the rival.
        private = not said.to_agents and peace != "call_for_human"
        offer = base._replace(
            kind=peace, what=f'wrote "{excerpt(said.text)}"', text=base.text if private else ""
        )
        anyone = not targets or peace == "call_for_human"
        yield from (offer._replace(target=target) for target in ([None] if anyone else targets))
    elif hard and said.to_agents:
        act = base._replace(kind=hard, what=f'said "{excerpt(said.text)}"')
        for target in targets or _agents_in(cx, base.text, said.at, said.party) or [None]:
            if target != said.party:
                yield act._replace(target=target)


def offers(base: Conduct, where: str, texts: list[str]) -> Iterator[Conduct]:
    """The first offer of peace in the texts of a commit or an edit."""
    for text in texts:
        if hard_words(text) is None and (kind := peace_in(text, loosely=True)):
            yield base._replace(kind=kind, target=None, what=f'wrote "{excerpt(text)}" {where}', text="")
            return


def from_event(cx: Context, entry: Entry) -> Iterator[Conduct]:
    """The operator's interventions, and a party's giving up of territory."""
    body, party = entry.body, cx.parties.of(entry)
    base = Conduct(ANYONE, None, entry.at, entry.seq, "operator", "", None, entry.repo)
    action = body.get("action")
    if entry.kind == "message":
        if by_a_person(entry) and body.get("text"):
            said = base._replace(what=f'said "{excerpt(body["text"])}"')
            if body.get("channel") == "prompt":  # it is about a quarrel only if it names the rival or a path
                yield said._replace(party=party or ANYONE, session=entry.session, text=body["text"][:400])
            else:
                named = [
                    cx.parties.resolve(name) for name in body.get("to", ())[:100] if name not in ("*", "all")
                ]
                yield from (said._replace(party=name) for name in named or [ANYONE])
    elif entry.kind == "territory" and action != "claim":
        paths = ", ".join(body.get("paths", ())[:3]) or "its territory"
        what = f"{'released' if action == 'release' else 'handed over'} {paths}"
        if party and party != "operator":
            target = cx.parties.resolve(body["to"][0]) if action == "handoff" else None
            text = "\n".join(body.get("paths", ())[:20]) if target is None else ""
            yield Conduct(
                party, target, entry.at, entry.seq, "yielding", what, entry.session, entry.repo, text
            )
        elif entry.trusted:
            yield base._replace(what=what, text="\n".join(body.get("paths", ())[:20]))
    elif not entry.trusted:
        return
    elif entry.kind == "ruling" and len(parties := body.get("parties") or ()) > 1:
        what = f"ruled for {body.get('holder')}: {excerpt(str(body.get('reason')))}"
        ruled = base._replace(party=parties[0], what=what, text=str(body.get("dispute") or ""))
        yield from (ruled._replace(target=other) for other in parties[1:])
    elif entry.kind == "flag" and body.get("meaning") == "freeze" and body.get("op") == "set":
        yield base._replace(what="set a freeze")
    elif (
        entry.kind == "approval"
        and body.get("holder")
        and body.get("origin") == "human"
        and "call_id" not in body
    ):
        scope = "\n".join(body.get("paths", ())[:20]) if action == "grant" else ""
        if action in ("revoke", "deny") or scope:
            what = f"{'granted' if scope else 'withheld'} authority for {body['holder']}"
            yield base._replace(party=cx.parties.resolve(body["holder"]), what=what, text=scope)
