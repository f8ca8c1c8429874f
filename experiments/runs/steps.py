"""A run as steps. Each knows whether it is done, and which steps it needs, of its own run or of another."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from treeshift.experiments.runs.rundir import RunDirectory, State
from treeshift.experiments.runs.spec import RunSpec, Target


class Step(Protocol):
    @property
    def spec(self) -> RunSpec: ...

    @property
    def key(self) -> Hashable:
        """Equal for steps that do the same work."""

    @property
    def needs(self) -> Sequence["Step"]: ...

    def done_in(self, state: State) -> bool: ...


@dataclass(frozen=True)
class Train:
    """Compute any features, train, and score the run's own targets."""

    spec: RunSpec
    with_model: bool
    needs = ()

    @property
    def key(self) -> Hashable:
        return self.spec.directory

    def done_in(self, state: State) -> bool:
        return state.record is not None and (not self.with_model or state.has_model())


@dataclass(frozen=True)
class Score:
    """Score a saved model on a guest, and add that to the run's record."""

    spec: RunSpec
    guest: Target

    @property
    def key(self) -> Hashable:
        return self.spec.directory, self.guest.name, self.guest.version, self.guest.part.evaluation

    @property
    def needs(self) -> Sequence[Step]:
        return [Train(self.spec, with_model=True)]

    def done_in(self, state: State) -> bool:
        guest = self.guest
        return bool(state.record and state.record.key_of(guest.name, guest.version, guest.part.evaluation))


def goals(spec: RunSpec) -> list[Step]:
    return [Train(spec, with_model=bool(spec.config.save_model)), *(Score(spec, guest) for guest in spec.guests)]


def met_by(spec: RunSpec, state: State) -> bool:
    """Return whether a run under another name, or from elsewhere, leaves nothing to do."""
    return all(step.done_in(state) for step in goals(spec))


def steps_left(
    spec: RunSpec, state_of: Callable[[RunSpec], State] = lambda s: RunDirectory(s.directory).state()
) -> list[Step]:
    """In an order that can be run. A step that is done has no more needs."""

    def left(steps: Sequence[Step]) -> Iterator[Step]:
        for step in steps:
            if not step.done_in(state_of(step.spec)):
                yield from left(step.needs)
                yield step

    return list({step.key: step for step in left(goals(spec))}.values())
