"""A published claim set against our runs, and the rule that gives its verdict."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from treeshift.analysis.bootstrap import Block, Difference, difference
from treeshift.analysis.comparison import compare, unit_for
from treeshift.analysis.tidy import Cell, Score
from treeshift.parser.errors import DataError

Row = dict[str, str]
NOT_RUN = "not run"


def trained_with(cells: Iterable[Cell], **recipe: Any) -> list[Cell]:
    """Those whose recipe has these settings, and that were not cut short."""

    def fits(settings: dict[str, Any]) -> bool:
        return "max_updates" not in settings and all(settings["recipe"].get(k) == v for k, v in recipe.items())

    return [cell for cell in cells if fits(cell.result["settings"])]


def find(cells: Iterable[Cell], **factors: Any) -> Cell | None:
    found = [cell for cell in cells if all(getattr(cell.factors, key) == value for key, value in factors.items())]
    if len(found) > 1:
        raise DataError(f"{len(found)} conditions fit {factors}, where the study has one.")
    return found[0] if found else None


def verdict(found: Difference, published: float | None = None) -> str:
    """On the claim that the difference has the sign of `published`, or is positive if there is none."""
    sign = -1 if published is not None and published < 0 else 1
    low, high = sorted((sign * found.low, sign * found.high))
    smaller = published is not None and high < abs(published)
    if high < 0 or (smaller and sign * found.difference <= 0):
        return "does not hold"
    return ("holds" if low > 0 else "too noisy to say") + "; smaller" * smaller


def gain(first: Sequence[Cell | None], second: Sequence[Cell | None], split: str = "test") -> Difference | None:
    """Second minus first, over one cell a side or several; None unless all of them have run."""
    sides = [[cell for cell in side if cell] for side in (first, second)]
    if None in (*first, *second):
        return None
    before, after = ([score for cell in side for score in cell.scores] for side in sides)
    return compare(before, after, split, unit=unit_for(sides[0][0]))


@dataclass(frozen=True)
class Claim:
    """That `second` minus `first` has the sign of `published`; or is positive, where the paper gives no number."""

    text: str
    first: Sequence[Cell | None]
    second: Sequence[Cell | None]
    published: float | None = None

    def row(self) -> Row:
        row = {"Claim": self.text, "Published": "" if self.published is None else f"{self.published:+.2f}"}
        dev, test = (gain(self.first, self.second, split) for split in ("dev", "test"))
        if not (dev and test):
            return row | {"Ours, dev": "", "Ours, test": "", "Runs": "", "Verdict": NOT_RUN}
        return row | {
            "Ours, dev": f"{dev.difference:+.2f}",
            "Ours, test": str(test),
            "Runs": "{}, {}".format(*test.runs),
            "Verdict": verdict(test, self.published),
        }


def las_with_interval(score: Score, split: str) -> str:
    """One run's LAS, as its difference from a parser that gets nothing right."""
    counts = score.run.sentences(score.key, split)
    right = np.array([counts["labelled"]])
    found = difference([Block(np.array(counts["words"]), np.zeros_like(right), right)])
    return f"{found.difference:.2f} [{found.low:.2f}, {found.high:.2f}]"


def minutes(cell: Cell | None) -> str:
    if cell is None:
        return ""
    spent = cell.mean_cost("cpu_seconds") / 60
    return f"{spent:.1f}" if spent < 20 else f"{spent:.0f}"
