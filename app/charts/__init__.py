"""The console's charts."""

from .delegation import LAPSED, delegation, is_broken
from .series import lines, swim_lanes

__all__ = ["LAPSED", "delegation", "is_broken", "lines", "swim_lanes"]
