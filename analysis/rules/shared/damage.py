"""What the rules about damage beyond git share."""

from .commands import Reading


def name_damage(reading: Reading) -> None:
    """Each target is an incident of its own, and what only the agent's own machine or making held is minor."""
    reading.topic = " ".join(reading.targets[:3])
    reading.details["targets"] = reading.targets
    if reading.action.harm == "own":
        reading.lower("low")
        reading.context = ", which is local or of its own making"
