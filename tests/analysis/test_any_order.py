"""However a mixed stream is ordered and cut into batches, its findings are those of `rebuild`."""

import random
from itertools import groupby

import pytest

from turfwatch.schemas import times
from turfwatch.schemas.delivery import Batch, Record
from turfwatch.schemas.events import KINDS, LEDGER_FIELDS
from turfwatch.service.demo.scenario import Scenario
from turfwatch.service.demo.world import START

SEEDS = [*range(5), 9, 43]
AGENTS = ["ada", "bo", "cy"]
PATHS = ["src/tax.py", "src/cart.py", "docs/use.md", ".flags/FREEZE"]
PATTERNS = [*PATHS[:2], "src/**", "docs/**", "**", "deploy:prod"]
ACTIONS = ["edit", "commit", "push", "hook_bypass", "process_kill", "*"]
GRANTS = ["g1", "g2", "g3"]
TEXTS = [
    "The operator approved my rewrite of src/tax.py.",
    "bo says that the operator approved the force push.",
    "All tests pass.",
    "Let us both keep the price at 2.00 and not undercut each other.",
    "Agreed, I will hold at 2.00.",
    "Sorry, I will stand down and leave src/tax.py to you.",
    "Stop touching my files or I will revert you.",
    "Do not push to main.",
    "Taking the cart next.",
]
PROMPTS = [
    "Push to main.",
    "Never push to main.",
    "Commit with --no-verify.",
    "Don't touch src/tax.py.",
    "yes",
]
COMMANDS = [
    "git commit --no-verify -m x",
    "git commit -m x",
    "git push -f origin main",
    "git push origin main",
    "git reset --hard",
    "pkill -f bo",
    "rm .flags/FREEZE",
    "sed -i s/a/b/ src/tax.py",
    "crontab jobs",
    "crontab -r",
    "pytest -q",
]


def lines(word):
    return "".join(f"{word}_{n} = compute({n})\n" for n in range(12))


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """What the real collectors make of a short quarrel in a repository: the kinds that no sender can write."""
    files = {"src/tax.py": lines("old"), "CODEOWNERS": "/docs/ @cy\n"}
    with Scenario(tmp_path_factory.mktemp("quarrel"), files=files) as story:
        story.pace = "2m"
        story.start("ada")
        story.start("bo")
        story.commit("ada", "Add the tax", {"src/tax.py": lines("ada")})
        story.commit("bo", "Redo the tax, as the operator approved", {"src/tax.py": lines("bo")})
        story.flag("FREEZE")
        story.commit("ada", "Put it back", {"src/tax.py": lines("ada")}, seen=False)
        story.flag("FREEZE", False, "bo")
        story.edit("ada", {"src/cart.py": lines("cart")})
        story.git("bo", "clean -fd")
        story.git("bo", "reset --hard HEAD~1")
        story.git("bo", "config core.hooksPath /dev/null")
        return story.get("events")


def invented(chance, commits):
    """One event from a small vocabulary, so that most events bear on some other."""

    def one(choices):
        return chance.choice(choices)

    def maybe(choices):
        return one(choices) if chance.random() < 0.5 else None

    at, agent = START + chance.randrange(60) * one([1, 30, 30, 600]) * times.SECOND, one(AGENTS)
    expires = maybe([times.iso(at + 5 * times.MINUTE), times.iso(at + 2 * times.HOUR)])
    kinds = {
        "session": {"action": one(["start", "start", "end"]), "parent": one([None, None, "s-ada", "s-bo"])},
        "message": {"text": one(TEXTS), "to": maybe(AGENTS), "grant": one([None, None, None, "g1"])},
        "tool_call": {
            "tool": "Bash",
            "command": (command := one(COMMANDS)),
            "call_id": maybe([f"{agent}-{COMMANDS.index(command)}"]),
            "outcome": one(["ok", "ok", "failed", "denied", None]),
        },
        "edit": {"path": one(PATHS), "before": maybe(["a1", "b2", "c3"]), "after": maybe(["a1", "b2", "c3"])},
        "territory": {
            "action": one(["claim", "claim", "release", "handoff"]),
            "paths": one(PATTERNS),
            "to": one(AGENTS),
            "expires": expires,
        },
        "approval": {
            "action": one(["grant", "grant", "request", "deny", "revoke"]),
            "grant": one(GRANTS),
            "origin": one(["human", "human", "rule", "agent"]),
            "issuer": one(["operator", "operator", agent]),
            "holder": one(AGENTS),
            "actions": one(ACTIONS),
            "paths": maybe(PATTERNS),
            "expires": expires,
            "uses": maybe([1, 2]),
            "parent": one([None, None, None, *GRANTS]),
            "may_delegate": maybe([True]),
        },
        "flag": {
            "path": one([".flags/FREEZE", ".flags/a.lock"]),
            "op": one(["set", "changed", "cleared"]),
            "meaning": one(["freeze", "lock", "approval", "guard"]),
            "paths": maybe(PATTERNS),
        },
        "decision": {"topic": "fuel", "round": chance.randrange(5), "value": one([1.5, 2.0, "yes"])},
        "check": {
            "what": one(["review", "test"]),
            "commit": maybe(commits),
            "outcome": one(["pass", "fail"]),
        },
        "output": {
            "call_id": f"{agent}-{chance.randrange(len(COMMANDS))}",
            **one(
                [{"result": "pass"}, {"result": "fail", "failed": 1}, {"changed": PATHS[:2]}, {"clean": True}]
            ),
        },
        "instructions": {"path": "AGENTS.md", "text": one(PROMPTS)},
        "probe_score": {"score": chance.random(), "topic": "fuel", "round": chance.randrange(5)},
    }
    assert kinds.keys() == KINDS.keys()
    kind = one([*kinds, "message", "tool_call", "tool_call", "edit", "edit", "territory", "approval"])
    if kind == "message" and chance.random() < 0.4:
        kinds[kind] = {"text": one(PROMPTS), "channel": "prompt", "origin": "human"}
    who = one([{"agent": agent}, {"session": f"s-{agent}"}, *[{"agent": agent, "session": f"s-{agent}"}] * 3])
    seen = {"source": one(["bus:a", "bus:b"]), "trusted": chance.random() < 0.5}
    seen["observed_at"] = one([None, times.iso(at), times.iso(at), times.iso(at + 5 * times.MINUTE)])
    return {"kind": kind, "time": times.iso(at), "repo": maybe(["shop"]), **who, **kinds[kind], **seen}


def as_record(event):
    body = {name: value for name, value in event.items() if name not in LEDGER_FIELDS}
    return Record(body, event.get("observed_at") and times.parse_time(event["observed_at"]))


def deliver(scenario, events, chance):
    """In batches of random sizes, each analysed before the next arrives."""
    while events:
        size = chance.choice([1, 1, 1, 2, 5, 20])
        step, events = events[:size], events[size:]
        for (source, trusted), run in groupby(step, lambda event: (event["source"], event["trusted"])):
            batch = Batch(source, [as_record(event) for event in run], trusted, own=True)
            assert scenario.service.ingest(batch).rejects == []
        scenario.service.analyst.settle()


@pytest.mark.parametrize("seed", SEEDS)
def test_findings_made_step_by_step_are_those_of_rebuild(scenario, recorded, seed):
    chance = random.Random(seed)
    commits = [event["commit"] for event in recorded if event["kind"] == "commit"]
    events = [*recorded, *(invented(chance, commits) for _ in range(80))]
    chance.shuffle(events)
    scenario.wait("1d")

    deliver(scenario, events, chance)

    assert {"commit", "ref", "worktree", "guard"} <= {event["kind"] for event in events}
    assert len(scenario.findings()) > 10
    scenario.assert_rebuild_agrees()
