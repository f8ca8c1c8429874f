"""One batch's gradient, in as many pieces as memory needs.

The objective is the sum over the batch's tasks of `share * weigh(loss, task)`, plus the weighted auxiliary losses. A
task's loss is the mean over its own words, and its share is its part of the batch's words.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from operator import add
from typing import Any

import torch
from torch import Tensor

from treeshift.parser.errors import SettingsError
from treeshift.parser.network.batch import Batch
from treeshift.parser.network.network import Network
from treeshift.parser.network.vocabulary import Example
from treeshift.parser.training.auxiliary import AuxiliaryLosses, own_random_numbers

log = logging.getLogger(__name__)

Losses = dict[int | str, Tensor]  # by the number of a task, or the name of an auxiliary loss


def backpropagate(
    network: Network,
    examples: Sequence[Example],
    weigh: Callable[[Tensor, int], Tensor],
    auxiliary: AuxiliaryLosses | None = None,
    progress: float = 0,
    seed: int = 0,
) -> Losses:
    """Leave the objective's gradient in the parameters, and return the losses. `weigh` is called once for each task."""
    words = _words(examples)

    def losses_of(piece: Sequence[Example]) -> Losses:
        """Return one micro-batch's contribution to each loss."""
        batch = Batch(piece, network.device)
        states = network.states(batch)
        found: dict[Any, Tensor] = dict(network.losses(states, batch))
        found |= auxiliary(network, states, batch, progress, seed) if auxiliary else {}
        if piece is examples:
            return found
        own = _words(piece)
        return {
            k: loss * (own[k] / words[k] if k in words else own.total() / words.total()) for k, loss in found.items()
        }

    def slopes_at(losses: Losses) -> dict[int | str, Any]:
        slopes: dict[int | str, Any] = dict(auxiliary.weights.items()) if auxiliary else {}
        for task in sorted(words):
            leaf = losses[task].detach().requires_grad_()
            (words[task] / words.total() * weigh(leaf, task)).backward()
            slopes[task] = torch.zeros_like(leaf) if leaf.grad is None else leaf.grad
        return slopes

    slopes = None
    for pieces in _splits(examples):
        try:
            if slopes is None and len(pieces) > 1:  # a weight can depend on the whole loss, so that comes first
                with torch.no_grad(), own_random_numbers(network.device):
                    whole = _total(map(losses_of, pieces))
                slopes = slopes_at(whole)
            parts = []
            for piece in pieces:
                losses = losses_of(piece)
                slopes = slopes or slopes_at(losses)
                # backward(slope) would import sympy, for half a second and 40 MB
                reduce(add, (slopes[key] * loss for key, loss in losses.items())).backward()
                parts.append({key: loss.detach() for key, loss in losses.items()})
            return _total(iter(parts))
        except torch.OutOfMemoryError:
            losses = {}  # lets go of the failed pass
            log.debug("A batch of %d words did not fit in memory in %d pieces.", words.total(), len(pieces))
            for module in filter(None, (network, auxiliary)):
                module.zero_grad()
    raise SettingsError(f"A sentence of {max(map(len, examples)):,} words does not fit in the device's memory.")


def _words(examples: Sequence[Example]) -> Counter[Any]:
    """Return the number of words in each task."""
    words: Counter[Any] = Counter()
    for example in examples:
        words[example.task] += len(example)
    return words


def _splits(examples: Sequence[Example]) -> Iterator[list[Sequence[Example]]]:
    """Yield the batch whole, and then split into ever more micro-batches, for retrying when memory runs out."""
    yield [examples]
    count = 1
    while count < len(examples):
        count = min(2 * count, len(examples))
        yield [examples[start::count] for start in range(count)]


def _total(parts: Iterator[Mapping[int | str, Tensor]]) -> Losses:
    by_key = defaultdict(list)
    for key, loss in (entry for part in parts for entry in part.items()):
        by_key[key].append(loss)
    return {key: reduce(add, losses) for key, losses in by_key.items()}
