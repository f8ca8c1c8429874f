"""A published claim set against our runs, and the rule that gives its verdict."""

from collections.abc import Iterable, Sequence
from typing import Any

from treeshift.analysis.records.conditions import Condition, RunScore
from treeshift.analysis.records.record import Settings
from treeshift.analysis.stats.bootstrap import Difference
from treeshift.analysis.stats.comparison import compare, interval_of, unit_for
from treeshift.analysis.views.pages import Row
from treeshift.parser.errors import DataError

NOT_RUN = "not run"


def trained_with(conditions: Iterable[Condition], **recipe: Any) -> list[Condition]:
    """Those whose recipe has these settings, and that were not cut short."""

    def fits(settings: Settings) -> bool:
        return not settings.max_updates and all(settings.hashed["recipe"].get(k) == v for k, v in recipe.items())

    return [condition for condition in conditions if fits(condition.record.settings)]


def find(conditions: Iterable[Condition], **traits: Any) -> Condition | None:
    """A weighting, schedule, sampler or leak counts only if it is asked for.

    Data is matched by name, so that two versions of a treebank are an error, not an empty row.
    """
    wanted = dict.fromkeys(("weighting", "schedule", "sampler", "favour")) | {"leak": False} | traits
    found = [
        condition
        for condition in conditions
        if all(getattr(condition.traits, key) == value for key, value in wanted.items())
    ]
    if len(found) > 1:
        raise DataError(
            f"{len(found)} conditions fit {traits}, where the study has one. "
            "Runs on another release of a treebank, or with other settings, belong in another export."
        )
    return found[0] if found else None


def verdict(found: Difference, claimed: float = 1) -> str:
    """On the claim that the difference has the sign of `claimed`."""
    if found.low <= 0 <= found.high:
        return "too noisy to say"
    return "holds" if found.difference * claimed > 0 else "does not hold"


def relative_size(found: Difference, published: float) -> str:
    """Our effect against the published one, both measured in the claimed direction."""
    if found.low <= published <= found.high:
        return "consistent"
    return "larger" if (found.difference - published) * published > 0 else "smaller"


def gain(
    first: Sequence[Condition | None], second: Sequence[Condition | None], split: str = "test"
) -> Difference | None:
    """Second minus first, over one condition a side or several; None unless all of them have run."""
    sides = [[condition for condition in side if condition] for side in (first, second)]
    if None in (*first, *second):
        return None
    before, after = ([score for condition in side for score in condition.scores] for side in sides)
    return compare(before, after, split, unit=unit_for(sides[0][0], split))


def judged(claim: str, dev: Difference | None, test: Difference | None, published: float | None = None) -> Row:
    return {"Claim": claim} | judgement(dev, test, published)


def judgement(dev: Difference | None, test: Difference | None, published: float | None = None) -> Row:
    """The claim is that the difference has the sign of `published`; or is positive, if the paper gives no number."""
    row = {"Published": "" if published is None else f"{published:+.2f}"}
    if not (dev and test):
        return row | {"Verdict": NOT_RUN}
    ours = {"Ours, dev": f"{dev.difference:+.2f}", "Ours, test": str(test), "Runs": "{}, {}".format(*test.runs)}
    return row | ours | {"Verdict": verdict(test, published or 1)}


def gains(
    first: Sequence[Condition | None], second: Sequence[Condition | None]
) -> tuple[Difference | None, Difference | None]:
    return gain(first, second, "dev"), gain(first, second, "test")


def las_with_interval(score: RunScore, split: str) -> str:
    counts = score.run.sentences(score.key, split)
    return "{:.2f} [{:.2f}, {:.2f}]".format(*interval_of(counts))


def minutes(condition: Condition | None) -> str:
    if condition is None:
        return ""
    spent = condition.mean_seconds() / 60
    return f"{spent:.1f}" if spent < 20 else f"{spent:.0f}"
