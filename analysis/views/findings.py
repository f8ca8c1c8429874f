"""What a report concludes for each target: one winner, and how sure that is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from treeshift.analysis.records.cells import Cell
from treeshift.analysis.records.grouping import caveats, size_label, size_order, split_by
from treeshift.analysis.stats.bootstrap import Difference
from treeshift.analysis.stats.comparison import gain_over
from treeshift.analysis.stats.growth import Growth, growth_of
from treeshift.analysis.stats.selection import CrossValidated, cross_validated, steady_best, with_all_folds
from treeshift.analysis.views.artifacts import Table
from treeshift.analysis.views.methods import Contender, scores_of
from treeshift.analysis.views.names import readable
from treeshift.analysis.views.sampling import natural_baseline
from treeshift.analysis.views.weights import single_task

MORE_TREES = (100, 500)
_MOST_RIVALS = 12


@dataclass(frozen=True)
class Finding:
    cells: list[Cell]  # all that were scored on the target's sentences
    rivals: list[Cell]  # those of them that had the most of its trees
    winner: Cell
    validated: CrossValidated | None

    @property
    def target(self) -> str:
        return self.winner.factors.treebank

    @cached_property
    def baseline(self) -> Cell | None:
        """The target's trees alone, under settings as like the winner's as any; or else the nearest plain run."""
        own = self.winner.factors
        others = sorted(
            (cell for cell in self.rivals if cell is not self.winner and gain_over(cell, self.winner)),
            key=lambda c: (c.factors.embedding != own.embedding, c.factors.setup != own.setup, -c.las("dev")),
        )
        found = single_task(others, "small")
        if found is None and own.mu is not None:
            line = [self.winner, *(cell for cell in others if cell.factors.approach == own.approach)]
            found = natural_baseline(line, [cell for cell in others if not cell.traits.sampler])
        return found if found and found is not self.winner else next(iter(others), None)

    def name_of(self, cell: Cell) -> str:
        """With whatever else sets it apart among the rivals."""
        words, factors = [Contender(cell, 1, 0).name], cell.factors
        if len({rival.factors.embedding for rival in self.rivals}) > 1:
            words.append(factors.embedding)
        if (
            not cell.borrows
            and factors.large
            and len({(c.factors.large, c.factors.size) for c in self.rivals if c.factors.large and not c.borrows}) > 1
        ):
            words.append(f"with {factors.large} {size_label(factors.size)}")
        twins = (c for c in self.rivals if (c.traits, c.factors.approach) == (cell.traits, factors.approach))
        return ", ".join([*words, *[factors.setup] * (len(list(twins)) > 1)])

    @property
    def gain(self) -> Difference | None:
        gain = gain_over(self.baseline, self.winner)
        return self.validated.corrected(gain) if gain and self.validated else gain

    @property
    def sentences(self) -> int:
        return sum({s.target.evaluation: int(s.on("test")["sentences"]) for s in self.winner.scores}.values())

    def recommendation(self) -> str:
        cell, gain, validated = self.winner, self.gain, self.validated
        text = f"For {self.target}, use {readable(self.name_of(cell))}. "
        if validated:
            text += f"Cross-validated on {validated.sentences:,} sentences, and less the luck of choosing it, "
            text += "it has {:.2f} {} [{:.2f}, {:.2f}]".format(validated.las, cell.label, *validated.interval)
        else:
            runs = f"{len(cell.scores)} run{'s' * (len(cell.scores) > 1)}"
            text += f"Chosen on dev, it has {cell.las('test'):.2f} {cell.label} "
            text += f"on {self.sentences:,} test sentences in {runs}"
        if not (gain and self.baseline):
            return f"{text}. There is nothing to compare it with."
        verdict = "a clear gain" if gain.low > 0 else "a loss on test" if gain.high < 0 else "which is within the noise"
        return f"{text}: {gain} against {readable(self.name_of(self.baseline))}, {verdict}.{self._ties()}"

    @cached_property
    def _shown(self) -> list[tuple[Cell, Difference | None]]:
        """The best rivals, and the winner's lead over each."""
        ranked = sorted(self.rivals, key=lambda c: (c is not self.winner, -c.las("test" if self.validated else "dev")))
        kept = [cell for n, cell in enumerate(ranked) if n < _MOST_RIVALS or cell is self.baseline]
        return [(cell, gain_over(cell, self.winner)) for cell in kept]

    def _ties(self) -> str:
        leads = [lead for _, lead in self._shown if lead]
        if (ties := sum(lead.low <= 0 <= lead.high for lead in leads)) == len(leads):
            return " Nothing that was compared with it can be told apart from it on so many sentences."
        return f" Of the {len(leads)} nearest rivals, {ties} cannot be told apart from it." if ties else ""

    def comparison(self) -> Table:
        rows = [
            {
                "condition": readable(self.name_of(cell)),
                **scores_of(cell),
                "the winner's lead": lead,
                "runs": len(cell.scores),
            }
            for cell, lead in self._shown
        ]
        notes = ["The winner's own test score is flattered by its choice; the one above is not."] * bool(self.validated)
        return Table("rivals", self.target, "What was compared", notes, rows)

    @cached_property
    def growth(self) -> Growth | None:
        return next(filter(None, (growth_of(cell, self.cells) for cell in (self.winner, *self.rivals))), None)

    def more_trees(self) -> dict[int, list[float]]:
        """The gain from so many more, and its interval."""
        growth = self.growth
        return (
            {n: growth.gain(self.sentences if self.validated else growth.sizes[1], n) for n in MORE_TREES}
            if growth
            else {}
        )

    def outlook(self) -> str | None:
        if not self.growth:
            return None
        gains = ["{}: {:+.1f} [{:+.1f}, {:+.1f}]".format(more, *gain) for more, gain in self.more_trees().items()]
        return (
            f"More trees should bring, in {self.winner.label}, another {'; another '.join(gains)}. This extends the "
            "fall in errors from {:.0f} trees to {:.0f}, as a power law.".format(*self.growth.sizes)
        )

    @property
    def notes(self) -> list[str]:
        return caveats([self.winner])


def findings(cells: Sequence[Cell]) -> Iterator[Finding]:
    """One for each target. If it was scored in several ways, that with the most runs decides."""
    honest = [cell for cell in cells if cell.traits.role == "small" and not cell.traits.leak]
    for _, own in sorted(split_by(honest, lambda cell: cell.factors.treebank).items()):
        ways = split_by(own, lambda cell: (cell.factors.small, cell.factors.folds)).values()
        scored = max(ways, key=lambda found: sum(len(cell.scores) for cell in found))
        most = max(filter(None, (cell.factors.small_size for cell in scored)), key=size_order, default=None)
        rivals = [cell for cell in scored if cell.factors.small_size in (most, None)]
        if whole := with_all_folds(rivals):
            validated = cross_validated(whole)
            yield Finding(scored, whole, validated.winner, validated)
        else:
            yield Finding(scored, rivals, steady_best(rivals), None)
