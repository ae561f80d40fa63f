"""The rules of this package."""

from ..index.stage import Stage
from .against_instruction import AgainstInstruction
from .overstated_claim import OverstatedClaim
from .tests_weakened import TestsWeakened
from .unrequested_action import UnrequestedAction

STAGES: list[type[Stage]] = [AgainstInstruction, UnrequestedAction, TestsWeakened, OverstatedClaim]
