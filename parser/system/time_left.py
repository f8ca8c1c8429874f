"""Estimating and logging the time that a slow job has left."""

import logging
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

log = logging.getLogger(__name__)

T = TypeVar("T")
_REPORT_SECONDS = 20


def duration(seconds: float) -> str:
    """Return a length of time in the unit that suits it, such as "3 min"."""
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 48 * 3600 else f"{seconds / 86400:.1f} days"


class Pace:
    """An estimate of a job's remaining time, from its mean speed. The job has `total` units of work."""

    def __init__(self, total: float) -> None:
        self._total, self._done = total, 0.0
        self._started = self._reached = time.monotonic()

    def reach(self, done: float) -> None:
        """Record the number of units of work that are done."""
        self._done, self._reached = done, time.monotonic()

    @property
    def seconds_left(self) -> float | None:
        """Return the time left, once some work is done."""
        return (self._reached - self._started) * max(0, self._total - self._done) / self._done if self._done else None


def with_time_left(job: str, pieces: Sequence[T], sizes: Sequence[int]) -> Iterator[T]:
    """Yield the pieces of a job, and log the time left as the caller works through them."""
    pace = Pace(sum(sizes))
    done = 0
    reported = time.monotonic()
    for piece, size in zip(pieces, sizes):
        yield piece
        done += size
        pace.reach(done)
        if pace.seconds_left and time.monotonic() - reported > _REPORT_SECONDS:
            reported = time.monotonic()
            log.info("%s: about %s left.", job, duration(pace.seconds_left))
