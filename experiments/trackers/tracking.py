"""Logging a run to the tracker that its config names. A tracker's failure is a warning, and never costs the run."""

import importlib.util
import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from treeshift.analysis.records.columns import columns_of
from treeshift.analysis.records.measures import SIZES
from treeshift.analysis.records.record import Record, RunPlan
from treeshift.analysis.records.runs import Run
from treeshift.conf.schema import Config
from treeshift.experiments.trackers.clients import TRACKERS, Tracker

log = logging.getLogger(__name__)


def tracker_of(config: Config) -> str | None:
    """Return the name of a config's tracker."""
    return config.tracker or ("tensorboard" if config.tensorboard else None)


def missing_extra(config: Config) -> str | None:
    """Return a message if the tracker's client is not installed."""
    if (name := tracker_of(config)) and not importlib.util.find_spec(TRACKERS[name].package):
        return f"tracker={name} needs the extra: pip install '.[{name}]' in treeshift's folder."
    return None


class Tracking:
    """The logging of one run, inside a `with` block. Nothing is logged without a tracker, or twice."""

    def __init__(self, config: Config, directory: Path, run: Record | RunPlan) -> None:
        self._kind, self._directory, self._run = tracker_of(config), directory, run
        self._tracker: Tracker | None = None
        self._last_update = 0
        self.has_failed = False

    def __enter__(self) -> Self:
        if self._kind:
            self._guarded(self._start)
        return self

    def __exit__(self, *error: Any) -> None:
        if tracker := self._tracker:
            self._guarded(lambda: tracker.close(None))

    def _guarded(self, action: Callable[[], object]) -> None:
        try:
            action()
        except Exception as error:  # each client has errors of its own
            self._tracker, self.has_failed = None, True
            cause = str(error).partition("\n")[0] or type(error).__name__
            log.warning("Warning: %s failed (%s). Repeat the command later to log the run.", self._kind, cause)

    def _start(self) -> None:
        tracker = TRACKERS[str(self._kind)](self._run.name, self._directory)
        if not tracker.is_finished():
            settings = {key: value for key, value in columns_of(self._run).values.items() if value is not None}
            self._last_update, self._tracker = tracker.start(settings), tracker

    def log(self, history: Sequence[Mapping[str, float]]) -> None:
        """Log the rows of the history that the tracker does not have."""
        for row in history:
            if (tracker := self._tracker) and row["updates"] > self._last_update:
                self._last_update = int(row["updates"])
                numbers = {key: value for key, value in row.items() if value is not None and value == value}
                self._guarded(lambda: tracker.log(self._last_update, numbers))  # noqa: B023

    def finish(self, run: Run) -> None:
        """Log the rest of a finished run's history, and its scores as `score/TREEBANK/SPLIT_MEASURE`."""
        if self._tracker:
            history = run.history()
            self.log([dict(zip(history, row)) for row in zip(*history.values())])
        if tracker := self._tracker:
            scores = {
                f"score/{treebank}/{split}_{measure}": value
                for treebank, splits in run.scores.items()
                for split in ("dev", "test")
                for measure, value in splits[split].items()
                if measure not in SIZES
            }
            self._tracker = None
            self._guarded(lambda: tracker.close(scores))
