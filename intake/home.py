"""Where turfwatch keeps its state."""

import os
import sys


def home_path() -> str:
    """`$TURFWATCH_HOME`, or the user's data folder. Written out here because the hook imports no library."""
    if chosen := os.environ.get("TURFWATCH_HOME"):
        return os.path.abspath(os.path.expanduser(chosen))
    if sys.platform == "darwin":
        base = os.path.expanduser("~/Library/Application Support")
    else:
        base = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    return os.path.join(base, "turfwatch")
