"""Domain-adversarial training (Ganin et al. 2016, "Domain-Adversarial Training of Neural Networks")."""

import math

from torch import Tensor, nn

from treeshift.parser.errors import SettingsError
from treeshift.parser.network.batch import Batch
from treeshift.parser.training.auxiliary import Setup


class DomainAdversarial(nn.Module):
    """A classifier learns each token's domain, and its reversed gradient teaches the encoder to hide the domain."""

    def __init__(self, setup: Setup, hidden: int = 100, gamma: float = 10) -> None:
        super().__init__()
        if len(setup.domains) < 2:
            raise SettingsError(
                "The adversarial loss needs two domains. Train on two treebanks, or add unlabelled=FILE."
            )
        self.gamma = gamma
        self.classifier = nn.Sequential(
            nn.Linear(setup.width, hidden), nn.ReLU(), nn.Linear(hidden, len(setup.domains))
        )

    def forward(self, states: Tensor, batch: Batch, progress: float) -> Tensor:
        """Return the classifier's cross-entropy. The reversal grows from 0 to 1, as in the paper."""
        strength = 2 / (1 + math.exp(-self.gamma * progress)) - 1
        reversed_states = (1 + strength) * states.detach() - strength * states  # the same value, the opposite gradient
        return nn.functional.cross_entropy(self.classifier(reversed_states), batch.domains)
