"""Learning rates as a share of their peak. Updates count from 1."""

from dataclasses import dataclass
from typing import Protocol


class Schedule(Protocol):
    def __call__(self, update: int) -> float: ...


@dataclass(frozen=True)
class Trapezoid:
    """A linear rise over the first `warmup` of the updates, a plateau, and a fall over the last `decay`."""

    updates: int
    warmup: float
    decay: float

    def __call__(self, update: int) -> float:
        rise = update / max(1.0, self.warmup * self.updates)
        fall = (self.updates - update + 1) / max(1.0, self.decay * self.updates)
        return min(1.0, rise, fall)


@dataclass(frozen=True)
class Stages:
    """One schedule for `updates` updates, and then another from its start."""

    first: Schedule
    updates: int
    second: Schedule

    def __call__(self, update: int) -> float:
        return self.first(update) if update <= self.updates else self.second(update - self.updates)


@dataclass(frozen=True)
class Exponential:
    factor: float
    every: int

    def __call__(self, update: int) -> float:
        return self.factor ** ((update - 1) / self.every)


@dataclass(frozen=True)
class SlantedTriangular:
    """Howard and Ruder 2018: one triangle over the `frozen` first updates, and one over the rest."""

    updates: int
    frozen: int
    cut: float
    ratio: float = 32

    def __call__(self, update: int) -> float:
        step, length = (update, self.frozen)
        if update > self.frozen:
            step, length = update - self.frozen, self.updates - self.frozen
        peak = max(1, int(self.cut * length))
        height = step / peak if step <= peak else 1 - (step - peak) / (length - peak)
        return (1 + (self.ratio - 1) * height) / self.ratio
