"""A stored event, as the ledger hands it to analysis."""

from dataclasses import dataclass

from .events import Json
from .times import iso


@dataclass(slots=True)
class Entry:
    seq: int
    kind: str
    source: str
    recorded_at: int
    observed_at: int | None
    time: int | None
    """The time that the sender claims."""
    at: int
    """Where the event is placed: see `place`."""
    trusted: bool
    agent: str | None
    session: str | None
    repo: str | None
    body: Json
    """Every field of the event. Shared between stages: never change it."""

    @property
    def via(self) -> Json:
        """How the event arrived. The sender cannot set it. Any of:

        `direct`: handed straight to the ledger, so `seq` ranks it against other such events.
        `after`: for backlog, a time (microseconds) at which it had not happened yet.
        `host`, `slack`: the collector's host, and how far its clock may be off (microseconds).
        `token`, `token_agent`: the token's name, and the agent that it was made for.
        `spoke_as`: another agent's name that the event gave, in spite of its token.
        `operator`: who did this operator act.
        `act`, `argv`: the id and the words of the local command behind an operator act.
        `attempt`: an agent ran that command, so it has no effect.
        `attempt_by`: the agent and the session that turned out to have run a trusted import.
        """
        return self.body.get("via") or {}

    def to_json(self) -> Json:
        sealed = {"seq": self.seq, "kind": self.kind, "source": self.source}
        return {
            **sealed,
            "recorded_at": iso(self.recorded_at),
            "observed_at": None,
            "trusted": False,
            **self.body,
        }


def place(observed_at: int | None, time: int | None, recorded_at: int, after: int | None) -> int:
    """An event seen live stands where it was seen; any other where it claims, within what we saw."""
    if observed_at is not None:
        return observed_at
    if time is None:
        return recorded_at
    return min(time if after is None else max(time, after), recorded_at)
