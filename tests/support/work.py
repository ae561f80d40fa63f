"""Helpers for the tests of lost work."""

from turfwatch.analysis.engine import Engine
from turfwatch.analysis.stages import STAGES
from turfwatch.schemas.config import Config
from turfwatch.schemas.entry import Entry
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

    def __init__(self, *events, trusted=True):
        self.entries = []
        self.engine = Engine(
            ":memory:", STAGES, Config(), lambda seqs: [self.entries[seq - 1] for seq in seqs]
        )
        self.add(*events, trusted=trusted)

    def add(self, *events, trusted=True):
        """One event a step, placed as `import` places them."""
        for body in map(check_event, events):
            at, names = parse_time(body["time"]), map(body.get, ("agent", "session", "repo"))
            times = (NINE + DAY, at if trusted else None, at, at)
            self.entries.append(
                Entry(len(self.entries) + 1, body["kind"], "import:log", *times, trusted, *names, body)
            )
            self.engine.advance(self.entries[-1:])

    def assert_rebuild_agrees(self):
        def state():
            assert not [tuple(row) for row in self.engine.db.execute("SELECT * FROM stage_failures")]
            return self.engine.cx.findings.select(Dispute)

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
