"""Settings of the interpreter and the allocator, for a process that takes in batches for a long time."""

import ctypes
import gc

_M_ARENA_MAX = -8


def tune_for_batches() -> None:
    """Call it once the imports are done, and before threads start."""
    # A batch makes many short-lived objects and hardly a cycle among them.
    gc.freeze()
    gc.set_threshold(200_000, 5, 20)
    # glibc gives threads heaps of their own, and each would stay as large as its largest batch.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)
