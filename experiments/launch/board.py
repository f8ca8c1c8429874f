"""One display for a whole launch: what is done, running and failed, and the time left."""

import logging
import time
from typing import Any

from treeshift.experiments.display import Display, duration
from treeshift.experiments.job import Job, Outcome

log = logging.getLogger(__name__)

_MOST_BARS = 16


class Board(Display):
    def __init__(self, total: int) -> None:
        super().__init__()
        self.total, self.done = total, 0
        self.failed: list[tuple[Job, str]] = []
        self._running: dict[str, float] = {}  # each one's share of its updates
        self._rows: dict[str, Any] = {}
        self._started = time.monotonic()
        self._overall = self._bars.add_task("all runs", total=total, note="", visible=total > 1)

    def start(self, job: Job) -> None:
        if job.name not in self._running:
            self._running[job.name] = 0.0
            if len(self._rows) < _MOST_BARS:
                self._rows[job.name] = self._bars.add_task(job.name, total=None, note="")
            if self._bars.disable:
                log.info("started %s", job.name)
            self._refresh()

    def progress(self, job: Job, updates: int, expected: int, note: str) -> None:
        self.start(job)
        self._running[job.name] = updates / expected
        if job.name in self._rows:
            self._bars.update(self._rows[job.name], completed=updates, total=expected, note=note)
        self._refresh()

    def finish(self, job: Job, outcome: Outcome) -> None:
        self._running.pop(job.name, None)
        if job.name in self._rows:
            self._bars.remove_task(self._rows.pop(job.name))
        self.done += outcome.state == "done"
        if outcome.state == "failed":
            self.failed.append((job, outcome.message))
        tally = self._refresh()
        if outcome.state != "busy":
            suffix = f" [{tally}]" if self._bars.disable and self.total > 1 else ""
            log.info("%s %s: %s%s", outcome.state, job.name, outcome.message.partition("\n")[0], suffix)

    def _refresh(self) -> str:
        reached = self.done + len(self.failed) + sum(self._running.values())
        tally = f"{self.done}/{self.total} done, {len(self._running)} running, {len(self.failed)} failed"
        if 0.05 < reached < self.total:
            tally += f", {duration((time.monotonic() - self._started) * (self.total - reached) / reached)} left"
        self._bars.update(self._overall, completed=reached, note=tally)
        return tally
