"""The request for each kind of run that `adapt` makes."""

from dataclasses import dataclass, replace
from pathlib import Path

from treeshift.experiments.adaptation import source_models
from treeshift.experiments.adaptation.data import Data
from treeshift.experiments.adaptation.efforts import EFFORTS, Candidate, Effort
from treeshift.experiments.adaptation.folder import RUNS, Given
from treeshift.experiments.config.requests import Request
from treeshift.parser.storage.description import Description

KEPT = Request(save_model=True)
ALL_TREES = Request(fold=("all",))


@dataclass(frozen=True)
class Requests:
    """The requests for one round's runs. Wherever it occurs, `start` is the folder of the source's model."""

    given: Given
    data: Data
    folder: Path
    without_transformer: bool = False

    @property
    def effort(self) -> Effort:
        """Return what is to be tried."""
        effort = EFFORTS[self.given.effort]
        return replace(effort, recipe=EFFORTS["quick"].recipe, tunes=False) if self.without_transformer else effort

    def effort_from(self, start: Path) -> Effort:
        """Return the effort for warm starts. A source in a script that the transformer does not know has none."""
        model = Description(start)
        is_given = start.parent.name == source_models.STARTS
        return self.effort.from_model(model) if is_given or not model.shape.has_transformer else self.effort

    def candidates(self, effort: Effort) -> list[Candidate]:
        """Return the warm starts that the data allows."""
        found = [each for each in effort.candidates() if self.data.sources or not each.replays]
        return [each for each in found if self.data.target and (self.data.unlabelled or not each.taught)]

    @property
    def every_fold(self) -> Request:
        """Return the request for each of the target's folds."""
        count = self.data.target.place.folds if self.data.target else None
        return Request(fold=tuple(range(count or 0)))

    def source(self) -> Request:
        """Return the request that trains the sources' one model, and scores it on each of the target's folds."""
        own = self.effort.source(sum(source.words for source in self.data.sources), len(self.data.sources))
        return self._complete(own | self.every_fold | KEPT, self.effort, all_sources=True)

    def target_alone(self) -> Request:
        """Return the request that trains on the target's trees alone."""
        return self._complete(Request(method="stl_small"), self.effort)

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
        """Return a request that costs about what a candidate will, and can be planned before the source's model."""
        own = self._method_and_length(candidate, self.effort)
        return self._complete(Request(recipe=own.recipe, recipe_values=own.recipe_values) | network, self.effort)

    def student(self, teacher: Path) -> Request:
        """Return the request that trains a fast model on all the trees, and on text that the teacher labels."""
        return self._complete(self.effort.student() | self._taught_by(teacher) | ALL_TREES | KEPT, self.effort)

    def _complete(self, own: Request, effort: Effort, *, all_sources: bool = False) -> Request:
        """Return a request with the data, the recipe and the folder that all of them share."""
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
