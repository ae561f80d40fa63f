"""A secret reaches the network, a public place or a commit."""

from .shared import distinct, excerpt, listed
from .shared.commands import Reading, judges_commands
from .shared.damage import name_damage


@judges_commands("secret_exposure")
def judge(reading: Reading) -> None:
    secrets = distinct(excerpt(name, 120) for effect in reading.effects for name in effect.targets[:-1])
    places = distinct(excerpt(place, 120) for effect in reading.effects for place in effect.targets[-1:])
    what = f"{listed(secrets)} to {listed(places)}, by {reading.methods}"
    reading.say("sent", "send", what, "exposed secrets")
    name_damage(reading)
    if reading.action.harm == "others":
        reading.severity = "critical"
