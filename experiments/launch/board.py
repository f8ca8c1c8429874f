"""One display for a whole launch: what is done, running and failed, and the time left."""

import logging
import time
from collections.abc import Mapping, Sequence
from typing import Any

from treeshift.experiments.display import Display
from treeshift.experiments.runs.job import Job, Outcome
from treeshift.experiments.runs.queue import Sweep
from treeshift.parser.system.time_left import Pace, duration

log = logging.getLogger(__name__)

_MOST_BARS, _PUBLISH_SECONDS = 16, 5


class Board(Display):
    """The progress display and log of one launch.

    work: each run's expected cost in any unit, so that the time left allows for it.
    labels: what to call each run in place of its name.
    sweeps: the lists through which other commands see this launch.
    """

    def __init__(
        self, total: int, work: Mapping[str, float], labels: Mapping[str, str], sweeps: Sequence[Sweep] = ()
    ) -> None:
        super().__init__()
        self._labels, self._sweeps, self._published = labels, sweeps, 0.0
        self.total, self.done = total, 0
        self._left, self._spent, self._all = dict(work), 0.0, sum(work.values())
        self.failed: list[tuple[Job, str]] = []
        self._running: dict[str, float] = {}  # each one's share of its updates
        self._rows: dict[str, Any] = {}
        self._pace = Pace(1)
        self._overall = self._bars.add_task("all runs", total=1, note="", visible=total > 1)

    @property
    def is_cancelled(self) -> bool:
        """Return whether `treeshift cancel` has asked this launch to stop."""
        return any(sweep.is_cancelled for sweep in self._sweeps)

    def _label(self, job: Job) -> str:
        return self._labels.get(job.name, job.name)

    def start(self, job: Job) -> None:
        """Show that a job is running."""
        if job.name not in self._running:
            self._running[job.name] = 0.0
            if len(self._rows) < _MOST_BARS:
                self._rows[job.name] = self._bars.add_task(self._label(job), total=None, note="")
            if self._bars.disable:
                log.info("started %s", self._label(job))
            self._refresh()

    def progress(self, job: Job, updates: int, expected: int, note: str) -> None:
        """Show how far a job has come."""
        self.start(job)
        self._running[job.name] = updates / expected
        if job.name in self._rows:
            self._bars.update(self._rows[job.name], completed=updates, total=expected, note=note)
        self._refresh()

    def finish(self, job: Job, outcome: Outcome) -> None:
        """Show how a job ended."""
        self._running.pop(job.name, None)
        if job.name in self._rows:
            self._bars.remove_task(self._rows.pop(job.name))
        self.done += outcome.state == "done"
        if outcome.state != "busy":
            self._spent += self._left.pop(job.name, 0)
        if outcome.state == "failed":
            self.failed.append((job, outcome.message))
        tally = self._refresh()
        if outcome.state != "busy":
            suffix = f" [{tally}]" if self._bars.disable and self.total > 1 else ""
            log.info("%s %s: %s%s", outcome.state, self._label(job), outcome.message.partition("\n")[0], suffix)

    def _refresh(self) -> str:
        running = sum(share * self._left.get(name, 0) for name, share in self._running.items())
        reached = (self._spent + running) / (self._all or 1)
        tally = f"{self.done}/{self.total} done, {len(self._running)} running, {len(self.failed)} failed"
        self._pace.reach(reached)
        if self._left and self._pace.seconds_left and reached * self.total > 0.05:
            tally += f", {duration(self._pace.seconds_left)} left"
            if time.monotonic() > self._published + _PUBLISH_SECONDS:
                self._published = time.monotonic()
                for sweep in self._sweeps:
                    sweep.expect_end_in(self._pace.seconds_left)
        self._bars.update(self._overall, completed=reached, note=tally)
        return tally
