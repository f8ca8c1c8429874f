"""Our runs beside Striebel et al. 2024, and the test of their gain on folds by document."""

import statistics
from collections.abc import Sequence
from dataclasses import replace

from treeshift.analysis.charts import published
from treeshift.analysis.records.conditions import Condition
from treeshift.analysis.records.filters import matching
from treeshift.analysis.stats.bootstrap import Difference, between_groups
from treeshift.analysis.stats.comparison import best_of
from treeshift.analysis.study.evidence import NOT_RUN, Row, find, gain, gains, judged, trained_with, verdict

_RECIPE = {"name": "fast", "epochs": 6}
_GRID = "seed=10"  # a choice among means of one run and of three would favour the noisier
MUS = tuple(step / 20 for step in range(21))
_EWT = ("answers", "email", "newsgroup", "reviews", "weblog")
_GUM = ("conversation", "fiction", "interview", "vlog", "whow")
GENRES = (*_EWT, *_GUM)
_LEAKAGE = ("email", "fiction", "conversation")


def _at(conditions: Sequence[Condition], mu: float, genres: Sequence[str] = GENRES) -> list[Condition | None]:
    shared = {"folds": "authors", "sampler": "rounds", "mu": mu}
    own = trained_with((condition for condition in conditions if condition["mu"] == mu), **_RECIPE)
    return [find(own, treebank=genre, **shared) for genre in genres]


def curves(conditions: Sequence[Condition]) -> dict[str, dict[float, Condition]]:
    """Return each genre's conditions on the grid, at the values of mu that all have run."""
    grid = matching(conditions, _GRID)
    shared = {mu: row for mu in MUS if all(row := _at(grid, mu))}
    return {
        genre: {mu: condition for mu, row in shared.items() if (condition := row[n])} for n, genre in enumerate(GENRES)
    }


def _best(conditions: Sequence[Condition], split: str) -> list[Condition | None]:
    return [best_of(list(curve.values()), split) if curve else None for curve in curves(conditions).values()]


def _chosen(conditions: Sequence[Condition]) -> list[Condition | None]:
    """Return each genre's best mu on dev, with every seed that has run it."""
    return [
        best and _at(conditions, best["mu"] or 0, [genre])[0] for genre, best in zip(GENRES, _best(conditions, "dev"))
    ]


def their_gain(genres: Sequence[str]) -> float:
    """Return the paper's mean gain over these genres."""
    entries = (published.scores()["by_mu"][genre] for genre in genres)
    return statistics.fmean(best - baseline for _, baseline, best in entries)


def claims(conditions: Sequence[Condition]) -> list[Row]:
    """Return a row for each of the paper's claims, with our verdict."""
    grid, theirs = matching(conditions, _GRID), their_gain(GENRES)
    baseline, hindsight = _at(grid, 0.1), _best(conditions, "test")
    their_way = judged("The same, with mu chosen on test, as the paper does", *gains(baseline, hindsight), theirs)
    return [
        judged("A mu chosen on dev beats the baseline, mu = 0.1", *gains(_at(conditions, 0.1), _chosen(conditions))),
        their_way | ({} if their_way["Verdict"] == NOT_RUN else {"Verdict": "none: it is optimistic"}),
        judged("mu = 0.35 beats the baseline", *gains(baseline, _at(grid, 0.35))),
        judged("The baseline beats the other genres alone, mu = 0", *gains(_at(grid, 0), baseline)),
        judged("mu = 0.35 beats the genre alone, mu = 1", *gains(_at(grid, 1), _at(grid, 0.35))),
        judged(
            "GUM gains more than EWT from mu = 0.6 over 0.35", _gum_over_ewt(grid, "dev"), _gum_over_ewt(grid, "test")
        ),
    ]


def _gum_over_ewt(conditions: Sequence[Condition], split: str) -> Difference | None:
    slopes = [
        [gain(_at(conditions, 0.35, [g]), _at(conditions, 0.6, [g]), split) for g in group] for group in (_EWT, _GUM)
    ]
    if not all(map(all, slopes)):
        return None
    found = between_groups(*([slope.difference for slope in group if slope] for group in slopes))
    return replace(found, runs=(2 * len(_EWT), 2 * len(_GUM)))


def genres(conditions: Sequence[Condition]) -> list[Row]:
    """Judge the claim that every genre gains."""
    rows = []
    for genre, baseline, chosen in zip(GENRES, _at(conditions, 0.1), _chosen(conditions)):
        theirs = their_gain([genre])
        row = {"Genre": genre, "Published gain (mu)": f"{theirs:+.2f} ({published.scores()['by_mu'][genre][0]:g})"}
        if not (baseline and chosen and (found := gain([baseline], [chosen]))):
            rows.append(row | {"Verdict": NOT_RUN})
            continue
        row |= {"Our baseline": f"{baseline.mean('test'):.2f}", "Our mu": f"{chosen['mu']:g}"}
        if chosen is baseline:  # nothing was compared, so there is no interval to judge by
            rows.append(row | {"Our gain": "none", "Runs": "", "Verdict": "no mu beat the baseline on dev"})
        else:
            rows.append(row | {"Our gain": str(found), "Runs": "{}, {}".format(*found.runs), "Verdict": verdict(found)})
    return rows


def favour(conditions: Sequence[Condition]) -> list[Row]:
    """Judge whether giving mu to the most similar genre helps."""
    shared = {"treebank": "fiction", "folds": "authors", "sampler": "rounds", "favour": "interview"}
    favoured = find(trained_with(conditions, **_RECIPE), **shared, mu=0.35)
    return [judged("mu = 0.35 for interview beats mu = 0", *gains(_at(conditions, 0, ["fiction"]), [favoured]))]


def leakage(conditions: Sequence[Condition]) -> list[Row]:
    """Judge whether the gain from mu survives keeping the test documents out of training."""

    def at(mu: float, *, leak: bool) -> list[Condition | None]:
        shared = {"folds": "document", "sampler": "paper", "leak": leak, "mu": mu}
        return [find(trained_with(conditions, **_RECIPE), treebank=genre, **shared) for genre in _LEAKAGE]

    (clean, clean_mu), (leaky, leaky_mu) = ((at(0.1, leak=leak), at(0.35, leak=leak)) for leak in (False, True))
    # Each side is the mean of two conditions, so their difference is half of that between the two gains,
    # provided that all have the same runs.
    all_four = [*clean, *clean_mu, *leaky, *leaky_mu]
    even = len({frozenset((s.seed, s.fold) for s in condition.scores) for condition in all_four if condition}) == 1
    halves = gains([*leaky, *clean_mu], [*leaky_mu, *clean]) if even else (None, None)
    between = (half and _doubled(half) for half in halves)
    return [
        judged("With the test documents in training, mu = 0.35 beats 0.1", *gains(leaky, leaky_mu)),
        judged("Without them, it still does", *gains(clean, clean_mu)),
        judged("The gain is larger with them", next(between), next(between)),
        judged("They raise the baseline's score", *gains(clean, leaky)),
    ]


def _doubled(half: Difference) -> Difference:
    return replace(half, first=2 * half.first, second=2 * half.second, low=2 * half.low, high=2 * half.high)
