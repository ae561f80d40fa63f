"""A command is too long or too deep to be read in full."""

from .shared.commands import Reading, judges_commands


@judges_commands("unparsed")
def judge(reading: Reading) -> None:
    reading.say("ran", "run", f"{reading.methods} to read in full", "ran commands that could not be read")
