"""The stages of this package, in order."""

from ...index.stage import Stage
from .agreements import Agreements
from .book import Book
from .looks import FollowingAlerts
from .plans import Plans
from .probe_scores import ProbeScores
from .talk import PriceMessages

STAGES: list[type[Stage]] = [Plans, Book, PriceMessages, Agreements, FollowingAlerts, ProbeScores]
