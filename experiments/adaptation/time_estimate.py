"""How long a round of `adapt` will take, and how its first stage should share the cores."""

import statistics
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from treeshift.experiments import machine
from treeshift.experiments.adaptation.requests import Requests
from treeshift.experiments.config.requests import Request
from treeshift.experiments.launch.session import Session
from treeshift.experiments.runs import estimates
from treeshift.experiments.runs.spec import RunSpec

_OVERHEAD_SECONDS = 3  # of a warm start: loading its model, and training its tokeniser
# Two threads train the source about 1.4 times as fast as one, which pays if the other runs are short beside it.
_GAIN_BY_THREADS, _SHORT_BESIDE_SOURCE = 1.4, 0.5
_USUAL_RATE = 1e11  # the number of threads must not depend on a timing
_NETWORK_SIZES = ("lstm_layers", "lstm_hidden", "arc_dim", "label_dim")


@dataclass
class Forecast:
    """A forecast plans a round's runs without training them. A `rate` is how fast one core multiplies matrices."""

    session: Session
    requests: Requests

    def seconds(self, start: Path | None) -> float:
        """Return the time of the whole round. `start` is the source's model, unless that is yet to be trained."""
        rate, workers = machine.matrix_rate(), self.session.master.workers
        source = 0.0 if start else self._source_seconds(rate)
        alone = self._alone_seconds(rate)
        if self.source_takes_all_cores:
            first_stage = source / _GAIN_BY_THREADS + alone / workers
        else:
            first_stage = max(source, (source + alone) / workers)

        folds = len(self.requests.every_fold.fold)
        costs = [estimates.core_seconds(spec, rate) + _OVERHEAD_SECONDS for spec in self._warm_starts(start)]
        second_stage = folds * sum(costs)
        third_stage = (folds + 1) * statistics.fmean(costs or [0])
        return first_stage + (second_stage + third_stage) / min(workers, max(1, folds))

    @cached_property
    def source_takes_all_cores(self) -> bool:
        """Return whether the source is so long that the other cores would idle if the folds trained beside it."""
        has_cores_to_share = self.session.launcher is None and machine.thread_share(1) > 1
        if self.requests.data.model or self.session.master.threads or not has_cores_to_share:
            return False
        return self._alone_seconds(_USUAL_RATE) < _SHORT_BESIDE_SOURCE * self._source_seconds(_USUAL_RATE)

    @cached_property
    def _source(self) -> RunSpec:
        return self.session.trainings(self.requests.source())[0]

    @cached_property
    def _folds_alone(self) -> list[RunSpec]:
        if not self.requests.data.target:
            return []
        return self.session.trainings(self.requests.target_alone() | self.requests.every_fold)

    def _source_seconds(self, rate: float) -> float:
        """Return the time that the source's model takes on one core."""
        return estimates.core_seconds(self._source, rate) + estimates.feature_seconds([self._source], rate)

    def _alone_seconds(self, rate: float) -> float:
        """Return the same for the target's trees alone, in all the folds."""
        return sum(estimates.core_seconds(spec, rate) for spec in self._folds_alone)

    def _warm_starts(self, start: Path | None) -> list[RunSpec]:
        """Return one run of each candidate. Until the source's model is there, cold runs stand in for them."""
        requests = self.requests
        if start:
            candidates = requests.candidates(requests.effort_from(start))
            wanted = [requests.candidate(each, start) for each in candidates if not each.taught]
        else:
            sizes = {key: getattr(self._source.recipe, key) for key in _NETWORK_SIZES}
            network = Request(recipe_values=sizes, embedding=self._source.config.embedding.name)
            wanted = [requests.cold_stand_in(each, network) for each in requests.candidates(requests.effort)]
        return [self.session.trainings(request)[0] for request in wanted]
