"""The layers of a fine-tuned transformer that do not learn. They give the same states in every epoch."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

_MOST_BYTES = 2 << 30


def _windows(table: Tensor) -> Iterator[tuple[bytes, int, slice]]:
    """Yield the pieces, the row and the columns of each window in a table. See `Pretrained._table`."""
    ids, segments, _ = table.numpy()
    for row, numbers in enumerate(segments):
        stops = np.cumsum(np.bincount(numbers)[1:]).tolist()
        for start, stop in zip([0, *stops], stops):
            yield ids[row, start:stop].tobytes(), row, slice(start, stop)


class LowerLayers:
    """This remembers what the first `count` layers of a stack make of each window, so that they can be skipped.

    `stack` is the name of the model's list of layers.
    """

    def __init__(self, model: nn.Module, stack: str, count: int) -> None:
        self._model, self._stack, self._count = model, stack, count
        self._layers = cast(nn.ModuleList, model.get_submodule(stack))
        self._states: dict[bytes, Tensor] = {}
        self._bytes = 0
        self.recording = False

    @property
    def is_full(self) -> bool:
        """Return whether the states take all the memory that they may."""
        return self._bytes >= _MOST_BYTES

    def forget(self) -> None:
        """Drop all the states."""
        self._states, self._bytes = {}, 0

    @contextmanager
    def reading(self, table: Tensor) -> Iterator[None]:
        """Prepare the model for one call on this table. It skips the lower layers if all the windows are known."""
        if self.recording:
            with self._recorded(table):
                yield
        elif self._states and table.is_cpu and all(key in self._states for key, _, _ in _windows(table)):
            with self._skipped(table):
                yield
        else:
            yield

    @contextmanager
    def _recorded(self, table: Tensor) -> Iterator[None]:
        kind = torch.bfloat16 if torch.is_autocast_enabled("cpu") else torch.float32

        def record(layer: nn.Module, inputs: tuple[Any, ...]) -> None:
            for key, row, columns in _windows(table):
                self._states[key] = inputs[0][row, columns].to(kind, copy=True)
                self._bytes += self._states[key].nbytes

        with self._layers[self._count].register_forward_pre_hook(record):
            yield

    @contextmanager
    def _skipped(self, table: Tensor) -> Iterator[None]:
        def recall(layer: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
            states = torch.zeros_like(inputs[0])
            for key, row, columns in _windows(table):
                states[row, columns] = self._states[key]
            return states, *inputs[1:]

        self._model.set_submodule(self._stack, self._layers[self._count :])
        try:
            with self._layers[self._count].register_forward_pre_hook(recall):
                yield
        finally:
            self._model.set_submodule(self._stack, self._layers)
