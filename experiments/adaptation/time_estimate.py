"""How long a round of `adapt` will take, and how its first stage should share the cores.

A `rate` is the floating-point operations a second of one core.
"""

import statistics
from pathlib import Path

from treeshift.experiments import machine
from treeshift.experiments.adaptation.round import Round
from treeshift.experiments.config.requests import Request
from treeshift.experiments.launch.pool import workers_for
from treeshift.experiments.runs import estimates
from treeshift.experiments.runs.spec import RunSpec

_OVERHEAD_SECONDS = 3  # of a warm start: loading its model, and training its tokeniser
# Two threads train the source about 1.4 times as fast as one, which pays if the other runs are short beside it.
_GAIN_BY_THREADS, _SHORT_BESIDE_SOURCE = 1.4, 0.5
_USUAL_RATE = 1e11  # the number of threads must not depend on a timing
_NETWORK_SIZES = ("lstm_layers", "lstm_hidden", "arc_dim", "label_dim")


def seconds(current: Round, start: Path | None) -> float:
    """Return the time of the whole round. `start` is the source's model, unless that is yet to be trained."""
    rate, workers = machine.matrix_rate(), current.session.master.workers
    source = 0.0 if start else _source_seconds(current, rate)
    alone = _alone_seconds(current, rate)
    if source_takes_all_cores(current):
        first_stage = source / _GAIN_BY_THREADS + alone / workers
    else:
        first_stage = max(source, (source + alone) / workers)

    folds = len(current.every_fold.fold)
    costs = [
        (estimates.core_seconds(spec, rate) + _OVERHEAD_SECONDS) / min(workers_for(spec), max(1, folds))
        for spec in _warm_starts(current, start)
    ]
    second_stage = folds * sum(costs)
    third_stage = (folds + 1) * statistics.fmean(costs or [0])
    return first_stage + second_stage + third_stage


def source_takes_all_cores(current: Round) -> bool:
    """Return whether the source model should get all cores, because the target-only runs are much shorter."""
    has_cores_to_share = current.session.launcher is None and machine.thread_share(1) > 1
    if current.data.model or current.session.master.threads or not has_cores_to_share:
        return False
    return _alone_seconds(current, _USUAL_RATE) < _SHORT_BESIDE_SOURCE * _source_seconds(current, _USUAL_RATE)


def _source(current: Round) -> RunSpec:
    return current.session.trainings(current.source())[0]


def _folds_alone(current: Round) -> list[RunSpec]:
    if not current.data.target:
        return []
    return current.session.trainings(current.target_alone() | current.every_fold)


def _source_seconds(current: Round, rate: float) -> float:
    """Return the time that the source's model takes on one core."""
    source = _source(current)
    return estimates.core_seconds(source, rate) + estimates.feature_seconds([source], rate)


def _alone_seconds(current: Round, rate: float) -> float:
    """Return the time that the target-only runs of all the folds take on one core."""
    return sum(estimates.core_seconds(spec, rate) for spec in _folds_alone(current))


def _warm_starts(current: Round, start: Path | None) -> list[RunSpec]:
    """Return one planned run for each candidate.

    Before the source model exists, runs from scratch of equal size are used.
    """
    if start:
        candidates = current.candidates(current.effort_from(start))
        wanted = [current.candidate(each, start) for each in candidates if not each.taught]
    else:
        source = _source(current)
        sizes = {key: getattr(source.recipe, key) for key in _NETWORK_SIZES}
        network = Request(recipe_values=sizes, embedding=source.config.embedding.name)
        wanted = [current.cold_stand_in(each, network) for each in current.candidates(current.effort)]
    return [current.session.trainings(request)[0] for request in wanted]
