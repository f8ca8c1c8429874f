"""Joining atoms into tokens, all at once: a semi-Markov perceptron (Sarawagi and Cohen 2004).

A division scores each place where a token ends, and each token as a whole. Atoms that may be joined form a *chain*,
and every chain is divided on its own.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from treeshift.parser.kernels.compiling import compiled_twin
from treeshift.parser.tokeniser.atoms import Atoms
from treeshift.parser.tokeniser.features import LONGEST_SPAN, Features
from treeshift.parser.tokeniser.lexicon import Lexicon
from treeshift.parser.tokeniser.linear import MARGIN, Examples, Perceptron, Weights

_DROPOUT = 0.15
_FEW_ATOMS = 500  # so many are divided before the compiler would have loaded


def _divide(end_scores: np.ndarray, token_scores: np.ndarray, ends: np.ndarray) -> None:
    """Write the highest-scoring segmentation of one chain of joinable atoms into `ends`.

    end_scores: [atoms], for a token ending with each.
    token_scores: [atoms, lengths], for that token having 1, 2... atoms. The last length stands for all longer ones.
    """
    size, longest = token_scores.shape
    best = np.zeros(size + 1)  # the score of the best division of the first so many atoms
    starts = np.zeros(size + 1, np.int64)  # where its last token starts
    far = 0  # the best start for a token of the last length or more
    for stop in range(1, size + 1):
        if stop >= longest and best[stop - longest] > best[far]:
            far = stop - longest
        best[stop] = -np.inf
        for length in range(1, min(stop, longest) + 1):
            start = far if length == longest else stop - length
            score = best[start] + end_scores[stop - 1] + token_scores[stop - 1, length - 1]
            if score > best[stop]:
                best[stop], starts[stop] = score, start
    ends[:] = False
    while size:
        ends[size - 1] = True
        size = starts[size]


def _divide_chains(end_scores: np.ndarray, token_scores: np.ndarray, edges: np.ndarray, ends: np.ndarray) -> None:
    for number in range(len(edges) - 1):
        low, high = edges[number], edges[number + 1]
        _divide(end_scores[low:high], token_scores[low:high], ends[low:high])


def _chain_edges(is_open: np.ndarray) -> np.ndarray:
    return np.append(0, np.flatnonzero(~is_open) + 1)


class Scores(NamedTuple):
    """The segmenter's scores for the atoms that may be joined, with their indices among all atoms."""

    numbers: np.ndarray
    of_ends: np.ndarray
    of_tokens: np.ndarray


def scores(weights: np.ndarray, lexicon: Lexicon, features: Features, atoms: Atoms) -> Scores:
    """Score every possible token end and every possible token over these atoms."""
    numbers = atoms.in_chains()
    chained = atoms.only(numbers)
    of_ends = np.zeros(len(numbers), np.float32)
    of_ends[chained.is_open] = weights[features.of_token_ends(chained.stops[chained.is_open], lexicon)].sum(1)
    if features.version == 1:
        return Scores(numbers, of_ends, np.zeros((len(numbers), LONGEST_SPAN), np.float32))
    return Scores(numbers, of_ends, weights[features.of_tokens(chained.starts, chained.stops, lexicon)].sum(2))


def favouring_division(atoms: Atoms, found: Scores, added: np.ndarray) -> Scores:
    """Return the scores with a bonus for dividing each chain at all. `added` has its chain's bonus for each atom.

    A positive bonus goes to the chain's best single cut, so that it encourages no further cuts. A negative one goes to
    all its cuts.
    """
    is_open, bonus, rows = atoms.is_open[found.numbers], added[found.numbers], np.arange(len(found.numbers))
    edges = _chain_edges(is_open)
    chains = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
    firsts, lasts = edges[chains], edges[chains + 1] - 1
    left = found.of_tokens[rows, (rows - firsts).clip(max=LONGEST_SPAN - 1)]
    right = found.of_tokens[lasts, (lasts - rows - 1).clip(0, LONGEST_SPAN - 1)]
    single_cuts = np.where(is_open, found.of_ends + left + right, -np.inf)
    is_best = np.zeros(len(rows), bool)
    is_best[np.lexsort((-single_cuts, chains))[edges[:-1]]] = True
    return found._replace(of_ends=found.of_ends + bonus * (is_open & (is_best | (bonus < 0))))


def best_ends(atoms: Atoms, found: Scores) -> np.ndarray:
    """Return which atoms end a token, in the division with the highest score."""
    divide = _divide_chains if len(found.numbers) <= _FEW_ATOMS else compiled_twin(_divide_chains, _divide)
    in_chains = np.zeros(len(found.numbers), bool)
    divide(
        found.of_ends.astype(float),
        found.of_tokens.astype(float),
        _chain_edges(atoms.is_open[found.numbers]),
        in_chains,
    )
    ends = np.ones(len(atoms.stops), bool)
    ends[found.numbers] = in_chains
    return ends


class Chains(NamedTuple):
    """Training data for the segmenter: chains of joinable atoms, and the atoms that end gold tokens."""

    of_ends: np.ndarray  # [atoms, features]
    of_tokens: np.ndarray  # [atoms, lengths, features]
    is_open: np.ndarray
    ends: np.ndarray

    @classmethod
    def of(cls, features: Features, atoms: Atoms, stops: np.ndarray, lexicon: Lexicon) -> "Chains":
        """Return the chains of a text whose tokens stop at `stops`."""
        chained = atoms.only(atoms.in_chains())
        of_tokens = features.of_tokens(chained.starts, chained.stops, lexicon)
        ends = np.isin(chained.stops, stops) | ~chained.is_open
        of_open_ends = features.of_token_ends(chained.stops[chained.is_open], lexicon)
        of_ends = np.zeros((len(ends), of_open_ends.shape[1]), np.int32)  # a chain's last end is in every division
        of_ends[chained.is_open] = of_open_ends
        return cls(of_ends, of_tokens, chained.is_open, ends)

    def examples(self) -> Examples:
        """Return a feature row for each atom: those of its end, and then those of each token length."""
        of_tokens = self.of_tokens.reshape(len(self.ends), np.prod(self.of_tokens.shape[1:]))
        return Examples(np.concatenate([self.of_ends, of_tokens], 1), self.ends)


def _sum(shared: np.ndarray, own: np.ndarray, kept: np.ndarray, table: np.ndarray, first: int, count: int) -> float:
    total = 0.0
    for column in range(first, first + count):
        total += kept[column] * (table[shared[column], 0] + table[own[column], 0])
    return total


def _add(shared: np.ndarray, own: np.ndarray, change: np.ndarray, table: np.ndarray, step: int) -> None:
    for column in range(len(shared)):
        for place in (shared[column], own[column]):
            table[place, 0] += change[column]
            table[place, 1] += change[column] * step


def _epoch(
    shared: np.ndarray,
    own: np.ndarray,
    gold: np.ndarray,
    edges: np.ndarray,
    order: np.ndarray,
    masks: np.ndarray,
    table: np.ndarray,
    step: int,
    of_ends: int,
) -> None:
    """Train the structured perceptron for one epoch. A row's first `of_ends` columns are the features of its end."""
    of_tokens = (shared.shape[1] - of_ends) // LONGEST_SPAN
    for at, chain in enumerate(order):
        low, size = edges[chain], edges[chain + 1] - edges[chain]
        kept = masks[(step + at) % len(masks)]
        end_scores, token_scores = np.zeros(size), np.zeros((size, LONGEST_SPAN))
        for atom in range(size):
            row = low + atom
            handicap = -MARGIN if gold[row] else MARGIN  # the true division must win by a margin
            end_scores[atom] = _sum(shared[row], own[row], kept, table, 0, of_ends) + handicap
            for length in range(min(atom + 1, LONGEST_SPAN)):
                first = of_ends + length * of_tokens
                token_scores[atom, length] = _sum(shared[row], own[row], kept, table, first, of_tokens)
        found = np.zeros(size, np.bool_)
        _divide(end_scores, token_scores, found)
        if (found == gold[low : low + size]).all():
            continue
        for sign, ends in ((1.0, gold[low : low + size]), (-1.0, found)):
            start = 0
            for last in np.flatnonzero(ends):
                row, first = low + last, of_ends + min(int(last) - start, LONGEST_SPAN - 1) * of_tokens
                for left, right in ((0, of_ends), (first, first + of_tokens)):
                    _add(shared[row, left:right], own[row, left:right], sign * kept[left:right], table, step + at)
                start = int(last) + 1


def fit(domains: Sequence[Chains | None], start: np.ndarray | None) -> Weights:
    """Train on all the domains' chains. `start` has the shared weights to begin with."""
    learner = Perceptron([chains.examples() if chains else None for chains in domains], start)
    if not learner.answers.size:
        return learner.averaged()
    given = [chains for chains in domains if chains]
    edges = _chain_edges(np.concatenate([chains.is_open for chains in given]))
    of_ends, of_tokens = given[0].of_ends.shape[1], given[0].of_tokens.shape[2]
    # A feature of whole tokens is dropped at all lengths together, or the lengths could not be compared.
    kept = (learner.rng.random((10_007, of_ends + of_tokens)) >= _DROPOUT).astype(float)
    masks = np.concatenate([kept[:, :of_ends], np.tile(kept[:, of_ends:], LONGEST_SPAN)], 1)
    epoch = compiled_twin(_epoch, _divide, _sum, _add)
    for _ in range(learner.epochs):
        order = learner.rng.permutation(len(edges) - 1)
        epoch(learner.shared, learner.own, learner.answers, edges, order, masks, learner.table, learner.steps, of_ends)
        learner.steps += len(order)
    return learner.averaged()
