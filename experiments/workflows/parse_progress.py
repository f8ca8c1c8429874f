"""How far a job of parsing has come: a bar on a terminal, and a line now and then in a log."""

import logging
import time

from treeshift.experiments.display import Display
from treeshift.parser.system.time_left import duration

log = logging.getLogger(__name__)

_REPORT_SECONDS = 30


class ParseProgress(Display):
    """A display of the words a second and the time left. It is not `shown` if the parses go to the terminal."""

    def __init__(self, *, shown: bool, knows_total: bool) -> None:
        super().__init__()
        self._bars.disable = self._bars.disable or not shown
        self._shown, self._knows_total = shown, knows_total
        self._task = self._bars.add_task("Parsing", total=None, note="reading the input")
        self._total = self._done = 0.0
        self._words = 0
        self._started = self._reported = time.monotonic()

    @property
    def seconds(self) -> float:
        """Return the seconds since parsing began."""
        return time.monotonic() - self._started

    def expect(self, size: float) -> None:
        """Add to the expected work, or subtract from it. The clock starts when work is first expected."""
        if not self._total:
            self._started = time.monotonic()
        self._total += size

    def advance(self, size: float, words: int) -> None:
        """Note work that has just been done."""
        self._done += size
        self._words += words
        note = f"{self._words:,} words, {self._words / self.seconds:,.0f} a second"
        if self._knows_total and self._done:
            left = self.seconds * max(0, self._total - self._done) / self._done
            note += f", {min(1, self._done / self._total):.0%} done, about {duration(left)} left"
        self._bars.update(self._task, total=self._total if self._knows_total else None, completed=self._done, note=note)
        if self._shown and self._bars.disable and time.monotonic() - self._reported > _REPORT_SECONDS:
            self._reported = time.monotonic()
            log.info("Parsed %s.", note)
