"""Progress lines in a run's log, for runs whose evaluations are far apart."""

import logging
import time

from treeshift.parser.system.time_left import Pace, duration

log = logging.getLogger(__name__)

_INTERVAL_SECONDS = 120


class ProgressLog:
    """Logs the update count and the time left every two minutes. `first` is the update that the run resumed from."""

    def __init__(self, first: int, expected: int) -> None:
        self._first, self._expected = first, expected
        self._pace, self._logged = Pace(expected - first), time.monotonic()

    def reach(self, updates: int) -> None:
        """Record the number of updates that are done, and log it if the last line is old enough."""
        self._pace.reach(updates - self._first)
        if time.monotonic() - self._logged >= _INTERVAL_SECONDS and (left := self._pace.seconds_left):
            self._logged = time.monotonic()
            log.debug("Update %d of %d: about %s left.", updates, self._expected, duration(left))
