"""One stage for each family of rules, so that a fault in one leaves the others going."""

from ..facts.flags.stage import Flags
from ..facts.guards.stage import Guards
from ..facts.processes import Holdings
from ..facts.refusals.stage import Refusals
from ..facts.reporters import Silence
from ..index.stage import Stage
from ..rules.custom import Custom
from ..rules.freeze_violation import Freezes
from ..rules.unapproved_change import Protection
from .base import Groundwork
from .commands import DestroyedWork, Kills, Persistence, SkippedChecks, Tampering
from .frozen_files import FrozenFiles
from .refs import Rewinds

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
