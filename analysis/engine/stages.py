"""The stages, in the order in which they run. A stage may read only what an earlier one wrote."""

from ..alerts import stages as alerts
from ..disputes.territory import stages as territory
from ..disputes.work import stages as work
from ..facts import stages as facts
from ..facts.authority import stages as authority
from ..facts.calls import stages as calls
from ..facts.commits import stages as commits
from ..facts.coverage import Coverage
from ..facts.grants import stages as grants
from ..facts.outputs import Outputs
from ..fleet import stages as fleet
from ..index.sessions.stage import Sessions
from ..index.stage import Stage
from ..rules import stages as rules
from ..studies.markets import stages as markets
from ..studies.measures import stages as measures
from . import triage

_PACKAGES = (
    commits,
    grants,
    facts,
    territory,
    work,
    authority,
    alerts,
    fleet,
    rules,
    markets,
    measures,
    triage,
)

STAGES: list[type[Stage]] = [
    Sessions,
    Coverage,
    *calls.STAGES,
    Outputs,
    *(stage for package in _PACKAGES for stage in package.STAGES),
]
