"""The stages of this package, in order."""

from ..stage import Stage
from .backdating import BackdatedActs
from .leases import Leases
from .presence import Presence
from .rulings import Rulings
from .trespass import Trespasses
from .writes import Writes

STAGES: list[type[Stage]] = [Rulings, Leases, Writes, Trespasses, BackdatedActs, Presence]
