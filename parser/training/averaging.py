"""An exponential moving average of the weights, which is what gets evaluated and kept."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from torch import Tensor

_STRIDE = 4  # neighbouring updates are nearly equal, so averaging each would only cost time


class MovingAverage:
    """A moving average of the weights, over about the last `span` share of the updates so far.

    A span of 0 turns it off.
    """

    def __init__(self, parameters: Sequence[Tensor], span: float) -> None:
        self.span = span
        self._live = [parameter.detach() for parameter in parameters] if span else []
        self.values = [parameter.clone() for parameter in self._live]

    def observe(self, update: int) -> None:
        """Update the average with the current weights."""
        if self.span and (update % _STRIDE == 0 or update < _STRIDE):
            share = min(1.0, _STRIDE / (self.span * update))
            for average, live in zip(self.values, self._live):
                average.lerp_(live, share)

    def _swap(self) -> None:
        for average, live in zip(self.values, self._live):
            held = live.clone()
            live.copy_(average)
            average.copy_(held)

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Replace the weights by their averages inside the block."""
        self._swap()
        try:
            yield
        finally:
            self._swap()
