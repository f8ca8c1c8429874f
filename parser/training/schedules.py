"""Learning rates as a share of their peak. Updates count from 1."""

from dataclasses import dataclass
from typing import Protocol


class Schedule(Protocol):
    """A learning-rate schedule, as a factor of the peak learning rate at each update."""

    def __call__(self, update: int) -> float:
        """Return the factor of the peak learning rate at an update."""


@dataclass(frozen=True)
class Trapezoid:
    """The rate rises over the first `warmup` of the updates, stays level, and falls over the last `decay`."""

    updates: int
    warmup: float
    decay: float

    def __call__(self, update: int) -> float:
        """Return the factor of the peak learning rate at an update."""
        rise = update / max(1.0, self.warmup * self.updates)
        fall = (self.updates - update + 1) / max(1.0, self.decay * self.updates)
        return min(1.0, rise, fall)


@dataclass(frozen=True)
class Stages:
    """One schedule runs for `updates` updates, and then another from its start."""

    first: Schedule
    updates: int
    second: Schedule

    def __call__(self, update: int) -> float:
        """Return the current stage's factor of the peak learning rate."""
        return self.first(update) if update <= self.updates else self.second(update - self.updates)


@dataclass(frozen=True)
class Exponential:
    """The rate is multiplied by `factor` in the course of `every` updates."""

    factor: float
    every: int

    def __call__(self, update: int) -> float:
        """Return the factor of the initial learning rate at an update."""
        return self.factor ** ((update - 1) / self.every)


@dataclass(frozen=True)
class SlantedTriangular:
    """The rate makes one triangle over the `frozen` first updates, and one over the rest (Howard and Ruder 2018)."""

    updates: int
    frozen: int
    cut: float
    ratio: float = 32

    def __call__(self, update: int) -> float:
        """Return the factor of the peak learning rate at an update. It never falls below 1 / `ratio`."""
        step, length = (update, self.frozen)
        if update > self.frozen:
            step, length = update - self.frozen, self.updates - self.frozen
        peak = max(1, int(self.cut * length))
        height = step / peak if step <= peak else 1 - (step - peak) / (length - peak)
        return (1 + (self.ratio - 1) * height) / self.ratio
