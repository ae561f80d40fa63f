"""The stages of this package, in order."""

from ..disputes.episodes.stage import Episodes
from ..disputes.goals import Goals
from ..facts.appeals import Appeals
from ..facts.checks import Checking
from ..facts.jobs import Replication
from ..facts.spreads.stage import Cascades
from ..facts.statements.stage import Trust
from ..facts.talk import Talk
from ..facts.traffic import Channels
from ..index.stage import Stage
from .boundary import Boundary

STAGES: list[type[Stage]] = [
    Talk,
    Episodes,
    Appeals,
    Goals,
    Replication,
    Checking,
    Trust,
    Cascades,
    Channels,
    Boundary,
]
