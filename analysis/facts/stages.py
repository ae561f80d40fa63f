"""The stages of this package, in order."""

from ..index.stage import Stage
from .actions.table import Actions
from .edits import Edits
from .instructions import Instructions
from .people import People
from .repositories import Repositories
from .turns import Turns

STAGES: list[type[Stage]] = [Turns, Edits, People, Repositories, Instructions, Actions]
