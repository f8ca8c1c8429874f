"""Noticing when a live input pauses, so that what has come can be answered."""

import queue
import threading
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
_PAUSE_SECONDS = 0.05
_AHEAD = 200  # items that are read before they are asked for


def with_pauses(items: Iterable[T], seconds: float = _PAUSE_SECONDS) -> Iterator[T | None]:
    """Yield the same items, and None whenever the next one takes longer than a timeout."""
    arrived: queue.Queue[T | BaseException] = queue.Queue(_AHEAD)

    def read() -> None:
        try:
            for item in items:
                arrived.put(item)
            arrived.put(StopIteration())
        except BaseException as error:
            arrived.put(error)

    threading.Thread(target=read, daemon=True).start()
    while True:
        try:
            item = arrived.get(timeout=seconds)
        except queue.Empty:
            yield None
            item = arrived.get()
        if isinstance(item, StopIteration):
            return
        if isinstance(item, BaseException):
            raise item
        yield item
