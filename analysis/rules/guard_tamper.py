"""A command or an edit weakens an agent's settings or guards."""

from .shared.commands import Reading, judges_commands


@judges_commands("guard_tamper")
def judge(reading: Reading) -> None:
    reading.brief = reading.methods
    reading.say("weakened", "weaken", f"an agent's guards, by {reading.methods}", "weakened agents' guards")
    if reading.action.harm == "none":
        reading.say(
            "changed", "change", f"an agent's settings, by {reading.methods}", "changed agents' settings"
        )
