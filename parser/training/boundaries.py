"""Training the network that scores token and sentence boundaries, and choosing its weight."""

import logging
from collections.abc import Callable, Sequence
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor, nn

from treeshift.parser.network.boundaries import SENTENCE, TOKEN, Boundaries, Reading
from treeshift.parser.sentence import Sentence
from treeshift.parser.tokeniser.atoms import Atoms
from treeshift.parser.tokeniser.features import Features
from treeshift.parser.tokeniser.learning import LaidOut, Text, as_typed, laid_out, learn
from treeshift.parser.tokeniser.tokeniser import Tokeniser
from treeshift.parser.tokeniser.units import EDGE

log = logging.getLogger(__name__)

Reader = Callable[[Features, Atoms], list[Reading]]

_MOST_WORDS, _FEWEST_SENTENCES = 100_000, 100  # in all domains together
_HELD_OUT = 10  # one paragraph in so many
_PARAGRAPH = 10  # sentences
_ROW, _ROWS = 48, 12  # atoms in a row of a batch, and its rows
_EPOCHS, _LEAST_UPDATES, _MOST_UPDATES = 12, 400, 3000
_RATE = 3e-3
_TRUSTS = (2.0, 4.0, 8.0, 16.0, 32.0, 64.0)
_GOOD_ENOUGH = {TOKEN: 98.5, SENTENCE: 98.0}  # F1 of the linear tokeniser, at which a transformer is not worth its time
_LEAST_GAIN = {TOKEN: 0.3, SENTENCE: 0.5}


class _Fixed:
    """Boundary scores that have been computed already."""

    def __init__(self, scores: np.ndarray) -> None:
        self._scores = scores

    def scores(self, features: Features, atoms: Atoms, *, sentences: bool) -> tuple[np.ndarray, np.ndarray]:
        return self._scores[:, TOKEN], self._scores[:, SENTENCE]


def learn_boundaries(domains: Sequence[Sequence[Sentence]], read: Reader) -> Boundaries | None:
    """Return a trained boundary classifier, if it improves the linear tokeniser on held-out sentences."""
    most = _MOST_WORDS // max(1, sum(map(bool, domains)))
    domains = [[s for s, words in zip(own, accumulate(map(len, own))) if words <= most] for own in domains]
    if sum(map(len, domains)) < _FEWEST_SENTENCES:
        return None
    trained, held_out = ([_share(own, held_out=wanted) for own in domains] for wanted in (False, True))
    learned = learn(trained)
    tests = [(Tokeniser(learned, n), laid_out(as_typed(own), _PARAGRAPH)) for n, own in enumerate(held_out) if own]
    alone = _f1_scores(tests, None)
    wanted = [output for output in (TOKEN, SENTENCE) if alone[output] < _GOOD_ENOUGH[output]]
    if not wanted:
        return None

    log.info("Training the tokeniser's transformer-based boundary scorer.")
    text: Text = [tokens for own in trained for tokens in as_typed(own)]
    gold = laid_out(text, _PARAGRAPH)
    atoms = learned.habits.atoms(gold.features)
    network = _trained(read(gold.features, atoms), atoms, gold)
    log_odds = [network.log_odds(read(test.features, learned.habits.atoms(test.features))) for _, test in tests]
    trust = np.zeros(2)
    for output in (TOKEN, SENTENCE):
        is_free = bool(trust[TOKEN])  # the transformer then reads all text anyway
        if output not in wanted and not is_free:
            continue
        trials = {}
        for value in _TRUSTS:
            trust[output] = value
            trials[value] = _f1_scores(tests, [trust * each for each in log_odds])[output]
        best = max(trials, key=trials.__getitem__)
        least_gain = 0 if is_free else _LEAST_GAIN[output]
        trust[output] = best if trials[best] >= alone[output] + least_gain else 0
        log.debug("Boundaries, output %d: F1 %.2f alone, and by trust %s.", output, alone[output], trials)
    by_domain = np.tile(trust, (len(domains), 1))
    tested = [number for number, own in enumerate(held_out) if own]
    for number, test, own_log_odds in zip(tested, tests, log_odds):
        by_domain[number] = _without_harm(trust, test, own_log_odds)
    network.trust = torch.from_numpy(by_domain).float()
    return network if by_domain.any() else None


def _without_harm(trust: np.ndarray, test: tuple[Tokeniser, LaidOut], log_odds: np.ndarray) -> np.ndarray:
    """Return the output weights, with 0 for each output that lowers this domain's held-out F1."""
    trust = trust.copy()
    for output in (TOKEN, SENTENCE):
        with_both = _f1_scores([test], [trust * log_odds])[output]
        without = trust.copy()
        without[output] = 0
        if _f1_scores([test], [without * log_odds])[output] > with_both:
            trust = without
    return trust


def _share(sentences: Sequence[Sentence], *, held_out: bool) -> list[Sentence]:
    return [s for n, s in enumerate(sentences) if (n // _PARAGRAPH % _HELD_OUT == 1) == held_out]


def _f1_scores(tests: Sequence[tuple[Tokeniser, LaidOut]], added: Sequence[np.ndarray] | None) -> list[float]:
    """Return the F1 of the tokens, and that of the ends of sentences within paragraphs."""
    right, total = np.zeros((2, 2))
    for number, (tokeniser, gold) in enumerate(tests):
        tokeniser.boundary_scorer = _Fixed(added[number]) if added else None
        starts, stops, scores = tokeniser.token_spans(gold.features, True)
        assert scores is not None
        closing = set(np.flatnonzero(gold.features.units.kinds == EDGE).tolist())
        found = set(zip(starts.tolist(), stops.tolist())), set(stops[scores > 0].tolist()) - closing
        true = set(zip(gold.starts.tolist(), gold.stops.tolist())), set(gold.sentence_stops.tolist()) - closing
        right += [len(found[TOKEN] & true[TOKEN]), len(found[SENTENCE] & true[SENTENCE])]
        total += [len(found[TOKEN]) + len(true[TOKEN]), len(found[SENTENCE]) + len(true[SENTENCE])]
    return (200 * right / total.clip(min=1)).tolist()


def _trained(paragraphs: Sequence[Reading], atoms: Atoms, gold: LaidOut) -> Boundaries:
    """Train the boundary classifier on random windows of the concatenated paragraphs."""
    firsts = accumulate((len(each.pieces) for each in paragraphs), initial=0)
    ends = torch.cat([each.ends + first for each, first in zip(paragraphs, firsts)])
    pieces, hashes, flags = (
        torch.cat([getattr(each, name) for each in paragraphs]) for name in ("pieces", "atoms", "flags")
    )
    answers = torch.from_numpy(
        np.stack([np.isin(atoms.stops, gold.stops), np.isin(atoms.stops, gold.sentence_stops)], 1)
    )
    updates = int(np.clip(_EPOCHS * len(ends) / (_ROW * _ROWS), _LEAST_UPDATES, _MOST_UPDATES))

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        network = Boundaries(pieces.shape[1])
        optimizer = torch.optim.AdamW(network.parameters(), _RATE, weight_decay=0.05)
        for update in range(updates):
            optimizer.param_groups[0]["lr"] = _RATE * min(10 * (update + 1) / updates, 1 - update / updates)
            rows: Tensor = (torch.randint(len(ends), (_ROWS, 1)) + torch.arange(_ROW)) % len(ends)
            log_odds = network(pieces[ends[rows]], hashes[rows], flags[rows])
            optimizer.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(log_odds, answers[rows].float()).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
    return network.eval()
