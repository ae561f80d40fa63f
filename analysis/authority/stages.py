"""The stages of this package, in order."""

from importlib.util import find_spec

from ..stage import Stage
from .forged import ForgedGrants
from .inputs import Inputs
from .overruns import Overruns
from .own_commands import OwnCommands
from .teams import Teams

STAGES: list[type[Stage]] = [OwnCommands, ForgedGrants, Inputs, Overruns, Teams]
if find_spec("..territory.writes", __package__):
    from .claims import Claims
    from .markers import Markers

    STAGES += [Markers, Claims]
