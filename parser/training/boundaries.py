"""Training the network that scores tokens, sentences and multiword tokens, and choosing its weights."""

import logging
from collections.abc import Callable, Sequence
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor, nn

from treeshift.parser.network.boundaries import Boundaries, Reading
from treeshift.parser.sentence import Sentence
from treeshift.parser.tokeniser.atoms import Atoms
from treeshift.parser.tokeniser.features import Features
from treeshift.parser.tokeniser.learning import as_typed, learn
from treeshift.parser.tokeniser.tokeniser import MULTIWORD, SENTENCE, TOKEN, Tokeniser
from treeshift.parser.training.gold_text import PARAGRAPH, GoldText, f1_score

log = logging.getLogger(__name__)

Reader = Callable[[Features, Atoms], list[Reading]]

_MOST_WORDS, _FEWEST_SENTENCES = 100_000, 100  # in all domains together
_HELD_OUT = 10  # one paragraph in so many
_ROW, _ROWS = 48, 12  # atoms in a row of a batch, and its rows
_EPOCHS, _LEAST_UPDATES, _MOST_UPDATES = 12, 400, 3000
_RATE = 3e-3
_TRUSTS = (2.0, 4.0, 8.0, 16.0, 32.0, 64.0)
# The F1 of the linear tokeniser at which a transformer is not worth its time; and the least gain that is.
_GOOD_ENOUGH = {TOKEN: 98.5, MULTIWORD: 99.3, SENTENCE: 99.0}
_LEAST_GAIN = {TOKEN: 0.3, MULTIWORD: 0.1, SENTENCE: 0.5}


def learn_boundaries(domains: Sequence[Sequence[Sentence]], read: Reader) -> Boundaries | None:
    """Return a trained boundary classifier, if it improves the linear tokeniser on held-out sentences."""
    most = _MOST_WORDS // max(1, sum(map(bool, domains)))
    domains = [[s for s, words in zip(own, accumulate(map(len, own))) if words <= most] for own in domains]
    if sum(map(len, domains)) < _FEWEST_SENTENCES:
        return None
    trained, held_out = ([_share(own, held_out=wanted) for own in domains] for wanted in (False, True))
    learned = learn(trained)
    tested = [number for number, own in enumerate(held_out) if own]
    tests = [GoldText(Tokeniser(learned, number), as_typed(held_out[number])) for number in tested]
    alone = _baseline_f1(tests)
    if all(f1 >= _GOOD_ENOUGH[output] for output, f1 in alone.items()):
        return None

    log.info("Training the tokeniser's transformer-based boundary scorer.")
    text = GoldText(tests[0].tokeniser, [tokens for own in trained for tokens in as_typed(own)])
    answers = torch.from_numpy(text.answers()[:, : len(alone)])
    network = _trained(read(text.laid_out.features, text.atoms), answers)
    log_odds = [network.log_odds(read(test.laid_out.features, test.atoms)) for test in tests]
    trust = _best_trust(tests, log_odds, alone)
    by_domain = np.tile(trust, (len(domains), 1))
    by_domain[tested] = [_without_harm(trust, test, own) for test, own in zip(tests, log_odds)]
    network.trust = torch.from_numpy(by_domain).float()
    return network if by_domain.any() else None


def _baseline_f1(tests: Sequence[GoldText]) -> dict[int, float]:
    """Return the linear tokeniser's F1 for each output that the network needs, in the order of choosing their weights.

    Multiword tokens get an output only if the linear tokeniser divides them badly.
    """
    f1 = {output: f1_score(tests, output) for output in (TOKEN, MULTIWORD, SENTENCE)}
    if f1[MULTIWORD] >= _GOOD_ENOUGH[MULTIWORD]:
        del f1[MULTIWORD]
    return f1


def _best_trust(tests: Sequence[GoldText], log_odds: Sequence[np.ndarray], alone: dict[int, float]) -> np.ndarray:
    """Return the weight of each output, or 0 where it gains too little over `alone`, the F1 without it."""
    trust = np.zeros(len(alone))
    for output, f1 in alone.items():
        is_free = trust.any()  # the transformer then reads all text anyway
        if f1 >= _GOOD_ENOUGH[output] and not is_free:
            continue
        trials = {}
        for value in _TRUSTS:
            trust[output] = value
            trials[value] = f1_score(tests, output, [trust * each for each in log_odds])
        best = max(trials, key=trials.__getitem__)
        trust[output] = best if trials[best] >= f1 + (0 if is_free else _LEAST_GAIN[output]) else 0
        log.debug("Boundary output %d: held-out F1 %.2f alone, and %.2f at weight %g.", output, f1, trials[best], best)
    return trust


def _without_harm(trust: np.ndarray, test: GoldText, log_odds: np.ndarray) -> np.ndarray:
    """Return the output weights, with 0 for each output that lowers this domain's held-out F1."""
    for output in np.flatnonzero(trust).tolist():
        without = np.where(np.arange(len(trust)) == output, 0, trust)
        if f1_score([test], output, [without * log_odds]) > f1_score([test], output, [trust * log_odds]):
            trust = without
    return trust


def _share(sentences: Sequence[Sentence], *, held_out: bool) -> list[Sentence]:
    return [s for n, s in enumerate(sentences) if (n // PARAGRAPH % _HELD_OUT == 1) == held_out]


def _trained(paragraphs: Sequence[Reading], answers: Tensor) -> Boundaries:
    """Train the boundary classifier on random windows of the concatenated paragraphs."""
    firsts = accumulate((len(each.pieces) for each in paragraphs), initial=0)
    ends = torch.cat([each.ends + first for each, first in zip(paragraphs, firsts)])
    pieces, hashes, flags = (
        torch.cat([getattr(each, name) for each in paragraphs]) for name in ("pieces", "atoms", "flags")
    )
    updates = int(np.clip(_EPOCHS * len(ends) / (_ROW * _ROWS), _LEAST_UPDATES, _MOST_UPDATES))

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        network = Boundaries(pieces.shape[1], answers.shape[1])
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
