"""A run as steps. Each knows whether it is done, and which steps it needs, of its own run or of another."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from treeshift.experiments.runs.rundir import RunDirectory, State
from treeshift.experiments.runs.spec import RunSpec, Target


class Step(Protocol):
    """A step is a piece of work that can be done, or found to be done already."""

    @property
    def spec(self) -> RunSpec:
        """Return the run that it belongs to."""

    @property
    def key(self) -> Hashable:
        """Return a value that is equal for steps that do the same work."""

    @property
    def needs(self) -> Sequence["Step"]:
        """Return the steps that must be done first."""

    def done_in(self, state: State) -> bool:
        """Return whether a run in that state has had this step."""


@dataclass(frozen=True)
class Train:
    """Compute any features, train, and score the run's own targets."""

    spec: RunSpec
    with_model: bool
    needs = ()

    @property
    def key(self) -> Hashable:
        """Return the run's directory."""
        return self.spec.directory

    def done_in(self, state: State) -> bool:
        """Return whether the run has a record, and its model too if that is wanted."""
        return state.record is not None and (not self.with_model or state.has_model())


@dataclass(frozen=True)
class ScoreModel:
    """Score a saved model on a guest, and add that to the run's record."""

    spec: RunSpec
    guest: Target

    @property
    def key(self) -> Hashable:
        """Return the run's directory, and what identifies the treebank."""
        return self.spec.directory, self.guest.name, self.guest.version, self.guest.part.evaluation

    @property
    def needs(self) -> Sequence[Step]:
        """Return the training that leaves a model."""
        return [Train(self.spec, with_model=True)]

    def done_in(self, state: State) -> bool:
        """Return whether the run's record has scores on this treebank."""
        guest = self.guest
        return bool(state.record and state.record.key_of(guest.name, guest.version, guest.part.evaluation))


def goals(spec: RunSpec) -> list[Step]:
    """Return the steps that must be done for a run to be finished."""
    return [Train(spec, with_model=bool(spec.config.save_model)), *(ScoreModel(spec, guest) for guest in spec.guests)]


def met_by(spec: RunSpec, state: State) -> bool:
    """Return whether a run under another name, or from elsewhere, leaves nothing to do."""
    return all(step.done_in(state) for step in goals(spec))


def steps_left(
    spec: RunSpec, state_of: Callable[[RunSpec], State] = lambda s: RunDirectory(s.directory).state()
) -> list[Step]:
    """Return the steps that are still to do, in an order that can be run. A step that is done has no more needs."""

    def left(steps: Sequence[Step]) -> Iterator[Step]:
        for step in steps:
            if not step.done_in(state_of(step.spec)):
                yield from left(step.needs)
                yield step

    return list({step.key: step for step in left(goals(spec))}.values())
