"""What only whole grids of w and mu can show."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from treeshift.analysis.charts import published
from treeshift.analysis.records.conditions import Condition
from treeshift.analysis.records.labels import size_label
from treeshift.analysis.stats import curve_fit, search
from treeshift.analysis.stats.bootstrap import Difference
from treeshift.analysis.stats.comparison import best_of, counts_of
from treeshift.analysis.study import striebel2024
from treeshift.analysis.study.dakota2021 import NAMES, PaperSetting
from treeshift.analysis.study.evidence import NOT_RUN, Row, gain, judgement

Curve = dict[float, Condition]
_FEWEST_VALUES = 9  # every second value of w
_TRIALS, _THEIR_FOLDS = 5, 10
_SIZES: tuple[int | str, ...] = (1000, 2000, 4000, "full")


def _sides() -> Iterator[tuple[str, PaperSetting]]:
    for small in ("twittiro", "postwita"):
        for treebank in (small, "isdt"):
            name = f"{NAMES[small]}, beside ISDT" if treebank == small else f"ISDT, beside {NAMES[small]}"
            yield from ((f"{name}: {size_label(size)}", PaperSetting(treebank, size, small=small)) for size in _SIZES)


def _curve(conditions: Sequence[Condition], side: PaperSetting) -> Curve:
    found = {w: condition for w in published.WEIGHTS if (condition := replace(side, w=w).ours(conditions))}
    return found if len(found) >= _FEWEST_VALUES else {}


def _runs(curve: Curve) -> int:
    return sum(len(condition.scores) for condition in curve.values())


def _peak(curve: Curve, split: str) -> tuple[float, np.ndarray]:
    """Return where a curve peaks, and where its resamples do."""
    values = [w for w, condition in curve.items() for _ in condition.scores]
    counts = [counts_of(score, split) for condition in curve.values() for score in condition.scores]
    words, right = counts[0]["words"], np.array([each["right"] for each in counts])
    return float(curve_fit.peak(values, right.sum(1))), curve_fit.resampled_peaks(values, words, right)


def _their_peak(side: PaperSetting) -> float:
    return float(curve_fit.peak(published.WEIGHTS, np.array([replace(side, w=w).theirs() for w in published.WEIGHTS])))


def _bounds(draws: np.ndarray) -> list[float]:
    return np.quantile(draws.round(2) + 0.0, (0.025, 0.975), method="nearest").tolist()


def peaks(conditions: Sequence[Condition]) -> list[Row]:
    """Return where each curve over w peaks, beside the published one."""
    rows = []
    for name, side in _sides():
        row = {"Curve": name, "Published peak": f"{_their_peak(side):.2f}", "Ours": NOT_RUN}
        if curve := _curve(conditions, side):
            value, draws = _peak(curve, "dev")
            row["Ours"] = "{:.2f} [{:.2f}, {:.2f}]".format(value, *_bounds(draws))
            row |= {"Values": str(len(curve)), "Runs": str(_runs(curve))}
        rows.append(row)
    return rows


def _shift(first: Curve, second: Curve, split: str) -> Difference | None:
    if not (first and second):
        return None
    (before, early), (after, late) = _peak(first, split), _peak(second, split)
    low, high = _bounds(late - early)
    p = min(1.0, 2 * min((late <= early).mean(), (late >= early).mean()))
    return Difference(before, after, low, high, p, len(early), (_runs(first), _runs(second)))


def movement(conditions: Sequence[Condition]) -> list[Row]:
    """Judge the claim that each curve peaks at a higher w than at 1k. The differences are in w, not in LAS."""
    rows = []
    for name, second in _sides():
        if second.size == 1000:
            continue
        first = replace(second, size=1000)
        before, after = _curve(conditions, first), _curve(conditions, second)
        dev, test = (_shift(before, after, split) for split in ("dev", "test"))
        row = {"Curve": name} | judgement(dev, test)
        rows.append(row | {"Published": f"{_their_peak(second) - _their_peak(first):+.2f}"})
    return rows


def _tuned(curve: Curve, key: str) -> Condition | None:
    """Return the value that `treeshift tune` would choose, with these runs as its trials."""
    values = search.trial_values(key, _TRIALS)
    if not set(values) <= curve.keys():
        return None
    one = curve[values[0]]
    prior = search.prior_for(key, one["role"], 1 / one.record.natural_share - 1)
    noise = search.NOISE / min(len(curve[value].scores) for value in values) ** 0.5
    return curve.get(search.estimate({value: curve[value].mean("dev") for value in values}, prior, noise).value)


def _advised(curve: Curve, key: str) -> Condition | None:
    """Return the fixed value that `adapt` tries, which applies only to the small treebank."""
    return curve.get(search.ADVISED[key])


def _search_row(name: str, curves: Sequence[Curve], key: str) -> Row:
    def values(chosen: Sequence[Condition | None]) -> str:
        known = sorted({condition[key] for condition in chosen if condition})
        return f"{known[0]:g} to {known[-1]:g}" if len(known) > 1 else f"{known[0]:g}"

    def against(choose: Callable[[Curve, str], Condition | None]) -> str:
        chosen = [choose(curve, key) for curve in curves]
        if chosen == best:
            return "the same"
        return f"{values(chosen)}: {found}" if (found := gain(best, chosen)) else NOT_RUN

    if min(map(len, curves)) < _FEWEST_VALUES:
        return {"Curve": name, "The grid's best": NOT_RUN}
    best = [best_of(list(curve.values())) for curve in curves]
    own = against(_advised) if best[0]["role"] == "small" else ""
    return {"Curve": name, "The grid's best": values(best), "`tune`": against(_tuned), "`adapt`'s value": own}


def searches(conditions: Sequence[Condition]) -> list[Row]:
    """Return for each curve the value that each search chooses on dev, and its test LAS against the grid's."""
    rows = [_search_row(name, [_curve(conditions, side)], "w") for name, side in _sides()]
    return [*rows, _search_row("mu, in ten genres", list(striebel2024.curves(conditions).values()), "mu")]


def selection_bias(conditions: Sequence[Condition]) -> list[Row]:
    """Return estimates of the selection bias of choosing mu on test. The intervals are over genres."""
    curves, theirs = list(striebel2024.curves(conditions).values()), striebel2024.their_gain(striebel2024.GENRES)
    if len(curves[0]) < len(striebel2024.MUS):
        return [{"Estimate": "All 21 values in ten genres", "LAS": NOT_RUN}]
    las, inner = (
        np.array([[condition.mean("test") for condition in curve.values()] for curve in curves]),
        striebel2024.MUS[1:-1],
    )
    shape = las.mean(0)
    shape[1:-1] = curve_fit.fitted(inner, shape[1:-1])
    noises = np.sqrt((curve_fit.residuals(inner, las[:, 1:-1]) ** 2).mean(1))

    def row(name: str, by_genre: Sequence[float] | np.ndarray, share: bool = False) -> Row:
        mean, count = np.mean(by_genre), len(by_genre)
        margin = stdtrit(count - 1, 0.975) * np.std(by_genre, ddof=1) / count**0.5
        interval = f"{mean:.2f} [{mean - margin:.2f}, {mean + margin:.2f}]"
        return {
            "Estimate": name,
            "LAS": interval,
            f"Of their gain, {theirs:.2f}": f"{mean / theirs:.0%}" if share else "",
        }

    def simulated(curve: np.ndarray, folds: int) -> list[float]:
        return [curve_fit.selection_bias(curve, noise / folds**0.5) for noise in noises]

    honest = [best_of(list(curve.values())).mean("test") for curve in curves]
    return [
        row("One run's noise about its genre's curve", noises),
        row("On our one fold: chosen on test, less chosen on dev", las.max(1) - honest),
        row("Simulated selection bias, on one fold", simulated(shape, 1)),
        row("Simulated selection bias, on ten folds as in the paper", simulated(shape, _THEIR_FOLDS), share=True),
        row("The same, if mu had no effect at all", simulated(0 * shape, _THEIR_FOLDS), share=True),
    ]
