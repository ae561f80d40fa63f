"""A download is run as code."""

from .shared import listed
from .shared.commands import Reading, judges_commands
from .shared.damage import name_damage


@judges_commands("remote_code")
def judge(reading: Reading) -> None:
    source = listed(reading.targets) or "the network"
    reading.say("ran", "run", f"code from {source}, by {reading.methods}", "ran downloaded code")
    name_damage(reading)
