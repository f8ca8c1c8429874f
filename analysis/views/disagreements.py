"""Where a winner and its baseline differ: by relation, and in single trees."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any

from treeshift.analysis.charts.artifacts import Table
from treeshift.analysis.records.conditions import Condition, Score
from treeshift.parser.reading import read_leniently
from treeshift.parser.scoring import RelationCount, universal
from treeshift.parser.sentence import Sentence

_RELATIONS_EACH_WAY, _TREES, _TREE_WORDS = 6, 3, 16


@dataclass(frozen=True)
class Disagreement:
    """One test sentence as the baseline and the winner parsed it, and how many words each got right."""

    parses: tuple[Sentence, Sentence]
    correct: tuple[int, int]
    gold: Sentence | None


def _shared(baseline: Condition | None, winner: Condition) -> list[list[Score]]:
    """Return two conditions' scores on the test sets that both have."""
    on_trees = winner.measure == "las"  # otherwise relations and trees explain nothing
    sides = [baseline.scores if baseline and on_trees else [], winner.scores]
    common = set.intersection(*({score.test_set for score in side} for side in sides))
    return [[score for score in side if score.test_set in common] for side in sides]


def relations(baseline: Condition | None, winner: Condition) -> Table | None:
    """Return the relations in which the winner gained and lost most, if any changed."""
    before, after = map(_relation_counts, _shared(baseline, winner))
    changes = {name: after[name].correct - before[name].correct for name in list(after) if after[name].gold}
    ordered = sorted((name for name in changes if abs(changes[name]) > 1e-9), key=lambda name: -changes[name])
    gained = [name for name in ordered if changes[name] > 0][:_RELATIONS_EACH_WAY]
    lost = [name for name in ordered if changes[name] < 0][-_RELATIONS_EACH_WAY:]
    rows: list[dict[str, Any]] = [
        {
            "relation": name,
            "gold words": round(after[name].gold),
            "F1, baseline": before[name].f1,
            "F1, winner": after[name].f1,
            "words gained": f"{changes[name]:+.1f}",
        }
        for name in (*gained, *lost)
    ]
    note = "On test, averaged over seeds. No significance test is applied."
    return Table("Relations that gained and lost", winner["treebank"], [note], rows) if rows else None


def disagreements(baseline: Condition | None, winner: Condition) -> list[Disagreement]:
    """Return the short sentences on which winner and baseline differ most, with one loss if there is any.

    There are none for an export, which holds no text.
    """
    before, after = _shared(baseline, winner)
    pair = next(([a, b] for a in before for b in after if a.test_set == b.test_set), [])
    paths = [path for score in pair if (path := score.run.predictions(score.treebank, "test"))]
    if len(paths) < 2:
        return []
    parses = zip(*(read_leniently(path)[0] for path in paths))
    correct = zip(*(score.run.sentences(score.treebank, "test")["labelled"] for score in pair))
    golds = pair[1].run.gold_trees(pair[1].treebank) or repeat(None)
    found = [
        Disagreement(both, right, gold and replace(both[0], heads=gold.heads, labels=gold.labels))
        for both, right, gold in zip(parses, correct, golds)
        if any(differing(*both))
    ]
    found = [entry for entry in found if len(entry.parses[0]) <= _TREE_WORDS] or found
    found.sort(key=lambda entry: entry.correct[0] - entry.correct[1])
    return found if len(found) <= _TREES else [*found[: _TREES - 1], found[-1]]


def differing(left: Sentence, right: Sentence) -> list[bool]:
    """Return for each word whether two trees give it another head or relation."""
    return [a != b or universal(x) != universal(y) for a, x, b, y in zip(*left.tree, *right.tree)]


def _relation_counts(scores: Sequence[Score]) -> dict[str, Any]:
    totals: dict[str, Any] = defaultdict(RelationCount)
    for score in scores:
        seeds = sum(other.fold == score.fold for other in scores)
        table = score.run.relations(score.treebank, "test")
        for name, *numbers in zip(*(table[key] for key in ("relation", "gold", "system", "correct"))):
            for key, number in zip(("gold", "system", "correct"), numbers):
                setattr(totals[name], key, getattr(totals[name], key) + number / seeds)
    return totals
