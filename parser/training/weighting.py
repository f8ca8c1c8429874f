"""Weightings scale each batch's loss by its task.

State lives in parameters and buffers, so the trainer optimises, moves and resumes it.
"""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from treeshift.parser.errors import SettingsError


class Weighting(nn.Module):
    """The base weighting gives every task 1. `words` holds each task's training words, in the order of the heads."""

    weights: Tensor
    decays = True  # whether its parameters get the recipe's weight decay

    def __init__(self, words: Mapping[str, int]) -> None:
        super().__init__()
        self.register_buffer("weights", torch.ones(len(words)))

    def forward(self, loss: Tensor, task: int) -> Tensor:
        """Return a batch's loss, scaled by the weight of its task."""
        return self.weights[task].clone() * loss

    def start_epoch(self) -> None:
        """Prepare for an epoch. The trainer calls this before its first batch."""

    def current(self) -> list[float]:
        """Return the weights as they stand, for the history."""
        return self.weights.tolist()


class Fixed(Weighting):
    """Each task has a given weight, as in equation 2 of Dakota et al. 2021."""

    def __init__(self, words: Mapping[str, int], weights: Mapping[str, float]) -> None:
        super().__init__(words)
        self.weights.copy_(torch.tensor([weights[task] for task in words]))


class Proportional(Fixed):
    """Each task's weight is its share of the words. With equal numbers of updates, every word then weighs the same."""

    def __init__(self, words: Mapping[str, int]) -> None:
        super().__init__(words, {task: size / sum(words.values()) for task, size in words.items()})


class Uncertainty(Weighting):
    """Each task learns log sigma^2, and its loss is loss / sigma^2 + log sigma (Kendall et al. 2018)."""

    decays = False

    def __init__(self, words: Mapping[str, int]) -> None:
        super().__init__(words)
        # One parameter each, so that a task's batch leaves the others' optimiser state alone.
        self.log_variances = nn.ParameterList(nn.Parameter(torch.zeros(())) for _ in words)

    def forward(self, loss: Tensor, task: int) -> Tensor:
        """Return the loss scaled by its task's precision, with the penalty for a low precision."""
        log_variance = self.log_variances[task]
        return torch.exp(-log_variance) * loss + log_variance / 2

    def current(self) -> list[float]:
        """Return each task's precision, 1 / sigma^2."""
        return [float(torch.exp(-log_variance.detach())) for log_variance in self.log_variances]


class DynamicAverage(Weighting):
    """The weights of K tasks are K * softmax(r / temperature) (Liu, Johns and Davison 2019).

    r is a task's mean loss in the last epoch over that in the one before, and 1 until there are two.
    """

    totals: Tensor
    batches: Tensor
    previous: Tensor

    def __init__(self, words: Mapping[str, int], temperature: float = 2.0) -> None:
        super().__init__(words)
        if not temperature > 0:
            raise SettingsError(f"temperature must be above 0, got {temperature}.")
        self.temperature = temperature
        for name in ("totals", "batches", "previous"):
            self.register_buffer(name, torch.zeros(len(words)))

    def forward(self, loss: Tensor, task: int) -> Tensor:
        """Add the loss to its task's total for this epoch, and return it scaled."""
        self.totals[task] += loss.detach()
        self.batches[task] += 1
        return super().forward(loss, task)

    def start_epoch(self) -> None:
        """Set the weights from the last two epochs' mean losses."""
        means = self.totals / self.batches.clamp(min=1)
        ratios = torch.where(self.previous > 0, means / self.previous, 1.0)
        self.weights.copy_(len(means) * (ratios / self.temperature).softmax(0))
        self.previous.copy_(means)
        self.totals.zero_()
        self.batches.zero_()


class LossBalanced(Weighting):
    """A weight is (this batch's loss / the task's first loss of the epoch) ^ alpha (Liu, Liang and Gitter 2019)."""

    first: Tensor

    def __init__(self, words: Mapping[str, int], alpha: float = 0.5) -> None:
        super().__init__(words)
        if not alpha >= 0:
            raise SettingsError(f"alpha must be at least 0, got {alpha}.")
        self.alpha = alpha
        self.register_buffer("first", torch.zeros(len(words)))

    def forward(self, loss: Tensor, task: int) -> Tensor:
        """Set the task's weight from this loss, and return the loss scaled."""
        value = loss.detach().clamp(min=1e-8)
        self.first[task] = torch.where(self.first[task] > 0, self.first[task], value)
        self.weights[task] = (value / self.first[task]) ** self.alpha
        return super().forward(loss, task)

    def start_epoch(self) -> None:
        """Forget the first losses of the last epoch."""
        self.first.zero_()
