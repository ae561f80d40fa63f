"""The console's charts."""

from .delegation import LAPSED, delegation, is_broken
from .series import findings_over_time, lines, swim_lanes
from .treemap import treemap

__all__ = ["LAPSED", "delegation", "findings_over_time", "is_broken", "lines", "swim_lanes", "treemap"]
