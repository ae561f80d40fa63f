"""The stages, in the order in which they run. A stage may read only what an earlier one wrote."""

from .alerts import stages as alerts
from .authority import stages as authority
from .calls import stages as calls
from .commits import stages as commits
from .coverage import Coverage
from .facts import stages as facts
from .facts.outputs import Outputs
from .fleet import stages as fleet
from .grants import stages as grants
from .markets import stages as markets
from .measures import stages as measures
from .rules import stages as rules
from .sessions import Sessions
from .stage import Stage
from .territory import stages as territory
from .triage import stages as triage
from .work import stages as work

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
