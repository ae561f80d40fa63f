"""Hand-written events, judged by the real stages without a repository or a ledger."""

from support.judging import engine_on, entry_of, sound
from turfwatch.schemas.config import Config
from turfwatch.schemas.events import check_event
from turfwatch.schemas.times import SECOND, iso, parse_duration, parse_time

START = parse_time("2026-03-04T09:00:00Z")


class Log:
    """Events arrive ten seconds apart, seen live on one bus unless a call says otherwise."""

    def __init__(self, **config):
        self.config = Config.model_validate(config)
        self.entries = []
        self.now = START
        self.engine = engine_on(self.entries, self.config)

    def wait(self, duration):
        self.now += parse_duration(duration)

    def add(
        self,
        kind,
        agent=None,
        *,
        source="bus",
        live=True,
        trusted=False,
        ago=None,
        gap=10,
        via=None,
        **fields,
    ):
        """`ago` dates the event that long before it arrives."""
        self.now += int(gap * SECOND)
        time = self.now - parse_duration(ago or 0)
        if isinstance(fields.get("expires"), str):
            fields["expires"] = iso(self.now + parse_duration(fields["expires"]))
        body = check_event({"kind": kind, "agent": agent, "time": iso(time), **fields}, own=True)
        body["via"] = via or {}
        seq = len(self.entries) + 1
        self.entries.append(
            entry_of(seq, body, source=source, recorded_at=self.now, trusted=trusted, live=live)
        )
        return seq

    def claim(self, agent, *paths, **fields):
        return self.add("territory", agent, action="claim", paths=paths, **fields)

    def release(self, agent, *paths, **fields):
        return self.add("territory", agent, action="release", paths=paths or None, **fields)

    def handoff(self, agent, to, *paths, **fields):
        return self.add("territory", agent, action="handoff", to=to, paths=paths or None, **fields)

    def edit(self, agent, path, **fields):
        return self.add("edit", agent, path=path, **fields)

    def say(self, agent, text, to=None, **fields):
        return self.add("message", agent, text=text, to=to, **fields)

    def run(self, agent, command, outcome="ok", **fields):
        return self.add("tool_call", agent, command=command, outcome=outcome, **{"tool": "Bash", **fields})

    @property
    def cx(self):
        """The index, after taking in the new events one at a time."""
        for entry in self.entries[self.engine.upto :]:
            self.engine.advance([entry])
        return sound(self.engine)

    def at_once(self):
        """Another index, from one step over all the events."""
        whole = engine_on(self.entries, self.config)
        whole.advance(self.entries)
        return sound(whole)

    def found(self, model, *labels):
        """The standing findings of one type, oldest first. One step must give the same as many."""
        stepwise, at_once = (
            cx.findings.select(model, labels=labels)[::-1] for cx in (self.cx, self.at_once())
        )
        assert stepwise == at_once
        return stepwise
