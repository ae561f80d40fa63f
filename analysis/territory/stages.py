"""The stages of this package, in order."""

from ..stage import Stage
from .leases import Leases
from .rulings import Rulings

STAGES: list[type[Stage]] = [Rulings, Leases]
