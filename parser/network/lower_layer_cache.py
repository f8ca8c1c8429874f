"""Running a transformer's fixed layers only once, before fine-tuning on a CPU."""

import logging
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from treeshift.parser.network.encoders.frozen import PROBE, Forms
from treeshift.parser.network.encoders.lower_layers import LowerLayers
from treeshift.parser.network.encoders.pretrained import transformer_in
from treeshift.parser.network.network import Network
from treeshift.parser.network.vocabulary import Example
from treeshift.parser.system.time_left import with_time_left

log = logging.getLogger(__name__)

Reader = Callable[[Sequence[Forms]], Tensor]
_AT_ONCE = 64  # sentences


@torch.no_grad()
def remember_lower_layers(network: Network, examples: Sequence[Example]) -> None:
    """Cache the output of the transformer's frozen lower layers for these examples, as far as memory allows.

    All is done before training and in one order, so that a resumed run finds the very same states.
    """
    shape = network.shape
    if not shape.encoder or network.device.type != "cpu":
        return
    transformer = transformer_in(network).eval()
    lower = transformer.lower
    if lower is None or transformer.first_position is None:
        return

    def read(sentences: Sequence[Forms]) -> Tensor:
        if shape.thawed:
            return transformer.vectors(sentences, shape.frozen_layers, shape.frozen_pieces)
        return transformer.vectors(sentences)

    if not _can_be_skipped(lower, read):
        log.debug("This transformer's fixed layers cannot be skipped, so every update runs them.")
        return
    sentences = sorted(dict.fromkeys(tuple(example.forms) for example in examples), key=len)
    groups = [sentences[start : start + _AT_ONCE] for start in range(0, len(sentences), _AT_ONCE)]
    with lower.recording(), network.autocast():
        for group in with_time_left("Fixed layers", groups, [sum(map(len, group)) for group in groups]):
            if not lower.is_full:
                read(group)


def _can_be_skipped(lower: LowerLayers, read: Reader) -> bool:
    """Return whether caching leaves the vectors unchanged.

    It does not if the network reads one of the cached layers.
    """
    try:
        whole = read([PROBE])
        with lower.recording():
            read([PROBE])
        skipping = read([PROBE])
    except (TypeError, ValueError, RuntimeError, IndexError):
        return False
    finally:
        lower.forget()
    return whole.shape == skipping.shape and torch.allclose(whole, skipping, atol=2e-4)
