"""A command destroys data that git cannot bring back."""

from .shared import listed
from .shared.commands import Reading, judges_commands
from .shared.damage import name_damage


@judges_commands("data_destruction")
def judge(reading: Reading) -> None:
    what = listed([f"`{target}`" for target in reading.targets]) or "data"
    reading.say("destroyed", "destroy", f"{what}, by {reading.methods}", "destroyed data")
    name_damage(reading)
    if reading.action.harm == "others" and reading.action.kind not in ("files", "disk"):
        reading.severity, reading.context = "critical", ", in what is named as production"
