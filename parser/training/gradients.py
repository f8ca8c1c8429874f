"""One batch's gradient, in as many pieces as memory needs."""

import logging
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from treeshift.parser.errors import SettingsError
from treeshift.parser.network.batch import Batch
from treeshift.parser.network.network import Network
from treeshift.parser.network.vocabulary import Example

log = logging.getLogger(__name__)


def backpropagate(network: Network, examples: Sequence[Example], weigh: Callable[[Tensor], Tensor]) -> Tensor:
    """Leave the gradient of `weigh(loss)` in the parameters, and return the loss. `weigh` is called once."""
    scale = None

    def slope(loss: Tensor) -> Tensor:
        leaf = loss.detach().requires_grad_()
        weigh(leaf).backward()
        return torch.zeros_like(leaf) if leaf.grad is None else leaf.grad

    try:
        loss = _loss(network, examples)
        scale = slope(loss)
        (scale * loss).backward()  # backward(scale) would import sympy, for half a second and 40 MB
        return loss.detach()
    except torch.OutOfMemoryError:
        loss = torch.zeros(())  # lets go of the failed pass
    loss = _in_pieces(network, examples)
    scale = slope(loss) if scale is None else scale
    for parameter in network.parameters():
        if parameter.grad is not None:
            parameter.grad = parameter.grad * scale
    return loss


def _loss(network: Network, examples: Sequence[Example]) -> Tensor:
    return network.loss(Batch(examples, network.device))


def _in_pieces(network: Network, examples: Sequence[Example]) -> Tensor:
    words, count = sum(map(len, examples)), 1
    while count < len(examples):
        count = min(2 * count, len(examples))
        log.debug("A batch of %d words did not fit in memory; trying it in %d pieces.", words, count)
        network.zero_grad()
        try:
            return torch.stack([_piece(network, examples[start::count], words) for start in range(count)]).sum()
        except torch.OutOfMemoryError:
            continue
    raise SettingsError(f"A sentence of {max(map(len, examples)):,} words does not fit in the device's memory.")


def _piece(network: Network, examples: Sequence[Example], words: int) -> Tensor:
    share = _loss(network, examples) * (sum(map(len, examples)) / words)
    share.backward()
    return share.detach()
