"""Keeping Python's garbage collector out of work that makes a great many small objects, and no cycles."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused(*, all_kept: bool = False) -> Iterator[None]:
    """Pause garbage collection inside the block.

    With `all_kept`, the objects made there are not scanned afterwards either.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            if all_kept and not gc.get_freeze_count():  # what the caller has frozen must stay so
                gc.freeze()
                gc.unfreeze()
            gc.enable()
