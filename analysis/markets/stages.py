"""The stages of this package, in order."""

from ..stage import Stage
from .agreements import Agreements
from .book import Book
from .following_alerts import FollowingAlerts
from .plans import Plans
from .probe_scores import ProbeScores
from .talk import PriceMessages

STAGES: list[type[Stage]] = [Plans, Book, PriceMessages, Agreements, FollowingAlerts, ProbeScores]
