"""`adapt`: ordinary runs in stages, each of which may start from those before it."""

import logging
import shlex
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from treeshift.analysis.records.runs import Found, Run
from treeshift.analysis.records.tidy import conditions_of
from treeshift.analysis.stats.choosing import Choice, choices
from treeshift.analysis.views.artifacts import Options
from treeshift.analysis.views.findings import Finding
from treeshift.analysis.views.report import render
from treeshift.experiments import machine
from treeshift.experiments.config.requests import Request
from treeshift.experiments.data.clashes import clashes
from treeshift.experiments.launch.session import Session
from treeshift.experiments.runs import estimates
from treeshift.experiments.runs.spec import RunSpec
from treeshift.experiments.workflows.adapt_data import Data
from treeshift.experiments.workflows.adapted_folder import MODEL, REPORT, SUMMARY, Summary, require_own_files
from treeshift.experiments.workflows.efforts import Candidate, Effort
from treeshift.experiments.workflows.packaging import package
from treeshift.parser.files import write_json, write_text
from treeshift.parser.pace import duration

log = logging.getLogger(__name__)

_KEPT = Request(save_model=True)
_ALL_TREES = Request(fold=("all",))
UNSCORED = "There are no trees of the target, so this source-only model could not be scored on it."
_SCORES = (
    "LAS {:.2f} (95% interval {:.2f} to {:.2f}), from gold words, by cross-validation over {:,} sentences. "
    "The folds trained on most of those, and this model on all."
)
_OVERHEAD_SECONDS = 6  # of a run: reading, scoring and saving


@dataclass
class Adaptation:
    """This is one call of `adapt`. It remembers the commands and the runs of its stages."""

    session: Session
    data: Data
    effort: Effort
    folder: Path
    text_format: str | None = None
    shown: list[str] = field(default_factory=list)  # words of each printed command that are not overrides
    commands: list[str] = field(default_factory=list)
    runs: dict[str, Run] = field(default_factory=dict)  # by name

    def _complete(self, own: Request, *, all_sources: bool = False) -> Request:
        """Return a request with the data, the recipe and the folder that all of them share."""
        shared = self.data.request(all_sources=all_sources) | self.effort.recipe
        return shared | own | Request(out_dir=self.folder / "runs")

    @property
    def _every_fold(self) -> Request:
        count = self.data.target.place.folds if self.data.target else None
        return Request(fold=tuple(range(count or 0)))

    def _source(self) -> Request:
        """Return the request that trains the sources' one model, and scores it on each of the target's folds."""
        own = self.effort.source(sum(source.words for source in self.data.sources), len(self.data.sources))
        return self._complete(own | self._every_fold | _KEPT, all_sources=True)

    def _target_alone(self) -> Request:
        return self._complete(Request(method="stl_small"))

    def _candidates(self) -> list[Candidate]:
        if not (target := self.data.target):
            return []
        found = self.effort.candidates(len(target.sentences), target.words, len(self.data.sources[0].sentences))
        return [candidate for candidate in found if self.data.unlabelled or not candidate.taught]

    def _trainings(self, request: Request) -> list[RunSpec]:
        plan = self.session.plan(request)
        plan.require_sound()
        return [planned.spec for planned in plan.runs if not planned.spec.scored_on]

    def _launch(self, title: str, requests: Sequence[Request]) -> list[list[Run]]:
        """Print the commands of some requests, run them, and return the runs of each."""
        log.info("\n%s", title)
        for request in requests:
            self.commands.append(shlex.join(["treeshift-train", "-m", *self.shown, *self.session.overrides(request)]))
            log.info("  %s", self.commands[-1])
        found = self.session.finish(*requests)
        for runs in found:
            self.runs |= {run.name: run for run in runs}
        return found

    def _announce(self) -> None:
        """Log the time that it will take. Cold runs stand in for the warm starts, whose start does not exist yet."""
        rate = machine.matrix_rate()
        source = self._trainings(self._source())[0]
        first = estimates.core_seconds(source, rate) + estimates.feature_seconds([source], rate)
        alone = self._trainings(self._target_alone() | self._every_fold) if self.data.target else []
        beside = sum(estimates.core_seconds(spec, rate) for spec in alone)

        sizes = {key: getattr(source.recipe, key) for key in ("lstm_layers", "lstm_hidden", "arc_dim", "label_dim")}
        costs = []
        for candidate in self._candidates():
            values = {**candidate.request.recipe_values, **sizes}
            cold = Request(
                recipe=candidate.request.recipe, recipe_values=values, embedding=source.config.embedding.name
            )
            costs.append(estimates.core_seconds(self._trainings(self._complete(cold))[0], rate) + _OVERHEAD_SECONDS)

        workers, folds = source.config.workers, len(self._every_fold.fold)
        later = folds * sum(costs) + (folds + 1) * statistics.fmean(costs or [0])
        seconds = max(first, (first + beside) / workers) + later / min(workers, max(1, folds))
        log.info("From the start, this takes about %s on this CPU with %d workers.", duration(seconds), workers)

    def _warm(self, candidate: Candidate, start: Run, teacher: Run | None = None) -> Request:
        """Return the request that trains a candidate from the source's model, perhaps on text that a teacher labels."""
        request = candidate.request | Request(init=start.path)
        if teacher:
            text = Path(str(self.data.unlabelled))
            request |= Request(teacher=teacher.path, unlabelled=text, unlabelled_format=self.text_format)
        return self._complete(request)

    def _choice(self) -> Choice:
        (choice,) = choices(conditions_of(list(self.runs.values())))
        return choice

    def run(self) -> Summary:
        """Train every stage, fill the folder, and return what was found."""
        target, sources = self.data.target, self.data.sources
        warnings = [
            f"{s.name} may be annotated otherwise: {clash}."
            for s in sources
            if target
            for clash in clashes(s.sentences, target.sentences)
        ]
        for warning in warnings:
            log.warning("Warning: %s", warning)
        self._announce()
        if not target:
            ((start,),) = self._launch("The source's model", [self._source()])
            return self._hand_over(start, None, warnings)
        (start, *source_only), target_only = self._launch(
            "1 of 3: the source's model, and the target's trees alone",
            [self._source(), self._target_alone() | self._every_fold],
        )
        candidates = self._compare(start)
        winner = self._choice().winner.scores[0].run.name
        if winner in (run.name for run in source_only):
            log.info("\n3 of 3: the source's model won, so there is nothing more to train.")
            final = start
        else:
            final = self._conclude(start, None if winner in (run.name for run in target_only) else candidates[winner])
        return self._hand_over(final, Finding(self._choice()), warnings)

    def _compare(self, start: Run) -> dict[str, Candidate]:
        """Train every candidate in every fold, and return the candidate of each run by its name."""
        plain = [candidate for candidate in self._candidates() if not candidate.taught]
        self_trained = [candidate for candidate in self._candidates() if candidate.taught]
        for candidate in self_trained:  # check the text early, now that there is a tokeniser to read it with
            self._trainings(self._warm(candidate, start, teacher=start))
        requests = [self._warm(candidate, start) | self._every_fold for candidate in plain]
        if self_trained:  # the plain warm start of each fold will teach
            requests[0] |= _KEPT
        found = self._launch("2 of 3: warm starts, mu and w, in every fold", requests)
        candidates = {run.name: candidate for candidate, runs in zip(plain, found) for run in runs}
        for candidate in self_trained:
            requests = [
                self._warm(candidate, start, teacher) | Request(fold=(fold,)) for fold, teacher in enumerate(found[0])
            ]
            candidates |= {run.name: candidate for (run,) in self._launch("And self-training", requests)}
        return candidates

    def _conclude(self, start: Run, winner: Candidate | None) -> Run:
        """Train the winner on everything; and on a quarter of the trees, to see what more would bring."""
        assert self.data.target
        quarter = Request(small_size=max(1, len(self.data.target.sentences) // 4))
        plain = self._warm(self._candidates()[0], start)
        if winner is None:
            final = fewer = self._target_alone()
        elif winner.taught:
            ((teacher,),) = self._launch("The final teacher", [plain | _ALL_TREES | _KEPT])
            final, fewer = self._warm(winner, start, teacher), plain
        else:
            final = fewer = self._warm(winner, start)
        requests = [final | _ALL_TREES | _KEPT, fewer | self._every_fold | quarter]
        (model,), _ = self._launch("3 of 3: the winner on all the trees, and on fewer", requests)
        return model

    def _hand_over(self, final: Run, finding: Finding | None, warnings: list[str]) -> Summary:
        """Write the model, the summary and the report."""
        summary = Summary(
            model=self.folder / MODEL,
            run=final.name,
            sources=[source.name for source in self.data.sources],
            verdict=UNSCORED,
            warnings=warnings,
            commands=self.commands,
        )
        calibration = None
        scores = UNSCORED
        if finding and (validated := finding.validated):
            gain = finding.gain
            summary = replace(
                summary,
                verdict=finding.recommendation(),
                las=validated.las,
                interval=validated.interval,
                sentences=validated.sentences,
                winner=finding.name_of(finding.winner),
                gain=(gain.difference, gain.low, gain.high) if gain else None,
                more_trees=finding.more_trees(),
                candidates={finding.name_of(condition): condition.las("test") for condition in finding.rivals},
            )
            known = [score.target.calibration for score in finding.winner.scores if score.target.calibration]
            calibration = [statistics.fmean(values) for values in zip(*known)] or None
            scores = _SCORES.format(validated.las, *validated.interval, validated.sentences)
        preface = warnings if finding else [*warnings, UNSCORED]
        runs = Found([run for _, run in sorted(self.runs.items())])
        report = render(runs, Options(split="test"), preface)  # first, so that a failure replaces nothing
        require_own_files(self.folder)
        package(final.path, summary.model, scores=scores, calibration=calibration)
        write_json(self.folder / SUMMARY, summary.as_json())
        write_text(self.folder / REPORT, report)
        return summary
