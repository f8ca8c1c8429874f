"""What a report concludes for each target: one winner, and how sure that is."""

from functools import cached_property

from treeshift.analysis.records.conditions import Condition
from treeshift.analysis.records.grouping import caveats, size_label
from treeshift.analysis.stats.bootstrap import Difference
from treeshift.analysis.stats.choosing import Choice
from treeshift.analysis.stats.comparison import gain_over
from treeshift.analysis.stats.growth import Growth, growth_of
from treeshift.analysis.views.artifacts import Table
from treeshift.analysis.views.methods import Contender, scores_of
from treeshift.analysis.views.names import readable
from treeshift.analysis.views.sampling import natural_baseline
from treeshift.analysis.views.weights import single_task

MORE_TREES = (100, 500)
_MOST_RIVALS = 12


class Finding:
    """A finding puts the choice of a winner into words."""

    def __init__(self, choice: Choice) -> None:
        self.conditions, self.rivals = choice.conditions, choice.rivals
        self.winner, self.validated = choice.winner, choice.validated

    @property
    def target(self) -> str:
        """Return the target's name."""
        return self.winner.factors.treebank

    @cached_property
    def baseline(self) -> Condition | None:
        """Return the run on the target's trees alone that is most like the winner, or else the nearest plain run."""
        own = self.winner.factors
        others = sorted(
            (
                condition
                for condition in self.rivals
                if condition is not self.winner and gain_over(condition, self.winner)
            ),
            key=lambda c: (c.factors.embedding != own.embedding, c.factors.setup != own.setup, -c.las("dev")),
        )
        found = single_task(others, "small")
        if found is None and own.mu is not None:
            line = [self.winner, *(condition for condition in others if condition.factors.approach == own.approach)]
            found = natural_baseline(line, [condition for condition in others if not condition.traits.sampler])
        return found if found and found is not self.winner else next(iter(others), None)

    def name_of(self, condition: Condition) -> str:
        """Return a condition's approach, with whatever else sets it apart, also from those that stopped early."""
        name = self._name_without_setup(condition)
        alike = [other for other in self.conditions if other.factors.small_size == condition.factors.small_size]
        namesakes = [other for other in alike if self._name_without_setup(other) == name]
        return f"{name}, {condition.factors.setup}" if len(namesakes) > 1 else name

    def _name_without_setup(self, condition: Condition) -> str:
        factors = condition.factors
        words = [Contender(condition, 1, 0).name]
        if len({rival.factors.embedding for rival in self.rivals}) > 1:
            words.append(factors.embedding)
        trained_anew = [rival.factors for rival in self.rivals if rival.factors.large and not rival.borrows]
        sources = {(each.large, each.size) for each in trained_anew}
        if factors.large and not condition.borrows and len(sources) > 1:
            words.append(f"with {factors.large} {size_label(factors.size)}")
        return ", ".join(words)

    @property
    def gain(self) -> Difference | None:
        """Return the winner's gain over the baseline."""
        gain = gain_over(self.baseline, self.winner)
        return self.validated.corrected(gain) if gain and self.validated else gain

    @property
    def sentences(self) -> int:
        """Return the number of sentences that the winner was tested on."""
        return sum({s.target.evaluation: int(s.on("test")["sentences"]) for s in self.winner.scores}.values())

    def recommendation(self) -> str:
        """Return a paragraph that names the winner, its score, and how sure its lead is."""
        advice = f"For {self.target}, use {readable(self.name_of(self.winner))}."
        return " ".join(filter(None, (advice, self._score(), self._lead(), self._ties())))

    def _score(self) -> str:
        winner = self.winner
        if self.validated:
            low, high = self.validated.interval
            return (
                f"It scores {self.validated.las:.1f} {winner.label} (95% interval {low:.1f} to {high:.1f}) by "
                f"cross-validation on {self.validated.sentences:,} sentences. That allows for the luck of choosing it."
            )
        runs = "in one run" if len(winner.scores) == 1 else f"over {len(winner.scores)} runs"
        return (
            f"It was chosen on dev, and scores {winner.las('test'):.1f} {winner.label} on {self.sentences:,} test "
            f"sentences, {runs}."
        )

    def _lead(self) -> str:
        gain = self.gain
        if not (gain and self.baseline):
            return "There is nothing to compare it with."
        if gain.low > 0:
            verdict = "a clear gain"
        elif gain.high < 0:
            verdict = "a loss on test"
        else:
            verdict = "within the noise"
        return (
            f"Against {readable(self.name_of(self.baseline))}, the difference is {gain.difference:+.1f} "
            f"(95% interval {gain.low:+.1f} to {gain.high:+.1f}), which is {verdict}."
        )

    @cached_property
    def _shown(self) -> list[tuple[Condition, Difference | None]]:
        """Return the best rivals, and the winner's lead over each."""
        ranked = sorted(self.rivals, key=lambda c: (c is not self.winner, -c.las("test" if self.validated else "dev")))
        kept = [condition for n, condition in enumerate(ranked) if n < _MOST_RIVALS or condition is self.baseline]
        return [(condition, gain_over(condition, self.winner)) for condition in kept]

    def _ties(self) -> str | None:
        leads = [lead for _, lead in self._shown if lead]
        ties = sum(lead.low <= 0 <= lead.high for lead in leads)
        if not ties:
            return None
        if ties == len(leads):
            return "Nothing that was compared with it can be told apart from it on so few sentences."
        return f"Of the {len(leads)} nearest rivals, {ties} cannot be told apart from it."

    def comparison(self) -> Table:
        """Return the table of the winner and its best rivals."""
        rows = [
            {
                "condition": readable(self.name_of(condition)),
                **scores_of(condition),
                "the winner's lead": lead,
                "runs": len(condition.scores),
            }
            for condition, lead in self._shown
        ]
        notes = []
        if self.validated:
            notes.append(
                "The winner's test score in this table includes the luck of choosing it. The one above does not."
            )
        return Table("rivals", self.target, "What was compared", notes, rows)

    @cached_property
    def growth(self) -> Growth | None:
        """Return how the errors fall with more trees, if any runs differ in just that."""
        return next(
            filter(None, (growth_of(condition, self.conditions) for condition in (self.winner, *self.rivals))), None
        )

    def more_trees(self) -> dict[int, list[float]]:
        """Return the likely gain from so many more trees, with the ends of its interval."""
        if not self.growth:
            return {}
        trees = self.sentences if self.validated else self.growth.sizes[1]
        return {more: self.growth.gain(trees, more) for more in MORE_TREES}

    def interval_with_all_trees(self) -> tuple[float, float]:
        """Return the interval for a model of all the trees. It reaches higher by what those that a fold spares add."""
        assert self.validated
        low, high = self.validated.interval
        if not self.growth:
            return low, high
        in_a_fold = self.growth.sizes[1]
        likely_gain, _, _ = self.growth.gain(in_a_fold, max(0, round(self.sentences - in_a_fold)))
        return low, min(100.0, high + likely_gain)

    def outlook(self) -> str | None:
        """Return a paragraph on what more trees would bring, if that can be estimated."""
        if not self.growth:
            return None
        sentences = [
            f"Another {more} trees should add {gain:.1f} {self.winner.label} (95% interval {low:.1f} to {high:.1f})."
            for more, (gain, low, high) in self.more_trees().items()
        ]
        fewer, most = self.growth.sizes
        method = f"This extends the fall in errors from {fewer:.0f} trees to {most:.0f}, as a power law."
        return " ".join([*sentences, method])

    @property
    def notes(self) -> list[str]:
        """Return what a reader must know about the winner's data."""
        return caveats([self.winner])
