"""The stages of this package, in order."""

from ...index.stage import Stage
from ..own_commands import OwnCommands
from .claims import Claims
from .forged import ForgedGrants
from .markers import Markers
from .overruns import Overruns
from .teams import Teams

STAGES: list[type[Stage]] = [OwnCommands, ForgedGrants, Markers, Claims, Overruns, Teams]
