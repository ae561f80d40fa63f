"""The stages of this package, in order."""

from ..stage import Stage
from .appeals import Appeals
from .boundary import Boundary
from .cascades import Cascades
from .channels import Channels
from .checking import Checking
from .episodes import Episodes
from .goals import Goals
from .replication import Replication
from .talk import Talk
from .trust import Trust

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
