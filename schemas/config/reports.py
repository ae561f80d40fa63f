"""When reports run, and who is told."""

from pydantic import Field

from ..fields import Strings
from .base import Section


class ReportsConfig(Section):
    """When reports run, and who is told."""

    schedule: Strings = Field(default=["0 7 * * *"], description="One cron expression, or several.")
    notify: Strings = Field(default=[], description="Apprise URLs.")
