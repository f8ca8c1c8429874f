"""Gold sentences as running text, for training and evaluating a tokeniser's transformer-based scores."""

from collections.abc import Sequence
from itertools import accumulate, chain, zip_longest

import numpy as np

from treeshift.parser.tokeniser.atoms import Atoms
from treeshift.parser.tokeniser.features import Features
from treeshift.parser.tokeniser.learning import Text, laid_out
from treeshift.parser.tokeniser.tokeniser import MULTIWORD, TOKEN, Tokeniser
from treeshift.parser.tokeniser.units import EDGE

PARAGRAPH = 10  # sentences


class _Fixed:
    """Boundary scores that have been computed already."""

    def __init__(self, scores: np.ndarray | None) -> None:
        self._scores = scores

    def scores(self, features: Features, atoms: Atoms, *, sentences: bool) -> np.ndarray | None:
        return self._scores


class GoldText:
    """A text with its gold tokens, sentences and words, and the linear tokeniser that is evaluated on it."""

    def __init__(self, tokeniser: Tokeniser, text: Text) -> None:
        self.tokeniser, self._text, self.laid_out = tokeniser, text, laid_out(text, PARAGRAPH)
        self.atoms = tokeniser.learned.habits.atoms(self.laid_out.features)

    def answers(self) -> np.ndarray:
        """Return whether a token, a sentence and a multiword token end with each atom, as [atoms, 3]."""
        gold = self.laid_out
        is_multiword = [len(token.words) > 1 for token in chain.from_iterable(self._text)]
        ends = gold.stops, gold.sentence_stops, gold.stops[is_multiword]
        return np.stack([np.isin(self.atoms.stops, stops) for stops in ends], 1)

    def counts(self, output: int, added: np.ndarray | None) -> tuple[int, int]:
        """Return the number of right items, and that of predicted and gold items together.

        The items are tokens, the ends of sentences within paragraphs, or the words of the gold tokens.
        """
        if output == MULTIWORD:
            return self._word_counts(added)
        gold, self.tokeniser.boundary_scorer = self.laid_out, _Fixed(added)
        starts, stops, sentence_scores, _ = self.tokeniser.token_spans(gold.features, output != TOKEN)
        found: set[object]
        true: set[object]
        if sentence_scores is None:
            found, true = set(zip(starts.tolist(), stops.tolist())), set(zip(gold.starts.tolist(), gold.stops.tolist()))
        else:
            closing = set(np.flatnonzero(gold.features.units.kinds == EDGE).tolist())
            found, true = (
                set(stops[sentence_scores > 0].tolist()) - closing,
                set(gold.sentence_stops.tolist()) - closing,
            )
        return len(found & true), len(found) + len(true)

    def _word_counts(self, added: np.ndarray | None) -> tuple[int, int]:
        last_atoms = self.atoms.stops.searchsorted(self.laid_out.stops).clip(max=len(self.atoms.stops) - 1)
        scores = [] if added is None else added[last_atoms, MULTIWORD].tolist()
        right = total = 0
        for tokens, first in zip(self._text, accumulate(map(len, self._text), initial=0)):
            divided = self.tokeniser.divide([token.form for token in tokens], scores[first : first + len(tokens)])
            for place, token in enumerate(tokens):
                found = divided.get(place, [token.form])
                right += sum(word in token.words for word in found)
                total += len(found) + len(token.words)
        return right, total


def f1_score(texts: Sequence[GoldText], output: int, added: Sequence[np.ndarray] | None = None) -> float:
    """Return the F1 for one output in percent, with these scores added to those of each text's tokeniser."""
    counts = [text.counts(output, own) for text, own in zip_longest(texts, added or ())]
    right, total = map(sum, zip(*counts))
    return 200 * right / total if total else 0.0
