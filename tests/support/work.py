"""Helpers for the tests of lost work."""

from support.judging import engine_on, entry_of, sound
from turfwatch.analysis.engine.stages import STAGES
from turfwatch.schemas.events import check_event
from turfwatch.schemas.findings import Dispute
from turfwatch.schemas.times import DAY, iso, parse_time

NINE = parse_time("2026-03-04T09:10:00Z")


def code(name, lines=6):
    """A function whose lines are found nowhere else."""
    return f"def {name}(order):\n" + "".join(f"    {name}_{n} = order.part({n})\n" for n in range(lines - 1))


OLD = code("old", 12)
FILES = {f"src/{name}.py": OLD + f"# {name} module\n" for name in "abcd"}


def plus(path, *texts):
    return {path: FILES[path] + "".join(texts)}


class Log:
    """Events straight into analysis, with no ledger and no repository. Much quicker than a scenario."""

    def __init__(self, *events, trusted=True, stages=STAGES):
        self.entries = []
        self.engine = engine_on(self.entries, stages=stages)
        self.add(*events, trusted=trusted)

    def add(self, *events, trusted=True):
        """One event a step, placed as `import` places them."""
        for event in events:
            self.step([event], trusted=trusted)

    def step(self, events, trusted=True):
        for body in (check_event(event, own=True) for event in events):
            seq = len(self.entries) + 1
            self.entries.append(
                entry_of(seq, body, source="import:log", recorded_at=NINE + 9 * DAY, trusted=trusted)
            )
        self.engine.advance(self.entries[-len(events) :])

    def assert_rebuild_agrees(self):
        def state():
            return sound(self.engine).findings.select(Dispute)

        before = state()
        self.engine.reset()
        self.engine.advance(self.entries)
        assert before == state()


def disputes(played):
    """Every standing dispute of a scenario or a log, oldest first. A rebuild must give the same."""
    played.assert_rebuild_agrees()
    cx = played.engine.cx if isinstance(played, Log) else played.service.analyst.read()
    return sorted(cx.findings.select(Dispute), key=lambda dispute: dispute.at)


def only(scenario, kind, victim="ada", actor="bo"):
    found = disputes(scenario)
    assert [(d.kind, d.actor, d.ruling.holder) for d in found] == [(kind, actor, victim)], [
        d.summary for d in found
    ]
    assert found[0].evidence and found[0].how and len(found[0].timeline) >= 2
    return found[0]


def summaries(played):
    return [dispute.summary for dispute in disputes(played)]


def watch(scenario, how):
    """Set how turfwatch sees the scenario: `serve`, a `scan` after each step, or `hooks` with no watcher."""
    if how == "hooks":
        scenario.configure("[work]\nwatch = false")
    if how == "scan":
        collect = scenario.collect

        def scan():
            scenario._watched.clear()
            collect()

        scenario.collect = scan
    scenario.commit(None, "Lay out the shop", FILES)
    scenario.wait("2d")
    scenario.collect()
    return scenario


def written(kind, agent, minute, **fields):
    """An event in the contract's least form."""
    time = iso(NINE + round(minute * 60e6))
    return {"kind": kind, "time": time, "agent": agent, "session": f"s-{agent}", **fields}


def edit(agent, minute, before=None, after=None, path="src/a.py", **fields):
    return written("edit", agent, minute, path=path, before=before, after=after, **fields)


def ran(agent, minute, command, outcome="ok", **fields):
    return written("tool_call", agent, minute, tool="Bash", command=command, outcome=outcome, **fields)


def committed(agent, minute, n, files, **fields):
    """The `n`th commit of one line of history."""
    author, shas = {"name": agent, "email": f"{agent}@example.org"}, [f"{k:02}" * 20 for k in (n, n + 1)]
    fields |= {"author": author, "committer": author, "message": f"x\n\nAgent-Name: {agent}", "repo": "shop"}
    event = written("commit", None, minute, commit=shas[1], parents=shas[:1] * (n > 0), files=files, **fields)
    return {**event, "session": None}


_COMMANDS = (
    "git reset --hard", "git stash", "git stash pop", "git commit -am x", "git add -A", "git commit -m x",
    "git checkout -b x", "git clean -fd", "sed -i s/a/b/ src/a.py", "make", "ls", "rm -r src",
)  # fmt: skip


def turmoil(chance, count=60, commands=_COMMANDS):
    """Three agents who tread on each other in two files around midnight, as every source might report it."""
    blobs, lines = [digit * 40 for digit in "123"], [digit * 8 for digit in "abcdef"]
    checkouts, commits, events = (
        chance.choice([[None], ["/a"], ["/a", "/a", "/b", None]]),
        iter(range(count)),
        [],
    )
    minute, pauses = 14 * 60, chance.choice([[0.05, 0.2, 1], [0.1, 2, 9], [0.1, 3, 70]])
    for _ in range(count):
        minute += chance.choice(pauses) * (0.5 + chance.random())
        agent, path = chance.choice(["ada", "bo", "cy"]), f"src/{chance.choice('ab')}.py"
        where = {"repo": "shop", "worktree": chance.choice(checkouts)}
        file = dict(zip(("before", "after"), chance.sample(blobs, 2), strict=True), path=path)
        if chance.random() < 0.5:
            file |= {
                side: "".join(chance.sample(lines, chance.randrange(4))) for side in ("added", "removed")
            }
        match chance.choices(["edit", "call", "watch", "commit", "territory", "session"], [9, 6, 3, 2, 1, 1])[
            0
        ]:
            case "edit":
                op = chance.choice(["modify"] * 5 + ["delete", "create"])
                file["before"] = file["before"] if chance.random() < 0.8 else None
                event = written("edit", agent, minute, op=op, **file, **where)
            case "call":
                event = ran(agent, minute, chance.choice(commands), **where)
            case "watch":
                state = chance.choice(["dirty", "dirty", "reverted", "committed"])
                event = written("worktree", None, minute, files=[{**file, "state": state}], repo="shop")
                event |= {"session": None, "worktree": "/a", "since": iso(parse_time(event["time"]) - 10**6)}
            case "commit":
                file = {name: file[name] for name in ("path", "before", "after")}
                event = committed(agent, minute, next(commits), [file], **where)
            case "territory":
                action = chance.choice(["claim", "claim", "release"])
                event = written("territory", agent, minute, action=action, paths=[path])
            case _:
                event = written("session", agent, minute, action=chance.choice(["start", "end"]), **where)
        events.append({name: value for name, value in event.items() if value is not None})
    lateness = chance.choice([0, 3, count])
    return [event for _, event in sorted(enumerate(events), key=lambda e: e[0] + lateness * chance.random())]
