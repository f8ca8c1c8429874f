"""Keeping Python's garbage collector out of work that makes a million small objects and keeps them all."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Collect no garbage inside the block, and count what it made as old, so that it is not searched at once."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            if not gc.get_freeze_count():  # what the caller has frozen must stay so
                gc.freeze()
                gc.unfreeze()
            gc.enable()
