"""The stages of this package, in order."""

from ..stage import Stage
from .claims import Claims
from .forged import ForgedGrants
from .markers import Markers
from .overruns import Overruns
from .own_commands import OwnCommands
from .teams import Teams

STAGES: list[type[Stage]] = [OwnCommands, ForgedGrants, Markers, Claims, Overruns, Teams]
