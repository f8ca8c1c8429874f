"""One round of `adapt`: its inputs, the request for each kind of run, and the runs that it has finished."""

import logging
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from treeshift.analysis.records.runs import Run
from treeshift.analysis.stats.departures import Departure, departures
from treeshift.analysis.stats.search import ADVISED
from treeshift.analysis.views.findings import Finding
from treeshift.experiments import machine
from treeshift.experiments.adaptation import source_models
from treeshift.experiments.adaptation.data import Data
from treeshift.experiments.adaptation.efforts import EFFORTS, Candidate, Effort, has_large_encoder
from treeshift.experiments.adaptation.folder import RUNS, Given, Summary
from treeshift.experiments.config.requests import Request
from treeshift.experiments.display import file_size
from treeshift.experiments.launch.pool import visible_gpus
from treeshift.experiments.launch.session import Session
from treeshift.experiments.launch.unknown_scripts import is_unreadable
from treeshift.experiments.runs import estimates
from treeshift.parser.storage.description import Description

log = logging.getLogger(__name__)

KEPT = Request(save_model=True)
ALL_TREES = Request(fold=("all",))
_MOST_WARNINGS = 4  # for each source


@dataclass
class Round:
    """One call of `adapt`. The functions of `stages` fill in its results, and those of `reporting` write them.

    In its methods, `start` is the folder of the source's model.
    """

    session: Session
    given: Given
    data: Data
    folder: Path
    earlier: Summary | None  # of the last round
    shown: list[str] = field(default_factory=list)  # words of each printed command that are not overrides

    # Its results.
    commands: list[str] = field(default_factory=list, init=False)
    runs: dict[str, Run] = field(default_factory=dict, init=False)  # by name
    start: Path = field(init=False)
    final: Run = field(init=False)  # the run whose model is packaged
    winner: Candidate | None = field(default=None, init=False)  # how that run trains, unless it is the source's model
    student: Run | None = field(default=None, init=False)
    finding: Finding | None = field(default=None, init=False)  # the comparison of the candidates
    is_update: bool = field(default=False, init=False)

    def launch(self, title: str, requests: Sequence[Request]) -> list[list[Run]]:
        """Print the commands of some requests, run them, and return the runs of each."""
        log.info("\n%s", title)
        for request in requests:
            self.commands.append(shlex.join(["treeshift-train", "-m", *self.shown, *self.session.overrides(request)]))
            log.info("  %s", self.commands[-1])
        found = self.session.finish(*requests)
        for runs in found:
            self.runs |= {run.name: run for run in runs}
        return found

    @cached_property
    def departures(self) -> dict[str, list[Departure]]:
        """Return where each source's annotation conventions seem to differ from the target's."""
        target = self.data.target
        return {each.name: departures(each.sentences, target.sentences) for each in self.data.sources if target}

    @property
    def warnings(self) -> list[str]:
        """Return the largest differences in annotation conventions, as sentences."""
        return [
            f"{source} may follow other annotation conventions: {departure.description}."
            for source, found in self.departures.items()
            for departure in found[:_MOST_WARNINGS]
        ]

    @cached_property
    def effort(self) -> Effort:
        """Return the network and the candidates to try. A transformer that does not know the script is left out."""
        effort = EFFORTS[self.given.effort]
        if self.data.model or "recipe" in self.session.given or not self.data.sources:
            return replace(effort, large=False)
        effort = replace(effort, large=effort.large and self._suits_large_encoder(effort))
        source = self.session.trainings(self._source(effort))[0]
        if not is_unreadable(source, downloads=True):
            return effort
        log.info(
            "Note: %s does not know the script of this text, so adapt uses recipe=compact.",
            source.config.embedding.model,
        )
        return replace(effort, recipe=EFFORTS["quick"].recipe, tunes=False, large=False)

    def _suits_large_encoder(self, effort: Effort) -> bool:
        """Return whether the user has chosen no transformer, and has the trees and memory to fine-tune a large one.

        An update keeps the transformer of the source's model.
        """
        if self.is_update:
            return has_large_encoder(Description(self.start))
        if not self.data.target or any(key.startswith("embedding") for key in self.session.given):
            return False
        tuned = self._method_and_length(Candidate(mu=ADVISED["mu"], tuned=True), effort)
        spec = self.session.trainings(self._complete(effort.encoder | tuned | ALL_TREES, effort))[0]
        needed = estimates.peak_memory(spec)
        if needed <= machine.memory() or self.session.launcher or visible_gpus(spec.config.device):
            return True
        sizes = file_size(needed), file_size(machine.memory())
        log.info("Note: recipe=large needs about %s of memory, and there is %s, so adapt uses recipe=tuned.", *sizes)
        return False

    def effort_from(self, start: Path) -> Effort:
        """Return the effort for warm starts, which take their network from the source's model."""
        model = Description(start)
        is_given = start.parent.name == source_models.STARTS
        effort = self.effort.from_model(model) if is_given or not model.shape.has_transformer else self.effort
        return replace(effort, large=has_large_encoder(model))

    def source(self) -> Request:
        """Return the request that trains the sources' one model, and scores it on each of the target's folds."""
        return self._source(self.effort)

    def _source(self, effort: Effort) -> Request:
        own = effort.source(sum(source.words for source in self.data.sources), len(self.data.sources))
        return self._complete(own | self.every_fold | KEPT, effort, all_sources=True)

    def candidates(self, effort: Effort) -> list[Candidate]:
        """Return the warm starts that the data allows.

        A folder that has compared mu = 0.5 keeps that in place of `method=recommended`, so its results stay the same.
        """
        mu = 0.5 if any(self.folder.glob("runs/*-domain_embedding-*-warm-mu0.5-*")) else ADVISED["mu"]
        found = [each for each in effort.candidates(mu) if self.data.sources or not each.replays]
        return [each for each in found if self.data.target and (self.data.unlabelled or not each.taught)]

    @property
    def every_fold(self) -> Request:
        """Return the request for each of the target's folds."""
        count = self.data.target.place.folds if self.data.target else None
        return Request(fold=tuple(range(count or 0)))

    def target_alone(self) -> Request:
        """Return the request that trains on the target's trees alone."""
        return self._complete(self.effort.encoder | Request(method="stl_small"), self.effort)

    def candidate(self, candidate: Candidate, start: Path, teacher: Path | None = None) -> Request:
        """Return the request that trains a candidate, from the source's model and with a teacher if it needs those."""
        if not candidate.warm:
            return self.target_alone()
        effort = self.effort_from(start)
        request = self._method_and_length(candidate, effort) | Request(init=start)
        if teacher:
            request |= self._taught_by(teacher)
        return self._complete(request, effort)

    def cold_stand_in(self, candidate: Candidate, network: Request) -> Request:
        """Return a run without a warm start that costs about what a candidate will, for estimating time beforehand."""
        own = self._method_and_length(candidate, self.effort)
        length = Request(recipe=own.recipe, recipe_values=own.recipe_values)
        return self._complete(self.effort.encoder | length | network, self.effort)

    def distillation(self, teacher: Path) -> Request:
        """Return the request that trains a fast model on all the trees, and on text that the teacher labels."""
        return self._complete(self.effort.student() | self._taught_by(teacher) | ALL_TREES | KEPT, self.effort)

    def _complete(self, own: Request, effort: Effort, *, all_sources: bool = False) -> Request:
        """Add the data, the recipe and the output folder that all of a round's runs share."""
        shared = self.data.request(all_sources=all_sources) | effort.recipe
        return shared | own | Request(out_dir=self.folder / RUNS)

    def _method_and_length(self, candidate: Candidate, effort: Effort) -> Request:
        target, sources = self.data.target, self.data.sources
        assert target
        source_sentences = len(sources[0].sentences) if sources else 0
        return effort.request(candidate, len(target.sentences), target.words, source_sentences)

    def _taught_by(self, teacher: Path) -> Request:
        text = Path(str(self.data.unlabelled))
        return Request(teacher=teacher, unlabelled=text, unlabelled_format=self.given.format)
