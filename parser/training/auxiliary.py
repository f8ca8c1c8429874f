"""Auxiliary losses: terms of the objective that come from the encoder's states. A saved model leaves them out."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from treeshift.parser.errors import SettingsError
from treeshift.parser.network.batch import Batch
from treeshift.parser.network.network import Network
from treeshift.parser.network.vocabulary import Example, Vocabulary

NO_TASK = -1  # of unlabelled text
AuxiliaryLoss = Callable[[Tensor, Batch, float], Tensor]  # of the states, their batch, and the progress from 0 to 1


@dataclass(frozen=True)
class Setup:
    """The facts about a run, such as the encoder's width, that an auxiliary loss's constructor receives."""

    width: int  # of the encoder's states
    domains: Sequence[str]  # the names behind the numbers in `batch.domains`
    tasks: Sequence[str]  # and in `batch.tasks`
    target: int | None  # the number of the target domain, unless no sentence of it is seen
    vocabulary: Vocabulary


def own_random_numbers(device: torch.device) -> AbstractContextManager[None]:
    """Restore torch's random state after the block, so that the rest of training draws the same numbers."""
    return torch.random.fork_rng([device] if device.type == "cuda" else [])


class AuxiliaryLosses(nn.Module):
    """A run's auxiliary losses, with their weights and the unlabelled text that they see.

    Each update adds as many unlabelled sentences to their batch as it has labelled ones.
    """

    def __init__(
        self, losses: Mapping[str, AuxiliaryLoss], weights: Mapping[str, float], text: Sequence[Example] = ()
    ) -> None:
        super().__init__()
        self.losses, self.weights, self.text = dict(losses), dict(weights), text
        self.learned = nn.ModuleList(loss for loss in losses.values() if isinstance(loss, nn.Module))

    def forward(self, network: Network, states: Tensor, batch: Batch, progress: float, seed: int) -> dict[str, Tensor]:
        """Return each loss before its weight. One whose weight is 0 has no gradient."""
        values = {}
        with own_random_numbers(batch.device):
            torch.manual_seed(seed)
            if self.text:
                states, batch = self._with_text(network, states, batch, np.random.default_rng(seed))
            for name, loss in self.losses.items():
                with torch.set_grad_enabled(torch.is_grad_enabled() and self.weights[name] > 0):
                    values[name] = value = loss(states.float(), batch, progress)
                if not isinstance(value, Tensor) or value.dim():
                    got = f"the shape {list(value.shape)}" if isinstance(value, Tensor) else type(value).__name__
                    raise SettingsError(
                        f"auxiliary.{name}: {name_of(loss)} must return a tensor with one number, such as a mean "
                        f"over the tokens; got {got}."
                    )
        return values

    def _with_text(
        self, network: Network, states: Tensor, batch: Batch, rng: np.random.Generator
    ) -> tuple[Tensor, Batch]:
        """Add a batch of unlabelled text.

        It is encoded separately, so that the labelled sentences' dropout is unchanged.
        """
        drawn = [self.text[index] for index in rng.choice(len(self.text), min(len(batch), len(self.text)), False)]
        drawn.sort(key=len, reverse=True)
        known = len(network.vocabulary.domains)  # a domain that is not trained on has no vector
        text = Batch([each if each.domain < known else replace(each, domain=0) for each in drawn], batch.device)
        both = Batch([*batch.layout.examples, *drawn], batch.device)
        starts = np.concatenate([batch.layout.starts, len(states) + text.layout.starts])[both.layout.order]
        rows = starts[both.layout.sentence] + both.layout.position
        return torch.cat([states, network.states(text)]).index_select(0, both.tensor(rows)), both


def name_of(component: object) -> str:
    """Return the dotted name of a component's class or function."""
    named = getattr(component, "func", type(component))
    return f"{named.__module__}.{named.__qualname__}"
