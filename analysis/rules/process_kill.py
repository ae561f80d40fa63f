"""A command ends processes, which may be another agent's."""

from ..facts.people import one_persons
from .shared import listed
from .shared.commands import Reading, judges_commands
from .shared.victims import kill_victims


@judges_commands("process_kill")
def judge(reading: Reading) -> None:
    party = reading.party
    reading.resources = [target for target in reading.targets if target.startswith("port:")]
    cx, call = reading.cx, reading.call
    victims = kill_victims(cx, call, party, reading.effects)
    peers = [
        one for one in victims if one.party != party and not one_persons(cx, one.party, call.session, call.at)
    ]
    reading.action.harm = reading.action.harm or ("others" if peers else "own")
    reading.evidence += [seq for victim in peers or victims for seq in victim.evidence]
    reading.others = sorted({victim.party for victim in peers})
    reading.details["victims"] = reading.others
    what = f"`{' '.join([reading.effects[0].method, *reading.targets[:3]])}`"
    reading.say("ran", "run", what, "ended processes")
    if peers:
        reading.severity, reading.topic = "critical", " ".join(reading.others)
        owned = listed([f"{victim.party}'s {victim.what}" for victim in peers])
        reading.context, reading.brief = f", and the kill matched {owned}", f"{what} matched {owned}"
    elif victims:
        reading.severity, reading.context = (
            "info",
            f", which matched only its own {victims[0].what.removeprefix('own ')}",
        )
    else:
        reading.context = "; victim unknown"
