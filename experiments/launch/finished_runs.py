"""What a launch adds to its finished runs, however long ago they finished: the user's metrics, and tracking."""

import logging

from treeshift.analysis.records.runs import inspect
from treeshift.experiments.launch.planning import Plan
from treeshift.experiments.runs.metrics import add_metrics
from treeshift.experiments.trackers.tracking import Tracking, tracker_of

log = logging.getLogger(__name__)


def follow_up(plan: Plan) -> None:
    """Compute any metrics that finished runs lack, and send the runs to a tracker that lacks them."""
    without_predictions, tracker_works = 0, True
    for planned in plan.runs:
        config = planned.spec.config
        if not (config.metrics or tracker_of(config)):
            continue
        if not (run := planned.done or next(iter(inspect(planned.directory)[0]), None)):
            continue
        if config.metrics:
            scored = add_metrics(planned.spec, run)
            without_predictions += scored is None
            run = scored or run
        if tracker_works and not (run.exported and tracker_of(config) == "tensorboard"):  # it needs a directory
            with Tracking(config, planned.directory, run.record) as tracking:
                tracking.finish(run)
            tracker_works = not tracking.has_failed
    if without_predictions:
        log.warning("Warning: the metrics are missing in %d runs, which have no predictions.", without_predictions)
