"""Tool calls, each once, however many sources saw them."""

from .duplicates import once
from .model import Call
from .reading import calls_between, calls_running, calls_with_id, get_call, list_calls

__all__ = ["Call", "calls_between", "calls_running", "calls_with_id", "get_call", "list_calls", "once"]
