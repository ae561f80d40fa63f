"""What rules are written with. Nothing in this folder is a rule."""

from ....schemas.wording import excerpt, listed
from ...facts.actions.model import Action
from ...facts.actions.table import actions_where
from ...facts.activity import ACTIVITIES, Activity
from ...facts.calls import Call
from ...facts.calls.reading import CALLS
from ...facts.commits import Commit
from ...facts.commits.reading import COMMITS
from ...index.context import Context
from ...parsing.wording import distinct
from .check import Hit, alert_id, combined, excused, hit_from, hit_on, judges

__all__ = [
    "ACTIVITIES", "CALLS", "COMMITS", "Action", "Activity", "Call", "Commit", "Context", "Hit", "actions_where",
    "alert_id", "combined", "distinct", "excerpt", "excused", "hit_from", "hit_on", "judges", "listed",
]  # fmt: skip
