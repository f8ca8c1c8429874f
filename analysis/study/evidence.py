"""A published claim set against our runs, and the rule that gives its verdict."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from treeshift.analysis.records.conditions import Condition, Score
from treeshift.analysis.records.record import Settings
from treeshift.analysis.stats.bootstrap import Difference
from treeshift.analysis.stats.comparison import compare, interval_of, unit_for
from treeshift.analysis.views.pages import Row
from treeshift.parser.errors import DataError

NOT_RUN = "not run"

Pair = tuple[Condition, Condition]  # a baseline, and the same with mu


def has_recipe(settings: Settings, **recipe: Any) -> bool:
    """Return whether a run's recipe has these values."""
    return all(settings.whole["recipe"].get(key) == value for key, value in recipe.items())


def trained_with(conditions: Iterable[Condition], **recipe: Any) -> list[Condition]:
    """Return the conditions whose recipe has these settings, and that were not cut short."""
    whole = (condition for condition in conditions if not condition.record.settings.max_updates)
    return [condition for condition in whole if has_recipe(condition.record.settings, **recipe)]


def find(conditions: Iterable[Condition], **traits: Any) -> Condition | None:
    """Return the one condition with these settings.

    One with a weighting, schedule, sampler or leak matches only if that is asked for.

    Data is matched by name, so that two versions of a treebank are an error, not an empty row.
    """
    names = {"sampler": "sampling_weight", "favour": "sampling_weight.favour"}
    unset = dict.fromkeys(("loss_weight", "task_schedule", "auxiliary", *names.values()))
    wanted = unset | {"leak": False} | {names.get(key, key): value for key, value in traits.items()}
    found = [condition for condition in conditions if all(condition[key] == value for key, value in wanted.items())]
    if len(found) > 1:
        raise DataError(
            f"{len(found)} conditions fit {traits}, where the study has one. "
            "Runs on another release of a treebank, or with other settings, belong in another export."
        )
    return found[0] if found else None


def verdict(found: Difference, claimed: float = 1) -> str:
    """Return the verdict on the claim that the difference has the sign of `claimed`."""
    if found.low <= 0 <= found.high:
        return "inconclusive"
    return "holds" if found.difference * claimed > 0 else "does not hold"


def relative_size(found: Difference, published: float) -> str:
    """Return how our effect compares with the published one, both measured in the claimed direction."""
    if found.low <= published <= found.high:
        return "consistent"
    return "larger" if (found.difference - published) * published > 0 else "smaller"


def gain(
    first: Sequence[Condition | None], second: Sequence[Condition | None], split: str = "test"
) -> Difference | None:
    """Return second minus first, pooled over each side's conditions; or None if any of them has not run."""
    sides = [[condition for condition in side if condition] for side in (first, second)]
    if None in (*first, *second):
        return None
    before, after = ([score for condition in side for score in condition.scores] for side in sides)
    return compare(before, after, split, unit=unit_for(sides[0][0], split))


def paired_runs(pairs: Iterable[Pair]) -> Iterator[tuple[Score, Score]]:
    """Yield each run of a baseline with the run of its counterpart that has the same seed and fold."""
    for baseline, weighted in pairs:
        by_repeat = {(score.seed, score.fold): score for score in weighted.scores}
        yield from ((score, by_repeat[score.seed, score.fold]) for score in baseline.scores)


def judged(claim: str, dev: Difference | None, test: Difference | None, published: float | None = None) -> Row:
    """Return the row of one claim."""
    return {"Claim": claim} | judgement(dev, test, published)


def judgement(dev: Difference | None, test: Difference | None, published: float | None = None) -> Row:
    """Return the table cells for a claim: that the difference has the sign of `published`, or else is positive."""
    row = {"Published": "" if published is None else f"{published:+.2f}"}
    if not (dev and test):
        return row | {"Verdict": NOT_RUN}
    ours = {"Ours, dev": f"{dev.difference:+.2f}", "Ours, test": str(test), "Runs": "{}, {}".format(*test.runs)}
    return row | ours | {"Verdict": verdict(test, published or 1)}


def gains(
    first: Sequence[Condition | None], second: Sequence[Condition | None]
) -> tuple[Difference | None, Difference | None]:
    """Return the gain on dev and on test."""
    return gain(first, second, "dev"), gain(first, second, "test")


def las_with_interval(score: Score, split: str) -> str:
    """Return one run's LAS and its 95% interval, as text."""
    return "{:.2f} [{:.2f}, {:.2f}]".format(*interval_of(score, split) or ())


def minutes(condition: Condition | None) -> str:
    """Return a run's mean core-minutes, as text."""
    if condition is None:
        return ""
    spent = condition.mean_seconds() / 60
    return f"{spent:.1f}" if spent < 20 else f"{spent:.0f}"
