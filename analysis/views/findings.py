"""What a report concludes for one pairing: the winner on dev, and how it differs from the baseline."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from treeshift.analysis.records.cells import Cell, Score
from treeshift.analysis.records.grouping import SCENE, Group, caveats, groups_of, size_order, split_by
from treeshift.analysis.stats.comparison import gain_over
from treeshift.analysis.views.artifacts import Table
from treeshift.analysis.views.methods import Contender, contenders
from treeshift.analysis.views.sampling import natural_baseline
from treeshift.analysis.views.weights import single_task
from treeshift.parser.reading import read_leniently
from treeshift.parser.scoring import RelationCount, universal
from treeshift.parser.sentence import Sentence

_RELATIONS_EACH_WAY, _TREES, _TREE_WORDS = 6, 3, 18


@dataclass(frozen=True)
class Disagreement:
    """One test sentence as the baseline and the winner parsed it, and how many words each got right."""

    parses: tuple[Sentence, Sentence]
    correct: tuple[int, int]


@dataclass(frozen=True)
class Finding:
    setting: Group
    winner: Contender
    baseline: Contender | None  # None if the winner has nothing to be compared with

    def recommendation(self) -> str:
        cell = self.winner.cell
        text = f"For {cell.factors.treebank}, use {self.winner.name}: it is best on dev, and has "
        text += f"{cell.las('test'):.2f} test {cell.label}"
        gain = self.baseline and gain_over(self.baseline.cell, cell)
        if not (gain and self.baseline):
            return text + "."
        verdict = "a clear gain" if gain.low > 0 else "a loss on test" if gain.high < 0 else "which is within the noise"
        return f"{text}, {gain} against {self.baseline.name}, {verdict}."

    @property
    def notes(self) -> list[str]:
        return caveats([self.winner.cell])

    def _shared(self) -> list[list[Score]]:
        """The baseline's and the winner's scores on the test sets that both have."""
        on_trees = self.winner.cell.scores[0].run.measure == "las"  # otherwise relations and trees explain nothing
        sides = [self.baseline.cell.scores if self.baseline and on_trees else [], self.winner.cell.scores]
        common = set.intersection(*({score.target.evaluation for score in side} for side in sides))
        return [[score for score in side if score.target.evaluation in common] for side in sides]

    def relations(self) -> Table | None:
        before, after = map(_relation_counts, self._shared())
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
        note = "On test, averaged over seeds. These are descriptions, not tests."
        return Table("relations", self.setting.title, "Relations that gained and lost", [note], rows) if rows else None

    def disagreements(self) -> list[Disagreement]:
        """Short sentences with the widest gaps, one of them a loss if there is any. Exports hold no text."""
        before, after = self._shared()
        pair = next(((a, b) for a in before for b in after if a.target.evaluation == b.target.evaluation), ())
        paths = [path for score in pair if (path := score.run.predictions(score.key, "test"))]
        if len(paths) < 2:
            return []
        parses = zip(*(read_leniently(path)[0] for path in paths))
        correct = zip(*(score.run.sentences(score.key, "test")["labelled"] for score in pair))
        found = [Disagreement(both, right) for both, right in zip(parses, correct) if any(differing(*both))]
        found = [entry for entry in found if len(entry.parses[0]) <= _TREE_WORDS] or found
        found.sort(key=lambda entry: entry.correct[0] - entry.correct[1])
        return found if len(found) <= _TREES else [*found[: _TREES - 1], found[-1]]


def differing(left: Sentence, right: Sentence) -> list[bool]:
    return [a != b or universal(x) != universal(y) for a, x, b, y in zip(*left.tree, *right.tree)]


def _relation_counts(scores: Sequence[Score]) -> dict[str, Any]:
    totals: dict[str, Any] = defaultdict(RelationCount)
    for score in scores:
        seeds = sum(other.fold == score.fold for other in scores)
        table = score.run.relations(score.key, "test")
        for name, *numbers in zip(*(table[key] for key in ("relation", "gold", "system", "correct"))):
            for key, number in zip(("gold", "system", "correct"), numbers):
                setattr(totals[name], key, getattr(totals[name], key) + number / seeds)
    return totals


def findings(cells: Sequence[Cell]) -> Iterator[Finding]:
    """One for each pairing and embedding, at the largest sizes where anything can be compared."""
    honest = [c for c in cells if not c.traits.leak]
    settings = [s for s in groups_of(honest, (*SCENE, "embedding", "small_size", "size")) if s.where(role="small")]
    scenes = split_by(settings, lambda s: tuple(s.shared[key] for key in (*SCENE, "embedding")))
    for candidates in scenes.values():
        setting = max(
            candidates,
            key=lambda s: (
                any(not cell.single_task for cell in s.cells),
                *(size_order(s.shared[key]) for key in ("small_size", "size")),
            ),
        )
        winner, *others = contenders(setting)
        own = setting.where(role="small")
        baseline = single_task(own, "small")
        if baseline is None and winner.cell.factors.mu is not None:
            line = [cell for cell in own if cell.factors.approach == winner.cell.factors.approach]
            baseline = natural_baseline(line, [c for c in own if not c.traits.sampler])
        if baseline is None or baseline is winner.cell:
            baseline = others[0].cell if others else None
        yield Finding(setting, winner, Contender(baseline, 1, 0) if baseline else None)
