"""The layers of a fine-tuned transformer that do not learn. They give the same states in every epoch."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from treeshift.parser.kernels.linear import BFLOAT16
from treeshift.parser.network.architecture import MAX_LAYER_CACHE_BYTES


def _windows(table: Tensor) -> Iterator[tuple[bytes, int, slice]]:
    """Yield each packed sentence window's subword ids, with its row and its columns in the model's input."""
    ids, segments, _ = table.numpy()
    for row, numbers in enumerate(segments):
        stops = np.cumsum(np.bincount(numbers)[1:]).tolist()
        for start, stop in zip([0, *stops], stops):
            yield ids[row, start:stop].tobytes(), row, slice(start, stop)


class LowerLayers:
    """A cache of the transformer's states after its first `count` layers, which are frozen, for each input window.

    `stack` is the name of the model's list of layers. The states are rows of one tensor, which takes memory only as
    it fills. A tensor for each window would fragment the heap, and cost several times its size.
    """

    def __init__(self, model: nn.Module, stack: str, count: int) -> None:
        self._model, self._stack, self._count = model, stack, count
        self._layers = cast(nn.ModuleList, model.get_submodule(stack))
        self._is_recording = False
        self.forget()

    def forget(self) -> None:
        """Drop all the states."""
        self._store = torch.empty(0)
        self._states: dict[bytes, Tensor] = {}  # views of the store
        self._used = 0  # of its rows
        self.is_full = False

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Cache the lower layers' states for every input that the transformer reads inside the block.

        The upper layers are not run, so the transformer's output is of no use there.
        """
        self._is_recording = True
        try:
            yield
        finally:
            self._is_recording = False

    @contextmanager
    def reading(self, table: Tensor) -> Iterator[None]:
        """Prepare the transformer for one call on this batch. It skips the lower layers if all windows are cached."""
        if self._is_recording:
            with self._recorded(table):
                yield
        elif self._states and table.is_cpu and all(key in self._states for key, _, _ in _windows(table)):
            with self._skipped(table):
                yield
        else:
            yield

    @contextmanager
    def _recorded(self, table: Tensor) -> Iterator[None]:
        def record(layer: nn.Module, inputs: tuple[Any, ...]) -> None:
            for key, row, columns in _windows(table):
                self._keep(key, inputs[0][row, columns])

        with self._only(slice(self._count + 1)), self._layers[self._count].register_forward_pre_hook(record):
            yield

    def _keep(self, key: bytes, states: Tensor) -> None:
        if not self._states:
            kind = torch.bfloat16 if BFLOAT16.get() else torch.float32
            width = states.shape[1]
            self._store = torch.empty(MAX_LAYER_CACHE_BYTES // (width * kind.itemsize), width, dtype=kind)
        stop = self._used + len(states)
        if stop > len(self._store):
            self.is_full = True
            return
        self._states[key] = self._store[self._used : stop].copy_(states)
        self._used = stop

    @contextmanager
    def _skipped(self, table: Tensor) -> Iterator[None]:
        def recall(layer: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
            states = torch.zeros_like(inputs[0])
            for key, row, columns in _windows(table):
                states[row, columns] = self._states[key]
            return states, *inputs[1:]

        with self._only(slice(self._count, None)), self._layers[self._count].register_forward_pre_hook(recall):
            yield

    @contextmanager
    def _only(self, layers: slice) -> Iterator[None]:
        """Leave the model only these layers inside the block."""
        self._model.set_submodule(self._stack, self._layers[layers])
        try:
            yield
        finally:
            self._model.set_submodule(self._stack, self._layers)
