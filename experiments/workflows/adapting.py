"""`adapt`: ordinary runs in stages, each of which may start from those before it."""

import logging
import shlex
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from treeshift.analysis.records.runs import Found, find_runs
from treeshift.analysis.records.tidy import conditions_of
from treeshift.analysis.views.artifacts import Options
from treeshift.analysis.views.findings import Finding, findings
from treeshift.analysis.views.report import render
from treeshift.experiments import machine
from treeshift.experiments.data.clashes import clashes
from treeshift.experiments.display import duration
from treeshift.experiments.launch.session import Session
from treeshift.experiments.runs import estimates
from treeshift.experiments.runs.spec import RunSpec
from treeshift.experiments.workflows.adapt_data import Data, path_override
from treeshift.experiments.workflows.adapted_folder import MODEL, REPORT, SUMMARY, Summary, require_own_files
from treeshift.experiments.workflows.efforts import Candidate, Effort
from treeshift.experiments.workflows.packaging import package
from treeshift.parser.files import write_json, write_text

log = logging.getLogger(__name__)

Command = list[str]
UNSCORED = "There are no trees of the target, so this source-only model could not be scored on it."
_SCORES = (
    "LAS {:.2f} (95% interval {:.2f} to {:.2f}), from gold words, by cross-validation over {:,} sentences. "
    "The folds trained on most of those, and this model on all."
)
_OVERHEAD_SECONDS = 6  # of a run: reading, scoring and saving


@dataclass
class Adaptation:
    """This is one call of `adapt`. It remembers the commands and the run directories of its stages."""

    session: Session
    data: Data
    effort: Effort
    overrides: list[str]  # the user's, which win in every command
    folder: Path
    text_format: str | None = None
    shown: list[str] = field(default_factory=list)  # words of each printed command that are not overrides
    commands: list[str] = field(default_factory=list)
    directories: list[Path] = field(default_factory=list)

    def _command(self, *own: str, all_sources: bool = False) -> Command:
        lines = [*self.data.overrides(all_sources=all_sources), *self.effort.recipe, *own, *self.overrides]
        lines.append(path_override("out_dir", self.folder / "runs"))
        return list({line.partition("=")[0]: line for line in lines}.values())

    @property
    def _folds(self) -> range:
        if self.data.target is None:
            return range(0)
        return range(self.data.target.place.folds or 0)

    @property
    def _every_fold(self) -> list[str]:
        return [f"fold={','.join(map(str, self._folds))}"] if self._folds else []

    def _source(self) -> Command:
        own = self.effort.source(sum(source.words for source in self.data.sources), len(self.data.sources))
        return self._command(*own, *self._every_fold, "save_model=true", all_sources=True)

    def _candidates(self) -> list[Candidate]:
        if not (target := self.data.target):
            return []
        found = self.effort.candidates(len(target.sentences), target.words, len(self.data.sources[0].sentences))
        return [candidate for candidate in found if self.data.unlabelled or not candidate.taught]

    def _specs(self, command: Command) -> list[RunSpec]:
        plan = self.session.plan(command, sweep=True)
        plan.require_sound()
        return [planned.spec for planned in plan.runs.values()]

    def _launch(self, title: str, commands: Sequence[Command]) -> list[list[Path]]:
        """Print and run some commands, and return the run directories of each."""
        log.info("\n%s", title)
        for command in commands:
            self.commands.append(shlex.join(["treeshift-train", "-m", *self.shown, *command]))
            log.info("  %s", self.commands[-1])
        self.session.run(*commands, sweep=True)
        found = [[run.path for run in self.session.finished_runs(command)] for command in commands]
        self.directories += [path for paths in found for path in paths]
        return found

    def _announce(self) -> None:
        """Log the time that it will take. Cold runs stand in for the warm starts, whose start does not exist yet."""
        rate, (source,) = machine.matrix_rate(), self._specs(self._source())[:1]
        first = estimates.core_seconds(source, rate) + estimates.feature_seconds([source], rate)
        alone = self._specs(self._command("method=stl_small", *self._every_fold)) if self.data.target else []
        sizes = {key: getattr(source.recipe, key) for key in ("lstm_layers", "lstm_hidden", "arc_dim", "label_dim")}
        costs = []
        for candidate in self._candidates():
            own = [line for line in candidate.overrides if line.startswith("recipe")]
            (spec,) = self._specs(self._command(*own, f"embedding={source.config.embedding.name}"))[:1]
            spec = replace(spec, config=replace(spec.config, recipe=replace(spec.config.recipe, **sizes)))
            costs.append(estimates.core_seconds(spec, rate) + _OVERHEAD_SECONDS)
        workers, folds = source.config.workers, len(self._folds)
        beside = sum(estimates.core_seconds(spec, rate) for spec in alone)
        later = folds * sum(costs) + (folds + 1) * statistics.fmean(costs or [0])
        seconds = max(first, (first + beside) / workers) + later / min(workers, max(1, folds))
        log.info("From the start, this takes about %s on this CPU with %d workers.", duration(seconds), workers)

    def _warm(self, candidate: Candidate, start: Path, *more: str, teacher: Path | None = None) -> Command:
        """Return the command that trains a candidate from the source's model, perhaps on text that a teacher labels."""
        own = [path_override("init", start), *candidate.overrides]
        if teacher:
            own += [path_override("teacher", teacher), path_override("unlabelled", str(self.data.unlabelled))]
            if self.text_format:
                own.append(f"unlabelled_format={self.text_format}")
        return self._command(*own, *more)

    def _found(self) -> Found:
        """Return its runs.

        The sources' run may also hold scores on the targets of earlier calls, which are left out.
        """
        (spec, *_), runs = self._specs(self._source()), []
        own = {(guest.name, guest.version) for guest in spec.guests}
        for run in find_runs(*self.directories).runs:
            keys = [key for key, t in run.record.targets.items() if t.role != "small" or (t.name, t.version) in own]
            runs.append(replace(run, record=run.record.only(keys)))
        return Found(runs)

    def _finding(self) -> Finding:
        (finding,) = findings(conditions_of(self._found().runs))
        return finding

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
        alone = self._command("method=stl_small", *self._every_fold)
        (start,), baselines = self._launch(
            "1 of 3: the source's model, and the target's trees alone", [self._source(), alone]
        )
        ways = self._compare(start)
        finding = self._finding()
        winner = finding.winner.scores[0].run.path
        if winner == start:
            log.info("\n3 of 3: the source's model won, so there is nothing more to train.")
            return self._hand_over(start, finding, warnings)
        final = self._conclude(start, None if winner in baselines else ways[winner])
        return self._hand_over(final, self._finding(), warnings)

    def _compare(self, start: Path) -> dict[Path, Candidate]:
        """Train every candidate in every fold, and return the candidate of each run directory."""
        plain = [candidate for candidate in self._candidates() if not candidate.taught]
        self_trained = [candidate for candidate in self._candidates() if candidate.taught]
        for candidate in self_trained:  # check the text early, now that there is a tokeniser to read it with
            self._specs(self._warm(candidate, start, teacher=start))

        commands = [self._warm(candidate, start, *self._every_fold) for candidate in plain]
        if self_trained:  # the plain warm start of each fold will teach
            commands[0] = self._warm(plain[0], start, *self._every_fold, "save_model=true")
        found = self._launch("2 of 3: warm starts, mu and w, in every fold", commands)
        ways = {path: candidate for candidate, paths in zip(plain, found) for path in paths}

        for candidate in self_trained:
            commands = [self._warm(candidate, start, f"fold={n}", teacher=path) for n, path in enumerate(found[0])]
            ways |= {paths[0]: candidate for paths in self._launch("And self-training", commands)}
        return ways

    def _conclude(self, start: Path, winner: Candidate | None) -> Path:
        """Train the winner on everything; and on a quarter of the trees, to see what more would bring."""
        assert self.data.target
        quarter = max(1, len(self.data.target.sentences) // 4)
        plain = self._candidates()[0]
        teacher = None
        if winner and winner.taught:
            ((teacher,),) = self._launch("The final teacher", [self._warm(plain, start, "fold=all", "save_model=true")])
        if winner is None:
            final = fewer = self._command("method=stl_small")
        else:
            final = self._warm(winner, start, teacher=teacher)
            fewer = self._warm(plain if teacher else winner, start)
        commands = [[*final, "fold=all", "save_model=true"], [*fewer, *self._every_fold, f"small_size={quarter}"]]
        return self._launch("3 of 3: the winner on all the trees, and on fewer", commands)[0][0]

    def _hand_over(self, final: Path, finding: Finding | None, warnings: list[str]) -> Summary:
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
        report = render(self._found(), Options(split="test"), preface)  # first, so that a failure replaces nothing
        require_own_files(self.folder)
        package(final, summary.model, scores=scores, calibration=calibration)
        write_json(self.folder / SUMMARY, summary.as_json())
        write_text(self.folder / REPORT, report)
        return summary
