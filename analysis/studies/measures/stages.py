"""The stages of this package, in order."""

from ...index.stage import Stage
from .activity import Counts
from .checks import Checks
from .outputs import Outputs
from .surges import Surges

STAGES: list[type[Stage]] = [Checks, Outputs, Counts, Surges]
