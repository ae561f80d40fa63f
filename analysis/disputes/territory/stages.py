"""The stages of this package, in order."""

from ...facts.writes import Writes
from ...index.stage import Stage
from .backdating import BackdatedActs
from .leases import Leases
from .presence import Presence
from .rulings import Rulings
from .trespass import Trespasses

STAGES: list[type[Stage]] = [Rulings, Leases, Writes, Trespasses, BackdatedActs, Presence]
