"""`adapt`: ordinary runs in stages, each of which may start from those before it."""

import logging
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from treeshift.analysis.records.conditions import conditions_of
from treeshift.analysis.records.runs import Run, record_in
from treeshift.analysis.stats.choosing import Choice, choices
from treeshift.analysis.stats.departures import Departure, departures
from treeshift.analysis.stats.selection import hopeless
from treeshift.analysis.views.findings import Finding
from treeshift.experiments import machine
from treeshift.experiments.adaptation import source_models
from treeshift.experiments.adaptation.data import Data
from treeshift.experiments.adaptation.efforts import Candidate
from treeshift.experiments.adaptation.folder import MODEL, Given, Summary, has_current_report
from treeshift.experiments.adaptation.requests import ALL_TREES, KEPT, Requests
from treeshift.experiments.adaptation.time_estimate import Forecast
from treeshift.experiments.config.requests import Request
from treeshift.experiments.data.held_out import checksum_of
from treeshift.experiments.data.seen import unseen_by
from treeshift.experiments.launch.session import Session
from treeshift.experiments.launch.unknown_scripts import is_unreadable
from treeshift.experiments.runs.provenance import inputs_of
from treeshift.parser.errors import SettingsError
from treeshift.parser.storage.description import Description
from treeshift.parser.system.time_left import duration

log = logging.getLogger(__name__)

_PLAIN, _ALONE = Candidate(), Candidate(warm=False)
_FIRST_FOLDS, _FOLDS_WORTH_SPARING = 2, 3
_MOST_WARNINGS = 4  # for each source


@dataclass
class Adaptation:
    """One round of `adapt`. It remembers the commands and the runs of its stages."""

    session: Session
    given: Given
    data: Data
    folder: Path
    earlier: Summary | None  # of the last round
    shown: list[str] = field(default_factory=list)  # words of each printed command that are not overrides
    commands: list[str] = field(default_factory=list)
    runs: dict[str, Run] = field(default_factory=dict)  # by name

    @cached_property
    def _requests(self) -> Requests:
        """Where the transformer does not know the text's script, its vectors are noise, and `compact` is better."""
        requests = Requests(self.given, self.data, self.folder)
        if self.data.model or "recipe" in self.session.given or not self.data.sources:
            return requests
        source = self.session.trainings(requests.source())[0]
        if not is_unreadable(source, downloads=True):
            return requests
        log.info(
            "Note: %s does not know the script of this text, so adapt uses recipe=compact.",
            source.config.embedding.model,
        )
        return replace(requests, without_transformer=True)

    @cached_property
    def _forecast(self) -> Forecast:
        return Forecast(self.session, self._requests)

    def _in_every_fold(self, candidate: Candidate, start: Path) -> Request:
        return self._requests.candidate(candidate, start) | self._requests.every_fold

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

    def _announce(self, start: Path | None) -> None:
        time, workers = duration(self._forecast.seconds(start)), self.session.master.workers
        log.info("From the start, this takes about %s on this CPU with %d workers.", time, workers)

    def _choice(self) -> Choice:
        (choice,) = choices(conditions_of(list(self.runs.values())))
        return choice

    @cached_property
    def _departures(self) -> dict[str, list[Departure]]:
        target = self.data.target
        return {each.name: departures(each.sentences, target.sentences) for each in self.data.sources if target}

    @property
    def _warnings(self) -> list[str]:
        return [
            f"{source} may follow other annotation conventions: {departure.description}."
            for source, found in self._departures.items()
            for departure in found[:_MOST_WARNINGS]
        ]

    def compare(self) -> Summary:
        """Train every stage, fill the folder, and return what was found."""
        for warning in self._warnings:
            log.warning("Warning: %s", warning)
        start, source_runs, ways = self._first_stage()
        if not self.data.target:
            return self._hand_over(source_runs[0], start, None, None)
        ways |= self._warm_starts(start)
        winner = ways.get(self._choice().winner.scores[0].run.name)
        if winner is None:
            log.info("\n3 of 3: the source's model is best, so there is nothing more to train.")
            return self._hand_over(source_runs[0], start, None, Finding(self._choice()))
        quarter = Request(small_size=max(1, len(self.data.target.sentences) // 4))
        fewer = self._in_every_fold(_PLAIN, start) | quarter
        requests = [self._final(winner, start), fewer]
        (final,), _ = self._launch("3 of 3: the best method on all the trees, and a warm start on fewer", requests)
        return self._hand_over(final, start, winner, Finding(self._choice()))

    def _first_stage(self) -> tuple[Path, list[Run], dict[str, Candidate]]:
        """Return the source's model, its runs if it is trained here, and the target's own runs by their names."""
        alone = self._requests.target_alone() | self._requests.every_fold
        if self.data.model:
            if not unseen_by(self.data.model.folder, self.data.target.sentences if self.data.target else []):
                raise SettingsError(
                    f"{self.data.model_name} has trained on all your trees, so none is left for evaluation. To go on "
                    "from an adapted folder, use --update."
                )
            start = source_models.own_copy(self.data.model, self.folder)
            self._announce(start)
            folds = self.session.trainings(self._in_every_fold(_PLAIN, start))
            if any(target.part.seen_before for spec in folds for target in spec.targets):
                return start, [], {}  # it is scored on fewer trees, so the two could not be compared
            (own,) = self._launch("1 of 3: the target's trees alone", [alone])
            return start, [], {run.name: _ALONE for run in own}
        self._announce(None)
        planned = self.session.plan(self._requests.source()).runs[0]
        source_models.take_from_cache(planned.directory, inputs_of(planned.point.config))
        runs, own = self._source_and_alone(alone)
        source_models.keep_for_other_targets(runs[0].path)
        return runs[0].path, runs, {run.name: _ALONE for run in own}

    def _source_and_alone(self, alone: Request) -> tuple[list[Run], list[Run]]:
        """Train the source's model and the target's trees alone, side by side or in turn. Return the runs of each."""
        source = self._requests.source()
        if self._forecast.source_takes_all_cores:
            source |= Request(threads=machine.thread_share(1))
        if not self.data.target:
            return self._launch("The source's model", [source])[0], []
        if self._forecast.source_takes_all_cores:
            (runs,) = self._launch("1 of 3: the source's model", [source])
            (own,) = self._launch("And the target's trees alone", [alone])
        else:
            runs, own = self._launch("1 of 3: the source's model, and the target's trees alone", [source, alone])
        return runs, own

    def _warm_starts(self, start: Path) -> dict[str, Candidate]:
        """Train the candidates in the folds, and return the candidate of each run by its name."""
        candidates = self._requests.candidates(self._requests.effort_from(start))
        taught = [each for each in candidates if each.taught]
        for candidate in taught:  # check the text early, now that there is a tokeniser to read it with
            self.session.trainings(self._requests.candidate(candidate, start, teacher=start))
        requests = {each: self._in_every_fold(each, start) for each in candidates if not each.taught}
        if taught:  # the plain warm start of each fold will teach
            requests[_PLAIN] |= KEPT
        requests = self._promising(requests)
        found = dict(zip(requests, self._launch("2 of 3: warm starts, in every fold", list(requests.values()))))
        for candidate in taught:
            students = [
                self._requests.candidate(candidate, start, teacher.path) | Request(fold=(fold,))
                for fold, teacher in enumerate(found[_PLAIN])
            ]
            found[candidate] = [run for (run,) in self._launch("And self-training", students)]
        return {run.name: candidate for candidate, runs in found.items() for run in runs}

    def _promising(self, requests: dict[Candidate, Request]) -> dict[Candidate, Request]:
        """Try the candidates in a few folds, and return those that may still win. The plain one always goes on."""
        if len(requests) < 2 or len(self._requests.every_fold.fold) < _FIRST_FOLDS + _FOLDS_WORTH_SPARING:
            return requests
        trials = [request | Request(fold=tuple(range(_FIRST_FOLDS))) for request in requests.values()]
        found = self._launch(f"2 of 3: warm starts, in the first {_FIRST_FOLDS} folds", trials)
        assert self.data.target
        counts = [[run.sentences(self.data.target.name, "test") for run in runs] for runs in found]
        stopped = [each for each, is_hopeless in zip(requests, hopeless(counts)) if is_hopeless and each != _PLAIN]
        if stopped:
            log.info("Note: %d candidates are clearly worse, and are not trained on the other folds.", len(stopped))
        return {candidate: request for candidate, request in requests.items() if candidate not in stopped}

    def _final(self, winner: Candidate, start: Path) -> Request:
        """Return the request that trains the best method on all the trees. Any teacher is trained now."""
        teacher = None
        if winner.taught:
            ((run,),) = self._launch("The final teacher", [self._requests.candidate(_PLAIN, start) | ALL_TREES | KEPT])
            teacher = run.path
        return self._requests.candidate(winner, start, teacher) | ALL_TREES | KEPT

    def _student(self, final: Run) -> Run | None:
        """Train a fast model on text that the final one labels, if the effort asks for that and the data allows it."""
        teacher = Description(final.path)
        reads_text = teacher.has_tokeniser and not teacher.vocabulary.tag_column
        if not (self._requests.effort.distils and self.data.unlabelled and self.data.target and reads_text):
            return None
        request = self._requests.student(final.path)
        ((student,),) = self._launch("A fast student, for large corpora", [request])
        return student

    def update(self) -> Summary:
        """Train the last winner on today's trees, fill the folder, and return the summary."""
        earlier = self.earlier
        assert earlier and earlier.start
        if earlier.way is None:
            log.info("Note: no earlier round has chosen a method, so they are compared now.")
            return self.compare()
        start = self.folder / earlier.start
        self._require_same_source(earlier, start)
        log.info("The trees are in %s.", self.given.target)
        source_models.take_from_cache(start, inputs=None)
        winner = _PLAIN if earlier.way.taught and not self.data.unlabelled else earlier.way
        ((final,),) = self._launch("The last winner, on today's trees", [self._final(winner, start)])
        if final.name == earlier.run:
            log.info("Note: the trees have not changed since the last round, so neither has the model.")
            is_same_test = (earlier.test or {}).get("checksum") == (
                checksum_of(self.data.test) if self.data.test else None
            )
            if is_same_test and earlier.model.exists() and has_current_report(self.folder):
                return earlier
        return self._hand_over(final, start, winner, None, updated=earlier)

    def _require_same_source(self, earlier: Summary, start: Path) -> None:
        is_same = self.data.model is None or self.data.model.contents == start.name
        if record := record_in(start):
            known = {file.checksum for origin in record.origins.values() for file in origin.files.values()}
            is_same = is_same and all(source.checksums <= known for source in self.data.sources)
        if not is_same:
            raise SettingsError(
                f"An update keeps the last source, {', '.join(earlier.sources)}, as it was then. For another, or one "
                "that has changed, leave out --update."
            )

    def _hand_over(
        self, final: Run, start: Path, way: Candidate | None, finding: Finding | None, updated: Summary | None = None
    ) -> Summary:
        from treeshift.experiments.adaptation.reporting import HandOver  # it needs torch, which planning does not

        student = self._student(final)
        names = self.data.source_names
        blank = Summary(model=self.folder / MODEL, run="", sources=names, verdict="", warnings=[], commands=[])
        summary = replace(
            updated or blank,
            run=final.name,
            warnings=self._warnings,
            commands=self.commands,
            given=replace(self.given, sources=[each for each in self.given.sources if each != self.data.model_name]),
            start=f"{start.parent.name}/{start.name}",
            way=way,
            folder=str(self.folder.absolute()),
        )
        runs = [run for _, run in sorted(self.runs.items())]
        device = self.session.master.device if self.session.launcher is None else "auto"
        hand_over = HandOver(
            self.folder, self.data, final, student, start, finding, self.earlier, self._departures, runs, device
        )
        return hand_over.write(summary, is_update=updated is not None)
