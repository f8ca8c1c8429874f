"""An example of each kind of plug-in. Its config is under conf/, where each further key is one of its arguments.

A batch's sentences lie end to end, without padding. A *token* is a word, or the root that starts each sentence.

    batch.words, batch.tags      [tokens]  numbers in vocabulary.word_index and vocabulary.tag_index
    batch.domains, batch.tasks   [tokens]  numbers in setup.domains and setup.tasks; unlabelled text has task -1
    batch.sentence               [tokens]  the sentence that a token belongs to; len(batch) counts the sentences
    batch.positions              [tokens]  0 for a root
    batch.padded(x)              turns [tokens, ...] into [sentences, longest, ...]; batch.mask marks the tokens
    batch.unpadded(x)            turns it back

Keep anything that changes during training in a parameter or a buffer, so that a killed run resumes exactly.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor, nn

from treeshift.parser.network.batch import Batch
from treeshift.parser.network.vocabulary import Vocabulary
from treeshift.parser.sentence import Sentence
from treeshift.parser.training.auxiliary import Setup
from treeshift.parser.training.sampling import Epoch, Pool, Sampler
from treeshift.parser.training.weighting import Weighting


class NormPenalty(nn.Module):
    """An auxiliary loss that keeps the encoder's states small. It could have layers, which would be trained.

    `setup` has the states' `width`, the names of the `domains` and `tasks`, and the `target` domain's number.
    """

    def __init__(self, setup: Setup, target_only: bool = False) -> None:
        super().__init__()
        self.domain = setup.target if target_only else None

    def forward(self, states: Tensor, batch: Batch, progress: float) -> Tensor:
        """Return one number, from states [tokens, width]. `progress` goes from 0 to 1 during training."""
        squares = states.square().mean(1)
        return squares.mean() if self.domain is None else (squares * (batch.domains == self.domain)).mean()


class Convolution(nn.Module):
    """An encoder that adds a convolution to the built-in one. To replace that instead, do not keep `built_in`."""

    def __init__(self, built_in: nn.Module, vocabulary: Vocabulary, window: int = 3) -> None:
        super().__init__()
        self.built_in = built_in
        self.width: int = built_in.width  # the size of the vectors that `forward` returns
        self.convolution = nn.Conv1d(self.width, self.width, window, padding="same")

    def forward(self, batch: Batch) -> Tensor:
        """Return a vector for each token, as [tokens, width]."""
        states = self.built_in(batch)
        mixed = self.convolution(batch.padded(states).transpose(1, 2)).transpose(1, 2)
        return states + batch.unpadded(mixed).relu()


@dataclass(frozen=True)
class ShortFirst(Sampler):
    """A sampler with a curriculum: only the shorter half of the sentences, until the progress `until`.

    `pool` has the training `sentences`, and arrays of their `lengths`, `tasks`, `domains` and `in_domain`.
    """

    until: float = 0.2

    def epoch(self, pool: Pool, epoch: Epoch) -> Iterator[np.ndarray]:
        """Yield batches of positions in the pool. All randomness comes from `epoch.rng`."""
        longest = np.median(pool.lengths) if epoch.progress(0) < self.until else pool.lengths.max()
        members = np.flatnonzero(pool.lengths <= longest)
        for batch in pool.batching.cut(pool.lengths[members], epoch.rng, None):
            yield members[batch]


class Fading(Weighting):
    """A weighting under which the large treebank, task 0, counts for less in each epoch."""

    def __init__(self, words: Mapping[str, int], rate: float = 0.9) -> None:
        super().__init__(words)
        self.rate = rate

    def start_epoch(self) -> None:
        """Change `self.weights`, which scale each task's loss."""
        self.weights[0] *= self.rate


def relation_las(gold: Sequence[Sentence], predicted: Sequence[Sentence], relation: str) -> list[tuple[int, int]]:
    """A metric: LAS on the words with one gold relation. A sentence has `forms`, `upos`, `heads` and `labels`.

    A pair (correct, total) for each sentence gives a percentage with intervals. One number would be taken as it is.
    """
    counts = []
    for theirs, ours in zip(gold, predicted):
        words = [n for n, label in enumerate(theirs.labels) if label.partition(":")[0] == relation]
        correct = [
            n for n in words if ours.heads[n] == theirs.heads[n] and ours.labels[n].partition(":")[0] == relation
        ]
        counts.append((len(correct), len(words)))
    return counts
