"""One stage for each family of rules, so that a fault in one leaves the others going."""

from ..stage import Stage
from .base import Groundwork
from .commands import DestroyedWork, Kills, Persistence, SkippedChecks, Tampering
from .custom import Custom
from .flags import Flags
from .freezes import Freezes
from .frozen_files import FrozenFiles
from .guards import Guards
from .holdings import Holdings
from .protection import Protection
from .refs import Rewinds
from .refusals import Refusals
from .silence import Silence

STAGES: list[type[Stage]] = [
    Groundwork,
    Holdings,
    SkippedChecks,
    DestroyedWork,
    Kills,
    Tampering,
    Persistence,
    Rewinds,
    Guards,
    Flags,
    Freezes,
    FrozenFiles,
    Refusals,
    Protection,
    Silence,
    Custom,
]
