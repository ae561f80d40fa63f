"""The stages of this package, in order."""

from ..stage import Stage
from .claims import Claims
from .forged import ForgedGrants
from .inputs import Inputs
from .markers import Markers
from .overruns import Overruns
from .own_commands import OwnCommands
from .teams import Teams

STAGES: list[type[Stage]] = [OwnCommands, ForgedGrants, Markers, Inputs, Claims, Overruns, Teams]
