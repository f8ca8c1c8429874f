"""Whether w and mu still help with three times the training, and whether mu shortens training."""

import math
from collections.abc import Sequence
from pathlib import Path

from treeshift.analysis.records.conditions import Score, split_by
from treeshift.analysis.records.filters import matching
from treeshift.analysis.stats.across_pairings import Gains, PairingSet, surveys
from treeshift.analysis.stats.bootstrap import between_pairs
from treeshift.analysis.study import minilm, pairings, recommended
from treeshift.analysis.study.evidence import Pair, Row, gain, paired_runs, verdict
from treeshift.analysis.study.specified import conditions_in

_EXPORT = "longer-training"
_GENRE_EPOCHS = (6, 18)


def _long_pairings(docs: Path) -> PairingSet:
    (survey,) = surveys(conditions_in(docs, _EXPORT), fewest_values=1)
    return survey


def _pairing_gains(survey: PairingSet) -> dict[str, Gains]:
    return {
        "w beats unweighted multi-task training": survey.over_baseline("w"),
        "mu beats pooling": survey.over_baseline("mu"),
        "Recommended beats the strongest baseline": recommended.over_strongest(survey.trials),
    }


def pairing_claims(docs: Path) -> list[Row]:
    """Judge whether the methods help in the long runs of each pairing, and compare the gains with the usual ones."""
    long, usual = map(_pairing_gains, (_long_pairings(docs), pairings.survey_of(docs)))
    return pairings.with_change(long, usual, "The mean, less that at the usual length")


def _genre_pairs(docs: Path, epochs: int) -> list[Pair]:
    own = matching(conditions_in(docs, _EXPORT), f"folds=authors recipe.epochs={epochs}")
    by_genre = split_by(sorted(own, key=lambda each: (each["treebank"], each["mu"])), lambda each: each["treebank"])
    return [(baseline, weighted) for baseline, weighted in by_genre.values()]


def genre_claims(docs: Path) -> list[Row]:
    """Judge whether each genre's chosen mu helps on a second fold, at both lengths."""
    rows, by_genre = [], []
    for epochs in _GENRE_EPOCHS:
        pairs = _genre_pairs(docs, epochs)
        found = gain([baseline for baseline, _ in pairs], [weighted for _, weighted in pairs])
        assert found
        scores = {"Baseline": f"{found.first:.2f}", "With mu": f"{found.second:.2f}", "Gain": str(found)}
        rows.append({"Training": f"{epochs} epochs", **scores, "Verdict": verdict(found)})
        by_genre.append([weighted.mean("test") - baseline.mean("test") for baseline, weighted in pairs])
    change = between_pairs(by_genre[0], by_genre[1], are_percent=False)
    return [*rows, {"Training": "The change in a genre's gain, on average", "Gain": str(change)}]


def _dev_curve(score: Score) -> list[tuple[float, float]]:
    history = score.run.history()
    return list(zip(history["updates"], history[f"dev_las/{score.treebank}"]))


def speed_up(runs: str, pairs: Sequence[Pair]) -> Row:
    """Return how soon the runs with mu reach their baselines' dev scores.

    A run may never reach its baseline's best score, so the times are those to the lower of the two best scores.
    """
    reached, log_updates = 0, []
    for both in paired_runs(pairs):
        curves = [_dev_curve(score) for score in both]
        bests = [max(las for _, las in curve) for curve in curves]
        reached += bests[1] >= bests[0]
        log_updates.append([math.log(min(update for update, las in curve if las >= min(bests))) for curve in curves])
    found = between_pairs([pair[0] for pair in log_updates], [pair[1] for pair in log_updates], are_percent=False)
    ratio = "{:.2f} [{:.2f}, {:.2f}]".format(*map(math.exp, (found.difference, found.low, found.high)))
    return {
        "Runs": runs,
        "mu reaches the baseline's best": f"{reached} of {len(log_updates)}",
        "Its updates, over the baseline's": ratio,
        "Verdict": verdict(found, -1),
    }


def speed_ups(docs: Path) -> list[Row]:
    """Judge whether mu reaches the baseline's best dev score sooner."""
    trials = _long_pairings(docs).with_curve("mu")
    groups = {
        "Genres, the paper's recipe with MiniLM": minilm.pairs(docs),
        f"Genres, `fast` for {_GENRE_EPOCHS[-1]} epochs": _genre_pairs(docs, _GENRE_EPOCHS[-1]),
        "Six pairings, `fast` for 60 epochs": [(own, t.chosen("mu")) for t in trials if (own := t.baseline("mu"))],
    }
    return [speed_up(runs, pairs) for runs, pairs in groups.items()]
