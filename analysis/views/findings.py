"""What a report concludes for each target: one winner, and how sure that is."""

from functools import cached_property

from treeshift.analysis.charts.artifacts import Table, mark_best
from treeshift.analysis.charts.caveats import caveats
from treeshift.analysis.charts.names import readable
from treeshift.analysis.records.conditions import Condition
from treeshift.analysis.records.labels import section_label, size_label
from treeshift.analysis.stats.bootstrap import Difference
from treeshift.analysis.stats.choosing import Choice
from treeshift.analysis.stats.comparison import best_of, gain_over, strongest_baseline
from treeshift.analysis.stats.growth import Growth, growth_of
from treeshift.analysis.views import methods
from treeshift.analysis.views.methods import scores_of

MORE_TREES = (100, 500)
_MOST_CANDIDATES = 12


class Finding:
    """The report's description of the best condition for one target, in sentences and tables."""

    def __init__(self, choice: Choice) -> None:
        self.conditions, self.candidates = choice.conditions, choice.candidates
        self.winner, self.validated = choice.winner, choice.validated

    @property
    def target(self) -> str:
        """Return the target's name."""
        return self.winner["treebank"]

    @cached_property
    def baseline(self) -> Condition | None:
        """Return the strongest baseline that was run; or, if there is none, the best of the other conditions."""
        split = "test" if self.validated else "dev"
        others = [
            each for each in self.candidates if each is not self.winner and each.test_sets & self.winner.test_sets
        ]
        return strongest_baseline(self.winner, others, split) or (best_of(others, split) if others else None)

    def name_of(self, condition: Condition) -> str:
        """Return a label with a condition's method and the settings that distinguish it from other candidates."""
        name = self._name_without_setup(condition)
        alike = [other for other in self.conditions if other["small_size"] == condition["small_size"]]
        namesakes = [other for other in alike if self._name_without_setup(other) == name]
        return f"{name}, {condition['setup']}" if len(namesakes) > 1 else name

    def _name_without_setup(self, condition: Condition) -> str:
        words = [methods.name_of(condition)]
        if len({section_label(candidate.key, "embedding") for candidate in self.candidates}) > 1:
            words.append(str(section_label(condition.key, "embedding")))
        sources = {
            (candidate["large"], candidate["size"])
            for candidate in self.candidates
            if candidate["large"] and not candidate.borrows
        }
        if condition["large"] and not condition.borrows and len(sources) > 1:
            words.append(f"with {condition['large']} {size_label(condition['size'])}")
        return ", ".join(words)

    @property
    def gain(self) -> Difference | None:
        """Return the winner's gain over the baseline."""
        gain = gain_over(self.baseline, self.winner)
        return self.validated.corrected(gain) if gain and self.validated else gain

    @property
    def sentences(self) -> int:
        """Return the number of sentences that the winner was tested on."""
        return sum({s.test_set: int(s.on("test")["sentences"]) for s in self.winner.scores}.values())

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
                f"cross-validation on {self.validated.sentences:,} sentences. "
                "The score is corrected for selection bias."
            )
        runs = "in one run" if len(winner.scores) == 1 else f"over {len(winner.scores)} runs"
        return (
            f"It was chosen on dev, and scores {winner.mean('test'):.1f} {winner.label} on {self.sentences:,} test "
            f"sentences, {runs}."
        )

    def _lead(self) -> str:
        gain = self.gain
        if not (gain and self.baseline):
            return "There is nothing to compare it with."
        kind = (
            "strongest baseline"
            if self.baseline.is_baseline and self.baseline.approach != self.winner.approach
            else "next best"
        )
        if gain.low > 0:
            verdict = "a significant gain"
        elif gain.high < 0:
            verdict = "a significant loss on test"
        else:
            verdict = "not significant"
        return (
            f"Against the {kind} ({readable(self.name_of(self.baseline))}), the difference is {gain.difference:+.1f} "
            f"(95% interval {gain.low:+.1f} to {gain.high:+.1f}), which is {verdict}."
        )

    @cached_property
    def _shown(self) -> list[tuple[Condition, Difference | None]]:
        """Return the best candidates, and the winner's lead over each."""
        ranked = sorted(
            self.candidates, key=lambda c: (c is not self.winner, -c.mean("test" if self.validated else "dev"))
        )
        kept = [condition for n, condition in enumerate(ranked) if n < _MOST_CANDIDATES or condition is self.baseline]
        return [(condition, gain_over(condition, self.winner)) for condition in kept]

    def _ties(self) -> str | None:
        leads = [lead for _, lead in self._shown if lead]
        ties = sum(lead.low <= 0 <= lead.high for lead in leads)
        if not ties:
            return None
        if ties == len(leads):
            return "No setting that was compared with it differs from it significantly."
        return f"Of the next {len(leads)} settings, {ties} do not differ from it significantly."

    def comparison(self) -> Table:
        """Return the table of the winner and its best candidates."""
        rows = [
            {
                "condition": readable(self.name_of(condition)),
                **scores_of(condition),
                "difference from the best": lead and lead.reversed(),
                "runs": len(condition.scores),
            }
            for condition, lead in self._shown
        ]
        notes = []
        if self.validated:
            notes.append("The best test score in this table is not corrected for selection bias. The one above is.")
        for split in ("dev", "test"):
            mark_best(row[split] for row in rows)
        return Table("What was compared", self.target, notes, rows)

    @cached_property
    def growth(self) -> Growth | None:
        """Return the fitted learning curve, if some runs differ only in the number of target trees."""
        return next(
            filter(None, (growth_of(condition, self.conditions) for condition in (self.winner, *self.candidates))), None
        )

    def more_trees(self) -> dict[int, list[float]]:
        """Return the expected gain and its interval, by the number of additional trees."""
        if not self.growth:
            return {}
        trees = self.sentences if self.validated else self.growth.sizes[1]
        return {more: self.growth.gain(trees, more) for more in MORE_TREES}

    def interval_with_all_trees(self) -> tuple[float, float]:
        """Return the interval for the model trained on all trees.

        Its upper end adds the gain expected from the trees that each fold held out.
        """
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
        method = f"This extrapolates the error reduction from {fewer:.0f} trees to {most:.0f}, as a power law."
        return " ".join([*sentences, method])

    @property
    def notes(self) -> list[str]:
        """Return what a reader must know about the winner's data."""
        return caveats([self.winner])
